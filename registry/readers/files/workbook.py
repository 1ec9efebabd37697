"""A spreadsheet's table as tab-separated text, with its row numbers kept."""

import csv
import io
import re
from pathlib import Path
from typing import Any

from registry.errors import bad_input

SUFFIXES = {".xlsx", ".xlsm", ".xls", ".ods"}


def sheet_as_text(path: Path, sheet: str | None) -> bytes:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with CalamineWorkbook.from_path(path) as workbook:
            merges = path.suffix.lower() != ".ods"
            sheets = {name: _rows(workbook, name, merges) for name in workbook.sheet_names}
    except CalamineError as error:
        raise bad_input(path, None, f"not a readable workbook ({error}).") from None
    filled = [name for name, rows in sheets.items() if rows]
    tables = [name for name in filled if any(map(_is_numeric_row, sheets[name]))] or filled
    if len(tables) > 1:
        raise bad_input(
            path,
            None,
            f"several sheets hold data ({', '.join(tables)}). Save the one to import alone.",
        )
    text = io.StringIO()
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(
        [int(cell) if isinstance(cell, float) and cell.is_integer() else cell for cell in row]
        for name in tables
        for row in sheets[name]
    )
    return text.getvalue().encode()


def _rows(workbook: Any, name: str, merges: bool) -> list[list[Any]]:
    sheet = workbook.get_sheet_by_name(name, load_merged_cells=merges)
    rows: list[list[Any]] = sheet.to_python(skip_empty_area=False)
    # A locus name merged down its rows is stored in the first only.
    for (top, column), (bottom, _) in sheet.merged_cell_ranges if merges else ():
        for row in rows[top + 1 : bottom + 1]:
            row[column : column + 1] = rows[top][column : column + 1]
    return rows


def _is_numeric_row(row: list[Any]) -> bool:
    """A sheet of notes has no row of several cells with a number among them."""
    cells = [str(cell) for cell in row if cell != ""]
    return len(cells) > 1 and any(re.fullmatch(r"[-+\d.,eE]*\d", cell) for cell in cells)
