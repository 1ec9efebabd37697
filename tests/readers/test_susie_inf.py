from pytest import approx

from tests.readers.tool_files import mass, pips, read, result, sample, sets, signals, top, write


def test_apoe():
    batch = read(sample("fine-mapping-inf/apoe/apoe.susieinf.bgz"))
    assert len(batch.variants) == 2597
    assert top(pips(batch)) == ("19:45411941:T:C", approx(0.509473, abs=1e-6))
    assert "rs429358" in batch.variants["rsid"].to_pylist()
    assert sum(pips(batch).values()) == approx(9.975254, abs=1e-6)
    (only,) = sets(batch)
    assert (len(only["members"]), mass(only)) == (8, approx(0.956866, abs=1e-6))
    assert [row["discarded"] for row in signals(batch)] == [None] + ["unreported"] * 9
    assert (result(batch)["locus"], batch.labels.method) == ("apoe", "SuSiE-inf")


def test_a_set_is_numbered_by_its_effect_and_unused_effects_are_no_signals(tmp_path):
    text = """
        snp prob alpha1 alpha2 alpha3 alpha tausq sigmasq cs
        A   0.7  0.6    0.02   0.5    -0.1  0     1       -1
        B   0.99 0.4    0.98   0.5    0.2   0     1       1
    """
    batch = read(write(tmp_path / "x.tsv", text))
    assert [(row["number"], row["members"]) for row in sets(batch)] == [(2, {"B": 0.98})]
    assert {row["number"]: row["discarded"] for row in signals(batch)} == {1: "unreported", 2: None}


def test_no_set_is_no_signal(tmp_path):
    text = "snp prob alpha1 tausq sigmasq cs\nA 0.6 0.6 0 1 -1\nB 0.4 0.4 0 1 -1"
    batch = read(write(tmp_path / "x.tsv", text))
    assert (result(batch)["status"], sets(batch)) == ("no_signal", [])
    assert pips(batch) == {"A": 0.6, "B": 0.4}
