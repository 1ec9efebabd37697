import gzip
import shutil

from pytest import approx

from registry.model.records import Labels
from tests.readers.tool_files import parts, pips, read, result, sample, sets, sizes, write

SUSIE, MULTISUSIE = "credtools/gen-3anc-susie", "credtools/gen-3anc-multisusie"
LEAD = "1-34943763-A-G"


def test_separate_fits_are_parts_and_their_merger_has_no_pip():
    found = parts(sample(f"{SUSIE}/pips.txt.gz"))
    merged = found.pop(None)
    assert (len(merged.variants), pips(merged)) == (109, {})
    assert result(merged).get("pip_definition") is None
    (union,) = sets(merged)
    assert (len(union["members"]), union["level"]) == (2, None)
    assert union["purity"] == approx(0.1213)
    assert {part: (b.labels.ancestry, pips(b)[LEAD]) for part, b in found.items()} == {
        "EUR_sim": ("EUR", 0.957),
        "AFR_sim": ("AFR", 1),
        "EAS_sim": ("EAS", 1),
    }
    for batch in found.values():
        assert (len(pips(batch)), sizes(batch, 0.95)) == (109, [1, 1])
        assert (batch.labels.method, result(batch)["locus"]) == ("SuSiE", "locus1")
    first = found["EUR_sim"].variants.to_pylist()[0]
    assert first["effect_allele"] == "A"
    assert (first["beta"], first["frequency"], first["unordered_alleles"]) == (0.1812, 0.3, True)


def test_multisusie_is_one_joint_fit():
    batch = read(sample(f"{MULTISUSIE}/parameters.json"))
    assert batch.labels == Labels(ancestry="EUR,AFR,EAS", method="MultiSuSiE", model="multi")
    assert sorted(pips(batch).values()) == [0] * 107 + [1, 1]
    assert (batch.part, sizes(batch, 0.95)) == (None, [1, 1])


def test_a_folder_per_locus(tmp_path):
    shutil.copytree(sample(MULTISUSIE), tmp_path / "out")
    for locus in ("locus1", "locus2"):
        (tmp_path / "out" / locus).mkdir()
        shutil.copy(tmp_path / "out/pips.txt.gz", tmp_path / "out" / locus)
    (tmp_path / "out/pips.txt.gz").unlink()
    for given in ("out", "out/causal_variants.txt.gz"):
        batch = read(tmp_path / given)
        assert batch.results["locus"].to_pylist() == ["locus1", "locus2"]
        assert [row["purity"] for row in sets(batch)] == [1, 1, None, None]
    assert read(tmp_path / "out/locus2/pips.txt.gz").labels.method == "MultiSuSiE"


def test_members_alone(tmp_path):
    text = gzip.decompress(sample(f"{SUSIE}/causal_variants.txt.gz").read_bytes())
    (tmp_path / "members.tsv").write_bytes(text)
    batch = parts(tmp_path / "members.tsv")["EUR_sim"]
    assert (pips(batch)[LEAD], result(batch)["members_only"]) == (0.9569805823971025, True)
    assert (result(batch)["locus"], batch.labels.method) == ("locus1", "credtools")


def test_a_variant_that_a_cohort_lacks_is_not_its_candidate(tmp_path):
    text = """
        SNPID   EUR_a_PIP EUR_a_CRED AFR_b_PIP AFR_b_CRED CRED PIP
        1-5-A-G 0.99      1          NA        NA         1    0.99
        1-9-C-T 0.01      0          0.2       0          0    0.2
    """
    found = parts(write(tmp_path / "pips.txt", text))
    assert (pips(found["AFR_b"]), sets(found["AFR_b"])) == ({"1-9-C-T": 0.2}, [])
    assert len(found["EUR_a"].variants) == 2
