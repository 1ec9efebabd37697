"""The methods of `Registry` for the commands in `registry.cli.surveys`."""

import pandas as pd

from registry.api.frames import Methods, frame
from registry.model.choices import File, Names, PipKind
from registry.services.answers import Selection
from registry.services.surveys import overlaps, signals, summary
from registry.thresholds import COLOC_P_BOTH, COLOC_P_ONE, DEFAULT_LEVEL, MIN_SIMILARITY, PRIOR_SAME


class SurveysMethods(Methods):
    def overlaps(
        self,
        *analyses: Names,
        level: float = DEFAULT_LEVEL,
        prior_same: float = PRIOR_SAME,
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
        """Find every pair of signals, of different analyses or traits, whose sets share a variant.

        With names, it gives only the pairs that involve those analyses, which are side a.
        `ancestry`, `study` and `method` then choose their partners.

        Args:
            analyses: The analyses; all of them if none is named.
            level: The probability that a credible set must reach.
            prior_same: For `p_same`, the prior that two signals of a locus are the same.
            p1: For H0 to H4, the prior that a variant is causal for a only.
            p2: The same, for b only.
            p12: The same, for both.
            release, locus, ancestry, trait, study, method, genes: See `Registry`.

        Returns:
            A row for each pair: `n_shared` members, `similarity` and `clpp` (the sums of
            sqrt(a x b) and of a x b), `p_same`, coloc's posteriors `h0`, `h1`, `h2`, `h3` and
            `h4`, and `shared_samples`. With `_a` and `_b`: `analysis`, `locus`, `trait`, `signal`,
            `shared_mass`, `shared_fraction`, `size`, `lead`, `target`, `flags` and `ancestry`.
        """
        selection = Selection(self._db, release, locus, ancestry, trait, study, method, genes)
        return frame(
            overlaps(
                selection, *analyses, level=level, prior_same=prior_same, p1=p1, p2=p2, p12=p12
            )
        )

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
        """List each signal once, with the analyses that found it, did not, or could not.

        `not_found` does not show that there is no effect: see the lead's `z` and `frequency` there.

        Args:
            analyses: Two or more analyses.
            level: The probability that a credible set must reach.
            min_similarity: The least similarity at which two signals are linked.
            release, locus, ancestry, trait, study, method, genes: See `Registry`.

        Returns:
            A row for each signal: `label`, `locus`, `trait`, `lead`, `lead_analysis` and `n_found`.
            With each analysis's name, as in `status_eur`: `status` (`found`, `unreached`,
            `not_found`, `not_analysed`, `not_listed` or `locus_wide`); its set's `signal`, `size`,
            `lead` and `flags`; `shared_mass` and `shared_fraction`; the `pip`, `z`, `frequency` and
            `effect_allele` of the row's lead; `discarded`, `discarded_as`, `discarded_similarity`
            and `resembles`.
        """
        selection = Selection(self._db, release, locus, ancestry, trait, study, method, genes)
        return frame(signals(selection, *analyses, level=level, min_similarity=min_similarity))

    def summary(
        self,
        *analyses: Names,
        against: str | None = None,
        bins: bool = False,
        level: float = DEFAULT_LEVEL,
        pip: PipKind | None = None,
        min_similarity: float = MIN_SIMILARITY,
        release: str | None = None,
        locus: Names | None = None,
        ancestry: Names | None = None,
        trait: Names | None = None,
        study: Names | None = None,
        method: Names | None = None,
        genes: File | None = None,
    ) -> pd.DataFrame:
        """Count each analysis's signals, set sizes and high PIPs, or its gain over another.

        Args:
            analyses: The analyses; all of them if none is named.
            against: Compare the sets of each analysis with those of this one.
            bins: With `against`, count variants by their class of PIP in both.
            level: The probability that a credible set must reach.
            pip: Which PIPs to count. See `Registry`.
            min_similarity: The least similarity at which two signals are paired.
            release, locus, ancestry, trait, study, method, genes: See `Registry`.

        Returns:
            A row for each `analysis`: `ancestry`, `method`, `target`, `level`, `loci`, `traits`,
            `results`, `loci_with_signal`, `signals`, `left_out` (sets that count nowhere else),
            `median_size`, `median_span_bp`, `single_variant_sets`, `pip_above_50`, `pip_above_90`,
            `pip_above_95` and `pip_kind`.

            With `against`, also `matched`, `weak`, `locus_wide`, `no_verdict`, `gained`, `lost`,
            `gained_not_analysed`, `lost_not_analysed`, `discordant`, `shared_samples`, `smaller`,
            `equal`, `larger` and `median_ratio`, which is under 1 if its sets are smaller than
            those of `against`. Among the candidates of both: `smaller_shared`, `equal_shared`,
            `larger_shared` and `median_ratio_shared`.

            With `bins`: `analysis_a`, `analysis_b`, the classes `pip_a` and `pip_b`, `variants`,
            `pip_kind_a` and `pip_kind_b`.
        """
        selection = Selection(self._db, release, locus, ancestry, trait, study, method, genes)
        return frame(
            summary(
                selection,
                *analyses,
                against=against,
                bins=bins,
                level=level,
                pip=pip,
                min_similarity=min_similarity,
            )
        )
