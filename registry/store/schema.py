"""The tables. Migrations create them; `registry.model.catalogue` has the columns of results.

Only `purge` removes rows. Foreign keys and indexes exist on PostgreSQL alone: on DuckDB
they double the time of an import and block migrations.
"""

from typing import Any

import sqlalchemy as sa
from sqlalchemy import BigInteger, Boolean, DateTime, Double, Integer, SmallInteger, String

from registry.model import catalogue

REVISION = "0002"

_SQL_TYPES: dict[Any, Any] = {
    catalogue.TEXT: String,
    catalogue.REAL: Double,
    catalogue.FLAG: Boolean,
    catalogue.SMALL: SmallInteger,
    catalogue.WHOLE: Integer,
    catalogue.LARGE: BigInteger,
}

metadata = sa.MetaData()
# One counter numbers analyses, versions, uploads, releases and purges.
ids = sa.Sequence("registry_ids", metadata=metadata)


def _needed(name: str, kind: Any) -> sa.Column[Any]:
    return sa.Column(name, kind, nullable=False)


def _optional(kind: Any, *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind) for name in names]


def _id() -> sa.Column[int]:
    return sa.Column("id", BigInteger, primary_key=True, autoincrement=False)


def _stamp() -> list[sa.Column[Any]]:
    """Who, and when in UTC."""
    return [_needed("stored_by", String), _needed("stored_at", DateTime)]


def _refers(name: str, table: str, nullable: bool = False) -> list[Any]:
    return [
        sa.Column(name, BigInteger, nullable=nullable),
        sa.ForeignKeyConstraint([name], [f"{table}.id"]).ddl_if(dialect="postgresql"),
    ]


def _index(name: str, *columns: str, where: str | None = None) -> sa.Index:
    condition = sa.text(where) if where else None
    return sa.Index(name, *columns, postgresql_where=condition).ddl_if(dialect="postgresql")


def _columns(described: tuple[catalogue.Column, ...]) -> list[sa.Column[Any]]:
    return [
        sa.Column(column.name, _SQL_TYPES[column.type], nullable=not column.required)
        for column in described
    ]


def _results_table(name: str, *keys_and_indexes: Any) -> sa.Table:
    return sa.Table(name, metadata, *_columns(catalogue.TABLES[name]), *keys_and_indexes)


analysis = sa.Table(
    "analysis",
    metadata,
    _id(),
    sa.Column("name", String, nullable=False, unique=True),
    *_stamp(),
    # True for an annotation, which has versions, uploads and releases just as an analysis does.
    *_optional(Boolean, "is_annotation"),
)

# The current version of an analysis is the one with the highest number, unless it is a withdrawal.
version = sa.Table(
    "version",
    metadata,
    _id(),
    *_refers("analysis_id", "analysis"),
    _needed("number", Integer),
    _needed("action", String),
    *_optional(String, "reason"),
    *_columns(catalogue.LABELS),
    *_refers("parent_id", "version", nullable=True),
    *_stamp(),
    sa.UniqueConstraint("analysis_id", "number"),
)

# The results that one import added to one analysis.
upload = sa.Table(
    "upload",
    metadata,
    _id(),
    _needed("format", String),
    _needed("options", String),
    _needed("software_version", String),
    *_stamp(),
)

version_upload = sa.Table(
    "version_upload",
    metadata,
    *_refers("version_id", "version"),
    *_refers("upload_id", "upload"),
    sa.PrimaryKeyConstraint("version_id", "upload_id"),
    _index("version_upload_upload", "upload_id"),
)

# A derived version's further parents, beyond its `parent_id`.
version_parent = sa.Table(
    "version_parent",
    metadata,
    *_refers("version_id", "version"),
    *_refers("parent_id", "version"),
    sa.PrimaryKeyConstraint("version_id", "parent_id"),
)

source_file = sa.Table(
    "source_file",
    metadata,
    *_refers("upload_id", "upload"),
    _needed("name", String),
    _needed("sha256", String),
    _needed("bytes", BigInteger),
    _index("source_file_upload", "upload_id"),
)

prior = sa.Table(
    "prior",
    metadata,
    *_refers("upload_id", "upload"),
    _needed("spec", String),
    _needed("family", String),
    *_optional(Integer, "min_count", "max_count", "effects"),
    *_optional(Double, "rho", "a", "b"),
    *_optional(Boolean, "rho_per_candidate"),
    _index("prior_upload", "upload_id"),
)

release = sa.Table(
    "release",
    metadata,
    _id(),
    sa.Column("name", String, nullable=False, unique=True),
    *_optional(String, "description"),
    # Of its versions, by `store.digests`: the same wherever the release is copied to.
    _needed("digest", String),
    *_stamp(),
    # Of every value that its versions were given, by `store.digests`.
    *_optional(String, "content_digest"),
)

release_version = sa.Table(
    "release_version",
    metadata,
    *_refers("release_id", "release"),
    *_refers("version_id", "version"),
    sa.PrimaryKeyConstraint("release_id", "version_id"),
)

# All that remains of a version that was deleted.
purged_version = sa.Table(
    "purged_version",
    metadata,
    _id(),
    _needed("analysis", String),
    _needed("number", Integer),
    *_optional(String, "reason"),
    *_stamp(),
    # Tells it from another version of that name and number. Purges under schema 0001 have none.
    *_optional(String, "digest"),
)

# A hash of each deleted result's locus and files, by which `copy` keeps it from coming back.
purged_result = sa.Table(
    "purged_result",
    metadata,
    *_refers("purged_version_id", "purged_version"),
    _needed("fingerprint", BigInteger),
)

result = _results_table(
    "result",
    sa.ForeignKeyConstraint(["upload_id"], ["upload.id"]).ddl_if(dialect="postgresql"),
    sa.Index("result_id", "id", unique=True).ddl_if(dialect="postgresql"),
    _index("result_upload", "upload_id", "locus"),
    _index("result_region", "chrom", "start_pos", "end_pos"),
)
candidate = _results_table(
    "candidate",
    _index("candidate_result", "result_id"),
    _index("candidate_pos", "pos"),
    _index("candidate_rs", "rs", where="rs IS NOT NULL"),
    _index("candidate_label", "label", where="label IS NOT NULL"),
)
alias = _results_table("alias", _index("alias_result", "result_id"), _index("alias_rs", "rs"))
signal = _results_table("signal", _index("signal_id", "id"))
signal_probability = _results_table(
    "signal_probability", _index("signal_probability_signal", "signal_id")
)
configuration = _results_table("configuration", _index("configuration_result", "result_id"))
configuration_member = _results_table(
    "configuration_member", _index("configuration_member_result", "result_id")
)
stored_set = _results_table("stored_set", _index("stored_set_id", "id"))
set_member = _results_table(
    "set_member", _index("set_member_set", "set_id"), _index("set_member_variant", "variant_key")
)
ancestry_variant = _results_table(
    "ancestry_variant", _index("ancestry_variant_result", "result_id")
)
ancestry_signal = _results_table("ancestry_signal", _index("ancestry_signal_result", "result_id"))
annotation = _results_table(
    "annotation",
    sa.ForeignKeyConstraint(["upload_id"], ["upload.id"]).ddl_if(dialect="postgresql"),
)
annotation_entry = _results_table(
    "annotation_entry",
    _index("annotation_entry_part", "part_id"),
    _index("annotation_entry_pos", "start_pos"),
    _index("annotation_entry_rs", "rs", where="rs IS NOT NULL"),
)
