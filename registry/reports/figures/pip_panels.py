"""The overview's charts of one analysis's PIPs against another's."""

from typing import Any

import altair as alt
import pyarrow.compute as pc

from registry.arrays import with_columns
from registry.joins import ordered
from registry.reports.data import ReportData
from registry.reports.figures.charts import (
    ACCENT,
    INK,
    SIDE,
    WARM,
    Panel,
    diagonal,
    digits,
    pair_title,
    tips,
)
from registry.reports.rows import Row
from registry.reports.selections import binned, shifted, unlike_pips
from registry.reports.wording import counted, number, plain, short_names
from registry.thresholds import COMPARED_DIGITS

_MARGIN = -0.1  # where a variant that one side lacks is drawn


def pips(name: str, data: ReportData, pair: Row, most: int) -> Panel | None:
    if not pair["shift_from"] or not len(table := shifted(data, pair)):
        return None
    higher = pc.round(pc.max_element_wise(table["pip_a"], table["pip_b"]), COMPARED_DIGITS)
    highest = ordered(with_columns(table, higher=higher), "-higher")[:most]
    names, labels, rows = (pair["shift_from"], pair["shift_to"]), short_names(data.names), []
    for row in reversed(highest.to_pylist()):
        values = [row["pip_a"], row["pip_b"]]
        words = (number(row[f"pip_{side}"]) or plain(row[f"status_{side}"]) for side in "ab")
        x, y = (_MARGIN if value is None else digits(value) for value in values)
        support = ", ".join(map(" in ".join, zip(words, names, strict=True)))
        rows.append(
            {"x": x, "y": y, "variant": row["variant"], "locus": row["locus"], "support": support}
        )
    subtitle = counted(len(table), "variant")
    if len(table) > most:
        subtitle = f"Thinned to the {most:,} highest of {subtitle}"
    unlike = ["They define PIP differently"] if unlike_pips(table) else []
    measured = table["quantity"][0].as_py()
    quantity = "PIP" if measured.startswith("pip") else "Signal probability"
    where = " (shared)" if measured.endswith("shared") else ""
    x_title, y_title = (f"{quantity} in {labels[own]}{where}" for own in names)
    scale = alt.Scale(domain=[_MARGIN - 0.05, 1.04], nice=False)
    axis = alt.Axis(
        values=[_MARGIN, 0, 0.25, 0.5, 0.75, 1],
        labelExpr="datum.value < 0 ? 'n/a' : datum.value",
        labelOverlap=False,
        labelFlush=False,
    )
    points = (
        alt.Chart({"name": name})
        .mark_circle(size=28, opacity=0.6)
        .encode(
            x=alt.X("x:Q", title=x_title, scale=scale, axis=axis),
            y=alt.Y("y:Q", title=y_title, scale=scale, axis=axis),
            color=alt.when("datum.x < 0 || datum.y < 0")
            .then(alt.value(WARM))
            .otherwise(alt.value(ACCENT)),
            tooltip=tips(variant="Variant", locus="Locus", support=quantity),
        )
    )
    chart = alt.layer(
        diagonal(name, 0, 1),
        points,
        width=SIDE,
        height=SIDE - 20,
        title=pair_title(pair, labels, subtitle, *unlike),
    )
    return Panel(chart, name, rows)


def pip_classes(name: str, data: ReportData, pair: Row) -> Panel | None:
    if not pair["shift_from"]:
        return None
    # The axes are those of the scatter above.
    x, y = "ab" if pair["shift_from"] == pair["analysis_a"] else "ba"
    cells, labels = binned(data, pair).to_pylist(), short_names(data.names)
    rows = [
        {"x": plain(c[f"pip_{x}"]), "y": plain(c[f"pip_{y}"]), "n": c["variants"]} for c in cells
    ]
    highest = max(2, *(row["n"] for row in rows))

    def classes(axis: str) -> list[str]:
        return sorted(dict.fromkeys(row[axis] for row in rows), key=lambda own: own[0].isdigit())

    plainly: dict[str, Any] = {"ticks": False, "domain": False, "labelPadding": 4}
    base = alt.Chart({"name": name}).encode(
        x=alt.X(
            "x:N",
            title=f"PIP in {labels[pair['shift_from']]}",
            scale=alt.Scale(domain=classes("x")),
            axis=alt.Axis(labelAngle=-35, **plainly),
        ),
        y=alt.Y(
            "y:N",
            title=f"PIP in {labels[pair['shift_to']]}",
            scale=alt.Scale(domain=classes("y")[::-1]),
            axis=alt.Axis(**plainly),
        ),
    )
    shade = alt.Scale(
        type="symlog", domain=[0, highest], range=["#f7f9fb", "#7db8dd"], interpolate="rgb"
    )
    boxes = base.mark_rect(stroke="white").encode(
        color=alt.Color("n:Q", scale=shade, legend=None), tooltip=tips(n="Variants")
    )
    counts = (
        base.transform_calculate(shown="format(datum.n, datum.n < 1e5 ? ',' : '.3~s')")
        .mark_text(fontSize=10, color=INK)
        .encode(text="shown:N")
    )
    chart = alt.layer(boxes, counts, width=SIDE - 48, height=170, title=pair_title(pair, labels))
    return Panel(chart, name, rows)
