"""Variants counted by PIP. One in overlapping windows counts once, at its highest PIP."""

from itertools import pairwise, product

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from registry.arrays import Integers, booleans, factorise, integers, with_columns
from registry.joins import aggregated, join
from registry.model.choices import PipKind
from registry.model.identity import BOTH_ORDERS, exact_order
from registry.queries.comparing.mismatches import note_unlike_builds, nothing_in_common
from registry.queries.comparing.pairing import Pair, Side
from registry.queries.comparing.samples import Samples
from registry.queries.listings import require_pips
from registry.queries.pip_choice import PipChoice, choose_pips
from registry.queries.scope import Region, Scope
from registry.store.database import Database
from registry.store.expressions import Expression, among, of_results
from registry.store.schema import candidate, result
from registry.store.versions import Version
from registry.thresholds import LEVEL_TOLERANCE

HIGH_PIPS = {"pip_above_50": 0.5, "pip_above_90": 0.9, "pip_above_95": 0.95}
# Each bin holds its upper edge, so that the last two add up to `pip_above_50`.
PIP_EDGES = (0, 0.01, 0.1, 0.5, 0.9, 1)
PIP_BINS = tuple(f"{low}-{high}" for low, high in pairwise(PIP_EDGES))
_ABSENT, _NO_PIP = len(PIP_BINS), len(PIP_BINS) + 1


def high_pip_counts(
    database: Database, results: pa.Table, pips: PipChoice, region: Region | None
) -> pa.Table:
    """For each `version_row`, how many variants pass each of HIGH_PIPS."""
    query = sa.select(
        candidate.c.result_id.label("id"),
        *candidate.c["variant_key", "orientation"],
        _counted_pip(pips).label("pip"),
    ).where(of_results(candidate, integers(results["id"])), pips.pip() > min(HIGH_PIPS.values()))
    high = database.table(query.where(region.holds(candidate)) if region else query)
    high = join(high, results.select(["id", "version_row", "own_trait"]), "id")
    high = with_columns(high, alleles=exact_order(integers(high["orientation"])))
    variant = ["version_row", "own_trait", "variant_key", "alleles"]
    highest = aggregated(high, variant, pip=("pip", "max"))
    passes = {name: pc.greater(highest["pip"], floor) for name, floor in HIGH_PIPS.items()}
    counts = {name: (name, "sum") for name in HIGH_PIPS}
    return aggregated(with_columns(highest, **passes), ["version_row"], **counts)


def pip_bins(scope: Scope, a: Version, b: Version, pip: PipKind | None = None) -> pa.Table:
    """`analysis_a analysis_b pip_a pip_b variants pip_kind_a pip_kind_b`: a row for each pair of
    classes, in order.

    The classes are PIP_BINS, `not_analysed` (`not_listed` for an analysis that lists only set
    members) and, where there are such variants, `no_pip`.
    """
    pair = Pair.of(scope, a, b)
    require_pips(pair.a.results)
    require_pips(pair.b.results)
    pips = choose_pips(pair.a.results, pair.b.results, pip=pip)
    counts = _counts(pair, pips)
    if not counts[:_ABSENT, :_ABSENT].any() and not pair.narrowed:
        raise nothing_in_common(pair)
    if counts[:_ABSENT, :_ABSENT].sum() < min(counts[_ABSENT].sum(), counts[:, _ABSENT].sum()):
        note_unlike_builds(pair, pair.meetings(pair.a.ids, pair.b.ids))
    Samples(scope.database, [a, b]).note_dependence([(a, b)])
    shown = (range(_NO_PIP + bool(table[_NO_PIP].any())) for table in (counts, counts.T))
    class_a, class_b = np.array([c for c in product(*shown) if c != (_ABSENT, _ABSENT)]).T

    def kind(side: Side) -> pa.Array:
        kinds = ",".join(sorted(pips.kinds(side.results).unique().drop_null().to_pylist()))
        return pa.repeat(pa.scalar(kinds or None, pa.string()), len(class_a))

    return pa.table(
        {
            "analysis_a": pa.repeat(a.name, len(class_a)),
            "analysis_b": pa.repeat(b.name, len(class_b)),
            "pip_a": _class_names(pair.a).take(class_a),
            "pip_b": _class_names(pair.b).take(class_b),
            "variants": counts[class_a, class_b],
            "pip_kind_a": kind(pair.a),
            "pip_kind_b": kind(pair.b),
        }
    )


def _counted_pip(pips: PipChoice) -> Expression:
    """A kept PIP is computed, so it must pass an edge by more than the error of that. Otherwise two
    variants that split one signal evenly would both count as above a half."""
    return pips.pip() - LEVEL_TOLERANCE if pips.kept else pips.pip()


def _counts(pair: Pair, pips: PipChoice) -> Integers:
    """The variants by their class in a (rows) and in b (columns)."""
    a, b = _distinct_variants(pair, pips), _distinct_variants(pair.swapped, pips)
    classes = (
        sa.select(_class_of(a).label("a"), _class_of(b).label("b"))
        .select_from(a.join(b, pair.keying.same_variant(a, b), full=True))
        .where(sa.or_(a.c.wanted == 1, b.c.wanted == 1))
        .subquery()
    )
    found = pair.database.table(
        sa.select(classes, sa.func.count().label("variants")).group_by(*classes.c)
    )
    counts = np.zeros((_NO_PIP + 1, _NO_PIP + 1), np.int64)
    counts[integers(found["a"]), integers(found["b"])] = integers(found["variants"])
    return counts


def _distinct_variants(pair: Pair, pips: PipChoice) -> sa.Subquery:
    side, region, wanted = pair.a, pair.region, booleans(pair.a.results["wanted"])
    columns = (_counted_pip(pips).label("pip"), candidate.c.chrom, candidate.c.pos)
    listed = pair.keying.candidates(side.ids, *columns).subquery()
    is_wanted = sa.true() if wanted.all() else among(result.c.id, side.ids[wanted])
    if region:
        is_wanted = sa.and_(is_wanted, region.holds(listed))
    exact = sa.case((listed.c.orientation >= BOTH_ORDERS, listed.c.orientation), else_=0)
    values: dict[str, Expression] = {
        "orientation": listed.c.orientation,
        "pip": listed.c.pip,
        "wanted": sa.case((is_wanted, 1), else_=0),
    }
    query = sa.select(listed.c.key, result.c.trait).join_from(
        listed, result, result.c.id == listed.c.result_id
    )
    if _may_repeat_variants(side.results):
        values = {name: sa.func.max(value) for name, value in values.items()}
        query = query.group_by(listed.c.key, result.c.trait, exact)
    return query.add_columns(*(value.label(name) for name, value in values.items())).subquery()


def _may_repeat_variants(results: pa.Table) -> bool:
    """Windows mostly lie apart, and then grouping, which is most of the work, is not needed."""
    if results["start_pos"].null_count or booleans(results["has_weak_ids"]).any():
        return True
    windows = results.sort_by([("chrom", "ascending"), ("start_pos", "ascending")])
    touching = integers(windows["start_pos"])[1:] <= integers(windows["end_pos"])[:-1]
    return bool((touching & (np.diff(factorise(windows["chrom"])[0]) == 0)).any())


def _class_of(rows: sa.Subquery) -> Expression:
    return sa.case(
        (rows.c.key.is_(None), _ABSENT),
        (rows.c.pip.is_(None), _NO_PIP),
        *((rows.c.pip <= edge, index) for index, edge in enumerate(PIP_EDGES[1:-1])),
        else_=len(PIP_BINS) - 1,
    )


def _class_names(side: Side) -> pa.Array:
    partial = any(side.results["members_only"].to_pylist())
    return pa.array([*PIP_BINS, "not_listed" if partial else "not_analysed", "no_pip"])
