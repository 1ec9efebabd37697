"""The figure of enrichment: a panel for each annotation, with the analyses side by side."""

import math

import altair as alt
import pyarrow as pa

from registry.reports.figures.charts import SIDE, Figure, Panel, analysis_scale, tips
from registry.reports.rows import Row, rows_by
from registry.reports.wording import number

_SHOWN = ("variants", "annotated", "enrichment", "low", "high")


def enrichment_figure(rows: pa.Table, names: list[str]) -> Figure:
    classes = rows["pip_class"].unique().to_pylist()
    base = alt.Chart().encode(
        x=alt.X("pip_class:N", title="PIP", scale={"domain": classes}, axis={"labelAngle": 0}),
        xOffset=alt.XOffset("analysis:N", scale={"domain": names}),
        color=alt.Color(
            "analysis:N",
            scale=analysis_scale(names),
            legend=alt.Legend(title=None, columns=3, labelLimit=80),
        ),
    )
    titles = {f"shown_{key}": key.capitalize() for key in _SHOWN}
    layers = [
        base.mark_rule().encode(y=alt.Y("low:Q", title="Enrichment"), y2="top:Q"),
        base.mark_circle(size=45, opacity=1).encode(
            y=alt.Y("enrichment:Q", title="Enrichment"), tooltip=tips(analysis="Analysis", **titles)
        ),
    ]
    panels: list[Panel] = []
    for (annotation,), own in rows_by(rows, "annotation").items():
        if drawn := [_drawn(row) for row in own if row["enrichment"] is not None]:
            name = f"enrichment{len(panels)}"
            chart = alt.layer(*layers, data={"name": name}, title=annotation)
            panels.append(Panel(chart.properties(width=SIDE, height=SIDE), name, drawn))
    caption = (
        "The share of variants that are annotated in each class of PIP, over that in the lowest "
        "class; 1 is no enrichment. Lines are 95% intervals from resampling loci, and are left out "
        "where the loci are too few to bound it."
    )
    return Figure("enrichment", "Enrichment of annotations", caption, panels)


def _drawn(row: Row) -> Row:
    bounded = row["high"] is not None and math.isfinite(row["high"])
    return {
        **{key: row[key] for key in ("analysis", "pip_class", "enrichment")},
        "low": row["low"] if bounded else None,
        "top": row["high"] if bounded else None,
        **{f"shown_{key}": number(row[key]) for key in _SHOWN},
    }
