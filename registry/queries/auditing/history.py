"""`history`."""

from collections import defaultdict
from collections.abc import Sequence

import pyarrow as pa
import sqlalchemy as sa

from registry.queries.auditing.integrity_rules import Rule
from registry.store.database import Database
from registry.store.expressions import Expression
from registry.store.schema import (
    analysis,
    purged_version,
    release,
    release_version,
    result,
    version,
)
from registry.store.versions import Version, read_any_versions
from registry.store.views import RESULTS, VERSIONS

_SCHEMA = pa.schema(
    [
        ("analysis", pa.string()),
        ("version", pa.int32()),
        *dict.fromkeys(["action", "stored_by"], pa.string()).items(),
        ("stored_at", pa.timestamp("us")),
        *dict.fromkeys(["reason", "changes"], pa.string()).items(),
        ("loci", pa.int64()),
        ("current", pa.bool_()),
        ("releases", pa.list_(pa.string())),
    ]
)


def history_of(database: Database, names: Sequence[str] | None) -> pa.Table:
    def named(column: Expression) -> Expression:
        return sa.true() if names is None else column.in_(names)

    chosen = named(analysis.c.name)
    counts = sa.select(version.c.id, sa.func.count(result.c.id).label("loci")).select_from(RESULTS)
    loci = {r["id"]: r["loci"] for r in database.rows(counts.where(chosen).group_by(version.c.id))}
    releases = releases_holding(database, chosen)
    changes, latest = {}, dict[str, Version]()
    for one in read_any_versions(database, chosen):
        if earlier := latest.get(one.analysis):
            changes[one.id] = "; ".join(label_changes(earlier, one)) or None
        latest[one.analysis] = one
    current = {one.id for one in latest.values() if not one.withdrawn}
    stored = sa.select(version, analysis.c.name.label("analysis")).select_from(VERSIONS)
    purged = sa.select(purged_version, sa.literal("purge").label("action"))
    events = database.rows(stored.where(chosen))
    events += database.rows(purged.where(named(purged_version.c.analysis)))
    rows = [
        {
            **event,
            "version": event["number"],
            "changes": changes.get(event["id"]),
            "loci": loci.get(event["id"]),
            "current": event["id"] in current,
            "releases": releases[event["id"]],
        }
        for event in sorted(events, key=lambda event: event["id"])
    ]
    return pa.Table.from_pylist(rows, _SCHEMA)


def releases_holding(database: Database, chosen: Expression) -> dict[int, list[str]]:
    """By version id, the names of its releases. `chosen` is for rows of `VERSIONS`."""
    frozen = VERSIONS.join(release_version, release_version.c.version_id == version.c.id).join(
        release, release.c.id == release_version.c.release_id
    )
    query = sa.select(version.c.id, release.c.name).select_from(frozen).where(chosen)
    names = defaultdict(list)
    for row in database.rows(query.order_by(release.c.id)):
        names[row["id"]].append(row["name"])
    return names


def purged_but_stored() -> Rule:
    """Version 0.1.0 copied the record of a purge, but left or brought back the version."""
    record = purged_version.c
    same = (record.analysis == analysis.c.name) & (record.number == version.c.number)
    earlier = (version.c.id < record.id) | (version.c.stored_at < record.stored_at)
    problem = "the history says that version {} was purged; if it is this one, purge it again"
    source = VERSIONS.join(purged_version, same)
    return Rule(
        "purges", version, problem, record.digest.is_(None) & earlier, (version.c.number,), source
    )


def label_changes(a: Version, b: Version) -> list[str]:
    return [
        f"{label}: {value or 'unknown'} -> {b.labels[label] or 'unknown'}"
        for label, value in a.labels.items()
        if value != b.labels[label]
    ]
