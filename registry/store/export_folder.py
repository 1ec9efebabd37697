"""An export: a folder of Parquet files for each table, and a manifest. See docs/releases.md."""

import hashlib
import json
import os
import shutil
import uuid
from collections import Counter
from collections.abc import Container, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa

from registry import progress
from registry.errors import ConflictError, InputError, StorageError
from registry.model.result_tables import OWNERS
from registry.store.database import arrow_schema
from registry.store.schema import REVISION, metadata
from registry.store.snapshot import HEAD_TABLES, Snapshot
from registry.threads import in_threads
from registry.version import software_version

MANIFEST = "manifest.json"
_FORMAT = "registry export 1"
_DRAFT = ".unfinished-"
_ROWS_PER_GROUP = 125_000


@dataclass(frozen=True)
class ExportedFile:
    table: str
    name: str
    upload: int | None  # for the files of a content table
    rows: int
    bytes: int
    sha256: str

    def __post_init__(self) -> None:
        if not self.table.isidentifier() or Path(self.name).name != self.name:
            raise ValueError("a path that leaves the export")

    @property
    def path(self) -> str:
        return f"{self.table}/{self.name}"


@dataclass(frozen=True)
class Export:
    folder: Path
    revision: str
    files: list[ExportedFile]

    def read(self, file: ExportedFile) -> pa.Table:
        import pyarrow.parquet as pq

        if fault := self.fault(file):
            raise InputError(f"{self.folder / file.path} {fault}. Fetch or make the export again.")
        return pq.ParquetFile(self.folder / file.path).read()

    def fault(self, file: ExportedFile) -> str | None:
        try:
            with (self.folder / file.path).open("rb") as stream:
                same = hashlib.file_digest(stream, "sha256").hexdigest() == file.sha256
        except OSError as error:
            return f"cannot be read ({error.strerror})"
        return None if same else "does not match its checksum"

    def snapshot(self) -> Snapshot:
        """The export must be of this software's schema."""

        def read(table: str, uploads: Container[int | None]) -> Iterator[tuple[Any, pa.Table]]:
            schema = arrow_schema(metadata.tables[table])
            for file in self.files:
                if file.table == table and file.upload in uploads:
                    if (rows := self.read(file)).schema != schema:
                        raise InputError(f"{self.folder / file.path} lacks the columns of {table}.")
                    yield file.upload, rows

        heads = {t: pa.concat_tables(rows for _, rows in read(t, [None])) for t in HEAD_TABLES}
        return Snapshot(str(self.folder), heads, lambda table, ids: read(table, set(ids)))


def upload_prefix(upload_id: int) -> str:
    """How the names of an upload's files start. They sort as the ids do, which Trino relies on."""
    return f"{upload_id:09}-"


def open_export(folder: Path) -> Export:
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        if manifest["format"] != _FORMAT:
            raise ValueError("another format")
        files = [ExportedFile(**file) for file in manifest["files"]]
        if _listing_digest(files) != manifest["sha256"]:
            raise ValueError("a changed list of files")
        return Export(folder, str(manifest["schema_revision"]), files)
    except OSError as error:
        raise InputError(
            f"{folder} is not a finished export: cannot read its {MANIFEST} ({error.strerror})."
        ) from None
    except (ValueError, KeyError, TypeError, AttributeError):
        raise InputError(
            f"{folder / MANIFEST} is damaged, or is not the manifest of an export. "
            "Fetch or make the export again."
        ) from None


def write_export(snapshot: Snapshot, folder: Path, release: str | None) -> Export:
    """The manifest is written last, so a folder that has one is whole."""
    with _filling(folder) as draft:
        files = [_write(draft, name, "all", None, rows) for name, rows in snapshot.heads.items()]
        files += in_threads(lambda part: _write(draft, *part), _content_parts(snapshot))
        # So that a reader learns the columns of a table that has no rows.
        for name in sorted(OWNERS.keys() - {file.table for file in files}):
            no_rows = arrow_schema(metadata.tables[name]).empty_table()
            files.append(_write(draft, name, "all", None, no_rows))
        manifest = {
            "format": _FORMAT,
            "schema_revision": REVISION,
            "software_version": software_version(),
            "release": release,
            "sha256": _listing_digest(files),
            "files": list(map(asdict, files)),
        }
        (draft / MANIFEST).write_text(json.dumps(manifest, indent=1) + "\n")
    return Export(folder, REVISION, files)


def _content_parts(snapshot: Snapshot) -> Iterator[tuple[str, str, int, pa.Table]]:
    for done, name in enumerate(OWNERS):
        written: Counter[int] = Counter()
        for upload, rows in snapshot.parts(name, snapshot.ids("upload")):
            progress.report("Exporting tables", done, len(OWNERS))
            yield name, f"{upload_prefix(upload)}{written[upload]:05}", upload, rows
            written[upload] += 1


@contextmanager
def _filling(folder: Path) -> Iterator[Path]:
    """A draft inside a new or empty folder. Its files move up if the block ends well."""
    try:
        existed = folder.exists()
        if existed:
            _clear_unfinished(folder)
        (draft := folder / f"{_DRAFT}{uuid.uuid4().hex}").mkdir(parents=True)
        moved = []
        try:
            yield draft
            for name in (*metadata.tables, MANIFEST):
                moved.append((draft / name).rename(folder / name))
        except BaseException:
            for made in [*moved, draft]:
                shutil.rmtree(made, ignore_errors=True)
            if not existed:
                with suppress(OSError):
                    folder.rmdir()
            raise
        draft.rmdir()
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else error
        raise StorageError(f"Cannot write {folder}: {cause}.") from None


def _clear_unfinished(folder: Path) -> None:
    """Remove what a killed export left. Any other content refuses the folder."""
    found = list(folder.iterdir()) if folder.is_dir() else [folder]
    drafts = [path for path in found if path.name.startswith(_DRAFT)]
    tables = [path for path in found if drafts and path.name in metadata.tables]
    if len(drafts) + len(tables) < len(found):
        raise ConflictError(
            f"{folder} is not an empty folder. An export is never changed: give a new folder."
        )
    # Renamed first, so that an export which is still running fails and cannot end with gaps.
    drafts = [path.rename(path.with_name(f"{_DRAFT}{uuid.uuid4().hex}")) for path in drafts]
    for path in [*tables, *drafts]:
        shutil.rmtree(path)


def _write(folder: Path, table: str, stem: str, upload: int | None, rows: pa.Table) -> ExportedFile:
    import pyarrow.parquet as pq

    path = folder / table / f"{stem}.parquet"
    path.parent.mkdir(exist_ok=True)
    stream = pa.BufferOutputStream()
    pq.write_table(rows, stream, row_group_size=_ROWS_PER_GROUP, compression="zstd")
    content = stream.getvalue()
    path.write_bytes(content)
    digest = hashlib.sha256(content).hexdigest()
    return ExportedFile(table, path.name, upload, len(rows), len(content), digest)


def _listing_digest(files: list[ExportedFile]) -> str:
    """Of the text that `sha256sum` prints for these files."""
    return hashlib.sha256("".join(f"{f.sha256}  {f.path}\n" for f in files).encode()).hexdigest()
