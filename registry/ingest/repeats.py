"""Signals and sets that repeat another, in one result or in overlapping windows."""

from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from registry.arrays import (
    Booleans,
    Integers,
    booleans,
    column,
    first_equal,
    floats,
    group_extremes,
    groups_of,
    integers,
    repeated_rows,
    rows_in,
    starts_of,
    with_columns,
)
from registry.ingest.flags import with_flags
from registry.ingest.signals import DUPLICATE, IN_OTHER_WINDOW, Signals
from registry.maths.ranking import shortest_prefixes
from registry.model.identity import MAX_POSITION, group_digests
from registry.model.result_tables import SLOTS_PER_RESULT, ResultTables
from registry.thresholds import DEFAULT_LEVEL

_NO_IDS = np.zeros(0, np.int64)


def repeated_signals(signals: Signals) -> Booleans:
    """The kept signals whose 95% set is that of an earlier one, which is susieR's own rule."""
    table, repeated = signals.table, np.zeros(len(signals.table), np.bool_)
    kept = booleans(table["is_default"]) & booleans(pc.equal(table["target"], "signal"))
    owner, kept = integers(table["result_id"]), kept & (floats(table["mass"]) > 0)
    if np.diff(owner[kept]).all():
        return repeated
    offsets = starts_of(signals.probabilities, "signal_id", integers(table["id"]))
    chosen = np.flatnonzero(kept & (np.bincount(owner, kept)[owner] > 1))
    rows, offsets = rows_in(offsets[chosen], offsets[chosen + 1])
    probability = floats(signals.probabilities["probability"])[rows]
    sets = shortest_prefixes(probability, offsets, DEFAULT_LEVEL)
    digests = group_digests(
        _distinct_keys(signals.probabilities.take(rows[sets.rows])), sets.offsets
    )
    repeated[chosen[repeated_rows(first_equal(pa.array(owner[chosen]), pa.array(digests)))]] = True
    return repeated


def repeated_reported_sets(tables: ResultTables) -> Integers:
    """The ids of reported sets with the members and level of an earlier one of their result."""
    sets = tables.stored_set
    sets = sets.filter(pc.and_(pc.equal(sets["target"], "reported"), pc.greater(sets["size"], 0)))
    if np.diff(integers(sets["result_id"])).all():
        return _NO_IDS
    members, offsets = _members(tables, sets)
    digests = pa.array(group_digests(_distinct_keys(members), offsets))
    return integers(sets["id"])[
        repeated_rows(first_equal(sets["result_id"], sets["level"], digests))
    ]


def discarding(rows: pa.Table, ids: Integers, reason: str) -> pa.Table:
    """Rows of `signal` or `stored_set`, with those of these ids no longer counted."""
    if not len(ids) or not len(rows):
        return rows
    chosen = np.isin(integers(rows["id"]), ids)
    changed = {"discarded": pc.if_else(chosen, reason, column(rows, "discarded", pa.string()))}
    if "usable" in rows.column_names:
        changed["usable"] = booleans(rows["usable"]) & ~chosen
    if reason == DUPLICATE:
        changed["is_default"] = booleans(rows["is_default"]) & ~chosen
    return with_columns(rows, **changed)


def repeated_in_windows(
    results: pa.Table, parts: Callable[[], Iterable[ResultTables]], stored: Integers = _NO_IDS
) -> Integers:
    """The ids of the sets that another result of one analysis and trait has found too.

    Two sets are one if they have the same lead or the same members, unless their z or beta shows
    other data. Results with all the same candidates are separate fits, not windows. As in
    PolyFun, the set that is counted is the one nearest the middle of its window, unless
    the other is of a result that is `stored` already.
    """
    if not len(overlapping := _overlapping(results)):
        return _NO_IDS
    found = [sets for part in parts() if (sets := _described_sets(part, overlapping))]
    if not found:
        return _NO_IDS
    sets = pa.concat_tables(found)
    sets = with_columns(sets, is_new=~np.isin(integers(sets["result_id"]), stored))
    sets = sets.sort_by([(name, "ascending") for name in ("is_new", "off_centre", "locus", "id")])
    result, repeated = integers(sets["result_id"]), np.zeros(len(sets), np.bool_)
    for same in (["lead", "lead_effect"], ["members", "largest_effect"]):
        first = first_equal(*sets.select(["trait", *same]).columns)
        same_region = booleans(pc.equal(sets["candidates"], sets["candidates"].take(first)))
        repeated |= (result != result[first]) & ~same_region
    return np.sort(integers(sets["id"])[repeated])


def flagged_windows(results: pa.Table, repeated: Integers) -> pa.Table:
    """Rows of `result`, flagged where they have one of these sets."""
    if not len(repeated):
        return results
    chosen = np.isin(integers(results["id"]), repeated // SLOTS_PER_RESULT)
    return with_columns(results, flags=with_flags(results["flags"], {"repeated_in_window": chosen}))


def counted_once(tables: ResultTables, repeated: Integers) -> ResultTables:
    """A repeat is still part of its own fit, and so of its PIPs; it is only no longer counted."""
    return replace(
        tables,
        result=flagged_windows(tables.result, repeated),
        signal=discarding(tables.signal, repeated, IN_OTHER_WINDOW),
        stored_set=discarding(tables.stored_set, repeated, IN_OTHER_WINDOW),
    )


def _overlapping(results: pa.Table) -> Integers:
    """The ids of the results of each trait and chromosome in which two may overlap."""
    group = first_equal(results["trait"], results["chrom"])
    start, end = integers(results["start_pos"], 0), integers(results["end_pos"], MAX_POSITION)
    order = np.lexsort((start, group))
    before, after = order[:-1], order[1:]
    meets = (group[before] == group[after]) & (start[after] <= end[before])
    return integers(results["id"])[np.isin(group, group[after[meets]])]


def _described_sets(tables: ResultTables, result_ids: Integers) -> pa.Table | None:
    if not len(sets := tables.stored_set):
        return None
    counted = booleans(sets["is_default"]) & booleans(sets["usable"]) & (integers(sets["size"]) > 0)
    if not len(sets := sets.filter(counted & np.isin(integers(sets["result_id"]), result_ids))):
        return None
    members, offsets = _members(tables, sets)
    owner, leads = integers(sets["result_id"]), offsets[:-1]
    rows = tables.candidate_rows(owner[groups_of(offsets)], integers(members["ordinal"]))
    z, beta = (column(tables.candidate, name).take(rows) for name in ("z", "beta"))
    effect = np.abs(np.nan_to_num(floats(pc.coalesce(z, beta))))
    result = tables.result.take(tables.result_rows(owner))
    middle = (floats(result["start_pos"]) + floats(result["end_pos"])) / 2
    keys = integers(members["variant_key"])
    digests, whole_locus = group_digests(keys, offsets), booleans(column(sets, "signal").is_null())
    return pa.table(
        {
            "id": integers(sets["id"]),
            "result_id": owner,
            "locus": result["locus"],
            "trait": result["trait"],
            "candidates": pc.if_else(result["members_only"], None, result["candidate_digest"]),
            "off_centre": np.nan_to_num(np.abs(floats(members["pos"])[leads] - middle)),
            # A set for a whole locus may hold further signals, so its lead says too little.
            "lead": np.where(whole_locus, digests, keys[leads]),
            "lead_effect": effect[leads],
            "members": digests,
            "largest_effect": group_extremes(np.fmax, effect, offsets),
        }
    )


def _members(tables: ResultTables, sets: pa.Table) -> tuple[pa.Table, Integers]:
    """The members of these sets, without the rows that run on past a set, and their offsets."""
    starts = np.searchsorted(integers(tables.set_member["set_id"]), integers(sets["id"]))
    rows, offsets = rows_in(starts, starts + integers(sets["size"]))
    return tables.set_member.select(["ordinal", "variant_key", "pos"]).take(rows), offsets


def _distinct_keys(variants: pa.Table) -> Integers:
    """Within a result. Ordinals count from 0, which adds nothing to a digest."""
    return integers(variants["ordinal"]) + 1
