"""What an analysis says of chosen variants: their PIPs, and their probabilities in its signals."""

from collections.abc import Callable, Sequence

import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from registry.arrays import booleans, first_where, integers
from registry.joins import join, looked_up, numbered, stacked, suffixed
from registry.queries.comparing.pairing import Pair, Side
from registry.queries.comparing.signal_pairs import BothSets
from registry.queries.variant_matching import matching_variants
from registry.store.expressions import Expression, rsid, variant_name
from registry.store.schema import candidate

# Given the `key` of a query's rows, the condition that chooses the variants.
KeyTest = Callable[[Expression], Expression]


def listed_variants(
    pair: Pair, sides: Sequence[Side], chosen: KeyTest, pip: Expression = candidate.c.pip
) -> list[pa.Table]:
    """For each side, `result ordinal key orientation variant rsid pos pip prior_inclusion`.

    One query serves them all, since `chosen` can be as costly as the rest of it.
    """
    columns = (
        *candidate.c["ordinal", "pos", "prior_inclusion"],
        variant_name().label("variant"),
        rsid().label("rsid"),
        pip.label("pip"),
    )
    parts = [
        pair.keying.candidates(side.ids, *columns, sa.literal(number).label("side"))
        for number, side in enumerate(sides)
    ]
    query = sa.union_all(*(part.where(chosen(part.selected_columns.key)) for part in parts))
    found = pair.database.table(query).rename_columns({"result_id": "result"})
    return [found.filter(pc.equal(found["side"], number)) for number in range(len(sides))]


def signal_variants(both: BothSets, rows: pa.Table, chosen: KeyTest) -> pa.Table:
    """`listed_variants` of each row's `result_a`, with the `row` and their `probability` in the
    signal of `set_a`. That is null if there is no such signal, or if it does not list them."""
    pair, signals = both.pair, suffixed(both.a.signals, "a", "set", "vector")
    rows = looked_up(rows.select(["row", "result_a", "set_a"]), signals, "set_a")
    rows = rows.rename_columns({"result_a": "result", "vector_a": "vector"}).drop_columns("set_a")
    found = join(listed_variants(pair, [pair.a], chosen)[0], rows, "result")

    stored = pair.keying.vectors(integers(rows["vector"].drop_null()), floor=0)
    query = sa.select(*stored.c["vector", "ordinal", "probability"]).where(chosen(stored.c.key))
    return looked_up(found, pair.database.table(query), "vector", "ordinal")


def side_by_side(a: pa.Table, b: pa.Table) -> pa.Table:
    """A full outer join of variants, within each `row`. See `matching_variants`."""
    a, b = numbered(a, "entry"), numbered(b, "entry")
    both, keys = matching_variants(a, b, "row"), ("row", "key")
    only_a = a.filter(pc.invert(pc.is_in(a["entry"], both["entry_a"])))
    only_b = b.filter(pc.invert(pc.is_in(b["entry"], both["entry_b"])))
    return stacked([both, suffixed(only_a, "a", keep=keys), suffixed(only_b, "b", keep=keys)])


def statuses(side: Side, suffix: str, rows: pa.Table, value: str) -> pa.Array:
    """Why each row has a `value` on this side, or none. Rows need `result`, `ordinal` and `pip`."""
    listed = booleans(rows[f"ordinal_{suffix}"].is_valid())
    return first_where(
        {
            "analysed": booleans(rows[f"{value}_{suffix}"].is_valid()),
            "no_pip": listed & booleans(rows[f"pip_{suffix}"].is_null()),
            "not_listed": listed | side.may_omit(rows[f"result_{suffix}"]),
            "not_analysed": ~listed,
        }
    )
