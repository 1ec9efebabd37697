"""What a format must provide."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from registry.model.records import Batch, Labels
from registry.readers.files.source import Source

# The files of one run of a tool, the main one first. All are checksummed.
Run = tuple[Source, ...]


@dataclass(frozen=True)
class ReadOptions:
    """What the user said. Readers consult it; the importer applies labels, prior and locus."""

    labels: Labels = field(default_factory=Labels)
    locus: str | None = None
    prior: str | None = None
    candidates: int | None = None
    object_name: str | None = None
    variants: Path | None = None
    columns: Mapping[str, str] = field(default_factory=dict)


def alone(source: Source) -> Sequence[Run]:
    return [(source,)]


@dataclass(frozen=True)
class Format:
    name: str  # for --from
    # Whether the content is any one of this format's files. It must be quick.
    recognises: Callable[[Source], bool]
    read: Callable[[Run, ReadOptions], Iterable[Batch]]
    # The runs that a recognised file belongs to or names: the same from any file of a run.
    runs: Callable[[Source], Sequence[Run]] = alone
    # Tried only if no tool's own format fits.
    generic: bool = False
