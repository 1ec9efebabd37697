"""Lining up the probabilities of matched signals."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from registry.arrays import floats, integers, nullable, with_columns
from registry.errors import RegistryError
from registry.joins import join, looked_up, numbered, swapped
from registry.maths.odds import ratio
from registry.phrases import option
from registry.queries.comparing.conditioning import sets_on_shared
from registry.queries.comparing.pairing import Pair
from registry.queries.comparing.signal_pairs import BothSets, pair_signals
from registry.queries.comparing.variant_values import KeyTest, side_by_side, signal_variants
from registry.queries.finding_sets import SetRequest


def signal_shifts(
    pair: Pair,
    request: SetRequest,
    floor: float,
    choose: Callable[[list[sa.Subquery]], KeyTest],
    conditioned: bool,
) -> pa.Table:
    """As `pip_shifts` within each pair of matched signals, with the pair's `row` and `signal`s.

    `choose` is given queries of the variants that reach the floor.
    """
    both = BothSets.of(pair, request)
    pairs = pair_signals(both, conditioned=conditioned).rows
    if any(len(own.sets) and not len(own.signals) for own in (both.a, both.b)):
        raise RegistryError(
            f"{option('per_signal', True)} needs per-signal probabilities on both sides. "
            "Leave it out to compare the PIPs."
        )
    pairs = numbered(pairs.filter(pairs["similarity"].is_valid()), "row")
    pairs = both.with_sets(pairs, "signal", "usable")
    if not conditioned:
        pairs = with_columns(pairs, divisor_a=np.ones(len(pairs)), divisor_b=np.ones(len(pairs)))
    chosen = choose([_reaching(both, pairs, floor), _reaching(both.swapped, swapped(pairs), floor)])
    rows = side_by_side(
        _values(both, pairs, chosen, conditioned),
        _values(both.swapped, swapped(pairs), chosen, conditioned),
    )
    return looked_up(
        rows, pairs.select(["row", "result_a", "result_b", "signal_a", "signal_b"]), "row"
    )


def _reaching(both: BothSets, pairs: pa.Table, floor: float) -> sa.Subquery:
    least_divisor = float(np.nanmin(floats(pairs["divisor_a"]), initial=1))
    return both.pair.keying.vectors(integers(pairs["set_a"]), floor * least_divisor)


def _values(both: BothSets, pairs: pa.Table, chosen: KeyTest, conditioned: bool) -> pa.Table:
    """`signal_variants` of side a, with `value` and `in_set`."""
    usable = pairs.filter(pairs["usable_a"])
    if conditioned:
        sets, members = sets_on_shared(both, usable, named=False)
        members = members.filter(pc.is_in(members["row"], sets["row"].filter(sets["reached"])))
    else:
        members = join(
            both.a.members, pa.table({"row": usable["row"], "set": usable["set_a"]}), "set"
        )
    members = with_columns(members.select(["row", "ordinal"]), in_set=pa.repeat(True, len(members)))
    rows = looked_up(signal_variants(both, pairs, chosen), members, "row", "ordinal")
    divisor = floats(pairs["divisor_a"].take(rows["row"]))
    return with_columns(
        rows, value=nullable(np.minimum(ratio(floats(rows["probability"]), divisor), 1))
    )
