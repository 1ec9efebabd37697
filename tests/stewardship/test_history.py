"""Corrections, purges, releases and their differences."""

import pandas as pd
import pytest

from registry import ConflictError, NotFoundError, RegistryError, RegistryWarning
from tests.helpers import cli, cli_rows, pip_table, records, signal_table, store
from tests.stewardship.simulated import REMARK, A, B, C, D, every_value


def test_history_tells_who_did_what(full):
    rows = full.history("eur", "afr")
    assert records(rows, "analysis", "version", "action", "loci", "current", "changes") == [
        ("eur", 1, "import", 1, False, None),
        ("eur", 2, "append", 2, False, None),
        ("eur", 3, "relabel", 2, True, "ancestry: ERU -> EUR"),
        ("afr", 1, "import", 1, False, None),
        ("afr", 3, "replace", 1, True, "prior: susie:L=2 -> unknown"),
        ("afr", 2, "purge", None, False, None),
    ]
    assert (rows.reason[2], rows.releases[2]) == (REMARK, ["freeze1", "freeze2"])
    now = pd.Timestamp.now("UTC").tz_localize(None)
    assert (now - rows.stored_at).between(pd.Timedelta(0), pd.Timedelta("1h")).all()
    with pytest.raises(NotFoundError, match="Did you mean 'eur'"):
        full.history("eru")


def test_a_withdrawn_analysis_stays_readable_and_can_be_restored(full):
    before = full.pips("eur")
    assert records(full.withdraw("eur", reason="bad LD"), "version", "reason") == [(4, "bad LD")]
    assert "eur" not in {*full.analyses().analysis, *full.sql("select analysis from pips").analysis}
    assert list(full.pips("eur@3").pip) == list(before.pip)
    for refused in (full.pips, lambda name: full.withdraw(name, reason="twice")):
        with pytest.raises(NotFoundError, match="was withdrawn"):
            refused("eur")
    assert records(full.restore("eur"), "version", "reason") == [(5, "back to version 3")]
    pd.testing.assert_frame_equal(full.pips("eur"), before)
    full.restore("eur@1")
    assert records(full.analyses("eur"), "version", "ancestry", "loci") == [(6, "ERU", 1)]
    with pytest.warns(RegistryWarning, match="Nothing changed"):
        assert list(full.restore("eur@1").version) == [6]
    for name, message in {"eur": "Name the version", "eur@4": "no version", "x": "no anal"}.items():
        with pytest.raises(RegistryError, match=message):
            full.restore(name)


def test_relabelling_changes_labels_only(full, full_db):
    (row,) = cli_rows("relabel", "eur", "--includes", "a, b", "--study", "", "--n", 0, db=full_db)
    assert row["changes"] == (
        "study: simulated -> unknown; sample_size: 5000 -> unknown; includes: unknown -> a,b"
    )
    assert list(full.analyses("eur@3").study) == ["simulated"]
    assert list(full.pips("eur").pip) == list(full.pips("eur@3").pip)
    assert list(full.relabel("sparse", ancestry="unknown").changes) == [
        "ancestry: EUR,AFR -> unknown"
    ]
    assert list(full.analyses("sparse").parent) == ["joint@1"]
    for words, message in (
        (["eur", "--build", "GRCh37"], "--replace"),
        (["eur", "--model", "multi"], "--replace"),
        (["eur@1", "--study", "x"], "never change"),
        (["eur"], "Give the labels"),
    ):
        done = cli("relabel", *words, db=full_db)
        assert (done.exit_code, message in done.stderr) == (1, True)


def test_purge_spares_what_is_released_current_or_a_parent(full, full_db):
    full.restore("joint")
    full.reweight("joint", prior="bernoulli:rho=0.2", as_="child")
    full.withdraw("joint", reason="again")
    before = every_value(full_db)
    for name, message in {
        "afr@1": "release freeze1",
        "joint": "release freeze1",
        "joint@3": "child@1 was derived",
        "child": "Withdraw it first",
        "child@1": "last version",
        "afr@2": "There is no afr@2",
        "nothing": "no analysis",
    }.items():
        with pytest.raises(RegistryError, match=message):
            full.purge(name)
    assert every_value(full_db) == before


def test_purge_deletes_only_the_rows_that_no_other_version_holds(full):
    def stored():
        return full.sql("select count(*) as n from candidate").n[0]

    before = stored()
    store(full, "trial", pip_table([0.5, 0.5], locus="x"))
    store(full, "trial", pip_table([1.0], locus="y"), append=True)
    full.purge("trial@1")
    assert stored() == before + 3
    full.withdraw("trial", reason="consent")
    assert records(full.purge("trial"), "action", "version") == [("purge", 2), ("purge", 3)]
    assert stored() == before
    assert full.check().empty
    store(full, "trial", [1.0])
    assert list(full.history("trial").action) == ["purge", "purge", "purge", "import"]


def test_nothing_done_later_changes_the_answers_of_a_release(full):
    store(full, "by_rsid", {"rs1": 0.6, "rs7": 0.4})
    full.release("cited")

    def ask(**release):
        return [
            full.analyses(**release),
            full.sets(**release),
            full.pips("eur", **release),
            full.shifts("eur", "by_rsid", **release),
            full.variant("rs1", **release),
        ]

    before = ask()
    store(full, "new_alias", pd.DataFrame({"variant": [B, C], "rsid": ["rs7", "rs1"], "pip": 0.5}))
    store(full, "eur", {A: 0.2, B: 0.8}, replace=True)
    full.relabel("afr", ancestry="AMR")
    full.withdraw("aliased", reason="gone")
    for frozen, now, then in zip(ask(release="cited"), ask(), before, strict=True):
        pd.testing.assert_frame_equal(frozen, then)
        assert not now.equals(then)
    with pytest.raises(ConflictError, match="never changes"):
        full.release("cited")


def test_an_empty_registry_has_nothing_to_release(registry, db):
    with pytest.raises(RegistryError, match="no analysis to release"):
        registry.release("freeze")
    assert cli_rows("release", db=db) == cli_rows("history", db=db) == []


def test_diff_lists_analyses_and_the_sets_that_moved(full):
    rows = full.diff("freeze1", "freeze2")
    assert records(rows, "analysis", "change", "version_a", "version_b", "only_a", "only_b") == [
        ("afr", "changed", 1, 3, None, None),
        ("afr", "set_moved", 1, 3, [A], []),
        ("afr", "set_removed", 1, 3, [C], None),
        ("aliased", "changed", 1, 3, None, None),
        ("joint", "removed", 1, None, None, None),
        ("sparse", "added", None, 1, None, None),
    ]
    assert rows.differs[0] == "prior: susie:L=2 -> unknown; loci replaced: 1"
    assert full.diff("freeze2").empty
    assert list(full.diff("freeze2").columns) == list(rows.columns)
    with pytest.raises(NotFoundError, match="Did you mean"):
        full.diff("freeze1", "freez2")


def test_diff_pairs_sets_by_members_and_not_by_signal_number(registry):
    store(registry, "eur", signal_table({A: 1.0}, {B: 0.5, C: 0.5}, locus="l1"))
    registry.release("one")
    swapped = signal_table({C: 0.6, B: 0.4}, {"1:100:G:A": 1.0}, locus="l1")
    store(registry, "eur", pd.concat([swapped, signal_table({D: 1.0}, locus="l2")]), replace=True)
    assert records(registry.diff("one"), "change", "locus", "only_b", "differs") == [
        ("changed", None, None, "loci added: 1; loci replaced: 1"),
        ("set_added", "l2", [D], None),
    ]


def test_the_commands_fit_a_terminal(full_db):
    for words in (["history"], ["release"], ["diff", "freeze1", "freeze2"], ["init"], ["upgrade"]):
        done = cli(*words, db=full_db)
        assert done.exit_code == 0, done.stderr
        assert 20 < max(map(len, done.stdout.splitlines())) <= 100, words
