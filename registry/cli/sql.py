"""`sql`."""

from typing import Annotated, Any

from typer import Argument, Option

from registry.cli.commands import Call, command


@command('registry sql "select analysis, avg(size) from credible_sets group by analysis"')
def sql(
    call: Call,
    query: Annotated[str, Argument(help="One SELECT statement.")],
    release: Annotated[str | None, Option(help="The views show this release.")] = None,
    timeout: Annotated[
        float | None, Option(metavar="SECONDS", help="Stop the query after this long.")
    ] = None,
    memory: Annotated[
        float | None,
        Option(
            metavar="GB",
            help="The most memory for its work, and as much again for its rows. "
            "Default: a quarter of the machine's.",
        ),
    ] = None,
) -> Any:
    """Run a read-only query over the views."""
    from registry.services.sql import sql

    return sql(call.db, query, release=release, timeout=timeout, memory=memory)
