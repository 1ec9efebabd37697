"""Choosing sets from a list of configurations. Masses are in the units of `search`."""

import heapq
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from registry.arrays import Booleans, Floats, Integers, group_sums, offsets_of
from registry.maths.configurations import Configurations
from registry.maths.search import Choice, best_of, largest, ranked, reranked

_PEELING_WORK = 3_000_000
_SIGNALS_TRIED = 10


@dataclass(frozen=True)
class ListedCandidates:
    """Only configurations that two candidates share are tracked: the rest is in `gains`."""

    variants: Integers
    gains: Floats
    masses: Floats  # of every configuration
    rows: Integers  # sorted; with `holders`, one entry per configuration and candidate in it
    holders: Integers  # places in `variants`

    @classmethod
    def of(cls, configurations: Configurations, masses: Floats, m: int) -> "ListedCandidates":
        gains = configurations.pips(masses, m)
        live = masses[configurations.rows] > 0
        rows, holders = configurations.rows[live], configurations.members[live]
        return cls(np.arange(m), gains, masses, rows, holders).keep(gains > 0)

    @property
    def additive(self) -> bool:
        return not len(self.rows)

    def work(self, count: int) -> int:
        return len(self.rows) + len(self.variants)

    def bound(self, count: int) -> float:
        return float(largest(self.gains, count).sum())

    def keep(self, kept: Booleans) -> "ListedCandidates":
        if kept.all():
            return self
        entries = np.flatnonzero(kept[self.holders])
        rows = self.rows[entries]
        repeats = np.zeros(len(rows) + 1, np.bool_)
        repeats[1:-1] = rows[1:] == rows[:-1]
        entries = entries[repeats[1:] | repeats[:-1]]
        holders = (np.cumsum(kept) - 1)[self.holders[entries]]
        return ListedCandidates(
            self.variants[kept], self.gains[kept], self.masses, self.rows[entries], holders
        )

    def take(self, index: int) -> "ListedCandidates":
        covered = np.zeros(len(self.masses), np.bool_)
        covered[self.rows[self.holders == index]] = True
        hit = covered[self.rows]
        lost = group_sums(self.holders[hit], self.masses[self.rows[hit]], len(self.gains))
        gains = self.gains - lost
        gains[index] = 0
        rest = np.flatnonzero(~hit)
        return ListedCandidates(
            self.variants, gains, self.masses, self.rows[rest], self.holders[rest]
        )


def greedy_any(
    candidates: ListedCandidates,
    needed: float,
    admits: Callable[[float, float, float], bool] | None = None,
) -> Choice:
    """Take the largest gain until `needed` is reached or nothing is left to gain.

    A candidate is passed over for good unless `admits(its gain now, its gain at first, the mass
    taken so far)`.
    """
    gains, masses = candidates.gains.copy(), candidates.masses.copy()
    by_holder = np.argsort(candidates.holders)
    rows_by_holder = candidates.rows[by_holder]
    holder_starts = offsets_of(candidates.holders[by_holder], len(gains)).tolist()
    row_sizes = np.bincount(candidates.rows, minlength=len(masses))
    row_ends = np.cumsum(row_sizes)
    # Gains only fall, so a stale entry is corrected when it comes to the top.
    queue = list(zip((-gains).tolist(), range(len(gains)), strict=True))
    heapq.heapify(queue)
    members, mass = [], 0.0
    while queue and mass < needed:
        queued, index = heapq.heappop(queue)
        gain = gains.item(index)
        if gain != -queued:
            if gain > 0:
                heapq.heappush(queue, (-gain, index))
            continue
        if admits and not admits(gain, candidates.gains.item(index), mass):
            continue
        members.append(index)
        mass += gain
        if holder_starts[index] < holder_starts[index + 1]:
            rows = rows_by_holder[holder_starts[index] : holder_starts[index + 1]]
            sizes = row_sizes[rows]
            entries = (row_ends[rows] - sizes.cumsum()).repeat(sizes)
            entries += np.arange(len(entries))
            np.subtract.at(gains, candidates.holders[entries], masses[rows].repeat(sizes))
            masses[rows] = 0
    return Choice(candidates.variants[members], mass)


def any_prefixes(configurations: Configurations, masses: Floats, m: int, order: Integers) -> Floats:
    places = np.full(m, len(order))
    places[order] = np.arange(len(order))
    first = np.full(len(configurations), len(order))
    np.minimum.at(first, configurations.rows, places[configurations.members])
    return np.cumsum(group_sums(first, masses, len(order) + 1)[:-1])


def signal_scores(configurations: Configurations, masses: Floats, m: int) -> Floats:
    """Each member of the best configuration stands for a signal: the variants that it displaces.

    A row per signal, with the mass that each variant loses once that member is causal.
    """
    rows, holders = configurations.rows, configurations.members
    pips = configurations.pips(masses, m)

    def displaced(lead: int) -> Floats:
        with_lead = masses * configurations.member_sums((np.arange(m) == lead).astype(np.float64))
        scores: Floats = pips - configurations.pips(with_lead, m) * masses.sum() / pips[lead]
        scores[lead] = pips[lead]
        return scores

    leads = holders[rows == np.argmax(masses * (configurations.sizes > 0))]
    return np.array([displaced(lead) for lead in np.sort(leads)[:_SIGNALS_TRIED]])


def one_signal_sets(
    configurations: Configurations, masses: Floats, starts: Floats, needed: float
) -> list[Choice]:
    """Greedy choice spreads over all signals, where covering one of them may take fewer members."""
    rows, holders, m = configurations.rows, configurations.members, starts.shape[1]

    def sole_mass(members: Integers) -> Floats:
        inside = np.isin(np.arange(m), members).astype(np.float64)
        others = configurations.member_sums(inside)[rows] - inside[holders]
        return group_sums(holders, masses[rows] * (others == 0), m)

    return reranked(starts, partial(any_prefixes, configurations, masses, m), sole_mass, needed)


def small_all_set(
    configurations: Configurations, masses: Floats, m: int, needed: float
) -> tuple[Integers, bool]:
    """Variants that hold whole configurations of mass `needed`; whether no fewer can."""
    pips = configurations.pips(masses, m)
    best_row = np.zeros(m)
    np.maximum.at(best_row, configurations.members, masses[configurations.rows])
    choices = [
        _peeled(configurations, masses, order, needed)
        for order in (ranked(pips), np.lexsort((-pips, -best_row)))
    ]
    members = np.sort(best_of(choices).members)
    fewest = _fewest_possible(configurations, masses, pips, needed)
    return members[ranked(pips[members])], len(members) <= fewest


def _peeled(
    configurations: Configurations, masses: Floats, order: Integers, needed: float
) -> Choice:
    """The shortest prefix of `order` that is enough, less the members that it can spare."""
    m = len(order)
    lengths = np.zeros(len(masses), np.int64)
    np.maximum.at(lengths, configurations.rows, np.argsort(order)[configurations.members] + 1)
    totals = np.cumsum(group_sums(lengths, masses, m + 1))
    size = int(np.searchsorted(totals, needed))
    inside, mass = np.zeros(m, np.bool_), totals[size]
    inside[order[:size]] = True
    spare = ListedCandidates.of(configurations, masses * (lengths <= size), m)
    inside &= np.isin(np.arange(m), spare.variants)
    work = 0
    while work < _PEELING_WORK:
        spare = spare.keep(inside[spare.variants] & (spare.gains <= mass - needed))
        if not len(spare.variants):
            break
        cheapest = len(spare.gains) - 1 - int(spare.gains[::-1].argmin())
        inside[spare.variants[cheapest]] = False
        mass -= spare.gains[cheapest]
        work += spare.work(1)
        spare = spare.take(cheapest)
    return Choice(np.flatnonzero(inside), mass)


def _fewest_possible(
    configurations: Configurations, masses: Floats, pips: Floats, needed: float
) -> int:
    """Leaving a variant out loses at least its equal share of each configuration it is in."""
    slack = masses.sum() - needed
    optional = pips <= slack
    sharers = np.maximum(configurations.member_sums(optional.astype(np.float64)), 1)
    shares = configurations.pips(np.floor(masses / sharers), len(pips))[optional]
    return len(pips) - int(np.searchsorted(np.cumsum(np.sort(shares)), slack, "right"))
