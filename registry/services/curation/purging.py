"""`purge`."""

import pyarrow as pa

from registry.errors import ConflictError, NotFoundError
from registry.phrases import command
from registry.queries.auditing.history import history_of, releases_holding
from registry.queries.scope import Scope
from registry.services.answers import service
from registry.store import schema
from registry.store.database import Database
from registry.store.deleting import delete_versions, free_names, record_purge
from registry.store.expressions import among
from registry.store.opening import Location, open_registry
from registry.store.roles import require_admin
from registry.store.schema import version
from registry.store.snapshot import snapshot_of
from registry.store.versions import Version, lock_latest, read_any_versions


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
            Scope(database).named_of_any_kind(analysis)
        versions = read_any_versions(database, schema.analysis.c.name == name)
        doomed = _chosen(versions, analysis)
        _refuse_needed(database, doomed)
        snapshot, ids = snapshot_of(database), [one.id for one in doomed]
        record_purge(database, snapshot, ids, reason)
        delete_versions(database, snapshot, ids)
        free_names(database, [name])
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
        raise NotFoundError(f"There is no {written}. See {command('history', latest.analysis)}.")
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
    for child in read_any_versions(database, version.c.parent_id.is_not(None)):
        for parent in names.keys() & child.sources if child.id not in names else ():
            raise ConflictError(
                f"{child.analysis}@{child.number} was derived from {names[parent]}. "
                "Purge that first."
            )
