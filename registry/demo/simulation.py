"""Simulated association statistics: LD, allele frequencies and z-scores for three ancestries."""

from dataclasses import dataclass

import numpy as np

from registry.arrays import Booleans, Floats

_SEED = 11
_MIN_FREQUENCY = 0.01


@dataclass(frozen=True)
class Cohort:
    n: int
    ld_range_bp: float  # the distance over which correlation falls to 1/e
    drift: float  # F_ST from the ancestral frequencies


@dataclass(frozen=True)
class Statistics:
    """One ancestry at one locus. Arrays cover all of the locus's variants."""

    n: int
    analysed: Booleans
    frequency: Floats
    ld: Floats
    z: Floats


@dataclass(frozen=True)
class Locus:
    name: str
    variants: list[str]
    causal: list[int]
    cohorts: dict[str, Statistics]


COHORTS = {
    "EUR": Cohort(60_000, 2_400_000, 0.12),
    "AFR": Cohort(24_000, 300_000, 0.04),
    "EAS": Cohort(36_000, 1_500_000, 0.15),
}
# For each locus: its variants, and each causal effect in trait SDs per allele.
_DESIGN = {
    "locus1": (240, [0.075]),
    "locus2": (200, [0.085, 0.055]),
    "locus3": (48, [0.06, 0.024]),
    "locus4": (260, [0.07]),
    "locus5": (220, [0.08, 0.04]),
    "locus6": (180, [0.075]),
    "locus7": (240, [0.09, 0.065]),
    "locus8": (200, [0.07]),
}


def simulate() -> list[Locus]:
    return [
        _locus(name, chrom, size, effects, np.random.default_rng([_SEED, chrom]))
        for chrom, (name, (size, effects)) in enumerate(_DESIGN.items(), 1)
    ]


def _locus(
    name: str, chrom: int, size: int, effects: list[float], rng: np.random.Generator
) -> Locus:
    positions = int(rng.integers(10, 90)) * 10**6 + np.cumsum(rng.integers(100, 1500, size))
    alleles = (rng.choice(list("ACGT"), 2, replace=False) for _ in positions)
    variants = [f"{chrom}:{p}:{a}:{b}" for p, (a, b) in zip(positions, alleles, strict=True)]
    # Variants of one lineage arose on the same haplotypes, so they are common and correlated alike.
    lineage = rng.integers(0, 4, size)
    tagging = 1 - 0.6 * rng.beta(0.22, 2.0, size)
    places = np.linspace(0, size, len(effects) + 2)[1:-1].astype(int)
    causal = [int(place + rng.integers(-size // 12, size // 12)) for place in places]
    lineage[causal], tagging[causal] = np.arange(len(causal)), 1
    ancestral = rng.uniform(0.04, 0.5, size)
    ancestral[causal] = 0.4
    beta = np.zeros(size)
    beta[causal] = effects

    distance = np.abs(positions[:, None] - positions)
    kinship = np.where(lineage[:, None] == lineage, 1, 0.2) * np.outer(tagging, tagging)
    cohorts = {}
    for ancestry, cohort in COHORTS.items():
        scale = 1 / cohort.drift - 1
        frequency = rng.beta(ancestral * scale, (1 - ancestral) * scale)
        ld = kinship * np.exp(-distance / cohort.ld_range_bp)
        np.fill_diagonal(ld, 1)
        strength = beta * np.sqrt(2 * cohort.n * frequency * (1 - frequency))
        z = ld @ strength + np.linalg.cholesky(ld) @ rng.standard_normal(size)
        analysed = np.minimum(frequency, 1 - frequency) >= _MIN_FREQUENCY
        cohorts[ancestry] = Statistics(cohort.n, analysed, frequency, ld, z)
    return Locus(name, variants, causal, cohorts)
