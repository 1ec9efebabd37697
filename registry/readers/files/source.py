"""One input: a text file (compressed or not), a workbook, a Parquet file or a DataFrame."""

import hashlib
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from os import SEEK_END, PathLike
from pathlib import Path
from typing import IO, Any, Protocol, runtime_checkable

import pyarrow as pa
from isal.isal_zlib import error as IsalError
from xopen import xopen

from registry.errors import InputError, bad_input
from registry.inputs import check_input
from registry.model.choices import File
from registry.phrases import option
from registry.readers.files import workbook
from registry.thresholds import MAX_DECOMPRESSED_BYTES, MAX_LINE_BYTES

_HEAD_BYTES = 2**16
_BLOCK_BYTES = 2**24
# For workbooks, which cannot be read a part at a time.
_MAX_BYTES_IN_MEMORY = 4 * 2**30
# Every block of a bgzip file starts so, and a whole file ends in this empty block.
_BGZIP_START = re.compile(rb"\x1f\x8b\x08\x04.{6}\x06\0BC\x02\0", re.DOTALL)
_BGZIP_END = bytes.fromhex("1f8b08040000000000ff0600424302001b0003000000000000000000")


@runtime_checkable
class Frame(Protocol):
    """A DataFrame of pandas or Polars, or an Arrow table."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


TableInput = File | Frame


class Source:
    def __init__(
        self,
        path: Path,
        frame: pa.Table | None = None,
        sheet: str | None = None,
        frame_lines: pa.Array | None = None,
    ) -> None:
        """`frame` is a table in memory, for which `path` is only a name.

        If it is a part of that file, `frame_lines` are the line numbers of its rows.
        """
        if frame is None:
            check_input(path)
        self.path = path
        self.frame = frame
        self.sheet = sheet
        self._frame_lines = frame_lines
        self._other_sheets: dict[str | None, Source] = {}
        # Known once the text has been read.
        self.ends_mid_line = self.is_table = False

    @classmethod
    def of(cls, given: "TableInput | Source") -> "Source":
        if isinstance(given, Source):
            return given
        if isinstance(given, str | PathLike):
            return cls(Path(given).expanduser())
        try:
            return cls(Path("DataFrame"), pa.table(given))
        except (pa.ArrowException, TypeError, ValueError) as error:
            if not hasattr(given, "columns"):
                raise InputError(
                    f"Cannot read a {type(given).__name__} as a table. Give a path or a DataFrame."
                ) from None
            raise bad_input(
                "DataFrame", None, f"give each column one type and its own name ({error})."
            ) from None

    def with_sheet(self, sheet: str | None) -> "Source":
        """The same object each time, as a workbook is slow to read."""
        if sheet == self.sheet:
            return self
        return self._other_sheets.setdefault(sheet, Source(self.path, self.frame, sheet))

    def __str__(self) -> str:
        return str(self.path)

    def __reduce__(self) -> tuple[type["Source"], tuple[Any, ...]]:
        return Source, (self.path, self.frame, self.sheet, self._frame_lines)

    @property
    def is_workbook(self) -> bool:
        return self.frame is None and self.path.suffix.lower() in workbook.SUFFIXES

    @cached_property
    def start(self) -> bytes:
        """The first bytes, decompressed."""
        if self.frame is not None:
            return b""
        with self.open() as stream:
            start = stream.read(_HEAD_BYTES)
            self._refuse_cut_bgzip()
        return start

    def _refuse_cut_bgzip(self) -> None:
        """Cut between two blocks, it would unpack without an error."""
        with self.path.open("rb") as packed:
            if _BGZIP_START.match(packed.read(len(_BGZIP_END))):
                packed.seek(-len(_BGZIP_END), SEEK_END)
                if packed.read() != _BGZIP_END:
                    raise EOFError("it lacks the block that ends every bgzip file")

    @cached_property
    def head(self) -> list[str]:
        """The first lines, for recognising a format. The last may be cut."""
        return [line.decode("utf-8-sig", "replace") for line in self.start.splitlines()[:200]]

    @property
    def head_is_cut(self) -> bool:
        return len(self.start) == _HEAD_BYTES

    @cached_property
    def arrow_schema(self) -> pa.Schema | None:
        """The columns of a DataFrame or Parquet file; None for text."""
        if self.frame is not None:
            return self.frame.schema
        if not self.start.startswith(b"PAR1"):
            return None
        import pyarrow.parquet as pq

        with self._refusing_damage():
            return pq.read_schema(self.path)

    def arrow_blocks(self, columns: list[str], rows: int) -> Iterator[tuple[pa.Array, pa.Table]]:
        """A DataFrame or Parquet file, so many rows at a time, after their numbers from 1."""
        import pyarrow.parquet as pq

        done = 0
        with self._refusing_damage():
            batches = (
                pq.ParquetFile(self.path).iter_batches(rows, columns=columns)
                if self.frame is None
                else self.frame.select(columns).to_batches(rows)
            )
            for batch in filter(len, batches):
                numbers = pa.arange(done + 1, (done := done + len(batch)) + 1)
                if self._frame_lines is not None:
                    numbers = self._frame_lines[done - len(batch) : done]
                yield numbers.cast(pa.int32()), pa.table(batch)

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        with self._refusing_damage():
            if self.is_workbook:
                yield io.BytesIO(self._sheet_as_text)
            else:
                with xopen(self.path, "rb", threads=0) as stream:
                    yield stream

    def blocks(self) -> Iterator[bytes]:
        """The decompressed content in blocks of whole lines, within the size limits."""
        size = 0
        with self.open() as stream:
            while block := stream.read(_BLOCK_BYTES):
                block += stream.readline(MAX_LINE_BYTES + 1)
                size += len(block)
                if _has_long_line(block):
                    raise bad_input(
                        self.path,
                        None,
                        f"a line is longer than the limit of {MAX_LINE_BYTES:,} bytes. "
                        "Check that this is a table of results.",
                    )
                self._limit(size, MAX_DECOMPRESSED_BYTES)
                self.ends_mid_line = not block.endswith((b"\n", b"\r"))
                yield block

    def _limit(self, size: int, limit: int) -> None:
        if size > limit:
            raise bad_input(
                self.path,
                None,
                f"unpacked, it holds more than the limit of {limit >> 30} GiB. "
                f"Split it by locus and import the parts with {option('append')}.",
            )

    def first_lines(self, size: int) -> bytes:
        """The whole lines among the first `size` bytes."""
        if size <= _HEAD_BYTES or not self.head_is_cut:
            text, is_cut = self.start, self.head_is_cut
        else:
            with self.open() as stream:
                is_cut = len(text := stream.read(size)) == size
        return text[: max(text.rfind(b"\n"), text.rfind(b"\r")) + 1] if is_cut else text

    def lines(self) -> list[str]:
        """All lines, for files that are not one table."""
        with self._refusing_damage():
            return b"".join(self.blocks()).decode("utf-8-sig").splitlines()

    def checksum(self) -> tuple[str, int]:
        """SHA-256 and size of the bytes as given."""
        if self.frame is not None:
            sink = pa.BufferOutputStream()
            table = self.frame.replace_schema_metadata().combine_chunks()
            with pa.ipc.new_stream(sink, table.schema) as writer:
                writer.write_table(table)
            content = sink.getvalue()
            return hashlib.sha256(content).hexdigest(), content.size
        with self._refusing_damage(), self.path.open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest(), stream.tell()

    @cached_property
    def _sheet_as_text(self) -> bytes:
        if zipfile.is_zipfile(self.path):
            with zipfile.ZipFile(self.path) as archive:
                self._limit(sum(part.file_size for part in archive.filelist), _MAX_BYTES_IN_MEMORY)
        return workbook.sheet_as_text(self.path, self.sheet)

    @contextmanager
    def _refusing_damage(self) -> Iterator[None]:
        try:
            yield
        except UnicodeDecodeError:
            raise bad_input(self.path, None, "not UTF-8 text. Save it as UTF-8.") from None
        except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
            raise bad_input(self.path, None, f"{error.strerror}. Check the path.") from None
        except (
            OSError,
            EOFError,
            IsalError,
            lzma.LZMAError,
            pa.ArrowInvalid,
            zipfile.BadZipFile,
            zlib.error,
        ) as error:
            raise bad_input(
                self.path, None, f"the file is damaged or cut off ({error}). Fetch it again."
            ) from None


def _has_long_line(block: bytes) -> bool:
    start = 0
    while len(block) - start > MAX_LINE_BYTES:
        start = block.rfind(b"\n", start, start + MAX_LINE_BYTES + 1) + 1
        if not start:
            return True
    return False
