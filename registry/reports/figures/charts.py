"""What all figures share. Users' names reach a chart as data or titles, never as expressions."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from itertools import cycle, islice
from typing import Any

import altair as alt
from altair.utils.schemapi import debug_mode

from registry.reports.rows import Row

INK, MUTED, FAINT, ACCENT, WARM = "#1f2933", "#566270", "#aab2bb", "#0072b2", "#d55e00"
# Okabe and Ito's colours for signals and Paul Tol's for analyses: both suit colour-blind readers.
SIGNAL_COLOURS = (ACCENT, WARM, "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
_ANALYSIS_COLOURS = (
    *("#332288", "#44aa99", "#cc6677", "#999933", "#88ccee"),
    *("#882255", "#117733", "#ddcc77", "#aa4499"),
)
_TEXT = {"labelColor": INK, "titleColor": INK, "labelFontSize": 11, "titleFontSize": 12}
CONFIG: dict[str, Any] = {
    "font": "Helvetica, Arial, Liberation Sans, sans-serif",
    # Vega-Lite would build each mark's description as an expression that holds the axis titles.
    "aria": False,
    "background": "white",
    "view": {"stroke": None},
    "axis": {
        **_TEXT,
        **{"titleFontWeight": "normal", "titlePadding": 7, "titleLimit": 290},
        **{"gridColor": "#edf0f2", "domainColor": FAINT, "tickColor": FAINT},
    },
    "legend": {**_TEXT, "titleFontWeight": "normal", "orient": "top", "offset": 6},
    "header": {**_TEXT, "labelFontSize": 12, "labelFontWeight": "bold", "labelPadding": 6},
    "title": {
        **{"anchor": "start", "frame": "group", "color": INK, "fontSize": 13, "limit": 290},
        **{"subtitleColor": MUTED, "subtitleFontSize": 11, "offset": 8},
    },
}
SIDE = 268  # of a panel: three fit across the page
_PANELS_ACROSS = 3


@dataclass(frozen=True)
class Panel:
    """A chart that reads the named data set `data`, and that set's rows."""

    chart: Any
    data: str
    rows: list[Row]


@dataclass(frozen=True)
class Figure:
    name: str
    title: str
    caption: str
    panels: Sequence[Panel]

    def chart(self) -> Any:
        """The whole figure with its data, as one Altair chart."""
        charts = [panel.chart for panel in self.panels]
        whole = charts[0].copy()
        if len(charts) > 1:
            whole = alt.concat(*charts, columns=_PANELS_ACROSS, spacing=28)
            whole = whole.resolve_scale(color="independent", size="independent")
        whole.datasets = {panel.data: panel.rows for panel in self.panels}
        whole.config = CONFIG
        return whole


def analysis_scale(names: Sequence[str]) -> alt.Scale:
    return alt.Scale(domain=list(names), range=list(islice(cycle(_ANALYSIS_COLOURS), len(names))))


def pair_title(pair: Row, labels: dict[str, str], *subtitle: str) -> alt.Title:
    """`labels` holds the short name of each analysis."""
    names = f"{labels[pair['analysis_a']]} and {labels[pair['analysis_b']]}"
    return alt.Title(names, subtitle=list(subtitle) or alt.Undefined)


def guide(chart: alt.Chart, **ends: Any) -> Any:
    """One dashed line, however many rows the chart has."""
    line = chart.transform_aggregate(rows="count()").mark_rule(color=MUTED, strokeDash=[4, 3])
    return line.encode(**ends)


def diagonal(data: str, low: float, high: float) -> Any:
    ends = {"x2": alt.X2Datum(high), "y2": alt.Y2Datum(high)}
    return guide(alt.Chart({"name": data}), x=alt.XDatum(low), y=alt.YDatum(low), **ends)


def tips(**titles: str) -> list[alt.Tooltip]:
    return [alt.Tooltip(f"{field}:N", title=title) for field, title in titles.items()]


def digits(value: float | None) -> float | None:
    """Enough to place a point."""
    return value and float(f"{value:.4g}")


def unvalidated() -> AbstractContextManager[None]:
    """Altair checks each part of a chart as it is built, which takes far longer than the rest."""
    return debug_mode(False)
