"""The variants whose support may have moved between two analyses, lined up side by side.

Only variants that reach the floor on one side are fetched, so the cost follows the answer.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import sqlalchemy as sa

from registry.arrays import (
    Booleans,
    Floats,
    Integers,
    at,
    best_rows,
    booleans,
    equal_pairs,
    factorise,
    floats,
    follow,
    groups_of,
    integers,
    sorted_by,
    take_known,
)
from registry.content import PIP_SLOT, SLOTS_PER_RESULT
from registry.errors import RegistryError
from registry.identity import BOTH_ORDERS
from registry.maths.credible_sets import Sets
from registry.queries.conditioning import conditioned_sets
from registry.queries.finding_sets import SetRequest, find_sets
from registry.queries.keyed import Keys, find_pairs, matching_rows
from registry.queries.pairing import Pair, Side
from registry.queries.signal_pairs import pair_signals
from registry.store.expressions import (
    Expression,
    among,
    default_members,
    of_results,
    rsid,
    variant_name,
)
from registry.store.schema import candidate, set_member, signal_probability, stored_set
from registry.thresholds import DEFAULT_LEVEL

_Test = Callable[[Expression], Expression]


@dataclass(frozen=True)
class Shifted:
    """One side of each shift. -1 marks where it has no such variant, or no result there."""

    side: Side
    variants: pa.Table
    row: Integers  # of `variants`
    result: Integers  # of the side's results
    value: Floats
    in_set: Booleans
    group: Integers  # the pair of signals, if shifts are per signal
    signal: pa.Array | None = None

    def at(self, name: str) -> pa.ChunkedArray:
        return take_known(self.variants[name], self.row)

    def of_result(self, name: str) -> pa.ChunkedArray:
        return self.side.at(name, self.result)

    def take(self, rows: Integers) -> "Shifted":
        arrays = {
            name: getattr(self, name)[rows]
            for name in ("row", "result", "value", "in_set", "group")
        }
        return replace(
            self, **arrays, signal=None if self.signal is None else self.signal.take(rows)
        )


def pip_shifts(
    pair: Pair, request: SetRequest, floor: float, keys: Integers | None
) -> tuple[Shifted, Shifted]:
    sides = (pair.a, pair.b)
    reaching = [
        pair.keying.candidates(side.ids).where(candidate.c.pip >= floor).subquery()
        for side in sides
    ]
    variants = _variants(pair, reaching, floor, keys)
    results = [
        side.rows(integers(rows["result_id"])) for side, rows in zip(sides, variants, strict=True)
    ]
    traits = pair.trait_groups()
    found = [_keys(variants[i], traits[i][results[i]]) for i in (0, 1)]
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
        alone = np.flatnonzero(~np.isin(copies[own], copies[own][matched]))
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
        in_set = np.append(np.isin(places, _member_places(pair, sides[i], request)), False)[row]
        value = at(floats(variants[i]["pip"]), row)
        return Shifted(
            sides[i], variants[i], row, np.concatenate(owners[i]), value, in_set, np.zeros_like(row)
        )

    return shifted(0), shifted(1)


def signal_shifts(
    pair: Pair, request: SetRequest, floor: float, keys: Integers | None, conditioned: bool
) -> tuple[Shifted, Shifted]:
    """The probabilities within each pair of matched signals."""
    sides, pairs = (pair.a, pair.b), pair_signals(pair, request, conditioned=conditioned)
    for own in pairs.sides:
        if len(own.ranked) and not own.ranked.any():
            raise RegistryError(
                "--per-signal needs per-signal probabilities on both sides. "
                "Leave it out to compare the PIPs."
            )
    matched = np.flatnonzero(~np.isnan(pairs.similarity))
    layers = [pairs.sides[i].layer[pairs.sets[i][matched]] for i in (0, 1)]
    divisors = [
        pairs.conditioning_mass(i)[matched] if conditioned else np.ones(len(matched))
        for i in (0, 1)
    ]
    reaching = []
    for side, own_layers, divisor in zip(sides, layers, divisors, strict=True):
        own_rows = pair.keying.layers(side.ids, floor * float(np.nanmin(divisor, initial=1)))
        reaching.append(sa.select(own_rows).where(among(own_rows.c.layer, own_layers)).subquery())
    variants = _variants(pair, reaching, floor, keys)

    spread = [
        equal_pairs(layers[i] // SLOTS_PER_RESULT, integers(variants[i]["result_id"]))
        for i in (0, 1)
    ]
    left, right = matching_rows(
        *(_keys(variants[i].take(spread[i][1]), spread[i][0]) for i in (0, 1))
    )
    alone = [
        np.setdiff1d(np.arange(len(spread[i][0])), used) for i, used in enumerate((left, right))
    ]
    group = np.concatenate([spread[0][0][left], spread[0][0][alone[0]], spread[1][0][alone[1]]])
    entries = (
        np.concatenate([left, alone[0], np.full(len(alone[1]), -1)]),
        np.concatenate([right, np.full(len(alone[0]), -1), alone[1]]),
    )

    def shifted(i: int) -> Shifted:
        row, own, sets = follow(spread[i][1], entries[i]), pairs.sides[i], pairs.sets[i][matched]
        ordinal = follow(integers(variants[i]["ordinal"]), row)
        value = _signal_values(
            pair, sides[i], layers[i][group], ordinal, _wanted(reaching, floor, keys)
        )
        value = np.where(
            layers[i][group] % SLOTS_PER_RESULT == PIP_SLOT,
            at(floats(variants[i]["pip"]), row),
            value,
        )
        found, in_sets = own.found, sets
        if conditioned:
            covered, found = conditioned_sets(pairs, i, request, named=False)
            in_sets = np.where(np.isin(matched, covered), np.searchsorted(covered, matched), -1)
        set_row, member = _usable_members(found)
        in_set = np.isin(in_sets[group] << 32 | ordinal, set_row << 32 | member)
        result, number = (
            pairs.results[i][matched][group],
            own.found.sets["signal"].take(sets[group]),
        )
        with np.errstate(all="ignore"):
            value = np.minimum(value / divisors[i][group], 1)
        return Shifted(sides[i], variants[i], row, result, value, in_set, group, number)

    return shifted(0), shifted(1)


def _wanted(reaching: list[sa.Subquery], floor: float, keys: Integers | None) -> _Test:
    def test(key: Expression) -> Expression:
        if keys is not None:
            return among(key, keys)
        if floor == 0:
            return sa.true()
        return key.in_(sa.union_all(*(sa.select(rows.c.key).correlate(None) for rows in reaching)))

    return test


def _variants(
    pair: Pair, reaching: list[sa.Subquery], floor: float, keys: Integers | None
) -> list[pa.Table]:
    """Each side's candidates that are, on either side, among `reaching`."""
    names = (
        "ordinal",
        "pip",
        "prior_inclusion",
        "kind",
        "chrom",
        "pos",
        "ref",
        "alt",
        "rs",
        "label",
    )
    ids = np.append(pair.a.ids, pair.b.ids)
    rows = pair.keying.candidates(ids, *(candidate.c[name] for name in names)).subquery()
    query = sa.select(
        *(
            rows.c[name]
            for name in (
                "result_id",
                "ordinal",
                "key",
                "orientation",
                "pip",
                "prior_inclusion",
                "pos",
            )
        ),
        variant_name(rows).label("variant"),
        rsid(rows).label("rsid"),
    ).where(_wanted(reaching, floor, keys)(rows.c.key))
    found = sorted_by(pair.database.table(query), "result_id", "ordinal")
    owner = integers(found["result_id"])
    return [found.filter(np.isin(owner, side.ids)) for side in (pair.a, pair.b)]


def _keys(variants: pa.Table, groups: Integers) -> Keys:
    return Keys(groups, integers(variants["key"]), integers(variants["orientation"]))


def _copies(side: Side, keys: Keys, results: Integers) -> Integers:
    """A number shared by the rows that are one variant in overlapping windows of one trait."""
    trait = factorise(side.results["trait"])[0][results]
    exact = keys.orientation * (keys.orientation >= BOTH_ORDERS)
    return factorise(pa.array(keys.key), pa.array(trait << 2 | exact))[0]


def _meetings(
    pair: Pair, seen_a: Integers, seen_b: Integers
) -> tuple[Integers, Integers, Integers]:
    """The pairs of results that share variants, in order, and a weight to choose among them.

    Two results seen to meet only each other need no count, which spares the usual case a join of
    all their candidates. The others get the exact number of shared variants.
    """
    seen = np.unique(seen_a << 32 | seen_b)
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


def _usable_members(found: Sets) -> tuple[Integers, Integers]:
    """The set's row and the ordinal of each member of a usable set."""
    set_row = groups_of(found.offsets)
    usable = booleans(found.sets["usable"])[set_row]
    return set_row[usable], integers(found.members["ordinal"])[usable]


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
    set_row, ordinal = _usable_members(found)
    return side.rows(integers(found.sets["result_id"]))[set_row] << 32 | ordinal


def _signal_values(
    pair: Pair, side: Side, layers: Integers, ordinals: Integers, wanted: _Test
) -> Floats:
    own = signal_probability.c
    rows = pair.keying.shares(side.ids, own.ordinal, own.probability).subquery()
    found = pair.database.table(
        sa.select(rows.c.layer, rows.c.ordinal, rows.c.probability).where(wanted(rows.c.key))
    )
    place = find_pairs((layers, ordinals), (integers(found["layer"]), integers(found["ordinal"])))
    return at(floats(found["probability"]), place)
