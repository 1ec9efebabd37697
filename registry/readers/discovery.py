"""From the paths that a user gives to runs of known formats."""

import importlib
import pkgutil
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from types import MappingProxyType

from registry.errors import InputError, bad_input, suggestion
from registry.phrases import option
from registry.readers import formats
from registry.readers.ancestry_names import ANCESTRIES
from registry.readers.contract import Format, Run, alone
from registry.readers.files.r_objects import is_r_file, nothing_to_read
from registry.readers.files.source import Source
from registry.readers.formats.table import FORMAT as TABLE
from registry.readers.formats.table import LAYOUT_FORMATS, table_kind
from registry.readers.formats.table.finding import find_general_table
from registry.readers.naming import run_stem

_NO_RESULTS = re.compile(
    r"read_?me|licen[cs]e|changelog|notes?\b|manifest|md5|sha256|checksum", re.I
)
# Suffixes that say nothing of what a file holds.
_COMMON_SUFFIXES = ("", ".txt", ".tsv", ".csv")
_MAX_FILES_NAMED = 20


@cache
def known_formats() -> dict[str, Format]:
    modules = (
        importlib.import_module(f"{formats.__name__}.{module.name}")
        for module in pkgutil.iter_modules(formats.__path__)
        if not module.name.startswith("_")
    )
    return {module.FORMAT.name: module.FORMAT for module in modules} | LAYOUT_FORMATS


@dataclass
class Discovery:
    """Each run once, however many of its files are given. Folders are searched to any depth."""

    format_name: str | None = None
    # With these, a file that fits no tool's format is read as a table.
    columns: Mapping[str, str] = field(default_factory=dict)
    # Files that the import reads for another purpose, and so are no results.
    side_files: Collection[Path] = ()
    runs: list[tuple[Format, Run]] = field(default_factory=list)
    skipped: list[Source] = field(default_factory=list)  # in a folder, and unlike its results
    refused: list[tuple[Source, InputError]] = field(default_factory=list)
    _claimed: set[object] = field(default_factory=set)

    def search(self, given: Iterable[Source]) -> "Discovery":
        choices, side = _choices(self.format_name), {path.resolve() for path in self.side_files}
        named: list[Source] = []
        folders: list[tuple[Source, list[Source]]] = []
        for source in given:
            if source.frame is None and source.path.is_dir():
                files = [
                    Source(path, sheet=source.sheet)
                    for path in sorted(source.path.rglob("*"))
                    if path.is_file()
                    and not path.name.startswith((".", "_", "~$"))
                    and not (side and path.resolve() in side)
                ]
                folders.append((source, files))
                for file in files:
                    self._claim(file, choices, forced=False)
            elif not self._claim(source, choices, forced=self.format_name is not None):
                named.append(source)
        # A tool's side file, such as its log, may pass for a table before its run has claimed it.
        owned = {_identity(file) for one, run in self.runs if not one.generic for file in run}
        self.runs = [
            (f, run) for f, run in self.runs if not (f.generic and _identity(run[0]) in owned)
        ]
        unread = [source for source in named if _identity(source) not in self._claimed]
        for folder, files in folders:
            unread += self._sorted_out(folder, files)
        self.refused += [(source, _unrecognised(source, self.columns)) for source in unread]
        return self

    def check(self) -> None:
        """Refuse every file that should have been read and cannot be."""
        errors = [error for _, error in self.refused]
        if len(errors) == 1:
            raise errors[0]
        if errors:
            more = [f"and {len(errors) - _MAX_FILES_NAMED} more."] * (
                len(errors) > _MAX_FILES_NAMED
            )
            causes = [error.message for error in errors[:_MAX_FILES_NAMED]]
            raise InputError("\n- ".join([f"{len(errors)} files cannot be read:", *causes, *more]))

    def _claim(self, source: Source, choices: Sequence[Format], forced: bool) -> bool:
        if _identity(source) in self._claimed:
            return True
        try:
            if _is_empty(source):
                return False
            chosen = choices[0] if forced else _recognise(source, choices)
            if chosen is None and self.columns and TABLE in choices:
                chosen = TABLE if find_general_table(source, self.columns) else None
            for run in chosen.runs(source) if chosen else ():
                if chosen and _identity(run[0]) not in self._claimed:
                    self.runs.append((chosen, run))
                self._claimed.update(map(_identity, run))
        except InputError as error:
            self.refused.append((source, error))
            self._claimed.add(_identity(source))
            return True
        return chosen is not None

    def _sorted_out(self, folder: Source, files: list[Source]) -> list[Source]:
        """Returns the unclaimed files of a folder that look like results. The rest are skipped."""
        unclaimed = [file for file in files if _identity(file) not in self._claimed]
        if not files:
            raise bad_input(folder.path, None, "this folder holds no files.")
        if not unclaimed:
            return []
        looks = {
            look
            for chosen, run in self.runs
            for file in run
            for look in _looks(file.path, by_suffix=chosen.runs is alone)
        }
        unread = []
        for file in unclaimed:
            # An empty file is a run that failed, which must not pass for a run that is absent.
            alike = not file.start or not looks.isdisjoint(_looks(file.path, by_suffix=True))
            if len(unclaimed) == len(files) or (alike and not _NO_RESULTS.match(file.path.name)):
                unread.append(file)
            else:
                self.skipped.append(file)
        return unread


def find_runs(
    given: Iterable[Source],
    format_name: str | None = None,
    columns: Mapping[str, str] = MappingProxyType({}),
) -> list[tuple[Format, Run]]:
    found = Discovery(format_name, columns).search(given)
    found.check()
    return found.runs


def is_table_format(name: str) -> bool:
    return name == TABLE.name or name in LAYOUT_FORMATS


def may_share_loci(runs: Sequence[tuple[Format, Run]], columns: Mapping[str, str]) -> bool:
    """A table of PIPs and one of signals or configurations may describe one locus together."""
    kinds = {table_kind(run[0], columns) if one.generic else one.name for one, run in runs}
    return len(kinds) > 1 and any(one.generic for one, _ in runs)


def _looks(path: Path, by_suffix: bool) -> set[str]:
    """Files with one of these in common look alike.

    A tool that writes several kinds of `.txt` marks each kind by the word before that.
    """
    name = run_stem(path, "").lower()
    shape = re.sub(rf"\d+|(?<![a-z])({'|'.join(ANCESTRIES).lower()})(?![a-z])", "#", name)
    suffix = Path(shape).suffix
    if suffix.strip(".#") == "":
        suffix = ""
    last_word = re.split(r"[._]", shape.removesuffix(suffix))[-1]
    looks = {f"shape {shape}", f"ending {last_word}{suffix}"}
    if suffix not in _COMMON_SUFFIXES or by_suffix:
        looks.add(f"suffix {suffix}")
    return looks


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
    for generic in (False, True):
        fitting = [one for one in choices if one.generic == generic and one.recognises(source)]
        if len(fitting) > 1:
            names = " and ".join(one.name for one in fitting)
            raise bad_input(
                source.path,
                None,
                f"it fits the formats {names}. Choose with {option('from_format')}.",
            )
        if fitting:
            return fitting[0]
    return None


def _unrecognised(source: Source, columns: Mapping[str, str]) -> InputError:
    if _is_empty(source):
        return bad_input(
            source.path, None, "the file is empty. Did the run that wrote it fail? Run it again."
        )
    if is_r_file(source):
        return nothing_to_read(source)
    if "\ufffd" in "".join(source.head[:1]):
        return bad_input(
            source.path, 1, "neither a known binary format nor UTF-8 text. Save it as UTF-8."
        )
    if source.arrow_schema is None:
        if len(source.head) == 1:
            next(source.blocks())  # refuses an overlong line
        start = next((line for line in source.head if line.strip()), "")
    else:
        start = " ".join(source.arrow_schema.names)
    start = repr(" ".join(start.split())[:200])
    if columns:
        wanted = ", ".join(filter(None, columns.values())) or "the columns variant and pip"
        return bad_input(source.path, 1, f"no header has {wanted}. It begins {start}.")
    return bad_input(
        source.path,
        1,
        f"no known format fits; it begins {start}. A table needs the columns variant and pip. "
        f"Name yours with {option('columns')}, or give the format with {option('from_format')}.",
    )
