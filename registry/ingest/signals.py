"""Signals and reported sets, checked and numbered."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from registry.arrays import (
    Booleans,
    Floats,
    Integers,
    ascending,
    booleans,
    column,
    floats,
    group_extremes,
    group_sums,
    integers,
    nullable,
    offsets_of,
    only_where,
    pair_keys,
    starts_of,
    with_columns,
)
from registry.errors import bad_input
from registry.ingest.candidates import Candidates
from registry.ingest.refusals import Origin
from registry.maths.credible_sets import Sets, member_rows, stands_at
from registry.maths.ranking import ranked_in_groups
from registry.model.records import Batch
from registry.model.result_tables import FIRST_REPORTED_SLOT, SLOTS_PER_RESULT, ResultTables
from registry.thresholds import DEFAULT_LEVEL, MAX_SIGNALS_PER_LOCUS

# Why ingest itself discards a signal or set.
DUPLICATE, IN_OTHER_WINDOW = "duplicate", "in_other_window"


@dataclass(frozen=True)
class _Members:
    """Rows that tie a signal or set to a variant: each pair once, by owner and then by variant."""

    owner: Integers
    candidate: Integers
    probability: Floats
    rows: Integers
    origin: Origin


@dataclass(frozen=True)
class Signals:
    """Rows of `signal` and of `signal_probability`."""

    table: pa.Table
    probabilities: pa.Table
    candidate: Integers  # for each probability, its row among the candidates

    def pips(self, chosen: Booleans, variants: int) -> Floats:
        """1 - prod(1 - probability) over the chosen signals, for each candidate."""
        probability = floats(self.probabilities["probability"])
        starts = starts_of(self.probabilities, "signal_id", integers(self.table["id"]))
        rows = np.repeat(chosen, np.diff(starts)) & (probability > 0)
        candidate, probability = self.candidate[rows], probability[rows]
        with np.errstate(divide="ignore"):
            pips = -np.expm1(group_sums(candidate, np.log1p(-probability), variants)) + 0.0
        # Logarithms would change the last digit of a probability that stands alone.
        alone = np.bincount(candidate, minlength=variants)[candidate] == 1
        pips[candidate[alone]] = probability[alone]
        return pips


def gather_signals(batch: Batch, candidates: Candidates) -> Signals:
    signals, ids, place = _numbered(batch, batch.signals, 1, "causal_count", "number")
    count, result = len(signals), integers(signals["result"])
    given = batch.signal_probabilities
    members = _members(batch, candidates, given, place[integers(given["signal"])], result)
    for row in np.flatnonzero(np.isnan(members.probability))[:1]:
        raise members.origin.refusal(row, "the probability is missing. Fill it in.")
    mass = group_sums(members.owner, members.probability, count)
    members.origin.check_exclusive(
        members.owner,
        members.probability,
        mass,
        "one signal's probabilities",
        "Check that they are per-signal probabilities (alpha), not marginal PIPs.",
    )
    active = Origin(batch.results, result, pa.nulls(count), "signal_file").probabilities(
        signals, "active_probability"
    )
    if not np.isnan(active).all():
        scale, null_mass = np.nan_to_num(active, nan=1), floats(column(signals, "null_mass"))
        members = replace(members, probability=members.probability * scale[members.owner])
        inactive = np.where(
            np.isnan(active), null_mass, 1 - active * (1 - np.nan_to_num(null_mass))
        )
        signals, mass = with_columns(signals, null_mass=nullable(inactive)), mass * scale
    log_bf = column(given, "log_bf").take(members.rows)
    sizes = np.bincount(members.owner, minlength=count)
    with_bf = group_sums(members.owner, np.isfinite(floats(log_bf)), count)
    proper = (with_bf == np.diff(candidates.offsets)[result]) & (sizes > 0)
    conditional = booleans(column(signals, "causal_count").is_valid())
    discarded = column(signals, "discarded", pa.string())
    # A re-weighted result's repeats in other windows are found anew.
    discarded = only_where(~booleans(pc.equal(discarded, IN_OTHER_WINDOW)), discarded)
    signal = with_columns(
        signals.drop_columns([c for c in ("result", "offset_bf") if c in signals.column_names]),
        id=ids,
        result_id=result,
        number=column(signals, "number", pa.int32()),
        target=pa.array(np.where(conditional, "conditional", "signal"), pa.string()),
        is_default=booleans(discarded.is_null())
        & _most_probable_count(signals, len(batch.results)),
        discarded=discarded,
        mass=mass,
        listed=sizes.astype(np.int32),
        proper_bf=proper & ~booleans(column(signals, "offset_bf", pa.bool_())),
    )
    variants = candidates.table.select(["ordinal", "variant_key", "orientation"])
    probabilities = with_columns(
        variants.take(members.candidate),
        signal_id=ids[members.owner],
        probability=members.probability,
        log_bf=log_bf,
    )
    return Signals(signal, probabilities, members.candidate)


def reported_sets(batch: Batch, candidates: Candidates, tables: ResultTables) -> Sets:
    """Not yet summarised. Members are ranked by the value beside them, else by PIP."""
    if not len(batch.reported_sets):
        return Sets()
    sets, ids, place = _numbered(batch, batch.reported_sets, FIRST_REPORTED_SLOT, "level", "number")
    result, given = integers(sets["result"]), batch.reported_members
    members = _members(batch, candidates, given, place[integers(given["set"])], result)
    pip = floats(tables.candidate["pip"])[members.candidate]
    offsets, order = offsets_of(members.owner, len(sets)), np.arange(len(pip))
    for values in (pip, members.probability):
        order = order[ranked_in_groups(np.nan_to_num(values[order]), offsets)[0]]
    stands_alone = booleans(pc.equal(tables.result["default_target"], "reported"))[result]
    result_ids = integers(tables.result["id"])[result]
    heads = pa.table(
        {
            "id": result_ids * SLOTS_PER_RESULT + ids % SLOTS_PER_RESULT,
            "result_id": result_ids,
            "signal": column(sets, "number", pa.int32()),
            "target": pa.repeat("reported", len(sets)),
            "is_default": stands_alone
            & stands_at(floats(column(sets, "level")), result, DEFAULT_LEVEL),
            "level": column(sets, "level"),
            "purity": column(sets, "purity"),
            "stated_size": column(sets, "stated_size", pa.int32()),
        }
    )
    ordinals = integers(candidates.table["ordinal"])[members.candidate[order]]
    rows = member_rows(tables, heads, offsets, ordinals)
    return Sets(heads, with_columns(rows, probability=nullable(members.probability[order])))


def _numbered(
    batch: Batch, table: pa.Table, first_slot: int, *keys: str
) -> tuple[pa.Table, Integers, Integers]:
    """The table in order of its keys, its ids, and the new place of each row."""
    result = integers(table["result"])
    order = np.lexsort((*(floats(column(table, key)) for key in reversed(keys)), result))
    result = result[order]
    slot = np.arange(len(table)) - offsets_of(result, len(batch.results))[result]
    for row in np.flatnonzero(slot == MAX_SIGNALS_PER_LOCUS)[:1]:
        (crowded,) = batch.results.slice(result[row], 1).to_pylist()
        raise bad_input(
            crowded.get("file") or crowded["locus"],
            None,
            f"{crowded['locus']} has more than the limit of {MAX_SIGNALS_PER_LOCUS:,} signals or "
            "sets. Add a locus column that splits them.",
        )
    return table.take(order), result * SLOTS_PER_RESULT + first_slot + slot, np.argsort(order)


def _members(
    batch: Batch, candidates: Candidates, given: pa.Table, owner: Integers, results: Integers
) -> _Members:
    variant = integers(given["variant"])
    own_lines = column(given, "line", pa.int32())
    lines = pc.coalesce(own_lines, column(batch.variants, "line", pa.int32()).take(variant))
    origin = Origin(batch.results, results[owner], lines, "signal_file")
    probability = origin.probabilities(given, "probability")
    candidate = candidates.row_of[variant]
    pair = pair_keys(owner, candidate)
    rows = np.arange(len(pair)) if ascending(pair) else np.argsort(pair, kind="stable")
    repeats = np.flatnonzero(np.diff(pair[rows]) == 0)
    later, earlier = probability[rows[repeats + 1]], probability[rows[repeats]]
    for index in repeats[(later != earlier) & ~np.isnan(later + earlier)][:1]:
        other, row = rows[index : index + 2]
        raise origin.refusal(
            row,
            f"{candidates.name(candidate[row])} has probability {probability[row]:.10g} here, but "
            f"is {origin.also_at(other)} in the same signal with {probability[other]:.10g}. "
            "Keep one of the rows.",
        )
    rows = np.delete(rows, repeats + 1)
    origin = Origin(batch.results, origin.owners[rows], lines.take(rows), "signal_file")
    return _Members(owner[rows], candidate[rows], probability[rows], rows, origin)


def _most_probable_count(signals: pa.Table, results: int) -> Booleans:
    """True for plain signals, and for the slots of the likeliest count (the lowest, of equals)."""
    result, count = integers(signals["result"]), floats(column(signals, "causal_count"))
    offsets = offsets_of(result, results)
    belief = np.where(
        np.isnan(count), -1, np.nan_to_num(floats(column(signals, "count_probability")))
    )
    best = belief == group_extremes(np.fmax, belief, offsets)[result]
    chosen = group_extremes(np.fmin, np.where(best, count, np.nan), offsets)[result]
    return np.asarray(np.isnan(count) | (count == chosen))
