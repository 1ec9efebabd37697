"""The report as one HTML page, and as Markdown."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from typing import Any

import jinja2
import pyarrow as pa
from markupsafe import Markup

from registry.command_lines import in_shell
from registry.joins import numbered
from registry.output.text_formats import markdown_text
from registry.phrases import command, option, spelled
from registry.reports import methods, narrative
from registry.reports.data import ReportData
from registry.reports.packing import Packer
from registry.reports.rows import rows_by
from registry.reports.tables import overview
from registry.reports.tables.display import Display
from registry.reports.tables.locus import locus_tables
from registry.reports.wording import region


def html(data: ReportData) -> str:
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
    parts, drawn, packer = _parts(data, ".html"), LocusFigures.of(data), Packer(len(data.loci))
    # The page puts each locus's own values in place of these.
    slots = Frame("$axis", ["$extent"], ["$labels"], ["$colours"], ["$shapes"])
    with unvalidated():
        figures = overview_figures(data, least=2)
        panels = [
            panel.chart.to_dict(validate=False) | {"datasets": {panel.data: panel.rows}}
            for figure in figures
            for panel in figure.panels
        ]
        specs = {name: drawn.chart(name, slots).to_dict(validate=False) for name in drawn.rows}
    packed = {
        "config": CONFIG,
        "overview": panels,
        "specs": specs,
        "loci": [
            {"name": locus["name"], "region": region(locus), **vars(frame)}
            for locus, frame in zip(data.loci.to_pylist(), drawn.frames, strict=True)
        ],
        "unplaced": drawn.unplaced,
        "charts": {name: packer.rows(table) for name, table in drawn.rows.items()},
        "signals": packer.display(parts["signals"]),
        "tables": {part: list(map(packer.display, own)) for part, own in parts["tables"].items()},
    }
    packed["texts"] = packer.finish()
    return _render(
        "report.html",
        **parts,
        figures=figures,
        thinning=data.thinning,
        drawing_all=spelled(f"{command('plot')} with {option('locus')}", in_shell).replace("`", ""),
        packed=packed,
        scripts=Markup(scripts.result()),
    )


def markdown(data: ReportData) -> str:
    parts = _parts(data, ".md")
    by_locus: list[list[Display]] = [[] for _ in range(len(data.loci))]
    for table in (table.visible() for own in parts["tables"].values() for table in own):
        places = numbered(pa.table({"locus_id": table.locus_ids}), "row")
        for (locus_id,), rows in rows_by(places, "locus_id").items():
            by_locus[locus_id].append(table.take(pa.array(row["row"] for row in rows)).filled())
    headings = (
        ", ".join(filter(None, (row["name"], region(row)))) for row in data.loci.to_pylist()
    )
    parts["signals"] = parts["signals"].visible()
    return _render("report.md", **parts, loci=zip(headings, by_locus, strict=True))


def _parts(data: ReportData, suffix: str) -> dict[str, Any]:
    """What the page and the Markdown both hold."""
    return {
        "title": narrative.title(data),
        "context": narrative.context(data),
        "findings": narrative.findings(data),
        "cautions": narrative.cautions(data),
        "methods": methods.methods(data),
        "command": methods.repeating_command(data, suffix),
        "software": methods.software(),
        "date": datetime.now(UTC).date().isoformat(),
        "analyses": overview.analyses_table(data),
        "summary": overview.summary_table(data),
        "calibration": overview.calibration_table(data),
        "enrichment": overview.enrichment_table(data),
        "signals": overview.signals_table(data),
        "sources": overview.sources_table(data),
        "tables": locus_tables(data),
    }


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
