"""A result's configurations with the data's part and the prior's part kept apart."""

import math
from dataclasses import dataclass

import numpy as np

from registry.arrays import Floats, Integers, column, floats
from registry.errors import RegistryError
from registry.maths.configurations import Configurations, log_or_minus_infinity, log_sum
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
    (result,) = posteriors.content.result.slice(row, 1).to_pylist()
    if result["joint"] == "configurations":
        listed, probability = posteriors.configurations(row)
        rows = posteriors.configuration_rows(row)
        log_prior, log_bf = floats(rows["log_prior"]), floats(rows["log10_bf"]) * LN10
    else:
        rows = posteriors.content.candidate[slice(*posteriors.candidates[row : row + 2])]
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


def reweighted_signal(
    probability: Floats, log_bf: Floats, null_mass: float, rows: Integers, old: Floats, new: Floats
) -> Floats:
    """One effect's probabilities under new weights. `rows` are its variants among the weights.

    The null keeps its prior share, so its posterior moves with the effect's Bayes factor.
    """
    if not new.any():
        raise RegistryError("every weight is 0. Give some variant a weight.")
    log_old, log_new = (log_or_minus_infinity(w[rows] / w.sum()) for w in (old, new))
    if not np.isfinite(log_bf).all():
        if ((log_old == -np.inf) & (log_new > -np.inf)).any():
            raise RegistryError(
                "a variant had weight 0 and has no Bayes factor, so it cannot gain weight. "
                "Leave its weight at 0."
            )
        log_bf = log_or_minus_infinity(probability) - np.where(log_old > -np.inf, log_old, 0)
    if not probability.any():
        return probability
    scores = log_bf + log_new - log_sum(log_bf + log_old) + math.log(probability.sum())
    total = log_sum(np.append(scores, log_or_minus_infinity(np.array(null_mass))))
    if total == -np.inf:
        raise RegistryError("every variant that a signal supports has weight 0. Raise one.")
    return np.exp(scores - total)
