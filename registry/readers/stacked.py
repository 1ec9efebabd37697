"""A tool's tables that a pipeline has joined into one, under a column of loci or traits."""

from collections.abc import Iterator
from dataclasses import replace

import pyarrow as pa

from registry.arrays import offsets_of, with_columns
from registry.model.records import Batch
from registry.phrases import option
from registry.readers.columns.roles import assign_roles
from registry.readers.contract import Format, ReadOptions, Run
from registry.readers.files.pieces import whole_results
from registry.readers.files.source import Source
from registry.readers.files.tabular import Table, find_any_table, text
from registry.readers.formats.table.grouping import is_annotation
from registry.readers.formats.table.sample import Sample
from registry.readers.remedies import RemediableError

_ROLES = ("analysis", "locus", "trait")


def read_run(chosen: Format, run: Run, options: ReadOptions) -> Iterator[Batch]:
    """As the format's `read`, which is given each joined table on its own."""
    table = find_any_table(run[0]) if chosen.stackable else None
    added = _added_columns(table, options) if table else {}
    if table is None or not added:
        yield from chosen.read(run, options)
        return
    own = [header for header in table.headers if header and header not in added.values()]
    columns = {role: text(header) for role, header in added.items()}
    columns |= {str(n): text(header, required=False) for n, header in enumerate(own)}
    for piece in whole_results(run[0], table.blocks(columns), list(added), len(own)):
        starts = offsets_of(piece.result, len(piece.results))
        for n, key in enumerate(piece.results.select(list(added)).to_pylist()):
            rows = piece.rows[starts[n] : starts[n + 1]]
            frame = rows.select(list(map(str, range(len(own))))).rename_columns(own)
            part = Source(run[0].path, frame, frame_lines=rows["line"].combine_chunks())
            analysis = key.pop("analysis", None)
            for batch in chosen.read((part,), options):
                named = {role: pa.repeat(name, len(batch.results)) for role, name in key.items()}
                if "locus" in added:
                    named["locus_column"] = pa.repeat(added["locus"], len(batch.results))
                yield replace(
                    batch,
                    results=with_columns(batch.results, **named),
                    part=".".join(filter(None, (analysis, batch.part))) or None,
                )


def _added_columns(table: Table, options: ReadOptions) -> dict[str, str]:
    given = {role: name for role in _ROLES if (name := options.column(role)) is not None}
    added = assign_roles(table, _ROLES, given).headers
    sample = Sample(table)
    if "locus" in added.keys() - given.keys() and is_annotation(sample, added["locus"]):
        raise RemediableError(
            f"{table.source}: {sample.shown(added['locus'])} was taken for the locus, but looks "
            f"like an annotation. Give {option('columns', {'locus': ''})} to pass over it.",
            [{"columns": {"locus": ""}}],
        )
    return added
