"""The methods of `Registry` on configurations, priors and re-weighting."""

from collections.abc import Sequence

import pandas as pd

from registry.api.frames import Methods, frame
from registry.model.choices import File, GivenFolds, Names, SensitivityTarget, Shown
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

        Returns:
            A row for each locus: analysis, locus, trait, size, p_any, p_any_low, p_any_high, p_all,
            expected_causal (the members' PIP sum), basis and members.
        """
        selection = Selection(self._db, release, locus, ancestry, trait, study, method, genes)
        return frame(coverage(selection, analysis, *variants))

    def prior(self, spec: str, candidates: int) -> pd.DataFrame:
        """What a prior gives to each count, and to one configuration of it if weights are equal.

        Args:
            spec: A prior, such as counts:0=0.3,1=0.5,2=0.2.
            candidates: The number of variants at the locus.

        Returns:
            A row for each count: k, count_probability, configurations, configuration_probability,
            log10_configurations and log10_configuration_probability.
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

        Returns:
            A row for each locus and count: analysis, locus, trait, k, prior, posterior, listed,
            fraction_visited and unlisted_mass.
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
            top: Give at most this many for each locus.
            min_probability: Leave out configurations less probable than this.
            release, locus, ancestry, trait, study, method, genes: See `Registry`.

        Returns:
            A row for each configuration: analysis, locus, trait, rank, configuration, size,
            probability, log10_bf, prior and log10_prior.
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
            b: The configuration to weigh it against.
            counts: Weigh two causal counts instead, such as `(2, 1)`.
            release, locus, ancestry, trait, study, method, genes: See `Registry`.

        Returns:
            A row for each locus: analysis, locus, trait, a, b, prior_odds, bayes_factor,
            posterior_odds, log10_prior_odds, log10_bayes_factor, log10_posterior_odds and
            approximate.
        """
        selection = Selection(self._db, release, locus, ancestry, trait, study, method, genes)
        return frame(odds(selection, analysis, a, b, counts=counts))

    def reweight(
        self,
        analysis: str,
        prior: str | None = None,
        as_: str | None = None,
        *,
        weights: File | pd.DataFrame | None = None,
        default_weight: float | None = None,
        fold: GivenFolds | None = None,
        configuration_prior: File | pd.DataFrame | None = None,
        keep_weights: bool = False,
        drop_weights: bool = False,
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

        The level of the prior that is not given is kept: `prior` alone keeps the variant weights,
        and `weights` alone keeps the prior on the causal count.

        Args:
            analysis: An analysis: NAME, or NAME@2 for an earlier version.
            prior: The new prior on the causal count.
            as_: The name of the new analysis.
            weights: A table of new prior weights, with the columns `variant` and `weight`.
            default_weight: The weight of the variants that `weights` does not list.
            fold: By stored annotation, how many times their weight its variants get, as in
                {"enhancers": 10}.
            configuration_prior: A table of each configuration's new prior given its size, with
                the columns `configuration` and `probability`.
            keep_weights: Keep the analysis's weights or configuration prior. This is the default.
            drop_weights: Drop them, so that all configurations of one size have the same prior.
            replace: Store a new version of `as_`, if it exists.
            release, locus, ancestry, trait, study, method, genes: See `Registry`.

        Returns:
            One row, with the columns of `import_results`, and parent, prior, approximate and
            fraction_visited. The last gives, for each count that the prior allows, the least share
            of its configurations that a locus lists.
        """
        selection = Selection(self._db, release, locus, ancestry, trait, study, method, genes)
        return frame(
            reweight(
                selection,
                analysis,
                prior,
                as_,
                weights=weights,
                default_weight=default_weight,
                fold=fold,
                configuration_prior=configuration_prior,
                keep_weights=keep_weights,
                drop_weights=drop_weights,
                replace=replace,
            )
        )

    def sensitivity(
        self,
        analysis: str,
        prior: Names = (),
        *,
        show: Shown = "pips",
        weights: File | pd.DataFrame | None = None,
        default_weight: float | None = None,
        fold: GivenFolds | None = None,
        configuration_prior: File | pd.DataFrame | None = None,
        keep_weights: bool = False,
        drop_weights: bool = False,
        level: float = DEFAULT_LEVEL,
        target: SensitivityTarget | None = None,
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

        Args:
            analysis: An analysis: NAME, or NAME@2 for an earlier version.
            prior: A prior on the causal count, or a list of them.
            show: What to give for each prior.
            weights: A table of new prior weights, with the columns `variant` and `weight`.
            default_weight: The weight of the variants that `weights` does not list.
            fold: By stored annotation, how many times their weight its variants get, as in
                {"enhancers": 10}.
            configuration_prior: A table of each configuration's new prior given its size, with
                the columns `configuration` and `probability`.
            keep_weights: Keep the analysis's weights or configuration prior. This is the default.
            drop_weights: Drop them, so that all configurations of one size have the same prior.
            level: The probability that a set must reach.
            target: The event that a set's coverage is the probability of.
            min_pip: Give the variants whose PIP reaches this, as stored or under any prior.
            release, locus, ancestry, trait, study, method, genes: See `Registry`.

        Returns:
            The columns analysis, locus, trait, prior and approximate, and by `show`:
            pips: variant, rsid, pip, in_set, pip_stored and pip_shift.
            counts: those of `counts`, with its prior as count_prior.
            sets: signal, target, level, size, coverage, reached, expected_causal, p_any, minimal,
            lead, members, derived and flags.
        """
        selection = Selection(self._db, release, locus, ancestry, trait, study, method, genes)
        return frame(
            sensitivity(
                selection,
                analysis,
                prior,
                show=show,
                weights=weights,
                default_weight=default_weight,
                fold=fold,
                configuration_prior=configuration_prior,
                keep_weights=keep_weights,
                drop_weights=drop_weights,
                level=level,
                target=target,
                min_pip=min_pip,
            )
        )
