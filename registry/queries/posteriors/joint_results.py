"""Choosing the results that can answer a question about the joint posterior."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
import pyarrow as pa
import sqlalchemy as sa

from registry.arrays import Booleans, Integers, follow, integers, with_columns
from registry.errors import NotFoundError, RegistryError
from registry.maths.posteriors import Posteriors
from registry.model.identity import parse_ids
from registry.model.lookup import find_rows
from registry.notes import note
from registry.queries.finding_variants import find_variant
from registry.queries.scope import Scope
from registry.store.database import Database
from registry.store.expressions import among, of_results
from registry.store.loading import in_portions, load_results, load_table
from registry.store.schema import candidate
from registry.store.versions import Version


def some_results(scope: Scope, analysis: str) -> tuple[Version, pa.Table]:
    """One analysis and its results, for a question that has no answer without any."""
    (version,) = scope.versions(analysis)
    results = scope.results([version])
    if not len(results):
        raise NotFoundError(
            f"{analysis} has no locus in {', '.join(scope.locus)}. `registry loci` lists its own."
        )
    return version, results


def able_results(results: pa.Table, able: Booleans, what: str, needs: str) -> pa.Table:
    """Refuse if none of one analysis's results has `what`; warn if only some have."""
    if not able.all():
        name = results["analysis"][0].as_py()
        if not able.any():
            raise RegistryError(f"{name} has no {what}: {needs}.")
        note("doubt", f"{name} has no {what} at {(~able).sum():,} of {len(able):,} loci: {needs}.")
    return results.filter(able)


def split_ids(database: Database, results: pa.Table, words: Sequence[str]) -> list[str]:
    """`A,B` is two variants, unless a candidate has that very ID."""
    whole: list[str] = []
    if with_commas := [word for word in words if "," in word]:
        query = sa.select(candidate.c.label).where(
            of_results(candidate, integers(results["id"])), candidate.c.label.in_(with_commas)
        )
        whole = database.table(query.distinct())["label"].to_pylist()
    parts = (part for word in words for part in ([word] if word in whole else word.split(",")))
    return list(filter(None, map(str.strip, parts)))


def holding(
    scope: Scope, results: pa.Table, ids: Sequence[str]
) -> Iterator[tuple[Posteriors, int, Integers]]:
    """Each result that lists all these variants: its row of `Posteriors`, and their ordinals."""
    ordinals = _ordinals(scope, results, ids)
    complete = [result_id for result_id, own in ordinals.items() if (own >= 0).all()]
    if not complete:
        raise RegistryError(
            "No one locus here holds all these variants, and a posterior covers one locus only. "
            "Ask about each locus in turn."
        )
    for portion in in_portions(
        results.filter(np.isin(integers(results["id"]), complete)), "Reading"
    ):
        posteriors = Posteriors(load_results(scope.database, portion))
        for row, result_id in enumerate(portion.tolist()):
            yield posteriors, row, ordinals[result_id]


def _ordinals(scope: Scope, results: pa.Table, ids: Sequence[str]) -> dict[int, Integers]:
    """For each result that lists any of the variants, their ordinals; -1 for those it lacks."""
    wanted, own = pa.array(ids, pa.string()), integers(results["id"])
    parsed = parse_ids(wanted)
    named = sa.or_(
        *(among(candidate.c[name], integers(parsed[name].drop_null())) for name in ("pos", "rs")),
        candidate.c.label.in_(ids),
    )
    rows = load_table(scope.database, "candidate", own, named)
    owners, starts = np.unique(integers(rows["result_id"]), return_index=True)
    ordinals: dict[int, Integers] = defaultdict(lambda: np.full(len(ids), -1))
    for result_id, span in zip(owners.tolist(), pairwise([*starts, len(rows)]), strict=True):
        near = rows[slice(*span)]
        ordinals[result_id] = follow(integers(near["ordinal"]), find_rows(near, wanted))
    # The rest may be known by an alias, which takes several queries each.
    best = np.max([np.full(len(ids), -1), *ordinals.values()], axis=0)
    for index in np.flatnonzero(best < 0).tolist():
        found = find_variant(scope, scope.named(results["analysis"][0].as_py()), ids[index])
        found = found.filter(np.isin(integers(found["result_id"]), own))
        if not len(found):
            raise NotFoundError(f"No locus that was asked about lists the variant {ids[index]}.")
        if len(found["result_id"].unique()) < len(found):
            choices = " and ".join(found["variant"].unique().to_pylist())
            raise RegistryError(f"{ids[index]} may be {choices}. Name one of them.")
        for row in found.to_pylist():
            ordinals[row["result_id"]][index] = row["ordinal"]
    return dict(ordinals)


def placed(results: pa.Table, rows: pa.Table) -> pa.Table:
    """Replace `result_id` by the names of its analysis, locus and trait."""
    own = np.searchsorted(integers(results["id"]), integers(rows["result_id"]))
    rest = {name: rows[name] for name in rows.column_names if name != "result_id"}
    return with_columns(results.select(["analysis", "locus", "trait"]).take(own), **rest)
