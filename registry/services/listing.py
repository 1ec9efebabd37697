"""The services that list what is stored. `registry.api.listing` describes their rows."""

import pyarrow as pa

from registry.errors import RegistryError
from registry.model.choices import File, Names, PipKind, Target, ToolFormat, TrackFormat
from registry.phrases import option
from registry.queries.finding_sets import SetRequest
from registry.queries.listings import (
    analysis_rows,
    checked_probability,
    locus_rows,
    pip_rows,
    require_pips,
)
from registry.queries.pip_choice import choose_pips
from registry.queries.scope import Scope, flattened
from registry.queries.sets import check_support, set_rows
from registry.queries.variant import variant_rows
from registry.services.answers import reading
from registry.services.publishing.tool_output import ToolOutput, write_pips, write_sets
from registry.thresholds import DEFAULT_LEVEL


@reading
def analyses(scope: Scope, *names: Names) -> pa.Table:
    versions = scope.versions(*names)
    return analysis_rows(scope.database, versions, scope.results(versions))


@reading
def loci(scope: Scope, *analyses: Names, pip: PipKind | None = None) -> pa.Table:
    results = scope.results(scope.versions(*analyses))
    choice = choose_pips(results, pip=pip, used_for="pip_sum")
    return locus_rows(scope.database, results, choice)


@reading
def pips(
    scope: Scope,
    analysis: str,
    *,
    min_pip: float = 0.0,
    pip: PipKind | None = None,
    output: File | None = None,
    format: TrackFormat | None = None,
    fasta: File | None = None,
) -> pa.Table:
    to_tool = ToolOutput.of(output, format, fasta)
    min_pip = checked_probability("min_pip", min_pip)
    versions = scope.versions(analysis)
    results = scope.results(versions)
    # Both PIPs are listed, so without a threshold there is nothing to choose.
    asked = pip if min_pip else pip or "tool"
    choice = choose_pips(results, pip=asked, used_for=option("min_pip"))
    require_pips(results, choice)
    if to_tool:
        return write_pips(scope, versions, results, choice, min_pip, to_tool)
    return pip_rows(scope.database, results, scope.region(versions), choice, min_pip)


@reading
def sets(
    scope: Scope,
    *analyses: Names,
    level: float = DEFAULT_LEVEL,
    target: Target | None = None,
    members: bool = False,
    include_ties: bool = False,
    all_signals: bool = False,
    count: int | None = None,
    output: File | None = None,
    format: ToolFormat | None = None,
    fasta: File | None = None,
) -> pa.Table:
    to_tool = ToolOutput.of(output, format, fasta)
    request = SetRequest(level, target, include_ties, all_signals, count)
    versions = scope.versions(*analyses)
    results = scope.results(versions)
    check_support(scope.database, results, target, refuse=bool(flattened(analyses)))
    if to_tool:
        return write_sets(scope, versions, results, request, to_tool)
    return set_rows(scope.database, results, request, members)


@reading
def variant(
    scope: Scope, id: Names, *, level: float = DEFAULT_LEVEL, pip: PipKind | None = None
) -> pa.Table:
    if not (ids := flattened([id])):
        raise RegistryError("Name at least one variant.")
    return variant_rows(scope, ids, SetRequest(level), pip)
