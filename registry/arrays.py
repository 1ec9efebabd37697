"""Small bridges between Arrow and NumPy, and operations on rows that come in groups."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Booleans = NDArray[np.bool_]

_REAL = pa.float64()


def column(table: pa.Table, name: str, dtype: pa.DataType = _REAL) -> pa.ChunkedArray:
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
    filled = (
        pc.fill_null(values.cast(pa.int64()), null)
        if values.null_count or not len(values)
        else values
    )
    return np.asarray(filled.to_numpy(zero_copy_only=False), dtype=np.int64)


def booleans(values: pa.Array) -> Booleans:
    """Nulls become false."""
    return np.asarray(pc.fill_null(values, False).to_numpy(zero_copy_only=False), dtype=np.bool_)


def nullable(values: Floats, dtype: pa.DataType = _REAL) -> pa.Array:
    """NaN becomes null."""
    return pa.array(values, mask=np.isnan(values)).cast(dtype)


def first_known(first: pa.Array, second: pa.Array) -> pa.Array:
    """`pc.coalesce`, without its copy where one side says nothing."""
    if first.null_count == len(first):
        return second
    return first if second.null_count == len(second) else pc.coalesce(first, second)


def only_where(keep: Booleans, values: pa.Array) -> pa.Array:
    if keep.all() or values.null_count == len(values):
        return values
    return pc.if_else(keep, values, None)


def joined(*parts: pa.Array | str, separator: pa.Array | str = ":") -> pa.Array:
    """Null where any part is."""
    texts = [part if isinstance(part, str) else part.cast(pa.string()) for part in parts]
    return pc.binary_join_element_wise(*texts, separator)


def words_where(conditions: dict[str, Booleans]) -> pa.Array:
    """For each row, the words whose condition holds, comma-separated; null if none does."""
    codes = sum(held.astype(np.int64) << bit for bit, held in enumerate(conditions.values()))
    distinct, rows = np.unique(codes, return_inverse=True)
    texts = (
        ",".join(w for bit, w in enumerate(conditions) if code >> bit & 1) for code in distinct
    )
    return pa.array([text or None for text in texts], pa.string()).take(rows)


def first_where(choices: dict[str, Booleans]) -> pa.Array:
    """For each row, the first word whose condition holds; null if none does."""
    index = np.select(list(choices.values()), list(range(len(choices))), -1)
    return take_known(pa.array(list(choices)), index)


def take_known(values: pa.Array | pa.Table, rows: Integers) -> pa.Array | pa.Table:
    """`take`, with null for a row of -1."""
    return values.take(pa.array(rows, mask=rows < 0))


def equal_pairs(left: Integers, right: Integers) -> tuple[Integers, Integers]:
    """Every pair of rows with equal values, in the order of the left rows."""
    if len(distinct_numbers(right)) == len(right):
        found = integers(pc.index_in(left, pa.array(right)))
        rows = np.flatnonzero(found >= 0)
        return rows, found[rows]
    order = np.argsort(right, kind="stable")
    ordered = right[order]
    rows, offsets = rows_in(np.searchsorted(ordered, left), np.searchsorted(ordered, left, "right"))
    return groups_of(offsets), order[rows]


def offsets_of(groups: Integers, count: int) -> Integers:
    """Where each of `count` groups starts in rows sorted by group, and where the last ends."""
    return np.searchsorted(groups, np.arange(count + 1)).astype(np.int64)


def starts_of(table: pa.Table, key: str, ids: Integers) -> Integers:
    """Offsets of the rows of each id, in a table sorted by `key`."""
    return np.append(np.searchsorted(integers(column(table, key, pa.int64())), ids), len(table))


def rows_in(starts: Integers, ends: Integers) -> tuple[Integers, Integers]:
    """All rows of these ranges, one after another, and the offsets of the ranges among them."""
    offsets = np.append(0, np.cumsum(ends - starts))
    return np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], ends - starts), offsets


def group_extremes(extreme: np.ufunc, values: Floats, offsets: Integers) -> Floats:
    """`np.fmin` or `np.fmax` of each group; NaN for one with no value."""
    filled = np.diff(offsets) > 0
    found = np.full(len(filled), np.nan)
    found[filled] = extreme.reduceat(values, offsets[:-1][filled])
    return found


def ascending(*keys: Integers) -> bool:
    """Whether rows are already sorted by these keys."""
    undecided = np.ones(max(len(keys[0]) - 1, 0), np.bool_)
    for key in keys:
        if (undecided & (key[1:] < key[:-1])).any():
            return False
        undecided &= key[1:] == key[:-1]
    return True


def sorted_by(table: pa.Table, *keys: str) -> pa.Table:
    """Sort by integer columns. Rows mostly arrive in order, which is cheaper to see than to ask."""
    values = [integers(table[key]) for key in keys]
    return table if ascending(*values) else table.take(order_of(*values))


def pair_keys(first: Integers, second: Integers) -> Integers:
    """One number for each pair, which sorts as the pairs do. Both are from 0 to 2**31 - 1.

    Sorting or searching one array is several times faster than two.
    """
    return first << 32 | second


def order_of(*keys: Integers) -> Integers:
    """`np.lexsort`, with the first key first. As one number, sorted runs need only be merged."""
    packed, room = np.zeros(len(keys[0]), np.int64), 63
    for key in keys if len(packed) else ():
        width = (int(key.max()) - int(key.min())).bit_length()
        if (room := room - width) < 0:
            return np.lexsort(keys[::-1])
        packed = packed << width | (key - key.min())
    return np.argsort(packed, kind="stable")


def split_by(table: pa.Table, groups: Integers) -> Iterator[tuple[int, pa.Table]]:
    """Each group that has rows, in order, and those rows."""
    if not ascending(groups):
        order = np.argsort(groups, kind="stable")
        table, groups = table.take(order), groups[order]
    for start, end in runs_of(groups):
        yield int(groups[start]), table[start:end]


def runs_of(values: Integers) -> Iterable[tuple[int, int]]:
    """The start and end of each run of equal values."""
    changes = np.flatnonzero(np.diff(values)) + 1
    return pairwise([0, *changes.tolist(), len(values)]) if len(values) else ()


def distinct_numbers(values: Integers) -> Integers:
    """`np.unique`, which is many times slower on large numbers."""
    ordered = np.sort(values)
    return ordered.compress(np.append(True, ordered[1:] != ordered[:-1])[: len(ordered)])


def is_among(values: Integers, known: Integers) -> Booleans:
    """`np.isin`, which is several times slower on large numbers."""
    if len(known) and ascending(values):
        known = np.sort(known)
        return np.equal(known.take(np.searchsorted(known, values), mode="clip"), values)
    return booleans(pc.is_in(values, pa.array(known)))


def as_lists(values: pa.Array, offsets: Integers) -> pa.Array:
    """A list for each group of rows."""
    flat = values.combine_chunks() if isinstance(values, pa.ChunkedArray) else values
    return pa.ListArray.from_arrays(pa.array(offsets, pa.int32()), flat)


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


def first_equal(*keys: pa.Array) -> Integers:
    """For each row, the first that has its keys. A row that is not its own is a repeat."""
    codes, first = factorise(*keys)
    return first[codes]


def repeated_rows(first: Integers) -> Integers:
    """The rows that `first_equal` shows to be repeats."""
    return np.flatnonzero(first != np.arange(len(first)))


def find_keys(wanted: pa.Table, known: pa.Table, keys: Sequence[str]) -> Integers:
    """For each row of `wanted`, the first row of `known` with the same keys, or -1."""
    known = known.select(keys)
    both = pa.concat_tables([known, wanted.select(keys).cast(known.schema)])
    rows = first_equal(*both.columns)[len(known) :]
    return np.where(rows < len(known), rows, -1)


def _codes(values: pa.Array) -> Integers:
    encoded = pc.dictionary_encode(values, null_encoding="encode")
    parts = encoded.chunks if isinstance(encoded, pa.ChunkedArray) else [encoded]
    return np.concatenate([np.empty(0, np.int64), *(integers(part.indices) for part in parts)])
