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
from registry.errors import bad_input, some_of
from registry.ingest.file_ancestries import ancestry_of, contradiction
from registry.ingest.options import ImportOptions
from registry.model.records import Batch
from registry.model.result_tables import SourceFile
from registry.notes import note
from registry.phrases import option
from registry.readers.contract import ReadOptions, Run
from registry.readers.discovery import Discovery, known_formats, may_share_loci
from registry.readers.files.source import Source
from registry.readers.naming import locus_name
from registry.readers.remedies import RemediableError
from registry.readers.stacked import read_run

# Below this, starting workers costs more than they save.
_RUNS_FOR_WORKERS = 100
LONE_LOCUS = "locus"
# What may follow the locus in the name of a table, as in locus1.pips.tsv.
_TABLE_SUFFIXES = (
    r"([._-](pips?|signals?|configs?|configurations?))?(\.(tsv|csv|txt|tab|xlsx?|parquet|rds))?"
)
_SKIPPED_NAMED = 10


@dataclass(frozen=True)
class Read:
    """A batch whose results all have a `locus` and a `source_digest`."""

    batch: Batch
    format: str
    files: tuple[SourceFile, ...]
    awaits_others: bool = False  # a later file may add to its loci
    used: frozenset[str] = frozenset()  # the options that had an effect on it


@dataclass(frozen=True)
class _Job:
    format: str
    run: Run
    options: ReadOptions
    settings: str  # whatever shapes the results, beside the run's files
    is_only_run: bool
    ancestry: str | None  # where each file's name gives its own


def discover(sources: Sequence[Source], options: ImportOptions) -> Discovery:
    sources = [source.with_sheet(options.sheet) for source in sources]
    side = [source.path for source in options.side_sources().values()]
    return Discovery(options.from_format, options.reading().columns, side).search(sources)


def read_sources(
    sources: Sequence[Source],
    options: ImportOptions,
    stored_ancestry: str | None = None,
    among_others: bool = False,
) -> Iterator[Read]:
    """`among_others`: the analysis has further loci, so even one table is named after its file."""
    found = discover(sources, options)
    found.check()
    if found.skipped:
        names = some_of(list(map(str, found.skipped)), _SKIPPED_NAMED)
        note("skipped_files", f"Skipped, as no format fits: {names}.", str(options.analysis))
    reading = replace(options.reading(), named=frozenset(one.path.resolve() for one in sources))
    side = {name: _described(source) for name, source in options.side_sources().items()}
    settings = json.dumps(
        [options.recorded(), {n: f.sha256 for n, f in side.items()}], sort_keys=True
    )
    jobs = [
        _Job(
            chosen.name,
            run,
            reading,
            settings,
            len(found.runs) == 1 and not (among_others and run[0].frame is None),
            ancestry_of(run[0]) if options.split_by_ancestry else None,
        )
        for chosen, run in found.runs
    ]
    mislabelled = contradiction([job.run[0] for job in jobs], options, stored_ancestry)
    outcomes: Iterable[Iterable[Read]] = map(_read, jobs)
    if len(jobs) >= _RUNS_FOR_WORKERS and (os.cpu_count() or 1) > 1:
        from joblib import Parallel, delayed

        # Each task is copied to its worker, so it names only its own files.
        tasks = (delayed(_read_whole)(Path.cwd(), _for_worker(job)) for job in jobs)
        outcomes = Parallel(n_jobs=-1, return_as="generator", batch_size=16)(tasks)
    awaiting = may_share_loci(found.runs, reading.columns)
    progress.report("Reading", 0, len(jobs))
    for done, reads in enumerate(outcomes, 1):
        for read in reads:
            # What a file itself says of its ancestries counts for more than its name.
            if mislabelled and not read.batch.labels.ancestry and read.batch.ancestry_index is None:
                raise mislabelled
            yield replace(read, files=(*read.files, *side.values()), awaits_others=awaiting)
        progress.report("Reading", done, len(jobs))


def _described(source: Source) -> SourceFile:
    return SourceFile(source.path.name, *source.checksum())


def _for_worker(job: _Job) -> _Job:
    named = frozenset(file.path.resolve() for file in job.run if job.options.was_named(file))
    return replace(job, options=replace(job.options, named=named))


def _read_whole(folder: Path, job: _Job) -> list[Read]:
    # Workers outlive an import, and so may have started in another folder.
    os.chdir(folder)
    return list(_read(job))


def _read(job: _Job) -> Iterator[Read]:
    run, options = job.run, replace(job.options, used=set())
    if job.ancestry:
        options = replace(options, labels=replace(options.labels, ancestry=job.ancestry))
    fallback = options.locus or (
        LONE_LOCUS if job.is_only_run else locus_name(run[0].path, _TABLE_SUFFIXES, options)
    )
    if run[0].is_workbook:
        options.use("sheet")
    with ThreadPoolExecutor(1) as beside:
        described = beside.submit(lambda: tuple(map(_described, run)))
        for batch in read_run(known_formats()[job.format], run, options):
            files, count = described.result(), len(batch.results)
            signed = json.dumps([sorted(file.sha256 for file in files), job.settings])
            results = with_columns(
                batch.results,
                locus=pc.coalesce(column(batch.results, "locus", pa.string()), fallback),
                file=pc.coalesce(column(batch.results, "file", pa.string()), str(run[0])),
                source_digest=pa.repeat(hashlib.sha256(signed.encode()).hexdigest(), count),
            )
            if (
                options.locus
                and pc.any(pc.match_substring(results["locus"], options.locus)).as_py()
            ):
                options.use("locus")
            if options.members_only:
                results = with_columns(results, members_only=pa.repeat(True, count))
            batch = _with_level(replace(batch, results=results), options)
            batch = _flagged_if_cut(batch, run)
            if job.ancestry and batch.ancestry_index is None:
                batch = _of_ancestry(batch, job.ancestry)
            elif job.ancestry:
                raise bad_input(
                    run[0].path,
                    None,
                    f"it has a fit for each ancestry. List them in {option('ancestry')}.",
                )
            yield Read(batch, job.format, files, used=frozenset(options.used))


def _of_ancestry(batch: Batch, ancestry: str) -> Batch:
    return replace(
        batch,
        part=".".join(filter(None, (ancestry.replace(",", "+"), batch.part))),
        labels=replace(batch.labels, ancestry=batch.labels.ancestry or ancestry),
    )


def _with_level(batch: Batch, options: ReadOptions) -> Batch:
    """A lone `level` is that of the reported sets whose files do not state one."""
    if len(options.levels) != 1:
        return batch
    (level,), sets = options.levels, batch.reported_sets
    levels = column(sets, "level").fill_null(level)
    stated = pc.unique(levels).to_pylist()
    if stated and level not in stated:
        raise RemediableError(
            f"{batch.results['file'][0]}: its sets are at {' and '.join(map(str, stated))}, not "
            f"{level}. Leave out {option('level')}.",
            [{"level": None}],
        )
    if stated or "no_signal" in pc.unique(column(batch.results, "status", pa.string())).to_pylist():
        options.use("level")
    return replace(batch, reported_sets=with_columns(sets, level=levels))


def _flagged_if_cut(batch: Batch, run: Run) -> Batch:
    """A cut inside the last number leaves no other trace, and may have cost any locus its rows."""
    # Tools leave the last line of their settings and other small files open.
    cut = [str(file) for file in run if file.ends_mid_line and (file.is_table or file is run[0])]
    if not cut:
        return batch
    flag, flags = "no_last_line_end", column(batch.results, "flags", pa.string())
    flags = pc.binary_join_element_wise(flags, flag, ",").fill_null(flag)
    notes = [
        f"{name}: the last line has no line end. Check that it is not cut off." for name in cut
    ]
    return replace(
        batch, results=with_columns(batch.results, flags=flags), notes=(*batch.notes, *notes)
    )
