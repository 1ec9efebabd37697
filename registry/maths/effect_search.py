"""Choosing sets from independent single effects. `alpha` is effects x variants."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from registry.arrays import Booleans, Floats, Integers
from registry.maths.search import UNITS, Choice, best_of, largest, ranked, reranked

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


def good_any_sets(alpha: Floats, needed: float) -> list[Choice]:
    """Sets that reach `needed` (in units), found by starting from each effect's own ranking."""

    # -ln(P(no member is causal)) is convex, so ranking by its gradient cannot do worse.
    def gradient(members: Integers) -> Floats:
        return _relative(alpha, 1 - alpha[:, members].sum(axis=1))

    starts = (*alpha, alpha.sum(axis=0))
    return reranked(starts, lambda order: any_prefixes(alpha, order) * UNITS, gradient, needed)


def small_all_set(alpha: Floats, null: Floats, needed: float) -> tuple[Integers, bool]:
    """Variants that hold every effect with probability `needed`; whether no fewer can."""
    if null.prod() >= needed:
        return np.empty(0, np.int64), True

    def prefix_masses(order: Integers) -> Floats:
        masses: Floats = np.minimum(null[:, None] + np.cumsum(alpha[:, order], axis=1), 1).prod(0)
        return masses

    def gradient(members: Integers) -> Floats:
        return _relative(alpha, null + alpha[:, members].sum(axis=1))

    starts = [_gains_within_effects(alpha, null)]
    members = best_of(reranked(starts, prefix_masses, gradient, needed)).members
    held, fewer = null + alpha[:, members].sum(axis=1), len(members) - 1
    # Two bounds on a smaller set: each effect has it to itself; and the tangent of the log.
    separate = (null + largest(alpha, fewer).sum(axis=1)).prod()
    tangent = (np.log(held) + null / held - 1).sum() + largest(gradient(members), fewer).sum()
    return members, bool(min(separate, np.exp(tangent)) < needed)


def _relative(alpha: Floats, masses: Floats) -> Floats:
    total: Floats = (alpha / np.maximum(masses, 1 / UNITS)[:, None]).sum(axis=0)
    return total


def _gains_within_effects(alpha: Floats, null: Floats) -> Floats:
    """What each variant adds to the log mass of an effect, after those ranked above it there."""
    gains = np.zeros(alpha.shape[1])
    for row, start in zip(alpha, null, strict=True):
        order = ranked(row)
        totals = np.maximum(np.cumsum(np.append(start, row[order])), 1 / UNITS)
        gains[order] += np.diff(np.log(totals))
    return gains
