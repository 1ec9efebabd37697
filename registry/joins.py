"""Joins and groupings of Arrow tables, each named beside its like in pandas.

In a table about two analyses, a column that belongs to one of them ends in `_a` or `_b`.
"""

from collections.abc import Iterable, Sequence
from typing import Literal

import pyarrow as pa
import pyarrow.compute as pc

from registry.arrays import as_lists, integers, offsets_of, with_columns

JoinKind = Literal["inner", "left outer", "full outer", "left semi", "left anti"]
_OTHER_SUFFIX = {"_a": "_b", "_b": "_a"}


def join(left: pa.Table, right: pa.Table, *on: str, how: JoinKind = "inner") -> pa.Table:
    """`merge`. The rows come in no particular order, and a null key matches nothing."""
    if how in ("left semi", "left anti"):
        right = right.select(on)
    return left.join(right, list(on), join_type=how, use_threads=False)


def looked_up(rows: pa.Table, source: pa.Table, *on: str) -> pa.Table:
    """`merge(how="left", validate="m:1")`: the rows in order, with the columns of `source`."""
    if len(on) == 1:
        places = pc.index_in(rows[on[0]], source[on[0]], skip_nulls=True)
    else:
        wanted, known = numbered(rows.select(on), "#row"), numbered(source.select(on), "#source")
        found = join(wanted, known, *on)
        places = found["#source"].take(pc.index_in(wanted["#row"], found["#row"]))
    added = source.drop_columns(list(on)).take(places)
    return with_columns(rows, **dict(zip(added.column_names, added.columns, strict=True)))


def aggregated(rows: pa.Table, by: Sequence[str], **columns: tuple[str, str]) -> pa.Table:
    """`groupby(by).agg(name=(column, function))`. With no columns, the distinct values of `by`."""
    found = rows.group_by(list(by), use_threads=False).aggregate(list(columns.values()))
    return found.rename_columns([*by, *columns])


def first_per(rows: pa.Table, by: Sequence[str], *order: str) -> pa.Table:
    """`sort_values(order).drop_duplicates(by)`. See `ordered`."""
    places = _places_in_order(rows, order) if order else pa.arange(0, len(rows))
    ranked = numbered(rows.select(by).take(places), "#rank")
    firsts = aggregated(ranked, by, first=("#rank", "min"))["first"]
    return rows.take(places.take(firsts.sort()))


def ordered(rows: pa.Table, *order: str) -> pa.Table:
    """`sort_values`, stable and with nulls last. A name that starts with `-` descends."""
    return rows.take(_places_in_order(rows, order))


def stacked(tables: Iterable[pa.Table]) -> pa.Table:
    """`concat`. A column that some of the tables lack is null there."""
    return pa.concat_tables(tables, promote_options="permissive")


def numbered(rows: pa.Table, name: str, start: int = 0) -> pa.Table:
    """`reset_index(names=name)`."""
    return with_columns(rows, **{name: pa.arange(start, start + len(rows))})


def suffixed(rows: pa.Table, side: str, *names: str, keep: Sequence[str] = ()) -> pa.Table:
    """`add_suffix`, for these columns or else all. Those in `keep` keep their names."""
    chosen = [name for name in names or rows.column_names if name not in keep]
    return rows.select([*keep, *chosen]).rename_columns([*keep, *(f"{n}_{side}" for n in chosen)])


def swapped(rows: pa.Table) -> pa.Table:
    """With the sides exchanged, so that what is written for side a serves side b too."""
    names = rows.column_names
    return rows.rename_columns([n[:-2] + _OTHER_SUFFIX.get(n[-2:], n[-2:]) for n in names])


def lists_per(rows: pa.Table, by: str, count: int, name: str) -> pa.Array:
    """`groupby(by)[name].agg(list)` for rows sorted by `by`, with a list for each of 0 to count."""
    return as_lists(rows[name], offsets_of(integers(rows[by]), count))


def _places_in_order(rows: pa.Table, order: Sequence[str]) -> pa.Array:
    keys = [(n.removeprefix("-"), "descending" if n[0] == "-" else "ascending") for n in order]
    return pc.sort_indices(rows.select([name for name, _ in keys]).combine_chunks(), keys)
