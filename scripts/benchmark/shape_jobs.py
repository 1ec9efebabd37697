"""Every command on shapes that nothing was tuned to, in Python and the CLI, on both engines."""

import shutil
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from registry import Registry
from scripts.benchmark.harness import Bench, cli, row, timed
from scripts.benchmark.server_jobs import local_server
from scripts.simulate import Shape, simulate

# A command's name, arguments and options.
Call = tuple[str, list[Any], dict[str, Any]]

_PYTHON_NAMES = {"import": "import_results", "as": "as_", "column": "columns"}
_WRITE_FILES = ("report", "plot")


def shapes(bench: Bench) -> None:
    cases = {
        "50,000 tiny loci": (Shape(bench.sized(50_000), 10), 0),
        "one locus of 100,000": (Shape(1, bench.sized(100_000)), 0),
        "2,000 analyses": (Shape(2, 200), bench.sized(2000)),
        "20 signals a locus": (Shape(bench.sized(25), 2000, 20), 0),
    }
    rows: dict[str, dict[str, str]] = {}
    for case, (shape, further) in cases.items():
        with local_server() as server:
            engines = {"DuckDB": bench.fresh("shape.duckdb"), "PostgreSQL": server.url()}
            for engine, db in engines.items():
                for label, seconds in _costs(bench, str(db), shape, further):
                    rows.setdefault(label, {})[f"{case}, {engine}"] = seconds
                    print(f"{case}, {engine}, {label}: {seconds}", file=sys.stderr)
    columns = list(rows["import"])
    print("\nSeconds through Python / the CLI.\n")
    row("Command", *columns)
    row(*["---"] * (len(columns) + 1))
    for label, cells in rows.items():
        row(f"`{label}`", *(cells.get(column, "") for column in columns))


def _costs(bench: Bench, db: str, shape: Shape, further: int) -> Iterator[tuple[str, str]]:
    """Each interface works on names and files of its own, since some commands write."""
    registry, out = Registry(db), bench.folder / "shapes"
    shutil.rmtree(out, ignore_errors=True)
    out.mkdir()
    for analysis in (0, 1):
        bench.store_simulated(db, shape, analysis)
    lead = registry.sets("a0", locus="locus000000").lead[0]
    table = _many_analyses(out, shape, further) if further else bench.table(shape, 2)
    weights = out / "weights.tsv"
    pl.from_pandas(registry.pips("a0")).select("variant", weight=pl.col("pos") % 7 + 1).write_csv(
        weights, separator="\t"
    )
    in_python, in_shell = (
        _calls(out / own, own, table, shape, further, lead, weights) for own in ("python", "shell")
    )
    for label, (name, args, options) in in_python.items():
        method = getattr(registry, _PYTHON_NAMES.get(name, name))
        named = {_PYTHON_NAMES.get(option, option): value for option, value in options.items()}
        own, _ = timed(partial(method, *args, **named), 1)
        name, args, options = in_shell[label]
        flags = (word for option, value in options.items() for word in (f"--{option}", value))
        rows = () if name in _WRITE_FILES else ("-o", out / "rows.tsv")
        shell = cli(name, *args, *flags, *rows, "--db", db)
        yield label, f"{own.seconds:.1f} / {shell.seconds:.1f}"


def _many_analyses(folder: Path, shape: Shape, count: int) -> Path:
    pl.concat(
        rows.select("locus", "variant", pip="probability", analysis=pl.lit(f"c{n}"))
        for n in range(count)
        for rows in simulate(shape, n + 2)
    ).write_csv(folder / "many.tsv", separator="\t")
    return folder / "many.tsv"


def _calls(
    stem: Path, own: str, table: Path, shape: Shape, further: int, lead: str, weights: Path
) -> dict[str, Call]:
    pair, one = ["a0", "a1"], f"{own}.c0" if further else own
    labels = {"ancestry": "EUR", "build": "GRCh38", "model": "multi" if shape.signals else "single"}
    sizes = "select analysis, avg(size) from credible_sets group by analysis"
    of_counts: dict[str, Call] = {
        "counts": ("counts", ["a0"], {}),
        "odds": ("odds", ["a0", lead, "NULL"], {}),
    }
    return {
        "import": ("import", [table], {"analysis": own, **labels}),
        "analyses": ("analyses", [], {}),
        "loci": ("loci", [], {}),
        "pips": ("pips", ["a0"], {}),
        "variant": ("variant", [lead], {}),
        "sets": ("sets", [], {}),
        "sets --level 0.999": ("sets", [], {"level": 0.999}),
        "sets --target any": ("sets", ["a0"], {"target": "any"}),
        "coverage": ("coverage", ["a0", lead], {}),
        **({} if shape.signals else of_counts),
        "compare": ("compare", pair, {}),
        "shifts": ("shifts", pair, {}),
        "overlaps": ("overlaps", ["a0"], {}),
        "signals": ("signals", pair, {}),
        "summary": ("summary", [], {}),
        "summary --against": ("summary", ["a1"], {"against": "a0"}),
        "sql": ("sql", [sizes], {}),
        "report": ("report", pair, {"output": f"{stem}.html"}),
        "plot": ("plot", pair, {"output": f"{stem}-figures"}),
        "sensitivity": ("sensitivity", ["a0"], {"weights": weights}),
        "reweight": ("reweight", ["a0"], {"weights": weights, "as": f"{own}-weighted"}),
        "release": ("release", [own], {}),
        "relabel": ("relabel", [one], {"study": "another"}),
        "withdraw": ("withdraw", [one], {"reason": "timed"}),
        "restore": ("restore", [one], {}),
        "purge": ("purge", [f"{one}@2"], {}),
        "history": ("history", [], {}),
        "diff": ("diff", [own], {}),
        "check": ("check", [], {}),
        "export": ("export", [f"{stem}-export"], {}),
        "copy": ("copy", [f"{stem}-export", f"{stem}.duckdb"], {}),
    }
