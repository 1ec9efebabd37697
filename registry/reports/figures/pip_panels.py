"""The overview's charts of one analysis's PIPs against another's."""

from typing import Any

import altair as alt
import numpy as np

from registry.arrays import floats
from registry.reports.comparisons import Comparison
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
from registry.reports.wording import QUANTITIES, counted, number, plain
from registry.thresholds import COMPARED_DIGITS

_MARGIN = -0.1  # where a variant that one side lacks is drawn


def pips(data: str, one: Comparison, most: int) -> Panel | None:
    if not one.shifts:
        return None
    table = one.shifts.rows.filter(np.minimum(*one.shifts.results) >= 0)
    if not len(table):
        return None
    higher = np.fmax(floats(table["pip_a"]), floats(table["pip_b"])).round(COMPARED_DIGITS)
    chosen = np.argsort(-higher, kind="stable")[:most]
    names, rows = one.shifts.names, []
    for row in table.take(chosen[::-1]).to_pylist():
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
    unlike = one.shifts.quantity == "pip" and one.shifts.unlike_pips
    quantity = QUANTITIES[one.shifts.quantity].capitalize().replace("Pip", "PIP").split(" on ")[0]
    scale = alt.Scale(domain=[_MARGIN - 0.05, 1.04], nice=False)
    axis = alt.Axis(
        values=[_MARGIN, 0, 0.25, 0.5, 0.75, 1],
        labelExpr="datum.value < 0 ? 'n/a' : datum.value",
        labelOverlap=False,
        labelFlush=False,
    )
    where = " (shared)" * one.shifts.quantity.endswith("shared")
    points = (
        alt.Chart({"name": data})
        .mark_circle(size=28, opacity=0.6)
        .encode(
            x=alt.X("x:Q", title=f"{quantity} in {names[0]}{where}", scale=scale, axis=axis),
            y=alt.Y("y:Q", title=f"{quantity} in {names[1]}{where}", scale=scale, axis=axis),
            color=alt.when("datum.x < 0 || datum.y < 0")
            .then(alt.value(WARM))
            .otherwise(alt.value(ACCENT)),
            tooltip=tips(variant="Variant", locus="Locus", support=quantity),
        )
    )
    chart = alt.layer(
        diagonal(data, 0, 1),
        points,
        width=SIDE,
        height=SIDE - 20,
        title=pair_title(one.names, subtitle, *["They define PIP differently"] * unlike),
    )
    return Panel(chart, data, rows)


def pip_classes(data: str, one: Comparison) -> Panel | None:
    if one.bins is None:
        return None
    # The axes are those of the scatter above.
    x, y = "ba" if one.shifts and one.shifts.names != one.names else "ab"
    cells = one.bins.to_pylist()
    rows = [
        {"x": plain(c[f"pip_{x}"]), "y": plain(c[f"pip_{y}"]), "n": c["variants"]} for c in cells
    ]
    highest = max(2, *(row["n"] for row in rows))

    def classes(axis: str) -> list[str]:
        return sorted(dict.fromkeys(row[axis] for row in rows), key=lambda own: own[0].isdigit())

    plainly: dict[str, Any] = {"ticks": False, "domain": False, "labelPadding": 4}
    base = alt.Chart({"name": data}).encode(
        x=alt.X(
            "x:N",
            title=f"PIP in {cells[0][f'analysis_{x}']}",
            scale=alt.Scale(domain=classes("x")),
            axis=alt.Axis(labelAngle=-35, **plainly),
        ),
        y=alt.Y(
            "y:N",
            title=f"PIP in {cells[0][f'analysis_{y}']}",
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
    return Panel(
        alt.layer(boxes, counts, width=SIDE - 48, height=170, title=pair_title(one.names)),
        data,
        rows,
    )
