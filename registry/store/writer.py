"""The one writer of results."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import pyarrow as pa

from registry import progress
from registry.maths.count_priors import parse_prior
from registry.model.result_tables import RESULT_TABLES, RESULTS_PER_UPLOAD, ResultTables, SourceFile
from registry.store import schema
from registry.store.database import Database, in_loads
from registry.store.versions import new_ids, stamp
from registry.version import software_version


@dataclass(frozen=True)
class Upload:
    format: str
    options: str  # a JSON list
    files: Sequence[SourceFile]
    priors: Sequence[str] = ()
    # Given the id of its first result.
    contents: Callable[[int], Iterable[ResultTables]] = lambda _: ()
    software: str | None = None  # what read the files, if not this version


def add_upload_heads(database: Database, uploads: Sequence[Upload]) -> list[int]:
    """All but their contents. Returns their ids."""
    upload_ids, who = new_ids(database, len(uploads)), stamp(database)
    software = software_version()
    heads, files, priors = [], [], []
    for upload_id, upload in zip(upload_ids, uploads, strict=True):
        heads.append(
            {
                "id": upload_id,
                "format": upload.format,
                "options": upload.options,
                "software_version": upload.software or software,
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
    return upload_ids


def add_uploads(database: Database, uploads: Sequence[Upload], total_rows: int) -> list[int]:
    upload_ids = add_upload_heads(database, uploads)
    pa.default_memory_pool().release_unused()
    contents = (
        tables
        for upload_id, upload in zip(upload_ids, uploads, strict=True)
        for tables in upload.contents(upload_id * RESULTS_PER_UPLOAD)
    )
    done = 0
    for load in in_loads(contents, lambda part: sum(map(len, part.tables().values()))):
        progress.report("Storing", done, total_rows)
        _insert(database, load)
        done += sum(len(tables.candidate) for tables in load)
    return upload_ids


def _insert(database: Database, contents: Sequence[ResultTables]) -> None:
    for name in RESULT_TABLES:
        if parts := [rows for tables in contents if len(rows := getattr(tables, name))]:
            database.insert(schema.metadata.tables[name], _known_columns(parts))


def _known_columns(parts: list[pa.Table]) -> list[pa.Table]:
    return [
        rows.select([i for i, values in enumerate(rows.columns) if values.null_count < len(rows)])
        for rows in parts
    ]
