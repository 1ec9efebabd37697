"""Choosing the results that can answer a question about the joint posterior."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
import pyarrow as pa
import sqlalchemy as sa

from registry.arrays import Booleans, Integers, integers, with_columns
from registry.errors import NotFoundError, RegistryError
from registry.maths.posteriors import Posteriors
from registry.model.identity import parse_ids
from registry.model.lookup import find_rows
from registry.notes import note
from registry.phrases import command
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
            f"{analysis} has no locus in {', '.join(scope.locus)}. "
            f"{command('loci', analysis)} lists its own."
        )
    return version, results


def able_results(results: pa.Table, able: Booleans, what: str, needs: str) -> pa.Table:
    """Refuse if none of one analysis's results has `what`; warn if only some have."""
    if not able.all():
        name = results["analysis"][0].as_py()
        if not able.any():
            raise RegistryError(f"{name} has no {what}: {needs}.")
        where = f"{(~able).sum():,} of {len(able):,} loci"
        note("loci_left_out", f"{name} has no {what} at {where}: {needs}.", name)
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
    complete = [result_id for result_id, listed in ordinals.items() if listed.keys() >= set(ids)]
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
            yield posteriors, row, np.array([ordinals[result_id][id] for id in ids], np.int64)


def _ordinals(scope: Scope, results: pa.Table, ids: Sequence[str]) -> dict[int, dict[str, int]]:
    """For each result that lists any of the variants, the ordinals of those that it lists."""
    wanted, own = pa.array(ids, pa.string()), integers(results["id"])
    parsed = parse_ids(wanted)
    named = sa.or_(
        *(among(candidate.c[name], integers(parsed[name].drop_null())) for name in ("pos", "rs")),
        candidate.c.label.in_(ids),
    )
    rows = load_table(scope.database, "candidate", own, named)
    owners, starts = np.unique(integers(rows["result_id"]), return_index=True)
    ordinals: dict[int, dict[str, int]] = defaultdict(dict)
    for result_id, span in zip(owners.tolist(), pairwise([*starts, len(rows)]), strict=True):
        near = rows[slice(*span)]
        for id, row in zip(ids, find_rows(near, wanted), strict=True):
            if row >= 0:
                ordinals[result_id][id] = near["ordinal"][row].as_py()
    # The rest may be known by an alias, which takes several queries each.
    for id in [id for id in ids if not any(id in listed for listed in ordinals.values())]:
        found = find_variant(scope, scope.named(results["analysis"][0].as_py()), id)
        found = found.filter(np.isin(integers(found["result_id"]), own))
        if not len(found):
            raise NotFoundError(f"No locus that was asked about lists the variant {id}.")
        if len(found["result_id"].unique()) < len(found):
            choices = " and ".join(found["variant"].unique().to_pylist())
            raise RegistryError(f"{id} may be {choices}. Name one of them.")
        for match in found.to_pylist():
            ordinals[match["result_id"]][id] = match["ordinal"]
    return dict(ordinals)


def placed(results: pa.Table, rows: pa.Table) -> pa.Table:
    """Replace `result_id` by the names of its analysis, locus and trait."""
    own = np.searchsorted(integers(results["id"]), integers(rows["result_id"]))
    rest = {name: rows[name] for name in rows.column_names if name != "result_id"}
    return with_columns(results.select(["analysis", "locus", "trait"]).take(own), **rest)
