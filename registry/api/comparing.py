"""The methods of `Registry` for the commands in `registry.cli.comparing`."""

import pandas as pd

from registry.api.frames import Methods, frame
from registry.model.choices import File, Names, Target
from registry.services.answers import Selection
from registry.services.comparing import compare
from registry.thresholds import DEFAULT_LEVEL, MIN_SIMILARITY, PRIOR_SAME


class ComparingMethods(Methods):
    def compare(
        self,
        a: Names,
        *others: Names,
        level: float = DEFAULT_LEVEL,
        target: Target | None = None,
        members: bool = False,
        min_similarity: float = MIN_SIMILARITY,
        prior_same: float = PRIOR_SAME,
        shared_candidates: bool = False,
        include_ties: bool = False,
        all_signals: bool = False,
        release: str | None = None,
        locus: Names | None = None,
        ancestry: Names | None = None,
        trait: Names | None = None,
        study: Names | None = None,
        method: Names | None = None,
        genes: File | None = None,
    ) -> pd.DataFrame:
        """Compare the credible sets of `a` with those of each other analysis, signal by signal.

        Signals are paired by their variants, never by their numbers.

        Args:
            a: An analysis: NAME, or NAME@2 for an earlier version.
            others: The analyses to compare it with.
            level: The probability that a credible set must reach.
            target: The kind of set, named for the event whose probability is its coverage.
            members: Give a row for each variant, with both probabilities.
            min_similarity: The least similarity at which two signals are paired.
            prior_same: For `p_same`, the prior that two signals of a locus are the same.
            shared_candidates: Condition on the variants that both analysed.
            include_ties: Add variants tied with the last member.
            all_signals: Include effects that the tool discarded.
            release, locus, ancestry, trait, study, method, genes: See `Registry`.

        Returns:
            A row for each pair of sets and each set left alone: `locus`, `trait`, `match`,
            `similarity`, `p_same`, the members that are `shared`, `only_a` and `only_b` with their
            numbers (`n_shared`, `n_only_a`, `n_only_b`), `jaccard`, `size_ratio` (a over b),
            `size_ratio_shared` (among the candidates of both), `no_ratio` (why there is none),
            `candidates_shared`, `differs` and `shared_samples`. With `_a` and `_b`: `analysis`,
            `locus`, `signal`, `target`, `level`, `size`, `size_shared`, `sets`, `coverage`, `lead`,
            `shared_mass`, `shared_fraction`, `candidates`, `flags` and `status`.

            With `members`: `locus`, `trait`, `match`, `variant`, `pos` and `membership`, and with
            `_a` and `_b`: `analysis`, `signal`, `probability`, `pip` and `status`.
        """
        selection = Selection(self._db, release, locus, ancestry, trait, study, method, genes)
        return frame(
            compare(
                selection,
                a,
                *others,
                level=level,
                target=target,
                members=members,
                min_similarity=min_similarity,
                prior_same=prior_same,
                shared_candidates=shared_candidates,
                include_ties=include_ties,
                all_signals=all_signals,
            )
        )
