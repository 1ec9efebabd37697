"""What one registry's purges mean for the versions of another."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from registry.store.digests import Digests, fingerprints
from registry.store.snapshot import Row, Snapshot


@dataclass(frozen=True)
class Purge:
    """A row of `purged_version`, and the fingerprints of the results that went with it."""

    row: Row
    key: tuple[Any, ...]  # the same in every registry that it has been copied to
    results: frozenset[int]


class Side:
    """The source or the destination of a copy."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot, self.digests = snapshot, Digests(snapshot)
        self._fingerprints: dict[int, set[int]] = {}

    def history(self, name: str) -> list[Row]:
        return list(self.snapshot.histories.get(name, {}).values())

    def digest(self, version: Row) -> str:
        return self.digests.version(version["id"])

    def results(self, versions: Iterable[Row]) -> set[int]:
        uploads = self.snapshot.uploads_of(version["id"] for version in versions)
        self._fingerprints |= fingerprints(self.snapshot, uploads - self._fingerprints.keys())
        return set().union(*(self._fingerprints[upload] for upload in uploads))

    @cached_property
    def purges(self) -> dict[str, list[Purge]]:
        """By analysis, oldest first."""
        results = defaultdict(set)
        for row in self.snapshot.heads["purged_result"].to_pylist():
            results[row["purged_version_id"]].add(row["fingerprint"])
        purges: dict[str, list[Purge]] = {}
        seen: Counter[tuple[Any, ...]] = Counter()
        for row in self.snapshot.heads["purged_version"].to_pylist():
            stated = tuple(value for name, value in row.items() if name != "id")
            seen[stated] += 1
            purge = Purge(row, (*stated, seen[stated]), frozenset(results[row["id"]]))
            purges.setdefault(row["analysis"], []).append(purge)
        return purges

    def knows(self, purge: Purge) -> Row | None:
        """Its own record of this purge."""
        own = self.purges.get(purge.row["analysis"], [])
        return next((other.row for other in own if other.key == purge.key), None)

    def stored_anew(self, version: Row, purge: Purge) -> bool:
        """It was stored here after the purge was known here, so someone meant it."""
        record = self.knows(purge)
        return bool(
            record and version["id"] > record["id"] and version["stored_at"] >= record["stored_at"]
        )

    def is_version_of(self, version: Row, purge: Purge) -> bool:
        """A purge under schema 0001 kept no digest, so the number and the time must do."""
        if version["number"] != purge.row["number"] or self.stored_anew(version, purge):
            return False
        if purge.row["digest"] is None:
            return bool(version["stored_at"] <= purge.row["stored_at"])
        return bool(self.digest(version) == purge.row["digest"])

    def purged_results(self, version: Row, purges: list[Purge]) -> set[int]:
        """Those of its results that another registry's purges deleted."""
        gone: set[int] = set()
        for purge in purges:
            if not self.stored_anew(version, purge):
                gone |= purge.results
        return gone & self.results([version]) if gone else gone
