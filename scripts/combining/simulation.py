"""Simulated loci in three ancestries, and their fits by a plain sum of single effects."""

from dataclasses import dataclass

import numpy as np

from registry.arrays import Booleans, Floats
from registry.thresholds import DEFAULT_LEVEL, MIN_PURITY

# For each ancestry: its people, how evenly it draws on the founders, and its crossovers per locus.
COHORTS = {"EUR": (20_000, 0.25, 0.6), "AFR": (6_000, 1.0, 1.5), "EAS": (10_000, 0.2, 0.6)}
_FOUNDERS, _HAPLOTYPES, _TREES, _VARIANTS = 60, 500, 3, 300
_MIN_FREQUENCY, _COMMON = 0.01, 0.05
_MAYBE_PRIVATE, _ANCESTRY_SPECIFIC = 0.3, 0.15
_EFFECTS, _SWEEPS, _EFFECT_VARIANCE = 5, 12, 0.06**2
_SCALES = np.array([1e-4, 0.01, 0.1, 1.0])


@dataclass(frozen=True)
class Fit:
    candidates: Booleans
    alpha: Floats  # a row for each effect, over all the locus's variants
    discarded: list[str | None]  # by effect: why its set is not kept


@dataclass(frozen=True)
class Locus:
    causal: dict[str, list[int]]  # by ancestry
    fits: dict[str, Fit]  # eur, afr, eas and joint


def simulate(seed: int, number: int) -> Locus:
    """One to three effects. Some may be private, and some have another variant outside EUR."""
    rng = np.random.default_rng([seed, number])
    founders = np.hstack([_founders(rng) for _ in range(_TREES)])
    haplotypes = [_mosaics(rng, founders, *cohort[1:]) for cohort in COHORTS.values()]
    frequency = np.array([own.mean(axis=0) for own in haplotypes])
    minor = np.minimum(frequency, 1 - frequency)
    spread = np.sqrt(frequency * (1 - frequency))
    scaled = np.array(haplotypes) - frequency[:, None]
    scaled /= np.maximum(spread[:, None], 1e-9) * np.sqrt(_HAPLOTYPES)
    ld = scaled.transpose(0, 2, 1) @ scaled

    effects, shared = np.zeros(frequency.shape), (minor >= _COMMON).all(axis=0)
    for _ in range(rng.integers(1, 4)):
        allowed = (minor >= _COMMON).any(axis=0) if rng.random() < _MAYBE_PRIVATE else shared
        variants = np.full(len(COHORTS), rng.choice(np.flatnonzero(allowed)))
        if rng.random() < _ANCESTRY_SPECIFIC:
            # The hard case: the other variant is likely to be in LD with the first.
            chance = shared * (ld[0, variants[0]] ** 2 + 0.01)
            chance[variants[0]] = 0
            variants[1:] = rng.choice(_VARIANTS, p=chance / chance.sum())
        size = rng.choice([-1, 1]) * rng.uniform(0.07, 0.14)
        effects[np.arange(len(COHORTS)), variants] += size * rng.normal(1, 0.2, len(COHORTS))
    effects *= minor > 0

    n = np.array([cohort[0] for cohort in COHORTS.values()], float)
    strength = effects * spread * np.sqrt(2 * n[:, None])
    z = np.einsum("aij,aj->ai", ld, strength)
    z += np.einsum("ahj,ah->aj", scaled, rng.standard_normal((len(n), _HAPLOTYPES)))
    rows = {name.lower(): [row] for row, name in enumerate(COHORTS)} | {
        "joint": list(range(len(n)))
    }
    return Locus(
        {name: np.flatnonzero(effects[row]).tolist() for row, name in enumerate(COHORTS)},
        {
            name: _fit(z[own], ld[own], n[own], (minor[own] >= _MIN_FREQUENCY).all(axis=0))
            for name, own in rows.items()
        },
    )


def credible_set(probability: Floats) -> list[int]:
    order = np.argsort(-probability, kind="stable")
    return list(order[: np.searchsorted(np.cumsum(probability[order]), DEFAULT_LEVEL) + 1].tolist())


def _founders(rng: np.random.Generator) -> Booleans:
    """Mutations on the branches of one coalescent tree."""
    lineages, clades, lengths = list(np.eye(_FOUNDERS, dtype=bool)), [], []
    born, now = [0.0] * _FOUNDERS, 0.0
    while (count := len(lineages)) > 1:
        now += rng.exponential(2 / (count * (count - 1)))
        for _ in range(2):
            clades.append(lineages.pop(chosen := int(rng.integers(len(lineages)))))
            lengths.append(now - born.pop(chosen))
        lineages.append(clades[-1] | clades[-2])
        born.append(now)
    # The root flattens the longest branches, which would hold dozens of perfect proxies.
    chance = np.sqrt(lengths)
    return np.array(clades)[rng.choice(len(clades), _VARIANTS // _TREES, p=chance / chance.sum())].T


def _mosaics(
    rng: np.random.Generator, founders: Booleans, evenness: float, crossovers: float
) -> Booleans:
    """Haplotypes that copy one founder after another."""
    switches = rng.random((_HAPLOTYPES, _VARIANTS)) < crossovers / _VARIANTS
    piece = np.cumsum(switches.astype(np.int64), axis=1)
    shares = rng.dirichlet(np.full(_FOUNDERS, evenness))
    copied = rng.choice(_FOUNDERS, (_HAPLOTYPES, piece.max() + 1), p=shares)
    return founders[np.take_along_axis(copied, piece, axis=1), np.arange(_VARIANTS)]


def _fit(z: Floats, ld: Floats, n: Floats, candidates: Booleans) -> Fit:
    """Ancestries share each effect's variant but not its size. Each effect takes the likeliest of
    a few prior variances, so one that finds nothing stays flat."""
    z, ld = z[:, candidates], ld[:, candidates][:, :, candidates]
    variance = (_SCALES[:, None] * n * _EFFECT_VARIANCE)[..., None]
    shrinkage, penalty = variance / (1 + variance), np.log1p(variance)
    alpha, means = np.zeros((_EFFECTS, z.shape[1])), np.zeros((_EFFECTS, *z.shape))
    for effect in list(range(_EFFECTS)) * _SWEEPS:
        residual = z - (ld @ (means.sum(axis=0) - means[effect])[..., None])[..., 0]
        log_bf = 0.5 * (shrinkage * residual**2 - penalty).sum(axis=1)
        tops = log_bf.max(axis=1)
        weights = np.exp(log_bf - tops[:, None])
        best = np.argmax(tops + np.log(weights.sum(axis=1)))
        alpha[effect] = weights[best] / weights[best].sum()
        means[effect] = alpha[effect] * shrinkage[best] * residual

    sets = [sorted(credible_set(row)) for row in alpha]
    purity = [np.abs(ld[:, own][:, :, own]).min(axis=(1, 2)) @ n / n.sum() for own in sets]
    discarded = [
        "impure" if purity[k] < MIN_PURITY else "duplicate" if own in sets[:k] else None
        for k, own in enumerate(sets)
    ]
    whole = np.zeros((_EFFECTS, len(candidates)))
    whole[:, candidates] = alpha
    return Fit(candidates, whole, discarded)
