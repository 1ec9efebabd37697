"""Stored posteriors against sums over every subset."""

import itertools
import math

import numpy as np
import pandas as pd
from hypothesis import example, given, settings
from hypothesis import strategies as st
from pytest import approx

from tests.posteriors.asking import by, listing

NAMES = "ABCDE"
SUBSETS = [frozenset(row) for k in range(6) for row in itertools.combinations(NAMES, k)]
NUMBERS = itertools.count()
# C is in most, so greedy choice takes it first, and then needs A and B all the same.
GREEDY_FAILS = {frozenset(k): v for k, v in {"AC": 3, "BC": 3, "A": 2, "B": 2}.items()}
POSTERIORS = st.dictionaries(st.sampled_from(SUBSETS), st.integers(1, 9), min_size=2, max_size=9)
EVENTS = {"any": lambda causal, held: bool(causal & held), "all": frozenset.issubset}


def written(values):
    return {",".join(sorted(row)) or "NULL": value for row, value in values.items()}


def mass(posterior, target, held):
    return sum(p for row, p in posterior.items() if EVENTS[target](row, frozenset(held)))


@settings(max_examples=3)
@given(st.lists(POSTERIORS, min_size=20, max_size=20), st.sampled_from([0.5, 0.8, 0.95]))
@example([GREEDY_FAILS], 0.95)
def test_sets_and_coverage(caller, shares, level):
    name = f"x{next(NUMBERS)}"
    posteriors = {
        f"locus{index}": {row: share / sum(own.values()) for row, share in own.items()}
        for index, own in enumerate(shares)
    }
    tables = [listing(written(own), locus=locus) for locus, own in posteriors.items()]
    caller.store(name, pd.concat(tables))
    for target in EVENTS:
        found = caller.sets(name, target=target, level=level)
        assert len(found) == len(posteriors)
        for row in found:
            own = posteriors[row["locus"]]
            assert row["coverage"] == approx(mass(own, target, row["members"]))
            assert (row["p_any"] or 0) == approx(mass(own, "any", row["members"]))
            enough = [len(held) for held in SUBSETS if mass(own, target, held) >= level - 1e-9]
            assert row["reached"] == bool(enough)
            if row["minimal"] or (target == "any" and enough):
                assert (row["size"], row["minimal"]) == (min(enough), True)
    named = sorted(frozenset.union(*posteriors["locus0"]))[:2]
    for row in caller.coverage(name, *named):
        own = posteriors[row["locus"]]
        assert [row["p_any"], row["p_all"]] == approx([mass(own, t, named) for t in EVENTS])


COUNT_PRIORS = {
    "fixed:k=2": lambda k: k == 2,
    "uniform:min=0,max=3": lambda k: k <= 3,
    "counts:1=0.25,4=0.75": lambda k: {1: 1, 4: 3}.get(k, 0),
    "bernoulli:rho=0.3": lambda k: math.comb(5, k) * 0.3**k * 0.7 ** (5 - k),
    "finemap:max=3": lambda k: math.comb(5, k) * 0.25**k * (1 <= k <= 3),
    "beta-binomial:a=2,b=3": lambda k: math.comb(5, k) * math.gamma(k + 2) * math.gamma(8 - k),
}


def test_every_family_with_weights(local):
    name, weights = "x", dict(zip(NAMES, [3, 1, 4, 1, 9], strict=True))
    logs = np.random.default_rng(1).uniform(-3, 3, 31)
    log10_bf = dict(zip(SUBSETS, [0, *logs], strict=True))
    local.store(name, listing(written(log10_bf), "log10_bf"), prior="fixed:k=1")
    products = {row: math.prod(weights[member] for member in row) for row in SUBSETS}
    for index, (spec, of_count) in enumerate(COUNT_PRIORS.items()):
        prior = {
            row: of_count(len(row))
            / sum(map(of_count, range(6)))
            * products[row]
            / sum(p for other, p in products.items() if len(other) == len(row))
            for row in SUBSETS
        }
        total = sum(prior[row] * 10 ** log10_bf[row] for row in SUBSETS)
        local.reweight(name, prior=spec, weights=local.weights(weights), as_=f"{name}.{index}")
        listed = local.configurations(f"{name}.{index}")
        assert sum(row["prior"] for row in listed) == approx(1)
        assert {"NULL": 0} | by(listed, "configuration", "prior") == approx(written(prior))
        assert {"NULL": 0} | by(listed, "configuration", "probability") == approx(
            written({row: prior[row] * 10 ** log10_bf[row] / total for row in SUBSETS})
        )
        rows = local.prior(spec, candidates=5)
        assert sum(r["configurations"] * r["configuration_probability"] for r in rows) == approx(1)
