import pytest
from pytest import approx

from registry.errors import InputError
from tests.readers.tool_files import mass, pips, read, result, sample, sets, sizes, top, write

HEADER = "CHR SNP BP A1 A2 PIP CREDIBLE_SET\n"


def test_susie_mode():
    batch = read(sample("polyfun/gold/finemap.1.46000001.49000001.gz"))
    assert (len(pips(batch)), top(pips(batch)), sizes(batch)) == (15, ("rs2088102", 1), [1, 1, 1])
    assert sum(pips(batch).values()) == approx(3.966093, abs=1e-6)
    first = batch.variants.to_pylist()[0]
    assert (first["ref"], first["alt"], first["z"], first["weight"]) == (
        "T",
        "C",
        12.55,
        1.7006e-6,
    )
    assert (first["effect_allele"], first["unordered_alleles"]) == ("T", True)
    assert len(batch.signals) == 0


def test_finemap_mode_keeps_sets_of_little_mass():
    batch = read(sample("polyfun/gold/finemap.FINEMAP.1.46000001.49000001.gz"))
    assert (len(pips(batch)), sizes(batch)) == (15, [1, 1, 1, 7])
    assert sum(pips(batch).values()) == approx(3.079220, abs=1e-6)
    assert [mass(row) for row in sets(batch)[2:]] == approx([0.853896, 0.223321], abs=1e-6)


def test_alleles_stay_in_each_file_s_order():
    one, other = (
        {(row["id"], row["ref"], row["alt"]) for row in read(path).variants.to_pylist()}
        for path in sorted(sample("polyfun/gold").iterdir())
    )
    assert len(one & {(name, alt, ref) for name, ref, alt in other}) == 5


def test_no_set_is_a_valid_result(tmp_path):
    batch = read(write(tmp_path / "x.txt", HEADER + "1 A 1 A G 0.66 0\n1 B 2 C T 0.10 0"))
    assert (pips(batch), sets(batch), result(batch)["status"]) == (
        {"A": 0.66, "B": 0.1},
        [],
        "no_signal",
    )


def test_aggregated_windows_are_results(tmp_path):
    rows = """1 A 10 A G 0.9 chr1:1-3000001:2
        1 B 2000005 A G 0.3 chr1:1000001-4000001:0
        1 C 11 A G 0.1 chr1:1-3000001:0
        1 D 2000009 A G 0.6 chr1:1000001-4000001:10
    """
    batch = read(write(tmp_path / "all.txt", HEADER + rows))
    assert batch.results["locus"].to_pylist() == ["chr1:1-3000001", "chr1:1000001-4000001"]
    assert batch.results["members_only"].to_pylist() == [True, True]
    found = [(row["result"], row["number"], row["members"]) for row in sets(batch)]
    assert found == [(0, 2, {"A": 0.9}), (1, 10, {"D": 0.6})]


@pytest.mark.parametrize(
    ("rows", "problem"),
    [
        ("1 A 1 A G 1 1\n2 B 2 C T 1 1", "cannot be told apart"),
        ("1 A 1 A G 1 1\n1 B 2 C T 1 chr1:1-30", "line 3: CREDIBLE_SET is 'chr1:1-30'"),
    ],
)
def test_sets_of_unknown_windows_are_refused(tmp_path, rows, problem):
    with pytest.raises(InputError, match=problem):
        read(write(tmp_path / "all.txt", HEADER + rows))
