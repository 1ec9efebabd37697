"""`grant`."""

import pyarrow as pa

from registry.errors import RegistryError
from registry.model.choices import Role
from registry.services.answers import service
from registry.store.opening import Location, open_registry
from registry.store.roles import NO_ROLE, ROLES, give_role, has_roles, require_admin, roles_held


@service
def grant(location: Location | None, user: str | None = None, role: Role | None = None) -> pa.Table:
    """Give a server's user one role, in place of any other; `none` takes it away.

    Returns everyone's role. Without arguments it changes nothing.
    """
    if (user, role) != (None, None) and (not user or role not in (*ROLES, NO_ROLE)):
        raise RegistryError(f"Give a user and a role: {', '.join(ROLES)} or {NO_ROLE}.")
    with open_registry(location, "write" if user else "read") as database:
        if not has_roles(database):
            raise RegistryError(
                f"Roles need a PostgreSQL server. Whoever can write {database.name} is its admin."
            )
        if user and role:
            require_admin(database, "grant roles")
            database.lock("schema")
            give_role(database, user, role)
        held = roles_held(database)
    return pa.table({"user": list(held), "role": list(held.values())})
