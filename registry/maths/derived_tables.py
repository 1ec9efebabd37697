"""Derived signals as rows of `signal`, `signal_probability`, `stored_set` and `set_member`."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from registry.arrays import Booleans, booleans, integers, sorted_by, with_columns
from registry.maths.credible_sets import as_stored, signal_sets
from registry.maths.derived_signals import derive_signals
from registry.maths.posteriors import Posteriors
from registry.model.result_tables import FIRST_DERIVED_SLOT, SLOTS_PER_RESULT, ResultTables
from registry.thresholds import RANKED_LEVEL


def has_derived_signals(results: pa.Table) -> Booleans:
    """Results with configurations, though none of their groups may be heavy enough to keep.
    Under a single-causal model the one signal is stored already."""
    single = booleans(pc.equal(results["default_target"], "single"))
    return booleans(pc.equal(results["joint"], "configurations")) & ~single


def derived_rows(tables: ResultTables, is_default: Booleans) -> dict[str, pa.Table]:
    """The rows to add, by table; none if nothing is derived. `is_default` is for each result."""
    posteriors, signals, found = Posteriors(tables), [], []
    result_ids, sizes = integers(tables.result["id"]), np.diff(posteriors.candidates)
    for row in np.flatnonzero(has_derived_signals(tables.result)).tolist():
        for index, signal in enumerate(derive_signals(*posteriors.configurations(row), sizes[row])):
            found.append(signal)
            signals.append(
                {
                    "id": result_ids[row] * SLOTS_PER_RESULT + FIRST_DERIVED_SLOT + index,
                    "result_id": result_ids[row],
                    "number": np.int32(index + 1),
                    "target": "signal",
                    "derived": True,
                    "is_default": is_default[row],
                    "mass": signal.probability.sum(),
                    "listed": np.int32(len(signal.variants)),
                    "proper_bf": False,
                }
            )
    if not signals:
        return {}
    heads = pa.Table.from_pylist(signals)
    owners = heads.select(["id", "result_id"]).take(
        np.repeat(np.arange(len(heads)), integers(heads["listed"]))
    )
    ordinals = np.concatenate([signal.variants for signal in found])
    variants = tables.candidate.select(["ordinal", "variant_key", "orientation"])
    probabilities = with_columns(
        variants.take(tables.candidate_rows(integers(owners["result_id"]), ordinals)),
        signal_id=owners["id"],
        probability=np.concatenate([signal.probability for signal in found]),
    )
    probabilities = sorted_by(probabilities, "signal_id", "ordinal")
    derived = replace(tables, signal=heads, signal_probability=probabilities)
    sets = as_stored(signal_sets(derived, heads, RANKED_LEVEL, include_ties=False))
    return {
        "signal": heads,
        "signal_probability": probabilities,
        "stored_set": sets.sets,
        "set_member": sets.members,
    }
