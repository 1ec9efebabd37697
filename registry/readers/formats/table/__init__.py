"""Tables of PIPs, sets, per-signal probabilities or configurations, whatever wrote them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from registry.arrays import with_columns
from registry.errors import bad_input
from registry.model.records import Batch, concatenate
from registry.phrases import option
from registry.readers.columns.roles import has_role
from registry.readers.contract import Format, ReadOptions, Run
from registry.readers.files.companions import companion
from registry.readers.files.source import Source
from registry.readers.files.tabular import Table
from registry.readers.formats.table.finding import find_general_table, find_layout_table, open_table
from registry.readers.formats.table.layouts import LAYOUTS, PLAIN, Layout
from registry.readers.formats.table.meaning import Meaning
from registry.readers.formats.table.rows import read_rows
from registry.readers.formats.table.understanding import understand
from registry.readers.naming import run_stem

_KIND_ROLES = ("signal", "configuration", "pip")


def examine(source: Source, format_name: str, options: ReadOptions) -> Meaning | None:
    """What a refused table's columns mean, with every problem that its first rows show."""
    table, layout = _opened(source, format_name, options)
    return understand(table, layout, options, thorough=True) if table else None


def _opened(source: Source, format_name: str, options: ReadOptions) -> tuple[Table | None, Layout]:
    if format_name == PLAIN.name:
        return open_table(source, options)
    return _layout_table(source, format_name)


def _layout_table(source: Source, format_name: str) -> tuple[Table | None, Layout]:
    for layout in LAYOUTS:
        if layout.name == format_name and (table := find_layout_table(source, layout)):
            return table, layout
    return None, PLAIN


def _read_file(format_name: str, source: Source, options: ReadOptions) -> Iterator[Batch]:
    table, layout = _opened(source, format_name, options)
    if table is None:
        example = option("columns", {"variant": "SNP", "pip": "PP"})
        general = f"found no header with the columns variant and pip. Name yours with {example}."
        problem = general if format_name == PLAIN.name else f"it is not a {format_name} table."
        raise bad_input(source.path, 1, problem)
    meaning = understand(table, layout, options)
    if meaning.problems:
        raise table.refusal("\n- ".join(problem.text for problem in meaning.problems))
    for role in options.columns:
        options.column(role)
    options.use("regions")
    options.use("fill_down")
    if meaning.value:
        options.use("skip_missing")
    if meaning.has_sets and len(options.levels) == 1:
        options.use("level")
    return read_rows(meaning)


def _read(format_name: str, run: Run, options: ReadOptions) -> Iterator[Batch]:
    if len(run) == 1:
        return _read_file(format_name, run[0], options)
    # The table of sets has a header alone where the tool found none.
    files = [run[0], *(file for file in run[1:] if len(file.head) != 1)]
    batch = concatenate([part for file in files for part in _read_file(format_name, file, options)])
    if len(files) == 1:
        batch = replace(batch, results=with_columns(batch.results, status=["no_signal"]))
    return iter([batch])


def _runs(format_name: str, source: Source) -> Sequence[Run]:
    """The tables of one run have the same name but for their endings."""
    own = _layout_table(source, format_name)[1]
    if not own.endings:
        return [(source,)]
    stem = run_stem(source.path, own.suffix)
    found = (
        source
        if layout is own
        else companion(source.path.parent, *(stem + ending for ending in layout.endings))
        for layout in LAYOUTS
        if layout.name == format_name
    )
    return [tuple(filter(None, found))]


def _has_layout(format_name: str, source: Source) -> bool:
    return _layout_table(source, format_name)[0] is not None


def table_kind(source: Source, columns: Mapping[str, str]) -> tuple[bool, ...]:
    """Tables of one kind cannot describe one locus together."""
    table = find_general_table(source, columns)
    return tuple(has_role(table.headers if table else (), role) for role in _KIND_ROLES)


FORMAT = Format(
    PLAIN.name,
    lambda source: find_general_table(source, {}) is not None,
    partial(_read, PLAIN.name),
    generic=True,
)
LAYOUT_FORMATS = {
    name: Format(name, partial(_has_layout, name), partial(_read, name), partial(_runs, name))
    for name in (layout.name for layout in LAYOUTS)
}
