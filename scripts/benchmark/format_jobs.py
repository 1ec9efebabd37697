"""Importing the formats that hold many loci, and many small files."""

import polars as pl

from registry import Registry
from scripts.benchmark.core_jobs import BARE_LOAD
from scripts.benchmark.harness import Bench, agree, python, row, within
from scripts.benchmark.tool_inputs import LAYOUTS, catalogue, many_locus_file
from scripts.simulate import Shape, simulate


def formats(bench: Bench) -> None:
    rows = bench.sized(5_000_000)
    files = {layout: many_locus_file(bench.folder, layout, rows) for layout in LAYOUTS}
    files["Open Targets"] = catalogue(bench.folder / "open_targets.parquet", rows // 50)
    for layout, path in files.items():
        db = bench.fresh("format.duckdb")
        ours = bench.store(db, [path], "a")
        agree(Registry(db).analyses().variants.sum() > 0.9 * rows, f"the rows of {layout}")
        bare = (
            BARE_LOAD
            if path.suffix != ".txt"
            else BARE_LOAD.replace("'{sys.argv[1]}'", "read_csv('{sys.argv[1]}')")
        )
        within(
            f"import {layout}",
            ours,
            "bare DuckDB load",
            python(bare, path, bench.fresh("bare.duckdb")),
            4,
            gib=2,
        )


def small_files(bench: Bench) -> None:
    folder, shape = bench.folder / "small", Shape(bench.sized(1000), 500)
    folder.mkdir(exist_ok=True)
    for (locus,), rows in pl.concat(simulate(shape)).group_by("locus"):
        rows.select("variant", pip="probability").write_csv(folder / f"{locus}.tsv", separator="\t")
    ours = bench.store(bench.fresh("small.duckdb"), [folder], "a", "--model", "single")
    one = bench.store_simulated(bench.fresh("small.duckdb"), shape, 0)
    each = f"{(ours.seconds - one.seconds) / shape.loci * 1000:.1f} ms a file"
    row(f"import {shape.loci:,} small files", ours, f"the same rows in one: {one}", each, "", "")
