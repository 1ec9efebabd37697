"""A registry as plain tables, wherever it is kept: what `export` and `copy` move.

The small tables are held in memory. Results are read when asked for, a part at a time.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from registry.arrays import integers, runs_of, sorted_by, split_by
from registry.errors import InputError, NotFoundError, suggestion
from registry.model.result_tables import OWNERS, RESULTS_PER_UPLOAD, ROW_ORDER, owners
from registry.phrases import command
from registry.store.database import Database
from registry.store.expressions import WITHDRAW, in_range, of_uploads, result_of
from registry.store.schema import metadata

Row = dict[str, Any]

# Each comes after those that it refers to.
HEAD_TABLES = tuple(name for name in metadata.tables if name not in OWNERS)
ROWS_PER_PART = 1_000_000


@dataclass(frozen=True)
class Snapshot:
    name: str  # for messages
    heads: dict[str, pa.Table]
    # A content table's rows of some uploads, in order. A part is whole results of one upload.
    parts: Callable[[str, Collection[int]], Iterator[tuple[int, pa.Table]]]

    def ids(self, table: str) -> list[int]:
        ids: list[int] = self.heads[table]["id"].to_pylist()
        return ids

    @cached_property
    def versions(self) -> dict[int, Row]:
        """By id, oldest first: rows of `version`, with their `analysis`, `uploads`, `parents`."""
        names = {row["id"]: row["name"] for row in self.heads["analysis"].to_pylist()}
        uploads = self._linked("version_upload", "version_id", "upload_id")
        others = self._linked("version_parent", "version_id", "parent_id")
        return {
            row["id"]: {
                **row,
                "analysis": names.get(row["analysis_id"]),
                "uploads": uploads[row["id"]],
                "parents": list(filter(None, [row["parent_id"], *others[row["id"]]])),
            }
            for row in self.heads["version"].to_pylist()
        }

    @cached_property
    def histories(self) -> dict[str, dict[int, Row]]:
        """`versions`, by analysis and number."""
        histories: dict[str, dict[int, Row]] = {}
        for one in self.versions.values():
            histories.setdefault(one["analysis"], {})[one["number"]] = one
        return histories

    @cached_property
    def releases(self) -> dict[str, Row]:
        """By name: rows of `release`, with the ids of their `versions`."""
        versions = self._linked("release_version", "release_id", "version_id")
        rows = self.heads["release"].to_pylist()
        return {row["name"]: {**row, "versions": versions[row["id"]]} for row in rows}

    def frozen(self, release: str) -> list[int]:
        """The ids of a release's versions, less any that a damaged registry has lost."""
        return [one for one in self.releases[release]["versions"] if one in self.versions]

    def of_release(self, name: str) -> "Snapshot":
        if name not in self.releases:
            raise NotFoundError(f"There is no release '{name}'.{suggestion(name, self.releases)}")
        return self.only(self.releases[name]["versions"], [self.releases[name]["id"]])

    @cached_property
    def submitters(self) -> dict[str, str]:
        """By analysis."""
        return {row["name"]: row["stored_by"] for row in self.heads["analysis"].to_pylist()}

    def of_analyses(self, names: Collection[str]) -> "Snapshot":
        """With their purges, also where nothing else is left of one."""
        known, purges = self.histories, self.heads["purged_version"].to_pylist()
        for name in sorted(set(names).difference(known, (row["analysis"] for row in purges))):
            raise NotFoundError(f"{self.name} has no analysis '{name}'.{suggestion(name, known)}")
        versions = [one["id"] for name in names for one in known.get(name, {}).values()]
        records = [row["id"] for row in purges if row["analysis"] in names]
        chosen = self.only(versions, purge_ids=records)
        # Parents come with their whole history, or an outdated version would pass for current.
        parents = chosen.histories.keys() - set(names)
        return self.of_analyses({*names, *parents}) if parents else chosen

    def only(
        self,
        version_ids: Iterable[int],
        release_ids: Iterable[int] = (),
        purge_ids: Iterable[int] = (),
    ) -> "Snapshot":
        """These versions and the ones that they were derived from."""
        kept = set(version_ids)
        asked_for = self._analyses_of(kept)
        for one in reversed(self.versions.values()):
            if one["id"] in kept:
                kept.update(one["parents"])
        # A parent that has been withdrawn must not come back as the current version.
        parents = self._analyses_of(kept) - asked_for
        kept |= {
            one["id"]
            for one in self.versions.values()
            if one["analysis_id"] in parents and one["action"] == WITHDRAW
        }
        ids = {"analysis": asked_for | parents, "version": kept, "upload": self.uploads_of(kept)}
        return self.keeping({**ids, "release": release_ids, "purged_version": purge_ids})

    def keeping(self, ids: Mapping[str, Iterable[int]]) -> "Snapshot":
        """The rows with these ids, by table, and the rows of other tables that belong to them."""
        heads = {}
        for name, rows in self.heads.items():
            key = rows.column_names[0]
            wanted = ids.get(name if key == "id" else key.removesuffix("_id"), ())
            heads[name] = rows.filter(pc.is_in(rows[key], pa.array(list(wanted), pa.int64())))
        return replace(self, heads=heads)

    def uploads_of(self, version_ids: Iterable[int]) -> set[int]:
        return {upload for one in version_ids for upload in self.versions[one]["uploads"]}

    def _analyses_of(self, version_ids: set[int]) -> set[int]:
        if version_ids - self.versions.keys():
            raise InputError(
                f"{self.name} lacks a version that it refers to. "
                f"Run {command('check', db=self.name)}."
            )
        return {self.versions[one]["analysis_id"] for one in version_ids}

    def _linked(self, table: str, owner: str, member: str) -> dict[int, list[int]]:
        linked = defaultdict(list)
        for row in self.heads[table].to_pylist():
            linked[row[owner]].append(row[member])
        return linked


def snapshot_of(database: Database) -> Snapshot:
    tables = (metadata.tables[name] for name in HEAD_TABLES)
    heads = {
        table.name: database.table(sa.select(table).order_by(*table.c[:2])) for table in tables
    }
    return Snapshot(database.name, heads, partial(_stored_parts, database))


def _stored_parts(
    database: Database, name: str, uploads: Collection[int]
) -> Iterator[tuple[int, pa.Table]]:
    table, (key, scale) = metadata.tables[name], OWNERS[name]
    owner = (table.c[key] if scale == 1 else result_of(table.c[key])).label("owner")
    counts = database.table(
        sa.select(owner, sa.func.count().label("size"))
        .where(of_uploads(table, uploads))
        .group_by(owner)
        .order_by(owner)
    )
    ids, sizes = integers(counts["owner"]), integers(counts["size"])
    for start, end in runs_of((np.cumsum(sizes) - sizes) // ROWS_PER_PART):
        own = np.unique(ids[start:end] // RESULTS_PER_UPLOAD).tolist()
        wanted = in_range(table, ids[start], ids[end - 1]), of_uploads(table, own)
        rows = sorted_by(database.table(sa.select(table).where(*wanted)), key, *ROW_ORDER[name])
        yield from split_by(rows, owners(name, rows) // RESULTS_PER_UPLOAD)
