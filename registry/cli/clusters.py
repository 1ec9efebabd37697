"""Putting a registry on a cluster."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from registry.cli.commands import Call, command


@command("registry register freeze1/ --at s3://lab/freeze1 --db trino://host:8080/hive/freeze1")
def register(
    call: Call,
    folder: Annotated[Path, Argument(help="An export. Only its manifest is read here.")],
    at: Annotated[
        str | None, Option(metavar="URI", help="Where the cluster finds it. Default: that path.")
    ] = None,
    replace: Annotated[
        bool, Option("--replace", help="Take the place of the export registered there.")
    ] = False,
) -> Any:
    """Register an export's tables and views in a Trino catalog, for read-only queries."""
    from registry.curation.registering import register

    return register(call.db, folder, at=at, replace=replace)
