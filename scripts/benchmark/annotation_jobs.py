"""Annotating PIPs with regions, and storing a large table of scores."""

from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl

from registry import Registry
from scripts.benchmark.harness import GIB, Bench, agree, at_most, cli, faster, process, timed
from scripts.simulate import Shape, simulate

_BUILD = ("--build", "GRCh38")
# The fastest way with bedtools, which needs both files sorted.
_BEDTOOLS = 'bedtools intersect -sorted -c -a "$0" -b "$1" > "$2"'
_QUERY = "select variant, pip, annotated from variant_annotations"


def annotations(bench: Bench) -> None:
    import bioframe

    shape = Shape(bench.sized(2000), 3000)
    pips, regions = _bed_files(bench, shape, bench.sized(1_000_000))
    db = bench.fresh("annotated.duckdb")
    bench.store_simulated(db, shape, 0)
    cli("annotate", regions, "--name", "enhancers", *_BUILD, "--db", db)

    def with_bioframe() -> pd.DataFrame:
        names, types = ["chrom", "start", "end", "variant", "pip"], {"chrom": "category"}
        variants, intervals = (
            pd.read_csv(path, sep="\t", header=None, names=names[:n], dtype=types, engine="pyarrow")
            for path, n in ((pips, 5), (regions, 3))
        )
        return bioframe.count_overlaps(variants, intervals)  # type: ignore[no-any-return]

    counted = bench.fresh("counted.bed")
    peers = {"bedtools": process("sh", "-c", _BEDTOOLS, pips, regions, counted, repeats=3)}
    peers["bioframe"], theirs = timed(with_bioframe, 3)
    peer = min(peers, key=lambda name: peers[name].seconds)
    counts = pl.read_csv(counted, separator="\t", has_header=False, columns=[5]).to_series()
    inside = (theirs["count"] > 0).sum()
    agree((counts > 0).sum() == inside, "the variants in regions, between the peers")
    registry = Registry(db)
    for job, column, work in (
        ("pips --annotation", "enhancers", lambda: registry.pips("a0", annotation="enhancers")),
        ("the view variant_annotations", "annotated", lambda: registry.sql(_QUERY)),
    ):
        ours, rows = timed(work, 3)
        agree(rows[column].sum() == inside, "the variants in regions")
        faster(f"{job}, {shape.rows:,} PIPs", ours, peer, peers[peer], 2)


def scores(bench: Bench) -> None:
    shape, path = Shape(bench.sized(4000), 5000), bench.fresh("scores.tsv")
    with path.open("wb") as file:
        for index, rows in enumerate(simulate(shape)):
            table = rows.select("chrom", "pos", "ref", "alt", score=pl.col("z").round(4))
            table.write_csv(file, separator="\t", include_header=index == 0)
    ours = cli("annotate", path, "--name", "score", *_BUILD, "--db", bench.fresh("scores.duckdb"))
    at_most(f"annotate, {shape.rows:,} scores", ours, (ours.peak or 0) / GIB, 2, "GiB")


def _bed_files(bench: Bench, shape: Shape, count: int) -> tuple[Path, Path]:
    """The PIPs of the simulated analysis 0, and regions of 50 to 1,000 bases along its loci."""
    rows = pl.concat(
        part.select("chrom", "pos", "variant", "probability") for part in simulate(shape)
    )
    random = np.random.default_rng(1)
    near = rows[random.integers(0, len(rows), count)]
    starts = near["pos"] + random.integers(-5000, 5000, count)
    tables = {
        "pips.bed": rows.select(
            "chrom", pl.col("pos") - 1, end="pos", id="variant", pip="probability"
        ),
        "regions.bed": near.select(
            "chrom", pos=starts, end=starts + random.integers(50, 1000, count)
        ),
    }
    for name, table in tables.items():
        named = table.with_columns(chrom=pl.format("chr{}", "chrom")).sort("chrom", "pos")
        named.write_csv(bench.folder / name, separator="\t", include_header=False)
    return bench.folder / "pips.bed", bench.folder / "regions.bed"
