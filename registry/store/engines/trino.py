"""A read-only registry on a Trino cluster, over an export that `register` has put there."""

import getpass
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any

import pyarrow as pa
import requests
import sqlalchemy as sa
from trino import exceptions

from registry.errors import NotFoundError, RegistryError, StorageError
from registry.phrases import command
from registry.store.database import Database, Mode, Query, arrow_schema
from registry.store.engines.servers import ROWS_PER_FETCH, unambiguous_url, untyped_table
from registry.store.engines.trino_sql import trino_sql
from registry.store.opening import is_revision, read_only
from registry.store.schema import REVISION

_CONNECT_AND_READ_SECONDS = (5, 120)
_SECRET_OPTIONS = ("access_token", "extra_credential", "http_headers")
# The client sends one statement, and in Trino's grammar only a query can start like this.
_A_QUERY = re.compile(
    r"(?:[\s(]|--[^\r\n]*+|(?>/\*.*?\*/))*+(?:select|with|values|table)\b",
    re.IGNORECASE | re.DOTALL,
)
_MISSING = ("CATALOG_NOT_FOUND", "SCHEMA_NOT_FOUND", "TABLE_NOT_FOUND")
_LIMITS = {
    "QUERY_TEXT_TOO_LARGE": "query.max-length",
    "QUERY_HAS_TOO_MANY_STAGES": "query.max-stage-count",
    "EXCEEDED_LOCAL_MEMORY_LIMIT": "query.max-memory-per-node",
    "EXCEEDED_GLOBAL_MEMORY_LIMIT": "query.max-memory",
}


class Trino(Database):
    _folder: str | None = None
    _running: Any = None

    def table(self, query: Query) -> pa.Table:
        schema, batches = arrow_schema(query), []
        with self._cursor(self.literal_sql(query)) as cursor:
            while rows := cursor.fetchmany(ROWS_PER_FETCH):
                batches.append(untyped_table(rows, schema.names).cast(schema))
        return pa.concat_tables(batches).combine_chunks() if batches else schema.empty_table()

    def literal_sql(self, query: Query) -> str:
        return trino_sql(query, self._folder)

    def user_query(self, sql: str) -> Iterator[pa.Table]:
        if not _A_QUERY.match(sql):
            raise RegistryError("SQL is read-only here: give exactly one SELECT statement.")
        try:
            with self._cursor(sql) as cursor:
                names = [column.name for column in cursor.description]
                yield untyped_table([], names)
                while rows := cursor.fetchmany(ROWS_PER_FETCH):
                    yield untyped_table(rows, names)
        except exceptions.TrinoUserError as error:
            raise RegistryError(f"The query failed. {error.message}") from None

    def cancel(self) -> None:
        if self._running:
            self._running.cancel()

    def run(self, sql: str) -> pa.Table:
        with self._cursor(sql) as cursor:
            rows = cursor.fetchall()
            return untyped_table(rows, [column.name for column in cursor.description or ()])

    def insert(self, table: sa.Table, parts: Sequence[pa.Table]) -> None:
        raise read_only()

    def user(self) -> str:
        return str(self.raw.user)

    def revision(self) -> str | None:
        """Refuses by itself, since neither `init` nor `upgrade` would help here."""
        try:
            (found,) = self.run("SELECT * FROM alembic_version").to_pylist()
        except exceptions.TrinoUserError as error:
            if error.error_name not in _MISSING:
                raise
            raise NotFoundError(
                f"{self.name} holds no registry. Put an export there with "
                f"{command('register', 'FOLDER')}."
            ) from None
        except ValueError:
            return ""
        require_own_schema(self.name, revision := str(found["version_num"]))
        self._folder = found.get("folder")
        return revision

    @contextmanager
    def _cursor(self, sql: str) -> Iterator[Any]:
        # Closing cancels a query that Ctrl-C or an error would leave running on the cluster.
        with closing(self.raw.cursor()) as cursor:
            self._running = cursor
            try:
                cursor.execute(sql)
            except (ValueError, KeyError, TypeError):
                raise StorageError(
                    f"{self.name} does not answer as Trino does. Check the host and port."
                ) from None
            yield cursor


def require_own_schema(export: str, revision: str) -> None:
    if revision == REVISION or not is_revision(revision):
        return
    advice = (
        "Upgrade the registry that it came from, then export and register it again."
        if revision < REVISION
        else "Install a newer release of registry."
    )
    raise StorageError(
        f"{export} is an export of schema {revision}, but this software reads {REVISION}. {advice}"
    )


@contextmanager
def connect(location: str, mode: Mode = "read") -> Iterator[Trino]:
    url = unambiguous_url(location, _SECRET_OPTIONS)
    if not url or not url.host or not re.fullmatch(r"[\w-]+/\w+", url.database or "", re.ASCII):
        raise StorageError(
            "The cluster's URL is not like trino://user@host:port/catalog/schema. Keep the "
            "password in TRINO_PASSWORD, or write @ in it as %40 and ? as %3F."
        )
    name = str(sa.URL.create("trino", url.username, None, url.host, url.port, url.database))
    try:
        with _engine(url).connect() as connection:
            yield Trino(connection, name)
    except (
        exceptions.Error,
        exceptions.HttpError,
        requests.RequestException,
        sa.exc.DBAPIError,
    ) as error:
        raise StorageError(f"{name}: {_cause(getattr(error, 'orig', error))}") from None


def _engine(url: sa.URL) -> sa.Engine:
    password = url.password or os.environ.get("TRINO_PASSWORD")
    url = url.set("trino", url.username or getpass.getuser(), password)
    signs_in = password or {"access_token", "cert", "externalAuthentication"} & url.query.keys()
    settings: dict[str, Any] = {"source": "registry", "request_timeout": _CONNECT_AND_READ_SECONDS}
    if scheme := url.query.get("http_scheme", "https" if signs_in else None):
        settings["http_scheme"] = scheme
    try:
        return sa.create_engine(url, connect_args=settings, poolclass=sa.NullPool)
    except ValueError:
        raise StorageError(
            'An option in the cluster\'s URL is not JSON. Write verify=false, or verify="ca.pem".'
        ) from None


def _cause(error: Exception) -> str:
    """One line. The text of an HTTP error is left out, as it can repeat what was sent."""
    if isinstance(error, exceptions.TrinoQueryError):
        line = str(error.message).partition("\n")[0].rstrip(".")
        if limit := _LIMITS.get(error.error_name):
            # Trino's own advice, after the first sentence, is about rewriting the query.
            return f"{line.partition('. ')[0]}. Ask for less, or raise the cluster's {limit}."
        return f"{line}."
    if isinstance(error, exceptions.TrinoAuthError):
        return "signing in failed. A password or token is sent over HTTPS only."
    if status := re.match(r"error (\d{3})", str(error)):
        refused = status[1] in ("401", "403")
        advice = "Check the user and password." if refused else "Is Trino's coordinator there?"
        return f"the server answered with HTTP {status[1]}. {advice}"
    if "SSLError" in str(error):
        return "no secure connection could be made. Check the port and the server's certificate."
    return "the cluster cannot be reached. Check the host and port, and that it is running."
