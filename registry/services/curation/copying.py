"""`copy`: merging one registry into another, all or nothing."""

import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import pyarrow as pa
import pyarrow.compute as pc

from registry import progress
from registry.arrays import with_columns
from registry.errors import ConflictError, InputError, RegistryError
from registry.model.choices import Names
from registry.model.result_tables import OWNERS, RESULTS_PER_UPLOAD, renumbered
from registry.notes import note
from registry.queries.scope import flattened
from registry.services.answers import service
from registry.store.database import Database
from registry.store.export_folder import open_export, write_export
from registry.store.export_loading import loaded
from registry.store.opening import (
    Location,
    local_path,
    open_registry,
    require_writable,
    resolve_location,
)
from registry.store.roles import is_admin, keep_stamps
from registry.store.schema import REVISION, metadata
from registry.store.snapshot import Row, Snapshot, snapshot_of
from registry.store.versions import lock_latest, new_ids

_OUTCOME = pa.schema(
    [*dict.fromkeys(["kind", "name", "action"], pa.string()).items(), ("versions", pa.int64())]
)
_MOST_NAMES = 10


@dataclass
class _Merge:
    """What of a source is new to a destination. All ids are the source's, but `held`'s values."""

    new: dict[str, list[int]] = field(default_factory=lambda: defaultdict(list))  # by table
    held: dict[int, int] = field(default_factory=dict)
    outcome: list[Row] = field(default_factory=list)
    conflicts: list[str] = field(default_factory=list)

    def note(self, kind: str, name: str, action: str, versions: int = 0) -> None:
        self.outcome.append({"kind": kind, "name": name, "action": action, "versions": versions})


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
        raise RegistryError("Give --release or --analysis, not both.")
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
        if target and (target.is_dir() or destination.endswith(("/", os.sep))):
            write_export(snapshot, target, release)
            merge = _plan(snapshot, snapshot.only([]), as_admin=True)
        else:
            with open_registry(destination, "create") as database:
                merge = _merge_into(database, snapshot)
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


def _merge_into(database: Database, source: Snapshot) -> _Merge:
    if source.releases:
        database.lock("releases")
    lock_latest(database, source.heads["analysis"]["name"].to_pylist())
    merge = _plan(source, snapshot_of(database), is_admin(database))
    if clashes := merge.conflicts:
        more = f" and {len(clashes) - _MOST_NAMES:,} more" * (len(clashes) > _MOST_NAMES)
        raise ConflictError(
            f"{database.name} already holds something else as {', '.join(clashes[:_MOST_NAMES])}"
            f"{more}. Copy the rest with --analysis, or import those under other names."
        )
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
    return merge


def _plan(source: Snapshot, destination: Snapshot, as_admin: bool) -> _Merge:
    merge = _Merge()
    shared = source.histories.keys() & destination.histories.keys()
    for side in (source, destination):
        side.upload_digests(one["id"] for name in shared for one in side.histories[name].values())
    for name in source.histories:
        _plan_analysis(merge, name, source, destination)
    for name, release in source.releases.items():
        if name in destination.releases:
            if destination.releases[name]["digest"] != release["digest"]:
                merge.conflicts.append(f"the release {name}")
            merge.note("release", name, "unchanged")
        elif as_admin:
            merge.new["release"].append(release["id"])
            merge.note("release", name, "copied", len(release["versions"]))
        else:
            note("doubt", f"The release {name} is left out: only an admin may add releases.")
            merge.note("release", name, "skipped")
    if as_admin:
        known = set(_purges(destination).values())
        merge.new["purged_version"] = [i for i, row in _purges(source).items() if row not in known]
    return merge


def _plan_analysis(merge: _Merge, name: str, source: Snapshot, destination: Snapshot) -> None:
    """Two histories agree if the versions that both have are equal, and one continues the other."""
    ours, theirs = source.histories[name], destination.histories.get(name, {})
    shared, last = ours.keys() & theirs.keys(), max(theirs, default=0)
    later = [one for number, one in ours.items() if number > last]
    agree = all(
        source.version_digest(ours[n]["id"]) == destination.version_digest(theirs[n]["id"])
        for n in shared
    )
    if theirs and not (agree and shared and (last in shared or not later)):
        merge.conflicts.append(name)
        return
    for own, other in ((ours[number], theirs[number]) for number in shared):
        merge.held |= {own["id"]: other["id"], own["analysis_id"]: other["analysis_id"]}
        uploads = {digest: u for u, digest in destination.upload_digests([other["id"]]).items()}
        digests = source.upload_digests([own["id"]])
        merge.held |= {upload: uploads[digest] for upload, digest in digests.items()}
    for number in sorted(n for n in ours.keys() - shared if n < last):
        note(
            "doubt",
            f"{name}@{number} is left out: {destination.name} has later versions without it.",
        )
    if not theirs:
        merge.new["analysis"].append(later[0]["analysis_id"])
    merge.new["version"] += [one["id"] for one in later]
    merge.new["upload"] += {u for one in later for u in one["uploads"] if u not in merge.held}
    action = "unchanged" if not later else "updated" if theirs else "copied"
    merge.note("analysis", name, action, len(later))


def _purges(snapshot: Snapshot) -> dict[int, tuple[object, ...]]:
    rows = snapshot.heads["purged_version"].to_pylist()
    return {row.pop("id"): tuple(row.values()) for row in rows}


def _translated(source: str, table: str, rows: pa.Table, ids: dict[int, int]) -> pa.Table:
    old, new = pa.array(ids.keys(), pa.int64()), pa.array(ids.values(), pa.int64())
    keys = [name for name in rows.column_names if name == "id" or name.endswith("_id")]
    moved = {key: new.take(pc.index_in(rows[key], old)) for key in keys}
    for key in keys:
        if moved[key].null_count > rows[key].null_count:
            raise InputError(
                f"In {source}, {table}.{key} refers to a version that was left out, or to a row "
                "that is missing. Copy it to a new registry, or run `registry check` on it."
            )
    return with_columns(rows, **moved)
