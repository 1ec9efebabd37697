"""Small inputs, and the CLI as a user calls it."""

import json

import pandas as pd
from typer.testing import CliRunner

from registry.cli import app


def cli(*arguments, db=None, columns=100, env=None):
    """The finished command, with `exit_code`, `stdout` and `stderr`. A traceback fails the test."""
    words = [*map(str, arguments), *(["--db", str(db)] if db else [])]
    env = {"COLUMNS": str(columns), **(env or {})}
    return CliRunner().invoke(app, words, catch_exceptions=False, env=env, prog_name="registry")


def cli_rows(*arguments, db=None):
    done = cli(*arguments, "--format", "json", db=db)
    assert done.exit_code == 0, done.stderr
    return json.loads(done.stdout)


def pip_table(pips, **columns):
    """From a dict of PIPs by variant, or a list of them for V1, V2 and so on."""
    if not isinstance(pips, dict):
        pips = {f"V{number}": pip for number, pip in enumerate(pips, 1)}
    return pd.DataFrame({"variant": list(pips), "pip": list(pips.values()), **columns})


def store(registry, name, table, **options):
    """Import a table, or PIPs as `pip_table` takes them, with the usual options filled in."""
    if isinstance(table, dict | list):
        table = pip_table(table)
    usual = {"ancestry": "EUR", "build": "GRCh38"}
    if isinstance(table, pd.DataFrame) and "pip" in table:
        usual["model"] = "single"
    return registry.import_results(table, analysis=name, **{**usual, **options})


def signal_table(*signals, **columns):
    """From a dict of probabilities by variant for each signal."""
    rows = [(n, v, p) for n, signal in enumerate(signals, 1) for v, p in signal.items()]
    return pd.DataFrame(rows, columns=["signal", "variant", "probability"]).assign(**columns)


def records(frame, *columns):
    """Rows as tuples, with None for what is missing."""
    chosen = frame[list(columns)].astype(object)
    return [tuple(row) for row in chosen.where(chosen.notna(), None).itertuples(index=False)]
