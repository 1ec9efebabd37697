"""Digests, effect alleles, P values, kept PIPs, values for each ancestry, and annotations."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

# How many variants and signal probabilities are handled at once.
_ROWS_PER_STEP = 1_000_000


def upgrade() -> None:
    _releases_and_purges()
    _further_parents()
    _new_columns()
    _ancestry_tables()
    _annotations()
    _rebuild_candidates()
    _mark_pips_of_all_effects()


def _releases_and_purges() -> None:
    op.add_column("release", sa.Column("content_digest", sa.String))
    op.add_column("purged_version", sa.Column("digest", sa.String))
    op.create_table(
        "purged_result",
        sa.Column("purged_version_id", sa.BigInteger, nullable=False),
        sa.Column("fingerprint", sa.BigInteger, nullable=False),
    )
    if _on_postgresql():
        op.create_foreign_key(
            None, "purged_result", "purged_version", ["purged_version_id"], ["id"]
        )


def _on_postgresql() -> bool:
    return op.get_bind().dialect.name == "postgresql"


def _further_parents() -> None:
    op.create_table(
        "version_parent",
        sa.Column("version_id", sa.BigInteger, nullable=False),
        sa.Column("parent_id", sa.BigInteger, nullable=False),
        sa.PrimaryKeyConstraint("version_id", "parent_id"),
    )
    if _on_postgresql():
        for name in ("version_id", "parent_id"):
            op.create_foreign_key(None, "version_parent", "version", [name], ["id"])


def _new_columns() -> None:
    op.add_column("result", sa.Column("pip_kept_sum", sa.Double))
    op.add_column("signal", sa.Column("active_probability", sa.Double))
    op.add_column("signal", sa.Column("rests_on", sa.String))
    op.add_column("signal", sa.Column("p_same", sa.Double))
    for table, name in (
        ("result", "pip_counts_discarded"),
        ("signal", "derived"),
        ("stored_set", "derived"),
    ):
        # A default fills the stored rows without an UPDATE of each.
        op.execute(f"ALTER TABLE {table} ADD COLUMN {name} BOOLEAN DEFAULT false")
        op.execute(f"ALTER TABLE {table} ALTER COLUMN {name} DROP DEFAULT")
    op.add_column("stored_set", sa.Column("unlisted_mass", sa.Double))


def _ancestry_tables() -> None:
    op.create_table(
        "ancestry_variant",
        sa.Column("result_id", sa.BigInteger, nullable=False),
        sa.Column("ordinal", sa.Integer, nullable=False),
        sa.Column("population", sa.Integer, nullable=False),
        sa.Column("ancestry", sa.String),
        sa.Column("effect_allele", sa.String),
        sa.Column("beta", sa.Double),
        sa.Column("se", sa.Double),
        sa.Column("neg_log10_p", sa.Double),
        sa.Column("frequency", sa.Double),
        sa.Column("pip", sa.Double),
    )
    op.create_table(
        "ancestry_signal",
        sa.Column("result_id", sa.BigInteger, nullable=False),
        sa.Column("entry", sa.Integer, nullable=False),
        sa.Column("signal", sa.Integer),
        sa.Column("population", sa.Integer, nullable=False),
        sa.Column("ancestry", sa.String),
        sa.Column("measure", sa.String, nullable=False),
        sa.Column("probability", sa.Double, nullable=False),
    )
    if _on_postgresql():
        op.create_index("ancestry_variant_result", "ancestry_variant", ["result_id"])
        op.create_index("ancestry_signal_result", "ancestry_signal", ["result_id"])


def _annotations() -> None:
    op.add_column("analysis", sa.Column("is_annotation", sa.Boolean))
    op.create_table(
        "annotation",
        sa.Column("id", sa.BigInteger, nullable=False),
        sa.Column("upload_id", sa.BigInteger, nullable=False),
        sa.Column("kind", sa.String, nullable=False),
        sa.Column("value_type", sa.String, nullable=False),
        sa.Column("complete", sa.Boolean, nullable=False),
        sa.Column("entries", sa.BigInteger, nullable=False),
        sa.Column("stored_rows", sa.BigInteger, nullable=False),
        sa.Column("by_position", sa.Boolean, nullable=False),
        sa.Column("by_rsid", sa.Boolean, nullable=False),
        sa.Column("source_digest", sa.String, nullable=False),
    )
    op.create_table(
        "annotation_entry",
        sa.Column("part_id", sa.BigInteger, nullable=False),
        sa.Column("entry", sa.Integer, nullable=False),
        sa.Column("chrom", sa.String),
        sa.Column("tile", sa.Integer),
        sa.Column("start_pos", sa.Integer),
        sa.Column("end_pos", sa.Integer),
        sa.Column("ref", sa.String),
        sa.Column("alt", sa.String),
        sa.Column("unordered_alleles", sa.Boolean),
        sa.Column("rs", sa.BigInteger),
        sa.Column("annotated", sa.Boolean),
        sa.Column("value", sa.String),
        sa.Column("score", sa.Double),
        sa.Column("gene", sa.String),
    )
    if _on_postgresql():
        op.create_foreign_key(None, "annotation", "upload", ["upload_id"], ["id"])
        op.create_index("annotation_entry_part", "annotation_entry", ["part_id"])
        op.create_index("annotation_entry_pos", "annotation_entry", ["start_pos"])
        known = sa.text("rs IS NOT NULL")
        op.create_index("annotation_entry_rs", "annotation_entry", ["rs"], postgresql_where=known)


def _rebuild_candidates() -> None:
    """Copied in steps, because DuckDB would hold an UPDATE of every row in memory."""
    if not _on_postgresql():
        # Written blocks stay cached up to this limit, by default most of the machine's memory.
        op.execute("SET memory_limit = '600MB'")
    op.rename_table("candidate", "candidate_0001")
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
        sa.Column("unordered_alleles", sa.Boolean),
        sa.Column("rs", sa.BigInteger),
        sa.Column("label", sa.String),
        sa.Column("pip", sa.Double),
        sa.Column("pip_kept", sa.Double),
        sa.Column("effect_allele", sa.String),
        sa.Column("z", sa.Double),
        sa.Column("beta", sa.Double),
        sa.Column("se", sa.Double),
        sa.Column("neg_log10_p", sa.Double),
        sa.Column("frequency", sa.Double),
        sa.Column("log_bf", sa.Double),
        sa.Column("weight", sa.Double),
        sa.Column("prior_inclusion", sa.Double),
    )
    for first, last in _steps():
        slots = f"BETWEEN {first * 4096} AND {last * 4096 + 4095}"
        op.execute(_COPY_CANDIDATES.format(results=f"BETWEEN {first} AND {last}", slots=slots))
    op.drop_table("candidate_0001")
    if _on_postgresql():
        op.create_index("candidate_result", "candidate", ["result_id"])
        op.create_index("candidate_pos", "candidate", ["pos"])
        for name in ("rs", "label"):
            known = sa.text(f"{name} IS NOT NULL")
            op.create_index(f"candidate_{name}", "candidate", [name], postgresql_where=known)
        op.execute("ANALYZE candidate")
    op.execute(
        """
        UPDATE result SET pip_kept_sum = sums.total
        FROM (SELECT result_id, sum(pip_kept) AS total FROM candidate GROUP BY result_id) AS sums
        WHERE sums.result_id = result.id AND sums.total IS NOT NULL
        """
    )


def _steps() -> list[tuple[int, int]]:
    """Ranges of result ids. They come from the candidates, so that not even a stray one is lost."""
    query = f"""
        SELECT min(result_id), max(result_id) FROM (
            SELECT result_id, floor(sum(size) OVER (ORDER BY result_id) / {_ROWS_PER_STEP}) AS step
            FROM (
                SELECT result_id, count(*) AS size FROM candidate_0001 GROUP BY result_id
                UNION ALL SELECT result_id, listed FROM signal WHERE is_default
            ) AS sizes
        ) AS steps GROUP BY step ORDER BY step
    """
    return [(first, last) for first, last in op.get_bind().execute(sa.text(query))]


# pip_kept is 1 - prod(1 - probability) over the kept signals. A result has it if those signals are
# whole, or if each of its variants is in some signal. SQL has no log1p or expm1, so each is
# written with the correction that keeps small values exact. Slot 0 is a signal made of the PIPs.
_COPY_CANDIDATES = """
    INSERT INTO candidate (
        result_id, ordinal, variant_key, orientation, kind, chrom, pos, ref, alt, rs, label,
        pip, z, beta, se, frequency, log_bf, weight, prior_inclusion, unordered_alleles, pip_kept
    )
    WITH shares AS (
        SELECT s.result_id, p.ordinal, CASE WHEN s.is_default THEN p.probability ELSE 0 END AS q
        FROM signal_probability p JOIN signal s ON s.id = p.signal_id
        WHERE p.signal_id {slots} AND s.id {slots} AND s.target <> 'conditional'
    ), sums AS (
        SELECT result_id, ordinal, sum(q) AS plain, count(nullif(q, 0)) AS terms, sum(
            CASE WHEN q >= 1 THEN -100 WHEN q < 1e-15 THEN -q
            ELSE ln(1 - q) * q / (1 - (1 - q)) END
        ) AS logs
        FROM shares GROUP BY result_id, ordinal
    ), sources AS (
        SELECT r.id, coalesce(k.of_pips, false) AS of_pips,
            NOT coalesce(k.partial, false) OR n.named = r.listed AS enough
        FROM result r
        LEFT JOIN (
            SELECT result_id, bool_or(id = result_id * 4096) AS of_pips,
                bool_or(mass + coalesce(null_mass, 0) - 1 < -0.01) AS partial
            FROM signal WHERE id {slots} AND is_default AND target <> 'conditional'
            GROUP BY result_id
        ) k ON k.result_id = r.id
        LEFT JOIN (SELECT result_id, count(*) AS named FROM sums GROUP BY result_id) n
            ON n.result_id = r.id
        WHERE r.id {results} AND r.default_target IN ('single', 'signal')
    )
    SELECT c.result_id, c.ordinal, variant_key, orientation, kind, chrom, pos, ref, alt, rs, label,
        pip, z, beta, se, frequency, log_bf, weight, prior_inclusion,
        CASE WHEN kind = 3 AND ref IS NOT NULL THEN true END,
        CASE WHEN of_pips THEN pip WHEN enough THEN
            CASE WHEN terms IS NULL THEN 0 WHEN terms < 2 OR logs > -1e-15 THEN plain
            WHEN logs < -40 THEN 1 ELSE least((1 - exp(logs)) * logs / ln(exp(logs)), 1) END
        END
    FROM candidate_0001 c
    LEFT JOIN sources ON sources.id = c.result_id
    LEFT JOIN sums ON sums.result_id = c.result_id AND sums.ordinal = c.ordinal
    WHERE c.result_id {results}
    ORDER BY c.result_id, c.ordinal
"""


def _mark_pips_of_all_effects() -> None:
    op.execute(
        """
        UPDATE result SET pip_counts_discarded = true
        WHERE pip_definition = 'all effects' OR substr(pip_definition, 1, 7) = 'pip_all'
            OR joint = 'effects' AND id IN (
                SELECT r.id FROM result r LEFT JOIN signal s ON s.result_id = r.id
                GROUP BY r.id, r.pip_sum HAVING r.pip_sum > coalesce(sum(s.mass), 0) + 0.5
            )
        """
    )
    # A re-weighted result counts the same effects as its parent, which may be re-weighted too.
    heirs = """
        SELECT child.id FROM version
        JOIN version_upload own ON own.version_id = version.id
        JOIN result child ON child.upload_id = own.upload_id
        JOIN version_upload parents ON parents.version_id = version.parent_id
        JOIN result parent ON parent.upload_id = parents.upload_id AND parent.locus = child.locus
            AND coalesce(parent.trait, '') = coalesce(child.trait, '')
        WHERE parent.pip_counts_discarded AND NOT child.pip_counts_discarded
    """
    while op.get_bind().execute(sa.text(f"{heirs} LIMIT 1")).all():
        op.execute(f"UPDATE result SET pip_counts_discarded = true WHERE id IN ({heirs})")
