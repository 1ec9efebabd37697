"""Tables for reading in a terminal.

Rich's tables take minutes for 100,000 rows, so only its measure of text is used.
"""

import math
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import takewhile, zip_longest
from typing import Any

import pyarrow as pa

_GAP = "  "
_NARROWEST_LIST = 24
# Text is wrapped at the first of these before any column is dropped, and at the second after.
_LONG_TEXT, _NARROWEST_TEXT = 40, 20
_CONTROLS = {code: f"\\x{code:02x}" for code in (*range(32), *range(127, 160))}


@dataclass(frozen=True)
class Layout:
    """What a command wants shown. With no `columns`, all are."""

    columns: Sequence[str] = ()
    # Those of `columns` that may be dropped for lack of room, the most needed first.
    optional: Sequence[str] = ()
    # Rows get a section for each combination of these columns' values. With {"a": "analysis_a"},
    # the value of analysis_a also heads each column whose name ends in _a.
    sides: Mapping[str, str] = field(default_factory=dict)
    # For a column, a value that goes without saying.
    unremarkable: Mapping[str, Any] = field(default_factory=dict)
    # Numbers that, like text, may be said once above the table if every row has the same.
    settings: Sequence[str] = ()
    # Text that must stay a column even then.
    in_place: Sequence[str] = ()
    # Text that users copy, and that must therefore stay on one line.
    unwrapped: Sequence[str] = ()


def printable(text: str) -> str:
    """With no control character that a terminal would act on."""
    return text if text.isprintable() else text.translate(_CONTROLS)


def readable(value: Any) -> str:
    """Four significant digits, but never 1 for a probability that is not."""
    if value is None:
        return ""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        if math.isfinite(value) and 1e4 <= abs(value) < 1e7:
            return f"{value:.0f}"
        shown = f"{value:.4g}"
        return ">0.9999" if shown == "1" and value < 1 - 1e-12 else shown
    if isinstance(value, list):
        return ", ".join(map(readable, value))
    return printable(str(value))


def terminal_table(table: pa.Table, width: int, layout: Layout) -> tuple[list[str], list[str]]:
    """The lines to print, and the columns with values that they do not show."""
    if not len(table):
        return ["No rows."], []
    if not layout.columns:
        columns = [
            _Column(name, values.to_pylist(), {})
            for name, values in zip(table.column_names, table.columns, strict=True)
        ]
        return list((_grid if _fits(columns, width) else _records)(columns, width)), []
    lines: list[str] = []
    dropped: set[str] = set()
    for labels, rows in _sections(table, layout.sides):
        lines += [""] * bool(lines)
        lines += [", ".join(f"{side} = {name}" for side, name in labels.items())] * bool(labels)
        section, unshown = _fitted(_columns(rows, layout, labels), width, layout)
        lines += section
        dropped.update(unshown)
    never_shown = [
        name
        for name in table.column_names
        if name not in (*layout.columns, *layout.sides.values())
        and table[name].null_count < len(table)
    ]
    return lines, [*(name for name in layout.optional if name in dropped), *never_shown]


class _Column:
    def __init__(self, name: str, values: list[Any], labels: Mapping[str, str]) -> None:
        self.name, self.values = name, values
        self.cells = list(map(readable, values))
        self.sample = next((value for value in values if value is not None), None)
        widest_cell = max(map(_width, self.cells))
        self.header = _header(name, labels, widest_cell)
        self.full_width = max(widest_cell, *map(_width, self.header))
        self.width = self.full_width
        if isinstance(self.sample, list):
            self.narrow(_NARROWEST_LIST)

    @property
    def is_text(self) -> bool:
        return isinstance(self.sample, str)

    @property
    def is_number(self) -> bool:
        return isinstance(self.sample, int | float) and not isinstance(self.sample, bool)

    def narrow(self, width: int) -> None:
        self.width = min(self.width, max(width, *map(_width, self.header)))

    def padded(self, text: str, width: int) -> str:
        padding = " " * (width - _width(text))
        return padding + text if self.is_number else text + padding


def _sections(
    table: pa.Table, sides: Mapping[str, str]
) -> Iterator[tuple[dict[str, str], pa.Table]]:
    if not sides:
        yield {}, table
        return
    rows: dict[tuple[str, ...], list[int]] = {}
    values = (table[name].to_pylist() for name in sides.values())
    for index, names in enumerate(zip(*values, strict=True)):
        rows.setdefault(names, []).append(index)
    for names, indices in rows.items():
        yield dict(zip(sides, map(readable, names), strict=True)), table.take(indices)


def _columns(rows: pa.Table, layout: Layout, labels: Mapping[str, str]) -> list[_Column]:
    """Those of the layout that have anything to show."""
    columns = []
    for name in layout.columns:
        unsaid = layout.unremarkable.get(name)
        values = [None if value == unsaid else value for value in rows[name].to_pylist()]
        if any(value not in (None, "", []) for value in values):
            columns.append(_Column(name, values, labels))
    return columns


def _fitted(columns: list[_Column], width: int, layout: Layout) -> tuple[list[str], list[str]]:
    """The lines, and the optional columns that were dropped. Each step is taken only for as long
    as the table is too wide."""
    common, dropped = [], []
    for column in list(columns):
        is_label = column.is_text or column.name in layout.settings
        may_stand_above = is_label and column.name not in layout.in_place
        alike = len(column.cells) > 1 and len(set(column.cells)) == 1
        if may_stand_above and alike and len(columns) > 1 and not _fits(columns, width):
            common.append(f"{column.name}: {column.cells[0]}")
            columns.remove(column)
    _wrap_text(columns, width, _LONG_TEXT, layout)
    by_name = {column.name: column for column in columns}
    for name in reversed(layout.optional):
        if name in by_name and len(columns) > 1 and not _fits(columns, width):
            columns.remove(by_name[name])
            dropped.append(name)
    _wrap_text(columns, width, _NARROWEST_TEXT, layout)
    lines = textwrap.wrap("; ".join(common), width)
    for number, block in enumerate(_blocks(columns, width)):
        lines += [""] * bool(number)
        lines += _grid(block, width)
    return lines, dropped


def _fits(columns: Sequence[_Column], width: int) -> bool:
    return _spare(columns, width) >= 0


def _spare(columns: Sequence[_Column], width: int) -> int:
    return width - sum(column.width for column in columns) - len(_GAP) * (len(columns) - 1)


def _wrap_text(columns: list[_Column], width: int, narrowest: int, layout: Layout) -> None:
    for column in sorted(columns, key=lambda column: -column.width):
        if column.is_text and column.name not in layout.unwrapped and not _fits(columns, width):
            column.narrow(narrowest)


def _blocks(columns: list[_Column], width: int) -> Iterator[list[_Column]]:
    """Columns that cannot stand side by side continue below, after those that name the row."""
    naming = list(takewhile(lambda column: column.is_text, columns)) or columns[:1]
    while len(naming) > 1 and not _fits(naming, width // 2):
        naming.pop()
    block = list(naming)
    for column in columns[len(naming) :]:
        if len(block) > len(naming) and not _fits([*block, column], width):
            yield block
            block = list(naming)
        block.append(column)
    if block:
        yield block


def _grid(columns: list[_Column], width: int) -> Iterator[str]:
    widths = {column: column.width for column in columns}
    spare = max(0, _spare(columns, width))
    # Room that is left goes to wrapped text, and then to lists.
    for column in sorted(columns, key=lambda column: (not column.is_text, column.full_width)):
        more = min(spare, column.full_width - column.width)
        widths[column], spare = widths[column] + more, spare - more

    def line(cells: Sequence[str]) -> str:
        return _GAP.join(map(_Column.padded, columns, cells, widths.values())).rstrip()

    depth = max(len(column.header) for column in columns)
    headers = ([""] * (depth - len(column.header)) + column.header for column in columns)
    yield from map(line, zip(*headers, strict=True))
    yield line(["-" * room for room in widths.values()])
    cells = (
        [_shortened(items or [], room) for items in column.values]
        if isinstance(column.sample, list)
        else column.cells
        for column, room in widths.items()
    )
    wraps = any(column.is_text and room < column.full_width for column, room in widths.items())
    for row in zip(*cells, strict=True):
        if wraps:
            yield from map(line, zip_longest(*map(_wrapped, row, widths.values()), fillvalue=""))
        else:
            yield line(row)


def _width(text: str) -> int:
    """In a terminal's cells, of which a Chinese character takes two."""
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def _wrapped(text: str, width: int) -> list[str]:
    if _width(text) <= width:
        return [text]
    return textwrap.wrap(text, width if _width(text) <= len(text) else width // 2)


def _header(name: str, labels: Mapping[str, str], widest_cell: int) -> list[str]:
    """On several lines, if the column is narrow."""
    words = printable(name).split("_") if name.isidentifier() else [printable(name)]
    side = [labels[words.pop()]] if words[-1] in labels and len(words) > 1 else []
    lines, room = words[:1], max(6, widest_cell)
    for word in words[1:]:
        if len(lines[-1]) + len(word) < room:
            lines[-1] += f"_{word}"
        else:
            lines[-1] += "_"
            lines.append(word)
    # A long name of an analysis would widen each of its columns; the section's title has it.
    if side and _width(side[0]) > max(room, _NARROWEST_TEXT // 2):
        side = [name.rpartition("_")[2]]
    return [*lines, *side]


def _shortened(items: list[Any], width: int) -> str:
    for count in range(min(len(items), width), 0, -1):
        text = readable(items[:count]) + (f" +{len(items) - count}" if count < len(items) else "")
        if len(text) <= width:
            return text
    return f"{len(items)} in all" if items else ""


def _records(columns: list[_Column], width: int) -> Iterator[str]:
    """A block for each row, where the columns cannot stand side by side."""
    names = [printable(column.name) for column in columns]
    indent = max(map(len, names)) + len(_GAP)
    for index, row in enumerate(zip(*(column.cells for column in columns), strict=True)):
        yield from [""] * bool(index)
        for name, cell in zip(names, row, strict=True):
            wrapped = textwrap.wrap(
                cell,
                max(width, indent + _NARROWEST_TEXT),
                initial_indent=name.ljust(indent),
                subsequent_indent=" " * indent,
            )
            yield from wrapped or [name]
