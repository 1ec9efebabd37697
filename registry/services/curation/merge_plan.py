"""What a copy adds to its destination, purges there and leaves out. It changes nothing itself."""

from collections import defaultdict
from dataclasses import dataclass, field

from registry.notes import note
from registry.phrases import command
from registry.services.curation.purge_records import Purge, Side
from registry.store.expressions import WITHDRAW
from registry.store.snapshot import Row

# The reason that a copy gives when it withdraws what it may not purge.
PURGED_ELSEWHERE = "purged in the registry that it was copied from"


@dataclass
class Merge:
    new: dict[str, list[int]] = field(default_factory=lambda: defaultdict(list))  # source's ids
    held: dict[int, int] = field(default_factory=dict)  # the source's id to the destination's
    to_purge: list[int] = field(default_factory=list)  # the destination's versions
    unrecorded: list[int] = field(default_factory=list)  # those that no copied record names
    to_withdraw: list[str] = field(default_factory=list)
    outcome: list[Row] = field(default_factory=list)
    conflicts: list[str] = field(default_factory=list)

    def report(self, kind: str, name: str, action: str, versions: int = 0, purged: int = 0) -> None:
        self.outcome.append(
            {"kind": kind, "name": name, "action": action, "versions": versions, "purged": purged}
        )


def plan_merge(source: Side, destination: Side, user: str, as_admin: bool) -> Merge:
    return _Planner(source, destination, user, as_admin).plan()


def _name(version: Row) -> str:
    return f"{version['analysis']}@{version['number']}"


def _stands_in(version: Row) -> bool:
    return bool(version["action"] == WITHDRAW and version["reason"] == PURGED_ELSEWHERE)


class _Planner:
    def __init__(self, source: Side, destination: Side, user: str, as_admin: bool) -> None:
        self.source, self.destination = source, destination
        self.user, self.as_admin = user, as_admin
        self.merge = Merge()
        self.names = list(dict.fromkeys([*source.snapshot.histories, *source.purges]))
        # Read in one pass, since there may be thousands of analyses.
        shared = [name for name in self.names if source.history(name) and destination.history(name)]
        for side in (source, destination):
            ids = [version["id"] for name in shared for version in side.history(name)]
            side.digests.outlines(ids)
            side.digests.values(ids)
        # Each holds versions' ids: the destination's, the source's, and the destination's again.
        self.purged_in_source = {v["id"] for name in self.names for v in self._purged_there(name)}
        self.left_out = self._left_out()
        self.unpurgeable = self._unpurgeable()

    def plan(self) -> Merge:
        for name in self.names:
            self._plan_analysis(name)
        for name, release in self.source.snapshot.releases.items():
            self._plan_release(name, release)
        return self.merge

    def _twin(self, version: Row) -> Row | None:
        """The destination's version that equals this one of the source, in every value."""
        ours, theirs = self.source, self.destination
        other = theirs.snapshot.histories.get(version["analysis"], {}).get(version["number"])
        same = (
            other is not None
            and ours.digest(version) == theirs.digest(other)
            and ours.digests.values([version["id"]]) == theirs.digests.values([other["id"]])
        )
        return other if same else None

    def _purged_there(self, name: str) -> list[Row]:
        """The destination's versions that the source has purged, or that hold nothing else."""
        side, purges = self.destination, self.source.purges.get(name, [])
        # Without a digest it could be another analysis of that name, which must not be deleted.
        related = purges and any(map(self._twin, self.source.history(name)))
        certain = [purge for purge in purges if purge.row["digest"] or related]
        found: list[Row] = []
        for version in side.history(name) if certain else ():
            gone = side.purged_results(version, certain)
            if (
                any(side.is_version_of(version, purge) for purge in certain)
                or (gone and gone == side.results([version]))
                or (found and _stands_in(version))
            ):
                found.append(version)
        return found

    def _left_out(self) -> dict[int, str]:
        """The source's versions that must not be copied, with the reason."""
        reasons: dict[int, str] = {}
        for name in self.source.snapshot.histories:
            reasons |= self._left_out_of(name)
        while orphans := [
            version
            for version in self.source.snapshot.versions.values()
            if reasons.keys() & version["parents"]
            and version["id"] not in reasons
            and not self._twin(version)
        ]:
            for version in orphans:
                reasons[version["id"]] = "it was derived from a version that is left out"
                reasons |= self._outdated(version["analysis"], reasons)
        return reasons

    def _left_out_of(self, name: str) -> dict[int, str]:
        side, purges = self.source, self.destination.purges.get(name, [])
        stored = self.destination.history(name)
        unknown = [version for version in side.history(name) if not self._twin(version)]
        same = [v for v in unknown if any(side.is_version_of(v, purge) for purge in purges)]
        gone = side.results(same).union(*(side.purged_results(v, purges) for v in unknown))
        if gone:
            gone -= self.destination.results(stored)
        reasons = {
            version["id"]: "it was purged there"
            if version in same
            else "it holds results that were purged there"
            for version in unknown
            if version in same or (gone and gone & side.results([version]))
        }
        last = max((v["number"] for v in stored if v["id"] not in self.purged_in_source), default=0)
        for version in unknown:
            if version["number"] < last:
                reasons.setdefault(version["id"], "there are later versions without it")
        return reasons | self._outdated(name, reasons)

    def _outdated(self, name: str, reasons: dict[int, str]) -> dict[int, str]:
        """Versions that would mislead once those with `reasons` are left out: earlier ones would
        pass for current, and a withdrawal needs something to withdraw."""
        history = self.source.history(name)
        rest = [version for version in history if version["id"] not in reasons]
        empty = not self.destination.history(name) and not any(v["uploads"] for v in rest)
        if len(rest) == len(history) or not (empty or history[-1]["id"] in reasons):
            return {}
        return {v["id"]: "the rest of its history is left out" for v in rest if not self._twin(v)}

    def _unpurgeable(self) -> dict[int, str]:
        """Those of `purged_in_source` that must stay, with the reason."""
        there, wanted = self.destination.snapshot, self.purged_in_source
        if not self.as_admin:
            return dict.fromkeys(
                wanted, "only an admin may purge. An admin's copy would delete them"
            )
        # The destination's own work is never deleted for it, even if all its results are purged.
        reasons = {
            version_id: self._own_version(there.versions[version_id])
            for version_id in wanted
            if not self._is_recorded(there.versions[version_id])
        }
        reasons |= {
            version_id: f"the release {name} holds it, and a release never changes"
            for name, release in there.releases.items()
            for version_id in wanted.intersection(release["versions"])
        }
        count = None
        while count != (count := len(reasons)):
            for version in there.versions.values():
                if version["id"] in wanted and version["id"] not in reasons:
                    continue
                for parent in wanted.intersection(version["parents"]):
                    reasons.setdefault(
                        parent,
                        f"{_name(version)} is derived from it. Purge that, and copy again",
                    )
                history = self.destination.history(version["analysis"])
                for other in filter(_stands_in, history) if version["id"] in wanted else ():
                    reasons.setdefault(other["id"], "it records why the analysis was withdrawn")
                last = history[-1]
                if last["id"] in wanted and not self._is_superseded(last):
                    reasons.setdefault(last["id"], "an earlier version would take its place")
        return reasons

    def _is_recorded(self, version: Row) -> bool:
        """The source purged this very version, or it only stands in for such a purge."""
        purges = self.source.purges[version["analysis"]]
        return _stands_in(version) or any(
            self.destination.is_version_of(version, p) for p in purges
        )

    def _own_version(self, version: Row) -> str:
        purge = command("purge", _name(version), db=self.destination.snapshot.name)
        return f"that version was made there. Once it is not current, {purge} deletes it"

    def _is_superseded(self, last: Row) -> bool:
        return any(
            version["number"] > last["number"] and version["id"] not in self.left_out
            for version in self.source.history(last["analysis"])
        )

    def _plan_analysis(self, name: str) -> None:
        """Two histories agree if the versions that both have are equal, and one continues the
        other. A purged version counts as one that its registry had."""
        merge, ours, theirs = self.merge, self.source.history(name), self.destination.history(name)
        purged = [v for v in theirs if v["id"] in self.purged_in_source]
        doomed = [version for version in purged if version["id"] not in self.unpurgeable]
        kept = {version["number"]: version for version in theirs if version not in doomed}
        twins = {v["id"]: twin for v in ours if (twin := self._twin(v)) and twin not in doomed}
        stuck = [v for v in purged if v not in doomed and v not in twins.values()]
        fresh = [v for v in ours if v["id"] not in twins and v["id"] not in self.left_out]
        known = [*twins.values(), *purged]
        related = bool(twins) or any(map(self._was_purged, ours))
        its_own = [version for version in kept.values() if version not in purged]

        if any(version["number"] <= max(kept, default=0) for version in fresh) and stuck:
            self._leave_out(fresh, "the name is still taken by what was purged")
            fresh = []
        differs = any(
            v["number"] in kept and kept[v["number"]] not in known and not self._was_purged(v)
            for v in ours
        )
        if ours and its_own and (not related or differs or (fresh and its_own[-1] not in known)):
            merge.conflicts.append(name)
            return

        self._note_left_out(name, [v for v in ours if v["id"] in self.left_out])
        self._add(fresh, twins, theirs)
        merge.to_purge += [version["id"] for version in doomed]
        if doomed:
            which, where = ", ".join(map(_name, doomed)), self.destination.snapshot.name
            note("purged", f"Purged {which} in {where}, as the source has done.", name)
        withdrawn = self._note_unpurged(name, stuck, list(kept.values()), bool(fresh))
        if self.as_admin and (related or purged or not theirs):
            self._add_records(name, doomed, list(kept.values()))
        if fresh:
            action = "updated" if theirs else "copied"
        elif doomed or withdrawn:
            action = "purged" if doomed else "withdrawn"
        else:
            action = "unchanged" if twins or (kept and ours and not stuck) else "skipped"
        if ours or purged:
            merge.report("analysis", name, action, len(fresh), len(doomed))

    def _was_purged(self, version: Row) -> bool:
        """In the destination, whose version of that number is then of a new analysis."""
        purges = self.destination.purges.get(version["analysis"], [])
        return any(self.source.is_version_of(version, purge) for purge in purges)

    def _leave_out(self, versions: list[Row], reason: str) -> None:
        self.left_out |= {version["id"]: reason for version in versions}

    def _note_left_out(self, name: str, versions: list[Row]) -> None:
        by_reason = defaultdict(list)
        for version in versions:
            by_reason[self.left_out[version["id"]]].append(_name(version))
        for reason, names in by_reason.items():
            which = f"{', '.join(names)} {'is' if len(names) == 1 else 'are'}"
            where = self.destination.snapshot.name
            note("left_out", f"{which} left out of {where}: {reason}.", name)

    def _add(self, fresh: list[Row], twins: dict[int, Row], theirs: list[Row]) -> None:
        merge = self.merge
        for own_id, twin in twins.items():
            stored = {
                digest: u for u, digest in self.destination.digests.outlines([twin["id"]]).items()
            }
            merge.held[own_id] = twin["id"]
            merge.held |= {u: stored[d] for u, d in self.source.digests.outlines([own_id]).items()}
        if fresh and theirs:
            merge.held[fresh[0]["analysis_id"]] = theirs[0]["analysis_id"]
        elif fresh:
            merge.new["analysis"].append(fresh[0]["analysis_id"])
        merge.new["version"] += [version["id"] for version in fresh]
        merge.new["upload"] += {u for v in fresh for u in v["uploads"] if u not in merge.held}

    def _note_unpurged(self, name: str, stuck: list[Row], kept: list[Row], continued: bool) -> bool:
        """Say what stays though the source has purged it. Returns whether it is withdrawn now."""
        side, purges = self.destination, self.source.purges.get(name, [])
        reasons = {v["id"]: self.unpurgeable[v["id"]] for v in stuck}
        for version in kept:
            if version["id"] in self.purged_in_source:
                continue
            if side.purged_results(version, purges):
                reasons[version["id"]] = self._own_version(version)
            elif any(side.is_version_of(version, purge) for purge in purges):
                reasons[version["id"]] = (
                    "that purge kept no digest, so this may be another analysis"
                )
        for version in kept:
            if version["id"] in reasons and version["uploads"]:
                note(
                    "not_purged",
                    f"{self.source.snapshot.name} has purged results of {_name(version)}, but "
                    f"{side.snapshot.name} keeps them: {reasons[version['id']]}.",
                    name,
                )
        if continued or not kept or kept[-1] not in stuck or kept[-1]["action"] == WITHDRAW:
            return False
        if any(map(_stands_in, kept)):
            # Someone has restored it since an earlier copy withdrew it.
            return False
        if not self.as_admin and side.snapshot.submitters[name] != self.user:
            note("not_withdrawn", f"{name} stays current: it is not yours to withdraw.", name)
            return False
        undo = command("restore", name, db=side.snapshot.name)
        note("withdrawn", f"{name} is now withdrawn there. {undo} undoes that.", name)
        self.merge.to_withdraw.append(name)
        return True

    def _add_records(self, name: str, doomed: list[Row], kept: list[Row]) -> None:
        """The history must not say that something is purged while it is there."""
        side = self.destination

        def carried_out(purge: Purge) -> bool:
            return not any(
                side.is_version_of(version, purge) or side.purged_results(version, [purge])
                for version in kept
            )

        records = list(filter(carried_out, self.source.purges.get(name, [])))
        if any(version["id"] in self.purged_in_source for version in kept):
            records = [p for p in records if any(side.is_version_of(v, p) for v in doomed)]
        self.merge.new["purged_version"] += [p.row["id"] for p in records if not side.knows(p)]
        self.merge.unrecorded += [
            version["id"]
            for version in doomed
            if not any(side.is_version_of(version, purge) for purge in records)
        ]

    def _plan_release(self, name: str, release: Row) -> None:
        merge, stored = self.merge, self.destination.snapshot.releases.get(name)
        arrived = merge.held.keys() | set(merge.new["version"])
        if stored:
            if any(stored[key] != release[key] for key in ("digest", "content_digest")):
                merge.conflicts.append(f"the release {name}")
            merge.report("release", name, "unchanged")
        elif self.as_admin and arrived.issuperset(release["versions"]):
            merge.new["release"].append(release["id"])
            merge.report("release", name, "copied", len(release["versions"]))
        else:
            why = "so is a version of it" if self.as_admin else "only an admin may add releases"
            note("left_out", f"The release {name} is left out: {why}.")
            merge.report("release", name, "skipped")
