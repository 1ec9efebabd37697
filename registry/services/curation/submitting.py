"""Deciding what staged results mean for each analysis, and storing them as its next version."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from registry.arrays import Booleans, booleans, integers, joined
from registry.errors import ConflictError
from registry.ingest.flags import FLAG_MEANINGS
from registry.ingest.reading import LONE_LOCUS
from registry.ingest.staging import Staged
from registry.model.result_tables import ResultTables
from registry.notes import note
from registry.store.database import Database
from registry.store.expressions import among
from registry.store.schema import result
from registry.store.versions import NewVersion, Version, add_versions, latest_versions, lock_latest
from registry.store.writer import Upload, add_uploads

UNCHANGED = "unchanged"
_OUTCOME = pa.schema(
    [
        *dict.fromkeys(["analysis", "action"], pa.string()).items(),
        ("version", pa.int64()),
        *dict.fromkeys(["format", "ancestry"], pa.string()).items(),
        *dict.fromkeys(["loci", "variants", "signals", "sets"], pa.int64()).items(),
        ("flags", pa.string()),
    ]
)


@dataclass(frozen=True)
class Plan:
    staged: Staged
    action: str
    previous: Version | None
    results: pa.Table  # those to store

    def labels(self) -> dict[str, Any]:
        kept = self.previous.labels if self.previous and self.action == "append" else {}
        known = {name: value for name, value in kept.items() if value is not None}
        priors = {*self.priors(), *filter(None, known.get("prior", "").split("; "))}
        return {**self.staged.labels, **known, "prior": "; ".join(sorted(priors)) or None}

    def priors(self) -> list[str]:
        return sorted(pc.unique(self.results["prior"]).drop_null().to_pylist())


def make_plans(
    database: Database | None, analyses: Sequence[Staged], locking: bool
) -> tuple[list[Plan], list[ConflictError]]:
    """`database` is None where there is no registry yet."""
    names = [staged.name for staged in analyses]
    latest: dict[str, Version] = {}
    stored: dict[int, list[dict[str, Any]]] = {}
    if database:
        latest = (lock_latest if locking else latest_versions)(database, names)
        uploads = [upload for version in latest.values() for upload in version.uploads]
        query = sa.select(
            result.c.upload_id, result.c.locus, result.c.trait, result.c.source_digest
        )
        for row in database.rows(query.where(among(result.c.upload_id, uploads))):
            stored.setdefault(row["upload_id"], []).append(row)
    plans, conflicts = [], []
    for staged in analyses:
        previous = latest.get(staged.name)
        held = [row for upload in (previous.uploads if previous else ()) for row in stored[upload]]
        try:
            plans.append(_plan(staged, previous, held))
        except ConflictError as conflict:
            conflicts.append(conflict)
    return plans, conflicts


def carry_out(database: Database, plans: Sequence[Plan]) -> None:
    changes = [plan for plan in plans if plan.action != UNCHANGED]
    if not changes:
        return
    rows = sum(pc.sum(plan.results["listed"]).as_py() for plan in changes)
    upload_ids = add_uploads(database, list(map(_upload, changes)), rows)
    add_versions(database, list(map(_new_version, changes, upload_ids)))


def outcome(plans: Sequence[Plan], dry_run: bool = False) -> pa.Table:
    """A row for each analysis. Every doubt is given as a warning."""
    rows = []
    for plan in plans:
        name, results = plan.staged.name, plan.results
        number = plan.previous.number if plan.previous else 0
        if plan.action == UNCHANGED:
            note("doubt", f"{name} already holds these files with these options. Nothing changed.")
        else:
            for text in plan.staged.notes:
                note("doubt", text)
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
                "flags": ",".join(_warn_of_flags(name, results)) or None,
            }
        )
    return pa.Table.from_pylist(rows, _OUTCOME)


def _plan(staged: Staged, previous: Version | None, held: list[dict[str, Any]]) -> Plan:
    results, options, name = staged.results(), staged.options, staged.name
    if previous is None:
        return Plan(staged, "derive" if staged.parent_id else "import", None, results)
    if previous.withdrawn and not options.replace:
        raise ConflictError(f"{name} was withdrawn. Use --replace to store it anew.")
    digests = set(pc.unique(results["source_digest"]).to_pylist())
    held_digests = {row["source_digest"] for row in held}
    relabelled = {
        label: value for label, value in staged.labels.items() if previous.labels[label] != value
    }
    if options.replace:
        same = digests == held_digests and not relabelled and not previous.withdrawn
        return Plan(
            staged, UNCHANGED if same else "replace", previous, results[:0] if same else results
        )
    if options.append or digests <= held_digests:
        for label, value in relabelled.items():
            if previous.labels[label] is not None or not options.append:
                raise ConflictError(
                    f"{name} is stored with {label} {previous.labels[label] or 'unknown'}, not "
                    f"{value}. Correct it with `registry relabel`, or use --replace."
                )
        new = _new_loci(name, results, held) if options.append else np.zeros(len(results), np.bool_)
        return Plan(staged, "append" if new.any() else UNCHANGED, previous, results.filter(new))
    raise ConflictError(
        f"{name} already holds other results. Use --append to add new loci, --replace to store "
        "a new version in their place, or another name."
    )


def _new_loci(name: str, results: pa.Table, held: list[dict[str, Any]]) -> Booleans:
    places = pa.array([f"{row['locus']}\t{row['trait'] or ''}" for row in held], pa.string())
    own = joined(results["locus"], results["trait"].fill_null(""), separator="\t")
    rows = pc.index_in(own, places)
    digests = pa.array([row["source_digest"] for row in held], pa.string()).take(rows)
    changed = results.filter(pc.not_equal(digests, results["source_digest"]))
    for clash in changed[:1].to_pylist():
        raise ConflictError(
            f"{name} already holds the locus {clash['locus']}, from other files or options than "
            f"{clash['file']}. Name a new locus with --locus, or use --replace."
        )
    # A table that came alone was not named after its file, but is the same table among others.
    lone = pa.array(
        [row["source_digest"] for row in held if row["locus"] == LONE_LOCUS], pa.string()
    )
    return booleans(rows.is_null()) & ~booleans(pc.is_in(results["source_digest"], lone))


def _upload(plan: Plan) -> Upload:
    staged, wanted = plan.staged, integers(plan.results["id"])

    def contents(first_id: int) -> Iterator[ResultTables]:
        whole = len(wanted) == sum(map(len, staged.checked))
        for content in staged.contents(first_id):
            yield content if whole else content.only(first_id + wanted)

    formats, options = ",".join(staged.formats), f"[{', '.join(staged.settings)}]"
    return Upload(formats, options, list(staged.files), plan.priors(), contents)


def _new_version(plan: Plan, upload_id: int) -> NewVersion:
    kept = plan.previous if plan.action == "append" else None
    return NewVersion(
        plan.staged.name,
        plan.previous,
        plan.action,
        plan.labels(),
        [*(kept.uploads if kept else ()), upload_id],
        kept.parent_id if kept else plan.staged.parent_id,
    )


def _warn_of_flags(name: str, results: pa.Table) -> list[str]:
    lists = pc.unique(results["flags"]).drop_null().to_pylist()
    flags = sorted({flag for listed in lists for flag in listed.split(",")})
    for flag in flags:
        loci = results["locus"].filter(pc.match_substring(results["flags"], flag))
        where = ", ".join(loci[:3].to_pylist()) + (f" and {len(loci) - 3:,} more" * (len(loci) > 3))
        meaning = f": {FLAG_MEANINGS[flag]}" if flag in FLAG_MEANINGS else ""
        note("doubt", f"{name} is flagged {flag} at {where}{meaning}.")
    return flags
