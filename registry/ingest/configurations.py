"""Joint configurations: checked, given their prior and posterior, and summed into PIPs."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from registry.arrays import (
    Booleans,
    Floats,
    booleans,
    column,
    first_equal,
    floats,
    integers,
    nullable,
    offsets_of,
    repeated_rows,
    rows_in,
)
from registry.errors import RegistryError
from registry.ingest.candidates import Candidates
from registry.ingest.priors import Priors, ResultPrior, configuration_hashes, listed_configurations
from registry.ingest.refusals import Origin
from registry.maths.configurations import Configurations, posterior
from registry.model.records import Batch
from registry.model.result_tables import NO_ROWS
from registry.phrases import option
from registry.thresholds import SUM_TOLERANCE


@dataclass(frozen=True)
class Listed:
    configuration: pa.Table
    member: pa.Table
    pips: Floats  # per candidate
    mass: Floats  # per result; NaN where there is no list
    exhaustive: Booleans  # per result: every configuration that the prior allows is listed


def gather_configurations(
    batch: Batch, candidates: Candidates, priors: Priors, model: str | None
) -> Listed:
    count = len(batch.results)
    offsets = offsets_of(integers(batch.configurations["result"]), count)
    pips, mass = np.zeros(len(candidates.table)), np.full(count, np.nan)
    exhaustive, heads, members = np.zeros(count, np.bool_), [], []
    offset_bf = booleans(column(batch.results, "offset_bf", pa.bool_()))
    for result in np.flatnonzero(np.diff(offsets)).tolist():
        rows = batch.configurations[slice(*offsets[result : result + 2])]
        lines = column(rows, "line", pa.int32())
        origin = Origin(batch.results, np.full(len(rows), result), lines, "configuration_file")
        start, end = candidates.offsets[result : result + 2]
        listed = _checked_members(rows, origin, candidates, result, model)
        prior = priors.of(result)
        listed, probability, log10_bf, log_prior = _weighed(
            rows, listed, prior, origin, not offset_bf[result]
        )
        pips[start:end], mass[result] = listed.pips(probability, end - start), probability.sum()
        exhaustive[result] = prior is not None and _is_exhaustive(listed, log_prior, prior)

        # Equal probabilities, as of all that underflow, go by members and not by row order.
        order = np.lexsort((configuration_hashes(listed), listed.sizes, -probability))
        sizes = listed.sizes[order]
        number = np.arange(1, len(order) + 1, dtype=np.int32)
        ordinal = listed.members[rows_in(listed.offsets[order], listed.offsets[order + 1])[0]]
        heads.append(
            {
                "result_id": np.full(len(order), result),
                "number": number,
                "size": sizes.astype(np.int32),
                "probability": probability[order],
                "log10_bf": nullable(log10_bf[order]),
                "log_prior": nullable(log_prior[order]),
            }
        )
        members.append(
            {
                "result_id": np.full(len(ordinal), result),
                "number": np.repeat(number, sizes),
                "ordinal": ordinal.astype(np.int32),
            }
        )
    configuration, member = (
        pa.concat_tables(map(pa.table, parts)) if parts else NO_ROWS for parts in (heads, members)
    )
    return Listed(configuration, member, np.minimum(pips, 1), mass, exhaustive)


def _checked_members(
    rows: pa.Table, origin: Origin, candidates: Candidates, result: int, model: str | None
) -> Configurations:
    listed = listed_configurations(rows, candidates, result).sorted()
    for index in listed.repeated_members()[:1]:
        name = candidates.name(candidates.offsets[result] + listed.members[index])
        raise origin.refusal(listed.rows[index], f"the configuration names {name} twice.")
    first = first_equal(pa.array(configuration_hashes(listed)))
    for row in repeated_rows(first)[:1]:
        raise origin.refusal(
            row,
            f"this configuration is listed twice ({origin.also_at(first[row])}). "
            "Keep one of the rows.",
        )
    for row in np.flatnonzero((listed.sizes > 1) & (model == "single"))[:1]:
        raise origin.refusal(
            row,
            f"the configuration holds several variants, which {option('model', 'single')} "
            "rules out.",
        )
    return listed


def _weighed(
    rows: pa.Table,
    listed: Configurations,
    prior: ResultPrior | None,
    origin: Origin,
    against_null: bool,
) -> tuple[Configurations, Floats, Floats, Floats]:
    """The configurations, with the null if it must be added, and their three numbers."""
    probability, log10_bf = (
        origin.probabilities(rows, "probability"),
        floats(column(rows, "log10_bf")),
    )
    missing = np.isnan(probability)
    if missing.all():
        if prior is None:
            raise origin.refusal(
                0,
                "Bayes factors give no posterior without a prior on the causal count. "
                f"Add one, such as {option('prior', 'counts:0=0.3,1=0.5,2=0.2')}.",
            )
        for row in np.flatnonzero(~(log10_bf < np.inf))[:1]:
            raise origin.refusal(row, "log10_bf is missing or infinite. Give a number.")
        for row in np.flatnonzero((listed.sizes == 0) & (log10_bf != 0) & against_null)[:1]:
            raise origin.refusal(row, "Bayes factors are against the null, so its log10_bf is 0.")
        if against_null and prior.log_counts[0] > -np.inf and listed.sizes.min() > 0:
            listed = Configurations(np.append(listed.offsets, listed.offsets[-1]), listed.members)
            log10_bf = np.append(log10_bf, 0)
        log_prior = prior.log_prior(listed)
        try:
            probability = posterior(log10_bf, log_prior)
        except RegistryError as error:
            raise origin.refusal(0, error.message) from None
        return listed, probability, np.where(against_null, log10_bf, np.nan), log_prior

    for row in np.flatnonzero(missing)[:1]:
        raise origin.refusal(row, "the probability is missing. Give it on every row or on none.")
    origin.check_exclusive(
        np.zeros(len(rows), np.int64),
        probability,
        probability.sum(keepdims=True),
        "the configurations' probabilities",
        f"If they are Bayes factors, give their logarithms as log10_bf, with {option('prior')}.",
    )
    log_prior = prior.log_prior(listed) if prior else np.full(len(rows), np.nan)
    for row in np.flatnonzero((probability > 0) & (log_prior == -np.inf))[:1]:
        raise origin.refusal(
            row,
            f"the configuration has probability {probability[row]:g}, but its prior is 0. "
            "Give the prior that the analysis used.",
        )
    if (log10_bf < np.inf).all() and np.isfinite(log10_bf + log_prior).any():
        _check_agreement(probability, log10_bf, log_prior, origin)
    return listed, probability, log10_bf, log_prior


def _check_agreement(
    probability: Floats, log10_bf: Floats, log_prior: Floats, origin: Origin
) -> None:
    """A wrong prior would pass unseen into every odds and re-weighting."""
    rebuilt = posterior(log10_bf, log_prior) * probability.sum()
    # Tools print six significant digits of a logarithm, so large ones say little.
    allowed = SUM_TOLERANCE + 2e-5 * max(log10_bf.max(), 0)
    for row in np.flatnonzero(np.abs(rebuilt - probability) > allowed)[:1]:
        raise origin.refusal(
            row,
            f"the configuration has probability {probability[row]:.6g}, but its Bayes factor and "
            f"the prior give {rebuilt[row]:.6g}. Give the prior that the analysis used, with its "
            f"{option('weights')} if it had any, or leave out {option('prior')}.",
        )


def _is_exhaustive(listed: Configurations, log_prior: Floats, prior: ResultPrior) -> bool:
    possible = prior.log_possible()
    allowed = np.flatnonzero(prior.log_counts[: len(possible)] > -np.inf)
    found = np.bincount(listed.sizes[log_prior > -np.inf], minlength=len(possible))
    return bool((np.log(found[allowed] + 0.5) > possible[allowed]).all())
