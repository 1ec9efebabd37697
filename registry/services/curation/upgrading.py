"""`init` and `upgrade`."""

import shutil
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa

from registry.services.answers import service
from registry.store.database import Database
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
    row = {"schema_before": before, "schema_after": REVISION, "backup": backup}
    return pa.table({name: pa.array([value], pa.string()) for name, value in row.items()})


def _copy_aside(database: Database, path: Path, revision: str) -> Path:
    """Through DuckDB, since closing a second handle on the file would release its lock."""
    names = (f"{path.name}.{revision}{f'-{n}' * (n > 1)}.backup" for n in count(1))
    backup = next(free for free in map(path.with_name, names) if not free.exists())
    with TemporaryDirectory(dir=path.parent, prefix=f".{path.name}.") as folder:
        draft = Path(folder, backup.name).absolute()
        with database.raw.duplicate() as own:
            (source,) = own.execute("SELECT current_database()").fetchone()
            source, target = source.replace('"', '""'), str(draft).replace("'", "''")
            own.execute(f"ATTACH '{target}' AS \"copy.aside\"")
            own.execute(f'COPY FROM DATABASE "{source}" TO "copy.aside"')
            own.execute('CHECKPOINT "copy.aside"; DETACH "copy.aside"')
        shutil.copymode(path, draft)
        draft.rename(backup)
    return backup
