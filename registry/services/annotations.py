"""`annotations`, `shortlist` and `enrichment`. `registry.api.annotations` describes their rows."""

import pyarrow as pa
import pyarrow.compute as pc

from registry.errors import RegistryError
from registry.model.choices import Names, PipKind
from registry.notes import note
from registry.phrases import option
from registry.queries.annotations.attaching import of_variants, with_new_columns
from registry.queries.annotations.enrichment import enrichment_rows
from registry.queries.annotations.shortlist import shortlist_rows
from registry.queries.annotations.stored import annotation_rows, find_annotation
from registry.queries.finding_sets import SetRequest
from registry.queries.listings import checked_probability, require_pips
from registry.queries.pip_choice import choose_pips
from registry.queries.scope import Scope, flattened
from registry.services.answers import reading
from registry.store.versions import Version
from registry.thresholds import DEFAULT_LEVEL


@reading
def annotations(scope: Scope, *names: Names) -> pa.Table:
    return annotation_rows(scope.database, scope.annotations(*names))


@reading
def shortlist(
    scope: Scope,
    *analyses: Names,
    min_pip: float = 0.1,
    min_analyses: int = 1,
    annotation: Names | None = None,
    where: Names | None = None,
    level: float = DEFAULT_LEVEL,
    pip: PipKind | None = None,
) -> pa.Table:
    min_pip, request = checked_probability("min_pip", min_pip), SetRequest(level)
    versions = _named(scope, analyses)
    if not 1 <= min_analyses <= len(versions):
        raise RegistryError(
            f"{option('min_analyses')} is {min_analyses}; expected 1 to {len(versions)}, the "
            "number of analyses."
        )
    conditions = [find_annotation(scope, spec) for spec in _listed(where)]
    specs = [*_listed(annotation), *(one.version.name for one in conditions)]
    shown = [find_annotation(scope, spec) for spec in dict.fromkeys(specs)]
    for one in shown:
        one.require_build(versions)
    results = scope.results(versions)
    choice = choose_pips(results, pip=pip)
    for version in versions:
        require_pips(results.filter(pc.field("analysis") == version.name), choice)
    rows = shortlist_rows(scope, versions, results, choice, request, min_pip, min_analyses)
    for one in conditions:
        one.require_yes_or_no()
        (holds,) = of_variants(scope, one.as_condition(), results, rows["variant"]).values()
        if holds.null_count:
            text = f"{one.spec} is not known for {holds.null_count:,} of the variants."
            note("not_annotated", f"{text} They are left out.")
        rows = rows.filter(holds)
    for one in shown:
        rows = with_new_columns(rows, of_variants(scope, one, results, rows["variant"]))
    return rows.add_column(0, "rank", pa.arange(1, len(rows) + 1))


@reading
def enrichment(
    scope: Scope, *analyses: Names, annotation: Names, pip: PipKind | None = None, seed: int = 0
) -> pa.Table:
    if not (specs := _listed(annotation)):
        raise RegistryError(f"Name an annotation with {option('annotation')}.")
    if seed < 0:
        raise RegistryError(f"{option('seed')} is {seed}; expected 0 or more.")
    found = [find_annotation(scope, spec) for spec in specs]
    return enrichment_rows(scope, _named(scope, analyses), found, pip, seed)


def _named(scope: Scope, analyses: tuple[Names, ...]) -> list[Version]:
    if not (versions := scope.versions(*analyses)):
        raise RegistryError("There is no analysis here. Import results first.")
    return versions


def _listed(given: Names | None) -> list[str]:
    return [] if given is None else list(dict.fromkeys(flattened([given])))
