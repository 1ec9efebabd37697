"""`copy`: merging one registry into another, all or nothing."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import pyarrow as pa
import pyarrow.compute as pc

from registry import progress
from registry.arrays import with_columns
from registry.errors import ConflictError, InputError, RegistryError, some_of
from registry.model.choices import Names
from registry.model.result_tables import OWNERS, RESULTS_PER_UPLOAD, renumbered
from registry.phrases import command, option
from registry.queries.scope import flattened
from registry.services.answers import service
from registry.services.curation.merge_plan import PURGED_ELSEWHERE, Merge, plan_merge
from registry.services.curation.purge_records import Side
from registry.store.database import Database
from registry.store.deleting import delete_versions, free_names, record_purge
from registry.store.export_folder import open_export, write_export
from registry.store.export_loading import loaded
from registry.store.expressions import WITHDRAW
from registry.store.opening import (
    Location,
    local_path,
    open_registry,
    require_writable,
    resolve_location,
)
from registry.store.roles import is_admin, keep_stamps
from registry.store.schema import REVISION, metadata
from registry.store.snapshot import Snapshot, snapshot_of
from registry.store.versions import NewVersion, add_versions, latest_versions, lock_latest, new_ids

_OUTCOME = pa.schema(
    dict.fromkeys(["kind", "name", "action"], pa.string())
    | dict.fromkeys(["versions", "purged"], pa.int64())
)
_MOST_NAMES = 10


@service
def copy(
    location: Location | None,
    source: Location | None = None,
    destination: Location | None = None,
    *,
    release: str | None = None,
    analyses: Names | None = None,
) -> pa.Table:
    """Copy analyses, with their history and releases, between files, servers and exports.

    The side that is left out is this registry. A destination that is a folder, or ends in a
    slash, becomes an export. Returns a row for each analysis and release.
    """
    if release is not None and analyses:
        raise RegistryError(f"Give {option('release')} or {option('analyses')}, not both.")
    source, destination = (resolve_location(side or location) for side in (source, destination))
    require_writable(destination)
    origin, target = local_path(source), local_path(destination)
    if source == destination or (origin and target and origin.resolve() == target.resolve()):
        raise RegistryError("The source and the destination are the same registry.")
    with _opened(source) as snapshot:
        if release is not None:
            snapshot = snapshot.of_release(release)
        elif analyses:
            snapshot = snapshot.of_analyses(flattened([analyses]))
        origin_side = _verified(snapshot)
        if target and (target.is_dir() or destination.endswith(("/", os.sep))):
            write_export(snapshot, target, release)
            merge = plan_merge(origin_side, Side(snapshot.only([])), "", as_admin=True)
        else:
            with open_registry(destination, "create") as database:
                merge = _merge_into(database, origin_side)
    return pa.Table.from_pylist(merge.outcome, _OUTCOME)


@contextmanager
def _opened(source: str) -> Iterator[Snapshot]:
    path = local_path(source)
    export = open_export(path) if path and path.is_dir() else None
    if export and export.revision == REVISION:
        yield export.snapshot()
    else:
        with loaded(export) if export else open_registry(source) as database:
            yield snapshot_of(database)


def _verified(source: Snapshot) -> Side:
    side = Side(source)
    for name in side.digests.changed_releases():
        raise InputError(
            f"In {source.name}, the release {name} no longer holds what it froze, so nothing was "
            f"copied. {command('check', db=source.name)} lists the damage."
        )
    return side


def _merge_into(database: Database, origin: Side) -> Merge:
    source = origin.snapshot
    if source.releases or origin.purges:
        database.lock("releases")
    lock_latest(database, [*source.histories, *origin.purges])
    stored = snapshot_of(database)
    merge = plan_merge(origin, Side(stored), database.user(), is_admin(database))
    if clashes := merge.conflicts:
        raise ConflictError(
            f"{database.name} already holds something else as {some_of(clashes, _MOST_NAMES)}. "
            f"Copy the rest with {option('analyses')}, and import those under other "
            "names; or copy to a new registry."
        )
    if merge.to_purge:
        record_purge(database, stored, merge.unrecorded, PURGED_ELSEWHERE, merge.to_purge)
        delete_versions(database, stored, merge.to_purge)
    withdrawals = [
        NewVersion(name, last, WITHDRAW, last.labels, (), reason=PURGED_ELSEWHERE)
        for name, last in latest_versions(database, merge.to_withdraw).items()
    ]
    add_versions(database, withdrawals)
    _add_rows(database, source, merge)
    if merge.to_purge:
        free_names(database, list(origin.purges))
    return merge


def _add_rows(database: Database, source: Snapshot, merge: Merge) -> None:
    # New ids in the order of the old, since that order says which version is the latest.
    old = sorted(row_id for ids in merge.new.values() for row_id in ids)
    ids = merge.held | dict(zip(old, new_ids(database, len(old)), strict=True))
    keep_stamps(database)
    for name, rows in source.keeping(merge.new).heads.items():
        if len(rows):
            database.insert(metadata.tables[name], [_translated(source.name, name, rows, ids)])
    for done, name in enumerate(OWNERS):
        progress.report("Copying tables", done, len(OWNERS))
        parts = (
            renumbered(name, rows, (ids[upload] - upload) * RESULTS_PER_UPLOAD)
            for upload, rows in source.parts(name, merge.new["upload"])
        )
        database.insert_all(metadata.tables[name], parts)


def _translated(source: str, table: str, rows: pa.Table, ids: dict[int, int]) -> pa.Table:
    old, new = pa.array(ids.keys(), pa.int64()), pa.array(ids.values(), pa.int64())
    keys = [name for name in rows.column_names if name == "id" or name.endswith("_id")]
    moved = {key: new.take(pc.index_in(rows[key], old)) for key in keys}
    for key in keys:
        if moved[key].null_count > rows[key].null_count:
            raise InputError(
                f"In {source}, {table}.{key} refers to a version that was left out, or to a row "
                f"that is missing. Copy it to a new registry, or run {command('check', db=source)}."
            )
    return with_columns(rows, **moved)
