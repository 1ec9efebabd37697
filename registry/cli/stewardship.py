"""Setting up, correcting, freezing, moving and checking a registry."""

from typing import Any

from registry.cli.commands import Call, command


@command("registry upgrade --db consortium.duckdb")
def upgrade(call: Call) -> Any:
    """Migrate a registry to this software's schema."""
    from registry.curation.upgrading import upgrade

    return upgrade(call.db)
