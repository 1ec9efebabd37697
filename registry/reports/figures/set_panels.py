"""The overview's charts of credible sets."""

import math
from bisect import bisect_left
from collections import Counter

import altair as alt
import pyarrow.compute as pc

from registry.reports.data import ReportData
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
from registry.reports.rows import Row, rows_by
from registry.reports.selections import compared
from registry.reports.wording import counted, rounded, short_names

_SIZE_CLASSES = {"1": 1, "2-5": 5, "6-10": 10, "11-20": 20, "21-50": 50, "over 50": math.inf}
_PAIRED = pc.field("match").isin(["matched", "weak", "locus_wide"])


def sizes(name: str, data: ReportData, pair: Row, suffix: str, least: int) -> Panel | None:
    if pair.get(f"median_ratio{suffix}") is None:
        return None
    table = compared(data, pair).filter(_PAIRED & pc.field(f"size_ratio{suffix}").is_valid())
    if len(table) < least:
        return None
    keys, labels = (f"size{suffix}_a", f"size{suffix}_b", "match"), short_names(data.names)
    grouped = rows_by(table.select([*keys, "locus"]), *keys)
    loci = {key: [row["locus"] for row in own] for key, own in grouped.items()}
    a, b = pair["analysis_a"], pair["analysis_b"]
    rows = [
        {
            "a": y,
            "b": x,
            "match": match,
            "pairs": len(own),
            "loci": ", ".join(own[:4]) + ", ..." * (len(own) > 4),
            "sizes": f"{y} in {a}, {x} in {b}",
        }
        # Weak matches last, as rings, so that neither kind hides the other.
        for (y, x, match), own in sorted(loci.items(), key=lambda item: item[0][2])
    ]
    highest = max(10, _largest_size(data)) * 1.3
    ticks = [m * 10**p for p in range(7) for m in ((1, 2, 5) if highest < 700 else (1,))]
    scale = alt.Scale(type="log", domain=[0.8, highest], nice=False)
    axis = alt.Axis(values=[tick for tick in ticks if tick < highest], format=",")
    where = " (shared candidates)" if suffix else ""
    most = max(4, *map(len, loci.values()))
    weak = alt.when(match="weak")
    points = (
        alt.Chart({"name": name})
        .mark_point(filled=True, opacity=0.75, strokeWidth=2)
        .encode(
            x=alt.X("b:Q", title=f"Set size in {labels[b]}{where}", scale=scale, axis=axis),
            y=alt.Y("a:Q", title=f"Set size in {labels[a]}{where}", scale=scale, axis=axis),
            size=alt.Size(
                "pairs:Q",
                scale=alt.Scale(
                    domain=[1, most], range=[55 if len(rows) < 40 else 14, 220], zero=False
                ),
                legend=None,
            ),
            fill=weak.then(alt.value("transparent")).otherwise(alt.value(ACCENT)),
            stroke=weak.then(alt.value(WARM)).otherwise(alt.value("transparent")),
            tooltip=tips(loci="Locus", sizes="Size", match="Match", pairs="Pairs"),
        )
    )
    ratio = rounded(pair[f"median_ratio{suffix}"])
    title = pair_title(pair, labels, f"{counted(len(table), 'pair')}, median ratio {ratio}")
    chart = alt.layer(
        diagonal(name, 0.8, highest), points, width=SIDE, height=SIDE - 20, title=title
    )
    return Panel(chart, name, rows)


def _largest_size(data: ReportData) -> int:
    """Of any paired set, on all or on shared candidates, so that the panels can share a scale."""
    assert data.compare is not None
    paired = data.compare.filter(_PAIRED)
    columns = ("size_a", "size_b", "size_shared_a", "size_shared_b")
    return max(int(pc.max(paired[column]).as_py() or 0) for column in columns)


def distribution(data: ReportData, least: int) -> list[Panel]:
    labels, edges = short_names(data.names), list(_SIZE_CLASSES.values())
    sets = rows_by(data.summarised_sets, "analysis")
    rows: list[Row] = []
    names = [labels[name] for name in data.names if sets[name,]]
    for name in data.names:
        counts = Counter(bisect_left(edges, row["size"]) for row in sets[name,])
        classes = enumerate(_SIZE_CLASSES) if counts else ()
        rows += [{"analysis": labels[name], "size": size, "sets": counts[n]} for n, size in classes]
    if max(map(len, sets.values())) < least:
        return []
    colours = analysis_scale(list(labels.values()))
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


def matches(name: str, data: ReportData, pair: Row, least: int) -> Panel | None:
    if pair.get("matched") is None:
        return None
    labels = short_names(data.names)
    bars = [
        ("Matched", pair["matched"] - pair["weak"] - pair["locus_wide"], ACCENT, 0),
        ("Weakly matched", pair["weak"], WARM, 0),
        *([("Locus-wide", pair["locus_wide"], INK, 0)] if pair["locus_wide"] else []),
        *([("Discordant", pair["discordant"], FAINT, 0)] if pair["discordant"] else []),
        *(
            (f"Only in {labels[pair[side]]}", pair[word], FAINT, pair[f"{word}_not_analysed"])
            for side, word in (("analysis_a", "gained"), ("analysis_b", "lost"))
        ),
    ]
    rows = [
        {"kind": kind, "signals": count, "colour": colour}
        | {"text": f"{count:,} ({unseen:,} not analysed)" if unseen else f"{count:,}"}
        for kind, count, colour, unseen in bars
    ]
    total = sum(count for _, count, _, _ in bars)
    if total < least:
        return None
    base = alt.Chart({"name": name}).encode(
        x=alt.X("signals:Q", axis=None, scale=alt.Scale(domain=[0, total * 1.15])),
        y=alt.Y(
            "kind:N",
            title=None,
            scale=alt.Scale(domain=[row["kind"] for row in rows]),
            axis=alt.Axis(ticks=False, labelPadding=6, labelLimit=200),
        ),
    )
    drawn = base.mark_bar(height=14).encode(color=alt.Color("colour:N", scale=None))
    counts = base.mark_text(align="left", dx=4, color=INK).encode(text="text:N")
    size = {"width": SIDE - 70, "height": 22 * len(rows)}
    return Panel(alt.layer(drawn, counts, **size, title=pair_title(pair, labels)), name, rows)
