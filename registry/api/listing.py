"""The methods of `Registry` for the commands in `registry.cli.listing`."""

import pandas as pd

from registry.api.frames import Methods, frame
from registry.model.choices import File, Names, Target
from registry.services.answers import Selection
from registry.services.listing import analyses, loci, pips, sets, variant
from registry.thresholds import DEFAULT_LEVEL


class ListingMethods(Methods):
    def analyses(
        self,
        *names: Names,
        release: str | None = None,
        locus: Names | None = None,
        ancestry: Names | None = None,
        trait: Names | None = None,
        study: Names | None = None,
        method: Names | None = None,
        genes: File | None = None,
    ) -> pd.DataFrame:
        """The analyses with their labels, and their numbers of loci and of listed variants.

        Args:
            names: Analyses; all of them if none is named.
            release, locus, ancestry, trait, study, method, genes: See `Registry`.
        """
        selection = Selection(self._db, release, locus, ancestry, trait, study, method, genes)
        return frame(analyses(selection, *names))

    def loci(
        self,
        *analyses: Names,
        release: str | None = None,
        locus: Names | None = None,
        ancestry: Names | None = None,
        trait: Names | None = None,
        study: Names | None = None,
        method: Names | None = None,
        genes: File | None = None,
    ) -> pd.DataFrame:
        """A row for each analysis at each locus. `sets` counts its usable default 95% sets.

        Args:
            analyses: Analyses; all of them if none is named.
            release, locus, ancestry, trait, study, method, genes: See `Registry`.
        """
        selection = Selection(self._db, release, locus, ancestry, trait, study, method, genes)
        return frame(loci(selection, *analyses))

    def pips(
        self,
        analysis: str,
        *,
        min_pip: float = 0.0,
        release: str | None = None,
        locus: Names | None = None,
        ancestry: Names | None = None,
        trait: Names | None = None,
        study: Names | None = None,
        method: Names | None = None,
        genes: File | None = None,
    ) -> pd.DataFrame:
        """Each variant's PIP as its tool gave it, in order of locus and position.

        Args:
            analysis: An analysis: NAME, or NAME@2 for an earlier version.
            min_pip: Leave out variants under this.
            release, locus, ancestry, trait, study, method, genes: See `Registry`.
        """
        selection = Selection(self._db, release, locus, ancestry, trait, study, method, genes)
        return frame(pips(selection, analysis, min_pip=min_pip))

    def sets(
        self,
        *analyses: Names,
        level: float = DEFAULT_LEVEL,
        target: Target | None = None,
        members: bool = False,
        include_ties: bool = False,
        all_signals: bool = False,
        count: int | None = None,
        release: str | None = None,
        locus: Names | None = None,
        ancestry: Names | None = None,
        trait: Names | None = None,
        study: Names | None = None,
        method: Names | None = None,
        genes: File | None = None,
    ) -> pd.DataFrame:
        """Credible sets of the named analyses, or of all. With `members`, a row per member.

        `coverage` is the probability that was reached of the event that `target` names.
        `expected_causal` is the members' PIP sum, and is not a coverage.

        Args:
            analyses: Analyses; all of them if none is named.
            level: The probability that a set must reach.
            target: The event that coverage is the probability of.
            members: A row per member.
            include_ties: Add variants tied with the last member.
            all_signals: Also effects that the tool discarded.
            count: FINEMAP's sets for this causal count.
            release, locus, ancestry, trait, study, method, genes: See `Registry`.
        """
        selection = Selection(self._db, release, locus, ancestry, trait, study, method, genes)
        return frame(
            sets(
                selection,
                *analyses,
                level=level,
                target=target,
                members=members,
                include_ties=include_ties,
                all_signals=all_signals,
                count=count,
            )
        )

    def variant(
        self,
        id: str,
        *,
        level: float = DEFAULT_LEVEL,
        release: str | None = None,
        locus: Names | None = None,
        ancestry: Names | None = None,
        trait: Names | None = None,
        study: Names | None = None,
        method: Names | None = None,
        genes: File | None = None,
    ) -> pd.DataFrame:
        """A row for each result that lists the variant and each set that holds it, and a row for
        each result that spans it without listing it. `id` is an rsID, coordinates or any other ID.

        Args:
            id: An rsID, coordinates or any other ID.
            level: The probability that a set must reach.
            release, locus, ancestry, trait, study, method, genes: See `Registry`.
        """
        selection = Selection(self._db, release, locus, ancestry, trait, study, method, genes)
        return frame(variant(selection, id, level=level))
