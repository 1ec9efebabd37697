"""The variants that a report shows. Their number is bounded, however large the study."""

import math
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from registry.arrays import (
    Floats,
    Integers,
    at,
    best_rows,
    booleans,
    equal_pairs,
    factorise,
    first_known,
    floats,
    follow,
    group_sums,
    integers,
    nullable,
    offsets_of,
    sorted_by,
    take_known,
    with_columns,
)
from registry.model.identity import exact_order
from registry.model.result_tables import RANKED_TARGETS
from registry.queries.variant_matching import find_pairs
from registry.reports.evidence import Evidence
from registry.store.expressions import among, of_results, rsid, variant_name
from registry.store.schema import candidate

MAX_POINTS = 120_000
_MAX_MEMBERS = 24_000
_MAX_CURVE_POINTS = 40_000
_FLOORS = (1e-5, 1e-4, 0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5)
_SHARE_ABOVE_FLOOR = 0.75


@dataclass(frozen=True)
class Thinning:
    """Every variant from `floor` up is drawn, and one in `step` of the others."""

    floor: float
    step: int


@dataclass(frozen=True)
class Variants:
    """`points` has a row for each variant and result, by place. `set` is its row of the sets."""

    points: pa.Table
    thinning: Thinning | None
    # The leading members of the sets, each variant once in its place: `place`, `variant`, `key`.
    leading: pa.Table
    members_per_set: int
    by_rank: set[int]  # the places without positions


def room(budget: int, groups: int, least: int, most: int) -> int:
    """The rows that each of so many groups may have."""
    return max(least, min(most, budget // max(groups, 1)))


def shown_variants(evidence: Evidence, thinned: bool = True) -> Variants:
    sets, members = evidence.sets.rows, evidence.sets.members
    per_set = room(_MAX_MEMBERS, len(sets), 1, 50)
    leading = members.filter(pc.less_equal(members["rank"], per_set))
    leading = with_columns(
        leading,
        place=sets["place"].take(leading["set"]),
        key=evidence.keying.resolved(integers(leading["variant_key"])),
    )
    leading = leading.take(_identities(leading)[1])

    thinning = _thinning(evidence, MAX_POINTS) if thinned else None
    points = _points(evidence, thinning, integers(leading["key"]))
    owner, ordinal = (
        integers(sets["result"])[integers(members["set"])],
        integers(members["ordinal"]),
    )
    # A variant in several sets goes with the signal that gives it most.
    _, own = np.unique(owner << 32 | ordinal, return_inverse=True)
    best = best_rows(own, own.max(initial=-1) + 1, np.nan_to_num(floats(members["probability"])))
    member = find_pairs(
        (integers(points["result"]), integers(points["ordinal"])), (owner[best], ordinal[best])
    )
    points = with_columns(points, set=follow(integers(members["set"])[best], member))
    points, by_rank = _along_axis(points, len(evidence.results))
    return Variants(points, thinning, leading, per_set, by_rank)


def curves(evidence: Evidence) -> pa.Table:
    """`set`, `rank` and the `coverage` of the members up to it, at ranks that thin out."""
    sets, members = evidence.sets.rows, evidence.sets.members
    owner, rank = integers(members["set"]), integers(members["rank"])
    size, target = integers(sets["size"])[owner], sets["target"]
    coverage = np.select(
        [
            rank == size,
            booleans(pc.is_in(target, pa.array(RANKED_TARGETS)))[owner],
            booleans(pc.equal(target, "any"))[owner],
        ],
        [
            floats(sets["coverage"])[owner],
            floats(members["mass_before"]) + floats(members["probability"]),
            floats(members["p_any"]),
        ],
        np.nan,
    )
    steps = room(_MAX_CURVE_POINTS, len(sets), 2, 120)
    step, before = (np.floor(np.sqrt(own / size) * (steps - 1)) for own in (rank, rank - 1))
    kept = ((size <= steps) | (step > before) | (rank == 1)) & ~np.isnan(coverage)
    return pa.table({"set": owner[kept], "rank": rank[kept], "coverage": coverage[kept]})


def _identities(variants: pa.Table) -> tuple[Integers, Integers]:
    exact = pa.array(exact_order(integers(variants["orientation"])))
    return factorise(variants["place"], variants["key"], exact)


def _thinning(evidence: Evidence, max_points: int) -> Thinning | None:
    shown = evidence.results.filter(evidence.place >= 0)
    total = int(integers(shown["listed"]).sum())
    if total <= max_points:
        return None
    above = (
        sa.func.count(sa.case((candidate.c.pip >= floor, 1))).label(f"floor{index}")
        for index, floor in enumerate(_FLOORS)
    )
    own = of_results(candidate, integers(shown["id"]))
    (counts,) = evidence.scope.database.rows(
        sa.select(*above).where(own, candidate.c.pip >= _FLOORS[0])
    )
    allowed = _SHARE_ABOVE_FLOOR * max_points
    choices = list(zip(_FLOORS, counts.values(), strict=True))
    floor, high = next((choice for choice in choices if choice[1] <= allowed), choices[-1])
    return Thinning(floor, math.ceil((total - high) / (max_points - min(high, allowed))))


def _points(evidence: Evidence, thinning: Thinning | None, keys: Integers) -> pa.Table:
    shown = np.flatnonzero(evidence.place >= 0)
    shown = shown[np.argsort(evidence.place[shown], kind="stable")]
    ids = integers(evidence.results["id"])[shown]
    names = ("ordinal", "pip", "kind", "chrom", "pos", "ref", "alt", "rs", "label")
    rows = evidence.keying.candidates(ids, *(candidate.c[name] for name in names)).subquery()
    query = sa.select(
        *(rows.c[name] for name in ("result_id", "ordinal", "key", "orientation", "pip", "pos")),
        variant_name(rows).label("variant"),
        rsid(rows).label("rsid"),
    )
    if thinning:
        sampled = rows.c.ordinal % thinning.step == 0
        query = query.where(sa.or_(rows.c.pip >= thinning.floor, sampled, among(rows.c.key, keys)))
    found = sorted_by(evidence.scope.database.table(query), "result_id", "ordinal")
    owner, own = equal_pairs(ids, integers(found["result_id"]))
    result = shown[owner]
    return with_columns(
        found.take(own),
        result=result,
        place=evidence.place[result],
        version_row=integers(evidence.results["version_row"])[result],
    )


def _along_axis(points: pa.Table, results: int) -> tuple[pa.Table, set[int]]:
    """Add `x`: the position, which one analysis may lend to another, else a rank by PIP."""
    variant, first = _identities(points)
    place, result = integers(points["place"]), integers(points["result"])

    def highest(values: Floats) -> Floats:
        return at(values, best_rows(variant, len(first), np.nan_to_num(values, nan=-1)))

    pos, pip = highest(floats(points["pos"]))[variant], floats(points["pip"])
    mostly_unplaced = group_sums(result, np.isnan(pos) - 0.5, results) > 0
    by_rank = np.unique(place[mostly_unplaced[result]])
    in_first = highest(np.where(integers(points["version_row"]) == 0, pip, np.nan))
    order = np.lexsort((-np.nan_to_num(highest(pip)), -np.nan_to_num(in_first), place[first]))
    starts = offsets_of(place[first], int(place.max(initial=0)) + 1)
    rank = (np.argsort(order) - starts[place[first]] + 1)[variant]
    named = best_rows(variant, len(first), booleans(points["rsid"].is_valid()) * 1)
    return with_columns(
        points,
        x=nullable(np.where(np.isin(place, by_rank), rank, pos), pa.int64()),
        rsid=first_known(points["rsid"], take_known(points["rsid"], named[variant])),
    ), set(by_rank.tolist())
