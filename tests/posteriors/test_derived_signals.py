"""Signals derived from configurations, as users meet them."""

import pandas as pd
import pytest
from pytest import approx

from registry.errors import RegistryWarning
from registry.store.derived_signals import add_derived_signals
from registry.store.opening import open_registry
from tests.helpers import signal_table
from tests.posteriors.asking import listing

# Two independent signals, A or B and C or D, and a third that is real three times in ten.
THREE = {
    f"{first},{second}{third}": p * q * r
    for first, p in {"A": 0.7, "B": 0.3}.items()
    for second, q in {"C": 0.96, "D": 0.04}.items()
    for third, r in {"": 0.7, ",E": 0.3}.items()
}
PRIOR = "counts:2=0.5,3=0.5"


def brief(rows, *names):
    return [tuple(row[name] for name in names) for row in rows]


@pytest.fixture
def finemap(tmp_path):
    """Made-up FINEMAP files. Given two causal variants the second is C, but there may be one."""
    folder = tmp_path / "finemap"
    folder.mkdir()
    (folder / "run.snp").write_text(
        "index rsid chromosome position allele1 allele2 maf beta se z prob log10bf\n"
        "1 rs1 1 100 A G 0.3 0.1 0.01 10 0.97 3\n"
        "2 rs2 1 200 A G 0.3 0.1 0.01 10 0.03 1\n"
        "3 rs3 1 300 A G 0.3 0.1 0.03 3 0.61 1\n"
    )
    (folder / "run.config").write_text(
        "rank config prob log10bf\n1 rs1,rs3 0.61 NA\n2 rs1 0.36 NA\n3 rs2 0.03 NA\n"
    )
    (folder / "run.cred2").write_text(
        "# Post-Pr(# of causal SNPs is 2) = 0.61\nindex cred1 prob1 cred2 prob2\n1 rs1 1 rs3 1\n"
    )
    return folder


def test_they_are_the_default_without_signals_of_the_tool(mixed):
    mixed.store("x", listing(THREE))
    assert brief(
        mixed.sets("x"), "signal", "target", "derived", "members", "coverage", "flags"
    ) == [
        (1, "signal", True, ["C"], approx(0.96), None),
        (2, "signal", True, ["A", "B"], approx(1), None),
        (3, "signal", True, ["E"], approx(0.3), "unreached"),
    ]
    assert mixed.loci("x")[0]["sets"] == 2
    assert mixed.sql("select signal from credible_sets where derived order by 1") == [
        {"signal": 1},
        {"signal": 2},
    ]
    for level, sizes in [(0.5, [1, 1, 1]), (0.99, [2, 2, 1]), (0.999, [2, 2, 1])]:
        rows = mixed.sets("x", level=level)
        assert [row["size"] for row in rows] == sizes
        for row in rows:
            assert row["coverage"] == approx(mixed.coverage("x", *row["members"])[0]["p_any"])
    assert brief(mixed.sets("x", target="any"), "members", "derived") == [(["C"], False)]
    mixed.check()


def test_a_posterior_that_is_nearly_all_null_has_no_signal(local):
    local.store("x", listing({"NULL": 0.95, "A": 0.03, "B": 0.02}))
    assert (local.sets("x"), local.loci("x")[0]["status"]) == ([], "no_signal")


def test_they_are_compared_with_a_tool_s_signals_on_shared_candidates(caller):
    caller.store("x", listing(THREE))
    caller.store("y", signal_table({"A": 0.98, "C": 0.02, "D": 0, "E": 0}))
    (row,) = [r for r in caller.compare("x", "y", shared_candidates=True) if r["signal_b"]]
    assert (row["signal_a"], row["match"], row["shared"]) == (2, "matched", ["A"])


def test_the_same_prior_changes_nothing(local):
    local.store("x", listing(THREE), prior=PRIOR)
    tried = local.sensitivity("x", PRIOR, show="sets")
    columns = ("signal", "members", "derived", "flags")
    assert brief(tried, *columns) == brief(local.sets("x"), *columns)
    without_third = local.sensitivity("x", "fixed:k=2", show="sets", target="signal", level=0.99)
    assert [row["members"] for row in without_third] == [["C", "D"], ["A", "B"]]


def test_beside_a_tool_s_own_signals_they_are_given_on_request(caller, finemap):
    caller.store("x", finemap, locus=None)
    for options in ({}, {"all_signals": True}, {"level": 0.999}):
        assert (
            brief(caller.sets("x", **options), "target", "derived") == [("conditional", False)] * 2
        )
    for level in (0.95, 0.999):
        rows = caller.sets("x", target="signal", level=level)
        assert brief(rows, "derived", "reached") == [(True, True), (True, False)]
    assert caller.sql("select * from signals where derived") == []


def test_a_conditional_set_that_misses_its_level_is_flagged(caller, finemap):
    caller.store("x", finemap, locus=None)
    with pytest.warns(RegistryWarning, match="1 conditional set"):
        rows = caller.sets("x")
    assert brief(rows, "coverage", "p_any", "flags") == [
        (1, approx(0.97), None),
        (1, approx(0.61), "overstated"),
    ]
    assert caller.sql("select signal from credible_sets") == [{"signal": 1}]
    for level, flags in [(0.6, [None, None]), (0.99, ["overstated"] * 2), (1, ["overstated"] * 2)]:
        assert [row["flags"] for row in caller.sets("x", level=level)] == flags


def test_unlisted_configurations_get_the_benefit_of_the_doubt(local, finemap):
    (finemap / "run.config").write_text("rank config prob log10bf\n1 rs1,rs3 0.61 NA\n")
    local.store("x", finemap, locus=None)
    assert [row["flags"] for row in local.sets("x")] == [None, None]


def test_results_stored_without_them_gain_the_same_rows_once(local, finemap, monkeypatch):
    def sets(name, **options):
        return [row | {"analysis": None} for row in local.sets(name, members=True, **options)]

    local.store("new", finemap, locus=None)
    local.store("y", pd.concat([listing(THREE, locus="a"), listing({"NULL": 1}, locus="b")]))
    monkeypatch.setattr("registry.ingest.prepare.with_derived_signals", lambda tables: tables)
    local.store("old", finemap, locus=None)
    assert sets("old", target="signal") == []
    with open_registry(local.db, "write") as database:
        assert [add_derived_signals(database), add_derived_signals(database)] == [1, 0]
    assert sets("old", target="signal") == sets("new", target="signal") != []
    assert sets("old") == sets("new")
    local.check()
