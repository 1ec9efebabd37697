"""A registry in a DuckDB file, which allows many readers or one writer at a time."""

import getpass
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import duckdb
import pyarrow as pa
import sqlalchemy as sa

from registry.errors import NotFoundError, RegistryError, StorageError, UnknownOutcomeError
from registry.phrases import option
from registry.store.database import Database, Mode, Query, arrow_schema
from registry.store.engines.duckdb_dialect import DRIVER
from registry.store.engines.duckdb_sharing import Connection, when_free

_SETTINGS: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
}
# Older clients, such as a colleague's R, keep opening the file.
_OLDEST = "v1.2.0"
_WRITING = {"storage_compatibility_version": _OLDEST}
# Written blocks stay cached up to this, which by default is most of the machine's memory.
_INSERT_MEMORY = f"{300 * max(2, os.cpu_count() or 1)}MB"
_ROW_GROUP = 122_880
_ATTACHED = "registry"
_HAS_REVISION = "SELECT 1 FROM duckdb_tables() WHERE table_name = 'alembic_version'"


class DuckDBFile(Database):
    def table(self, query: Query) -> pa.Table:
        # Literals, because one bound parameter makes DuckDB import pandas.
        # Not `execute`, whose streamed result can stall for good on a large UNION ALL.
        found = self.raw.sql(self.literal_sql(query)).to_arrow_table()
        schema = arrow_schema(query)
        return found if found.schema == schema else found.rename_columns(schema.names).cast(schema)

    def user_query(self, sql: str) -> Iterator[pa.Table]:
        try:
            statements = self.raw.extract_statements(sql)
            if [statement.type for statement in statements] != [duckdb.StatementType.SELECT]:
                raise RegistryError("SQL is read-only here: give exactly one SELECT statement.")
            reader = self.raw.sql(statements[0]).to_arrow_reader(_ROW_GROUP)
            yield pa.Table.from_batches([], reader.schema)
            for batch in reader:
                yield pa.Table.from_batches([batch])
        # Arrow passes on an error in a later batch as an OSError.
        except (duckdb.Error, OSError) as error:
            if str(error).startswith("Out of Memory"):
                raise MemoryError from None
            raise RegistryError(f"The query failed. {error}") from None

    def as_query(self, name: str, rows: pa.Table) -> str:
        # Only this connection sees what it registers.
        self.raw.register(f"given_{name}", rows)
        return f'SELECT * FROM temp.main."given_{name}"'

    def cancel(self) -> None:
        self.raw.interrupt()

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

    def copy_to(self, path: Path) -> None:
        """What is committed. Through DuckDB, as closing a second handle would release the lock."""
        with self.raw.duplicate() as own:
            ((source,),) = own.execute("SELECT current_database()").fetchall()
            source = source.replace('"', '""')
            own.execute(f"ATTACH {_literal(path)} AS \"copy.aside\" (STORAGE_VERSION '{_OLDEST}')")
            own.execute(f'COPY FROM DATABASE "{source}" TO "copy.aside"')
            own.execute('CHECKPOINT "copy.aside"; DETACH "copy.aside"')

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
def connect(path: Path, mode: Mode, memory: int | None) -> Iterator[Database]:
    if mode != "create" and not path.exists():
        raise NotFoundError(
            f"There is no registry at {path}. Give another with {option('db')}, or import "
            "results to make one."
        )
    writing = mode in ("write", "create")
    # Absolute, so that no name is taken for ":memory:" or a cloud address.
    start = partial(_sealed, memory) if mode == "sql" else partial(_ordinary, writing)
    try:
        if not path.exists():
            _create_whole(path)
        with when_free(path, writing, (mode, memory), partial(start, path.absolute())) as raw:
            if mode == "sql":
                raw.execute(f"USE {_ATTACHED}")
            else:
                # Under `python -c` or in a notebook it would be drawn on stdout, among the rows.
                raw.execute("SET enable_progress_bar = false")
            engine = sa.create_engine(f"{DRIVER}://", creator=lambda: raw, poolclass=sa.NullPool)
            with engine.connect() as connection, connection.begin():
                yield DuckDBFile(connection, str(path))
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


def _ordinary(writing: bool, path: Path) -> Connection:
    settings = _SETTINGS | (_WRITING if writing else {})
    instance = duckdb.connect(path, read_only=not writing, config=settings)
    if writing:
        # It saves no space on probabilities of all magnitudes, and is slow both ways.
        instance.execute("SET disabled_compression_methods = 'alprd'")
    return instance


def _sealed(memory: int | None, path: Path) -> Connection:
    """Read-only alone would still allow COPY TO, read_csv and ATTACH. These settings bind a
    whole instance of DuckDB, so users' queries get one of their own."""
    limit = {"memory_limit": f"{memory}B"} if memory else {}
    instance = duckdb.connect(config=_SETTINGS | limit | {"temp_directory": ""})
    try:
        instance.execute(f"ATTACH {_literal(path)} AS {_ATTACHED} (READ_ONLY, TYPE duckdb)")
        instance.execute("SET enable_external_access = false")
        instance.execute("SET disabled_filesystems = 'LocalFileSystem'")
        instance.execute("SET lock_configuration = true")
    except BaseException:
        instance.close()
        raise
    return instance


def _literal(path: Path) -> str:
    return "'{}'".format(str(path).replace("'", "''"))
