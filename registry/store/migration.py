"""Bringing a database to this software's schema, inside the caller's transaction."""

from alembic import command
from alembic.config import Config
from alembic.ddl.impl import DefaultImpl

from registry.errors import RegistryError
from registry.store.database import Database
from registry.store.derived_signals import add_derived_signals
from registry.store.digests import Digests
from registry.store.guards import create_guards, drop_guards
from registry.store.roles import ROLES, give_role, has_roles, roles_held
from registry.store.schema import release
from registry.store.snapshot import snapshot_of
from registry.store.views import VIEWS

SCRIPTS = "registry.migrations:"


class _AlembicOnDuckDB(DefaultImpl):
    """Alembic finds this by the dialect's name."""

    __dialect__ = "duckdb"
    transactional_ddl = True


def alembic_config(database: Database) -> Config:
    config = Config(attributes={"connection": database.connection})
    config.set_main_option("script_location", SCRIPTS)
    return config


def migrate_tables(database: Database, revision: str = "head") -> None:
    command.upgrade(alembic_config(database), revision)


def migrate(database: Database) -> None:
    """Migrations own the tables. Views, guards and privileges are made anew around them."""
    roles: dict[str, str] = {}
    if database.revision() is not None:
        if has_roles(database):
            roles = roles_held(database)
            _take_over(database, next(user for user, role in roles.items() if role not in ROLES))
            drop_guards(database)
        # Views would block a migration on PostgreSQL and break silently on DuckDB.
        for name in VIEWS:
            database.raw.execute(f'DROP VIEW IF EXISTS "{name}"')
    migrate_tables(database)
    _add_content_digests(database)
    add_derived_signals(database)
    for name, define in VIEWS.items():
        database.raw.execute(f'CREATE VIEW "{name}" AS {database.literal_sql(define())}')
    if has_roles(database):
        create_guards(database)
        for user, role in roles.items():
            if role in ROLES:
                give_role(database, user, role)


def _add_content_digests(database: Database) -> None:
    """To the releases of schema 0001, from their values as they are now."""
    digests = Digests(snapshot_of(database))
    for row in digests.snapshot.releases.values():
        if row["content_digest"] is None:
            held = digests.release_content(digests.snapshot.frozen(row["name"]))
            update = release.update().where(release.c.id == row["id"]).values(content_digest=held)
            database.connection.execute(update)


def _take_over(database: Database, owner: str) -> None:
    if not database.raw.execute("SELECT pg_has_role(%s, 'MEMBER')", [owner]).fetchone()[0]:
        raise RegistryError(f"Only {owner}, who owns {database.name}, may upgrade it.")
    # What a superuser's upgrade creates must still belong to the owner.
    database.raw.execute("SELECT set_config('role', %s, true)", [owner])
    # Every command reads this table first, so running ones finish and new ones wait.
    database.raw.execute("LOCK TABLE alembic_version")
