"""From the paths that a user gives to runs of known formats."""

import importlib
import pkgutil
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from types import MappingProxyType

from registry.errors import InputError, bad_input, suggestion
from registry.readers import formats
from registry.readers.contract import Format, Run
from registry.readers.files.source import Source
from registry.readers.formats.table import find_general_table, table_kind


@cache
def known_formats() -> dict[str, Format]:
    modules = (
        importlib.import_module(f"{formats.__name__}.{module.name}")
        for module in pkgutil.iter_modules(formats.__path__)
        if not module.name.startswith("_")
    )
    return {module.FORMAT.name: module.FORMAT for module in modules}


def find_runs(
    given: Iterable[Source],
    format_name: str | None = None,
    columns: Mapping[str, str] = MappingProxyType({}),
) -> list[tuple[Format, Run]]:
    """Each run once, however many of its files are given. Folders are searched to any depth.

    With `columns` (--column), a file that fits no tool's format is read as a table.
    """
    choices = _choices(format_name)
    table = known_formats()["table"]
    runs: list[tuple[Format, Run]] = []
    claimed: set[object] = set()
    unknown: list[Source] = []

    def claim(source: Source, forced: bool) -> bool:
        if _identity(source) in claimed:
            return True
        chosen = choices[0] if forced else _recognise(source, choices)
        if chosen is None and columns and table in choices and find_general_table(source, columns):
            chosen = table
        if chosen is None:
            return False
        for run in chosen.runs(source):
            if _identity(run[0]) not in claimed:
                runs.append((chosen, run))
            claimed.update(map(_identity, run))
        return True

    for source in given:
        if source.frame is None and source.path.is_dir():
            inside = (
                path
                for path in sorted(source.path.rglob("*"))
                if path.is_file() and not path.name.startswith((".", "_", "~$"))
            )
            found = [(file, claim(file, False)) for file in map(Source, inside)]
            # An empty file is a run that failed, which must not pass for a run that is absent.
            unknown += [file for file, known in found if not known and not file.start]
            if not any(known for _, known in found) and not unknown:
                raise bad_input(source.path, None, "no file in this folder has a known format.")
        elif not claim(source, format_name is not None and not _is_empty(source)):
            unknown.append(source)
    for source in unknown:
        if _identity(source) not in claimed:
            raise _unrecognised(source, columns)
    # A tool's side file, such as its log, may pass for a table before its run has claimed it.
    owned = {_identity(file) for chosen, run in runs if not chosen.generic for file in run}
    return [(one, run) for one, run in runs if not (one.generic and _identity(run[0]) in owned)]


def may_share_loci(runs: Sequence[tuple[Format, Run]], columns: Mapping[str, str]) -> bool:
    """A table of PIPs and one of signals or configurations may describe one locus together."""
    kinds = {table_kind(run[0], columns) if one.generic else one.name for one, run in runs}
    return len(kinds) > 1 and any(one.generic for one, _ in runs)


def _choices(format_name: str | None) -> Sequence[Format]:
    known = known_formats()
    if format_name is None:
        return list(known.values())
    if format_name.lower() not in known:
        raise InputError(
            f"There is no format '{format_name}'.{suggestion(format_name, known)} "
            f"The formats are {', '.join(sorted(known))}."
        )
    return [known[format_name.lower()]]


def _identity(source: Source) -> object:
    return source if source.frame is not None else source.path.resolve()


def _is_empty(source: Source) -> bool:
    return source.frame is None and not source.start.strip()


def _recognise(source: Source, choices: Sequence[Format]) -> Format | None:
    if _is_empty(source):
        return None
    for generic in (False, True):
        fitting = [one for one in choices if one.generic == generic and one.recognises(source)]
        if len(fitting) > 1:
            names = " and ".join(one.name for one in fitting)
            raise bad_input(source.path, None, f"it fits the formats {names}. Choose with --from.")
        if fitting:
            return fitting[0]
    return None


def _unrecognised(source: Source, columns: Mapping[str, str]) -> InputError:
    if _is_empty(source):
        return bad_input(
            source.path, None, "the file is empty. Did the run that wrote it fail? Run it again."
        )
    if "\ufffd" in "".join(source.head[:1]):
        return bad_input(
            source.path, 1, "neither a known binary format nor UTF-8 text. Save it as UTF-8."
        )
    if source.arrow_schema is None:
        next(source.blocks())  # refuses an overlong line
        start = next((line for line in source.head if line.strip()), "")
    else:
        start = " ".join(source.arrow_schema.names)
    start = repr(" ".join(start.split())[:200])
    if columns:
        wanted = ", ".join(columns.values())
        return bad_input(source.path, 1, f"no header has {wanted} (--column). It begins {start}.")
    return bad_input(
        source.path,
        1,
        f"no known format fits; it begins {start}. A table needs the columns variant and pip; "
        "name yours with --column variant=SNP --column pip=PP, or give the format with --from.",
    )
