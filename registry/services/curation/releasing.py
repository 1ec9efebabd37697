"""`release`."""

import pyarrow as pa
import sqlalchemy as sa

from registry.errors import ConflictError, RegistryError
from registry.ingest.options import check_name
from registry.model.choices import Names
from registry.phrases import option
from registry.queries.scope import Scope, flattened
from registry.services.answers import service
from registry.store import schema
from registry.store.database import Database
from registry.store.digests import Digests
from registry.store.expressions import Expression, is_analysis, is_current
from registry.store.opening import Location, open_registry
from registry.store.roles import require_admin
from registry.store.snapshot import snapshot_of
from registry.store.versions import Version, new_ids, read_any_versions, stamp
from registry.store.views import VERSIONS


@service
def release(
    location: Location | None,
    name: str | None = None,
    *,
    description: str | None = None,
    analyses: Names | None = None,
) -> pa.Table:
    """Freeze all current versions, or `analyses`, for good. Without a name, list the releases."""
    if name is None:
        if description is not None or analyses is not None:
            raise RegistryError("Give the new release a name.")
        with open_registry(location) as database:
            return _listed(database)
    check_name(name, "a release")
    with open_registry(location, "write") as database:
        require_admin(database, "make a release")
        database.lock("releases")
        if len(_listed(database, schema.release.c.name == name)):
            raise ConflictError(f"The release {name} exists, and never changes. Give a new name.")
        versions = [one.id for one in _chosen(database, analyses)]
        if not versions:
            raise RegistryError(f"{database.name} holds no analysis to release.")
        (release_id,) = new_ids(database, 1)
        digests = Digests(snapshot_of(database))
        head = {
            "id": release_id,
            "name": name,
            "description": description,
            "digest": digests.release(versions),
            "content_digest": digests.release_content(versions),
        }
        database.insert_rows(schema.release, [head | stamp(database)])
        database.insert_rows(
            schema.release_version,
            [{"release_id": release_id, "version_id": one} for one in versions],
        )
        return _listed(database, schema.release.c.id == release_id)


def _chosen(database: Database, analyses: Names | None) -> list[Version]:
    if analyses is None:
        # One statement, so that it sees all of a concurrent import or none.
        return read_any_versions(database, is_current())
    if not (names := flattened([analyses])):
        raise RegistryError(f"{option('analyses')} is empty. Leave it out to release everything.")
    chosen: dict[str, Version] = {}
    for version in Scope(database).named_of_any_kind(names):
        if (first := chosen.setdefault(version.analysis, version)).id != version.id:
            raise RegistryError(
                f"A release holds one version of an analysis, not {first.name} and {version.name}."
            )
    return list(chosen.values())


def _listed(database: Database, *conditions: Expression) -> pa.Table:
    own, frozen = schema.release.c, schema.release_version.c
    of_analyses = sa.select(schema.version.c.id).select_from(VERSIONS).where(is_analysis())
    held = (frozen.release_id == own.id, frozen.version_id.in_(of_analyses))
    size = sa.select(sa.func.count()).where(*held).scalar_subquery()
    columns = own["stored_by", "stored_at", "description", "digest", "content_digest"]
    query = sa.select(own.name.label("release"), size.label("analyses"), *columns)
    return database.table(query.where(*conditions).order_by(own.id))
