"""Running a query service, for the CLI and for Python alike."""

from collections.abc import Callable
from typing import Any

import pyarrow as pa

from registry.queries.listings import sql
from registry.store.opening import Location, open_registry


def ask(
    location: Location | None, service: Callable[..., pa.Table], *args: Any, **kwargs: Any
) -> pa.Table:
    """The registry is open, and a file locked, for this call only."""
    with open_registry(location, "sql" if service is sql else "read") as database:
        return service(database, *args, **kwargs)
