"""Listing what is stored."""

from typing import Annotated, Any

from typer import Argument, Option

from registry.cli.commands import Call, command
from registry.cli.options import (
    AllSignals,
    Analyses,
    Analysis,
    Fasta,
    IncludeTies,
    Level,
    MinPip,
    Pip,
    SetTarget,
)
from registry.model.choices import ToolFormat, TrackFormat
from registry.thresholds import DEFAULT_LEVEL


@command(
    "registry analyses --ancestry EUR",
    brief="analysis version ancestry method model? prior? loci variants | build trait study",
    selection=True,
)
def analyses(call: Call, names: Analyses = None) -> Any:
    """List the analyses and their labels."""
    from registry.services.listing import analyses

    return analyses(call.selection, names or [])


@command(
    "registry loci eur",
    brief="analysis locus trait status candidates sets flags | chrom start_pos end_pos",
    selection=True,
)
def loci(call: Call, analyses: Analyses = None, pip: Pip = None) -> Any:
    """List each analysis's loci, with their status and quality flags."""
    from registry.services.listing import loci

    return loci(call.selection, analyses or [], pip=pip)


@command(
    "registry pips eur --locus locus02 --min-pip 0.1",
    brief="analysis locus trait variant rsid? pip pip_kept gene gene_distance "
    "| effect_allele z frequency",
    selection=True,
    annotated=True,
    tool_formats=TrackFormat,
)
def pips(
    call: Call, analysis: Analysis, min_pip: MinPip = 0.0, pip: Pip = None, fasta: Fasta = None
) -> Any:
    """List an analysis's posterior inclusion probabilities.

    pip is the tool's own, and pip_kept counts its kept signals only. --pip chooses which of them
    --min-pip is applied to.

    -o also writes .vcf, .vcf.gz, .bed and .bedGraph.
    """
    from registry.services.listing import pips

    return pips(call.selection, analysis, min_pip=min_pip, pip=pip, fasta=fasta, **call.for_tool)


@command(
    "registry sets eur afr --level 0.99",
    brief="analysis locus trait signal target derived level size coverage rests_on p_same? flags "
    "rank variant probability pip gene gene_distance | lead expected_causal p_any members",
    selection=True,
    annotated=True,
    tool_formats=ToolFormat,
)
def sets(
    call: Call,
    analyses: Analyses = None,
    level: Level = DEFAULT_LEVEL,
    target: SetTarget = None,
    members: Annotated[bool, Option("--members", help="Give a row for each member.")] = False,
    include_ties: IncludeTies = False,
    all_signals: AllSignals = False,
    count: Annotated[
        int | None, Option(help="Give FINEMAP's sets for this number of causal variants.")
    ] = None,
    fasta: Fasta = None,
) -> Any:
    """Give credible sets, each with its target and the coverage that it reached.

    -o also writes their members as .vcf, .vcf.gz, .bed and .bedGraph. --format flames writes a
    folder for FLAMES, and --format open-targets a .parquet for gentropy.
    """
    from registry.services.listing import sets

    return sets(
        call.selection,
        analyses or [],
        level=level,
        target=target,
        members=members,
        include_ties=include_ties,
        all_signals=all_signals,
        count=count,
        fasta=fasta,
        **call.for_tool,
    )


@command(
    "registry variant chr2_9972821_T_C",
    brief="analysis locus trait variant status pip pip_kind? in_set signal set_size "
    "gene gene_distance | rsid ancestry odds",
    selection=True,
    annotated=True,
)
def variant(
    call: Call,
    id: Annotated[list[str], Argument(help="Variants: rsIDs, coordinates or any other IDs.")],
    level: Level = DEFAULT_LEVEL,
    pip: Pip = None,
) -> Any:
    """Show variants in every analysis, with the sets that hold them."""
    from registry.services.listing import variant

    return variant(call.selection, id, level=level, pip=pip)
