"""Against gentropy, susieR and a plain script; and the report against its own queries."""

import collections
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import polars as pl

from registry import Registry
from scripts.benchmark.harness import (
    GIB,
    Bench,
    Cost,
    agree,
    at_most,
    faster,
    method,
    process,
    row,
    timed,
    within,
)
from scripts.benchmark.tool_inputs import catalogue, finemap_run
from scripts.simulate import Shape, simulate

_GENTROPY = """
import os, sys, time
os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
from gentropy.common.session import Session
from gentropy.dataset.study_locus import StudyLocus
from gentropy.method.colocalisation.coloc_pip_ecaviar import ColocPIPECaviar
session = Session(spark_uri="local[2]", extended_spark_conf={
    "spark.driver.host": "127.0.0.1", "spark.driver.bindAddress": "127.0.0.1",
    "spark.ui.enabled": "false", "spark.sql.shuffle.partitions": "4", "spark.driver.memory": "6g"})
times = []
for _ in range(3):
    started = time.perf_counter()
    sets = StudyLocus.from_parquet(session, sys.argv[1])
    found = ColocPIPECaviar.colocalise(sets.find_overlaps())
    found.df.write.mode("overwrite").parquet(sys.argv[2])
    times.append(time.perf_counter() - started)
print(min(times))
"""
_SUSIE = """
library(susieR)
given <- commandArgs(TRUE); folder <- given[1]; count <- as.integer(given[2]); m <- 5000
source <- file(file.path(folder, "alpha.bin"), "rb")
ids <- readLines(file.path(folder, "ids.txt"))
fits <- lapply(seq_len(count), function(i) {
  real <- matrix(readBin(source, "double", 3 * m), 3, byrow = TRUE)
  alpha <- rbind(real, matrix(1 / m, 7, m)); colnames(alpha) <- ids[(i - 1) * m + seq_len(m)]
  fit <- structure(list(alpha = alpha, V = rep(1:0, c(3, 7)), lbf = rep(c(20, 0), c(3, 7)),
    lbf_variable = log(alpha), null_index = 0, converged = TRUE), class = "susie")
  fit$pip <- susie_get_pip(fit); fit$sets <- susie_get_cs(fit)
  fit$sets$cs_index <- as.integer(sub("L", "", names(fit$sets$cs)))
  saveRDS(fit, file.path(folder, sprintf("fit%03d.rds", i)), compress = FALSE); fit
})
seconds <- min(replicate(5, system.time(lapply(fits, susie_get_cs))[["elapsed"]]))
cat(seconds, unlist(lapply(fits, function(fit) lengths(fit$sets$cs))))
"""


def _catalogue_registry(bench: Bench, sets: int) -> tuple[Path, Path]:
    path, db = bench.folder / f"catalogue{sets}.parquet", bench.folder / f"catalogue{sets}.duckdb"
    if not db.exists():
        bench.store(db, [catalogue(path, sets)], "catalogue")
    return path, db


def overlaps(bench: Bench) -> None:
    path, db = _catalogue_registry(bench, bench.sized(20_000))
    ours, found = timed(Registry(db).overlaps)
    if bench.gentropy_python:
        written = bench.folder / "gentropy"
        theirs = process(bench.gentropy_python, "-c", _GENTROPY, path, written)
        wanted = pl.read_parquet(written / "*.parquet")
        agree(len(found) == len(wanted), "the number of overlaps")
        agree(np.allclose(np.sort(found.clpp), np.sort(wanted["clpp"])), "the overlaps' CLPP")
        faster(
            f"overlaps, {len(found):,} pairs",
            ours,
            "gentropy",
            Cost(float(theirs.output.split()[-1])),
            20,
        )
    else:
        row("overlaps", ours, "gentropy", "not run: give --gentropy-python", "20x", "")
    large = method(_catalogue_registry(bench, bench.sized(200_000))[1], "overlaps")
    within("overlaps, ten times the sets", large, "usual size", ours, 12, gib=2)


def susie_sets(bench: Bench) -> None:
    if not bench.rscript:
        row("sets from SuSiE fits", "", "susieR", "not run: give --rscript", "20x", "")
        return
    count, folder = bench.sized(200), bench.folder / "fits"
    folder.mkdir(exist_ok=True)
    rows = pl.concat(simulate(Shape(count, 5000, 3)))
    rows["probability"].to_numpy().tofile(folder / "alpha.bin")
    rows.filter(signal=1).select("variant").write_csv(folder / "ids.txt", include_header=False)
    (folder / "fits.R").write_text(_SUSIE)
    seconds, *sizes = process(bench.rscript, folder / "fits.R", folder, count).output.split()
    db = bench.fresh("fits.duckdb")
    bench.store(db, sorted(folder.glob("*.rds")), "fits")
    ours, found = timed(Registry(db).sets)
    agree(list(found["size"]) == list(map(int, sizes)), "susieR's sets")
    faster(f"sets from {count} SuSiE fits", ours, "susie_get_cs", Cost(float(seconds)), 20)


def configurations(bench: Bench) -> None:
    folder = bench.folder / "finemap"
    folder.mkdir(exist_ok=True)
    runs = [folder / f"locus{n:03}.config" for n in range(bench.sized(200))]
    runs = [run if run.exists() else finemap_run(run, seed) for seed, run in enumerate(runs)]

    def script() -> dict[str, float]:
        pips: dict[str, float] = collections.defaultdict(float)
        table = pd.read_csv(runs[0], sep=" ")
        for members, probability in zip(table["config"], table["prob"], strict=True):
            for member in members.split(","):
                pips[member] += probability
        return pips

    registry, names = Registry(bench.fresh("finemap.duckdb")), (f"run{n}" for n in range(99))
    labels: dict[str, Any] = {"ancestry": "EUR", "build": "GRCh38", "prior": "finemap:max=5"}
    theirs, pips = timed(script)
    ours, _ = timed(lambda: registry.import_results(runs[0], analysis=next(names), **labels))
    stored = registry.pips("run0")
    agree(np.allclose(stored.pip, [pips.get(rsid, 0) for rsid in stored.rsid], atol=1e-5), "PIPs")
    within("import of 50,000 configurations", ours, "pandas and a loop", theirs, 5)
    for level in (0.95, 0.99):
        ours, found = timed(partial(registry.sets, "run0", target="any", level=level))
        proof = "proven" if found.minimal[0] else "NOT proven"
        within(
            f"`any` set at {level}: {found['size'][0]} members, {proof}",
            ours,
            "the same",
            theirs,
            5,
        )
    ours, _ = timed(lambda: registry.reweight("run0", prior="uniform:min=2,max=3", as_=next(names)))
    within("re-weighting them", ours, "the same", theirs, 5)
    db = bench.fresh("finemap.duckdb")
    for job, cost in {
        "import": bench.store(db, runs, "all", "--prior", labels["prior"]),
        "`any` sets": method(db, "sets", target="any", level=0.99, repeats=1),
        "re-weighting": method(
            db, "reweight", "all", prior="uniform:min=2,max=3", as_="new", repeats=1
        ),
    }.items():
        at_most(f"{job} of {len(runs)} such loci", cost, (cost.peak or 0) / GIB, 2, "GiB")


def report(bench: Bench) -> None:
    registry = Registry(bench.registry(Shape(bench.sized(1000), 2000), 4))
    first, *others = (f"a{n}" for n in range(4))
    theirs, _ = timed(
        lambda: [registry.compare(first, *others), *(registry.shifts(first, b) for b in others)], 3
    )
    page = bench.folder / "report.html"
    ours, _ = timed(lambda: registry.report(first, *others, output=page), 3)
    within("report on 4 x 1,000 loci", ours, "compare and shifts", theirs, 3)
    at_most("its size", "", page.stat().st_size / 1e6, 15, "MB")
