"""Configurations, priors and re-weighting."""

from typing import Annotated, Any

from typer import Argument, Option

from registry.cli.commands import Call, command
from registry.cli.options import Analysis


@command(
    "registry coverage finemap rs429358 rs769449",
    brief="locus trait size p_any p_any_low p_any_high p_all expected_causal basis",
    selection=True,
)
def coverage(
    call: Call,
    analysis: Analysis,
    variants: Annotated[list[str], Argument(help="The members: rsIDs, coordinates or other IDs.")],
) -> Any:
    """Give the probability that a set of your own holds a causal variant, or all of them."""
    from registry.queries.coverage import coverage

    return call.ask(coverage, analysis, variants)


@command(
    "registry prior finemap:max=5 --candidates 1000",
    brief="k count_probability configurations configuration_probability",
)
def prior(
    call: Call,
    spec: Annotated[str, Argument(help="A prior, such as counts:0=0.3,1=0.5,2=0.2.")],
    candidates: Annotated[int, Option(help="The number of variants at the locus.")],
) -> Any:
    """Show what a prior gives to each causal count, and to each configuration."""
    from registry.queries.counts import prior

    return prior(spec, candidates)


@command(
    "registry counts finemap --locus apoe",
    brief="locus trait k prior posterior listed fraction_visited",
    selection=True,
)
def counts(call: Call, analysis: Analysis) -> Any:
    """Give the prior and posterior of the number of causal variants."""
    from registry.queries.counts import counts

    return call.ask(counts, analysis)


@command(
    "registry configurations finemap --top 10",
    brief="locus trait rank probability log10_bf configuration prior",
    selection=True,
)
def configurations(
    call: Call,
    analysis: Analysis,
    top: Annotated[int | None, Option(help="Only this many of each locus.")] = None,
    min_probability: Annotated[float, Option(help="Leave out those under this.")] = 0.0,
) -> Any:
    """List the sets of variants that may be causal together, the most probable first."""
    from registry.queries.configurations import configurations

    return call.ask(configurations, analysis, top=top, min_probability=min_probability)
