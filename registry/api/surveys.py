"""The methods of `Registry` for the commands in `registry.cli.surveys`."""

import pandas as pd

from registry.api.frames import Methods, frame
from registry.model.choices import File, Names
from registry.services.answers import Selection
from registry.services.surveys import overlaps, signals, summary
from registry.thresholds import COLOC_P_BOTH, COLOC_P_ONE, DEFAULT_LEVEL, MIN_SIMILARITY


class SurveysMethods(Methods):
    def overlaps(
        self,
        *analyses: Names,
        level: float = DEFAULT_LEVEL,
        p1: float = COLOC_P_ONE,
        p2: float = COLOC_P_ONE,
        p12: float = COLOC_P_BOTH,
        release: str | None = None,
        locus: Names | None = None,
        ancestry: Names | None = None,
        trait: Names | None = None,
        study: Names | None = None,
        method: Names | None = None,
        genes: File | None = None,
    ) -> pd.DataFrame:
        """Every pair of signals, from different analyses or traits, whose sets share a variant.

        With names, only pairs that involve those analyses, which are side a; --ancestry, --study
        and --method then choose their partners. `similarity` and `clpp` are sums of sqrt(a x b) and
        of a x b over all shared variants. `h0` to `h4` are coloc's posteriors, given only where
        both sides have proper Bayes factors and are not known to share samples.

        Args:
            analyses: Analyses; all of them if none is named.
            level: The probability that a set must reach.
            p1: Prior that a variant is causal for a only.
            p2: Prior that a variant is causal for b only.
            p12: Prior that a variant is causal for both.
            release, locus, ancestry, trait, study, method, genes: See `Registry`.
        """
        selection = Selection(self._db, release, locus, ancestry, trait, study, method, genes)
        return frame(overlaps(selection, *analyses, level=level, p1=p1, p2=p2, p12=p12))

    def signals(
        self,
        *analyses: Names,
        level: float = DEFAULT_LEVEL,
        min_similarity: float = MIN_SIMILARITY,
        release: str | None = None,
        locus: Names | None = None,
        ancestry: Names | None = None,
        trait: Names | None = None,
        study: Names | None = None,
        method: Names | None = None,
        genes: File | None = None,
    ) -> pd.DataFrame:
        """A row for each signal. Each analysis has columns that end in its name.

        `status_...` is `found`, `not_found`, `not_analysed` (under half the signal's mass is on
        that analysis's candidates) or `not_listed` (it lists set members only, so that is unknown).
        `not_found` is no evidence of no effect: see the `z_...` and `frequency_...` of the lead
        there.

        Args:
            analyses: Two or more analyses.
            level: The probability that a set must reach.
            min_similarity: Pair signals from this up.
            release, locus, ancestry, trait, study, method, genes: See `Registry`.
        """
        selection = Selection(self._db, release, locus, ancestry, trait, study, method, genes)
        return frame(signals(selection, *analyses, level=level, min_similarity=min_similarity))

    def summary(
        self,
        *analyses: Names,
        against: str | None = None,
        bins: bool = False,
        level: float = DEFAULT_LEVEL,
        min_similarity: float = MIN_SIMILARITY,
        release: str | None = None,
        locus: Names | None = None,
        ancestry: Names | None = None,
        trait: Names | None = None,
        study: Names | None = None,
        method: Names | None = None,
        genes: File | None = None,
    ) -> pd.DataFrame:
        """A row of figures for each analysis. Unreached and impure sets count only in `left_out`.

        With `against`, also how its matched sets compare: `smaller` and a `median_ratio` under 1
        mean that its sets are smaller than those of `against`. With `bins` too, the rows are
        instead the numbers of variants by class of PIP in `against` (a) and in the analysis (b).

        Args:
            analyses: Analyses; all of them if none is named.
            against: Compare each one's sets with this one's.
            bins: With --against: count variants by PIP in both.
            level: The probability that a set must reach.
            min_similarity: Pair signals from this up.
            release, locus, ancestry, trait, study, method, genes: See `Registry`.
        """
        selection = Selection(self._db, release, locus, ancestry, trait, study, method, genes)
        return frame(
            summary(
                selection,
                *analyses,
                against=against,
                bins=bins,
                level=level,
                min_similarity=min_similarity,
            )
        )
