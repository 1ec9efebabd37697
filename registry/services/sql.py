"""`sql`."""

import pyarrow as pa
import pyarrow.compute as pc

from registry.services.answers import service
from registry.store.opening import Location, open_registry


@service
def sql(location: Location | None, query: str) -> pa.Table:
    """One SELECT over the documented views. It can change nothing and reach no other file."""
    with open_registry(location, "sql") as database:
        found = database.user_query(query)
    return pa.table(list(map(_plain_numbers, found.columns)), found.column_names)


def _plain_numbers(values: pa.ChunkedArray) -> pa.ChunkedArray:
    """Engines give decimals for some sums and means, which would reach users as text or objects."""
    if not pa.types.is_decimal(values.type):
        return values
    if values.type.scale == 0 and (pc.max(pc.abs(values)).as_py() or 0) < 2**63:
        return values.cast(pa.int64())
    # By way of text, since Arrow's direct cast can miss the nearest double.
    return values.cast(pa.string()).cast(pa.float64())
