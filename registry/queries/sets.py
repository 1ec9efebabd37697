"""The rows of `sets`."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from registry.arrays import (
    Integers,
    booleans,
    equal_pairs,
    floats,
    groups_of,
    integers,
    rows_in,
    with_columns,
)
from registry.errors import RegistryError
from registry.joins import looked_up, numbered
from registry.maths.credible_sets import MEMBER_SEPARATOR, Sets, overstated, set_flags
from registry.model.member_columns import member_meanings
from registry.notes import note
from registry.phrases import option
from registry.queries.finding_sets import NEEDS, SetRequest, find_sets, supports
from registry.queries.listings import note_unknown_alleles
from registry.queries.member_values import with_member_values
from registry.store.database import Database
from registry.store.expressions import of_results
from registry.store.schema import signal

BASES = {
    "single": "single-causal PIPs",
    "effects": "reported signals, as independent effects",
    "configurations": "listed configurations",
}
_PLACE = ("analysis", "ancestry", "locus", "trait")
_OF_MEMBERS_SET = ("signal", "target", "level", "size", "coverage", "flags")
_MEMBER = ("rank", "variant", "pos", "probability", "pip")
_SET_KEYS = ("set", "result_id", "usable", "purity", "causal_count")
_MEMBER_KEYS = ("set_id", "ordinal", "mass_before")
_SUMMARY = (
    *("signal", "target", "level", "size", "coverage", "reached", "expected_causal", "p_any"),
    *("minimal", "lead", "span_bp", "ties_left_out", "purity", "causal_count"),
)


def set_rows(database: Database, results: pa.Table, request: SetRequest, members: bool) -> pa.Table:
    """A row for each set, in the order of the results; or a row for each member."""
    if members:
        rows = keyed_members(database, results, request)
        note_unknown_alleles(rows)
        return shown_members(rows)
    rows, _, _ = _found_sets(database, results, request, members=False)
    basis = pa.array(list(BASES.values())).take(pc.index_in(rows["joint"], pa.array(list(BASES))))
    names = pc.split_pattern(rows["members"], MEMBER_SEPARATOR)
    if (empty := integers(rows["size"]) == 0).any():
        names = pc.if_else(empty, pa.scalar([], names.type), names)
    return with_columns(
        rows.select([*_PLACE, *_SUMMARY]),
        basis=basis,
        flags=rows["flags"],
        members=names,
        derived=rows["derived"],
        **_combined_signals(database, rows),
    )


def _combined_signals(database: Database, sets: pa.Table) -> dict[str, pa.ChunkedArray]:
    """`rests_on` and `p_same` of each set. A signal's set has the signal's id."""
    query = sa.select(*signal.c["id", "rests_on", "p_same"]).where(
        of_results(signal, integers(sets["result_id"])), signal.c.rests_on.is_not(None)
    )
    found = looked_up(sets.select(["id"]), database.table(query), "id")
    return {name: found[name] for name in ("rests_on", "p_same")}


def keyed_members(database: Database, results: pa.Table, request: SetRequest) -> pa.Table:
    """A row for each member, with what `shown_members` leaves out too. `set` counts the rows of
    `set_rows` from 1."""
    rows, found, chosen = _found_sets(database, results, request, members=True)
    offsets = found.offsets
    member_rows, spans = rows_in(offsets[chosen], offsets[chosen + 1])
    heads = numbered(rows, "set", 1).select([*_PLACE, *_OF_MEMBERS_SET, "derived", *_SET_KEYS])
    members = found.members.select([*_MEMBER, *_MEMBER_KEYS]).take(member_rows)
    own = {name: members[name] for name in members.column_names}
    return with_member_values(database, with_columns(heads.take(groups_of(spans)), **own))


def shown_members(keyed: pa.Table) -> pa.Table:
    values = member_meanings(keyed.column_names)
    return keyed.select([*_PLACE, *_OF_MEMBERS_SET, *_MEMBER, "derived", *values])


def _found_sets(
    database: Database, results: pa.Table, request: SetRequest, members: bool
) -> tuple[pa.Table, Sets, Integers]:
    """The sets with their places, what was found, and each one's row in that."""
    found = find_sets(database, results, request, members)
    if request.count is not None and not found.sets["causal_count"].drop_null():
        raise RegistryError(f"No .cred file for {request.count} causal variants is stored here.")
    # Two versions of an analysis may hold the same result, so a set can have several rows.
    result_rows, chosen = equal_pairs(integers(results["id"]), integers(found.sets["result_id"]))
    places, summary = results.select([*_PLACE, "joint"]).take(result_rows), found.sets.take(chosen)
    rows = with_columns(
        summary, **{name: places[name] for name in places.column_names}, flags=set_flags(summary)
    )
    _note_doubts(rows, request)
    return rows, found, chosen


def _note_doubts(rows: pa.Table, request: SetRequest) -> None:
    levels, reported = floats(rows["level"]), booleans(pc.equal(rows["target"], "reported"))
    other_level = reported & ~np.isnan(levels) & ~np.isclose(levels, request.level)
    doubts = {
        "unknown_level": (
            reported & np.isnan(levels),
            "reported set(s) of unknown level, shown as they were given. "
            f"{option('level')} at import states it.",
        ),
        "other_level": (
            other_level & (not request.all_signals),
            f"set(s) that were not reported at {request.level:g}, shown at their own level.",
        ),
        "overstated": (
            overstated(rows),
            "conditional set(s) that miss their level once the other signals and the causal count "
            f"are left open (see p_any). They count in no summary; {option('target', 'signal')} "
            "gives sets whose coverage is unconditional.",
        ),
    }
    for kind, (doubtful, what) in doubts.items():
        for row in rows["analysis"].filter(doubtful).value_counts().to_pylist():
            note(kind, f"{row['values']} has {row['counts']:,} {what}", row["values"])


def check_support(database: Database, results: pa.Table, target: str | None, refuse: bool) -> None:
    """Refuse an analysis that has no such sets anywhere; warn of one that lacks them in places."""
    able = supports(database, results, target)
    for name in results["analysis"].filter(~able).unique().to_pylist():
        own = booleans(pc.equal(results["analysis"], name))
        what = f"`{target}` sets" if target else "credible sets"
        if not able[own].any() and (refuse or not able.any()):
            raise RegistryError(f"{name} has no {what}: {NEEDS[target]}.")
        note(
            "no_sets",
            f"{name} has no {what} at {(own & ~able).sum():,} of {own.sum():,} loci: "
            f"{NEEDS[target]}.",
            name,
        )
