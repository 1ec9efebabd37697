"""Completing a refusal: a table's other problems, how its columns were taken, and what to run.

Remedies are applied until the table's first rows show no further problem, so that the command
that is printed does not just lead to the next refusal.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, fields, replace
from itertools import islice
from typing import Any

from registry.errors import InputError, RegistryError
from registry.ingest.file_ancestries import shown_by
from registry.ingest.options import ANCESTRY_NEEDED, ImportOptions
from registry.ingest.reading import discover
from registry.phrases import command, option
from registry.readers.discovery import is_table_format
from registry.readers.files.source import Source
from registry.readers.formats.table import examine
from registry.readers.formats.table.meaning import Meaning, Problem
from registry.readers.remedies import RemediableError, Remedy

_MAX_COMMANDS = 4
_MAX_STEPS = 40  # tables examined in all, which a workbook of many sheets could exceed
_FILES_COMPARED = 20
_MAX_ARGUMENTS = 200  # beyond this, only the options to change are printed


def advised(
    error: RegistryError,
    sources: Sequence[Source],
    options: ImportOptions,
    arguments: Sequence[str] | None,
    dry_run: bool = False,
) -> RegistryError:
    """`arguments` are the files as the user gave them; None where no command could name them."""
    advisor = _Advisor(error.message, _few_files(error.message, sources, options))
    first = advisor.examined(options)
    starts = [applied(options, remedy) for remedy in getattr(error, "remedies", ())] or [options]
    endings = (ending for start in starts for ending in advisor.followed(start))
    changed = (ending for ending in endings if _changes(options, ending))
    solutions = list(islice(changed, _MAX_COMMANDS))
    problems = [text for text in advisor.problems if text not in error.message]
    name = first.table.source.path.name if first else ""
    is_only_file = len(sources) == 1 and sources[0].path.name == name
    place = "" if is_only_file or not name else f"{name}: "
    lines = [error.message, *(f"- {place}{text}" for text in problems)]
    if first:
        lines.append(f"The columns of {name} were taken as: {first.described()}")
    if solutions:
        lines.append("Try:" if len(solutions) == 1 else "Try whichever of these is right:")
    for solution in solutions:
        if arguments is None or len(arguments) > _MAX_ARGUMENTS:
            changes = _changes(options, solution).items()
            words = (f"no {option(n)}" if v is None else option(n, v) for n, v in changes)
            lines.append(f"  {', '.join(words)}")
        else:
            whole = _changes(ImportOptions(), solution) | ({"dry_run": True} if dry_run else {})
            lines.append(f"  {command('import_results', *arguments, **whole)}")
    return InputError("\n".join(lines)) if len(lines) > 1 else error


def _few_files(message: str, sources: Sequence[Source], options: ImportOptions) -> list[Source]:
    """The files that the refusal names, and some others to try the remedies on."""
    with suppress(RegistryError):
        found = discover(sources, options)
        files = [*(source for source, _ in found.refused), *(run[0] for _, run in found.runs)]
        return sorted(files, key=lambda file: str(file) not in message)[:_FILES_COMPARED]
    return []


def applied(options: ImportOptions, remedy: Remedy) -> ImportOptions:
    columns = {**options.reading().columns, **remedy.get("columns", {})}
    return replace(options, **{**remedy, **({"columns": columns} if "columns" in remedy else {})})


def _changes(before: ImportOptions, after: ImportOptions) -> dict[str, Any]:
    names = [field.name for field in fields(ImportOptions)]
    values = {n: getattr(after, n) for n in names if getattr(after, n) is not getattr(before, n)}
    if values.get("columns"):
        values["columns"] = after.column_roles()
    return values


@dataclass
class _Advisor:
    message: str
    sources: Sequence[Source]
    problems: dict[str, None] = field(default_factory=dict)  # those met on the way to a solution
    steps: int = 0

    def examined(self, options: ImportOptions) -> Meaning | None:
        """The table that the refusal is about, if it is about one."""
        with suppress(RegistryError):
            return self._examine(options)[0]
        return None

    def followed(
        self, options: ImportOptions, met: tuple[str, ...] = ()
    ) -> Iterator[ImportOptions]:
        """Each way of changing the options that leaves no problem."""
        self.steps += 1
        if self.steps > _MAX_STEPS:
            return
        try:
            meaning, is_typical = self._examine(options)
        except RemediableError as error:
            for remedy in error.remedies if error.message not in met else ():
                yield from self.followed(applied(options, remedy), (*met, error.message))
            return
        except RegistryError:
            return
        problems = [*meaning.problems, *_missing_labels(meaning, options)] if meaning else []
        fixable = [one for one in problems if one.remedies and one.text not in met]
        if not fixable and not self.problems:
            self.problems = dict.fromkeys([*met, *(problem.text for problem in problems)])
        if not (meaning and meaning.problems) and not fixable and is_typical:
            yield options
        for remedy in fixable[0].remedies if fixable else ():
            yield from self.followed(applied(options, remedy), (*met, fixable[0].text))

    def _examine(self, options: ImportOptions) -> tuple[Meaning | None, bool]:
        """Also whether what suits this table suits the import's other files."""
        found = discover(self.sources, options)
        files = [(chosen.name, run[0]) for chosen, run in found.runs]
        files = [("table", source) for source, _ in found.refused] + files
        blamed = [file for file in files if str(file[1]) in self.message] or files
        if not blamed or not is_table_format(blamed[0][0]):
            return None, not found.refused
        reading = options.reading()
        meaning = examine(blamed[0][1], blamed[0][0], reading)
        if meaning is None or meaning.problems:
            return meaning, meaning is not None
        others = (file for file in files if file is not blamed[0])
        tables = (examine(file, name, reading) for name, file in others if is_table_format(name))
        return meaning, not found.refused and all(one and not one.problems for one in tables)


def _missing_labels(meaning: Meaning, options: ImportOptions) -> Iterator[Problem]:
    """An analysis that is added to has its labels already."""
    if options.append or options.update or options.replace or meaning.problems:
        return
    if not (options.ancestry or options.split_by_ancestry or meaning.gives_ancestry):
        ancestry = ",".join(shown_by(meaning.table.source)) or "unknown"
        yield Problem(ANCESTRY_NEEDED, [{"ancestry": ancestry}])
    if meaning.has_coordinates and not (options.build or meaning.build):
        text = f"Its coordinates need their genome build in {option('build')}."
        yield Problem(text, [{"build": "GRCh38"}, {"build": "GRCh37"}])
    given = options.labels().build
    if meaning.build and given not in (None, meaning.build) and not options.chain:
        yield Problem(f"it is on {meaning.build}, not {given}.", [{"build": meaning.build}])
