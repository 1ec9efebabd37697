"""`combine`, `calibrate` and `replication`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from registry.cli.commands import Call, command
from registry.cli.options import Analyses, Pip, SetTarget
from registry.thresholds import HIGH_PIP, LOW_PIP, MIN_SIMILARITY, PRIOR_SAME


@command(
    "registry combine eur afr eas --as combined",
    brief="analysis action version parent loci signals combined passed_through | flags ancestry",
    selection=True,
)
def combine(
    call: Call,
    analyses: Annotated[list[str], Argument(help="Two or more analyses of different people.")],
    as_: Annotated[str, Option("--as", metavar="NAME", help="The name of the new analysis.")],
    independent: Annotated[
        bool,
        Option("--independent", help="Confirm that analyses of one ancestry share no samples."),
    ] = False,
    across_traits: Annotated[
        bool, Option("--across-traits", help="Allow analyses of different traits.")
    ] = False,
    prior_same: Annotated[
        float, Option(help="The prior probability that two signals have the same causal variant.")
    ] = PRIOR_SAME,
    min_similarity: Annotated[
        float, Option(help="The least similarity at which two signals are matched.")
    ] = MIN_SIMILARITY,
    replace: Annotated[bool, Option("--replace", help="Store a new version of NAME.")] = False,
) -> Any:
    """Multiply the evidence of separate fits' matched signals, as a new analysis.

    It approximates a joint fit. It cannot find a signal that none of the fits found, and is no
    better calibrated than they are.
    """
    from registry.services.curation.combining import combine

    return combine(
        call.selection,
        analyses,
        as_=as_,
        independent=independent,
        across_traits=across_traits,
        prior_same=prior_same,
        min_similarity=min_similarity,
        replace=replace,
    )


@command(
    "registry calibrate eur combined --truth causal.tsv",
    brief="analysis level sets covered coverage coverage_low? coverage_high? stated_coverage power "
    "median_size pip_class variants mean_pip causal? causal_share causal_share_low "
    "causal_share_high | not_candidates target pip_kind",
    selection=True,
)
def calibrate(
    call: Call,
    truth: Annotated[
        Path,
        Option(help="A table of the causal variants: variant, and optional ancestry and trait."),
    ],
    analyses: Analyses = None,
    level: Annotated[
        list[float] | None,
        Option(help="A level at which to judge sets. Repeatable. Default: 0.5, 0.9, 0.95, 0.99."),
    ] = None,
    target: SetTarget = None,
    bins: Annotated[
        bool, Option("--bins", help="Judge PIPs, class by class, in place of sets.")
    ] = False,
    pip: Pip = None,
) -> Any:
    """Show how often sets and PIPs are right, where the causal variants are known."""
    from registry.services.calibrating import calibrate

    return calibrate(
        call.selection,
        *(analyses or []),
        truth=truth,
        level=level or None,
        target=target,
        bins=bins,
        pip=pip,
    )


@command(
    "registry replication subsample full",
    brief="samples tested failed failure_rate failure_rate_low? failure_rate_high? expected_rate "
    "not_analysed not_listed locus trait variant pip_small pip_large outcome | failed_variants "
    "rsid gene",
    selection=True,
)
def replication(
    call: Call,
    small: Annotated[str, Argument(help="The analysis of the smaller sample.")],
    large: Annotated[str, Argument(help="The analysis of a larger sample that includes it.")],
    high: Annotated[float, Option(help="Test variants above this PIP in SMALL.")] = HIGH_PIP,
    low: Annotated[float, Option(help="They fail below this PIP in LARGE.")] = LOW_PIP,
    variants: Annotated[
        bool, Option("--variants", help="List the variants, each with its outcome.")
    ] = False,
    pip: Pip = None,
) -> Any:
    """Show how often a confident variant loses its support in a larger sample."""
    from registry.services.calibrating import replication

    return replication(call.selection, small, large, high=high, low=low, variants=variants, pip=pip)
