"""Regions (BED, narrowPeak, bedGraph, or a table laid out as BED) and genes."""

import re
from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc

from registry.arrays import with_columns
from registry.errors import RegistryError
from registry.notes import note
from registry.phrases import option
from registry.readers.annotations.records import AnnotationFile, refuse_rows
from registry.readers.annotations.variant_values import (
    blocks_with_values,
    known_cells,
    value_column,
)
from registry.readers.columns.roles import has_role, squeezed, usual_headers
from registry.readers.files.source import Source
from registry.readers.files.tabular import Column, Table, find_table_where, integer, number, text
from registry.readers.side_files.genes import read_genes

_BED = ("chrom", "start", "end", "name", "score", "strand")
_PEAK = (*_BED, "signal", "p", "q")
_STARTS, _ENDS = ("start", "chromstart"), ("end", "chromend", "stop")
_NO_VALUE = "none"


def find_genes(source: Source, first: str, as_genes: bool) -> AnnotationFile | None:
    fields = first.split("\t")
    is_gtf = len(fields) == 9 and not fields[1].isdigit() and (fields[3] + fields[4]).isdigit()
    if not (as_genes or (is_gtf and fields[6] in ("+", "-", ".", "?"))):
        return None
    if source.frame is not None:
        raise RegistryError("Give genes as a GTF, GFF3 or BED file.")
    genes = read_genes(source.path)
    rows = genes.table.select(["chrom", "start", "end", "name"])
    rows = rows.rename_columns(["chrom", "start_pos", "end_pos", "value"])
    rows = rows.sort_by([(name, "ascending") for name in rows.column_names])
    rows = with_columns(rows, line=pa.nulls(len(rows), pa.int32()))
    return AnnotationFile("gtf" if is_gtf else "bed", "genes", [rows], genes.build)


def find_regions(
    source: Source, comments: list[str], first: str, value: str | None
) -> AnnotationFile | None:
    headed = find_table_where(source, _names_regions)
    table = headed or _bed_table(source, comments, first)
    if table is None:
        return None
    if headed and not comments:
        note("read_as_bed", f"{source} is read as BED is: starts count from 0, and ends from 1.")
    chrom = usual_headers("chrom", table.headers)[0]
    start, end = (
        next(header for header in table.headers if squeezed(header) in names)
        for names in (_STARTS, _ENDS)
    )
    columns = {"chrom": text(chrom), "start": integer(start), "end": integer(end)}
    others = [header for header in table.headers if header not in (chrom, start, end)]
    blocks = _blocks(table, columns, _value(table, others, value))
    return AnnotationFile("bed", "regions", blocks)


def refuse_regions_with_alleles(source: Source) -> None:
    if table := find_table_where(source, _names_ends):
        raise table.refusal(
            "it has alleles, so its rows are variants, but start and end in place of a position, "
            "and a start may count from 0 or from 1. Give it a column pos, counted from 1 as in a "
            "VCF, in place of both. To store regions instead, remove the columns of alleles."
        )


def _names_ends(names: frozenset[str]) -> bool:
    plain = set(map(squeezed, names))
    has_ends = not plain.isdisjoint(_STARTS) and not plain.isdisjoint(_ENDS)
    return has_ends and has_role(names, "chrom")


def _names_regions(names: frozenset[str]) -> bool:
    # With alleles or a position, each row is a variant.
    return _names_ends(names) and not has_role(names, "pos", "alt")


def _bed_table(source: Source, comments: list[str], first: str) -> Table | None:
    separator = "\t" if "\t" in first else " "
    fields = first.split("\t") if separator == "\t" else first.split()
    if len(fields) < 3 or not all(re.fullmatch(r"-?\d+", field) for field in fields[1:3]):
        return None
    if comments and has_role(comments[-1].split(), "pos") and comments[-1][1:2] not in " #":
        return None
    described = " ".join([source.path.name, *comments]).lower()
    names: tuple[str, ...] = _PEAK if len(fields) == 10 or "peak" in described else _BED
    if len(fields) == 4 and ("bedgraph" in described or re.fullmatch(r"-?\d*\.\d+", fields[3])):
        names = (*_BED[:3], "score")
    headers = [*names, *map(str, range(len(names) + 1, len(fields) + 1))][: len(fields)]
    return Table(source, headers, len(comments), separator)


def _value(table: Table, others: list[str], value: str | None) -> dict[str, Column]:
    """By default the name, or else the score, unless it is a placeholder in every row."""
    if value == _NO_VALUE:
        return {}
    if value is not None:
        return (
            {"value": text(value, required=False)}
            if value == "name"
            else value_column(table, value)
        )
    sample = table.first_rows(2**20)
    known = {squeezed(header): header for header in others if header in sample.column_names}
    if "name" in known and len(known_cells(sample[known["name"]]).drop_null()):
        return {"value": text(known["name"], required=False)}
    if "score" in known and set(sample[known["score"]].to_pylist()) - {".", "-", "0", None}:
        return {"score": number(known["score"], required=False)}
    if unused := [header for name, header in known.items() if name not in _PEAK]:
        note(
            "unused_columns",
            f"Only the regions of {table.source} are stored. {option('value', unused[0])} would "
            "give each the value in that column.",
        )
    return {}


def _blocks(
    table: Table, places: dict[str, Column], values: dict[str, Column]
) -> Iterator[pa.Table]:
    for rows in blocks_with_values(table, places, values):
        start, end = rows["start"], rows["end"]
        for bad, problem in (
            (pc.less(start, 0), "the start is {start}; expected 0 or more."),
            (pc.less(end, start), "the region ends at {end}, before its start at {start}."),
            (
                pc.equal(end, start),
                "the region holds no base. BED counts starts from 0 and ends from 1, so if the "
                "file counts both from 1, subtract 1 from every start.",
            ),
        ):
            refuse_rows(table.source, rows, bad, problem)
        yield with_columns(rows, start_pos=pc.add(start, 1), end_pos=end)
