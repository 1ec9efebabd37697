"""The variants whose support may have moved between two analyses, lined up side by side.

Only variants that reach the floor on one side are fetched, so the cost follows the answer.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from registry.arrays import (
    Booleans,
    Floats,
    Integers,
    booleans,
    floats,
    groups_of,
    integers,
    places_in,
    sorted_by,
    take_known,
    with_columns,
)
from registry.maths.credible_sets import Sets
from registry.maths.ranking import needed_mass
from registry.model.result_tables import SLOTS_PER_RESULT
from registry.queries.comparing.pairing import Pair, Side
from registry.queries.variant_matching import Keys
from registry.store.expressions import Expression, among, of_results, rsid, variant_name
from registry.store.schema import candidate, set_member
from registry.thresholds import LEVEL_TOLERANCE, RANKED_LEVEL

KeyTest = Callable[[Expression], Expression]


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


def key_test(reaching: list[sa.Subquery], floor: float, keys: Integers | None) -> KeyTest:
    reached = sa.union_all(*(sa.select(rows.c.key) for rows in reaching)).cte()

    def test(key: Expression) -> Expression:
        if keys is not None:
            return among(key, keys)
        if floor == 0:
            return sa.true()
        return key.in_(sa.select(reached))

    return test


def fetch_variants(
    pair: Pair, reaching: list[sa.Subquery], floor: float, keys: Integers | None
) -> list[pa.Table]:
    """Each side's candidates that are, on either side, among `reaching`."""
    test = key_test(reaching, floor, keys)
    return _by_side(_fetch(pair, test, variant_name().label("variant"), candidate.c.pos))


def fetch_ranked_variants(pair: Pair, floor: float) -> list[pa.Table] | None:
    """As `fetch_variants` for single-causal PIPs, whose stored ranks give the keys and names. That
    leaves one pass over the candidates, and no text to read. None if the ranks may fall short."""
    results = pa.concat_tables([pair.a.results, pair.b.results])
    if pair.keying.links is not None or not booleans(pc.equal(results["joint"], "single")).all():
        return None
    members = set_member.c

    def ranked(*columns: Expression) -> sa.CompoundSelect[Any]:
        high = sa.select(*columns).where(members.pip >= floor, members.mass_before.is_not(None))
        return sa.union_all(*(high.where(of_results(set_member, s.ids)) for s in (pair.a, pair.b)))

    mass = (members.mass_before + members.pip).label("mass")
    named = members["set_id", "variant_key", "orientation", "pos", "variant"]
    known = pair.database.table(ranked(*named, mass))
    last = known.filter(floats(known["mass"]) >= needed_mass(RANKED_LEVEL))
    owner = places_in(integers(last["set_id"]) // SLOTS_PER_RESULT, results["id"])
    if (floats(results["pip_sum"])[owner] - floats(last["mass"]) >= floor - LEVEL_TOLERANCE).any():
        return None
    keys = sa.select(ranked(members.variant_key).cte())
    found = _fetch(pair, lambda key: key.in_(keys))
    known = known.take(places_in(found["key"], known["variant_key"]))
    names = known["variant"]
    swapped = integers(known["orientation"]) % 2 != integers(found["orientation"]) % 2
    if swapped.any():
        turned = pc.replace_substring_regex(names, r":(.):(.)$", r":\2:\1")
        names = pc.if_else(swapped, turned, names)
    return _by_side(with_columns(found, variant=names, pos=known["pos"]))


def _fetch(pair: Pair, test: KeyTest, *columns: Expression) -> pa.Table:
    carried = (*candidate.c["ordinal", "pip", "prior_inclusion"], rsid().label("rsid"), *columns)
    sides = []
    for index, side in enumerate((pair.a, pair.b)):
        own = pair.keying.candidates(side.ids, *carried, sa.literal(index).label("side"))
        sides.append(own.where(test(own.selected_columns.key)))
    return sorted_by(pair.database.table(sa.union_all(*sides)), "side", "result_id", "ordinal")


def _by_side(found: pa.Table) -> list[pa.Table]:
    split = int(np.searchsorted(integers(found["side"]), 1))
    return [found[:split], found[split:]]


def keys_of(variants: pa.Table, groups: Integers) -> Keys:
    return Keys(groups, integers(variants["key"]), integers(variants["orientation"]))


def usable_members(found: Sets) -> tuple[Integers, Integers]:
    """The set's row and the ordinal of each member of a usable set."""
    set_row = groups_of(found.offsets)
    usable = booleans(found.sets["usable"])[set_row]
    return set_row[usable], integers(found.members["ordinal"])[usable]
