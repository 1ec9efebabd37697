"""The figures that set the analyses against known truth."""

from typing import Any

import altair as alt
import pyarrow as pa

from registry.reports.data import Calibration
from registry.reports.figures.charts import SIDE, Figure, Panel, analysis_scale, diagonal, tips
from registry.reports.wording import number

_SHARE = alt.Scale(domain=[0, 1])


def calibration_figures(truth: Calibration, names: list[str]) -> list[Figure]:
    legend = alt.Legend(title=None, columns=3, labelLimit=80)
    colour = alt.Color("analysis:N", scale=analysis_scale(names), legend=legend)

    def panels(name: str, table: pa.Table, x: alt.X, y: alt.Y, along: str) -> list[Panel]:
        """A line for each analysis, in the order of the column `along`."""
        fields = [channel.shorthand.partition(":")[0] for channel in (x, y)]
        rows = [row for row in table.to_pylist() if None not in map(row.get, (*fields, along))]
        shown = {field: field.replace("_", " ") for field in ("analysis", along, *fields)}
        rows = [row | {f"shown_{field}": number(row[field]) for field in shown} for row in rows]
        base = alt.Chart({"name": name}).encode(x=x, color=colour)
        layers: list[Any] = [
            base.mark_line(strokeWidth=1.5).encode(y=y, order=f"{along}:Q"),
            base.mark_circle(size=45, opacity=1).encode(
                y=y, tooltip=tips(**{f"shown_{field}": title for field, title in shown.items()})
            ),
        ]
        if f"{fields[1]}_low" in table.column_names:
            ends = {"y": alt.Y(f"{fields[1]}_low:Q", title=""), "y2": f"{fields[1]}_high:Q"}
            layers.append(base.mark_rule(opacity=0.5).encode(**ends))
        if name == "calibration":
            layers.append(diagonal(name, 0, 1))
        chart = alt.layer(*layers).properties(width=SIDE, height=SIDE)
        return [Panel(chart, name, rows)] if rows else []

    return [
        Figure(
            "calibration",
            "Calibration of PIPs",
            "Each point is a class of PIP, with a 95% interval. Below the line, variants are "
            "causal less often than their PIPs state.",
            panels(
                "calibration",
                truth.pips,
                alt.X("mean_pip:Q", title="Mean PIP", scale=_SHARE),
                alt.Y("causal_share:Q", title="Share that is causal", scale=_SHARE),
                along="mean_pip",
            ),
        ),
        Figure(
            "coverage-size",
            "Coverage against size",
            "Each point is the sets of one level, with a 95% interval. At equal coverage, the "
            "analysis further left has the smaller sets.",
            panels(
                "coverage_size",
                truth.sets,
                alt.X("mean_size:Q", title="Mean set size"),
                alt.Y("coverage:Q", title="Share of sets that are covered", scale=_SHARE),
                along="level",
            ),
        ),
        Figure(
            "power",
            "Power against false discoveries",
            "Each point is the variants above one PIP, from 0.99 down to 0.01. Power is over all "
            "the causal variants of the analysis's ancestries, candidates or not.",
            panels(
                "power",
                truth.discoveries,
                alt.X("false_discovery_rate:Q", title="Share that is not causal", scale=_SHARE),
                alt.Y("power:Q", title="Power", scale=_SHARE),
                along="pip_above",
            ),
        ),
    ]
