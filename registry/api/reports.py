"""The methods of `Registry` for the commands in `registry.cli.reports`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from registry.api.frames import Methods, rows
from registry.model.choices import File, ImageFormat, Names, Target
from registry.services.answers import Selection
from registry.services.reports import plot, report
from registry.thresholds import DEFAULT_LEVEL


class ReportsMethods(Methods):
    def report(
        self,
        *analyses: Names,
        output: File = "report.html",
        level: float = DEFAULT_LEVEL,
        target: Target | None = None,
        shared_candidates: bool = False,
        release: str | None = None,
        locus: Names | None = None,
        ancestry: Names | None = None,
        trait: Names | None = None,
        study: Names | None = None,
        method: Names | None = None,
        genes: File | None = None,
    ) -> Path:
        """Write a report on the first analysis against each other one, and return its path.

        The suffix of `output` chooses HTML (.html), Markdown (.md) or a workbook of tables (.xlsx).

        Args:
            analyses: Analyses. The first is set against each other.
            output: The file: .html, .md or .xlsx.
            level: The probability that a set must reach.
            target: The event that coverage is the probability of.
            shared_candidates: Condition on the variants that both analysed.
            release, locus, ancestry, trait, study, method, genes: See `Registry`.
        """
        selection = Selection(self._db, release, locus, ancestry, trait, study, method, genes)
        return rows(
            report(
                selection,
                *analyses,
                output=output,
                level=level,
                target=target,
                shared_candidates=shared_candidates,
            )
        )

    def plot(
        self,
        *analyses: Names,
        output: File | None = None,
        format: ImageFormat | None = None,
        figure: str | Sequence[str] = (),
        level: float = DEFAULT_LEVEL,
        target: Target | None = None,
        shared_candidates: bool = False,
        release: str | None = None,
        locus: Names | None = None,
        ancestry: Names | None = None,
        trait: Names | None = None,
        study: Names | None = None,
        method: Names | None = None,
        genes: File | None = None,
    ) -> dict[str, Any]:
        """The report's figures as Altair charts, by name: `sizes`, `locus02.pips` and so on.

        `figure` keeps some of sizes, sizes-shared, size-distribution, matches, pips, pip-classes,
        locus-pips, locus-coverage and locus-counts. Given `output`, they are also written there.

        Args:
            analyses: Analyses. The first is set against each other.
            output: A folder, or a file name such as sizes.svg.
            format: Default: by the suffix of -o, else svg.
            figure: Only this one: sizes, sizes-shared, size-distribution, matches, pips, pip-
                classes, locus-pips, locus-coverage or locus-counts. May be repeated.
            level: The probability that a set must reach.
            target: The event that coverage is the probability of.
            shared_candidates: Condition on the variants that both analysed.
            release, locus, ancestry, trait, study, method, genes: See `Registry`.
        """
        selection = Selection(self._db, release, locus, ancestry, trait, study, method, genes)
        return rows(
            plot(
                selection,
                *analyses,
                output=output,
                format=format,
                figure=figure,
                level=level,
                target=target,
                shared_candidates=shared_candidates,
            )
        )
