"""A file of genes: BED, GTF or GFF3."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from registry.arrays import booleans, integers
from registry.errors import bad_input
from registry.model.identity import CHROMOSOMES, canonical_build, canonical_chromosomes
from registry.readers.files.comments import NO_RECORD, comments_and_first_record
from registry.readers.files.source import Source

_BED = (
    r"^(?P<chrom>\S+)\s+(?P<start>\d{1,10})\s+(?P<end>\d{1,10})[ \t]+"
    r"(?P<name>[^\t]*?\S)(?:\t|\s*$| +\d)"
)
_GTF = (
    r"^(?P<chrom>[^\t]+)\t[^\t]*\t[^\t]+\t(?P<start>\d{1,10})\t(?P<end>\d{1,10})\t"
    r'(?:[^\t]*\t){3}(?:.*; *)?gene_id "?(?P<id>[^";]+)'
)
_GTF_NAME = r'[\t; ]gene(?:_name)? "(?P<name>[^"]+)"'
_GFF = (
    r"^(?P<chrom>[^\t]+)\t[^\t]*\t[^\t]+\t(?P<start>\d{1,10})\t(?P<end>\d{1,10})\t"
    r"(?:[^\t]*\t){3}(?P<attributes>[^\t]*)"
)
_GFF_GENE = r"^[^\t]+\t[^\t]*\t(\w+_|pseudo)?gene\t"
_EXPECTED = {
    _GFF: "GFF3's nine columns",
    _BED: "BED's chromosome, start, end and name, with no header",
    _GTF: "GTF's nine columns, with a gene_id",
}
_BUILD = "GRCh3[78]|NCBI36|hg1[89]|hg38"
# The surest first. GENCODE's lifted files name the build that they came from too.
_BEFORE_BUILD = (r"^#!genome-build (?:\S+ )?", r"\bmapped to ", r"\b")
# RefSeq names human chromosomes by accession, and adds a version that changes with the build.
_ACCESSIONS = {
    **{f"NC_{number:06}": name for number, name in enumerate(CHROMOSOMES[:24], 1)},
    "NC_012920": "MT",
}
_BUILD_OF_CHROMOSOME_1 = {"NC_000001.10": "GRCh37", "NC_000001.11": "GRCh38"}


@dataclass(frozen=True)
class Genes:
    path: Path
    table: pa.Table  # `chrom start end name`, counted from 1 with both ends inside
    build: str | None  # if the file says


def read_genes(path: Path) -> Genes:
    source = Source(path)
    comments, first = comments_and_first_record(source)
    if not first:
        raise bad_input(path, None, "it holds no genes. Give a BED, GTF or GFF3 file.")
    fields = first.split("\t")
    pattern = _GTF if len(fields) >= 9 and not fields[2].isdigit() else _BED
    if pattern == _GTF and re.match(r"\w+=", fields[8]):
        pattern = _GFF
    parts, done = [], 0
    for block in source.blocks():
        # GFF3 may end in sequences.
        records, fasta, _ = block.partition(b"\n##FASTA")
        lines = pa.array(records.decode("utf-8-sig", "replace").splitlines(), pa.string())
        parts.append(_records(path, lines, done, pattern))
        done += len(lines)
        if fasta:
            break
    if not len(genes := pa.concat_tables(parts)):
        raise bad_input(path, None, "none of its features is a gene. Give a file with gene lines.")
    return Genes(
        path, _spans(genes) if pattern == _GTF else genes, _build([*comments, first, *source.head])
    )


def _build(head: list[str]) -> str | None:
    """The human build that the header names, or else that RefSeq's chromosome 1 belongs to."""
    header = "\n".join(line for line in head if re.match(NO_RECORD, line))
    for opening in _BEFORE_BUILD:
        named = re.findall(rf"{opening}({_BUILD})(?!\d)", header, re.MULTILINE)
        if len(builds := set(map(canonical_build, named))) == 1:
            return builds.pop()
    contigs = (line.partition("\t")[0] for line in head)
    return next(
        (_BUILD_OF_CHROMOSOME_1[name] for name in contigs if name in _BUILD_OF_CHROMOSOME_1), None
    )


def _chromosomes(written: pa.Array) -> pa.Array:
    accessions = pc.replace_substring_regex(written, r"^(NC_\d+)\.\d+$", r"\1")
    known = pa.array(_ACCESSIONS.values()).take(
        pc.index_in(accessions, pa.array(list(_ACCESSIONS)))
    )
    # Whether 23 is X depends on the build of the results, which is not known here.
    return pc.coalesce(known, canonical_chromosomes(written, human=False))


def _records(path: Path, lines: pa.Array, before: int, pattern: str) -> pa.Table:
    numbers = np.flatnonzero(~booleans(pc.match_substring_regex(lines, NO_RECORD)))
    lines = lines.take(numbers)
    found = pc.extract_regex(lines, pattern)
    start, end = (
        integers(pc.struct_field(found, name).cast(pa.int64())) for name in ("start", "end")
    )
    for row in np.flatnonzero((start < 0) | (end < start))[:1]:
        problem = f"expected {_EXPECTED[pattern]}" if start[row] < 0 else "it ends before it starts"
        raise bad_input(path, before + int(numbers[row]) + 1, f"{problem}. Check the file.")
    chrom = _chromosomes(pc.struct_field(found, "chrom"))
    if pattern == _BED:
        # BED counts from 0 and leaves out its end.
        start, name = np.minimum(start + 1, end), pc.struct_field(found, "name")
        return pa.table({"chrom": chrom, "start": start, "end": end, "name": name})
    if pattern == _GFF:
        attributes = pc.struct_field(found, "attributes")
        keys = ("gene_name", "Name", "gene_id", "ID")
        values = (pc.extract_regex(attributes, rf"(?:^|;){key}=(?P<name>[^;]+)") for key in keys)
        name = pc.coalesce(*(pc.struct_field(value, "name") for value in values))
        features = pa.table({"chrom": chrom, "start": start, "end": end, "name": name})
        return features.filter(pc.match_substring_regex(lines, _GFF_GENE)).drop_null()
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
