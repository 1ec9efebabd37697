import shutil

import pytest
from pytest import approx

from registry.errors import InputError
from registry.model.records import Labels
from tests.readers.tool_files import mass, pips, read, result, sample, sets, signals, top, write

SNP, SUMMARY = "finngen_R9_AB1_EBV.SUSIE.snp.bgz", "finngen_credset_summary_sample.tsv"
SETS = "trait region cs cs_log10bf cs_min_r2 cs_size"
MEMBERS = "trait region v cs cs_specific_prob\n"


def alone(name, folder):
    return read(shutil.copy(sample(f"finngen/r9-ebv/{name}"), folder / name))


def test_an_excerpt_is_not_renormalised(tmp_path):
    batch = alone(SNP, tmp_path)
    assert (len(pips(batch)), top(pips(batch))) == (89, ("6:2912516:CCA:C", 0.367291808726716))
    (only,) = sets(batch, 0.95)
    assert (len(only["members"]), mass(only)) == (4, approx(0.997990, abs=1e-6))
    first, *others = signals(batch)
    assert (mass(first), first["discarded"]) == (approx(0.9988, abs=1e-4), None)
    assert first["log10_bf"] is None
    assert [(mass(row) < 0.004, row["discarded"]) for row in others] == [(True, "unreported")] * 9
    assert result(batch)["members_only"]
    assert (result(batch)["trait"], result(batch)["locus"]) == ("AB1_EBV", "chr6:1412516-4412516")
    assert batch.labels == Labels(build="GRCh38", method="SuSiE", model="multi")


def test_summary_gives_leads_and_stated_sizes(tmp_path):
    batch = alone(SUMMARY, tmp_path)
    assert [row["stated_size"] for row in sets(batch)] == [1, 19, 2, 11, 43, 1, 50, 3, 1, 4, 1]
    assert [row["purity"] < 0.5 for row in sets(batch)].count(True) == 1
    assert batch.results["flags"].to_pylist().count("low_purity") == 1
    first = signals(batch)[0]
    assert first["members"] == {"1:158014826:C:T": 0.971297199099758}
    assert (first["log10_bf"], pips(batch)["1:158014826:C:T"]) == (1.46467818637, 0.971307293706789)


def test_summary_beside_the_variants_adds_what_they_lack():
    batch = read(sample(f"finngen/r9-ebv/{SNP}"))
    assert (len(batch.results), len(batch.variants), len(sets(batch, 0.95))) == (11, 99, 11)
    first = signals(batch)[0]
    assert (first["log10_bf"], first["purity"] ** 2) == (4.4609149402, approx(0.468032488641))


def test_set_numbers_skip_and_differ_between_levels(tmp_path):
    text = """
        trait region v prob cs cs_99 alpha1 alpha2 alpha3
        T     r      A 0.98 1  2     0.97   0.30   0.00
        T     r      B 1.00 3  3     0.02   0.01   1.00
        T     r      C 0.69 -1 2     0.01   0.69   0.00
    """
    batch = read(write(tmp_path / "x.tsv", text))
    for level, expected in ((0.95, {1: ["A"], 3: ["B"]}), (0.99, {2: ["A", "C"], 3: ["B"]})):
        assert {row["number"]: list(row["members"]) for row in sets(batch, level)} == expected
    shown = {row["number"]: top(row["members"]) for row in signals(batch) if not row["discarded"]}
    assert shown == {1: ("A", 0.97), 3: ("B", 1)}


def test_unused_effects_and_regions_without_a_set(tmp_path):
    text = """
        trait region v prob cs alpha1 alpha2 lbf_variable1 lbf_variable2
        T     r      A 1    1  1      0.5    40            0
        U     r      A 0    -1 0.5    0.5    0             0
        T     r      B 0    -1 0      0.5    0             0
        U     r      B 0    -1 0.5    0.5    0             0
    """
    batch = read(write(tmp_path / "x.tsv", text))
    assert batch.results["status"].to_pylist() == ["ok", "no_signal"]
    assert [(row["trait"], row["members"]) for row in signals(batch)] == [("T", {"A": 1, "B": 0})]


def test_filtered_table_has_signals_but_no_pip(tmp_path):
    members = write(tmp_path / "t.SUSIE.snp.filter.tsv", MEMBERS + "T r A 2 0.7\nT r B 2 0.26")
    summary = f"{SETS} v cs_specific_prob\nT r 2 5.5 0.81 2 A 0.7\nT r 3 1.0 0.04 90 C 0.1"
    write(tmp_path / "t.SUSIE.cred.summary.tsv", summary)
    batch = read(members)
    assert (pips(batch), result(batch)["members_only"]) == ({}, True)
    found = [(s["number"], s["log10_bf"], s["purity"], s["members"]) for s in signals(batch)]
    assert found == [(2, 5.5, 0.9, {"A": 0.7, "B": 0.26}), (3, 1, 0.2, {"C": 0.1})]
    write(members, MEMBERS)
    assert [row["stated_size"] for row in sets(read(members))] == [2, 90]


def test_cred_table_needs_variants(tmp_path):
    cred = write(tmp_path / "t.SUSIE.cred", f"{SETS}\nT r 1 5.5 0.81 1")
    with pytest.raises(InputError, match="no variants"):
        read(cred)
    write(tmp_path / "t.SUSIE.snp", "trait region v prob cs\nT r A 0.99 1\nT r B 0.01 -1")
    (only,) = sets(read(cred))
    assert (only["purity"], list(only["members"])) == (0.9, ["A"])
