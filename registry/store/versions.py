"""Versions of analyses: reading them, and adding one."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa

from registry.store.database import Database
from registry.store.expressions import WITHDRAW, Expression, among, is_analysis
from registry.store.schema import analysis, ids, version, version_parent, version_upload
from registry.store.views import LABEL_COLUMNS, VERSIONS


@dataclass(frozen=True)
class Version:
    id: int
    analysis_id: int
    analysis: str
    number: int
    action: str
    labels: dict[str, Any]  # by LABEL_COLUMNS
    parents: tuple[int, ...]  # the versions of analyses that it was derived from
    uploads: tuple[int, ...]
    name: str  # as the user asked for it: `eur`, or `eur@2`
    is_annotation: bool = False
    annotations: tuple[int, ...] = ()  # the versions of annotations that its prior came from

    @property
    def sources(self) -> tuple[int, ...]:
        return (*self.parents, *self.annotations)

    @property
    def parent_id(self) -> int | None:
        return self.parents[0] if self.parents else None

    @property
    def withdrawn(self) -> bool:
        return self.action == WITHDRAW


@dataclass(frozen=True)
class NewVersion:
    analysis: str
    previous: Version | None
    action: str
    labels: dict[str, Any]
    uploads: Sequence[int]
    parents: Sequence[int] = ()
    reason: str | None = None
    is_annotation: bool = False  # counts for a first version only

    @property
    def number(self) -> int:
        return self.previous.number + 1 if self.previous else 1


def read_versions(database: Database, *conditions: Expression) -> list[Version]:
    """Of analyses, in the order in which these were first stored."""
    return read_any_versions(database, is_analysis(), *conditions)


def read_any_versions(database: Database, *conditions: Expression) -> list[Version]:
    """As `read_versions`, of annotations too."""
    source = VERSIONS.outerjoin(version_upload, version_upload.c.version_id == version.c.id)
    rows = database.rows(
        sa.select(version, analysis.c.name, analysis.c.is_annotation, version_upload.c.upload_id)
        .select_from(source)
        .where(*conditions)
    )
    grouped = defaultdict(list)
    for row in rows:
        grouped[row["analysis_id"], row["number"]].append(row)
    others: dict[int, list[int]] = defaultdict(list)
    annotations: dict[int, list[int]] = defaultdict(list)
    if derived := {row["id"] for row in rows if row["parent_id"]}:
        links = (
            sa.select(version_parent, analysis.c.is_annotation)
            .join_from(version_parent, VERSIONS, version.c.id == version_parent.c.parent_id)
            .where(among(version_parent.c.version_id, derived))
        )
        for link in database.rows(links.order_by(version_parent.c.parent_id)):
            kind = annotations if link["is_annotation"] else others
            kind[link["version_id"]].append(link["parent_id"])
    return [
        Version(
            first["id"],
            first["analysis_id"],
            first["name"],
            first["number"],
            first["action"],
            {label: first[label] for label in LABEL_COLUMNS},
            (first["parent_id"], *others[first["id"]]) if first["parent_id"] else (),
            tuple(sorted(row["upload_id"] for row in (first, *rest) if row["upload_id"])),
            first["name"],
            bool(first["is_annotation"]),
            tuple(annotations[first["id"]]),
        )
        for _, (first, *rest) in sorted(grouped.items())
    ]


def latest_versions(database: Database, names: Sequence[str]) -> dict[str, Version]:
    """The last version of each of these analyses or annotations, even if it is a withdrawal."""
    found = read_any_versions(database, analysis.c.name.in_(names))
    return {one.analysis: one for one in found}


def lock_latest(database: Database, names: Sequence[str]) -> dict[str, Version]:
    """As `latest_versions`, and no other writer gets at these names until the commit."""
    database.lock(*(f"analysis {name}" for name in names))
    return latest_versions(database, names)


def new_ids(database: Database, count: int) -> list[int]:
    drawn = database.raw.execute(f"SELECT nextval('{ids.name}') FROM generate_series(1, {count:d})")
    return sorted(row[0] for row in drawn.fetchall())


def stamp(database: Database) -> dict[str, Any]:
    now = datetime.now(UTC).replace(tzinfo=None, microsecond=0)
    return {"stored_by": database.user(), "stored_at": now}


def add_versions(database: Database, wanted: Sequence[NewVersion]) -> None:
    """The caller holds `lock_latest` for their analyses."""
    free, who = iter(new_ids(database, 2 * len(wanted))), stamp(database)
    analyses, versions, links, parents = [], [], [], []
    for new in wanted:
        analysis_id = new.previous.analysis_id if new.previous else next(free)
        if not new.previous:
            kind = {"is_annotation": new.is_annotation or None}
            analyses.append({"id": analysis_id, "name": new.analysis, **kind, **who})
        version_id = next(free)
        versions.append(
            {
                "id": version_id,
                "analysis_id": analysis_id,
                "number": new.number,
                "action": new.action,
                "reason": new.reason,
                "parent_id": new.parents[0] if new.parents else None,
                **new.labels,
                **who,
            }
        )
        links += [{"version_id": version_id, "upload_id": upload} for upload in new.uploads]
        parents += [{"version_id": version_id, "parent_id": other} for other in new.parents[1:]]
    database.insert_rows(analysis, analyses)
    database.insert_rows(version, versions)
    database.insert_rows(version_upload, links)
    database.insert_rows(version_parent, parents)
