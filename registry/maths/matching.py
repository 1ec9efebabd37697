"""Pairing signals one to one."""

import numpy as np

from registry.arrays import Booleans, Floats, Integers
from registry.thresholds import COMPARED_DIGITS


def one_to_one(a: Integers, b: Integers, weight: Floats) -> Booleans:
    """Which of these links to keep, so that no end is used twice and their total is highest."""
    keep = np.asarray((np.bincount(a)[a] == 1) & (np.bincount(b)[b] == 1))
    if keep.all():
        return keep
    from scipy.optimize import linear_sum_assignment
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    links = np.flatnonzero(~keep)
    nodes = int(a.max() + b.max() + 2)
    graph = coo_array((np.ones(len(links)), (a[links], a.max() + 1 + b[links])), (nodes, nodes))
    component = connected_components(graph, directed=False)[1][a[links]]
    order = np.argsort(component, kind="stable")
    for own in np.split(links[order], np.flatnonzero(np.diff(component[order])) + 1):
        rows, columns = (np.unique(ends[own], return_inverse=True)[1] for ends in (a, b))
        scores = np.zeros((rows.max() + 1, columns.max() + 1))
        scores[rows, columns] = np.maximum(weight[own], 10.0**-COMPARED_DIGITS)
        scores = scores.round(COMPARED_DIGITS)
        chosen = np.zeros(scores.shape, np.bool_)
        chosen[linear_sum_assignment(scores, maximize=True)] = True
        keep[own] = chosen[rows, columns]
    return keep
