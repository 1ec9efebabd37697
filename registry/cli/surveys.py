"""Questions across the whole registry."""

from typing import Annotated, Any

from typer import Option

from registry.cli.commands import Call, command
from registry.cli.options import Analyses, Level
from registry.thresholds import DEFAULT_LEVEL, MIN_SIMILARITY

MinSimilarity = Annotated[float, Option(help="Pair signals from this up.")]
_CHANGES = (
    "analysis signals matched smaller equal larger median_ratio median_ratio_shared gained lost"
)
_BINS = "analysis_a analysis_b pip_a pip_b variants"


@command(
    "registry summary joint --against eur",
    brief="analysis loci signals median_size single_variant_sets pip_above_50 pip_above_90 "
    "median_span_bp pip_above_95 left_out",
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
    from registry.queries.summary import summary

    if against:
        call.brief = (_BINS if bins else _CHANGES).split()
    return call.ask(
        summary,
        analyses or [],
        against=against,
        bins=bins,
        level=level,
        min_similarity=min_similarity,
    )
