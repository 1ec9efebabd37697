"""Which analyses rest on the same samples, so that their agreement is no independent evidence."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import sqlalchemy as sa

from registry.errors import some_of
from registry.notes import note
from registry.phrases import command, option
from registry.store.database import Database
from registry.store.expressions import among, of_uploads, result_of
from registry.store.schema import result, set_member, source_file
from registry.store.versions import Version, read_versions
from registry.thresholds import COMPARED_DIGITS

_MOST_NOTES = 10


@dataclass(frozen=True)
class Samples:
    """What is known of the samples behind these versions."""

    database: Database
    versions: Sequence[Version]

    def why_shared(self, a: Version, b: Version) -> str | None:
        """Why the two are known to rest on the same samples, if they are."""
        for whole, part in ((a, b), (b, a)):
            if part.analysis in _included(whole):
                return f"{whole.name} includes the samples of {part.name}"
            if part.id in whole.parents:
                return f"{whole.name} is derived from {part.name}"
        own = {a.analysis} & {b.analysis}
        if (self.sources[a.id] & self.sources[b.id]) - own:
            return f"{a.name} and {b.name} share samples"
        if self._contents[a.id] & self._contents[b.id]:
            return f"{a.name} and {b.name} hold the same results from the same files"
        return None

    def note_dependence(self, pairs: Iterable[tuple[Version, Version]]) -> None:
        """Say which of these pairs share samples, and which joint fits are likely to."""
        known, likely_parts = [], defaultdict(list)
        for a, b in pairs:
            if reason := self.why_shared(a, b):
                known.append((reason, a.name, b.name))
                continue
            for joint, part in ((a, b), (b, a)):
                alike = all(joint.labels[name] == part.labels[name] for name in ("study", "trait"))
                if is_joint_over(joint, part) and alike and not joint.labels["includes"]:
                    likely_parts[joint.name].append(part.name)
        for reason, *names in known[:_MOST_NOTES]:
            message = f"{reason}, so their agreement is not independent evidence."
            note("shared_samples", message, *names)
        if rest := known[_MOST_NOTES:]:
            names = sorted({name for _, *pair in rest for name in pair})
            note("shared_samples", f"{len(rest):,} more pairs of analyses share samples.", *names)
        for name, parts in likely_parts.items():
            note(
                "joint_fit",
                f"{name} is a joint fit, so it is not independent of any analysis whose samples it "
                f"includes (perhaps {some_of(parts)}), and a p_same or H4 between them would be "
                f"too high. Record them all with {command('relabel')} and {option('includes')}.",
                name,
                *parts,
            )

    @cached_property
    def sources(self) -> dict[int, set[str]]:
        """By version: its analysis, and all that it includes or is derived from, at any remove."""
        linked = any(one.parents or _included(one) for one in self.versions)
        stored = {one.id: one for one in read_versions(self.database)} if linked else {}
        latest = {one.analysis: one for one in stored.values()}

        def behind(start: Version) -> set[str]:
            names, seen, waiting = set[str](), set[int](), [start]
            while waiting:
                if (version := waiting.pop()).id not in seen:
                    seen.add(version.id)
                    names |= {version.analysis, *_included(version)}
                    waiting += [stored[parent] for parent in version.parents]
                    waiting += [latest[name] for name in _included(version) & latest.keys()]
            return names

        return {version.id: behind(version) for version in self.versions}

    @cached_property
    def _contents(self) -> dict[int, set[tuple[Any, ...]]]:
        """By version: a fingerprint of what it holds from each file that another was read from.

        The file alone would not do, since one table can hold several analyses.
        """
        holders = Counter(upload for version in self.versions for upload in version.uploads)
        files = self.database.rows(
            sa.select(source_file.c.upload_id, source_file.c.sha256)
            .where(among(source_file.c.upload_id, holders), source_file.c.name != "DataFrame")
            .distinct()
        )
        readers = Counter(f["sha256"] for f in files for _ in range(holders[f["upload_id"]]))
        uploads = sorted({file["upload_id"] for file in files if readers[file["sha256"]] > 1})
        by_upload = defaultdict(set)
        for (upload, digest), totals in self._totals(uploads).items():
            by_upload[upload].add((digest, *totals))
        return {v.id: set().union(*(by_upload[u] for u in v.uploads)) for v in self.versions}

    def _totals(self, uploads: list[int]) -> dict[tuple[int, str], tuple[Any, ...]]:
        """Of the results, and their sets' leads, that each upload has from each run's files."""
        if not uploads:
            return {}
        origin, members = (result.c.upload_id, result.c.source_digest), set_member.c
        totals = (
            sa.func.sum(result.c.listed),
            sa.func.min(result.c.candidate_digest),
            *map(sa.func.sum, (result.c.pip_sum, *members["ordinal", "probability", "pip"])),
        )
        leading = (result_of(members.set_id) == result.c.id) & (members.rank == 1)
        rows = self.database.rows(
            sa.select(*origin, *(total.label(f"total_{n}") for n, total in enumerate(totals)))
            .outerjoin_from(result, set_member, leading & of_uploads(set_member, uploads))
            .where(among(result.c.upload_id, uploads))
            .group_by(*origin)
            # With no set and no PIP, all results look alike.
            .having((sa.func.count(members.set_id) > 0) | (sa.func.sum(result.c.pip_sum) > 0))
        )
        return {
            (row.pop("upload_id"), row.pop("source_digest")): tuple(map(_rounded, row.values()))
            for row in rows
        }


def shared_samples(database: Database, a: Version, b: Version) -> str | None:
    """`Samples.why_shared`, for one pair."""
    return Samples(database, [a, b]).why_shared(a, b)


def is_joint_over(joint: Version, part: Version) -> bool:
    """Whether the ancestries of `part` are some, but not all, of those of `joint`."""
    whole, some = (set((v.labels["ancestry"] or "").split(",")) for v in (joint, part))
    return some < whole


def _included(version: Version) -> set[str]:
    return set(filter(None, (version.labels["includes"] or "").split(",")))


def _rounded(total: object) -> object:
    return f"{total:.{COMPARED_DIGITS}g}" if isinstance(total, float) else total
