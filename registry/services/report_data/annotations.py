"""The annotations of a report's variants and signals, and their enrichment."""

from dataclasses import replace

import pyarrow as pa

from registry.errors import RegistryError
from registry.model.choices import PipKind
from registry.notes import note
from registry.queries.annotations.attaching import of_signals, of_variants
from registry.queries.annotations.enrichment import enrichment_rows
from registry.queries.annotations.stored import Annotation, find_annotation
from registry.queries.scope import Scope
from registry.reports.data import Annotations, ReportData
from registry.store.versions import Version


def named_annotations(scope: Scope, specs: list[str], versions: list[Version]) -> list[Annotation]:
    """A report's own command pins their versions. While in force, they keep their plain names."""
    if not specs:
        return []
    in_force, found = {one.id for one in scope.annotations()}, []
    for spec in dict.fromkeys(specs):
        (one := find_annotation(scope, spec)).require_build(versions)
        plain = one.version.analysis + one.spec.removeprefix(one.version.name)
        found.append(find_annotation(scope, plain) if one.version.id in in_force else one)
    return found


def with_annotations(
    scope: Scope, versions: list[Version], data: ReportData, annotations: list[Annotation]
) -> ReportData:
    shown = [rows["variant"] for rows in (data.members, data.shifts) if rows is not None]
    chunks = [chunk for names in shown for chunk in names.chunks]
    variants = pa.chunked_array([pa.chunked_array(chunks, pa.string()).unique()])
    pip: PipKind = "kept" if "kept" in data.results["pip_kind"].to_pylist() else "tool"
    of_variant: dict[str, pa.Array] = {}
    of_set: dict[str, pa.Array] = {}
    enrichments = []
    for one in annotations:
        of_variant |= of_variants(scope, one, data.results, variants)
        of_set |= of_signals(scope, one, data.results, data.sets)
        for version in versions:
            try:
                enrichments.append(enrichment_rows(scope, [version], [one], pip, seed=0))
            except RegistryError as error:
                note("no_enrichment", f"An enrichment is left out. {error.message}", version.name)
    gathered = Annotations(
        variants, of_variant, of_set, pa.concat_tables(enrichments) if enrichments else None
    )
    options = data.options | {"annotation": [one.pinned for one in annotations]}
    return replace(data, options=options, annotations=gathered)
