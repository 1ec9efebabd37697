"""The report as one HTML page, and as Markdown."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from typing import Any

import jinja2
import numpy as np
from markupsafe import Markup

from registry.arrays import offsets_of
from registry.output.text_formats import markdown_text
from registry.readers.side_files.genes import Genes
from registry.reports import narrative
from registry.reports.evidence import Evidence
from registry.reports.packing import Packer
from registry.reports.tables.locus import locus_tables
from registry.reports.tables.overview import (
    analyses_table,
    signals_table,
    sources_table,
    summary_table,
)
from registry.reports.variants import Variants, shown_variants


def html(evidence: Evidence, genes: Genes | None) -> str:
    import altair as alt
    import vl_convert

    from registry.reports.figures.charts import CONFIG, unvalidated
    from registry.reports.figures.locus import Frame, LocusFigures
    from registry.reports.figures.overview import overview_figures

    # Vega's scripts take two seconds to put together, which another core can spend meanwhile.
    worker, release = ThreadPoolExecutor(1), alt.VEGALITE_VERSION.rpartition(".")[0]
    bundle: Callable[..., str] = vl_convert.javascript_bundle  # its stub wrongly demands a snippet
    scripts = worker.submit(bundle, vl_version=release)
    worker.shutdown(wait=False)
    variants, packer = shown_variants(evidence), Packer(len(evidence.places))
    shared, drawn = (
        _content(evidence, genes, variants, ".html"),
        LocusFigures.of(evidence, variants),
    )
    # The page puts each locus's own values in place of these.
    slots = Frame("$axis", ["$labels"], ["$colours"], ["$shapes"])
    with unvalidated():
        figures = overview_figures(evidence, least=2)
        overview = [
            panel.chart.to_dict(validate=False) | {"datasets": {panel.data: panel.rows}}
            for figure in figures
            for panel in figure.panels
        ]
        specs = {name: drawn.chart(name, slots).to_dict(validate=False) for name in drawn.data}
    data = {
        "config": CONFIG,
        "overview": overview,
        "specs": specs,
        "loci": [
            {"name": place.name, "region": place.region, **vars(frame)}
            for place, frame in zip(evidence.places, drawn.frames, strict=True)
        ],
        "unplaced": _unplaced(variants),
        "charts": {name: packer.rows(table) for name, table in drawn.data.items()},
        "signals": packer.display(shared["signals"]),
        "tables": {part: list(map(packer.display, own)) for part, own in shared["tables"].items()},
    }
    data["texts"] = packer.finish()
    return _render(
        "report.html",
        **shared,
        figures=figures,
        thinning=variants.thinning,
        data=data,
        scripts=Markup(scripts.result()),
    )


def markdown(evidence: Evidence, genes: Genes | None) -> str:
    shared = _content(evidence, genes, shown_variants(evidence), ".md")
    tables = [one for own in shared["tables"].values() for one in own]
    starts = [offsets_of(one.place, len(evidence.places)) for one in tables]
    loci = (
        (
            place,
            [
                one.take(np.arange(*own[index : index + 2])).filled()
                for one, own in zip(tables, starts, strict=True)
                if own[index + 1] > own[index]
            ],
        )
        for index, place in enumerate(evidence.places)
    )
    return _render("report.md", **shared, loci=loci)


def _content(
    evidence: Evidence, genes: Genes | None, variants: Variants, suffix: str
) -> dict[str, Any]:
    return {
        "title": narrative.title(evidence),
        "context": narrative.context(evidence),
        "findings": narrative.findings(evidence),
        "methods": narrative.methods(evidence),
        "command": narrative.command(evidence, suffix),
        "software": narrative.software(),
        "date": datetime.now(UTC).date().isoformat(),
        "analyses": analyses_table(evidence),
        "summary": summary_table(evidence),
        "signals": signals_table(evidence, genes),
        "sources": sources_table(evidence),
        "tables": locus_tables(evidence, variants),
    }


def _unplaced(variants: Variants) -> list[int]:
    """The places where some variants cannot be drawn, for want of a position."""
    points = variants.points
    return sorted(points.filter(points["x"].is_null())["place"].unique().to_pylist())


def _render(template: str, **content: Any) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=jinja2.select_autoescape(["html"]),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    environment.filters["md"] = markdown_text
    return environment.get_template(template).render(content)
