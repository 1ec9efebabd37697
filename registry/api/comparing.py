"""The methods of `Registry` for the commands in `registry.cli.comparing`."""

import pandas as pd

from registry.api.frames import Methods, frame
from registry.model.choices import File, Names, Target
from registry.services.answers import Selection
from registry.services.comparing import compare
from registry.thresholds import DEFAULT_LEVEL, MIN_SIMILARITY


class ComparingMethods(Methods):
    def compare(
        self,
        a: str,
        *others: Names,
        level: float = DEFAULT_LEVEL,
        target: Target | None = None,
        min_similarity: float = MIN_SIMILARITY,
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
        """The credible sets of `a` against those of each other analysis, a row per signal.

        Signals are paired by their variants, never by their numbers. `size_ratio` is size_a /
        size_b; `size_ratio_shared` is the same among the candidates that both considered.

        Args:
            a: An analysis: NAME, or NAME@2 for an earlier version.
            others: The analyses to compare it with.
            level: The probability that a set must reach.
            target: The event that coverage is the probability of.
            min_similarity: Pair signals from this up.
            shared_candidates: Condition on the variants that both analysed.
            include_ties: Add variants tied with the last member.
            all_signals: Also effects that the tool discarded.
            release, locus, ancestry, trait, study, method, genes: See `Registry`.
        """
        selection = Selection(self._db, release, locus, ancestry, trait, study, method, genes)
        return frame(
            compare(
                selection,
                a,
                *others,
                level=level,
                target=target,
                min_similarity=min_similarity,
                shared_candidates=shared_candidates,
                include_ties=include_ties,
                all_signals=all_signals,
            )
        )
