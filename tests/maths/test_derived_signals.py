from fractions import Fraction
from itertools import product

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from registry.maths.derived_signals import derive_signals
from scripts.check_derived_signals import reached_sets
from tests.maths.enumeration import as_configurations, subsets

M = 6
lists = st.dictionaries(st.sampled_from(subsets(M)), st.integers(0, 50), min_size=1, max_size=20)


def derived(posterior, m=M):
    found = derive_signals(as_configurations(posterior), np.array([*posterior.values()], float), m)
    return [dict(zip(s.variants.tolist(), s.probability.tolist(), strict=True)) for s in found]


def p_any(posterior, members):
    return sum(p for row, p in posterior.items() if set(row) & set(members))


def by_the_rule(posterior):
    """The rule as docs/priors.md words it, in exact fractions."""
    free, signals = [v for v in range(M) if p_any(posterior, [v])], []
    while free:
        signal, untried = {}, list(free)
        while untried:
            mass = p_any(posterior, signal)
            gains = {v: p_any(posterior, [*signal, v]) - mass for v in untried}
            untried.remove(best := max(untried, key=gains.get))
            shared = 1 - gains[best] / p_any(posterior, [best])
            if shared <= min(Fraction(1, 2), Fraction(3, 4) * mass):
                signal[best] = gains[best]
        free = [v for v in free if v not in signal]
        if sum(signal.values()) >= Fraction(1, 10):
            signals.append({v: float(p) for v, p in signal.items()})
    return signals


@given(counts=lists, shuffle=st.randoms(use_true_random=False))
def test_the_rule_in_any_row_order(counts, shuffle):
    posterior = {row: Fraction(count, 1000) for row, count in counts.items()}
    rows = list(posterior.items())
    shuffle.shuffle(rows)
    assert derived(posterior) == derived(dict(rows)) == by_the_rule(posterior)


@given(st.lists(st.floats(-8, 8), min_size=2**M, max_size=2**M))
def test_every_prefix_covers_the_probability_that_a_member_is_causal(logs):
    posterior = dict(zip(subsets(M), np.exp(logs) / np.exp(logs).sum(), strict=True))
    signals = derived(posterior)
    for signal in signals:
        ranked = sorted(signal, key=lambda variant: (-signal[variant], variant))
        for size in range(1, len(ranked) + 1):
            coverage = sum(signal[variant] for variant in ranked[:size])
            assert coverage == approx(p_any(posterior, ranked[:size]), abs=1e-12)
    assert len(set().union(*signals)) == sum(map(len, signals))


def test_two_diffuse_signals_do_not_mix():
    first, second = {0: 0.3, 1: 0.1, 2: 0.2, 3: 0.2, 4: 0.2}, {5: 0.29, 6: 0.28, 7: 0.22, 8: 0.21}
    posterior = {(a, b): first[a] * second[b] for a, b in product(first, second)}
    assert derived(posterior, 9) == [approx(first), approx(second)]


def test_two_weak_signals_do_not_merge():
    posterior = {(): 0.6 * 0.7, (0,): 0.4 * 0.7, (1,): 0.6 * 0.3, (0, 1): 0.4 * 0.3}
    assert derived(posterior) == [approx({0: 0.4}), approx({1: 0.3})]


def test_sets_hold_a_causal_variant_as_often_as_they_state():
    sets = reached_sets(loci=200, seed=2)
    assert len(sets) > 150
    assert sets["holds_one"].mean() == approx(sets["stated"].mean(), abs=0.03)
