"""Running a query service, for the CLI and for Python alike."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import pyarrow as pa

from registry.queries.listings import sql
from registry.queries.scope import Scope
from registry.store.opening import Location, open_registry


def ask(
    location: Location | None, service: Callable[..., pa.Table], *args: Any, **kwargs: Any
) -> pa.Table:
    """The registry is open, and a file locked, for this call only."""
    if kwargs.get("genes") is None:
        with open_registry(location, "sql" if service is sql else "read") as database:
            return service(database, *args, **kwargs)
    from registry.queries.genes import with_genes
    from registry.readers.side_files.genes import read_genes

    # First, so that a bad file is refused before a long query and holds no lock.
    genes = read_genes(Path(kwargs["genes"]))
    with open_registry(location, "read") as database:
        rows = service(database, *args, **kwargs)
        return with_genes(Scope(database, kwargs.get("release")), rows, genes)
