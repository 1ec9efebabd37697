"""The one statement behind `overlaps`: pairs of sets that share a member, and sums over each."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from registry.arrays import Integers, column, integers, is_among, with_columns
from registry.queries.comparing.shared_sums import pair_sums, with_roots
from registry.queries.surveys.stored_sets import StoredSets
from registry.store.expressions import Expression, among, real, result_of
from registry.store.schema import candidate, signal

# Bayes factors are summed relative to their signal's highest. Those under e to the minus this are
# left out, so that no product underflows.
_LOG_RANGE = 300.0
# Shared variants reach this far down only if Bayes factors and probabilities contradict each other.
_LEAST_SUM = float(np.exp(50 - _LOG_RANGE))


def overlapping_pairs(sets: StoredSets, seeds: StoredSets | None) -> pa.Table:
    """`set_a set_b n_shared`, each pair once, with `set_a` among the `seeds` if these are given.

    For two signals, also sums over all the variants that both list: `similarity clpp shared_mass_a
    shared_mass_b candidates_shared`, and the arguments of `hypotheses` where there are any.
    """
    pairs = _sharing_members(sets, seeds)
    whole, parts = sets.wholly_ranked, []
    signals = integers(sets.sets["set"].filter(sets.sets["signal_listed"].is_valid()))
    if len(rest := signals[~is_among(signals, whole)]):
        lacking = sa.or_(among(pairs.c.set_a, rest), among(pairs.c.set_b, rest))
        parts.append(_signal_sums(sets, pairs).where(lacking if len(whole) else sa.true()))
    if len(sets.partial_sets):
        parts.append(_mass_on_candidates(sets, pairs, pairs.c.set_a, pairs.c.set_b, "a"))
        parts.append(_mass_on_candidates(sets, pairs, pairs.c.set_b, pairs.c.set_a, "b"))
    if len(partial := np.intersect1d(sets.partial_sets, signals)):
        parts.append(_candidates_shared(sets, pairs, partial))
    query = sa.select(pairs)
    for part in map(sa.Select.subquery, parts):
        same = sa.and_(part.c.set_a == pairs.c.set_a, part.c.set_b == pairs.c.set_b)
        query = query.add_columns(*list(part.c)[2:]).outerjoin_from(pairs, part, same)
    found = sets.keying.database.table(query)

    def first_of(*names: str) -> pa.ChunkedArray:
        return pc.coalesce(*(column(found, name).cast(pa.float64()) for name in names))

    ranked = is_among(integers(found["set_a"]), whole) & is_among(integers(found["set_b"]), whole)
    logs = [name for name in found.column_names if name.startswith("log_")]
    return with_columns(
        found.select(["set_a", "set_b", "n_shared", *logs]),
        **{
            name: pc.if_else(ranked, column(found, f"ranked_{name}"), column(found, name))
            for name in ("similarity", "clpp")
        },
        shared_mass_a=first_of("mass_on_candidates_a", "mass_a"),
        shared_mass_b=first_of("mass_on_candidates_b", "mass_b"),
        candidates_shared=first_of("candidates_shared", "variants"),
    )


def _sharing_members(sets: StoredSets, seeds: StoredSets | None) -> sa.CTE:
    """Where both signals are wholly ranked, this join also gives their sums and spares a second."""
    with_sums = bool(len(sets.wholly_ranked))
    members = with_roots(sets.members(all_ranked=with_sums))
    # As a CTE it is read once for both sides.
    b = members.subquery() if seeds else members.cte()
    a = with_roots(seeds.members(all_ranked=with_sums)).subquery() if seeds else b.alias()
    once = a.c.set_id < b.c.set_id
    if seeds:
        once = sa.or_(once, ~among(result_of(b.c.set_id), seeds.ids))
    shared = sa.func.count(sa.case((sa.and_(a.c.inside, b.c.inside), 1)))
    sums = [pair_sums(a, b)[n].label(f"ranked_{n}") for n in ("similarity", "clpp") if with_sums]
    return (
        sa.select(a.c.set_id.label("set_a"), b.c.set_id.label("set_b"), shared.label("n_shared"))
        .add_columns(*sums)
        .join_from(a, b, sa.and_(sets.keying.same_variant(a, b), once))
        .group_by(a.c.set_id, b.c.set_id)
        .having(shared > 0, result_of(a.c.set_id) != result_of(b.c.set_id))
        .cte("pairs")
    )


def _signal_sums(sets: StoredSets, pairs: sa.CTE) -> sa.Select[Any]:
    with_bayes_factors = bool(pc.any(sets.sets["proper_bf"]).as_py())
    sides = (_scaled(sets) if with_bayes_factors else sets.probabilities() for _ in "ab")
    a, b = (with_roots(rows).subquery() for rows in sides)
    sums = pair_sums(a, b)
    if with_bayes_factors:
        top_a, top_b = sa.func.max(a.c.top), sa.func.max(b.c.top)
        sums |= {
            "log_a": real(top_a + _log_sum(a.c.scaled, _LEAST_SUM)),
            "log_b": real(top_b + _log_sum(b.c.scaled, _LEAST_SUM)),
            "log_both": real(top_a + top_b + _log_sum(a.c.scaled * b.c.scaled, 0)),
        }
    return (
        sa.select(pairs.c.set_a, pairs.c.set_b, *(sum_.label(name) for name, sum_ in sums.items()))
        .join_from(pairs, a, a.c.set_id == pairs.c.set_a)
        .join(b, sa.and_(b.c.set_id == pairs.c.set_b, sets.keying.same_variant(a, b)))
        .group_by(pairs.c.set_a, pairs.c.set_b)
    )


def _scaled(sets: StoredSets) -> sa.Subquery:
    """`StoredSets.probabilities`, with each proper Bayes factor as exp(`top`) x `scaled`."""
    rows, again = sets.probabilities(), sets.probabilities()
    proper = sa.select(signal.c.id).where(sets.owns(signal), signal.c.proper_bf)
    tops = sa.select(again.c.set_id, sa.func.max(again.c.log_bf).label("top"))
    top = tops.where(again.c.set_id.in_(proper)).group_by(again.c.set_id).subquery()
    below = rows.c.log_bf - top.c.top
    scaled = sa.case((below > -_LOG_RANGE, sa.func.exp(below)), else_=0)
    return (
        sa.select(rows, top.c.top, real(scaled).label("scaled"))
        .outerjoin_from(rows, top, top.c.set_id == rows.c.set_id)
        .subquery()
    )


def _log_sum(values: Expression, least: float) -> Expression:
    total = sa.func.sum(values)
    return real(sa.case((total > least, sa.func.ln(total))))


def _mass_on_candidates(
    sets: StoredSets, pairs: sa.CTE, signal_id: Expression, partner: Expression, side: str
) -> sa.Select[Any]:
    """For a signal with a partial `partner`: its mass on the candidates of that one's result."""
    rows, listed = sets.probabilities(), sets.candidates(candidate.c.result_id).subquery()
    mass = sa.func.sum(rows.c.probability).label(f"mass_on_candidates_{side}")
    return (
        sa.select(pairs.c.set_a, pairs.c.set_b, mass)
        .join_from(pairs, rows, rows.c.set_id == signal_id)
        .join(
            listed,
            (listed.c.result_id == result_of(partner)) & sets.keying.same_variant(rows, listed),
        )
        .where(among(partner, sets.partial_sets))
        .group_by(pairs.c.set_a, pairs.c.set_b)
    )


def _candidates_shared(
    sets: StoredSets, pairs: sa.CTE, partial: Integers
) -> sa.Select[*tuple[Any, ...]]:
    """For pairs with one of these signals: how many candidates their results share."""
    a, b = (sets.candidates(candidate.c.result_id).subquery() for _ in "ab")
    return (
        sa.select(pairs.c.set_a, pairs.c.set_b, sa.func.count().label("candidates_shared"))
        .join_from(pairs, a, a.c.result_id == result_of(pairs.c.set_a))
        .join(b, (b.c.result_id == result_of(pairs.c.set_b)) & sets.keying.same_variant(a, b))
        .where(among(pairs.c.set_a, partial) | among(pairs.c.set_b, partial))
        .group_by(pairs.c.set_a, pairs.c.set_b)
    )
