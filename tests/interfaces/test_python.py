"""`Registry` offers what the command line does, and tells an editor and a reader what that is."""

import inspect
import re
import subprocess
import sys
import typing

import numpy as np
import pandas as pd
import pytest
import typer

from registry import Registry, RegistryError
from registry.cli import app
from registry.cli.options import OUTPUT
from registry.command_lines import in_shell
from registry.model import choices
from registry.phrases import Mention
from tests.helpers import pip_table, signal_table, store
from tests.shared_data import ROOT

COMMANDS = {
    {"import": "import_results"}.get(name, name.replace("-", "_")): command
    for name, command in typer.main.get_command(app).commands.items()
}
# In Python, `plot` returns its charts and by default writes no file.
OTHER_DEFAULTS = {("plot", "output")}


def parameters_of(name):
    _, *parameters = inspect.signature(getattr(Registry, name)).parameters.values()
    return {parameter.name: parameter for parameter in parameters}


def options_of(name):
    """Without those that say where the rows come from and go to."""
    options = inspect.signature(COMMANDS[name].callback).parameters
    writes_rows = "format" in options and options["format"].annotation == OUTPUT["format"]
    # `sensitivity --prior A B` takes B as an argument; in Python both are in `prior`.
    elsewhere = {"db", "further", *(OUTPUT if writes_rows else ())}
    return {key: options[key] for key in options.keys() - elsewhere}


def flag(parameter):
    return in_shell(Mention(None, [], {parameter: None}))


def literal_values(annotation):
    if typing.get_origin(annotation) is typing.Literal:
        return set(typing.get_args(annotation))
    return {value for inner in typing.get_args(annotation) for value in literal_values(inner)}


def test_the_methods_are_the_commands():
    assert {name for name in dir(Registry) if not name.startswith("_")} == set(COMMANDS)


@pytest.mark.parametrize("name", COMMANDS)
def test_a_method_has_its_commands_parameters_defaults_and_choices(name):
    parameters, options = parameters_of(name), options_of(name)
    options = {flag(key): option for key, option in options.items()}
    assert set(map(flag, parameters)) == set(options)
    shared_choices = [literal_values(value) for value in vars(choices).values()]
    for key, parameter in parameters.items():
        option = options[flag(key)]
        assert parameter.kind is not parameter.VAR_KEYWORD
        assert parameter.annotation not in (parameter.empty, typing.Any), key
        offered = literal_values(option.annotation)
        if name in ("pips", "sets") and key == "format":
            offered -= literal_values(choices.TableFormat)  # which pandas writes
        assert offered == literal_values(parameter.annotation), key
        assert not offered or offered in shared_choices, key
        optional = parameter.empty not in (parameter.default, option.default)
        if optional and (name, key) not in OTHER_DEFAULTS:
            assert str(parameter.default or None) == str(option.default or None), key


@pytest.mark.parametrize("name", COMMANDS)
def test_a_docstring_describes_each_parameter(name):
    text = inspect.getdoc(getattr(Registry, name))
    entries = re.findall(r"(?m)^    \*?(\w[\w, ]*):", text.partition("Returns:")[0])
    assert {word for entry in entries for word in entry.split(", ")} == set(parameters_of(name))


@pytest.fixture(scope="module")
def small(locations):
    registry = Registry(locations.empty("duckdb"))
    ids = ["1:100:A:G", "1:200:C:T", "1:300:G:A"]
    for name, ancestry in (("a", "EUR"), ("b", "AFR")):
        signals = signal_table(dict(zip(ids, [0.7, 0.26, 0.04], strict=True)), log_bf=[9, 8, 6])
        store(registry, name, signals, ancestry=ancestry, prior="susie:L=1")
    listed = {"configuration": ["NULL", *ids], "log10_bf": [0, 3, 2, 1]}
    store(registry, "c", pd.DataFrame(listed), prior="uniform:min=0,max=1")
    return registry


def calls(folder):
    """In an order in which each can run. Those that need a server are left out."""
    prior, table = "bernoulli:rho=0.1,max=1", pip_table({"1:5:A:G": 1.0})
    labels = {"ancestry": "EUR", "build": "GRCh38", "model": "single"}
    return [
        *((name, (), {}) for name in ("analyses", "loci", "sets", "overlaps", "summary")),
        ("pips", ("a",), {}),
        ("sets", (), {"members": True}),
        ("variant", ("1:100:A:G",), {}),
        *((name, ("a", "b"), {}) for name in ("compare", "shifts", "signals")),
        ("compare", ("a", "b"), {"members": True}),
        ("summary", ("a",), {"against": "b"}),
        ("summary", ("a",), {"against": "b", "bins": True}),
        ("coverage", ("c", "1:100:A:G"), {}),
        ("prior", (prior,), {"candidates": 3}),
        *((name, ("c",), {}) for name in ("counts", "configurations")),
        ("odds", ("c", "1:100:A:G", "1:200:C:T"), {}),
        *(("sensitivity", ("c", prior), {"show": show}) for show in typing.get_args(choices.Shown)),
        ("reweight", ("c", prior, "d"), {}),
        ("import_results", (table,), {"analysis": "e", **labels}),
        ("combine", ("a", "b"), {"as_": "both", "independent": True}),
        ("calibrate", ("a",), {"truth": pd.DataFrame({"variant": ["1:100:A:G"]})}),
        ("calibrate", ("a",), {"truth": pd.DataFrame({"variant": ["1:100:A:G"]}), "bins": True}),
        ("replication", ("a", "b"), {}),
        ("replication", ("a", "b"), {"variants": True}),
        ("annotate", (table[["variant"]],), {"name": "x", "build": "GRCh38", "complete": True}),
        ("annotations", (), {}),
        ("shortlist", ("a", "b"), {}),
        ("enrichment", ("a",), {"annotation": "x"}),
        ("relabel", ("e",), {"study": "S"}),
        ("withdraw", ("e",), {"reason": "wrong"}),
        ("restore", ("e",), {}),
        ("purge", ("e@1",), {}),
        ("release", ("first",), {}),
        ("deposit", (folder / "deposit",), {"release": "first"}),
        ("sets", ("a",), {"output": folder / "sets.vcf"}),
        ("pips", ("a",), {"output": folder / "pips.bed"}),
        ("diff", ("first",), {}),
        ("export", (folder / "export",), {}),
        ("copy", (folder / "export", folder / "copy.duckdb"), {}),
        *((name, (), {}) for name in ("history", "check", "init", "upgrade")),
        ("demo", (), {"files": folder / "demo"}),
    ]


def described_rows(name):
    """With what is said by the methods whose columns it refers to."""
    text = inspect.getdoc(getattr(Registry, name)).partition("Returns:")[2]
    others = set(re.findall(r"(?:of|as|in)\s+`(\w+)`", text)) & (set(COMMANDS) - {name})
    docs = (inspect.getdoc(getattr(Registry, other)) for other in others)
    return " ".join([text, *(doc.partition("Returns:")[2] for doc in docs)])


def test_a_docstring_names_each_column(small, tmp_path):
    undescribed, asked = {}, calls(tmp_path)
    for name, arguments, options in asked:
        method = getattr(small, name)
        words = set(re.findall(r"\w+", described_rows(name)))
        # A column that each side or analysis has is described once: size, size_a or size_NAME.
        words |= {re.sub("_(a|b|[A-Z]+)?$", "", word) for word in words}
        for column in method(*arguments, **options).columns:
            if column not in words and re.sub("_[ab]$", "", column) not in words:
                undescribed.setdefault(name, []).append(column)
    assert not undescribed, str(undescribed)
    without_fixed_columns = {"sql", "bayes_factors", "report", "plot"}
    assert {call[0] for call in asked} == set(COMMANDS) - without_fixed_columns - {
        "grant",
        "register",
    }


USERS_SCRIPT = """
from pathlib import Path
from registry import Registry
r = Registry(Path("lab.duckdb"))
r.sets("eur", ["afr"], target="signal", level=0.9, locus=["a", "b"], ancestry="EUR")
r.variant(["rs1", "rs2"], pip="kept", genes=Path("genes.bed"))
r.sets("eur", ancestory="EUR")  # wrong
r.sets("eur", target="sginal")  # wrong
r.sets("eur", level="95%")  # wrong
r.compare("eur", "afr", shared_candidate=True)  # wrong
r.shifts("eur", "afr", pip="all")  # wrong
r.pips("eur", locus=3)  # wrong
r.import_results("a.tsv", analysis="a", ancestory="EUR")  # wrong
r.import_results("a.tsv", analysis="a", model="singel")  # wrong
r.relabel("eur", trate="LDL")  # wrong
r.sensitivity("eur", "uniform", show="set")  # wrong
r.plot("eur", "afr", format="jpg")  # wrong
r.grant("lab1", "writer")  # wrong
r.credible_sets("eur")  # wrong
"""
# Only the interface itself is analysed, which takes a tenth of the time.
MYPY_SETTINGS = f"""
[mypy]
mypy_path = {ROOT}
cache_dir = /dev/null
no_site_packages = True
ignore_missing_imports = True
follow_imports = skip
[mypy-registry,registry.api.*,registry.model.choices]
follow_imports = silent
"""


def test_mypy_catches_a_users_mistakes(tmp_path):
    (tmp_path / "script.py").write_text(USERS_SCRIPT)
    (tmp_path / "mypy.ini").write_text(MYPY_SETTINGS)
    command = [sys.executable, "-m", "mypy", "script.py"]
    said = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    wrong = {n for n, line in enumerate(USERS_SCRIPT.split("\n"), 1) if line.endswith("# wrong")}
    assert set(map(int, re.findall(r"script\.py:(\d+): error", said))) == wrong, said


@pytest.mark.parametrize(
    ("name", "arguments", "options", "message"),
    [
        ("sets", [], {"level": "0.95"}, "`level` is '0.95'; expected a number."),
        ("sets", [], {"target": "sginal"}, "Did you mean 'signal'?"),
        ("sets", [], {"members": "no"}, "`members` is 'no'; expected True or False."),
        ("sets", [], {"count": 1.5}, "`count` is 1.5; expected a whole number."),
        ("sets", [None], {}, "`analyses` is None; expected text or a list of texts."),
        ("sets", [], {"level": 95}, "`level` is 95"),
        ("loci", [], {"locus": [1, 2]}, "`locus` is a list of int; expected text or a list"),
        ("loci", [], {"genes": 3}, "`genes` is 3; expected text or a path."),
        ("pips", [["a", "b"]], {}, "`analysis` is a list of str; expected text."),
        ("variant", [pip_table([1.0])], {}, "`id` is a DataFrame"),
        ("variant", [["rs1", np.nan]], {}, "`id` is a list of float, str"),
        ("sql", [None], {}, "`query` is None; expected text."),
    ],
)
def test_a_wrong_value_is_named_as_python_spells_it(small, name, arguments, options, message):
    with pytest.raises(RegistryError, match=re.escape(message)):
        getattr(small, name)(*arguments, **options)


def test_what_pandas_and_numpy_give_is_taken(small):
    wanted = small.sets("a", "b", level=0.5, members=True)
    for names in (pd.Series(["a", "b"]), np.array(["a", "b"]), iter("ab"), {"a": 1, "b": 2}.keys()):
        found = small.sets(names, level=np.float32(0.5), members=np.True_)
        pd.testing.assert_frame_equal(found, wanted)
