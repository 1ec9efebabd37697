"""The only code that deletes: purged versions, and rows that belong to nothing."""

from collections.abc import Collection, Iterable

import pyarrow as pa
import sqlalchemy as sa

from registry.model.result_tables import OWNERS
from registry.store import schema
from registry.store.database import Database
from registry.store.digests import Digests, fingerprints
from registry.store.expressions import Expression, among, of_uploads, upload_of
from registry.store.schema import version, version_upload
from registry.store.snapshot import Snapshot
from registry.store.versions import new_ids, stamp


def record_purge(
    database: Database,
    snapshot: Snapshot,
    version_ids: Collection[int],
    reason: str | None,
    deleted_with: Collection[int] = (),
) -> None:
    """Before `delete_versions`: keep what tells these versions and their results from others."""
    doomed = [snapshot.versions[version_id] for version_id in sorted(version_ids)]
    names = {one["analysis"] for one in doomed}
    related = [one["id"] for name in names for one in snapshot.histories[name].values()]
    of_upload = fingerprints(snapshot, snapshot.uploads_of(related))
    digests, who = Digests(snapshot), stamp(database)
    records, results = [], []
    for record_id, one in zip(new_ids(database, len(doomed)), doomed, strict=True):
        kept = {other["id"] for other in snapshot.histories[one["analysis"]].values()}
        kept -= {*version_ids, *deleted_with}
        records.append(
            {
                "id": record_id,
                "analysis": one["analysis"],
                "number": one["number"],
                "reason": reason,
                "digest": digests.version(one["id"]),
                **who,
            }
        )
        gone = _union(of_upload, one["uploads"]) - _union(of_upload, snapshot.uploads_of(kept))
        results.append(
            pa.table(
                {
                    "purged_version_id": pa.repeat(record_id, len(gone)),
                    "fingerprint": pa.array(sorted(gone), pa.int64()),
                }
            )
        )
    database.insert_rows(schema.purged_version, records)
    database.insert_all(schema.purged_result, results)


def delete_versions(database: Database, snapshot: Snapshot, version_ids: Collection[int]) -> None:
    """With the results that no other version holds. Their analyses' names stay taken."""
    for link in (version_upload, schema.version_parent):
        _delete(database, link, among(link.c.version_id, version_ids))
    _delete(database, version, among(version.c.id, version_ids))
    kept = snapshot.versions.keys() - set(version_ids)
    uploads = snapshot.uploads_of(version_ids) - snapshot.uploads_of(kept)
    for table in map(schema.metadata.tables.__getitem__, OWNERS):
        _delete(database, table, of_uploads(table, uploads))
    for table in (schema.source_file, schema.prior):
        _delete(database, table, among(table.c.upload_id, uploads))
    _delete(database, schema.upload, among(schema.upload.c.id, uploads))


def free_names(database: Database, names: Collection[str]) -> None:
    """Of those of these analyses that have no version left."""
    analysis = schema.analysis
    unused = analysis.c.id.not_in(sa.select(version.c.analysis_id))
    _delete(database, analysis, analysis.c.name.in_(names) & unused)


def delete_orphans(database: Database) -> int:
    """DuckDB 1.5 could keep the bulk rows of a killed commit. Returns how many there were.

    They belong to an upload that was never stored and that nothing refers to. Any other damage is
    left for `check` to show, since the rows may be all that is left of real results.
    """
    referred = sa.union(sa.select(schema.upload.c.id), sa.select(version_upload.c.upload_id))
    total = 0
    for name, (key, scale) in OWNERS.items():
        table = schema.metadata.tables[name]
        upload = upload_of(table.c[key], scale)
        orphaned = upload.not_in(referred)
        (found,) = database.rows(sa.select(sa.func.count().label("rows")).where(orphaned))
        if found["rows"]:
            _delete(database, table, orphaned)
        total += found["rows"]
    return total


def _delete(database: Database, table: sa.Table, condition: Expression) -> None:
    database.connection.execute(sa.delete(table).where(condition))


def _union(of_upload: dict[int, set[int]], uploads: Iterable[int]) -> set[int]:
    return set().union(*(of_upload[upload] for upload in uploads))
