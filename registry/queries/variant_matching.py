"""Candidates and signals under the key on which analyses join, in SQL and in memory."""

from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from registry.arrays import Integers, distinct_numbers, integers, with_columns
from registry.errors import some_of
from registry.joins import join, looked_up, suffixed
from registry.model.identity import BOTH_ORDERS
from registry.model.result_tables import PIP_SLOT, SLOTS_PER_RESULT
from registry.notes import note
from registry.queries.links import ambiguous_ids, how_to_place, variant_links
from registry.queries.scope import Scope
from registry.store.database import Database
from registry.store.expressions import Expression, among, of_results, result_of
from registry.store.schema import candidate, result, signal_probability

# A signal's probabilities below this cannot move a sum by 1e-9, even under a square root, and
# leaving them out keeps products from underflowing, which PostgreSQL treats as an error.
NEGLIGIBLE = 1e-24
_MOST_LISTED_KEYS = 20_000
_Column = TypeVar("_Column", Expression, Integers)


@dataclass(frozen=True)
class Ambiguity:
    """The IDs of one analysis that match nothing, because each could be more than one variant."""

    analysis: str
    rows: pa.Table  # of `ambiguous_ids`

    @property
    def highest_pip(self) -> float:
        return float(self.rows["pip"][0].as_py())

    def explained(self, consequence: str) -> str:
        ids = self.rows["variant"].unique().to_pylist()
        meanings = self.rows.filter(pc.field("variant") == ids[0])["meaning"].unique().to_pylist()
        return (
            f"{len(ids):,} ID(s) of {self.analysis} are ambiguous, and match no other spelling: "
            f"{some_of(ids)}. {ids[0]} may or may not be {some_of(meanings)}, and has a PIP of up "
            f"to {self.highest_pip:.2g} under these names. {consequence} "
            + how_to_place(self.analysis)
        )


@dataclass(frozen=True)
class Keying:
    """How the variants of some results are matched. The usual case needs no join at all."""

    database: Database
    links: sa.CTE | None
    both_orders: bool
    by_trait: bool = False
    ambiguities: tuple[Ambiguity, ...] = ()

    @classmethod
    def of(
        cls,
        scope: Scope,
        results: pa.Table,
        build: str | None,
        by_trait: bool = False,
        against_all: bool = False,
    ) -> "Keying":
        """Notes any ambiguous IDs. `against_all`: variants beyond `results` are matched too."""
        both_orders = bool(pc.any(results["has_both_orders"]).as_py())
        if not pc.any(results["has_weak_ids"]).as_py():
            return cls(scope.database, None, both_orders, by_trait)
        ids = integers(results["id"])
        links = variant_links(scope, ids, build)
        unlinked = ambiguous_ids(scope, ids, build, links, against_all)
        names = results["analysis"].take(pc.index_in(unlinked["result_id"], results["id"]))
        ambiguities = tuple(
            Ambiguity(name, unlinked.filter(pc.equal(names, name)))
            for name in sorted(names.unique().to_pylist())
        )
        for one in ambiguities:
            text = one.explained("Each name counts as not analysed where the other is used.")
            note("ambiguous_ids", text, one.analysis)
        return cls(scope.database, links, both_orders, by_trait, ambiguities)

    def candidates(self, ids: Integers, *columns: Expression) -> sa.Select[Any]:
        """`result_id`, `key`, `orientation` and these columns of `candidate`."""
        query = sa.select(candidate.c.result_id, *columns).where(of_results(candidate, ids))
        return self.keyed(query, candidate, candidate.c.result_id)

    def vectors(self, vectors: Integers, floor: float, all_pips: bool = False) -> sa.Subquery:
        """`vector ordinal probability key orientation` of these vectors, from `floor` up.

        A vector is the probabilities of a signal, and has its id, or the PIPs of a result: see
        `pip_vector`. With `all_pips`, those have a row for every candidate, whatever its PIP.
        """
        results, slots = np.divmod(vectors, SLOTS_PER_RESULT)
        of_pips, rows, parts = slots == PIP_SLOT, signal_probability.c, []
        if of_pips.any():
            vector, pip = pip_vector(candidate.c.result_id), candidate.c.pip
            query = sa.select(vector.label("vector"), candidate.c.ordinal, pip.label("probability"))
            query = query.where(
                of_results(candidate, results[of_pips]), sa.true() if all_pips else pip >= floor
            )
            parts.append(self.keyed(query, candidate, candidate.c.result_id))
        if not of_pips.all() or not parts:
            query = sa.select(rows.signal_id.label("vector"), rows.ordinal, rows.probability).where(
                of_results(signal_probability, gaps_filled(results[~of_pips])),
                among(rows.signal_id, vectors[~of_pips]),
                rows.probability >= floor,
            )
            parts.append(self.keyed(query, signal_probability, result_of(rows.signal_id)))
        return sa.union_all(*parts).subquery()

    def same_variant(self, a: sa.FromClause, b: sa.FromClause) -> Expression:
        conditions = [a.c.key == b.c.key]
        if self.both_orders:
            conditions.append(_alleles_match(a.c.orientation, b.c.orientation))
        if self.by_trait:
            conditions.append(a.c.trait == b.c.trait)
        return sa.and_(*conditions)

    def with_keys(self, rows: pa.Table) -> pa.Table:
        """Rows in memory that have a `variant_key`, with their `key`."""
        if self.links is None or not len(rows):
            return with_columns(rows, key=rows["variant_key"])
        query = sa.select(self.links)
        if len(rows) <= _MOST_LISTED_KEYS:
            query = query.where(among(self.links.c.variant_key, integers(rows["variant_key"])))
        linked = looked_up(rows.select(["variant_key"]), self.database.table(query), "variant_key")
        return with_columns(rows, key=pc.coalesce(linked["target"], rows["variant_key"]))

    def resolved(self, keys: Integers) -> Integers:
        """The `key` of stored variant keys."""
        return integers(self.with_keys(pa.table({"variant_key": keys}))["key"])

    def keyed(
        self, query: sa.Select[*tuple[Any, ...]], rows: sa.Table, result_id: Expression
    ) -> sa.Select[Any]:
        """A query of `rows`, with their `key` and `orientation`."""
        source: sa.FromClause = rows
        key: Expression = rows.c.variant_key
        if self.links is not None:
            source = source.outerjoin(self.links, self.links.c.variant_key == key)
            key = sa.func.coalesce(self.links.c.target, key)
        query = query.add_columns(key.label("key"), rows.c.orientation)
        if self.by_trait:
            source = source.join(result, result.c.id == result_id)
            query = query.add_columns(result.c.trait)
        return query.select_from(source)


def pip_vector(result_id: _Column) -> _Column:
    """The id of a result's PIPs. The one signal of a single-causal result has it too."""
    return result_id * SLOTS_PER_RESULT + PIP_SLOT


def gaps_filled(ids: Integers) -> Integers:
    """A whole range of results is quicker to read than most of it. The caller drops the rest."""
    dense = len(ids) and np.ptp(ids) < 2 * len(distinct_numbers(ids))
    return np.arange(ids.min(), ids.max() + 1) if dense else ids


def matching_variants(a: pa.Table, b: pa.Table, *on: str) -> pa.Table:
    """The pairs of rows that agree in the columns `on` and, by `key` and `orientation`, are one
    variant. The other columns get the suffix of their side."""
    keys = (*on, "key")
    pairs = join(suffixed(a, "a", keep=keys), suffixed(b, "b", keep=keys), *keys)
    same = _alleles_match(integers(pairs["orientation_a"]), integers(pairs["orientation_b"]))
    return pairs if same.all() else pairs.filter(same)


def _alleles_match(a: _Column, b: _Column) -> Any:
    """By orientations, in SQL or in memory. An SNV matches with its alleles swapped, unless one
    of the two results holds it in both orders."""
    return ((a < BOTH_ORDERS) & (b < BOTH_ORDERS)) | (a % 2 == b % 2)
