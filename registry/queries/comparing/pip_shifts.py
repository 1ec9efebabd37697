"""Lining up the PIPs of two analyses, each variant once.

Only variants that reach the floor on one side are fetched, so the cost follows the answer.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from registry.arrays import booleans, floats, integers, with_columns
from registry.joins import (
    aggregated,
    first_per,
    join,
    looked_up,
    numbered,
    stacked,
    suffixed,
    swapped,
)
from registry.model.identity import exact_order
from registry.queries.comparing.mismatches import note_unlike_builds, nothing_in_common
from registry.queries.comparing.pairing import Pair
from registry.queries.comparing.variant_values import KeyTest, listed_variants
from registry.queries.finding_sets import SetRequest, find_sets
from registry.queries.pip_choice import PipChoice
from registry.queries.variant_matching import matching_variants
from registry.store.expressions import default_members, of_results
from registry.store.schema import set_member, stored_set

field = pc.field


def pip_shifts(pair: Pair, request: SetRequest, pips: PipChoice, chosen: KeyTest) -> pa.Table:
    """`key`, and for each side the columns of `listed_variants`, `value` and `in_set`.

    Where a side lacks the variant, it has only a `result`: the one that would have held it.
    """
    a, b = listed_variants(pair, [pair.a, pair.b], chosen, pips.pip())
    a, b = _marked(pair, request, a), _marked(pair.swapped, request, b)
    matches = matching_variants(a, b, *pair.match_on)
    meetings = _meetings(pair, matches, a)
    only_a = _unmatched(pair, a, matches, meetings)
    only_b = swapped(_unmatched(pair.swapped, b, swapped(matches), swapped(meetings)))

    # Where windows overlap, a variant is given once, by the results that share most variants.
    if _has_copies(a) or _has_copies(b):
        matches = looked_up(matches, meetings, "result_a", "result_b")
        order = ("-candidates_shared", "result_a", "ordinal_a", "result_b", "ordinal_b")
        matches = first_per(matches, ["copy_a", "copy_b"], *order)
    rows = stacked([matches, only_a, only_b])
    return with_columns(rows, value_a=rows["pip_a"], value_b=rows["pip_b"])


def _marked(pair: Pair, request: SetRequest, rows: pa.Table) -> pa.Table:
    """`listed_variants` of side a, with `in_set`, and a number `copy` that is the same for the
    rows that are one variant in overlapping windows of one trait."""
    members = _members(pair, request)
    members = with_columns(members, in_set=pa.repeat(True, len(members)))
    rows = numbered(looked_up(rows, members, "result", "ordinal"), "copy")
    if len(rows["key"].unique()) == len(rows):
        return rows
    traits = pa.table({"result": pair.a.ids, "trait": pair.a.results["trait"].fill_null("")})
    variants = looked_up(rows.select(["result", "key", "copy"]), traits, "result")
    variants = with_columns(variants, alleles=exact_order(integers(rows["orientation"])))
    same = ("trait", "key", "alleles")
    copies = looked_up(variants, aggregated(variants, same, copy=("copy", "min")), *same)
    return with_columns(rows, copy=copies["copy"])


def _has_copies(variants: pa.Table) -> bool:
    return bool((integers(variants["copy"]) != np.arange(len(variants))).any())


def _members(pair: Pair, request: SetRequest) -> pa.Table:
    """`result ordinal` of the members of a's usable sets."""
    if request == SetRequest():
        stored = sa.select(stored_set.c.result_id.label("result"), set_member.c.ordinal)
        ours = (of_results(table, pair.a.ids) for table in (stored_set, set_member))
        return pair.database.table(stored.select_from(default_members()).where(*ours))
    found = find_sets(pair.database, pair.a.results, request)
    usable = found.sets.filter(found.sets["usable"])
    usable = pa.table({"set_id": usable["id"], "result": usable["result_id"]})
    return join(found.members.select(["set_id", "ordinal"]), usable, "set_id").drop_columns(
        "set_id"
    )


def _meetings(pair: Pair, matches: pa.Table, a: pa.Table) -> pa.Table:
    """As `Pair.meetings`, but two results that are seen to meet only each other, and to do so
    well, get no count. That spares the usual case a join of all the candidates."""
    seen = aggregated(matches, ["result_a", "result_b"], matched=("key", "count"))
    for side in ("result_a", "result_b"):
        partners = aggregated(seen, [side], **{f"partners_of_{side}": ("matched", "count")})
        seen = looked_up(seen, partners, side)
    fetched = aggregated(suffixed(a, "a", "result", "key"), ["result_a"], n=("key_a", "count"))
    sure = looked_up(seen, fetched, "result_a").filter(
        (field("partners_of_result_a") == 1)
        & (field("partners_of_result_b") == 1)
        & (field("matched") * 4 > field("n"))
    )
    sure_a, sure_b = integers(sure["result_a"]), integers(sure["result_b"])
    open_a, open_b = np.setdiff1d(pair.a.ids, sure_a), np.setdiff1d(pair.b.ids, sure_b)
    uncounted = with_columns(
        sure.select(["result_a", "result_b"]), candidates_shared=pa.nulls(len(sure), pa.int64())
    )
    counted = [
        pair.meetings(ids_a, ids_b)
        for ids_a, ids_b in ((open_a, pair.b.ids), (sure_a, open_b))
        if len(ids_a) and len(ids_b)
    ]
    meetings = stacked([uncounted, *counted])
    if not len(meetings) and not pair.narrowed:
        raise nothing_in_common(pair)
    note_unlike_builds(pair, meetings)
    return meetings


def _unmatched(pair: Pair, a: pa.Table, matches: pa.Table, meetings: pa.Table) -> pa.Table:
    """The variants of a that b lacks, each once. Its `result_b` is the one that spans the variant,
    else the one that shares most variants with `result_a`."""
    alone = a.filter(pc.invert(pc.is_in(a["copy"], matches["copy_a"])))
    alone = suffixed(alone, "a", keep=["key"])
    windows = looked_up(meetings, pair.b.described("b", "start_pos", "end_pos"), "result_b")
    rows = join(alone, windows, "result_a", how="left outer")
    pos = floats(rows["pos_a"])
    rows = with_columns(
        rows,
        spans=(floats(rows["start_pos_b"]) <= pos) & (pos <= floats(rows["end_pos_b"])),
        # A pair that was not counted shares at least one.
        weight=integers(rows["candidates_shared"], 1) * booleans(rows["result_b"].is_valid()),
    )
    rows = first_per(rows, ["result_a", "ordinal_a"], "-spans", "-weight", "result_b")
    rows = first_per(rows, ["copy_a"], "-weight", "result_a", "ordinal_a")
    return rows.select([*alone.column_names, "result_b"])
