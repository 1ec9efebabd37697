"""What reports need of Arrow tables beyond `registry.joins`. All keep the order of the rows."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from registry.arrays import with_columns
from registry.joins import first_per, looked_up, numbered, ordered

Row = dict[str, Any]


def with_constants(table: pa.Table, **values: Any) -> pa.Table:
    return with_columns(table, **{name: pa.repeat(own, len(table)) for name, own in values.items()})


def lookup(rows: pa.Table, other: pa.Table, keys: Sequence[str], *columns: str) -> pa.Table:
    """A left join: `rows`, with these columns of the first row of `other` that has its keys."""
    return looked_up(rows, first_per(other.select([*keys, *columns]), keys), *keys)


def ranks(table: pa.Table, keys: Sequence[str]) -> pa.ChunkedArray:
    """`groupby(keys).cumcount()`, for keys that are never null."""
    rows = numbered(ordered(numbered(table.select(keys), "row"), *keys), "place")
    rank = pc.subtract(rows["place"], lookup(rows, rows, keys, "place")["place"])
    return rank.take(pc.sort_indices(rows["row"]))


def head_per(table: pa.Table, keys: Sequence[str], count: int) -> pa.Table:
    """`groupby(keys).head(count)`."""
    return table.filter(pc.less(ranks(table, keys), count))


def rows_by(table: pa.Table, *keys: str) -> defaultdict[tuple[Any, ...], list[Row]]:
    groups = defaultdict(list)
    for row in table.to_pylist():
        groups[tuple(row[key] for key in keys)].append(row)
    return groups
