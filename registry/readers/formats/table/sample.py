"""The first rows of a table as text, to tell what its columns hold."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

import pyarrow as pa
import pyarrow.compute as pc

from registry.errors import InputError
from registry.model.identity import canonical_chromosomes, parse_ids
from registry.readers.files.cells import without_missing
from registry.readers.files.tabular import Table, text

QUICK_BYTES = 2**15
THOROUGH_BYTES = 2**21
VARIANT_ID = r"(?i)rs\d+\b.*|(chr)?(\d\d?|[xy]|mt?)[:_]\d+([:_-].*)?"


class Sample:
    """Rows that cannot be parsed give an empty sample: reading the table then says why."""

    def __init__(self, table: Table, size: int = QUICK_BYTES) -> None:
        self._table, self._size = table, size
        self._cells: dict[str, list[str | None]] = {}
        self._distinct: dict[str, list[str]] = {}

    @cached_property
    def _rows(self) -> pa.Table:
        try:
            return self._table.first_rows(self._size)
        except InputError:
            return pa.table({})

    def __len__(self) -> int:
        return len(self._rows)

    def column(self, header: str) -> pa.Array:
        """Null for `NA` and the like."""
        if header not in self._rows.column_names:
            return pa.nulls(len(self), pa.string())
        return without_missing(self._rows[header]).combine_chunks()

    def cells(self, header: str) -> list[str | None]:
        if header not in self._cells:
            self._cells[header] = self.column(header).to_pylist()
        return self._cells[header]

    def written(self, header: str) -> list[str | None]:
        """Null only for an empty cell."""
        present = header in self._rows.column_names
        return list(self._rows[header].to_pylist()) if present else []

    def numbers(self, header: str) -> list[float | None]:
        """Null for what is no number."""
        return [_number(cell) for cell in self.cells(header)]

    def share(self, header: str, pattern: str) -> float:
        """The share of the filled cells that fit the pattern."""
        fits = pc.match_substring_regex(self.column(header), f"^(?:{pattern})$")
        return pc.mean(fits.cast(pa.int8())).as_py() or 0.0

    def holds(self, header: str, pattern: str) -> bool:
        """Whether most of the filled cells fit the pattern."""
        return self.share(header, pattern) > 0.6

    def holds_probabilities(self, header: str) -> bool:
        cells = [cell for cell in self.cells(header) if cell]
        values = [_number(part) for cell in cells for part in _parts(cell)]
        known = [value for value in values if value is not None]
        return len(known) > len(values) / 2 and all(0 <= value <= 1.001 for value in known)

    def count(self, header: str) -> int:
        """Of its different values."""
        return len(set(self.cells(header)) - {None})

    def groups(self, headers: Sequence[str]) -> list[list[int]]:
        """The rows that share their values in these columns."""
        rows = defaultdict(list)
        for row, *key in zip(range(len(self)), *map(self.cells, headers), strict=True):
            rows[tuple(key)].append(row)
        return list(rows.values())

    def chromosomes(self, chrom: str | None, variant: str | None) -> list[str | None]:
        if chrom:
            return list(canonical_chromosomes(self.column(chrom)).to_pylist())
        return list(parse_ids(self.column(variant or ""))["chrom"].to_pylist())

    def positions_in(self, variant: str) -> list[int | None]:
        """Those that the IDs spell."""
        return list(parse_ids(self.column(variant))["pos"].to_pylist())

    def all_values(self, header: str) -> list[str]:
        """Its different values in the whole table, which is often sorted by such a column."""
        if header not in self._distinct:
            blocks = self._table.blocks({"value": text(header, required=False)})
            found = (without_missing(rows["value"]).drop_null().unique() for rows in blocks)
            self._distinct[header] = list(
                dict.fromkeys(v for one in found for v in one.to_pylist())
            )
        return self._distinct[header]

    def shown(self, *headers: str) -> str:
        """The headers with their first values."""
        return " and ".join(
            f"{header} ({', '.join((cell or 'NA')[:24] for cell in self.cells(header)[:3])})"
            for header in headers
        )


def _parts(cell: str) -> list[str]:
    """The numbers of a list, unless its one comma is a decimal mark."""
    return [cell] if _number(cell) is not None else re.split(r"[,;|/\s]+", cell.strip("c()[]"))


def _number(cell: str | None) -> float | None:
    written = (cell or "").replace(",", ".")
    try:
        return float(written[:-1]) / 100 if written.endswith("%") else float(written)
    except ValueError:
        return None
