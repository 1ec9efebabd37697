"""Simulated enhancers and genes for the demo's loci."""

from collections.abc import Iterator

import numpy as np

from registry.demo.simulation import Locus

# The chance that an enhancer covers a causal variant, and any other.
_ON_CAUSAL, _ON_OTHERS = 0.7, 0.08
_HALF_WIDTH = 80
_GENE_LENGTH = 30_000


def annotation_files(loci: list[Locus]) -> Iterator[tuple[str, str, bytes, str]]:
    """Each annotation's name, its file's name and content, and what that holds."""
    random, enhancers, genes = np.random.default_rng(0), [], []
    for number, locus in enumerate(loci, 1):
        chrom = locus.variants[0].split(":")[0]
        positions = np.array([int(variant.split(":")[1]) for variant in locus.variants])
        chances = np.full(len(positions), _ON_OTHERS)
        chances[locus.causal] = _ON_CAUSAL
        for pos in positions[random.random(len(positions)) < chances]:
            enhancers.append(f"chr{chrom}\t{pos - _HALF_WIDTH}\t{pos + _HALF_WIDTH}\n")
        for letter, start in zip(
            "AB", np.quantile(positions, [0.25, 0.7]).astype(int), strict=True
        ):
            place = f"chr{chrom}\tsimulated\tgene\t{start}\t{start + _GENE_LENGTH}"
            genes.append(f'{place}\t.\t+\t.\tgene_id "SIM{number}{letter}";\n')
    yield "enhancers", "enhancers.bed", "".join(enhancers).encode(), "simulated enhancers"
    yield "genes", "genes.gtf", "".join(genes).encode(), "simulated genes"
