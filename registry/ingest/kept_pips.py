"""PIPs over the kept signals only, which mean the same for every tool."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from registry.arrays import Booleans, Floats, booleans, column, floats, group_sums, integers
from registry.ingest.candidates import Candidates
from registry.ingest.description import having
from registry.ingest.signals import Signals
from registry.model.result_tables import PIP_SLOT, SLOTS_PER_RESULT
from registry.thresholds import SUM_TOLERANCE

# PIPs that sum to this much more than all stored signals must count an effect that is not stored.
_UNEXPLAINED_EFFECTS = 0.5


def kept_pips(
    candidates: Candidates, signals: Signals, pip: Floats, default_target: pa.Array
) -> Floats:
    """NaN in a result whose signals do not give it for every variant: unlisted is not 0.

    Migration 0002 computes the same for stored results.
    """
    count, owner, table = len(default_target), candidates.origin.owners, signals.table
    kept = booleans(table["is_default"]) & booleans(pc.not_equal(table["target"], "conditional"))
    miss = floats(table["mass"]) + np.nan_to_num(floats(column(table, "null_mass"))) - 1
    partial = having(count, table["result_id"], kept & (miss < -SUM_TOLERANCE))
    of_pips = having(
        count, table["result_id"], integers(table["id"]) % SLOTS_PER_RESULT == PIP_SLOT
    )
    if of_pips.all():
        return pip
    stated = floats(column(candidates.table, "pip_kept"))
    by_signals = booleans(pc.is_in(default_target, pa.array(["single", "signal"])))
    if partial.any():
        unnamed = np.bincount(signals.candidate, minlength=len(owner)) == 0
        by_signals &= ~partial | (group_sums(owner, unnamed | ~np.isnan(stated), count) == 0)
    computed = signals.pips(kept, len(owner))
    return np.select([of_pips[owner], by_signals[owner]], [pip, computed], stated)


def counts_discarded(
    results: pa.Table, signals: Signals, pip_sum: Floats, joint: pa.Array
) -> Booleans:
    """Whether the tool's PIPs count every effect that was fitted, as SuShiE's `pip_all` does."""
    table = signals.table
    explained = group_sums(integers(table["result_id"]), floats(table["mass"]), len(results))
    shown = booleans(pc.equal(joint, "effects")) & (pip_sum > explained + _UNEXPLAINED_EFFECTS)
    return booleans(column(results, "pip_counts_discarded", pa.bool_())) | shown
