"""Doubts and remarks that travel with an answer."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from registry.errors import without_passwords
from registry.phrases import Spelling, in_python, spelled


@dataclass(frozen=True)
class Note:
    kind: str  # a short name that a program can test for, such as shared_samples
    message: str  # may hold marks from `registry.phrases`
    analyses: tuple[str, ...] = ()

    @property
    def text(self) -> str:
        return self.spelled(in_python)

    def spelled(self, spelling: Spelling) -> str:
        return without_passwords(spelled(self.message, spelling))


# Each thread and each request has its own, so no note reaches another's answer.
_collected: ContextVar[list[Note]] = ContextVar("notes")


def note(kind: str, message: str, *analyses: str) -> None:
    """Add a note to the answer that is being made. It fails outside `collecting`."""
    if (new := Note(kind, message, analyses)) not in (notes := _collected.get()):
        notes.append(new)


@contextmanager
def collecting() -> Iterator[list[Note]]:
    """The notes that are made inside the block. They reach no outer block."""
    token = _collected.set(notes := list[Note]())
    try:
        yield notes
    finally:
        _collected.reset(token)
