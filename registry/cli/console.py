"""What goes to stderr: progress, warnings and errors."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING

import typer

from registry import progress
from registry.command_lines import in_shell
from registry.errors import RegistryError, UnknownOutcomeError, without_passwords

if TYPE_CHECKING:
    from rich.progress import Progress

_QUIET_SECONDS = 0.7
_SECONDS_BETWEEN_LOG_LINES = 10.0


class Console:
    """A terminal gets a progress bar; a log gets a line now and then."""

    def __init__(self, db: str | None) -> None:
        self.spell = partial(in_shell, db=db)
        self._live = sys.stderr.isatty()
        self._due = time.monotonic() + (
            _QUIET_SECONDS if self._live else _SECONDS_BETWEEN_LOG_LINES
        )
        self._bar: Progress | None = None
        self._said: set[str] = set()

    def progress(self, step: str, done: int, total: int | None) -> None:
        from registry.output.terminal import printable

        if time.monotonic() < self._due:
            return
        line = printable(step) + (f": {done:,}" if done or total else "...")
        line += f" of {total:,} ({done / total:.0%})" if total else ""
        if self._live:
            self._draw(line, done, total)
        else:
            print(line, file=sys.stderr, flush=True)
            self._due = time.monotonic() + _SECONDS_BETWEEN_LOG_LINES

    def _draw(self, line: str, done: int, total: int | None) -> None:
        from rich import console
        from rich.progress import BarColumn, Progress, TextColumn

        if self._bar is None:
            self._bar = Progress(
                BarColumn(20),
                TextColumn("{task.description}", markup=False),
                console=console.Console(stderr=True),
                transient=True,
                redirect_stdout=False,
                redirect_stderr=False,
            )
            self._bar.add_task(line)
            self._bar.start()
            # So that a process that is killed leaves the terminal its cursor.
            self._bar.console.show_cursor()
        (task,) = self._bar.tasks
        # `update` would take a total of None for "unchanged".
        task.total = total
        self._bar.update(task.id, description=line, completed=done)

    def clear(self) -> None:
        if self._bar:
            self._bar.stop()
            self._bar = None

    def say(self, message: str) -> None:
        from registry.output.terminal import printable

        self.clear()
        if message not in self._said:
            self._said.add(message)
            print(*map(printable, message.split("\n")), sep="\n", file=sys.stderr, flush=True)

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
