import pandas as pd
import pytest

from registry import Registry
from registry.errors import RegistryError, RegistryWarning
from tests.helpers import cli_rows, records, signal_table, store
from tests.shared_data import data_path

V = [f"1:{100 * place}:A:G" for place in range(1, 9)]


def truth(*variants, **columns):
    return pd.DataFrame({"variant": variants, **columns})


def test_coverage_is_that_of_susiers_own_sets(study_db):
    causal = pd.read_csv(data_path("study/expected/truth.tsv"), sep="\t")
    causal = causal[causal["beta_per_alt_allele"].fillna(0) != 0]
    sets = pd.read_csv(data_path("study/expected/susie_cs_stored.tsv"), sep="\t")
    fits = pd.read_csv(data_path("study/expected/susie_fits.tsv"), sep="\t")
    sets = sets.merge(fits[["fit", "file"]], on="fit")
    found = Registry(study_db).calibrate(truth=causal, level=0.95).set_index("analysis")
    for label in ("EUR", "AFR", "EAS"):
        own = set(causal.loc[causal["ancestry"] == label, "variant"])
        members = sets.loc[sets["file"].str.fullmatch(rf"susie/.*\.{label}\.rds"), "members"]
        covered = sum(not own.isdisjoint(listed.split(",")) for listed in members)
        assert tuple(found.loc[label.lower(), ["sets", "covered"]]) == (len(members), covered)


def test_levels_power_and_bins(registry, db, tmp_path):
    first, second = dict(zip(V[:3], (0.6, 0.32, 0.08), strict=True)), {V[3]: 1.0}
    store(
        registry, "a", pd.concat([signal_table(first, locus="x"), signal_table(second, locus="y")])
    )
    # Swapped alleles, a repeat, another ancestry's variant, and one that was no candidate.
    causal = truth("chr1_200_G_A", V[1], V[3], V[7], ancestry=["EUR", None, "AFR", "eur"])
    causal.to_csv(path := tmp_path / "causal.csv", index=False)
    rows = pd.DataFrame(cli_rows("calibrate", "a", "--truth", path, db=db))
    assert records(rows, "level", "sets", "covered", "power", "median_size", "not_candidates") == [
        (0.5, 2, 0, 0, 1, 1),
        (0.9, 2, 1, 1, 1.5, 1),
        (0.95, 2, 1, 1, 2, 1),
        (0.99, 2, 1, 1, 2, 1),
    ]
    assert rows["stated_coverage"].tolist() == pytest.approx([0.8, 0.96, 1, 1])
    bins = registry.calibrate("a", truth=causal, bins=True)
    assert records(bins, "variants", "mean_pip", "causal") == [
        *[(0, None, 0), (1, 0.08, 0), (1, 0.32, 1), (1, 0.6, 0), (1, 1, 0)]
    ]
    text = registry.report("a", truth=path, output=tmp_path / "r.md").read_text()
    assert "## Calibration" in text
    assert "--truth causal.csv" in text
    figures = ["calibration", "coverage-size", "power"]
    registry.plot("a", truth=path, figure=figures, output=tmp_path / "figures")
    assert sorted(file.stem for file in (tmp_path / "figures").iterdir()) == figures


def test_an_snv_in_both_orders_is_two_variants(registry):
    store(registry, "both", {"1:100:A:G": 0.99, "1:100:G:A": 0.01})
    store(registry, "one", {"1:100:A:G": 1.0})
    found = registry.calibrate("both", "one", truth=truth("1:100:G:A"), level=0.9)
    assert found["covered"].tolist() == [0, 1]


def test_each_target_is_judged_by_its_own_event(registry):
    store(registry, "a", pd.DataFrame({"configuration": V[:2], "probability": [0.99, 0.01]}))
    covered = {
        target: registry.calibrate("a", truth=truth(*V[:2]), level=0.9, target=target)["covered"]
        for target in ("any", "all")
    }
    assert (covered["any"].item(), covered["all"].item()) == (1, 0)


def test_traits_and_names_that_repeat_across_loci(registry):
    tables = [signal_table({"snp1": 0.99, "snp2": 0.01}, locus=name, trait=name) for name in "xy"]
    store(registry, "a", pd.concat(tables))
    with pytest.raises(RegistryError, match="Add the column locus"):
        registry.calibrate("a", truth=truth("snp1"))
    causal = truth("snp1", "snp1", locus=["x", "y"], trait="x")
    assert records(registry.calibrate("a", truth=causal, level=0.9), "sets", "covered") == [(2, 1)]


@pytest.mark.parametrize(
    ("causal", "words"),
    [
        (truth("2:5:A:C"), "None of the 1 variants"),
        (truth(V[0], ancestry="European"), "no analysis has the ancestry"),
        (truth(*V[:2], causal=[1, 0]), "Keep only the rows"),
        (pd.DataFrame({"gene": ["x"]}), "expected a header"),
    ],
)
def test_truth_that_would_mislead_is_refused(registry, causal, words):
    store(registry, "a", {V[0]: 1.0, V[1]: 0.0})
    with pytest.raises(RegistryError, match=words):
        registry.calibrate("a", truth=causal)


def test_replication(registry, db):
    small = dict(zip(V, (0.99, 0.95, 0.91, 0.97, 0.9, 0.0, 0.0, 0.0), strict=True))
    large = {V[0]: 0.999, V[1]: 0.02, V[2]: 0.1, V[4]: 0.0, V[5]: 0.95}
    store(registry, "small", small, model="multi", n=100)
    store(registry, "large", large, model="multi", n=400, includes="small")
    store(registry, "members", large, model="multi", members_only=True, ancestry="AFR")
    (row,) = cli_rows("replication", "small", "large", db=db)
    assert (row["samples"], row["tested"], row["failed_variants"]) == ("nested", 3, [V[1]])
    assert (row["not_analysed"], row["not_listed"]) == (1, 0)
    assert (row["failure_rate"], row["expected_rate"]) == pytest.approx((1 / 3, 0.05))
    outcomes = dict(
        records(registry.replication("small", "large", variants=True), "variant", "outcome")
    )
    assert [outcomes[v] for v in V[:4]] == ["replicated", "failed", "weakened", "not_analysed"]
    with pytest.warns(RegistryWarning, match="low power"):
        other = registry.replication("small", "members")
    assert records(other, "samples", "failed", "not_listed") == [("independent", 1, 1)]
    with pytest.raises(RegistryError, match="smaller first"):
        registry.replication("large", "small")


def test_a_label_that_no_analysis_has_is_refused(registry):
    store(registry, "a", {V[0]: 1.0}, trait="LDL")
    store(registry, "b", {V[1]: 1.0}, trait="HDL", ancestry="FIN")
    with pytest.raises(RegistryError, match=r"line 2.*ancestry 'European'. They have EUR.*FIN"):
        registry.calibrate("a", truth=truth(*V[:2], ancestry=["EUR", "European"]))
    with pytest.raises(RegistryError, match=r"trait 'LDL-C'. They have HDL.*LDL"):
        registry.calibrate("a", truth=truth(*V[:2], trait=["ldl", "LDL-C"]))
    causal = truth(*V[:2], trait=["ldl", "hdl"], ancestry=["eur", "fin"])
    assert registry.calibrate("a", truth=causal, level=0.95)["covered"].item() == 1
