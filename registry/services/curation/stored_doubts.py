"""Doubts about an import that only the results already stored can raise."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import sqlalchemy as sa

from registry.arrays import integers, with_columns
from registry.ingest.flags import with_flags
from registry.notes import note
from registry.phrases import option
from registry.services.curation.import_plan import VALUES, Plan, Row
from registry.store.database import Database
from registry.store.expressions import among, is_current
from registry.store.schema import analysis, candidate, result, version
from registry.store.views import CANDIDATES, RESULTS

# A wrong build moves nearly every variant, so a sample shows it.
_SAMPLED_RSIDS = 200
_IDENTITY = ("source_digest", "candidate_digest", *VALUES)


def with_doubts(database: Database | None, plans: list[Plan]) -> list[Plan]:
    """The plans, with flags added to their results. `database` is None if there is none yet."""
    fresh = [plan for plan in plans if len(plan.results) and not plan.staged.parent_id]
    flagged = {plan.staged.name: plan.results for plan in plans}
    for plan, rows in _stored_twice(database, fresh):
        flagged[plan.staged.name] = _flag(flagged[plan.staged.name], "same_files", rows)
    for plan in _at_other_positions(database, fresh) if database else ():
        everywhere = [True] * len(plan.results)
        flagged[plan.staged.name] = _flag(
            flagged[plan.staged.name], "likely_wrong_build", everywhere
        )
    return [replace(plan, results=flagged[plan.staged.name]) for plan in plans]


def _flag(results: pa.Table, flag: str, chosen: list[bool]) -> pa.Table:
    return with_columns(results, flags=with_flags(results["flags"], {flag: np.array(chosen)}))


def _stored_twice(
    database: Database | None, plans: Sequence[Plan]
) -> list[tuple[Plan, list[bool]]]:
    """The plans, and their results, that another analysis holds from the same files."""
    holders = defaultdict(set)
    if database and plans:
        digests = np.concatenate([integers(plan.results["candidate_digest"]) for plan in plans])
        query = sa.select(analysis.c.name, *result.c[_IDENTITY]).select_from(RESULTS)
        for row in database.rows(
            query.where(is_current(), among(result.c.candidate_digest, digests))
        ):
            holders[tuple(map(row.get, _IDENTITY))].add(row["name"])
    if not holders and len(plans) < 2:
        return []
    found, rewritten = [], {plan.staged.name for plan in plans if plan.action == "replace"}
    holders = defaultdict(set, {key: names - rewritten for key, names in holders.items()})
    for plan in plans:
        name, parts = plan.staged.name, f"{plan.staged.options.analysis}."
        keys = [tuple(row.values()) for row in plan.results.select(_IDENTITY).to_pylist()]
        # One file's parts, such as its ancestries, can agree in these values by chance.
        others = [
            {
                n
                for n in holders[key]
                if n != name and not (name.startswith(parts) and n.startswith(parts))
            }
            if listed
            else set()
            for key, listed in zip(keys, plan.results["listed"].to_pylist(), strict=True)
        ]
        if names := sorted(set().union(*others)):
            note(
                "same_files",
                f"{name} holds the same results as {', '.join(names[:3])}, from the same files. "
                "They count as sharing samples.",
                name,
                *names,
            )
            found.append((plan, list(map(bool, others))))
        for key in keys:
            holders[key].add(name)
    return found


def _at_other_positions(database: Database, plans: Sequence[Plan]) -> list[Plan]:
    """Those whose rsIDs are mostly stored elsewhere on the build that they claim."""
    samples = [(plan, sample) for plan in plans if (sample := _placed_rsids(plan))]
    if not samples:
        return []
    query = (
        sa.select(analysis.c.name, version.c.build, *candidate.c["rs", "chrom", "pos"])
        .select_from(CANDIDATES)
        .where(is_current(), candidate.c.pos.is_not(None))
        .where(among(candidate.c.rs, (row["rs"] for _, sample in samples for row in sample)))
    )
    stored = defaultdict(list)
    for row in database.rows(query.distinct()):
        stored[row["build"], row["rs"]].append(row)
    return [plan for plan, sample in samples if _contradicted(plan, sample, stored)]


def _contradicted(plan: Plan, sample: list[Row], stored: dict[tuple[str, int], list[Row]]) -> bool:
    name, build = plan.staged.name, plan.labels().get("build") or ""
    known, clashes = 0, []
    for row in sample:
        # Its own earlier results may be what this import corrects.
        others = [o for o in stored[build, row["rs"]] if o["name"] != name or not plan.dropped]
        known += bool(others)
        if others and not any(_same_place(row, other) for other in others):
            clashes.append((row, others[0]))
    if 2 * len(clashes) <= known:
        return False
    (row, other), names = clashes[0], Counter(other["name"] for _, other in clashes)
    note(
        "likely_wrong_build",
        f"Of {known:,} rsIDs of {name} that are already stored on {build}, {len(clashes):,} are at "
        f"other positions: rs{row['rs']} is at {row['chrom']}:{row['pos']} here, and at "
        f"{other['chrom']}:{other['pos']} in {other['name']}. One of the two is likely on another "
        f"build. Import it again with the right {option('build')} and {option('replace', True)}.",
        name,
        *names,
    )
    return True


def _same_place(a: Row, b: Row) -> bool:
    # Sources differ by one base in where they put an indel.
    return bool(a["chrom"] == b["chrom"] and abs(a["pos"] - b["pos"]) <= 1)


def _placed_rsids(plan: Plan) -> list[Row]:
    """Spread evenly over the first part of the import."""
    rows = next(plan.staged.contents()).candidate
    if not {"rs", "pos"}.issubset(rows.column_names):
        return []
    placed = rows.select(["rs", "chrom", "pos"]).drop_null()
    step = max(1, len(placed) // _SAMPLED_RSIDS)
    sample: list[Row] = placed.take(np.arange(0, len(placed), step)).to_pylist()
    return sample
