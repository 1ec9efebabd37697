"""MultiSuSiE, which returns a Python object and writes no file.

`as_table` lays the object out with a row for each variant, and that table is what is read.
"""

import re
from collections.abc import Iterator, Mapping
from math import isnan
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from registry.arrays import Floats, floats
from registry.errors import bad_input
from registry.model.records import Batch, Labels
from registry.readers.columns.effects import numbered_columns
from registry.readers.contract import Format, ReadOptions, Run
from registry.readers.files.companions import table_with
from registry.readers.files.r_objects import Found
from registry.readers.files.source import Source
from registry.readers.files.tabular import find_table, number, text
from registry.readers.formats._r_fits import identities, refusing_malformed, with_note_on_names
from registry.readers.formats._single_effects import (
    NO_SETS,
    UNUSED_VARIANCE,
    SingleEffects,
    StoredSet,
)
from registry.readers.naming import locus_name

_SIGNATURE = ("multisusie_pip", "alpha1", "variance1")
_PER_EFFECT = ("alpha", "variance", "log_bf", "in_set", "purity")
_PICKLE = re.compile(rb"\x80[\2-\5].*?(MultiSuSiE|susiepy)", re.DOTALL)


def is_result(value: Any) -> bool:
    """MultiSuSiE's object, or a dictionary of its attributes."""
    fields = _fields(value)
    return all(isinstance(fields.get(name), np.ndarray) for name in ("alpha", "V", "pip"))


def as_table(result: Any) -> pa.Table:
    """What is known of an effect, or of the fit, is repeated in every row."""
    fields = _fields(result)
    with refusing_malformed(Source(Path("The MultiSuSiE result")), "MultiSuSiE"):
        count, width = fields["alpha"].shape
        columns = {"multisusie_pip": fields["pip"], "converged": fields.get("converged", True)}
        if fields.get("pi") is not None:
            columns["weight"] = fields["pi"]
        # V is populations x effects.
        variances = np.reshape(fields["V"], (-1, count)).max(axis=0)
        for row in range(count):
            own = {"alpha": fields["alpha"][row], "variance": variances[row]}
            if fields.get("lbf") is not None:
                own["log_bf"] = fields["lbf"][row]
            if fields.get("sets") is not None:
                members, purities, _, passed = fields["sets"][:4]
                own["in_set"] = np.isin(np.arange(width), members[row]) & bool(passed[row])
                own["purity"] = np.nan if purities is None else purities[row]
            columns |= {f"{name}{row + 1}": values for name, values in own.items()}
        table = pa.table(
            {name: np.broadcast_to(values, width).astype(float) for name, values in columns.items()}
        )
        names = fields.get("variant_ids")
        return table if names is None else table.append_column("variant", [list(map(str, names))])


def _fields(value: Any) -> Mapping[str, Any]:
    return value if isinstance(value, Mapping) else getattr(value, "__dict__", {})


class _Fit:
    def __init__(self, source: Source) -> None:
        table = table_with(source, *_SIGNATURE)
        self._source, self._count = source, len(numbered_columns(table, "alpha"))
        self._rows = table.read(
            id=text("variant", table.has("variant")),
            pip=number("multisusie_pip"),
            converged=number("converged"),
            weight=number("weight", False),
            **{
                f"{name}{effect}": number(f"{name}{effect}", name in ("alpha", "variance"))
                for name in _PER_EFFECT
                for effect in range(1, self._count + 1)
            },
        )
        self.names: list[str] | None = (
            self._rows["id"].to_pylist() if table.has("variant") else None
        )

    def __len__(self) -> int:
        return len(self._rows)

    def batch(self, results: dict[str, Any], variants: dict[str, Any]) -> Batch:
        rows, sets = self._rows, None
        if "in_set1" in rows.column_names:
            purities = self._matrix("purity")[:, 0].tolist()
            sets = [
                StoredSet(row, np.flatnonzero(marks), None, None if isnan(purity) else purity)
                for row, (marks, purity) in enumerate(
                    zip(self._matrix("in_set"), purities, strict=True)
                )
                if marks.any()
            ]
        effects = SingleEffects(
            alpha=self._matrix("alpha"),
            used=self._matrix("variance")[:, 0] > UNUSED_VARIANCE,
            sets=sets,
            pip=floats(rows["pip"]),
            weights=floats(rows["weight"]) if "weight" in rows.column_names else None,
            effect_log_bf=self._matrix("log_bf")[:, 0] if "log_bf1" in rows.column_names else None,
            converged=bool(rows["converged"][0].as_py()),
        )
        described = {
            "pip_definition": "1 - prod(1 - alpha) over effects with V > 1e-9",
            "prior": f"susie:L={self._count}",
        }
        return Batch.of(
            labels=Labels(method="MultiSuSiE", model="multi"),
            notes=[f"{self._source}: {NO_SETS}"] if sets is None else [],
            **effects.tables(results | described, variants),
        )

    def _matrix(self, name: str) -> Floats:
        return np.stack([floats(self._rows[f"{name}{n}"]) for n in range(1, self._count + 1)])


def _recognises(source: Source) -> bool:
    return bool(_PICKLE.match(source.start) or find_table(source, *_SIGNATURE))


def _read(run: Run, options: ReadOptions) -> Iterator[Batch]:
    source = run[0]
    if _PICKLE.match(source.start):
        raise bad_input(
            source.path,
            None,
            "this is a Python pickle, which can run any code when it is opened, so it is never "
            "read. If you trust it, load it in Python and pass the object to "
            "Registry.import_results.",
        )
    fit = _Fit(source)
    locus = (
        locus_name(source.path, r"\.(tsv|csv|txt|parquet)", options)
        if source.frame is None
        else None
    )
    (variants,) = identities([fit], [Found(fit)], source, options)
    with refusing_malformed(source, "MultiSuSiE"):
        batch = fit.batch({"locus": locus, "file": str(source)}, variants)
    yield with_note_on_names(batch, [fit], options)


FORMAT = Format("multisusie", _recognises, _read)
