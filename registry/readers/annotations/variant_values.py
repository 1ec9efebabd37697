"""A table of variants or rsIDs, with a value for each or with none."""

from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc

from registry.arrays import with_columns
from registry.errors import some_of, suggestion
from registry.phrases import option
from registry.readers.annotations.records import AnnotationFile
from registry.readers.columns.roles import assign_roles, build_in, names_variants
from registry.readers.columns.variant_columns import IDENTITY_ROLES, identity_columns, variant_names
from registry.readers.files.cells import without_missing
from registry.readers.files.headers import ROW_NAMES, folded
from registry.readers.files.source import Source
from registry.readers.files.tabular import Column, Table, find_table_where, integer, number, text

_NUMBER = r"(?i)^[-+]?((\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?|inf)$"
_SAMPLE_BYTES = 2**20


def find_variant_values(
    source: Source, comments: list[str], first: str, name: str, value: str | None
) -> AnnotationFile | None:
    table = find_table_where(source, names_variants)
    if table is None and len(first.split()) == 1:
        table = Table(source, ["variant"], len(comments), " ")
    if table is None:
        return None
    headers = assign_roles(table, IDENTITY_ROLES, {}).headers
    others = [h for h in table.headers if h not in (*headers.values(), "", ROW_NAMES)]
    named = [header for header in others if folded(header) == folded(name)]
    if value is None and len(named or others) > 1:
        raise table.refusal(
            f"{some_of(others, 10)} could each hold the values. Choose one, as with "
            f"{option('value', others[-1])}; {option('value', 'none')} stores only the variants."
        )
    value = value or next(iter(named or others), "none")
    values = {} if value == "none" else value_column(table, value)
    blocks = _blocks(table, identity_columns(headers), values)
    return AnnotationFile("table", "variants", blocks, build_in(headers.get("pos", "")))


def value_column(table: Table, header: str) -> dict[str, Column]:
    """As `score` if most of its first cells are numbers, and otherwise as the text `value`."""
    written = next((one for one in table.headers if folded(one) == folded(header)), None)
    if written is None:
        raise table.refusal(
            f"there is no column {header}.{suggestion(header, table.headers)} "
            f"The columns are {some_of(table.headers, 20)}."
        )
    sample = table.first_rows(_SAMPLE_BYTES)
    cells = sample[written] if written in sample.column_names else pa.array([], pa.string())
    cells = known_cells(cells).drop_null()
    numbers = cells.filter(pc.match_substring_regex(cells, _NUMBER))
    if 2 * len(numbers) >= len(cells):
        return {"score": number(written, required=False)}
    return {"value": text(written, required=False)}


def known_cells(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Null for `NA` and its like, and for the dash that annotation tools write."""
    return without_missing(pc.if_else(pc.equal(cells, "-"), None, cells))


def blocks_with_values(
    table: Table, places: dict[str, Column], values: dict[str, Column]
) -> Iterator[pa.Table]:
    """The `values` are read as text first, since a dash may stand among numbers too."""
    as_text = {name: text(spec.header, required=False) for name, spec in values.items()}
    for rows in table.blocks(places | as_text):
        for name, spec in values.items():
            cells = with_columns(rows.select(["line"]), **{name: known_cells(rows[name])})
            # With the line among its columns, no row is dropped as blank.
            typed = table.typed(cells, {name: spec, "line": integer("line")})
            rows = with_columns(rows, **{name: typed[name]})
        yield rows


def _blocks(
    table: Table, identity: dict[str, Column], values: dict[str, Column]
) -> Iterator[pa.Table]:
    for rows in blocks_with_values(table, identity, values):
        found = {name: rows[name] for name in (*values, "line")}
        yield pa.table(variant_names(rows, table.source.path) | found)
