"""`sets`."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from registry.arrays import booleans, equal_pairs, integers, listed, rows_in, take_known
from registry.errors import RegistryError
from registry.maths.credible_sets import MEMBER_SEPARATOR, set_flags
from registry.model.choices import Names
from registry.notes import note
from registry.queries.finding_sets import NEEDS, SetRequest, find_sets, supports
from registry.queries.scope import Scope, flattened
from registry.store.database import Database
from registry.thresholds import DEFAULT_LEVEL

BASES = {
    "single": "single-causal PIPs",
    "effects": "reported signals, as independent effects",
    "configurations": "listed configurations",
}
_PLACE = ("analysis", "ancestry", "locus", "trait")
_SUMMARY = (
    *("signal", "target", "level", "size", "coverage", "reached", "expected_causal", "p_any"),
    *("minimal", "lead", "span_bp", "ties_left_out", "purity", "causal_count"),
)


def sets(
    scope: Scope,
    *analyses: Names,
    level: float = DEFAULT_LEVEL,
    target: str | None = None,
    members: bool = False,
    include_ties: bool = False,
    all_signals: bool = False,
    count: int | None = None,
) -> pa.Table:
    """Credible sets of the named analyses, or of all. With `members`, a row per member.

    `coverage` is the probability that was reached of the event that `target` names.
    `expected_causal` is the members' PIP sum, and is not a coverage.
    """
    request = SetRequest(level, target, include_ties, all_signals, count)
    database = scope.database
    results = scope.results(scope.versions(*analyses))
    check_support(database, results, target, refuse=bool(flattened(analyses)))
    found = find_sets(database, results, request, members)
    if count is not None and not found.sets["causal_count"].drop_null():
        raise RegistryError(f"No .cred file for {count} causal variants is stored here.")
    result_rows, set_rows = equal_pairs(integers(results["id"]), integers(found.sets["result_id"]))
    place, summary = results.select([*_PLACE, "joint"]).take(result_rows), found.sets.take(set_rows)
    columns = {name: place[name] for name in _PLACE} | {name: summary[name] for name in _SUMMARY}
    if members:
        offsets = found.offsets
        rows, spans = rows_in(offsets[set_rows], offsets[set_rows + 1])
        heads = pa.table(columns).select([*_PLACE, "signal", "target", "level", "size", "coverage"])
        heads = heads.append_column("flags", set_flags(summary))
        heads, own = (
            heads.take(np.repeat(np.arange(len(heads)), np.diff(spans))),
            found.members.take(rows),
        )
        return pa.table(
            {name: heads[name] for name in heads.column_names}
            | {name: own[name] for name in ("rank", "variant", "pos", "probability", "pip")}
        )
    basis = take_known(
        pa.array(list(BASES.values())), integers(pc.index_in(place["joint"], pa.array(list(BASES))))
    )
    names = pc.split_pattern(summary["members"], MEMBER_SEPARATOR)
    if (empty := integers(summary["size"]) == 0).any():
        names = pc.if_else(
            empty, listed(pa.array([], pa.string()), np.zeros(len(empty) + 1, np.int64)), names
        )
    return pa.table({**columns, "basis": basis, "flags": set_flags(summary), "members": names})


def check_support(database: Database, results: pa.Table, target: str | None, refuse: bool) -> None:
    """Refuse an analysis that has no such sets anywhere; warn of one that lacks them in places."""
    able = supports(database, results, target)
    for name in results["analysis"].filter(~able).unique().to_pylist():
        own = booleans(pc.equal(results["analysis"], name))
        what = f"`{target}` sets" if target else "credible sets"
        if not able[own].any() and (refuse or not able.any()):
            raise RegistryError(f"{name} has no {what}: {NEEDS[target]}.")
        note(
            "doubt",
            f"{name} has no {what} at {(own & ~able).sum():,} of {own.sum():,} loci: "
            f"{NEEDS[target]}.",
        )
