"""The status of results whose tool numbers its sets in a column."""

import numpy as np

from registry.arrays import Integers


def status_of_sets(result: Integers, set_numbers: Integers) -> list[str]:
    """From each row's result and set: `no_signal` for a result with no number above 0."""
    members = np.bincount(result, set_numbers > 0)
    return ["ok" if count else "no_signal" for count in members]
