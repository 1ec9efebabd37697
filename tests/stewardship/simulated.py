"""A small simulated registry with rows in every table, and ways to compare registries.

`python -m tests.stewardship.simulated` stores it under stored/. Run that once for each released
schema, at the released commit.
"""

import gzip
import json
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from registry import Registry
from registry.store.opening import open_registry
from registry.store.schema import REVISION
from registry.store.views import VIEWS
from scripts.local_postgres import Server, free_port
from tests.helpers import pip_table, signal_table, store

STORED = Path(__file__).with_name("stored")
A, B, C, D = (f"1:{pos}:A:G" for pos in (100, 200, 300, 400))
# Values that a careless round trip through text would change.
AWKWARD = [5e-324, -0.0, 0.1 + 0.2, 1.7976931348623157e308]
REMARK = 'it\'s "100%", \\N\tand\na new line: é'
QUESTIONS = {
    "pips": "analysis, version, ancestry, locus, variant, pip",
    "credible_sets": "analysis, version, locus, signal, target, size, coverage, members",
    "configurations": "analysis, version, configuration, probability",
}


def populate(registry):
    first = pip_table({A: 0.9, B: 0.1, C: 1e-300, D: 5e-324}, locus="l1", z=AWKWARD)
    store(registry, "eur", first, ancestry="ERU", study="simulated", n=5000)
    store(
        registry,
        "eur",
        pip_table({"V1": 0.5, "NULL,": 0.5}, locus="l2"),
        ancestry="ERU",
        append=True,
    )
    registry.relabel("eur", ancestry="EUR", reason=REMARK)
    signals = signal_table({A: 0.7, B: 0.3}, {C: 0.96, D: 0.04}, locus="l1")
    store(registry, "afr", signals, ancestry="AFR", prior="susie:L=2")
    listed = pd.DataFrame({"configuration": [A, B, f"{A},{B}"], "log10_bf": [3.0, 1.0, 942.0]})
    store(
        registry, "joint", listed, ancestry="EUR,AFR", prior="bernoulli:rho=0.1", includes="eur,afr"
    )
    store(registry, "aliased", pd.DataFrame({"variant": A, "rsid": ["rs1", "rs2"], "pip": 1.0}))
    registry.release("freeze1", description=REMARK)
    registry.reweight("joint", prior="bernoulli:rho=0.01", as_="sparse")
    for moved in ({A: 1.0}, {B: 0.97, A: 0.03}):
        store(registry, "afr", signal_table(moved, locus="l1"), ancestry="AFR", replace=True)
    registry.purge("afr@2", reason="wrong file")
    registry.withdraw("aliased", "joint", reason="a trial")
    registry.restore("aliased")
    registry.release("freeze2")


def answers(registry):
    """What every later version of the software must still find in a stored registry."""
    found = {
        view: registry.sql(f"select {columns} from all_{view} order by {columns}")
        for view, columns in QUESTIONS.items()
    }
    found["history"] = registry.history()[["analysis", "version", "action", "reason", "releases"]]
    found["releases"] = registry.release()[["release", "analyses", "digest"]]
    return {name: pa.Table.from_pandas(rows).to_pylist() for name, rows in found.items()}


def every_value(location):
    """All views, with each number spelled exactly: `repr` tells any two doubles apart."""
    with open_registry(location) as database:
        found = {name: database.rows(define()) for name, define in VIEWS.items()}
    found["history"] = Registry(location).history().to_dict("records")
    found["release"] = Registry(location).release().to_dict("records")
    return {name: sorted(map(repr, rows)) for name, rows in found.items()}


def write_pips(path, loci, variants, seed=0):
    """The same variants whatever the seed, in an order of its own."""
    random = np.random.default_rng(seed)
    pos = np.arange(1, loci * variants + 1)
    pips = random.dirichlet(np.full(variants, 0.05), loci).ravel()
    table = pd.DataFrame({"locus": (pos - 1) // variants, "chrom": "1", "pos": pos, "pip": pips})
    table.assign(ref="A", alt="G").sample(frac=1, random_state=seed).to_parquet(path, index=False)
    return path


def main():
    folder = STORED / REVISION
    shutil.rmtree(folder, ignore_errors=True)
    os.environ["LOGNAME"] = "simulation"
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "registry.duckdb")
        populate(registry := Registry(path))
        registry.export(folder / "export")
        with open_registry(path) as database:
            kept = (name for name in VIEWS if f"all_{name}" not in VIEWS)
            views = {name: database.rows(VIEWS[name]()) for name in kept}
        found = json.dumps({**answers(registry), "views": views}, default=str)
        (folder / "answers.json").write_text(found + "\n")
        (folder / "registry.duckdb.gz").write_bytes(gzip.compress(path.read_bytes(), mtime=0))
        (folder / "postgresql.sql.gz").write_bytes(gzip.compress(dumped(path), mtime=0))


def dumped(path):
    with tempfile.TemporaryDirectory() as folder:
        (server := Server(Path(folder), free_port())).start()
        try:
            Registry(server.url()).copy(path)
            dump = subprocess.check_output(
                ["pg_dump", "--no-owner", "--no-privileges", server.url()]
            )
        finally:
            server.stop()
    # Older releases of psql do not know these lines.
    return re.sub(rb"(?m)^\\(un)?restrict .*\n", b"", dump)


if __name__ == "__main__":
    main()
