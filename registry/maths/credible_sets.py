"""Credible sets as rows of `stored_set` and `set_member`, at import and at query time alike."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from registry.arrays import (
    Booleans,
    Floats,
    Integers,
    as_lists,
    booleans,
    column,
    floats,
    group_extremes,
    group_sums,
    groups_of,
    integers,
    nullable,
    only_where,
    rows_in,
    sorted_by,
    starts_of,
    with_columns,
    words_where,
)
from registry.maths.posteriors import Posteriors
from registry.maths.ranking import needed_mass, shortest_prefixes
from registry.model.result_tables import (
    LOCUS_WIDE_SLOT,
    NO_ROWS,
    PIP_SLOT,
    SLOTS_PER_RESULT,
    ResultTables,
)
from registry.thresholds import DEFAULT_LEVEL, MIN_PURITY, SUM_TOLERANCE

# No ID may hold one, whereas some hold commas.
MEMBER_SEPARATOR = "\t"
# Tools print six digits of each configuration's probability, so a sum can fall this far short.
_PRINTING_ERROR = 1e-5


@dataclass(frozen=True)
class Sets:
    """`sets` is sorted by id, and `members` by set and rank."""

    sets: pa.Table = field(default_factory=lambda: NO_ROWS)
    members: pa.Table = field(default_factory=lambda: NO_ROWS)

    @property
    def offsets(self) -> Integers:
        return starts_of(self.members, "set_id", integers(self.sets["id"]))


def combined(parts: Sequence[Sets]) -> Sets:
    def join(tables: list[pa.Table], *keys: str) -> pa.Table:
        tables = [table for table in tables if table.num_columns]
        if not tables:
            return NO_ROWS
        return sorted_by(pa.concat_tables(tables, promote_options="permissive"), *keys)

    return Sets(
        join([part.sets for part in parts], "id"),
        join([part.members for part in parts], "set_id", "rank"),
    )


def signal_sets(tables: ResultTables, signals: pa.Table, level: float, include_ties: bool) -> Sets:
    """The sets of these rows of `tables.signal`, not yet summarised."""
    of_pips = integers(signals["id"]) % SLOTS_PER_RESULT == PIP_SLOT
    return combined(
        [
            _ranked_sets(tables, signals.filter(chosen), from_pips, level, include_ties)
            for from_pips, chosen in ((True, of_pips), (False, ~of_pips))
            if chosen.any()
        ]
    )


def _ranked_sets(
    tables: ResultTables, signals: pa.Table, from_pips: bool, level: float, include_ties: bool
) -> Sets:
    source, key, value = (
        (tables.candidate, "result_id", "pip")
        if from_pips
        else (tables.signal_probability, "signal_id", "probability")
    )
    owner, wanted = integers(source[key]), integers(signals["result_id" if from_pips else "id"])
    rows, offsets = rows_in(np.searchsorted(owner, wanted), np.searchsorted(owner, wanted, "right"))
    probability = floats(source[value])[rows]
    found = shortest_prefixes(probability, offsets, level, include_ties)
    result = tables.result_rows(integers(signals["result_id"]))
    derived = booleans(column(signals, "derived", pa.bool_()))
    conditional = booleans(pc.equal(signals["target"], "conditional"))
    unlisted = np.maximum(1 - floats(tables.result["configuration_mass"])[result], 0)
    heads = signals.select(["id", "result_id", "target", "is_default"])
    carried = ("causal_count", "purity", "discarded")
    heads = with_columns(
        heads,
        signal=signals["number"],
        derived=derived,
        unlisted_mass=only_where(conditional, nullable(unlisted)),
        **{name: signals[name] for name in carried if name in signals.column_names},
    )
    ordinals = integers(source["ordinal"].take(rows[found.rows]))
    probability = probability[found.rows]
    # p_any is a signal's own running sum if it is derived, or is all that the posterior holds.
    defaults = tables.signal.filter(tables.signal["is_default"])
    kept = np.bincount(
        tables.result_rows(integers(defaults["result_id"])), None, len(tables.result)
    )
    alone = (
        booleans(pc.is_in(tables.result["joint"], pa.array(["single", "effects"])))[result]
        & (kept[result] == 1)
        & booleans(signals["is_default"])
    )
    running = np.minimum(found.mass_before + probability, 1)
    p_any = np.where((alone | derived)[groups_of(found.offsets)], running, np.nan)
    members = member_rows(tables, heads, found.offsets, ordinals, p_any)
    return Sets(
        heads,
        with_columns(
            members,
            probability=probability,
            mass_before=found.mass_before,
            ties_after=found.ties_after.astype(np.int32),
        ),
    )


def joint_sets(tables: ResultTables, result_rows: Integers, target: str, level: float) -> Sets:
    """The `any` or `all` set of each of these results, not yet summarised."""
    posteriors, heads, chosen = Posteriors(tables), [], []
    for row in result_rows:
        if joint := posteriors.joint(row):
            found = joint.any_set(level) if target == "any" else joint.all_set(level)
            result_id = tables.result["id"][row].as_py()
            heads.append(
                {
                    "id": result_id * SLOTS_PER_RESULT + LOCUS_WIDE_SLOT,
                    "result_id": result_id,
                    "target": target,
                    "is_default": tables.result["default_target"][row].as_py() == target,
                    "coverage": found.coverage,
                    "reached": bool(found.reached),
                    "minimal": bool(found.minimal),
                }
            )
            chosen.append(found.members)
    if not heads:
        return Sets()
    sets = pa.Table.from_pylist(heads)
    offsets = np.append(0, np.cumsum([len(members) for members in chosen]))
    return Sets(sets, member_rows(tables, sets, offsets, np.concatenate(chosen)))


def member_rows(
    tables: ResultTables,
    heads: pa.Table,
    offsets: Integers,
    ordinals: Integers,
    p_any: Floats | None = None,
) -> pa.Table:
    """Members given in rank order, with what a set needs of them. NaNs of `p_any` are filled."""
    group, result_ids = groups_of(offsets), integers(heads["result_id"])
    rows = tables.candidate_rows(result_ids[group], ordinals)
    p_any = np.full(len(rows), np.nan) if p_any is None else p_any
    result = tables.result_rows(result_ids)
    unknown = group_sums(group, np.isnan(p_any), len(heads)) > 0
    posteriors, previous, joint = Posteriors(tables), -1, None
    for index in np.flatnonzero(unknown & booleans(tables.result["joint"].is_valid())[result]):
        if result[index] != previous:
            previous, joint = result[index], posteriors.joint(result[index])
        if joint:
            own = slice(*offsets[index : index + 2])
            p_any[own] = joint.p_any_prefixes(rows[own] - posteriors.candidates[previous])
    carried = tables.candidate.select(["ordinal", "variant_key", "orientation", "pos", "pip"])
    variants = carried.take(rows)
    return pa.table(
        {
            "set_id": integers(heads["id"])[group],
            "rank": (np.arange(len(rows)) - offsets[group] + 1).astype(np.int32),
            **{name: variants[name] for name in variants.column_names},
            "variant": tables.variant_names(rows),
            "p_any": nullable(p_any),
        }
    )


def as_stored(sets: Sets) -> Sets:
    """Summarised at the default level, with the members that rank beyond it kept."""
    return Sets(summarised(cut_to(sets, DEFAULT_LEVEL), DEFAULT_LEVEL).sets, sets.members)


def cut_to(sets: Sets, level: float) -> Sets:
    """Drop the members that signals rank beyond this level."""
    beyond = floats(column(sets.members, "mass_before")) >= needed_mass(level)
    return Sets(sets.sets, sets.members.filter(~beyond)) if beyond.any() else sets


def summarised(sets: Sets, level: float) -> Sets:
    """Add to each set what follows from its members. Reported sets keep their own level."""
    if not sets.sets.num_columns:
        return sets
    heads, members, offsets = sets.sets, sets.members, sets.offsets
    size, group = np.diff(offsets), groups_of(offsets)
    first, last = (pa.array(rows, mask=size == 0) for rows in (offsets[:-1], offsets[1:] - 1))

    def at_last(name: str) -> Floats:
        return floats(column(members, name).take(last))

    reported = booleans(pc.equal(heads["target"], "reported"))
    ranked = ~reported & ~booleans(pc.is_in(heads["target"], pa.array(["any", "all"])))
    mass = np.nan_to_num(at_last("mass_before") + at_last("probability"))
    reached = np.where(ranked, mass >= needed_mass(level), floats(column(heads, "reached")))
    ties = at_last("ties_after")
    # A prefix is smallest unless it was extended by ties.
    shortest = (reached == 1) & (at_last("mass_before") < needed_mass(level))
    minimal = np.where(ranked, shortest, floats(column(heads, "minimal")))
    pos = floats(column(members, "pos"))
    span = group_extremes(np.fmax, pos, offsets) - group_extremes(np.fmin, pos, offsets)
    placed = group_sums(group, np.isnan(pos), len(size)) == 0
    variants = column(members, "variant", pa.string()).combine_chunks()
    expected = group_sums(group, floats(column(members, "pip")), len(size))
    summary = with_columns(
        heads,
        level=nullable(np.where(reported, floats(column(heads, "level")), level)),
        derived=booleans(column(heads, "derived", pa.bool_())),
        size=size.astype(np.int32),
        coverage=nullable(np.where(ranked, np.minimum(mass, 1), floats(column(heads, "coverage")))),
        reached=nullable(reached, pa.bool_()),
        minimal=nullable(minimal, pa.bool_()),
        expected_causal=nullable(expected),
        p_any=nullable(_within_pip_sum(at_last("p_any"), expected)),
        lead=variants.take(first),
        span_bp=only_where(placed, nullable(span, pa.int32())),
        ties_left_out=nullable(ties, pa.int32()),
        members=pc.binary_join(as_lists(variants, offsets), MEMBER_SEPARATOR),
    )
    usable = ~np.any(list(_defects(summary).values()), axis=0)
    return Sets(with_columns(summary, usable=usable), members)


def _within_pip_sum(p_any: Floats, pip_sum: Floats) -> Floats:
    """No set holds a causal variant more often than its PIPs sum to. A small excess is the tool's
    rounding. With a larger one the PIPs contradict the joint posterior, so p_any is unknown."""
    excess = p_any - pip_sum
    return np.select([excess > SUM_TOLERANCE, excess > 0], [np.nan, pip_sum], p_any)


def stands_at(levels: Floats, result_ids: Integers, level: float) -> Booleans:
    """Which reported sets answer for a level: those at it or of unknown level. A result with
    neither gives those of its next higher level, or else of its highest."""
    fits = np.isnan(levels) | np.isclose(levels, level)
    # Every higher level comes before every lower one.
    distance = np.where(fits, 0, np.abs(levels - level) + (levels < level))
    distinct, result = np.unique(result_ids, return_inverse=True)
    least = np.full(len(distinct), np.inf)
    np.minimum.at(least, result, distance)
    return np.asarray(distance == least[result])


def overstated(sets: pa.Table) -> Booleans:
    """The `conditional` sets that miss their level unconditionally, even if every unlisted
    configuration held a member. Only such sets have an `unlisted_mass`."""
    at_most = floats(column(sets, "p_any")) + floats(column(sets, "unlisted_mass"))
    missed = at_most < floats(column(sets, "level")) - _PRINTING_ERROR
    return missed & booleans(sets["reached"])


def _defects(sets: pa.Table) -> dict[str, Booleans]:
    """What keeps a set out of summaries and size ratios."""
    return {
        "unreached": floats(sets["reached"]) == 0,
        "overstated": overstated(sets),
        "low_purity": floats(column(sets, "purity")) < MIN_PURITY,
        "discarded": booleans(column(sets, "discarded").is_valid()),
        "members_missing": floats(column(sets, "stated_size")) > floats(sets["size"]),
    }


def set_flags(sets: pa.Table) -> pa.Array:
    """What is amiss with each set, comma-separated."""
    return words_where(_defects(sets))
