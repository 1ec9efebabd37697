"""Running the readers over an import's files, on all cores, and checksumming what they read."""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from registry import progress
from registry.arrays import column, with_columns
from registry.ingest.options import ImportOptions
from registry.model.records import Batch
from registry.model.result_tables import SourceFile
from registry.readers.contract import ReadOptions, Run
from registry.readers.discovery import find_runs, known_formats, may_share_loci
from registry.readers.files.source import Source
from registry.readers.naming import locus_name

# Below this, starting workers costs more than they save.
_RUNS_FOR_WORKERS = 100
LONE_LOCUS = "locus"
# What may follow the locus in the name of a table, as in locus1.pips.tsv.
_TABLE_SUFFIXES = (
    r"([._-](pips?|signals?|configs?|configurations?))?(\.(tsv|csv|txt|tab|xlsx?|parquet))?"
)


@dataclass(frozen=True)
class Read:
    """A batch whose results all have a `locus` and a `source_digest`."""

    batch: Batch
    format: str
    files: tuple[SourceFile, ...]
    awaits_others: bool = False  # a later file may add to its loci


def read_sources(sources: Sequence[Source], options: ImportOptions) -> Iterator[Read]:
    reading = replace(options.reading(), named=frozenset(one.path.resolve() for one in sources))
    runs = find_runs(sources, options.from_format, reading.columns)
    side = {name: _described(source) for name, source in options.side_sources().items()}
    settings = json.dumps(
        [options.recorded(), {n: f.sha256 for n, f in side.items()}], sort_keys=True
    )
    jobs = [(chosen.name, run, reading, settings, len(runs) == 1) for chosen, run in runs]
    outcomes: Iterable[Iterable[Read]] = (_read(*job) for job in jobs)
    if len(jobs) >= _RUNS_FOR_WORKERS and (os.cpu_count() or 1) > 1:
        from joblib import Parallel, delayed

        tasks = (delayed(_read_whole)(Path.cwd(), *job) for job in jobs)
        outcomes = Parallel(n_jobs=-1, return_as="generator", batch_size=16)(tasks)
    awaiting = may_share_loci(runs, reading.columns)
    progress.report("Reading", 0, len(jobs))
    for done, reads in enumerate(outcomes, 1):
        for read in reads:
            yield replace(read, files=(*read.files, *side.values()), awaits_others=awaiting)
        progress.report("Reading", done, len(jobs))


def _described(source: Source) -> SourceFile:
    return SourceFile(source.path.name, *source.checksum())


def _read_whole(
    folder: Path, format_name: str, run: Run, options: ReadOptions, settings: str, lone: bool
) -> list[Read]:
    # Workers outlive an import, and so may have started in another folder.
    os.chdir(folder)
    return list(_read(format_name, run, options, settings, lone))


def _read(
    format_name: str, run: Run, options: ReadOptions, settings: str, lone: bool
) -> Iterator[Read]:
    fallback = options.locus or (
        LONE_LOCUS if lone else locus_name(run[0].path, _TABLE_SUFFIXES, options)
    )
    with ThreadPoolExecutor(1) as beside:
        described = beside.submit(lambda: tuple(map(_described, run)))
        for batch in known_formats()[format_name].read(run, options):
            files = described.result()
            signed = json.dumps([sorted(file.sha256 for file in files), settings])
            results = with_columns(
                batch.results,
                locus=pc.coalesce(column(batch.results, "locus", pa.string()), fallback),
                file=pc.coalesce(column(batch.results, "file", pa.string()), str(run[0])),
                source_digest=pa.repeat(
                    hashlib.sha256(signed.encode()).hexdigest(), len(batch.results)
                ),
            )
            yield Read(replace(batch, results=results), format_name, files)
