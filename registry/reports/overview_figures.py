"""The figures that cover all loci."""

from collections import Counter, defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any

import altair as alt
import numpy as np
import pyarrow.compute as pc

from registry.arrays import booleans, floats, integers
from registry.reports.charts import (
    ACCENT,
    FAINT,
    INK,
    WARM,
    Figure,
    Panel,
    analysis_scale,
    digits,
    tips,
)
from registry.reports.comparisons import Comparison
from registry.reports.evidence import Evidence
from registry.reports.variants import room
from registry.reports.wording import QUANTITIES, counted, number, percent, plain, rounded
from registry.thresholds import DEFAULT_MIN_PIP

_SIDE = 250
_MAX_POINTS = 6000
_SIZE_CLASSES = {"1": 1, "2-5": 5, "6-10": 10, "11-20": 20, "21-50": 50, "over 50": np.inf}
_MARGIN = -0.1  # where a variant that one side lacks is drawn


def overview_figures(evidence: Evidence) -> list[Figure]:
    level = percent(evidence.request.level)
    most = room(_MAX_POINTS, len(evidence.comparisons), 200, 2000)

    def each(name: str, title: str, caption: str, draw: Callable[..., Panel | None]) -> Figure:
        panels = (draw(f"{name}{n}", one) for n, one in enumerate(evidence.comparisons))
        return Figure(name, title, caption, list(filter(None, panels)))

    diagonal = (
        f"Each point is a matched pair of {level} sets, or several if it is larger. Below the "
        "line, the set on the vertical axis is more concentrated. Weak matches are orange."
    )
    figures = [
        each("sizes", "Set size, on all candidates", diagonal, partial(_sizes, suffix="")),
        each(
            "sizes-shared",
            "Set size, on shared candidates",
            "A set can shrink merely because candidates were dropped, so here both analyses are "
            "conditioned on the variants that both considered. " + diagonal * evidence.conditioned,
            partial(_sizes, suffix="_shared"),
        ),
        Figure(
            "size-distribution",
            "Distribution of set sizes",
            f"All usable {level} sets of each analysis, matched or not, on its own candidates.",
            _distribution(evidence),
        ),
        each(
            "matches",
            "Shared and unmatched signals",
            "At loci that both analysed. A set in one analysis only can reflect power or allele "
            "frequency, and is no evidence of an effect specific to it.",
            _matches,
        ),
        each(
            "pips",
            "PIP against PIP",
            f"Variants that reach {DEFAULT_MIN_PIP} in either analysis, at loci of both. "
            "Those with no value in one of them are orange, at n/a.",
            partial(_pips, most=most),
        ),
        each(
            "pip-classes",
            "Variants by class of PIP",
            "The number of variants in each pair of classes of marginal PIP, over all loci. A "
            "class includes its upper edge.",
            _pip_classes,
        ),
    ]
    return [figure for figure in figures[evidence.conditioned :] if figure.panels]


def _title(one: Comparison, subtitle: str = "") -> alt.Title:
    return alt.Title(" and ".join(one.names), subtitle=subtitle or alt.Undefined)


def _diagonal(low: float, high: float) -> Any:
    line = alt.Chart({"values": [{}]}).mark_rule(color=FAINT, strokeDash=[4, 3])
    return line.encode(x=alt.datum(low), y=alt.datum(low), x2=alt.datum(high), y2=alt.datum(high))


def _sizes(data: str, one: Comparison, suffix: str) -> Panel | None:
    if not one.sets or one.sets.changes.get(f"median_ratio{suffix}") is None:
        return None
    table, (a, b) = one.sets.rows, one.names
    kept = booleans(table[f"size_ratio{suffix}"].is_valid())
    kept &= booleans(pc.not_equal(table["match"], "discordant"))
    sizes = (
        [own.at("size") for own in one.sets.on_shared]
        if suffix
        else table.select(["size_a", "size_b"]).columns
    )
    loci = defaultdict(list)
    columns = (
        values.filter(kept).to_pylist() for values in (*sizes, table["match"], table["locus"])
    )
    for size_a, size_b, match, locus in zip(*columns, strict=True):
        loci[size_a, size_b, match].append(locus)
    rows = [
        {
            "a": y,
            "b": x,
            "match": match,
            "pairs": len(own),
            "loci": ", ".join(own[:4]) + ", ..." * (len(own) > 4),
            "sizes": f"{y} in {a}, {x} in {b}",
        }
        for (y, x, match), own in loci.items()
    ]
    highest = max(10, *(max(key[:2]) for key in loci)) * 1.3
    ticks = [m * 10**p for p in range(7) for m in ((1, 2, 5) if highest < 700 else (1,))]
    scale = alt.Scale(type="log", domain=[0.8, highest], nice=False)
    axis = alt.Axis(values=[tick for tick in ticks if tick < highest], format=",")
    where = " (shared candidates)" * bool(suffix)
    most = max(4, *map(len, loci.values()))
    points = (
        alt.Chart({"name": data})
        .mark_circle(opacity=0.75)
        .encode(
            x=alt.X("b:Q", title=f"Set size in {b}{where}", scale=scale, axis=axis),
            y=alt.Y("a:Q", title=f"Set size in {a}{where}", scale=scale, axis=axis),
            size=alt.Size(
                "pairs:Q",
                scale=alt.Scale(
                    domain=[1, most], range=[55 if len(rows) < 100 else 14, 220], zero=False
                ),
                legend=None,
            ),
            color=alt.Color(
                "match:N",
                scale=alt.Scale(domain=["matched", "weak"], range=[ACCENT, WARM]),
                legend=None,
            ),
            tooltip=tips(loci="Locus", sizes="Size", match="Match", pairs="Pairs"),
        )
    )
    ratio = rounded(one.sets.changes[f"median_ratio{suffix}"])
    title = _title(one, f"{counted(int(kept.sum()), 'pair')}, median ratio {ratio}")
    chart = alt.layer(_diagonal(0.8, highest), points, width=_SIDE, height=_SIDE - 20, title=title)
    return Panel(chart, data, rows)


def _distribution(evidence: Evidence) -> list[Panel]:
    rows, names = [], []
    for index, (name, own) in enumerate(zip(evidence.names, evidence.own_sets, strict=True)):
        shown = own.sets.filter(pc.is_in(own.sets["result_id"], evidence.shown(index)["id"]))
        sizes = integers(shown.filter(shown["usable"])["size"])
        classes = np.searchsorted(list(_SIZE_CLASSES.values()), sizes)
        counts = np.bincount(classes, minlength=len(_SIZE_CLASSES)).tolist()
        names += [name] * bool(len(sizes))
        rows += [
            {"analysis": name, "size": label, "sets": count}
            for label, count in zip(_SIZE_CLASSES, counts, strict=True)
            if len(sizes)
        ]
    if not rows:
        return []
    colours = analysis_scale(evidence.names)
    chart = (
        alt.Chart({"name": "sizes"}, width=max(_SIDE, 110 * min(len(names), 8)), height=170)
        .mark_bar()
        .encode(
            x=alt.X(
                "size:N", title="Set size", sort=list(_SIZE_CLASSES), axis=alt.Axis(labelAngle=0)
            ),
            xOffset=alt.XOffset("analysis:N", scale=alt.Scale(domain=names)),
            y=alt.Y("sets:Q", title="Sets", axis=_count_axis(max(row["sets"] for row in rows))),
            color=alt.Color(
                "analysis:N", scale=colours, legend=alt.Legend(title=None, values=names, columns=6)
            ),
            tooltip=tips(analysis="Analysis", size="Size", sets="Sets"),
        )
    )
    return [Panel(chart, "sizes", rows)]


def _count_axis(highest: int) -> alt.Axis:
    return alt.Axis(format=",d", tickCount=min(highest, 5))


def _matches(data: str, one: Comparison) -> Panel | None:
    if not one.sets:
        return None
    found = Counter(one.sets.rows["match"].filter(one.sets.both_analysed).to_pylist())
    labels = {"matched": "Matched", "weak": "Weak match", "discordant": "Discordant"}
    labels |= {
        f"only_{side}": f"Only in {name}" for side, name in zip("ab", one.names, strict=True)
    }
    colours = {"matched": ACCENT, "weak": WARM}
    rows = [
        {"kind": label, "signals": found[word], "colour": colours.get(word, FAINT)}
        for word, label in labels.items()
        if found[word] or word != "discordant"
    ]
    highest = max(found[word] for word in labels)
    if not highest:
        return None
    base = alt.Chart({"name": data}).encode(
        x=alt.X("signals:Q", axis=None, scale=alt.Scale(domain=[0, highest * 1.15])),
        y=alt.Y(
            "kind:N",
            title=None,
            scale=alt.Scale(domain=[row["kind"] for row in rows]),
            axis=alt.Axis(ticks=False, labelPadding=6, labelLimit=130),
        ),
    )
    bars = base.mark_bar(height=14).encode(color=alt.Color("colour:N", scale=None))
    counts = base.mark_text(align="left", dx=4, color=INK).encode(
        text=alt.Text("signals:Q", format=",")
    )
    chart = alt.layer(bars, counts, width=_SIDE - 60, height=22 * len(rows), title=_title(one))
    return Panel(chart, data, rows)


def _pips(data: str, one: Comparison, most: int) -> Panel | None:
    if not one.shifts:
        return None
    table = one.shifts.rows.filter(np.minimum(*one.shifts.results) >= 0)
    if not len(table):
        return None
    higher = np.fmax(floats(table["pip_a"]), floats(table["pip_b"])).round(9)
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
        _diagonal(0, 1), points, width=_SIDE, height=_SIDE - 20, title=_title(one, subtitle)
    )
    return Panel(chart, data, rows)


def _pip_classes(data: str, one: Comparison) -> Panel | None:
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
        alt.layer(boxes, counts, width=_SIDE - 35, height=170, title=_title(one)), data, rows
    )
