"""Writing a table in a chosen format, to a stream or in place of a file."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import pyarrow as pa

from registry.errors import RegistryError
from registry.output.terminal import terminal_lines
from registry.output.text_formats import markdown_lines, write_delimited, write_json


def write_table(
    table: pa.Table, stream: IO[bytes], format_name: str, width: int, brief: Sequence[str] = ()
) -> None:
    match format_name:
        case "table":
            _write_lines(terminal_lines(table, width, brief), stream)
        case "md":
            _write_lines(markdown_lines(table), stream)
        case "tsv" | "csv":
            write_delimited(table, stream, "," if format_name == "csv" else "\t")
        case "json":
            write_json(table, stream)
        case "parquet":
            import pyarrow.parquet as pq

            pq.write_table(table, stream, compression="zstd")
        case "xlsx":
            from registry.output.workbook import write_workbook

            write_workbook({"rows": table}, stream)


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` only once it is whole, and never that of a registry."""
    try:
        if path.exists() and not path.is_file():
            with path.open("wb") as stream:
                yield stream
            return
        path = path.resolve()
        if path.exists():
            with path.open("rb") as existing:
                if existing.read(12)[8:] == b"DUCK":
                    raise RegistryError(f"{path} is a database. Give -o another file.")
        draft = path.with_name(f".{path.name}.{os.getpid()}")
        try:
            with draft.open("wb") as stream:
                yield stream
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise RegistryError(f"Cannot write {path}: {error.strerror}.") from None


def _write_lines(lines: Iterable[str], stream: IO[bytes]) -> None:
    stream.write("".join(f"{line}\n" for line in lines).encode())
