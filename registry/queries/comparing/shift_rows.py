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
    booleans,
    groups_of,
    integers,
    sorted_by,
    take_known,
)
from registry.maths.credible_sets import Sets
from registry.queries.comparing.pairing import Pair, Side
from registry.queries.keyed import Keys
from registry.store.expressions import Expression, among, rsid, variant_name
from registry.store.schema import candidate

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
    test, carried = key_test(reaching, floor, keys), ("ordinal", "pip", "prior_inclusion", "pos")
    columns: list[Expression] = [candidate.c[name] for name in carried]
    columns += [variant_name().label("variant"), rsid().label("rsid")]
    sides = []
    for index, side in enumerate((pair.a, pair.b)):
        own = pair.keying.candidates(side.ids, *columns, sa.literal(index).label("side"))
        sides.append(own.where(test(own.selected_columns.key)))
    found = sorted_by(pair.database.table(sa.union_all(*sides)), "side", "result_id", "ordinal")
    split = int(np.searchsorted(integers(found["side"]), 1))
    return [found[:split], found[split:]]


def keys_of(variants: pa.Table, groups: Integers) -> Keys:
    return Keys(groups, integers(variants["key"]), integers(variants["orientation"]))


def usable_members(found: Sets) -> tuple[Integers, Integers]:
    """The set's row and the ordinal of each member of a usable set."""
    set_row = groups_of(found.offsets)
    usable = booleans(found.sets["usable"])[set_row]
    return set_row[usable], integers(found.members["ordinal"])[usable]
