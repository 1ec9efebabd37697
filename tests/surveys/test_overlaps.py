import itertools
import math

import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from registry import Registry
from registry.errors import RegistryError, RegistryWarning
from registry.queries.surveys import stored_sets
from tests.helpers import pip_table, records, signal_table, store

PAIR = ("analysis_a", "analysis_b")


def normalised(weights):
    return {pos: weight / sum(weights.values()) for pos, weight in weights.items()}


a_signal = st.dictionaries(st.integers(1, 6), st.sampled_from([1, 1, 2, 30, 900]), min_size=1)
# By trait, stretch of genome and whether the alleles are swapped.
an_analysis = st.dictionaries(
    st.tuples(st.sampled_from("xy"), st.sampled_from([0, 100])),
    st.tuples(
        st.booleans(),
        st.lists(
            a_signal.map(normalised),
            min_size=1,
            max_size=2,
            unique_by=lambda own: frozenset(members(own, 0.95)),
        ),
    ),
    min_size=1,
)


def members(probabilities, level):
    chosen, mass = set(), 0
    for pos in sorted(probabilities, key=lambda pos: (-probabilities[pos], pos)):
        if mass < level - 1e-9:
            chosen.add(pos)
        mass += probabilities[pos]
    return chosen


def double_loop(analyses, level):
    signals = [
        ((name, trait, f"L{start}", number), start, own, set().union(*signals))
        for name, results in analyses.items()
        for (trait, start), (_, signals) in results.items()
        for number, own in enumerate(signals, 1)
    ]
    pairs = {}
    for (key_a, start_a, a, all_a), (key_b, start_b, b, all_b) in itertools.permutations(
        signals, 2
    ):
        shared = members(a, level) & members(b, level)
        if shared and start_a == start_b and key_a[:2] != key_b[:2]:
            products = [a[pos] * b[pos] for pos in a if pos in b]
            pairs[key_a, key_b] = [
                len(shared),
                sum(map(math.sqrt, products)),
                sum(products),
                sum(a[pos] for pos in a if pos in all_b),
                sum(b[pos] for pos in b if pos in all_a),
                len(members(a, level)),
            ]
    return pairs


@settings(max_examples=5)
@given(st.lists(an_analysis, min_size=2, max_size=3))
def test_overlaps_equal_a_double_loop(locations, engine, monkeypatch, drawn):
    monkeypatch.setattr(stored_sets, "_VARIANTS_AT_ONCE", 4)
    registry, analyses = Registry(locations.empty(engine)), dict(zip("pqr", drawn, strict=False))
    tables = [
        signal_table(
            *(
                {f"1:{start + pos}:{'G:A' if swap else 'A:G'}": p for pos, p in s.items()}
                for s in own
            ),
            analysis=name,
            trait=trait,
            locus=f"L{start}",
        )
        for name, results in analyses.items()
        for (trait, start), (swap, own) in results.items()
    ]
    store(registry, "t", pd.concat(tables))
    values = ("n_shared", "similarity", "clpp", "shared_mass_a", "shared_mass_b", "size_a")
    for level, named in ((0.95, ""), (0.6, "q"), (0.999, "q")):
        found = registry.overlaps([f"t.{name}" for name in named], level=level)
        keys = [
            [
                (name[2:], *rest)
                for name, *rest in records(
                    found, *(f"{c}_{side}" for c in ("analysis", "trait", "locus", "signal"))
                )
            ]
            for side in "ab"
        ]
        wanted = double_loop(analyses, level)
        involved = {
            frozenset(pair) for pair in wanted if not named or named in (pair[0][0], pair[1][0])
        }
        ours = list(zip(*keys, strict=True))
        assert set(map(frozenset, ours)) == involved and len(ours) == len(involved)
        for pair, row in zip(ours, records(found, *values), strict=True):
            assert row == pytest.approx(wanted[pair], abs=1e-9)
            assert not named or pair[0][0] == named


def with_bayes_factors(registry, name, log_bfs, **options):
    table = pd.DataFrame({"variant": [f"1:{pos}:A:G" for pos in log_bfs], "lnbf": log_bfs.values()})
    store(registry, name, table, model="single", columns={"log_bf": "lnbf"}, **options)


@settings(max_examples=8)
@given(st.lists(st.tuples(a_signal, st.sampled_from([0.9, 0.992, 1])), min_size=2, max_size=5))
@example([({1: 900, 2: 30}, 0.992), ({1: 900, 2: 1}, 1), ({1: 2, 2: 1}, 0.9), ({2: 1}, 0.992)])
def test_lists_of_members_equal_a_double_loop(locations, engine, drawn):
    """Some lists are wholly in the stored ranks, and some run on past them."""
    registry = Registry(locations.empty(engine))
    signals = {
        f"s{n}": {pos: mass * p for pos, p in normalised(weights).items()}
        for n, (weights, mass) in enumerate(drawn)
    }
    tables = (
        signal_table({f"1:{pos}:A:G": p for pos, p in own.items()}, analysis=name)
        for name, own in signals.items()
    )
    store(registry, "t", pd.concat(tables), candidates=50)
    pairs = double_loop({n: {("x", 0): (False, [own])} for n, own in signals.items()}, 0.95)
    found = records(registry.overlaps(), *PAIR, "n_shared", "similarity", "clpp")
    assert {(a[2:], b[2:]): values for a, b, *values in found} == {
        (a[0], b[0]): pytest.approx(values[:3]) for (a, b), values in pairs.items() if a < b
    }


def test_bayes_factors_beyond_a_double(registry):
    with_bayes_factors(registry, "a", {1: 2000.0, 2: 2000.0, 3: -900.0, 4: 1250.0})
    with_bayes_factors(registry, "b", {1: 3000.0, 2: 3000.0, 3: 0.0, 4: 2600.0})
    (row,) = registry.overlaps().itertuples()
    # Two ways to be distinct, and two to be shared, with equal Bayes factors.
    assert row.h4 == pytest.approx(5e-6 / (5e-6 + 1e-8), abs=1e-12)
    assert (row.h0, row.h1, row.h2, row.h3) == pytest.approx((0, 0, 0, 1 - row.h4), abs=1e-12)


def test_one_shared_candidate_rules_out_two_variants(registry):
    with_bayes_factors(registry, "a", {1: 9.0, 2: 8.0})
    with_bayes_factors(registry, "b", {1: 7.0, 3: 7.0})
    weights = [1, 1e-4 * math.exp(9), 1e-4 * math.exp(7), 0, 5e-6 * math.exp(16)]
    (row,) = records(registry.overlaps(), "h0", "h1", "h2", "h3", "h4")
    assert row == pytest.approx([weight / sum(weights) for weight in weights])


def test_shared_samples_and_missing_bayes_factors_get_no_posteriors(registry):
    with_bayes_factors(registry, "part", {1: 9.0, 2: 8.0})
    with_bayes_factors(registry, "other", {1: 9.0, 2: 8.0})
    with_bayes_factors(registry, "meta", {1: 19.0, 2: 18.0}, includes="part")
    store(registry, "plain", {"1:1:A:G": 0.5, "1:2:A:G": 0.5})
    found = registry.overlaps("part").assign(given=lambda rows: rows.h4.notna())
    assert records(found, "analysis_b", "given", "shared_samples") == [
        ("other", True, None),
        ("meta", False, True),
        ("plain", False, None),
    ]


def test_builds_do_not_meet_and_rsids_meet_each_once(registry):
    table = pip_table({"1:5:A:G": 1.0}, rsid="rs5")
    for name, build in (("old", "GRCh37"), ("new", "GRCh38"), ("newer", "GRCh38")):
        store(registry, name, table, build=build)
    store(registry, "old_rs", {"rs5": 1.0}, build="GRCh37")
    for name in ("x", "y"):
        store(registry, name, {"rs5": 1.0}, build=None)
    wanted = [("old", "old_rs"), ("new", "newer"), ("x", "y")]
    wanted += itertools.product(("old", "new", "newer", "old_rs"), "xy")
    assert sorted(records(registry.overlaps(), *PAIR)) == sorted(wanted)
    assert sorted(registry.overlaps("new").analysis_b) == ["newer", "x", "y"]
    assert sorted(registry.overlaps("x").analysis_b) == ["new", "newer", "old", "old_rs", "y"]


def test_both_allele_orders_match_exactly(registry):
    store(registry, "both", {"1:5:A:G": 0.99, "1:5:G:A": 0.01})
    store(registry, "same", {"1:5:A:G": 1.0})
    store(registry, "swapped", {"1:5:G:A": 1.0})
    assert records(registry.overlaps("same"), "analysis_b", "clpp") == [
        ("both", 0.99),
        ("swapped", 1),
    ]
    assert list(registry.overlaps("swapped").analysis_b) == ["same"]


def test_sets_that_are_no_signals_overlap_by_members(registry):
    store(registry, "signal", {"V1": 0.6, "V2": 0.4, "V3": 0.0})
    reported = pip_table({"V1": 0.9, "V2": 0.1, "V3": 0.8, "V4": 0.0}, set=["1", "1", "2", None])
    store(registry, "reported", reported, model="multi")
    columns = (*PAIR, "n_shared", "similarity", "shared_mass_a")
    assert records(registry.overlaps(), *columns) == [("signal", "reported", 2, None, 1)]
    assert records(registry.overlaps(level=0.5), "signal_b", "size_a") == [(1, 1)]


def test_derived_signals_overlap_as_compare_pairs_them(registry):
    store(registry, "signal", {"V1": 0.6, "V2": 0.4, "V3": 0.0, "V4": 0.0})
    listed = pd.DataFrame({"configuration": ["V3,V1", "V3,V2"], "probability": [0.7, 0.3]})
    store(registry, "listed", listed)
    columns = ("signal_b", "n_shared", "similarity", "p_same", "shared_mass_a", "shared_mass_b")
    for level in (0.95, 0.5, 0.999):
        (row,) = records(registry.overlaps(level=level), *columns)
        pair = registry.compare("signal", "listed", level=level).dropna(subset="similarity")
        assert row == pytest.approx(records(pair, *columns)[0])
        assert row[2] == pytest.approx(math.sqrt(0.42) + math.sqrt(0.12))


def test_a_joint_fit_against_its_own_ancestry_gets_a_note(registry):
    with_bayes_factors(registry, "eur", {1: 9.0, 2: 8.0})
    with_bayes_factors(registry, "joint", {1: 19.0, 2: 18.0}, ancestry="EUR,AFR")
    for ask in (registry.overlaps, registry.compare):
        with pytest.warns(RegistryWarning, match="joint is a joint fit.*perhaps eur"):
            ask("eur", "joint")


def test_members_only_files_leave_the_shared_mass_unknown(registry):
    store(registry, "whole", {"V1": 0.5, "V2": 0.5})
    store(registry, "cut", {"V1": 0.6, "V3": 0.3})
    columns = ("shared_mass_a", "shared_mass_b", "flags_b")
    assert records(registry.overlaps(), *columns) == [(None, 0.6, "unreached")]


def test_only_current_versions_are_partners(registry):
    store(registry, "a", {"V1": 1.0})
    store(registry, "b", {"V1": 1.0})
    store(registry, "a", {"V2": 1.0}, replace=True)
    assert registry.overlaps().empty and registry.overlaps("b").empty
    assert records(registry.overlaps("a@1"), *PAIR) == [("a@1", "b")]


def test_an_empty_registry_and_bad_priors(registry):
    assert registry.overlaps().empty and "h4" in registry.overlaps()
    assert registry.summary().empty
    with pytest.raises(RegistryError, match="`p12` is 0"):
        registry.overlaps(p12=0)


def test_an_unreached_set_keeps_its_least_members_beyond_the_stored_ranks(registry):
    for name in "ab":
        store(registry, name, signal_table({"1:1:A:G": 0.9, "1:2:A:G": 1e-200}))
    found = registry.overlaps(level=0.999)
    assert records(found, "size_a", "size_b", "n_shared") == [(2, 2, 2)]
    assert list(found.clpp) == [0.9 * 0.9]
