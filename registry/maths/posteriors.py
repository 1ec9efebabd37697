"""The joint posterior of each result that is in memory."""

from functools import cached_property

import numpy as np
import pyarrow as pa

from registry.arrays import Floats, Integers, booleans, floats, integers, starts_of
from registry.maths.configurations import Configurations
from registry.maths.joint import IndependentEffects, Joint, ListedConfigurations, OneCausal
from registry.model.result_tables import ResultTables


class Posteriors:
    """Results are given by row. Variants are counted among the result's rows of `candidate`."""

    def __init__(self, tables: ResultTables) -> None:
        self.tables = tables
        self.candidates = tables.spans("candidate")
        self._kinds: list[str | None] = tables.result["joint"].to_pylist()

    def joint(self, row: int) -> Joint | None:
        """None where only marginals are known, or where SuSiE reported no effect."""
        start, end = self.candidates[row : row + 2]
        if self._kinds[row] == "single":
            return OneCausal(np.nan_to_num(floats(self.tables.candidate["pip"][start:end]))[None])
        if self._kinds[row] == "configurations":
            return ListedConfigurations(*self.configurations(row), int(end - start))
        if self._kinds[row] == "effects" and len(alpha := self._alpha(row)):
            # Only a single-causal fit has a joint posterior though it leaves candidates out.
            partial = self.tables.result["members_only"][row].as_py()
            return OneCausal(alpha) if partial else IndependentEffects(alpha)
        return None

    def configurations(self, row: int) -> tuple[Configurations, Floats]:
        own = self.configuration_rows(row)
        members = self._rows("configuration_member", row)
        offsets = np.append(0, np.cumsum(integers(own["size"])))
        return Configurations(offsets, integers(members["ordinal"])), floats(own["probability"])

    def configuration_rows(self, row: int) -> pa.Table:
        return self._rows("configuration", row)

    def _rows(self, name: str, row: int) -> pa.Table:
        return getattr(self.tables, name)[slice(*self.tables.spans(name)[row : row + 2])]

    def _alpha(self, row: int) -> Floats:
        signals = np.arange(*self.tables.spans("signal")[row : row + 2])
        signals = signals[self._kept[signals]]
        ordinals = self._ordinals[slice(*self.candidates[row : row + 2])]
        offsets, ordinal, probability = self._probabilities
        alpha = np.zeros((len(signals), len(ordinals)))
        for effect, signal in zip(alpha, signals, strict=True):
            rows = slice(*offsets[signal : signal + 2])
            effect[np.searchsorted(ordinals, ordinal[rows])] = probability[rows]
        return alpha

    @cached_property
    def _ordinals(self) -> Integers:
        return integers(self.tables.candidate["ordinal"])

    @cached_property
    def _kept(self) -> np.typing.NDArray[np.bool_]:
        return booleans(self.tables.signal["is_default"])

    @cached_property
    def _probabilities(self) -> tuple[Integers, Integers, Floats]:
        rows = self.tables.signal_probability
        offsets = starts_of(rows, "signal_id", integers(self.tables.signal["id"]))
        return offsets, integers(rows["ordinal"]), floats(rows["probability"])
