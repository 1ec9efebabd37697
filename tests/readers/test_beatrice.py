import shutil

import pytest

from registry.errors import InputError
from tests.readers.tool_files import pips, read, result, sample, sets, signals, simulated


@pytest.fixture
def run(tmp_path):
    return shutil.copytree(simulated("beatrice"), tmp_path / "APOE")


def test_the_public_sample():
    batch = read(sample("beatrice"))
    assert [row["members"] for row in sets(batch)] == [
        {"rs733": 1},
        {"rs622": 0.936, "rs466": 0.174},
    ]
    assert (pips(batch)["rs0"], signals(batch)) == (0.0013265307850080853, [])


def test_sets_go_by_variant_index_and_count_once(run):
    header, *rows = (run / "pip.csv").read_text().splitlines(True)
    (run / "pip.csv").write_text("".join([header, *reversed(rows)]))
    batch = read(run / "credible_set.txt")
    assert [row["members"] for row in sets(batch)] == [{"rs2": 1}, {"rs8": 0.645, "rs9": 0.355}]
    assert result(batch)["locus"] == "APOE"


def test_a_run_may_have_no_set(run):
    for file in run.glob("*.txt"):
        file.write_text("")
    assert (len(pips(read(run))), result(read(run))["status"]) == (12, "no_signal")


@pytest.mark.parametrize(
    ("listing", "problem"), [("1\n7 80\n1", "line 2: .* no variant_index 80"), ("1\n7", "differ")]
)
def test_files_that_do_not_fit_are_refused(run, listing, problem):
    (run / "credible_set.txt").write_text(listing)
    with pytest.raises(InputError, match=problem):
        read(run)
