"""Long work says what it is doing. The CLI listens; by default nobody does."""

from collections.abc import Callable
from contextvars import ContextVar

Listener = Callable[[str, int, int | None], None]
listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


def report(step: str, done: int = 0, total: int | None = None) -> None:
    if tell := listener.get():
        tell(step, done, total)
