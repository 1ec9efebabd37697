"""Joining matched signals into groups, without merging signals that must stay apart."""

import numpy as np

from registry.arrays import Integers


def linked_groups(
    a: Integers, b: Integers, result: Integers, analysis: Integers, trait: Integers
) -> Integers:
    """A group number for each signal, given links between signals with the strongest first.

    A link is passed over if its group would hold two signals of one result, or two traits of one
    analysis. So a chain of overlaps never merges what one fit told apart.
    """
    group = list(range(len(result)))
    members = [[signal] for signal in group]
    results = [{own} for own in result.tolist()]
    traits = [dict([pair]) for pair in zip(analysis.tolist(), trait.tolist(), strict=True)]
    for left, right in zip(a.tolist(), b.tolist(), strict=True):
        small, large = sorted((group[left], group[right]), key=lambda own: len(members[own]))
        if not results[small].isdisjoint(results[large]) or any(
            traits[large].get(owner, own) != own for owner, own in traits[small].items()
        ):
            continue
        for signal in members[small]:
            group[signal] = large
        members[large] += members[small]
        results[large] |= results[small]
        traits[large] |= traits[small]
    return np.unique(np.array(group, np.int64), return_inverse=True)[1]
