"""Which of a variant's alleles is the reference. It is stated or looked up, and never guessed."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from registry import progress
from registry.arrays import Booleans, booleans, joined, with_columns
from registry.errors import RegistryError, some_of
from registry.joins import aggregated, join
from registry.model.identity import canonical_chromosome, is_human
from registry.notes import note
from registry.phrases import option
from registry.readers.files.source import Source
from registry.readers.side_files.fasta import sequences

# More than this share of variants with neither allele in the FASTA means another build or strand.
_MOST_MISMATCHED = 0.02
_NAME = r"^(?P<site>[^:]+:\d+):(?P<first>[ACGTN]+):(?P<second>[ACGTN]+)$"


@dataclass(frozen=True)
class Reference:
    """Rows whose `ref` and `alt` are right or else null, with the `contig` that each is on."""

    rows: pa.Table
    lengths: dict[str, int]  # of the contigs, if a FASTA gave them


def with_named_alleles(rows: pa.Table) -> pa.Table:
    """`first` and `second`: the bases in each `variant`'s name, whichever is the reference."""
    parts = pc.extract_regex(rows["variant"], _NAME)
    placed = pc.equal(pc.struct_field(parts, "site"), joined(rows["chrom"], rows["pos"]))
    alleles = {n: pc.if_else(placed, pc.struct_field(parts, n), None) for n in ("first", "second")}
    return with_columns(rows, **alleles)


def with_reference(rows: pa.Table, build: str | None, fasta: Source | None) -> Reference:
    """`rows` have `analysis`, `variant`, `chrom`, `pos`, and `ref` where the files stated it."""
    rows = with_named_alleles(rows)
    if fasta:
        return _looked_up(rows, build, fasta)
    named = rows.filter(rows["first"].is_valid())
    advice = f"Give the genome of {build or 'their build'} with {option('fasta')}."
    if len(unknown := named.filter(named["ref"].is_null())):
        raise RegistryError(
            f"This format needs the reference allele, and the files of {_analyses(unknown)} do "
            f"not say which that is for {_variants(unknown)}. {advice}"
        )
    bases = with_columns(named, base=pc.utf8_slice_codeunits(named["ref"], 0, 1))
    sites = aggregated(bases, ["chrom", "pos"], bases=("base", "count_distinct"))
    sites = sites.filter(pc.field("bases") > 1)
    if len(clashing := join(named, sites, "chrom", "pos", how="left semi")):
        raise RegistryError(
            f"The files of {_analyses(clashing)} give one position different reference alleles: "
            f"{_variants(clashing.sort_by('variant'))}. {advice}"
        )
    return Reference(
        with_columns(rows, ref=rows["first"], alt=rows["second"], contig=rows["chrom"]), {}
    )


def _looked_up(rows: pa.Table, build: str | None, fasta: Source) -> Reference:
    has_alleles, human = booleans(rows["first"].is_valid()), is_human(build)
    wanted = set(rows["chrom"].filter(has_alleles).unique().to_pylist())
    fits = {name: np.zeros(len(rows), np.bool_) for name in ("first", "second")}
    contigs: dict[str, str] = {}
    lengths: dict[str, int] = {}
    found = sequences(fasta, lambda name: canonical_chromosome(name, human) in wanted)
    while wanted and (sequence := next(found, None)):
        contig, bases = sequence
        progress.report(f"Reading {fasta}", len(contigs), len(contigs) + len(wanted))
        chrom = str(canonical_chromosome(contig, human))
        wanted.remove(chrom)
        contigs[chrom], lengths[contig] = contig, len(bases)
        here = has_alleles & booleans(pc.equal(rows["chrom"], chrom))
        for name, fitting in fits.items():
            fitting[here] = _are_at(bases, rows["pos"].filter(here), rows[name].filter(here))
    if wanted:
        raise RegistryError(
            f"{fasta} has no chromosome {some_of(sorted(wanted))}. Give the whole genome of "
            f"{build or 'their build'}, with names such as 1 or chr1."
        )
    stated, (first, second) = booleans(rows["ref"].is_valid()), fits.values()
    neither = has_alleles & ~first & ~second
    if neither.sum() > _MOST_MISMATCHED * has_alleles.sum():
        raise RegistryError(
            f"{fasta} has neither allele of {_variants(rows.filter(neither))}. Check that it is "
            f"{build or 'of their build'}, and that the alleles are on the forward strand."
        )
    # Both alleles of an indel can fit, as A and AT do where the genome reads AT.
    undecided, swapped = first & second & ~stated, second & ~first
    doubts = {
        "other_reference": (neither, f"{fasta} has neither allele of {{}}."),
        "ambiguous_indels": (
            undecided,
            "The genome fits either order of the alleles of {}, so an insertion cannot be told "
            "from a deletion.",
        ),
        "swapped_alleles": (
            swapped & stated,
            f"{fasta} has the second allele of {{}}, so that is written as the reference.",
        ),
    }
    for kind, (doubtful, text) in doubts.items():
        if len(some := rows.filter(doubtful)):
            names = some["analysis"].unique().to_pylist()
            note(kind, text.replace("{}", _variants(some)), *names)
    settled = ~neither & ~undecided

    def allele(usual: str, other: str) -> pa.Array:
        return pc.if_else(settled, pc.if_else(swapped, rows[other], rows[usual]), None)

    place = pc.index_in(rows["chrom"], pa.array(contigs.keys(), pa.string()))
    named = pa.array(contigs.values(), pa.string()).take(place)
    ref, alt = allele("first", "second"), allele("second", "first")
    return Reference(with_columns(rows, ref=ref, alt=alt, contig=named), lengths)


def _are_at(bases: bytes, positions: pa.Array, alleles: pa.Array) -> Booleans:
    pairs = zip(positions.to_pylist(), alleles.cast(pa.binary()).to_pylist(), strict=True)
    fitting = (bases[pos - 1 : pos - 1 + len(allele)].upper() == allele for pos, allele in pairs)
    return np.fromiter(fitting, np.bool_, len(positions))


def _analyses(rows: pa.Table) -> str:
    return some_of(rows["analysis"].unique().to_pylist())


def _variants(rows: pa.Table) -> str:
    return some_of(rows["variant"].unique().to_pylist(), 3)
