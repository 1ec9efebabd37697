"""A terminal table keeps the answer, fits the screen, and says what it leaves out."""

import re
from importlib.metadata import version

import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

from registry import Registry
from registry.cli.console import Console
from registry.cli.layouts import layout_of
from registry.output.terminal import terminal_table
from tests.helpers import cli, signal_table, store

ANALYSES = ["european_2024", "african_2024", "east_asian_2024", "joint_of_all_three"]
LONG_LOCUS = "chr19_44400000_45400000_APOE_APOC1_TOMM40_low_density_lipoprotein_cholesterol"


@pytest.fixture(scope="module")
def db(locations):
    registry = Registry(location := locations.empty("duckdb"))
    for number, name in enumerate(ANALYSES):
        first = {"1:100:A:G": 0.8 + number / 20, "1:200:C:T": 0.17 - number / 20, "1:5:A:C": 0.03}
        table = signal_table(first, {f"1:{900 + number}:A:G": 1.0}, locus=LONG_LOCUS)
        other = signal_table({"2:100:A:G": 0.9876, "2:200:C:T": 0.0124}, locus="short")
        store(registry, name, pd.concat([table, other]))
    return location


def headings(text):
    """Each column's heading, put together from the lines above the rules."""
    found = []
    for block in re.findall(r"(?m)((?:^.+\n)+?)(^-+(?:  -+)*$)", text):
        lines = [line for line in block[0].splitlines() if not re.search(r": | = ", line)]
        for rule in re.finditer("-+", block[1]):
            found.append("".join(line[slice(*rule.span())].strip() for line in lines))
    return found


@pytest.mark.parametrize(
    ("words", "answer"),
    [
        (["signals", *ANALYSES], [f"status_{name}" for name in ANALYSES]),
        (["summary", "--against", ANALYSES[0]], ["matched", "smaller", "gained", "lost"]),
        (["sets"], ["analysis", "locus", "size", "coverage"]),
        (["compare", *ANALYSES[:2]], ["locus", "match", "sizea", "sizeb", "size_ratio_shared"]),
    ],
)
def test_80_columns_hold_the_answer(db, words, answer):
    done = cli(*words, db=db, columns=80)
    assert max(map(len, done.stdout.splitlines())) <= 80
    assert set(answer) <= {*headings(done.stdout), *re.findall(r"(\w+): ", done.stdout)}
    assert "Not shown: " in done.stderr
    assert "Not shown" not in cli(*words, "--format", "tsv", db=db).stderr


@given(
    st.lists(st.tuples(st.integers(1, 70), st.sampled_from(["", "?"])), min_size=1, max_size=9),
    st.integers(0, 9),
    st.integers(50, 120),
)
def test_each_column_is_shown_whole_or_named(shapes, bar, width):
    letters = "ABCDEFGH漢"[-len(shapes) :]
    table = pa.table(
        {f"c{n}": [letters[n] * size, "x"] for n, (size, _) in enumerate(shapes)} | {"more": [1, 2]}
    )
    brief = [f"c{n}{mark}" for n, (_, mark) in enumerate(shapes)]
    brief.insert(bar, "|")
    lines, left_out = terminal_table(table, width, layout_of(brief, table.column_names))
    assert max(map(cell_len, lines)) <= width
    assert "more" in left_out
    for n, (size, mark) in enumerate(shapes):
        shown = "".join(lines).count(letters[n])
        assert shown == 0 if f"c{n}" in left_out else shown >= size
        assert mark or n >= bar or f"c{n}" not in left_out


def test_a_terminal_gets_a_progress_bar_that_is_cleared(capsys, monkeypatch):
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    monkeypatch.setattr("registry.cli.console._QUIET_SECONDS", 0)
    console = Console(None)
    console.progress("Reading [a]", 1, 4)
    console.say("Done.")
    shown = capsys.readouterr().err
    assert "Reading [a]: 1 of 4 (25%)" in shown
    assert shown.endswith("\x1b[2KDone.\n")


def test_version_and_completion():
    assert cli("--version").stdout == f"registry {version('finemap-registry')}\n"
    typed = {"COMP_WORDS": "registry sets --target si", "COMP_CWORD": "3"}
    done = cli(env={"_REGISTRY_COMPLETE": "complete_bash", **typed})
    assert sorted(done.stdout.split()) == ["signal", "single"]
