"""`report` and `plot`."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from registry import progress
from registry.errors import NotFoundError, RegistryError, suggestion
from registry.model.choices import File, ImageFormat, Names, PipKind, Target
from registry.notes import note
from registry.output.files import planned_output, replacing
from registry.phrases import command, option
from registry.readers.files.source import TableInput
from registry.reports import documents
from registry.reports.data import ReportData
from registry.reports.figures.files import check_destination, file_stems, write_figures
from registry.services.answers import Answer, Selection, service
from registry.services.report_data.gathering import report_data
from registry.thresholds import DEFAULT_LEVEL

MAX_POINTS = 120_000  # PIPs that one page draws
OVERVIEW_FIGURES = ("sizes", "sizes-shared", "size-distribution", "matches", "pips", "pip-classes")
TRUTH_FIGURES = ("calibration", "coverage-size", "power")
LOCUS_FIGURES = ("locus-pips", "locus-coverage", "locus-counts")
_MAX_PLOTTED_LOCI = 50


@dataclass(frozen=True)
class Plotted:
    charts: dict[str, Any]  # Altair charts, by name
    files: list[Path]


@service
def report(
    selection: Selection,
    /,
    *analyses: Names,
    output: File = "report.html",
    level: float = DEFAULT_LEVEL,
    target: Target | None = None,
    shared_candidates: bool = False,
    pip: PipKind | None = None,
    truth: TableInput | None = None,
) -> Path:
    """Write a report on the first analysis against each other one, and return its path."""
    path = Path(output).expanduser()
    suffix = path.suffix.lower()
    if suffix not in (".html", ".htm", ".md", ".xlsx"):
        raise RegistryError(
            f"The suffix of {path} chooses the format: .html, .md or .xlsx. "
            f"For a PDF, print the page; for figures, use {command('plot')}."
        )
    with planned_output(path):
        answer = report_data(
            selection,
            *analyses,
            level=level,
            target=target,
            shared_candidates=shared_candidates,
            pip=pip,
            truth=truth,
            max_points=MAX_POINTS,
        )
    data = _with_notes(answer)
    progress.report("Writing the report")
    with replacing(path) as stream:
        if suffix == ".xlsx":
            from registry.reports.supplement import write_supplement

            write_supplement(data, stream)
        else:
            stream.write((documents.markdown if suffix == ".md" else documents.html)(data).encode())
    return path


@service
def plot(
    selection: Selection,
    /,
    *analyses: Names,
    output: File | None = None,
    format: ImageFormat | None = None,
    figure: Names = (),
    level: float = DEFAULT_LEVEL,
    target: Target | None = None,
    shared_candidates: bool = False,
    pip: PipKind | None = None,
    truth: TableInput | None = None,
) -> Plotted:
    """The report's figures, or those that `figure` names. Given `output`, they are written."""
    known = (*OVERVIEW_FIGURES, *TRUTH_FIGURES, "enrichment", *LOCUS_FIGURES)
    wanted = {figure} if isinstance(figure, str) else set(figure) or set(known)
    for name in sorted(wanted - set(known)):
        raise NotFoundError(
            f"There is no figure '{name}'.{suggestion(name, known)} They are: {', '.join(known)}."
        )
    if truth is None and wanted != set(known) and wanted & set(TRUTH_FIGURES):
        raise RegistryError(f"Figures of calibration need the causal variants: {option('truth')}.")
    if wanted != set(known) and "enrichment" in wanted and not selection.annotations:
        raise RegistryError(f"The figure of enrichment needs {option('annotation')}.")
    path = None if output is None else Path(output).expanduser()
    if path:
        check_destination(path, format)
    if selection.genes:
        note("unused_option", f"No figure names genes, so {option('genes')} adds nothing.")
    answer = report_data(
        replace(selection, genes=None),
        *analyses,
        level=level,
        target=target,
        shared_candidates=shared_candidates,
        pip=pip,
        truth=truth,
        max_points=MAX_POINTS,
        whole_loci=_MAX_PLOTTED_LOCI if wanted & set(LOCUS_FIGURES) else 0,
    )
    if not (charts := _charts(_with_notes(answer), wanted)):
        raise NotFoundError("These analyses hold nothing that such a figure could show.")
    return Plotted(charts, write_figures(charts, path, format) if path else [])


def _with_notes(answer: Answer[ReportData]) -> ReportData:
    """The notes go into the report, and also to the caller."""
    for made in answer.notes:
        note(made.kind, made.message, *made.analyses)
    return replace(answer.rows, notes=answer.notes)


def _charts(data: ReportData, wanted: set[str]) -> dict[str, Any]:
    from registry.reports.figures.charts import unvalidated
    from registry.reports.figures.locus import LocusFigures
    from registry.reports.figures.overview import overview_figures

    with unvalidated():
        charts = {one.name: one.chart() for one in overview_figures(data) if one.name in wanted}
        if wanted & set(LOCUS_FIGURES) and _few_loci(data, insisted=not charts):
            drawn = LocusFigures.of(data)
            for locus_id, stem in enumerate(file_stems(data.loci["name"].to_pylist())):
                own = (one for one in drawn.figures(locus_id) if f"locus-{one.name}" in wanted)
                charts |= {f"{stem}.{one.name}": one.chart() for one in own}
    return charts


def _few_loci(data: ReportData, insisted: bool) -> bool:
    if len(data.loci) <= _MAX_PLOTTED_LOCI:
        return True
    problem = (
        f"Figures of single loci are drawn for up to {_MAX_PLOTTED_LOCI} at a time, and there are "
        f"{len(data.loci):,}. Choose some with {option('locus')}."
    )
    if insisted:
        raise RegistryError(problem)
    note("too_many_loci", problem)
    return False
