"""Every format holds the same rows, and users' text stays text."""

import io
import json
import math

import openpyxl
import pandas as pd
import pytest

from registry import Registry
from registry.cli import console
from registry.output.terminal import readable
from tests.helpers import cli, store

AWKWARD = ["=1+1", "a|b", "<script>", 'say "hi"', "007", "@x", "é"]


@pytest.fixture(scope="module")
def db(locations):
    location = locations.empty("duckdb")
    pips = dict(zip(AWKWARD, [1.0, 0.0, 1e-300, 1 / 3, 0.25, 0.5, 0.125], strict=True))
    store(Registry(location), "a", pips, model="multi", trait="bell\x07\x1b[2J")
    store(Registry(location), "b", dict.fromkeys(AWKWARD, 1 / 7))
    return location


READERS = {
    "tsv": lambda path: pd.read_csv(path, sep="\t", dtype={"variant": str}),
    "json": lambda path: pd.DataFrame(json.loads(path.read_text())),
    "parquet": pd.read_parquet,
    "xlsx": lambda path: pd.read_excel(path, engine="openpyxl", dtype={"variant": str}),
}


@pytest.mark.parametrize("suffix", READERS)
def test_a_file_holds_the_rows_that_python_gives(db, tmp_path, suffix):
    path = tmp_path / f"shifts.{suffix}"
    assert cli("shifts", "a", "b", "-o", path, db=db).exit_code == 0
    written, wanted = READERS[suffix](path), Registry(db).shifts("a", "b")
    assert list(written.columns) == list(wanted.columns)
    assert list(written.variant) == list(wanted.variant)
    digits = 1e-15 if suffix == "xlsx" else 0
    assert list(map(float, written.odds_a)) == pytest.approx(list(wanted.odds_a), rel=digits, abs=0)
    assert math.inf in list(wanted.odds_a)


def test_member_lists_are_arrays_in_json_and_survive_pandas(db, tmp_path):
    (row,) = json.loads(cli("sets", "b", "--format", "json", db=db).stdout)
    assert sorted(row["members"]) == sorted(AWKWARD)
    found = Registry(db).sets("b")
    assert found.members[0] == row["members"]
    found.to_parquet(tmp_path / "sets.parquet")
    assert list(pd.read_parquet(tmp_path / "sets.parquet").members[0]) == row["members"]
    assert len(found.explode("members")) == len(AWKWARD)


def test_no_text_becomes_a_formula(db, tmp_path):
    text = cli("shifts", "a", "b", "--format", "csv", db=db).stdout
    rows = pd.read_csv(io.StringIO(text), dtype={"variant": str})
    assert set(rows.variant) == {"'=1+1", "'@x", *AWKWARD} - {"=1+1", "@x"}
    assert rows.pip_shift.min() == 1 / 7 - 1
    cli("pips", "a", "-o", tmp_path / "pips.xlsx", db=db)
    cells = [cell for row in openpyxl.load_workbook(tmp_path / "pips.xlsx").active for cell in row]
    assert [cell.data_type for cell in cells if cell.value == "=1+1"] == ["s"]


def test_no_text_becomes_markup_or_a_terminal_command(db):
    markdown = cli("pips", "a", "--format", "md", db=db).stdout
    assert r"| a\|b |" in markdown
    assert "&lt;script&gt;" in markdown
    assert r"bell\x07\x1b[2J" in cli("pips", "a", db=db).stdout


def test_a_probability_under_1_is_never_shown_as_1():
    assert list(map(readable, [1.0, 0.99999, 0.96, 1e-60, math.inf])) == [
        "1",
        ">0.9999",
        "0.96",
        "1e-60",
        "inf",
    ]


def test_output_never_overwrites_a_registry(db):
    assert "is a database" in cli("analyses", "-o", db, db=db).stderr
    assert len(Registry(db).analyses()) == 2


@pytest.mark.parametrize(
    ("words", "code", "message"),
    [
        (["sets", "--format", "xlsx"], 2, "-o FILE"),
        (["sets", "--level", "high"], 2, "--level"),
        (["compare", "a"], 2, "Missing"),
        (["import"], 2, "--manifest"),
        (["pips", "c"], 1, "There is no analysis 'c'"),
        (["sql", "select nonsense"], 1, "nonsense"),
        (["analyses", "-o", "no/such/folder.tsv"], 1, "Cannot write"),
    ],
)
def test_refusals_exit_1_and_usage_errors_2(db, words, code, message):
    done = cli(*words, db=db)
    assert (done.exit_code, done.stdout) == (code, "")
    assert message in done.stderr


def test_a_query_creates_no_registry(tmp_path):
    assert "There is no registry" in cli("sets", db=tmp_path / "typo.duckdb").stderr
    assert not list(tmp_path.iterdir())


def test_long_work_shows_progress_on_stderr(db, monkeypatch):
    assert "Comparing" not in cli("compare", "b", "b", db=db).stderr
    monkeypatch.setattr(console, "_SECONDS_BETWEEN_LOG_LINES", 0)
    assert "Comparing: 0 of 1" in cli("compare", "b", "b", db=db).stderr
