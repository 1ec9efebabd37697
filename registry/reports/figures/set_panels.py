"""The overview's charts of credible sets."""

from collections import Counter, defaultdict
from typing import Any

import altair as alt
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from registry.arrays import booleans, integers
from registry.reports.comparisons import Comparison
from registry.reports.evidence import Evidence
from registry.reports.figures.charts import (
    ACCENT,
    FAINT,
    INK,
    SIDE,
    WARM,
    Panel,
    analysis_scale,
    diagonal,
    pair_title,
    tips,
)
from registry.reports.wording import counted, rounded

_SIZE_CLASSES = {"1": 1, "2-5": 5, "6-10": 10, "11-20": 20, "21-50": 50, "over 50": np.inf}


def largest_size(one: Comparison) -> int:
    """Of any paired set, on all or on shared candidates, so that the panels can share a scale."""
    if not one.sets:
        return 0
    rows = one.sets.rows
    columns = [rows["size_a"], rows["size_b"], *(own.at("size") for own in one.sets.on_shared)]
    paired = booleans(pc.is_in(rows["match"], pa.array(["matched", "weak"])))
    return max(int(integers(values)[paired].max(initial=0)) for values in columns)


def sizes(data: str, one: Comparison, suffix: str, largest: int, least: int) -> Panel | None:
    if not one.sets or one.sets.changes.get(f"median_ratio{suffix}") is None:
        return None
    table, (a, b) = one.sets.rows, one.names
    kept = booleans(table[f"size_ratio{suffix}"].is_valid())
    kept &= booleans(pc.not_equal(table["match"], "discordant"))
    if kept.sum() < least:
        return None
    both = (
        [own.at("size") for own in one.sets.on_shared]
        if suffix
        else table.select(["size_a", "size_b"]).columns
    )
    loci = defaultdict(list)
    columns = (
        values.filter(kept).to_pylist() for values in (*both, table["match"], table["locus"])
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
        # Weak matches last, so that none is hidden.
        for (y, x, match), own in sorted(loci.items(), key=lambda item: item[0][2])
    ]
    highest = max(10, largest) * 1.3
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
                    domain=[1, most], range=[55 if len(rows) < 40 else 14, 220], zero=False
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
    title = pair_title(one.names, f"{counted(int(kept.sum()), 'pair')}, median ratio {ratio}")
    chart = alt.layer(
        diagonal(data, 0.8, highest), points, width=SIDE, height=SIDE - 20, title=title
    )
    return Panel(chart, data, rows)


def distribution(evidence: Evidence, least: int) -> list[Panel]:
    rows: list[dict[str, Any]] = []
    names, most = [], 0
    for index, (name, own) in enumerate(zip(evidence.names, evidence.own_sets, strict=True)):
        shown = own.sets.filter(pc.is_in(own.sets["result_id"], evidence.shown(index)["id"]))
        sizes = integers(shown.filter(shown["usable"])["size"])
        most = max(most, len(sizes))
        classes = np.searchsorted(list(_SIZE_CLASSES.values()), sizes)
        counts = np.bincount(classes, minlength=len(_SIZE_CLASSES)).tolist()
        names += [name] * bool(len(sizes))
        rows += [
            {"analysis": name, "size": label, "sets": count}
            for label, count in zip(_SIZE_CLASSES, counts, strict=True)
            if len(sizes)
        ]
    if most < least:
        return []
    colours = analysis_scale(evidence.names)
    chart = (
        alt.Chart({"name": "sizes"}, width=max(SIDE, 120 * min(len(names), 7)), height=170)
        .mark_bar()
        .encode(
            x=alt.X(
                "size:N",
                title="Set size",
                scale=alt.Scale(domain=list(_SIZE_CLASSES), paddingInner=0.3),
                axis=alt.Axis(labelAngle=0),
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


def matches(data: str, one: Comparison, least: int) -> Panel | None:
    if not one.sets:
        return None
    found = Counter(one.sets.counted["match"].to_pylist())
    labels = {"matched": "Matched", "weak": "Weak match", "discordant": "Discordant"}
    labels |= {
        f"only_{side}": f"Only in {name}" for side, name in zip("ab", one.names, strict=True)
    }
    colours = {"matched": ACCENT, "weak": WARM}
    rows: list[dict[str, Any]] = [
        {"kind": label, "signals": found[word], "colour": colours.get(word, FAINT)}
        for word, label in labels.items()
        if found[word] or word != "discordant"
    ]
    total = sum(found[word] for word in labels)
    if total < least:
        return None
    base = alt.Chart({"name": data}).encode(
        x=alt.X("signals:Q", axis=None, scale=alt.Scale(domain=[0, total * 1.15])),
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
    chart = alt.layer(
        bars, counts, width=SIDE - 40, height=22 * len(rows), title=pair_title(one.names)
    )
    return Panel(chart, data, rows)
