"""A row called `null` is the model of no association, as coloc writes it, and not a variant."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from registry.arrays import (
    Floats,
    Integers,
    booleans,
    column,
    floats,
    integers,
    nullable,
    with_columns,
)
from registry.ingest.refusals import Origin
from registry.ingest.slicing import redirected
from registry.model.records import Batch

_NULL_IDS = ("null", "Null", "NULL")


def without_null_rows(batch: Batch) -> Batch:
    """Their probabilities become the `null_mass` of their results and signals."""
    variants, ids = batch.variants, column(batch.variants, "id", pa.string())
    # Lengths are much quicker to compare than texts.
    if not pc.any(pc.equal(pc.binary_length(ids), len("null"))).as_py():
        return batch
    is_null = booleans(pc.is_in(ids, pa.array(_NULL_IDS)))
    if not is_null.any():
        return batch
    result = integers(variants["result"])
    origin = Origin(batch.results, result, column(variants, "line", pa.int32()))
    shares, members = batch.signal_probabilities, batch.configurations["members"].combine_chunks()
    for row in integers(members.flatten())[is_null[integers(members.flatten())]][:1]:
        raise origin.refusal(row, "null cannot be causal together with a variant. Correct the row.")
    of_null = shares.filter(is_null[integers(shares["variant"])])
    tables = batch.tables() | {
        "variants": variants.filter(~is_null),
        "results": _with_null_mass(
            batch.results, result[is_null], origin.probabilities(variants, "pip")[is_null]
        ),
        "signals": _with_null_mass(
            batch.signals, integers(of_null["signal"]), floats(column(of_null, "probability"))
        ),
    }
    for name, table in tables.items():
        if "variant" in table.column_names:
            table = table.filter(~is_null[integers(table["variant"])])
        tables[name] = redirected(table, {"variants": np.cumsum(~is_null) - 1})
    return replace(batch, **tables)


def _with_null_mass(table: pa.Table, rows: Integers, masses: Floats) -> pa.Table:
    null_mass = floats(column(table, "null_mass")).copy()
    null_mass[rows] = masses
    return with_columns(table, null_mass=nullable(null_mass))
