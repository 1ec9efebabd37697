"""A result's configurations with the data's part and the prior's part kept apart."""

import math
from dataclasses import dataclass

import numpy as np

from registry.arrays import Floats, Integers, column, floats, group_extremes, group_sums, groups_of
from registry.maths.configurations import Configurations, log_or_minus_infinity
from registry.maths.count_priors import count_spec, known_log_counts
from registry.maths.posteriors import Posteriors

LN10 = math.log(10)


@dataclass(frozen=True)
class Evidence:
    """All are natural logarithms, and NaN where unknown."""

    listed: Configurations
    log_posterior: Floats
    log_prior: Floats
    log_bf: Floats
    against_null: bool  # else the Bayes factors share an unknown factor
    log_counts: Floats | None

    def log_count_prior(self, k: int) -> float:
        if self.log_counts is None:
            return np.nan
        return float(self.log_counts[k]) if k < len(self.log_counts) else -np.inf


def evidence_of(posteriors: Posteriors, row: int) -> Evidence:
    """For a result with configurations, or a single-causal one. Where the Bayes factors are
    against the null, the null is listed."""
    (result,) = posteriors.tables.result.slice(row, 1).to_pylist()
    if result["joint"] == "configurations":
        listed, probability = posteriors.configurations(row)
        rows = posteriors.configuration_rows(row)
        log_prior, log_bf = floats(rows["log_prior"]), floats(rows["log10_bf"]) * LN10
    else:
        rows = posteriors.tables.candidate[slice(*posteriors.candidates[row : row + 2])]
        listed = Configurations(np.arange(len(rows) + 1), np.arange(len(rows)))
        probability, log_bf = floats(rows["pip"]), floats(column(rows, "log_bf"))
        # With one causal variant, a variant's inclusion is its configuration.
        inclusion = floats(rows["prior_inclusion"])
        inclusion = np.where(np.isnan(inclusion), result["prior_inclusion"] or np.nan, inclusion)
        log_prior = log_or_minus_infinity(inclusion)
    log_counts = known_log_counts(count_spec(result), result["candidates"])
    log_posterior, null = log_or_minus_infinity(probability), np.flatnonzero(listed.sizes == 0)

    against_null = bool((log_bf < np.inf).all())
    if not against_null:
        with np.errstate(invalid="ignore"):
            log_bf = log_posterior - log_prior
        if against_null := bool(np.isfinite(log_bf[null]).any()):
            log_bf -= log_bf[null]
    elif not len(null):
        listed = Configurations(np.append(listed.offsets, listed.offsets[-1]), listed.members)
        null_prior = np.nan if log_counts is None else log_counts[0]
        log_prior, log_bf = np.append(log_prior, null_prior), np.append(log_bf, 0)
        log_posterior = np.append(log_posterior, -np.inf if null_prior == -np.inf else np.nan)
    return Evidence(listed, log_posterior, log_prior, log_bf, against_null, log_counts)


def reweighted_signals(
    probability: Floats, log_bf: Floats, offsets: Integers, null: Floats, old: Floats, new: Floats
) -> Floats:
    """Effects' probabilities, when their variants' shares of the prior go from `old` to `new`.

    Where `log_bf` is NaN it is taken from the probability. Each effect's `null` keeps its prior
    share, so its posterior moves with the effect's Bayes factor. NaN where nothing has mass.
    """
    effect = groups_of(offsets)
    mass = group_sums(effect, probability, len(null))
    log_old, log_new, log_probability, log_mass, log_null = map(
        log_or_minus_infinity, (old, new, probability, mass, null)
    )
    log_bf = np.where(np.isnan(log_bf), log_probability - np.where(old > 0, log_old, 0), log_bf)
    with np.errstate(invalid="ignore"):
        scores = log_bf + log_new + (log_mass - _log_sums(log_bf + log_old, offsets))[effect]
        total = np.logaddexp(_log_sums(scores, offsets), log_null)
        return np.where(mass[effect] > 0, np.exp(scores - total[effect]), 0)


def _log_sums(logs: Floats, offsets: Integers) -> Floats:
    highest, group = group_extremes(np.fmax, logs, offsets), groups_of(offsets)
    highest[~np.isfinite(highest)] = 0
    sums = group_sums(group, np.exp(logs - highest[group]), len(highest))
    return highest + log_or_minus_infinity(sums)
