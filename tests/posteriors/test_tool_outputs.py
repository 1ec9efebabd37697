"""Real FINEMAP, FINEMAP-inf and DAP files, imported and asked about."""

import math

import pandas as pd
import pytest
from pytest import approx

from registry.errors import RegistryError
from tests.posteriors.asking import User, by
from tests.shared_data import data_path

SAMPLES = {
    "apoe": "finemap/v14-apoe",
    "il23r": "finemap/v131-sss-il23r",
    "bst1": "finemap/v131-cond-bst1",
    "sim1": "finemap/v141-sim1",
    "sim2": "finemap/v141-sim2",
    "finemap_inf": "fine-mapping-inf/apoe/apoe.finemapinf.bgz",
    "susie_inf": "fine-mapping-inf/apoe/apoe.susieinf.bgz",
    "ly86": "dap/v1-ly86",
    "bbj": "dap/gen-t2d/bbj.dap",
    "ukb": "dap/gen-t2d/ukb.dap",
    **{f"dap_{label}": f"dap/gen-3anc/{label}.dap" for label in ("EUR", "AFR", "EAS")},
    "susie_EUR": "susier/gen-3anc/EUR.rds",
}


@pytest.fixture(scope="module")
def tools(locations, engine, tmp_path_factory):
    user = User(locations.empty(engine), tmp_path_factory.mktemp("tools"), "python")
    for name, path in SAMPLES.items():
        ancestry = name[-3:] if name.endswith(("AFR", "EAS")) else "EUR"
        user.store(
            name, data_path(f"samples/{path}"), build="GRCh37", locus=None, ancestry=ancestry
        )
    return user


@pytest.fixture
def shell(tools):
    return User(tools.db, tools.folder, "cli")


@pytest.mark.parametrize(
    ("name", "variants", "top", "total", "sizes"),
    [
        ("apoe", 2597, 0.563358, 1.131114, [7]),
        ("il23r", 363, 1, 3, [5, 1, 1]),
        ("bst1", 95, 1, 5, [1] * 5),
        ("sim1", 1001, 0.0558232, 1.738492, [77, 671]),
        ("sim2", 1001, 1, 5, [1, 1, 1, 1, 2]),
    ],
)
def test_finemap(tools, name, variants, top, total, sizes):
    pips = list(tools.pip(name).values())
    assert (len(pips), max(pips), sum(pips)) == (variants, top, approx(total, abs=2e-6))
    for target in ("conditional", "reported"):
        assert [row["size"] for row in tools.sets(name, target=target)] == sizes


@pytest.mark.parametrize(
    ("name", "listed", "mass", "size", "best", "variant", "pip", "clusters"),
    [
        ("apoe", 25963, 1, 1, 0.492216, "rs429358", 0.563358, []),
        ("il23r", 20474, 1, 3, 0.364323, "rs12044149", 1, []),
        ("bst1", 371, 1, 5, 0.999638, "rs10001565", 0.999638, []),
        ("finemap_inf", 5000, 0.98398, 1, 0.484434, "rs429358", 0.537627, []),
        ("ly86", 292, 0.998991, 3, 0.17496, "chr6.6626263", 0.999999, []),
        ("bbj", 552, 0.999312, 5, 0.076498, "10:114796424", 0.999912, [3, 3, 1, 5, 1, 1, 24]),
        ("ukb", 159, 0.99628, 1, 0.34724, "10:114754784", 0.536971, [2, 38, 1]),
        ("dap_EUR", 183, 0.99757, 2, 0.38323, "rs1886340", 0.997567, [1, 2, 5, 12, 5]),
        ("dap_AFR", 22, 0.999548, 2, 0.79653, "rs1886340", 0.999548, [1, 1, 10, 1]),
        ("dap_EAS", 14, 0.999241, 2, 0.76229, "rs10914958", 0.999238, [1, 1, 4, 2]),
    ],
)
def test_lists(tools, name, listed, mass, size, best, variant, pip, clusters):
    counts = tools.counts(name)
    assert sum(row["listed"] for row in counts) == listed
    assert sum(row["posterior"] for row in counts) == approx(mass, abs=2e-6)
    (top,) = tools.configurations(name, top=1)
    assert (top["size"], top["probability"]) == (size, approx(best, abs=1e-6))
    (row,) = tools.coverage(name, variant)
    assert row["expected_causal"] == approx(pip, abs=1e-6)
    assert row["p_any_low"] - 2e-5 <= pip <= row["p_any_high"] + 2e-5
    if clusters:
        members = tools.sets(name, level=1)
        assert [one["size"] for one in members] == clusters


@pytest.mark.parametrize("name", ["apoe", "il23r", "bst1"])
def test_derived_signals_give_the_sets_of_finemap(tools, name):
    derived = [row for row in tools.sets(name, target="signal") if row["reached"]]
    assert sorted(sorted(row["members"]) for row in derived) == sorted(
        sorted(row["members"]) for row in tools.sets(name)
    )
    for row in derived:
        assert row["coverage"] == approx(tools.coverage(name, row["members"])[0]["p_any"])


def test_apoe_sets(tools, shell):
    for user in (tools, shell):
        for level, size, coverage in [(0.95, 7, 0.96331), (0.99, 13, 0.990302)]:
            (row,) = user.sets("apoe", target="any", level=level)
            assert (row["size"], row["minimal"]) == (size, True)
            assert row["coverage"] == approx(coverage, abs=1e-6)
        second = user.sets("apoe", count=2)[1]
        assert second["coverage"] == approx(0.95008, abs=1e-5)
        assert second["expected_causal"] == approx(0.5616, abs=1e-4)
        assert second["p_any"] == approx(0.504257, abs=1e-6)
    assert tools.coverage("apoe", second["members"])[0]["p_any"] == approx(0.504257, abs=1e-6)
    pips = pd.Series(tools.pip("apoe")).sort_values(ascending=False)
    summed = pips.index[: (pips.cumsum() < 0.99).sum() + 1]
    (row,) = shell.coverage("apoe", *summed)
    assert (row["size"], row["p_any"]) == (10, approx(0.9718, abs=1e-4))


def test_apoe_rebuilt_from_its_bayes_factors(tools, shell):
    (made,) = shell.reweight("apoe", prior="finemap:max=5", as_="rebuilt")
    assert made["fraction_visited"] == "1=1, 2=0.00616, 3=8.89e-07, 4=0, 5=0"
    printed, rebuilt = (
        pd.DataFrame(tools.configurations(name)).set_index("configuration")["probability"]
        for name in ("apoe", "rebuilt")
    )
    assert len(rebuilt) == 25963
    assert (printed - rebuilt).abs().max(skipna=False) < 1e-6
    posterior = [row["posterior"] for row in tools.counts("apoe")]
    assert posterior[1:4] == approx([0.869444, 0.129999, 0.000558], abs=1e-6)
    # The tool's own .cred1 is the posterior given one causal variant.
    (one,) = tools.sensitivity("apoe", "fixed:k=1", show="sets")
    assert (one["size"], one["coverage"]) == (7, approx(0.959121, abs=1e-5))
    with pytest.raises(RegistryError, match="count 4 cannot gain"):
        tools.reweight("apoe", prior="uniform:min=1,max=5", as_="wide")


def test_bayes_factors_past_the_range_of_a_double(tools, shell):
    (top,) = tools.configurations("bst1", top=1)
    for user in (tools, shell):
        (odds,) = user.odds("bst1", top["configuration"], "NULL")
        assert odds["log10_bayes_factor"] == approx(942.722)
        assert odds["bayes_factor"] == odds["posterior_odds"] == math.inf
    (odds,) = tools.odds("bst1", counts=[4, 5])
    assert (odds["posterior_odds"], odds["approximate"]) == (approx(1.85e-49, 1e-2, 0), True)
    assert -math.inf < tools.odds("bst1", counts=[1, 5])[0]["log10_posterior_odds"] < -324
    tools.reweight("bst1", prior="uniform:min=0,max=5", as_="bst1_even")
    assert tools.pip("bst1_even") == approx(tools.pip("bst1"), abs=4e-4)
    shifts = tools.shifts("bst1", "bst1_even")
    assert [row["pip_shift"] for row in shifts] == approx([0] * 5, abs=4e-4)


def test_the_view_spells_configurations_as_the_command_does(tools):
    columns = ["rank", "configuration", "probability", "log10_bf"]
    query = f"select {', '.join(columns)} from configurations where analysis = 'dap_EUR' order by 1"
    listed = [{name: row[name] for name in columns} for row in tools.configurations("dap_EUR")]
    assert tools.sql(query) == listed


def test_counts_from_cred_files_alone(tools):
    assert by(tools.counts("sim1"), "k", "posterior") == {
        **{0: 0, 1: 0.261508, 2: 0.738492},
        **dict.fromkeys([3, 4, 5]),
    }
    with pytest.raises(RegistryError, match="needs configurations"):
        tools.reweight("sim1", prior="fixed:k=1", as_="one")


@pytest.mark.parametrize("name", ["il23r", "bbj", "ukb", "dap_EUR"])
def test_its_own_prior_gives_a_list_back_normalised(tools, name):
    tools.reweight(name, prior=tools.analyses(name)[0]["prior"], as_=f"{name}_again")
    mass = sum(row["posterior"] for row in tools.counts(name))
    before, after = (
        by(tools.configurations(one, min_probability=0.01), "configuration", "probability")
        for one in (name, f"{name}_again")
    )
    assert {key: after[key] * mass for key in before} == approx(before, abs=4e-4)
    rows = tools.compare(name, f"{name}_again")
    assert {(row["target_a"], row["target_b"]) for row in rows} == {("signal", "signal")}
    assert [row["size_a"] for row in rows] == [row["size_b"] for row in rows]


def test_against_susie_at_apoe(tools):
    (row,) = tools.compare("finemap_inf", "susie_inf")
    assert (row["target_a"], row["size_a"], row["candidates_shared"]) == ("signal", 9, 2597)
    assert "19:45411941:T:C" in row["shared"]
    (row,) = tools.compare("apoe", "susie_inf")
    assert (row["size_a"], row["size_b"], row["match"]) == (7, 8, "matched")
    for name, pip in [("finemap_inf", 0.537627), ("apoe", 0.563358)]:
        (shift,) = tools.shifts(name, "susie_inf", variant="rs429358", pip="tool")
        assert (shift["pip_a"], shift["pip_b"]) == approx((pip, 0.509473), abs=1e-6)
        assert shift["prior_odds_ratio"] is None


def test_dap_against_susie(tools):
    rows = tools.compare("dap_EUR", "susie_EUR")
    assert [row["signal_a"] for row in rows] == [1, 2, 3, 4, 5]
    assert (rows[0]["match"], rows[0]["shared"]) == ("matched", ["rs1886340"])
    (shift,) = tools.shifts("dap_EUR", "susie_EUR", variant="rs1886340")
    assert (shift["pip_a"], shift["pip_b"]) == (0.997567, tools.pip("susie_EUR")["rs1886340"])


def test_susie_under_other_weights(tools):
    pips = tools.pip("susie_EUR")
    tools.reweight("susie_EUR", weights=tools.weights(dict.fromkeys(pips, 3)), as_="equal")
    assert tools.pip("equal") == approx(pips, abs=1e-9)
    second = max(tools.sets("susie_inf"), key=lambda row: row["size"])["members"][1]
    weights = dict.fromkeys(tools.pip("susie_inf"), 1) | {second: 4}
    tools.reweight("susie_inf", weights=tools.weights(weights), as_="up")
    (shift,) = tools.shifts("susie_inf", "up", variant=second, per_signal=True)
    assert shift["odds_ratio"] == approx(4)
