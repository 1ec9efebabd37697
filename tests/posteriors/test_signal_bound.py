from itertools import combinations

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from registry.maths.joint import ListedConfigurations
from registry.maths.signal_bound import rules_out
from tests.maths.enumeration import as_configurations, subsets

M = 6


@settings(max_examples=200)
@given(
    st.dictionaries(st.sampled_from(subsets(M)[:42]), st.integers(1, 9), min_size=1, max_size=20),
    st.lists(st.integers(-1, 2), min_size=M, max_size=M),
    st.integers(0, M),
)
def test_no_size_that_is_enough_is_ruled_out(shares, groups, size):
    masses = {row: share * 1e12 for row, share in shares.items()}
    best = max(
        sum(mass for row, mass in masses.items() if set(row) & set(members))
        for members in combinations(range(M), size)
    )
    listed, values = as_configurations(list(masses)), np.array(list(masses.values()))
    assert not rules_out(listed, values, np.array(groups), best, size)


def test_two_flat_signals_are_proven():
    """With 50 and 60 equal variants, a and b members miss (1 - a/50)(1 - b/60) of the mass."""
    rows = [(one, other) for one in range(50) for other in range(50, 110)]
    joint = ListedConfigurations(as_configurations(rows), np.full(3000, 1 / 3000), 110)
    fewest = min(a + b for a in range(51) for b in range(61) if (50 - a) * (60 - b) <= 0.05 * 3000)
    found = joint.any_set(0.95)
    assert (len(found.members), found.minimal) == (fewest, True)
