"""Choosing the results that can answer a question about the joint posterior."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from registry.arrays import Booleans, Integers, floats, integers
from registry.content import Content
from registry.errors import NotFoundError, RegistryError, warn
from registry.identity import parse_ids
from registry.lookup import find_rows
from registry.queries.loading import in_portions, load_content
from registry.store.database import Database
from registry.store.expressions import among, of_results
from registry.store.schema import alias, candidate

PLACE = ("analysis", "locus", "trait")


def able_results(results: pa.Table, able: Booleans, what: str, needs: str) -> pa.Table:
    """Refuse if none of one analysis's results has `what`; warn if only some have."""
    if not able.all():
        name = results["analysis"][0].as_py()
        if not able.any():
            raise RegistryError(f"{name} has no {what}: {needs}.")
        warn(f"{name} has no {what} at {(~able).sum():,} of {len(able):,} loci: {needs}.")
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
    database: Database, results: pa.Table, ids: Sequence[str]
) -> Iterator[tuple[Content, int, Integers]]:
    """Each result that lists all these variants: its content, its row there, and their ordinals."""
    wanted, found = pa.array(ids, pa.string()), False
    seen = np.zeros(len(ids), np.bool_)
    for portion in in_portions(_near(database, results, wanted) if ids else results, "Searching"):
        content = load_content(database, portion)
        candidates, aliases = content.spans("candidate"), content.spans("alias")
        for row in range(len(portion)):
            ordinals = _ordinals(
                content.candidate[slice(*candidates[row : row + 2])],
                content.alias[slice(*aliases[row : row + 2])],
                wanted,
            )
            seen |= ordinals >= 0
            if (ordinals >= 0).all():
                found = True
                yield content, row, ordinals
    if found:
        return
    if not seen.all():
        raise NotFoundError(
            f"'{ids[int(seen.argmin())]}' names no single variant of this analysis here. "
            "`registry pips` lists them, and `registry variant` finds other names for one."
        )
    raise RegistryError(
        "No one locus holds all these variants, and a posterior covers one locus only. "
        "Ask about each locus in turn."
    )


def _ordinals(candidates: pa.Table, aliases: pa.Table, ids: pa.Array) -> Integers:
    rows = find_rows(candidates, ids)
    for index in np.flatnonzero(rows < 0) if len(aliases) else ():
        rs = floats(parse_ids(ids[index : index + 1])["rs"])[0]
        named = integers(aliases["ordinal"])[integers(aliases["rs"]) == rs]
        rows[index] = named[0] if len(named) == 1 else -1
    return rows


def _near(database: Database, results: pa.Table, ids: pa.Array) -> pa.Table:
    """The results that may list one of these variants, so that the others need not be loaded."""
    parsed, own = parse_ids(ids), integers(results["id"])
    rs, pos = (integers(parsed[name].drop_null()) for name in ("rs", "pos"))
    named = sa.or_(
        among(candidate.c.pos, pos),
        among(candidate.c.rs, rs),
        candidate.c.label.in_(ids.to_pylist()),
    )
    query = sa.union(
        sa.select(candidate.c.result_id).where(of_results(candidate, own), named),
        sa.select(alias.c.result_id).where(of_results(alias, own), among(alias.c.rs, rs)),
    )
    return results.filter(pc.is_in(results["id"], database.table(query)["result_id"]))
