"""Setting up, correcting, freezing, moving and checking a registry."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from registry.cli.commands import Call, command


@command("registry upgrade --db consortium.duckdb")
def upgrade(call: Call) -> Any:
    """Migrate a registry to this software's schema."""
    from registry.curation.upgrading import upgrade

    return upgrade(call.db)


@command("registry export freeze1/ --release freeze1")
def export(
    call: Call,
    folder: Annotated[Path, Argument(help="A new or empty folder.")],
    release: Annotated[str | None, Option(help="Only this release.")] = None,
) -> Any:
    """Write the registry, or one release, as Parquet files with a checksummed manifest."""
    from registry.curation.exporting import export

    return export(call.db, folder, release=release)
