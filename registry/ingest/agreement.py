"""Checks that a result's PIPs, signals and reported sets can come from one fit."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from registry.arrays import Booleans, Floats, booleans, column, floats, group_sums, integers
from registry.errors import bad_input
from registry.ingest.candidates import Candidates
from registry.ingest.description import having
from registry.ingest.signals import Signals
from registry.model.result_tables import (
    AGREEMENT_TOLERANCE,
    LOWEST_LEVEL,
    PIP_SLOT,
    SLOTS_PER_RESULT,
    ResultTables,
)
from registry.phrases import option


def omitted_signals(candidates: Candidates, signals: Signals, pip: Floats) -> Booleans:
    """Per result: its PIPs leave out whole effects, as susieR's do under a high `prior_tol`.

    A PIP is never below the variant's probability in a kept signal. Any other way in which it
    falls short is refused.
    """
    table, owner, count = signals.table, candidates.origin.owners, len(candidates.offsets) - 1
    effects = booleans(pc.not_equal(table["target"], "conditional"))
    probability = floats(signals.probabilities["probability"])
    notable = np.flatnonzero(probability > AGREEMENT_TOLERANCE)
    above = notable[probability[notable] > pip[signals.candidate[notable]] + AGREEMENT_TOLERANCE]
    signal = np.searchsorted(
        integers(table["id"]), integers(signals.probabilities["signal_id"])[above]
    )
    omitted = np.isin(np.arange(len(table)), signal) & effects
    kept = booleans(table["is_default"])
    doubtful = having(count, table["result_id"], omitted & kept)
    if not doubtful.any():
        return doubtful
    # Where no signal is left that could confirm the PIPs, they must be 0.
    miss = np.abs(pip - signals.pips(effects & ~omitted, len(pip))) > AGREEMENT_TOLERANCE
    unexplained = group_sums(owner, miss, count) > 0
    wrong = (effects & kept)[signal] & unexplained[owner[signals.candidate[above]]]
    for share, of_signal in zip(above[wrong][:1], signal[wrong][:1], strict=True):
        row = signals.candidate[share]
        raise candidates.origin.refusal(
            row,
            f"{candidates.name(row)} has PIP {pip[row]:.4g}, but probability "
            f"{probability[share]:.4g} in signal {table['number'][of_signal]}, and a PIP cannot "
            "be the lower. Check that both come from one run and list the variants in one order. "
            f"In a table, {option('columns', {'pip': ''})} computes the PIPs from the signals.",
        )
    return doubtful


def check_reported_sets(results: pa.Table, tables: ResultTables) -> None:
    """A tool's set must reach its level under the signal of its number, or under the only one.

    Mass that the files do not list may be in the set, so the test is on what lies outside it.
    """
    if not len(tables.signal) or not len(sets := tables.stored_set):
        return
    cut = booleans(pc.greater(column(sets, "stated_size"), sets["size"]))
    sets = sets.filter(booleans(pc.equal(sets["target"], "reported")) & ~cut)
    if not len(sets := sets.filter(pc.greater(sets["size"], 0))):
        return
    signals = tables.signal.filter(
        pc.or_(tables.signal["is_default"], pc.not_equal(tables.signal["target"], "conditional"))
    )
    signals = signals.select(["result_id", "number", "id", "mass", "target"]).rename_columns(
        {"id": "signal_id"}
    )
    pairs = sets.select(["id", "result_id", "signal", "level"]).join(
        signals, "result_id", join_type="inner"
    )
    single = pc.and_(pc.equal(pairs["target"], "single"), pairs["level"].is_valid())
    of_pips = integers(pairs["signal_id"]) % SLOTS_PER_RESULT == PIP_SLOT
    numbered = booleans(pc.equal(pairs["signal"], pairs["number"])) & ~of_pips
    pairs = pairs.filter(booleans(single) | numbered).sort_by("id")
    inside = _mass_inside(pairs, tables)
    needed = np.nan_to_num(floats(pairs["level"]), nan=LOWEST_LEVEL)
    outside = floats(pairs["mass"]) - inside
    for row in np.flatnonzero(outside > 1 - needed + AGREEMENT_TOLERANCE)[:1]:
        (pair,) = pairs.slice(row, 1).to_pylist()
        (result,) = results.slice(pair["result_id"], 1).to_pylist()
        level = f"its level is {pair['level']:g}" if pair["level"] else "it is given as its set"
        raise bad_input(
            result.get("signal_file") or result.get("file") or result["locus"],
            None,
            f"at {result['locus']}, set {pair['signal'] or 1} holds {inside[row]:.3g} of the "
            f"probability of signal {pair['number']}, though {level}. Check that the sets and "
            "probabilities come from one run, are numbered alike, and have the stated level.",
        )


def _mass_inside(pairs: pa.Table, tables: ResultTables) -> Floats:
    """The probability that each pair's signal gives to the members of its set."""
    members = tables.set_member.select(["set_id", "ordinal", "pip"]).join(
        pairs.select(["id", "signal_id"]), "set_id", "id", join_type="inner"
    )
    shares = tables.signal_probability.select(["signal_id", "ordinal", "probability"])
    # The rows left out here cannot add up to the tolerance.
    floor = AGREEMENT_TOLERANCE / 10 / max(pc.max(tables.stored_set["size"]).as_py(), 1)
    shares = shares.filter(pc.greater(shares["probability"], floor))
    members = members.join(shares, ["signal_id", "ordinal"])
    of_pips = integers(members["signal_id"]) % SLOTS_PER_RESULT == PIP_SLOT
    mass = np.where(of_pips, floats(members["pip"]), floats(members["probability"]))
    pair = np.searchsorted(integers(pairs["id"]), integers(members["set_id"]))
    return group_sums(pair, np.nan_to_num(mass), len(pairs))
