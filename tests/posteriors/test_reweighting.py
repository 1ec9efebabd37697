import math

import pandas as pd
import pytest
from pytest import approx

from registry.errors import RegistryError, RegistryWarning
from tests.helpers import cli, pip_table, signal_table
from tests.posteriors.asking import BAYES_FACTORS, DENSE, SPARSE, User, by, listing

WEIGHTS = {"A": 1, "B": 2, "C": 3, "D": 4}


def test_posteriors_with_their_old_prior_do_for_bayes_factors(caller, factors):
    caller.store("factors", factors, prior=SPARSE)
    posterior = by(caller.configurations("factors"), "configuration", "probability")
    caller.store("x", listing(posterior), prior=SPARSE)
    assert caller.odds("x", "A,B", "A")[0]["bayes_factor"] == approx(4)
    caller.reweight("x", prior=DENSE, as_="y")
    assert caller.pip("y")["A"] == approx(0.777280, abs=1e-6)
    assert by(caller.configurations("y"), "configuration", "log10_bf")["A"] == approx(1)


def test_without_the_null_only_ratios_of_bayes_factors_are_known(local):
    local.store("x", listing({"A": 0.6, "B": 0.1, "A,B": 0.3}), prior="counts:1=0.5,2=0.5")
    local.reweight("x", prior="counts:1=0.25,2=0.75", as_="y")
    listed = local.configurations("y")
    assert by(listed, "configuration", "probability") == approx(
        {"A,B": 9 / 16, "A": 6 / 16, "B": 1 / 16}
    )
    assert {row["log10_bf"] for row in listed} == {None}
    local.reweight("y", prior="counts:1=0.5,2=0.5", as_="back")
    assert local.pip("back") == approx(local.pip("x"))


def test_weights_are_kept_unless_they_are_dropped(mixed, factors):
    weights = mixed.weights(WEIGHTS)
    mixed.store("x", factors, prior=SPARSE)
    mixed.store("direct", factors, prior=DENSE, weights=weights)
    mixed.reweight("x", weights=weights, as_="weighted")
    assert mixed.analyses("weighted")[0]["prior"] == SPARSE
    assert mixed.odds("weighted", "C,D", "A,B")[0]["prior_odds"] == approx(6)
    mixed.reweight("weighted", prior=DENSE, as_="kept")
    assert mixed.pip("kept") == approx(mixed.pip("direct"))
    assert by(mixed.sensitivity("weighted", DENSE), "variant", "pip") == approx(mixed.pip("direct"))
    (again,) = mixed.reweight("weighted", prior=DENSE, keep_weights=True, as_="kept")
    assert again["action"] == "unchanged"
    mixed.reweight("weighted", drop_weights=True, as_="dropped")
    assert mixed.pip("dropped") == approx(mixed.pip("x"))


def test_side_tables_may_be_data_frames(local, factors):
    local.store("x", factors, prior=SPARSE)
    weights = pd.DataFrame({"variant": list(WEIGHTS), "weight": WEIGHTS.values()})
    local.reweight("x", weights=weights, as_="y")
    assert local.odds("y", "C,D", "A,B")[0]["prior_odds"] == approx(6)
    table = listing({"A": 0.5, "B": 0.5})
    rows = local.sensitivity("x", "fixed:k=1", configuration_prior=table)
    assert by(rows, "variant", "pip") == approx({"A": 2 / 3, "B": 1 / 3, "C": 0, "D": 0})


def test_a_repeat_is_recognised_after_a_copy(local, factors, tmp_path):
    local.store("first", factors, prior=DENSE)
    local.store("x", factors, prior=SPARSE)
    local.reweight("x", prior=DENSE, as_="y")
    other = User(str(tmp_path / "other.duckdb"), tmp_path, "cli")
    other.store("unrelated", pip_table([1]), model="single")
    assert cli("copy", local.db, other.db).exit_code == 0
    assert other.reweight("x", prior=DENSE, as_="y")[0]["action"] == "unchanged"
    with pytest.raises(RegistryError, match="already holds"):
        other.reweight("first", prior=DENSE, as_="y")


def test_an_explicit_table_within_each_count(local, factors):
    thirds = {"A": 0.3333, "B": 0.3333, "C": 0.3333, "A,B": 0.75, "C,D": 0.25}
    table = local.file(listing(thirds))
    local.store("x", factors, prior=SPARSE)
    (made,) = local.reweight("x", configuration_prior=table, as_="y")
    assert made["approximate"] is False
    total = 0.3 + 0.5 * 17 / 3 + 0.2 * (30 + 0.5)
    assert local.pip("y")["A"] == approx((0.5 * 10 / 3 + 0.2 * 30) / total)
    local.reweight("y", drop_weights=True, as_="back")
    assert local.pip("back") == approx(local.pip("x"))
    local.reweight("y", prior=DENSE, as_="kept")
    local.reweight("x", prior=DENSE, configuration_prior=table, as_="direct")
    assert local.pip("kept") == approx(local.pip("direct"))
    stored = "select within_count, prior from loci where analysis = '{}'"
    assert local.sql(stored.format("kept")) == local.sql(stored.format("direct"))


@pytest.mark.parametrize(("prior", "rows"), [("fixed:k=1", 10), (SPARSE, 9)])
def test_a_table_that_cannot_be_recovered_is_asked_for(local, factors, prior, rows):
    table = listing({"A": 0.5, "B": 0.5, "A,B": 0.75, "C,D": 0.25})
    local.store("x", factors[:rows], prior=prior, configuration_prior=table)
    with pytest.raises(RegistryError, match=r"size 2 does not follow.*drop_weights"):
        local.reweight("x", prior=DENSE, as_="y")
    local.reweight("x", prior="uniform:min=0,max=1", as_="y")
    assert local.pip("y") == approx({"A": 5 / 8.5, "B": 2.5 / 8.5, "C": 0, "D": 0})


def test_mass_that_is_not_listed_is_pointed_out(local):
    local.store("x", listing({"A": 0.6, "B": 0.3}), prior="fixed:k=1")
    with pytest.warns(RegistryWarning, match="leave out up to 0.1 "):
        local.sensitivity("x", "fixed:k=1")


def test_a_list_with_gaps_is_approximate(mixed, factors):
    mixed.store("x", factors[:-3], prior="fixed:k=1")
    (made,) = mixed.reweight("x", prior=DENSE, as_="y")
    assert (made["approximate"], made["fraction_visited"]) == (True, "0=1, 1=1, 2=0.5")
    assert by(mixed.counts("y"), "k", "fraction_visited") == approx({0: 1, 1: 1, 2: 0.5})
    assert mixed.loci("y")[0]["flags"] == "approximate"
    assert mixed.reweight("y", prior="uniform:min=0,max=1", as_="z")[0]["approximate"] is False


def test_a_single_causal_result_by_weights(mixed):
    mixed.store("x", pip_table({"A": 0.5, "B": 0.3, "C": 0.2}), model="single")
    (made,) = mixed.reweight("x", weights=mixed.weights(WEIGHTS), as_="y")
    assert made["approximate"] is False
    assert mixed.pip("y") == approx({"A": 5 / 17, "B": 6 / 17, "C": 6 / 17})
    assert mixed.sets("y")[0]["target"] == "single"
    mixed.reweight("y", prior="fixed:k=1", as_="same")
    assert mixed.pip("same") == approx(mixed.pip("y"))
    mixed.reweight("y", drop_weights=True, as_="back")
    assert mixed.pip("back") == approx(mixed.pip("x"))


def test_single_bayes_factors_allow_a_null_and_a_table(local):
    logs = [math.log(BAYES_FACTORS[name]) for name in "ABCD"]
    local.store("x", pd.DataFrame({"variant": list("ABCD"), "log_bf": logs}), model="single")
    local.reweight("x", prior="counts:0=0.5,1=0.5", as_="y")
    assert by(local.counts("y"), "k", "posterior") == approx({0: 1 / 5.5, 1: 4.5 / 5.5})
    assert local.analyses("y")[0]["model"] == "multi"
    local.reweight("x", configuration_prior=local.file(listing({"A": 0.5, "B": 0.5})), as_="z")
    assert local.pip("z") == approx({"A": 2 / 3, "B": 1 / 3, "C": 0, "D": 0})


def test_signals_by_weights(mixed):
    mixed.store("x", signal_table({"A": 0.8, "B": 0.2}, {"B": 0.5, "C": 0.5}))
    weights = mixed.weights(WEIGHTS)
    assert mixed.reweight("x", weights=weights, as_="y")[0]["approximate"] is True
    expected = {"A": 2 / 3, "B": 1 - (2 / 3) * 0.6, "C": 0.6}
    assert mixed.pip("y") == approx(expected)
    assert by(mixed.sensitivity("x", weights=weights), "variant", "pip") == approx(expected)
    sets = mixed.sensitivity("x", weights=weights, show="sets", level=0.6)
    assert [row["members"] for row in sets] == [["A"], ["C"]]
    assert [row["match"] for row in mixed.compare("x", "y")] == ["matched"] * 2


def test_a_child_keeps_its_variants_and_labels(caller):
    ids = ["chr1_100_G_A", "chr1_100_G_A", "chr1_200_T_TA", "rs77", "odd,id", "1:50"]
    table = pd.DataFrame({"variant": ids, "pip": [0.4, 0.4, 0.3, 0.1, 0.1, 0.1], "z": 2.5})
    table["rsid"] = ["rs1", "rs2", None, None, None, None]
    caller.store("x", table, model="single", ancestry="unknown", study="S", n=10, trait="T")
    caller.reweight("x", prior="fixed:k=1", as_="y")
    for query in (
        "select variant_key, rsid, as_written, z from pips where analysis = '{}' order by 1",
        "select rsid, variant from aliases where analysis = '{}' order by 1",
        "select ancestry, study, sample_size, trait, build from analyses where analysis = '{}'",
    ):
        assert caller.sql(query.format("y")) == caller.sql(query.format("x")) != []
    assert caller.coverage("y", "odd,id", "rs2")[0]["p_any"] == approx(0.5)


def test_many_loci_repeats_and_versions(caller, factors):
    two = pd.concat([factors.assign(locus="a"), factors[:4].assign(locus="b")])
    caller.store("x", two, prior="fixed:k=1")
    with pytest.raises(RegistryError, match="at b: no configuration of size 2"):
        caller.reweight("x", prior=DENSE, as_="y")
    assert caller.reweight("x", prior=DENSE, as_="y", locus="a")[0]["loci"] == 1
    assert caller.reweight("x", prior=DENSE, as_="y", locus="a")[0]["action"] == "unchanged"
    (again,) = caller.reweight("x", prior="uniform:min=0,max=1", as_="y", replace=True)
    assert (again["version"], again["loci"], caller.analyses("y")[0]["parent"]) == (2, 2, "x@1")
    tops = caller.configurations("y", top=2)
    assert [(row["locus"], row["configuration"]) for row in tops] == [
        (locus, name) for locus in "ab" for name in "AB"
    ]
    assert by(caller.odds("y", counts=[1, 0]), "locus", "bayes_factor") == approx(
        {"a": 4.5, "b": 4.5}
    )
