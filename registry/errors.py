"""What the registry refuses or doubts. The CLI prints these without a traceback."""

import difflib
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from registry.phrases import Spelling, command, in_python, parameters_in, spelled


class RegistryError(Exception):
    """A refusal, with its cause and the next step. `str` spells its parameters as Python does."""

    def __init__(self, message: str) -> None:
        super().__init__(without_passwords(spelled(message, in_python)))
        # With the marks of `registry.phrases`. Use this to put one error inside another.
        self.message = message

    @property
    def parameters(self) -> tuple[str, ...]:
        """The names of the parameters that it concerns."""
        return parameters_in(self.message)

    def spelled(self, spelling: Spelling) -> str:
        return without_passwords(spelled(self.message, spelling))


class InputError(RegistryError):
    """A file or table that cannot be stored as it is."""


class NotFoundError(RegistryError):
    """A name that the registry does not hold."""


class ConflictError(RegistryError):
    """A write that clashes with what is stored."""


class StorageError(RegistryError):
    """A database that cannot be reached, opened or written."""


class UnknownOutcomeError(StorageError):
    """A write that failed as it was being committed, and so may have been stored whole."""

    @classmethod
    def of(cls, cause: str) -> "UnknownOutcomeError":
        return cls(
            f"{cause} The change is all there or all absent: {command('history')} shows which."
        )


class RegistryWarning(UserWarning):
    """A doubt about an answer that is still given."""

    def __init__(self, text: str, kind: str = "", analyses: tuple[str, ...] = ()) -> None:
        super().__init__(text)
        self.kind, self.analyses = kind, analyses


def without_passwords(message: str) -> str:
    """A server's URL that is given in the wrong place comes back in the message."""
    return re.sub(r"(:/+[^\s:/@]*:)\S*(?=@)|(\bpassword=)\S+", r"\1\2***", message)


def bad_input(file: str | Path, line: int | None, problem: str) -> InputError:
    place = f"{file}, line {line}" if line else str(file)
    return InputError(f"{place}: {problem}")


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence, with a leading space, that offers the nearest known name; or nothing."""
    by_folded = {other.casefold(): other for other in known}
    nearest = difflib.get_close_matches(name.casefold(), by_folded, n=1, cutoff=0.5)
    return f" Did you mean '{by_folded[nearest[0]]}'?" if nearest else ""


def some_of(names: Sequence[str], most: int = 5) -> str:
    """A list for a message: "a, b, c and 12 more"."""
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more
