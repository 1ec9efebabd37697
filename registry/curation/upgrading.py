"""`upgrade`."""

import pyarrow as pa

from registry.store.opening import Location, connect, schema_mismatch
from registry.store.schema import REVISION


def upgrade(location: Location | None) -> pa.Table:
    """Migrate a registry to this software's schema, in one transaction."""
    from registry.store.migration import migrate

    with connect(location, "write") as database:
        before = database.revision()
        if before is None or before > REVISION:
            raise schema_mismatch(database.name, before)
        migrate(database)
    return pa.table({"schema_before": [before], "schema_after": [REVISION]})
