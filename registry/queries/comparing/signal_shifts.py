"""Lining up the probabilities of matched signals."""

import numpy as np
import sqlalchemy as sa

from registry.arrays import Floats, Integers, at, equal_pairs, floats, follow, integers
from registry.errors import RegistryError
from registry.model.result_tables import PIP_SLOT, SLOTS_PER_RESULT
from registry.queries.comparing.conditioning import conditioned_sets
from registry.queries.comparing.pairing import Pair, Side
from registry.queries.comparing.shift_rows import (
    KeyTest,
    Shifted,
    fetch_variants,
    key_test,
    keys_of,
    usable_members,
)
from registry.queries.comparing.signal_pairs import pair_signals
from registry.queries.finding_sets import SetRequest
from registry.queries.variant_matching import find_pairs, matching_rows
from registry.store.expressions import among
from registry.store.schema import signal_probability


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
    variants = fetch_variants(pair, reaching, floor, keys)

    spread = [
        equal_pairs(layers[i] // SLOTS_PER_RESULT, integers(variants[i]["result_id"]))
        for i in (0, 1)
    ]
    left, right = matching_rows(
        *(keys_of(variants[i].take(spread[i][1]), spread[i][0]) for i in (0, 1))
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
            pair, sides[i], layers[i][group], ordinal, key_test(reaching, floor, keys)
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
        set_row, member = usable_members(found)
        in_set = np.isin(in_sets[group] << 32 | ordinal, set_row << 32 | member)
        result, number = (
            pairs.results[i][matched][group],
            own.found.sets["signal"].take(sets[group]),
        )
        with np.errstate(all="ignore"):
            value = np.minimum(value / divisors[i][group], 1)
        return Shifted(sides[i], variants[i], row, result, value, in_set, group, number)

    return shifted(0), shifted(1)


def _signal_values(
    pair: Pair, side: Side, layers: Integers, ordinals: Integers, wanted: KeyTest
) -> Floats:
    own = signal_probability.c
    rows = pair.keying.shares(side.ids, own.ordinal, own.probability).subquery()
    found = pair.database.table(
        sa.select(rows.c.layer, rows.c.ordinal, rows.c.probability).where(wanted(rows.c.key))
    )
    place = find_pairs((layers, ordinals), (integers(found["layer"]), integers(found["ordinal"])))
    return at(floats(found["probability"]), place)
