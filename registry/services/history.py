"""`history` and `diff`."""

import pyarrow as pa

from registry.model.choices import Names
from registry.queries.auditing.diff import changes_between
from registry.queries.auditing.history import history_of
from registry.queries.scope import Scope, flattened
from registry.services.answers import service
from registry.store.opening import Location, open_registry


@service
def history(location: Location | None, *analyses: Names) -> pa.Table:
    """Who did what and when (UTC), oldest first, to the named analyses or to all."""
    written = {name.partition("@")[0]: name for name in flattened(analyses)}
    with open_registry(location) as database:
        rows = history_of(database, list(written) or None)
        for unknown in sorted(written.keys() - rows["analysis"].to_pylist()):
            Scope(database).named_of_any_kind(written[unknown])
    return rows


@service
def diff(location: Location | None, a: str, b: str | None = None) -> pa.Table:
    """What changed from the release `a` to the release `b`, or to the current versions.

    A row for each analysis that was `added`, `removed` or `changed`. A changed one is followed by
    its default 95% sets whose members differ: `set_moved`, `set_added` or `set_removed`.
    """
    with open_registry(location) as database:
        return changes_between(database, a, b)
