"""Finding the table in a file: by a layout, by its headers, by column numbers, or in an R file."""

import re
from collections.abc import Iterable, Mapping

import pyarrow as pa

from registry.arrays import with_columns
from registry.phrases import option
from registry.readers.ancestry_names import ANCESTRIES
from registry.readers.columns.roles import VALUE_ROLES, has_role, names_variants, plain
from registry.readers.contract import ReadOptions
from registry.readers.files.r_objects import is_r_file, nothing_to_read, r_tables
from registry.readers.files.source import Source
from registry.readers.files.tabular import Table, find_any_table, find_table_where
from registry.readers.formats.table.layouts import LAYOUTS, PLAIN, Layout
from registry.readers.naming import run_stem
from registry.readers.remedies import RemediableError

# A column for each of SuSiE's effects.
ALPHA_COLUMN = re.compile(r"alpha_?l?(\d+)")


def holds_results(headers: Iterable[str]) -> bool:
    """Whether the usual names alone find both variants and something to store about them."""
    named = names_variants(headers) or has_role(headers, "configuration")
    return named and (
        has_role(headers, *VALUE_ROLES, "set")
        or any(ALPHA_COLUMN.fullmatch(plain(header)) for header in headers)
    )


def find_general_table(source: Source, columns: Mapping[str, str]) -> Table | None:
    """The table that has the usual names, or one of the headers or numbers in `columns`."""
    wanted = {plain(name) for given in columns.values() for name in (given, *given.split(","))}
    names = {name for name in wanted if name and not re.fullmatch(r"[\d,]+", name)}
    if is_r_file(source):
        fitting = (rows for rows in r_tables(source).values() if _fits(rows.column_names, names))
        rows = next(fitting, None)
        return None if rows is None else Table(Source(source.path, rows), rows.column_names)
    table = find_table_where(source, lambda headers: _fits(headers, names))
    return table or (find_any_table(source) if wanted - names - {""} else None)


def _fits(headers: Iterable[str], wanted: set[str]) -> bool:
    return holds_results(headers) or not wanted.isdisjoint(map(plain, headers))


def find_layout_table(source: Source, layout: Layout) -> Table | None:
    if layout.suffix and run_stem(source.path, layout.suffix) == run_stem(source.path, ""):
        return None
    signature = set(layout.signature.split())
    if signature and (
        table := find_table_where(source, lambda headers: signature <= set(map(plain, headers)))
    ):
        return table
    first = "\t".join(source.head[0].split()) if layout.first_row and source.head else ""
    if first and re.fullmatch(layout.first_row, first):
        headers = layout.unwritten_header.split()[: first.count("\t") + 1]
        return Table(source, headers, 0, "\t" if "\t" in source.head[0] else " ")
    return None


def open_table(source: Source, options: ReadOptions) -> tuple[Table | None, Layout]:
    """The table that comes nearest to holding results, in a file of no tool's format."""
    if is_r_file(source):
        frame = Source(source.path, _r_frame(source, options))
        layout = next((one for one in LAYOUTS if find_layout_table(frame, one)), PLAIN)
        return find_any_table(frame), layout
    table = find_general_table(source, options.columns) or find_any_table(source)
    return table or find_table_where(source, names_variants), PLAIN


def _r_frame(source: Source, options: ReadOptions) -> pa.Table:
    """One data frame, or a list of them that are alike, as one table."""
    frames = r_tables(source, options.object_name)
    options.use("object")
    if not frames:
        raise nothing_to_read(source)
    wanted = {plain(header) for header in options.columns.values()}
    frames = {k: rows for k, rows in frames.items() if _fits(rows.column_names, wanted)} or frames
    first = next(iter(frames.values()))
    if len(frames) == 1:
        return first
    steps = [path.split("$") for path in frames]
    names = ["$".join(s for n, s in enumerate(own) if _differs(steps, n)) for own in steps]
    role = "ancestry" if {name.upper() for name in names} <= ANCESTRIES else "locus"
    in_one_list = len({own[0] for own in steps}) == 1 or not source.start.startswith(b"RD")
    alike = all(rows.column_names == first.column_names for rows in frames.values())
    if not (in_one_list and alike) or (role == "locus" and has_role(first.column_names, role)):
        raise RemediableError(
            f"{source}: it holds several tables ({', '.join(frames)}). "
            f"Choose one with {option('object')}.",
            [{"object": path} for path in frames],
        )
    named = (
        with_columns(rows, **{role: pa.repeat(name, len(rows))})
        for name, rows in zip(names, frames.values(), strict=True)
    )
    return pa.concat_tables(named, promote_options="permissive")


def _differs(paths: list[list[str]], step: int) -> bool:
    return len({tuple(path[step : step + 1]) for path in paths}) > 1
