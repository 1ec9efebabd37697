"""Tables for reading in a terminal."""

import math
import textwrap
from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow as pa

_GAP = "  "
_SHORTEST_LIST = 24
_CONTROLS = {code: f"\\x{code:02x}" for code in (*range(32), *range(127, 160))}
_SIDES = ("analysis_a", "analysis_b")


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


def terminal_lines(table: pa.Table, width: int, brief: Sequence[str] = ()) -> Iterator[str]:
    """`brief` names the columns worth showing; from its end, they are dropped until the rest fit.

    Rows that compare analyses get a section for each pair, whose names head the columns.
    """
    if not len(table):
        yield "No rows."
        return
    names = [name for name in brief if name in table.column_names]
    if not names:
        columns = [
            (name, table[index].to_pylist()) for index, name in enumerate(table.column_names)
        ]
        grid = _Grid(columns, {})
        yield from grid.lines(width) if grid.fits(width) else _records(columns, width)
        return
    rows = {name: table[name].to_pylist() for name in names}
    for name in rows.keys() & {"status_a", "status_b"}:
        # A PIP beside it says as much.
        rows[name] = [None if status == "analysed" else status for status in rows[name]]
    sections: dict[tuple[str, ...], list[int]] = {}
    sides = [
        table[name].to_pylist()
        for name in _SIDES
        if name in table.column_names and name not in names
    ]
    for index in range(len(table)):
        sections.setdefault(tuple(side[index] for side in sides), []).append(index)
    for number, (pair, own) in enumerate(sections.items()):
        columns = [(name, [rows[name][index] for index in own]) for name in names]
        columns = [(name, values) for name, values in columns if any(v is not None for v in values)]
        labels = dict(zip("ab", map(printable, pair), strict=False))
        if pair:
            yield from [""] * bool(number)
            yield f"a = {labels['a']}, b = {labels['b']}"
        yield from _fitted(columns, labels, width)


def _fitted(
    columns: list[tuple[str, list[Any]]], labels: dict[str, str], width: int
) -> Iterator[str]:
    grid, common = _Grid(columns, labels), []
    # What is the same on every row is said once, above the table, before anything is dropped.
    for name, values in columns:
        alike = len(values) > 1 and all(value == values[0] for value in values)
        if alike and (isinstance(values[0], str) or name == "level") and not grid.fits(width):
            common.append(f"{name}: {readable(values[0])}")
            grid.drop(name)
    for name, _ in reversed(columns[1:]):
        if not grid.fits(width):
            grid.drop(name)
    yield from textwrap.wrap("; ".join(common), width)
    yield from grid.lines(width)


class _Grid:
    def __init__(self, columns: list[tuple[str, list[Any]]], labels: dict[str, str]) -> None:
        self.names = [name for name, _ in columns]
        self.values = [values for _, values in columns]
        self.cells = [list(map(readable, values)) for values in self.values]
        self.headers = [
            _header(name, labels, cells) for name, cells in zip(self.names, self.cells, strict=True)
        ]
        self.widths = [
            max(map(len, (*header, *cells)))
            for header, cells in zip(self.headers, self.cells, strict=True)
        ]
        self.samples = [next((v for v in values if v is not None), None) for values in self.values]

    def drop(self, name: str) -> None:
        if name in self.names:
            index = self.names.index(name)
            for part in (
                self.names,
                self.values,
                self.cells,
                self.headers,
                self.widths,
                self.samples,
            ):
                del part[index]

    def fits(self, width: int) -> bool:
        return sum(self._narrowest()) + len(_GAP) * (len(self.widths) - 1) <= width

    def _narrowest(self) -> list[int]:
        return [
            min(width, _SHORTEST_LIST) if isinstance(sample, list) else width
            for width, sample in zip(self.widths, self.samples, strict=True)
        ]

    def lines(self, width: int) -> Iterator[str]:
        widths, cells = self._narrowest(), list(self.cells)
        spare = max(0, width - sum(widths) - len(_GAP) * (len(widths) - 1))
        for index, sample in enumerate(self.samples):
            if isinstance(sample, list):
                more = min(spare, self.widths[index] - widths[index])
                widths[index], spare = widths[index] + more, spare - more
                cells[index] = [
                    _shortened(items or [], widths[index]) for items in self.values[index]
                ]
        numeric = [isinstance(s, int | float) and not isinstance(s, bool) for s in self.samples]
        pattern = _GAP.join(
            f"{{:{'>' if right else '<'}{w}}}" for w, right in zip(widths, numeric, strict=True)
        )
        depth = max(map(len, self.headers))
        for row in zip(*([""] * (depth - len(h)) + h for h in self.headers), strict=True):
            yield pattern.format(*row).rstrip()
        yield _GAP.join("-" * own for own in widths)
        for row in zip(*cells, strict=True):
            yield pattern.format(*row).rstrip()


def _header(name: str, labels: dict[str, str], cells: list[str]) -> list[str]:
    """On several lines, if the column is narrow."""
    words = printable(name).split("_") if name.isidentifier() else [printable(name)]
    side = [labels[words.pop()]] if words[-1] in labels and len(words) > 1 else []
    lines, room = words[:1], max(6, *map(len, cells))
    for word in words[1:]:
        if len(lines[-1]) + len(word) < room:
            lines[-1] += f"_{word}"
        else:
            lines[-1] += "_"
            lines.append(word)
    return [*lines, *side]


def _shortened(items: list[Any], width: int) -> str:
    for count in range(min(len(items), width), 0, -1):
        text = readable(items[:count]) + (f" +{len(items) - count}" if count < len(items) else "")
        if len(text) <= width:
            return text
    return f"{len(items)} in all" if items else ""


def _records(columns: list[tuple[str, list[Any]]], width: int) -> Iterator[str]:
    """A block for each row, where the columns cannot stand side by side."""
    names = [printable(name) for name, _ in columns]
    indent = max(map(len, names)) + len(_GAP)
    for index, row in enumerate(zip(*(values for _, values in columns), strict=True)):
        yield from [""] * bool(index)
        for name, value in zip(names, row, strict=True):
            first = name.ljust(indent)
            wrapped = textwrap.wrap(
                readable(value),
                max(width, indent + 20),
                initial_indent=first,
                subsequent_indent=" " * indent,
            )
            yield from wrapped or [name]
