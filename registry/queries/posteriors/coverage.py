"""`coverage`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from registry.arrays import Integers, floats
from registry.maths.posteriors import Posteriors
from registry.model.identity import names
from registry.queries.posteriors.joint_results import holding, placed
from registry.queries.scope import Scope
from registry.queries.sets import BASES

_PROBABILITIES = ("p_any", "p_any_low", "p_any_high", "p_all", "expected_causal")
_COLUMNS = pa.schema(
    [
        ("result_id", pa.int64()),
        ("size", pa.int64()),
        *((name, pa.float64()) for name in _PROBABILITIES),
        ("basis", pa.string()),
        ("members", pa.list_(pa.string())),
    ]
)


def set_coverage(scope: Scope, results: pa.Table, ids: Sequence[str]) -> pa.Table:
    """A row for each result that lists all these variants."""
    rows = [_covered(*held) for held in holding(scope, results, ids)]
    return placed(results, pa.Table.from_pylist(rows, _COLUMNS))


def _covered(posteriors: Posteriors, row: int, named: Integers) -> dict[str, Any]:
    tables, members = posteriors.tables, np.unique(named)
    variants = tables.candidate.take(posteriors.candidates[row] + members)
    pips, complete = floats(variants["pip"]), not variants["pip"].null_count
    covered = {
        "result_id": tables.result["id"][row].as_py(),
        "size": len(members),
        "expected_causal": pips.sum() if complete else None,
        "members": names(variants).to_pylist(),
    }
    if joint := posteriors.joint(row):
        p_any = joint.p_any(members)
        return covered | {
            "p_any": p_any,
            "p_any_low": p_any,
            "p_any_high": min(1, p_any + joint.unlisted_mass),
            "p_all": joint.p_all(members),
            "basis": BASES[tables.result["joint"][row].as_py()],
        }
    return covered | {
        "p_any_low": np.nan_to_num(pips).max(),
        "p_any_high": min(1, pips.sum()) if complete else 1,
        "basis": "marginal PIPs, which give bounds only",
    }
