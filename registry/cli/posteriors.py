"""Configurations, priors and re-weighting."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Option

from registry.cli.commands import Call, command
from registry.cli.options import Analysis, Level, MinPip
from registry.model.choices import SensitivityTarget, Shown
from registry.thresholds import DEFAULT_LEVEL, DEFAULT_MIN_PIP

Weights = Annotated[
    Path | None, Option(help="A table of new prior weights, with the columns variant and weight.")
]
DefaultWeight = Annotated[
    float | None, Option(help="The weight of the variants that --weights does not list.")
]
Fold = Annotated[
    list[str] | None,
    Option(
        metavar="NAME=10",
        help="Give variants with this stored annotation so many times their weight. Repeatable.",
    ),
]
ConfigurationPrior = Annotated[
    Path | None,
    Option(
        help="A table of each configuration's new prior given its size, with the columns "
        "configuration and probability."
    ),
]
KeepWeights = Annotated[
    bool,
    Option(
        "--keep-weights",
        help="Keep the analysis's variant weights or configuration prior. This is the default.",
    ),
]
DropWeights = Annotated[
    bool,
    Option(
        "--drop-weights",
        help="Drop the analysis's variant weights or configuration prior, so that all "
        "configurations of one size are equally likely before the data.",
    ),
]


@command(
    "registry coverage finemap rs429358 rs769449",
    brief="locus trait size p_any p_any_low p_any_high p_all expected_causal | basis",
    selection=True,
)
def coverage(
    call: Call,
    analysis: Analysis,
    variants: Annotated[list[str], Argument(help="The members: rsIDs, coordinates or other IDs.")],
) -> Any:
    """Give the probability that a set of your own holds a causal variant, or all of them."""
    from registry.services.posteriors import coverage

    return coverage(call.selection, analysis, variants)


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
    from registry.services.posteriors import prior

    return prior(spec, candidates)


@command(
    "registry counts finemap --locus apoe",
    brief="locus trait k prior posterior listed fraction_visited",
    selection=True,
)
def counts(call: Call, analysis: Analysis) -> Any:
    """Give the prior and posterior of the number of causal variants."""
    from registry.services.posteriors import counts

    return counts(call.selection, analysis)


@command(
    "registry configurations finemap --top 10",
    brief="locus trait rank probability log10_bf configuration | prior",
    selection=True,
)
def configurations(
    call: Call,
    analysis: Analysis,
    top: Annotated[int | None, Option(help="Give at most this many for each locus.")] = None,
    min_probability: Annotated[
        float, Option(help="Leave out configurations less probable than this.")
    ] = 0.0,
) -> Any:
    """List the sets of variants that may be causal together, the most probable first."""
    from registry.services.posteriors import configurations

    return configurations(call.selection, analysis, top=top, min_probability=min_probability)


@command(
    "registry odds finemap rs429358,rs7412 rs429358",
    brief="locus trait prior_odds bayes_factor posterior_odds | log10_bayes_factor "
    "log10_posterior_odds a b",
    selection=True,
)
def odds(
    call: Call,
    analysis: Analysis,
    a: Annotated[str | None, Argument(help="A configuration: A,B, or NULL for none.")] = None,
    b: Annotated[str | None, Argument(help="The configuration to weigh it against.")] = None,
    counts: Annotated[
        tuple[int, int] | None, Option(metavar="K L", help="Weigh two causal counts instead.")
    ] = None,
) -> Any:
    """Split the odds between two configurations into prior odds and Bayes factor."""
    if (counts is None) == (a is None) or (a is None) != (b is None):
        raise BadParameter("give two configurations, or --counts.")
    from registry.services.posteriors import odds

    return odds(call.selection, analysis, a, b, counts=counts)


@command(
    "registry reweight finemap --prior counts:1=0.5,2=0.5 --as finemap-even",
    brief="analysis action parent loci approximate | fraction_visited prior",
    selection=True,
    after_refusal="Nothing was stored.",
)
def reweight(
    call: Call,
    analysis: Analysis,
    as_: Annotated[str, Option("--as", metavar="NAME", help="The name of the new analysis.")],
    prior: Annotated[str | None, Option(help="The new prior on the causal count.")] = None,
    weights: Weights = None,
    default_weight: DefaultWeight = None,
    fold: Fold = None,
    configuration_prior: ConfigurationPrior = None,
    keep_weights: KeepWeights = False,
    drop_weights: DropWeights = False,
    replace: Annotated[bool, Option("--replace", help="Store a new version of NAME.")] = False,
) -> Any:
    """Store an analysis's results under another prior, as a new analysis."""
    from registry.services.curation.reweighting import reweight

    return reweight(
        call.selection,
        analysis,
        prior,
        as_,
        weights=weights,
        default_weight=default_weight,
        fold=fold,
        configuration_prior=configuration_prior,
        keep_weights=keep_weights,
        drop_weights=drop_weights,
        replace=replace,
    )


@command(
    "registry sensitivity finemap --prior fixed:k=1 --prior uniform:min=1,max=3",
    brief="locus trait prior variant pip pip_stored in_set k count_prior posterior "
    "fraction_visited signal target derived? size coverage flags approximate | pip_shift lead "
    "members",
    selection=True,
)
def sensitivity(
    call: Call,
    analysis: Analysis,
    further: Annotated[list[str] | None, Argument(metavar="[SPEC]...", help="More priors.")] = None,
    prior: Annotated[list[str] | None, Option(help="A prior to try; may be repeated.")] = None,
    show: Annotated[
        Shown, Option(help="What to give for each prior.", case_sensitive=False)
    ] = "pips",
    weights: Weights = None,
    default_weight: DefaultWeight = None,
    fold: Fold = None,
    configuration_prior: ConfigurationPrior = None,
    keep_weights: KeepWeights = False,
    drop_weights: DropWeights = False,
    level: Level = DEFAULT_LEVEL,
    target: Annotated[
        SensitivityTarget | None,
        Option(help="The event that a set's coverage is the probability of.", case_sensitive=False),
    ] = None,
    min_pip: MinPip = DEFAULT_MIN_PIP,
) -> Any:
    """Show the PIPs, counts or sets under each of several priors. Nothing is stored."""
    from registry.services.posteriors import sensitivity

    return sensitivity(
        call.selection,
        analysis,
        [*(prior or []), *(further or [])],
        show=show,
        weights=weights,
        default_weight=default_weight,
        fold=fold,
        configuration_prior=configuration_prior,
        keep_weights=keep_weights,
        drop_weights=drop_weights,
        level=level,
        target=target,
        min_pip=min_pip,
    )
