"""Finding a table's header among the first lines of a text file."""

import csv
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import chain

from registry.readers.files.source import Source

_SEPARATORS = ("\t", ",", ";", "|", " ")
_SEARCH_LINES = 50
# A number, or the start of a variant's name.
_VALUE = re.compile(r"[-+\d.,eE]*\d%?|(rs\d|(chr)?[\dXY]+[:_]\d).*")
ROW_NAMES = "row.names"


@dataclass(frozen=True)
class Header:
    line: int
    separator: str
    cells: list[str]
    names: frozenset[str]


def folded(header: str) -> str:
    return header.strip().lstrip("#").strip().lower()


def find_header(source: Source, fits: Callable[[frozenset[str]], bool]) -> Header | None:
    chosen = None
    for header in chain.from_iterable(map(_readings, range(1, _SEARCH_LINES + 1), source.head)):
        if chosen and header.line == chosen.line:
            continue
        # A title such as "PIP of each variant" can fit too, but no rows of its width follow it.
        if chosen and any(
            _is_data(row, chosen) for _, row in _rows(source, chosen, header.line - 1)
        ):
            break
        if fits(header.names):
            if chosen and header.names == chosen.names:
                break
            chosen = header
    if chosen and chosen.separator == " " and _has_words_for_cells(source, chosen):
        return None
    return chosen and _with_unnamed_column(source, chosen)


def _has_words_for_cells(source: Source, header: Header) -> bool:
    """Whether `Lead variant<tab>PIP of each` was split at its spaces, as its rows are not."""

    def fits(reading: Header) -> bool:
        rows = _rows(source, reading, header.line + 5)
        return bool(rows) and all(len(row) - len(reading.cells) in (0, 1) for _, row in rows)

    others = _readings(header.line, source.head[header.line - 1])[:-1]
    return any(
        fits(other) and len(other.cells) < len(header.cells) for other in others
    ) and not fits(header)


def find_any_header(source: Source) -> Header | None:
    """The line above the first row of data. If that is no header, the columns are numbered."""
    lines = [(n, line) for n, line in enumerate(source.head[:_SEARCH_LINES], 1) if line.strip()]
    for place, (number, line) in enumerate(lines):
        if "\0" in line or "\ufffd" in line:
            return None
        separator = next((mark for mark in _SEPARATORS if mark in line.strip()), "\t")
        cells = _split(line, separator)
        filled = list(filter(None, cells))
        values = sum(bool(_VALUE.fullmatch(cell)) for cell in filled)
        # A title such as "Table 3" is no row, even if its words are split.
        if line.startswith("#") or len(filled) < 2 or values < (2 if separator == " " else 1):
            continue
        for above_number, above in lines[:place][-1:]:
            # A list in a cell may hold another separator than the table's.
            for header in _readings(above_number, above):
                width = len(_split(line, header.separator))
                if sum(map(bool, header.cells)) > 1 and width - len(header.cells) in (0, 1):
                    return _with_unnamed_column(source, header)
        numbers = [str(column) for column in range(1, len(cells) + 1)]
        return Header(number - 1, separator, numbers, frozenset(numbers))
    return None


# Each format asks about the same lines.
@lru_cache(maxsize=4 * _SEARCH_LINES)
def _readings(number: int, line: str) -> list[Header]:
    if "\0" in line or not re.search("[A-Za-z]", line):
        return []
    found = []
    for separator in [mark for mark in _SEPARATORS if mark in line.strip(" ")] or ["\t"]:
        cells = _split(line, separator)
        if separator == " " and cells[0] == "#":
            del cells[0]
        # Passing over rows of data early saves every format from looking at each.
        if sum(bool(_VALUE.fullmatch(cell)) for cell in cells) * 2 > len(cells):
            return []
        found.append(Header(number, separator, cells, frozenset(map(folded, cells))))
    return found


def _split(line: str, separator: str) -> list[str]:
    spaced = " ".join(line.split()) if separator == " " else line
    cells = next(csv.reader([spaced], delimiter=separator, skipinitialspace=separator != "\t"))
    return [cell.strip() for cell in cells]


def _rows(source: Source, header: Header, last_line: int) -> list[tuple[str, list[str]]]:
    return [
        (line, _split(line, header.separator))
        for line in source.head[header.line : last_line]
        if line.strip(' \t,;"') and not line.startswith("#")
    ]


def _is_data(row: list[str], header: Header) -> bool:
    numeric = any(re.fullmatch(r"[-+\d.,eE]*\d", cell) for cell in row)
    return numeric and len(row) - len(header.cells) in (0, 1)


def _with_unnamed_column(source: Source, header: Header) -> Header:
    """R's write.table() starts each row with a name that has no header."""
    whole_lines = len(source.head) - (len(source.head) > header.line + 1 and source.head_is_cut)
    rows = _rows(source, header, min(whole_lines, header.line + 20))
    widths = {len(row) - len(header.cells) for _, row in rows}
    if widths == {-1} and not header.cells[-1]:
        return replace(header, cells=header.cells[:-1])
    if widths != {1}:
        return header
    if not any(row[-1] for _, row in rows):
        return replace(header, cells=[*header.cells, ""])
    names = [row[0] for _, row in rows]
    # Anything less could be a decimal comma, or a last column whose header is missing.
    quoted = all(line.startswith('"') for line, _ in rows)
    numbered = all(map(str.isdigit, names))
    repeat_ids = all(row[0] in row[1:] for _, row in rows)
    if header.separator == ",":
        text_follows = not all(row[-1].isdigit() for _, row in rows)
        quoted, numbered = quoted and text_follows, numbered and text_follows
    if len(set(names)) == len(names) and (quoted or numbered or repeat_ids):
        return replace(header, cells=[ROW_NAMES, *header.cells])
    return header
