"""Branch and bound for the smallest set in which at least one member is causal.

Masses are counted in units of 1e-15. Printed probabilities are then whole numbers whose sums are
exact, so equal variants tie whatever the order of the rows.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np

from registry.arrays import Booleans, Floats, Integers

UNITS = 1e15
# Work is counted in array cells touched, not by the clock, so that results repeat.
_WORK_LIMIT = 80_000_000
_BRIEF_LIMIT = 3_000_000
# Larger sets are proven at once or not at all.
_SEARCHABLE_SIZE = 64
_RERANKINGS = 8
_NODE_WORK = 3000
# A smaller improvement in coverage is rounding.
IMPROVEMENT = 1e-12 * UNITS


class Candidates(Protocol):
    """The variants still open to choice. No gain may grow as others are taken."""

    @property
    def variants(self) -> Integers: ...

    @property
    def gains(self) -> Floats:
        """The mass that each would add alone."""

    @property
    def additive(self) -> bool:
        """Taking one leaves the gains of the others unchanged."""

    def work(self, count: int) -> int:
        """The cost of one step of the search with `count` left to take."""

    def bound(self, count: int) -> float:
        """No `count` of them add more than this."""

    def keep(self, kept: Booleans) -> Self: ...

    def take(self, index: int) -> Self:
        """What is left once this one is a member; its own gain becomes 0."""


@dataclass(frozen=True)
class Choice:
    members: Integers
    mass: float


def ranked(values: Floats) -> Integers:
    """Largest first; the lower index wins a tie."""
    return np.argsort(-values, kind="stable")


def largest(values: Floats, count: int) -> Floats:
    """The `count` largest along the last axis, descending."""
    cut = values.shape[-1] - count
    top = np.partition(values, cut - 1)[..., cut:] if cut > 0 else values
    return np.sort(top)[..., ::-1]


def best_of(choices: Iterable[Choice]) -> Choice:
    """The smallest, then that of most mass, then the first."""
    return min(choices, key=lambda one: (len(one.members), -one.mass))


def reranked(
    starts: Iterable[Floats],
    prefix_masses: Callable[[Integers], Floats],
    rescore: Callable[[Integers], Floats],
    needed: float,
) -> list[Choice]:
    """From each start, take the shortest ranked prefix that reaches `needed`, rank again by each
    variant's worth beside those members, and repeat until the members stay the same."""
    choices: dict[bytes, Choice] = {}
    for scores in starts:
        for _ in range(_RERANKINGS):
            order = ranked(scores)
            masses = prefix_masses(order)
            size = int(np.searchsorted(masses, needed)) + 1
            key = np.sort(order[:size]).tobytes()
            if size > len(order) or key in choices:
                break
            choices[key] = Choice(order[:size], masses[size - 1])
            scores = rescore(order[:size])
    return list(choices.values())


def smallest_set(
    candidates: Candidates,
    start: Choice,
    needed: float,
    rules_out: Callable[[int], bool] | None = None,
) -> tuple[Choice, bool]:
    """Improve on a set that reaches `needed`. Also tells whether no smaller set can reach it.

    `rules_out` may prove that a size is too small, which saves searching it.
    """
    best = start
    search = _Search(_WORK_LIMIT if len(start.members) <= _SEARCHABLE_SIZE else _BRIEF_LIMIT)
    while not (rules_out and rules_out(len(best.members) - 1)):
        if not (smaller := search.find(candidates, len(best.members) - 1, needed, first=True)):
            break
        best = smaller
    if search.gave_up:
        return best, False
    refining = _Search(_BRIEF_LIMIT)
    better = refining.find(candidates, len(best.members), best.mass + IMPROVEMENT, first=False)
    return better or best, True


@dataclass
class _Search:
    work_left: int
    gave_up: bool = False

    def find(self, root: Candidates, size: int, needed: float, first: bool) -> Choice | None:
        """The first, or else the best, set of at most `size` that reaches `needed`."""
        found = None
        stack: list[tuple[Candidates, int | None, tuple[int, ...], float]] = [(root, None, (), 0)]
        while stack and size and not (found and first):
            if self.work_left < 0:
                self.gave_up = True
                break
            node, excluded, members, mass = stack.pop()
            count = size - len(members)
            self.work_left -= _NODE_WORK + node.work(count)
            kept = node.gains > 0
            if excluded is not None:
                kept[excluded] = False
            top = largest(node.gains[kept], count)
            if mass + top.sum() < needed:
                continue
            kept &= node.gains >= needed - mass - top[: count - 1].sum()
            node = node.keep(kept)
            if mass + node.bound(count) < needed:
                continue
            if count == 1 or node.additive or (mass + top[0] >= needed and first):
                order = ranked(node.gains)[: count if node.additive else 1]
                masses = mass + np.cumsum(node.gains[order])
                taken = order[: np.searchsorted(masses, needed) + 1] if first else order
                if len(taken) and masses[len(taken) - 1] >= needed:
                    chosen = np.array([*members, *node.variants[taken]], np.int64)
                    found = Choice(chosen, masses[len(taken) - 1])
                    needed = found.mass + IMPROVEMENT
                continue
            best = int(node.gains.argmax())
            stack.append((node, best, members, mass))
            with_best = (*members, int(node.variants[best]))
            stack.append((node.take(best), None, with_best, mass + node.gains[best]))
        return found
