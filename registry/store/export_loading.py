"""An export as a database again, with its ids. This is how one of an older schema is read."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow.compute as pc
import sqlalchemy as sa

from registry import progress
from registry.store.database import Database
from registry.store.export_folder import Export
from registry.store.opening import connect, upgradable
from registry.store.versions import new_ids


def fill(database: Database, export: Export) -> None:
    """Give a blank database the export's tables, at the export's schema."""
    from registry.store.migration import migrate_tables

    migrate_tables(database, upgradable(str(export.folder), export.revision))
    highest, tables = 0, defaultdict(list)
    for file in export.files:
        tables[file.table].append(file)
    for done, (name, files) in enumerate(tables.items()):
        progress.report("Loading tables", done, len(tables))
        database.insert_all(sa.Table(name, sa.MetaData()), map(export.read, files))
        if files[0].upload is None and "id" in (rows := export.read(files[0])).column_names:
            highest = max(highest, pc.max(rows["id"]).as_py() or 0)
    new_ids(database, highest)


@contextmanager
def loaded(export: Export) -> Iterator[Database]:
    """In a temporary file, at this software's schema."""
    from registry.store.migration import migrate

    with TemporaryDirectory() as folder:
        path = Path(folder, "export.duckdb")
        with connect(path, "create") as database:
            fill(database, export)
        with connect(path, "write") as database:
            migrate(database)
        with connect(path, "read") as database:
            yield database
