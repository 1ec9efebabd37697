"""What the readers of annotations return, and what they share."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import takewhile

import pyarrow as pa
import pyarrow.compute as pc

from registry.errors import bad_input
from registry.readers.files.source import Source
from registry.thresholds import MAX_LINE_BYTES


@dataclass(frozen=True)
class AnnotationFile:
    """Blocks have `line`, and `value` or `score` if the file gives one.

    Regions have `chrom start_pos end_pos`, counted from 1 with both ends inside. Variants have
    the columns of `variant_names`. Consequences are variants with a `value` and a `gene`, and
    a row for each term of each transcript.
    """

    format: str
    kind: str
    blocks: Iterable[pa.Table]
    build: str | None = None  # if the file says


def comment_lines(source: Source) -> list[str]:
    """Those that open a text file. A VCF can have thousands."""
    if source.arrow_schema is not None:
        return []
    with source.open() as stream:
        lines = iter(lambda: stream.readline(MAX_LINE_BYTES), b"")
        texts = (line.decode("utf-8-sig", "replace").rstrip("\r\n") for line in lines)
        return list(takewhile(is_comment, texts))


def is_comment(line: str) -> bool:
    return line.startswith(("#", "track ", "track\t", "browser ")) or not line.strip()


def refuse_rows(source: Source, rows: pa.Table, bad: pa.Array, problem: str) -> None:
    """`problem` may quote the first bad row's columns, as in `{start}`."""
    if (row := pc.index(bad, True).as_py()) >= 0:
        (cells,) = rows.slice(row, 1).to_pylist()
        raise bad_input(source.path, cells["line"], problem.format(**cells))
