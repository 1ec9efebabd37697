"""`purge`: the only code that deletes."""

import pyarrow as pa
import sqlalchemy as sa

from registry.errors import ConflictError, NotFoundError
from registry.model.result_tables import OWNERS
from registry.queries.auditing.history import history_of, releases_holding
from registry.queries.scope import Scope
from registry.services.answers import service
from registry.store import schema
from registry.store.database import Database
from registry.store.expressions import among, of_uploads
from registry.store.opening import Location, open_registry
from registry.store.roles import require_admin
from registry.store.schema import version, version_upload
from registry.store.versions import Version, lock_latest, new_ids, read_versions, stamp


@service
def purge(location: Location | None, analysis: str, *, reason: str | None = None) -> pa.Table:
    """Delete for good the earlier version `NAME@2`, or all of the withdrawn analysis `NAME`.

    Nothing is deleted that a release holds or that another analysis was derived from.
    """
    name = analysis.partition("@")[0]
    with open_registry(location, "write") as database:
        require_admin(database, "purge")
        database.lock("releases")
        if not lock_latest(database, [name]):
            Scope(database).named(analysis)
        versions = read_versions(database, schema.analysis.c.name == name)
        doomed = _chosen(versions, analysis)
        _refuse_needed(database, doomed)
        _delete(database, doomed, [one for one in versions if one not in doomed])
        record = {"analysis": name, "reason": reason, **stamp(database)}
        numbered = zip(new_ids(database, len(doomed)), doomed, strict=True)
        database.insert_rows(
            schema.purged_version,
            [{"id": row_id, "number": one.number, **record} for row_id, one in numbered],
        )
        return history_of(database, [name])[-len(doomed) :]


def _chosen(versions: list[Version], written: str) -> list[Version]:
    latest = versions[-1]
    if written == latest.analysis:
        if not latest.withdrawn:
            raise ConflictError(
                f"{written} is in use. Withdraw it first, or name an earlier version as NAME@1."
            )
        return versions
    chosen = [one for one in versions if written == f"{one.analysis}@{one.number}"]
    if not chosen:
        raise NotFoundError(f"There is no {written}. See `registry history {latest.analysis}`.")
    if chosen == [latest]:
        raise ConflictError(
            f"{written} is the last version, and an earlier one would take its place. "
            "Replace, restore or withdraw it first."
        )
    return chosen


def _refuse_needed(database: Database, doomed: list[Version]) -> None:
    names = {one.id: f"{one.analysis}@{one.number}" for one in doomed}
    for version_id, releases in releases_holding(database, among(version.c.id, names)).items():
        raise ConflictError(
            f"{names[version_id]} is in the release {', '.join(releases)}, "
            "and nothing is ever deleted from a release."
        )
    derived = among(version.c.parent_id, names), ~among(version.c.id, names)
    for child in read_versions(database, *derived):
        raise ConflictError(
            f"{child.analysis}@{child.number} was derived from {names[child.parent_id or 0]}. "
            "Purge that first."
        )


def _delete(database: Database, doomed: list[Version], kept: list[Version]) -> None:
    def delete(table: sa.Table, condition: sa.ColumnElement[bool]) -> None:
        database.connection.execute(sa.delete(table).where(condition))

    ids = [one.id for one in doomed]
    delete(version_upload, among(version_upload.c.version_id, ids))
    delete(version, among(version.c.id, ids))
    if not kept:
        delete(schema.analysis, schema.analysis.c.id == doomed[0].analysis_id)
    uploads = {u for one in doomed for u in one.uploads} - {u for one in kept for u in one.uploads}
    for table in map(schema.metadata.tables.__getitem__, OWNERS):
        delete(table, of_uploads(table, uploads))
    for table in (schema.source_file, schema.prior):
        delete(table, among(table.c.upload_id, uploads))
    delete(schema.upload, among(schema.upload.c.id, uploads))
