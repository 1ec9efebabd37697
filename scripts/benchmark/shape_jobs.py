"""Every query on shapes that nothing was tuned to, through Python and the CLI, on both engines."""

import shutil
from typing import Any

import polars as pl

from registry import Registry
from scripts.benchmark.harness import Bench, cli, row, timed
from scripts.benchmark.server_jobs import local_server
from scripts.simulate import Shape, simulate

_PAIR = ["a0", "a1"]
_QUERIES: list[tuple[str, list[str], dict[str, Any]]] = [
    ("analyses", [], {}),
    ("loci", [], {}),
    ("pips", ["a0"], {}),
    ("sets", [], {}),
    ("sets", [], {"level": 0.999}),
    ("sets", ["a0"], {"target": "any"}),
    ("compare", _PAIR, {}),
    ("shifts", _PAIR, {}),
    ("overlaps", ["a0"], {}),
    ("signals", _PAIR, {}),
    ("summary", [], {}),
    ("summary", ["a1"], {"against": "a0"}),
    ("check", [], {}),
]


def shapes(bench: Bench) -> None:
    cases = {
        "50,000 tiny loci": (Shape(bench.sized(50_000), 10), 0),
        "one locus of 100,000": (Shape(1, bench.sized(100_000), 3), 0),
        "2,000 analyses": (Shape(2, 200), bench.sized(2000)),
        "20 signals a locus": (Shape(bench.sized(25), 2000, 20), 0),
    }
    print("\nSeconds through Python / the CLI.\n")
    columns: dict[str, list[str]] = {}
    for case, (shape, further) in cases.items():
        with local_server() as server:
            for engine, db in (
                ("DuckDB", bench.fresh("shape.duckdb")),
                ("PostgreSQL", server.url()),
            ):
                columns[f"{case}, {engine}"] = _costs(bench, str(db), shape, further)
    words = [
        " ".join([name, *args, *(f"--{k} {v}" for k, v in options.items())])
        for name, args, options in _QUERIES
    ]
    row("Command", *columns)
    row(*["---"] * (len(columns) + 1))
    for index, command in enumerate(["import", *words, "variant", "report", "export"]):
        row(f"`{command}`", *(costs[index] for costs in columns.values()))


def _costs(bench: Bench, db: str, shape: Shape, further: int) -> list[str]:
    registry, stored = Registry(db), [bench.store_simulated(db, shape, n) for n in (0, 1)]
    if further:
        many = pl.concat(
            rows.select("locus", "variant", pip="probability", cohort=pl.lit(f"c{n}"))
            for n in range(further)
            for rows in simulate(shape, n + 2)
        )
        many.write_csv(table := bench.folder / "many.tsv", separator="\t")
        stored.append(
            bench.store(db, [table], "many", "--model", "single", "--column", "analysis=cohort")
        )
    costs = [f"- / {stored[-1].seconds:.2f}"]
    lead = registry.sets("a0", locus="locus000000").lead[0]
    for name, args, options in [*_QUERIES, ("variant", [lead], {})]:
        flags = [word for option, value in options.items() for word in (f"--{option}", value)]
        own, _ = timed(lambda n=name, a=args, o=options: getattr(registry, n)(*a, **o), 1)  # type: ignore[misc]
        shell = cli(name, *args, *flags, "--db", db, "-o", bench.folder / "rows.tsv")
        costs.append(f"{own.seconds:.2f} / {shell.seconds:.2f}")
    shutil.rmtree(bench.folder / "export", ignore_errors=True)
    for words in (
        ["report", *_PAIR, "-o", bench.folder / "report.html"],
        ["export", bench.folder / "export"],
    ):
        costs.append(f"- / {cli(*words, '--db', db).seconds:.2f}")
    return costs
