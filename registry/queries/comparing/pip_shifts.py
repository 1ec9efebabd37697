"""Lining up the PIPs of two analyses, each variant once."""

import numpy as np
import pyarrow as pa
import sqlalchemy as sa

from registry.arrays import (
    Floats,
    Integers,
    at,
    best_rows,
    distinct_numbers,
    equal_pairs,
    factorise,
    floats,
    follow,
    integers,
    is_among,
)
from registry.model.identity import exact_order
from registry.queries.comparing.pairing import Pair, Side
from registry.queries.comparing.shift_rows import (
    Shifted,
    fetch_ranked_variants,
    fetch_variants,
    keys_of,
    usable_members,
)
from registry.queries.finding_sets import SetRequest, find_sets
from registry.queries.variant_matching import Keys, matching_rows
from registry.store.expressions import default_members, of_results
from registry.store.schema import candidate, set_member, stored_set
from registry.thresholds import DEFAULT_LEVEL, DEFAULT_MIN_PIP


def pip_shifts(
    pair: Pair, request: SetRequest, floor: float, keys: Integers | None
) -> tuple[Shifted, Shifted]:
    sides = (pair.a, pair.b)
    variants = _reaching_variants(pair, floor, keys)
    results = [
        side.rows(integers(rows["result_id"])) for side, rows in zip(sides, variants, strict=True)
    ]
    traits = pair.trait_groups()
    found = [keys_of(variants[i], traits[i][results[i]]) for i in (0, 1)]
    left, right = matching_rows(*found)
    met_a, met_b, shared = _meetings(pair, results[0][left], results[1][right])

    # Where windows overlap, a variant is given once, by the results that share most variants.
    copies = [_copies(sides[i], found[i], results[i]) for i in (0, 1)]
    same = copies[0][left] << 32 | copies[1][right]
    groups, same = np.unique(same, return_inverse=True)
    weight = shared[
        np.searchsorted(met_a << 32 | met_b, results[0][left] << 32 | results[1][right])
    ]
    best = best_rows(same, len(groups), weight)
    rows = [[left[best]], [right[best]]]
    owners = [[results[0][left[best]]], [results[1][right[best]]]]
    for own, other, matched, met in ((0, 1, left, (met_a, met_b)), (1, 0, right, (met_b, met_a))):
        alone = np.flatnonzero(~np.isin(copies[own], copies[own][matched], kind="table"))
        partner, weight = _partners(
            sides[other], *met, shared, results[own][alone], floats(variants[own]["pos"])[alone]
        )
        groups, same = np.unique(copies[own][alone], return_inverse=True)
        best = best_rows(same, len(groups), weight)
        rows[own].append(alone[best])
        rows[other].append(np.full(len(best), -1))
        owners[own].append(results[own][alone[best]])
        owners[other].append(partner[best])

    def shifted(i: int) -> Shifted:
        row = np.concatenate(rows[i])
        places = results[i] << 32 | integers(variants[i]["ordinal"])
        in_set = np.append(is_among(places, _member_places(pair, sides[i], request)), False)[row]
        value = at(floats(variants[i]["pip"]), row)
        return Shifted(
            sides[i], variants[i], row, np.concatenate(owners[i]), value, in_set, np.zeros_like(row)
        )

    return shifted(0), shifted(1)


def _reaching_variants(pair: Pair, floor: float, keys: Integers | None) -> list[pa.Table]:
    sides = (pair.a, pair.b)
    if keys is None and floor >= DEFAULT_MIN_PIP and (found := fetch_ranked_variants(pair, floor)):
        return found
    high = (pair.keying.candidates(side.ids).where(candidate.c.pip >= floor) for side in sides)
    return fetch_variants(pair, [rows.subquery() for rows in high], floor, keys)


def _copies(side: Side, keys: Keys, results: Integers) -> Integers:
    """A number shared by the rows that are one variant in overlapping windows of one trait."""
    if len(distinct_numbers(keys.key)) == len(keys.key):
        return np.arange(len(keys.key))
    trait = factorise(side.results["trait"])[0][results]
    exact = exact_order(keys.orientation)
    return factorise(pa.array(keys.key), pa.array(trait << 2 | exact))[0]


def _meetings(
    pair: Pair, seen_a: Integers, seen_b: Integers
) -> tuple[Integers, Integers, Integers]:
    """The pairs of results that share variants, in order, and a weight to choose among them.

    Two results seen to meet only each other need no count, which spares the usual case a join of
    all their candidates. The others get the exact number of shared variants.
    """
    seen = distinct_numbers(seen_a << 32 | seen_b)
    a, b = seen >> 32, seen & 0xFFFFFFFF
    partners_a, partners_b = (
        np.bincount(rows, minlength=len(side.ids)) for rows, side in ((a, pair.a), (b, pair.b))
    )
    sure = (partners_a[a] == 1) & (partners_b[b] == 1)
    open_a, open_b = np.delete(pair.a.ids, a[sure]), np.delete(pair.b.ids, b[sure])
    found = [(a[sure], b[sure], np.ones(sure.sum(), np.int64))]
    found += [
        pair.shared_counts(*ids)
        for ids in ((open_a, pair.b.ids), (pair.a.ids[a[sure]], open_b))
        if len(ids[0]) and len(ids[1])
    ]
    met_a, met_b, shared = map(np.concatenate, zip(*found, strict=True))
    if not len(shared) and not pair.narrowed:
        raise pair.nothing_in_common()
    order = np.lexsort((met_b, met_a))
    return met_a[order], met_b[order], shared[order]


def _partners(
    other: Side,
    met_own: Integers,
    met_other: Integers,
    shared: Integers,
    results: Integers,
    pos: Floats,
) -> tuple[Integers, Integers]:
    """For variants that `other` lacks: its result that spans them, else that sharing most."""
    asked, met = equal_pairs(results, met_own)
    start, end = (floats(other.results[name])[met_other[met]] for name in ("start_pos", "end_pos"))
    spans = (start <= pos[asked]) & (pos[asked] <= end)
    best = follow(met, best_rows(asked, len(results), spans.astype(np.int64), shared[met]))
    return follow(met_other, best), follow(shared, best)


def _member_places(pair: Pair, side: Side, request: SetRequest) -> Integers:
    if request.level == DEFAULT_LEVEL:
        query = sa.select(stored_set.c.result_id, set_member.c.ordinal).select_from(
            default_members()
        )
        rows = pair.database.table(
            query.where(of_results(stored_set, side.ids), of_results(set_member, side.ids))
        )
        return side.rows(integers(rows["result_id"])) << 32 | integers(rows["ordinal"])
    found = find_sets(pair.database, side.results, request)
    set_row, ordinal = usable_members(found)
    return side.rows(integers(found.sets["result_id"]))[set_row] << 32 | ordinal
