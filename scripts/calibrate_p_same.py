"""How often two signals truly have one causal variant, by their stated `p_same`.

    pip install msprime
    python -m scripts.calibrate_p_same FOLDER [--loci 1000] [--seed 2]

It simulates three ancestries, fits each alone, and asks `compare` and `overlaps`. A folder that
already has `eur`, `afr` and `eas.tsv.gz` (locus signal variant probability) and `causal.tsv`
(locus variant ancestry) is used as it is.
"""

import argparse
import importlib
import warnings
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from registry import Registry, RegistryWarning

Floats = NDArray[np.float64]

SAMPLES = {"eur": 20_000, "afr": 6_000, "eas": 10_000}
CLASSES = (-1, 0.1, 0.5, 0.8, 0.95, 1)
_PEOPLE, _BASES, _EFFECTS = 300, 100_000, 5
# A signal that gives every causal variant less than this is a false one.
_REAL = 0.001


def genotypes(seed: int) -> tuple[NDArray[np.int64], dict[str, Floats]]:
    """Positions, and for each ancestry a row of haplotypes for each."""
    msprime = importlib.import_module("msprime")
    history = msprime.Demography()
    for name, size in (("eur", 6000), ("afr", 14000), ("eas", 5000), ("out", 2500), ("all", 12000)):
        history.add_population(name=name, initial_size=size)
    history.add_population_split(time=1200, derived=["eur", "eas"], ancestral="out")
    history.add_population_split(time=2500, derived=["out", "afr"], ancestral="all")
    trees = msprime.sim_ancestry(
        dict.fromkeys(SAMPLES, _PEOPLE),
        demography=history,
        sequence_length=_BASES,
        recombination_rate=1e-8,
        random_seed=seed,
    )
    trees = msprime.sim_mutations(trees, rate=1.4e-8, model="binary", random_seed=seed)
    haplotypes = np.split(trees.genotype_matrix().astype(np.float64), len(SAMPLES), axis=1)
    return trees.sites_position.astype(np.int64), dict(zip(SAMPLES, haplotypes, strict=True))


def fitted_signals(z: Floats, ld: Floats) -> Floats:
    """A sum of single effects (Wang et al. 2020): the probabilities of those that are pure."""
    variance = 25.0
    alpha, means = np.zeros((_EFFECTS, len(z))), np.zeros((_EFFECTS, len(z)))
    for effect in list(range(_EFFECTS)) * 25:
        residual = z - ld @ (means.sum(axis=0) - means[effect])
        log_bf = 0.5 * residual**2 * variance / (1 + variance)
        alpha[effect] = np.exp(log_bf - np.logaddexp.reduce(log_bf))
        means[effect] = alpha[effect] * residual * variance / (1 + variance)

    def is_pure(row: Floats) -> bool:
        order = np.argsort(-row)
        members = order[: np.searchsorted(np.cumsum(row[order]), 0.95) + 1]
        return bool(np.abs(ld[np.ix_(members, members)]).min() >= 0.5)

    return alpha[[is_pure(row) for row in alpha]]


def simulate_locus(number: int, seed: int) -> Iterator[tuple[str, pd.DataFrame]]:
    """One to three effects. Of these, 30% need not be common in every ancestry, and 15% act
    through one variant in EUR and through another in the rest."""
    random = np.random.default_rng([seed, number])
    pos, haplotypes = genotypes(int(random.integers(1, 2**31)))
    names = np.array([f"1:{number * 2 * _BASES + p + 1}:A:G" for p in pos])
    common = {name: np.abs(rows.mean(axis=1) - 0.5) <= 0.49 for name, rows in haplotypes.items()}
    anywhere, everywhere = (np.flatnonzero(f(list(common.values()), 0)) for f in (np.any, np.all))
    effects = {name: np.zeros(len(pos)) for name in SAMPLES}
    for _ in range(random.integers(1, 4)):
        variant = random.choice(anywhere if random.random() < 0.3 else everywhere)
        elsewhere = random.choice(everywhere) if random.random() < 0.15 else variant
        size = random.choice([-1, 1]) * random.uniform(0.035, 0.08)
        for name in SAMPLES:
            effects[name][variant if name == "eur" else elsewhere] = size

    for name, people in SAMPLES.items():
        kept, place = common[name], {"locus": f"L{number}"}
        rows = haplotypes[name][kept] - haplotypes[name][kept].mean(axis=1, keepdims=True)
        rows /= np.linalg.norm(rows, axis=1, keepdims=True)
        ld, effect = rows @ rows.T, effects[name][kept]
        z = np.sqrt(people) * ld @ effect + rows @ random.normal(size=rows.shape[1])
        causal = {"variant": names[kept][effect != 0], "ancestry": name.upper()}
        yield "causal", pd.DataFrame(place | causal)
        for signal, alpha in enumerate(fitted_signals(z, ld), 1):
            values = {"signal": signal, "variant": names[kept], "probability": alpha}
            yield name, pd.DataFrame(place | values)


def judged(pairs: pd.DataFrame, folder: Path) -> pd.DataFrame:
    """The pairs of real signals, with `same`. A signal's true variant is the causal one, in its
    ancestry, to which it gives most probability."""
    causal = pd.read_csv(folder / "causal.tsv", sep="\t")
    signals = pd.concat(
        pd.read_csv(folder / f"{name}.tsv.gz", sep="\t").assign(
            ancestry=name.upper(), analysis=name
        )
        for name in SAMPLES
    )
    keys = ["analysis", "locus", "signal"]
    true = signals.merge(causal).query(f"probability >= {_REAL}").sort_values("probability")
    true = true.drop_duplicates(keys, keep="last")[[*keys, "variant"]]
    pairs = pairs.dropna(subset="p_same").merge(true.add_suffix("_a")).merge(true.add_suffix("_b"))
    return pairs.assign(same=pairs.variant_a == pairs.variant_b)


def calibration(pairs: pd.DataFrame) -> pd.DataFrame:
    classes = pairs.groupby(pd.cut(pairs.p_same, CLASSES), observed=True)
    return classes.agg(pairs=("same", "size"), stated=("p_same", "mean"), observed=("same", "mean"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--loci", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=2)
    given = parser.parse_args()
    if not (given.folder / "causal.tsv").exists():
        given.folder.mkdir(exist_ok=True)
        tables = [table for n in range(given.loci) for table in simulate_locus(n, given.seed)]
        for name in (*SAMPLES, "causal"):
            path = given.folder / f"{name}.tsv{'.gz' * (name in SAMPLES)}"
            rows = pd.concat(table for kind, table in tables if kind == name)
            rows.to_csv(path, sep="\t", index=False, float_format="%.5g")

    warnings.simplefilter("ignore", RegistryWarning)
    with TemporaryDirectory() as scratch:
        registry = Registry(Path(scratch, "registry.duckdb"))
        for name in SAMPLES:
            file = given.folder / f"{name}.tsv.gz"
            registry.import_results(file, analysis=name, ancestry=name.upper(), build="GRCh38")
        compared = pd.concat(
            [registry.compare("eur", "afr", "eas"), registry.compare("afr", "eas")]
        )
        for name, pairs in (("compare", compared), ("overlaps", registry.overlaps())):
            print(name, calibration(judged(pairs, given.folder)).round(3), sep="\n")


if __name__ == "__main__":
    main()
