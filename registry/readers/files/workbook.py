"""A spreadsheet's table as tab-separated text, with its row numbers kept."""

import csv
import io
import re
import zipfile
from pathlib import Path
from typing import Any

from registry.errors import bad_input, suggestion
from registry.phrases import option
from registry.readers.remedies import RemediableError

SUFFIXES = {".xlsx", ".xlsm", ".xls", ".ods"}

# The library holds every cell between a sheet's corners in memory, filled or not.
_MAX_EMPTY_CELLS = 5_000_000
_DECLARED_CORNER = re.compile(rb'<(?:\w+:)?dimension ref="(?:[A-Z]+\d+:)?([A-Z]+)(\d+)"')
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c r="([A-Z]+)(\d+)"(?:[^>]*[^/>])?>')


def sheet_as_text(path: Path, sheet: str | None) -> bytes:
    """The sheet with this name or number or, without one, the only sheet that holds a table."""
    from python_calamine import CalamineError, CalamineWorkbook

    _refuse_stray_cells(path)
    try:
        with CalamineWorkbook.from_path(path) as workbook:
            names = workbook.sheet_names
            merges = path.suffix.lower() != ".ods"
            wanted = names if sheet is None else [_named(path, names, sheet)]
            sheets = {name: _rows(workbook, name, merges) for name in wanted}
    except CalamineError as error:
        raise bad_input(path, None, f"not a readable workbook ({error}).") from None
    filled = [name for name, rows in sheets.items() if rows]
    tables = [name for name in filled if any(map(_is_numeric_row, sheets[name]))] or filled
    if len(tables) > 1:
        raise RemediableError(
            f"{path}: several sheets hold data ({', '.join(tables)}). "
            f"Choose one with {option('sheet')}.",
            [{"sheet": name} for name in tables],
        )
    text = io.StringIO()
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(
        map(_as_typed, row) for name in tables for row in _without_footnotes(sheets[name])
    )
    return text.getvalue().encode()


def _named(path: Path, names: list[str], sheet: str) -> str:
    numbered = {str(number): name for number, name in enumerate(names, 1)}
    known = numbered | {name.strip().lower(): name for name in names}
    if sheet.strip().lower() not in known:
        raise RemediableError(
            f"{path}: it has no sheet '{sheet}'.{suggestion(sheet, names)} "
            f"Its sheets are {', '.join(names)}.",
            [{"sheet": name} for name in names],
        )
    return known[sheet.strip().lower()]


def _refuse_stray_cells(path: Path) -> None:
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        for part in archive.filelist:
            if not re.fullmatch(r"xl/worksheets/[^/]+\.xml", part.filename):
                continue
            room = _MAX_EMPTY_CELLS + part.file_size
            with archive.open(part) as stream:
                declared = _DECLARED_CORNER.search(stream.read(4096))
            if declared and _column_number(declared[1]) * int(declared[2]) < room:
                continue
            # The declared corner also counts cells that are only formatted, which cost nothing.
            letters, row = b"A", 0
            for cell in _FILLED_CELL.finditer(archive.read(part)):
                letters = cell[1] if (len(cell[1]), cell[1]) > (len(letters), letters) else letters
                row = int(cell[2])
            if _column_number(letters) * row > room:
                raise bad_input(
                    path,
                    None,
                    f"a sheet reaches to {letters.decode()}{row}, far beyond its table. Delete the "
                    "stray cells (Ctrl+End finds them), or save the table as text.",
                )


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(letters[::-1]))


def _rows(workbook: Any, name: str, merges: bool) -> list[list[Any]]:
    sheet = workbook.get_sheet_by_name(name, load_merged_cells=merges)
    rows: list[list[Any]] = sheet.to_python(skip_empty_area=False)
    # A locus name merged down its rows is stored in the first only.
    for (top, column), (bottom, _) in sheet.merged_cell_ranges if merges else ():
        for row in rows[top + 1 : bottom + 1]:
            row[column : column + 1] = rows[top][column : column + 1]
    return rows


def _as_typed(cell: Any) -> Any:
    if isinstance(cell, str):
        # A header is often wrapped by hand, and must stay on one line.
        return re.sub(r"\s*[\r\n]\s*", " ", cell) if "\n" in cell else cell
    return int(cell) if isinstance(cell, float) and cell.is_integer() else cell


def _without_footnotes(rows: list[list[Any]]) -> list[list[Any]]:
    """A footnote is a sentence alone in its row, below the table."""
    end = len(rows)
    while end:
        cells = [cell for cell in map(str, rows[end - 1]) if cell.strip()]
        if len(cells) > 1 or (cells and len(cells[0].split()) < 3):
            break
        end -= 1
    return rows[:end] or rows


def _is_numeric_row(row: list[Any]) -> bool:
    """A sheet of notes has no row of several cells with a number among them."""
    cells = [str(cell) for cell in row if cell != ""]
    return len(cells) > 1 and any(re.fullmatch(r"[-+\d.,eE]*\d", cell) for cell in cells)
