"""Storing staged results as the next version of each of their analyses."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from registry.arrays import integers, with_columns
from registry.errors import ConflictError, some_of
from registry.ingest.staging import Staged
from registry.model.flags import FLAG_MEANINGS
from registry.model.result_tables import RESULT_TABLES, RESULTS_PER_UPLOAD, ResultTables, SourceFile
from registry.notes import note
from registry.phrases import command, option
from registry.services.curation.added_windows import counting_stored_sets
from registry.services.curation.import_plan import UNCHANGED, VALUES, Held, Plan, Row, plan_import
from registry.services.curation.stored_doubts import with_doubts
from registry.store.database import Database
from registry.store.expressions import among
from registry.store.loading import in_portions, load_table
from registry.store.schema import result, source_file, upload
from registry.store.versions import NewVersion, Version, add_versions, latest_versions, lock_latest
from registry.store.writer import Upload, add_uploads
from registry.version import software_version

_MOST_NAMED = 20
_OUTCOME = pa.schema(
    [
        *dict.fromkeys(["analysis", "action"], pa.string()).items(),
        ("version", pa.int64()),
        *dict.fromkeys(["format", "ancestry"], pa.string()).items(),
        *dict.fromkeys(["loci", "variants", "signals", "sets"], pa.int64()).items(),
        ("flags", pa.string()),
    ]
)


def make_plans(
    database: Database | None, analyses: Sequence[Staged], locking: bool
) -> tuple[list[Plan], list[ConflictError]]:
    """`database` is None where there is no registry yet."""
    names = [staged.name for staged in analyses]
    latest: dict[str, Version] = {}
    held: dict[str, Held] = {}
    if database:
        latest = (lock_latest if locking else latest_versions)(database, names)
        for name in (name for name, last in latest.items() if last.is_annotation):
            raise ConflictError(f"{name} is an annotation. Give the analysis another name.")
        held = _held(database, latest)
    plans, conflicts = [], []
    for staged in analyses:
        try:
            plans.append(
                plan_import(staged, latest.get(staged.name), held.get(staged.name, Held()))
            )
        except ConflictError as conflict:
            conflicts.append(conflict)
    plans = [counting_stored_sets(database, plan) for plan in plans]
    return with_doubts(database, plans), conflicts


def _held(database: Database, latest: dict[str, Version]) -> dict[str, Held]:
    held = {name: Held() for name in latest}
    of_upload = {key: held[name] for name, one in latest.items() for key in one.uploads}
    if not of_upload:
        return held
    columns = result.c[("id", "upload_id", "locus", "source_digest", "prior", *VALUES)]
    query = sa.select(*columns).where(among(result.c.upload_id, of_upload)).order_by(result.c.id)
    for row in database.rows(query):
        of_upload[row["upload_id"]].results.append(row)
    for row in database.rows(sa.select(upload).where(among(upload.c.id, of_upload))):
        of_upload[row["id"]].files[row["id"]] = {}
        if row["software_version"] != software_version():
            of_upload[row["id"]].outdated.add(row["id"])
    for row in database.rows(
        sa.select(source_file).where(among(source_file.c.upload_id, of_upload))
    ):
        of_upload[row["upload_id"]].files[row["upload_id"]][row["sha256"]] = row["name"]
    return held


def carry_out(database: Database, plans: Sequence[Plan]) -> None:
    changes = [plan for plan in plans if plan.action != UNCHANGED]
    if not changes:
        return
    kept = [_kept_uploads(database, plan) for plan in changes]
    rows = sum(pc.sum(plan.results["listed"]).as_py() for plan in changes)
    upload_ids = add_uploads(database, list(map(_upload, changes)), rows)
    add_versions(database, list(map(_new_version, changes, kept, upload_ids)))


def outcome(plans: Sequence[Plan], dry_run: bool = False) -> pa.Table:
    """A row for each analysis. Every doubt is given as a note."""
    rows = []
    for plan in plans:
        name, results = plan.staged.name, plan.results
        number = plan.previous.number if plan.previous else 0
        if plan.action == UNCHANGED:
            text = f"{name} already holds these files with these options. Nothing changed."
            note("unchanged", " ".join([text, *plan.advice]), name)
        else:
            for text in plan.staged.notes:
                note("import", text, name)
        if lost := plan.lost_loci():
            _note_lost_loci(plan, lost)
        totals = {"variants": "listed", "signals": "signals", "sets": "sets"}
        rows.append(
            {
                "analysis": name,
                "action": f"would {plan.action}" if dry_run and len(results) else plan.action,
                "version": number + (plan.action != UNCHANGED),
                "format": ",".join(plan.staged.formats),
                "ancestry": plan.staged.labels.get("ancestry"),
                "loci": len(results),
                **{total: pc.sum(results[of]).as_py() or 0 for total, of in totals.items()},
                "flags": ",".join(_note_flags(name, results)) or None,
            }
        )
    return pa.Table.from_pylist(rows, _OUTCOME)


def _note_lost_loci(plan: Plan, lost: list[str]) -> None:
    name, earlier = plan.staged.name, plan.previous.number if plan.previous else 0
    which = some_of(lost, _MOST_NAMED)
    if plan.action == "update":
        note("loci_renamed", f"In {name}, these loci now have other names: {which}.", name)
        return
    note(
        "loci_dropped",
        f"The new version of {name} lacks {len(lost):,} of the {len(plan.dropped):,} loci of "
        f"{name}@{earlier}: {which}. To keep them, run {command('restore', f'{name}@{earlier}')} "
        f"and import with {option('update', True)}.",
        name,
    )


def _kept_uploads(database: Database, plan: Plan) -> list[int]:
    """A version holds whole uploads, so one that loses a result is stored again without it."""
    kept = defaultdict(list)
    for row in plan.kept:
        kept[row["upload_id"]].append(row)
    cut = {row["upload_id"] for row in plan.dropped} & kept.keys()
    remainders = [
        _remainder(database, plan, upload_id, kept[upload_id]) for upload_id in sorted(cut)
    ]
    rows = sum(row["listed"] for upload_id in cut for row in kept[upload_id])
    return [*(kept.keys() - cut), *(add_uploads(database, remainders, rows) if cut else ())]


def _remainder(database: Database, plan: Plan, upload_id: int, kept: list[Row]) -> Upload:
    (head,) = database.rows(sa.select(upload).where(upload.c.id == upload_id))
    stored = sa.select(source_file.c["name", "sha256", "bytes"])
    files = [
        SourceFile(**row)
        for row in database.rows(stored.where(source_file.c.upload_id == upload_id))
    ]
    # A file that was sent again stays listed only if other loci may still come from it.
    if {row["source_digest"] for row in kept}.isdisjoint(
        row["source_digest"] for row in plan.dropped
    ):
        again = {file.name for file in plan.staged.files}
        again -= {path.name for path in plan.staged.options.side_files().values()}
        files = [file for file in files if file.name not in again]
    results = database.table(sa.select(result).where(among(result.c.id, (r["id"] for r in kept))))

    def contents(first_id: int) -> Iterator[ResultTables]:
        for ids in in_portions(results, "Keeping the other loci"):
            tables = {name: load_table(database, name, ids) for name in RESULT_TABLES}
            yield ResultTables(**tables).moved(first_id - upload_id * RESULTS_PER_UPLOAD)

    priors = sorted({row["prior"] for row in kept} - {None})
    return Upload(
        head["format"], head["options"], files, priors, contents, head["software_version"]
    )


def _upload(plan: Plan) -> Upload:
    staged, wanted = plan.staged, integers(plan.results["id"])

    def contents(first_id: int) -> Iterator[ResultTables]:
        whole = len(wanted) == sum(map(len, staged.checked))
        for tables in staged.contents(first_id):
            tables = tables if whole else tables.only(first_id + wanted)
            if len(tables.result):
                rows = np.searchsorted(wanted, integers(tables.result["id"]) - first_id)
                flags = plan.results["flags"].take(rows)
                yield replace(tables, result=with_columns(tables.result, flags=flags))

    formats, options = ",".join(staged.formats), f"[{', '.join(staged.settings)}]"
    return Upload(formats, options, list(staged.files), plan.priors(), contents)


def _new_version(plan: Plan, kept_uploads: list[int], upload_id: int) -> NewVersion:
    extended = plan.previous if plan.action in ("append", "update") else None
    parents = list(filter(None, [plan.staged.parent_id, *plan.staged.other_parents]))
    return NewVersion(
        plan.staged.name,
        plan.previous,
        plan.action,
        plan.labels(),
        [*kept_uploads, upload_id],
        extended.sources if extended else parents,
    )


def _note_flags(name: str, results: pa.Table) -> list[str]:
    lists = pc.unique(results["flags"]).drop_null().to_pylist()
    flags = sorted({flag for listed in lists for flag in listed.split(",")})
    for flag in flags:
        loci = results["locus"].filter(pc.match_substring(results["flags"], flag))
        where = some_of(loci.to_pylist(), 3)
        meaning = f": {FLAG_MEANINGS[flag]}" if flag in FLAG_MEANINGS else ""
        note("flagged", f"{name} is flagged {flag} at {where}{meaning}.", name)
    return flags
