"""The file given to --genes: BED, or GTF."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from registry.arrays import booleans, integers
from registry.errors import bad_input
from registry.model.identity import canonical_build, canonical_chromosomes
from registry.readers.files.source import Source

_NO_RECORD = r"^(#|track\s|browser\s|\s*$)"
_BED = (
    r"^(?P<chrom>\S+)\s+(?P<start>\d{1,10})\s+(?P<end>\d{1,10})[ \t]+"
    r"(?P<name>[^\t]*?\S)(?:\t|\s*$| +\d)"
)
_GTF = (
    r"^(?P<chrom>[^\t]+)\t[^\t]*\t[^\t]+\t(?P<start>\d{1,10})\t(?P<end>\d{1,10})\t"
    r'(?:[^\t]*\t){3}(?:.*; *)?gene_id "?(?P<id>[^";]+)'
)
_GTF_NAME = r'[\t; ]gene(?:_name)? "(?P<name>[^"]+)"'
_EXPECTED = {
    _BED: "BED's chromosome, start, end and name, with no header",
    _GTF: "GTF's nine columns, with a gene_id",
}


@dataclass(frozen=True)
class Genes:
    path: Path
    table: pa.Table  # `chrom start end name`, counted from 1 with both ends inside
    build: str | None  # if the file says


def read_genes(path: Path) -> Genes:
    source = Source(path)
    first = next((line for line in source.head if not re.match(_NO_RECORD, line)), "")
    if not first:
        raise bad_input(path, None, "it holds no genes. Give a BED or GTF file.")
    fields = first.split("\t")
    pattern = _GTF if len(fields) >= 9 and not fields[2].isdigit() else _BED
    parts, done = [], 0
    for block in source.blocks():
        lines = pa.array(block.decode("utf-8-sig", "replace").splitlines())
        parts.append(_records(path, lines, done, pattern))
        done += len(lines)
    stated = re.search(r"^#!genome-build (?:\S+ )?(GRCh3\d)", "\n".join(source.head), re.MULTILINE)
    genes = pa.concat_tables(parts)
    return Genes(
        path, _spans(genes) if pattern == _GTF else genes, stated and canonical_build(stated[1])
    )


def _records(path: Path, lines: pa.Array, before: int, pattern: str) -> pa.Table:
    numbers = np.flatnonzero(~booleans(pc.match_substring_regex(lines, _NO_RECORD)))
    lines = lines.take(numbers)
    found = pc.extract_regex(lines, pattern)
    start, end = (
        integers(pc.struct_field(found, name).cast(pa.int64())) for name in ("start", "end")
    )
    for row in np.flatnonzero((start < 0) | (end < start))[:1]:
        problem = f"expected {_EXPECTED[pattern]}" if start[row] < 0 else "it ends before it starts"
        raise bad_input(path, before + int(numbers[row]) + 1, f"{problem}. Check the file.")
    chrom = canonical_chromosomes(pc.struct_field(found, "chrom"))
    if pattern == _BED:
        # BED counts from 0 and leaves out its end.
        start, name = np.minimum(start + 1, end), pc.struct_field(found, "name")
        return pa.table({"chrom": chrom, "start": start, "end": end, "name": name})
    gene_id = pc.struct_field(found, "id")
    name = pc.coalesce(pc.struct_field(pc.extract_regex(lines, _GTF_NAME), "name"), gene_id)
    return _spans(
        pa.table({"chrom": chrom, "start": start, "end": end, "name": name, "id": gene_id})
    )


def _spans(features: pa.Table) -> pa.Table:
    """A gene runs from its first feature to its last, since some files have no `gene` lines."""
    keys = ["chrom", "name", "id"]
    spans = features.group_by(keys).aggregate([("start", "min"), ("end", "max")])
    return spans.rename_columns({"start_min": "start", "end_max": "end"})
