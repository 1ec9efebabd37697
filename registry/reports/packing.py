"""Tables as compact JSON for the page: by column, with each distinct text given once."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from registry.arrays import Floats, Integers, floats, integers, offsets_of
from registry.reports.tables.display import Display


class Packer:
    def __init__(self, places: int) -> None:
        self._places = places
        self._pending: list[tuple[dict[str, Any], pa.Array]] = []

    def rows(self, table: pa.Table) -> dict[str, Any]:
        """A chart's data, sorted by `place`."""
        names = [name for name in table.column_names if name != "place"]
        columns = [self._column(table[name], name=name) for name in names]
        return self._table(integers(table["place"]), columns)

    def display(self, one: Display) -> dict[str, Any]:
        assert one.place is not None
        columns = [self._column(c.cells, name=c.header, kind=c.kind) for c in one.columns]
        return {"title": one.title, "caption": one.caption, **self._table(one.place, columns)}

    def finish(self) -> list[str]:
        """Give every text column its `codes`, and return the texts that they stand for."""
        texts = pa.concat_arrays([values for _, values in self._pending])
        counted = pc.value_counts(texts)
        # The commonest get the shortest codes.
        pool = counted.field("values").take(
            np.argsort(-integers(counted.field("counts")), kind="stable")
        )
        codes, start = pc.index_in(texts, pool).to_numpy(), 0
        for column, values in self._pending:
            column["codes"] = codes[start : (start := start + len(values))].tolist()
        return list(pool.to_pylist())

    def _table(self, place: Integers, columns: list[dict[str, Any]]) -> dict[str, Any]:
        return {"starts": offsets_of(place, self._places).tolist(), "columns": columns}

    def _column(self, values: pa.Array, **column: Any) -> dict[str, Any]:
        if isinstance(values, pa.ChunkedArray):
            values = values.combine_chunks()
        if pa.types.is_string(values.type):
            self._pending.append((column, values))
        elif column["name"] == "x" or pa.types.is_integer(values.type):
            column["values"] = values.to_numpy().tolist()
        else:
            column["values"] = _short(floats(values)).tolist()
        return column


def _short(probability: Floats) -> Floats:
    """Four significant digits, and never 1 for a probability that is not."""
    exponent = np.floor(np.log10(np.maximum(probability, 1e-300))).astype(np.int64)
    # Powers of ten are exact up to 1e22. What lies below that is rare, and keeps its digits.
    scale = 10.0 ** np.minimum(3 - exponent, 22)
    short = np.round(probability * scale) / scale
    return np.where((exponent < -19) | (short == 1), probability, short)
