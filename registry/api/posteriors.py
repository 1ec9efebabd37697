"""The methods of `Registry` for the commands in `registry.cli.posteriors`."""

from collections.abc import Sequence

import pandas as pd

from registry.api.frames import Methods, frame
from registry.model.choices import File, JointTarget, Names, Shown
from registry.services.answers import Selection
from registry.services.curation.reweighting import reweight
from registry.services.posteriors import configurations, counts, coverage, odds, prior, sensitivity
from registry.thresholds import DEFAULT_LEVEL, DEFAULT_MIN_PIP


class PosteriorsMethods(Methods):
    def coverage(
        self,
        analysis: str,
        *variants: Names,
        release: str | None = None,
        locus: Names | None = None,
        ancestry: Names | None = None,
        trait: Names | None = None,
        study: Names | None = None,
        method: Names | None = None,
        genes: File | None = None,
    ) -> pd.DataFrame:
        """How well a set of variants covers the causal ones, at each locus that lists them all.

        `p_any`: at least one member is causal. `p_all`: no other variant is. `p_any_low` and
        `p_any_high` bound `p_any` where configurations are unlisted or only PIPs are known.

        Args:
            analysis: An analysis: NAME, or NAME@2 for an earlier version.
            variants: The members: rsIDs, coordinates or other IDs.
            release, locus, ancestry, trait, study, method, genes: See `Registry`.
        """
        selection = Selection(self._db, release, locus, ancestry, trait, study, method, genes)
        return frame(coverage(selection, analysis, *variants))

    def prior(self, spec: str, candidates: int) -> pd.DataFrame:
        """What a prior gives to each count, and to one configuration of it if weights are equal.

        Args:
            spec: A prior, such as counts:0=0.3,1=0.5,2=0.2.
            candidates: The number of variants at the locus.
        """
        return frame(prior(spec, candidates))

    def counts(
        self,
        analysis: str,
        *,
        release: str | None = None,
        locus: Names | None = None,
        ancestry: Names | None = None,
        trait: Names | None = None,
        study: Names | None = None,
        method: Names | None = None,
        genes: File | None = None,
    ) -> pd.DataFrame:
        """The prior and posterior probability of each number `k` of causal variants.

        `posterior` sums the `listed` configurations, which are `fraction_visited` of all of that
        size.

        Args:
            analysis: An analysis: NAME, or NAME@2 for an earlier version.
            release, locus, ancestry, trait, study, method, genes: See `Registry`.
        """
        selection = Selection(self._db, release, locus, ancestry, trait, study, method, genes)
        return frame(counts(selection, analysis))

    def configurations(
        self,
        analysis: str,
        *,
        top: int | None = None,
        min_probability: float = 0.0,
        release: str | None = None,
        locus: Names | None = None,
        ancestry: Names | None = None,
        trait: Names | None = None,
        study: Names | None = None,
        method: Names | None = None,
        genes: File | None = None,
    ) -> pd.DataFrame:
        """Sets of variants that are causal together, each locus's most probable first.

        `log10_bf` is against the empty configuration, NULL, and excludes the `prior`.

        Args:
            analysis: An analysis: NAME, or NAME@2 for an earlier version.
            top: Only this many of each locus.
            min_probability: Leave out those under this.
            release, locus, ancestry, trait, study, method, genes: See `Registry`.
        """
        selection = Selection(self._db, release, locus, ancestry, trait, study, method, genes)
        return frame(configurations(selection, analysis, top=top, min_probability=min_probability))

    def odds(
        self,
        analysis: str,
        a: Names | None = None,
        b: Names | None = None,
        *,
        counts: Sequence[int] | None = None,
        release: str | None = None,
        locus: Names | None = None,
        ancestry: Names | None = None,
        trait: Names | None = None,
        study: Names | None = None,
        method: Names | None = None,
        genes: File | None = None,
    ) -> pd.DataFrame:
        """The odds of the configuration `a` against `b` (`"A,B"`, a list, or `"NULL"`), or of the
        first of two causal `counts` against the second.

        The plain columns overflow to infinity past 1e308; the `log10_` ones do not.

        Args:
            analysis: An analysis: NAME, or NAME@2 for an earlier version.
            a: A configuration: A,B, or NULL for none.
            b: The one to weigh it against.
            counts: Weigh two causal counts instead.
            release, locus, ancestry, trait, study, method, genes: See `Registry`.
        """
        selection = Selection(self._db, release, locus, ancestry, trait, study, method, genes)
        return frame(odds(selection, analysis, a, b, counts=counts))

    def reweight(
        self,
        analysis: str,
        prior: str | None = None,
        as_: str | None = None,
        *,
        weights: File | None = None,
        configuration_prior: File | None = None,
        keep_weights: bool = False,
        replace: bool = False,
        release: str | None = None,
        locus: Names | None = None,
        ancestry: Names | None = None,
        trait: Names | None = None,
        study: Names | None = None,
        method: Names | None = None,
        genes: File | None = None,
    ) -> pd.DataFrame:
        """Store an analysis's results under another prior, as the new analysis `as_`.

        Without `prior`, each locus keeps its prior on the count. `fraction_visited` gives, for each
        count that the prior allows, the least share of its configurations that a locus lists.

        Args:
            analysis: An analysis: NAME, or NAME@2 for an earlier version.
            prior: The new prior on the causal count.
            as_: The name of the new analysis.
            weights: New prior weights: variant, weight.
            configuration_prior: A new prior within each count: configuration, probability.
            keep_weights: Carry the analysis's own variant weights over.
            replace: Store a new version of NAME.
            release, locus, ancestry, trait, study, method, genes: See `Registry`.
        """
        selection = Selection(self._db, release, locus, ancestry, trait, study, method, genes)
        return frame(
            reweight(
                selection,
                analysis,
                prior,
                as_,
                weights=weights,
                configuration_prior=configuration_prior,
                keep_weights=keep_weights,
                replace=replace,
            )
        )

    def sensitivity(
        self,
        analysis: str,
        prior: Names = (),
        *,
        show: Shown = "pips",
        weights: File | None = None,
        configuration_prior: File | None = None,
        keep_weights: bool = False,
        level: float = DEFAULT_LEVEL,
        target: JointTarget | None = None,
        min_pip: float = DEFAULT_MIN_PIP,
        release: str | None = None,
        locus: Names | None = None,
        ancestry: Names | None = None,
        trait: Names | None = None,
        study: Names | None = None,
        method: Names | None = None,
        genes: File | None = None,
    ) -> pd.DataFrame:
        """The PIPs, counts or sets that `reweight` would give under each prior. Nothing is stored.

        PIPs are given for the variants that reach `min_pip` as stored or under any of the priors.

        Args:
            analysis: An analysis: NAME, or NAME@2 for an earlier version.
            prior: A prior to try; may be repeated.
            show: What to give for each prior.
            weights: New prior weights: variant, weight.
            configuration_prior: A new prior within each count: configuration, probability.
            keep_weights: Carry the analysis's own variant weights over.
            level: The probability that a set must reach.
            target: The sets' target.
            min_pip: Leave out variants under this.
            release, locus, ancestry, trait, study, method, genes: See `Registry`.
        """
        selection = Selection(self._db, release, locus, ancestry, trait, study, method, genes)
        return frame(
            sensitivity(
                selection,
                analysis,
                prior,
                show=show,
                weights=weights,
                configuration_prior=configuration_prior,
                keep_weights=keep_weights,
                level=level,
                target=target,
                min_pip=min_pip,
            )
        )
