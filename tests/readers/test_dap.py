import math

import numpy as np
import pytest
from pytest import approx

from registry.errors import InputError
from tests.readers.joint_results import (
    configuration,
    joint,
    pips,
    read_one,
    rebuilt,
    result,
    signal_sizes,
)
from tests.shared_data import data_path

VERSION_1 = "v1-ly86/ENSG00000112799.fm.rst"
# Models, their mass, the best one's size and probability; variants, the best and its PIP; clusters.
FACTS = {
    VERSION_1: (292, 0.998991, 3, 0.17496, 16, "chr6.6626263", 0.999999, []),
    "gen-t2d/bbj.dap": (
        *(552, 0.999312, 5, 0.076498, 42, "10:114796424", 0.999912),
        [3, 3, 1, 5, 1, 1, 24],
    ),
    "gen-t2d/ukb.dap": (159, 0.996280, 1, 0.34724, 42, "10:114754784", 0.536971, [2, 38, 1]),
    "gen-3anc/EUR.dap": (183, 0.997570, 2, 0.38323, 109, "rs1886340", 0.997567, [1, 2, 5, 12, 5]),
    "gen-3anc/AFR.dap": (22, 0.999548, 2, 0.79653, 109, "rs1886340", 0.999548, [1, 1, 10, 1]),
    "gen-3anc/EAS.dap": (14, 0.999241, 2, 0.76229, 109, "rs10914958", 0.999238, [1, 1, 4, 2]),
}


def sample(name):
    return read_one(data_path(f"samples/dap/{name}"))


def changed(tmp_path, change):
    path = tmp_path / "x.dap"
    path.write_text(change(data_path("samples/dap/gen-3anc/EAS.dap").read_text()))
    return read_one(path)


@pytest.mark.parametrize("name", FACTS)
def test_samples(name):
    models, mass, size, probability, variants, top, pip, clusters = FACTS[name]
    batch = sample(name)
    listed, found = joint(batch), pips(batch)
    assert (len(listed.probability), listed.probability.sum()) == approx((models, mass), abs=1e-6)
    assert (len(configuration(batch, 0)), listed.probability[0]) == (size, probability)
    assert batch.variants["line"].is_valid().to_numpy().sum() == variants
    assert found[top] == max(found.values()) == pip
    assert signal_sizes(batch) == clusters


@pytest.mark.parametrize("name", list(FACTS)[1:])
def test_bayes_factors_exclude_the_proven_prior(name):
    batch = sample(name)
    listed = joint(batch)
    assert result(batch)["prior"] == "bernoulli:rho=1/m"
    np.testing.assert_allclose(rebuilt(batch), listed.probability / listed.probability.sum(), 1e-4)
    for row in batch.configurations.to_pylist():
        if len(row["members"]) <= 1:
            own = sum(batch.variants["log_bf"][member].as_py() for member in row["members"])
            assert row["log10_bf"] == approx(own / math.log(10), abs=6e-4)


def test_clusters_and_floor():
    batch = sample("gen-3anc/EUR.dap")
    stated = [0.9976, 0.99, 0.598, 0.2428, 0.01314]
    assert 1 - batch.signals["null_mass"].to_numpy() == approx(stated, abs=5e-5)
    assert list(pips(batch).values()).count(2.92803e-04) == 84
    assert (result(batch)["flags"], result(batch)["members_only"]) == ("pip_floor", False)
    assert result(batch)["pip_definition"].endswith("floor of 0.0002928")
    assert configuration(batch, 0) == {"rs1886340", "rs10799073"}
    assert "z" in batch.variants.column_names
    assert "beta" not in batch.variants.column_names


def test_version_1_proves_no_prior():
    batch = sample(VERSION_1)
    assert (result(batch)["locus"], result(batch)["members_only"]) == ("ENSG00000112799", True)
    assert (batch.labels.method, result(batch).get("prior")) == ("DAP", None)
    assert "log10_bf" not in batch.configurations.column_names


def test_another_prior_gives_no_bayes_factors(tmp_path):
    batch = changed(tmp_path, lambda text: text.replace("-0.436   [NULL]", "-0.877   [NULL]"))
    assert "prior" not in result(batch)
    assert "log10_bf" not in batch.configurations.column_names
    assert "default prior" in batch.notes[0]


@pytest.mark.parametrize("end", ["[rs798066]", "Posterior inclusion", "1.23274e-01", "Independent"])
def test_cut_files(end, tmp_path):
    with pytest.raises(InputError, match="cut off"):
        changed(tmp_path, lambda text: text[: text.index(end)])


def test_a_run_without_clusters(tmp_path):
    path = tmp_path / "x.dap"
    path.write_text(
        "1 8.0e-01 0 -0.602 [NULL]\n2 2.0e-01 1 -1.204 [A]\n\n"
        "Posterior expected model size: 0.2 (sd = 0.4)\nPosterior inclusion probability\n\n"
        "((1)) A 2.0e-01 -0.602 -1\n((2)) B 1.0e-06 -6.0 -1\n"
    )
    batch = read_one(path)
    assert (result(batch)["status"], len(batch.signals)) == ("no_signal", 0)
    assert batch.configurations["log10_bf"].to_pylist() == approx([0, -0.602], abs=1e-3)
