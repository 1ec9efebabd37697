"""The credible sets of some results: read where they are stored, else computed."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from registry.arrays import Booleans, Integers, booleans, floats, integers, with_columns
from registry.errors import RegistryError
from registry.maths.credible_sets import (
    Sets,
    combined,
    joint_sets,
    signal_sets,
    stands_at,
    summarised,
)
from registry.maths.ranking import needed_mass
from registry.model.result_tables import (
    FIRST_REPORTED_SLOT,
    JOINT_TARGETS,
    RANKED_TARGETS,
    SLOTS_PER_RESULT,
    TARGETS,
)
from registry.queries.loading import in_portions, load_results, load_table
from registry.store.database import Database, arrow_schema
from registry.store.expressions import of_results
from registry.store.schema import set_member, stored_set
from registry.thresholds import DEFAULT_LEVEL, RANKED_LEVEL

NEEDS = {
    None: "its files hold marginal PIPs at most, and a sum of those is an expected count, not "
    "coverage. A credible set needs per-signal probabilities, configurations or the tool's own "
    "sets; if exactly one variant could be causal, import it with --model single",
    "single": "that needs PIPs imported with --model single",
    "signal": "that needs per-signal probabilities, such as SuSiE's alpha",
    "conditional": "that needs FINEMAP's .cred files",
    "any": "that needs configurations, or a SuSiE fit with all its variants",
    "all": "that needs configurations, or a SuSiE fit with all its variants",
    "reported": "its files held no sets",
}
# Computed sets lack some of the stored columns, and get them by being combined with this.
NO_SETS = Sets(arrow_schema(stored_set).empty_table(), arrow_schema(set_member).empty_table())


@dataclass(frozen=True)
class SetRequest:
    level: float = DEFAULT_LEVEL
    target: str | None = None  # None: each result's default
    include_ties: bool = False
    all_signals: bool = False
    count: int | None = None

    def __post_init__(self) -> None:
        if not 0 < self.level <= 1:
            raise RegistryError(f"--level is {self.level:g}; give a probability, such as 0.95.")
        if self.target not in (None, *TARGETS):
            raise RegistryError(f"--target is one of {', '.join(TARGETS)}; not '{self.target}'.")


def supports(database: Database, results: pa.Table, target: str | None) -> Booleans:
    """Which results can answer for a target, even if the answer is that they found nothing."""
    if target in JOINT_TARGETS:
        able = booleans(results["joint"].is_valid())
    elif target == "reported":
        ids = integers(results["id"])
        query = sa.select(stored_set.c.result_id).where(
            of_results(stored_set, ids), stored_set.c.target == target
        )
        able = np.isin(ids, integers(database.table(query)["result_id"]))
    else:
        serving = (
            TARGETS if target is None else ("single", target) if target == "signal" else (target,)
        )
        able = booleans(pc.is_in(results["default_target"], pa.array(serving)))
    if target in (None, "signal", "reported"):
        able |= booleans(pc.not_equal(results["status"], "ok"))
    return able


def find_sets(
    database: Database, results: pa.Table, request: SetRequest, members: bool = True
) -> Sets:
    """Summarised sets of the results that support the target. `members` may be left empty."""
    defaults, target = results["default_target"], request.target

    def having(*targets: str) -> Booleans:
        if target is None:
            return booleans(pc.is_in(defaults, pa.array(targets)))
        return (
            supports(database, results, target)
            if target in targets
            else np.zeros(len(results), np.bool_)
        )

    ranked, joint, reported = having(*RANKED_TARGETS), having(*JOINT_TARGETS), having("reported")
    parts = []
    if target == "any" and (lone := booleans(pc.equal(results["joint"], "single"))).any():
        parts.append(_single_as_any(database, results.filter(lone), request.level, members))
        joint &= ~lone
    plain = not (request.include_ties or request.all_signals or request.count is not None)
    stored = ranked & (plain and request.level <= RANKED_LEVEL)
    if request.level == DEFAULT_LEVEL and target != "all":
        stored |= joint & booleans(pc.equal(defaults, "any"))

    ids = integers(results["id"])
    if stored.any():
        parts.append(_stored(database, ids[stored], request.level, False, members))
    if reported.any():
        parts.append(_stored(database, ids[reported], request.level, True, members))
    for portion in in_portions(results.filter(ranked & ~stored), "Ranking"):
        content = load_results(database, portion, request.level)
        found = signal_sets(
            content, _chosen(content.signal, request), request.level, request.include_ties
        )
        parts.append(summarised(found, request.level))
    for portion in in_portions(results.filter(joint & ~stored), "Searching"):
        content = load_results(database, portion)
        found = joint_sets(content, np.arange(len(portion)), target or "any", request.level)
        parts.append(summarised(found, request.level))
    return combined([NO_SETS, *parts])


def _single_as_any(database: Database, results: pa.Table, level: float, members: bool) -> Sets:
    """With one causal variant, the ranked prefix is the smallest set, and needs no search."""
    found = find_sets(database, results, SetRequest(level, "single"), members)
    count = len(found.sets)
    heads = with_columns(
        found.sets,
        target=pa.repeat("any", count),
        signal=pa.nulls(count, pa.int32()),
        ties_left_out=pa.nulls(count, pa.int32()),
    )
    return Sets(heads, found.members)


def _chosen(signals: pa.Table, request: SetRequest) -> pa.Table:
    chosen = booleans(signals["is_default"]) | request.all_signals
    if request.count is not None:
        counts = integers(signals["causal_count"])
        chosen = np.where(counts < 0, chosen, counts == request.count)
    return signals.filter(chosen)


def _stored(database: Database, ids: Integers, level: float, reported: bool, members: bool) -> Sets:
    is_reported = stored_set.c.target == "reported"
    sets = load_table(database, "stored_set", ids, is_reported if reported else ~is_reported)
    if reported:
        sets = sets.filter(stands_at(floats(sets["level"]), integers(sets["result_id"]), level))
    final = reported or level == DEFAULT_LEVEL
    if final and not members:
        return Sets(sets, NO_SETS.members)
    slot = set_member.c.set_id % SLOTS_PER_RESULT
    inside = sa.func.coalesce(set_member.c.mass_before, 0) < needed_mass(level)
    own = slot >= FIRST_REPORTED_SLOT if reported else sa.and_(slot < FIRST_REPORTED_SLOT, inside)
    rows = load_table(database, "set_member", ids, own)
    if reported:
        rows = rows.filter(pc.is_in(rows["set_id"], sets["id"]))
    return Sets(sets, rows) if final else summarised(Sets(sets, rows), level)
