"""`calibrate` and `replication`."""

from collections.abc import Sequence
from dataclasses import replace

import pyarrow as pa

from registry.errors import NotFoundError, RegistryError
from registry.joins import stacked
from registry.model.choices import Names, PipKind, Target
from registry.notes import note
from registry.phrases import option
from registry.queries.calibrating.calibration import pip_calibration, set_calibration
from registry.queries.calibrating.replication import (
    confident_variants,
    failure_rate,
    sample_relation,
)
from registry.queries.calibrating.truth import Truth, judged_by
from registry.queries.listings import require_pips
from registry.queries.pip_choice import choose_pips
from registry.queries.scope import Scope
from registry.queries.sets import check_support
from registry.readers.files.source import TableInput
from registry.services.answers import Selection, reading, service
from registry.thresholds import CALIBRATED_LEVELS, HIGH_PIP, LOW_PIP


@service
def calibrate(
    selection: Selection,
    /,
    *analyses: Names,
    truth: TableInput,
    level: float | Sequence[float] | None = None,
    target: Target | None = None,
    bins: bool = False,
    pip: PipKind | None = None,
) -> pa.Table:
    """How often each analysis's sets hold a causal variant, or with `bins` its variants are one."""
    unused = {"level": level, "target": target} if bins else {"pip": pip}
    for name in (name for name, value in unused.items() if value is not None):
        advice = "Leave one of them out." if bins else "Add it."
        relation = "does not apply with" if bins else "applies only with"
        raise RegistryError(f"{option(name)} {relation} {option('bins', True)}. {advice}")
    if selection.genes:
        note("unused_option", f"No row names a variant, so {option('genes')} adds nothing.")
    levels = [level] if isinstance(level, float | int) else sorted(set(level or CALIBRATED_LEVELS))
    # First, so that a bad file is refused before a long query and holds no lock.
    causal = Truth.read(truth)
    with replace(selection, genes=None).opened() as scope:
        judged = judged_by(scope, scope.versions(*analyses), causal)
        if not judged:
            raise NotFoundError("These analyses have no results here to judge.")
        if not bins:
            results = stacked(own.results for own in judged)
            check_support(scope.database, results, target, refuse=bool(analyses))
            return set_calibration(scope.database, judged, levels, target)
        pips = choose_pips(*(own.results for own in judged), pip=pip)
        for own in judged if analyses else ():
            require_pips(own.results, pips)
        return pip_calibration(scope.database, judged, pips)


@reading
def replication(
    scope: Scope,
    small: str,
    large: str,
    *,
    high: float = HIGH_PIP,
    low: float = LOW_PIP,
    variants: bool = False,
    pip: PipKind | None = None,
) -> pa.Table:
    """The share of the variants above `high` in `small` that fall below `low` in `large`."""
    if not 0 < low <= high < 1:
        raise RegistryError(
            f"{option('low')} is {low:g} and {option('high')} is {high:g}; give PIPs between "
            "0 and 1, with the first no greater than the second."
        )
    (first,), (second,) = scope.versions(small), scope.versions(large)
    if first.id == second.id:
        raise RegistryError(f"{small} cannot replicate itself. Name a larger analysis second.")
    samples = sample_relation(scope.database, first, second)
    rows = confident_variants(scope, first, second, high, low, pip)
    if variants:
        return rows
    return failure_rate(rows, small=small, large=large, samples=samples, high=high, low=low)
