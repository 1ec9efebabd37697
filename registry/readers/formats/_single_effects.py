"""A fit that is a sum of single effects, as susieR, MESuSiE, XMAP and MultiSuSiE return."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from registry.arrays import Booleans, Floats, Integers, nullable
from registry.thresholds import DEFAULT_LEVEL

# The tools' own bound on the prior variance of an effect in use.
UNUSED_VARIANCE = 1e-9
NO_SETS = (
    "the fit has no sets, so purity is unknown and an effect that is only noise may count as a "
    "signal."
)


@dataclass(frozen=True)
class StoredSet:
    row: int  # of alpha
    columns: Integers
    level: float | None
    purity: float | None = None


@dataclass(frozen=True)
class SingleEffects:
    """Matrices have a row for each effect and a column for each variant."""

    alpha: Floats
    used: Booleans
    # The sets that passed the tool's filters; None if it applied none.
    sets: list[StoredSet] | None
    level: float | None = None
    sets_at_other_levels: list[StoredSet] = field(default_factory=list)
    numbers: Integers | None = None  # the tool's own, where rows were dropped
    pip: Floats | None = None
    weights: Floats | None = None
    log_bf: Floats | None = None
    effect_log_bf: Floats | None = None
    null_mass: Floats | None = None
    active: Floats | None = None  # the probability that each effect exists at all
    noise: Booleans | None = None  # effects to discard where there are no sets
    converged: bool = True

    def tables(self, results: dict[str, Any], variants: dict[str, Any]) -> dict[str, Any]:
        """The tables of a batch, given the columns that only the tool's reader knows."""
        count, width = self.alpha.shape
        if np.isnan(self.alpha).any() or (self.pip is not None and np.isnan(self.pip).any()):
            raise ValueError("its probabilities hold NA")
        if self.pip is not None and len(self.pip) != width:
            raise ValueError(f"it has {len(self.pip):,} PIPs for {width:,} variants")
        sets = [*(self.sets or []), *self.sets_at_other_levels]
        if any(((one.columns < 0) | (one.columns >= width)).any() for one in sets):
            raise ValueError("a set names a variant that the fit lacks")
        used = np.flatnonzero(self.used)
        numbers = np.arange(1, count + 1) if self.numbers is None else self.numbers
        purity = {one.row: one.purity for one in self.sets or []}
        discarded = self._reasons_to_discard(used)
        status = "ok" if None in discarded else "no_signal"

        def of_used(values: Floats | None, scale: float = 1) -> Any:
            return None if values is None else nullable(values[used].ravel() / scale)

        return {
            "results": {
                "status": status if self.converged else "not_converged",
                "candidates": width,
                "members_only": False,
                "independent_effects": True,
                "flags": "purity_unknown" if self.sets is None else None,
                **results,
            },
            "variants": {**variants, "pip": self._pips(), "weight": self._unequal_weights()},
            "signals": {
                "number": numbers[used],
                "discarded": discarded,
                "purity": [purity.get(row) for row in used.tolist()],
                "log10_bf": of_used(self.effect_log_bf, math.log(10)),
                "null_mass": of_used(self.null_mass),
                "active_probability": of_used(self.active),
            },
            "signal_probabilities": {
                "signal": np.repeat(np.arange(len(used)), width),
                "variant": np.tile(np.arange(width), len(used)),
                "probability": self.alpha[used].ravel(),
                "log_bf": of_used(self.log_bf),
            },
            "reported_sets": {
                "number": [numbers[one.row] for one in sets],
                "level": [one.level for one in sets],
                "purity": [one.purity for one in sets],
            },
            "reported_members": {
                "set": np.repeat(np.arange(len(sets)), [len(one.columns) for one in sets]),
                "variant": [column for one in sets for column in one.columns.tolist()],
                "probability": [p for one in sets for p in self.alpha[one.row, one.columns]],
            },
        }

    def _pips(self) -> Floats:
        if self.pip is not None:
            return self.pip
        alpha = self.alpha if self.active is None else self.alpha * self.active[:, None]
        return np.asarray(1 - np.prod(1 - alpha[self.used], axis=0))

    def _unequal_weights(self) -> Floats | None:
        if self.weights is None or np.allclose(self.weights, self.weights[0], rtol=1e-12, atol=0):
            return None
        return self.weights

    def _reasons_to_discard(self, used: Integers) -> list[str | None]:
        """A fit does not say why it dropped an effect, so rebuild the set that it judged."""
        reported = {one.row: frozenset(one.columns.tolist()) for one in self.sets or []}
        kept = set(reported.values())
        width = self.alpha.shape[1]
        reasons: list[str | None] = []
        for row in used.tolist():
            null = [] if self.null_mass is None else [self.null_mass[row]]
            members = smallest_set(np.append(self.alpha[row], null), self.level)
            if row in reported:
                reasons.append(None)
            elif members in kept:
                reasons.append("duplicate")
            elif width in members or (self.noise is not None and self.noise[row]):
                reasons.append("null")
            elif self.sets is not None:
                reasons.append("impure")
            else:
                reasons.append(None)
                kept.add(members)
        return reasons


def smallest_set(alpha: Floats, level: float | None) -> frozenset[int]:
    """By susieR's rule, which the other tools copy."""
    order = np.argsort(-alpha, kind="stable")
    size = 1 + np.count_nonzero(np.cumsum(alpha[order]) < (level or DEFAULT_LEVEL))
    return frozenset(order[:size].tolist())
