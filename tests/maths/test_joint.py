from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from registry.maths import search
from registry.maths.joint import IndependentEffects, ListedConfigurations
from tests.maths.enumeration import as_configurations, subsets

LEVELS = st.sampled_from([0.3, 0.5, 0.8, 0.9, 0.95, 0.99, 1.0])


def listed(table, m):
    return ListedConfigurations(as_configurations(table), np.array(list(table.values())), m)


def true_any(table, members):
    return sum(p for row, p in table.items() if set(row) & set(members))


def true_all(table, members):
    return sum(p for row, p in table.items() if set(row) <= set(members))


@st.composite
def lists(draw):
    m = draw(st.integers(1, 7))
    rows = st.sampled_from([row for row in subsets(m) if len(row) <= 3])
    weights = draw(st.dictionaries(rows, st.integers(0, 12), min_size=min(m, 5), max_size=20))
    total = sum(weights.values()) + draw(st.sampled_from([0, 0, 0, 3])) or 1
    table = {row: weight / total for row, weight in weights.items()}
    return listed(table, m), table, m


@st.composite
def effects(draw):
    m = draw(st.integers(1, 6))
    row = st.lists(st.sampled_from([0, 0, 1, 2, 3, 10, 40]), min_size=m + 1, max_size=m + 1)
    weights = np.array(draw(st.lists(row.filter(any), min_size=1, max_size=3)))
    shares = weights / weights.sum(axis=1, keepdims=True)
    table = {}
    for picks in product(range(m + 1), repeat=len(shares)):
        key = tuple(sorted(set(picks) - {m}))
        table[key] = table.get(key, 0) + shares[np.arange(len(shares)), picks].prod()
    return IndependentEffects(shares[:, :m]), table, m


POSTERIORS = lists() | effects()


@given(POSTERIORS, st.randoms())
def test_coverage_is_the_sum_over_configurations(posterior, random):
    joint, table, m = posterior
    order = np.array(random.sample(range(m), random.randint(0, m)), np.int64)
    assert joint.p_any(order) == pytest.approx(true_any(table, order))
    assert joint.p_all(order) == pytest.approx(true_all(table, order))
    prefixes = [true_any(table, order[: i + 1]) for i in range(len(order))]
    assert joint.p_any_prefixes(order) == pytest.approx(prefixes)
    assert joint.unlisted_mass == pytest.approx(1 - sum(table.values()))


@settings(max_examples=400)
@given(POSTERIORS, LEVELS)
def test_any_set_is_the_smallest_and_then_the_best(posterior, level):
    joint, table, m = posterior
    found = joint.any_set(level)
    enough = [row for row in subsets(m) if true_any(table, row) >= level - 1e-9]
    assert found.coverage == pytest.approx(true_any(table, found.members))
    assert found.reached == found.minimal == bool(enough)
    assert all(true_any(table, [member]) > 0 for member in found.members)
    if enough:
        assert len(found.members) == len(enough[0])
        enough = [row for row in enough if len(row) == len(enough[0])]
    assert found.coverage == pytest.approx(max(true_any(table, r) for r in enough or [range(m)]))


@settings(max_examples=400)
@given(POSTERIORS, LEVELS)
def test_all_set_is_exact_in_coverage_and_honest_about_size(posterior, level):
    joint, table, m = posterior
    found = joint.all_set(level)
    enough = [row for row in subsets(m) if true_all(table, row) >= level - 1e-9]
    assert found.coverage == pytest.approx(true_all(table, found.members))
    assert found.reached == bool(enough) == (found.coverage >= level - 1e-9)
    assert all(true_any(table, [member]) > 0 for member in found.members)
    assert not found.minimal or len(found.members) == len(enough[0])


def test_two_exclusive_pairs():
    joint = listed({(0, 1): 0.5, (2, 3): 0.5}, 4)
    assert joint.p_any(np.array([0, 1])) == 0.5
    found = joint.any_set(0.95)
    assert (found.members.tolist(), found.coverage, found.minimal) == ([0, 2], 1, True)
    found = joint.all_set(0.95)
    assert (found.members.tolist(), found.coverage, found.minimal) == ([0, 1, 2, 3], 1, True)


GREEDY_TRAP = {(0, 1): 0.3, (0, 2): 0.3, (1,): 0.2, (2,): 0.2}


def test_the_highest_pip_need_not_be_in_the_smallest_set():
    found = listed(GREEDY_TRAP, 3).any_set(0.95)
    assert (found.members.tolist(), found.minimal) == ([1, 2], True)


def test_a_search_that_runs_out_of_work_claims_nothing(monkeypatch):
    monkeypatch.setattr(search, "_WORK_LIMIT", 0)
    found = listed(GREEDY_TRAP, 3).any_set(0.95)
    assert (len(found.members), found.reached, found.minimal) == (3, True, False)


@pytest.mark.parametrize("seed", range(20))
def test_dense_pairs_against_brute_force(seed):
    pairs = list(combinations(range(9), 2))
    table = dict(zip(pairs, np.random.default_rng(seed).dirichlet([0.5] * 36), strict=True))
    fewest = next(len(row) for row in subsets(9) if true_any(table, row) >= 0.95)
    found = listed(table, 9).any_set(0.95)
    assert (len(found.members), found.minimal) == (fewest, True)


def test_ties_go_to_the_lower_ordinal_whatever_the_row_order():
    table = {(1, 2): 0.1, (1, 3): 0.2, (0,): 0.3, (): 0.4}
    assert listed(table, 4).any_set(0.3).members.tolist() == [0]


def test_thousands_of_equal_variants():
    for joint in (
        listed({(i,): 1 / 2000 for i in range(2000)}, 2000),
        IndependentEffects(np.full((1, 2000), 1 / 2000)),
    ):
        for found in (joint.any_set(0.95), joint.all_set(0.95)):
            assert (found.members.tolist(), found.minimal) == (list(range(1900)), True)


def test_no_effects_cover_nothing():
    joint = IndependentEffects(np.empty((0, 3)))
    found = joint.any_set(0.95)
    assert (len(found.members), found.coverage, found.reached) == (0, 0, False)
    assert joint.all_set(0.95).coverage == 1


def test_one_signal_is_covered_where_greedy_would_spread_over_two():
    spread = np.append(np.full(5, 0.06), np.full(140, 0.005))
    table = {(a, 145 + b): p / 80 for a, p in enumerate(spread) for b in range(80)}
    found = listed(table, 225).any_set(0.95)
    assert found.members.tolist() == list(range(145, 221))
