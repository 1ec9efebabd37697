"""Reports and figures."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo

from registry.cli.commands import Call, command
from registry.cli.options import Level, Pip, SetTarget, SharedCandidates
from registry.model.choices import ImageFormat
from registry.thresholds import DEFAULT_LEVEL

Compared = Annotated[
    list[str], Argument(help="Analyses. The first is compared with each of the others.")
]
Truth = Annotated[
    Path | None,
    Option(help="A table of the causal variants, as for calibrate. Adds figures of calibration."),
]


@command(
    "registry report joint eur afr eas -o report.html", selection=True, annotated=True, rows=False
)
def report(
    call: Call,
    analyses: Compared,
    output: Annotated[Path, Option("--output", "-o", help="The file: .html, .md or .xlsx.")] = Path(
        "report.html"
    ),
    level: Level = DEFAULT_LEVEL,
    target: SetTarget = None,
    shared_candidates: SharedCandidates = False,
    pip: Pip = None,
    truth: Truth = None,
) -> None:
    """Write a comparison as one offline page, as Markdown, or as supplementary tables."""
    from registry.services.reports import report

    answer = report(
        call.selection,
        analyses,
        output=output,
        level=level,
        target=target,
        shared_candidates=shared_candidates,
        pip=pip,
        truth=truth,
    )
    _name_files([call.rows(answer)])


@command(
    "registry plot joint eur --locus locus02 -o figures --format pdf",
    selection=True,
    annotated=True,
    rows=False,
)
def plot(
    call: Call,
    analyses: Compared,
    output: Annotated[
        Path, Option("--output", "-o", help="A folder, or a file name such as sizes.svg.")
    ] = Path("figures"),
    format: Annotated[
        ImageFormat | None,
        Option(
            help="By default, the suffix of -o decides, or else it is svg.", case_sensitive=False
        ),
    ] = None,
    figure: Annotated[
        list[str] | None,
        Option(
            help="Draw only this figure: sizes, sizes-shared, size-distribution, matches, pips, "
            "pip-classes, locus-pips, locus-coverage or locus-counts; with --truth also "
            "calibration, coverage-size or power; with --annotation, enrichment. May be repeated."
        ),
    ] = None,
    level: Level = DEFAULT_LEVEL,
    target: SetTarget = None,
    shared_candidates: SharedCandidates = False,
    pip: Pip = None,
    truth: Truth = None,
) -> None:
    """Write each figure of the report as SVG, PNG or PDF."""
    from registry.services.reports import plot

    answer = plot(
        call.selection,
        analyses,
        output=output,
        format=format,
        figure=figure or [],
        level=level,
        target=target,
        shared_candidates=shared_candidates,
        pip=pip,
        truth=truth,
    )
    _name_files(call.rows(answer).files)


def _name_files(paths: list[Path]) -> None:
    from registry.output.terminal import printable

    for path in paths:
        echo(f"Wrote {printable(str(path))}", err=True)
