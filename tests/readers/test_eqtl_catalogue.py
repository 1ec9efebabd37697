import shutil

import pytest
from pytest import approx

from registry import Registry
from registry.errors import InputError
from tests.helpers import records
from tests.readers.tool_files import mass, pips, read, result, sample, sets, signals, write

FOLDER = "eqtl-catalogue/qtd000584"
SETS = "molecular_trait_id region cs_id variant rsid cs_size pip\n"
FACTORS = "molecular_trait_id region variant position lbf_variable1 lbf_variable2 lbf_variable3\n"
REGION = [
    "g chr1:-9-500 chr1_100_A_G 100 5 0 0.1",
    "g chr1:-9-500 chr1_200_C_T 200 3 0 0",
    "g chr1:-9-500 chr1_300_C_T 300 0 0 0",
    "g chr1:-9-500 chr1_400_C_T 400 0 0 0",
]
MEMBERS = """g chr1:-9-500 g_L1 chr1_100_A_G rs1 2 0.70
    g chr1:-9-500 g_L1 chr1_100_A_G rs2 2 0.70
    g chr1:-9-500 g_L1 chr1_200_C_T rs3 2 0.27
"""


def factors(folder, rows):
    return write(folder / "d.lbf_variable.txt", FACTORS + "\n".join(rows))


def test_sets_file(tmp_path):
    path, registry = (
        sample(f"{FOLDER}/QTD000584.credible_sets.tsv"),
        Registry(tmp_path / "r.duckdb"),
    )
    batch = read(path)
    registry.import_results(path, analysis="a", ancestry="EUR")
    found = {(row["trait"], row["number"]): row for row in sets(batch, 0.95)}
    assert (len(batch.variants), registry.sets()["size"].sum()) == (200, 185)
    assert (len(found), len(batch.results)) == (29, 11)
    for trait, size, total in (
        ("MAN1A2.9077.10.3..1", 1, 0.953988),
        ("ISG15.14151.4.3..1", 6, 0.962749),
    ):
        assert (len(found[trait, 1]["members"]), mass(found[trait, 1])) == (
            size,
            approx(total, abs=1e-6),
        )
    cut = {key: row for key, row in found.items() if row["stated_size"] > len(row["members"])}
    rbp7 = cut["RBP7:14208.3.3..1", 1]
    assert (len(cut), len(rbp7["members"]), rbp7["stated_size"]) == (4, 2, 22)
    assert rbp7["purity"] ** 2 == approx(0.649351082174683)
    assert ("AMY1A.7918.114.3..1", 10) in found
    assert all(batch.results["members_only"].to_pylist())
    # The Bayes factors beside it are an excerpt, and `pip` is not per signal.
    assert signals(batch) == []
    assert "2 trait(s)" in batch.notes[0]


def test_an_excerpt_of_bayes_factors_alone_is_refused(tmp_path):
    path = shutil.copy(sample(f"{FOLDER}/QTD000584.lbf_variable.txt"), tmp_path / "lbf.txt")
    with pytest.raises(InputError, match=r"lbf\.txt.*part of their region"):
        read(path)
    # Its 92 rows are two traits of 31 variants.
    assert read(path, candidates=31).variants["result"].to_pylist() == [0] * 31 + [1] * 31


def test_a_variant_repeated_for_each_rsid_is_one_member(tmp_path):
    batch = read(write(tmp_path / "d.tsv", SETS + MEMBERS))
    assert sets(batch)[0]["members"] == {"chr1_100_A_G": 0.7, "chr1_200_C_T": 0.27}
    assert batch.variants["rsid"].to_pylist() == ["rs1", "rs2", "rs3"]
    registry = Registry(tmp_path / "r.duckdb")
    registry.import_results(tmp_path / "d.tsv", analysis="a", ancestry="EUR")
    assert records(registry.sets(), "size", "members") == [(2, ["1:100:A:G", "1:200:C:T"])]


def test_older_layout(tmp_path):
    text = """
        phenotype_id variant_id   cs_id    cs_index finemapped_region pip  z cs_min_r2 cs_size
        a_L2         chr1_100_A_G a_L2_L10 L10      chr1:1-500        0.99 7 1         1
    """
    batch = read(write(tmp_path / "d.purity_filtered.txt", text))
    assert [(row["trait"], row["number"]) for row in sets(batch)] == [("a_L2", 10)]
    assert (result(batch)["locus"], pips(batch)) == ("chr1:1-500", {"chr1_100_A_G": 0.99})


def test_a_signal_s_bayes_factor_includes_the_prior(tmp_path):
    batch = read(factors(tmp_path, [*REGION, REGION[0]]))
    first, weak = signals(batch)
    assert list(first["members"].values()) == approx([0.8705, 0.1178, 0.0059, 0.0059], abs=5e-5)
    assert (first["log10_bf"], first["discarded"]) == (approx(1.6297, abs=5e-5), None)
    assert (weak["number"], weak["discarded"]) == (3, "null")
    for variant, pip in pips(batch).items():
        assert pip == approx(1 - (1 - first["members"][variant]) * (1 - weak["members"][variant]))


def test_members_alone_give_no_signal_bayes_factor(tmp_path):
    write(tmp_path / "d.credible_sets.tsv", SETS + MEMBERS)
    batch = read(factors(tmp_path, REGION[:2]))
    assert (signals(batch), result(batch)["members_only"]) == ([], True)


def test_sets_say_which_effects_are_real(tmp_path):
    write(tmp_path / "d.credible_sets.tsv", SETS + MEMBERS + "h chr2:1-9 h_L1 chr2_5_A_G rs9 1 1")
    no_set = [row.replace("g", "f", 1) for row in REGION]
    batch = read(factors(tmp_path, [*no_set, *reversed(REGION)]))
    found = [
        (row["trait"], row["status"], row["members_only"]) for row in batch.results.to_pylist()
    ]
    assert found == [("f", "no_signal", False), ("g", "ok", False), ("h", "ok", True)]
    (shown,) = (row for row in signals(batch) if not row["discarded"])
    assert (shown["trait"], shown["members"]["chr1_100_A_G"]) == ("g", approx(0.8705, abs=5e-5))
    own = {row["id"]: row["pip"] for row in batch.variants.to_pylist() if row["result"] == 1}
    assert (len(own), own["chr1_100_A_G"]) == (4, 0.7)


def test_repeated_rows_that_disagree_are_refused(tmp_path):
    with pytest.raises(InputError, match=r"line 6: chr1_100_A_G is also on line 2"):
        read(factors(tmp_path, [*REGION, REGION[0].replace(" 5 ", " 6 ")]))
