import itertools
import math

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from registry import RegistryError, RegistryWarning
from tests.helpers import pip_table, records, signal_table, store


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
        (pip_table({"rs1": 1.0}), {}, "b uses rsIDs.*--variants"),
        (pip_table({"1:100:A:G": 1.0}), {"build": "hg19"}, "GRCh37.*--chain"),
        (pip_table({"2:100:A:G": 1.0}), {}, "different regions"),
        (pip_table({"1:200:A:G": 1.0}), {}, "wrong --build"),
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


signals = st.lists(
    st.lists(st.sampled_from([0, 0, 1, 3, 7, 100]), min_size=6, max_size=6).filter(any),
    min_size=1,
    max_size=3,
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
