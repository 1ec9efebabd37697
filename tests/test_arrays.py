"""Each array helper against the plain Python that it stands for."""

from itertools import groupby

import numpy as np
import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from registry import arrays

numbers = st.lists(st.integers(0, 5), max_size=12)
large = st.lists(st.sampled_from([-(2**62), -1, 0, 7, 2**62]), max_size=12)
pairs = st.lists(st.tuples(st.integers(0, 3), st.sampled_from([0, 1, 2**31 - 1])), max_size=12)
texts = st.lists(st.tuples(*[st.sampled_from(["a", "b", None])] * 2), max_size=12)


def whole(values):
    return np.array(values, np.int64)


def columns(rows, make=whole):
    return [make([row[index] for row in rows]) for index in (0, 1)]


def text(values):
    return pa.array(values, pa.string())


def test_nulls_cross_to_numpy_and_back():
    values = pa.chunked_array([[2], [None]], pa.int32())
    assert list(arrays.integers(values)) == [2, -1]
    assert arrays.nullable(arrays.floats(values)).to_pylist() == [2.0, None]
    assert list(arrays.booleans(pa.array([True, None]))) == [True, False]
    assert arrays.column(pa.table({"a": values}), "b").to_pylist() == [None, None]
    assert arrays.take_known(values, whole([-1, 0])).to_pylist() == [None, 2]
    table = arrays.with_columns(pa.table({"a": [1], "b": [2]}), a=[3], c=[4])
    assert table.to_pylist() == [{"a": 3, "b": 2, "c": 4}]


@given(texts)
def test_choosing_and_joining_texts(rows):
    a, b = columns(rows, text)
    assert arrays.first_known(a, b).to_pylist() == [x or y for x, y in rows]
    assert arrays.joined(a, b).to_pylist() == [x and y and f"{x}:{y}" for x, y in rows]
    has_a, has_b = (arrays.booleans(values.is_valid()) for values in (a, b))
    assert arrays.only_where(has_b, a).to_pylist() == [y and x for x, y in rows]
    words = [[word for word, held in zip("xy", row, strict=True) if held] for row in rows]
    conditions = {"x": has_a, "y": has_b}
    assert arrays.words_where(conditions).to_pylist() == [",".join(w) or None for w in words]
    assert arrays.first_where(conditions).to_pylist() == [w[0] if w else None for w in words]


@given(large, large)
def test_matching_numbers(left, right):
    found = arrays.equal_pairs(whole(left), whole(right))
    assert list(zip(*found, strict=True)) == [
        (i, j) for i, x in enumerate(left) for j, y in enumerate(right) if x == y
    ]
    assert list(arrays.distinct_numbers(whole(left))) == sorted(set(left))
    for values in (left, sorted(left)):
        assert list(arrays.is_among(whole(values), whole(right))) == [x in right for x in values]


@given(pairs, st.sampled_from([1, 2**60]))
def test_sorting_by_two_keys(rows, scale):
    order = sorted(range(len(rows)), key=rows.__getitem__)
    a, b = columns(rows)
    assert list(np.argsort(arrays.pair_keys(a, b), kind="stable")) == order
    assert list(arrays.order_of(a * scale, b)) == order
    assert arrays.ascending(a, b) == (rows == sorted(rows))
    table = pa.table({"a": a, "b": b, "row": np.arange(len(rows))})
    assert arrays.sorted_by(table, "a", "b")["row"].to_pylist() == order


@given(numbers)
def test_rows_in_groups(unsorted):
    groups, rows = whole(sorted(unsorted)), list(range(len(unsorted)))
    members = [[row for row in rows if groups[row] == group] for group in range(6)]
    offsets, values = arrays.offsets_of(groups, 6), np.array(rows, np.float64)
    assert arrays.as_lists(pa.array(rows, pa.int64()), offsets).to_pylist() == members
    assert list(arrays.groups_of(offsets)) == list(groups)
    assert list(arrays.starts_of(pa.table({"g": groups}), "g", np.arange(6))) == list(offsets)
    assert list(arrays.group_sums(groups, values, 6)) == list(map(sum, members))
    highest = [max(own, default=np.nan) for own in members]
    assert np.array_equal(arrays.group_extremes(np.fmax, values, offsets), highest, equal_nan=True)
    some, _ = arrays.rows_in(offsets[[4, 1]], offsets[[5, 2]])
    assert list(some) == members[4] + members[1]
    runs = [unsorted[start:end] for start, end in arrays.runs_of(whole(unsorted))]
    assert runs == [list(run) for _, run in groupby(unsorted)]
    parts = arrays.split_by(pa.table({"row": whole(rows)}), whole(unsorted))
    assert [(group, part["row"].to_pylist()) for group, part in parts] == [
        (group, [row for row in rows if unsorted[row] == group]) for group in sorted(set(unsorted))
    ]


@given(texts, texts)
def test_equal_keys_with_null_as_a_value(rows, others):
    keys, distinct = columns(rows, text), list(dict.fromkeys(rows))
    codes, firsts = arrays.factorise(*keys)
    assert (list(codes), [rows[row] for row in firsts]) == (
        list(map(distinct.index, rows)),
        distinct,
    )
    assert list(first := arrays.first_equal(*keys)) == list(map(rows.index, rows))
    assert list(arrays.repeated_rows(first)) == [n for n, row in enumerate(rows) if row in rows[:n]]
    wanted, known = (pa.table(columns(own, text), ["a", "b"]) for own in (others, rows))
    assert list(arrays.find_keys(wanted, known, ["a", "b"])) == [
        rows.index(row) if row in rows else -1 for row in others
    ]
