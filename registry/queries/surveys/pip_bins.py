"""Variants counted by PIP. One in overlapping windows counts once, at its highest PIP."""

from itertools import pairwise, product

import numpy as np
import pyarrow as pa
import sqlalchemy as sa

from registry.arrays import best_rows, booleans, equal_pairs, factorise, floats, integers
from registry.model.identity import BOTH_ORDERS, exact_order
from registry.queries.comparing.pairing import Pair, Side
from registry.queries.scope import Region
from registry.queries.variant_matching import Keying
from registry.store.database import Database
from registry.store.expressions import Expression, among, of_results
from registry.store.schema import candidate, result

HIGH_PIPS = {"pip_above_50": 0.5, "pip_above_90": 0.9, "pip_above_95": 0.95}
# Each bin holds its upper edge, so that the last two add up to `pip_above_50`.
PIP_EDGES = (0, 0.01, 0.1, 0.5, 0.9, 1)
PIP_BINS = tuple(f"{low}-{high}" for low, high in pairwise(PIP_EDGES))
_ABSENT, _NO_PIP = len(PIP_BINS), len(PIP_BINS) + 1


def high_pip_counts(
    database: Database, results: pa.Table, versions: int, region: Region | None
) -> dict[str, list[int]]:
    """For each of HIGH_PIPS, how many variants of each `version_row` pass it."""
    ids = integers(results["id"])
    query = sa.select(*candidate.c["result_id", "variant_key", "orientation", "pip"]).where(
        of_results(candidate, ids), candidate.c.pip > min(HIGH_PIPS.values())
    )
    high = database.table(query.where(region.holds(candidate)) if region else query)
    owner, rows = equal_pairs(ids, integers(high["result_id"]))
    place, high = results.select(["version_row", "own_trait"]).take(owner), high.take(rows)
    exact = pa.array(exact_order(integers(high["orientation"])))
    variant, first = factorise(*place.columns, high["variant_key"], exact)
    pip, version = floats(high["pip"]), integers(place["version_row"])[first]
    highest = pip[best_rows(variant, len(first), pip)]
    return {
        name: np.bincount(version[highest > floor], minlength=versions).tolist()
        for name, floor in HIGH_PIPS.items()
    }


def pip_bins(pair: Pair) -> pa.Table:
    """`analysis_a analysis_b pip_a pip_b variants`: a row for each pair of classes, in order.

    The classes are PIP_BINS, `not_analysed` (`not_listed` for an analysis that lists only set
    members) and, where there are such variants, `no_pip`.
    """
    sides = (pair.a, pair.b)
    a, b = (_distinct_variants(pair.keying, side, pair.region) for side in sides)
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
    if not counts[:_ABSENT, :_ABSENT].any() and not pair.narrowed:
        raise pair.nothing_in_common()
    shown = (range(_NO_PIP + bool(own[_NO_PIP].any())) for own in (counts, counts.T))
    cells = np.array([cell for cell in product(*shown) if cell != (_ABSENT, _ABSENT)]).T
    return pa.table(
        {
            "analysis_a": pa.repeat(pair.a.version.name, cells.shape[1]),
            "analysis_b": pa.repeat(pair.b.version.name, cells.shape[1]),
            "pip_a": _class_names(pair.a).take(cells[0]),
            "pip_b": _class_names(pair.b).take(cells[1]),
            "variants": counts[cells[0], cells[1]],
        }
    )


def _distinct_variants(keying: Keying, side: Side, region: Region | None) -> sa.Subquery:
    listed = keying.candidates(side.ids, *candidate.c["pip", "chrom", "pos"]).subquery()
    is_wanted = sa.true() if side.wanted.all() else among(result.c.id, side.ids[side.wanted])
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
