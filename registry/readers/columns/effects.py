"""From columns of set numbers and of single effects to reported sets and signals.

Everything here takes the rows of many results at once. `result` numbers each row's result from 0.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from registry.arrays import (
    Booleans,
    Floats,
    Integers,
    floats,
    groups_of,
    integers,
    offsets_of,
    rows_in,
    with_columns,
)
from registry.model.records import COLUMNS
from registry.readers.files.tabular import Column, Table, number
from registry.thresholds import SUM_FLAG_TOLERANCE, SUM_TOLERANCE

Tables = dict[str, Any]  # keyword arguments of `Batch.of`

# SuSiE gives an effect of no prior variance the same Bayes factor, 1, at every variant.
_FLAT_LOG_BF = 1e-6
_FLAT_ALPHA = 1e-12


def reported_sets(
    rows: pa.Table,
    numbers: Integers,
    level: float | None,
    *,
    result: Integers | None = None,
    variant: Integers | None = None,
    probability: pa.Array | None = None,
) -> Tables:
    """A set for each positive number in each result; 0 and -1 mean no set.

    `rows` has `line`, and may have the set's `purity` and `stated_size` beside each member.
    They are the batch's variants, unless `variant` says which those are.
    """
    result = np.zeros(len(rows), np.int64) if result is None else result
    listed = np.flatnonzero(numbers > 0)
    keys = result[listed] * (numbers.max(initial=0) + 1) + numbers[listed]
    _, firsts, sets = np.unique(keys, return_index=True, return_inverse=True)
    firsts = listed[firsts]
    described = {"purity", "stated_size"} & set(rows.column_names)
    return {
        "reported_sets": _table(
            "reported_sets",
            result=result[firsts],
            number=numbers[firsts],
            level=pa.repeat(pa.scalar(level, pa.float64()), len(firsts)),
            **{name: rows[name].take(firsts) for name in described},
        ),
        "reported_members": _table(
            "reported_members",
            set=sets,
            variant=listed if variant is None else variant[listed],
            line=rows["line"].take(listed),
            **({} if probability is None else {"probability": probability.take(listed)}),
        ),
    }


def locus_wide(sets: Tables) -> Tables:
    """The same sets without numbers, where each stands for its locus and not for a signal."""
    return {**sets, "reported_sets": sets["reported_sets"].drop_columns("number")}


def at_both_levels(first: Tables, second: Tables) -> Tables:
    members = second["reported_members"]
    moved = integers(members["set"]) + len(first["reported_sets"])
    second = {**second, "reported_members": with_columns(members, set=pa.array(moved, pa.int32()))}
    return {
        name: pa.concat_tables([first[name], second[name]], promote_options="default")
        for name in first
    }


def member_signals(sets: Tables) -> Tables:
    """A signal for each set, where the values beside the members are per-signal probabilities."""
    kept = [n for n in sets["reported_sets"].column_names if n in COLUMNS["signals"]]
    return {
        "signals": sets["reported_sets"].select(kept),
        "signal_probabilities": sets["reported_members"].rename_columns({"set": "signal"}),
    }


def numbered_columns(table: Table, prefix: str) -> dict[str, Column]:
    """Such as alpha1 to alpha10, but not a bare alpha."""
    pattern = re.compile(rf"{prefix}[1-9]\d*")
    return {name: number(name) for name in table.names if pattern.fullmatch(name)}


@dataclass(frozen=True)
class Effects:
    """Single effects over rows sorted by result. A matrix has a row for each effect."""

    offsets: Integers
    numbers: Integers
    alpha: Floats | None
    log_bf: Floats | None  # natural log

    @classmethod
    def of(cls, rows: pa.Table, result: Integers | None = None) -> "Effects":
        """From the columns alphaN and lbf_variableN, of which one kind may be absent."""
        matches = (re.fullmatch(r"(?:alpha|lbf_variable)(\d+)", n) for n in rows.column_names)
        numbers = sorted({int(match[1]) for match in matches if match})

        def matrix(prefix: str) -> Floats | None:
            names = [f"{prefix}{n}" for n in numbers]
            complete = set(names) <= set(rows.column_names)
            return np.stack([floats(rows[name]) for name in names]) if complete else None

        offsets = np.array([0, len(rows)]) if result is None else offsets_of(result, result[-1] + 1)
        return cls(offsets, np.array(numbers), matrix("alpha"), matrix("lbf_variable"))

    def per_result(self, reduction: np.ufunc, values: Floats) -> Floats:
        return np.asarray(reduction.reduceat(values, self.offsets[:-1], axis=-1))

    def per_row(self, values: Floats | Booleans) -> Floats:
        return np.repeat(values, np.diff(self.offsets), axis=-1)

    def complete(self) -> Booleans:
        """Per result: whether the rows hold all of every effect's probability."""
        if self.alpha is None:
            return np.zeros(len(self.offsets) - 1, bool)
        return np.asarray((self.per_result(np.add, self.alpha) >= 1 - SUM_TOLERANCE).all(axis=0))

    def used(self) -> Booleans:
        """Per effect and result: whether it tells the variants apart at all."""
        if self.log_bf is not None:
            return self.per_result(np.maximum, np.abs(self.log_bf)) > _FLAT_LOG_BF
        assert self.alpha is not None
        spread = self.per_result(np.maximum, self.alpha) - self.per_result(np.minimum, self.alpha)
        return spread > _FLAT_ALPHA

    def under_equal_priors(self) -> tuple[Floats, Floats]:
        """Alpha, and the log10 Bayes factor per effect and result. Only for whole regions."""
        assert self.log_bf is not None
        peak = self.per_result(np.maximum, self.log_bf)
        alpha = np.exp(self.log_bf - self.per_row(peak))
        total = self.per_result(np.add, alpha)
        alpha /= self.per_row(total)
        return alpha, (peak + np.log(total / np.diff(self.offsets))) / np.log(10)

    def proven_log10_bf(self) -> Floats:
        """Per effect and result; NaN unless alpha shows a whole region with equal priors."""
        if self.alpha is None or self.log_bf is None:
            return np.full((len(self.numbers), len(self.offsets) - 1), np.nan)
        alpha, log10_bf = self.under_equal_priors()
        miss = self.per_result(np.add, np.abs(alpha - self.alpha))
        return np.where((miss < SUM_FLAG_TOLERANCE) & self.complete(), log10_bf, np.nan)

    def beside(self, sets: pa.Table, values: Floats | None = None) -> Floats:
        """Per effect and result: the value of its set (1 by default), or NaN if it has none."""
        placed = np.full((len(self.numbers), len(self.offsets) - 1), np.nan)
        numbers = integers(sets["number"])
        known = np.isin(numbers, self.numbers)
        effect = np.searchsorted(self.numbers, numbers[known])
        placed[effect, integers(sets["result"])[known]] = 1 if values is None else values[known]
        return placed

    def reported(self, sets: pa.Table) -> Booleans:
        return ~np.isnan(self.beside(sets))

    def signals(
        self,
        kept: Booleans,
        *,
        reason: str = "unreported",
        variant: Integers | None = None,
        **described: Floats,
    ) -> Tables:
        """The effects in use; those not `kept` are discarded.

        `kept`, and the `described` purity and log10_bf, are per effect and result.
        """
        result, effect = np.nonzero((self.used() | kept).T)
        row, ends = rows_in(self.offsets[result], self.offsets[result + 1])
        cell = row + np.repeat(effect * self.offsets[-1], np.diff(ends))
        matrices = {"probability": self.alpha, "log_bf": self.log_bf}
        return {
            "signals": _table(
                "signals",
                result=result,
                number=self.numbers[effect],
                discarded=pa.array(np.full(len(result), reason), mask=kept[effect, result]),
                **{name: values[effect, result] for name, values in described.items()},
            ),
            "signal_probabilities": _table(
                "signal_probabilities",
                signal=groups_of(ends),
                variant=row if variant is None else variant[row],
                **{name: m.take(cell) for name, m in matrices.items() if m is not None},
            ),
        }


def status_of(kept: Booleans) -> Sequence[str]:
    return list(np.where(kept.any(axis=0), "ok", "no_signal").tolist())


def _table(name: str, /, **columns: Any) -> pa.Table:
    """NaN becomes null."""
    return pa.table(
        {
            key: (
                pa.array(values, from_pandas=True) if isinstance(values, np.ndarray) else values
            ).cast(COLUMNS[name][key])
            for key, values in columns.items()
        }
    )
