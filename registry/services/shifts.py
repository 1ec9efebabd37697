"""`shifts`."""

import pyarrow as pa

from registry.model.choices import Names, PipKind
from registry.queries.comparing.shifts import PLACE_COLUMNS, shift_rows
from registry.queries.scope import Scope
from registry.services.answers import reading
from registry.thresholds import DEFAULT_LEVEL, DEFAULT_MIN_PIP


@reading
def shifts(
    scope: Scope,
    a: str,
    b: str,
    *,
    variant: Names | None = None,
    min_pip: float = DEFAULT_MIN_PIP,
    pip: PipKind | None = None,
    per_signal: bool = False,
    shared_candidates: bool = False,
    level: float = DEFAULT_LEVEL,
) -> pa.Table:
    """How each variant's PIP and odds move from `a` to `b`."""
    (first,), (second,) = scope.versions(a), scope.versions(b)
    rows = shift_rows(
        scope,
        first,
        second,
        level=level,
        min_pip=min_pip,
        per_signal=per_signal,
        shared_candidates=shared_candidates,
        pip=pip,
        variant=variant,
    )
    return rows.drop_columns(list(PLACE_COLUMNS))
