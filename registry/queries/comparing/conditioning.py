"""Signals' sets among only the candidates that both analyses considered."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from registry.arrays import floats, integers, offsets_of, sorted_by, with_columns
from registry.joins import aggregated, join, looked_up, suffixed
from registry.maths.ranking import needed_mass, shortest_prefixes
from registry.queries.comparing.signal_pairs import BothSets
from registry.queries.variant_matching import NEGLIGIBLE, gaps_filled, pip_vector
from registry.store.expressions import of_results, result_of, variant_name
from registry.store.schema import candidate

# With less mass than this on shared candidates, what was left out as negligible would matter.
_LEAST_MASS = NEGLIGIBLE**0.75
# Signals with at least this much mass left are fetched together, under one floor.
_AMPLE_MASS = 0.25
_ROWS_AT_ONCE = 3_600_000


def sets_on_shared(both: BothSets, rows: pa.Table, named: bool) -> tuple[pa.Table, pa.Table]:
    """The set of each row's signal of a, given that its variant is a candidate of `result_b`.

    `rows` are some of `SignalPairs.rows`, with a `row` that rises. Returns the sets, as `row size
    coverage reached`, and their members in order, as `row ordinal probability`. With `named`, which
    is slower, members also have `variant variant_key orientation pos`.
    """
    level = both.request.level
    rows = rows.select(["row", "set_a", "result_a", "result_b", "shared_mass_a", "divisor_a"])
    rows = rows.filter((pc.field("divisor_a") > _LEAST_MASS) & pc.field("result_b").is_valid())
    rows = looked_up(rows, suffixed(both.a.sets, "a", "set", "vector", "listed"), "set_a")

    # As in `shortest_prefixes`: what lies under this floor cannot be a member.
    spare = floats(rows["shared_mass_a"]) - level * floats(rows["divisor_a"])
    rows = with_columns(rows, floor=np.maximum(spare / floats(rows["listed_a"]) / 2, NEGLIGIBLE))
    ample = (floats(rows["divisor_a"]) >= _AMPLE_MASS) & (spare > 0)
    count = integers(rows["listed_a"])[ample].sum() // _ROWS_AT_ONCE + 1
    portions = np.array_split(np.flatnonzero(ample), count)
    portions += [] if ample.all() else [np.flatnonzero(~ample)]
    found = pa.concat_tables(_shared_probabilities(both, rows.take(p), named) for p in portions)

    found = sorted_by(found, "row", "ordinal")
    probability = floats(found["probability"]) / floats(found["divisor_a"])
    offsets = offsets_of(integers(found["row"]), integers(rows["row"]).max(initial=0) + 1)
    prefixes = shortest_prefixes(probability, offsets, level, both.request.include_ties)
    members = with_columns(found, probability=probability).take(prefixes.rows)
    sets = aggregated(members, ["row"], size=("ordinal", "count"), coverage=("probability", "sum"))
    sets = looked_up(rows.select(["row"]), sets, "row")
    coverage = np.nan_to_num(floats(sets["coverage"]))
    sets = with_columns(
        sets,
        size=sets["size"].fill_null(0).cast(pa.int32()),
        coverage=np.minimum(coverage, 1),
        reached=coverage >= needed_mass(level),
    )
    return sets, members


def _shared_probabilities(both: BothSets, rows: pa.Table, named: bool) -> pa.Table:
    """For each row, its signal's probabilities on the candidates of `result_b`."""
    keying, vectors = both.pair.keying, integers(rows["vector_a"])
    ids = gaps_filled(integers(rows["result_a"]))
    vectors = (
        pip_vector(ids) if (vectors == pip_vector(integers(rows["result_a"]))).all() else vectors
    )
    a = keying.vectors(vectors, float(floats(rows["floor"]).min(initial=1)))
    b = keying.candidates(gaps_filled(integers(rows["result_b"]))).subquery()
    query = sa.select(
        a.c.vector.label("vector_a"), b.c.result_id.label("result_b"), a.c.ordinal, a.c.probability
    ).join_from(a, b, keying.same_variant(a, b))
    if named:
        listed = (candidate.c.result_id == result_of(a.c.vector)) & (
            candidate.c.ordinal == a.c.ordinal
        )
        query = query.join(candidate, listed).where(of_results(candidate, ids))
        query = query.add_columns(
            variant_name().label("variant"), *candidate.c["variant_key", "orientation", "pos"]
        )
    wanted = rows.select(["row", "vector_a", "result_b", "divisor_a"])
    return join(both.pair.database.table(query), wanted, "vector_a", "result_b")
