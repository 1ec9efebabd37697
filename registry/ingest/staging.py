"""One import's batches, gathered by analysis and checked, before any database is touched."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from registry import progress
from registry.arrays import (
    Integers,
    booleans,
    column,
    first_equal,
    integers,
    repeated_rows,
    runs_of,
    with_columns,
)
from registry.errors import InputError, bad_input
from registry.ingest.context import Context, SideTable
from registry.ingest.options import (
    ANCESTRY_NEEDED,
    UNKNOWN_ANCESTRY,
    ImportOptions,
    check_name,
    tidy_labels,
)
from registry.ingest.prepare import prepare
from registry.ingest.reading import Read
from registry.ingest.repeats import counted_once, flagged_windows, repeated_in_windows
from registry.ingest.slicing import merge_loci, pieces, repeated_locus
from registry.model.records import Batch, concatenate
from registry.model.result_tables import ResultTables, SourceFile
from registry.phrases import option
from registry.readers.ancestry_names import ancestries_in
from registry.readers.discovery import known_formats
from registry.readers.remedies import RemediableError
from registry.readers.side_files.prior_tables import read_configuration_prior, read_weights
from registry.readers.side_files.sumstats import Sumstats
from registry.readers.side_files.variant_list import read_variant_list
from registry.spool import Spool, Ticket
from registry.threads import in_threads
from registry.thresholds import MAX_RESULTS_PER_IMPORT

_WAITING_ROWS = 1_000_000
_PRIOR_TABLES = {"weights": read_weights, "configuration_prior": read_configuration_prior}
# Labels that change what the numbers mean, so that all of an analysis must agree on them.
BINDING_LABELS = ("build", "model")


@dataclass
class Staged:
    """The checked results of one analysis."""

    name: str
    options: ImportOptions
    spool: Spool
    labels: dict[str, Any] = field(default_factory=dict)
    parent_id: int | None = None
    other_parents: tuple[int, ...] = ()  # beyond parent_id, for a combined analysis
    formats: dict[str, None] = field(default_factory=dict)
    files: dict[SourceFile, None] = field(default_factory=dict)
    notes: dict[str, None] = field(default_factory=dict)
    settings: dict[str, None] = field(default_factory=dict)
    checked: list[pa.Table] = field(default_factory=list)
    # The ids of the sets that an overlapping window reports too.
    repeated: Integers = field(default_factory=lambda: np.zeros(0, np.int64))
    # Each part's tables, and the step that numbers its results after those before it.
    _parts: list[tuple[dict[str, Ticket], int]] = field(default_factory=list)

    def add(self, stored: ResultTables, described: pa.Table) -> None:
        """`described` has their rows of `results`."""
        first = sum(map(len, self.checked))
        if first + len(described) > MAX_RESULTS_PER_IMPORT:
            raise InputError(
                f"{self.name} has more than the limit of {MAX_RESULTS_PER_IMPORT:,} loci in "
                f"one import. Import it in parts with {option('append')}."
            )
        tickets = {name: self.spool.put(rows) for name, rows in stored.tables().items()}
        self._parts.append((tickets, first - described["id"][0].as_py()))
        self.checked.append(described.set_column(0, "id", pa.arange(first, first + len(described))))

    def results(self) -> pa.Table:
        """Rows of `result`, each with its `file` and its numbers of `signals` and `sets`."""
        results = pa.concat_tables(self.checked, promote_options="permissive")
        return flagged_windows(results, self.repeated)

    def contents(self, first_id: int = 0) -> Iterator[ResultTables]:
        for tickets, step in self._parts:
            tables = {name: self.spool.get(ticket) for name, ticket in tickets.items()}
            if len(self.repeated):
                yield counted_once(ResultTables(**tables).moved(step), self.repeated).moved(
                    first_id
                )
            else:
                yield ResultTables(**tables).moved(first_id + step)


@dataclass(frozen=True)
class _Job:
    """Results that are checked together. Their `owner` is a row of `analyses`."""

    batch: Batch
    context: Context
    analyses: list[Staged]


class Staging(Spool):
    """The analyses of one import. Several calls of `add` may feed one, as a manifest's rows do."""

    def __init__(self) -> None:
        super().__init__()
        self._staged: dict[str, Staged] = {}

    def add(
        self, reads: Iterable[Read], options: ImportOptions, inherited: dict[str, Any]
    ) -> set[str]:
        """Returns the options that had an effect.

        `inherited` holds the labels of a stored analysis that is being added to or replaced.
        """
        done, used = 0, set[str]()
        shared = self._shared_context(options, used)
        jobs = self._jobs(reads, options, inherited, shared, used)
        for job, checked in in_threads(_checked, jobs):
            counted = {"signals": checked.signal, "sets": checked.stored_set}
            described = with_columns(
                checked.result,
                file=job.batch.results["file"],
                updates=pa.repeat(options.update, len(checked.result)),
                **{name: _defaults(rows, len(checked.result)) for name, rows in counted.items()},
            )
            owners = integers(job.batch.results["owner"])
            for start, end in runs_of(owners):
                job.analyses[owners[start]].add(checked.between(start, end), described[start:end])
            progress.report("Checking variants", done := done + len(checked.candidate))
        if shared.sumstats and shared.sumstats.matched:
            used.add("sumstats")
        return used

    def _shared_context(self, options: ImportOptions, used: set[str]) -> Context:
        given: dict[str, Any] = {}
        for name, source in options.side_sources().items():
            if name == "variants" and "pos" in (listed := read_variant_list(source)).column_names:
                given["coordinates"] = listed
            elif name == "chain":
                given["lift"] = partial(_lifted, used, source.path)
            elif name == "sumstats":
                given[name] = self.enter_context(Sumstats(source))
            elif name in _PRIOR_TABLES:
                given[name] = SideTable(str(source), _PRIOR_TABLES[name](source))
        return Context(prior=options.prior, candidates=options.candidates, **given)

    def _jobs(
        self,
        reads: Iterable[Read],
        options: ImportOptions,
        inherited: dict[str, Any],
        shared: Context,
        used: set[str],
    ) -> Iterator[_Job]:
        rows = 0
        waiting: dict[str, list[Batch]] = {}
        for read in reads:
            batch = read.batch
            used |= read.used
            if "variants" not in used or len(batch.configurations):
                used.update(_side_tables_used(batch, shared))
            name = ".".join(filter(None, (options.analysis, batch.part)))
            check_name(name)
            analysis = self._staged.setdefault(name, Staged(name, options, self))
            analysis.labels = _agreed(analysis.labels, _labels(batch, options, inherited), batch)
            analysis.formats[read.format] = None
            analysis.files |= dict.fromkeys(read.files)
            analysis.notes |= dict.fromkeys(batch.notes)
            analysis.settings[options.recorded()] = None
            waiting.setdefault(name, []).append(batch)
            rows += sum(map(len, batch.tables().values()))
            if rows > _WAITING_ROWS and not read.awaits_others:
                yield from self._together(waiting, shared)
                rows = 0
        yield from self._together(waiting, shared)

    def _together(self, waiting: dict[str, list[Batch]], shared: Context) -> Iterator[_Job]:
        """Each check has a fixed cost, which thousands of small analyses must not all pay."""
        alike: dict[tuple[Any, ...], list[Staged]] = defaultdict(list)
        for analysis in map(self._staged.__getitem__, waiting):
            _assume_model(analysis, waiting[analysis.name])
            alike[tuple(map(analysis.labels.get, BINDING_LABELS))].append(analysis)
        for labels, analyses in alike.items():
            context = replace(shared, **dict(zip(BINDING_LABELS, labels, strict=True)))
            own = [merge_loci(concatenate(waiting.pop(analysis.name))) for analysis in analyses]
            owners = np.repeat(np.arange(len(own)), [len(batch.results) for batch in own])
            batch = concatenate(own)
            batch = replace(batch, results=with_columns(batch.results, owner=owners))
            yield from (_Job(piece, context, analyses) for piece in pieces(batch))

    def analyses(self) -> list[Staged]:
        """Those that have results; a refusal in `add` may have left others without."""
        analyses = [analysis for analysis in self._staged.values() if analysis.checked]
        for analysis in analyses:
            _refuse_repeated_loci(results := analysis.results())
            repeated = repeated_in_windows(results, analysis.contents)
            analysis.repeated = np.union1d(analysis.repeated, repeated)
            analysis.labels = {name: value for name, value in analysis.labels.items() if value}
            if analysis.labels.get("ancestry") == UNKNOWN_ANCESTRY:
                del analysis.labels["ancestry"]
        return analyses


def _is_generic(format_name: str) -> bool:
    return format_name in known_formats() and known_formats()[format_name].generic


def _checked(job: _Job) -> tuple[_Job, ResultTables]:
    return job, prepare(job.batch, job.context)


def _defaults(rows: pa.Table, results: int) -> pa.Array:
    owners = integers(column(rows, "result_id"))[booleans(column(rows, "is_default", pa.bool_()))]
    return pa.array(np.bincount(owners, minlength=results))


def _lifted(used: set[str], chain: Path, coordinates: pa.Table) -> pa.Table:
    from registry.readers.side_files.chain import lift

    if len(coordinates):
        used.add("chain")
    return lift(chain, coordinates)


def _side_tables_used(batch: Batch, context: Context) -> Iterator[str]:
    if len(batch.configurations):
        yield "configuration_prior"
    if context.coordinates is not None:
        ids = column(batch.variants, "id", pa.string())
        if pc.any(pc.is_in(context.coordinates["id"], ids.drop_null())).as_py():
            yield "variants"


def _labels(batch: Batch, options: ImportOptions, inherited: dict[str, Any]) -> dict[str, Any]:
    proven, given = tidy_labels(vars(batch.labels)), tidy_labels(vars(options.labels()))
    file = batch.results["file"][0].as_py()
    if not options.chain and proven.get("build") not in (
        None,
        given.get("build", proven.get("build")),
    ):
        raise RemediableError(
            f"{file}: it is on {proven['build']}, not {given['build']}. Correct "
            f"{option('build')}, or add {option('chain')} to lift it.",
            [{"build": proven["build"]}],
        )
    labels = {name: inherited.get(name) for name in (*BINDING_LABELS, "ancestry")} | proven | given
    if batch.part and "ancestry" in proven:
        labels["ancestry"] = proven["ancestry"]
    elif batch.ancestry_index is not None:
        ancestries = given.get("ancestry", "").split(",")
        labels["ancestry"] = "".join(ancestries[batch.ancestry_index :][:1])
    if "=" in (labels["ancestry"] or ""):
        raise bad_input(
            file,
            None,
            f"{option('ancestry')} pairs ancestries with the values of a table's column of "
            f"analyses, but has no pair for {batch.part or 'this file'}.",
        )
    if not labels["ancestry"]:
        shown = ",".join(ancestries_in(Path(file).name)) or "unknown"
        raise RemediableError(f"{file} gives no ancestry. {ANCESTRY_NEEDED}", [{"ancestry": shown}])
    return labels


def _agreed(earlier: dict[str, Any], labels: dict[str, Any], batch: Batch) -> dict[str, Any]:
    """A label on which an analysis's files differ is unknown, which is marked by False."""
    agreed = dict(earlier)
    for name, value in labels.items():
        if agreed.get(name) is None:
            agreed[name] = value
        elif value is not None and value != agreed[name]:
            if name in (*BINDING_LABELS, "ancestry", "method"):
                raise RemediableError(
                    f"{batch.results['file'][0]}: its {name} is {value}, but that of the results "
                    f"before it is {agreed[name]}. Import them as separate analyses, or give "
                    f"{option(name)}.",
                    [{"model": "multi"}] if name == "model" else [],
                )
            agreed[name] = False
    return agreed


def _assume_model(analysis: Staged, batches: list[Batch]) -> None:
    """PIPs do not show how many variants could be causal, even if they sum to 1."""
    if analysis.labels.get("model") or not any(map(_is_generic, analysis.formats)):
        return
    analysis.labels["model"] = "multi"
    if any("pip" in batch.variants.column_names for batch in batches):
        analysis.notes[
            "The PIPs are stored as marginal: several variants of a locus may be causal. If the "
            f"fit allowed exactly one, {option('model', 'single')} would add credible sets at any "
            "level, with their coverage, and comparisons of signals."
        ] = None


def _refuse_repeated_loci(results: pa.Table) -> None:
    """Also names that differ as a slip of typing would, and so split one locus's variants."""
    plain = pc.utf8_rtrim(pc.utf8_lower(pc.utf8_normalize(results["locus"], "NFKC")), ".")
    first = first_equal(plain, results["trait"])
    for row in repeated_rows(first)[:1]:
        earlier, result = results.take([first[row], row]).to_pylist()
        if earlier["locus"] == result["locus"]:
            raise repeated_locus(result, earlier["file"])
        raise bad_input(
            result["file"],
            None,
            f"the loci '{earlier['locus']}' and '{result['locus']}' differ only in how they are "
            "typed. Spell them alike if they are one locus, or else rename one.",
        )
