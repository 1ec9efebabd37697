"""The one statement behind `overlaps`: pairs of sets that share a member, and sums over each."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from registry.arrays import Integers, booleans, column, integers, is_among, with_columns
from registry.queries.surveys.set_pool import SetPool
from registry.queries.variant_matching import NEGLIGIBLE
from registry.store.expressions import Expression, among, real, result_of
from registry.store.schema import candidate, signal

# Bayes factors are summed relative to their signal's highest. Those under e to the minus this are
# left out, so that no product underflows.
_LOG_RANGE = 300.0
# Shared variants reach this far down only if Bayes factors and probabilities contradict each other.
_LEAST_SUM = float(np.exp(50 - _LOG_RANGE))


def overlapping_pairs(pool: SetPool, seeds: SetPool | None) -> pa.Table:
    """`set_a set_b n_shared`, each pair once, with `set_a` among the `seeds` if these are given.

    For two signals, also sums over all the variants that both list: `similarity clpp mass_a
    mass_b`, and the arguments of `hypotheses` if any Bayes factors are proper.
    """
    whole = pool.wholly_ranked
    members = _multipliable(pool.members(all_ranked=bool(len(whole))))
    # As a CTE it is read once for both sides.
    b = members.subquery() if seeds else members.cte()
    a = _multipliable(seeds.members(all_ranked=bool(len(whole)))).subquery() if seeds else b.alias()
    once = a.c.set_id < b.c.set_id
    if seeds:
        once = sa.or_(once, ~among(result_of(b.c.set_id), integers(seeds.results["id"])))
    shared = sa.func.count(sa.case((sa.and_(a.c.inside, b.c.inside), 1)))
    # Where both signals are wholly ranked, this join gives their sums, and spares a second.
    early = _sums(a, b) if len(whole) else {}
    pairs = (
        sa.select(a.c.set_id.label("set_a"), b.c.set_id.label("set_b"), shared.label("n_shared"))
        .add_columns(*(real(value).label(f"ranked_{name}") for name, value in early.items()))
        .join_from(a, b, sa.and_(pool.keying.same_variant(a, b), once))
        .group_by(a.c.set_id, b.c.set_id)
        .having(shared > 0, result_of(a.c.set_id) != result_of(b.c.set_id))
        .cte("pairs")
    )
    signals = integers(pool.sets["id"].filter(pool.sets["listed"].is_valid()))
    parts = []
    if len(rest := signals[~is_among(signals, whole)]):
        lacking = sa.or_(among(pairs.c.set_a, rest), among(pairs.c.set_b, rest))
        parts.append(_signal_sums(pool, pairs).where(lacking if len(whole) else sa.true()))
    if len(partial := _partial_signals(pool)):
        parts += [_mass_on_candidates(pool, pairs, side, partial) for side in "ab"]
    query = sa.select(pairs)
    for part in map(sa.Select.subquery, parts):
        same = sa.and_(part.c.set_a == pairs.c.set_a, part.c.set_b == pairs.c.set_b)
        query = query.add_columns(*list(part.c)[2:]).outerjoin_from(pairs, part, same)
    found = pool.keying.database.table(query)
    both = is_among(integers(found["set_a"]), whole) & is_among(integers(found["set_b"]), whole)
    sums = {
        name: pc.if_else(both, column(found, f"ranked_{name}"), column(found, name))
        for name in _sums(a, b)
    }
    return with_columns(found.drop_columns([f"ranked_{name}" for name in early]), **sums)


def _multipliable(rows: sa.Subquery) -> sa.Select[Any]:
    """With 0 for a negligible probability. That is quicker to test before a join than after."""
    given = rows.c.probability
    floored = real(sa.case((given >= NEGLIGIBLE, given), else_=0)).label("probability")
    return sa.select(*(floored if own is given else own for own in rows.c))


def _sums(a: sa.FromClause, b: sa.FromClause) -> dict[str, Expression]:
    product = a.c.probability * b.c.probability
    return {"similarity": sa.func.sum(sa.func.sqrt(product)), "clpp": sa.func.sum(product)}


def _signal_sums(pool: SetPool, pairs: sa.CTE) -> sa.Select[Any]:
    with_bayes_factors = bool(pc.any(pool.sets["proper_bf"]).as_py())
    sides = (_scaled(pool) if with_bayes_factors else pool.shares() for _ in "ab")
    a, b = (_multipliable(rows).subquery() for rows in sides)
    sums = _sums(a, b)
    sums |= {"mass_a": sa.func.sum(a.c.probability), "mass_b": sa.func.sum(b.c.probability)}
    if with_bayes_factors:
        top_a, top_b = sa.func.max(a.c.top), sa.func.max(b.c.top)
        sums |= {
            "log_a": top_a + _log_sum(a.c.scaled, _LEAST_SUM),
            "log_b": top_b + _log_sum(b.c.scaled, _LEAST_SUM),
            "log_both": top_a + top_b + _log_sum(a.c.scaled * b.c.scaled, 0),
        }
    return (
        sa.select(pairs.c.set_a, pairs.c.set_b, *(real(v).label(name) for name, v in sums.items()))
        .join_from(pairs, a, a.c.set_id == pairs.c.set_a)
        .join(b, sa.and_(b.c.set_id == pairs.c.set_b, pool.keying.same_variant(a, b)))
        .group_by(pairs.c.set_a, pairs.c.set_b)
    )


def _scaled(pool: SetPool) -> sa.Subquery:
    """`SetPool.shares`, with each proper Bayes factor as exp(`top`) x `scaled`."""
    rows, again = pool.shares(), pool.shares()
    proper = sa.select(signal.c.id).where(pool.owns(signal), signal.c.proper_bf)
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


def _partial_signals(pool: SetPool) -> Integers:
    """The sets behind which there is no row for each of the result's candidates, though these are
    known: what a partner has on the candidates cannot be read off the pair."""
    rows = np.searchsorted(integers(pool.results["id"]), integers(pool.sets["result_id"]))
    fewer = integers(pool.sets["listed"]) < integers(pool.results["listed"])[rows]
    return integers(pool.sets["id"])[fewer & ~booleans(pool.results["members_only"])[rows]]


def _mass_on_candidates(
    pool: SetPool, pairs: sa.CTE, side: str, partial: Integers
) -> sa.Select[Any]:
    own_set, other_set = (pairs.c.set_a, pairs.c.set_b)[:: 1 if side == "a" else -1]
    own, other = pool.shares(), pool.candidates(candidate.c.result_id).subquery()
    listed = sa.and_(
        other.c.result_id == result_of(other_set), pool.keying.same_variant(own, other)
    )
    mass = sa.func.sum(own.c.probability).label(f"mass_on_candidates_{side}")
    return (
        sa.select(pairs.c.set_a, pairs.c.set_b, mass)
        .join_from(pairs, own, own.c.set_id == own_set)
        .join(other, listed)
        .where(among(other_set, partial))
        .group_by(pairs.c.set_a, pairs.c.set_b)
    )
