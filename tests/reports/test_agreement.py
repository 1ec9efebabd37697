"""A report says what the commands say, and claims no more than they do."""

import random
from collections import Counter
from itertools import permutations
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from registry import Registry
from registry.joins import numbered
from registry.reports import documents
from registry.reports.rows import lookup, ranks
from registry.reports.wording import short_names
from registry.services.answers import Selection
from registry.services.report_data.gathering import report_data
from tests.helpers import pip_table, records, signal_table, store
from tests.reports.pages import markdown_rows, on_duckdb, sheets, shown, value
from tests.shared_data import data_path

WORDS = {"not_found": "no set", "not_analysed": "not analysed"}
VARIANTS = [f"1:{pos}:A:G" for pos in range(100, 700, 100)]


def cells_of_signals(registry, *names):
    """For each signal, what `signals` has under each analysis, in the order of their names."""
    rows = registry.signals(*names).to_dict("records")
    return Counter(
        tuple(WORDS.get(row[f"status_{n}"]) or str(int(row[f"size_{n}"])) for n in sorted(names))
        for row in rows
    )


def cells_of_report(text, *names):
    rows = (row for row in markdown_rows(text, "Signals") if row.get("Signal"))
    return Counter(tuple(row[name].split(" (")[0] for name in sorted(names)) for row in rows)


def random_fit(rng, chrom):
    """One or two signals over some of a locus's variants. All fits share the first variant."""
    names = [name.replace("1:", f"{chrom}:", 1) for name in VARIANTS]
    analysed = [names[0], *rng.sample(names[1:], rng.randint(2, 5))]
    tops = {
        lead: rng.choice([0.6, 0.97, 0.9999]) for lead in rng.sample(analysed, rng.randint(1, 2))
    }
    signals = (
        {name: top if name == lead else (1 - top) / (len(analysed) - 1) for name in analysed}
        for lead, top in tops.items()
    )
    return signal_table(*signals, locus=f"L{chrom}")


def test_report_signals_and_summary_agree_in_every_order(local, written):
    # Many random loci in one registry, since each report has a fixed cost.
    rng = random.Random(1)
    for name in "abc":
        store(local, name, pd.concat(random_fit(rng, chrom) for chrom in range(1, 23)))
    expected = cells_of_signals(local, *"abc")
    assert {"no set", "not analysed"} < {cell for row in expected for cell in row}
    found = {
        n: sum(k for row, k in expected.items() if row[i].isdigit()) for i, n in enumerate("abc")
    }
    assert dict(records(local.summary(*"abc"), "analysis", "signals")) == found
    for first, second, third in permutations("abc"):
        text = written(local, first, second, third)
        assert cells_of_report(text, *"abc") == expected
        assert all(f"{count} in {name} (median size" in text for name, count in found.items())
        against = local.summary(first, against=second).set_index("analysis").loc[first]
        assert (
            f"{against.gained:.0f} only in {first} ({against.gained_not_analysed:.0f} not analysed "
            f"in {second}) and {against.lost:.0f} only in {second}"
        ) in text


def test_a_variant_that_was_not_analysed_is_not_a_missed_signal(local, written):
    common = dict(zip(VARIANTS[:4], (0.97, 0.01, 0.01, 0.01), strict=True))
    rare = dict.fromkeys(VARIANTS[:4], 0.0075) | {"1:900:A:C": 0.97}
    store(local, "eur", signal_table(rare | {VARIANTS[0]: 0.97, "1:900:A:C": 0.0075}, rare))
    for name in ("joint", "afr"):
        store(local, name, signal_table(common))
    for names in permutations(("joint", "eur", "afr")):
        rows = markdown_rows(written(local, *names), "Signals")
        (row,) = (row for row in rows if row["Lead variant"] == "1:900:A:C")
        assert (row["afr"], row["joint"], row["eur"]) == (*["not analysed"] * 2, "1 (0.970)")


def test_the_studys_signals_whichever_analysis_comes_first(study, written):
    names = ("afr", "joint", "eas", "eur")
    assert cells_of_report(written(study, *names), *names) == cells_of_signals(study, *names)


@on_duckdb
def test_kept_pips_are_used_unless_the_tools_are_asked_for(study, written):
    options = {"locus": "locus02"}
    pips = study.pips("joint", **options).set_index("variant")
    for choice, column, words in ((None, "pip_kept", "kept"), ("tool", "pip", "tool")):
        text = written(study, "joint", "eur", pip=choice, **options)
        for row in markdown_rows(text, "Membership"):
            if (number := value(row["PIP in joint"].split(" in ")[0])) not in (None, 1):
                assert number == shown(pips.loc[row["Variant"], column])
        assert ("PIPs over kept signals" in text) == (words == "kept")
        assert ("--pip tool --output" in text) == (words == "tool")
        chart = study.plot("joint", "eur", figure="locus-pips", pip=choice, **options)
        drawn = {
            point["variant"]: point["pip"]
            for point in chart["locus02.pips"].datasets["pips"]
            if point["analysis"].startswith("joint") and point["mark"] == "point"
        }
        assert drawn == pips[column].to_dict()
    effects = len(study.sets("joint", all_signals=True, **options))
    kept = len(study.sets("joint", **options))
    assert f"discarded {effects - kept} effects in joint" in text


def test_sets_of_unknown_or_different_levels_get_no_verdict(local, written, tmp_path):
    def sets(size):
        pips = dict.fromkeys(VARIANTS[:size], 0.9 / size)
        shifted = {name.replace("1:", "2:", 1): pip for name, pip in pips.items()}
        return pd.concat([pip_table(pips, cs=1, locus="x"), pip_table(shifted, cs=1, locus="y")])

    store(local, "narrow", sets(2), model="multi", level=0.95)
    store(local, "wide", sets(3), model="multi", level=0.99)
    store(local, "unknown", sets(3), model="multi")
    for other, reason in (("wide", "their levels differ"), ("unknown", "a set's level is unknown")):
        text = written(local, "narrow", other)
        assert f"Sizes are not compared, as {reason}." in text
        assert "smaller in" not in text
        assert "; 95% credible sets" not in text
        assert all("Size ratio" not in row for row in markdown_rows(text, "Sets compared"))
        assert "sizes" not in local.plot("narrow", other)
    assert "95%" not in written(local, "unknown")


def test_derived_signals_say_so_and_every_set_marks_its_members(local, written):
    v1, v2, v3 = VARIANTS[:3]
    listed = {f"{v1},{v2}": 0.7, f"{v1},{v3}": 0.29, v1: 0.01}
    table = pd.DataFrame({"configuration": list(listed), "probability": list(listed.values())})
    store(local, "listed", table)
    text = written(local, "listed")
    assert [row["Notes"] for row in markdown_rows(text, "Signals")] == [
        "listed: derived from configurations"
    ] * 2

    store(local, "twice", signal_table({v1: 0.9, v2: 0.1, v3: 0}, {v1: 0, v2: 0.4, v3: 0.6}))
    results = markdown_rows(written(local, "listed", "twice"), "Results")
    assert results[1]["Notes"] == "no causal count, as it has no configurations"
    members = {r["Variant"]: r for r in markdown_rows(written(local, "twice"), "Membership")}
    assert members[v2]["PIP in twice"] == "0.46 in A / B"
    points = local.plot("twice")["locus.pips"].datasets["pips"]
    marks = {(point["mark"], point["signal"]) for point in points if point["variant"] == v2}
    assert marks == {("point", "Signal B"), ("ring", "Signal A")}


def test_the_largest_shifts_are_real_ones(local, written):
    v1, v2, v3, v4 = VARIANTS[:4]
    store(local, "a", {v1: 0.9, v2: 0.5, v3: 0.3, v4: 1 - 1e-14}, model="multi")
    store(local, "b", {v2: 0.6, v3: 0.1, v4: 1.0}, model="multi")
    rows = markdown_rows(written(local, "a", "b"), "Shifts from a to b")
    assert [(row["Variant"], row["Shift"], row["PIP in b"]) for row in rows] == [
        (v3, "-0.2", "0.1"),
        (v2, "+0.1", "0.6"),
        (v1, "", "not analysed"),
    ]


@on_duckdb
def test_p_same_is_that_of_compare(study, written):
    expected = records(study.compare("eur", "afr", locus="locus03"), "p_same")
    rows = markdown_rows(written(study, "eur", "afr", locus="locus03"), "Sets compared")
    assert [value(row["P(same)"]) for row in rows] == [shown(p) for (p,) in expected]


def test_flags_and_notes_reach_every_format(local, written, tmp_path):
    store(local, "part", [0.6, 0.38])
    store(local, "whole", [0.6, 0.4], includes="part")
    cautions = [
        "Agreement is not independent evidence where samples are shared: whole with part.",
        "part was flagged on import at 1 locus (“incomplete list”): exclusive probabilities sum",
    ]
    about = sheets(local.report("whole", "part", output=tmp_path / "r.xlsx"))["About"]
    for text in (written(local, "whole", "part"), " ".join(row["text"] for row in about)):
        assert all(caution in text for caution in cautions)


def test_a_locus_that_the_other_analysis_calls_by_another_name(local, written):
    for name, locus in (("a", "mine"), ("b", "theirs")):
        store(local, name, signal_table({VARIANTS[0]: 0.6, VARIANTS[1]: 0.4}, locus=locus))
    text = written(local, "a", "b", locus="mine")
    assert "Credible sets at mine: 1 in a and 1 in b." in text
    assert markdown_rows(text, "Results")[1]["Its locus"] == "theirs"


def test_rendering_needs_no_registry(locations, tmp_path):
    db = locations.empty("duckdb")
    store(Registry(db), "a", [0.04, 0.42, 0.31, 0.23])
    data = report_data(Selection(db), "a").rows
    Path(db).unlink()
    assert markdown_rows(documents.markdown(data), "Signals")[0]["a"] == "3 (0.960)"


def test_a_pinned_command_outlasts_a_correction(local, written):
    store(local, "a", [0.5, 0.5])
    store(local, "a", [1.0, 0.0], replace=True)
    assert markdown_rows(written(local, "a@1"), "Signals")[0]["a@1"] == "2 (1.000)"
    assert "registry report a@2 --output" in written(local, "a")


keys = st.lists(st.tuples(st.sampled_from(["", "x"]), st.sampled_from([0, 1, 2])))


@given(keys, keys)
def test_joins_equal_plain_loops(left, right):
    def table(rows):
        schema = pa.schema({"name": pa.string(), "number": pa.int64()})
        return pa.Table.from_pylist([dict(zip(schema.names, r, strict=True)) for r in rows], schema)

    on = ["name", "number"]
    found = lookup(table(left), numbered(table(right), "row"), on, "row")
    assert found["row"].to_pylist() == [right.index(k) if k in right else None for k in left]
    assert ranks(table(left), on).to_pylist() == [
        left[:row].count(key) for row, key in enumerate(left)
    ]


@pytest.mark.parametrize(
    ("names", "labels"),
    [
        (["eur", "afr"], ["eur", "afr"]),
        (
            ["GLGC2021_LDL_susie_ukbbLD_EUR", "GLGC2021_LDL_susie_ukbbLD_AFR"],
            ["…susie_ukbbLD_EUR", "…susie_ukbbLD_AFR"],
        ),
        (
            ["EUR_GLGC2021_LDL_susie", "AFR_GLGC2021_LDL_susie"],
            ["EUR_GLGC2021_LDL…", "AFR_GLGC2021_LDL…"],
        ),
    ],
)
def test_long_names_keep_what_tells_them_apart(names, labels):
    assert list(short_names(names).values()) == labels


def test_a_locus_wide_set_is_compared_once_with_the_union(local, written):
    for name, file in (("su", "susier/gen-3anc/EUR.rds"), ("ms", "mscaviar/gen-3anc")):
        store(local, name, data_path(f"samples/{file}"), locus="g")
    text = written(local, "su", "ms")
    assert "sizes 2 in su (2 sets together) and 2 in ms, with 2 variants in both" in text
    assert "smaller in" not in text
    cells = [row["ms"] for row in markdown_rows(text, "Signals")]
    assert cells == ["locus-wide set", "locus-wide set", "2"]


def test_a_set_on_shared_candidates_is_given_once_for_each_size(local, written):
    v1, v2, v3 = VARIANTS[:3]
    store(local, "a", signal_table({v1: 0.6, v2: 0.3, v3: 0.1}))
    for name in "bc":
        store(local, name, signal_table({v1: 0.5, v2: 0.5}))
    store(local, "d", signal_table({v1: 0.5, v2: 0.3, v3: 0.2}))
    text = written(local, *"abcd", shared_candidates=True)
    assert markdown_rows(text, "Signals")[0]["a"] == "2 (1.000) with b, c; 3 (1.000) with d"
    curves = local.plot("a", "b", shared_candidates=True)["locus.coverage"].datasets["coverage"]
    assert [row["coverage"] for row in curves] == pytest.approx([2 / 3, 1, 0.5, 1])
