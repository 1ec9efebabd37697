"""Tables as people save them: found by their column names, read with line numbers."""

import csv
import io
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv
from numpy.typing import NDArray

from registry.arrays import with_columns
from registry.errors import InputError, bad_input
from registry.readers.files.cells import BadCellError, convert, expectation
from registry.readers.files.headers import find_any_header, find_header, folded
from registry.readers.files.source import Source
from registry.threads import in_threads

NO_ROWS = "no rows follow the header. Is it cut off?"

_ARROW_ROWS = 2**18
_USUAL_ROW_BYTES = 64
_MAX_BLANK_LINES = 2**20
_BLANK = b" \t,;\n"
_SPARE_SPACE = re.compile(rb"(?m)^[ \t]+|[ \t]+$|(?<= )[ \t]+")


@dataclass(frozen=True)
class Column:
    """A column to read. Text is kept as written (`NA` too); only an empty cell is null."""

    header: str
    type: pa.DataType
    required: bool  # a missing value is refused


def text(header: str, required: bool = True) -> Column:
    return Column(header, pa.string(), required)


def number(header: str, required: bool = True) -> Column:
    return Column(header, pa.float64(), required)


def integer(header: str, required: bool = True) -> Column:
    return Column(header, pa.int64(), required)


@dataclass(frozen=True)
class Table:
    source: Source
    headers: Sequence[str]  # as written
    header_line: int = 0  # 0 if the file has none
    separator: str = "\t"

    @property
    def names(self) -> list[str]:
        """The headers in lower case, as all look-ups see them."""
        return [folded(header) for header in self.headers]

    def has(self, *names: str) -> bool:
        return {folded(name) for name in names} <= set(self.names)

    def read(self, **columns: Column) -> pa.Table:
        """The columns under their keyword names, and `line`.

        One that is not required and not in the file is left out. No rows at all is refused.
        """
        blocks = list(self.blocks(columns))
        if not sum(map(len, blocks)):
            raise self.refusal(NO_ROWS)
        return pa.concat_tables(blocks)

    def blocks(self, columns: Mapping[str, Column]) -> Iterator[pa.Table]:
        """As `read`, a part of the file at a time, parsed on all cores."""
        present = {name: spec for name, spec in columns.items() if self._locate(spec) is not None}
        self.source.is_table = True
        if self.source.arrow_schema is None:
            yield from in_threads(lambda part: self._parse(*part, present), self._body())
            return
        written = {name: self._written(spec) for name, spec in present.items()}
        for lines, cells in self.source.arrow_blocks(list(set(written.values())), _ARROW_ROWS):
            found = {name: cells[header] for name, header in written.items()}
            yield self.typed(pa.table({**found, "line": lines}), present)

    def first_rows(self, size: int) -> pa.Table:
        """Every column with a header of its own, as text, in about the first `size` bytes."""
        columns = {
            header: text(header, required=False)
            for header in self.headers
            if header not in ("", "line") and self.headers.count(header) == 1
        }
        if (schema := self.source.arrow_schema) is None:
            parts = (self._parse(*part, columns) for part in self._body(size))
        else:
            simple = [field.name for field in schema if _can_be_text(field.type)]
            columns = {name: spec for name, spec in columns.items() if name in simple}
            blocks = self.source.arrow_blocks(list(columns), size // _USUAL_ROW_BYTES)
            parts = (self.typed(with_columns(cells, line=n), columns) for n, cells in blocks)
        return next(parts, pa.table({}))

    def _locate(self, spec: Column) -> int | None:
        places = [i for i, name in enumerate(self.names) if name == folded(spec.header)]
        if len(places) > 1:
            places = [i for i in places if self.headers[i] == spec.header] or places
        if len(places) > 1:
            raise self.refusal(f"{len(places)} columns are called {spec.header}. Rename one.")
        if not places and spec.required:
            raise self.refusal(
                f"there is no column {spec.header}; the columns are {', '.join(self.headers)}."
            )
        return places[0] if places else None

    def _written(self, spec: Column) -> str:
        return self.headers[self._locate(spec) or 0]

    def refusal(self, problem: str) -> InputError:
        return bad_input(self.source.path, self.header_line, problem)

    def _body(self, size: int | None = None) -> Iterator[tuple[bytes, int]]:
        line = self.header_line + 1
        blocks = [self.source.first_lines(size)] if size else self.source.blocks()
        for index, block in enumerate(blocks):
            if index == 0:
                block = b"".join(
                    re.split(rb"\r\n?|\n", block, maxsplit=self.header_line)[self.header_line :]
                    if self.header_line
                    else [block]
                )
            if b"\r" in block:
                block = block.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
            count = block.count(b"\n")
            if count > _MAX_BLANK_LINES:
                block = self._without_blank_end(block, line)
            if block:
                yield block, line
            line += count

    def _without_blank_end(self, block: bytes, line: int) -> bytes:
        """A blank line costs as much to parse as a row, and millions pack into a small file."""
        filled = len(block.rstrip(_BLANK))
        block = block[: filled and (block.find(b"\n", filled) + 1 or len(block))]
        if block.count(b"\n") > _MAX_BLANK_LINES + len(block.translate(None, _BLANK)):
            raise bad_input(self.source.path, line, "most of its lines are blank. Remove them.")
        return block

    def _parse(self, block: bytes, first_line: int, columns: Mapping[str, Column]) -> pa.Table:
        if self.separator == " ":
            block = _single_spaced(block)
        places = {name: str(self._locate(spec)) for name, spec in columns.items()}
        skipped: list[int] = []
        ragged: list[arrow_csv.InvalidRow] = []

        def on_ragged_row(row: arrow_csv.InvalidRow) -> str:
            if row.text.strip(' \t,;"') and not row.text.startswith("#"):
                ragged.append(row)
                return "error"
            skipped.append(row.number - 1)
            return "skip"

        try:
            block.isascii() or block.decode()
            cells = arrow_csv.read_csv(
                pa.BufferReader(block),
                arrow_csv.ReadOptions(
                    column_names=[str(i) for i in range(len(self.headers))],
                    use_threads=False,
                    block_size=len(block) + 1,
                ),
                arrow_csv.ParseOptions(
                    delimiter=self.separator,
                    ignore_empty_lines=False,
                    newlines_in_values=True,
                    invalid_row_handler=on_ragged_row,
                ),
                arrow_csv.ConvertOptions(
                    include_columns=sorted(set(places.values())),
                    column_types=dict.fromkeys(places.values(), pa.string()),
                    strings_can_be_null=True,
                    null_values=[""],
                    check_utf8=False,
                ),
            )
        except UnicodeDecodeError as error:
            line = first_line + block.count(b"\n", 0, error.start)
            raise bad_input(self.source.path, line, "not UTF-8 text. Save it as UTF-8.") from None
        except pa.ArrowInvalid as error:
            if not ragged:
                raise bad_input(self.source.path, first_line, f"not a table ({error}).") from None
            raise bad_input(
                self.source.path,
                first_line + ragged[0].number - 1,
                f"the header has {len(self.headers)} fields but this line has "
                f"{ragged[0].actual_columns}. Is the file cut off, or a separator misplaced?",
            ) from None
        lines = np.arange(len(cells) + len(skipped), dtype=np.int32) + first_line
        if b'"' in block and len(lines) != block.count(b"\n") + (not block.endswith(b"\n")):
            lines = self._lines_of_quoted_rows(block, first_line, len(lines))
        found = {name: cells[place] for name, place in places.items()}
        return self.typed(pa.table({**found, "line": np.delete(lines, skipped)}), columns)

    def _lines_of_quoted_rows(self, block: bytes, first_line: int, count: int) -> NDArray[np.int32]:
        """A cell may hold line breaks, but a stray quote must not swallow the rows after it."""
        rows = csv.reader(io.StringIO(block.decode()), delimiter=self.separator, strict=True)
        starts = [first_line]
        with suppress(csv.Error):
            for row in rows:
                inner = (line for cell in row for line in cell.split("\n")[1:])
                if any(line.count(self.separator) >= len(self.headers) - 1 for line in inner):
                    break
                starts.append(first_line + rows.line_num)
        if len(starts) != count + 1:
            raise bad_input(
                self.source.path, starts[-1], 'a quote (") is not closed on its line. Remove it.'
            )
        return np.array(starts[:-1], np.int32)

    def typed(self, cells: pa.Table, columns: Mapping[str, Column]) -> pa.Table:
        """Cells and their `line`, converted. Blank rows are dropped and bad cells refused."""
        typed = {name: self._convert(cells, name, spec) for name, spec in columns.items()}
        rows = pa.table({**typed, "line": cells["line"].cast(pa.int32())})
        if columns and all(values.null_count for values in typed.values()):
            written = (
                self._convert(cells, name, text(spec.header)) for name, spec in columns.items()
            )
            filled = np.any([values.is_valid().to_numpy() for values in written], axis=0)
            rows, cells = rows.filter(filled), cells.filter(filled)
        for name, spec in columns.items():
            if spec.required and rows[name].null_count:
                row = pc.index(rows[name].is_null(), True).as_py()
                raise self._bad_cell(cells, name, spec, BadCellError(row, expectation(spec.type)))
        return rows

    def _convert(self, cells: pa.Table, name: str, spec: Column) -> pa.ChunkedArray:
        try:
            return convert(cells[name], spec.type, self.separator)
        except BadCellError as error:
            raise self._bad_cell(cells, name, spec, error) from None

    def _bad_cell(self, cells: pa.Table, name: str, spec: Column, bad: BadCellError) -> InputError:
        header = self._written(spec) if self.has(spec.header) else spec.header
        value = cells[name][bad.row].as_py()
        found = "empty" if value is None else repr(str(value)[:80])
        problem = f"{header} is {found}; {bad.problem}"
        if value == header:
            problem = "the header is repeated. Were files joined? Give them apart, or remove it."
        return bad_input(self.source.path, cells["line"][bad.row].as_py(), problem)


def find_table(source: Source, *names: str) -> Table | None:
    """The table whose header holds all these names, in any letter case."""
    wanted = {folded(name) for name in names}
    return find_table_where(source, wanted.issubset)


def find_table_where(source: Source, fits: Callable[[frozenset[str]], bool]) -> Table | None:
    """The first table whose lower-case headers fit. Title rows above it are passed over."""
    if (schema := source.arrow_schema) is not None:
        return Table(source, schema.names) if fits(frozenset(map(folded, schema.names))) else None
    header = find_header(source, fits)
    return Table(source, header.cells, header.line, header.separator) if header else None


def find_any_table(source: Source) -> Table | None:
    """A table whatever its headers. If it has none, its columns are called 1, 2 and so on."""
    if (schema := source.arrow_schema) is not None:
        return Table(source, schema.names)
    header = find_any_header(source)
    return Table(source, header.cells, header.line, header.separator) if header else None


def _can_be_text(dtype: pa.DataType) -> bool:
    listed = pa.types.is_list(dtype) or pa.types.is_large_list(dtype)
    return not pa.types.is_nested(dtype.value_type if listed else dtype)


def _single_spaced(block: bytes) -> bytes:
    block = block.replace(b"\t", b" ").replace(b" \n", b"\n")
    untidy = block.startswith(b" ") or block.endswith(b" ")
    if untidy or any(mark in block for mark in (b"  ", b"\n ", b" \n")):
        return _SPARE_SPACE.sub(b"", block)
    return block
