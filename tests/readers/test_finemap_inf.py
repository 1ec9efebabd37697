import numpy as np
import pytest
from pytest import approx

from registry.errors import InputError
from tests.readers.joint_results import joint, read_one, result
from tests.shared_data import data_path

MAIN = "snp\tprob\tpost_mean_cond\tpost_sd_cond\ttausq\tsigmasq\nA\t0.9\t0\t0\t0\t1\n"


@pytest.mark.parametrize("file", ["apoe.finemapinf.bgz", "apoe.finemapinf.config.bgz"])
def test_sample(file):
    batch = read_one(data_path(f"samples/fine-mapping-inf/apoe/{file}"))
    pips, listed = batch.variants["pip"].to_numpy(), joint(batch)
    assert (result(batch)["locus"], len(pips), pips.argmax()) == ("apoe", 2597, 1475)
    assert batch.variants["rsid"][1475].as_py() == "rs429358"
    assert (pips.max(), pips.sum()) == approx((0.537627, 1.099340), abs=1e-6)
    assert (len(listed.probability), (listed.configurations.sizes == 0).sum()) == (5000, 1)
    assert listed.unlisted_mass == approx(1 - 0.983980, abs=1e-6)
    assert batch.configurations["members"][0].as_py() == [1475]
    assert listed.probability[0] == approx(0.484434, abs=1e-6)
    assert listed.p_any(np.array([1475])) == approx(0.537461, abs=1e-6)


def read_with(folder, members):
    (folder / "x.finemapinf").write_text(MAIN)
    (folder / "x.finemapinf.config").write_text(f"prob\tconfig\n0.1\t[]\n0.9\t{members}\n")
    return read_one(folder)


def test_row_numbers_as_numpy_2_prints_them(tmp_path):
    assert read_with(tmp_path, "[np.int64(0)]").configurations["members"].to_pylist() == [[], [0]]


@pytest.mark.parametrize(("members", "message"), [("[1]", "beyond the 1"), ("[0, ", "row numbers")])
def test_bad_row_numbers(members, message, tmp_path):
    with pytest.raises(InputError, match=f"line 3: .*{message}"):
        read_with(tmp_path, members)


def test_configurations_need_their_table(tmp_path):
    (tmp_path / "x.finemapinf.config").write_text("prob\tconfig\n1\t[0]\n")
    with pytest.raises(InputError, match="Put that beside it"):
        read_one(tmp_path)
