"""The rows of `enrichment`."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from registry.arrays import Integers, integers
from registry.errors import RegistryError
from registry.joins import looked_up
from registry.maths.enrichment import FEWEST_LOCI, enrichments
from registry.model.choices import PipKind
from registry.notes import note
from registry.phrases import command
from registry.queries.annotations.stored import Annotation
from registry.queries.listings import require_pips
from registry.queries.pip_choice import PipChoice, choose_pips
from registry.queries.scope import Scope
from registry.queries.surveys.pip_bins import PIP_BINS, PIP_EDGES
from registry.store import schema
from registry.store.expressions import among
from registry.store.versions import Version, read_any_versions

_SCHEMA = pa.schema(
    {
        **dict.fromkeys(["analysis", "annotation", "pip_class"], pa.string()),
        **dict.fromkeys(["loci", "variants", "annotated", "unknown"], pa.int64()),
        **dict.fromkeys(["share", "enrichment", "low", "high"], pa.float64()),
        "pip_kind": pa.string(),
    }
)
# Above this share of unknown variants, the known ones may be a chosen few.
_MANY_UNKNOWN = 0.1


def enrichment_rows(
    scope: Scope,
    versions: Sequence[Version],
    annotations: Sequence[Annotation],
    pip: PipKind | None,
    seed: int,
) -> pa.Table:
    results = scope.results(versions)
    choice = choose_pips(results, pip=pip)
    rows: list[dict[str, Any]] = []
    for annotation in annotations:
        annotation.require_build(versions)
        annotation.require_yes_or_no()
        for version in versions:
            own = results.filter(pc.field("analysis") == version.name)
            require_pips(own, choice)
            if pc.any(own["members_only"]).as_py():
                raise RegistryError(
                    f"{version.name} lists only some of its variants, such as set members, so it "
                    "has no background to compare them with. Import results with every variant."
                )
            if annotation.version.analysis_id in _behind_prior(scope, version):
                text = f"The prior of {version.name} came from {annotation.version.name}"
                note("circular", f"{text}, so its enrichment is no evidence.", version.name)
            if len(own):
                rows += _rows(scope, annotation, own, choice, seed)
    return pa.Table.from_pylist(rows, _SCHEMA)


def _behind_prior(scope: Scope, derived: Version) -> set[int]:
    """The `analysis_id` of all that it was derived from, annotations too, at any remove."""
    found, generation = set[int](), [derived]
    while sources := {source for one in generation for source in one.sources}:
        generation = read_any_versions(scope.database, among(schema.version.c.id, sources))
        found |= {one.analysis_id for one in generation}
    return found


def _counts(
    scope: Scope, annotation: Annotation, results: pa.Table, choice: PipChoice
) -> tuple[Integers, ...]:
    """`variants`, `annotated` and `unknown`, each by locus (in order of name) and class."""
    rows = annotation.values(scope, results)
    pip = choice.pip(rows)
    edges = ((pip <= edge, number) for number, edge in enumerate(PIP_EDGES[1:-1]))
    state = sa.case((annotation.holds(rows), 1), (~annotation.holds(rows), 0), else_=2)
    each = sa.select(
        rows.c.result_id.label("id"),
        sa.case(*edges, else_=len(PIP_BINS) - 1).label("pip_class"),
        state.label("state"),
    ).where(pip.is_not(None))
    keys = each.subquery().c
    found = scope.database.table(sa.select(*keys, sa.func.count().label("n")).group_by(*keys))
    # The traits of one locus share its variants, so they are resampled together.
    loci = results["locus"].unique().sort()
    locus = pc.index_in(looked_up(found, results.select(["id", "locus"]), "id")["locus"], loci)
    counts = np.zeros((3, len(loci), len(PIP_BINS)), np.int64)
    cells = (integers(found["state"]), integers(locus), integers(found["pip_class"]))
    np.add.at(counts, cells, integers(found["n"]))
    no, yes, unknown = counts
    return no + yes, yes, unknown


def _rows(
    scope: Scope, annotation: Annotation, results: pa.Table, choice: PipChoice, seed: int
) -> Iterator[dict[str, Any]]:
    name, spec = results["analysis"][0].as_py(), annotation.spec
    variants, annotated, unknown = _counts(scope, annotation, results, choice)
    if unknown.any() and np.array_equal(variants, annotated) and not annotation.covers_all:
        raise RegistryError(
            f"{spec} is unknown for the variants of {name} that it does not list, and marks none "
            "as not annotated, so there is no background. If it lists every variant that has "
            f"the property, store it again with {command('annotate', 'FILE', complete=True)}."
        )
    if unknown.sum() > _MANY_UNKNOWN * (variants + unknown).sum():
        note(
            "not_annotated",
            f"{spec} is not known for {unknown.sum():,} of the {(variants + unknown).sum():,} "
            f"variants of {name}. They are left out, which is fair only if the others were not "
            "chosen by their results.",
            name,
        )
    if not annotated[:, 0].any():
        text = f"No variant of {name} with a PIP up to {PIP_EDGES[1]} has {spec}"
        note("no_background", f"{text}, so there is no enrichment over that class.", name)
    loci = np.count_nonzero(variants, axis=0)
    if ((loci > 0) & (loci < FEWEST_LOCI)).any():
        text = f"Classes with variants at fewer than {FEWEST_LOCI} loci have no interval"
        note("few_loci", f"{text}, as there is too little to resample.", name)
    kinds = ",".join(sorted(choice.kinds(results).unique().drop_null().to_pylist()))
    estimates = enrichments(variants, annotated, seed)
    for number, pip_class in enumerate(PIP_BINS):
        yield {
            "analysis": name,
            "annotation": spec,
            "pip_class": pip_class,
            "loci": loci[number],
            "variants": variants[:, number].sum(),
            "annotated": annotated[:, number].sum(),
            "unknown": unknown[:, number].sum(),
            "pip_kind": kinds,
        } | {key: None if np.isnan(of[number]) else of[number] for key, of in estimates.items()}
