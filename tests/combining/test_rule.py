"""The mathematics of combining, against enumeration and on simulated loci."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from registry.maths import combining
from registry.maths.combining import combine_signals, common_prior, shared_evidence
from registry.maths.proportions import share_with_interval


@given(st.integers(0, 10_000), st.integers(2, 4))
def test_shared_evidence_sums_over_which_signals_stray(seed, count):
    rng = np.random.default_rng(seed)
    evidence = rng.dirichlet(np.full(6, 0.5), count)
    evidence[0, :2] = np.nan
    evidence /= np.nansum(evidence, axis=1, keepdims=True)
    own = np.nan_to_num(evidence)
    nearby = (own**combining.FLATTENING).sum(axis=0)
    expected = np.zeros(6)
    for variant, stays in product(range(6), product([False, True], repeat=count)):
        term = float(any(stays))
        for row, stayed in enumerate(stays):
            absent = np.isnan(evidence[row, variant])
            chance = combining.STRAY_IF_ABSENT if absent else combining.STRAY
            elsewhere = chance * own[row] @ nearby / nearby.sum()
            term *= (1 - combining.STRAY) * own[row, variant] if stayed else elsewhere
        expected[variant] += term
    assert shared_evidence(evidence) == pytest.approx(expected / expected.sum())


def test_many_signals_do_not_underflow():
    evidence = np.tile(np.append(np.full(500, 0.002), 0), (200, 1))
    assert shared_evidence(evidence) == pytest.approx(evidence[0])


def test_a_signal_at_another_variant_stays_apart():
    evidence = np.zeros((3, 100))
    evidence[:, :2] = [[0.999, 0.001], [0.001, 0.999], [0.002, 0.998]]
    parts = {part.members: part for part in combine_signals(evidence, 0.35)}
    assert set(parts) == {(0,), (1, 2)}
    assert parts[1, 2].p_same > 0.99


def test_equal_weights_on_different_candidates_and_scales_stay_those_weights():
    prior = common_prior(np.array([[1, 3, 8, np.nan], [10, 30, np.nan, 20]]))
    assert prior / prior[0] == pytest.approx([1, 3, 8, 2])


@pytest.mark.parametrize(("count", "total"), [(0, 7), (7, 7), (216, 238)])
def test_intervals_are_wilsons(count, total):
    expected = binomtest(count, total).proportion_ci(method="wilson")
    found = share_with_interval("share", count, total)
    assert list(found.values()) == pytest.approx([count / total, *expected])
