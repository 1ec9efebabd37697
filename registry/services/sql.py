"""`sql`."""

import math

import pyarrow as pa
import pyarrow.compute as pc

from registry.errors import RegistryError
from registry.phrases import option
from registry.queries.scope import Scope
from registry.services.answers import service
from registry.store.opening import Location, open_registry
from registry.store.user_queries import GIGABYTE, default_memory, on_release, run_stoppable

_LEAST_MEMORY = 0.05


@service
def sql(
    location: Location | None,
    query: str,
    *,
    release: str | None = None,
    timeout: float | None = None,
    memory: float | None = None,
) -> pa.Table:
    """One SELECT over the documented views. It can change nothing and reach no other file."""
    if timeout is not None and not 0 < timeout < 1e9:
        raise RegistryError(f"{option('timeout')} is {timeout:g}; give a number of seconds.")
    if memory is not None and not _LEAST_MEMORY <= memory < math.inf:
        raise RegistryError(
            f"{option('memory')} is {memory:g}; give a number of gigabytes, from {_LEAST_MEMORY}."
        )
    limit = default_memory() if memory is None else int(memory * GIGABYTE)
    query = query.strip().rstrip(";")
    with open_registry(location, "sql", limit) as database:
        if release is not None:
            # Refuses an unknown release, which would otherwise give empty views.
            Scope(database, release).versions()
            query = on_release(database, query, release)
        found = run_stoppable(database, query, timeout, limit)
    return pa.table(list(map(_plain, found.columns)), found.column_names)


def _plain(values: pa.ChunkedArray) -> pa.ChunkedArray:
    """Engines give decimals for some sums and means, which would reach users as text or objects."""
    if not pa.types.is_decimal(values.type):
        return values
    if values.type.scale == 0 and (pc.max(pc.abs(values)).as_py() or 0) < 2**63:
        return values.cast(pa.int64())
    # By way of text, since Arrow's direct cast can miss the nearest double.
    return values.cast(pa.string()).cast(pa.float64())
