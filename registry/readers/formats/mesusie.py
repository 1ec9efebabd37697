"""MESuSiE: the R6 object of `meSuSie_core()`, or its fields saved as a list."""

from itertools import combinations
from typing import Any

import numpy as np

from registry.arrays import Floats
from registry.model.records import Batch, Labels
from registry.readers.contract import ReadOptions
from registry.readers.files.r_values import RList, RValue, RVector
from registry.readers.files.source import Source
from registry.readers.formats._populations import ancestry_labels
from registry.readers.formats._r_fits import RTool, in_order_of, stored_sets
from registry.readers.formats._single_effects import NO_SETS, UNUSED_VARIANCE, SingleEffects

# meSuSie_core() stops once its objective gains less than this.
_TOLERANCE = 0.001


def _is_fit(value: RValue) -> bool:
    return isinstance(value, RList) and bool(
        value.part("alpha").values and value.vector("pip_config")
    )


class _Fit:
    """Its matrices have a row for each variant and a column for each combination of ancestries."""

    def __init__(self, fit: RList, source: Source, options: ReadOptions) -> None:
        self._fit, self._source = fit, source
        self._alpha = _stacked(fit.part("alpha"))
        shares: Any = fit.get("pip_config")
        self._pip_config: Floats = shares.reals().reshape(self._alpha.shape[1:])
        pip, first = fit.vector("pip"), fit.part("alpha").values[0]
        assert isinstance(first, RVector)
        self.names = first.dimension_names[0] or (pip.dimension_names[0] if pip else None)
        if self.names and shares.dimension_names[0]:
            by_column = RVector(self._pip_config.T, shares.dimension_names[::-1])
            self._pip_config = in_order_of(self.names, by_column).T
        count = self._alpha.shape[2].bit_length()
        if self._alpha.shape[2] != 2**count - 1:
            raise ValueError("alpha does not have a column for each combination of ancestries")
        # Columns are named like EUR_AFR, but a name may hold an underscore, so use the single ones.
        given = ancestry_labels(count, source, options, "MESuSiE")
        ancestries = (shares.dimension_names[-1] or given)[:count]
        self._combinations = [
            ",".join(chosen)
            for size in range(1, count + 1)
            for chosen in combinations(ancestries, size)
        ]

    def __len__(self) -> int:
        return int(self._alpha.shape[1])

    def batch(self, results: dict[str, Any], variants: dict[str, Any]) -> Batch:
        effects = self._effects()
        used, width = np.flatnonzero(effects.used), len(self._combinations)
        is_largest = effects.pip is not None and np.allclose(effects.pip, effects.alpha.max(axis=0))
        described = {
            "pip_definition": "largest alpha among the effects, as MESuSiE gives it"
            if is_largest
            else "1 - prod(1 - alpha) over effects",
            "prior": f"susie:L={len(self._alpha)}",
        }
        return Batch.of(
            labels=Labels(method="MESuSiE", model="multi"),
            notes=[f"{self._source}: {NO_SETS}"] if effects.sets is None else [],
            **effects.tables(results | described, variants),
            ancestry_variants={
                "variant": np.repeat(np.arange(len(self)), width),
                "ancestry": self._combinations * len(self),
                "pip": self._pip_config.ravel(),
            },
            ancestry_signals={
                "number": np.repeat(used + 1, width),
                "ancestry": self._combinations * len(used),
                "measure": "sharing",
                "probability": np.minimum(self._alpha[used].sum(axis=1), 1).ravel(),
            },
        )

    def _effects(self) -> SingleEffects:
        fit = self._fit
        pip, prior, sets = fit.vector("pip"), fit.vector("pi"), fit.part("cs")
        used = np.ones(len(self._alpha), bool)
        if fit.part("V").values:
            variances = np.diagonal(_stacked(fit.part("V")), axis1=1, axis2=2)
            used = variances.max(axis=1) > UNUSED_VARIANCE
        weights = log_bf = effect_log_bf = None
        if prior is not None:
            priors = prior.reals().reshape(self._alpha.shape[1:])
            weights = priors.sum(axis=1)
            if fit.part("lbf_variable").values:
                log_bf, effect_log_bf = _log_bayes_factors(
                    _stacked(fit.part("lbf_variable")), priors
                )
        return SingleEffects(
            alpha=np.minimum(self._alpha.sum(axis=2), 1),
            used=used,
            sets=stored_sets(sets, self.names) if sets.values else None,
            level=sets.scalar("requested_coverage"),
            pip=in_order_of(self.names, pip) if pip else None,
            weights=weights,
            log_bf=log_bf,
            effect_log_bf=effect_log_bf,
            converged=self._converged(),
        )

    def _converged(self) -> bool:
        objective = self._fit.vector("ELBO")
        reached = objective.reals() if objective else np.empty(0)
        reached = reached[np.isfinite(reached)]
        return len(reached) < 2 or bool(reached[-1] - reached[-2] < _TOLERANCE)


def _stacked(matrices: RList) -> Floats:
    parts: list[Any] = matrices.values
    return np.stack([part.reals() for part in parts])


def _log_bayes_factors(by_combination: Floats, priors: Floats) -> tuple[Floats, Floats]:
    """Of each variant in each effect, and of each effect: averages under the prior."""
    with np.errstate(divide="ignore", invalid="ignore"):
        weighted = np.logaddexp.reduce(by_combination + np.log(priors / priors.sum()), axis=2)
        per_variant = weighted - np.log(priors.sum(axis=1) / priors.sum())
    return per_variant, np.logaddexp.reduce(weighted, axis=1)


FORMAT = RTool("MESuSiE", ["pip_config"], _is_fit, _Fit).format()
