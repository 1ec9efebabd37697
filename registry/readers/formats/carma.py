"""CARMA: the list that `CARMA()` returns, with an element for each locus."""

from typing import Any

import numpy as np

from registry.model.records import Batch, Labels
from registry.readers.contract import ReadOptions
from registry.readers.files.r_values import RList, RValue
from registry.readers.files.source import Source
from registry.readers.formats._r_fits import RTool, columns_of


def _is_fit(value: RValue) -> bool:
    return isinstance(value, RList) and {"PIPs", "Credible set"} <= set(value.names or ())


class _Fit:
    def __init__(self, fit: RList, source: Source, options: ReadOptions) -> None:
        self._fit, self._source = fit, source
        pips: Any = fit.get("PIPs")
        self._pips = pips.reals().ravel()
        self.names: list[str] | None = pips.dimension_names[0]
        if np.isnan(self._pips).any():
            raise ValueError("its PIPs hold NA")

    def __len__(self) -> int:
        return len(self._pips)

    def batch(self, results: dict[str, Any], variants: dict[str, Any]) -> Batch:
        # The first element only summarises the sets.
        listings: Any = self._fit.part("Credible set").values[1]
        sets = [columns_of(listing, self.names) for listing in listings.values] if listings else []
        members = [column for columns in sets for column in columns.tolist()]
        if not all(0 <= column < len(self) for column in members):
            raise ValueError("a set names a variant that the fit lacks")
        return Batch.of(
            labels=Labels(method="CARMA", model="multi"),
            notes=self._outlier_notes(results["locus"]),
            results={
                **results,
                "status": "ok" if sets else "no_signal",
                "candidates": len(self),
                "members_only": False,
                "pip_definition": "sum over configurations",
            },
            variants={**variants, "pip": self._pips},
            reported_sets={"number": list(range(1, len(sets) + 1))},
            reported_members={
                "set": np.repeat(np.arange(len(sets)), [len(columns) for columns in sets]),
                "variant": members,
                "probability": self._pips[members],
            },
        )

    def _outlier_notes(self, locus: str) -> list[str]:
        outliers = self._fit.vector("Outliers", "Index")
        if outliers is None:
            return []
        return [
            f"{self._source}: CARMA took {len(outliers.values):,} variant(s) of {locus} for "
            "outliers, whose z does not fit the LD, so their PIPs are no evidence against them."
        ]


FORMAT = RTool("CARMA", ["PIPs", "Credible set"], _is_fit, _Fit, lists_loci=True).format()
