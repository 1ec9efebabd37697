"""Keeping a command from writing over a file that it reads.

Which files it reads is known only as it opens folders and manifests, so each is checked then.
"""

from contextlib import suppress
from contextvars import ContextVar
from pathlib import Path

from registry.errors import RegistryError
from registry.phrases import option

planned_outputs: ContextVar[tuple[Path, ...]] = ContextVar("planned_outputs", default=())


def check_input(path: Path) -> None:
    for output in planned_outputs.get():
        if _is_same_file(path, output):
            raise RegistryError(
                f"{output} is read by this command, and would be overwritten. "
                f"Give {option('output')} another file."
            )


def _is_same_file(a: Path, b: Path) -> bool:
    with suppress(OSError):
        return a.samefile(b)
    # Neither need exist yet: a command may be about to make its registry.
    return a.absolute() == b.absolute()
