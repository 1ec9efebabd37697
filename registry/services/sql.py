"""`sql`."""

import math
import re
from collections.abc import Mapping
from os import PathLike

import pyarrow as pa
import pyarrow.compute as pc

from registry.errors import RegistryError
from registry.notes import note
from registry.phrases import option
from registry.queries.scope import Scope
from registry.readers.files.source import Frame, Source, TableInput
from registry.services.answers import service
from registry.store.opening import Location, open_registry
from registry.store.user_queries import (
    GIGABYTE,
    checked_table_name,
    default_memory,
    released_views,
    run_stoppable,
    with_definitions,
)

_LEAST_MEMORY = 0.05


@service
def sql(
    location: Location | None,
    query: str,
    *,
    tables: Mapping[str, TableInput] | None = None,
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
    # First, so that a bad file is refused before the registry is opened.
    given = _read_tables(tables, query) if tables else {}
    with open_registry(location, "sql", limit) as database:
        definitions = {name: database.as_query(name, rows) for name, rows in given.items()}
        if release is not None:
            # Refuses an unknown release, which would otherwise give empty views.
            Scope(database, release).versions()
            definitions |= released_views(database, query, release)
        found = run_stoppable(database, with_definitions(query, definitions), timeout, limit)
    return pa.table(list(map(_plain, found.columns)), found.column_names)


def _read_tables(tables: Mapping[str, TableInput], query: str) -> dict[str, pa.Table]:
    from registry.readers.side_files.user_table import read_user_table

    names = [checked_table_name(str(name)) for name in tables]
    for name in names:
        if names.count(name) > 1:
            raise RegistryError(f"Two tables are called '{name}'. Give each its own name.")
        if not re.search(rf"\b{name}\b", query, re.IGNORECASE):
            note("unused_option", f"The query does not use the table '{name}'.")
    for name, table in tables.items():
        if not isinstance(table, str | PathLike | Frame):
            raise RegistryError(f"The table '{name}' is neither a DataFrame nor a file's path.")
    sources = map(Source.of, tables.values())
    return dict(zip(names, map(read_user_table, sources), strict=True))


def _plain(values: pa.ChunkedArray) -> pa.ChunkedArray:
    """Engines give decimals for some sums and means, which would reach users as text or objects."""
    if not pa.types.is_decimal(values.type):
        return values
    if values.type.scale == 0 and (pc.max(pc.abs(values)).as_py() or 0) < 2**63:
        return values.cast(pa.int64())
    # By way of text, since Arrow's direct cast can miss the nearest double.
    return values.cast(pa.string()).cast(pa.float64())
