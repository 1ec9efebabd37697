"""A registry in a DuckDB file, which allows many readers or one writer at a time."""

import getpass
import os
import random
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import duckdb
import pyarrow as pa
import sqlalchemy as sa

from registry import progress
from registry.errors import NotFoundError, RegistryError, StorageError, UnknownOutcomeError
from registry.store.database import Database, Mode, Query, arrow_schema
from registry.store.engines.duckdb_dialect import DRIVER

_DEFAULT_WAIT_SECONDS = 600.0
_SETTINGS: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
}
# Older clients, such as a colleague's R, keep opening the file.
_WRITING = {"storage_compatibility_version": "v1.2.0"}
# Written blocks stay cached up to this, which by default is most of the machine's memory.
_INSERT_MEMORY = f"{300 * max(2, os.cpu_count() or 1)}MB"
_ROW_GROUP = 122_880
# Read-only alone would still allow COPY TO, read_csv and ATTACH.
_SEALED = {"enable_external_access": False, "temp_directory": ""}
_HAS_REVISION = "SELECT 1 FROM duckdb_tables() WHERE table_name = 'alembic_version'"
_BUSY = ("Could not set lock", "different configuration", "used by another process")


class DuckDBFile(Database):
    def table(self, query: Query) -> pa.Table:
        # Literals, because one bound parameter makes DuckDB import pandas.
        # Not `execute`, whose streamed result can stall for good on a large UNION ALL.
        found = self.raw.sql(self.literal_sql(query)).to_arrow_table()
        schema = arrow_schema(query)
        return found if found.schema == schema else found.rename_columns(schema.names).cast(schema)

    def user_query(self, sql: str) -> pa.Table:
        try:
            statements = self.raw.extract_statements(sql)
            if [statement.type for statement in statements] != [duckdb.StatementType.SELECT]:
                raise RegistryError("`sql` is read-only: give exactly one SELECT statement.")
            return self.raw.sql(statements[0]).to_arrow_table()
        except duckdb.Error as error:
            raise RegistryError(f"The query failed. {error}") from None

    def insert(self, table: sa.Table, parts: Sequence[pa.Table]) -> None:
        rows = pa.concat_tables(parts, promote_options="permissive")
        if len(rows) > _ROW_GROUP:
            self.raw.execute(f"SET memory_limit = '{_INSERT_MEMORY}'")
        # Each chunk starts a row group, and DuckDB would write those left short a second time.
        starts = range(0, len(rows) or 1, _ROW_GROUP)
        rows = pa.concat_tables(rows.slice(at, _ROW_GROUP).combine_chunks() for at in starts)
        # As a stream, which spares DuckDB the import of pyarrow.dataset and pandas.
        self.raw.register("incoming", rows.__arrow_c_stream__())
        self.raw.execute(f'INSERT INTO "{table.name}" BY NAME SELECT * FROM incoming')
        self.raw.unregister("incoming")

    def user(self) -> str:
        try:
            return getpass.getuser()
        except (KeyError, OSError):
            return "unknown"

    def revision(self) -> str | None:
        # Asked first, since a query of a missing table would abort the transaction.
        if not self.raw.execute(_HAS_REVISION).fetchall():
            return None
        found = self.raw.execute("SELECT version_num FROM alembic_version").fetchall()
        return str(found[0][0]) if found else None


@contextmanager
def connect(location: str, mode: Mode) -> Iterator[Database]:
    path = Path(location.removeprefix("duckdb:///")).expanduser()
    if mode != "create" and not path.exists():
        raise NotFoundError(
            f"There is no registry at {path}. Give another with --db, "
            "or make one with `registry import` or `registry demo`."
        )
    try:
        if not path.exists():
            _create_whole(path)
        with _when_free(path, mode) as connection, connection.begin():
            database = DuckDBFile(connection, str(path))
            # Under `python -c` or in a notebook it would be drawn on stdout, among the rows.
            database.raw.execute("SET enable_progress_bar = false")
            if mode in ("write", "create"):
                # It saves no space on probabilities of all magnitudes, and is slow both ways.
                database.raw.execute("SET disabled_compression_methods = 'alprd'")
            if mode == "sql":
                database.raw.execute("SET disabled_filesystems = 'LocalFileSystem'")
                database.raw.execute("SET lock_configuration = true")
            yield database
    except (duckdb.Error, sa.exc.DBAPIError) as error:
        cause = getattr(error, "orig", error)
        if isinstance(cause, duckdb.InterruptException):
            raise KeyboardInterrupt from None
        message = f"{path}: {str(cause).splitlines()[0].rstrip('.')}."
        if "checkpoint" in message:
            # That step comes after the commit, or is the commit.
            raise UnknownOutcomeError.of(message) from error
        raise StorageError(message) from error
    except RuntimeError as error:
        # How DuckDB passes on a Ctrl-C during a statement.
        if str(error) == "Query interrupted":
            raise KeyboardInterrupt from None
        raise


def _create_whole(path: Path) -> None:
    """A file whose header a crash or a full disk has cut short could never be opened again."""
    # Another writer may be first, or the file system may lack links. Then DuckDB goes on alone.
    with suppress(OSError), TemporaryDirectory(dir=path.parent, prefix=f".{path.name}.") as folder:
        draft = Path(folder, "new.duckdb").absolute()
        duckdb.connect(draft, config=_SETTINGS | _WRITING).close()
        path.hardlink_to(draft)


def _when_free(path: Path, mode: Mode) -> sa.Connection:
    writing = mode in ("write", "create")
    settings = _SETTINGS | (_WRITING if writing else _SEALED if mode == "sql" else {})
    engine = sa.create_engine(
        # Absolute, so that no name is taken for ":memory:" or a cloud address.
        sa.URL.create(DRIVER, database=str(path.absolute())),
        connect_args={"read_only": not writing, "config": settings},
        poolclass=sa.NullPool,
        # Closing rolls back anyway, and after a full disk a ROLLBACK would log a traceback.
        pool_reset_on_return=None,
    )
    patience = float(os.environ.get("REGISTRY_WAIT", _DEFAULT_WAIT_SECONDS))
    started = time.monotonic()
    while True:
        try:
            return engine.connect()
        except sa.exc.DBAPIError as error:
            if not any(sign in str(error.orig) for sign in _BUSY):
                raise
        waited = time.monotonic() - started
        if waited > patience:
            raise StorageError(
                f"{path} is still in use by another program after {patience:g} s. "
                "Close that, or set REGISTRY_WAIT to more seconds."
            )
        progress.report(f"Waiting up to {patience:g} s for another program to let go of {path}")
        time.sleep(random.uniform(0.02, 0.2))
