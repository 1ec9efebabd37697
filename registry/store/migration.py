"""Bringing a database to this software's schema, inside the caller's transaction."""

import duckdb_sqlalchemy.alembic_impl  # noqa: F401  (teaches Alembic the dialect)
from alembic import command
from alembic.config import Config

from registry.store.database import Database
from registry.store.views import VIEWS


def alembic_config(database: Database) -> Config:
    config = Config(attributes={"connection": database.connection})
    config.set_main_option("script_location", "registry.migrations:")
    return config


def migrate(database: Database) -> None:
    database.lock("schema")
    # Views would block a migration on PostgreSQL and break silently on DuckDB.
    for name in VIEWS:
        database.raw.execute(f'DROP VIEW IF EXISTS "{name}"')
    command.upgrade(alembic_config(database), "head")
    for name, define in VIEWS.items():
        database.raw.execute(f'CREATE VIEW "{name}" AS {database.literal_sql(define())}')
