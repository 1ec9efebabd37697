import itertools

import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from registry.errors import RegistryError, RegistryWarning
from tests.helpers import pip_table, records, signal_table, store
from tests.shared_data import data_path


def test_a_chain_never_merges_two_signals_of_one_result(registry):
    store(registry, "a", signal_table({"V1": 1.0}, {"V4": 1.0}))
    store(registry, "b", signal_table({"V1": 0.6, "V2": 0.4, "V4": 0.0}))
    store(registry, "c", signal_table({"V1": 0.0, "V2": 0.3, "V4": 0.7}))
    columns = ("label", "signal_a", "signal_b", "signal_c", "resembles_b", "resembles_c")
    assert records(registry.signals("a", "b", "c"), *columns) == [
        ("V1", 1, 1, None, None, "V4"),
        ("V4", 2, None, 1, "V1", None),
    ]


def test_a_signal_in_two_windows_is_one_row(registry):
    pips = {"1:5:A:G": 0.9, "1:6:A:G": 0.1}
    store(registry, "wide", pip_table(pips))
    windows = (
        pip_table(pips | {f"1:{pos}:A:G": 0.0}, locus=w) for w, pos in (("w1", 4), ("w2", 30))
    )
    store(registry, "tiled", pd.concat(windows))
    assert records(registry.signals("wide", "tiled"), "label", "n_found") == [("1:5:A:G", 2)]
    assert records(registry.summary("tiled"), "signals", "pip_above_50") == [(1, 1)]
    assert registry.summary("tiled", against="wide", bins=True).variants.sum() == 4
    assert registry.overlaps().analysis_a.tolist() == ["wide"]
    counts = records(registry.summary("tiled", against="wide"), "matched", "gained", "lost")
    assert counts[1] == (1, 0, 0)
    store(registry, "other", {"1:5:A:G": 0.0, "1:6:A:G": 0.0, "1:7:A:G": 1.0})
    assert list(registry.signals("tiled", "other", locus="w2").status_tiled) == ["found"]


def test_traits_keep_their_own_rows(registry):
    genes = pd.concat([pip_table({"1:5:A:G": 1.0}, trait=name) for name in ("G1", "G2")])
    store(registry, "liver", genes)
    store(registry, "blood", genes)
    assert records(registry.signals("liver", "blood"), "label", "trait", "n_found") == [
        ("1:5:A:G", "G1", 2),
        ("1:5:A:G#2", "G2", 2),
    ]


def test_the_leads_statistics_are_for_the_allele_shown(registry):
    store(registry, "a", {"1:5:A:G": 1.0, "1:9:A:G": 0.0})
    swapped = pip_table({"1:5:G:A": 0.001, "1:9:A:G": 0.999}, z=[-1.5, 6], frequency=[0.98, 0.3])
    store(registry, "b", swapped)
    store(registry, "far", {"2:5:A:G": 1.0})
    store(registry, "cut", {"1:9:A:G": 0.96})
    found = registry.signals("a", "b", "far", "cut").iloc[0]
    assert (found.label, found.status_b, found.pip_b, found.z_b) == (
        "1:5:A:G",
        "not_found",
        0.001,
        1.5,
    )
    assert found.frequency_b == pytest.approx(0.02)
    assert (found.status_far, found.status_cut) == ("not_analysed", "not_listed")


def test_the_best_discarded_effect_is_the_most_similar(study):
    found = study.signals("afr", "joint")
    found = found[found.status_afr.eq("not_found") & found.discarded_afr.notna()]
    assert len(found) > 1
    rows = study.sql("select * from signal_probabilities where analysis in ('afr', 'joint')")
    for row in found.itertuples():
        here = rows[rows.locus == row.locus]
        own = here[(here.analysis == "joint") & (here.signal == row.signal_joint)]
        both = here[(here.analysis == "afr") & here.discarded.notna()].merge(own, on="variant")
        scores = ((both.probability_x * both.probability_y) ** 0.5).groupby(both.signal_x).sum()
        assert row.discarded_similarity_afr == pytest.approx(scores.max(), abs=1e-9)
        assert scores[row.discarded_afr] == pytest.approx(scores.max(), abs=1e-9)


def test_analyses_with_no_signal_give_no_rows(registry):
    for label in ("EUR", "AFR"):
        store(registry, label, data_path(f"study/susie/locus04.{label}.rds"), ancestry=label)
    assert registry.signals("EUR", "AFR").empty and registry.overlaps("EUR").empty
    assert records(registry.summary("AFR", against="EUR"), "signals", "matched") == [
        (0, None),
        (0, 0),
    ]


def test_what_cannot_be_surveyed_is_refused_or_left_empty(registry):
    store(registry, "a", {"1:5:A:G": 1.0})
    store(registry, "b", {"1:5:A:G": 0.5, "1:6:A:G": 0.5})
    store(registry, "old", {"1:5:A:G": 1.0}, build="GRCh37")
    store(registry, "far", {"2:5:A:G": 1.0})
    store(registry, "marginal", {"1:5:A:G": 0.92, "1:6:A:G": 0.9}, model="multi")
    store(registry, "cut", {"1:5:A:G": 0.7})
    for others, problem in {
        (): "at least two",
        ("old",): "different builds",
        ("far",): "no variant in common",
        ("marginal",): "no credible sets",
    }.items():
        with pytest.raises(RegistryError, match=problem):
            registry.signals("a", *others)
    with pytest.raises(RegistryError, match="add `against`"):
        registry.summary(bins=True)
    with pytest.raises(RegistryError, match="different builds"):
        registry.summary("old", against="a")
    with pytest.warns(RegistryWarning, match="old is not compared"):
        found = registry.summary(against="a").set_index("analysis")
    assert records(found.loc[["b", "old"]], "larger", "median_ratio") == [(1, 2), (None, None)]
    columns = ("signals", "left_out", "pip_above_90")
    assert records(found.loc[["marginal", "cut"]], *columns) == [(None, None, 1), (0, 1, 0)]
    bins = registry.summary("cut", against="b", bins=True).query("variants > 0")
    assert list(bins.pip_b) == ["0.5-0.9", "not_listed"]


# For each signal, the weight of each variant. An analysis has the variants that its signals name.
weights = st.dictionaries(
    st.integers(1, 5), st.sampled_from([1, 1, 5, 100]), min_size=1, max_size=3
)


@settings(max_examples=3)
@given(st.lists(st.lists(weights, min_size=1, max_size=3), min_size=3, max_size=3))
@example([[{1: 1}, {2: 1}], [{1: 1, 2: 1}], [{1: 1, 3: 1}, {2: 1, 3: 1}]])
def test_signals_and_summary_agree_under_every_order_of_the_names(registry, drawn):
    for name, signals in zip("pqr", drawn, strict=True):
        tables = [
            {"V0": 0.0} | {f"V{v}": w / sum(s.values()) for v, w in s.items()} for s in signals
        ]
        store(registry, name, signal_table(*tables), replace=True)
    first, *rest = (registry.signals(*names) for names in itertools.permutations("pqr"))
    for found in rest:
        pd.testing.assert_frame_equal(found[first.columns], first)

    for a, b in ("pq", "qp", "qr", "rq"):
        groups = registry.signals(a, b)
        in_a, in_b = groups[f"status_{a}"], groups[f"status_{b}"]
        baseline, row = registry.summary(b, against=a).itertuples()
        for name, counted in ((a, baseline), (b, row)):
            assert counted.signals == (first[f"status_{name}"] == "found").sum()
        assert row.matched == (groups.n_found == 2).sum()
        assert (row.gained, row.lost) == ((in_a != "found").sum(), (in_b != "found").sum())
        assert row.gained_not_analysed == (in_a == "not_analysed").sum()
        assert row.lost_not_analysed == (in_b == "not_analysed").sum()


def test_a_private_variant_was_not_analysed_elsewhere(registry):
    for name in ("joint", "eur", "afr"):
        ancestry = "EUR,AFR" if name == "joint" else name.upper()
        store(
            registry, name, data_path(f"comparisons/private-variant/{name}.tsv"), ancestry=ancestry
        )
    for names in (("joint", "eur", "afr"), ("afr", "joint", "eur")):
        assert records(registry.signals(*names), "label", "status_eur", "status_afr") == [
            ("1:100:A:G", "found", "found"),
            ("1:900:A:C", "found", "not_analysed"),
        ]


def test_a_light_cluster_is_judged_by_its_own_mass_and_is_not_found(registry, recwarn):
    zeros = dict.fromkeys(["V1", "V2", "V3", "V4"], 0.0)
    store(registry, "susie", signal_table(zeros | {"V1": 1.0}, zeros | {"V4": 1.0}))
    store(registry, "dap", signal_table({"V1": 1.0}, {"V2": 0.2, "V3": 0.04}, {"V4": 0.013}))
    found = registry.signals("susie", "dap")
    assert records(found, "label", "n_found", "status_susie", "status_dap") == [
        ("V1", 2, "found", "found"),
        ("V2", 0, "not_found", "unreached"),
        ("V4", 1, "found", "unreached"),
    ]
    assert (found.shared_mass_susie[1], found.shared_fraction_susie[1]) == pytest.approx((0.24, 1))
    columns = ("signals", "left_out", "matched", "gained", "lost")
    assert records(registry.summary("dap", against="susie"), *columns)[1] == (1, 2, 1, 0, 1)
    assert not [one for one in recwarn if "under half" in str(one.message)]


def test_traits_are_counted_apart_from_loci(registry):
    tables = (pip_table({"1:5:A:G": 1.0}, locus="cis", trait=gene) for gene in "GHI")
    store(registry, "liver", pd.concat(tables))
    columns = ("loci", "traits", "results", "loci_with_signal", "signals")
    assert records(registry.summary(), *columns) == [(1, 3, 3, 1, 3)]
