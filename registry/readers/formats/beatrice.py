"""BEATRICE: `pip.csv`, with its sets and their probabilities in two files of lines."""

from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from registry.errors import bad_input
from registry.model.records import Batch, Labels
from registry.readers.contract import Format, ReadOptions, Run
from registry.readers.files.companions import companion, table_with
from registry.readers.files.source import Source
from registry.readers.files.tabular import find_table, integer, number, text
from registry.readers.naming import locus_name, run_stem

_SIGNATURE = ("variant_index", "pip", "variant_names")
_PIPS, _SETS = "pip.csv", "credible_set.txt"
_PROBABILITIES = "conditional_credible_variants_probability.txt"


def _runs(source: Source) -> Sequence[Run]:
    names = (_PIPS, _SETS, _PROBABILITIES)
    if source.frame is not None or run_stem(source.path, "") not in names:
        return [(source,)]
    return [tuple(file for name in names if (file := companion(source.path.parent, name)))]


def _recognises(source: Source) -> bool:
    (run,) = _runs(source)
    return bool(run and find_table(run[0], *_SIGNATURE))


def _read(run: Run, options: ReadOptions) -> Iterator[Batch]:
    files = {run_stem(file.path, ""): file for file in run[1:]}
    rows = table_with(run[0], *_SIGNATURE).read(
        index=integer("variant_index"), id=text("variant_names"), pip=number("pip")
    )
    listing = files.get(_SETS)
    members = _members(listing, files.get(_PROBABILITIES), rows) if listing else {}
    yield Batch.of(
        labels=Labels(method="BEATRICE", model="multi"),
        results={
            "locus": locus_name(run[0].path, r"(^pip)?\.csv", options),
            "file": str(run[0]),
            "signal_file": listing and str(listing),
            "status": "no_signal" if listing and not members["set"] else "ok",
            "pip_definition": "sum over configurations",
        },
        variants=rows.drop_columns("index"),
        reported_sets={"number": sorted(set(members.get("line", ())))},
        reported_members=members,
    )


def _members(listing: Source, beside: Source | None, rows: pa.Table) -> dict[str, Any]:
    """A set has the number of its line. The tool can write one set twice."""
    sets = _numbers_by_line(listing)
    probabilities = _numbers_by_line(beside) if beside else {}
    if beside and {n: len(v) for n, v in probabilities.items()} != {
        n: len(v) for n, v in sets.items()
    }:
        raise bad_input(
            beside.path, None, f"its lines differ in length from those of {_SETS}. Is one cut off?"
        )
    first_lines = {frozenset(indexes): line for line, indexes in reversed(sets.items())}
    lines = sorted(first_lines.values())
    owners = [(place, line) for place, line in enumerate(lines) for _ in sets[line]]
    indexes = pa.array([index for line in lines for index in sets[line]], pa.float64())
    variant = pc.index_in(indexes, rows["index"].combine_chunks().cast(pa.float64()))
    if variant.null_count:
        stray = pc.index(variant.is_null(), True).as_py()
        raise bad_input(
            listing.path,
            owners[stray][1],
            f"{_PIPS} has no variant_index {indexes[stray].as_py():.15g}. "
            "Is it cut off, or from another run?",
        )
    return {
        "set": [place for place, _ in owners],
        "line": [line for _, line in owners],
        "variant": variant,
        "probability": [p for line in lines for p in probabilities[line]] if beside else None,
    }


def _numbers_by_line(source: Source) -> dict[int, list[float]]:
    # Not `source.lines()`, which doubts a file with no last line end: the tool writes none.
    with source.open() as stream:
        lines = {line: cells for line, row in enumerate(stream, 1) if (cells := row.split())}
    try:
        return {line: list(map(float, cells)) for line, cells in lines.items()}
    except ValueError:
        raise bad_input(
            source.path, None, "expected numbers, with one set on each line. Fetch it again."
        ) from None


FORMAT = Format("beatrice", _recognises, _read, _runs)
