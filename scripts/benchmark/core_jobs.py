"""Import, sets, shifts, compare, start-up and disk, at 6M rows and at ten times that."""

import shutil
from functools import partial

import numpy as np
import polars as pl

from registry import Registry
from scripts.benchmark import polars_peers
from scripts.benchmark.harness import (
    Bench,
    agree,
    at_most,
    cli,
    faster,
    method,
    python,
    timed,
    within,
)
from scripts.simulate import Shape, simulate

BARE_LOAD = """
import duckdb, sys
with duckdb.connect(sys.argv[2]) as db:
    db.execute(f"CREATE TABLE t AS FROM '{sys.argv[1]}'")
"""
_TO_SQLITE = """
import pandas, sqlite3, sys
with sqlite3.connect(sys.argv[2]) as db:
    pandas.read_csv(sys.argv[1], sep="\\t").to_sql("t", db, index=False)
"""
_START = "import typer, sqlalchemy, duckdb"


def whole(bench: Bench, times: int = 1) -> Shape:
    return Shape(bench.sized(2000) * times, 3000)


def half(bench: Bench, times: int = 1) -> Shape:
    """Two such analyses hold as many rows as one of `whole`."""
    return Shape(bench.sized(1000) * times, 3000)


def three_signals(bench: Bench) -> Shape:
    """As many rows as `half`."""
    return Shape(bench.sized(333), 3000, 3)


def importing(bench: Bench) -> None:
    shape = whole(bench)
    table, db = bench.table(shape), bench.fresh("import.duckdb")
    ours = bench.store_simulated(db, shape, 0)
    agree(Registry(db).analyses().variants[0] == shape.rows, "rows imported")
    within(
        "import", ours, "bare DuckDB load", python(BARE_LOAD, table, bench.fresh("bare.duckdb")), 3
    )
    faster(
        "import", ours, "pandas to SQLite", python(_TO_SQLITE, table, bench.fresh("bare.sqlite")), 1
    )


def sets(bench: Bench) -> None:
    registry = Registry(bench.registry(whole(bench), 1))
    parquet = polars_peers.to_parquet(bench.table(whole(bench)))
    for level in (0.95, 0.5, 0.9, 0.99):
        ours, found = timed(partial(registry.sets, level=level))
        theirs, wanted = timed(partial(polars_peers.sets, parquet, level))
        agree(list(found.members) == wanted.sort("locus")["members"].to_list(), f"sets at {level}")
        faster(f"all sets at {level}", ours, "polars", theirs, 5 if level == 0.95 else 3)


def shifts(bench: Bench) -> None:
    registry = Registry(bench.registry(half(bench), 2))
    files = [polars_peers.to_parquet(bench.table(half(bench), n)) for n in (0, 1)]
    ours, found = timed(lambda: registry.shifts("a0", "a1"))
    theirs, wanted = timed(lambda: polars_peers.shifts(*files))
    found, wanted = found.sort_values("variant"), wanted.sort("variant")
    agree(list(found.variant) == wanted["variant"].to_list(), "the variants that shift")
    agree(np.allclose(found.pip_shift, wanted["pip_shift"], equal_nan=True), "the shifts")
    faster("all shifts", ours, "polars", theirs, 3)


def compare(bench: Bench) -> None:
    for name, shape in (
        ("one signal", half(bench)),
        ("three signals", three_signals(bench)),
    ):
        registry = Registry(bench.registry(shape, 2))
        files = [polars_peers.to_parquet(bench.table(shape, n)) for n in (0, 1)]
        ours, found = timed(partial(registry.compare, "a0", "a1"))
        theirs, wanted = timed(partial(polars_peers.compare, *files))
        measures = ["similarity", "shared_mass_a", "size_ratio", "size_ratio_shared"]
        paired = found[found.match.isin(["matched", "weak"])].rename(columns={"signal_a": "signal"})
        keys = ["locus", "signal", "signal_b"]
        both = paired.merge(
            wanted.filter(pl.col("similarity").is_not_null()).select(*keys, *measures).to_pandas(),
            on=keys,
        )
        agree(len(both) >= 0.97 * len(paired), "the pairs of signals")
        agree(all(np.allclose(both[f"{m}_x"], both[f"{m}_y"]) for m in measures), "the comparison")
        faster(f"compare, {name} a locus", ours, "polars", theirs, 2)


def disk(bench: Bench) -> None:
    for name, shape in (("PIPs", half(bench)), ("three signals", three_signals(bench))):
        db = bench.registry(shape, 2)
        counts = "select (select count(*) from pips) + (select count(*) from signal_probability) n"
        stored = int(Registry(db).sql(counts).n[0])
        size = db.stat().st_size
        at_most(f"disk per probability, {name}", f"{size / 1e6:.0f} MB", size / stored, 30, "bytes")
    shape, with_factors = three_signals(bench), bench.fresh("factors.duckdb")
    for analysis in (0, 1):
        table, rows = bench.folder / "factors.tsv", pl.concat(simulate(shape, analysis))
        columns = ("locus", "signal", "variant", "probability", "log_bf")
        rows.select(columns).write_csv(table, separator="\t")
        bench.store(with_factors, [table], f"a{analysis}")
    factors = int(Registry(with_factors).sql("select count(log_bf) n from signal_probability").n[0])
    more = with_factors.stat().st_size - bench.registry(shape, 2).stat().st_size
    at_most("disk per Bayes factor", f"{more / 1e6:.0f} MB more", more / factors, 8, "bytes")


def tenfold(bench: Bench) -> None:
    """Ten times the loci, in one file and in one query."""
    costs = []
    for times in (1, 10):
        one, two = bench.fresh(f"tenfold{times}.duckdb"), bench.registry(half(bench, times), 2)
        costs.append(
            {
                "import": bench.store_simulated(one, whole(bench, times), 0),
                "all sets": method(one, "sets"),
                "all sets at 0.99": method(one, "sets", level=0.99),
                "all shifts": method(two, "shifts", "a0", "a1"),
                "compare": method(two, "compare", "a0", "a1"),
            }
        )
    for job, large in costs[1].items():
        within(f"{job}, ten times the rows", large, "usual size", costs[0][job], 12, gib=4)
    full = shutil.move(one, bench.fresh("full.duckdb"))
    within(
        "import into 60M rows",
        bench.store_simulated(full, whole(bench), 0, "more"),
        "into none",
        costs[0]["import"],
        1.5,
    )


def lookups(bench: Bench) -> None:
    shape = half(bench, 10)
    db, locus = bench.registry(shape, 2), f"locus{shape.loci // 2:06}"
    lead = Registry(db).sets("a0", locus=locus).lead[0]
    start = python(_START, repeats=10)
    for name, words in {
        "sets": ["sets", "--locus", locus],
        "pips": ["pips", "a0", "--locus", locus],
        "variant": ["variant", lead],
        "shifts": ["shifts", "a0", "a1", "--locus", locus],
        "compare": ["compare", "a0", "a1", "--locus", locus],
    }.items():
        within(
            f"CLI `{name}`, one locus among {2 * shape.rows:,} rows",
            cli(*words, "--db", db, repeats=10),
            "start-up",
            start,
            2.5,
        )
