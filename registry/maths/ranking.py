"""The shortest ranked prefix of mutually exclusive probabilities, for many signals at once."""

from dataclasses import dataclass

import numpy as np

from registry.arrays import Floats, Integers, group_sums, groups_of, offsets_of
from registry.thresholds import LEVEL_TOLERANCE


@dataclass(frozen=True)
class Prefixes:
    """The members of each group's prefix, by group and then by rank."""

    offsets: Integers
    rows: Integers
    mass_before: Floats
    ties_after: Integers  # how many later rows of the group have this same probability


def needed_mass(level: float) -> float:
    """A row is a member if the mass before it is below this."""
    return max(level - LEVEL_TOLERANCE, level / 2)


def shortest_prefixes(
    probability: Floats, offsets: Integers, level: float, include_ties: bool = False
) -> Prefixes:
    """Ties go to the earlier row. Rows of probability 0 are never members."""
    groups, count = groups_of(offsets), len(offsets) - 1
    # Rows under this floor cannot add up to what the level leaves over, so need no sorting.
    spare = group_sums(groups, probability, count) - level
    floor = spare / np.maximum(np.diff(offsets), 1)
    rows = np.flatnonzero((probability >= floor[groups]) & (probability > 0))
    groups = groups[rows]
    order, before = ranked_in_groups(probability[rows], offsets_of(groups, count))
    rows = rows[order]

    ranked = probability[rows]
    starts_run = np.ones(len(rows), np.bool_)
    starts_run[1:] = (ranked[1:] != ranked[:-1]) | (groups[1:] != groups[:-1])
    runs = np.append(np.flatnonzero(starts_run), len(rows))
    run = groups_of(runs)
    ties_after = runs[run + 1] - np.arange(len(rows)) - 1
    member = (before[runs[run]] if include_ties else before) < needed_mass(level)
    return Prefixes(
        offsets_of(groups[member], count), rows[member], before[member], ties_after[member]
    )


def ranked_in_groups(probability: Floats, offsets: Integers) -> tuple[Integers, Floats]:
    """Each group's order, the highest first, and the running sum before each row.

    Groups of like size are padded into one matrix. One running sum over all groups would be
    simpler, but would let the last digits of a locus depend on the loci stored before it.
    """
    sizes = np.diff(offsets)
    order, before = np.empty(len(probability), np.int64), np.empty(len(probability))
    _, classes = np.frexp(sizes)
    for size_class in np.unique(classes[sizes > 0]):
        chosen = np.flatnonzero(classes == size_class)
        columns = np.arange(sizes[chosen].max())
        filled = columns < sizes[chosen, None]
        places = (offsets[chosen, None] + columns)[filled]
        matrix = np.zeros(filled.shape)
        matrix[filled] = probability[places]
        ranking = np.argsort(-matrix, axis=1, kind="stable")
        sums = np.zeros(filled.shape)
        np.cumsum(np.take_along_axis(matrix, ranking, 1)[:, :-1], axis=1, out=sums[:, 1:])
        order[places] = (offsets[chosen, None] + ranking)[filled]
        before[places] = sums[filled]
    return order, before
