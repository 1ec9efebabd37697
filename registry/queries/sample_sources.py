"""What an analysis's labels and parents say of where its samples came from."""

from registry.store.database import Database
from registry.store.expressions import among
from registry.store.schema import version
from registry.store.versions import Version, read_versions

COMBINED_METHOD = "combined"


def combined_parents(database: Database, derived: Version) -> list[Version]:
    """The versions that it combines, if any. A re-weighting has one parent."""
    if len(derived.parents) < 2:
        return []
    return read_versions(database, among(version.c.id, derived.parents))


def may_be_same_people(a: Version, b: Version) -> bool:
    """True unless their labels give them different studies, or no ancestry in common."""
    studies = [(own.labels["study"] or "").casefold() for own in (a, b)]
    if all(studies) and studies[0] != studies[1]:
        return False
    first, second = ({name.casefold() for name in words_of(own, "ancestry")} for own in (a, b))
    return not first or not second or bool(first & second)


def words_of(labelled: Version, label: str) -> list[str]:
    return list(filter(None, (labelled.labels[label] or "").split(",")))
