"""What goes to stderr: progress, warnings and errors."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import typer

from registry import progress
from registry.cli.spelling import in_shell
from registry.errors import RegistryError, UnknownOutcomeError, without_passwords

_QUIET_SECONDS = 0.7
_SECONDS_BETWEEN_LOG_LINES = 10.0
_CLEAR_LINE = "\r\x1b[K"


class Console:
    def __init__(self, db: str | None) -> None:
        self.spell = partial(in_shell, db=db)
        self._live = sys.stderr.isatty()
        self._due = time.monotonic() + (
            _QUIET_SECONDS if self._live else _SECONDS_BETWEEN_LOG_LINES
        )
        self._showing = False
        self._said: set[str] = set()

    def progress(self, step: str, done: int, total: int | None) -> None:
        if time.monotonic() < self._due:
            return
        line = f"{step}: {done:,}" if done or total else f"{step}..."
        line += f" of {total:,} ({done / total:.0%})" if total else ""
        sys.stderr.write(f"{_CLEAR_LINE}{line}" if self._live else f"{line}\n")
        sys.stderr.flush()
        self._showing = self._live
        self._due = time.monotonic() + (0.1 if self._live else _SECONDS_BETWEEN_LOG_LINES)

    def clear(self) -> None:
        if self._showing:
            sys.stderr.write(_CLEAR_LINE)
            sys.stderr.flush()
            self._showing = False

    def say(self, message: str) -> None:
        from registry.output.terminal import printable

        self.clear()
        if message not in self._said:
            self._said.add(message)
            print(*map(printable, message.split("\n")), sep="\n", file=sys.stderr)

    @contextmanager
    def reporting(self, after_refusal: str = "") -> Iterator[None]:
        """A refusal becomes a message and exit code 1."""
        token = progress.listener.set(self.progress)
        try:
            yield
        except RegistryError as error:
            gap = "\n" if "\n" in error.message else " "
            after = "" if isinstance(error, UnknownOutcomeError) else after_refusal
            self.say(f"Error: {error.spelled(self.spell)}{gap}{after}".rstrip())
            raise typer.Exit(1) from None
        except KeyboardInterrupt:
            self.say("Interrupted. A change is stored whole or not at all.")
            raise typer.Exit(130) from None
        except BrokenPipeError:
            raise
        except OSError as error:
            self.say(f"Error: {without_passwords(str(error))}")
            raise typer.Exit(1) from None
        finally:
            self.clear()
            progress.listener.reset(token)
