"""PIPs and sets as VCF, BED and bedGraph."""

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from registry.arrays import column, joined, with_columns
from registry.errors import RegistryError, some_of
from registry.joins import aggregated, ordered
from registry.model.identity import chromosome_ranks, is_human
from registry.notes import note
from registry.output.tool_files import ToolFile
from registry.output.tracks import InfoField, escaped, write_lines, write_vcf
from registry.phrases import option
from registry.readers.files.source import Source
from registry.services.publishing.alleles import with_named_alleles, with_reference
from registry.store.versions import Version
from registry.version import software_version

# By INFO key: the column that it holds, and its meaning.
_INFO = {
    "ANALYSIS": ("analysis", "The analysis. All fields list one value for each entry of this one."),
    "LOCUS": ("locus", "The analysis's own name for the locus."),
    "TRAIT": ("trait", "The trait."),
    "PIP": ("pip", "The marginal probability of being causal, as the tool defines it."),
    "PIP_KEPT": ("pip_kept", "The PIP over the kept signals only."),
    "SIGNAL": ("signal", "The signal whose credible set holds the variant."),
    "SET_TARGET": ("target", "The event that the set's coverage is the probability of."),
    "SET_LEVEL": ("level", "The probability that the set had to reach."),
    "SET_SIZE": ("size", "The number of the set's members."),
    "SET_FLAGS": ("flags", "What is amiss with the set."),
    "PROBABILITY": ("probability", "The probability that it is this signal's variant."),
}


def write_track(
    file: ToolFile,
    rows: pa.Table,
    versions: Sequence[Version],
    build: str | None,
    fasta: Source | None,
) -> int:
    """`rows` are PIPs or members, with the `value` to draw. Returns the number of records."""
    if file.format == "vcf":
        return _write_vcf(file, rows, versions, build, fasta)
    rows = _in_genome_order(_writable(rows, ("chrom", "pos"), "position"))
    chrom = rows["chrom"]
    if is_human(build):
        # As UCSC names them. IGV takes either kind.
        chrom = joined("chr", pc.if_else(pc.equal(chrom, "MT"), "M", chrom), separator="")
    rows = with_columns(rows, contig=escaped(chrom), start=pc.subtract(rows["pos"], 1))
    return _write_bed(file, rows) if file.format == "bed" else _write_bedgraph(file, rows)


def _write_vcf(
    file: ToolFile,
    rows: pa.Table,
    versions: Sequence[Version],
    build: str | None,
    fasta: Source | None,
) -> int:
    reference = with_reference(rows, build, fasta)
    rows = _writable(reference.rows, ("ref", "alt"), "position and reference allele")
    rows = _in_genome_order(rows, "ref", "alt")
    names = {"contig": "CHROM", "pos": "POS", "rsid": "ID", "ref": "REF", "alt": "ALT"}
    info = {
        key: InfoField(rows[name], meaning)
        for key, (name, meaning) in _INFO.items()
        if name in rows.column_names
    }
    about = [
        ("source", f"registry {software_version()}"),
        *([("genomeBuild", build)] if build else []),
        ("analyses", ",".join(f"{v.analysis}@{v.number}" for v in versions)),
    ]
    sites = rows.select(names).rename_columns(names)
    return write_vcf(file, sites, info, reference.lengths, about)


def _write_bed(file: ToolFile, rows: pa.Table) -> int:
    # Where the reference allele is not known, only its first base is.
    stated = pc.if_else(rows["ref"].is_valid(), with_named_alleles(rows)["first"], None)
    end = pc.add(rows["start"], pc.utf8_length(stated).fill_null(1))
    parts = (column(rows, name, pa.string()) for name in ("analysis", "locus", "trait", "signal"))
    variant = pc.replace_substring(escaped(rows["variant"]), "%3A", ":")
    name = pc.binary_join_element_wise(
        variant, *(escaped(part).fill_null(".") for part in parts), "|"
    )
    score = pc.round(pc.multiply(rows["value"].fill_null(0), 1000)).cast(pa.int32())
    write_lines(file, [], [rows["contig"], rows["start"], end, name, score])
    return len(rows)


def _write_bedgraph(file: ToolFile, rows: pa.Table) -> int:
    rows = _writable(rows, ("value",), "probability")
    for name, plural, advice in (
        ("analysis", "analyses", "Name one"),
        ("trait", "traits", f"Choose one with {option('trait')}"),
    ):
        if len(distinct := rows[name].unique()) > 1:
            raise RegistryError(
                f"A bedGraph has one value at a position, but these rows are of {len(distinct):,} "
                f"{plural}. {advice}, or write a .bed."
            )
    sites = aggregated(
        rows, ["contig", "start", "pos"], value=("value", "max"), values=("value", "count_distinct")
    )
    rank = pc.index_in(sites["contig"], rows["contig"].unique())
    sites = ordered(with_columns(sites, rank=rank), "rank", "start")
    if several := len(sites.filter(pc.field("values") > 1)):
        note(
            "shared_positions",
            f"{several:,} position(s) have several variants, or lie in several loci. "
            "The bedGraph gives the highest of their values.",
        )
    title = "".join(escaped(rows["analysis"].slice(0, 1)).to_pylist())
    header = f'track type=bedGraph name="PIP {title}" viewLimits=0:1 autoScale=off'
    write_lines(file, [header], sites.select(["contig", "start", "pos", "value"]).columns)
    return len(sites)


def _writable(rows: pa.Table, needed: Sequence[str], what: str) -> pa.Table:
    """The rows that have these columns. The others are named in a note."""
    lacking = pc.field(needed[0]).is_null() | pc.field(needed[-1]).is_null()
    if not len(left_out := rows.filter(lacking)):
        return rows
    analyses = left_out["analysis"].unique().to_pylist()
    variants = some_of(left_out["variant"].unique().to_pylist(), 3)
    problem = f"No {what} is known for {variants} in {some_of(analyses)}"
    if len(left_out) == len(rows):
        advice = f" Import them again with {option('variants')}." * (what != "probability")
        raise RegistryError(f"{problem}, so there is nothing to write.{advice}")
    note("variants_left_out", f"{problem}, so the file leaves them out.", *analyses)
    return rows.filter(~lacking)


def _in_genome_order(rows: pa.Table, *then: str) -> pa.Table:
    ranks = chromosome_ranks(rows["chrom"])
    rows = with_columns(rows, unusual=ranks == 0, chrom_rank=ranks)
    return ordered(rows, "unusual", "chrom_rank", "chrom", "pos", *then)
