"""Whose samples an analysis rests on, through any number of derivations and inclusions."""

from registry.store.database import Database
from registry.store.expressions import among
from registry.store.schema import version
from registry.store.versions import Version, latest_versions, read_versions

COMBINED_METHOD = "combined"


def combined_parents(database: Database, derived: Version) -> list[Version]:
    """The versions that it combines, if any. A re-weighting does not include its parents."""
    if len(derived.parents) < 2:
        return []
    parents = read_versions(database, among(version.c.id, derived.parents))
    return parents if {p.analysis for p in parents} <= set(words_of(derived, "includes")) else []


def sample_sources(database: Database, start: Version) -> set[str]:
    """Its own name, and those of all the analyses that it includes or was derived from."""
    names, seen, waiting = set[str](), set[int](), [start]
    while waiting:
        if (current := waiting.pop()).id in seen:
            continue
        seen.add(current.id)
        included = words_of(current, "includes")
        names |= {current.analysis, *included}
        # Further parents are annotations, which hold no samples, or else are included.
        if current.parent_id:
            waiting += read_versions(database, version.c.id == current.parent_id)
        waiting += latest_versions(database, included).values() if included else ()
    return names


def may_be_same_people(a: Version, b: Version) -> bool:
    """True unless their labels give them different studies, or no ancestry in common."""
    studies = [(own.labels["study"] or "").casefold() for own in (a, b)]
    if all(studies) and studies[0] != studies[1]:
        return False
    first, second = ({name.casefold() for name in words_of(own, "ancestry")} for own in (a, b))
    return not first or not second or bool(first & second)


def words_of(labelled: Version, label: str) -> list[str]:
    return list(filter(None, (labelled.labels[label] or "").split(",")))
