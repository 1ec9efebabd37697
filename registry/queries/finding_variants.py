"""The stored rows that are the variant that a user names."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import sqlalchemy as sa

from registry.arrays import Integers, integers, sorted_by
from registry.errors import NotFoundError
from registry.model.catalogue import VARIANT_VALUES, names_of
from registry.model.identity import COMPLEMENT, WEAK_KINDS, Kind, parse_ids
from registry.notes import note
from registry.phrases import command
from registry.queries.links import how_to_place, variant_links
from registry.queries.scope import Scope, all_human
from registry.store.database import Database
from registry.store.expressions import (
    Expression,
    among,
    as_written,
    known_allele,
    rsid,
    variant_name,
)
from registry.store.schema import alias, candidate, result
from registry.store.versions import Version

Row = dict[str, Any]

_VALUES = (*names_of(VARIANT_VALUES), "unordered_alleles")
_IDENTITY = ("result_id", "ordinal", "variant_key", "kind", "chrom", "pos", "ref", "alt", "rs")


def find_variant(scope: Scope, versions: Sequence[Version], written: str) -> pa.Table:
    """Rows of `candidate` in these versions. Aliases come from all versions in force."""
    written = written.strip()
    (asked,) = parse_ids(pa.array([written]), all_human(versions)).to_pylist()
    uploads = [upload for version in versions for upload in version.uploads]
    visible = sa.or_(
        among(result.c.upload_id, uploads), result.c.upload_id.in_(scope.uploads_in_force())
    )
    fetch = partial(_fetch, scope.database, visible)
    by_label = candidate.c.label == written
    near = fetch(*_ways_to(scope.database, asked, by_label))
    seeds = [row for row in near.to_pylist() if _fits(asked, row, near)]
    if not seeds and asked["pos"]:
        # A lifted variant is still known by the coordinates that its file gave.
        seeds = fetch(by_label).to_pylist()
        asked["pos"] = None
    if not seeds:
        raise NotFoundError(
            f"No analysis lists the variant {written}. Check its spelling and its build."
        )

    keys = [row["variant_key"] for row in seeds]
    numbers = {row["rs"] for row in seeds if row["rs"]}
    if numbers:
        further = sa.select(alias.c.rs).where(among(alias.c.variant_key, keys))
        numbers |= {row["rs"] for row in scope.database.rows(further)}
    if numbers or not asked["pos"]:
        by_text = [] if numbers else [by_label]
        near = fetch(_at(seeds, candidate), among(candidate.c.rs, numbers), *by_text)
    resolved = _resolved(scope, near, numbers)
    same = np.isin(resolved, resolved[np.isin(integers(near["variant_key"]), keys)])
    _note_other_strand(asked, near.filter(~same))
    _note_unlinked(versions, near.filter(resolved == integers(near["variant_key"])), seeds)
    found = near.filter(same & np.isin(integers(near["upload_id"]), uploads))
    if not len(found):
        raise NotFoundError(
            f"Only other analyses list the variant {written}. "
            f"{command('variant', written)} shows which."
        )
    return found


def _note_unlinked(versions: Sequence[Version], unlinked: pa.Table, seeds: list[Row]) -> None:
    """An rsID or bare position that fits the variant and has no link must fit another too."""
    placed = [seed for seed in seeds if seed["ref"]]
    for row in unlinked.to_pylist():
        by = {Kind.RSID: ("rs",), Kind.POSITION: ("chrom", "pos")}.get(row["kind"])
        if not by or not any(all(seed[name] == row[name] for name in by) for seed in placed):
            continue
        for name in (one.name for one in versions if row["upload_id"] in one.uploads):
            note(
                "ambiguous_ids",
                f"{name} lists {row['variant']}, which is ambiguous, and matches no other "
                f"spelling. {how_to_place(name)}",
                name,
            )


def _ways_to(database: Database, asked: Row, by_label: Expression) -> list[Expression]:
    """Conditions on `candidate`, each of which finds rows that may be the variant."""
    if asked["rs"]:
        further = sa.select(alias.c.result_id, alias.c.ordinal).where(alias.c.rs == asked["rs"])
        rows = database.rows(further)
        aliased = (sa.and_(*(candidate.c[key] == row[key] for key in row)) for row in rows)
        return [candidate.c.rs == asked["rs"], sa.or_(sa.false(), *aliased)]
    return [_at([asked], candidate) if asked["pos"] else by_label]


def _fetch(database: Database, visible: Expression, *conditions: Expression) -> pa.Table:
    """A union, since with OR an engine could use no index and skip no block."""
    rows = sa.select(
        *(candidate.c[name] for name in (*_IDENTITY, *_VALUES)),
        *(known_allele(name).label(f"known_{name}") for name in ("ref", "alt")),
        result.c.upload_id,
        variant_name().label("variant"),
        rsid().label("rsid"),
        as_written().label("as_written"),
    ).join_from(candidate, result, result.c.id == candidate.c.result_id)
    found = database.table(sa.union(*(rows.where(way, visible) for way in conditions)))
    return sorted_by(found, "result_id", "ordinal")


def _resolved(scope: Scope, near: pa.Table, numbers: set[int]) -> Integers:
    """The key of each row, after aliases."""
    stored = integers(near["variant_key"])
    if not np.isin(integers(near["kind"]), WEAK_KINDS).any():
        return stored
    rows = near.to_pylist()
    numbers = numbers | {row["rs"] for row in rows if row["rs"]}
    links = variant_links(
        scope,
        integers(near["result_id"]),
        None,
        lambda listed: sa.or_(_at(rows, listed), among(listed.c.rs, numbers)),
    )
    targets = {row["variant_key"]: row["target"] for row in scope.database.rows(sa.select(links))}
    return np.array([targets.get(key, key) for key in stored.tolist()], np.int64)


def _at(places: Sequence[Row], rows: sa.FromClause) -> Expression:
    placed = [place for place in places if place["chrom"] and place["pos"]]
    chroms = sorted({place["chrom"] for place in placed})
    return sa.and_(among(rows.c.pos, (place["pos"] for place in placed)), rows.c.chrom.in_(chroms))


def _fits(asked: Row, row: Row, near: pa.Table) -> bool:
    """Whether a row at the position asked for is the variant asked for."""
    wanted, stored = (asked["ref"], asked["alt"]), (row["ref"], row["alt"])
    if asked["rs"] or not asked["ref"] or stored == wanted:
        return True
    if not row["ref"]:
        # A row without alleles is found through its link, unless no row has any.
        return bool(near["ref"].null_count == len(near))
    either_order = len(stored[0] + stored[1]) == 2 or row["kind"] == Kind.UNORDERED_INDEL
    return either_order and stored == wanted[::-1]


def _note_other_strand(asked: Row, others: pa.Table) -> None:
    flipped = {allele.translate(COMPLEMENT) for allele in (asked["ref"] or "", asked["alt"] or "")}
    for row in others.to_pylist():
        if {row["ref"], row["alt"]} == flipped:
            note(
                "strand_flip",
                f"{row['variant']} is stored too. That may be a strand flip; it is not matched.",
            )
            return
