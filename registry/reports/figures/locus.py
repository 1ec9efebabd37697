"""The figures of one locus. The page holds each specification once and fills it on demand, so
all that differs between loci is in the rows or in `Frame`."""

from dataclasses import dataclass
from typing import Any

import altair as alt
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from registry.arrays import booleans, floats, integers, offsets_of, sorted_by, take_known
from registry.reports.evidence import Evidence
from registry.reports.figures.charts import (
    FAINT,
    INK,
    SIGNAL_COLOURS,
    Figure,
    Panel,
    analysis_scale,
    guide,
    tips,
)
from registry.reports.shown_sets import LOCUS_WIDE
from registry.reports.tables.display import texts
from registry.reports.variants import Variants, curves
from registry.reports.wording import percent

NO_SET = "In no set"
WIDTH = 820
_SHAPES = ("circle", "diamond", "square", "triangle-up", "triangle-down")


@dataclass(frozen=True)
class Frame:
    axis: str
    labels: list[str]  # of the legend: the signals, then NO_SET
    colours: list[str]
    shapes: list[str]


@dataclass(frozen=True)
class LocusFigures:
    evidence: Evidence
    frames: list[Frame]
    data: dict[str, pa.Table]  # by figure, sorted by `place`

    @classmethod
    def of(cls, evidence: Evidence, variants: Variants) -> "LocusFigures":
        data = {"pips": _points(evidence, variants), "coverage": _curves(evidence)}
        if evidence.counts is not None:
            data["counts"] = _counts(evidence.counts)
        data = {name: sorted_by(rows, "place") for name, rows in data.items()}
        return cls(evidence, _frames(evidence, variants), data)

    def chart(self, name: str, frame: Frame) -> Any:
        if name == "pips":
            return _by_position(self.evidence, frame)
        return _coverage(self.evidence) if name == "coverage" else _count_bars(self.evidence)

    def figures(self, place: int) -> list[Figure]:
        figures = []
        for name, table in self.data.items():
            start, end = np.searchsorted(integers(table["place"]), [place, place + 1])
            if end > start:
                chart = self.chart(name, self.frames[place])
                chart.title = self.evidence.places[place].name
                rows = table[start:end].drop_columns("place").to_pylist()
                figures.append(Figure(name, "", "", [Panel(chart, name, rows)]))
        return figures


def _frames(evidence: Evidence, variants: Variants) -> list[Frame]:
    sets, frames = evidence.sets.rows, []
    starts, labels = (
        offsets_of(integers(sets["place"]), len(evidence.places)),
        sets["label"].to_pylist(),
    )
    for index, place in enumerate(evidence.places):
        own = list(dict.fromkeys(labels[starts[index] : starts[index + 1]]))
        styles = [
            (f"Signal {label}", SIGNAL_COLOURS[n % len(SIGNAL_COLOURS)], _SHAPES[n % len(_SHAPES)])
            if label != LOCUS_WIDE
            else (f"{label} set", INK, "cross")
            for n, label in enumerate(own)
        ]
        axis = f"Position on chromosome {place.chrom}" if place.chrom else "Position"
        axis += f" (Mb, {evidence.build})" if evidence.build else " (Mb)"
        if index in variants.by_rank:
            axis = f"Rank by PIP in {evidence.names[0]} (no positions are stored)"
        frames.append(Frame(axis, *map(list, zip(*styles, (NO_SET, FAINT, "circle"), strict=True))))
    return frames


def _legend_labels(labels: pa.Array) -> pa.Array:
    return texts(labels, lambda own: f"{own} set" if own == LOCUS_WIDE else f"Signal {own}")


def _panel_names(evidence: Evidence) -> list[str]:
    return [
        one.name
        + (f" ({one.labels['ancestry'].replace(',', ', ')})" if one.labels["ancestry"] else "")
        for one in evidence.versions
    ]


def _points(evidence: Evidence, variants: Variants) -> pa.Table:
    points = variants.points
    points = points.filter(booleans(points["pip"].is_valid()) & booleans(points["x"].is_valid()))
    # Members last, so that they are drawn on top.
    points = points.take(np.lexsort((integers(points["set"]) >= 0, integers(points["place"]))))
    ranked = np.isin(integers(points["place"]), list(variants.by_rank))
    signal = take_known(_legend_labels(evidence.sets.rows["label"]), integers(points["set"]))
    named = pc.if_else(pc.equal(points["rsid"], points["variant"]), None, points["rsid"])
    return pa.table(
        {
            "place": points["place"],
            "analysis": pa.array(_panel_names(evidence)).take(points["version_row"]),
            "variant": pc.coalesce(
                pc.binary_join_element_wise(points["variant"], named, " "), points["variant"]
            ),
            "x": floats(points["x"]) / np.where(ranked, 1, 1e6),
            "pip": points["pip"],
            "signal": pc.fill_null(signal, NO_SET),
        }
    )


def _curves(evidence: Evidence) -> pa.Table:
    found = curves(evidence)
    sets = evidence.sets.rows.take(found["set"])
    target = pc.binary_join_element_wise(sets["target"], sets["shared_with"], ", shared with ")
    return pa.table(
        {
            "place": sets["place"],
            "signal": _legend_labels(sets["label"]),
            "analysis": pa.array(evidence.names).take(sets["version_row"]),
            "target": pc.coalesce(target, sets["target"]),
            "set": found["set"],
            "size": found["rank"],
            "coverage": found["coverage"],
        }
    )


def _counts(counts: pa.Table) -> pa.Table:
    tables = (
        pa.table(
            {
                **{name: counts[name] for name in ("place", "analysis", "k")},
                "stage": pa.repeat(stage.capitalize(), len(counts)),
                "probability": counts[stage],
            }
        ).drop_null()
        for stage in ("prior", "posterior")
    )
    return pa.concat_tables(tables)


def _probability_tip(field: str, title: str) -> alt.Tooltip:
    return alt.Tooltip(f"{field}:Q", title=title, format=".7~g")


def _by_position(evidence: Evidence, frame: Frame) -> Any:
    def styled(values: list[str]) -> dict[str, Any]:
        return {"scale": alt.Scale(domain=frame.labels, range=values), "title": None}

    outside = alt.FieldEqualPredicate(field="signal", equal=NO_SET)
    points = (
        alt.Chart({"name": "pips"}, width=WIDTH, height=90)
        .mark_point(filled=True, opacity=0.85)
        .encode(
            x=alt.X(
                "x:Q",
                title=frame.axis,
                scale=alt.Scale(zero=False, nice=False, padding=10),
                axis=alt.Axis(grid=False, tickCount=7, titleLimit=WIDTH, format=",.9~r"),
            ),
            y=alt.Y(
                "pip:Q",
                title="PIP",
                scale=alt.Scale(domain=[0, 1], padding=5),
                axis=alt.Axis(values=[0, 0.5, 1], format="~g"),
            ),
            color=alt.Color("signal:N", **styled(frame.colours), legend=alt.Legend(columns=7)),
            shape=alt.Shape("signal:N", **styled(frame.shapes)),
            size=alt.when(outside).then(alt.value(22)).otherwise(alt.value(55)),
            tooltip=[
                *tips(variant="Variant", analysis="Analysis"),
                _probability_tip("pip", "PIP"),
                *tips(signal="Set"),
            ],
        )
    )
    return _side_by_side(points, "analysis", _panel_names(evidence), columns=1, spacing=6)


def _side_by_side(chart: Any, field: str, order: list[str] | None, **layout: Any) -> Any:
    header = alt.Header(labelAnchor="start")
    return chart.facet(
        alt.Facet(f"{field}:N", title=None, sort=order or "ascending", header=header), **layout
    )


def _coverage(evidence: Evidence) -> Any:
    level = evidence.request.level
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
            scale=analysis_scale(evidence.names),
            legend=alt.Legend(columns=6),
        ),
    )
    lines = base.mark_line(strokeWidth=1.6, opacity=0.85).encode(detail="set:N")
    points = (
        base.mark_point(filled=True, opacity=0.9)
        .transform_joinaggregate(last="max(size)", groupby=["set"])
        .encode(
            shape=alt.Shape("analysis:N", title=None, scale=alt.Scale(domain=evidence.names)),
            size=alt.when("datum.size == datum.last").then(alt.value(70)).otherwise(alt.value(10)),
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


def _count_bars(evidence: Evidence) -> Any:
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
    return _side_by_side(bars, "analysis", evidence.names, columns=3, spacing=24)
