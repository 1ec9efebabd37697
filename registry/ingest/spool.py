"""Checked content waiting to be stored: in memory while it is small, else in a temporary file."""

import pickle
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from typing import IO

from registry.content import Content
from registry.errors import StorageError

_BYTES_IN_MEMORY = 2**28


class Spool(ExitStack):
    """Shared by all analyses of an import. The file has no name, so a crash leaves nothing."""

    def __init__(self) -> None:
        super().__init__()
        self._held = 0
        self._file: IO[bytes] | None = None

    def put(self, content: Content) -> Content | int:
        """A ticket for `get`."""
        self._held += sum(table.nbytes for table in content.tables().values())
        if self._held <= _BYTES_IN_MEMORY:
            return content
        try:
            self._file = self._file or self.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
            place = self._file.seek(0, 2)
            pickle.dump(content.tables(), self._file, protocol=5)
            self._file.flush()
        except OSError as error:
            raise StorageError(
                f"No room for a large import in {tempfile.gettempdir()} ({error.strerror}). "
                "Set TMPDIR to a folder with more."
            ) from None
        return place

    def get(self, tickets: list[Content | int]) -> Iterator[Content]:
        for ticket in tickets:
            if isinstance(ticket, Content):
                yield ticket
            elif self._file:
                self._file.seek(ticket)
                yield Content(**pickle.load(self._file))
