"""Coordinates in another genome build, by a local UCSC or Ensembl chain file."""

from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from registry.arrays import column, factorise
from registry.errors import bad_input
from registry.model.identity import CHROMOSOMES, COMPLEMENT
from registry.readers.files.source import Source

_CANONICAL = {
    prefix + name: "MT" if name == "M" else name
    for prefix in ("", "chr")
    for name in (*CHROMOSOMES, "M")
}
_SCHEMA = pa.schema(
    [("chrom", pa.string()), ("pos", pa.int64()), ("ref", pa.string()), ("alt", pa.string())]
)
_UNMAPPED = (None, None, None, None)


def lift(chain: Path, coordinates: pa.Table) -> pa.Table:
    """`chrom pos ref alt`, row for row; all null where a variant has no single new place."""
    lifter = _open(chain)
    contigs = {_CANONICAL[name]: lifter[name] for name in lifter if name in _CANONICAL}
    if not contigs:
        raise bad_input(chain, None, "it maps no human chromosome. Check that it is a chain file.")
    given = [column(coordinates, field.name, field.type) for field in _SCHEMA]
    codes, first = factorise(*given)
    # The library takes one position at a time, so ask once for each distinct variant.
    distinct = zip(*(values.take(first).to_pylist() for values in given), strict=True)
    lifted = [
        _lifted(contigs[chrom], pos, ref, alt) if chrom in contigs and pos else _UNMAPPED
        for chrom, pos, ref, alt in distinct
    ]
    columns = [pa.array([row[i] for row in lifted], field.type) for i, field in enumerate(_SCHEMA)]
    return pa.table([pc.take(values, codes) for values in columns], schema=_SCHEMA)


def _open(chain: Path) -> Any:
    from liftover import ChainFile

    source = Source(chain)
    if not any(line.startswith("chain") for line in source.head):
        raise bad_input(chain, 1, "not a chain file. Give one such as hg19ToHg38.over.chain.gz.")
    # The library takes a cut-off gzip file for a short one.
    for _ in source.blocks():
        pass
    try:
        return ChainFile(str(chain), one_based=True)
    except (ValueError, RuntimeError, IndexError, OSError, OverflowError) as error:
        raise bad_input(chain, None, f"the chain is damaged ({error}). Fetch it again.") from None


def _lifted(contig: Any, pos: int, ref: str | None, alt: str | None) -> tuple[Any, ...]:
    places = contig[pos]
    if len(places) != 1 or places[0][0] not in _CANONICAL:
        return _UNMAPPED
    name, start, strand = places[0]
    span = len(ref) - 1 if ref else 0
    if span and contig[pos + span] != [(name, start + (span if strand == "+" else -span), strand)]:
        return _UNMAPPED
    if strand == "+":
        return _CANONICAL[name], start, ref, alt
    # An indel's anchor base would move to its other side, which only the reference can supply.
    if any(allele.strip("ACGT") or len(allele) != span + 1 for allele in (ref, alt) if allele):
        return _UNMAPPED
    ref, alt = (allele and allele.translate(COMPLEMENT)[::-1] for allele in (ref, alt))
    return _CANONICAL[name], start - span, ref, alt
