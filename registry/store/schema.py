"""The tables. Migrations create them; docs/sql.md describes them.

Only `purge` removes rows. Foreign keys and indexes exist on PostgreSQL alone: on DuckDB
they double the time of an import and block migrations.
"""

from typing import Any

import sqlalchemy as sa
from sqlalchemy import BigInteger, Boolean, DateTime, Double, Integer, SmallInteger, String

REVISION = "0002"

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


analysis = sa.Table(
    "analysis",
    metadata,
    _id(),
    sa.Column("name", String, nullable=False, unique=True),
    *_stamp(),
)

# The current version of an analysis is the one with the highest number, unless it is a withdrawal.
version = sa.Table(
    "version",
    metadata,
    _id(),
    *_refers("analysis_id", "analysis"),
    _needed("number", Integer),
    _needed("action", String),
    *_optional(String, "reason", "study", "trait", "ancestry"),
    *_optional(BigInteger, "sample_size"),
    *_optional(String, "build", "method", "method_version", "model", "prior"),
    *_optional(String, "ld_reference", "includes"),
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
    # Of its versions, by `Snapshot.release_digest`: the same wherever the release is copied to.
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

# One analysis at one locus, and at one trait if it holds several.
result = sa.Table(
    "result",
    metadata,
    _needed("id", BigInteger),
    *_refers("upload_id", "upload"),
    _needed("locus", String),
    *_optional(String, "trait", "chrom"),
    *_optional(Integer, "start_pos", "end_pos"),
    _needed("status", String),
    *_optional(Integer, "candidates"),
    _needed("listed", Integer),
    _needed("members_only", Boolean),
    *_optional(String, "pip_definition", "prior", "within_count", "default_target", "joint"),
    *_optional(Double, "pip_sum", "prior_inclusion", "configuration_mass"),
    *_optional(Boolean, "exhaustive"),
    *_optional(String, "flags", "id_prefix"),
    _needed("has_weak_ids", Boolean),
    _needed("has_both_orders", Boolean),
    _needed("candidate_digest", BigInteger),
    _needed("source_digest", String),
    sa.Index("result_id", "id", unique=True).ddl_if(dialect="postgresql"),
    _index("result_upload", "upload_id", "locus"),
    _index("result_region", "chrom", "start_pos", "end_pos"),
)

# A variant as one result lists it, with its PIP. Ordinals run by position, then by ID.
candidate = sa.Table(
    "candidate",
    metadata,
    _needed("result_id", BigInteger),
    _needed("ordinal", Integer),
    _needed("variant_key", BigInteger),
    _needed("orientation", SmallInteger),
    _needed("kind", SmallInteger),
    *_optional(String, "chrom"),
    *_optional(Integer, "pos"),
    *_optional(String, "ref", "alt"),
    *_optional(BigInteger, "rs"),
    # The ID as written, where it cannot be rebuilt from the other columns and `id_prefix`.
    *_optional(String, "label"),
    *_optional(Double, "pip", "z", "beta", "se", "frequency", "log_bf"),
    *_optional(Double, "weight", "prior_inclusion"),
    _index("candidate_result", "result_id"),
    _index("candidate_pos", "pos"),
    _index("candidate_rs", "rs", where="rs IS NOT NULL"),
    _index("candidate_label", "label", where="label IS NOT NULL"),
)

# A candidate's further rsIDs.
alias = sa.Table(
    "alias",
    metadata,
    _needed("result_id", BigInteger),
    _needed("ordinal", Integer),
    _needed("variant_key", BigInteger),
    _needed("rs", BigInteger),
    _index("alias_result", "result_id"),
    _index("alias_rs", "rs"),
)

signal = sa.Table(
    "signal",
    metadata,
    _needed("id", BigInteger),
    _needed("result_id", BigInteger),
    _needed("number", Integer),
    _needed("target", String),
    *_optional(Integer, "causal_count"),
    *_optional(Double, "count_probability"),
    *_optional(String, "discarded"),
    # Not discarded, and not a slot of a less probable count.
    _needed("is_default", Boolean),
    *_optional(Double, "purity", "log10_bf", "null_mass"),
    _needed("mass", Double),
    _needed("listed", Integer),
    _needed("proper_bf", Boolean),
    _index("signal_id", "id"),
)

signal_probability = sa.Table(
    "signal_probability",
    metadata,
    _needed("signal_id", BigInteger),
    _needed("ordinal", Integer),
    _needed("variant_key", BigInteger),
    _needed("orientation", SmallInteger),
    _needed("probability", Double),
    *_optional(Double, "log_bf"),
    _index("signal_probability_signal", "signal_id"),
)

configuration = sa.Table(
    "configuration",
    metadata,
    _needed("result_id", BigInteger),
    _needed("number", Integer),
    _needed("size", Integer),
    _needed("probability", Double),
    *_optional(Double, "log10_bf", "log_prior"),
    _index("configuration_result", "result_id"),
)

configuration_member = sa.Table(
    "configuration_member",
    metadata,
    _needed("result_id", BigInteger),
    _needed("number", Integer),
    _needed("ordinal", Integer),
    _index("configuration_member_result", "result_id"),
)

# Each result's default sets at 0.95, and the sets that its tool reported.
stored_set = sa.Table(
    "stored_set",
    metadata,
    _needed("id", BigInteger),
    _needed("result_id", BigInteger),
    *_optional(Integer, "signal", "causal_count"),
    _needed("target", String),
    _needed("is_default", Boolean),
    *_optional(Double, "level"),
    _needed("size", Integer),
    *_optional(Integer, "stated_size", "span_bp", "ties_left_out"),
    *_optional(Double, "coverage", "expected_causal", "p_any", "purity"),
    *_optional(Boolean, "reached", "minimal"),
    # Not unreached, impure or discarded, so fit for summaries and size ratios.
    _needed("usable", Boolean),
    *_optional(String, "discarded", "lead"),
    _needed("members", String),
    _index("stored_set_id", "id"),
)

# Members in rank order. A signal's rows run on past its set, up to RANKED_LEVEL.
set_member = sa.Table(
    "set_member",
    metadata,
    _needed("set_id", BigInteger),
    _needed("rank", Integer),
    _needed("ordinal", Integer),
    _needed("variant_key", BigInteger),
    _needed("orientation", SmallInteger),
    _needed("variant", String),
    *_optional(Integer, "pos", "ties_after"),
    # `p_any` is that of the members up to and including this one.
    *_optional(Double, "probability", "pip", "mass_before", "p_any"),
    _index("set_member_set", "set_id"),
    _index("set_member_variant", "variant_key"),
)
