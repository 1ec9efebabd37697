"""Fine-mapping of the simulated statistics, in the tables that `import` reads."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pyarrow as pa

from registry.arrays import Floats
from registry.demo.simulation import Locus, Statistics

MAX_EFFECTS = 3
_EFFECT_VARIANCE = 0.04**2  # of a standardised genotype's effect, in trait SDs
_SWEEPS = 30
_MIN_LOG_BF = np.log(20)


def signal_table(locus: Locus, ancestries: Sequence[str]) -> pa.Table:
    """A sum of single effects (Wang et al. 2020) on the variants that all these ancestries have.

    Ancestries share each effect's variant but not its size, so their Bayes factors multiply.
    """
    cohorts = [locus.cohorts[ancestry] for ancestry in ancestries]
    kept = np.flatnonzero(np.all([cohort.analysed for cohort in cohorts], axis=0))
    z = np.array([cohort.z[kept] for cohort in cohorts])
    ld = np.array([cohort.ld[np.ix_(kept, kept)] for cohort in cohorts])
    variance = np.array([[cohort.n * _EFFECT_VARIANCE] for cohort in cohorts])
    shrinkage = variance / (1 + variance)

    log_bfs = np.zeros((MAX_EFFECTS, len(kept)))
    means = np.zeros((MAX_EFFECTS, *z.shape))
    for effect in list(range(MAX_EFFECTS)) * _SWEEPS:
        residual = z - np.einsum("aij,aj->ai", ld, means.sum(axis=0) - means[effect])
        log_bfs[effect] = 0.5 * (shrinkage * residual**2 - np.log1p(variance)).sum(axis=0)
        means[effect] = _is_signal(log_bfs[effect]) * _alpha(log_bfs[effect]) * shrinkage * residual

    found = [log_bf for log_bf in log_bfs if _is_signal(log_bf)]
    return pa.table(
        {
            "locus": [locus.name] * len(kept) * len(found),
            "signal": np.repeat(np.arange(len(found)) + 1, len(kept)),
            "variant": [locus.variants[index] for index in kept] * len(found),
            "probability": _printed(np.concatenate(list(map(_alpha, found)))),
            "log_bf": _printed(np.concatenate(found)),
        }
    )


def configuration_table(locus: Locus, cohort: Statistics) -> pa.Table:
    """The Bayes factor of every configuration of up to MAX_EFFECTS variants."""
    variance = cohort.n * _EFFECT_VARIANCE
    names, log_bfs = ["NULL"], [np.zeros(1)]
    for size in range(1, MAX_EFFECTS + 1):
        members = np.array(list(combinations(np.flatnonzero(cohort.analysed), size)))
        z = cohort.z[members]
        precision = np.eye(size) / variance + cohort.ld[members[:, :, None], members[:, None, :]]
        fit = (z * np.linalg.solve(precision, z[..., None])[..., 0]).sum(axis=1)
        log_bfs.append(0.5 * (fit - np.linalg.slogdet(variance * precision)[1]))
        names += [",".join(locus.variants[index] for index in row) for row in members]
    return pa.table(
        {
            "locus": [locus.name] * len(names),
            "configuration": names,
            "log10_bf": _printed(np.concatenate(log_bfs) / np.log(10)),
        }
    )


def _is_signal(log_bf: Floats) -> bool:
    return bool(np.logaddexp.reduce(log_bf) - np.log(len(log_bf)) > _MIN_LOG_BF)


def _alpha(log_bf: Floats) -> Floats:
    return np.asarray(np.exp(log_bf - np.logaddexp.reduce(log_bf)))


def _printed(values: Floats) -> Floats:
    """To seven digits, so that the files' checksums do not hang on a processor's last bits."""
    return np.char.mod("%.7g", values).astype(np.float64)
