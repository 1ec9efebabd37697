"""Tables that write a locus or a set only on its first row, as merged cells do once exported."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import pyarrow as pa
import pyarrow.compute as pc

from registry.arrays import with_columns
from registry.errors import bad_input
from registry.phrases import option
from registry.readers.files.tabular import Column, Table
from registry.readers.formats.table.meaning import RESULT_ROLES, Meaning, Problem

# The least that the PIPs of a whole credible set add up to.
_WHOLE_SET = 0.9


@dataclass(frozen=True)
class _FilledTable(Table):
    filled: Sequence[str] = ()  # headers whose empty cells repeat the cell above

    def blocks(self, columns: Mapping[str, Column]) -> Iterator[pa.Table]:
        filled = {name: spec for name, spec in columns.items() if spec.header in self.filled}
        optional = {name: replace(spec, required=False) for name, spec in filled.items()}
        above: dict[str, pa.Scalar] = {}
        for rows in filter(len, super().blocks({**columns, **optional})):
            for name, spec in filled.items():
                cells = pc.fill_null_forward(rows[name])
                cells = cells.fill_null(above[name]) if name in above else cells
                if spec.required and cells.null_count:
                    problem = f"{spec.header} is empty, with no value above it. Correct the row."
                    raise bad_input(self.source.path, rows["line"][0].as_py(), problem)
                above[name] = cells[-1]
                rows = with_columns(rows, **{name: cells})
            yield rows

    def first_rows(self, size: int) -> pa.Table:
        rows = super().first_rows(size)
        present = set(self.filled) & set(rows.column_names)
        return with_columns(rows, **{name: pc.fill_null_forward(rows[name]) for name in present})


def filled_down(table: Table, headers: Sequence[str]) -> Table:
    return _FilledTable(table.source, table.headers, table.header_line, table.separator, headers)


def check_merged_cells(meaning: Meaning, thorough: bool) -> None:
    """An empty locus is refused when it is read, so only `thorough` need look for its cause.
    An empty set would pass for no set."""
    roles = (*RESULT_ROLES, "signal", "chrom")
    headers = meaning.headers_of(*roles) if thorough else []
    merged = [header for header in headers if _is_written_once(meaning, header)]
    if merged == meaning.headers_of("chrom"):
        merged = []
    if not merged and meaning.value == "pip" and meaning.width == 1 and not meaning.has_lists:
        merged = [one for one in meaning.headers_of("set") if _marks_first_members(meaning, one)]
    if merged:
        wanted = list(dict.fromkeys([*meaning.options.fill_down, *merged]))
        meaning.problems.append(
            Problem(
                f"{meaning.sample.shown(*merged)} is written only on the first of its rows, as "
                f"merged cells are. {option('fill_down', wanted)} repeats it down them.",
                [{"fill_down": wanted}],
            )
        )


def _is_written_once(meaning: Meaning, header: str) -> bool:
    cells = meaning.sample.written(header)
    repeats = any(cell and cell == below for cell, below in pairwise(cells))
    return bool(cells and cells[0]) and None in cells and not repeats


def _marks_first_members(meaning: Meaning, header: str) -> bool:
    """Whether each label has one row, and a set is whole only with the unlabelled rows below."""
    sample = meaning.sample
    labels, pips = sample.written(header), sample.numbers(meaning.headers["pip"][0])
    if None not in labels:
        return False
    sets: list[list[float]] = []
    for rows in sample.groups(meaning.headers_of(*RESULT_ROLES)):
        own = [labels[row] for row in rows if labels[row]]
        if not labels[rows[0]] or len(set(own)) < len(own):
            return False
        for row in rows:
            sets += [[]] if labels[row] else []
            sets[-1].append(pips[row] or 0)
    return any(members[0] < _WHOLE_SET <= sum(members) for members in sets)
