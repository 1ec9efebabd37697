"""Proving that no set of some size is enough, where a list is a product of flat signals.

There the sum of the largest gains is a poor bound, since it ignores how much two signals overlap.
Masses are in the units of `search`.
"""

import numpy as np

from registry.arrays import Booleans, Floats, Integers, group_sums
from registry.maths.configurations import Configurations
from registry.maths.search import IMPROVEMENT, largest, ranked

_MAX_CELLS = 1_000_000


def signal_groups(configurations: Configurations, masses: Floats, scores: Floats) -> Integers:
    """From `signal_scores`: each variant joins the signal that it is least often causal with."""
    rows, members, m = configurations.rows, configurations.members, scores.shape[1]
    groups: Integers = np.where(scores.max(axis=0) > 0, scores.argmax(axis=0), -1)
    overlaps = []
    for signal in range(len(scores)):
        inside = (groups == signal).astype(np.float64)
        others = configurations.member_sums(inside)[rows] - inside[members]
        overlaps.append(group_sums(members, masses[rows] * others, m))
    return np.where(groups >= 0, np.argmin(overlaps, axis=0), -1)


def rules_out(
    configurations: Configurations, masses: Floats, signals: Integers, needed: float, size: int
) -> bool:
    """Whether it is proven that no `size` variants reach `needed`.

    `signals` puts each variant in a group, or in none by -1. Any grouping gives a valid proof.
    Each group allows only certain numbers of members, and no allowed split may have enough gain.
    """
    pips = configurations.pips(masses, len(signals))
    slack, free = masses.sum() - needed + IMPROVEMENT, np.ones(len(pips), np.bool_)
    groups = []
    for signal in np.unique(signals[signals >= 0]):
        own = np.flatnonzero(signals == signal)
        own = own[ranked(pips[own])[: _MAX_CELLS // len(pips)]]
        allowed: Booleans = _least_missed(configurations, masses, len(pips), own, size) <= slack
        if not allowed.any():
            return True
        free[own] = False
        groups.append(np.where(allowed, _top_sums(pips[own], size), -np.inf))
    best = _top_sums(pips[free], size)
    for gains in groups:
        best = np.array([(best[: n + 1] + gains[n::-1]).max() for n in range(size + 1)])
    return bool(best[-1] < needed - IMPROVEMENT)


def _least_missed(
    configurations: Configurations, masses: Floats, m: int, group: Integers, size: int
) -> Floats:
    """For n = 0..size members in the group and the rest outside: a floor on the mass not covered.

    The configurations of a variant that is left out can only be covered by its partners outside,
    at best by those that share the most with it.
    """
    place = np.zeros(m)
    place[group] = np.arange(1, len(group) + 1)
    held = configurations.member_sums((place > 0).astype(np.float64))
    # Owner 0 has the configurations with no variant of the group. Those with several are ignored.
    owner = np.where(held == 1, configurations.member_sums(place), 0).astype(np.int64)
    masses, owners = masses * (held <= 1), len(group) + 1
    rows, members = configurations.rows, configurations.members
    shared = group_sums(owner[rows] * m + members, masses[rows] * (place[members] == 0), owners * m)
    covered = _top_sums(shared.reshape(owners, m), size)
    missed = np.maximum(group_sums(owner, masses, owners)[:, None] - covered, 0)[:, ::-1]
    spared = np.diagonal(_top_sums(missed[1:].T, size))
    floors: Floats = missed.sum(axis=0) - spared
    return floors


def _top_sums(values: Floats, size: int) -> Floats:
    """Along the last axis, the sums of the 0, 1, ... `size` largest."""
    top = largest(values, size)
    padded = np.zeros((*values.shape[:-1], size + 1))
    padded[..., 1 : top.shape[-1] + 1] = top
    return np.cumsum(padded, axis=-1)
