"""What the readers of annotations return, and what they share."""

from collections.abc import Iterable
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from registry.errors import bad_input
from registry.readers.files.source import Source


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


def refuse_rows(source: Source, rows: pa.Table, bad: pa.Array, problem: str) -> None:
    """`problem` may quote the first bad row's columns, as in `{start}`."""
    if (row := pc.index(bad, True).as_py()) >= 0:
        (cells,) = rows.slice(row, 1).to_pylist()
        raise bad_input(source.path, cells["line"], problem.format(**cells))
