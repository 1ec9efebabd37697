"""Which signals and sets answer for a result, and those sets: stored ones, else computed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from registry.arrays import Booleans, booleans, floats, integers, only_where, with_columns
from registry.errors import RegistryError
from registry.maths.credible_sets import (
    Sets,
    combined,
    joint_sets,
    signal_sets,
    stands_at,
    summarised,
)
from registry.maths.derived_tables import has_derived_signals
from registry.maths.ranking import needed_mass
from registry.model.result_tables import JOINT_TARGETS, RANKED_TARGETS, SLOTS_PER_RESULT, TARGETS
from registry.notes import note
from registry.phrases import option
from registry.queries.sample_sources import COMBINED_METHOD
from registry.store.database import Database, arrow_schema
from registry.store.expressions import Expression, of_results
from registry.store.loading import in_portions, load_results, load_table
from registry.store.schema import set_member, signal, stored_set
from registry.store.versions import Version
from registry.thresholds import DEFAULT_LEVEL, RANKED_LEVEL

NEEDS = {
    None: "its files hold marginal PIPs at most, and a sum of those is an expected count, not "
    "coverage. A credible set needs per-signal probabilities, configurations or the tool's own "
    f"sets; if exactly one variant could be causal, import it with {option('model', 'single')}. "
    "If the rows of each locus are its credible set, import it with "
    f"{option('columns', {'set': 'locus'})}",
    "single": f"that needs PIPs imported with {option('model', 'single')}",
    "signal": "that needs per-signal probabilities, such as SuSiE's alpha, or configurations",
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
    all_signals: bool = False  # also discarded signals, other counts and other reported levels
    count: int | None = None
    derived: bool = False  # signals derived from configurations take the place of a tool's own

    def __post_init__(self) -> None:
        if not 0 < self.level <= 1:
            raise RegistryError(
                f"{option('level')} is {self.level:g}; give a probability, such as 0.95."
            )
        if self.target not in (None, *TARGETS):
            raise RegistryError(
                f"{option('target')} is one of {', '.join(TARGETS)}; not '{self.target}'."
            )


def common_request(
    request: SetRequest, versions: Sequence[Version], results: pa.Table
) -> SetRequest:
    """The request under which these versions' results, all in one table, give sets of one kind.

    A re-weighting has derived signals only, so beside one every result with configurations gives
    its derived signals too. Otherwise a result that has only an `any` set asks that of the others.
    """
    reweighted = [v for v in versions if v.parents and v.labels["method"] != COMBINED_METHOD]
    open_choice = request.target in (None, "signal") and request.count is None
    if reweighted and open_choice and has_derived_signals(results).any():
        with_own = results.filter(has_derived_signals(results))["analysis"].unique().to_pylist()
        parents = [v.name for v in versions if v not in reweighted and v.name in with_own]
        if parents:
            note(
                "derived_signals",
                "A re-weighting has only signals derived from its configurations, so those are "
                f"used for {' and '.join(dict.fromkeys(parents))} too. They are numbered apart "
                "from the tool's own signals.",
                *dict.fromkeys(parents),
            )
        return replace(request, derived=True)
    with_sets = results.filter(results["default_target"].is_valid())
    if request.target is None and _default_is(with_sets, "any").any():
        return request if with_sets["joint"].null_count else replace(request, target="any")
    return request


def supports(database: Database, results: pa.Table, target: str | None) -> Booleans:
    """Which results can answer for a target, even if the answer is that they found nothing."""
    if target == "reported":
        ids = integers(results["id"])
        query = sa.select(stored_set.c.result_id).where(
            of_results(stored_set, ids), stored_set.c.target == target
        )
        able = np.isin(ids, integers(database.table(query)["result_id"]))
    else:
        able = booleans(chosen_targets(results, SetRequest(target=target)).is_valid())
    if target in (None, "signal", "reported"):
        able |= booleans(pc.not_equal(results["status"], "ok"))
    return able


def chosen_targets(results: pa.Table, request: SetRequest) -> pa.Array:
    """The target of each result's sets; null where it can have none. Whether a tool reported sets
    beside its signals is not known here, so every result is taken to answer for `reported`."""
    target, defaults = request.target, results["default_target"]
    if target in JOINT_TARGETS:
        return only_where(booleans(results["joint"].is_valid()), pa.repeat(target, len(results)))
    if target == "reported":
        return pa.repeat(target, len(results))
    if target is not None:
        serving = ("single", target) if target == "signal" else (target,)
        defaults = only_where(_default_is(results, *serving), defaults)
    return pc.if_else(_asked_for_derived(results, request), "signal", defaults)


def chosen_signals(results: pa.Table, request: SetRequest) -> Expression:
    """For a row of `signal`: it is one of these results' signals that the request asks for."""
    own: Expression = signal.c.is_default
    if request.all_signals:
        own = sa.or_(own, ~signal.c.derived)
    if request.count is not None:
        count = signal.c.causal_count
        own = sa.or_(sa.and_(count.is_(None), own), count == request.count)
    return _own_or_derived(signal, results, request, own)


def chosen_sets(results: pa.Table, request: SetRequest) -> Expression:
    """For a row of `stored_set`: it is of these results, and of the kind that the request asks
    for. It is summarised at 0.95, and reported sets of every level pass; see `stands_at`."""
    targets, ids = chosen_targets(results, request), integers(results["id"])
    as_reported = booleans(pc.equal(targets, "reported"))
    as_stored = booleans(pc.equal(targets, results["default_target"])) & ~as_reported
    as_stored |= _asked_for_derived(results, request)
    is_reported = stored_set.c.target == "reported"
    own = sa.and_(~is_reported, sa.or_(stored_set.c.is_default, ~stored_set.c.derived))
    return sa.or_(
        sa.and_(of_results(stored_set, ids[as_reported]), is_reported),
        _own_or_derived(stored_set, results.filter(as_stored), request, own),
    )


def _own_or_derived(
    table: sa.Table, results: pa.Table, request: SetRequest, own: Expression
) -> Expression:
    ids, derived = integers(results["id"]), _asked_for_derived(results, request)
    return sa.or_(
        sa.and_(of_results(table, ids[~derived]), own),
        sa.and_(of_results(table, ids[derived]), table.c.derived),
    )


def _asked_for_derived(results: pa.Table, request: SetRequest) -> Booleans:
    """The results that give their derived signals, whatever their default is."""
    asked = np.full(len(results), request.derived and request.target in (None, "signal"))
    if request.target == "signal":
        asked |= ~_default_is(results, "signal")
    return asked & has_derived_signals(results) if asked.any() else asked


def _default_is(results: pa.Table, *targets: str) -> Booleans:
    return booleans(pc.is_in(results["default_target"], pa.array(targets)))


def find_sets(
    database: Database, results: pa.Table, request: SetRequest, members: bool = True
) -> Sets:
    """Summarised sets of the results that support the target. `members` may be left empty."""
    targets, level = chosen_targets(results, request), request.level
    ranked, joint, reported = (
        booleans(pc.is_in(targets, pa.array(kind)))
        for kind in (RANKED_TARGETS, JOINT_TARGETS, ["reported"])
    )
    parts = []
    if request.target == "any" and (lone := booleans(pc.equal(results["joint"], "single"))).any():
        parts.append(_single_as_any(database, results.filter(lone), level, members))
        joint &= ~lone
    plain = not (request.include_ties or request.all_signals or request.count is not None)
    stored = ranked & (plain and level <= RANKED_LEVEL)
    if level == DEFAULT_LEVEL and request.target != "all":
        stored |= joint & _default_is(results, "any")

    if stored.any():
        final = level == DEFAULT_LEVEL
        found = _stored(database, results.filter(stored), request, members or not final)
        parts.append(found if final else summarised(found, level))
    if reported.any():
        found = _stored(database, results.filter(reported), request, members)
        parts.append(found if request.all_signals else _at_level(found, level))
    for ids in in_portions(results.filter(ranked & ~stored), "Ranking"):
        tables = load_results(database, ids, level)
        signals = load_table(database, "signal", ids, chosen_signals(tables.result, request))
        parts.append(summarised(signal_sets(tables, signals, level, request.include_ties), level))
    for ids in in_portions(results.filter(joint & ~stored), "Searching"):
        tables = load_results(database, ids)
        found = joint_sets(tables, np.arange(len(ids)), request.target or "any", level)
        parts.append(summarised(found, level))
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


def _stored(database: Database, results: pa.Table, request: SetRequest, members: bool) -> Sets:
    """The stored sets as they are, with their members up to the request's level."""
    ids = integers(results["id"])
    sets = load_table(database, "stored_set", ids, chosen_sets(results, request))
    if not members or not len(sets):
        return Sets(sets, NO_SETS.members)
    # The range of slots leaves out most other sets' members, and is quicker than a join.
    slots = integers(sets["id"]) % SLOTS_PER_RESULT
    near = (set_member.c.set_id % SLOTS_PER_RESULT).between(int(slots.min()), int(slots.max()))
    inside = sa.func.coalesce(set_member.c.mass_before, 0) < needed_mass(request.level)
    return _with_members(sets, load_table(database, "set_member", ids, near, inside))


def _with_members(sets: pa.Table, members: pa.Table) -> Sets:
    belongs = booleans(pc.is_in(members["set_id"], sets["id"]))
    return Sets(sets, members if belongs.all() else members.filter(belongs))


def _at_level(reported: Sets, level: float) -> Sets:
    levels, result_ids = floats(reported.sets["level"]), integers(reported.sets["result_id"])
    sets = reported.sets.filter(stands_at(levels, result_ids, level))
    return _with_members(sets, reported.members)
