"""The docs fail when they go stale."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import typer

from registry import Registry
from registry.cli import app
from registry.model.flags import FLAG_MEANINGS
from registry.store.views import VIEWS
from scripts import tutorial
from scripts.command_reference import PAGE, reference
from tests.helpers import cli
from tests.shared_data import ROOT

COMMANDS = typer.main.get_command(app).commands
DOCS = ROOT / "docs"


def text(path):
    return path.read_text(encoding="utf-8")


def test_the_command_reference_is_current():
    assert text(PAGE) == reference(), "run: python -m scripts.command_reference"


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_has_an_example_that_parses_and_a_method(name):
    example = cli(name, "--help").stdout.partition("Example:")[2]
    program, command, *arguments = shlex.split(example)
    assert (program, command) == ("registry", name)
    COMMANDS[name].make_context(name, arguments)
    assert callable(
        getattr(Registry, {"import": "import_results"}.get(name, name.replace("-", "_")))
    )


def test_the_readmes_commands_need_no_file_that_a_reader_lacks(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("REGISTRY_DB", raising=False)
    lines = re.findall(r"(?m)^    registry (.*)$", text(ROOT / "README.md"))
    assert len(lines) > 5
    for line in lines:
        done = cli(*shlex.split(line, comments=True))
        assert done.exit_code == 0, (line, done.stderr)
    assert Path("report.html").stat().st_size > 10_000


def test_the_tutorial_shows_what_its_commands_print():
    page = text(tutorial.PAGE)
    assert page.count("\n$ registry ") > 15
    assert page == tutorial.renewed(page), "run: python -m scripts.tutorial"


def test_the_demo_overwrites_no_file_of_a_users(tmp_path):
    assert cli("demo", "--files", tmp_path).exit_code == 0
    assert cli("demo", "--files", tmp_path).exit_code == 0
    (tmp_path / "eur.tsv").write_text("real results")
    assert "is not the demo's" in cli("demo", "--files", tmp_path).stderr
    assert (tmp_path / "eur.tsv").read_text() == "real results"


def test_the_python_page_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(r"(?s)```python\n(.*?)```", text(DOCS / "python.md"))
    exec("\n".join(blocks), {})
    assert list(Registry("example.duckdb").analyses().ancestry) == ["EUR", "AFR"]


def test_every_view_column_and_flag_is_described():
    described = {}
    for name, placed, rest in re.findall(
        r"(?m)^\| `(\w+)`( \*)? \|.*\| `(.*)` \|$", text(DOCS / "sql.md")
    ):
        described[name] = {
            *(["analysis"] * (name != "annotations")),
            *rest.split(),
            *(["ancestry", "trait", "locus"] * bool(placed)),
        }
    assert described == {
        name: set(define().selected_columns.keys())
        for name, define in VIEWS.items()
        if not name.startswith("all_")
    }
    assert all(f"| `{flag}` |" in text(DOCS / "concepts.md") for flag in FLAG_MEANINGS)


def test_every_page_is_listed_and_every_link_leads_somewhere():
    for page in (ROOT / "README.md", *DOCS.glob("*.md")):
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", text(page)):
            assert (page.parent / target).exists(), (page.name, target)
    assert all(f"docs/{page.name}" in text(ROOT / "README.md") for page in DOCS.glob("*.md"))


def loaded_by(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "registry", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    return {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}


def test_help_loads_neither_pandas_nor_sqlalchemy():
    loaded = loaded_by("sets", "--help")
    assert "typer" in loaded
    assert not loaded & {"pandas", "sqlalchemy", "numpy", "pyarrow", "rich"}
