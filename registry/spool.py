"""Tables set aside for later: in memory while they are small, then in a temporary file."""

import os
import tempfile
from contextlib import ExitStack
from typing import IO, TypeAlias

import pyarrow as pa

from registry.errors import StorageError

# The table itself, or its start and length in the file.
Ticket: TypeAlias = pa.Table | tuple[int, int]

_BYTES_IN_MEMORY = 2**28


class Spool(ExitStack):
    """The file has no name, so a crash leaves nothing."""

    def __init__(self) -> None:
        super().__init__()
        self._held = 0
        self._file: IO[bytes] | None = None

    def put(self, table: pa.Table) -> Ticket:
        self._held += table.nbytes if len(table) else 0
        if self._held <= _BYTES_IN_MEMORY or not len(table):
            return table
        try:
            self._file = self._file or self.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
            start = self._file.seek(0, os.SEEK_END)
            with pa.ipc.new_stream(self._file, table.schema) as writer:
                writer.write_table(table)
            self._file.flush()
        except OSError as error:
            raise StorageError(
                f"No room for a large import in {tempfile.gettempdir()} ({error.strerror}). "
                "Set TMPDIR to a folder with more."
            ) from None
        return start, self._file.tell() - start

    def get(self, ticket: Ticket) -> pa.Table:
        if not isinstance(ticket, tuple):
            return ticket
        assert self._file
        start, length = ticket
        content = pa.allocate_buffer(length)
        self._file.seek(start)
        self._file.readinto(memoryview(content))  # type: ignore[attr-defined]
        return pa.ipc.open_stream(content).read_all()
