"""Sums over the variants that two analyses share. The database does this, the heaviest step."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from registry.arrays import Integers, integers, with_columns
from registry.joins import ordered, swapped
from registry.model.result_tables import PIP_SLOT, SLOTS_PER_RESULT
from registry.queries.comparing.pairing import Pair
from registry.queries.genome_stretches import genome_stretches
from registry.queries.variant_matching import NEGLIGIBLE, pip_vector
from registry.store.expressions import Expression, real

_VARIANTS_AT_ONCE = 3_000_000


@dataclass(frozen=True)
class SharedSums:
    """A vector is the probabilities of one signal, or the PIPs of one result.

    `rows` has a row for each two vectors that share a variant: `vector_a vector_b result_a
    result_b`, whether they are PIPs (`is_pips_a is_pips_b`), `variants`, and `pair_sums`.
    """

    rows: pa.Table

    @property
    def swapped(self) -> "SharedSums":
        return SharedSums(swapped(self.rows))

    @property
    def meetings(self) -> pa.Table:
        """As `Pair.meetings`."""
        found = self.rows.filter(pc.field("is_pips_a") & pc.field("is_pips_b"))
        found = found.rename_columns({"variants": "candidates_shared"})
        return found.select(["result_a", "result_b", "candidates_shared"])

    @property
    def on_candidates(self) -> pa.Table:
        """`vector_a result_b mass_a variants`: what lies on the candidates of each result of b."""
        return self.rows.filter(pc.field("is_pips_b")).select(
            ["vector_a", "result_b", "mass_a", "variants"]
        )


def shared_sums(pair: Pair, signals_a: Integers, signals_b: Integers) -> SharedSums:
    """For these signals and the PIPs of every result, a stretch of genome at a time."""
    results = pa.concat_tables([pair.a.results, pair.b.results])
    parts = []
    for stretch in genome_stretches(pair.keying, results, _VARIANTS_AT_ONCE):
        here = integers(stretch["id"])
        a = _vectors(pair, pair.a.ids[np.isin(pair.a.ids, here)], signals_a)
        b = _vectors(pair, pair.b.ids[np.isin(pair.b.ids, here)], signals_b)
        query = (
            sa.select(a.c.vector.label("vector_a"), b.c.vector.label("vector_b"))
            .add_columns(*(total.label(name) for name, total in pair_sums(a, b).items()))
            .join_from(a, b, pair.keying.same_variant(a, b))
            .group_by(a.c.vector, b.c.vector)
        )
        parts.append(pair.database.table(query))
    rows = ordered(pa.concat_tables(parts), "vector_a", "vector_b")
    result_a, slot_a = np.divmod(integers(rows["vector_a"]), SLOTS_PER_RESULT)
    result_b, slot_b = np.divmod(integers(rows["vector_b"]), SLOTS_PER_RESULT)
    return SharedSums(
        with_columns(
            rows,
            result_a=result_a,
            result_b=result_b,
            is_pips_a=slot_a == PIP_SLOT,
            is_pips_b=slot_b == PIP_SLOT,
        )
    )


def with_roots(rows: sa.Subquery) -> sa.Select[Any]:
    """With each probability `floored` to 0 if it is negligible, and the `root` of that. They are
    taken before the join, which repeats each row once for every vector of the other side."""
    floored = real(sa.case((rows.c.probability >= NEGLIGIBLE, rows.c.probability), else_=0))
    return sa.select(rows, floored.label("floored"), real(sa.func.sqrt(floored)).label("root"))


def pair_sums(a: sa.FromClause, b: sa.FromClause) -> dict[str, Expression]:
    """Over the joined rows of two `with_roots`: how many variants they share, the mass of each
    side on those, `similarity`, the sum of sqrt(a x b), and `clpp`, the sum of a x b."""
    return {
        "variants": sa.func.count(),
        "mass_a": real(sa.func.sum(a.c.probability)),
        "mass_b": real(sa.func.sum(b.c.probability)),
        "similarity": real(sa.func.sum(a.c.root * b.c.root)),
        "clpp": real(sa.func.sum(a.c.floored * b.c.floored)),
    }


def _vectors(pair: Pair, ids: Integers, signal_ids: Integers) -> sa.Subquery:
    signal_ids = signal_ids[np.isin(signal_ids // SLOTS_PER_RESULT, ids)]
    vectors = np.append(pip_vector(ids), signal_ids)
    return with_roots(pair.keying.vectors(vectors, NEGLIGIBLE, all_pips=True)).subquery()
