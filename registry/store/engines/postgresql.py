"""A shared registry on a PostgreSQL server. Rows travel both ways as CSV through COPY."""

import os
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby
from typing import Any

import psycopg
import pyarrow as pa
import pyarrow.csv as csv
import sqlalchemy as sa
from psycopg.abc import AdaptContext, Buffer
from psycopg.adapt import Loader
from psycopg.sql import SQL, Identifier, Literal
from sqlalchemy.dialects.postgresql.base import PGCompiler
from sqlalchemy.sql.compiler import SQLCompiler

from registry.errors import RegistryError, StorageError, UnknownOutcomeError
from registry.phrases import command
from registry.store.database import Database, Mode, Query, arrow_schema
from registry.store.engines.servers import ROWS_PER_FETCH, unambiguous_url, untyped_table
from registry.store.expressions import NumberList, as_quotient

_LOCK_SLOTS = 1021
_MOST_RANGES = 200
_COPY_ROWS = 50_000
_CSV_BLOCK_BYTES = 2**26
# Compiling a plan costs more than it saves on these queries; the rest fixes how text is read.
_SESSION = (
    "SET jit = off; SET work_mem = '256MB'; SET extra_float_digits = 3; "
    "SET standard_conforming_strings = on; SET datestyle = ISO"
)
# So that the server stops a query whose client was killed. One on Windows cannot.
_WATCH_CLIENT = (
    "SELECT set_config('client_connection_check_interval', '250', false) "
    "WHERE version() !~* 'visual c|msvc|mingw|windows'"
)
# Ids are sparse, so the planner expects one row in any range of them, statistics or not, and its
# nested loops then take quadratic time. Our queries reach their rows by such ranges, not by joins.
_OWN_QUERIES = "SET enable_nestloop = off"
_CONNECT_SECONDS = "10"
_TYPES = {pa.string(): "text", pa.int64(): "bigint", pa.float64(): "float8", pa.bool_(): "boolean"}


class _Compiler(PGCompiler):
    def render_literal_value(self, value: Any, type_: Any) -> str:
        # With standard_conforming_strings, a backslash must not be doubled.
        return SQLCompiler.render_literal_value(self, value, type_)

    def visit_custom_op_binary(self, element: Any, operator: Any, **options: Any) -> Any:
        """A list of quotients as ranges of the column itself, which its index can serve."""
        column, divisor = as_quotient(element.left)
        listed = element.right
        if divisor == 1 or not isinstance(listed, NumberList) or len(listed.numbers) > _MOST_RANGES:
            return super().visit_custom_op_binary(element, operator, **options)  # type: ignore[no-untyped-call]
        name, firsts = self.process(column, **options), (listed.numbers * divisor).tolist()
        return f"({' OR '.join(f'{name} BETWEEN {n} AND {n + divisor - 1}' for n in firsts)})"


class _TimeOrText(Loader):
    """Text where Python has no such time, such as `infinity`."""

    def __init__(self, oid: int, context: AdaptContext | None = None) -> None:
        super().__init__(oid, context)
        usual = psycopg.adapters.get_loader(oid, self.format)
        assert usual
        self._usual = usual(oid, context)

    def load(self, data: Buffer) -> Any:
        try:
            return self._usual.load(data)
        except psycopg.DataError:
            return bytes(data).decode()


class PostgreSQL(Database):
    compiler = _Compiler
    _has_grown = False

    def table(self, query: Query) -> pa.Table:
        schema, text = arrow_schema(query), bytearray()
        statement = f"COPY ({self.literal_sql(query)}) TO STDOUT (FORMAT csv, HEADER)"
        with self.raw.cursor().copy(statement) as copy:
            for block in copy:
                text += block
        return csv.read_csv(
            pa.BufferReader(text),
            csv.ReadOptions(
                column_names=schema.names, skip_rows_after_names=1, block_size=_CSV_BLOCK_BYTES
            ),
            csv.ParseOptions(newlines_in_values=True, ignore_empty_lines=False),
            csv.ConvertOptions(
                column_types=schema,
                null_values=[""],
                true_values=["t"],
                false_values=["f"],
                strings_can_be_null=True,
                quoted_strings_can_be_null=False,
            ),
        )

    def user_query(self, sql: str) -> Iterator[pa.Table]:
        # A cursor is declared over the extended protocol, which takes one query and no COMMIT.
        try:
            with self.raw.cursor(name="user_query") as cursor:
                for kind in ("date", "timestamp", "timestamptz"):
                    cursor.adapters.register_loader(kind, _TimeOrText)
                cursor.execute(sql)
                names = [column.name for column in cursor.description]
                yield untyped_table([], names)
                while rows := cursor.fetchmany(ROWS_PER_FETCH):
                    yield untyped_table(rows, names)
        except psycopg.Error as error:
            cause = (error.diag.message_primary or str(error)).rstrip(".")
            raise RegistryError(
                f"The query failed. {cause}. SQL is read-only here, and takes one SELECT statement."
            ) from None

    def as_query(self, name: str, rows: pa.Table) -> str:
        """An array for each column: a read-only transaction cannot make even a temporary table."""
        arrays = (
            SQL("CAST({} AS {}[])").format(Literal(values.to_pylist()), SQL(_TYPES[values.type]))
            for values in rows.columns
        )
        query = SQL("SELECT * FROM unnest({}) AS {}({})").format(
            SQL(", ").join(arrays),
            Identifier(name),
            SQL(", ").join(map(Identifier, rows.column_names)),
        )
        return query.as_string(self.raw)

    def cancel(self) -> None:
        self.raw.cancel_safe()

    def insert(self, table: sa.Table, parts: Sequence[pa.Table]) -> None:
        self._has_grown = True
        # Each COPY runs the guards, so small parts go together.
        for _, alike in groupby(parts, lambda part: part.schema):
            rows = pa.concat_tables(alike)
            rows = rows.combine_chunks() if len(rows) < _COPY_ROWS * len(parts) else rows
            columns = ", ".join(f'"{name}"' for name in rows.column_names)
            statement = f'COPY "{table.name}" ({columns}) FROM STDIN (FORMAT csv)'
            with self.raw.cursor().copy(statement) as copy:
                for batch in rows.to_batches(_COPY_ROWS):
                    text = pa.BufferOutputStream()
                    csv.write_csv(batch, text, csv.WriteOptions(include_header=False))
                    copy.write(memoryview(text.getvalue()))

    def settle(self) -> None:
        if self._has_grown:
            self.raw.execute("CALL registry_analyze()")

    def user(self) -> str:
        return str(self.raw.execute("SELECT session_user").fetchone()[0])

    def revision(self) -> str | None:
        # Not to_regclass, which remembers a table as missing after another writer has made it.
        listed = self.raw.execute(
            "SELECT 1 FROM pg_tables "
            "WHERE tablename = 'alembic_version' AND schemaname = ANY (current_schemas(false))"
        )
        if not listed.fetchone():
            return None
        found = self.raw.execute("SELECT version_num FROM alembic_version").fetchone()
        return str(found[0]) if found else None

    def lock(self, *names: str) -> None:
        # In one order for all writers, or two could wait for each other; and few, as the server's
        # table of locks is small.
        slots = sorted(set(map(_lock_slot, names)))
        self.raw.execute(
            "SELECT pg_advisory_xact_lock(slot) FROM unnest(%s::bigint[]) AS slot", [slots]
        )


def _lock_slot(name: str) -> int:
    kind, whole = (zlib.crc32(text.encode()) for text in (name.partition(" ")[0], name))
    return kind * _LOCK_SLOTS + whole % _LOCK_SLOTS


@contextmanager
def connect(location: str, mode: Mode) -> Iterator[Database]:
    url = _parsed(location)
    name = str(sa.URL.create("postgresql", url.username, None, url.host, url.port, url.database))
    if "connect_timeout" not in url.query and "PGCONNECT_TIMEOUT" not in os.environ:
        url = url.update_query_dict({"connect_timeout": _CONNECT_SECONDS})
    reading = mode in ("read", "sql")
    # Whatever the server's default, a writer must see what was committed while it waited.
    isolation = "REPEATABLE READ, READ ONLY" if reading else "READ COMMITTED"
    try:
        with sa.create_engine(url, poolclass=sa.NullPool).connect() as connection:
            database = PostgreSQL(connection, name)
            try:
                connection.begin()
                database.raw.execute(f"SET TRANSACTION ISOLATION LEVEL {isolation}; {_SESSION}")
                database.raw.execute(_WATCH_CLIENT)
                if mode == "create":
                    _refuse_bytes_for_text(database)
                if mode != "sql":
                    database.raw.execute(_OWN_QUERIES)
                yield database
                if not reading:
                    _commit(database)
            finally:
                # Hanging up undoes whatever is not committed. A ROLLBACK could itself fail, after
                # Ctrl-C or on a lost server, and hide the cause.
                connection.invalidate()
    except (psycopg.Error, sa.exc.SQLAlchemyError) as error:
        raise _explained(name, getattr(error, "orig", error)) from None


def _parsed(location: str) -> sa.URL:
    if url := unambiguous_url(location, ("password", "options")):
        return url.set(drivername="postgresql+psycopg").update_query_dict(
            {"client_encoding": "utf8"}
        )
    raise StorageError(
        "The server's URL is not like postgresql://user@host/database. Keep the password in "
        "~/.pgpass or PGPASSWORD, or write @ in it as %40 and ? as %3F."
    )


def _refuse_bytes_for_text(database: Database) -> None:
    encoding = database.raw.info.parameter_status("server_encoding")
    if encoding == "SQL_ASCII" and database.revision() is None:
        raise StorageError(
            f"{database.name} has the encoding SQL_ASCII, which treats text as bytes. Make the "
            "database with `createdb --encoding UTF8 --template template0`."
        )


def _commit(database: Database) -> None:
    try:
        database.raw.commit()
    except psycopg.OperationalError as error:
        raise UnknownOutcomeError.of(str(_explained(database.name, error))) from None


def _explained(name: str, error: Exception) -> RegistryError:
    cause = " ".join(str(error).partition("\n")[0].split()).rstrip(".")
    if isinstance(error, psycopg.errors.RaiseException):
        return RegistryError(f"{cause}.")
    if isinstance(error, psycopg.errors.InsufficientPrivilege):
        advice = (
            "Only the database's owner can set up a registry in it."
            if "schema" in cause
            else f"Ask an admin for a role that allows this: {command('grant', 'USER', 'ROLE')}."
        )
        return StorageError(f"{name}: {cause}. {advice}")
    return StorageError(f"{name}: {cause.removeprefix('connection failed: ')}.")
