"""`import`: check every file, then store all of them in one transaction."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import fields, replace
from os import PathLike, fspath
from pathlib import Path
from typing import Any

import pyarrow as pa
import sqlalchemy as sa

from registry.errors import InputError, NotFoundError, RegistryError, bad_input, suggestion
from registry.ingest.advice import advised
from registry.ingest.options import SIDE_FILES, ImportOptions
from registry.ingest.reading import LONE_LOCUS, read_sources
from registry.ingest.staging import Staged, Staging
from registry.ingest.unused_options import given_options, refusal_of
from registry.phrases import option
from registry.readers.files.source import Frame, Source, TableInput
from registry.readers.formats.multisusie import as_table, is_result
from registry.readers.side_files.manifest import ManifestRow, read_manifest
from registry.services.answers import service
from registry.services.arguments import checked_argument
from registry.services.curation.submitting import carry_out, make_plans, outcome
from registry.store.expressions import among
from registry.store.opening import Location, open_registry, require_writable
from registry.store.schema import result
from registry.store.versions import latest_versions

_MANIFEST_NAMES = {
    "from": "from_format",
    "format": "from_format",
    "column": "columns",
    "sample_size": "n",
    # A row stands for its own loci, so it cannot replace the whole analysis.
    "replace": "update",
}
_SWITCHES = {
    **dict.fromkeys(("yes", "true", "1", "1.0"), True),
    **dict.fromkeys(("no", "false", "0", "0.0"), False),
}


@service
def import_results(
    location: Location | None,
    /,
    *files: Any,
    manifest: TableInput | None = None,
    dry_run: bool = False,
    **options: Any,
) -> pa.Table:
    """Store files, folders or DataFrames as an analysis, all or nothing.

    The options are the fields of `ImportOptions`. Returns a row for each analysis.
    """
    if not dry_run:
        require_writable(location)
    kinds = {field.name: field.type for field in fields(ImportOptions)}
    checked = {name: checked_argument(name, value, kinds[name]) for name, value in options.items()}
    given, inputs = ImportOptions(**checked), list(_flattened(files))
    if bool(inputs) == (manifest is not None):
        raise RegistryError(f"Give the files to import, or {option('manifest')}, but not both.")
    with Staging() as staging:
        problems: list[RegistryError] = []
        if manifest is not None:
            problems = _stage_manifest(location, Source.of(manifest), given, staging)
        else:
            given.check()
            sources = [source for file in inputs for source in _sources(file)]
            try:
                if unused := _stage(location, sources, given, staging):
                    raise refusal_of(unused, given)
            except InputError as error:
                tables = [*sources, *given.side_sources().values()]
                in_files = all(source.frame is None for source in tables)
                arguments = list(map(fspath, inputs)) if in_files else None
                raise advised(error, sources, given, arguments, dry_run) from None
        analyses = staging.analyses()
        if not analyses and not problems:
            raise InputError("The files hold no results.")
        if not dry_run and not problems:
            return submit(location, analyses)
        plans, conflicts = make_plans(None, analyses, locking=False)
        with suppress(NotFoundError), open_registry(location) as database:
            plans, conflicts = make_plans(database, analyses, locking=False)
        _refuse([*problems, *conflicts])
        return outcome(plans, dry_run=True)


def submit(location: Location | None, analyses: Sequence[Staged]) -> pa.Table:
    with open_registry(location, "create") as database:
        plans, conflicts = make_plans(database, analyses, locking=True)
        _refuse(conflicts)
        carry_out(database, plans)
    return outcome(plans)


def _refuse(problems: Sequence[RegistryError]) -> None:
    if len(problems) > 1:
        raise InputError(
            "\n- ".join([f"{len(problems)} problems:", *(problem.message for problem in problems)])
        )
    if problems:
        raise problems[0]


def _flattened(files: Iterable[Any]) -> Iterator[Any]:
    for file in files:
        if isinstance(file, str | PathLike | Frame) or is_result(file):
            yield file
        elif isinstance(file, Iterable) and not isinstance(file, bytes | Mapping):
            yield from _flattened(file)
        else:
            raise RegistryError(
                f"Cannot import a {type(file).__name__}. Give files, folders, DataFrames or "
                "MultiSuSiE results."
            )


def _sources(file: Any) -> list[Source]:
    if is_result(file):
        return [Source(Path("MultiSuSiE result"), as_table(file))]
    source = Source.of(file)
    if source.frame is not None or source.path.exists():
        return [source]
    # Python and the shells of Windows hand patterns over unexpanded.
    root = Path(source.path.anchor)
    return list(map(Source, sorted(root.glob(str(source.path.relative_to(root)))))) or [source]


def _stage(
    location: Location | None,
    sources: Sequence[Source],
    options: ImportOptions,
    staging: Staging,
    among_others: bool = False,
) -> set[str]:
    """Returns the options that had no effect."""
    extending = options.append or options.update or options.replace
    inherited, loci = _stored(location, str(options.analysis)) if extending else ({}, set())
    among_others |= bool(loci if options.append else options.update and loci - {LONE_LOCUS})
    reads = read_sources(sources, options, inherited.get("ancestry"), among_others)
    return given_options(options) - staging.add(reads, options, inherited)


def _stored(location: Location | None, analysis: str) -> tuple[dict[str, Any], set[str]]:
    """The labels of the analysis, if it exists, and up to two of its loci."""
    with suppress(NotFoundError), open_registry(location) as database:
        for version in latest_versions(database, [analysis]).values():
            loci = sa.select(result.c.locus).where(among(result.c.upload_id, version.uploads))
            return version.labels, {row["locus"] for row in database.rows(loci.distinct().limit(2))}
    return {}, set()


def _stage_manifest(
    location: Location | None, manifest: Source, defaults: ImportOptions, staging: Staging
) -> list[RegistryError]:
    """Returns every row's problem. A second run appends the files that have arrived since."""
    problems: dict[int, list[str]] = {}
    imports: dict[str, tuple[ImportOptions, list[ManifestRow]]] = {}
    for row in read_manifest(manifest):
        try:
            options = _row_options(row, manifest.path.parent, defaults)
            options.check()
            # Rows with equal options are read together, as they may describe one locus.
            imports.setdefault(repr(options), (options, []))[1].append(row)
        except RegistryError as error:
            problems[row.line] = [error.message]
    # An option for all rows need only act on one.
    shared = never_used = given_options(defaults)
    groups = Counter(options.analysis for options, _ in imports.values())
    for options, rows in imports.values():
        options = replace(options, append=not (options.replace or options.update))
        files = [(row.line, Source(file)) for row in rows for file in row.files]
        try:
            sources = [file for _, file in files]
            unused = _stage(location, sources, options, staging, groups[options.analysis] > 1)
        except RegistryError as error:
            # Find the other bad files too, so that one round of corrections is enough.
            alone = {
                found: line
                for line, file in (files if len(files) > 1 else ())
                if (found := _problem_alone(location, file, options))
            }
            together = advised(error, [file for _, file in files], options, None).message
            for message, line in (alone or {together: rows[0].line}).items():
                problems.setdefault(line, []).append(message)
            continue
        never_used = never_used - (given_options(options) - unused)
        if own := unused - shared:
            problems.setdefault(rows[0].line, []).append(refusal_of(own, options).message)
    if never_used and imports and not problems:
        return [refusal_of(never_used, defaults)]
    return [
        bad_input(manifest.path, line, message)
        for line in sorted(problems)
        for message in problems[line]
    ]


def _problem_alone(location: Location | None, file: Source, options: ImportOptions) -> str | None:
    try:
        with Staging() as staging:
            _stage(location, [file], options, staging)
    except RegistryError as error:
        return advised(error, [file], options, None).message
    return None


def _row_options(row: ManifestRow, folder: Path, defaults: ImportOptions) -> ImportOptions:
    if row.problem:
        raise InputError(row.problem)
    known = {field.name: field.default for field in fields(ImportOptions)}
    values: dict[str, Any] = {}
    for header, text in row.options.items():
        name = _MANIFEST_NAMES.get(header, header)
        if name not in known:
            raise InputError(
                f"there is no option {header}.{suggestion(header, known)} A column that is not to "
                "be read can be called remarks."
            )
        values[name] = text
        if name in ("n", "candidates"):
            values[name] = _whole_number(header, text)
        elif known[name] is False:
            if text.lower() not in _SWITCHES:
                raise InputError(f"{header} is '{text}'; expected yes or no.")
            values[name] = _SWITCHES[text.lower()]
        elif name == "columns":
            values[name] = re.split(r"[;,\s]+(?=\w+=)", text)
        elif name in SIDE_FILES:
            values[name] = folder / Path(text).expanduser()
    if values.get("update"):
        values = {**values, "append": False, "update": not defaults.replace}
    return replace(defaults, **values)


def _whole_number(header: str, text: str) -> int | None:
    """pandas writes 20000.0 in a column that has a gap, and R writes 2e+04 and NA."""
    if text == "NA":
        return None
    # 20.000 is twenty thousand in some locales.
    is_number = re.fullmatch(r"(\d+|\d{1,3}(,\d{3})+)(\.00?)?|\d(\.\d+)?e\+\d\d?", text)
    if is_number and (value := float(text.replace(",", ""))).is_integer():
        return int(value)
    raise InputError(f"{header} is '{text}'; expected a whole number.")
