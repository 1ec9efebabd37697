from itertools import combinations

import numpy as np

from registry.maths.configurations import Configurations


def subsets(m):
    """Smallest first."""
    return [row for size in range(m + 1) for row in combinations(range(m), size)]


def as_configurations(rows):
    members = np.array([member for row in rows for member in row], np.int64)
    return Configurations(np.cumsum([0, *map(len, rows)]), members)
