"""Multiplying the evidence of signals that independent analyses found. docs/combining.md has the
model.

A signal's *evidence* is its Bayes factors, scaled to sum to 1. All arrays cover one locus's
variants, and are NaN where an analysis lacks the variant.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from registry.arrays import Floats
from registry.maths.colocalisation import p_same

# These were chosen on seed 1 of scripts/combining, which no published figure uses.
# The prior chance that one analysis's signal is not the shared variant, but one in LD with it.
STRAY = 0.02
# The same for an analysis that lacks the variant, and so could only have found another.
STRAY_IF_ABSENT = 0.2
# No LD is stored. Evidence raised to this power spreads over the variants in LD with a signal.
FLATTENING = 0.15
# The chance that a discarded effect has nothing to do with the signal that it resembles.
UNRELATED_EFFECT = 0.2
# The Bayes factor for one variant from which a discarded effect is used. A flat one has 1.
MIN_EFFECT_SUPPORT = 2.0
# Signals that are less likely than this to have one variant stay apart.
MIN_P_SAME = 0.5


@dataclass(frozen=True)
class Combination:
    members: tuple[int, ...]  # rows of the evidence that was given
    evidence: Floats
    p_same: float


def evidence_of(probability: Floats, log_bf: Floats, weight: Floats) -> Floats:
    """Of a signal over its own analysis's candidates: its Bayes factors if it has them all, else
    its probabilities with the prior weights taken out. A weight of 0 hides the evidence."""
    if np.isfinite(log_bf).all():
        return normalised(np.exp(log_bf - log_bf.max()))
    if np.isnan(weight).any():
        return normalised(probability)
    return normalised(probability / np.where(weight > 0, weight, np.nan))


def common_prior(weights: Floats) -> Floats:
    """The mean of the analyses' prior weights (a row each), once they are on one scale. A variant
    that none of them weighs gets the average weight."""
    known = ~np.isnan(weights)
    in_all = weights[:, known.all(axis=0)].sum(axis=1)
    scale = in_all if (in_all > 0).all() else np.nanmean(weights, axis=1)
    totals, counts = np.nansum(weights / scale[:, None], axis=0), known.sum(axis=0)
    prior = totals / np.maximum(counts, 1)
    return np.asarray(np.where(counts > 0, prior, prior[counts > 0].mean()))


def combine_signals(evidence: Floats, prior_same: float) -> list[Combination]:
    """Join signals (a row each, from different analyses), the likeliest pair first, for as long
    as two are likely to have one variant. `p_same` multiplies over the joins."""
    parts = [Combination((row,), own, 1.0) for row, own in enumerate(evidence)]
    while len(parts) > 1:
        pairs = list(combinations(parts, 2))
        evidence_a, evidence_b = (np.array([p[side].evidence for p in pairs]) for side in (0, 1))
        same = _p_same(evidence_a, evidence_b, prior_same)
        if same.max() < MIN_P_SAME:
            break
        a, b = pairs[same.argmax()]
        members = tuple(sorted(a.members + b.members))
        joined = shared_evidence(evidence[list(members)])
        parts = [part for part in parts if part is not a and part is not b]
        parts.append(Combination(members, joined, float(same.max() * a.p_same * b.p_same)))
    return parts


def shared_evidence(evidence: Floats) -> Floats:
    """The evidence for each variant as the one that these signals share.

    Each signal is that variant or, by a small chance, strays to a variant nearby. A plain product
    would drop whatever one analysis lacks, and let one stray signal veto the causal variant.
    """
    absent = np.isnan(evidence)
    own = np.where(absent, 0, evidence)
    nearby = normalised((own**FLATTENING).sum(axis=0))
    strayed = np.where(absent, STRAY_IF_ABSENT, STRAY) * (own @ nearby)[:, None]
    # The log of prod(stayed + strayed) - prod(strayed): not every signal can be the stray one.
    gain = np.log1p((1 - STRAY) * own / strayed).sum(axis=0)
    with np.errstate(divide="ignore"):
        log_evidence = np.log(strayed).sum(axis=0) + gain + np.log(-np.expm1(-gain))
    shared = normalised(np.exp(log_evidence - log_evidence.max()))
    return np.where(absent.all(axis=0), np.nan, shared)


def effect_support(evidence: Floats, effect: Floats) -> float:
    """The Bayes factor for a discarded effect being this signal's variant, against any variant."""
    return float(np.nansum(evidence * _over_mean(effect)))


def with_effects(evidence: Floats, effects: Sequence[Floats]) -> Floats:
    """Add the evidence of effects that other analyses fitted, but found too diffuse to report."""
    for effect in effects:
        evidence = evidence * ((1 - UNRELATED_EFFECT) * _over_mean(effect) + UNRELATED_EFFECT)
    return normalised(evidence)


def normalised(values: Floats) -> Floats:
    return np.asarray(values / np.nansum(values))


def _over_mean(effect: Floats) -> Floats:
    """Of a variant that the analysis lacks, its effect says nothing either way."""
    known = ~np.isnan(effect)
    return np.where(known, effect * known.sum(), 1)


def _p_same(a: Floats, b: Floats, prior: float) -> Floats:
    in_a, in_b = ~np.isnan(a), ~np.isnan(b)
    shared = np.maximum((in_a & in_b).sum(axis=1), 1)
    return p_same(np.nansum(a * b, axis=1), in_a.sum(axis=1), in_b.sum(axis=1), shared, prior)
