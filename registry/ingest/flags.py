"""Doubts about a result that is stored all the same."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from registry.arrays import Booleans, Floats, booleans, column, floats, group_extremes, integers
from registry.ingest.candidates import Candidates
from registry.ingest.configurations import Listed
from registry.ingest.description import having
from registry.model.records import Batch
from registry.thresholds import MIN_PURITY, SUM_FLAG_TOLERANCE, SUM_TOLERANCE


def sum_misses(signal: pa.Table, count: int) -> tuple[Floats, Floats]:
    """Per result, how far its lightest and its heaviest signal are from summing to 1."""
    whole = signal.filter(pc.not_equal(signal["target"], "conditional"))
    miss = floats(whole["mass"]) + np.nan_to_num(floats(column(whole, "null_mass"))) - 1
    offsets = np.searchsorted(integers(whole["result_id"]), np.arange(count + 1))
    return group_extremes(np.fmin, miss, offsets), group_extremes(np.fmax, miss, offsets)


def quality_flags(
    batch: Batch,
    candidates: Candidates,
    signal: pa.Table,
    listed: Listed,
    status: pa.Array,
    misses: tuple[Floats, Floats],
) -> pa.Array:
    count, sets, given = len(batch.results), batch.reported_sets, batch.configurations
    # A format that lists only set members is expected to fall short.
    short = np.where(booleans(column(batch.results, "members_only", pa.bool_())), 0, misses[0])
    lowest, highest = np.fmin(short, listed.mass - 1), np.fmax(misses[1], listed.mass - 1)
    impure = pc.and_(signal["is_default"], pc.less(column(signal, "purity"), MIN_PURITY))
    normalised = having(count, given["result"], column(given, "probability").is_null())
    of_set = integers(column(batch.reported_members, "set", pa.int32()))
    partial = floats(column(sets, "stated_size")) > np.bincount(of_set, minlength=len(sets))
    raised = {
        "incomplete_mass": lowest < -SUM_TOLERANCE,
        "sum_off": (lowest >= -SUM_TOLERANCE) & (np.fmax(-lowest, highest) > SUM_FLAG_TOLERANCE),
        "low_purity": having(count, signal["result_id"], impure)
        | having(count, sets["result"], pc.less(column(sets, "purity"), MIN_PURITY)),
        "members_missing": having(count, sets["result"], pa.array(partial)),
        "not_converged": booleans(pc.equal(status, "not_converged")),
        "approximate": normalised & ~listed.exhaustive,
        **candidates.flags,
    }
    return with_flags(column(batch.results, "flags", pa.string()), raised)


def with_flags(flags: pa.Array, raised: dict[str, Booleans]) -> pa.Array:
    """Add each flag to the results that it is raised for."""
    for name, chosen in raised.items():
        if chosen.any():
            chosen = chosen & ~booleans(pc.match_substring(flags, name))
            longer = pc.coalesce(pc.binary_join_element_wise(flags, name, ","), name)
            flags = pc.if_else(chosen, longer, flags)
    return flags
