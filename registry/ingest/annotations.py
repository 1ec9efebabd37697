"""An annotation's file, checked and set aside in the shape in which it is stored."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from registry.arrays import (
    Integers,
    booleans,
    column,
    floats,
    groups_of,
    integers,
    joined,
    rows_in,
    runs_of,
    with_columns,
)
from registry.errors import bad_input, some_of
from registry.ingest.variant_rows import IDENTITY, described
from registry.joins import aggregated, join, ordered
from registry.model.annotations import (
    CONSEQUENCES,
    NO_WORDS,
    PROTEIN_ALTERING,
    REGION_KINDS,
    TILE_WIDTH,
    YES_WORDS,
)
from registry.model.catalogue import TABLES, types_of
from registry.model.identity import (
    MAX_POSITION,
    Kind,
    canonical_chromosomes,
    is_human,
    parse_ids,
    variant_keys,
)
from registry.notes import note
from registry.readers.annotations.records import AnnotationFile, refuse_rows
from registry.readers.files.source import Source
from registry.spool import Spool, Ticket

_ROWS_PER_PART = 2**18
_STORED = types_of(TABLES["annotation_entry"])
_FLAG_WORDS = pa.array([*YES_WORDS, *NO_WORDS])


@dataclass
class StagedAnnotation:
    source: Source
    file: AnnotationFile
    build: str
    spool: Spool
    entries: int = 0
    by_position: bool = False
    by_rsid: bool = False
    _column: str | None = None  # `value` or `score`, whichever the file has
    _only_flags: bool = True
    _tickets: list[Ticket] = field(default_factory=list)

    def read(self) -> None:
        is_regions = self.file.kind in REGION_KINDS
        blocks = map(self._regions if is_regions else self._variants, filter(len, self.file.blocks))
        if self.file.kind == "consequences":
            blocks = map(_most_severe, blocks)
            # Again over the whole file, as a variant's rows may lie in two blocks.
            blocks = map(_one_row_each, _together(list(blocks)))
        for rows in blocks:
            self._add(rows)
        if not self.entries:
            raise bad_input(self.source.path, None, f"it lists no {self.file.kind}. Is it cut off?")
        if self.file.kind == "variants" and self._column and self.value_type != "text":
            self._refuse_two_values()

    @property
    def value_type(self) -> str:
        if self._column is None or (self._only_flags and self.file.kind == "variants"):
            return "flag"
        return "number" if self._column == "score" else "text"

    def parts(self, first_id: int) -> Iterator[pa.Table]:
        """Rows of `annotation_entry`."""
        blocks = (self._with_annotated(self.spool.get(ticket)) for ticket in self._tickets)
        split = _tiled if self.file.kind in REGION_KINDS else _sliced
        for part_id, rows in enumerate(chain.from_iterable(map(split, blocks)), first_id):
            count = len(rows)
            rows = with_columns(rows, part_id=pa.repeat(part_id, count), entry=pa.arange(0, count))
            kept = [n for n in _STORED if n in rows.column_names and rows[n].null_count < count]
            yield pa.table({name: rows[name].cast(_STORED[name]) for name in kept})

    def _regions(self, rows: pa.Table) -> pa.Table:
        chrom = canonical_chromosomes(rows["chrom"], is_human(self.build))
        refuse_rows(self.source, rows, chrom.is_null(), "'{chrom}' is no chromosome.")
        self._refuse_beyond_any_genome(rows, rows["end_pos"])
        kept = [name for name in rows.column_names if name in (*_STORED, "line")]
        return with_columns(rows.select(kept), chrom=chrom)

    def _variants(self, rows: pa.Table) -> pa.Table:
        human, ids = is_human(self.build), column(rows, "id", pa.string()).combine_chunks()
        spelled = parse_ids(ids, human)
        variants = described(rows, spelled, human).select(IDENTITY)
        rows, pos = with_columns(rows, id=ids), variants["pos"]
        self._refuse_beyond_any_genome(rows, pos)
        placed = pc.and_(variants["chrom"].is_valid(), pos.is_valid())
        for bad, problem in (
            (
                pc.and_not(variants["rs"].is_null(), placed),
                "the row names no variant that can be matched. Give an rsID, an ID such as "
                "1:1000:A:G, or a chromosome and a position from 1.",
            ),
            (
                pc.not_equal(spelled["pos"], pos),
                "the ID {id} spells another position than its columns. Remove whichever is of "
                "another build, or is a BED start.",
            ),
            (
                pc.match_substring(variants["alt"], ","),
                "the row has several alternative alleles. Give each a row of its own.",
            ),
        ):
            refuse_rows(self.source, rows, bad, problem)
        values = {n: rows[n] for n in ("value", "score", "gene", "line") if n in rows.column_names}
        return with_columns(variants, **values).rename_columns({"pos": "start_pos"})

    def _refuse_beyond_any_genome(self, rows: pa.Table, pos: pa.Array) -> None:
        problem = f"the position is above {MAX_POSITION:,}. Check the columns."
        refuse_rows(self.source, rows, pc.greater(pos, MAX_POSITION), problem)

    def _add(self, rows: pa.Table) -> None:
        self.entries += len(rows)
        self.by_position |= rows["start_pos"].null_count < len(rows)
        self.by_rsid |= column(rows, "rs", pa.int64()).null_count < len(rows)
        if "score" in rows.column_names:
            problem = "the value is {score}; expected a finite number."
            refuse_rows(self.source, rows, pc.is_inf(rows["score"]), problem)
        self._column = next((n for n in ("value", "score") if n in rows.column_names), None)
        if self._column and self._only_flags:
            words = _as_words(rows[self._column].unique().drop_null())
            self._only_flags = pc.all(pc.is_in(words, _FLAG_WORDS), min_count=0).as_py()
        self._tickets.append(self.spool.put(rows))

    def _with_annotated(self, rows: pa.Table) -> pa.Table:
        annotated: Any = pa.repeat(True, len(rows))
        if self.file.kind == "consequences":
            annotated = pc.is_in(rows["value"], pa.array(PROTEIN_ALTERING))
        elif self.file.kind == "variants" and self._column:
            cells = rows[self._column]
            if self.value_type == "number":
                return rows
            annotated = pc.invert(pc.is_in(_as_words(cells), pa.array(NO_WORDS)))
            if self.value_type == "flag":
                rows = rows.drop_columns(self._column)
            annotated = pc.if_else(cells.is_valid(), annotated, None)
        return with_columns(rows, annotated=annotated)

    def _refuse_two_values(self) -> None:
        """Several texts of a variant are all shown, but no one number can stand for several."""
        keys, lines = np.empty(self.entries, np.int64), np.empty(self.entries, np.int32)
        values, count = np.empty(self.entries), 0
        for ticket in self._tickets:
            rows = self._with_annotated(self.spool.get(ticket))
            name = "score" if self.value_type == "number" else "annotated"
            rows = rows.filter(rows[name].is_valid())
            here = slice(count, count := count + len(rows))
            keys[here], lines[here] = _keys(rows, self.build), integers(rows["line"])
            values[here] = floats(rows[name].cast(pa.float64()))
        order = np.argsort(keys[:count], kind="stable")
        keys = keys[order]
        repeats = np.flatnonzero(keys[1:] == keys[:-1])
        earlier, later = order[repeats], order[repeats + 1]
        for at in np.flatnonzero(values[earlier] != values[later])[:1]:
            raise bad_input(
                self.source.path,
                int(lines[later[at]]),
                f"line {lines[earlier[at]]} gives this variant another value. Keep one row for "
                "each variant, or store each tissue or gene as an annotation of its own.",
            )


def _as_words(cells: pa.Array) -> pa.Array:
    return pc.utf8_lower(cells.cast(pa.string()))


def _keys(rows: pa.Table, build: str) -> Integers:
    """Equal for rows that list the same variant with its alleles in the same order."""
    known = [booleans(rows[name].is_valid()) for name in ("ref", "rs")]
    kind = np.select(known, [Kind.FULL, Kind.RSID], Kind.POSITION)
    variants = with_columns(rows, pos=rows["start_pos"], kind=kind)
    keys, swapped = variant_keys(variants, build, pa.array)
    return np.where(swapped, ~keys, keys)


def _together(blocks: list[pa.Table]) -> list[pa.Table]:
    return [_most_severe(pa.concat_tables(blocks))] if blocks else []


def _most_severe(rows: pa.Table) -> pa.Table:
    """Each variant's rows with its most severe term, one for each gene."""
    terms = pa.array(CONSEQUENCES)
    severity = pc.index_in(rows["value"], terms)
    if unknown := rows["value"].filter(severity.is_null()).unique().to_pylist():
        note(
            "unknown_consequences",
            f"Ensembl's order has no {some_of(sorted(unknown))}. They rank as the least severe.",
        )
    variant = joined(*rows.select(["chrom", "start_pos", "ref", "alt"]).columns)
    rows = with_columns(rows, variant=variant, severity=severity.fill_null(len(terms)))
    worst = aggregated(rows, ["variant"], severity=("severity", "min"))
    rows = join(rows, worst, "variant", "severity", how="left semi")
    return aggregated(rows, ["variant", *_STORED.keys() & rows.column_names])


def _one_row_each(rows: pa.Table) -> pa.Table:
    """Genes in which a variant's consequence is equally severe are all named."""
    site = ["chrom", "start_pos", "ref", "alt"]
    variants = aggregated(rows, ["variant", *site], rs=("rs", "min"), value=("value", "min"))
    genes = aggregated(rows.filter(rows["gene"].is_valid()), ["variant", "gene"])
    genes = aggregated(ordered(genes, "gene"), ["variant"], gene=("gene", "list"))
    names = pc.binary_join(genes["gene"], ",")
    gene = names.take(pc.index_in(variants["variant"], genes["variant"]))
    return ordered(with_columns(variants.drop_columns("variant"), gene=gene), *site)


def _sliced(rows: pa.Table) -> Iterator[pa.Table]:
    return (rows.slice(at, _ROWS_PER_PART) for at in range(0, len(rows), _ROWS_PER_PART))


def _tiled(regions: pa.Table) -> Iterator[pa.Table]:
    first, last = (integers(regions[name]) // TILE_WIDTH for name in ("start_pos", "end_pos"))
    for start, end in runs_of(np.cumsum(last - first + 1) // _ROWS_PER_PART):
        tiles, offsets = rows_in(first[start:end], last[start:end] + 1)
        yield with_columns(regions.take(start + groups_of(offsets)), tile=tiles)
