"""Small posteriors, and one way to ask for rows through Python or the CLI."""

import json

import pandas as pd

from registry import Registry
from registry.errors import RegistryError
from tests.helpers import cli

PAIRS = {"A,B": 0.5, "C,D": 0.5}
BAYES_FACTORS = {
    **{"A": 10, "B": 5, "C": 2, "D": 1},
    **{"A,B": 40, "A,C": 20, "A,D": 10, "B,C": 10, "B,D": 5, "C,D": 2},
}
SPARSE, DENSE = "counts:0=0.3,1=0.5,2=0.2", "counts:0=0.1,1=0.2,2=0.7"


def listing(values, column="probability", **columns):
    return pd.DataFrame({"configuration": list(values), column: list(values.values()), **columns})


def by(rows, key, value):
    return {row[key]: row[value] for row in rows}


class User:
    """`user.counts("x", locus="y")` gives a list of dicts; a refusal raises `RegistryError`."""

    def __init__(self, db, folder, interface):
        self.db, self.folder, self.interface = db, folder, interface

    def file(self, table):
        path = self.folder / f"table{len(list(self.folder.iterdir()))}.tsv"
        table.to_csv(path, sep="\t", index=False)
        return path

    def weights(self, weights):
        return self.file(pd.DataFrame({"variant": list(weights), "weight": weights.values()}))

    def store(self, name, *tables, **options):
        files = [self.file(one) if isinstance(one, pd.DataFrame) else one for one in tables]
        named = any(isinstance(one, pd.DataFrame) and "locus" in one for one in tables)
        options = {
            "ancestry": "EUR",
            "build": "GRCh38",
            "locus": None if named else "locus",
        } | options
        return self.import_results(*files, analysis=name, **options)

    def pip(self, analysis):
        return by(self.pips(analysis), "variant", "pip")

    def __getattr__(self, command):
        getattr(Registry, command)
        ask = self._python if self.interface == "python" else self._cli
        return lambda *arguments, **options: ask(command, arguments, options)

    def _python(self, command, arguments, options):
        frame = getattr(Registry(self.db), command)(*arguments, **options).astype(object)
        rows = frame.where(frame.notna(), None).to_dict("records")
        return [{k: v.tolist() if hasattr(v, "tolist") else v for k, v in r.items()} for r in rows]

    def _cli(self, command, arguments, options):
        words = [command.removesuffix("_results"), *arguments]
        for name, value in options.items():
            values = [] if value is True else value if isinstance(value, list) else [value]
            words += [f"--{name.strip('_').replace('_', '-')}", *values] * (value is not None)
        done = cli(*words, "--format", "json", db=self.db)
        if done.exit_code == 1:
            raise RegistryError(done.stderr)
        assert done.exit_code == 0, done.stderr
        return json.loads(done.stdout, object_hook=_with_infinities)


def _with_infinities(row):
    return {name: float(v) if v in ("inf", "-inf") else v for name, v in row.items()}
