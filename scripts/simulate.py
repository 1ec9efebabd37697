"""Seeded, simulated fine-mapping results of any size, for benchmarks and tests at scale.

Each signal has a causal variant, a few close proxies and a long tail of weak LD. Most signals are
sharp and a quarter are diffuse. Analyses of one seed share their causal variants, but each drops
its own tenth of the variants, has its own LD and noise, and spells IDs in its own way.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

Floats = NDArray[np.float64]

SPELLINGS = ("chr{}_{}_{}_{}", "{}:{}:{}:{}")
_ROWS_AT_ONCE = 1_000_000
_INDEL_SHARE = 0.08
_DIFFUSE_SHARE = 0.25
_MEAN_GAP = 150


@dataclass(frozen=True)
class Shape:
    loci: int
    variants: int  # per locus and analysis
    signals: int = 0  # per locus; 0 gives single-causal PIPs

    @property
    def rows(self) -> int:
        return self.loci * self.variants * max(self.signals, 1)


def simulate_analysis(path: Path, shape: Shape, analysis: int = 0, seed: int = 1) -> Path:
    """Write one of our own tables, as TSV."""
    values = ["signal", "variant", "probability"] if shape.signals else ["variant", "pip"]
    with path.open("wb") as file:
        for index, rows in enumerate(simulate(shape, analysis, seed)):
            own = rows.with_columns(pip="probability").select("locus", *values)
            own.write_csv(file, separator="\t", include_header=index == 0)
    return path


def simulate(shape: Shape, analysis: int = 0, seed: int = 1) -> Iterator[pl.DataFrame]:
    """Whole loci at a time: `locus signal variant chrom pos ref alt z log_bf probability`."""
    step = max(1, _ROWS_AT_ONCE * shape.loci // shape.rows)
    for first in range(0, shape.loci, step):
        loci = np.arange(first, min(first + step, shape.loci))
        common, own = (np.random.default_rng([seed, first, n]) for n in (0, analysis + 1))
        pool = _variant_pool(loci, shape, common)
        width = len(pool) // len(loci)
        kept = np.sort(own.random((len(loci), width)).argsort(1)[:, : shape.variants], axis=1)
        variants = pool[(kept + width * np.arange(len(loci))[:, None]).ravel()].with_columns(
            variant=pl.format(SPELLINGS[analysis % len(SPELLINGS)], "chrom", "pos", "ref", "alt")
        )
        signals = []
        for signal in range(max(shape.signals, 1)):
            z = np.take_along_axis(_z_scores(len(loci), width, common, own), kept, 1)
            log_bf = 0.48 * z**2 - 1.6
            odds = np.exp(log_bf - log_bf.max(1, keepdims=True))
            columns = {"z": z, "log_bf": log_bf, "probability": odds / odds.sum(1, keepdims=True)}
            flat = (pl.Series(name, values.ravel()) for name, values in columns.items())
            signals.append(variants.with_columns(*flat, signal=signal + 1))
        yield pl.concat(signals).sort("locus", maintain_order=True)


def _variant_pool(
    loci: NDArray[np.int64], shape: Shape, random: np.random.Generator
) -> pl.DataFrame:
    width = shape.variants + -(-shape.variants // 9)
    per_chromosome, size = -(-shape.loci // 22), len(loci) * width
    starts = 10_000 + loci % per_chromosome * width * 2 * _MEAN_GAP
    ref = random.integers(0, 4, size)
    bases = pl.Series(list("ACGT"))
    tails = pl.Series(["".join(random.choice(list("ACGT"), n)) for n in random.geometric(0.4, 500)])
    inserted = bases[ref] + tails[random.integers(0, len(tails), size)]
    indel = pl.Series(random.random(size) < _INDEL_SHARE)
    return pl.DataFrame(
        {
            "locus": pl.Series([f"locus{n:06}" for n in loci])[np.arange(size) // width],
            "chrom": np.repeat(loci // per_chromosome + 1, width),
            "pos": (
                starts[:, None] + random.integers(1, 2 * _MEAN_GAP, (len(loci), width)).cumsum(1)
            ).ravel(),
            "ref": bases[ref],
            "alt": inserted.zip_with(indel, bases[(ref + random.integers(1, 4, size)) % 4]),
        }
    )


def _z_scores(
    loci: int, width: int, common: np.random.Generator, own: np.random.Generator
) -> Floats:
    """Around a causal variant that all analyses share."""
    column = (loci, 1)
    diffuse = common.random(column) < _DIFFUSE_SHARE
    strength = np.where(diffuse, common.uniform(4.5, 5.5, column), common.uniform(6, 14, column))
    distance = np.abs(np.arange(width) - common.integers(0, width, column))
    block = common.lognormal(4.5, 0.9, column) * own.uniform(0.5, 1.5, column)
    in_block = common.random((loci, width)) < np.exp(-distance / block)
    r = np.where(in_block, 1 - own.beta(0.6, 6, in_block.shape), own.beta(1, 8, in_block.shape))
    r[distance == 0] = 1
    scores: Floats = strength * r + np.sqrt(1 - r**2) * own.normal(size=r.shape)
    return scores
