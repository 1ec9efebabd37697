"""Candidates and signals under the key on which analyses join, in SQL and in memory."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from registry.arrays import Booleans, Integers, equal_pairs, integers
from registry.model.identity import BOTH_ORDERS, mixed
from registry.model.result_tables import PIP_SLOT, SLOTS_PER_RESULT
from registry.queries.links import variant_links
from registry.queries.scope import Scope
from registry.store.database import Database
from registry.store.expressions import Expression, among, of_results, result_of
from registry.store.schema import candidate, result, signal, signal_probability

# A signal's probabilities below this cannot move a sum by 1e-9, even under a square root, and
# leaving them out keeps products from underflowing, which PostgreSQL treats as an error.
NEGLIGIBLE = 1e-24
_MOST_LISTED_KEYS = 20_000


@dataclass(frozen=True)
class Keying:
    """How the variants of some results are matched. The usual case needs no join at all."""

    database: Database
    links: sa.CTE | None
    both_orders: bool
    by_trait: bool = False

    @classmethod
    def of(
        cls, scope: Scope, results: pa.Table, build: str | None, by_trait: bool = False
    ) -> "Keying":
        weak = pc.any(results["has_weak_ids"]).as_py()
        links = variant_links(scope, integers(results["id"]), build) if weak else None
        return cls(
            scope.database, links, bool(pc.any(results["has_both_orders"]).as_py()), by_trait
        )

    def candidates(self, ids: Integers, *columns: Expression) -> sa.Select[Any]:
        """`result_id`, `key`, `orientation` and these columns of `candidate`."""
        query = sa.select(candidate.c.result_id, *columns).where(of_results(candidate, ids))
        return self.keyed(query, candidate, candidate.c.result_id)

    def shares(
        self, ids: Integers, *columns: Expression, all_signals: bool = False
    ) -> sa.Select[Any]:
        """`layer` (a signal id), `key`, `orientation` and these `signal_probability` columns."""
        rows = signal_probability
        query = sa.select(rows.c.signal_id.label("layer"), *columns).where(of_results(rows, ids))
        if not all_signals:
            kept = sa.select(signal.c.id).where(of_results(signal, ids), signal.c.is_default)
            query = query.where(rows.c.signal_id.in_(kept))
        return self.keyed(query, rows, result_of(rows.c.signal_id))

    def layers(
        self, ids: Integers, floor: float | None = None, all_signals: bool = False
    ) -> sa.Subquery:
        """All vectors of probabilities: `layer`, `ordinal`, `probability`, `key`, `orientation`.

        A result's PIPs are the layer of PIP_SLOT, which is also the signal of a single result.
        Without a `floor` that layer holds every candidate.
        """
        layer = (candidate.c.result_id * SLOTS_PER_RESULT + PIP_SLOT).label("layer")
        pips = sa.select(layer, candidate.c.ordinal, candidate.c.pip.label("probability")).where(
            of_results(candidate, ids), *([] if floor is None else [candidate.c.pip >= floor])
        )
        rows = signal_probability.c
        shares = self.shares(ids, rows.ordinal, rows.probability, all_signals=all_signals)
        return sa.union_all(
            self.keyed(pips, candidate, candidate.c.result_id),
            shares.where(rows.probability >= (NEGLIGIBLE if floor is None else floor)),
        ).subquery()

    def same_variant(self, a: sa.FromClause, b: sa.FromClause) -> Expression:
        """As `matching_rows`."""
        conditions = [a.c.key == b.c.key]
        if self.both_orders:
            either_order = sa.and_(a.c.orientation < BOTH_ORDERS, b.c.orientation < BOTH_ORDERS)
            conditions.append(sa.or_(either_order, a.c.orientation % 2 == b.c.orientation % 2))
        if self.by_trait:
            conditions.append(a.c.trait == b.c.trait)
        return sa.and_(*conditions)

    def resolved(self, keys: Integers) -> Integers:
        """The `key` of stored variant keys."""
        if self.links is None or not len(keys):
            return keys
        query = sa.select(self.links)
        if len(keys) <= _MOST_LISTED_KEYS:
            query = query.where(among(self.links.c.variant_key, keys))
        links = self.database.table(query)
        rows, link = equal_pairs(keys, integers(links["variant_key"]))
        keys = keys.copy()
        keys[rows] = integers(links["target"])[link]
        return keys

    def keyed(self, query: sa.Select[Any], rows: sa.Table, result_id: Expression) -> sa.Select[Any]:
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


@dataclass(frozen=True)
class Keys:
    """Variants in memory, each within a group such as a pair of sets."""

    group: Integers
    key: Integers
    orientation: Integers


def matching_rows(a: Keys, b: Keys) -> tuple[Integers, Integers]:
    """Pairs of rows that are one variant in one group. A swapped SNV matches, unless one of the
    results holds both orders."""
    hashes = (
        (mixed(one.group.astype(np.uint64)) ^ one.key.view(np.uint64)).view(np.int64)
        for one in (a, b)
    )
    left, right = equal_pairs(*hashes)
    first, second = a.orientation[left], b.orientation[right]
    same: Booleans = (a.key[left] == b.key[right]) & (
        (np.maximum(first, second) < BOTH_ORDERS) | (first % 2 == second % 2)
    )
    return left[same], right[same]


def find_pairs(wanted: tuple[Integers, Integers], known: tuple[Integers, Integers]) -> Integers:
    """The row of `known` that holds each wanted pair of numbers; -1 if none does."""
    left, right = matching_rows(*(Keys(a, b, np.zeros_like(a)) for a, b in (wanted, known)))
    rows = np.full(len(wanted[0]), -1)
    rows[left] = right
    return rows
