"""`report` and `plot`."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from registry import progress
from registry.errors import NotFoundError, RegistryError, suggestion
from registry.model.choices import File, Names
from registry.notes import note
from registry.output.files import replacing
from registry.queries.finding_sets import SetRequest
from registry.readers.side_files.genes import read_genes
from registry.reports import documents
from registry.reports.evidence import Evidence
from registry.reports.variants import shown_variants
from registry.services.answers import Selection, service
from registry.thresholds import DEFAULT_LEVEL

IMAGE_FORMATS = ("svg", "png", "pdf")
OVERVIEW_FIGURES = ("sizes", "sizes-shared", "size-distribution", "matches", "pips", "pip-classes")
LOCUS_FIGURES = ("locus-pips", "locus-coverage", "locus-counts")
_MAX_PLOTTED_LOCI = 50
_PNG_PIXELS_PER_INCH = 300


@service
def report(
    selection: Selection,
    /,
    *analyses: Names,
    output: File = "report.html",
    level: float = DEFAULT_LEVEL,
    target: str | None = None,
    shared_candidates: bool = False,
) -> Path:
    """Write a report on the first analysis against each other one, and return its path.

    The suffix of `output` chooses HTML (.html), Markdown (.md) or a workbook of tables (.xlsx).
    """
    path, request = Path(output).expanduser(), SetRequest(level, target)
    suffix = path.suffix.lower()
    if suffix not in (".html", ".htm", ".md", ".xlsx"):
        raise RegistryError(
            f"The suffix of {path} chooses the format: .html, .md or .xlsx. "
            "For a PDF, print the page; for figures, use `registry plot`."
        )
    genes = read_genes(Path(file)) if (file := selection.genes) else None
    with replacing(path) as stream, selection.opened() as scope:
        evidence = Evidence.gather(scope, analyses, request, shared_candidates)
        progress.report("Writing the report")
        if suffix == ".xlsx":
            from registry.reports.supplement import write_supplement

            write_supplement(evidence, genes, stream)
        else:
            document = documents.markdown if suffix == ".md" else documents.html
            stream.write(document(evidence, genes).encode())
    return path


@service
def plot(
    selection: Selection,
    /,
    *analyses: Names,
    output: File | None = None,
    format: str | None = None,
    figure: str | Sequence[str] = (),
    level: float = DEFAULT_LEVEL,
    target: str | None = None,
    shared_candidates: bool = False,
) -> dict[str, Any]:
    """The report's figures as Altair charts, by name: `sizes`, `locus02.pips` and so on.

    `figure` keeps some of sizes, sizes-shared, size-distribution, matches, pips, pip-classes,
    locus-pips, locus-coverage and locus-counts. Given `output`, they are also written there.
    """
    from registry.reports.figures.charts import unvalidated
    from registry.reports.figures.locus import LocusFigures
    from registry.reports.figures.overview import overview_figures

    known = (*OVERVIEW_FIGURES, *LOCUS_FIGURES)
    wanted = [figure] if isinstance(figure, str) else list(figure or known)
    for name in set(wanted) - set(known):
        raise NotFoundError(
            f"There is no figure '{name}'.{suggestion(name, known)} They are: {', '.join(known)}."
        )
    if format not in (None, *IMAGE_FORMATS):
        raise RegistryError(f"The format is '{format}'; expected {', '.join(IMAGE_FORMATS)}.")
    if selection.genes:
        note("doubt", "No figure names genes, so --genes adds nothing.")
    charts = {}
    with selection.opened() as scope, unvalidated():
        evidence = Evidence.gather(scope, analyses, SetRequest(level, target), shared_candidates)
        if set(wanted) & set(OVERVIEW_FIGURES):
            charts = {f.name: f.chart() for f in overview_figures(evidence) if f.name in wanted}
        if set(wanted) & set(LOCUS_FIGURES) and _few_loci(evidence, insisted=not charts):
            drawn = LocusFigures.of(evidence, shown_variants(evidence, thinned=False))
            for place, stem in enumerate(_file_stems([one.name for one in evidence.places])):
                own = (one for one in drawn.figures(place) if f"locus-{one.name}" in wanted)
                charts |= {f"{stem}.{one.name}": one.chart() for one in own}
    if not charts:
        raise NotFoundError("These analyses hold nothing that such a figure could show.")
    if output is not None:
        write_figures(charts, Path(output).expanduser(), format)
    return charts


def write_figures(charts: dict[str, Any], output: Path, image_format: str | None) -> list[Path]:
    """Into the folder `output`. Given `x.svg`: one figure as that file, several as `x.NAME.svg`."""
    import vl_convert

    named = output.suffix.lower().lstrip(".")
    if named in IMAGE_FORMATS:
        if image_format not in (None, named):
            raise RegistryError(f"--format is {image_format}, but {output} is named as {named}.")
        paths = [output.with_suffix(f".{name}{output.suffix}") for name in charts]
        paths, image_format = paths if len(paths) > 1 else [output], named
    else:
        image_format = image_format or "svg"
        paths = [output / f"{name}.{image_format}" for name in charts]
        try:
            output.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise RegistryError(f"Cannot make the folder {output}: {error.strerror}.") from None
    for done, (path, chart) in enumerate(zip(paths, charts.values(), strict=True)):
        progress.report("Drawing", done, len(paths))
        # Altair would walk through every value of every row.
        bare = chart.copy(deep=False)
        bare.datasets = {}
        spec = bare.to_dict(validate=False) | {"datasets": chart.datasets}
        with replacing(path) as stream:
            if image_format == "svg":
                stream.write(vl_convert.vegalite_to_svg(spec).encode())
            elif image_format == "png":
                stream.write(vl_convert.vegalite_to_png(spec, ppi=_PNG_PIXELS_PER_INCH))
            else:
                stream.write(vl_convert.vegalite_to_pdf(spec))
    return paths


def _few_loci(evidence: Evidence, insisted: bool) -> bool:
    if len(evidence.places) <= _MAX_PLOTTED_LOCI:
        return True
    problem = (
        f"Figures of single loci are drawn for up to {_MAX_PLOTTED_LOCI} at a time, and there are "
        f"{len(evidence.places):,}. Choose some with --locus."
    )
    if insisted:
        raise RegistryError(problem)
    note("doubt", problem)
    return False


def _file_stems(names: list[str]) -> list[str]:
    """Safe in a file name and distinct, also where letter case is ignored."""
    stems: dict[str, str] = {}
    for name in names:
        stem = base = re.sub(r"[^\w.+-]+", "_", name)[:100].strip("._-") or "locus"
        number = 1
        while stem.casefold() in stems:
            stem = f"{base}_{(number := number + 1)}"
        stems[stem.casefold()] = stem
    return list(stems.values())
