"""Numbers that can be checked by hand."""

import math

import pandas as pd
import pytest
from pytest import approx

from registry.errors import RegistryError
from tests.helpers import cli, pip_table, signal_table
from tests.posteriors.asking import DENSE, PAIRS, SPARSE, by, listing

ODDS = ("bayes_factor", "prior_odds", "posterior_odds")


def values(row, *names):
    return [row[name] for name in names]


def test_two_rival_pairs(user):
    user.store("x", listing(PAIRS))
    assert user.pip("x") == dict.fromkeys("ABCD", 0.5)
    (pair,) = user.coverage("x", "A", "B")
    assert values(pair, "p_any", "p_any_high", "p_all", "expected_causal") == [0.5, 0.5, 0.5, 1]
    assert user.coverage("x", "B,A", "A") == [pair]
    (some,) = user.sets("x", target="any")
    assert values(some, "target", "size", "coverage", "p_any", "minimal") == ["any", 2, 1, 1, True]
    assert [len(set(some["members"]) & set(one)) for one in ("AB", "CD")] == [1, 1]
    (every,) = user.sets("x", target="all")
    assert values(every, "size", "coverage", "p_any") == [4, 1, 1]


def test_priors_of_counts_and_of_configurations(user):
    def masses(spec, column="count_probability"):
        return [row[column] for row in user.prior(spec, candidates=4)]

    assert masses(SPARSE, "configurations") == [1, 4, 6]
    assert masses(SPARSE, "configuration_probability") == approx([0.3, 0.125, 0.2 / 6])
    assert masses("bernoulli:rho=0.5") == approx([math.comb(4, k) / 16 for k in range(5)])
    assert masses("bernoulli:rho=0.5", "configuration_probability") == approx([1 / 16] * 5)
    assert masses("uniform:min=0,max=4") == approx([0.2] * 5)
    assert masses("beta-binomial:a=1,b=1") == approx([0.2] * 5)
    assert masses("fixed:k=2") == [0, 0, 1]
    assert masses("finemap:max=2") == approx([0, 2 / 3, 1 / 3])
    for spec, message in [("susie:L=10", "implies no prior"), ("sparse", "does not define")]:
        with pytest.raises(RegistryError, match=message):
            masses(spec)


def test_bayes_factors_under_two_priors(user, factors):
    user.store("x", factors, prior=SPARSE)
    counts = user.counts("x")
    assert by(counts, "k", "prior") == approx({0: 0.3, 1: 0.5, 2: 0.2})
    assert by(counts, "k", "posterior") == approx({0: 0.055046, 1: 0.412844, 2: 0.53211}, abs=1e-6)
    assert by(counts, "k", "fraction_visited") == {0: 1, 1: 1, 2: 1}
    assert user.pip("x")["A"] == approx(0.657492, abs=1e-6)
    listed = user.configurations("x")
    assert [row["configuration"] for row in listed[:2]] == ["A,B", "A"]
    assert by(listed, "configuration", "probability")["NULL"] == approx(0.055046, abs=1e-6)
    assert user.configurations("x", top=3) == user.configurations("x", min_probability=0.12)

    (odds,) = user.odds("x", "B,A", "A")
    assert values(odds, *ODDS) == approx([4, 0.266667, 1.066667], abs=1e-6)
    assert odds["log10_bayes_factor"] == approx(math.log10(4))
    assert values(user.odds("x", "A", "NULL")[0], *ODDS) == approx([10, 0.125 / 0.3, 1.25 / 0.3])
    assert values(user.odds("x", counts=[2, 1])[0], *ODDS) == approx([14.5 / 4.5, 0.4, 2.9 / 2.25])
    assert values(user.odds("x", "A,B,C", "A")[0], *ODDS) == [None, 0, 0]

    (made,) = user.reweight("x", prior=DENSE, as_="y")
    assert values(made, "action", "parent", "approximate") == ["derive", "x@1", False]
    assert values(user.analyses("y")[0], "parent", "prior", "ancestry") == ["x@1", DENSE, "EUR"]
    assert user.pip("y")["A"] == approx(0.777280, abs=1e-6)
    user.reweight("y", prior=SPARSE, as_="back")
    assert user.pip("back") == approx(user.pip("x"), abs=1e-12)
    with pytest.raises(RegistryError, match="count 3 cannot gain prior mass"):
        user.reweight("x", prior="counts:1=0.5,3=0.5", as_="z")

    shift = next(row for row in user.shifts("x", "y") if row["variant"] == "A")
    assert shift["prior_odds_ratio"] == approx((0.4 / 0.6) / (0.225 / 0.775))
    assert shift["odds_ratio"] == approx(shift["prior_odds_ratio"] * shift["inclusion_bf_ratio"])
    assert "prior" in user.compare("x", "y")[0]["differs"]
    assert [row["analysis"] for row in user.analyses()] == ["x", "y", "back"]


def test_sensitivity_stores_nothing(mixed, factors):
    mixed.store("x", factors, prior=SPARSE)
    rows = mixed.sensitivity("x", prior=[SPARSE, DENSE])
    of_a = [row for row in rows if row["variant"] == "A"]
    assert by(of_a, "prior", "pip") == approx({SPARSE: 0.657492, DENSE: 0.77728}, abs=1e-6)
    assert by(of_a, "prior", "pip_shift") == approx({SPARSE: 0, DENSE: 0.119788}, abs=2e-6)
    counts = mixed.sensitivity("x", prior=[DENSE], show="counts")
    assert [row["posterior"] * 11.15 for row in counts] == approx([0.1, 0.9, 10.15])
    sets = mixed.sensitivity("x", prior=["fixed:k=1", "fixed:k=2"], show="sets", level=0.8)
    assert [row["members"] for row in sets] == [["A", "B"], ["A"], ["B", "C"]]
    assert [row["coverage"] for row in sets] == approx([15 / 18, 70 / 87, 77 / 87])
    (whole,) = mixed.sensitivity("x", prior=["fixed:k=2"], show="sets", level=0.8, target="all")
    assert (whole["members"], whole["coverage"]) == (["A", "B", "C"], approx(70 / 87))
    assert len(mixed.analyses()) == 1


def test_a_cut_list_bounds_coverage(caller):
    caller.store("x", listing({"A": 0.5, "A,B": 0.2, "C": 0.1, "NULL": 0.1}))
    (row,) = caller.coverage("x", "A")
    assert values(row, "p_any_low", "p_any_high", "p_all") == approx([0.7, 0.8, 0.6])
    assert values(caller.sets("x")[0], "coverage", "reached") == [approx(0.8), False]
    assert caller.odds("x", "A", "C")[0]["posterior_odds"] == approx(5)
    assert values(caller.odds("x", counts=[2, 1])[0], *ODDS) == [None, None, approx(1 / 3)]
    with pytest.raises(RegistryError, match=r"no posterior for B,C.*unknown, not 0"):
        caller.odds("x", "A", "B,C")


def test_coverage_of_each_kind_of_result(caller):
    names = ("p_any", "p_any_low", "p_any_high", "p_all", "expected_causal")
    caller.store("marginal", pip_table({"A": 0.6, "B": 0.3, "C": 0.5}), model="multi")
    assert values(caller.coverage("marginal", "A,B")[0], *names) == approx(
        [None, 0.6, 0.9, None, 0.9]
    )
    assert caller.coverage("marginal", "A,C")[0]["p_any_high"] == 1
    caller.store("effects", signal_table({"A": 0.6, "B": 0.4}, {"A": 0.1, "C": 0.9}))
    assert values(caller.coverage("effects", "A")[0], *names) == approx([0.64] * 3 + [0.06, 0.64])
    # The missing 0.04 lies with unlisted variants, and not with the null.
    caller.store("single", pip_table({"A": 0.6, "B": 0.36}), model="single", candidates=50)
    assert values(caller.coverage("single", "A")[0], *names) == approx([0.6] * 5)
    assert caller.sets("single", target="all")[0]["coverage"] == approx(0.96)
    assert caller.odds("single", "A", "B")[0]["posterior_odds"] == approx(0.6 / 0.36)
    assert by(caller.counts("single"), "k", "posterior") == approx({0: 0, 1: 0.96})
    assert values(caller.odds("single", counts=[2, 1])[0], *ODDS) == [None, 0, 0]
    for command in (caller.counts, caller.configurations, lambda x: caller.odds(x, "A", "B")):
        with pytest.raises(RegistryError, match="effects has no"):
            command("effects")


def test_variants_lead_to_their_locus(caller):
    ids = ["1:100:A:G", "1:100:A:T", "2:5:C:T", "2:9:C:T"]
    table = pd.DataFrame({"locus": list("aabb"), "variant": ids, "pip": [0.9, 0.1, 0.7, 0.3]})
    caller.store("x", table, model="single", locus=None)
    caller.store("named", table.assign(rsid=["rs1", "rs2", "rs3", "rs4"]), model="single")
    for name, expected in [("chr1_100_G_A", {"a": 0.9}), ("2:9", {"b": 0.3}), ("rs3", {"b": 0.7})]:
        assert by(caller.coverage("x", name), "locus", "p_any") == approx(expected)
    for variants, options, message in [
        (["1:100"], {}, "may be 1:100:A:G and 1:100:A:T"),
        (["2:5", "rs1"], {}, "No one locus"),
        (["2:5"], {"locus": "a"}, "No locus that was asked about"),
        (["2:5"], {"locus": "9:1-2"}, "has no locus in 9:1-2"),
        (["rs9"], {}, "lists the variant rs9"),
        ([","], {}, "at least one"),
    ]:
        with pytest.raises(RegistryError, match=message):
            caller.coverage("x", *variants, **options)


def test_odds_need_two_things_to_weigh(local):
    assert cli("odds", "x", "A", db=local.db).exit_code == 2
    with pytest.raises(RegistryError, match="two configurations"):
        local.odds("x", "A", "B", counts=[1, 2])


def finemap_run(folder, posteriors):
    """Simulated files of version 1.4, with a .cred file for each count in `posteriors`."""
    slots = {
        1: ["1 A 1"],
        2: ["1 A 1 B 0.6", "2 NA NA C 0.4"],
        3: ["1 A 1 B 1 C 1"],
    }
    rows = {"A": posteriors[1], "A,B": posteriors[2] * 0.6, "A,C": posteriors[2] * 0.4}
    rows |= {"A,B,C": posteriors[3]} if 3 in posteriors else {}
    snp = ["index rsid chromosome position allele1 allele2 maf beta se z prob log10bf"]
    for n, name in enumerate("ABC", 1):
        pip = sum(p for row, p in rows.items() if name in row)
        snp.append(f"{n} {name} 1 {n}00 A G 0.2 1 1 1 {pip:.6g} 1")
    config = [f"{n} {row} {p:.6g} 1" for n, (row, p) in enumerate(rows.items(), 1)]
    files = {"snp": snp, "config": ["rank config prob log10bf", *config]}
    files["master"] = [
        "z;ld;snp;config;cred;log;n_samples",
        "x.z;x.ld;x.snp;x.config;x.cred;x.log;9",
    ]
    for k, posterior in posteriors.items():
        header = " ".join(["index", *(f"cred{n} prob{n}" for n in range(1, k + 1))])
        files[f"cred{k}"] = [f"# Post-Pr(# of causal SNPs is {k}) = {posterior}", header, *slots[k]]
    for suffix, lines in files.items():
        (folder / f"x.{suffix}").write_text("\n".join(lines) + "\n")
    return folder / "x.master"


def test_a_conditional_set_keeps_its_three_numbers_apart(mixed):
    mixed.store("x", finemap_run(mixed.folder, {1: 0.7, 2: 0.3}))
    assert list(mixed.pip("x").values()) == [1, 0.18, 0.12]
    second = mixed.sets("x", count=2)[1]
    assert values(second, "target", "size", "coverage") == ["conditional", 2, 1]
    assert values(second, "expected_causal", "p_any") == approx([0.3, 0.3])
    assert mixed.coverage("x", "B", "C")[0]["p_any"] == approx(0.3)


def test_cred_files_are_alternatives(mixed):
    mixed.store("x", finemap_run(mixed.folder, {1: 0.3, 2: 0.6, 3: 0.1}))
    assert [row["causal_count"] for row in mixed.sets("x")] == [2, 2]
    assert [len(mixed.sets("x", count=k)) for k in (1, 2, 3)] == [1, 2, 3]
    assert list(mixed.pip("x").values()) == [1, 0.46, 0.34]
