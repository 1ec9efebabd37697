"""XMAP: the list that `XMAP()` or `XMAP_i()` returns, whose `gamma` is effects x variants."""

from typing import Any

import numpy as np

from registry.model.records import Batch, Labels
from registry.readers.contract import ReadOptions
from registry.readers.files.r_values import RList, RValue
from registry.readers.files.source import Source
from registry.readers.formats._r_fits import RTool, in_order_of, stored_sets
from registry.readers.formats._single_effects import NO_SETS, SingleEffects, smallest_set
from registry.thresholds import SUM_TOLERANCE

# XMAP_i() keeps the effects that are specific to a population apart from the shared ones.
_EFFECTS = ("gamma", "tgamma1", "tgamma2")
# XMAP never switches an effect off. One that found nothing is spread over the region.
_NOISE_SHARE, _NOISE_SIZE = 0.5, 10


def _is_fit(value: RValue) -> bool:
    gamma = value.vector("gamma") if isinstance(value, RList) else None
    if gamma is None or gamma.values.ndim != 2 or gamma.is_text:
        return False
    return not (np.abs(gamma.reals().sum(axis=1) - 1) > SUM_TOLERANCE).any()


class _Fit:
    def __init__(self, fit: RList, source: Source, options: ReadOptions) -> None:
        self._fit, self._source = fit, source
        matrices = [matrix for name in _EFFECTS if (matrix := fit.vector(name))]
        self.names = matrices[0].dimension_names[1]
        self._alpha = np.concatenate([in_order_of(self.names, matrix) for matrix in matrices])

    def __len__(self) -> int:
        return int(self._alpha.shape[1])

    def batch(self, results: dict[str, Any], variants: dict[str, Any]) -> Batch:
        sets, weights = self._fit.part("sets"), self._fit.vector("prior_weights")
        sizes = np.array([len(smallest_set(row, None)) for row in self._alpha])
        effects = SingleEffects(
            alpha=self._alpha,
            used=np.ones(len(self._alpha), bool),
            sets=stored_sets(sets, self.names) if sets.values else None,
            level=sets.scalar("requested_coverage"),
            weights=in_order_of(self.names, weights).reshape(len(self)) if weights else None,
            noise=sizes > max(_NOISE_SHARE * len(self), _NOISE_SIZE),
        )
        described = {
            "pip_definition": "all effects",
            "pip_counts_discarded": True,
            "prior": f"susie:L={len(self._alpha)}",
        }
        unfiltered = (
            f"{self._source}: {NO_SETS} To filter them, run fit$sets <- get_CS(fit, Xcorr = R) "
            "before you save the fit."
        )
        return Batch.of(
            labels=Labels(method="XMAP", model="multi"),
            notes=[unfiltered] if effects.sets is None else [],
            **effects.tables(results | described, variants),
        )


FORMAT = RTool("XMAP", ["gamma"], _is_fit, _Fit).format()
