"""Choosing an engine for a location, and refusing a schema that this software does not match."""

import importlib
import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from registry.errors import NotFoundError, StorageError
from registry.store.database import Database, Mode
from registry.store.schema import REVISION

Location = str | os.PathLike[str]

DEFAULT_LOCATION = "registry.duckdb"
# By URL scheme: the module in `engines`, which is also the name of the extra that it needs.
_ENGINES = {
    "duckdb": "duckdb_file",
    "postgres": "postgresql",
    "postgresql": "postgresql",
    "trino": "trino",
}


def resolve_location(location: Location | None) -> str:
    return os.fspath(location or os.environ.get("REGISTRY_DB") or DEFAULT_LOCATION)


def connect(location: Location | None, mode: Mode) -> AbstractContextManager[Database]:
    """Open a database whatever its schema. Leaving the block commits, unless by an exception."""
    where = resolve_location(location)
    scheme = where.partition("://")[0].partition("+")[0].lower() if "://" in where else "duckdb"
    if scheme not in _ENGINES:
        raise StorageError("--db takes the path of a file, or a postgresql:// or trino:// URL.")
    try:
        engine = importlib.import_module(f"registry.store.engines.{_ENGINES[scheme]}")
    except ModuleNotFoundError as error:
        raise StorageError(
            f"A {scheme}:// registry needs {error.name}. From the project's folder, "
            f'install it with: pip install ".[{_ENGINES[scheme]}]"'
        ) from None
    opened: AbstractContextManager[Database] = engine.connect(where, mode)
    return opened


@contextmanager
def open_registry(location: Location | None, mode: Mode = "read") -> Iterator[Database]:
    with connect(location, mode) as database:
        revision = database.revision()
        if revision is None and mode == "create":
            from registry.store.migration import migrate

            migrate(database)
        elif revision != REVISION:
            raise schema_mismatch(database, revision)
        yield database


def schema_mismatch(database: Database, revision: str | None) -> StorageError | NotFoundError:
    if revision is None:
        return NotFoundError(f"{database.name} holds no registry. Make one with `registry init`.")
    # Revisions are numbered, so that their order is known without loading Alembic.
    if revision < REVISION:
        return StorageError(
            f"{database.name} has schema {revision}, older than this software's {REVISION}. "
            "Run `registry upgrade`."
        )
    return StorageError(
        f"{database.name} has schema {revision}, newer than this software's {REVISION}. "
        "Install a newer release of registry."
    )
