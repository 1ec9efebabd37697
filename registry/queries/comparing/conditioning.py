"""Signals' sets among only the candidates that both analyses considered."""

import numpy as np
import pyarrow as pa
import sqlalchemy as sa

from registry.arrays import (
    Floats,
    Integers,
    at,
    distinct_numbers,
    floats,
    follow,
    groups_of,
    integers,
    offsets_of,
    with_columns,
)
from registry.maths.credible_sets import Sets, summarised
from registry.maths.ranking import shortest_prefixes
from registry.model.result_tables import SLOTS_PER_RESULT
from registry.queries.comparing.signal_pairs import SignalPairs
from registry.queries.finding_sets import SetRequest
from registry.queries.variant_matching import NEGLIGIBLE, Keys, matching_rows
from registry.store.expressions import among, of_results, result_of, variant_name
from registry.store.schema import candidate

# Signals with at least this much mass left are fetched together, under one floor.
_AMPLE_MASS = 0.25
_ROWS_AT_ONCE = 3_600_000


def conditioned_sets(
    pairs: SignalPairs, index: int, request: SetRequest, named: bool
) -> tuple[Integers, Sets]:
    """The rows of `pairs` for which one side has such a set, and those sets, in the same order.

    Unless `named`, members have no names: their number is all that a size ratio needs.
    """
    own, other = pairs.sides[index], pairs.sides[1 - index].side
    divisor = pairs.conditioning_mass(index)
    possible = (divisor > NEGLIGIBLE**0.75) & (pairs.results[1 - index] >= 0)
    rows = np.flatnonzero(possible if named else possible & (pairs.sets[1 - index] >= 0))
    sets, divisor = pairs.sets[index][rows], divisor[rows]
    layers, partners = own.layer[sets], follow(other.ids, pairs.results[1 - index][rows])

    # As in `shortest_prefixes`: what lies under this floor cannot be a member.
    spare = pairs.shared_mass(index)[rows] - request.level * divisor
    listed = at(floats(own.signals["listed"]), sets)
    floors = np.maximum(spare / listed / 2, NEGLIGIBLE)
    ample = (divisor >= _AMPLE_MASS) & (spare > 0)
    portions = np.array_split(np.flatnonzero(ample), listed[ample].sum() // _ROWS_AT_ONCE + 1)
    if not ample.all():
        portions.append(np.flatnonzero(~ample))
    parts = [
        _shared_rows(pairs, index, layers[some], partners[some], floors[some], named)
        for some in portions
    ]
    found = pa.concat_tables(parts)
    zeros = np.zeros(len(found), np.int64)
    hit, group = matching_rows(
        Keys(integers(found["layer"]), integers(found["partner"]), zeros),
        Keys(layers, partners, np.zeros(len(rows), np.int64)),
    )
    _, order = np.unique(group << 32 | integers(found["ordinal"])[hit], return_index=True)
    hit, group = hit[order], group[order]
    probability = floats(found["probability"])[hit] / divisor[group]
    prefixes = shortest_prefixes(
        probability, offsets_of(group, len(rows)), request.level, request.include_ties
    )
    members = with_columns(
        found.take(hit[prefixes.rows]),
        set_id=groups_of(prefixes.offsets),
        probability=probability[prefixes.rows],
        mass_before=prefixes.mass_before,
        ties_after=prefixes.ties_after,
    )
    heads = with_columns(own.found.sets.take(sets), id=np.arange(len(rows)))
    return rows, summarised(Sets(heads, members), request.level)


def _gaps_filled(ids: Integers) -> Integers:
    """A whole range is quicker to read than most of it. The caller drops the extra rows."""
    dense = len(ids) and np.ptp(ids) < 2 * len(distinct_numbers(ids))
    return np.arange(ids.min(), ids.max() + 1) if dense else ids


def _shared_rows(
    pairs: SignalPairs,
    index: int,
    layers: Integers,
    partners: Integers,
    floors: Floats,
    named: bool,
) -> pa.Table:
    pair = pairs.sides[index].pair
    ids = _gaps_filled(layers // SLOTS_PER_RESULT)
    own = pair.keying.layers(ids, float(floors.min(initial=1)), all_signals=True)
    other = pair.keying.candidates(_gaps_filled(partners)).subquery()
    query = sa.select(
        own.c.layer, other.c.result_id.label("partner"), own.c.ordinal, own.c.probability
    )
    query = query.join_from(own, other, pair.keying.same_variant(own, other)).where(
        among(own.c.layer, layers)
    )
    if named:
        listed = sa.and_(
            candidate.c.result_id == result_of(own.c.layer), candidate.c.ordinal == own.c.ordinal
        )
        columns = (candidate.c[name] for name in ("variant_key", "orientation", "pos"))
        query = query.join(candidate, listed).where(of_results(candidate, ids))
        query = query.add_columns(variant_name().label("variant"), *columns)
    return pair.database.table(query)
