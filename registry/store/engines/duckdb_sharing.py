"""Sharing a DuckDB file: reads run side by side, and writes take turns.

DuckDB locks a file against other processes. The threads of one process are kept in order here.
"""

import math
import os
import random
import threading
import time
from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb

from registry import progress
from registry.errors import RegistryError, StorageError

Connection = duckdb.DuckDBPyConnection

_DEFAULT_WAIT_SECONDS = 600.0
_BUSY = ("Could not set lock", "different configuration", "used by another process", "file handle")


class _Waiting:
    """One caller's patience, over all that it has to wait for."""

    def __init__(self, path: Path) -> None:
        self._path, self._seconds = path, _seconds_to_wait()
        self._deadline = time.monotonic() + self._seconds

    def go_on(self, holder: str) -> None:
        if time.monotonic() > self._deadline:
            raise StorageError(
                f"{self._path} is still in use by {holder} after {self._seconds:g} s. "
                "Let that finish, or set REGISTRY_WAIT to more seconds."
            )
        progress.report(f"{self._path} is in use by {holder}. Waiting up to {self._seconds:g} s")


class _SharedFile:
    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._holders: Counter[int] = Counter()  # by thread
        self._written = False
        self._queue: list[object] = []
        self._instances: dict[Hashable, Connection] = {}

    @contextmanager
    def turn(self, writing: bool, waiting: _Waiting) -> Iterator[None]:
        """First come, first served, so that a stream of reads cannot starve a write."""
        thread, ticket = threading.get_ident(), object()
        with self._changed:
            # A thread that is reading already must not queue behind a write that waits for it.
            self._queue.insert(0 if thread in self._holders else len(self._queue), ticket)
            try:
                while self._queue[0] is not ticket or (
                    self._holders and (writing or self._written)
                ):
                    waiting.go_on("another call in this program")
                    self._changed.wait(0.1)
            finally:
                self._queue.remove(ticket)
                self._changed.notify_all()
            self._holders[thread] += 1
            self._written = writing
        try:
            yield
        finally:
            with self._changed:
                self._holders -= Counter([thread])
                self._changed.notify_all()
                # Only all together: closing any one would release the whole process's lock.
                while self._instances and not self._holders:
                    self._instances.popitem()[1].close()

    def connection(self, kind: Hashable, start: Callable[[], Connection]) -> Connection:
        with self._changed:
            if kind not in self._instances:
                self._instances[kind] = start()
            return self._instances[kind].cursor()


_files: dict[Path, _SharedFile] = {}
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_files.clear)


@contextmanager
def when_free(
    path: Path, writing: bool, kind: Hashable, start: Callable[[], Connection]
) -> Iterator[Connection]:
    """A connection of its own, to an instance of DuckDB that all of one `kind` share."""
    file, waiting = _files.setdefault(path.resolve(), _SharedFile()), _Waiting(path)
    with file.turn(writing, waiting):
        while True:
            try:
                connection = file.connection(kind, start)
                break
            except duckdb.Error as error:
                if not any(sign in str(error) for sign in _BUSY):
                    raise
            waiting.go_on("another program")
            time.sleep(random.uniform(0.02, 0.2))
        with connection:
            yield connection


def _seconds_to_wait() -> float:
    given = os.environ.get("REGISTRY_WAIT", "").strip()
    try:
        seconds = float(given or _DEFAULT_WAIT_SECONDS)
    except ValueError:
        seconds = math.nan
    if not seconds >= 0:
        raise RegistryError(f"REGISTRY_WAIT is {given!r}; give a number of seconds, such as 600.")
    return seconds
