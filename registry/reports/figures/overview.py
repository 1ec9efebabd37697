"""The figures that cover all loci."""

from collections.abc import Callable
from functools import partial

from registry.reports.data import ReportData
from registry.reports.figures import pip_panels, set_panels
from registry.reports.figures.calibration import calibration_figures
from registry.reports.figures.charts import Figure, Panel
from registry.reports.figures.enrichment import enrichment_figure
from registry.reports.selections import room
from registry.reports.wording import percent
from registry.thresholds import DEFAULT_MIN_PIP

_MAX_POINTS = 6000


def overview_figures(data: ReportData, least: int = 1) -> list[Figure]:
    """A chart of sets is left out if it would show fewer than `least`."""
    at_level = set(data.sets["level"].to_pylist()) == {data.level}
    sets = f"{percent(data.level)} sets" if at_level else "sets"
    pairs = data.pairs.to_pylist()

    def each(name: str, title: str, caption: str, draw: Callable[..., Panel | None]) -> Figure:
        panels = (draw(f"{name}{n}", data, pair) for n, pair in enumerate(pairs))
        return Figure(name, title, caption, list(filter(None, panels)))

    sizes = partial(set_panels.sizes, least=least)
    diagonal = (
        f"Each point is a pair of {sets}; larger points hold several. Below the line, the set "
        "on the vertical axis is more concentrated. Weak matches are orange rings."
    )
    figures = [
        each("sizes", "Set size, on all candidates", diagonal, partial(sizes, suffix="")),
        each(
            "sizes-shared",
            "Set size, on shared candidates",
            "A set can shrink merely because candidates were dropped, so here both analyses are "
            "conditioned on the variants that both considered. "
            + (diagonal if data.conditioned else ""),
            partial(sizes, suffix="_shared"),
        ),
        Figure(
            "size-distribution",
            "Distribution of set sizes",
            f"All usable {sets} of each analysis, matched or not, on its own candidates.",
            set_panels.distribution(data, least),
        ),
        each(
            "matches",
            "Shared and unmatched signals",
            "Numbers of signals. A set in only one analysis can reflect "
            "power or allele frequency, and does not show that the effect is specific to it.",
            partial(set_panels.matches, least=least),
        ),
        each(
            "pips",
            "PIP against PIP",
            f"Variants that reach {DEFAULT_MIN_PIP} in either analysis, at loci that both "
            "cover. A variant that one of them did not analyse or list is orange, at n/a.",
            partial(pip_panels.pips, most=room(_MAX_POINTS, len(pairs), 200, 2000)),
        ),
        each(
            "pip-classes",
            "Variants by class of PIP",
            "The number of variants in each pair of classes of marginal PIP, over all loci. A "
            "class includes its upper edge.",
            pip_panels.pip_classes,
        ),
    ]
    figures += calibration_figures(data.calibration, data.names) if data.calibration else []
    if data.annotations and data.annotations.enrichment is not None:
        figures.append(enrichment_figure(data.annotations.enrichment, data.names))
    return [figure for figure in figures[1 if data.conditioned else 0 :] if figure.panels]
