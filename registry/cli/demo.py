"""`demo`."""

import shlex
from pathlib import Path
from typing import Annotated, Any

from typer import BadParameter, Option, echo

from registry.cli.commands import Call, command

_REPORT = Path("registry-demo.html")
_EXAMPLES = (
    "analyses",
    "sets joint --locus locus2",
    "sets combined --locus locus2",
    "shifts eur joint --locus locus2",
    "shortlist eur afr eas --min-analyses 2 --annotation enhancers",
    "enrichment eur afr eas --annotation enhancers",
    "counts eur_sparse",
    "plot joint eur afr eas --locus locus2",
    'sql "select analysis, avg(size) from credible_sets group by 1"',
)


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
    output: Annotated[
        Path | None, Option("--output", "-o", help=f"The report's file. Default: {_REPORT}.")
    ] = None,
    files: Annotated[
        Path | None,
        Option(metavar="DIR", help="Store nothing, and write the study here as tables to import."),
    ] = None,
) -> Any:
    """Store a simulated three-ancestry study, compare its fits, and write its report."""
    if files and (db or output):
        raise BadParameter("it stores nothing, so leave out --db and -o.", param_hint="--files")
    from registry.demo.study import DEMO_LOCATION, calibrate_demo, run_demo, write_study
    from registry.output.terminal import printable

    if files:
        call.brief = ()
        return write_study(files)
    db, output = db or DEMO_LOCATION, output or _REPORT
    compared = call.rows(run_demo(db, output))
    echo("A simulated study of three ancestries: 95% credible sets, the joint fit against each.")
    echo("The joint fit includes their samples, so agreement is not independent evidence.\n")
    # The report has the other columns, and this command has no --format that would give them.
    call.show(compared.select(["analysis_a", "analysis_b", *call.brief]))
    echo("\nThe same sets against the simulated truth. `combined` was made from the three")
    echo("separate fits, with no LD.\n")
    call.brief = ("analysis", "sets", "covered", "stated_coverage", "power", "median_size")
    call.show(call.rows(calibrate_demo(db)).select(call.brief))
    echo(f"\nOpen {printable(str(output))} in a browser for the report. Then try:\n")
    # A URL may hold a password.
    where = "URL" if "://" in db else shlex.quote(printable(db))
    for example in _EXAMPLES:
        echo(f"  registry {example} --db {where}")
    return None
