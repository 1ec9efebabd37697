"""Reports, figures and the demo."""

import shlex
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, echo

from registry.cli.commands import Call, command
from registry.cli.options import Level, SetTarget, SharedCandidates
from registry.thresholds import DEFAULT_LEVEL

Compared = Annotated[list[str], Argument(help="Analyses. The first is set against each other.")]


class Image(StrEnum):
    svg = "svg"
    png = "png"
    pdf = "pdf"


@command("registry report joint eur afr eas -o report.html", selection=True, rows=False)
def report(
    call: Call,
    analyses: Compared,
    output: Annotated[Path, Option("--output", "-o", help="The file: .html, .md or .xlsx.")] = Path(
        "report.html"
    ),
    level: Level = DEFAULT_LEVEL,
    target: SetTarget = None,
    shared_candidates: SharedCandidates = False,
) -> None:
    """Write a comparison as one offline page, as Markdown, or as supplementary tables."""
    from registry.services.reports import report

    options = _options(level, target, shared_candidates)
    _name_files([call.rows(report(call.selection, analyses, output=output, **options))])


@command(
    "registry plot joint eur --locus locus02 -o figures --format pdf", selection=True, rows=False
)
def plot(
    call: Call,
    analyses: Compared,
    output: Annotated[
        Path, Option("--output", "-o", help="A folder, or a file name such as sizes.svg.")
    ] = Path("figures"),
    format: Annotated[
        Image | None, Option(help="Default: by the suffix of -o, else svg.", case_sensitive=False)
    ] = None,
    figure: Annotated[
        list[str] | None,
        Option(
            help="Only this one: sizes, sizes-shared, size-distribution, matches, pips, "
            "pip-classes, locus-pips, locus-coverage or locus-counts. May be repeated."
        ),
    ] = None,
    level: Level = DEFAULT_LEVEL,
    target: SetTarget = None,
    shared_candidates: SharedCandidates = False,
) -> None:
    """Write each figure of the report as SVG, PNG or PDF."""
    from registry.services.reports import plot, write_figures

    options = _options(level, target, shared_candidates)
    charts = call.rows(plot(call.selection, analyses, figure=figure or [], **options))
    _name_files(write_figures(charts, output, format and format.value))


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
    output: Annotated[Path, Option("--output", "-o", help="Its report.")] = Path(
        "registry-demo.html"
    ),
) -> None:
    """Store a simulated three-ancestry study, compare its fits, and write its report."""
    from registry.demo.study import DEMO_LOCATION, run_demo
    from registry.output.terminal import printable

    db = db or DEMO_LOCATION
    compared = call.rows(run_demo(db, output))
    echo("A simulated study of three ancestries: 95% credible sets, the joint fit against each.")
    echo("The joint fit includes their samples, so agreement is not independent evidence.\n")
    call.show(compared)
    echo(f"\nOpen {printable(str(output))} in a browser for the report. Then try:\n")
    # A URL may hold a password.
    where = "URL" if "://" in db else shlex.quote(printable(db))
    for example in (
        "analyses",
        "sets joint --locus locus2",
        "shifts eur joint --locus locus2",
        "counts eur_sparse",
        "plot joint eur afr eas --locus locus2",
        'sql "select analysis, avg(size) from credible_sets group by 1"',
    ):
        echo(f"  registry {example} --db {where}")


def _options(level: float, target: Any, shared_candidates: bool) -> dict[str, Any]:
    chosen = {"level": level, "target": target and target.value}
    return {**chosen, "shared_candidates": shared_candidates}


def _name_files(paths: list[Path]) -> None:
    from registry.output.terminal import printable

    for path in paths:
        echo(f"Wrote {printable(str(path))}", err=True)
