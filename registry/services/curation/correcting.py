"""`withdraw`, `restore` and `relabel`. Each adds a version, and returns its row of `history`."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from registry.errors import ConflictError, RegistryError
from registry.ingest.options import UNKNOWN_ANCESTRY, tidy_labels
from registry.model.choices import Names
from registry.notes import note
from registry.phrases import command, option
from registry.queries.auditing.history import history_of
from registry.queries.scope import Scope, flattened
from registry.services.answers import service
from registry.store.database import Database
from registry.store.expressions import WITHDRAW
from registry.store.opening import Location, open_registry
from registry.store.schema import analysis
from registry.store.versions import (
    NewVersion,
    Version,
    add_versions,
    lock_latest,
    read_any_versions,
)


@service
def withdraw(location: Location | None, *analyses: Names, reason: str) -> pa.Table:
    """Take analyses or annotations out of current answers. Versions and releases stay readable."""
    if not reason.strip():
        raise RegistryError(f"Say why, with {option('reason')}.")
    with open_registry(location, "write") as database:
        current = _lock_current(database, flattened(analyses))
        return _add(
            database,
            [
                NewVersion(one.analysis, one, WITHDRAW, one.labels, (), reason=reason)
                for one in current
            ],
        )


@service
def restore(location: Location | None, analysis: str, *, reason: str | None = None) -> pa.Table:
    """Make `NAME@2` current again, with its labels. A bare `NAME` undoes a withdrawal."""
    name = analysis.partition("@")[0]
    with open_registry(location, "write") as database:
        latest = lock_latest(database, [name]).get(name)
        if latest and analysis == name:
            wanted = _last_with_results(database, latest)
        else:
            (wanted,) = Scope(database).named_of_any_kind(analysis)
        why = ": ".join(filter(None, [f"back to version {wanted.number}", reason]))
        new = NewVersion(
            name, latest, "restore", wanted.labels, wanted.uploads, wanted.sources, why
        )
        return _add(database, [new])


@service
def relabel(
    location: Location | None,
    *analyses: Names,
    ancestry: Names | None = None,
    study: str | None = None,
    trait: str | None = None,
    n: int | None = None,
    method: str | None = None,
    method_version: str | None = None,
    ld_reference: str | None = None,
    includes: Names | None = None,
    build: str | None = None,
    model: str | None = None,
    prior: str | None = None,
    reason: str | None = None,
) -> pa.Table:
    """Correct labels. An empty text, or an `n` of 0, makes a label unknown.

    `build`, `model` and `prior` are refused, as they shape the stored results.
    """
    for name, value in {"build": build, "model": model, "prior": prior}.items():
        if value is not None:
            raise RegistryError(
                f"The {name} shapes the stored results, so it cannot be relabelled. "
                f"Import the files again with {option('replace', True)} and {option(name)}."
            )
    given: dict[str, Any] = {
        "ancestry": ancestry,
        "study": study,
        "trait": trait,
        "sample_size": "" if n == 0 else n,
        "method": method,
        "method_version": method_version,
        "ld_reference": ld_reference,
        "includes": includes,
    }
    tidy = tidy_labels(given)
    if tidy.get("ancestry") == UNKNOWN_ANCESTRY:
        del tidy["ancestry"]
    labels = {name: tidy.get(name) or None for name, value in given.items() if value is not None}
    if not labels:
        raise RegistryError(f"Give the labels to correct, such as {option('ancestry', 'AFR')}.")
    with open_registry(location, "write") as database:
        wanted = [
            NewVersion(
                one.analysis,
                one,
                "relabel",
                one.labels | labels,
                one.uploads,
                one.sources,
                reason,
            )
            for one in _lock_current(database, flattened(analyses))
        ]
        Scope(database).named(*analyses)  # refuses an annotation, which has no such labels
        return _add(database, wanted)


def _lock_current(database: Database, names: Sequence[str]) -> list[Version]:
    if not names or any("@" in name for name in names):
        raise RegistryError("Name the analysis, without @: earlier versions never change.")
    lock_latest(database, names)
    return Scope(database).named_of_any_kind(names)


def _last_with_results(database: Database, latest: Version) -> Version:
    versions = read_any_versions(database, analysis.c.id == latest.analysis_id)
    with_results = [one for one in versions if not one.withdrawn]
    if not latest.withdrawn or not with_results:
        raise ConflictError(
            f"Name the version to restore, as {latest.analysis}@NUMBER. "
            f"{command('history', latest.analysis)} lists them."
        )
    return with_results[-1]


def _add(database: Database, wanted: Sequence[NewVersion]) -> pa.Table:
    changes = []
    for new in wanted:
        old = new.previous
        if old and (old.labels, old.uploads) == (new.labels, tuple(new.uploads)):
            note(
                "unchanged", f"{new.analysis} is like that already. Nothing changed.", new.analysis
            )
        else:
            changes.append(new)
    add_versions(database, changes)
    rows = history_of(database, [new.analysis for new in wanted])
    last = {name: row for row, name in enumerate(rows["analysis"].to_pylist())}
    return rows.take(list(last.values()))
