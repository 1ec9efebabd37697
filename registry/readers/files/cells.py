"""Cells to typed values, in the spellings of R, spreadsheets and other locales."""

from collections.abc import Callable

import pyarrow as pa
import pyarrow.compute as pc

_MISSING = [
    "",
    "NA",
    "N/A",
    "n/a",
    "NaN",
    "nan",
    "NAN",
    "na",
    ".",
    "#N/A",
    "#NA",
    "<NA>",
    "None",
    "null",
]
_SPACES = " '\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}"
_CAST_ERRORS = (pa.ArrowInvalid, pa.ArrowNotImplementedError)
# 1,234 and 1.234 are each a fraction in one locale and over a thousand in another.
_ONE_GROUP = r"^[+-]?[1-9]\d{{0,2}}[{}]\d{{3}}$"


class BadCellError(Exception):
    def __init__(self, row: int, problem: str) -> None:
        self.row, self.problem = row, problem


def convert(cells: pa.ChunkedArray, dtype: pa.DataType, separator: str) -> pa.ChunkedArray:
    """Text, float64 or int64. Only an empty cell is missing text; `NA` is a missing number too."""
    if pa.types.is_list(cells.type) or pa.types.is_large_list(cells.type):
        joined = pc.binary_join(_cast(cells, pa.list_(pa.string())), ",")
        cells = pc.if_else(pc.equal(joined, ""), "NULL", joined)
    if dtype == pa.string():
        trimmed = pc.utf8_trim_whitespace(_cast(cells, dtype))
        return _null_where(pc.equal(pc.binary_length(trimmed), 0), trimmed)
    if pa.types.is_boolean(cells.type) or pa.types.is_temporal(cells.type):
        cells = cells.cast(pa.string())
    try:
        values = cells.cast(dtype)
    except _CAST_ERRORS:
        tidy = without_missing(pc.utf8_trim_whitespace(_cast(cells, pa.string())))
        values = _reals(tidy, separator) if dtype == pa.float64() else _whole_numbers(tidy)
    return _null_where(pc.is_nan(values), values) if dtype == pa.float64() else values


def without_missing(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """For text that cannot be `NA` or `.` in earnest, such as a chromosome."""
    return _null_where(pc.is_in(cells, pa.array(_MISSING)), cells)


def expectation(dtype: pa.DataType) -> str:
    wanted = {pa.int64(): "a whole number", pa.float64(): "a number"}.get(dtype, "a value")
    return f"expected {wanted}. Correct or remove the row."


def _reals(cells: pa.ChunkedArray, separator: str) -> pa.ChunkedArray:
    try:
        return cells.cast(pa.float64())
    except _CAST_ERRORS:
        cells = pc.replace_substring(cells, "\N{MINUS SIGN}", "-")
    for group, point in (",.", ".,", *((space, ".,") for space in _SPACES)):
        grouped = rf"^[+-]?[1-9]\d{{0,2}}([{group}]\d{{3}})+([{point}]\d+|[{group}]\d{{3}})$"
        cells = _without(cells, group, grouped)
    unsure = {mark: pc.match_substring_regex(cells, _ONE_GROUP.format(mark)) for mark in ",."}
    proven = {
        mark: pc.any(pc.and_not(pc.match_substring(cells, mark), unsure[mark])).as_py()
        for mark in ",."
    }
    advice = "that could be a fraction or thousands. Save the numbers ungrouped, as in 1234.5."
    if proven["."] or not (proven[","] or separator == ";"):
        _refuse(unsure[","], advice)
    if pc.any(pc.match_substring(cells, ",")).as_py():
        _refuse(unsure["."], advice)
    cells = pc.replace_substring(cells, ",", ".")
    return _cast(
        pc.replace_substring_regex(cells, r"^([\d.]+)[ \x{a0}]?%$", r"\1e-2"), pa.float64()
    )


def _whole_numbers(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    # R writes 1e+05 only where it is exact; a spreadsheet writes 1.23E+08 for what does not fit.
    _refuse(
        pc.match_substring_regex(cells, r"^\d([.,]\d{1,5})?E\+\d+$"),
        "a spreadsheet may have rounded it. Make the table again with all its digits.",
    )
    if not pc.any(pc.match_substring_regex(cells, r"\.\d{3}\.")).as_py():
        _refuse(
            pc.match_substring_regex(cells, _ONE_GROUP.format(".")),
            "that could be a fraction or thousands. Save whole numbers as digits alone.",
        )
    for mark in ",." + _SPACES:
        cells = _without(cells, mark, rf"^[1-9]\d{{0,2}}([{mark}]\d{{3}})+(\.00?)?$")
    cells = pc.replace_substring(cells, ",", ".")
    return _located(cells, lambda part: part.cast(pa.float64()).cast(pa.int64()), pa.int64())


def _without(cells: pa.ChunkedArray, mark: str, pattern: str) -> pa.ChunkedArray:
    if not pc.any(pc.match_substring(cells, mark)).as_py():
        return cells
    grouped = pc.match_substring_regex(cells, pattern)
    return pc.if_else(
        grouped, pc.replace_substring_regex(cells, rf"[{mark}](\d\d\d)", r"\1"), cells
    )


def _refuse(bad: pa.ChunkedArray, problem: str) -> None:
    if (row := pc.index(bad, True).as_py()) >= 0:
        raise BadCellError(row, problem)


def _null_where(missing: pa.ChunkedArray, values: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.if_else(missing, None, values) if pc.any(missing).as_py() else values


def _cast(cells: pa.ChunkedArray, dtype: pa.DataType) -> pa.ChunkedArray:
    return _located(cells, lambda part: part.cast(dtype), dtype)


def _located(
    cells: pa.ChunkedArray, cast: Callable[[pa.ChunkedArray], pa.ChunkedArray], dtype: pa.DataType
) -> pa.ChunkedArray:
    """Arrow names a bad value but not its row, so halve the rows until one is left."""
    try:
        return cast(cells)
    except _CAST_ERRORS:
        start, end = 0, len(cells)
    while end - start > 1:
        middle = (start + end) // 2
        try:
            cast(cells[start:middle])
            start = middle
        except _CAST_ERRORS:
            end = middle
    raise BadCellError(start, expectation(dtype))
