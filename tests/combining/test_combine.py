import pandas as pd
import pytest

from registry import Registry
from registry.errors import RegistryError, RegistryWarning
from scripts.combining.__main__ import store_simulation
from scripts.combining.verdicts import verdicts
from tests.helpers import cli, cli_rows, records, signal_table, store
from tests.shared_data import data_path

IDS = [f"1:{100 * place}:A:G" for place in range(1, 41)]


def spread(*first, ids=IDS):
    return dict(zip(ids, [*first, *[0.0] * (len(ids) - len(first))], strict=True))


def pips(registry, name):
    return dict(records(registry.pips(name, min_pip=0), "variant", "pip"))


@pytest.fixture
def two(registry):
    store(registry, "a", spread(0.5, 0.4, 0.1), locus="here")
    store(registry, "b", spread(0.8, 0.1, 0.1), locus="there", ancestry="AFR")
    return registry


def test_the_study(registry, db, tmp_path):
    for label in ("EUR", "AFR", "EAS"):
        fits = sorted(data_path("study").glob(f"susie/*.{label}.rds"))
        registry.import_results(fits, analysis=label.lower(), ancestry=label, build="GRCh38")
    (row,) = cli_rows("combine", "eur", "afr", "eas", "--as", "all", db=db)
    assert (row["parent"], row["combined"], row["passed_through"]) == ("afr@1,eas@1,eur@1", 12, 3)
    sets = registry.sets("all").set_index("locus")
    # Causal variants that AFR's fit lacked, that only AFR has, and that differ by ancestry.
    assert sets.loc["locus09", "lead"] == "9:25875531:A:G"
    assert records(sets.loc["locus10"], "lead", "rests_on")[1] == ("10:32658554:C:T", "afr")
    assert {"12:42457062:T:C", "12:42457374:G:A"} & set(sets.loc["locus12", "members"])
    assert "afr,eur,eas (discarded effect)" in set(sets["rests_on"])
    alone = [registry.sets(name, locus="locus05", members=True) for name in ("all", "eur")]
    assert records(alone[0], "variant", "probability") == records(
        alone[1], "variant", "probability"
    )
    assert len(registry.loci("all")) == 12
    assert registry.check().empty

    assert registry.combine("eas", "eur", "afr", as_="all")["action"].item() == "unchanged"
    text = registry.report("all", "afr", output=tmp_path / "r.md", locus="locus01").read_text()
    assert text.count("cannot find a signal that none of them found") == 2


def test_simulated_loci_that_were_not_tuned_on(tmp_path):
    causal = store_simulation(tmp_path / "r.duckdb", seed=3, count=40)
    registry = Registry(tmp_path / "r.duckdb")
    registry.combine("eur", "afr", "eas", as_="combined")
    found = verdicts(registry, ["eur", "afr", "eas"], causal).set_index("method")
    assert found.loc["combined", "coverage"] > 0.9
    assert found.loc["combined", "mean_size"] < 1.15 * found.loc["joint", "mean_size"]


def test_evidence_multiplies_and_p_same_is_that_of_compare(two):
    two.combine("a", "b", as_="c")
    product = [0.4 / 0.45, 0.04 / 0.45, 0.01 / 0.45]
    assert [pips(two, "c")[v] for v in IDS[:3]] == pytest.approx(product, abs=0.015)
    assert two.sets("c")["p_same"].item() == pytest.approx(two.compare("a", "b")["p_same"].item())


def test_weights_count_once(two):
    weights = pd.DataFrame({"variant": IDS, "weight": [1, 9, *[1] * 38]})
    for name in "ab":
        two.reweight(name, as_=f"{name}w", weights=weights)
    two.combine("aw", "bw", as_="weighted")
    two.combine("a", "b", as_="flat")
    two.reweight("flat", as_="afterwards", weights=weights)
    two.reweight("weighted", as_="undone", drop_weights=True)
    assert pips(two, "weighted") == pytest.approx(pips(two, "afterwards"), abs=1e-9)
    assert pips(two, "undone") == pytest.approx(pips(two, "flat"), abs=1e-9)


def test_swapped_alleles_and_rsids_are_one_variant(registry):
    rsids = [f"rs{place}" for place in range(1, 41)]
    table = pd.DataFrame({"variant": IDS, "rsid": rsids, "pip": spread(0.5, 0.5).values()})
    store(registry, "a", table)
    store(registry, "b", spread(0.5, 0.5, ids=[v[:-3] + "G:A" for v in IDS]), ancestry="AFR")
    store(registry, "c", spread(0.9, 0.1, ids=rsids), ancestry="EAS")
    registry.combine("a", "b", "c", as_="all")
    found = pips(registry, "all")
    assert set(found) == set(IDS)
    assert found[IDS[0]] == pytest.approx(0.9, abs=0.02)


def test_overlapping_windows_count_once_and_traits_stay_apart(two):
    signal = spread(0.5, 0.4, 0.1)
    windows = [
        signal_table(signal, locus="w1"),
        signal_table(signal | {"1:9000:A:G": 0}, locus="w2"),
    ]
    store(two, "windows", pd.concat(windows))
    two.combine("windows", "b", as_="once")
    two.combine("a", "b", as_="c")
    assert pips(two, "once")[IDS[0]] == pytest.approx(pips(two, "c")[IDS[0]])

    genes = [signal_table(spread(p, 1 - p), trait=f"g{p}", locus="x") for p in (0.8, 0.3)]
    for name in ("EUR", "AFR"):
        store(two, name, pd.concat(genes).assign(locus="x" + name), ancestry=name)
    two.combine("EUR", "AFR", as_="genes")
    assert sorted(records(two.sets("genes"), "trait", "lead")) == [
        ("g0.3", IDS[1]),
        ("g0.8", IDS[0]),
    ]
    with pytest.raises(RegistryError, match="Choose one with"):
        two.combine("EUR", "b", as_="mixed")


def test_configurations_give_their_derived_signals(two):
    table = pd.DataFrame({"configuration": IDS, "probability": spread(0.5, 0.4, 0.1).values()})
    store(two, "listed", table)
    two.combine("listed", "b", as_="derived")
    two.combine("a", "b", as_="c")
    assert pips(two, "derived") == pytest.approx(pips(two, "c"))


def test_refusals_and_their_advice(two):
    def refused(words, *names, **options):
        with pytest.raises(RegistryError, match=words):
            two.combine(*names, **{"as_": "new", **options})

    two.combine("a", "b", as_="c")
    two.reweight("c", as_="d", weights=pd.DataFrame({"variant": IDS, "weight": range(1, 41)}))
    other = {"ancestry": "EAS"}
    store(two, "marginal", spread(0.9, 0.8), model="multi", **other)
    store(two, "members", signal_table({IDS[0]: 0.96}), members_only=True, **other)
    store(two, "older", spread(1.0), build="GRCh37", **other)
    store(two, "again", spread(0.6, 0.4), trait="LDL")
    store(two, "height", spread(0.7, 0.3), trait="height", **other)
    store(two, "meta", spread(0.9, 0.1), includes="d", **other)
    refused("at least two", "a", "a")
    refused("another name", "a", "b", as_="a")
    for name in ("c", "d", "meta"):
        refused("evidence twice", "b", name, independent=True)
    store(two, "a", spread(0.4, 0.6), replace=True)
    refused("versions of one analysis", "a@1", "a@2", independent=True)
    refused("only marginal PIPs", "a", "marginal")
    refused("only some of its candidates", "a", "members")
    refused("different builds", "a", "older")
    refused("independent=True", "a", "again")
    refused("across_traits=True", "again", "height")
    assert two.combine("a", "again", as_="e", independent=True)["combined"].item() == 1
    two.combine("again", "height", as_="f", across_traits=True)
    assert two.analyses().set_index("analysis").loc["f", "trait"] == "LDL + height"


def test_every_parent_is_kept_and_copied(two, db, tmp_path):
    two.combine("a", "b", as_="c")
    two.withdraw("b", reason="test")
    done = cli("purge", "b", "--reason", "test", db=db)
    assert done.exit_code
    assert "c@1" in done.stderr
    done = cli("copy", db, copy := tmp_path / "copy.duckdb", "--analysis", "c")
    assert not done.exit_code, done.stderr
    assert Registry(copy).analyses().set_index("analysis").loc["c", "parent"].count("@1") == 2
    assert pips(Registry(copy), "b@1") == pips(two, "b@1")


def test_an_rsid_of_two_variants_is_noted_and_not_combined(registry):
    placed = signal_table({"1:100:A:G": 0.9, "1:100:A:T": 0.0, "1:200:C:T": 0.1})
    store(registry, "a", placed.assign(rsid=["rs1", "rs1", "rs2"]))
    for name, ancestry in (("n", "AFR"), ("m", "EAS")):
        store(registry, name, {"rs1": 0.9, "rs2": 0.1}, ancestry=ancestry)
    for ask in (registry.shortlist, registry.replication, registry.compare, registry.signals):
        with pytest.warns(RegistryWarning, match=r"rs1 may or may not be 1:100:A:G.*1:100:A:T"):
            ask("n", "a")
    with pytest.warns(RegistryWarning, match="n lists rs1, which is ambiguous"):
        registry.variant("1:100:A:G")
    with pytest.raises(RegistryError, match=r"ambiguous.*variants"):
        registry.combine("a", "n", as_="c")
    registry.combine("n", "m", as_="both_by_rsid")

    places = pd.DataFrame(
        [("rs1", "1", 100, "A", "G"), ("rs2", "1", 200, "C", "T")],
        columns=["rsid", "chrom", "pos", "ref", "alt"],
    )
    store(registry, "n", {"rs1": 0.9, "rs2": 0.1}, ancestry="AFR", variants=places, replace=True)
    registry.combine("a", "n", as_="c")
    assert registry.sets("c")["lead"].tolist() == ["1:100:A:G"]


def test_only_one_parent_has_weights(two):
    two.reweight("a", weights=pd.DataFrame({"variant": IDS, "weight": [9, *[1] * 39]}), as_="w")
    with pytest.warns(RegistryWarning, match="left out of the mean"):
        two.combine("w", "b", as_="c")


def test_reweighting_a_combination_points_to_its_parents(two):
    two.combine("a", "b", as_="c")
    with pytest.warns(RegistryWarning, match="the analyses that it combines"):
        two.reweight("c", weights=pd.DataFrame({"variant": IDS, "weight": 2}), as_="w")
