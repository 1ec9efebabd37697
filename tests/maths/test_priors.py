import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from registry.errors import RegistryError
from registry.maths.configurations import posterior
from registry.maths.count_priors import parse_prior
from registry.maths.priors import (
    check_within_count,
    explicit_inclusion_priors,
    inclusion_priors,
    log_configuration_priors,
)
from tests.maths.enumeration import as_configurations, subsets

WORKED = "counts:0=0.3,1=0.5,2=0.2"


def log_counts(spec, m):
    return parse_prior(spec).log_counts(m)


@pytest.mark.parametrize(
    ("spec", "m", "expected"),
    [
        ("fixed:k=2", 4, [0, 0, 1]),
        ("counts:2=1/3,0=2/3,9=0", 4, [2 / 3, 0, 1 / 3]),
        ("uniform:min=1,max=2", 4, [0, 0.5, 0.5]),
        ("bernoulli:rho=0.3", 4, stats.binom.pmf(range(5), 4, 0.3)),
        ("bernoulli:rho=1/m", 100_000, stats.binom.pmf(range(100_001), 100_000, 1e-5)),
        ("bernoulli:rho=0.5,min=1,max=2", 4, [0, 0.4, 0.6]),
        ("beta-binomial:a=0.5,b=7", 900, stats.betabinom.pmf(range(901), 900, 0.5, 7)),
        ("finemap:max=5", 95, [0, 0.58375, 0.29188, 0.09626, 0.02355, 0.00456]),
        ("finemap:max=5", 2, [0, 2 / 3, 1 / 3]),
        ("finemap:max=5", 1, [0, 1]),
    ],
)
def test_count_priors(spec, m, expected):
    np.testing.assert_allclose(np.exp(log_counts(spec, m)), expected, atol=6e-6)


def test_specifications_are_canonical_and_held_as_data():
    prior = parse_prior(" Bernoulli: max=05, rho=1/M, min=0")
    assert prior.spec == "bernoulli:rho=1/m,max=5"
    known = {key: value for key, value in prior.parameters().items() if value is not None}
    assert known == {"min_count": 0, "max_count": 5, "rho_per_candidate": True}
    assert parse_prior("counts:2=.20,1=.5,0=.3").spec == WORKED
    susie = parse_prior("susie:l=10")
    assert (susie.spec, susie.effects, susie.log_counts(50)) == ("susie:L=10", 10, None)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("sparse", "does not define a prior"),
        ("bernouli:rho=0.1", "Did you mean 'bernoulli'"),
        ("counts:0=0.5,1=0.4", "sum to 0.9"),
        ("counts:0=-0.5,1=1.5", "negative"),
        ("counts:1=0.5,01=0.5", "twice"),
        ("counts:1=nan", "needs a number"),
        ("counts:1=0.5,5=0.5", "candidates is 4"),
        ("uniform:min=0,max=5", "candidates is 4"),
        ("uniform:min=3,max=2", "min is above max"),
        ("bernoulli:p=0.1", "not p"),
        ("bernoulli:rho=1.2", "below 1"),
        ("bernoulli:rho=0.1,min=5", "candidates is 4"),
        ("beta-binomial:a=1", "lacks b"),
        ("beta-binomial:a=0,b=1", "above 0"),
        ("fixed:k=1.5", "must be a count"),
        ("finemap:max=0", "1 or more"),
        ("fixed:2", "name=number"),
    ],
)
def test_refusals(spec, message):
    with pytest.raises(RegistryError, match=message):
        log_counts(spec, 4)


def test_worked_example():
    rows = as_configurations(subsets(4)[:11])
    log10_bf = np.log10([1, 10, 5, 2, 1, 40, 20, 10, 10, 5, 2])
    log_prior = log_configuration_priors(log_counts(WORKED, 4), 4, rows)
    assert np.exp(log_prior[5:]) == pytest.approx(0.2 / 6)
    probability = posterior(log10_bf, log_prior)
    counts = rows.count_posterior(probability)
    assert counts == pytest.approx([0.055046, 0.412844, 0.532110], abs=1e-6)
    assert rows.pips(probability, 4)[0] == pytest.approx(0.657492, abs=1e-6)
    assert probability[5] / probability[1] == pytest.approx(1.066667, abs=1e-6)
    other = log_configuration_priors(log_counts("counts:0=0.1,1=0.2,2=0.7", 4), 4, rows)
    assert rows.pips(posterior(log10_bf, other), 4)[0] == pytest.approx(0.777280, abs=1e-6)


def test_posterior_of_huge_bayes_factors():
    assert posterior(np.array([942.0, 941, 0]), np.zeros(3)) == pytest.approx([10 / 11, 1 / 11, 0])
    with pytest.raises(RegistryError, match="no mass"):
        posterior(np.array([1.0]), np.array([-np.inf]))


@given(
    st.lists(st.sampled_from([0, 1e-90, 0.2, 1, 7, 1e90]), min_size=3, max_size=6).filter(
        lambda weights: np.count_nonzero(weights) >= 3
    ),
    st.sampled_from([WORKED, "fixed:k=3", "fixed:k=0", "finemap:max=3"]),
    st.booleans(),
)
def test_both_levels_match_enumeration(weights, spec, weighted):
    m, rows = len(weights), subsets(len(weights))
    counts = log_counts(spec, m)
    products = {row: math.prod(weights[i] if weighted else 1 for i in row) for row in rows}
    totals = [sum(p for row, p in products.items() if len(row) == k) for k in range(m + 1)]
    expected = np.array(
        [
            math.exp(counts[len(row)]) * p / totals[len(row)] if len(row) < len(counts) else 0
            for row, p in products.items()
        ]
    )
    configurations, given_weights = as_configurations(rows), np.array(weights) if weighted else None
    found = np.exp(log_configuration_priors(counts, m, configurations, given_weights))
    assert found == pytest.approx(expected)
    assert found.sum() == pytest.approx(1)
    inclusion = configurations.pips(expected, m)
    assert inclusion_priors(counts, m, given_weights) == pytest.approx(inclusion)


@pytest.mark.parametrize(("weights", "message"), [([1, 0, 0], "above 0"), ([1, -1, 1], "negative")])
def test_impossible_weights(weights, message):
    with pytest.raises(RegistryError, match=message):
        inclusion_priors(log_counts(WORKED, 3), 3, np.array(weights, float))


def test_explicit_tables():
    rows, q = as_configurations([(0,), (1,), (0, 2)]), np.array([0.8, 0.2, 1])
    check_within_count(rows, q)
    inclusion = explicit_inclusion_priors(log_counts(WORKED, 3), 3, rows, q)
    assert inclusion == pytest.approx([0.6, 0.1, 0.2])
    with pytest.raises(RegistryError, match="no configuration of that size"):
        explicit_inclusion_priors(log_counts("fixed:k=3", 3), 3, rows, q)
    with pytest.raises(RegistryError, match=r"sums to 0\.5 "):
        check_within_count(rows, q / 2)
    with pytest.raises(RegistryError, match="negative"):
        check_within_count(rows, np.array([1.2, -0.2, 1]))
