"""The methods of `Registry` for the commands in `registry.cli.shifts`."""

import pandas as pd

from registry.api.frames import Methods, frame
from registry.model.choices import File, Names
from registry.services.answers import Selection
from registry.services.shifts import shifts
from registry.thresholds import DEFAULT_LEVEL, DEFAULT_MIN_PIP


class ShiftsMethods(Methods):
    def shifts(
        self,
        a: str,
        b: str,
        *,
        variant: str | None = None,
        min_pip: float = DEFAULT_MIN_PIP,
        per_signal: bool = False,
        shared_candidates: bool = False,
        level: float = DEFAULT_LEVEL,
        release: str | None = None,
        locus: Names | None = None,
        ancestry: Names | None = None,
        trait: Names | None = None,
        study: Names | None = None,
        method: Names | None = None,
        genes: File | None = None,
    ) -> pd.DataFrame:
        """How each variant's PIP and odds move from `a` to `b`: by locus, the largest shift first.

        Odds are q / (1 - q): 0 at 0 and infinite at 1. `odds_ratio` is odds_b / odds_a, and is
        empty where both are 0 or both infinite. A variant that one side lacks has no PIP there, not
        PIP 0.

        Args:
            a: An analysis: NAME, or NAME@2 for an earlier version.
            b: An analysis: NAME, or NAME@2 for an earlier version.
            variant: Only this variant, whatever its PIP.
            min_pip: Leave out variants under this.
            per_signal: Compare matched signals' probabilities.
            shared_candidates: Condition on the variants that both analysed.
            level: The probability that a set must reach.
            release, locus, ancestry, trait, study, method, genes: See `Registry`.
        """
        selection = Selection(self._db, release, locus, ancestry, trait, study, method, genes)
        return frame(
            shifts(
                selection,
                a,
                b,
                variant=variant,
                min_pip=min_pip,
                per_signal=per_signal,
                shared_candidates=shared_candidates,
                level=level,
            )
        )
