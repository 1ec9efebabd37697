"""Derived signals for results that were stored before the registry derived any."""

import numpy as np
import sqlalchemy as sa

from registry.maths.derived_tables import derived_rows, has_derived_signals
from registry.store.database import Database
from registry.store.loading import in_portions, load_results
from registry.store.schema import metadata, result, signal


def add_derived_signals(database: Database) -> int:
    """The number of results that gained rows. None of the rows is a default, so the results answer
    as they did unless derived signals are asked for. A second call adds nothing.

    A server's guards refuse new rows for stored results, so this runs within an upgrade.
    """
    done = sa.select(signal.c.result_id).where(signal.c.derived)
    query = sa.select(*result.c["id", "listed", "joint", "default_target", "configuration_mass"])
    results = database.table(
        query.where(result.c.joint == "configurations", result.c.id.not_in(done))
    )
    gained = 0
    for ids in in_portions(results.filter(has_derived_signals(results)), "Deriving signals"):
        added = derived_rows(load_results(database, ids), is_default=np.zeros(len(ids), np.bool_))
        for name, rows in added.items():
            database.insert(metadata.tables[name], [rows])
        gained += len(added["signal"]["result_id"].unique()) if added else 0
    return gained
