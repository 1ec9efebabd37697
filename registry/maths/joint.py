"""Coverage and credible sets from a joint posterior. Variants are ordinals 0..m-1."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Protocol

import numpy as np

from registry.arrays import Floats, Integers
from registry.maths import effect_search, listed_search
from registry.maths.configurations import Configurations
from registry.maths.search import UNITS, best_of, ranked, smallest_set
from registry.maths.signal_bound import rules_out, signal_groups
from registry.thresholds import LEVEL_TOLERANCE

# Up to this size the search needs no better start than the greedy set.
_FEW_MEMBERS = 8
# Past this size, bounding each signal costs more than it is likely to prove.
_MANY_MEMBERS = 500


@dataclass(frozen=True)
class Found:
    members: Integers  # most useful first
    coverage: float
    reached: bool
    minimal: bool  # it is proven that no smaller set reaches the level


class Joint(Protocol):
    @property
    def unlisted_mass(self) -> float:
        """Posterior mass whose configurations are not known."""

    def p_any(self, members: Integers) -> float:
        """At least one member is causal."""

    def p_all(self, members: Integers) -> float:
        """Every causal variant is a member, which holds too when there is none."""

    def p_any_prefixes(self, order: Integers) -> Floats:
        """`p_any` of the first 1, 2, ... of these distinct variants."""

    def any_set(self, level: float) -> Found: ...

    def all_set(self, level: float) -> Found: ...


@dataclass(frozen=True)
class ListedConfigurations:
    configurations: Configurations
    probability: Floats
    m: int

    @property
    def unlisted_mass(self) -> float:
        return max(0.0, 1 - float(self.probability.sum()))

    def p_any(self, members: Integers) -> float:
        return min(1.0, float(self.probability[self._held(members) > 0].sum()))

    def p_all(self, members: Integers) -> float:
        whole = self._held(members) == self.configurations.sizes
        return min(1.0, float(self.probability[whole].sum()))

    def p_any_prefixes(self, order: Integers) -> Floats:
        totals = listed_search.any_prefixes(self.configurations, self.probability, self.m, order)
        return np.minimum(totals, 1)

    def any_set(self, level: float) -> Found:
        needed = _needed(level) * UNITS
        candidates = listed_search.ListedCandidates.of(self.configurations, self._masses, self.m)
        best = greedy = listed_search.greedy_any(candidates, needed)
        reached, minimal, too_few = greedy.mass >= needed, False, None
        if reached and len(greedy.members) > _FEW_MEMBERS:
            listed, masses = self.configurations, self._masses
            scores = listed_search.signal_scores(listed, masses, self.m)
            best = best_of([greedy, *listed_search.one_signal_sets(listed, masses, scores, needed)])
            if len(best.members) <= _MANY_MEMBERS:
                signals = signal_groups(listed, masses, scores)
                too_few = partial(rules_out, listed, masses, signals, needed)
        if reached:
            best, minimal = smallest_set(candidates, best, needed, too_few)
        if best is not greedy:
            chosen = candidates.keep(np.isin(candidates.variants, best.members))
            best = listed_search.greedy_any(chosen, np.inf)
        return Found(best.members, self.p_any(best.members), reached, minimal)

    def all_set(self, level: float) -> Found:
        needed = _needed(level) * UNITS
        if self._masses.sum() < needed:
            members = _supported(self.configurations.pips(self.probability, self.m))
            return Found(members, self.p_all(members), False, False)
        members, minimal = listed_search.small_all_set(
            self.configurations, self._masses, self.m, needed
        )
        return Found(members, self.p_all(members), True, minimal)

    @cached_property
    def _masses(self) -> Floats:
        return np.rint(self.probability * UNITS)

    def _held(self, members: Integers) -> Floats:
        """How many of each configuration's variants are members."""
        inside = np.zeros(self.m)
        inside[members] = 1
        return self.configurations.member_sums(inside)


@dataclass(frozen=True)
class IndependentEffects:
    alpha: Floats  # effects x variants; what a row lacks of 1 is that effect's null mass

    @property
    def unlisted_mass(self) -> float:
        return 0.0

    def p_any(self, members: Integers) -> float:
        return 1 - float(np.maximum(1 - self._held(members), 0).prod())

    def p_all(self, members: Integers) -> float:
        return float(np.minimum(self._held(members) + self._null, 1).prod())

    def p_any_prefixes(self, order: Integers) -> Floats:
        return effect_search.any_prefixes(self.alpha, order)

    def any_set(self, level: float) -> Found:
        needed = _needed(level) * UNITS
        starts = effect_search.good_any_sets(self.alpha, needed)
        if not starts:
            members = _supported(self.alpha.sum(axis=0))
            return Found(members, self.p_any(members), False, False)
        effects, m = self.alpha.shape
        candidates = effect_search.EffectCandidates(np.arange(m), self.alpha, np.ones(effects))
        best, minimal = smallest_set(candidates, best_of(starts), needed)
        members = np.sort(best.members)
        members = members[ranked(candidates.gains[members])]
        return Found(members, self.p_any(members), True, minimal)

    def all_set(self, level: float) -> Found:
        members, minimal = effect_search.small_all_set(self.alpha, self._null, _needed(level))
        return Found(members, self.p_all(members), True, minimal)

    @cached_property
    def _null(self) -> Floats:
        totals: Floats = self.alpha.sum(axis=1)
        return np.maximum(1 - totals, 0)

    def _held(self, members: Integers) -> Floats:
        held: Floats = self.alpha[:, np.unique(np.asarray(members, np.int64))].sum(axis=1)
        return held


class OneCausal(IndependentEffects):
    """What the one row lacks of 1 lies with unlisted variants, so `any` and `all` are one event."""

    def p_all(self, members: Integers) -> float:
        return self.p_any(members)

    def all_set(self, level: float) -> Found:
        return self.any_set(level)


def _needed(level: float) -> float:
    return max(level - LEVEL_TOLERANCE, 1 / UNITS)


def _supported(values: Floats) -> Integers:
    return ranked(values)[: np.count_nonzero(values)]
