"""The methods of `Registry` for the commands in `registry.cli.combining`."""

from collections.abc import Sequence

import pandas as pd

from registry.api.frames import Methods, frame
from registry.model.choices import File, Names, PipKind, Target
from registry.services.answers import Selection
from registry.services.calibrating import calibrate, replication
from registry.thresholds import HIGH_PIP, LOW_PIP, MIN_SIMILARITY, PRIOR_SAME


class CombiningMethods(Methods):
    def combine(
        self,
        *analyses: Names,
        as_: str,
        independent: bool = False,
        across_traits: bool = False,
        prior_same: float = PRIOR_SAME,
        min_similarity: float = MIN_SIMILARITY,
        replace: bool = False,
        release: str | None = None,
        locus: Names | None = None,
        ancestry: Names | None = None,
        trait: Names | None = None,
        study: Names | None = None,
        method: Names | None = None,
        genes: File | None = None,
    ) -> pd.DataFrame:
        """Multiply the evidence of separate fits' matched signals, as the new analysis `as_`.

        It approximates a joint fit. It cannot find a signal that none of the fits found, and is no
        better calibrated than they are. `sets` gives each signal's `rests_on` and `p_same`.

        Args:
            analyses: Two or more analyses of different people, in any order.
            as_: The name of the new analysis.
            independent: Confirm that analyses of one ancestry and study share no samples.
            across_traits: Allow analyses of different traits.
            prior_same: The prior probability that two signals have the same causal variant.
            min_similarity: The least similarity at which two signals are matched.
            replace: Store a new version of `as_`, if it exists.
            release, locus, ancestry, trait, study, method, genes: See `Registry`.

        Returns:
            One row, with the columns of `import_results`, `parent`, and the numbers of signals that
            were `combined` and `passed_through`.
        """
        from registry.services.curation.combining import combine

        selection = Selection(self._db, release, locus, ancestry, trait, study, method, genes)
        return frame(
            combine(
                selection,
                *analyses,
                as_=as_,
                independent=independent,
                across_traits=across_traits,
                prior_same=prior_same,
                min_similarity=min_similarity,
                replace=replace,
            )
        )

    def calibrate(
        self,
        *analyses: Names,
        truth: File | pd.DataFrame,
        level: float | Sequence[float] | None = None,
        target: Target | None = None,
        bins: bool = False,
        pip: PipKind | None = None,
        release: str | None = None,
        locus: Names | None = None,
        ancestry: Names | None = None,
        trait: Names | None = None,
        study: Names | None = None,
        method: Names | None = None,
        genes: File | None = None,
    ) -> pd.DataFrame:
        """Show how often sets and PIPs are right, where the causal variants are known.

        Args:
            analyses: The analyses to judge; all of them if none is named.
            truth: The causal variants: `variant`, and optional `ancestry` and `trait`.
            level: The levels at which to judge sets. By default 0.5, 0.9, 0.95 and 0.99.
            target: The kind of set. By default, each result gives its usual kind.
            bins: Judge PIPs, class by class, in place of sets.
            pip: With `bins`, which PIPs to judge. See `Registry`.
            release, locus, ancestry, trait, study, method, genes: See `Registry`.

        Returns:
            A row for each `analysis` and `level`: `target`, `sets`, `covered`, `coverage` (with a
            95% interval, `coverage_low` to `coverage_high`), `stated_coverage`, `power`,
            `median_size`, `mean_size`, `causal`, `causal_found` and `not_candidates`. With `bins`,
            a row for each `analysis` and `pip_class`: `variants`, `mean_pip`, `causal`,
            `causal_share`, `causal_share_low`, `causal_share_high` and `pip_kind`.
        """
        selection = Selection(self._db, release, locus, ancestry, trait, study, method, genes)
        return frame(
            calibrate(
                selection, *analyses, truth=truth, level=level, target=target, bins=bins, pip=pip
            )
        )

    def replication(
        self,
        small: str,
        large: str,
        *,
        high: float = HIGH_PIP,
        low: float = LOW_PIP,
        variants: bool = False,
        pip: PipKind | None = None,
        release: str | None = None,
        locus: Names | None = None,
        ancestry: Names | None = None,
        trait: Names | None = None,
        study: Names | None = None,
        method: Names | None = None,
        genes: File | None = None,
    ) -> pd.DataFrame:
        """Show how often a confident variant loses its support in a larger sample.

        Args:
            small: The analysis of the smaller sample.
            large: The analysis of a larger sample that includes it.
            high: Test variants whose PIP in `small` is above this.
            low: A variant fails if its PIP in `large` is below this.
            variants: List the variants, each with its outcome.
            pip: Which PIPs to compare. See `Registry`.
            release, locus, ancestry, trait, study, method, genes: See `Registry`.

        Returns:
            One row: `small`, `large`, `samples` (nested, overlapping, independent or unknown),
            `high`, `low`, `tested`, `failed`, `failure_rate`, `failure_rate_low`,
            `failure_rate_high`, `expected_rate`, `not_analysed`, `not_listed` and
            `failed_variants`. With `variants`: `locus`, `trait`, `variant`, `rsid`, `pip_small`,
            `pip_large` and `outcome`.
        """
        selection = Selection(self._db, release, locus, ancestry, trait, study, method, genes)
        return frame(
            replication(selection, small, large, high=high, low=low, variants=variants, pip=pip)
        )
