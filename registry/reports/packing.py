"""Tables as compact JSON for the page: by column, with each distinct text given once."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from registry.reports.tables.display import Display

_RUN_LENGTH = 6  # at which runs take less room than single codes


class Packer:
    """Each table's rows are sorted by locus, and `starts` says where each locus's begin."""

    def __init__(self, loci: int) -> None:
        self._loci = loci
        self._pending: list[tuple[dict[str, Any], pa.Array]] = []

    def rows(self, table: pa.Table) -> dict[str, Any]:
        """A chart's data."""
        names = [name for name in table.column_names if name != "locus_id"]
        columns = [self._column(table[name], name=name) for name in names]
        return self._table(table["locus_id"], columns)

    def display(self, shown: Display) -> dict[str, Any]:
        columns = [self._column(c.cells, name=c.header, kind=c.kind) for c in shown.columns]
        heading = {"title": shown.title, "caption": shown.caption}
        return heading | self._table(shown.locus_ids, columns)

    def finish(self) -> list[str]:
        """Give every text column its `codes`, and return the texts that they stand for.

        In a column with `ends`, each code holds for a run of rows, up to the row that `ends` gives.
        """
        texts = pa.concat_arrays([values for _, values in self._pending])
        # The commonest get the shortest codes.
        pool = pc.value_counts(texts).sort("descending", by="counts").field("values")
        codes, start = pc.index_in(texts, pool), 0
        for column, values in self._pending:
            own = codes[start : (start := start + len(values))]
            runs = pc.run_end_encode(own)
            if len(runs.values) * _RUN_LENGTH < len(own):
                column |= {"codes": runs.values.to_pylist(), "ends": runs.run_ends.to_pylist()}
            else:
                column["codes"] = own.to_numpy().tolist()
        return list(pool.to_pylist())

    def _table(self, locus_ids: pa.Array, columns: list[dict[str, Any]]) -> dict[str, Any]:
        starts = np.searchsorted(locus_ids.to_numpy(), np.arange(self._loci + 1))
        return {"starts": starts.tolist(), "columns": columns}

    def _column(self, values: pa.Array, **column: Any) -> dict[str, Any]:
        if isinstance(values, pa.ChunkedArray):
            values = values.combine_chunks()
        if pa.types.is_string(values.type):
            self._pending.append((column, values))
        elif column["name"] == "x" or pa.types.is_integer(values.type):
            column["values"] = values.to_pylist()
        else:
            column["values"] = _short(values).to_pylist()
        return column


def _short(values: pa.Array) -> pa.Array:
    """Four significant digits, and never 1 for a probability that is not."""
    probability = values.fill_null(0).to_numpy()
    exponent = np.floor(np.log10(np.maximum(probability, 1e-300))).astype(np.int64)
    # Powers of ten are exact up to 1e22. What lies below that is rare, and keeps its digits.
    scale = 10.0 ** np.minimum(3 - exponent, 22)
    short = np.round(probability * scale) / scale
    short = np.where((exponent < -19) | (short == 1), probability, short)
    return pc.if_else(values.is_valid(), short, None)
