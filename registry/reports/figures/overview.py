"""The figures that cover all loci."""

from collections.abc import Callable
from functools import partial

from registry.reports.evidence import Evidence
from registry.reports.figures import pip_panels, set_panels
from registry.reports.figures.charts import Figure, Panel
from registry.reports.variants import room
from registry.reports.wording import percent
from registry.thresholds import DEFAULT_MIN_PIP

_MAX_POINTS = 6000


def overview_figures(evidence: Evidence, least: int = 1) -> list[Figure]:
    """A chart of sets is left out if it would show fewer than `least`."""
    level = percent(evidence.request.level)
    most = room(_MAX_POINTS, len(evidence.comparisons), 200, 2000)

    def each(name: str, title: str, caption: str, draw: Callable[..., Panel | None]) -> Figure:
        panels = (draw(f"{name}{n}", one) for n, one in enumerate(evidence.comparisons))
        return Figure(name, title, caption, list(filter(None, panels)))

    largest = max((set_panels.largest_size(one) for one in evidence.comparisons), default=0)
    sizes = partial(set_panels.sizes, largest=largest, least=least)
    diagonal = (
        f"Each point is a matched pair of {level} sets; larger points hold several. Below the "
        "line, the set on the vertical axis is more concentrated. Weak matches are orange."
    )
    figures = [
        each("sizes", "Set size, on all candidates", diagonal, partial(sizes, suffix="")),
        each(
            "sizes-shared",
            "Set size, on shared candidates",
            "A set can shrink merely because candidates were dropped, so here both analyses are "
            "conditioned on the variants that both considered. " + diagonal * evidence.conditioned,
            partial(sizes, suffix="_shared"),
        ),
        Figure(
            "size-distribution",
            "Distribution of set sizes",
            f"All usable {level} sets of each analysis, matched or not, on its own candidates.",
            set_panels.distribution(evidence, least),
        ),
        each(
            "matches",
            "Shared and unmatched signals",
            "Numbers of signals, at loci that both cover. A set in only one analysis can reflect "
            "power or allele frequency, and does not show that the effect is specific to it.",
            partial(set_panels.matches, least=least),
        ),
        each(
            "pips",
            "PIP against PIP",
            f"Variants that reach {DEFAULT_MIN_PIP} in either analysis, at loci that both "
            "cover. A variant that one of them did not analyse or list is orange, at n/a.",
            partial(pip_panels.pips, most=most),
        ),
        each(
            "pip-classes",
            "Variants by class of PIP",
            "The number of variants in each pair of classes of marginal PIP, over all loci. A "
            "class includes its upper edge.",
            pip_panels.pip_classes,
        ),
    ]
    return [figure for figure in figures[evidence.conditioned :] if figure.panels]
