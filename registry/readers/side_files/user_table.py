"""A user's own table, whatever its columns, for joining in a query."""

import csv
import re
from contextlib import suppress

import pyarrow as pa
import pyarrow.compute as pc

from registry.errors import bad_input
from registry.readers.columns.roles import has_role
from registry.readers.files.cells import without_missing
from registry.readers.files.headers import folded
from registry.readers.files.source import Source
from registry.readers.files.tabular import Table, text

_SEPARATORS = ("\t", ",", ";", " ")
_DATA = re.compile(r"[-+]?\d*\.?\d+([eE][-+]?\d+)?|rs\d+|(chr)?[\dXY]+[:_]\d+([:_][A-Z]+){0,2}")
# 007 and 0x1F are names, which a number would not give back.
_NOT_A_NUMBER = r"^[-+]?0[0-9xX]"


def read_user_table(source: Source) -> pa.Table:
    """With columns of text, whole numbers, floats and flags, which every engine has.

    A chromosome is text, as it is in the views, even where all its values are numbers.
    """
    rows = _read_text(source) if source.arrow_schema is None else _read_typed(source)
    names = [name.lower() for name in rows.column_names]
    if not names or "" in names or len(set(names)) < len(names):
        raise bad_input(source.path, None, "give each column a name of its own.")
    return pa.table(
        {
            name: values.cast(pa.string()) if has_role([folded(name)], "chrom") else values
            for name, values in zip(rows.column_names, rows.columns, strict=True)
        }
    )


def _read_text(source: Source) -> pa.Table:
    table = _first_table(source)
    columns = {str(n): text(header, required=False) for n, header in enumerate(table.headers)}
    cells = table.read(**columns)
    names = [header.lstrip("#").strip() for header in table.headers]
    return pa.table([_typed(cells[key]) for key in columns], names)


def _first_table(source: Source) -> Table:
    """The header is the first line, after any that start with ##."""
    lines = ((n, line) for n, line in enumerate(source.head, 1) if line.strip())
    number, line = next((found for found in lines if not found[1].startswith("##")), (1, ""))
    separator = next((mark for mark in _SEPARATORS if mark in line.strip(" ")), "\t")
    cells = csv.reader([line.strip(" ")], delimiter=separator, skipinitialspace=separator == " ")
    headers = [cell.strip() for cell in next(cells)]
    if not any(headers) or any(_DATA.fullmatch(header) for header in headers):
        raise bad_input(
            source.path, number, "expected a header. Add a first line that names the columns."
        )
    if not all(headers):
        raise bad_input(source.path, number, "a column has no name. Give it one.")
    return Table(source, headers, number, separator)


def _typed(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    values = without_missing(cells)
    if pc.any(pc.match_substring_regex(values, _NOT_A_NUMBER)).as_py():
        return cells
    # Whole numbers that are too long for an integer would lose digits as floats.
    whole = pc.all(pc.match_substring_regex(values, r"^-?\d+$")).as_py()
    for kind in (pa.int64(),) if whole else (pa.float64(), pa.bool_()):
        with suppress(pa.ArrowInvalid):
            return values.cast(kind)
    return cells


def _read_typed(source: Source) -> pa.Table:
    if (rows := source.frame) is None:
        schema = source.arrow_schema
        assert schema is not None
        blocks = [block for _, block in source.arrow_blocks(schema.names, 2**17)]
        rows = pa.concat_tables(blocks) if blocks else schema.empty_table()
    # A DataFrame's index is a column only if it has a name.
    rows = rows.drop_columns([n for n in rows.column_names if n.startswith("__index_level_")])
    columns = []
    for name, values in zip(rows.column_names, rows.columns, strict=True):
        kind = values.type.value_type if pa.types.is_dictionary(values.type) else values.type
        try:
            columns.append(values.cast(kind).cast(_plain_type(kind)))
        except pa.ArrowException:
            raise bad_input(
                source.path, None, f"the column {name} holds {kind}. Make it text, or leave it out."
            ) from None
    return pa.table(columns, rows.column_names)


def _plain_type(kind: pa.DataType) -> pa.DataType:
    if pa.types.is_integer(kind):
        return pa.int64()
    if pa.types.is_floating(kind) or pa.types.is_decimal(kind):
        return pa.float64()
    return kind if pa.types.is_boolean(kind) else pa.string()
