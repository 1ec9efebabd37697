"""Signals derived from a list of configurations: groups of variants that stand in for each other.

A signal starts from the variant of highest PIP that is in no signal yet. The other free variants
are then tried in order of gain: the mass of their configurations that hold no member so far. One
that joins has its gain as its probability. So a signal's probabilities are of exclusive events,
they fall from rank to rank, and the first n sum to the probability that one of those n is causal.
"""

from dataclasses import dataclass

import numpy as np

from registry.arrays import Floats, Integers
from registry.maths.configurations import Configurations
from registry.maths.listed_search import ListedCandidates, any_prefixes, greedy_any
from registry.maths.search import UNITS
from registry.thresholds import MAX_SIGNALS_PER_LOCUS

# A lighter group is the noise that every posterior has, and is not kept as a signal.
MIN_SIGNAL_MASS = 0.1
_MOST_SHARED = 0.5
_MOST_SHARED_OF_CHANCE = 0.75


@dataclass(frozen=True)
class DerivedSignal:
    variants: Integers  # the most probable first
    probability: Floats


def derive_signals(listed: Configurations, probability: Floats, m: int) -> list[DerivedSignal]:
    """Masses are summed as whole numbers and ties go to the earlier variant, so the order of the
    configurations changes nothing."""
    masses = np.rint(probability * UNITS)
    free = ListedCandidates.of(listed, masses, m)
    signals: list[DerivedSignal] = []
    while free.gains.sum() >= MIN_SIGNAL_MASS * UNITS and len(signals) < MAX_SIGNALS_PER_LOCUS:
        group = greedy_any(free, np.inf, _stands_in)
        if group.mass >= MIN_SIGNAL_MASS * UNITS:
            gains = np.diff(any_prefixes(listed, masses, m, group.members), prepend=0)
            signals.append(DerivedSignal(group.members, np.minimum(gains / UNITS, 1)))
        free = free.keep(~np.isin(free.variants, group.members))
    return signals


def _stands_in(gain: float, pip: float, signal_mass: float) -> bool:
    """Whether a variant seldom shares a configuration with a member of the signal so far.

    A variant of another signal would share the fraction `signal_mass` of its PIP. While that is
    small, the limit of a half alone would let two weak or diffuse signals mix.
    """
    shared = 1 - gain / pip
    return shared <= min(_MOST_SHARED, _MOST_SHARED_OF_CHANCE * signal_mass / UNITS)
