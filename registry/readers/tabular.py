"""Tables as people save them: found by their column names, read with line numbers."""

import csv
import re
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from registry.errors import InputError, bad_input
from registry.readers.source import Source

_SEPARATORS = ("\t", ",", ";", " ")
_HEADER_SEARCH_LINES = 50
_SPARE_SPACE = re.compile(rb"(?m)^[ \t]+|[ \t]+(?=\r?$)|(?<= )[ \t]+")
_MISSING_NUMBERS = ["", "NA", "N/A", "NaN", "nan", "NAN", "na", ".", "#N/A", "None", "null"]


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
        return [_folded(header) for header in self.headers]

    def has(self, *names: str) -> bool:
        return {_folded(name) for name in names} <= set(self.names)

    def read(self, **columns: Column) -> pa.Table:
        """The columns under their keyword names, and `line`.

        One that is not required and not in the file is left out. No rows at all is refused.
        """
        blocks = list(self.blocks(columns))
        if not sum(map(len, blocks)):
            raise bad_input(
                self.source.path, self.header_line, "no rows follow the header. Is it cut off?"
            )
        return pa.concat_tables(blocks)

    def blocks(self, columns: Mapping[str, Column]) -> Iterator[pa.Table]:
        """As `read`, a part of the file at a time, parsed on all cores."""
        present = {name: spec for name, spec in columns.items() if self._locate(spec) is not None}
        if self.source.arrow_schema is not None:
            cells = self.source.arrow(list({self._written(spec) for spec in present.values()}))
            found = {name: cells[self._written(spec)] for name, spec in present.items()}
            yield self._typed(pa.table({**found, "line": np.arange(len(cells)) + 1}), present)
            return
        with ThreadPoolExecutor(pa.cpu_count()) as pool:
            pending: deque[Future[pa.Table]] = deque()
            for first_line, block in self._body():
                pending.append(pool.submit(self._parse, block, first_line, present))
                if len(pending) > pa.cpu_count():
                    yield pending.popleft().result()
            yield from (future.result() for future in pending)

    def _locate(self, spec: Column) -> int | None:
        places = [i for i, name in enumerate(self.names) if name == _folded(spec.header)]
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

    def _body(self) -> Iterator[tuple[int, bytes]]:
        line = self.header_line + 1
        for index, block in enumerate(self.source.blocks()):
            if index == 0:
                block = b"".join(
                    re.split(rb"\r\n?|\n", block, maxsplit=self.header_line)[self.header_line :]
                    if self.header_line
                    else [block]
                )
            if block:
                yield line, block
                line += block.count(b"\n")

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
        lines = np.delete(np.arange(len(cells) + len(skipped), dtype=np.int32), skipped)
        found = {name: cells[place] for name, place in places.items()}
        return self._typed(pa.table({**found, "line": lines + first_line}), columns)

    def _typed(self, cells: pa.Table, columns: Mapping[str, Column]) -> pa.Table:
        if all(cells[name].null_count for name in columns):
            filled = np.any([cells[name].is_valid().to_numpy() for name in columns], axis=0)
            cells = cells.filter(filled)
        lines = cells["line"].cast(pa.int32())
        typed = {name: self._convert(cells[name], spec, lines) for name, spec in columns.items()}
        return pa.table({**typed, "line": lines})

    def _convert(self, cells: pa.ChunkedArray, spec: Column, lines: pa.Array) -> pa.ChunkedArray:
        def refusal(row: int) -> InputError:
            found = "empty" if cells[row].as_py() is None else f"'{cells[row].as_py()}'"
            wanted = {pa.string(): "a value", pa.int64(): "a whole number"}
            return bad_input(
                self.source.path,
                lines[row].as_py(),
                f"{self._written(spec)} is {found}; expected {wanted.get(spec.type, 'a number')}. "
                "Correct or remove the row.",
            )

        try:
            values = self._cast(cells, spec.type)
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
            raise refusal(_first_failure(cells, lambda part: self._cast(part, spec.type))) from None
        if spec.required and values.null_count:
            raise refusal(pc.index(values.is_null(), True).as_py())
        return values

    def _cast(self, cells: pa.ChunkedArray, dtype: pa.DataType) -> pa.ChunkedArray:
        if dtype == pa.string():
            trimmed = pc.utf8_trim_whitespace(cells.cast(dtype))
            return _null_where(pc.equal(trimmed, ""), trimmed)
        try:
            values = cells.cast(dtype)
        except pa.ArrowInvalid:
            tidy = pc.utf8_trim_whitespace(cells.cast(pa.string()))
            tidy = _null_where(pc.is_in(tidy, pa.array(_MISSING_NUMBERS)), tidy)
            if dtype == pa.float64():
                tidy = pc.replace_substring(tidy, ",", ".")
            else:
                # Positions as spreadsheets group them, and as R writes them: 1,200,000 and 1e+05.
                grouped = pc.match_substring_regex(tidy, r"^\d{1,3}(,\d{3})+$")
                tidy = pc.if_else(grouped, pc.replace_substring(tidy, ",", ""), tidy)
            values = tidy.cast(pa.float64()).cast(dtype)
        return _null_where(pc.is_nan(values), values) if dtype == pa.float64() else values


def find_table(source: Source, *names: str) -> Table | None:
    """The table whose header holds all these names, in any letter case."""
    wanted = {_folded(name) for name in names}
    return find_table_where(source, wanted.issubset)


def find_table_where(source: Source, fits: Callable[[frozenset[str]], bool]) -> Table | None:
    """The first table whose lower-case headers fit. Title rows above it are passed over."""
    if (schema := source.arrow_schema) is not None:
        return Table(source, schema.names) if fits(frozenset(map(_folded, schema.names))) else None
    for line, separator, headers, names in _possible_headers(source):
        if fits(names):
            return Table(source, headers, line, separator)
    return None


@lru_cache(maxsize=8)
def _possible_headers(source: Source) -> list[tuple[int, str, list[str], frozenset[str]]]:
    found = []
    for index, line in enumerate(source.head[:_HEADER_SEARCH_LINES]):
        if "\0" in line or not re.search("[A-Za-z]", line):
            continue
        separators = [mark for mark in _SEPARATORS if mark in line.strip(" ")]
        for separator in separators or ["\t"]:
            spaced = " ".join(line.split()) if separator == " " else line
            headers = [cell.strip() for cell in next(csv.reader([spaced], delimiter=separator))]
            found.append((index + 1, separator, headers, frozenset(map(_folded, headers))))
    return found


def without_missing(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """For text that cannot be `NA` or `.` in earnest, such as a chromosome."""
    return _null_where(pc.is_in(cells, pa.array(_MISSING_NUMBERS)), cells)


def _folded(header: str) -> str:
    return header.strip().lstrip("#").lower()


def _single_spaced(block: bytes) -> bytes:
    block = block.replace(b"\t", b" ").replace(b" \n", b"\n")
    untidy = block.startswith(b" ") or block.endswith(b" ")
    if untidy or any(mark in block for mark in (b"  ", b"\n ", b" \n", b" \r")):
        return _SPARE_SPACE.sub(b"", block)
    return block


def _null_where(missing: pa.ChunkedArray, values: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.if_else(missing, None, values) if pc.any(missing).as_py() else values


def _first_failure(cells: pa.ChunkedArray, convert: Callable[[pa.ChunkedArray], object]) -> int:
    """Arrow names a bad value but not its row, so halve the rows until one is left."""
    start, end = 0, len(cells)
    while end - start > 1:
        middle = (start + end) // 2
        try:
            convert(cells[start:middle])
            start = middle
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
            end = middle
    return start
