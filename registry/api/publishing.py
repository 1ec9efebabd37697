"""The methods of `Registry` for the commands in `registry.cli.publishing`."""

import pandas as pd

from registry.api.frames import Methods, frame
from registry.model.choices import File, Names
from registry.services.answers import Selection
from registry.services.publishing.bayes_factors import bayes_factors
from registry.services.publishing.deposit import deposit


class PublishingMethods(Methods):
    def deposit(self, folder: File, *, release: str) -> pd.DataFrame:
        """Write a release as flat tables to publish, in TSV and Parquet.

        A README explains every column. With it come a Frictionless `datapackage.json`, checksums
        and the release's digests.

        Args:
            folder: A new or empty folder.
            release: The release to write.

        Returns:
            A row for each `file`: its `rows` if it is a table, its `bytes` and its `sha256`.
        """
        return frame(deposit(self._db, folder, release=release))

    def bayes_factors(
        self,
        analysis: str,
        *,
        all_signals: bool = False,
        release: str | None = None,
        locus: Names | None = None,
        ancestry: Names | None = None,
        trait: Names | None = None,
        study: Names | None = None,
        method: Names | None = None,
        genes: File | None = None,
    ) -> pd.DataFrame:
        """Give one locus's Bayes factors as the matrix that `coloc.bf_bf` takes.

        Args:
            analysis: The analysis: NAME, or NAME@2 for an earlier version.
            all_signals: Include effects that the tool discarded.
            release, locus, ancestry, trait, study, method, genes: See `Registry`. Together they
                must leave one locus and one trait.

        Returns:
            A row for each `signal`, and a column for each variant: the natural log of its Bayes
            factor within that signal, against no effect.
        """
        selection = Selection(self._db, release, locus, ancestry, trait, study, method, genes)
        return frame(bayes_factors(selection, analysis, all_signals=all_signals))
