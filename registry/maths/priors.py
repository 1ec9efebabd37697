"""P(S) = pi(k) x q(S | k): from a count prior to configurations and single variants."""

from collections.abc import Iterator

import numpy as np

from registry.arrays import Floats
from registry.errors import RegistryError
from registry.maths.configurations import Configurations, log_or_minus_infinity
from registry.maths.count_priors import log_binomials
from registry.thresholds import LEVEL_TOLERANCE, SUM_FLAG_TOLERANCE

# Weighted inclusion priors hold one number per count and candidate in memory.
_MAX_CELLS = 50_000_000
_NEGLIGIBLE_MASS = 1e-16


def log_configuration_priors(
    log_counts: Floats,
    m: int,
    configurations: Configurations,
    weights: Floats | None = None,
    within_count: Floats | None = None,
) -> Floats:
    """ln P(S). The null is alone in its count, so its `within_count` is not read."""
    sizes = configurations.sizes
    highest = min(int(sizes.max(initial=0)), len(log_counts) - 1)
    per_count = np.append(log_counts[: highest + 1], -np.inf)
    own: Floats | float = 0.0
    if within_count is not None:
        if weights is not None:
            raise RegistryError("Give variant weights or a configuration prior, not both.")
        own = log_or_minus_infinity(np.where(sizes == 0, 1, within_count))
    elif weights is not None:
        log_weights = _log_weights(weights, log_counts)
        totals = np.array([row[-1] for row in _symmetric_polynomials(log_weights, highest)])
        per_count[:-1] -= np.where(totals > -np.inf, totals, np.inf)
        own = configurations.member_sums(log_weights)
    else:
        per_count[:-1] -= log_binomials(m, highest)
    of_count: Floats = per_count[np.minimum(sizes, highest + 1)]
    return of_count + own


def inclusion_priors(log_counts: Floats, m: int, weights: Floats | None = None) -> Floats:
    """Each candidate's prior probability of being causal."""
    masses = np.exp(log_counts) * np.arange(len(log_counts))
    if weights is None:
        return np.full(m, min(1.0, masses.sum() / m))
    log_weights = _log_weights(weights, log_counts)
    tails = np.cumsum(masses[::-1])[::-1]
    relevant = int(np.count_nonzero(tails[1:] > _NEGLIGIBLE_MASS * tails[0]))
    highest = min(relevant, int(np.count_nonzero(weights)))
    if highest * m > _MAX_CELLS:
        raise RegistryError(
            f"This prior allows up to {highest:,} causal variants among {m:,}, too many to "
            f"combine with weights. Add max={_MAX_CELLS // m} or less to it."
        )
    # Summing over the members before and after each variant needs no unstable subtraction.
    before = list(_symmetric_polynomials(log_weights, highest))
    after = np.full(m, -np.inf)
    inclusion = np.zeros(m)
    for k in range(highest, 0, -1):
        terms = np.append((log_weights + after)[1:], log_counts[k] - before[k][-1])
        after = np.logaddexp.accumulate(terms[::-1])[::-1]
        inclusion += np.exp(before[k - 1][:-1] + log_weights + after)
    return np.minimum(inclusion, 1)


def check_within_count(configurations: Configurations, q: Floats) -> None:
    if not (q >= 0).all():
        raise RegistryError(
            "The configuration prior holds a negative or missing probability. Correct it."
        )
    totals = configurations.count_posterior(q)
    for k in np.flatnonzero(np.bincount(configurations.sizes)):
        if abs(totals[k] - 1) > SUM_FLAG_TOLERANCE:
            raise RegistryError(
                f"The configuration prior sums to {totals[k]:.6g} over the configurations of "
                f"size {k}. It is conditional on the count, so it must sum to 1 within each size."
            )


def explicit_inclusion_priors(
    log_counts: Floats, m: int, configurations: Configurations, q: Floats
) -> Floats:
    """From the whole table of q(S | k), which must cover every count that has mass."""
    absent = np.setdiff1d(np.arange(1, len(log_counts)), configurations.sizes)
    masses = np.exp(log_counts[absent])
    if masses.sum() > LEVEL_TOLERANCE:
        raise RegistryError(
            f"The prior gives mass to {absent[masses.argmax()]} causal variants, but the "
            "configuration prior lists no configuration of that size. List them, or drop the count."
        )
    log_priors = log_configuration_priors(log_counts, m, configurations, within_count=q)
    return np.minimum(configurations.pips(np.exp(log_priors), m), 1)


def _log_weights(weights: Floats, log_counts: Floats) -> Floats:
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise RegistryError("A variant's weight is negative, infinite or missing. Correct it.")
    possible = np.count_nonzero(weights)
    if np.exp(log_counts[possible + 1 :]).sum() > LEVEL_TOLERANCE:
        raise RegistryError(
            f"The prior gives mass to more causal variants than the {possible} that have a "
            "weight above 0. Lower its largest count, or give more variants a weight."
        )
    return log_or_minus_infinity(weights)


def _symmetric_polynomials(log_weights: Floats, highest: int) -> Iterator[Floats]:
    """For k = 0..highest, at index i: ln of the sum of all products of k of the first i weights."""
    row = np.zeros(len(log_weights) + 1)
    yield row
    for _ in range(highest):
        row = np.append(-np.inf, np.logaddexp.accumulate(log_weights + row[:-1]))
        yield row
