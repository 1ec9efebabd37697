"""What a format must provide."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from registry.model.records import Batch, Labels
from registry.readers.columns.roles import checked_columns
from registry.readers.files.source import Source

# The files of one run of a tool, the main one first. All are checksummed.
Run = tuple[Source, ...]


@dataclass(frozen=True)
class ReadOptions:
    """What the user said. Readers consult it; the importer applies labels, prior and locus.

    The importer refuses an option that no reader used, so a reader says which it did use.
    """

    labels: Labels = field(default_factory=Labels)
    locus: str | None = None
    prior: str | None = None
    candidates: int | None = None
    object_name: str | None = None
    variants: Source | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    levels: Sequence[float] = ()
    members_only: bool = False
    skip_missing: bool = False
    regions: Source | None = None
    fill_down: Sequence[str] = ()
    named: frozenset[Path] | None = None  # the files and folders that were given, resolved
    used: set[str] = field(default_factory=set, compare=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "columns", checked_columns(self.columns))

    def was_named(self, source: Source) -> bool:
        """Whether the user gave this file or its folder, or it was only found beside another."""
        if self.named is None or source.frame is not None:
            return True
        path = source.path.absolute()
        return not self.named.isdisjoint(place.resolve() for place in (path, *path.parents))

    def use(self, name: str) -> None:
        """Record that the option `name`, such as `object` or `variants`, had an effect."""
        self.used.add(name)

    def column(self, role: str) -> str | None:
        """The header that the user gave for a role. Asking for it counts as using it."""
        self.use(f"columns.{role}")
        return self.columns.get(role)


def alone(source: Source) -> Sequence[Run]:
    return [(source,)]


@dataclass(frozen=True)
class Format:
    name: str  # as the user gives it in `from_format`
    # Whether the content is any one of this format's files. It must be quick.
    recognises: Callable[[Source], bool]
    read: Callable[[Run, ReadOptions], Iterable[Batch]]
    # The runs that a recognised file belongs to or names: the same from any file of a run.
    runs: Callable[[Source], Sequence[Run]] = alone
    # Tried only if no tool's own format fits.
    generic: bool = False
    # Its table holds one run. Where a pipeline has joined several under a locus, trait or
    # analysis column, `read` is given each in turn, as a table in memory.
    stackable: bool = False
