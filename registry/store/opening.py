"""Choosing an engine for a location, and refusing a schema that this software does not match."""

import importlib
import os
import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from registry.errors import NotFoundError, StorageError
from registry.phrases import command, option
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
# A mistyped URL, or libpq's keywords. Taken for a path, its password would be shown and stored.
_MEANT_FOR_A_SERVER = re.compile(r"^\s*postgres(ql)?[:+]|\b(password|host)\s*=|:[^/\\]*@|:/.*:.*@")


def resolve_location(location: Location | None) -> str:
    return os.fspath(location or os.environ.get("REGISTRY_DB") or DEFAULT_LOCATION)


def local_path(location: Location) -> Path | None:
    """The file or folder that a location names; None for a server's."""
    where = os.fspath(location).removeprefix("duckdb:///")
    if "://" in where or _MEANT_FOR_A_SERVER.search(where):
        return None
    return Path(where).expanduser()


def is_cluster(location: Location | None) -> bool:
    return re.match(r"trino(\+\w+)?://", resolve_location(location), re.IGNORECASE) is not None


def read_only() -> StorageError:
    return StorageError(
        "A trino:// registry is read-only. Change the registry that it came from, "
        "then export and register that again."
    )


def require_writable(location: Location | None) -> None:
    """For a command to call before any long work that it could not store."""
    if is_cluster(location):
        raise read_only()


def connect(
    location: Location | None, mode: Mode, memory: int | None = None
) -> AbstractContextManager[Database]:
    """Open a database whatever its schema. Leaving the block commits, unless by an exception.

    `memory` limits the bytes that the engine may use on this machine in the mode `sql`.
    """
    where = resolve_location(location)
    if mode in ("write", "create"):
        require_writable(where)
    path = local_path(where)
    if path and path.is_dir():
        raise StorageError(
            f"{path} is a folder. If it is an export, {command('copy', path, 'FILE')} loads it."
        )
    scheme = "duckdb" if path else where.partition("://")[0].partition("+")[0].lower()
    if scheme not in _ENGINES or (scheme == "duckdb" and not path):
        raise StorageError(
            f"{option('db')} takes the path of a file, or a postgresql:// or trino:// URL."
        )
    try:
        engine = importlib.import_module(f"registry.store.engines.{_ENGINES[scheme]}")
    except ModuleNotFoundError as error:
        raise StorageError(
            f"A {scheme}:// registry needs {error.name}. From the project's folder, "
            f'install it with: pip install ".[{_ENGINES[scheme]}]"'
        ) from None
    opened: AbstractContextManager[Database] = engine.connect(
        *((path, mode, memory) if path else (where, mode))
    )
    return opened


@contextmanager
def open_registry(
    location: Location | None, mode: Mode = "read", memory: int | None = None
) -> Iterator[Database]:
    with connect(location, mode, memory) as database:
        revision = database.revision()
        if revision is None and mode == "create":
            # Another writer may be creating it just now.
            database.lock("schema")
            revision = database.revision()
        if revision is None and mode == "create":
            from registry.store.migration import migrate

            migrate(database)
        elif revision != REVISION:
            raise schema_mismatch(database.name, revision)
        yield database
        database.settle()


def schema_mismatch(name: str, revision: str | None) -> StorageError | NotFoundError:
    if revision is None:
        return NotFoundError(f"{name} holds no registry. Make one with {command('init')}.")
    if not is_revision(revision):
        return StorageError(f"{name} holds another program's tables. Use a database of its own.")
    # Revisions are numbered, so that their order is known without loading Alembic.
    if revision < REVISION:
        return StorageError(
            f"{name} has schema {revision}, older than this software's {REVISION}. "
            f"Run {command('upgrade', db=name)}."
        )
    return StorageError(
        f"{name} has schema {revision}, newer than this software's {REVISION}. "
        "Install a newer release of registry."
    )


def is_revision(text: str) -> bool:
    return text.isdecimal() and len(text) == len(REVISION)


def upgradable(name: str, revision: str | None) -> str:
    """The revision, if it is this software's or an older one."""
    if revision is None or not is_revision(revision) or revision > REVISION:
        raise schema_mismatch(name, revision)
    return revision
