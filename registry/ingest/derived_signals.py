"""The last step in preparing results: the signals that follow from their configurations."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from registry.arrays import booleans, integers, sorted_by, with_columns
from registry.maths.derived_tables import derived_rows
from registry.model.result_tables import OWNERS, ROW_ORDER, ResultTables


def with_derived_signals(tables: ResultTables) -> ResultTables:
    """They become the default of each result that would otherwise have only an `any` set."""
    results = tables.result
    is_default = booleans(pc.equal(results["default_target"], "any"))
    added = derived_rows(tables, is_default)
    merged = {}
    for name, rows in added.items():
        both = pa.concat_tables([getattr(tables, name), rows], promote_options="permissive")
        merged[name] = sorted_by(both, OWNERS[name][0], *ROW_ORDER[name])
    found = np.isin(
        integers(results["id"]), integers(added["signal"]["result_id"]) if added else []
    )
    empty = is_default & ~found & booleans(pc.equal(results["status"], "ok"))
    results = with_columns(
        results,
        default_target=pc.if_else(is_default, "signal", results["default_target"]),
        status=pc.if_else(empty, "no_signal", results["status"]),
    )
    return replace(tables, result=results, **merged)
