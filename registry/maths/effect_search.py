"""Choosing sets from independent single effects. `alpha` is effects x variants."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from registry.arrays import Booleans, Floats, Integers
from registry.maths.search import UNITS, Choice, largest, ranked

_RERANKINGS = 8
# The bound that divides members among effects is quadratic in their number.
_MAX_DIVIDED = 400


def any_prefixes(alpha: Floats, order: Integers) -> Floats:
    missed: Floats = np.maximum(1 - np.cumsum(alpha[:, order], axis=1), 0).prod(axis=0)
    return 1 - missed


@dataclass(frozen=True)
class EffectCandidates:
    variants: Integers
    alpha: Floats
    missed: Floats  # per effect, the mass outside the set so far

    @cached_property
    def gains(self) -> Floats:
        after: Floats = np.maximum(self.missed[:, None] - self.alpha, 0).prod(axis=0)
        return (float(self.missed.prod()) - after) * UNITS

    @property
    def additive(self) -> bool:
        return len(self.alpha) == 1 and self.alpha.sum() <= self.missed[0]

    def work(self, count: int) -> int:
        divided = count**2 // 4 if count <= _MAX_DIVIDED else 0
        return self.alpha.size + len(self.alpha) * (1500 + divided)

    def bound(self, count: int) -> float:
        """Each variant belongs to one effect. Try every division of `count` among the effects,
        granting each its best own variants and the most that the others' variants could add."""
        count = min(count, len(self.variants))
        if not count:
            return 0.0
        shares = self.alpha / np.maximum(self.missed, 1 / UNITS)[:, None]
        owned = shares.argmax(axis=0) == np.arange(len(shares))[:, None]
        own, others = (
            np.cumsum(np.insert(largest(self.alpha * part, count), 0, 0, axis=1), axis=1)
            for part in (owned, ~owned)
        )
        misses = np.maximum(self.missed[:, None] - own - others[:, ::-1], 0)
        if count > _MAX_DIVIDED:
            least = misses.min(axis=1).prod()
        else:
            rest = np.subtract.outer(np.arange(count + 1), np.arange(count + 1))
            by_total = misses[0]
            for miss in misses[1:]:
                by_total = np.where(rest >= 0, by_total[rest] * miss, 1).min(axis=1)
            least = by_total[count]
        return float((self.missed.prod() - least) * UNITS)

    def keep(self, kept: Booleans) -> "EffectCandidates":
        return EffectCandidates(self.variants[kept], self.alpha[:, kept], self.missed)

    def take(self, index: int) -> "EffectCandidates":
        alpha = self.alpha.copy()
        alpha[:, index] = 0
        return EffectCandidates(
            self.variants, alpha, np.maximum(self.missed - self.alpha[:, index], 0)
        )


def good_any_set(alpha: Floats, needed: float) -> Choice | None:
    """The best set found by starting from each effect's own ranking, or None if none reaches."""
    choices = []
    for scores in (*alpha, alpha.sum(axis=0)):
        members = None
        for _ in range(_RERANKINGS):
            order = ranked(scores)
            masses = any_prefixes(alpha, order) * UNITS
            size = int(np.searchsorted(masses, needed)) + 1
            if size > len(order) or (members is not None and np.array_equal(members, order[:size])):
                break
            members = order[:size]
            choices.append(Choice(members, masses[size - 1]))
            # -ln(P(no member is causal)) is convex, so ranking by its gradient cannot do worse.
            missed = np.maximum(1 - alpha[:, members].sum(axis=1), 1 / UNITS)
            scores = (alpha / missed[:, None]).sum(axis=0)
    return min(choices, key=lambda one: (len(one.members), -one.mass), default=None)


def small_all_set(alpha: Floats, null: Floats, needed: float) -> tuple[Integers, bool]:
    """Variants that hold every effect with probability `needed`; whether no fewer can."""
    if null.prod() >= needed:
        return np.empty(0, np.int64), True
    choices = []
    scores = _gains_within_effects(alpha, null)
    for _ in range(_RERANKINGS):
        order = ranked(scores)
        held = null[:, None] + np.cumsum(alpha[:, order], axis=1)
        masses = np.minimum(held, 1).prod(axis=0)
        size = min(int(np.searchsorted(masses, needed)) + 1, len(order))
        choices.append((Choice(order[:size], masses[size - 1]), held[:, size - 1]))
        scores = (alpha / held[:, [size - 1]]).sum(axis=0)
    best, held = min(choices, key=lambda one: (len(one[0].members), -one[0].mass))
    fewer = len(best.members) - 1
    # Two bounds on a smaller set: each effect has it to itself; and the tangent of the log.
    separate = (null + largest(alpha, fewer).sum(axis=1)).prod()
    slopes = (alpha / held[:, None]).sum(axis=0)
    tangent = (np.log(held) + null / held - 1).sum() + largest(slopes, fewer).sum()
    return best.members, bool(min(separate, np.exp(tangent)) < needed)


def _gains_within_effects(alpha: Floats, null: Floats) -> Floats:
    """What each variant adds to the log mass of an effect, after those ranked above it there."""
    gains = np.zeros(alpha.shape[1])
    for row, start in zip(alpha, null, strict=True):
        order = ranked(row)
        totals = np.maximum(np.cumsum(np.append(start, row[order])), 1 / UNITS)
        gains[order] += np.diff(np.log(totals))
    return gains
