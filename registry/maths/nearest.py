"""The intervals nearest to points on a line."""

import numpy as np

from registry.arrays import Integers, groups_of, rows_in


def nearest_intervals(
    points: Integers, starts: Integers, ends: Integers
) -> tuple[Integers, Integers, Integers]:
    """Pairs of a point's row and an interval's, for all the intervals that are nearest to it, and
    each point's distance, which is 0 inside one. There must be an interval."""
    order = np.argsort(starts)
    reach = np.append(-(2**61), np.maximum.accumulate(ends[order]))
    following = np.append(starts[order], 2**61)
    begun = np.searchsorted(starts[order], points, "right")
    distance = np.clip(points - reach[begun], 0, following[begun] - points)
    # Whatever holds the place that far to the left or right is that near.
    places = np.append(points - distance, points + distance)
    ranked = np.argsort(places)
    rows, offsets = rows_in(
        np.searchsorted(places[ranked], starts), np.searchsorted(places[ranked], ends, "right")
    )
    pairs = np.unique(ranked[rows] % max(len(points), 1) * len(starts) + groups_of(offsets))
    point_rows, interval_rows = np.divmod(pairs, len(starts))
    return point_rows, interval_rows, distance
