"""Reports, figures and the demo."""

import shlex
from typing import Annotated

from typer import Option, echo

from registry.cli.commands import Call, command


@command(
    "registry demo",
    brief="locus signal_a signal_b match size_a size_b coverage_a coverage_b size_ratio "
    "size_ratio_shared",
    rows=False,
)
def demo(
    call: Call,
    db: Annotated[
        str | None,
        Option(
            metavar="PATH|URL",
            help="A registry with nothing else in it. Default: registry-demo.duckdb, whatever "
            "$REGISTRY_DB says.",
        ),
    ] = None,
) -> None:
    """Store a simulated three-ancestry study, and compare its joint fit with each ancestry."""
    from registry.demo import study
    from registry.queries.compare import compare

    call.db = db or study.DEMO_LOCATION
    study.store_study(call.db)
    compared = call.ask(compare, study.JOINT, study.ANCESTRY_FITS)
    echo("A simulated study of three ancestries. Its 95% credible sets, joint fit against each:\n")
    call.show(compared)
    where = "URL" if "://" in call.db else shlex.quote(call.db)
    echo("\nTry next:")
    for example in (
        "analyses",
        "sets joint --locus locus2",
        "shifts eur joint --locus locus2",
        'sql "select analysis, avg(size) from credible_sets group by 1"',
    ):
        echo(f"  registry {example} --db {where}")
