"""One susieR fit, as `rdata` returns it, as a batch."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from registry.arrays import Floats, Integers, nullable
from registry.errors import bad_input
from registry.model.records import Batch, Labels
from registry.thresholds import DEFAULT_LEVEL

# susieR's own bound on the prior variance of an effect in use.
_UNUSED_VARIANCE = 1e-9


def is_fit(value: Any) -> bool:
    return isinstance(value, dict) and "V" in value and np.ndim(value.get("alpha", 0)) == 2


class SusieFit:
    def __init__(self, fit: dict[str, Any], path: Path) -> None:
        self._fit, self._path = fit, path
        self._alpha = _reals(fit["alpha"])
        effects, columns = self._alpha.shape
        null_index = int(_first(fit.get("null_index"), 0))
        self._null = null_index - 1 if null_index else None
        self._columns = np.flatnonzero(np.arange(columns) != null_index - 1)
        variances = np.broadcast_to(_reals(fit["V"]), effects)
        if np.isnan(variances).any() or np.isnan(self._alpha).any():
            raise bad_input(path, None, "the fit's alpha or V holds NA. Run susieR again.")
        self._used = np.flatnonzero(variances > _UNUSED_VARIANCE)
        self._sets = fit.get("sets") or {}
        self._level = float(_first(self._sets.get("requested_coverage"), math.nan))

    def __len__(self) -> int:
        return len(self._columns)

    @property
    def names(self) -> list[str] | None:
        for part in (self._fit["alpha"], self._fit.get("pip")):
            if part is not None and hasattr(part, "dims") and part.dims[-1] in part.coords:
                names = np.asarray(part.coords[part.dims[-1]]).astype(str)
                return list(names if len(names) == len(self) else names[self._columns])
        return None

    def batch(self, locus: str, identities: dict[str, Any], notes: list[str]) -> Batch:
        used, reported = self._used, self._reported()
        purity = self._purity()
        discarded = self._discarded(reported)
        if not self._sets:
            notes = [
                *notes,
                f"{self._path}: the fit for {locus} has no `sets`, so purity is unknown and every "
                "effect in use counts as a signal. To filter them, run susie_get_cs() with LD.",
            ]
        status = "ok" if None in discarded else "no_signal"
        members = [
            (index, effect, column)
            for index, (effect, columns) in enumerate(reported.items())
            for column in columns
        ]
        sets, effects, columns = np.array(members, np.int64).reshape(-1, 3).T
        return Batch.of(
            labels=Labels(method="susieR", model="multi"),
            notes=notes,
            results={
                "locus": locus,
                "file": str(self._path),
                "status": status if _first(self._fit.get("converged"), True) else "not_converged",
                "candidates": len(self),
                "members_only": False,
                "pip_definition": "1 - prod(1 - alpha) over effects with V > 1e-9",
                "independent_effects": True,
                "prior": f"susie:L={len(self._alpha)}",
            },
            variants={**identities, "pip": self._pips(), "weight": self._weights()},
            signals={
                "number": used + 1,
                "discarded": discarded,
                "purity": [purity.get(effect) for effect in used.tolist()],
                "log10_bf": nullable(self._optional("lbf", 1)[used] / math.log(10)),
                "null_mass": None if self._null is None else self._alpha[used, self._null],
            },
            signal_probabilities={
                "signal": np.repeat(np.arange(len(used)), len(self)),
                "variant": np.tile(np.arange(len(self)), len(used)),
                "probability": self._per_variant(self._alpha),
                "log_bf": nullable(self._per_variant(self._optional("lbf_variable", 2))),
            },
            reported_sets={
                "number": [effect + 1 for effect in reported],
                "level": nullable(np.full(len(reported), self._level)),
                "purity": [purity.get(effect) for effect in reported],
            },
            reported_members={
                "set": sets,
                "variant": np.searchsorted(self._columns, columns),
                "probability": self._alpha[effects, columns],
            },
        )

    def _per_variant(self, matrix: Floats) -> Floats:
        return matrix[np.ix_(self._used, self._columns)].ravel()

    def _optional(self, name: str, dimensions: int) -> Floats:
        shape = self._alpha.shape[:dimensions]
        part = self._fit.get(name)
        return np.full(shape, np.nan) if part is None else _reals(part).reshape(shape)

    def _pips(self) -> Floats:
        if self._fit.get("pip") is None:
            return np.asarray(1 - np.prod(1 - self._alpha[self._used], axis=0)[self._columns])
        pips = _reals(self._fit["pip"])
        if np.isnan(pips).any():
            raise bad_input(self._path, None, "the fit's pip holds NA. Run susieR again.")
        return pips if len(pips) == len(self) else pips.reshape(self._alpha.shape[1])[self._columns]

    def _weights(self) -> Floats | None:
        if self._fit.get("pi") is None:
            return None
        weights = _reals(self._fit["pi"])[self._columns]
        return None if np.allclose(weights, weights[0], rtol=1e-12, atol=0) else weights

    def _set_effects(self) -> list[int]:
        sets = self._sets.get("cs") or {}
        if isinstance(sets, dict):
            return [int(name.removeprefix("L")) - 1 for name in sets]
        return [int(effect) - 1 for effect in self._sets["cs_index"]]

    def _reported(self) -> dict[int, Integers]:
        """The columns in each stored set, by effect, without the null column."""
        sets = self._sets.get("cs") or {}
        lists = sets.values() if isinstance(sets, dict) else sets
        reported = {
            effect: np.setdiff1d(np.asarray(columns, np.int64) - 1, [self._null or -1])
            for effect, columns in zip(self._set_effects(), lists, strict=True)
        }
        return {effect: reported[effect] for effect in sorted(reported) if len(reported[effect])}

    def _purity(self) -> dict[int, float]:
        purity = self._sets.get("purity")
        for name, power in (("min.abs.corr", 1.0), ("min.sq.corr", 0.5)):
            if purity is not None and name in purity:
                pairs = zip(self._set_effects(), _reals(purity[name]), strict=True)
                return {effect: float(value**power) for effect, value in pairs if value >= 0}
        return {}

    def _discarded(self, reported: dict[int, Integers]) -> list[str | None]:
        """The fit does not say why it dropped an effect, so rebuild the set that it judged."""
        level = DEFAULT_LEVEL if math.isnan(self._level) else self._level
        kept = [frozenset(columns.tolist()) for columns in reported.values()]
        reasons: list[str | None] = []
        for effect in self._used:
            order = np.argsort(-self._alpha[effect], kind="stable")
            size = 1 + np.count_nonzero(np.cumsum(self._alpha[effect, order]) < level)
            members = frozenset(order[:size].tolist())
            if effect in reported:
                reasons.append(None)
            elif members in kept:
                reasons.append("duplicate")
            elif self._null in members:
                reasons.append("null")
            elif self._sets:
                reasons.append("impure")
            else:
                reasons.append(None)
                kept.append(members)
        return reasons


def _reals(part: Any) -> Floats:
    return np.asarray(np.ma.filled(np.ma.asarray(part, np.float64), np.nan))


def _first(part: Any, default: Any) -> Any:
    """R has no scalars, only vectors of one."""
    return default if part is None else np.asarray(part).flat[0]
