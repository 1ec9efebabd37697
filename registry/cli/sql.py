"""`sql`."""

from typing import Annotated, Any

from typer import Argument

from registry.cli.commands import Call, command


@command('registry sql "select analysis, avg(size) from credible_sets group by analysis"')
def sql(call: Call, query: Annotated[str, Argument(help="One SELECT statement.")]) -> Any:
    """Run a read-only query over the views."""
    from registry.services.sql import sql

    return sql(call.db, query)
