"""Each variant's PIP, and the one signal that the PIPs of a single-causal result are."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from registry.arrays import (
    Booleans,
    Floats,
    booleans,
    column,
    floats,
    group_extremes,
    group_sums,
    integers,
    nullable,
    offsets_of,
    sorted_by,
    with_columns,
)
from registry.errors import bad_input
from registry.ingest.candidates import Candidates
from registry.ingest.configurations import Listed
from registry.ingest.signals import Signals
from registry.model.result_tables import PIP_SLOT, SLOTS_PER_RESULT
from registry.phrases import option
from registry.thresholds import SUM_TOLERANCE


def result_sums(candidates: Candidates, values: Floats) -> Floats:
    """Of each result's known values; NaN if it has none."""
    owner, count, known = candidates.origin.owners, len(candidates.offsets) - 1, ~np.isnan(values)
    if not known.all():
        owner, values = owner[known], values[known]
    return np.where(np.diff(offsets_of(owner, count)) > 0, group_sums(owner, values, count), np.nan)


def checked_pips(
    candidates: Candidates, signals: Signals, repeated: Booleans, listed: Listed
) -> Floats:
    """The tool's own, or derived where it gives none. `repeated` signals add nothing to those."""
    origin, pip = candidates.origin, floats(candidates.table["pip"])
    results = origin.results
    source = column(results, "pip_from", pa.string())
    if (chosen := booleans(pc.equal(source, "signals"))).any():
        effects = booleans(pc.equal(signals.table["target"], "signal")) & ~repeated
        pip = np.where(chosen[origin.owners], signals.pips(effects, len(pip)), pip)
    if (chosen := booleans(pc.equal(source, "configurations"))).any():
        pip = np.where(chosen[origin.owners], listed.pips, pip)
    missing = np.isnan(pip)
    if missing.any():
        some = np.isin(origin.owners, origin.owners[~missing])
        # A file of set members may name variants beyond those whose PIP it gives.
        partial = booleans(column(results, "members_only", pa.bool_()))[origin.owners]
        for row in np.flatnonzero(missing & some & ~partial)[:1]:
            (result,) = results.slice(origin.owners[row], 1).to_pylist()
            raise bad_input(
                result.get("configuration_file") or result.get("signal_file") or result["file"],
                origin.line(row),
                f"{candidates.name(row)} is an unknown variant: {result['file']} gives it no PIP. "
                "Correct the name, or add its PIP.",
            )
    if len(listed.configuration):
        unlisted = np.maximum(1 - listed.mass, 0)[origin.owners]
        gap = pip - listed.pips
        floored = booleans(pc.match_substring(column(results, "flags", pa.string()), "pip_floor"))
        lowest = group_extremes(np.fmin, pip, candidates.offsets)
        gap[(pip == np.where(floored, lowest, np.nan)[origin.owners]) & (gap > 0)] = 0
        for row in np.flatnonzero(np.maximum(-gap, gap - unlisted) > SUM_TOLERANCE)[:1]:
            raise origin.refusal(
                row,
                f"{candidates.name(row)} has PIP {pip[row]:.6g}, but its configurations sum to "
                f"{listed.pips[row]:.6g} and only {unlisted[row]:.3g} is unlisted. "
                "Check that the files come from one run.",
            )
    return pip


def single_signals(
    signal: pa.Table, candidates: Candidates, pip: Floats, weights: Floats
) -> pa.Table:
    """Under a single-causal model, a result is one signal."""
    origin, sizes = candidates.origin, np.diff(candidates.offsets)
    sums, null_mass = result_sums(candidates, pip), column(origin.results, "null_mass")
    origin.check_exclusive(
        origin.owners,
        pip,
        sums,
        f"under {option('model', 'single')}, the PIPs",
        f"If several variants may be causal, use {option('model', 'multi')}.",
    )
    given = np.bincount(integers(signal["result_id"]), minlength=len(sizes))
    for result in np.flatnonzero(given > 1)[:1]:
        row = candidates.offsets[result]
        raise origin.refusal(
            row,
            f"{origin.locus(row)} has {given[result]} signals, which "
            f"{option('model', 'single')} rules out.",
        )
    result = np.flatnonzero((given == 0) & ~np.isnan(sums))
    with_bf = np.isfinite(floats(column(candidates.table, "log_bf")))
    implied = pa.table(
        {
            "id": result * SLOTS_PER_RESULT + PIP_SLOT,
            "result_id": result,
            "number": np.ones(len(result), np.int32),
            "is_default": np.ones(len(result), np.bool_),
            "mass": sums[result],
            "null_mass": null_mass.take(result),
            "log10_bf": nullable(_log10_mean_bf(candidates, pip, weights)[result]),
            "listed": sizes[result].astype(np.int32),
            "proper_bf": (group_sums(origin.owners, with_bf, len(sizes)) == sizes)[result],
        }
    )
    signal = sorted_by(pa.concat_tables([signal, implied], promote_options="default"), "id")
    return with_columns(signal, target=pa.repeat("single", len(signal)))


def _log10_mean_bf(candidates: Candidates, pip: Floats, weights: Floats) -> Floats:
    """The mean of each result's Bayes factors under its prior weights, which are NaN if equal.

    NaN unless the PIPs follow from just these factors and weights.
    """
    owner, count = candidates.origin.owners, len(candidates.offsets) - 1
    if "log_bf" not in candidates.table.column_names:
        return np.full(count, np.nan)
    weights = np.nan_to_num(weights, nan=1)
    with np.errstate(divide="ignore", invalid="ignore"):
        logs = floats(candidates.table["log_bf"]) + np.log(weights)
        peak = group_extremes(np.fmax, logs, candidates.offsets)
        scaled = np.exp(logs - peak[owner])
        total = group_sums(owner, scaled, count)
        implied = scaled * (group_sums(owner, pip, count) / total)[owner]
        mean = (peak + np.log(total / group_sums(owner, weights, count))) / np.log(10)
    follows = group_sums(owner, ~(np.abs(implied - pip) <= SUM_TOLERANCE), count) == 0
    return np.where(follows, mean, np.nan)
