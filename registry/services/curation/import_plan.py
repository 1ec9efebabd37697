"""What staged results mean for an analysis: which loci are new, repeated, replaced or dropped."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from registry.errors import ConflictError
from registry.ingest.reading import LONE_LOCUS
from registry.ingest.staging import Staged
from registry.phrases import command, option
from registry.store.versions import Version

Row = dict[str, Any]

UNCHANGED = "unchanged"
# Results from one file are told apart by these.
VALUES = ("trait", "listed", "pip_sum")
# Staging has settled the first three, and the prior follows from the results.
_NOT_INHERITED = ("ancestry", "build", "model", "prior")


@dataclass(frozen=True)
class Held:
    """What the last version of an analysis holds."""

    results: list[Row] = field(default_factory=list)
    files: dict[int, dict[str, str]] = field(default_factory=dict)  # by upload: checksum to name
    # Uploads that another version of this software read, perhaps wrongly.
    outdated: set[int] = field(default_factory=set)


@dataclass(frozen=True)
class Plan:
    staged: Staged
    action: str
    previous: Version | None
    results: pa.Table  # those to store
    kept: Sequence[Row] = ()  # the stored results that the new version keeps
    dropped: Sequence[Row] = ()  # and those that it does not
    advice: Sequence[str] = ()  # what would make an unchanged import take effect

    def labels(self) -> dict[str, Any]:
        earlier = self.previous.labels if self.previous else {}
        given = {name: value for name, value in self.staged.labels.items() if value is not None}
        if self.action == "replace":
            earlier = _inherited(self.staged, earlier)
        priors = {*self.priors(), *(row["prior"] for row in self.kept)} - {None}
        return {**earlier, **given, "prior": "; ".join(sorted(priors)) or None}

    def priors(self) -> list[str]:
        return sorted(pc.unique(self.results["prior"]).drop_null().to_pylist())

    def lost_loci(self) -> list[str]:
        """Those that the new version lacks."""
        stored = set(map(_place, self.results.select(["locus", "trait"]).to_pylist()))
        return [
            row["locus"] + (f" ({row['trait']})" if row["trait"] else "")
            for row in self.dropped
            if _place(row) not in stored
        ]


def plan_import(staged: Staged, previous: Version | None, held: Held) -> Plan:
    results, options, name = staged.results(), staged.options, staged.name
    if previous is None:
        return Plan(staged, "derive" if staged.parent_id else "import", None, results)
    if previous.withdrawn and not options.replace:
        raise ConflictError(
            f"{name} was withdrawn. Use {option('replace', True)} to store it anew."
        )
    given = results.select(["locus", "source_digest", "file", "updates", *VALUES]).to_pylist()
    relabelled = {
        label: value for label, value in staged.labels.items() if previous.labels[label] != value
    }
    if options.replace:
        same = set(map(_origin, given)) == set(map(_origin, held.results))
        if same and not relabelled and not previous.withdrawn and not held.outdated:
            return Plan(staged, UNCHANGED, previous, results[:0])
        return Plan(staged, "replace", previous, results, dropped=held.results)

    extending = options.append or any(row["updates"] for row in given)
    new, replaced = _Matching(staged, held).sort_out(given, extending)
    for label, value in relabelled.items():
        if previous.labels[label] is not None or not extending:
            raise ConflictError(
                f"{name} is stored with {label} {previous.labels[label] or 'unknown'}, not "
                f"{value}. Correct that with {command('relabel', name)}, or import all its files "
                f"again with {option('replace', True)}."
            )
    if not any(new):
        advice = {
            f"An earlier version of this software read some of them: {option('update', True)} "
            "reads them anew.": held.outdated,
            f"To add a label, use {command('relabel', name)}.": relabelled,
        }
        return Plan(
            staged, UNCHANGED, previous, results[:0], advice=[a for a in advice if advice[a]]
        )
    kept = [row for row in held.results if row["id"] not in replaced]
    action = "update" if replaced else "append"
    return Plan(staged, action, previous, results.filter(new), kept, list(replaced.values()))


def _inherited(staged: Staged, earlier: dict[str, Any]) -> dict[str, Any]:
    if staged.parent_id:
        return {}
    labels = {name: value for name, value in earlier.items() if name not in _NOT_INHERITED}
    if staged.labels.get("method") not in (None, earlier["method"]):
        del labels["method_version"]
    return labels


def _place(row: Row) -> tuple[str, str | None]:
    return row["locus"], row["trait"]


def _origin(row: Row) -> tuple[str | None, ...]:
    return *_place(row), row["source_digest"]


class _Matching:
    """A repeat is the same content under the same locus."""

    def __init__(self, staged: Staged, held: Held) -> None:
        self._name, self._held, self._named = staged.name, held, bool(staged.options.locus)
        self._checksums = {file.name: file.sha256 for file in staged.files}
        self._at = {_place(row): row for row in held.results}
        self._sizes = Counter(row["upload_id"] for row in held.results)
        self._with_values = defaultdict(list)
        for row in held.results:
            self._with_values[tuple(map(row.get, VALUES))].append(row)

    def sort_out(self, given: list[Row], extending: bool) -> tuple[list[bool], dict[int, Row]]:
        """Which of the given results to store, and by id the stored ones that they replace."""
        places = set(map(_place, given))
        new, replaced = [], {}
        for row in given:
            here = self._at.get(_place(row)) or self._lone_table(row)
            if here and here["source_digest"] == row["source_digest"]:
                new.append(row["updates"] and here["upload_id"] in self._held.outdated)
                if new[-1]:
                    replaced[here["id"]] = here
                continue
            twin = self._twin(row, places, replaced)
            # A table that comes alone is not named after its file, but is the same table.
            unnamed = twin and LONE_LOCUS in (twin["locus"], row["locus"]) and not self._named
            if unnamed and not here and not (row["updates"] and row["locus"] != LONE_LOCUS):
                new.append(False)
                continue
            if not extending:
                raise ConflictError(
                    f"{self._name} already holds other results. Use {option('append', True)} to "
                    f"add new loci, {option('update', True)} to correct the loci given, "
                    f"{option('replace', True)} to drop all others, or another name."
                )
            if not row["updates"]:
                self._refuse_change(row, here, twin)
            if not here and not twin:
                self._refuse_unnamed(row)
            if twin and _place(twin) not in places:
                replaced[twin["id"]] = twin
            if here:
                replaced[here["id"]] = here
            new.append(True)
        return new, replaced

    def _twin(
        self, row: Row, places: set[tuple[str, str | None]], replaced: dict[int, Row]
    ) -> Row | None:
        """A stored result with this content, under another locus."""
        if not row["listed"]:
            # The files of two runs that found nothing can be equal to the byte.
            return None
        checksum = self._checksums.get(Path(row["file"]).name)
        for other in self._with_values[tuple(map(row.get, VALUES))]:
            same = other["source_digest"] == row["source_digest"] or (
                _place(other) not in places and self._came_from(other, checksum)
            )
            if same and other["locus"] != row["locus"] and other["id"] not in replaced:
                return other
        return None

    def _came_from(self, row: Row, checksum: str | None) -> bool:
        """For where the digests differ, since they also cover the option that names a locus."""
        name = self._held.files[row["upload_id"]].get(checksum or "")
        return name is not None and (self._sizes[row["upload_id"]] == 1 or row["locus"] in name)

    def _lone_table(self, row: Row) -> Row | None:
        """The result of a file of this name that came alone, and so got no locus from its name."""
        lone = self._at.get((LONE_LOCUS, row["trait"]))
        name = Path(row["file"]).name
        named_by_file = lone and name.startswith(row["locus"]) and not self._named
        return lone if lone and named_by_file and name in self._file_names(lone) else None

    def _file_names(self, row: Row) -> set[str]:
        return set(self._held.files[row["upload_id"]].values())

    def _refuse_change(self, row: Row, here: Row | None, twin: Row | None) -> None:
        if here:
            raise ConflictError(
                f"{self._name} already holds the locus {here['locus']}, from other files or "
                f"options than {row['file']}. Use {option('update', True)} to correct it and keep "
                f"the other loci, or name a new locus with {option('locus')}."
            )
        if twin:
            raise ConflictError(
                f"{self._name} already holds the results of {row['file']}, as the locus "
                f"{twin['locus']}. Leave that file out, or give it without the old one and use "
                f"{option('update', True)} to rename the locus to {row['locus']}."
            )

    def _refuse_unnamed(self, row: Row) -> None:
        """It would be added as a locus of its own, beside the one that it was meant to correct."""
        if row["updates"] and row["locus"] == LONE_LOCUS and not self._named:
            raise ConflictError(
                f"{row['file']} does not name its locus. Say which of {self._name}'s it corrects, "
                f"or name a new one, with {option('locus')}."
            )
