"""What applies to every result of one analysis while it is checked."""

from collections.abc import Callable
from dataclasses import dataclass

import pyarrow as pa

from registry.readers.side_files.sumstats import Sumstats


@dataclass(frozen=True)
class SideTable:
    """A table given beside the results, with its name for messages."""

    file: str
    rows: pa.Table


@dataclass(frozen=True)
class Context:
    build: str | None = None
    model: str | None = None
    prior: str | None = None
    candidates: int | None = None
    coordinates: pa.Table | None = None  # from a list of variants
    sumstats: Sumstats | None = None
    lift: Callable[[pa.Table], pa.Table] | None = None  # by a chain file
    weights: SideTable | None = None
    configuration_prior: SideTable | None = None
