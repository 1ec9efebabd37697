"""Writing a file whole or not at all, and never in place of one that must stay."""

import os
import secrets
import shutil
import stat
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from registry.errors import RegistryError
from registry.inputs import planned_outputs
from registry.phrases import option

_OPEN_FILES = Path("/proc/self/fd")
_EXPORT_MANIFEST = "manifest.json"


@contextmanager
def planned_output(path: Path) -> Iterator[None]:
    """Around the work whose result goes to `path`. The path is checked before the work, and the
    work is refused as soon as it turns out to read that file."""
    check_output(path)
    token = planned_outputs.set((*planned_outputs.get(), path))
    try:
        yield
    finally:
        planned_outputs.reset(token)


def check_output(path: Path) -> None:
    """Refuse a path that cannot be written, or that belongs to a registry or an export."""
    with _explaining_failure(path):
        if _is_stream(path):
            return
        if problem := _reason_to_keep(_destination(path)):
            raise RegistryError(f"{path} {problem}. Give {option('output')} another file.")
        tempfile.TemporaryFile(dir=_destination(path).parent).close()


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path`, with its mode and group, only once it is whole."""
    check_output(path)
    with _explaining_failure(path):
        if _is_stream(path):
            with path.open("ab") as stream:
                yield stream
            return
        destination = _destination(path)
        draft = destination.with_name(f".registry-{secrets.token_hex(8)}")
        try:
            with _named_when_whole(draft, _mode_for(destination)) as stream:
                yield stream
            _inherit_access(draft, destination)
            draft.replace(destination)
        finally:
            draft.unlink(missing_ok=True)


@contextmanager
def _named_when_whole(path: Path, mode: int) -> Iterator[IO[bytes]]:
    """The file has no name while it is written, so a process that is killed leaves nothing."""
    descriptor = None
    if _OPEN_FILES.is_dir():
        with suppress(AttributeError, OSError):
            descriptor = os.open(path.parent, os.O_TMPFILE | os.O_RDWR, mode)
    if descriptor is not None:
        with os.fdopen(descriptor, "w+b") as stream:
            yield stream
            stream.flush()
            # Only when given a folder's descriptor does Python follow the link in /proc.
            open_files = os.open(_OPEN_FILES, os.O_RDONLY)
            try:
                os.link(str(descriptor), path, src_dir_fd=open_files)
            finally:
                os.close(open_files)
        return
    # Where a nameless file cannot be given a name, it is copied.
    with tempfile.TemporaryFile(dir=path.parent) as stream:
        yield stream
        stream.seek(0)
        path.touch(mode)
        with path.open("wb") as named:
            shutil.copyfileobj(stream, named)


def _mode_for(path: Path) -> int:
    return stat.S_IMODE(path.stat().st_mode) if path.exists() else 0o666


def _inherit_access(draft: Path, replaced: Path) -> None:
    if not replaced.exists():
        return
    before = replaced.stat()
    # A user may keep a group that is theirs; only root can keep another's ownership.
    for owner in (-1, before.st_uid):
        with suppress(AttributeError, OSError):
            os.chown(draft, owner, before.st_gid)
    shutil.copymode(replaced, draft)


def _destination(path: Path) -> Path:
    """The file that a link leads to is replaced, and the link stays."""
    return Path(os.path.realpath(path))


def _is_stream(path: Path) -> bool:
    """A pipe or a device. Standard output is one even where it leads to a file."""
    if path == Path("/dev/stdout") or path.parent == Path("/dev/fd"):
        return True
    return path.exists() and not path.is_file() and not path.is_dir()


def _reason_to_keep(path: Path) -> str | None:
    if path.is_dir():
        return "is a folder"
    if _is_database(path):
        return "is a database"
    # DuckDB's logs are NAME.wal, NAME.wal.checkpoint and so on.
    database, is_log, _ = path.name.rpartition(".wal")
    if is_log and _is_database(path.parent / database):
        return "is the log of a database"
    if _is_export(path.parent.parent) or (
        path.name == _EXPORT_MANIFEST and _is_export(path.parent)
    ):
        return "belongs to an export"
    # Root may write any file, so the mode is read too.
    if path.exists() and not (os.access(path, os.W_OK) and path.stat().st_mode & 0o222):
        return "is read-only"
    return None


def _is_database(path: Path) -> bool:
    return _start(path)[8:12] == b"DUCK"


def _is_export(folder: Path) -> bool:
    return b'"format": "registry export' in _start(folder / _EXPORT_MANIFEST)


def _start(path: Path) -> bytes:
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as stream:
                return stream.read(256)
    return b""


@contextmanager
def _explaining_failure(path: Path) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise RegistryError(f"Cannot write {path}: {error.strerror or error}.") from None
