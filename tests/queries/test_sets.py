import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from registry import NotFoundError, RegistryError
from registry.errors import RegistryWarning
from registry.maths.credible_sets import stands_at
from tests.helpers import cli, cli_rows, pip_table, records, signal_table, store


@pytest.mark.parametrize(
    ("pips", "coverage"),
    [
        ([0.42, 0.31, 0.23, 0.04], 0.96),
        ([0.50, 0.30, 0.15, 0.05], 0.95),
        ([0.69, 0.18, 0.08, 0.05], 0.95),
    ],
)
def test_a_single_signal_stops_at_the_level(registry, pips, coverage):
    store(registry, "a", pips)
    store(registry, "reversed", pip_table(pips).iloc[::-1])
    for row in registry.sets().itertuples():
        assert (row.target, row.size, list(row.members)) == ("single", 3, ["V1", "V2", "V3"])
        assert row.coverage == pytest.approx(coverage)
        assert row.reached
    assert len(registry.sets()) == 2


def naive_set(rows, level, include_ties):
    """Sort, add up, stop. Rows are (position, probability)."""
    ranked = sorted((row for row in rows if row[1] > 0), key=lambda row: (-row[1], row[0]))
    members, total = [], 0.0
    for row in ranked:
        if total >= level - 1e-9 and not (include_ties and row[1] == members[-1][1]):
            break
        members.append(row)
        total += row[1]
    ties = sum(row[1] == members[-1][1] for row in ranked[len(members) :]) if members else None
    return [f"1:{position}:A:G" for position, _ in members], min(total, 1), ties


weights = st.lists(st.sampled_from([0, 0, 1, 1, 2, 3, 50, 1e-200]), min_size=1, max_size=25)
loci = st.lists(
    st.tuples(weights, st.sampled_from([1, 1, 1.005, 0.97, 0.5])), min_size=1, max_size=12
)


@settings(max_examples=8)
@given(loci=loci, shuffle=st.randoms(use_true_random=False))
def test_sets_equal_a_plain_loop_at_any_level(registry, loci, shuffle):
    truth = {
        f"locus{index}": [
            (10 * (i + 1), min(1, mass * w / (sum(own) or 1))) for i, w in enumerate(own)
        ]
        for index, (own, mass) in enumerate(loci)
    }
    rows = [(name, f"chr1_{pos}_A_G", pip) for name, own in truth.items() for pos, pip in own]
    shuffle.shuffle(rows)
    table = pd.DataFrame(rows, columns=["locus", "variant", "pip"])
    store(registry, "single", table, replace=True)
    store(
        registry,
        "signal",
        table.rename(columns={"pip": "probability"}).assign(signal=1),
        replace=True,
    )
    for level, include_ties in [
        (0.95, False),
        (0.5, False),
        (0.99, False),
        (0.999, False),
        (1, False),
        (0.9, True),
    ]:
        found = registry.sets(level=level, include_ties=include_ties)
        assert len(found) == 2 * len(truth)
        for locus, members, coverage, reached, ties in records(
            found, "locus", "members", "coverage", "reached", "ties_left_out"
        ):
            wanted = naive_set(truth[locus], level, include_ties)
            assert (list(members), coverage, ties) == wanted
            assert reached == (wanted[1] >= level - 1e-9)


def test_two_thousand_equal_pips_give_the_same_set_on_every_engine(registry):
    store(registry, "flat", {f"1:{pos}:A:G": 1 / 2000 for pos in range(2000, 0, -1)})
    (row,) = registry.sets().itertuples()
    assert (row.size, row.ties_left_out, row.span_bp, row.lead) == (1900, 100, 1899, "1:1:A:G")


def test_marginal_pips_give_no_set_but_say_what_is_needed(registry, db):
    store(registry, "multi", [0.6, 0.3, 0.1], model="multi")
    done = cli("sets", "multi", db=db)
    assert done.exit_code == 1
    assert not done.stdout
    assert "per-signal probabilities, configurations" in done.stderr
    assert registry.sql("select count(*) as n from credible_sets").n[0] == 0
    store(registry, "single", [0.6, 0.4])
    assert [row["analysis"] for row in cli_rows("sets", db=db)] == ["single"]


def test_a_pip_sum_over_1_is_an_expected_count_and_not_coverage(registry):
    store(
        registry,
        "a",
        signal_table({"A": 0.6, "B": 0.36, "C": 0.04}, {"A": 0.1, "B": 0.1, "C": 0.8}),
    )
    assert list(registry.pips("a").pip) == pytest.approx([0.64, 0.424, 0.808])
    first = registry.sets("a").iloc[0]
    assert list(first.members) == ["A", "B"]
    assert (first.coverage, first.expected_causal) == pytest.approx((0.96, 1.064))
    assert first.p_any == pytest.approx(1 - 0.04 * 0.8)
    assert registry.sets("a", level=0.5).p_any[0] == pytest.approx(1 - 0.4 * 0.9)
    assert registry.sets("a", level=0.995).p_any[0] == pytest.approx(1)


def test_incomplete_mass_is_flagged_and_never_renormalised(registry):
    store(registry, "a", [0.5, 0.3, 0.0])
    assert list(registry.pips("a").pip) == [0.5, 0.3, 0.0]
    assert records(registry.sets(), "size", "coverage", "reached", "flags") == [
        (2, 0.8, False, "unreached")
    ]
    assert records(registry.sql("select flags from loci"), "flags") == [("incomplete_mass",)]
    assert registry.sql("select count(*) as n from credible_sets").n[0] == 0


def test_a_sum_just_over_1_is_flagged_and_its_coverage_capped(registry):
    store(registry, "a", [0.9, 0.105])
    assert registry.sets().coverage[0] == 1
    assert registry.loci()["flags"][0] == "sum_off"


def test_members_come_in_rank_order_with_their_probabilities(registry):
    store(registry, "a", [0.04, 0.31, 0.42, 0.23])
    wanted = [(1, "V3", 0.42), (2, "V2", 0.31), (3, "V4", 0.23)]
    assert records(registry.sets(members=True), "rank", "variant", "probability") == wanted
    viewed = registry.sql("select * from credible_set_members order by rank")
    assert records(viewed, "rank", "variant", "probability") == wanted


@pytest.mark.parametrize("level", [0, -1, 95, math.nan])
def test_a_level_that_is_no_probability_is_refused(registry, level):
    with pytest.raises(RegistryError, match="give a probability"):
        registry.sets(level=level)


@pytest.mark.parametrize("target", ["conditional", "reported"])
def test_a_target_that_the_files_cannot_give_is_refused(registry, target):
    store(registry, "a", [1.0])
    with pytest.raises(RegistryError, match=f"a has no `{target}` sets"):
        registry.sets("a", target=target)


def test_unknown_names_get_the_nearest_known(registry):
    store(registry, "european", pip_table([1.0], locus="APOE"))
    with pytest.raises(NotFoundError, match="Did you mean 'european'"):
        registry.sets("europaen")
    with pytest.raises(NotFoundError, match="Did you mean 'APOE'"):
        registry.sets(locus="apoe")


def test_an_empty_registry_gives_empty_tables_with_their_columns(registry):
    assert list(registry.sets().columns[:3]) == ["analysis", "ancestry", "locus"]
    assert [len(ask()) for ask in (registry.sets, registry.analyses, registry.loci)] == [0, 0, 0]


@pytest.mark.parametrize("level", [0.5, 0.95, 0.999])
def test_the_any_set_of_single_pips_is_that_of_the_same_signal(registry, level):
    pips = {"A": 0.23, "B": 0.42, "C": 0.04, "D": 0.31}
    store(registry, "single", pips)
    store(registry, "searched", signal_table(pips))
    found = registry.sets(target="any", level=level)
    ranked, searched = records(found, "target", "signal", "members", "minimal")
    assert ranked == searched
    assert found.coverage[0] == pytest.approx(found.coverage[1])


@pytest.mark.parametrize(("asked", "given"), [(0.9, 0.9), (0.95, 0.99), (0.5, 0.7), (1, 0.99)])
def test_one_of_several_reported_levels_answers(asked, given):
    levels = np.array([0.7, 0.9, 0.99, 0.99, np.nan])
    chosen = stands_at(levels, np.array([1, 1, 1, 1, 2]), asked)
    assert chosen.tolist() == [*(levels[:4] == given), True]


def test_a_reported_set_of_unknown_level_is_not_given_one(registry):
    table = pd.DataFrame({"variant": ["A", "B", "C"], "pip": [0.6, 0.3, 0.1], "cs": [1, 1, None]})
    store(registry, "x", table, model="multi")
    for level in (0.95, 0.5):
        with pytest.warns(RegistryWarning, match="unknown level"):
            sets = registry.sets("x", level=level)
        assert records(sets, "target", "level", "size") == [("reported", None, 2)]


def test_p_any_stays_within_the_sum_of_rounded_pips(registry):
    listed = pd.DataFrame({"configuration": ["A", "B"], "probability": [0.964, 0.036]})
    pips = pd.DataFrame({"variant": ["A", "B"], "pip": [0.96, 0.04]})
    registry.import_results(listed, pips, analysis="x", ancestry="EUR", model="multi", locus="l")
    assert records(registry.sets("x"), "p_any", "expected_causal") == [(0.96, 0.96)]
