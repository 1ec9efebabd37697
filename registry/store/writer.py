"""The one writer of results."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from importlib.metadata import version as installed_version

import pyarrow as pa

from registry import progress
from registry.content import OWNERS, RESULTS_PER_UPLOAD, Content, SourceFile
from registry.maths.priors import parse_prior
from registry.store import schema
from registry.store.database import Database
from registry.store.versions import new_ids, stamp

# Rows are inserted in as few statements as memory allows.
_ROWS_PER_INSERT = 3_000_000


@dataclass(frozen=True)
class Upload:
    format: str
    options: str  # a JSON list
    files: Sequence[SourceFile]
    priors: Sequence[str]
    contents: Iterable[Content]  # results numbered from 0 across all of them


def add_uploads(database: Database, uploads: Sequence[Upload], total_rows: int) -> list[int]:
    upload_ids, who = new_ids(database, len(uploads)), stamp(database)
    software = installed_version("registry")
    heads, files, priors = [], [], []
    for upload_id, upload in zip(upload_ids, uploads, strict=True):
        heads.append(
            {
                "id": upload_id,
                "format": upload.format,
                "options": upload.options,
                "software_version": software,
                **who,
            }
        )
        files += [{"upload_id": upload_id, **vars(file)} for file in upload.files]
        priors += [
            {
                "upload_id": upload_id,
                "spec": prior.spec,
                "family": prior.family,
                **prior.parameters(),
            }
            for prior in map(parse_prior, upload.priors)
        ]
    database.insert_rows(schema.upload, heads)
    database.insert_rows(schema.source_file, files)
    database.insert_rows(schema.prior, priors)

    pa.default_memory_pool().release_unused()
    waiting: list[Content] = []
    rows = done = 0
    for upload_id, upload in zip(upload_ids, uploads, strict=True):
        for content in upload.contents:
            progress.report("Storing", done, total_rows)
            waiting.append(content.moved(upload_id * RESULTS_PER_UPLOAD))
            rows += sum(map(len, content.tables().values()))
            if rows >= _ROWS_PER_INSERT:
                done += sum(len(stored.candidate) for stored in waiting)
                _insert(database, waiting)
                waiting, rows = [], 0
    _insert(database, waiting)
    return upload_ids


def _insert(database: Database, contents: Sequence[Content]) -> None:
    for name in OWNERS:
        parts = [getattr(content, name) for content in contents]
        if filled := [_known_columns(part) for part in parts if len(part)]:
            database.insert(schema.metadata.tables[name], filled)


def _known_columns(rows: pa.Table) -> pa.Table:
    return rows.select([name for name in rows.column_names if rows[name].null_count < len(rows)])
