"""Create the tables."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.execute(sa.schema.CreateSequence(sa.Sequence("registry_ids")))
    op.create_table(
        "analysis",
        sa.Column("id", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("name", sa.String, nullable=False, unique=True),
        sa.Column("stored_by", sa.String, nullable=False),
        sa.Column("stored_at", sa.DateTime, nullable=False),
    )
    op.create_table(
        "version",
        sa.Column("id", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("analysis_id", sa.BigInteger, nullable=False),
        sa.Column("number", sa.Integer, nullable=False),
        sa.Column("action", sa.String, nullable=False),
        sa.Column("reason", sa.String),
        sa.Column("study", sa.String),
        sa.Column("trait", sa.String),
        sa.Column("ancestry", sa.String),
        sa.Column("sample_size", sa.BigInteger),
        sa.Column("build", sa.String),
        sa.Column("method", sa.String),
        sa.Column("method_version", sa.String),
        sa.Column("model", sa.String),
        sa.Column("prior", sa.String),
        sa.Column("ld_reference", sa.String),
        sa.Column("includes", sa.String),
        sa.Column("parent_id", sa.BigInteger),
        sa.Column("stored_by", sa.String, nullable=False),
        sa.Column("stored_at", sa.DateTime, nullable=False),
        sa.UniqueConstraint("analysis_id", "number"),
    )
    op.create_table(
        "upload",
        sa.Column("id", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("format", sa.String, nullable=False),
        sa.Column("options", sa.String, nullable=False),
        sa.Column("software_version", sa.String, nullable=False),
        sa.Column("stored_by", sa.String, nullable=False),
        sa.Column("stored_at", sa.DateTime, nullable=False),
    )
    op.create_table(
        "version_upload",
        sa.Column("version_id", sa.BigInteger, nullable=False),
        sa.Column("upload_id", sa.BigInteger, nullable=False),
        sa.PrimaryKeyConstraint("version_id", "upload_id"),
    )
    op.create_table(
        "source_file",
        sa.Column("upload_id", sa.BigInteger, nullable=False),
        sa.Column("name", sa.String, nullable=False),
        sa.Column("sha256", sa.String, nullable=False),
        sa.Column("bytes", sa.BigInteger, nullable=False),
    )
    op.create_table(
        "prior",
        sa.Column("upload_id", sa.BigInteger, nullable=False),
        sa.Column("spec", sa.String, nullable=False),
        sa.Column("family", sa.String, nullable=False),
        sa.Column("min_count", sa.Integer),
        sa.Column("max_count", sa.Integer),
        sa.Column("effects", sa.Integer),
        sa.Column("rho", sa.Double),
        sa.Column("a", sa.Double),
        sa.Column("b", sa.Double),
        sa.Column("rho_per_candidate", sa.Boolean),
    )
    op.create_table(
        "release",
        sa.Column("id", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("name", sa.String, nullable=False, unique=True),
        sa.Column("description", sa.String),
        sa.Column("digest", sa.String, nullable=False),
        sa.Column("stored_by", sa.String, nullable=False),
        sa.Column("stored_at", sa.DateTime, nullable=False),
    )
    op.create_table(
        "release_version",
        sa.Column("release_id", sa.BigInteger, nullable=False),
        sa.Column("version_id", sa.BigInteger, nullable=False),
        sa.PrimaryKeyConstraint("release_id", "version_id"),
    )
    op.create_table(
        "purged_version",
        sa.Column("id", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("analysis", sa.String, nullable=False),
        sa.Column("number", sa.Integer, nullable=False),
        sa.Column("reason", sa.String),
        sa.Column("stored_by", sa.String, nullable=False),
        sa.Column("stored_at", sa.DateTime, nullable=False),
    )
    op.create_table(
        "result",
        sa.Column("id", sa.BigInteger, nullable=False),
        sa.Column("upload_id", sa.BigInteger, nullable=False),
        sa.Column("locus", sa.String, nullable=False),
        sa.Column("trait", sa.String),
        sa.Column("chrom", sa.String),
        sa.Column("start_pos", sa.Integer),
        sa.Column("end_pos", sa.Integer),
        sa.Column("status", sa.String, nullable=False),
        sa.Column("candidates", sa.Integer),
        sa.Column("listed", sa.Integer, nullable=False),
        sa.Column("members_only", sa.Boolean, nullable=False),
        sa.Column("pip_definition", sa.String),
        sa.Column("prior", sa.String),
        sa.Column("within_count", sa.String),
        sa.Column("default_target", sa.String),
        sa.Column("joint", sa.String),
        sa.Column("pip_sum", sa.Double),
        sa.Column("prior_inclusion", sa.Double),
        sa.Column("configuration_mass", sa.Double),
        sa.Column("exhaustive", sa.Boolean),
        sa.Column("flags", sa.String),
        sa.Column("id_prefix", sa.String),
        sa.Column("has_weak_ids", sa.Boolean, nullable=False),
        sa.Column("has_both_orders", sa.Boolean, nullable=False),
        sa.Column("candidate_digest", sa.BigInteger, nullable=False),
        sa.Column("source_digest", sa.String, nullable=False),
    )
    op.create_table(
        "candidate",
        sa.Column("result_id", sa.BigInteger, nullable=False),
        sa.Column("ordinal", sa.Integer, nullable=False),
        sa.Column("variant_key", sa.BigInteger, nullable=False),
        sa.Column("orientation", sa.SmallInteger, nullable=False),
        sa.Column("kind", sa.SmallInteger, nullable=False),
        sa.Column("chrom", sa.String),
        sa.Column("pos", sa.Integer),
        sa.Column("ref", sa.String),
        sa.Column("alt", sa.String),
        sa.Column("rs", sa.BigInteger),
        sa.Column("label", sa.String),
        sa.Column("pip", sa.Double),
        sa.Column("z", sa.Double),
        sa.Column("beta", sa.Double),
        sa.Column("se", sa.Double),
        sa.Column("frequency", sa.Double),
        sa.Column("log_bf", sa.Double),
        sa.Column("weight", sa.Double),
        sa.Column("prior_inclusion", sa.Double),
    )
    op.create_table(
        "alias",
        sa.Column("result_id", sa.BigInteger, nullable=False),
        sa.Column("ordinal", sa.Integer, nullable=False),
        sa.Column("variant_key", sa.BigInteger, nullable=False),
        sa.Column("rs", sa.BigInteger, nullable=False),
    )
    op.create_table(
        "signal",
        sa.Column("id", sa.BigInteger, nullable=False),
        sa.Column("result_id", sa.BigInteger, nullable=False),
        sa.Column("number", sa.Integer, nullable=False),
        sa.Column("target", sa.String, nullable=False),
        sa.Column("causal_count", sa.Integer),
        sa.Column("count_probability", sa.Double),
        sa.Column("discarded", sa.String),
        sa.Column("is_default", sa.Boolean, nullable=False),
        sa.Column("purity", sa.Double),
        sa.Column("log10_bf", sa.Double),
        sa.Column("null_mass", sa.Double),
        sa.Column("mass", sa.Double, nullable=False),
        sa.Column("listed", sa.Integer, nullable=False),
        sa.Column("proper_bf", sa.Boolean, nullable=False),
    )
    op.create_table(
        "signal_probability",
        sa.Column("signal_id", sa.BigInteger, nullable=False),
        sa.Column("ordinal", sa.Integer, nullable=False),
        sa.Column("variant_key", sa.BigInteger, nullable=False),
        sa.Column("orientation", sa.SmallInteger, nullable=False),
        sa.Column("probability", sa.Double, nullable=False),
        sa.Column("log_bf", sa.Double),
    )
    op.create_table(
        "configuration",
        sa.Column("result_id", sa.BigInteger, nullable=False),
        sa.Column("number", sa.Integer, nullable=False),
        sa.Column("size", sa.Integer, nullable=False),
        sa.Column("probability", sa.Double, nullable=False),
        sa.Column("log10_bf", sa.Double),
        sa.Column("log_prior", sa.Double),
    )
    op.create_table(
        "configuration_member",
        sa.Column("result_id", sa.BigInteger, nullable=False),
        sa.Column("number", sa.Integer, nullable=False),
        sa.Column("ordinal", sa.Integer, nullable=False),
    )
    op.create_table(
        "stored_set",
        sa.Column("id", sa.BigInteger, nullable=False),
        sa.Column("result_id", sa.BigInteger, nullable=False),
        sa.Column("signal", sa.Integer),
        sa.Column("causal_count", sa.Integer),
        sa.Column("target", sa.String, nullable=False),
        sa.Column("is_default", sa.Boolean, nullable=False),
        sa.Column("level", sa.Double),
        sa.Column("size", sa.Integer, nullable=False),
        sa.Column("stated_size", sa.Integer),
        sa.Column("span_bp", sa.Integer),
        sa.Column("ties_left_out", sa.Integer),
        sa.Column("coverage", sa.Double),
        sa.Column("expected_causal", sa.Double),
        sa.Column("p_any", sa.Double),
        sa.Column("purity", sa.Double),
        sa.Column("reached", sa.Boolean),
        sa.Column("minimal", sa.Boolean),
        sa.Column("usable", sa.Boolean, nullable=False),
        sa.Column("discarded", sa.String),
        sa.Column("lead", sa.String),
        sa.Column("members", sa.String, nullable=False),
    )
    op.create_table(
        "set_member",
        sa.Column("set_id", sa.BigInteger, nullable=False),
        sa.Column("rank", sa.Integer, nullable=False),
        sa.Column("ordinal", sa.Integer, nullable=False),
        sa.Column("variant_key", sa.BigInteger, nullable=False),
        sa.Column("orientation", sa.SmallInteger, nullable=False),
        sa.Column("variant", sa.String, nullable=False),
        sa.Column("pos", sa.Integer),
        sa.Column("ties_after", sa.Integer),
        sa.Column("probability", sa.Double),
        sa.Column("pip", sa.Double),
        sa.Column("mass_before", sa.Double),
        sa.Column("p_any", sa.Double),
    )
    if op.get_context().dialect.name == "postgresql":
        _add_keys_and_indexes()


def _add_keys_and_indexes() -> None:
    op.create_foreign_key(None, "version", "analysis", ["analysis_id"], ["id"])
    op.create_foreign_key(None, "version", "version", ["parent_id"], ["id"])
    op.create_foreign_key(None, "version_upload", "upload", ["upload_id"], ["id"])
    op.create_foreign_key(None, "version_upload", "version", ["version_id"], ["id"])
    op.create_index("version_upload_upload", "version_upload", ["upload_id"])
    op.create_foreign_key(None, "source_file", "upload", ["upload_id"], ["id"])
    op.create_index("source_file_upload", "source_file", ["upload_id"])
    op.create_foreign_key(None, "prior", "upload", ["upload_id"], ["id"])
    op.create_index("prior_upload", "prior", ["upload_id"])
    op.create_foreign_key(None, "release_version", "release", ["release_id"], ["id"])
    op.create_foreign_key(None, "release_version", "version", ["version_id"], ["id"])
    op.create_foreign_key(None, "result", "upload", ["upload_id"], ["id"])
    op.create_index("result_id", "result", ["id"], unique=True)
    op.create_index("result_region", "result", ["chrom", "start_pos", "end_pos"])
    op.create_index("result_upload", "result", ["upload_id", "locus"])
    op.create_index(
        "candidate_label", "candidate", ["label"], postgresql_where=sa.text("label IS NOT NULL")
    )
    op.create_index("candidate_pos", "candidate", ["pos"])
    op.create_index("candidate_result", "candidate", ["result_id"])
    op.create_index("candidate_rs", "candidate", ["rs"], postgresql_where=sa.text("rs IS NOT NULL"))
    op.create_index("alias_result", "alias", ["result_id"])
    op.create_index("alias_rs", "alias", ["rs"])
    op.create_index("signal_id", "signal", ["id"])
    op.create_index("signal_probability_signal", "signal_probability", ["signal_id"])
    op.create_index("configuration_result", "configuration", ["result_id"])
    op.create_index("configuration_member_result", "configuration_member", ["result_id"])
    op.create_index("stored_set_id", "stored_set", ["id"])
    op.create_index("set_member_set", "set_member", ["set_id"])
    op.create_index("set_member_variant", "set_member", ["variant_key"])
