"""A shared registry on a PostgreSQL server. Rows travel both ways as CSV through COPY."""

import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import psycopg
import pyarrow as pa
import pyarrow.csv as csv
import sqlalchemy as sa

from registry.errors import RegistryError, StorageError
from registry.store.database import Database, Mode, Query, arrow_schema

_LOCK_SLOTS = 1021
_COPY_ROWS = 50_000
_CSV_BLOCK_BYTES = 2**26
# Compiling a plan costs more than it saves on these queries; the rest fixes how text is read.
_SESSION = (
    "SET jit = off; SET work_mem = '256MB'; SET extra_float_digits = 3; "
    "SET standard_conforming_strings = on; SET datestyle = ISO; SET client_encoding = UTF8"
)


class PostgreSQL(Database):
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

    def user_query(self, sql: str) -> pa.Table:
        # A cursor is declared over the extended protocol, which takes one query and no COMMIT.
        try:
            with self.raw.cursor(name="user_query") as cursor:
                rows = cursor.execute(sql.strip().rstrip(";")).fetchall()
                names = [column.name for column in cursor.description]
        except psycopg.Error as error:
            raise RegistryError(
                f"The query failed. {error.diag.message_primary}. "
                "`sql` is read-only and takes one SELECT statement."
            ) from None
        return pa.table([_array([row[i] for row in rows]) for i in range(len(names))], names)

    def insert(self, table: sa.Table, parts: Sequence[pa.Table]) -> None:
        for rows in parts:
            columns = ", ".join(f'"{name}"' for name in rows.column_names)
            statement = f'COPY "{table.name}" ({columns}) FROM STDIN (FORMAT csv)'
            with self.raw.cursor().copy(statement) as copy:
                for batch in rows.to_batches(_COPY_ROWS):
                    text = pa.BufferOutputStream()
                    csv.write_csv(batch, text, csv.WriteOptions(include_header=False))
                    copy.write(memoryview(text.getvalue()))

    def user(self) -> str:
        return str(self.raw.execute("SELECT session_user").fetchone()[0])

    def revision(self) -> str | None:
        if not self.raw.execute("SELECT to_regclass('alembic_version')").fetchone()[0]:
            return None
        found = self.raw.execute("SELECT version_num FROM alembic_version").fetchone()
        return str(found[0]) if found else None

    def lock(self, *names: str) -> None:
        # In one order for all writers, or two could wait for each other; and few, as the server's
        # table of locks is small.
        slots = sorted({zlib.crc32(name.encode()) % _LOCK_SLOTS for name in names})
        self.raw.execute(
            "SELECT pg_advisory_xact_lock(slot) FROM unnest(%s::int[]) AS slot", [slots]
        )


def _array(values: list[object]) -> pa.Array:
    try:
        return pa.array(values)
    except (pa.ArrowException, TypeError):
        return pa.array([None if value is None else str(value) for value in values])


@contextmanager
def connect(location: str, mode: Mode) -> Iterator[Database]:
    try:
        url = sa.make_url(location).set(drivername="postgresql+psycopg")
    except (sa.exc.ArgumentError, ValueError):
        raise StorageError("--db is not a URL like postgresql://user@host/database.") from None
    name = sa.URL.create("postgresql", url.username, None, url.host, url.port, url.database)
    engine = sa.create_engine(url, poolclass=sa.NullPool)
    try:
        with engine.connect() as connection, connection.begin() as transaction:
            database = PostgreSQL(connection, str(name))
            if reading := mode in ("read", "sql"):
                database.raw.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
            database.raw.execute(_SESSION)
            yield database
            if reading:
                transaction.rollback()
    except (psycopg.Error, sa.exc.DBAPIError) as error:
        cause = str(getattr(error, "orig", error)).splitlines()[0]
        raise StorageError(f"{name}: {cause}") from None
