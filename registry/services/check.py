"""`check`."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

import pyarrow as pa
import sqlalchemy as sa

from registry import progress
from registry.errors import RegistryError
from registry.model.result_tables import OWNERS, RESULTS_PER_UPLOAD
from registry.notes import note
from registry.phrases import command, option
from registry.queries.auditing.doubts import doubt_rules
from registry.queries.auditing.history import purged_but_stored
from registry.queries.auditing.integrity_rules import Rule, key_of, rules
from registry.services.answers import service
from registry.store.database import Database
from registry.store.digests import Digests
from registry.store.export_folder import Export, open_export
from registry.store.export_loading import loaded
from registry.store.expressions import among, of_uploads
from registry.store.opening import Location, local_path, open_registry, resolve_location
from registry.store.schema import result
from registry.store.snapshot import Row, Snapshot, snapshot_of

_SCHEMA = pa.schema(
    dict.fromkeys(["check", "analysis", "locus", "table", "row", "problem"], pa.string())
)


@service
def check(location: Location | None, *, limit: int = 1000, doubts: bool = False) -> pa.Table:
    """The damaged rows of a registry or an export, at most `limit` for each rule.

    Results that are whole but may be wrong are notes, or with `doubts` are the rows.
    """
    if not 0 < limit < 2**31:
        raise RegistryError(f"{option('limit')} is {limit}; expected a count above 0.")
    path = local_path(resolve_location(location))
    export = open_export(path) if path and path.is_dir() else None
    damage, doubted = _in_files(export) if export else [], []
    if not damage:
        with loaded(export) if export else open_registry(location) as database:
            snapshot = snapshot_of(database)
            damage = _damage(database, snapshot, limit)
            doubted = [] if damage else _doubts(database, snapshot, limit)
    if damage and doubts:
        raise RegistryError(f"The registry is damaged. Leave out {option('doubts')} to see how.")
    if damage:
        again = "Fetch the export again, or make it again from a sound registry."
        note("remedy", again if export else _remedy(damage, is_file=bool(path)))
    if not doubts:
        _note_doubts(doubted)
    return pa.Table.from_pylist(doubted if doubts else damage, _SCHEMA)


def _remedy(found: list[Row], is_file: bool) -> str:
    steps = []
    if is_file and any(row["table"] in OWNERS and not row["analysis"] for row in found):
        steps.append(f"{command('upgrade')} removes the rows that belong to no analysis.")
    if not steps or any(row["analysis"] or row["table"] not in OWNERS for row in found):
        steps.append(
            "Restore a backup or an export. Without one, withdraw and purge each damaged "
            "analysis and import its files again; a damaged release cannot be mended."
        )
    return " ".join(steps)


def _in_files(export: Export) -> list[Row]:
    faults = {file.path: export.fault(file) for file in export.files}
    for table in sorted({file.table for file in export.files}):
        # An engine that reads the table's folder would take these for rows.
        for path in sorted(export.folder.glob(f"{table}/[!._]*")):
            faults.setdefault(f"{table}/{path.name}", "is not in the manifest")
    return [
        {"check": "files", "table": path.split("/")[0], "row": path, "problem": f"it {fault}"}
        for path, fault in faults.items()
        if fault
    ]


def _damage(database: Database, snapshot: Snapshot, limit: int) -> list[Row]:
    found = _broken(database, snapshot, list(rules()), limit)
    for name, key in Digests(snapshot).changed_releases().items():
        what = "values" if key == "content_digest" else "versions, labels or results"
        problem = f"the {what} of {name} are not those that it froze"
        row = f"id={snapshot.releases[name]['id']}"
        found.append({"check": "releases", "table": "release", "row": row, "problem": problem})
    return found


def _doubts(database: Database, snapshot: Snapshot, limit: int) -> list[Row]:
    """Only of current and released results, so that importing again clears a doubt."""
    latest = [max(history.items())[1]["id"] for history in snapshot.histories.values()]
    released = [one for name in snapshot.releases for one in snapshot.frozen(name)]
    uploads = snapshot.uploads_of([*latest, *released])
    in_use = [
        replace(rule, broken=rule.broken & of_uploads(rule.table, uploads))
        for rule in doubt_rules()
    ]
    return _broken(database, snapshot, [*in_use, purged_but_stored()], limit)


def _note_doubts(doubted: list[Row]) -> None:
    alike = defaultdict(list)
    for row in doubted:
        alike[row["analysis"], row["check"]].append(row)
    for (name, _), (first, *rest) in alike.items():
        where = f"{name}, at {first['locus']}" if first["locus"] else name
        more = f" {command('check', doubts=True)} lists {len(rest):,} more like it." * bool(rest)
        note("doubtful_result", f"{where}: {first['problem']}.{more}", name)


def _broken(database: Database, snapshot: Snapshot, every: list[Rule], limit: int) -> list[Row]:
    found = []
    for done, rule in enumerate(every):
        progress.report("Checking", done, len(every))
        found += _breaking(database, rule, limit)
    _locate(database, snapshot, found)
    return found


def _breaking(database: Database, rule: Rule, limit: int) -> list[Row]:
    keys = key_of(rule.table)
    values = {f"value_{number}": value for number, value in enumerate(rule.values)}
    query = (
        sa.select(*keys, *(value.label(name) for name, value in values.items()))
        .select_from(rule.table if rule.source is None else rule.source)
        .where(rule.broken)
    )
    rows = database.rows(query.distinct().order_by(*keys).limit(limit + 1))
    if len(rows) > limit:
        note(
            "rows_left_out",
            f"Only some of the rows of {rule.table.name} are listed. Raise {option('limit')}.",
        )
    return [
        {
            "check": rule.check,
            "table": rule.table.name,
            "row": ", ".join(f"{key.name}={row[key.name]}" for key in keys),
            "problem": rule.problem.format(*(_shown(row[name]) for name in values)),
            "first_key": row[keys[0].name],
        }
        for row in rows[:limit]
    ]


def _shown(value: Any) -> str:
    return "empty" if value is None else f"{value:.12g}"


def _locate(database: Database, snapshot: Snapshot, found: list[Row]) -> None:
    """Add each row's analysis and locus, where what is left of the registry tells them."""
    results = {
        index: row["first_key"] // OWNERS[row["table"]][1]
        for index, row in enumerate(found)
        if row["table"] in OWNERS
    }
    query = sa.select(result.c.id, result.c.locus).where(among(result.c.id, results.values()))
    loci = {row["id"]: row["locus"] for row in database.rows(query)}
    # One counter numbers analyses, versions and uploads, so an id alone says which is meant.
    owners: dict[int, str] = {}
    for one in snapshot.versions.values():
        owners |= dict.fromkeys([one["id"], one["analysis_id"], *one["uploads"]], one["analysis"])
    for index, row in enumerate(found):
        owner = results[index] // RESULTS_PER_UPLOAD if index in results else row["first_key"]
        row |= {"analysis": owners.get(owner), "locus": loci.get(results.get(index))}
