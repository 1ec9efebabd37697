"""`init` and `upgrade`."""

import shutil
from itertools import count
from pathlib import Path

import pyarrow as pa

from registry.notes import note
from registry.services.answers import service
from registry.store.database import Database
from registry.store.deleting import delete_orphans
from registry.store.engines.duckdb_file import DuckDBFile
from registry.store.opening import (
    Location,
    connect,
    local_path,
    open_registry,
    resolve_location,
    upgradable,
)
from registry.store.schema import REVISION


@service
def init(location: Location | None) -> pa.Table:
    """Make an empty registry, in a file or in an existing database of a server."""
    with open_registry(location, "create") as database:
        return pa.table({"registry": [database.name], "schema": [database.revision()]})


@service
def upgrade(location: Location | None) -> pa.Table:
    """Migrate a registry to this software's schema, in one transaction.

    A file is first copied aside, to the path in `backup`.
    """
    from registry.store.migration import migrate

    path, backup = local_path(resolve_location(location)), None
    with connect(location, "write") as database:
        database.lock("schema")
        before = upgradable(database.name, database.revision())
        if path and before != REVISION:
            backup = str(_copy_aside(database, path, before))
        migrate(database)
        if path and (orphans := delete_orphans(database)):
            note(
                "orphans_removed",
                f"Removed {orphans:,} rows that belonged to no analysis. DuckDB 1.5 left them "
                "when an import or copy was killed. Run that again, if you have not.",
            )
    row = {"schema_before": before, "schema_after": REVISION, "backup": backup}
    return pa.table({name: pa.array([value], pa.string()) for name, value in row.items()})


def _copy_aside(database: Database, path: Path, revision: str) -> Path:
    assert isinstance(database, DuckDBFile)
    names = (f"{path.name}.{revision}{f'-{n}' * (n > 1)}.backup" for n in count(1))
    backup = next(free for free in map(path.with_name, names) if not free.exists())
    # One name will do, as the file is locked. So a killed upgrade's draft goes with the next.
    drafts = path.absolute().with_name(f".{path.name}.upgrading")
    shutil.rmtree(drafts, ignore_errors=True)
    drafts.mkdir(mode=0o700)
    try:
        database.copy_to(draft := drafts / backup.name)
        shutil.copymode(path, draft)
        draft.rename(backup)
    finally:
        shutil.rmtree(drafts)
    return backup
