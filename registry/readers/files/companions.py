"""The other files of a run, found by their names."""

from collections.abc import Iterable
from pathlib import Path

from registry.errors import bad_input
from registry.readers.files.source import Source
from registry.readers.files.tabular import Table, find_table

_COMPRESSIONS = ("", ".gz", ".bgz", ".bz2", ".xz", ".zst")


def companion(folder: Path, *names: str) -> Source | None:
    """The first of these files that exists, compressed or not."""
    paths = (folder / f"{name}{compression}" for name in names for compression in _COMPRESSIONS)
    return next((Source(path) for path in paths if path.is_file()), None)


def companions(source: Source, stem: str, suffixes: Iterable[str]) -> list[Source]:
    """The files `stem` + suffix beside `source`, in that order; `source` alone if it is not one."""
    if source.frame is not None:
        return [source]
    found = [file for s in suffixes if (file := companion(source.path.parent, stem + s))]
    same = [file.path == source.path for file in found]
    if not any(same):
        return [source]
    return [source if is_same else file for file, is_same in zip(found, same, strict=True)]


def table_with(source: Source, *names: str) -> Table:
    """The table of a file that was chosen by its name or by the user, and so may not fit."""
    if table := find_table(source, *names):
        return table
    if source.frame is None and not source.start.strip():
        raise bad_input(source.path, None, "the file is empty. Did the run fail? Run it again.")
    raise bad_input(
        source.path,
        1,
        f"expected the columns {', '.join(names)}. Is it cut off, or of another format?",
    )
