"""The methods of `Registry` for the commands in `registry.cli.reports`."""

from pathlib import Path
from typing import Any

import pandas as pd

from registry.api.frames import Methods, rows
from registry.model.choices import File, ImageFormat, Names, PipKind, Target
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
        pip: PipKind | None = None,
        truth: File | pd.DataFrame | None = None,
        annotation: Names | None = None,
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
            analyses: The first is compared with each of the others.
            output: The file to write.
            level: The probability that a credible set must reach.
            target: The kind of set. By default, each result gives its usual kind.
            shared_candidates: Condition each pair on the variants that both analysed.
            pip: "tool" for each tool's own PIP, or "kept" for the PIP over its kept signals. By
                default it is "kept" if a tool counts discarded effects or the definitions differ.
            truth: The causal variants, as for `calibrate`. It adds the figures of calibration.
            annotation: Stored annotations to show, with a figure of their enrichment.
            release, locus, ancestry, trait, study, method, genes: See `Registry`.

        Returns:
            The path of the file.
        """
        selection = Selection(
            self._db, release, locus, ancestry, trait, study, method, genes, annotation
        )
        return rows(
            report(
                selection,
                *analyses,
                output=output,
                level=level,
                target=target,
                shared_candidates=shared_candidates,
                pip=pip,
                truth=truth,
            )
        )

    def plot(
        self,
        *analyses: Names,
        output: File | None = None,
        format: ImageFormat | None = None,
        figure: Names = (),
        level: float = DEFAULT_LEVEL,
        target: Target | None = None,
        shared_candidates: bool = False,
        pip: PipKind | None = None,
        truth: File | pd.DataFrame | None = None,
        annotation: Names | None = None,
        release: str | None = None,
        locus: Names | None = None,
        ancestry: Names | None = None,
        trait: Names | None = None,
        study: Names | None = None,
        method: Names | None = None,
        genes: File | None = None,
    ) -> dict[str, Any]:
        """The report's figures as Altair charts, by name: `sizes`, `locus02.pips` and so on.

        Args:
            analyses: The first is compared with each of the others.
            output: Also write them: into this folder, or under a file name such as "sizes.svg".
            format: The format of the files. By default, the suffix of `output`, or else "svg".
            figure: Draw only these: "sizes", "sizes-shared", "size-distribution", "matches",
                "pips", "pip-classes", "locus-pips", "locus-coverage" or "locus-counts".
            level: The probability that a credible set must reach.
            target: The kind of set. By default, each result gives its usual kind.
            shared_candidates: Condition each pair on the variants that both analysed.
            pip: "tool" for each tool's own PIP, or "kept" for the PIP over its kept signals. By
                default it is "kept" if a tool counts discarded effects or the definitions differ.
            truth: The causal variants, as for `calibrate`. It adds the figures of calibration.
            annotation: Stored annotations to show, with a figure of their enrichment.
            release, locus, ancestry, trait, study, method, genes: See `Registry`.

        Returns:
            The Altair charts, by name.
        """
        selection = Selection(
            self._db, release, locus, ancestry, trait, study, method, genes, annotation
        )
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
                pip=pip,
                truth=truth,
            )
        ).charts
