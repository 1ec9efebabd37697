"""Tables of text, as the page and the Markdown both show them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import pyarrow as pa
import pyarrow.compute as pc

from registry.reports.rows import Row
from registry.reports.wording import number

# A `size` cell is a set's size, then its coverage in brackets. A `signal` cell is a label.
# A `member` cell is a PIP, then a tab and the labels of its sets, if it is in any.
# A `hidden` column is for the page's scripts alone.
Kind = Literal["text", "name", "number", "size", "note", "signal", "member", "hidden"]


@dataclass(frozen=True)
class Column:
    header: str
    cells: pa.Array  # strings, never null
    kind: Kind


@dataclass(frozen=True)
class Display:
    title: str
    caption: str
    columns: Sequence[Column]
    locus_ids: pa.Array | None = None  # of the rows

    def take(self, rows: pa.Array) -> "Display":
        columns = [replace(column, cells=column.cells.take(rows)) for column in self.columns]
        locus_ids = None if self.locus_ids is None else self.locus_ids.take(rows)
        return replace(self, columns=columns, locus_ids=locus_ids)

    def by_locus(self) -> "Display":
        return self.take(pc.sort_indices(self.locus_ids))

    def filled(self) -> "Display":
        """Without the columns that say nothing."""
        said = [column for column in self.columns if pc.any(pc.not_equal(column.cells, "")).as_py()]
        return replace(self, columns=said)

    def visible(self) -> "Display":
        return replace(self, columns=[column for column in self.columns if column.kind != "hidden"])

    @property
    def rows(self) -> list[tuple[str, ...]]:
        return list(zip(*(column.cells.to_pylist() for column in self.columns), strict=True))


def texts(values: pa.Array | Iterable[Any], shown: Callable[[Any], str] = number) -> pa.Array:
    if not isinstance(values, pa.Array | pa.ChunkedArray):
        return pa.array(map(shown, values), pa.string())
    if pa.types.is_string(values.type) and shown is number:
        return pc.fill_null(values, "")
    distinct = values.unique()
    return texts(distinct.to_pylist(), shown).take(pc.index_in(values, distinct))


def cells(header: str, values: pa.Array | Iterable[Any], kind: Kind = "number") -> Column:
    return Column(header, texts(values), kind)


def from_rows(rows: Sequence[Row], *columns: tuple[str, str, Kind]) -> list[Column]:
    """Each column is a header, a key of the rows and a kind."""
    return [cells(header, (row.get(key) for row in rows), kind) for header, key, kind in columns]


def locus_ids(rows: Sequence[Row]) -> pa.Array:
    return pa.array([row["locus_id"] for row in rows], pa.int64())
