"""A manifest: one row per analysis or group of files, with the import options as columns."""

import glob
import re
from dataclasses import dataclass
from pathlib import Path

from registry.errors import bad_input
from registry.readers.columns.roles import plain
from registry.readers.files.source import Source
from registry.readers.files.tabular import find_table_where, text

_FILE_HEADERS = {"files", "file"}
_REMARKS = re.compile(r"(remark|note|comment|description)s?(_.*)?")


@dataclass(frozen=True)
class ManifestRow:
    line: int
    files: list[Path]
    options: dict[str, str]  # keys such as ld_reference; blank cells are left out
    problem: str | None = None


def read_manifest(source: Source) -> list[ManifestRow]:
    """Paths count from its folder or, for a DataFrame, from the working folder."""
    path = source.path
    table = find_table_where(source, lambda names: not _FILE_HEADERS.isdisjoint(names))
    if table is None:
        raise bad_input(
            path, 1, "a manifest needs a header with the columns files, analysis and ancestry."
        )
    headers: dict[str, str] = {}
    for header in filter(plain, table.headers):
        key = plain(header)
        if _REMARKS.fullmatch(key):
            continue
        key = "files" if key in _FILE_HEADERS else key
        if key in headers:
            raise table.refusal(
                f"the columns {headers[key]} and {header} are one option. Keep one."
            )
        headers[key] = header
    # Numbered, as an option could be called `line`.
    cells = table.read(**{str(n): text(name, False) for n, name in enumerate(headers.values())})
    rows = []
    for row in cells.to_pylist():
        options = {key: row[str(n)] for n, key in enumerate(headers) if row[str(n)] is not None}
        if not (row["0"] or "").startswith("#"):
            files, problem = _files(options.pop("files", ""), path.parent)
            rows.append(ManifestRow(row["line"], files, options, problem))
    return rows


def _files(cell: str, folder: Path) -> tuple[list[Path], str | None]:
    if not cell:
        return [], "files is empty. Give a file, a folder or a pattern such as eur/*.rds."
    if whole := _matches(cell, folder):
        return whole, None
    patterns = [part.strip() for part in re.split(r"[;,\n]", cell) if part.strip()] or [cell]
    found = {pattern: _matches(pattern, folder) for pattern in patterns}
    missing = ", ".join(pattern for pattern, paths in found.items() if not paths)
    files = list(dict.fromkeys(path for paths in found.values() for path in paths))
    problem = f"no file matches {missing}. Paths count from the manifest's folder, {folder}."
    return files, problem if missing else None


def _matches(pattern: str, folder: Path) -> list[Path]:
    pattern = pattern.replace("\\", "/")
    if pattern.startswith("~/"):
        pattern = str(Path.home() / pattern[2:])
    # A name is tried as it stands first, since it may hold brackets. Path.glob takes no absolute
    # pattern.
    for attempt in (glob.escape(pattern), pattern):
        if names := glob.glob(attempt, root_dir=folder, recursive=True):  # noqa: PTH207
            return [folder / name for name in sorted(names)]
    return []
