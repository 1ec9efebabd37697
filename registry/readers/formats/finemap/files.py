"""Which files make up a FINEMAP run."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from registry.errors import bad_input
from registry.readers.columns.roles import has_role
from registry.readers.contract import Run
from registry.readers.files.companions import companion
from registry.readers.files.source import Source
from registry.readers.files.tabular import find_table
from registry.readers.naming import run_stem

SUFFIXES = r"\.(snp|config|cred\d*|log(_sss|_cond)?|master|k)"
_MAX_CRED_FILES = 30
# What FINEMAP appends to the names in the master file.
_ENDINGS = {
    "snp": [""],
    "config": [""],
    "cred": ["", *map(str, range(1, _MAX_CRED_FILES + 1))],
    "log": ["", "_sss", "_cond"],
    "k": [""],
}
_RESULTS = ("snp", "config", "cred")
_HEADERS = {
    "snp": re.compile(r"index (rsid .*prob log10bf|snp snp_prob snp_log10bf)( |$)"),
    "config": re.compile(r"rank config (config_)?prob (config_)?log10bf( |$)"),
    "cred": re.compile(r"index cred(1 prob1|_set_\S+ prob_set_\S+)( |$)|# post-pr\(# of causal"),
}
# From version 1.4, stepwise conditioning writes tests in place of posteriors.
_STEPWISE_HEADERS = {
    "snp": re.compile(r"#config |rsid z z_resid"),
    "config": re.compile(r"rank config loglik chisq"),
    "cred": re.compile(r"#log10bf "),
}


@dataclass(frozen=True)
class _Master:
    rows: dict[int, dict[str, str]]  # by line
    lines: dict[tuple[str, str], list[int]]  # by the kind and stem of each file named


def kind_of(source: Source) -> str | None:
    """snp, config, cred, log, master or k."""
    first = _first_line(source)
    for kind, header in (*_HEADERS.items(), *_STEPWISE_HEADERS.items()):
        if header.match(first):
            return kind
    # A pipeline may have added columns. With one of sets, it is a general table.
    table = find_table(source, "index", "rsid", "allele1", "allele2", "prob", "log10bf")
    if table and not has_role(table.headers, "set"):
        return "snp"
    if {"z", "snp", "config"} <= set(first.replace(" ", "").split(";")):
        return "master"
    if any(re.match(r"\W*Welcome to FINEMAP v", line) for line in source.head[:10]):
        return "log"
    named_k = run_stem(source.path, "").endswith(".k")
    return "k" if named_k and re.fullmatch(r"[-+.e\d ]+", first) else None


def is_stepwise(source: Source) -> bool:
    return any(header.match(_first_line(source)) for header in _STEPWISE_HEADERS.values())


def _first_line(source: Source) -> str:
    return " ".join("".join(source.head[:1]).lower().split())


def recognises(source: Source) -> bool:
    kind = kind_of(source)
    # A line of numbers is ours only in the company of a run.
    return kind is not None and (kind != "k" or bool(_runs_with(source, kind)))


def runs(source: Source) -> Sequence[Run]:
    kind = kind_of(source)
    if kind is None:
        raise bad_input(source.path, 1, "not a .snp, .config, .cred, log or master of FINEMAP.")
    if source.frame is not None:
        return [(source,)]
    if kind == "master":
        return [_listed_run(source, line) for line in _master(source).rows]
    if found := _runs_with(source, kind):
        return found
    raise bad_input(
        source.path, None, "no FINEMAP results lie beside it. Give the run's .snp file too."
    )


def sample_sizes(master: Source) -> set[str | None]:
    return {row.get("n_samples") or row.get("n-ind") for row in _master(master).rows.values()}


def _runs_with(source: Source, kind: str) -> list[Run]:
    folder, stem = source.path.parent, run_stem(source.path, SUFFIXES)
    master = companion(folder, f"{stem}.master", "master")
    if master and kind_of(master) == "master":
        found = [
            (*files, master)
            for line in _master(master).lines.get((kind, stem), [])
            if (paths := _located(master, line))[kind].parent.resolve() == folder.resolve()
            and (files := _files(paths, source))
        ]
        if found:
            return list(found)
    files = _files(_by_stem(folder / stem), source)
    return [files] if files else []


def _listed_run(master: Source, line: int) -> Run:
    paths = _located(master, line)
    if files := _files(paths, master):
        return (*files, master)
    raise bad_input(
        master.path,
        line,
        f"the results of this run are missing: there is no {paths['snp']}. "
        "Run FINEMAP, or give the .snp files of the runs that finished.",
    )


def _by_stem(stem: Path) -> dict[str, Path]:
    return {kind: Path(f"{stem}.{kind}") for kind in _ENDINGS}


def _files(paths: dict[str, Path], given: Source) -> Run:
    """Nothing if there are no results. The given file counts even under an unusual name."""
    files = []
    given_kind, given_name = kind_of(given), run_stem(given.path, "")
    for kind, endings in _ENDINGS.items():
        found = {
            name: file
            for end in endings
            if (file := companion(paths[kind].parent, name := paths[kind].name + end))
        }
        if kind == given_kind:
            found[given_name] = given
        for file in found.values():
            if kind_of(file) == kind:
                files.append(file)
            # Other programs leave logs of the same name, which are no fault.
            elif kind in _RESULTS:
                problem = (
                    f"not the header of a FINEMAP .{kind} file. Move it away."
                    if file.start.strip()
                    else "the file is empty. Did the run that wrote it fail? Run it again."
                )
                raise bad_input(file.path, None, problem)
    return tuple(files) if files and kind_of(files[0]) in _RESULTS else ()


def _master(source: Source) -> _Master:
    """Read once for all of its runs, unless it has changed."""
    status = source.path.stat()
    return _read_master(source.path, (status.st_ino, status.st_mtime_ns, status.st_size))


@lru_cache(maxsize=4)
def _read_master(path: Path, version: tuple[int, ...]) -> _Master:
    header, *body = ([cell.strip() for cell in x.split(";")] for x in Source(path).lines())
    names = [name.lower() for name in header]
    rows = {n: dict(zip(names, row, strict=False)) for n, row in enumerate(body, 2) if any(row)}
    if not rows:
        raise bad_input(path, 1, "no run follows the header. Is the file cut off?")
    lines: dict[tuple[str, str], list[int]] = {}
    for line, row in rows.items():
        if not row.get("snp"):
            raise bad_input(path, line, "this line names no .snp file. Correct it.")
        for kind, file in _written(row).items():
            stems = {run_stem(file, SUFFIXES)}
            if len(rows) == 1:
                stems.add(run_stem(path, SUFFIXES))
            for stem in stems:
                lines.setdefault((kind, stem), []).append(line)
    return _Master(rows, lines)


def _written(row: dict[str, str]) -> dict[str, Path]:
    snp = Path(row["snp"])
    usual = _by_stem(snp.parent / run_stem(snp, SUFFIXES))
    return usual | {kind: Path(row[kind]) for kind in _ENDINGS if row.get(kind)}


def _located(master: Source, line: int) -> dict[str, Path]:
    """The paths are those of the machine that ran FINEMAP; since then files may have moved."""
    folder, rows = master.path.parent, _master(master).rows
    written = _written(rows[line])
    below = {kind: folder / path for kind, path in written.items()}
    beside = {kind: folder / path.name for kind, path in written.items()}
    # A copied folder must not lead back to the original through an absolute path.
    places = [beside, below] if written["snp"].is_absolute() else [below, beside]
    if len(rows) == 1:
        places.append(_by_stem(folder / run_stem(master.path, SUFFIXES)))
    places.append(written)
    return next((at for at in places if companion(at["snp"].parent, at["snp"].name)), below)
