import itertools
import math
import statistics

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from registry import RegistryError, RegistryWarning
from tests.helpers import cli, pip_table, records, signal_table, store
from tests.shared_data import data_path


def at(*positions):
    return [f"1:{position}:A:G" for position in positions]


def test_three_analyses_of_one_signal(registry):
    store(registry, "joint", [0.55, 0.32, 0.09, 0.03, 0.01], ancestry="EUR,AFR")
    store(registry, "A", [0.72, 0.18, 0.06, 0.03, 0.01])
    store(registry, "B", [0.25, 0.22, 0.21, 0.18, 0.14], ancestry="AFR")
    found = registry.compare("joint", "A", "B")
    assert records(found, "analysis_a", "analysis_b", "size_a", "size_b", "match", "differs") == [
        ("joint", "A", 3, 3, "matched", "ancestry"),
        ("joint", "B", 3, 5, "matched", "ancestry"),
    ]
    assert [*found.coverage_a, *found.coverage_b] == pytest.approx([0.96, 0.96, 0.96, 1])
    assert [list(found[name][1]) for name in ("shared", "only_a", "only_b")] == [
        ["V1", "V2", "V3"],
        [],
        ["V4", "V5"],
    ]
    assert (found.jaccard[1], found.size_ratio[1]) == (0.6, 0.6)


def test_two_single_results_that_disagree_are_still_paired(registry):
    store(registry, "a", [1.0, 0.0])
    store(registry, "b", [0.0, 1.0])
    assert records(registry.compare("a", "b"), "match", "similarity", "jaccard") == [
        ("discordant", 0, 0)
    ]


def test_one_wide_window_meets_two_narrow_ones(registry):
    left, right = (
        dict(zip(at(1, 2), [0.97, 0.03], strict=True)),
        dict(zip(at(8, 9), [0.5, 0.5], strict=True)),
    )
    store(registry, "wide", signal_table(right, left, locus="both"))
    store(
        registry,
        "narrow",
        pd.concat([pip_table(left, locus="left"), pip_table(right, locus="right")]),
    )
    found = registry.compare("wide", "narrow")
    assert records(
        found, "locus", "locus_b", "signal_a", "target_a", "target_b", "candidates_shared"
    ) == [
        ("both", "right", 1, "signal", "single", 2),
        ("both", "left", 2, "signal", "single", 2),
    ]
    assert records(
        registry.compare("narrow", "wide", locus="left"), "locus", "signal_b", "match"
    ) == [("left", 2, "matched")]


def test_a_locus_that_only_one_analysis_has_is_kept(registry):
    store(
        registry,
        "a",
        pd.concat([pip_table({at(1)[0]: 1.0}, locus="x"), pip_table({at(5)[0]: 1.0}, locus="y")]),
    )
    store(
        registry,
        "b",
        pd.concat([pip_table({at(1)[0]: 1.0}, locus="p"), pip_table({at(9)[0]: 1.0}, locus="q")]),
    )
    assert records(registry.compare("a", "b"), "locus", "locus_a", "locus_b", "match") == [
        ("x", "x", "p", "matched"),
        ("y", "y", None, "only_a"),
        ("q", None, "q", "only_b"),
    ]
    assert records(registry.compare("a", "b", locus="q"), "locus", "match") == [("q", "only_b")]


def test_a_set_that_shrank_by_dropping_candidates_is_shown_as_such(registry):
    store(registry, "all", [0.2] * 5)
    store(registry, "few", [0.5, 0.5])
    with pytest.warns(RegistryWarning, match="under half their mass"):
        (row,) = registry.compare("few", "all").itertuples()
    assert (row.size_ratio, row.size_ratio_shared, row.differs) == (0.4, 1, "candidates")
    assert (row.shared_mass_a, row.shared_mass_b) == pytest.approx((1, 0.4))
    (row,) = registry.compare("few", "all", shared_candidates=True).itertuples()
    assert (row.size_b, row.coverage_b, row.similarity) == pytest.approx((2, 1, 1))
    assert list(row.shared) == ["V1", "V2"]


def test_an_unreached_set_has_no_size_ratio(registry):
    store(registry, "a", [0.9, 0.1])
    store(registry, "b", [0.5, 0.1])
    assert records(registry.compare("a", "b"), "match", "size_ratio", "flags_b") == [
        ("matched", None, "unreached")
    ]


def test_a_joint_fit_is_not_independent_of_what_it_includes(registry):
    store(registry, "eur", [1.0])
    store(registry, "joint", [1.0], ancestry="EUR,AFR", includes="eur")
    with pytest.warns(RegistryWarning, match="joint includes the samples of eur"):
        assert registry.compare("eur", "joint").shared_samples[0]


@pytest.mark.parametrize(
    ("table", "options", "cause"),
    [
        (pip_table({"rs1": 1.0}), {}, "b uses rsIDs.*`variants`"),
        (pip_table({"1:100:A:G": 1.0}), {"build": "hg19"}, "GRCh37.*`chain`"),
        (pip_table({"2:100:A:G": 1.0}), {}, "different regions"),
        (pip_table({"1:200:A:G": 1.0}), {}, "wrong `build`"),
    ],
)
def test_analyses_with_nothing_in_common_get_the_likely_cause(registry, table, options, cause):
    store(registry, "a", {"1:100:A:G": 1.0})
    store(registry, "b", table, **options)
    for ask in (registry.compare, registry.shifts):
        with pytest.raises(RegistryError, match=cause):
            ask("a", "b")


def test_analyses_of_many_traits_meet_within_a_trait(registry):
    for name, flip in (("a", 1), ("b", -1)):
        pips = [dict(zip(at(1, 2), pair[::flip], strict=True)) for pair in ([0.9, 0.1], [0.6, 0.4])]
        store(
            registry,
            name,
            pd.concat(pip_table(p, locus="x", trait=t) for p, t in zip(pips, "GH", strict=True)),
        )
    store(registry, "gwas", dict(zip(at(1, 2), [0.5, 0.5], strict=True)))
    found = registry.compare("a", "b")
    assert list(found.trait) == ["G", "H"]
    assert list(found.similarity) == pytest.approx([0.6, 2 * math.sqrt(0.24)])
    assert records(registry.shifts("a", "b", trait="g"), "pip_a", "pip_b") == [
        (0.9, 0.1),
        (0.1, 0.9),
    ]
    assert sorted(registry.shifts("gwas", "a").trait) == ["G", "G", "H", "H"]
    assert records(registry.compare("gwas", "a"), "trait", "match") == [
        ("G", "matched"),
        ("H", "matched"),
    ]


def set_of(weights):
    order = sorted(range(len(weights)), key=lambda place: -weights[place])
    before = itertools.accumulate((weights[place] for place in order), initial=0)
    needed = (0.95 - 1e-9) * sum(weights)
    return frozenset(place for place, mass in zip(order, before, strict=False) if mass < needed)


signals = st.lists(
    st.lists(st.sampled_from([0, 0, 1, 3, 7, 100]), min_size=6, max_size=6).filter(any),
    min_size=1,
    max_size=3,
    # A signal with the set of another would be stored as its duplicate.
    unique_by=set_of,
)


@settings(max_examples=12)
@given(a=signals, b=signals, offset=st.integers(0, 3))
def test_signals_pair_as_a_search_of_all_pairings_would(registry, a, b, offset):
    a, b = (
        [
            dict(zip(at(*range(start, start + 6)), (w / sum(own) for w in own), strict=True))
            for own in side
        ]
        for side, start in ((a, 1), (b, 1 + offset))
    )
    store(registry, "a", signal_table(*a), replace=True)
    store(registry, "b", signal_table(*b), replace=True)

    def similarity(one, other):
        total = sum(math.sqrt(p * other.get(variant, 0)) for variant, p in one.items())
        return total if total >= 0.1 else 0

    best = max(
        sum(map(similarity, a, order)) for order in itertools.permutations([*b, {}, {}], len(a))
    )
    found = registry.compare("a", "b")
    assert found.similarity.sum() == pytest.approx(best)
    assert sorted(found.signal_a.dropna()) == list(range(1, len(a) + 1))
    assert sorted(found.signal_b.dropna()) == list(range(1, len(b) + 1))

    def size_on(one, other):
        kept = sorted((p for variant, p in one.items() if variant in other), reverse=True)
        return 1 + sum(total < (0.95 - 1e-9) * sum(kept) for total in itertools.accumulate(kept))

    for row in found.dropna(subset="similarity").itertuples():
        one, other = a[row.signal_a - 1], b[row.signal_b - 1]
        assert row.similarity == pytest.approx(similarity(one, other))
        assert row.size_ratio_shared == pytest.approx(size_on(one, other) / size_on(other, one))


def test_impure_signals_never_pair(study):
    """SuShiE gives the purity of the effects that it discards; susieR only discards them."""
    found = study.compare("joint", "joint@1", "afr", all_signals=True)
    impure = found[found.flags_a.str.contains("low_purity", na=False)]
    assert len(impure) == 2 * 43 and set(impure.match) == {"only_a"}
    found = study.compare("afr", "afr@1", all_signals=True)
    assert [(found.match == kind).sum() for kind in ("matched", "only_a")] == [10, 36]


def test_members_have_both_probabilities(registry, db):
    store(registry, "a", signal_table({"V1": 0.6, "V2": 0.3, "V3": 0.09, "V4": 0.01}))
    store(registry, "b", signal_table({"V1": 0.5, "V2": 0.02, "V4": 0.48}))
    columns = ("variant", "membership", "probability_a", "probability_b", "status_b")
    assert records(registry.compare("a", "b", members=True), *columns) == [
        ("V1", "shared", 0.6, 0.5, "analysed"),
        ("V2", "only_a", 0.3, 0.02, "analysed"),
        ("V3", "only_a", 0.09, None, "not_analysed"),
        ("V4", "only_b", 0.01, 0.48, "analysed"),
    ]
    found = registry.compare("a", "b", members=True, shared_candidates=True)
    assert list(found.variant) == ["V1", "V2", "V4"]
    assert list(found.probability_a) == pytest.approx([0.6 / 0.91, 0.3 / 0.91, 0.01 / 0.91])
    assert records(registry.compare("a", "b"), "n_shared", "n_only_a", "n_only_b") == [(1, 2, 1)]
    shown = cli("compare", "a", "b", db=db).stdout
    assert shown.count("V1") == 2 and "n_only" in shown


def test_a_locus_wide_set_meets_the_union_of_the_others_once(registry):
    others = dict.fromkeys(["rs2", "rs8", "rs9", "rs11"], 0.0)
    own = [{"rs2": 1.0}, {"rs8": 0.5, "rs9": 0.5}]
    store(registry, "two", signal_table(*(others | signal for signal in own)))
    store(registry, "three", signal_table(*(others | signal for signal in [*own, {"rs11": 1.0}])))
    store(registry, "wide", data_path("tools/mscaviar"))
    columns = ("match", "signal_a", "sets_a", "size_a", "size_b", "n_shared", "no_ratio")
    assert records(registry.compare("two", "wide"), *columns) == [
        ("locus_wide", None, 2, 3, 3, 3, "unknown_level")
    ]
    (row,) = registry.compare("wide", "three").itertuples()
    assert (row.size_b, row.sets_b, list(row.only_b)) == (4, 3, ["rs11"])
    counts = ("matched", "locus_wide", "no_verdict", "smaller", "gained", "lost")
    assert records(registry.summary("wide", against="three"), *counts)[1] == (1, 1, 1, 0, 0, 0)
    found = registry.signals("wide", "two")
    assert records(found, "status_wide", "status_two") == [("locus_wide", "found")] * 2


@pytest.mark.parametrize(
    ("levels", "reason"), [((None, None), "unknown_level"), ((0.95, 0.99), "different_levels")]
)
def test_sets_of_unknown_or_different_levels_get_no_verdict(registry, levels, reason):
    for name, level in zip(("cs95", "cs99"), levels, strict=True):
        store(registry, name, data_path(f"comparisons/eur_{name}.tsv"), level=level)
    with pytest.warns(RegistryWarning, match="14 pair.* no size ratio"):
        found = registry.compare("cs95", "cs99")
    assert set(records(found, "level_a", "level_b", "size_ratio", "no_ratio")) == {
        (*levels, None, reason)
    }
    columns = ("level", "matched", "smaller", "no_verdict", "median_ratio")
    row = records(registry.summary("cs95", against="cs99"), *columns)[1]
    assert row == (levels[0], 14, 0, 14, None)


def test_reported_sets_of_one_known_level_get_a_ratio(registry):
    for name, sets in (("a", ["1", None, None]), ("b", ["1", "1", None])):
        store(registry, name, pip_table([0.9, 0.1, 0.0], set=sets), model="multi", level=0.9)
    assert records(registry.compare("a", "b"), "size_ratio", "no_ratio") == [(0.5, None)]


def test_regions_that_overlap_without_their_variants_point_to_the_build(registry):
    fits = sorted(data_path("study/susie").glob("*.EUR.rds"))
    registry.import_results(fits, analysis="eur", ancestry="EUR", build="GRCh38")
    store(registry, "afr", data_path("comparisons/afr-wrong-build.tsv.gz"), ancestry="AFR")
    for ask in (
        registry.compare,
        registry.shifts,
        registry.signals,
        lambda a, b: registry.summary(b, against=a),
        lambda a, b: registry.summary(b, against=a, bins=True),
    ):
        with pytest.warns(RegistryWarning, match="overlap but almost none.*not be on GRCh38"):
            ask("eur", "afr")


def test_ancestries_of_one_build_are_not_doubted(study, recwarn):
    study.compare("eur", "afr", "eas")
    study.shifts("afr", "eas")
    assert not [one for one in recwarn if "build" in str(one.message)]


def test_the_same_results_from_the_same_files_share_samples(registry, tmp_path):
    both = pd.concat(
        pip_table({"V1": pip, "V2": 1 - pip}, analysis=name)
        for name, pip in (("x", 0.9), ("y", 0.8))
    )
    both.to_csv(file := tmp_path / "two.tsv", sep="\t", index=False)
    for name in ("first", "again"):
        store(registry, name, file, model="single")
    with pytest.warns(RegistryWarning, match="same results from the same files"):
        found = registry.compare("first.x", "again.x", "first.y", "again.y")
    assert records(found.assign(given=found.p_same.notna()), "shared_samples", "given") == [
        (True, False),
        (None, True),
        (None, True),
    ]
    assert registry.overlaps().shared_samples.sum() == 2


def test_a_reweighting_to_the_same_prior_changes_no_signal(registry):
    store(registry, "parent", data_path("tools/finemap"))
    registry.reweight("parent", registry.loci("parent").prior[0], "child")
    for conditioned in (False, True):
        found = registry.compare("parent", "child", shared_candidates=conditioned)
        columns = ("target_a", "target_b", "match", "jaccard", "size_ratio_shared")
        assert records(found, *columns) == [("signal", "signal", "matched", 1, 1)] * 2
    counts = records(registry.summary("child", against="parent"), "signals", "equal", "gained")
    assert counts == [(2, None, None), (2, 2, 0)]


@settings(max_examples=4)
@given(a=signals, b=signals, offset=st.integers(0, 3), prior=st.sampled_from([0.05, 0.5]))
def test_p_same_is_bayes_rule_over_every_two_variants(registry, a, b, offset, prior):
    """The signal of a puts some of its mass on no variant, which must not count against it."""
    a, b = (
        {variant: w / sum(side[0]) for variant, w in zip(variants, side[0], strict=True)}
        for side, variants in ((a, at(*range(1, 7))), (b, at(*range(1 + offset, 7 + offset))))
    )
    store(registry, "a", signal_table({v: p * 0.995 for v, p in a.items()}), replace=True)
    store(registry, "b", signal_table(b), replace=True)
    same = [a[v] * b[w] for v in a for w in b if v == w]
    distinct = [a[v] * b[w] for v in a for w in b if v != w]
    weights = prior * statistics.mean(same), (1 - prior) * statistics.mean(distinct)
    (found,) = registry.compare(
        "a", "b", min_similarity=0, prior_same=prior
    ).p_same.dropna().tolist() or [0]
    assert found == pytest.approx(weights[0] / sum(weights))
    assert all(p == pytest.approx(found) for p in registry.overlaps(prior_same=prior).p_same)


def test_p_same_needs_the_candidates_and_a_prior(registry):
    store(registry, "whole", [0.9, 0.1, 0.0])
    store(registry, "members", [0.9, 0.1], candidates=500)
    assert registry.compare("whole", "members").p_same.isna().all()
    assert registry.overlaps().p_same.isna().all()
    with pytest.raises(RegistryError, match="`prior_same` is 1"):
        registry.compare("whole", "members", prior_same=1)


def test_samples_stay_shared_at_any_remove(registry):
    store(registry, "eur", signal_table({"V1": 0.9, "V2": 0.1}))
    store(registry, "joint", signal_table({"V1": 0.8, "V2": 0.2}), includes="eur")
    store(registry, "meta", signal_table({"V1": 0.7, "V2": 0.3}), includes="joint")
    store(registry, "other", signal_table({"V1": 0.6, "V2": 0.4}))
    for parent, child, weight in (("eur", "child", 2), ("child", "grandchild", 3)):
        weights = pd.DataFrame({"variant": ["V1", "V2"], "weight": [1, weight]})
        registry.reweight(parent, as_=child, weights=weights)
    found = registry.compare(["grandchild", "eur", "meta", "other"])
    assert records(found.assign(given=found.p_same.notna()), "shared_samples", "given") == [
        (True, False),
        (True, False),
        (None, True),
    ]


def test_the_residue_of_a_private_signal_is_not_paired_on_shared_candidates(registry):
    store(registry, "afr", signal_table({"V1": 1e-10, "V2": 1e-10, "private": 1 - 2e-10}))
    store(registry, "joint", signal_table({"V1": 0.6, "V2": 0.4}))
    found = registry.compare("afr", "joint", shared_candidates=True)
    assert list(found.match) == ["only_a", "only_b"]
