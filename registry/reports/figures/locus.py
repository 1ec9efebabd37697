"""The figures of one locus. The page holds each specification once and fills it on demand, so
all that differs between loci is in the rows or in `Frame`."""

from dataclasses import dataclass
from typing import Any

import altair as alt
import pyarrow as pa
import pyarrow.compute as pc

from registry.joins import aggregated, first_per
from registry.reports.data import LOCUS_WIDE, UNGROUPED, ReportData
from registry.reports.figures import locus_rows
from registry.reports.figures.charts import (
    FAINT,
    INK,
    MUTED,
    SIGNAL_COLOURS,
    Figure,
    Panel,
    analysis_scale,
    guide,
    tips,
)
from registry.reports.figures.locus_rows import NO_SET, legend_label, panel_names
from registry.reports.rows import rows_by
from registry.reports.wording import percent, short_names

WIDTH = 820
_SHAPES = ("circle", "diamond", "square", "triangle-up", "triangle-down")
# A label runs towards the middle of its panel, so that the edge does not cut it.
_LABEL: dict[str, Any] = {
    "fontSize": 10,
    "clip": True,
    "align": {"expr": "scale('x', datum.x) > range('x')[1] / 2 ? 'right' : 'left'"},
}
_UNLETTERED = {LOCUS_WIDE: (INK, "cross"), UNGROUPED: (MUTED, "triangle-right")}


@dataclass(frozen=True)
class Frame:
    axis: str
    extent: list[Any]  # of that axis
    labels: list[str]  # of the legend: the signals, then NO_SET
    colours: list[str]
    shapes: list[str]


@dataclass(frozen=True)
class LocusFigures:
    data: ReportData
    frames: list[Frame]
    rows: dict[str, pa.Table]  # by figure, sorted by `locus_id`
    unplaced: list[int]  # the loci where some variants cannot be drawn, for want of a position

    @classmethod
    def of(cls, data: ReportData) -> "LocusFigures":
        variants = locus_rows.along_axis(data)
        rows = {"pips": locus_rows.points(data, variants), "coverage": locus_rows.curves(data)}
        if data.counts is not None:
            rows["counts"] = locus_rows.count_bars(data.counts)
        unplaced = variants["locus_id"].filter(variants["x"].is_null()).unique().to_pylist()
        rows = {name: table.sort_by("locus_id") for name, table in rows.items()}
        return cls(data, _frames(data, variants), rows, sorted(unplaced))

    def chart(self, name: str, frame: Frame) -> Any:
        if name == "pips":
            return _by_position(self.data, frame)
        return _coverage(self.data) if name == "coverage" else _count_bars(self.data)

    def figures(self, locus_id: int) -> list[Figure]:
        figures = []
        for name, table in self.rows.items():
            rows = table.filter(pc.field("locus_id") == locus_id).drop_columns("locus_id")
            if len(rows):
                chart = self.chart(name, self.frames[locus_id])
                chart.title = self.data.loci["name"][locus_id].as_py()
                figures.append(Figure(name, "", "", [Panel(chart, name, rows.to_pylist())]))
        return figures


def _frames(data: ReportData, variants: pa.Table) -> list[Frame]:
    extents = aggregated(
        variants, ["locus_id"], low=("x", "min"), high=("x", "max"), by_rank=("by_rank", "any")
    )
    axes = {row["locus_id"]: row for row in extents.drop_null().to_pylist()}
    keys, frames = ["locus_id", "label"], []
    labels = rows_by(first_per(data.sets.select(keys), keys), "locus_id")
    for locus_id, chrom in enumerate(data.loci["chrom"].to_pylist()):
        styles = []
        for n, row in enumerate(labels[locus_id,]):
            lettered = (SIGNAL_COLOURS[n % len(SIGNAL_COLOURS)], _SHAPES[n % len(_SHAPES)])
            styles.append((legend_label(row["label"]), *_UNLETTERED.get(row["label"], lettered)))
        axis = f"Position on chromosome {chrom}" if chrom else "Position"
        axis += f" (Mb, {data.build})" if data.build else " (Mb)"
        along = axes.get(locus_id, {"low": 0, "high": 1, "by_rank": False})
        margin = (along["high"] - along["low"]) / 60 or (1 if along["by_rank"] else 1e-4)
        extent = [along["low"] - margin, along["high"] + margin]
        if along["by_rank"]:
            axis = f"Rank by PIP in {data.names[0]} (no positions are stored)"
        frames.append(
            Frame(axis, extent, *map(list, zip(*styles, (NO_SET, FAINT, "circle"), strict=True)))
        )
    return frames


def _probability_tip(field: str, title: str) -> alt.Tooltip:
    return alt.Tooltip(f"{field}:Q", title=title, format=".7~g")


def _by_position(data: ReportData, frame: Frame) -> Any:
    def styled(values: list[str]) -> dict[str, Any]:
        return {"scale": alt.Scale(domain=frame.labels, range=values), "title": None}

    def having(mark: str) -> alt.FieldEqualPredicate:
        return alt.FieldEqualPredicate(field="mark", equal=mark)

    along = alt.Chart().encode(
        x=alt.X(
            "x:Q",
            title=frame.axis,
            scale=alt.Scale(domain=frame.extent, nice=False, zero=False),
            axis=alt.Axis(grid=False, tickCount=7, titleLimit=WIDTH, format=",.9~r"),
        ),
        color=alt.Color("signal:N", **styled(frame.colours), legend=alt.Legend(columns=7)),
    )
    height = alt.Y(
        "pip:Q",
        title="Kept PIP" if set(data.results["pip_kind"].to_pylist()) == {"kept"} else "PIP",
        # The space above 1 is for the labels.
        scale=alt.Scale(domain=[-0.06, 1.2], nice=False),
        axis=alt.Axis(tickCount=3, format="~g"),
    )
    variants = along.encode(
        y=height,
        shape=alt.Shape("signal:N", **styled(frame.shapes)),
        tooltip=[
            *tips(variant="Variant", analysis="Analysis"),
            _probability_tip("pip", "PIP"),
            *tips(sets="Set"),
        ],
    )
    size = alt.when(signal=NO_SET).then(alt.value(22)).otherwise(alt.value(55))
    words = along.transform_filter("datum.text").encode(text="text:N")
    layers = [
        along.transform_filter(having("lacking")).mark_rule(strokeDash=[2, 3], clip=True),
        variants.transform_filter(having("ring")).mark_point(size=170, strokeWidth=1, clip=True),
        variants.transform_filter(having("point"))
        .mark_point(filled=True, opacity=0.85, clip=True)
        .encode(size=size),
        words.transform_filter(having("point")).mark_text(dy=-10, **_LABEL).encode(y=height),
        words.transform_filter(having("lacking")).mark_text(y=8, fontStyle="italic", **_LABEL),
    ]
    panel = alt.layer(*layers, data={"name": "pips"}, width=WIDTH, height=100)
    return _side_by_side(panel, "analysis", list(panel_names(data).values()), columns=1, spacing=6)


def _side_by_side(chart: Any, field: str, order: list[str] | None, **layout: Any) -> Any:
    header = alt.Header(labelAnchor="start")
    return chart.facet(
        alt.Facet(f"{field}:N", title=None, sort=order or "ascending", header=header), **layout
    )


def _coverage(data: ReportData) -> Any:
    level, names = data.level, list(short_names(data.names).values())
    base = alt.Chart().encode(
        x=alt.X(
            "size:Q",
            title="Number of variants",
            scale=alt.Scale(zero=False, nice=False, padding=14),
            axis=alt.Axis(tickMinStep=1, format=",d", tickCount=5, grid=False),
        ),
        y=alt.Y(
            "coverage:Q",
            title=f"Coverage (dashed: {percent(level)})",
            scale=alt.Scale(domain=[0, 1.06], nice=False),
            axis=alt.Axis(tickCount=5, format="~g"),
        ),
        color=alt.Color(
            "analysis:N",
            title=None,
            scale=analysis_scale(names),
            legend=alt.Legend(columns=6),
        ),
    )
    # Dashes and hollow marks of different shapes let curves that coincide show through each other.
    by_analysis: dict[str, Any] = {"title": None, "scale": alt.Scale(domain=names)}
    lines = base.mark_line(strokeWidth=1.6, opacity=0.85).encode(
        detail="set:N", strokeDash=alt.StrokeDash("analysis:N", **by_analysis)
    )
    points = (
        base.mark_point(fill="transparent", strokeWidth=1.5)
        .transform_joinaggregate(last="max(size)", groupby=["set"])
        .encode(
            shape=alt.Shape("analysis:N", **by_analysis),
            size=alt.when("datum.size == datum.last").then(alt.value(90)).otherwise(alt.value(10)),
            tooltip=[
                *tips(analysis="Analysis", target="Target", size="Variants"),
                _probability_tip("coverage", "Coverage"),
            ],
        )
    )
    rule = guide(alt.Chart(), y=alt.YDatum(level))
    layers = alt.layer(rule, lines, points, data={"name": "coverage"}, width=280, height=150)
    return _side_by_side(layers, "signal", None, columns=3, spacing=24).resolve_scale(
        x="independent"
    )


def _count_bars(data: ReportData) -> Any:
    stages = ["Prior", "Posterior"]
    bars = (
        alt.Chart({"name": "counts"}, width=250, height=130)
        .mark_bar()
        .encode(
            x=alt.X("k:O", title="Number of causal variants", axis=alt.Axis(labelAngle=0)),
            xOffset=alt.XOffset("stage:N", scale=alt.Scale(domain=stages)),
            y=alt.Y(
                "probability:Q",
                title="Probability",
                scale=alt.Scale(domain=[0, 1]),
                axis=alt.Axis(tickCount=5, format="~g"),
            ),
            color=alt.Color(
                "stage:N", title=None, scale=alt.Scale(domain=stages, range=[FAINT, INK])
            ),
            tooltip=[
                *tips(analysis="Analysis", k="Count", stage="Stage"),
                _probability_tip("probability", "Probability"),
            ],
        )
    )
    return _side_by_side(bars, "analysis", data.names, columns=3, spacing=24)
