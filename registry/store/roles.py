"""Who may do what. A role is a set of PostgreSQL privileges; on a file everyone is an admin."""

from registry.errors import RegistryError
from registry.phrases import command
from registry.store.database import Database
from registry.store.guards import IS_ADMIN, KEEP_STAMPS

ROLES = ("reader", "submitter", "admin")
NO_ROLE = "none"


def has_roles(database: Database) -> bool:
    return database.connection.dialect.name == "postgresql"


def is_admin(database: Database) -> bool:
    return not has_roles(database) or database.raw.execute(f"SELECT {IS_ADMIN}").fetchone()[0]


def require_admin(database: Database, action: str) -> None:
    """For an early and plain message. The server would refuse anyway."""
    if not is_admin(database):
        raise RegistryError(
            f"Only an admin may {action}, and {database.user()} is not one. "
            f"{command('grant')} lists the admins."
        )


def keep_stamps(database: Database) -> None:
    """Store who and when as given, in this transaction. The server obeys only an admin."""
    if has_roles(database):
        database.raw.execute(f"SET LOCAL {KEEP_STAMPS} = on")


def roles_held(database: Database) -> dict[str, str]:
    """By user, as the privileges on `analysis` show them. Its owner has the role `owner`."""
    held = database.raw.execute(
        """
        SELECT rolname, CASE
            WHEN bool_or(grantee = relowner) THEN 'owner'
            WHEN bool_or(privilege_type = 'DELETE') THEN 'admin'
            WHEN bool_or(privilege_type = 'INSERT') THEN 'submitter'
            ELSE 'reader' END
        FROM pg_class, aclexplode(coalesce(relacl, acldefault('r', relowner)))
        JOIN pg_roles ON pg_roles.oid = grantee
        WHERE pg_class.oid = 'analysis'::regclass GROUP BY rolname ORDER BY rolname
        """
    )
    return dict(held.fetchall())


def give_role(database: Database, user: str, role: str) -> None:
    database.raw.execute("CALL registry_grant(%s, %s)", [user, role])
