import json
import math

import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from registry import RegistryError, RegistryWarning
from tests.helpers import cli, pip_table, records, signal_table, store


def test_odds_stand_under_their_analysis(registry, db):
    store(registry, "eur", [0.58, 0.42])
    store(registry, "afr", [0.21, 0.79], ancestry="AFR")
    (row,) = registry.shifts("eur", "afr", variant="V1").itertuples()
    assert (row.analysis_a, round(row.odds_a, 3)) == ("eur", 1.381)
    assert (row.analysis_b, round(row.odds_b, 4)) == ("afr", 0.2658)
    assert (row.pip_shift, row.odds_ratio) == pytest.approx((-0.37, (0.21 / 0.79) / (0.58 / 0.42)))
    lines = cli("shifts", "eur", "afr", db=db).stdout.splitlines()
    names, values = lines[-4], lines[-2]
    for name, odds in (("eur", "1.381"), ("afr", "0.2658")):
        assert names[: values.index(odds) + len(odds)].endswith(name)


def test_certainty_gives_unbounded_odds_and_absence_is_not_zero(registry, db):
    store(
        registry,
        "a",
        {"up": 0.0, "down": 1.0, "sure": 1.0, "none": 0.0, "gone": 0.5},
        model="multi",
    )
    store(registry, "b", {"up": 1.0, "down": 0.0, "sure": 1.0, "none": 0.0}, model="multi")
    found = registry.shifts("a", "b", min_pip=0).sort_values("variant")
    assert records(found, "variant", "odds_a", "odds_b", "odds_ratio", "pip_shift", "status_b") == [
        ("down", math.inf, 0, 0, -1, "analysed"),
        ("gone", 1, None, None, None, "not_analysed"),
        ("none", 0, 0, None, 0, "analysed"),
        ("sure", math.inf, math.inf, None, 0, "analysed"),
        ("up", 0, math.inf, math.inf, 1, "analysed"),
    ]
    text = cli("shifts", "a", "b", "--format", "json", db=db).stdout
    rows = {row["variant"]: row for row in json.loads(text, parse_constant=pytest.fail)}
    assert (rows["up"]["odds_ratio"], rows["sure"]["odds_ratio"]) == ("inf", None)
    assert "none" not in rows


def test_a_members_only_file_does_not_list_what_it_omits(registry):
    store(registry, "all", [0.5, 0.3, 0.2])
    store(registry, "members", [0.7, 0.295], candidates=500)
    assert records(registry.shifts("all", "members", variant="V3"), "pip_b", "status_b") == [
        (None, "not_listed")
    ]


def test_overlapping_windows_give_each_variant_once(registry):
    ids = [f"1:{pos}:A:G" for pos in range(1, 6)]
    first, second = dict.fromkeys(ids[:2], 0.5), dict.fromkeys(ids[1:], 0.25)
    store(
        registry,
        "a",
        pd.concat([pip_table(first, locus="first"), pip_table(second, locus="second")]),
    )
    store(registry, "b", dict.fromkeys(ids, 0.2))
    assert sorted(records(registry.shifts("a", "b"), "variant", "locus", "pip_a")) == [
        (ids[0], "first", 0.5),
        *((variant, "second", 0.25) for variant in ids[1:]),
    ]


def test_overlapping_windows_are_chosen_before_the_floor_applies(registry):
    ids = [f"1:{pos}:A:G" for pos in range(1, 5)]
    small, large = {ids[0]: 1.0}, dict(zip(ids, [0.001, 0.333, 0.333, 0.333], strict=True))
    store(
        registry, "a", pd.concat([pip_table(small, locus="small"), pip_table(large, locus="large")])
    )
    store(registry, "b", large)
    assert sorted(registry.shifts("a", "b").variant) == ids[1:]


def test_per_signal_follows_the_variants_and_not_the_numbers(registry):
    one, other = {"A": 0.9, "B": 0.1, "C": 0.0}, {"A": 0.0, "B": 0.0, "C": 1.0}
    store(registry, "a", signal_table(one, other))
    store(registry, "b", signal_table(other, {"A": 0.6, "B": 0.4, "C": 0.0}))
    found = registry.shifts("a", "b", per_signal=True)
    assert set(found.quantity) == {"signal_probability"}
    assert records(found, "variant", "signal_a", "signal_b", "pip_a", "pip_b", "in_set_b") == [
        ("A", 1, 2, 0.9, 0.6, True),
        ("B", 1, 2, 0.1, 0.4, True),
        ("C", 2, 1, 1, 1, True),
    ]


def test_only_a_signal_can_be_conditioned_on_shared_candidates(registry):
    store(registry, "a", [0.2, 0.2, 0.6])
    store(registry, "b", [0.5, 0.5])
    store(registry, "marginal", [0.5, 0.5], model="multi")
    found = registry.shifts("a", "b", shared_candidates=True)
    assert records(found, "variant", "pip_a", "pip_b", "in_set_a") == [
        ("V1", 0.5, 0.5, True),
        ("V2", 0.5, 0.5, True),
    ]
    with pytest.raises(RegistryError, match="Marginal PIPs cannot be conditioned"):
        registry.shifts("a", "marginal", shared_candidates=True)


def test_a_possible_strand_flip_is_pointed_out_and_not_matched(registry):
    store(registry, "a", {"1:100:A:G": 0.9, "1:200:C:T": 0.1})
    store(registry, "b", {"1:100:T:C": 0.9, "1:200:C:T": 0.1})
    with pytest.warns(RegistryWarning, match="1:100:A:G.*strand flip"):
        assert registry.shifts("a", "b").pip_shift.isna().sum() == 2
    with pytest.warns(RegistryWarning, match="strand flip"):
        registry.compare("a", "b")


pips = st.dictionaries(
    st.integers(2, 40), st.sampled_from([0.0, 1e-300, 0.005, 0.01, 0.3, 1.0]), max_size=20
)


thousandths = st.dictionaries(st.integers(2, 9), st.sampled_from([0, 4, 10, 11, 100]))


@settings(max_examples=6)
@given(a=thousandths, b=thousandths, total=st.sampled_from([995, 1000, 1009]), swap=st.booleans())
@example(a={2: 10, 3: 10}, b={2: 10}, total=1009, swap=True)
@example(a={2: 0, 3: 4}, b={2: 100, 3: 100}, total=1000, swap=True)
def test_single_causal_shifts_equal_a_plain_outer_join(registry, a, b, total, swap):
    """Also where the alleles are swapped, and where only b's PIP is high."""
    a, b = (
        {pos: n / 1000 for pos, n in {1: min(total - sum(s.values()), 1000), **s}.items()}
        for s in (a, b)
    )
    names_a = {pos: f"1:{pos}:A:G" for pos in a}
    names_b = {pos: f"1:{pos}:{'G:A' if swap else 'A:G'}" for pos in b}
    store(registry, "a", {names_a[pos]: pip for pos, pip in a.items()}, replace=True)
    store(registry, "b", {names_b[pos]: pip for pos, pip in b.items()}, replace=True)
    assert sorted(records(registry.shifts("a", "b"), "variant", "pip_a", "pip_b")) == [
        (name, a.get(pos), b.get(pos))
        for pos, name in sorted((names_b | names_a).items())
        if max(a.get(pos, 0), b.get(pos, 0)) >= 0.01
    ]


@settings(max_examples=12)
@given(a=pips, b=pips, floor=st.sampled_from([0, 0.01, 0.5]))
def test_shifts_equal_a_plain_outer_join(registry, a, b, floor):
    a, b = ({f"1:{pos}:A:G": pip for pos, pip in {1: 0.0, **side}.items()} for side in (a, b))
    for name, side, width in (("a", a, 10), ("b", b, 15)):
        loci = [f"{name}{int(variant.split(':')[1]) // width}" for variant in side]
        store(registry, name, pip_table(side, locus=loci), model="multi", replace=True)
    wanted = [
        (v, a.get(v), b.get(v)) for v in sorted(a | b) if max(a.get(v, 0), b.get(v, 0)) >= floor
    ]
    assert (
        sorted(records(registry.shifts("a", "b", min_pip=floor), "variant", "pip_a", "pip_b"))
        == wanted
    )


def test_a_joint_fit_is_compared_on_its_kept_signals(study):
    with pytest.warns(RegistryWarning, match="kept signals only"):
        found = study.shifts("eur", "joint")
    assert set(records(found, "pip_kind_a", "pip_kind_b")) == {("kept", "kept")}
    assert "locus04" not in set(found.locus)
    signals = study.sql(
        "select variant, 1 - probability as rest from signal_probabilities "
        "where analysis = 'joint' and discarded is null"
    )
    kept = 1 - signals.groupby("variant").rest.prod()
    analysed = found.dropna(subset="pip_b")
    wanted = kept.reindex(analysed.variant, fill_value=0)
    assert list(analysed.pip_b) == pytest.approx(list(wanted), abs=1e-9)

    own = study.shifts("eur", "joint", pip="tool")
    assert (len(own), set(own.pip_kind_b)) == (2316, {"tool"})
    columns = ("pip_above_50", "pip_kind")
    assert records(study.summary("eur", "joint"), *columns) == [(7, "kept"), (9, "kept")]
    assert records(study.summary("eur", "joint", pip="tool"), *columns) == [
        (9, "tool"),
        (14, "tool"),
    ]


def test_several_variants_can_be_named(registry):
    store(registry, "a", [0.7, 0.299, 0.001])
    store(registry, "b", [0.5, 0.499, 0.001])
    assert list(registry.shifts("a", "b", variant=["V3", "V1"]).variant) == ["V1", "V3"]
