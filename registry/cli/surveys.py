"""Questions across the whole registry."""

from typing import Annotated, Any

from typer import Argument, Option

from registry.cli.commands import Call, command
from registry.cli.options import Analyses, Level
from registry.thresholds import COLOC_P_BOTH, COLOC_P_ONE, DEFAULT_LEVEL, MIN_SIMILARITY

MinSimilarity = Annotated[float, Option(help="Pair signals from this up.")]
_CHANGES = (
    "analysis signals matched smaller equal larger median_ratio median_ratio_shared gained lost"
)
_BINS = "analysis_a analysis_b pip_a pip_b variants"


@command(
    "registry summary joint --against eur",
    brief="analysis loci signals median_size single_variant_sets pip_above_50 pip_above_90 "
    "pip_above_95 median_span_bp left_out",
    selection=True,
)
def summary(
    call: Call,
    analyses: Analyses = None,
    against: Annotated[
        str | None, Option(metavar="ANALYSIS", help="Compare each one's sets with this one's.")
    ] = None,
    bins: Annotated[
        bool, Option("--bins", help="With --against: count variants by PIP in both.")
    ] = False,
    level: Level = DEFAULT_LEVEL,
    min_similarity: MinSimilarity = MIN_SIMILARITY,
) -> Any:
    """Count each analysis's signals, set sizes and high PIPs, or its gain over another."""
    from registry.services.surveys import summary

    if against:
        call.brief = (_BINS if bins else _CHANGES).split()
    return summary(
        call.selection,
        analyses or [],
        against=against,
        bins=bins,
        level=level,
        min_similarity=min_similarity,
    )


@command(
    "registry overlaps eur --locus locus02",
    brief="locus_a trait_a trait_b signal_a signal_b n_shared similarity clpp h4 gene flags_a "
    "flags_b h3 size_a size_b",
    selection=True,
)
def overlaps(
    call: Call,
    analyses: Analyses = None,
    level: Level = DEFAULT_LEVEL,
    p1: Annotated[float, Option(help="Prior that a variant is causal for a only.")] = COLOC_P_ONE,
    p2: Annotated[float, Option(help="Prior that a variant is causal for b only.")] = COLOC_P_ONE,
    p12: Annotated[float, Option(help="Prior that a variant is causal for both.")] = COLOC_P_BOTH,
) -> Any:
    """Find the signals whose sets share a variant, across the registry, and colocalise them."""
    from registry.services.surveys import overlaps

    return overlaps(call.selection, analyses or [], level=level, p1=p1, p2=p2, p12=p12)


@command("registry signals eur afr eas joint", selection=True)
def signals(
    call: Call,
    analyses: Annotated[list[str], Argument(help="Two or more analyses.")],
    level: Level = DEFAULT_LEVEL,
    min_similarity: MinSimilarity = MIN_SIMILARITY,
) -> Any:
    """List each signal once, with the analyses that found it, did not, or could not."""
    from registry.services.surveys import signals

    shown = ("status", "size", "z", "frequency", "discarded_similarity")
    each = [f"{name}_{analysis}" for name in shown for analysis in analyses]
    call.brief = ["locus", "trait", "label", "gene", *each]
    return signals(call.selection, analyses, level=level, min_similarity=min_similarity)
