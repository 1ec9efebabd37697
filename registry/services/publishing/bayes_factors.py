"""`bayes_factors`."""

import pyarrow as pa

from registry.errors import NotFoundError, RegistryError, some_of
from registry.phrases import option
from registry.queries.bayes_factors import bayes_factor_matrix
from registry.queries.scope import Scope
from registry.services.answers import reading


@reading
def bayes_factors(scope: Scope, analysis: str, *, all_signals: bool = False) -> pa.Table:
    """A row for each signal at one locus, and a column for each variant."""
    results = scope.results(scope.versions(analysis))
    if not len(results):
        raise NotFoundError(f"{analysis} has no result at {', '.join(scope.locus)}.")
    for label, plural in (("locus", "loci"), ("trait", "traits")):
        if len(names := results[label].unique().to_pylist()) > 1:
            raise RegistryError(
                f"A matrix is for one {label}, but {analysis} has {len(names):,} {plural} here: "
                f"{some_of(list(map(str, names)))}. Name one with {option(label)}."
            )
    return bayes_factor_matrix(scope.database, results, all_signals)
