"""Small bridges between Arrow and NumPy, and operations on rows that come in groups."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Booleans = NDArray[np.bool_]


def column(table: pa.Table, name: str, dtype: pa.DataType) -> pa.ChunkedArray:
    """A column, or nulls where the table lacks it."""
    if name in table.column_names:
        return table[name]
    return pa.chunked_array([pa.nulls(len(table), dtype)])


def with_columns(table: pa.Table, **columns: Any) -> pa.Table:
    """Add or replace columns."""
    return pa.table({**{name: table[name] for name in table.column_names}, **columns})


def floats(values: pa.Array) -> Floats:
    """Nulls become NaN."""
    return np.asarray(values.to_numpy(zero_copy_only=False), dtype=np.float64)


def integers(values: pa.Array, null: int = -1) -> Integers:
    return np.asarray(pc.fill_null(values, null).to_numpy(zero_copy_only=False), dtype=np.int64)


def booleans(values: pa.Array) -> Booleans:
    """Nulls become false."""
    return np.asarray(pc.fill_null(values, False).to_numpy(zero_copy_only=False), dtype=np.bool_)


def nullable(values: Floats) -> pa.Array:
    """NaN becomes null."""
    return pa.array(values, mask=np.isnan(values))


def offsets_of(groups: Integers, count: int) -> Integers:
    """Where each of `count` groups starts in rows sorted by group, and where the last ends."""
    return np.searchsorted(groups, np.arange(count + 1)).astype(np.int64)


def groups_of(offsets: Integers) -> Integers:
    """The inverse of `offsets_of`."""
    return np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))


def group_sums(groups: Integers, values: NDArray[Any], count: int) -> Floats:
    return np.bincount(groups, values, count).astype(np.float64, copy=False)


def factorise(*keys: pa.Array) -> tuple[Integers, Integers]:
    """Number the distinct key combinations as they first appear; null is a value too.

    Returns each row's number, and the first row of each number.
    """
    codes = np.zeros(len(keys[0]), np.int64)
    for index, key in enumerate(keys):
        own = _codes(key)
        codes = _codes(pa.array(codes * (own.max(initial=0) + 1) + own)) if index else own
    highest = np.maximum.accumulate(codes)
    return codes, np.flatnonzero(np.diff(highest, prepend=-1))


def _codes(values: pa.Array) -> Integers:
    encoded = pc.dictionary_encode(values, null_encoding="encode")
    parts = encoded.chunks if isinstance(encoded, pa.ChunkedArray) else [encoded]
    return np.concatenate([np.empty(0, np.int64), *(integers(part.indices) for part in parts)])
