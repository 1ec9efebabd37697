"""susieR fits saved with saveRDS() or save(). Checked on 0.12.35, 0.14.2 and 0.16.5."""

from dataclasses import replace
from typing import Any

import numpy as np

from registry.arrays import Floats, Integers
from registry.model.records import Batch, Labels
from registry.readers.contract import Format
from registry.readers.files.r_objects import mentions
from registry.readers.files.r_values import RList, RValue
from registry.readers.files.source import Source
from registry.readers.formats._r_fits import RTool, in_order_of, stored_sets
from registry.readers.formats._single_effects import (
    NO_SETS,
    UNUSED_VARIANCE,
    SingleEffects,
    StoredSet,
    smallest_set,
)
from registry.thresholds import DEFAULT_LEVEL, ROUNDING_TOLERANCE

# What pecotmr calls the fits that it holds, in its older and its current layout.
PECOTMR_WORDS = ("susie_result_trimmed", "susieFit")


def is_fit(value: RValue) -> bool:
    if not isinstance(value, RList) or not value.names or "V" not in value.names:
        return False
    alpha = value.get("alpha")
    return not isinstance(alpha, RList | None) and alpha.values.ndim == 2


class SusieFit:
    def __init__(
        self, fit: RList, source: Source, names: list[str] | None = None, trimmed: bool = False
    ) -> None:
        """`trimmed` says that the rows of unused effects may have been dropped."""
        self._fit, self._source = fit, source
        alpha: Any = fit.get("alpha")
        self._alpha: Floats = alpha.reals()
        self._null_index = int(fit.scalar("null_index") or 0)
        self._columns = np.flatnonzero(np.arange(self._alpha.shape[1]) != self._null_index - 1)
        pip = fit.vector("pip")
        names = alpha.dimension_names[1] or names or (pip.dimension_names[-1] if pip else None)
        if names and len(names) != len(self):
            if len(names) != self._alpha.shape[1]:
                raise ValueError(f"it has {len(names):,} names for {len(self):,} variants")
            names = [names[column] for column in self._columns]
        self.names: list[str] | None = names or None
        self._limit = fit.scalar("max_L") or (None if trimmed else len(self._alpha))

    def __len__(self) -> int:
        return len(self._columns)

    def batch(self, results: dict[str, Any], variants: dict[str, Any]) -> Batch:
        effects = self._effects()
        weight = "" if effects.active is None else "c_hat x "
        described = {
            "pip_definition": f"1 - prod(1 - {weight}alpha) over effects with V > 1e-9",
            "prior": f"susie:L={int(self._limit)}" if self._limit else None,
        }
        unfiltered = f"{self._source}: {NO_SETS} To filter them, run susie_get_cs() with LD."
        return Batch.of(
            labels=Labels(method="susieR", model="multi"),
            notes=[unfiltered] if effects.sets is None else [],
            **effects.tables(results | described, variants),
        )

    def _effects(self) -> SingleEffects:
        fit = self._fit
        sets, level = self._sets(fit.part("sets")), fit.scalar("sets", "requested_coverage")
        others = [
            one
            for secondary in fit.part("sets_secondary").values
            if isinstance(secondary, RList)
            for one in self._sets(secondary.part("sets"))
            if one.level not in (level, None)
        ]
        rows = self._rows_of_effects([*sets, *others])
        converged = (fit.scalar("converged"), fit.scalar("convergence", "converged"))
        return SingleEffects(
            alpha=self._alpha[:, self._columns],
            used=self._variances() > UNUSED_VARIANCE,
            sets=[replace(s, row=rows[s.row]) for s in sets] if fit.part("sets").values else None,
            level=level,
            sets_at_other_levels=[replace(one, row=rows[one.row]) for one in others],
            numbers=_numbers(rows, len(self._alpha)),
            pip=self._per_variant("pip"),
            weights=self._per_variant("pi"),
            log_bf=self._per_variant("lbf_variable"),
            effect_log_bf=self._per_effect("lbf"),
            null_mass=self._alpha[:, self._null_index - 1] if self._null_index else None,
            active=self._per_effect("c_hat"),
            converged=False not in converged,
        )

    def _variances(self) -> Floats:
        variances = self._fit.vector("V")
        if variances is None:
            # pecotmr keeps no V for some methods, whose rows are all in use.
            return np.ones(len(self._alpha))
        if np.isnan(variances.reals()).any():
            raise ValueError("V holds NA")
        return np.broadcast_to(variances.reals(), len(self._alpha))

    def _per_effect(self, name: str) -> Floats | None:
        part = self._fit.vector(name)
        return part.reals().reshape(len(self._alpha)) if part else None

    def _per_variant(self, name: str) -> Floats | None:
        part = self._fit.vector(name)
        if part is None:
            return None
        values = in_order_of(self.names, part)
        if values.shape[-1] == self._alpha.shape[1]:
            values = values[..., self._columns]
        if values.shape not in ((len(self),), (len(self._alpha), len(self))):
            raise ValueError(f"{name} does not have the size of alpha")
        return values

    def _sets(self, sets: RList) -> list[StoredSet]:
        """Without the null, which is the last column."""
        found = stored_sets(sets, self.names)
        found = [replace(s, columns=s.columns[s.columns != self._null_index - 1]) for s in found]
        return [one for one in found if len(one.columns)]

    def _rows_of_effects(self, sets: list[StoredSet]) -> dict[int, int]:
        """pecotmr drops the rows of unused effects, but its sets keep their names: L3 may be
        the second row. So each set goes to the first row left that gives exactly its members."""
        by_effect = {one.row: one for one in reversed(sets)}
        if self._limit == len(self._alpha):
            if max(by_effect, default=-1) >= len(self._alpha):
                raise ValueError(f"it has a set L{max(by_effect) + 1}, but no such row of alpha")
            return {effect: effect for effect in by_effect}
        rows: dict[int, int] = {}
        first_free = dropped = 0
        for effect, one in sorted(by_effect.items()):
            possible = range(first_free, min(effect - dropped + 1, len(self._alpha)))
            members = frozenset(one.columns.tolist())
            needed = (one.level or DEFAULT_LEVEL) - ROUNDING_TOLERANCE
            fitting = [r for r in possible if smallest_set(self._alpha[r], one.level) == members]
            fitting += [r for r in possible if self._alpha[r, one.columns].sum() >= needed]
            if not fitting:
                raise ValueError(f"no row of alpha gives the set L{effect + 1}")
            rows[effect] = fitting[0]
            first_free, dropped = fitting[0] + 1, effect - fitting[0]
        return rows


def _numbers(rows_of_effects: dict[int, int], count: int) -> Integers:
    """A row that has no set takes the number after that of the row above."""
    dropped = np.zeros(count, np.int64)
    for effect, row in rows_of_effects.items():
        dropped[row:] = effect - row
    return np.arange(1, count + 1) + dropped


def _recognises(source: Source) -> bool:
    if not mentions(source, "alpha") or any(mentions(source, word) for word in PECOTMR_WORDS):
        return False
    # Of the known tools only susieR writes all these, and parsing every file twice is slow.
    plain = mentions(source, "mu2", "sigma2", "null_index", "niter")
    return plain or _TOOL.recognises(source)


_TOOL = RTool("susieR", ["alpha"], is_fit, lambda fit, source, _: SusieFit(fit, source))
FORMAT = Format("susier", _recognises, _TOOL.read)
