"""`release`."""

import pyarrow as pa
import sqlalchemy as sa

from registry.errors import ConflictError, RegistryError
from registry.ingest.options import check_name
from registry.services.answers import service
from registry.store import schema
from registry.store.database import Database
from registry.store.expressions import Expression, is_current
from registry.store.opening import Location, open_registry
from registry.store.roles import require_admin
from registry.store.snapshot import snapshot_of
from registry.store.versions import new_ids, read_versions, stamp


@service
def release(
    location: Location | None, name: str | None = None, *, description: str | None = None
) -> pa.Table:
    """Freeze the current versions under a name, for good. Without one, list the releases."""
    if name is None:
        if description is not None:
            raise RegistryError("Name the release that the description is for.")
        with open_registry(location) as database:
            return _listed(database)
    check_name(name, "a release")
    with open_registry(location, "write") as database:
        require_admin(database, "make a release")
        database.lock("releases")
        if len(_listed(database, schema.release.c.name == name)):
            raise ConflictError(f"The release {name} exists, and never changes. Give a new name.")
        # One statement, so that it sees all of a concurrent import or none.
        versions = [one.id for one in read_versions(database, is_current())]
        if not versions:
            raise RegistryError(f"{database.name} holds no analysis to release.")
        (release_id,) = new_ids(database, 1)
        digest = snapshot_of(database).release_digest(versions)
        head = {"id": release_id, "name": name, "description": description, "digest": digest}
        database.insert_rows(schema.release, [head | stamp(database)])
        database.insert_rows(
            schema.release_version,
            [{"release_id": release_id, "version_id": one} for one in versions],
        )
        return _listed(database, schema.release.c.id == release_id)


def _listed(database: Database, *conditions: Expression) -> pa.Table:
    own, frozen = schema.release.c, schema.release_version.c
    size = sa.select(sa.func.count()).where(frozen.release_id == own.id).scalar_subquery()
    columns = own["stored_by", "stored_at", "description", "digest"]
    query = sa.select(own.name.label("release"), size.label("analyses"), *columns)
    return database.table(query.where(*conditions).order_by(own.id))
