"""Tables of text, as the page and the Markdown both show them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from registry.arrays import Integers, integers
from registry.reports.wording import Row, number

# A `size` cell is a set's size, then its coverage in brackets. A `signal` cell is a label.
# A `member` cell is a PIP, then a tab and a label if it is in a set.
Kind = Literal["text", "name", "number", "size", "note", "signal", "member"]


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
    place: Integers | None = None  # each row's locus

    def take(self, rows: Integers) -> "Display":
        columns = [replace(one, cells=one.cells.take(rows)) for one in self.columns]
        return replace(
            self, columns=columns, place=None if self.place is None else self.place[rows]
        )

    def by_place(self) -> "Display":
        assert self.place is not None
        order = np.argsort(self.place, kind="stable")
        return self.take(order[self.place[order] >= 0])

    def filled(self) -> "Display":
        """Without the columns that say nothing."""
        said = [one for one in self.columns if pc.any(pc.not_equal(one.cells, "")).as_py()]
        return replace(self, columns=said)

    @property
    def rows(self) -> list[tuple[str, ...]]:
        return list(zip(*(one.cells.to_pylist() for one in self.columns), strict=True))


def texts(values: pa.Array | Iterable[Any], shown: Callable[[Any], str] = number) -> pa.Array:
    if not isinstance(values, pa.Array | pa.ChunkedArray):
        return pa.array(map(shown, values), pa.string())
    if pa.types.is_string(values.type) and shown is number:
        return pa.chunked_array([pc.fill_null(values, "")]).combine_chunks()
    distinct = values.unique()
    return texts(distinct.to_pylist(), shown).take(integers(pc.index_in(values, distinct)))


def cells(header: str, values: pa.Array | Iterable[Any], kind: Kind = "number") -> Column:
    return Column(header, texts(values), kind)


def from_rows(rows: Sequence[Row], *columns: tuple[str, str, Kind]) -> list[Column]:
    """Each column is a header, a key of the rows and a kind."""
    return [cells(header, (row.get(key) for row in rows), kind) for header, key, kind in columns]
