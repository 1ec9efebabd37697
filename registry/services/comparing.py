"""`compare`."""

import pyarrow as pa

from registry import progress
from registry.errors import RegistryError
from registry.joins import stacked
from registry.model.choices import Names, Target
from registry.queries.comparing.compare import MEMBER_COLUMNS, SET_COLUMNS, compare_sets
from registry.queries.finding_sets import SetRequest
from registry.queries.scope import Scope, flattened
from registry.services.answers import reading
from registry.thresholds import DEFAULT_LEVEL, MIN_SIMILARITY, PRIOR_SAME


@reading
def compare(
    scope: Scope,
    a: Names,
    *others: Names,
    level: float = DEFAULT_LEVEL,
    target: Target | None = None,
    members: bool = False,
    min_similarity: float = MIN_SIMILARITY,
    prior_same: float = PRIOR_SAME,
    shared_candidates: bool = False,
    include_ties: bool = False,
    all_signals: bool = False,
) -> pa.Table:
    """The credible sets of `a` against those of each other analysis."""
    if len(names := flattened([a, *others])) < 2:
        raise RegistryError("Name at least two analyses to compare.")
    request = SetRequest(level, target, include_ties, all_signals)
    (first,), rest = scope.named(names[0]), scope.versions(names[1:])
    tables = []
    for done, other in enumerate(rest):
        progress.report("Comparing", done, len(rest))
        found = compare_sets(
            scope,
            first,
            other,
            request,
            min_similarity=min_similarity,
            shared_candidates=shared_candidates,
            prior_same=prior_same,
        )
        tables.append(
            found.members.select(MEMBER_COLUMNS) if members else found.rows.select(SET_COLUMNS)
        )
    return stacked(tables)
