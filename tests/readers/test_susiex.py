import math
import shutil

import pytest
from pytest import approx

from registry.errors import InputError
from tests.readers.tool_files import mass, pips, read, result, sample, sets, signals, sizes, write


def copied(folder, stem, suffix):
    return shutil.copy(sample(f"susiex/gen-3anc/{stem}.{suffix}"), folder / f"{stem}.{suffix}")


def test_public_example():
    batch = read(sample("susiex/eur-afr-example/SuSiEx.EUR.AFR.output.cs95.cs"))
    assert len(batch.variants) == 7043
    assert [row["members"] for row in sets(batch)] == [{"rs12723148:7591240:G:A": 0.995112}]
    assert (len(batch.notes), result(batch).get("flags")) == (2, None)
    assert set(batch.variants["chrom"].to_pylist()) == {"chr1"}
    assert batch.labels.ancestry is None


@pytest.mark.parametrize(
    ("stem", "expected"),
    [
        ("EUR_AFR_EAS", [1, 1, 1, 1, 3]),
        ("missing_in_AFR", [1, 1, 3, 1]),
        ("EUR", [1, 1, 3]),
        ("AFR", [1, 1, 4]),
        ("EAS", [1, 1, 3]),
    ],
)
def test_sets_and_signals(stem, expected):
    batch = read(sample(f"susiex/gen-3anc/{stem}.snp"))
    assert (len(batch.variants), sizes(batch)) == (109, expected)
    # PIP(CSi) is per signal, so the PIP is left to be derived.
    assert (pips(batch), result(batch)["pip_from"]) == ({}, "signals")
    assert ("flags" in result(batch)) == (stem == "missing_in_AFR")
    for reported, signal in zip(sets(batch), signals(batch), strict=True):
        assert mass(signal) == approx(1, abs=1e-5)
        assert reported["members"].items() <= signal["members"].items()
        assert reported["stated_size"] == len(reported["members"])
        assert reported["purity"] == signal["purity"] > 0.5
        assert reported["level"] is None


def test_bayes_factors_are_summed_over_populations():
    batch = read(sample("susiex/gen-3anc/EUR_AFR_EAS.snp"))
    assert mass(sets(batch)[-1]) == approx(0.950502, abs=1e-6)
    last = batch.signal_probabilities.to_pylist()[-109:]
    total = sum(math.exp(row["log_bf"]) for row in last)
    softmax = [math.exp(row["log_bf"]) / total for row in last]
    assert softmax == approx([row["probability"] for row in last], rel=1e-3)
    assert signals(batch)[-1]["log10_bf"] == approx(math.log10(total / 109))


def test_one_population_has_effects_for_its_ref_allele():
    rows = read(sample("susiex/gen-3anc/EUR.cs")).variants.to_pylist()
    lead = next(row for row in rows if row["id"] == "rs1886340")
    assert (lead["pos"], lead["ref"], lead["alt"], lead["beta"]) == (35069285, "G", "A", 0.229307)
    assert (lead["effect_allele"], lead["frequency"]) == ("G", 0.7)


def test_variant_missing_from_one_population():
    batch = read(sample("susiex/gen-3anc/missing_in_AFR.summary"))
    assert result(batch)["flags"] == "missing_in_population"
    assert "not analysed in population 2" in batch.notes[-1]
    assert signals(batch)[1]["members"]["rs10914958"] == 1
    lead = next(row for row in batch.variants.to_pylist() if row["id"] == "rs10914958")
    assert (lead["ref"], lead["alt"], lead.get("beta")) == ("G", "A", None)


@pytest.mark.parametrize(("stem", "status"), [("no_set", "no_signal"), ("failed", "not_converged")])
def test_no_signal_and_failure_differ(tmp_path, stem, status):
    batch = read(sample(f"susiex/gen-3anc/{stem}.snp"))
    assert (result(batch)["status"], len(batch.variants)) == (status, 109)
    assert (pips(batch), sets(batch), signals(batch)) == ({}, [], [])
    with pytest.raises(InputError, match="cannot tell"):
        read(copied(tmp_path, stem, "snp"))
    write(tmp_path / f"{stem}.cs", "")
    with pytest.raises(InputError, match=rf"{stem}\.cs: the file is empty"):
        read(tmp_path / f"{stem}.snp")


def test_cs_alone_lists_only_members(tmp_path):
    batch = read(copied(tmp_path, "EUR", "cs"))
    assert result(batch)["members_only"]
    assert pips(batch)["rs10799073"] == 0.979409
    assert [len(row["members"]) for row in signals(batch)] == sizes(batch) == [1, 1, 3]
    assert "pos" not in batch.variants.column_names


def test_files_of_two_runs_are_refused(tmp_path):
    copied(tmp_path, "EUR", "cs")
    with pytest.raises(InputError, match=r"EUR\.cs, line 3: rs10799073 is not in"):
        read(write(tmp_path / "EUR.snp", "SNP PIP(CS1) LogBF(CS1,Pop1)\nrs1886340 1 20"))
