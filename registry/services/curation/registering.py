"""`register`: an export's files as the tables of a schema on Trino, with the views over them."""

from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa
import sqlalchemy as sa

from registry import progress
from registry.errors import ConflictError, InputError, RegistryError
from registry.model.choices import File
from registry.phrases import command, option
from registry.services.answers import service
from registry.store.export_folder import Export, open_export
from registry.store.opening import Location, connect, is_cluster
from registry.store.schema import metadata
from registry.store.views import VIEWS

if TYPE_CHECKING:
    from registry.store.engines.trino import Trino

# Only what bears this comment is ever dropped.
_MARK = "Made by registry register"
# Made last and dropped first, so no command answers from half a registry.
_REVISION_VIEW = "alembic_version"


@service
def register(
    location: Location | None, folder: File, *, at: str | None = None, replace: bool = False
) -> pa.Table:
    """Make an export the registry at a trino:// URL. No file is copied or changed.

    `at` is where the cluster finds the export, if not at the folder's own path. Returns a row for
    each table, with the rows that the cluster counts in it.
    """
    if not is_cluster(location):
        raise RegistryError(
            f"Only a cluster registers exports: give "
            f"{option('db', 'trino://host:port/catalog/schema')}. "
            f"{command('copy', folder, 'DESTINATION')} loads one into a file or PostgreSQL."
        )
    with connect(location, "read") as database:
        from registry.store.engines.trino import Trino, require_own_schema

        assert isinstance(database, Trino)
        export = open_export(Path(folder).expanduser())
        require_own_schema(str(export.folder), export.revision)
        database.run(f'CREATE SCHEMA IF NOT EXISTS "{database.raw.schema}"')
        found = _contents(database)
        if any(comment != _MARK for _, _, comment in found):
            raise ConflictError(f"{database.name} holds other tables. Use a schema of its own.")
        if found and not replace:
            raise ConflictError(
                f"{database.name} holds an export already. Name another schema, or add "
                f"{option('replace', True)}."
            )
        _drop_own(database)
        try:
            return _create(
                database, export, (at or f"file://{export.folder.resolve()}").rstrip("/")
            )
        except BaseException:
            # The first failure is the one to report. `replace` clears what a second one leaves.
            with suppress(Exception):
                _drop_own(database)
            raise


def _create(database: "Trino", export: Export, at: str) -> pa.Table:
    dialect = database.connection.dialect
    for done, table in enumerate(metadata.tables.values()):
        progress.report("Registering tables", done, len(metadata.tables))
        columns = ", ".join(f'"{c.name}" {c.type.compile(dialect)}' for c in table.c)
        files = f"{at}/{table.name}".replace("'", "''")
        database.run(
            f"CREATE TABLE \"{table.name}\" ({columns}) COMMENT '{_MARK}' "
            f"WITH (format = 'PARQUET', external_location = '{files}')"
        )
    counted = _counted(database, export, at)
    views = {name: database.literal_sql(define()) for name, define in VIEWS.items()}
    # The folder as the cluster spells it, by which queries name the files that they need.
    views[_REVISION_VIEW] = (
        f"SELECT '{int(export.revision):0{len(export.revision)}}' AS version_num, "
        """regexp_replace(min("$path"), '/upload/[^/]*$') AS folder FROM upload"""
    )
    for done, (name, query) in enumerate(views.items()):
        progress.report("Registering views", done, len(views))
        database.run(f"CREATE VIEW \"{name}\" COMMENT '{_MARK}' SECURITY INVOKER AS {query}")
    return counted


def _counted(database: "Trino", export: Export, at: str) -> pa.Table:
    """A missing or stray file would otherwise change answers without a word."""
    expected: Counter[str] = Counter()
    for file in export.files:
        expected[file.table] += file.rows
    counts = (
        sa.select(sa.literal(name).label("table"), sa.func.count().label("rows")).select_from(table)
        for name, table in metadata.tables.items()
    )
    counted = database.table(sa.union_all(*counts)).sort_by("table")
    for row in counted.to_pylist():
        if row["rows"] != expected[row["table"]]:
            raise InputError(
                f"The cluster finds {row['rows']:,} rows in {at}/{row['table']}, but the manifest "
                f"lists {expected[row['table']]:,}. Copy the whole export there, and nothing else."
            )
    return counted


def _contents(database: "Trino") -> list[tuple[str, str, str | None]]:
    """The name, kind and comment of everything in the schema."""
    found = database.run(
        "SELECT table_name, if(table_type = 'VIEW', 'VIEW', 'TABLE') AS kind, comment "
        "FROM information_schema.tables LEFT JOIN ("
        "SELECT table_name, comment FROM system.metadata.table_comments "
        f"WHERE catalog_name = lower('{database.raw.catalog}') "
        f"AND schema_name = lower('{database.raw.schema}')) USING (table_name) "
        f"WHERE table_schema = lower('{database.raw.schema}') "
        f"ORDER BY table_name != '{_REVISION_VIEW}'"
    )
    return [tuple(row.values()) for row in found.to_pylist()]


def _drop_own(database: "Trino") -> None:
    """The tables are external, so their files stay."""
    for name, kind, comment in _contents(database):
        if comment == _MARK:
            database.run(f'DROP {kind} "{name}"')
