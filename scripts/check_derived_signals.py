"""How often the sets of derived signals hold a causal variant, on simulated loci.

    python -m scripts.check_derived_signals [LOCI] [SEED]

docs/priors.md describes the simulation and gives the figures.
"""

import sys
from itertools import combinations

import numpy as np
import pandas as pd

from registry.arrays import Floats, Integers
from registry.maths.configurations import Configurations, posterior
from registry.maths.derived_signals import derive_signals
from registry.maths.ranking import needed_mass
from registry.thresholds import DEFAULT_LEVEL

VARIANTS, BLOCKS, MOST_CAUSAL = 40, 4, 3
# The prior standard deviation of an effect, in units of z.
EFFECT_SD = 6.0
BY_SIZE = [np.array(list(combinations(range(VARIANTS), k))) for k in range(1, MOST_CAUSAL + 1)]
LISTED = Configurations(
    np.cumsum([0, *(len(row) for rows in BY_SIZE for row in rows)]),
    np.concatenate([rows.ravel() for rows in BY_SIZE]),
)


def simulated_locus(rng: np.random.Generator) -> tuple[Integers, Floats]:
    """The causal variants, and the exact posterior of each row of LISTED."""
    block = rng.integers(0, BLOCKS, VARIANTS)
    tagging = 0.999 - 0.5 * rng.beta(0.3, 2.0, VARIANTS)
    ld = np.where(block[:, None] == block, 1, 0.3) * np.outer(tagging, tagging)
    np.fill_diagonal(ld, 1)
    causal = rng.choice(VARIANTS, rng.integers(1, MOST_CAUSAL + 1), replace=False)
    z = ld[:, causal] @ rng.normal(0, EFFECT_SD, len(causal))
    z += np.linalg.cholesky(ld) @ rng.standard_normal(VARIANTS)

    log_bfs = []
    for rows in BY_SIZE:
        spread = np.eye(rows.shape[1]) + EFFECT_SD**2 * ld[rows[:, :, None], rows[:, None, :]]
        fit = (z[rows] * np.linalg.solve(spread, z[rows][..., None])[..., 0]).sum(axis=1)
        log_bfs.append((EFFECT_SD**2 * fit - np.linalg.slogdet(spread)[1]) / 2)
    log_prior = -np.log(np.bincount(LISTED.sizes)[LISTED.sizes])
    return causal, posterior(np.concatenate(log_bfs) / np.log(10), log_prior)


def reached_sets(loci: int, seed: int) -> pd.DataFrame:
    """A row for each derived set that reaches 0.95."""
    rng, rows = np.random.default_rng(seed), []
    for _ in range(loci):
        causal, probability = simulated_locus(rng)
        for signal in derive_signals(LISTED, probability, VARIANTS):
            running = np.cumsum(signal.probability)
            size = int(np.searchsorted(running, needed_mass(DEFAULT_LEVEL))) + 1
            if size <= len(running):
                held = np.isin(causal, signal.variants[:size]).sum()
                rows.append((len(causal), size, running[size - 1], held > 0, held > 1))
    return pd.DataFrame(rows, columns=["causal", "size", "stated", "holds_one", "holds_several"])


def main(loci: int = 3000, seed: int = 1) -> None:
    sets = reached_sets(loci, seed)
    figures = pd.concat([sets, sets.assign(causal="all")]).groupby("causal", sort=False)
    means = {name: (name, "mean") for name in ("stated", "holds_one", "holds_several")}
    print(figures.agg(sets=("size", "count"), median_size=("size", "median"), **means).round(3))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
