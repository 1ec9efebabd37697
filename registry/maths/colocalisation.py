"""Whether two signals have one causal variant: `p_same`, and coloc's five hypotheses
(Giambartolomei et al. 2014; Wallace 2021)."""

import math
from dataclasses import dataclass

import numpy as np

from registry.arrays import Floats
from registry.errors import RegistryError
from registry.phrases import option


@dataclass(frozen=True)
class ColocPriors:
    """The probability that any one variant is causal for the first, the second, or both."""

    p1: float
    p2: float
    p12: float

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if not 0 < value < 1:
                raise RegistryError(
                    f"{option(name)} is {value:g}; give a probability per variant, "
                    "above 0 and below 1."
                )


def hypotheses(log_a: Floats, log_b: Floats, log_both: Floats, priors: ColocPriors) -> Floats:
    """The posteriors of H0 to H4, in five rows.

    The arguments are logs of sums over the variants that both signals have: of the first's Bayes
    factors, of the second's, and of their products. NaN gives NaN.
    """
    found = np.full((5, len(log_both)), np.nan)
    known = ~np.isnan(log_both)
    log_a, log_b, log_both = log_a[known], log_b[known], log_both[known]
    log_p1, log_p2, log_p12 = map(math.log, (priors.p1, priors.p2, priors.p12))
    with np.errstate(divide="ignore"):
        # Where one variant has all the mass in both, rounding can put this difference under 0.
        distinct = np.log(-np.expm1(np.minimum(log_both - log_a - log_b, 0)))
    logs = np.array(
        [
            np.zeros_like(log_a),
            log_p1 + log_a,
            log_p2 + log_b,
            log_p1 + log_p2 + log_a + log_b + distinct,
            log_p12 + log_both,
        ]
    )
    weights = np.exp(logs - logs.max(axis=0))
    found[:, known] = weights / weights.sum(axis=0)
    return found


def p_same(
    agreement: Floats, candidates_a: Floats, candidates_b: Floats, shared: Floats, prior: float
) -> Floats:
    """The probability that two signals have the same causal variant, given that both are real.

    `agreement` is the sum of a x b over the `shared` candidates, where each signal sums to 1. A
    signal's probabilities are proportional to its Bayes factors, so each hypothesis has as its
    likelihood the mean of a x b over the pairs of variants that it allows. NaN gives NaN.
    """
    if not 0 < prior < 1:
        raise RegistryError(
            f"{option('prior_same')} is {prior:g}; give a probability above 0 and below 1."
        )
    agreement = np.minimum(agreement, 1)
    with np.errstate(all="ignore"):
        same = prior * agreement / shared
        distinct = (
            (1 - prior) * (1 - agreement) / np.maximum(candidates_a * candidates_b - shared, 1)
        )
        return np.asarray(same / (same + distinct))
