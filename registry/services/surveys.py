"""The services that look across the registry."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import pyarrow as pa

from registry import progress
from registry.errors import RegistryError, StorageError
from registry.maths.colocalisation import ColocPriors
from registry.model.choices import Names, PipKind
from registry.notes import note
from registry.phrases import command, option
from registry.queries.comparing.compare import compare_sets
from registry.queries.finding_sets import SetRequest, common_request
from registry.queries.pip_choice import choose_pips
from registry.queries.scope import Scope, flattened
from registry.queries.surveys.overlaps import overlap_rows
from registry.queries.surveys.pip_bins import pip_bins
from registry.queries.surveys.signal_groups import pivoted, signal_groups
from registry.queries.surveys.summary import CHANGES, FIGURES, Row, changes, figures
from registry.services.answers import reading
from registry.store.versions import Version
from registry.thresholds import COLOC_P_BOTH, COLOC_P_ONE, DEFAULT_LEVEL, MIN_SIMILARITY, PRIOR_SAME

_Answer = TypeVar("_Answer")


@reading
def overlaps(
    scope: Scope,
    *analyses: Names,
    level: float = DEFAULT_LEVEL,
    prior_same: float = PRIOR_SAME,
    p1: float = COLOC_P_ONE,
    p2: float = COLOC_P_ONE,
    p12: float = COLOC_P_BOTH,
) -> pa.Table:
    """Every pair of signals, from different analyses or traits, whose sets share a variant."""
    request, priors = SetRequest(level), ColocPriors(p1, p2, p12)
    named = scope.named(*analyses) if flattened(analyses) else []
    return overlap_rows(scope, named, request.level, priors, prior_same)


@reading
def signals(
    scope: Scope,
    *analyses: Names,
    level: float = DEFAULT_LEVEL,
    min_similarity: float = MIN_SIMILARITY,
) -> pa.Table:
    """A row for each signal, and for each analysis columns that end in its name."""
    versions = scope.versions(*analyses)
    if len(versions) < 2:
        raise RegistryError(
            f"Name at least two analyses. {command('sets')} lists the signals of one."
        )
    rows = signal_groups(scope, versions, SetRequest(level), min_similarity, refuse=True)
    return pivoted(rows, [version.name for version in versions])


@reading
def summary(
    scope: Scope,
    *analyses: Names,
    against: str | None = None,
    bins: bool = False,
    level: float = DEFAULT_LEVEL,
    pip: PipKind | None = None,
    min_similarity: float = MIN_SIMILARITY,
) -> pa.Table:
    """A row of figures for each analysis, or with `bins` its PIPs against those of `against`."""
    request, versions = SetRequest(level), scope.versions(*analyses)
    if against is None:
        if bins:
            raise RegistryError(
                f"{option('bins', True)} sets one analysis's PIPs against another's: "
                f"add {option('against')}."
            )
        return pa.Table.from_pylist(figures(scope, versions, request, pip), FIGURES)

    (baseline,) = scope.named(against)
    others, named = [v for v in versions if v.id != baseline.id], bool(flattened(analyses))
    results = scope.all_results([baseline, *others])
    if bins:
        kind: PipKind = "kept" if choose_pips(results, pip=pip).kept else "tool"
        tables = _against(baseline, others, named, lambda b: pip_bins(scope, baseline, b, kind))
        return pa.concat_tables(tables.values())

    # The counts of signals and the comparisons must be of the same sets.
    request = common_request(request, [baseline, *others], results) if named else request

    def compared(other: Version) -> Row:
        return changes(compare_sets(scope, baseline, other, request, min_similarity=min_similarity))

    changed = _against(baseline, others, named, compared)
    rows = figures(scope, [baseline, *others], request, pip)
    return pa.Table.from_pylist(
        [row | changed.get(row["analysis"], {}) for row in rows], pa.schema([*FIGURES, *CHANGES])
    )


def _against(
    baseline: Version, others: Sequence[Version], named: bool, answer: Callable[[Version], _Answer]
) -> dict[str, _Answer]:
    """An analysis that cannot be compared is refused if it was named, and else passed over."""
    answers = {}
    for done, other in enumerate(others):
        progress.report("Comparing", done, len(others))
        try:
            answers[other.name] = answer(other)
        except RegistryError as error:
            if named or isinstance(error, StorageError):
                raise
            note("not_compared", f"{other.name} is not compared. {error.message}", other.name)
    if not answers:
        raise RegistryError(f"There is no other analysis here to set against {baseline.name}.")
    return answers
