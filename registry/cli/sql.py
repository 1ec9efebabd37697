"""`sql`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Option

from registry.cli.commands import Call, command


@command('registry sql "select analysis, avg(size) from credible_sets group by analysis"')
def sql(
    call: Call,
    query: Annotated[str, Argument(help="One SELECT statement.")],
    table: Annotated[
        list[str] | None,
        Option(
            metavar="NAME=FILE",
            help="Let the query read this table of your own as NAME. It is not stored. Repeatable.",
        ),
    ] = None,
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

    tables = {}
    for given in table or []:
        name, _, file = given.partition("=")
        if not file or name in tables:
            raise BadParameter(
                f"expected NAME=FILE, each NAME once; not '{given}'.", param_hint="--table"
            )
        tables[name] = Path(file)
    return sql(call.db, query, tables=tables, release=release, timeout=timeout, memory=memory)
