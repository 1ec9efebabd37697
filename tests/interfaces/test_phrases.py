"""Messages name parameters and commands in a way that each interface can spell."""

import ast
import inspect
import re

import pytest
import typer

from registry import Registry
from registry.cli import app
from registry.command_lines import in_shell
from registry.phrases import Mention, command, in_python, option, spelled
from tests.helpers import cli
from tests.shared_data import ROOT

COMMANDS = typer.main.get_command(app).commands
FLAGS = {name: {f for p in known.params for f in p.opts} for name, known in COMMANDS.items()}
ANY_FLAG = set().union(*FLAGS.values())
MODULES = {
    str(path.relative_to(ROOT)): ast.parse(path.read_text(encoding="utf-8"))
    for path in sorted((ROOT / "registry").rglob("*.py"))
    if path.parent.name != "cli" and path.name not in ("command_lines.py", "phrases.py")
}


def strings_in(module):
    """All but docstrings, which no user is shown as advice."""
    docstrings = {node.value for node in ast.walk(module) if isinstance(node, ast.Expr)}
    for node in ast.walk(module):
        if (
            isinstance(node, ast.Constant)
            and isinstance(node.value, str)
            and node not in docstrings
        ):
            yield node


def test_no_string_outside_the_cli_names_a_flag_or_a_command_line():
    command_line = re.compile(rf"(^|[`'\"]|\b[Rr]un )registry ({'|'.join(COMMANDS)})(?! \d)\b")
    found = [
        f"{name}:{node.lineno}"
        for name, module in MODULES.items()
        for node in strings_in(module)
        # Other tools have flags too, and a reader may name those.
        if ANY_FLAG & set(re.findall(r"(?<![\w-])(?:--[a-z][\w-]*|-o\b)", node.value))
        or command_line.search(node.value)
    ]
    assert found == []


def mentions():
    for name, module in MODULES.items():
        for node in ast.walk(module):
            called = isinstance(node, ast.Call) and getattr(node.func, "id", None)
            if called in ("option", "command") and isinstance(node.args[0], ast.Constant):
                keywords = [keyword.arg for keyword in node.keywords if keyword.arg]
                yield f"{name}:{node.lineno}", called, node.args[0].value, keywords


def test_whatever_a_message_names_exists_in_both_interfaces():
    def flag(parameter):
        return in_shell(Mention(None, [], {parameter: None}))

    def parameters(method):
        return {"db", *inspect.signature(getattr(Registry, method)).parameters}

    methods = [name for name in dir(Registry) if not name.startswith("_")]
    any_parameter = set().union(*map(parameters, methods))
    found, unknown = list(mentions()), []
    for where, called, name, keywords in found:
        if called == "option":
            known = flag(name) in ANY_FLAG and name in any_parameter
        else:
            flags = FLAGS.get(in_shell(Mention(name, [], {})).strip("`").split()[1], ())
            known = name in methods and all(
                flag(keyword) in flags and keyword in parameters(name) for keyword in keywords
            )
        unknown += [] if known else [(where, name)]
    assert len(found) > 20
    assert unknown == []


@pytest.mark.parametrize(
    ("phrase", "shell", "python"),
    [
        (option("min_pip"), "--min-pip", "`min_pip`"),
        (option("replace", True), "--replace", "`replace=True`"),
        (option("ancestry", ["EUR", "AFR"]), "--ancestry EUR,AFR", "`ancestry=['EUR', 'AFR']`"),
        (
            command("sets", ["a", "b c"], ancestry=["EUR", "AFR"], members=False),
            "`registry sets a 'b c' --ancestry EUR --ancestry AFR --db lab.duckdb`",
            "`sets(['a', 'b c'], ancestry=['EUR', 'AFR'], members=False)`",
        ),
        (
            command("import_results", "-a.tsv", from_format="dap", columns={"pip": "PP"}),
            "`registry import --from dap --column pip=PP --db lab.duckdb -- -a.tsv`",
            "`import_results('-a.tsv', from_format='dap', columns={'pip': 'PP'})`",
        ),
        (
            command("upgrade", db="old"),
            "`registry upgrade --db old`",
            "`Registry('old').upgrade()`",
        ),
        (command("copy", "x", "y"), "`registry copy x y`", "`copy('x', 'y')`"),
        (command("demo"), "`registry demo`", "`demo()`"),
    ],
)
def test_each_interface_spells_a_phrase_its_own_way(phrase, shell, python):
    assert spelled(phrase, lambda mention: in_shell(mention, "lab.duckdb")) == shell
    assert spelled(phrase, in_python) == python


def test_advice_never_repeats_a_servers_url():
    advice = in_shell(Mention("loci", [], {}), "trino://host/hive/x?access_token=secret")
    assert advice == "`registry loci --db URL`"


def test_a_command_that_shares_its_name_with_a_parameter_keeps_it(registry, db):
    assert "`registry analyses --db" in cli("sets", "nothing", db=db).stderr
