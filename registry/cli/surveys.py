"""Questions across the whole registry."""

from typing import Annotated, Any

from typer import Argument, Option

from registry.cli.commands import Call, command
from registry.cli.comparing import MinSimilarity, PriorSame
from registry.cli.options import Analyses, Level, Pip
from registry.thresholds import COLOC_P_BOTH, COLOC_P_ONE, DEFAULT_LEVEL, MIN_SIMILARITY, PRIOR_SAME

_CHANGES = (
    "analysis signals matched smaller equal larger no_verdict? median_ratio median_ratio_shared "
    "gained lost | gained_not_analysed lost_not_analysed"
)
_BINS = "analysis_a analysis_b pip_a pip_b variants | pip_kind_a pip_kind_b"


@command(
    "registry summary joint --against eur",
    brief="analysis loci traits signals median_size single_variant_sets pip_above_50 pip_above_90 "
    "| pip_above_95 pip_kind left_out median_span_bp",
    selection=True,
)
def summary(
    call: Call,
    analyses: Analyses = None,
    against: Annotated[
        str | None,
        Option(
            metavar="ANALYSIS", help="Compare the sets of each analysis with those of this one."
        ),
    ] = None,
    bins: Annotated[
        bool, Option("--bins", help="With --against, count variants by their PIP in both.")
    ] = False,
    level: Level = DEFAULT_LEVEL,
    pip: Pip = None,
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
        pip=pip,
        min_similarity=min_similarity,
    )


@command(
    "registry overlaps eur --locus locus02",
    brief="locus_a trait_a trait_b signal_a signal_b n_shared similarity p_same clpp h4 | gene "
    "flags_a flags_b h3 size_a size_b",
    selection=True,
)
def overlaps(
    call: Call,
    analyses: Analyses = None,
    level: Level = DEFAULT_LEVEL,
    prior_same: PriorSame = PRIOR_SAME,
    p1: Annotated[
        float, Option(help="For H0 to H4: the prior that a variant is causal for a only.")
    ] = COLOC_P_ONE,
    p2: Annotated[
        float, Option(help="For H0 to H4: the prior that a variant is causal for b only.")
    ] = COLOC_P_ONE,
    p12: Annotated[
        float, Option(help="For H0 to H4: the prior that a variant is causal for both.")
    ] = COLOC_P_BOTH,
) -> Any:
    """Find the signals whose sets share a variant, across the registry, and colocalise them."""
    from registry.services.surveys import overlaps

    return overlaps(
        call.selection, analyses or [], level=level, prior_same=prior_same, p1=p1, p2=p2, p12=p12
    )


@command("registry signals eur afr eas joint", selection=True)
def signals(
    call: Call,
    analyses: Annotated[list[str], Argument(help="Two or more analyses.")],
    level: Level = DEFAULT_LEVEL,
    min_similarity: MinSimilarity = MIN_SIMILARITY,
) -> Any:
    """List each signal once, with the analyses that found it, did not, or could not."""
    from registry.services.surveys import signals

    statuses = [f"status_{analysis}" for analysis in analyses]
    extras = ["gene", "size_*", "z_*", "frequency_*", "discarded_similarity_*"]
    call.brief = ["locus", "trait", "label", *statuses, "|", *extras]
    return signals(call.selection, analyses, level=level, min_similarity=min_similarity)
