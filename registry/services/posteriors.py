"""The services on configurations and priors."""

from collections.abc import Sequence
from dataclasses import replace

import pyarrow as pa

from registry.errors import RegistryError
from registry.ingest.options import ImportOptions
from registry.model.choices import GivenFolds, Names, SensitivityTarget, Shown
from registry.phrases import option
from registry.queries.annotations.folds import Folds
from registry.queries.finding_sets import SetRequest
from registry.queries.listings import checked_probability, require_pips
from registry.queries.posteriors.configurations import top_configurations
from registry.queries.posteriors.counts import count_posteriors, prior_by_count
from registry.queries.posteriors.coverage import set_coverage
from registry.queries.posteriors.joint_results import some_results, split_ids
from registry.queries.posteriors.odds import configuration_odds, count_odds
from registry.queries.posteriors.reweighted import NewPrior, note_unlisted_mass
from registry.queries.posteriors.sensitivity import under_priors
from registry.queries.scope import Scope, flattened
from registry.readers.files.source import TableInput
from registry.services.answers import reading, service
from registry.thresholds import DEFAULT_LEVEL, DEFAULT_MIN_PIP, MAX_VARIANTS_PER_LOCUS


@reading
def coverage(scope: Scope, analysis: str, *variants: Names) -> pa.Table:
    """How well a set of variants covers the causal ones, at each locus that lists them all."""
    _, results = some_results(scope, analysis)
    require_pips(results)
    ids = split_ids(scope.database, results, flattened(variants))
    if not ids:
        raise RegistryError("Name at least one variant.")
    return set_coverage(scope, results, ids)


@service
def prior(spec: str, candidates: int) -> pa.Table:
    """What a prior gives to each count, and to one configuration of it if weights are equal."""
    if not 0 < candidates <= MAX_VARIANTS_PER_LOCUS:
        raise RegistryError(
            f"{option('candidates')} is {candidates}; expected 1 to {MAX_VARIANTS_PER_LOCUS:,}."
        )
    return prior_by_count(spec, candidates)


@reading
def counts(scope: Scope, analysis: str) -> pa.Table:
    """The prior and posterior probability of each number of causal variants."""
    return count_posteriors(scope.database, scope.results(scope.versions(analysis)))


@reading
def configurations(
    scope: Scope, analysis: str, *, top: int | None = None, min_probability: float = 0.0
) -> pa.Table:
    """Sets of variants that are causal together, each locus's most probable first."""
    if top is not None and top < 1:
        raise RegistryError(f"{option('top')} is {top}; expected 1 or more.")
    floor = checked_probability("min_probability", min_probability)
    return top_configurations(scope.database, scope.results(scope.versions(analysis)), top, floor)


@reading
def odds(
    scope: Scope,
    analysis: str,
    a: Names | None = None,
    b: Names | None = None,
    *,
    counts: Sequence[int] | None = None,
) -> pa.Table:
    """The odds of the configuration `a` against `b`, or of one causal count against another."""
    if counts is None and a is not None and b is not None:
        return configuration_odds(scope, some_results(scope, analysis)[1], a, b)
    if counts is None or a is not None or b is not None:
        raise RegistryError(
            f"Give two configurations, such as A,B and C, or {option('counts')}, not both."
        )
    if len(counts) != 2 or min(counts) < 0:
        raise RegistryError(f"{option('counts')} takes two counts of 0 or more, such as 2 and 1.")
    return count_odds(scope.database, some_results(scope, analysis)[1], counts)


@reading
def sensitivity(
    scope: Scope,
    analysis: str,
    prior: Names = (),
    *,
    show: Shown = "pips",
    weights: TableInput | None = None,
    default_weight: float | None = None,
    fold: GivenFolds | None = None,
    configuration_prior: TableInput | None = None,
    keep_weights: bool = False,
    drop_weights: bool = False,
    level: float = DEFAULT_LEVEL,
    target: SensitivityTarget | None = None,
    min_pip: float = DEFAULT_MIN_PIP,
) -> pa.Table:
    """The PIPs, counts or sets that `reweight` would give under each prior. Nothing is stored."""
    request, floor = SetRequest(level, target), checked_probability("min_pip", min_pip)
    parent, results = some_results(scope, analysis)
    options = ImportOptions(
        parent.analysis, weights=weights, configuration_prior=configuration_prior
    )
    specs: Sequence[str | None] = [*dict.fromkeys(flattened([prior]))] or [None]
    within = (keep_weights, drop_weights, default_weight, Folds.of(scope, parent, fold))
    priors = [NewPrior(parent, replace(options, prior=spec), *within) for spec in specs]
    note_unlisted_mass(parent, results)
    return under_priors(scope.database, results, priors, show, request, floor)
