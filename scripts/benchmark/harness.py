"""Timing, peak memory, and the table of outcomes."""

import gc
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from scripts.simulate import Shape, simulate_analysis

_T = TypeVar("_T")
GIB = 2**30
REPEATS = 5
# A child inherits its parent's peak, so it is started through a process that holds nothing.
_LAUNCHER = """
import os, subprocess, sys, time
started = time.perf_counter()
_, status, usage = os.wait4(subprocess.Popen(sys.argv[2:]).pid, 0)
open(sys.argv[1], "w").write(f"{time.perf_counter() - started} {usage.ru_maxrss * 1024}")
sys.exit(os.waitstatus_to_exitcode(status))
"""
_IN_PROCESS = """
import json, sys, time, warnings
from registry import Registry
warnings.simplefilter("ignore")
db, method, args, kwargs, repeats = json.loads(sys.argv[1])
times = []
for _ in range(repeats):
    started = time.perf_counter()
    getattr(Registry(db), method)(*args, **kwargs)
    times.append(time.perf_counter() - started)
print(min(times))
"""


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak: int | None = None  # bytes
    output: str = ""

    def __str__(self) -> str:
        return f"{self.seconds:.3g} s" + (f", {self.peak / GIB:.2f} GiB" if self.peak else "")


def timed(work: Callable[[], _T], repeats: int = REPEATS) -> tuple[Cost, _T]:
    """The best of several runs in this process, and the answer."""
    times = []
    for _ in range(repeats):
        gc.collect()
        started = time.perf_counter()
        answer = work()
        times.append(time.perf_counter() - started)
    return Cost(min(times)), answer


def process(*command: object, repeats: int = 1) -> Cost:
    """The best of several whole processes."""
    costs = []
    for _ in range(repeats):
        with tempfile.NamedTemporaryFile("r") as figures:
            words = [sys.executable, "-S", "-c", _LAUNCHER, figures.name, *map(str, command)]
            done = subprocess.run(words, capture_output=True, text=True)
            if done.returncode:
                raise SystemExit(f"{' '.join(words[5:])[:300]} failed:\n{done.stderr[-2000:]}")
            seconds, peak = figures.read().split()
        costs.append(Cost(float(seconds), int(peak), done.stdout))
    return min(costs, key=lambda cost: cost.seconds)


def python(code: str, *arguments: object, repeats: int = 1) -> Cost:
    return process(sys.executable, "-c", code, *arguments, repeats=repeats)


def cli(*arguments: object, repeats: int = 1) -> Cost:
    return process(sys.executable, "-m", "registry", *arguments, repeats=repeats)


def method(db: object, name: str, *args: object, repeats: int = 3, **kwargs: object) -> Cost:
    """A method of `Registry`, timed within a process of its own so that its peak is known."""
    whole = python(_IN_PROCESS, json.dumps([db, name, args, kwargs, repeats], default=str))
    return Cost(float(whole.output), whole.peak)


def agree(same: object, what: str) -> None:
    if not same:
        raise SystemExit(f"The answers differ: {what}")


@dataclass(frozen=True)
class Bench:
    folder: Path
    scale: float
    gentropy_python: Path | None
    rscript: Path | None

    def sized(self, count: int) -> int:
        return max(2, round(count * self.scale))

    def fresh(self, name: str) -> Path:
        (self.folder / name).unlink(missing_ok=True)
        return self.folder / name

    def table(self, shape: Shape, analysis: int = 0) -> Path:
        path = self.folder / f"{shape.loci}x{shape.variants}x{shape.signals}.{analysis}.tsv"
        return path if path.exists() else simulate_analysis(path, shape, analysis)

    def store(self, db: object, files: Sequence[Path], name: str, *options: object) -> Cost:
        labels = ("--analysis", name, "--ancestry", "EUR", "--build", "GRCh38")
        return cli("import", *files, *labels, *options, "--db", db)

    def store_simulated(self, db: object, shape: Shape, analysis: int, name: str = "") -> Cost:
        model = ("--model", "multi" if shape.signals else "single")
        return self.store(db, [self.table(shape, analysis)], name or f"a{analysis}", *model)

    def registry(self, shape: Shape, analyses: int) -> Path:
        """A file that holds the analyses a0, a1 and so on."""
        db = self.folder / f"{shape.loci}x{shape.variants}x{shape.signals}.{analyses}.duckdb"
        if not db.exists():
            for analysis in range(analyses):
                self.store_simulated(db, shape, analysis)
        return db


def row(*cells: Any) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def faster(job: str, ours: Cost, peer: str, theirs: Cost, target: float) -> None:
    times = theirs.seconds / ours.seconds
    row(
        job,
        ours,
        f"{peer}: {theirs}",
        f"{times:.1f}x faster",
        f"{target:g}x",
        _verdict(times >= target),
    )


def within(
    job: str, ours: Cost, peer: str, theirs: Cost, target: float, gib: float | None = None
) -> None:
    times = ours.seconds / theirs.seconds
    met = times <= target and (gib is None or (ours.peak or 0) < gib * GIB)
    limits = f"within {target:g}x" + (f", {gib:g} GiB" if gib else "")
    row(job, ours, f"{peer}: {theirs}", f"{times:.2f}x its time", limits, _verdict(met))


def at_most(job: str, ours: object, value: float, target: float, unit: str) -> None:
    row(job, ours, "", f"{value:.3g} {unit}", f"{target:g} {unit}", _verdict(value <= target))


def _verdict(met: bool) -> str:
    return "met" if met else "**missed**"


def machine() -> str:
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / GIB
    return f"{os.cpu_count()} cores, {memory:.0f} GiB, Python {sys.version.split()[0]}"
