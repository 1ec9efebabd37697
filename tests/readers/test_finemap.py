import math
import shutil
from functools import cache

import numpy as np
import pytest
from pytest import approx

from registry.errors import InputError
from tests.readers.joint_results import (
    configuration,
    joint,
    pips,
    read_all,
    read_one,
    rebuilt,
    result,
    signal_members,
    signal_sizes,
)
from tests.shared_data import data_path


@cache
def sample(name):
    return read_one(data_path(f"samples/finemap/{name}"))


def copied(name, tmp_path, without=()):
    source = data_path(f"samples/finemap/{name}")
    ignore = shutil.ignore_patterns(*without)
    folder = shutil.copytree(source, tmp_path / name, ignore=ignore, copy_function=shutil.copyfile)
    folder.chmod(0o700)
    return folder


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))


@pytest.mark.parametrize(
    ("name", "variants", "top", "pip", "total", "configurations", "sizes", "reported"),
    [
        ("v14-apoe", 2597, "rs429358", 0.563358, 1.131114, 25963, [7, 7, 2005], [7]),
        ("v131-sss-il23r", 363, "rs12044149", 1, 3, 20474, [5, 1, 1], [5, 1, 1]),
        ("v131-cond-bst1", 95, "rs4698412", 1, 5, 371, [1] * 5, [1] * 5),
        ("v141-sim1", 1001, "351", 0.0558232, 1.738492, 0, [77, 77, 671], [77, 671]),
        ("v141-sim2", 1001, "592", 1, 5, 0, [1, 1, 1, 1, 2], [1, 1, 1, 1, 2]),
    ],
)
def test_samples(name, variants, top, pip, total, configurations, sizes, reported):
    batch = sample(name)
    found = pips(batch)
    assert (len(found), found[top], max(found.values())) == (variants, pip, pip)
    assert sum(found.values()) == approx(total, abs=2e-6)
    assert len(batch.configurations) == configurations
    assert signal_sizes(batch) == sizes
    assert np.bincount(batch.reported_members["set"].to_numpy()).tolist() == reported
    assert batch.notes == ()


@pytest.mark.parametrize(
    ("name", "locus", "version", "n", "prior", "level"),
    [
        ("v14-apoe", "apoe", None, 420473, "finemap:max=5", None),
        ("v131-sss-il23r", "rs148401939", "1.3.1", 12801, "finemap:max=3", 0.95),
        ("v131-cond-bst1", "data", "1.3.1", 1474097, "finemap:max=5", 0.95),
        ("v141-sim1", "sim1", "1.4.1", 800, "finemap:max=5", 0.95),
    ],
)
def test_settings(name, locus, version, n, prior, level):
    batch = sample(name)
    assert (result(batch)["locus"], result(batch)["prior"]) == (locus, prior)
    assert (batch.labels.method_version, batch.labels.sample_size) == (version, n)
    assert batch.reported_sets.to_pylist()[0].get("level") == level


@pytest.mark.parametrize(
    ("name", "tolerance", "zeros", "top", "probability"),
    [
        ("v14-apoe", 1e-6, 0, "rs429358", 0.492216),
        ("v131-sss-il23r", 4e-4, 19388, "rs72676015 rs4655679 rs12044149", 0.364323),
        (
            "v131-cond-bst1",
            4e-4,
            278,
            "rs4698412 rs6852450 rs10001565 rs10007824 rs10008644",
            0.999638,
        ),
    ],
)
def test_bayes_factors_and_prior_give_the_posterior(name, tolerance, zeros, top, probability):
    batch = sample(name)
    listed = joint(batch)
    assert (configuration(batch, 0), listed.probability[0]) == (set(top.split()), probability)
    assert (listed.probability == 0).sum() == zeros
    np.testing.assert_allclose(rebuilt(batch), listed.probability, rtol=0, atol=tolerance)
    summed = listed.configurations.pips(listed.probability, listed.m)
    np.testing.assert_allclose(summed, batch.variants["pip"], rtol=0, atol=2e-6)


def test_apoe_sets():
    batch = sample("v14-apoe")
    listed = joint(batch)
    counts = listed.configurations.count_posterior(listed.probability)
    assert counts == approx([0, 0.869444, 0.129999, 0.000558], abs=1e-6)
    for level, size, coverage in [(0.95, 7, 0.96331), (0.99, 13, 0.990302)]:
        found = listed.any_set(level)
        assert (len(found.members), found.minimal) == (size, True)
        assert found.coverage == approx(coverage, abs=1e-6)
    assert listed.p_any(np.arange(10)) == approx(0.9718, abs=1e-4)
    assert signal_members(batch, 0)[1].sum() == approx(0.959121, abs=1e-6)
    members, probability = signal_members(batch, 2)
    assert probability.sum() == approx(0.95008, abs=1e-5)
    assert batch.variants["pip"].to_numpy()[members].sum() == approx(0.5616, abs=1e-4)
    assert listed.p_any(members) == approx(0.504257, abs=1e-6)
    assert len(set(members) & set(signal_members(batch, 1)[0])) == 6
    assert batch.signals.select(["number", "causal_count", "count_probability"]).to_pydict() == {
        "number": [1, 1, 2],
        "causal_count": [1, 2, 2],
        "count_probability": [0.869444, 0.129999, 0.129999],
    }
    assert batch.signals["purity"].to_pylist() == [0.64138, 0.64138, 7.68651e-06]


def test_variant_columns():
    top = sample("v14-apoe").variants.to_pylist()[0]
    assert [top[key] for key in ("chrom", "pos", "ref", "alt")] == ["19", 45411941, "T", "C"]
    assert [top[key] for key in ("beta", "se", "z")] == [1.31, 0.2155, 6.07889]
    assert top["log_bf"] == approx(6.50554 * math.log(10))


def test_counts_of_version_1_3_come_from_the_configurations():
    batch = sample("v131-cond-bst1")
    assert batch.configurations["log10_bf"][0].as_py() == 942.722
    assert batch.signals["count_probability"].to_pylist() == approx([1] * 5)


@pytest.mark.parametrize("name", ["v131-cond-bst1", "v141-sim1"])
def test_any_file_leads_to_the_whole_run(name):
    for path in data_path(f"samples/finemap/{name}").iterdir():
        assert read_one(path) == sample(name)


@pytest.mark.parametrize("name", ["v131-sss-il23r", "v131-cond-bst1", "v141-sim1"])
def test_the_prior_is_proven_without_the_log(name, tmp_path):
    batch = read_one(copied(name, tmp_path, ["*.log_*"]))
    assert result(batch)["prior"] == result(sample(name))["prior"]


@pytest.mark.parametrize(
    ("name", "message"), [("failed-run-empty", "is empty"), ("k-prior", "results .* are missing")]
)
def test_runs_without_results(name, message):
    with pytest.raises(InputError, match=message):
        sample(name)


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("data.config", "rs10019008", "rs1", r"data.config, line 3: .*'rs1' is not in the .snp"),
        ("data.cred", "1 rs4698412", "1 rs1", r"data.cred, line 2: .*'rs1' is not in the .snp"),
        ("data.cred", "0.999638", "NA", "rs10001565 has no probability"),
        ("data.snp", "rs6852450", "rs4698412", "names several rows"),
        ("data.log_cond", ": 95", ": 94", "two runs"),
    ],
)
def test_files_that_do_not_belong_together(file, old, new, message, tmp_path):
    folder = copied("v131-cond-bst1", tmp_path)
    edit(folder / file, old, new)
    with pytest.raises(InputError, match=message):
        read_one(folder)


def test_an_empty_sibling_is_a_failed_run(tmp_path):
    folder = copied("v131-cond-bst1", tmp_path)
    (folder / "data.config").write_text("")
    with pytest.raises(InputError, match=r"data\.config: the file is empty"):
        read_one(folder / "data.snp")


def test_configurations_without_their_snp_file(tmp_path):
    batch = read_one(copied("v131-cond-bst1", tmp_path, ["*.snp", "master"]))
    assert (result(batch)["pip_from"], result(batch)["candidates"]) == ("configurations", 95)
    assert result(batch)["prior"] == "finemap:max=5"
    assert ".snp file is missing" in batch.notes[0]


BAYES_FACTORS = {"A": 10, "B": 5, "C": 2, "A,B": 40, "A,C": 20, "B,C": 10}


def simulated_run(folder, counts, stem="x", weight_of_a=1, log=False):
    """Three variants, as version 1.1 prints them."""
    scores = {
        row: bf * counts[row.count(",")] * (weight_of_a if "A" in row else 1)
        for row, bf in BAYES_FACTORS.items()
    }
    rows = {row: score / sum(scores.values()) for row, score in scores.items()}
    inclusion = (counts[0] + 2 * counts[1]) / 3
    snp, config = ["index snp snp_prob snp_log10bf"], ["rank config config_prob config_log10bf"]
    for variant in "ABC":
        pip = sum(p for row, p in rows.items() if variant in row)
        ratio = pip / (1 - pip) * (1 - inclusion) / inclusion
        snp.append(f"1 {variant} {pip:.4f} {math.log10(ratio):.4f}")
    config += [f"1 {row} {p:.4f} {math.log10(BAYES_FACTORS[row]):.4f}" for row, p in rows.items()]
    folder.mkdir(exist_ok=True)
    (folder / f"{stem}.snp").write_text("\n".join(snp))
    (folder / f"{stem}.config").write_text("\n".join(config))
    if log:
        (folder / f"{stem}.log").write_text(
            "| Welcome to FINEMAP v1.1 |\n- Prior-Pr(# of causal SNPs is k) :\n"
            f"   0 -> 0\n   1 -> {counts[0]:.3g}\n   2 -> {counts[1]:.3g}\n"
        )
    return folder / f"{stem}.snp"


@pytest.mark.parametrize(
    ("counts", "k_file", "log", "prior", "note"),
    [
        ((2 / 3, 1 / 3), "", False, "finemap:max=2", None),
        ((2 / 3, 1 / 3), "1 7", True, "finemap:max=2", None),
        ((2 / 3, 1 / 3), "1 7", False, "finemap:max=2", None),
        ((1 / 7, 6 / 7), "1 6", True, "counts:1=0.1428571,2=0.8571429", None),
        ((1 / 7, 6 / 7), "1 6", False, "counts:1=0.1428571,2=0.8571429", None),
        ((1 / 7, 6 / 7), "", True, "counts:1=0.143,2=0.857", "three digits"),
        ((1 / 7, 6 / 7), "", False, None, "do not prove"),
    ],
)
def test_only_the_prior_in_use_is_recorded(counts, k_file, log, prior, note, tmp_path):
    snp = simulated_run(tmp_path, counts, log=log)
    if k_file:
        snp.with_suffix(".k").write_text(k_file)
    batch = read_one(snp)
    assert result(batch).get("prior") == prior
    assert [note in text for text in batch.notes] == ([True] if note else [])


def test_per_variant_priors_are_noticed_despite_the_log(tmp_path):
    batch = read_one(simulated_run(tmp_path, (2 / 3, 1 / 3), weight_of_a=1.1, log=True))
    assert "prior" not in result(batch)
    assert "unequal priors" in batch.notes[0]


def test_a_master_of_runs_with_different_sample_sizes(tmp_path):
    for stem in "ab":
        simulated_run(tmp_path / "out", (2 / 3, 1 / 3), stem)
    master = tmp_path / "runs.txt"
    master.write_text(
        "z;ld;snp;config;n_samples\n"
        "a.z;a.ld;out/a.snp;out/a.config;100\nb.z;b.ld;out/b.snp;out/b.config;90\n"
    )
    found = [(result(batch)["locus"], batch.labels.sample_size) for batch in read_all(master)]
    assert found == [("a", None), ("b", None)]
