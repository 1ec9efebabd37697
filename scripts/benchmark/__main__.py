"""python -m scripts.benchmark [JOB...]"""

import argparse
import tempfile
import warnings
from pathlib import Path

from scripts.benchmark import (
    annotation_jobs,
    core_jobs,
    format_jobs,
    server_jobs,
    shape_jobs,
    tool_jobs,
)
from scripts.benchmark.harness import Bench, machine, row

JOBS = {
    job.__name__: job
    for job in (
        *(core_jobs.importing, core_jobs.sets, core_jobs.shifts, core_jobs.compare),
        *(core_jobs.disk, core_jobs.tenfold, core_jobs.lookups),
        *(tool_jobs.overlaps, tool_jobs.susie_sets, tool_jobs.configurations, tool_jobs.report),
        *(annotation_jobs.annotations, annotation_jobs.scores),
        *(format_jobs.formats, format_jobs.small_files, server_jobs.postgresql, shape_jobs.shapes),
    )
}


def main() -> None:
    parser = argparse.ArgumentParser(description="Time the registry against its peers.")
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=f"default: all of {', '.join(JOBS)}")
    parser.add_argument("--scale", type=float, default=1, help="a fraction of the usual sizes")
    parser.add_argument(
        "--folder", type=Path, help="keep the inputs and registries here, and reuse them"
    )
    parser.add_argument("--gentropy-python", type=Path, help="a Python that has gentropy")
    parser.add_argument("--rscript", type=Path, help="an Rscript that has susieR")
    given = parser.parse_args()
    if unknown := set(given.jobs) - set(JOBS):
        parser.error(f"there is no job {', '.join(sorted(unknown))}")
    warnings.simplefilter("ignore")
    print(f"{machine()}; scale {given.scale:g}\n")
    row("Job", "registry", "Peer", "Result", "Target", "")
    row(*["---"] * 6)
    with tempfile.TemporaryDirectory() as scratch:
        folder = (given.folder or Path(scratch)).absolute()
        folder.mkdir(parents=True, exist_ok=True)
        for name in given.jobs or JOBS:
            JOBS[name](Bench(folder, given.scale, given.gentropy_python, given.rscript))


main()
