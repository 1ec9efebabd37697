"""`import`: check every file, then store all of them in one transaction."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import fields, replace
from os import PathLike
from pathlib import Path
from typing import Any

import pyarrow as pa

from registry.errors import InputError, NotFoundError, RegistryError, bad_input, suggestion
from registry.ingest.options import ImportOptions
from registry.ingest.reading import read_sources
from registry.ingest.staging import Staged, Staging
from registry.model.choices import File
from registry.readers.files.source import Source
from registry.readers.side_files.manifest import ManifestRow, read_manifest
from registry.services.answers import service
from registry.services.curation.submitting import carry_out, make_plans, outcome
from registry.store.opening import Location, open_registry, require_writable
from registry.store.versions import latest_versions

_MANIFEST_NAMES = {
    "from": "from_format",
    "format": "from_format",
    "column": "columns",
    "sample_size": "n",
    # A row stands for its own loci, so it cannot replace the whole analysis.
    "replace": "update",
}


@service
def import_results(
    location: Location | None,
    /,
    *files: Any,
    manifest: File | None = None,
    dry_run: bool = False,
    **options: Any,
) -> pa.Table:
    """Store files, folders or DataFrames as an analysis, all or nothing.

    The options are those of `registry import`, with `from_format` for --from and a dict
    `columns` for --column. Returns a row for each analysis: what was stored.
    """
    if not dry_run:
        require_writable(location)
    given, sources = ImportOptions(**options), _sources(files)
    if bool(sources) == bool(manifest):
        raise RegistryError("Give the files to import, or --manifest, but not both.")
    with Staging() as staging:
        problems: list[RegistryError] = []
        if manifest:
            problems = _stage_manifest(location, Path(manifest), given, staging)
        else:
            given.check()
            staging.add(read_sources(sources, given), given, _inherited(location, given))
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


def _sources(files: Iterable[Any]) -> list[Source]:
    sources: list[Source] = []
    for file in files:
        if isinstance(file, str | PathLike):
            path = Path(file).expanduser()
            # Python and the shells of Windows hand patterns over unexpanded.
            matches = (
                []
                if path.exists()
                else sorted(Path(path.anchor).glob(str(path.relative_to(path.anchor))))
            )
            sources += map(Source, matches or [path])
        elif hasattr(file, "__arrow_c_stream__"):
            try:
                sources.append(Source(Path("DataFrame"), pa.table(file)))
            except pa.ArrowException as error:
                raise bad_input(
                    "DataFrame", None, f"give each column one type ({error})."
                ) from None
        else:
            sources += _sources(file)
    return sources


def _inherited(location: Location | None, options: ImportOptions) -> dict[str, Any]:
    if options.append or options.update or options.replace:
        with suppress(NotFoundError), open_registry(location) as database:
            for version in latest_versions(database, [str(options.analysis)]).values():
                return version.labels
    return {}


def _stage_manifest(
    location: Location | None, manifest: Path, defaults: ImportOptions, staging: Staging
) -> list[RegistryError]:
    """Returns every row's problem. A second run appends the files that have arrived since."""
    problems: dict[int, list[str]] = {}
    imports: dict[str, tuple[ImportOptions, list[ManifestRow]]] = {}
    for row in read_manifest(manifest):
        try:
            options = _row_options(row, manifest.parent, defaults)
            options.check()
            # Rows with equal options are read together, as they may describe one locus.
            imports.setdefault(repr(options), (options, []))[1].append(row)
        except RegistryError as error:
            problems[row.line] = [error.message]
    for options, rows in imports.values():
        options = replace(options, append=not (options.replace or options.update))
        inherited = _inherited(location, options)
        files = [file for row in rows for file in row.files]
        if refusal := _attempt(staging, files, options, inherited):
            # Find the other bad files too, so that one round of corrections is enough.
            alone = ((row.line, file) for row in rows for file in row.files if len(files) > 1)
            errors = {
                found: line
                for line, file in alone
                if (found := _attempt(Staging(), [file], options, inherited))
            }
            for message, line in (errors or {refusal: rows[0].line}).items():
                problems.setdefault(line, []).append(message)
    return [
        bad_input(manifest, line, message)
        for line in sorted(problems)
        for message in problems[line]
    ]


def _attempt(
    staging: Staging, files: list[Path], options: ImportOptions, inherited: dict[str, Any]
) -> str | None:
    try:
        staging.add(read_sources(list(map(Source, files)), options), options, inherited)
    except RegistryError as error:
        return error.message
    return None


def _row_options(row: ManifestRow, folder: Path, defaults: ImportOptions) -> ImportOptions:
    if row.problem:
        raise InputError(row.problem)
    known = [field.name for field in fields(ImportOptions)]
    values: dict[str, Any] = {}
    for header, text in row.options.items():
        name = _MANIFEST_NAMES.get(header, header)
        if name not in known:
            raise InputError(f"there is no option {header}.{suggestion(header, known)}")
        values[name] = text
        if name in ("n", "candidates"):
            if not re.fullmatch(r"\d+|\d{1,3}(,\d{3})+", text):
                raise InputError(f"{header} is '{text}'; expected a whole number.")
            values[name] = int(text.replace(",", ""))
        elif name in ("append", "update"):
            if text.lower() not in ("yes", "true", "1", "no", "false", "0"):
                raise InputError(f"{header} is '{text}'; expected yes or no.")
            values[name] = text.lower() in ("yes", "true", "1")
        elif name == "columns":
            values[name] = re.split(r"[;,\s]+(?=\w+=)", text)
    if values.get("update"):
        values = {**values, "append": False, "update": not defaults.replace}
    options = replace(defaults, **values)
    own_files: dict[str, Any] = {
        n: folder / p for n, p in options.side_files().items() if n in values
    }
    return replace(options, **own_files)
