"""Stored results back in memory, for the mathematics that SQL cannot do."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import sqlalchemy as sa

from registry import progress
from registry.arrays import Integers, integers, sorted_by
from registry.model.result_tables import OWNERS, PIP_SLOT, ROW_ORDER, SLOTS_PER_RESULT, ResultTables
from registry.store.database import Database
from registry.store.expressions import Expression, of_results, result_of
from registry.store.schema import candidate, metadata, result, signal, signal_probability

_POSTERIOR_TABLES = (
    *("result", "candidate", "alias", "signal", "signal_probability"),
    *("configuration", "configuration_member"),
)
_ROWS_PER_LOAD = 2_000_000
# What a configuration list is taken to hold, in sizing a load.
_ROWS_PER_LIST = 100_000


def load_table(database: Database, name: str, ids: Integers, *conditions: Expression) -> pa.Table:
    """The rows of a table that belong to these results, in order."""
    table = metadata.tables[name]
    rows = database.table(sa.select(table).where(of_results(table, ids), *conditions))
    return sorted_by(rows, OWNERS[name][0], *ROW_ORDER[name])


def load_results(database: Database, ids: Integers, level: float | None = None) -> ResultTables:
    """Results without their stored sets and per-ancestry values. Given a `level`, only the
    candidates that a signal's set at that level could hold are loaded: often a small part."""
    narrowed: dict[str, list[Expression]] = {}
    if level is not None:
        wanted = _possible_members(ids, level)
        narrowed = {
            "candidate": [sa.tuple_(candidate.c.result_id, candidate.c.ordinal).in_(wanted)],
            "signal_probability": [
                sa.tuple_(
                    result_of(signal_probability.c.signal_id), signal_probability.c.ordinal
                ).in_(wanted)
            ],
        }
    return ResultTables(
        **{
            name: load_table(database, name, ids, *narrowed.get(name, []))
            for name in _POSTERIOR_TABLES
        }
    )


def in_portions(results: pa.Table, step: str) -> Iterator[Integers]:
    """The ids of these rows of `result`, as many at a time as fit in memory with ease."""
    ids, rows = np.unique(integers(results["id"]), return_index=True)
    lists = np.asarray(results["configuration_mass"].is_valid())
    weight = np.cumsum((integers(results["listed"]) + lists * _ROWS_PER_LIST)[rows])
    done = 0
    for portion in np.split(ids, np.flatnonzero(np.diff(weight // _ROWS_PER_LOAD)) + 1):
        if len(portion):
            progress.report(step, done, len(ids))
            yield portion
        done += len(portion)


def _possible_members(ids: Integers, level: float) -> sa.CompoundSelect[int, int]:
    def above_floor(probability: Expression) -> Expression:
        # The floor of `shortest_prefixes`, lowered to be safe from rounding.
        return sa.and_(probability > 0, probability * signal.c.listed * 2 >= signal.c.mass - level)

    own, shares = of_results(signal, ids), signal_probability
    # Configurations count their variants by ordinal, so those results need every candidate.
    with_lists = sa.select(result.c.id).where(
        of_results(result, ids), result.c.joint == "configurations"
    )
    rows = sa.select(candidate.c.result_id, candidate.c.ordinal).where(of_results(candidate, ids))
    return sa.union_all(
        sa.select(signal.c.result_id, shares.c.ordinal)
        .join(shares, shares.c.signal_id == signal.c.id)
        .where(own, of_results(shares, ids), above_floor(shares.c.probability))
        .correlate(None),
        rows.join(signal, signal.c.id == candidate.c.result_id * SLOTS_PER_RESULT + PIP_SLOT)
        .where(own, above_floor(candidate.c.pip))
        .correlate(None),
        rows.where(candidate.c.result_id.in_(with_lists)).correlate(None),
    )
