"""Digests of releases' values and of purged results."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    _releases_and_purges()


def _releases_and_purges() -> None:
    op.add_column("release", sa.Column("content_digest", sa.String))
    op.add_column("purged_version", sa.Column("digest", sa.String))
    op.create_table(
        "purged_result",
        sa.Column("purged_version_id", sa.BigInteger, nullable=False),
        sa.Column("fingerprint", sa.BigInteger, nullable=False),
    )
    if op.get_bind().dialect.name == "postgresql":
        op.create_foreign_key(
            None, "purged_result", "purged_version", ["purged_version_id"], ["id"]
        )
