"""The methods of `Registry` for the commands in `registry.cli.shifts`."""

import pandas as pd

from registry.api.frames import Methods, frame
from registry.model.choices import File, Names, PipKind
from registry.services.answers import Selection
from registry.services.shifts import shifts
from registry.thresholds import DEFAULT_LEVEL, DEFAULT_MIN_PIP


class ShiftsMethods(Methods):
    def shifts(
        self,
        a: str,
        b: str,
        *,
        variant: Names | None = None,
        min_pip: float = DEFAULT_MIN_PIP,
        pip: PipKind | None = None,
        per_signal: bool = False,
        shared_candidates: bool = False,
        level: float = DEFAULT_LEVEL,
        annotation: Names | None = None,
        release: str | None = None,
        locus: Names | None = None,
        ancestry: Names | None = None,
        trait: Names | None = None,
        study: Names | None = None,
        method: Names | None = None,
        genes: File | None = None,
    ) -> pd.DataFrame:
        """Show how each variant's PIP and odds move from `a` to `b`.

        Odds are q / (1 - q): 0 at 0 and infinite at 1. A variant that one side lacks has no PIP
        there, which is not a PIP of 0.

        Args:
            a: An analysis: NAME, or NAME@2 for an earlier version.
            b: The analysis to compare it with.
            variant: Only these variants, whatever their PIPs.
            min_pip: Leave out variants whose PIP is below this on both sides.
            pip: Which PIPs to compare. See `Registry`.
            per_signal: Compare the probabilities within matched signals, in place of PIPs.
            shared_candidates: Condition on the variants that both analysed.
            level: The level of the sets that `in_set_a` and `in_set_b` refer to.
            annotation: Stored annotations, each of which adds columns. See `Registry`.
            release, locus, ancestry, trait, study, method, genes: See `Registry`.

        Returns:
            A row for each variant, by locus and with the largest shift first: `locus`, `trait`,
            `variant`, `rsid`, `quantity`, `pip_shift`, `odds_ratio` (b over a; empty where both
            odds are 0 or both infinite), `prior_odds_ratio`, `inclusion_bf_ratio` and `differs`.
            With `_a` and `_b`: `analysis`, `pip`, `pip_kind`, `odds`, `in_set`, `status`, and with
            `per_signal` also `signal`.
        """
        selection = Selection(
            self._db, release, locus, ancestry, trait, study, method, genes, annotation
        )
        return frame(
            shifts(
                selection,
                a,
                b,
                variant=variant,
                min_pip=min_pip,
                pip=pip,
                per_signal=per_signal,
                shared_candidates=shared_candidates,
                level=level,
            )
        )
