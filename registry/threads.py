"""Arrow and NumPy release the interpreter, so threads keep all cores busy."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from typing import TypeVar

import pyarrow as pa

_Job = TypeVar("_Job")
_Outcome = TypeVar("_Outcome")


def in_threads(work: Callable[[_Job], _Outcome], jobs: Iterable[_Job]) -> Iterator[_Outcome]:
    """As `Executor.map`, which would take up all the jobs, and their memory, at once."""
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        pending: deque[Future[_Outcome]] = deque()
        for job in jobs:
            pending.append(pool.submit(copy_context().run, work, job))
            if len(pending) > pa.cpu_count():
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
