"""Credible sets for FLAMES (Schipper et al. 2025): a file for each, and an index of them."""

from pathlib import Path

import pyarrow as pa

from registry.arrays import joined, with_columns
from registry.joins import aggregated, first_per
from registry.output.folders import new_folder
from registry.output.text_formats import write_delimited
from registry.output.tracks import escaped

INDEX = "indexfile.txt"
# The names that FLAMES looks for unless it is told others.
_HEADER = "cred1\tprob1\n"
_ABOUT = ("analysis", "locus", "trait", "signal", "target", "level")


def write_flames(folder: Path, members: pa.Table, build: str | None) -> int:
    """`members` have `set`, `ref`, `alt` and `value`. Returns the number of sets."""
    ids = joined(*members.select(["chrom", "pos", "ref", "alt"]).columns)
    members = with_columns(members, line=joined(ids, members["value"], separator="\t"))
    sets = first_per(members, ["set"], "set")
    lines = aggregated(members, ["set"], lines=("line", "list")).sort_by("set")["lines"]
    numbers = range(1, len(sets) + 1)
    names = [f"set_{number}.cred" for number in numbers]
    index = {
        # FLAMES opens them from wherever it is run.
        "Filename": pa.array([str(folder.absolute() / name) for name in names], pa.string()),
        "GenomicLocus": pa.array(numbers, pa.int64()),
        **{name: escaped(sets[name]).fill_null("NA") for name in _ABOUT},
        "build": pa.repeat(build or "NA", len(sets)),
    }
    with new_folder(folder) as draft:
        for name, own in zip(names, lines.to_pylist(), strict=True):
            (draft / name).write_text(_HEADER + "\n".join(own) + "\n", "utf-8")
        with (draft / INDEX).open("wb") as stream:
            write_delimited(pa.table(index), stream, "\t")
    return len(sets)
