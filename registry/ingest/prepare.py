"""From a batch to content: every check, then each result's description and default sets."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from registry.arrays import (
    Floats,
    Integers,
    booleans,
    column,
    floats,
    group_extremes,
    group_sums,
    integers,
    nullable,
    offsets_of,
    only_where,
    sorted_by,
    with_columns,
)
from registry.errors import bad_input
from registry.ingest.candidates import Candidates, gather_candidates
from registry.ingest.configurations import Listed, gather_configurations
from registry.ingest.context import Context
from registry.ingest.description import extent, pip_definitions, statuses, targets
from registry.ingest.flags import quality_flags, sum_misses
from registry.ingest.kept_pips import counts_discarded, kept_pips
from registry.ingest.priors import Priors
from registry.ingest.signals import Signals, gather_signals, reported_sets
from registry.maths.credible_sets import combined, cut_to, joint_sets, signal_sets, summarised
from registry.model.records import Batch
from registry.model.result_tables import PIP_SLOT, SLOTS_PER_RESULT, ResultTables
from registry.thresholds import DEFAULT_LEVEL, RANKED_LEVEL, SUM_TOLERANCE


def prepare(batch: Batch, context: Context) -> ResultTables:
    """`batch` has its tables sorted by result. Results are numbered from 0."""
    results, count = batch.results, len(batch.results)
    candidates = gather_candidates(batch, context)
    sizes = _candidate_counts(results, candidates, context)
    signals = gather_signals(batch, candidates)
    signal = signals.table
    priors = Priors(results, candidates, sizes, context)
    listed = gather_configurations(batch, candidates, priors, context.model)
    pip = _pips(results, candidates, signals, listed)
    pip_sum = _sums(candidates, pip)
    if context.model == "single":
        signal = _single_signals(signal, candidates, pip, pip_sum)

    of_signal, misses = integers(signal["result_id"]), sum_misses(signal, count)
    stated = column(results, "members_only", pa.bool_())
    members_only = booleans(stated) | (sizes > np.diff(candidates.offsets))
    members_only |= booleans(stated.is_null()) & (misses[0] < -SUM_TOLERANCE)
    known = (sizes > np.diff(candidates.offsets)) | ~members_only
    known |= booleans(column(results, "candidates").is_valid()) | bool(context.candidates)
    signal = with_columns(
        signal,
        proper_bf=booleans(signal["proper_bf"]) & ~members_only[of_signal],
        derived=pa.repeat(False, len(signal)),
    )
    signals = replace(signals, table=signal)
    default_target, joint = targets(batch, signal, listed, members_only)
    status = statuses(results, signal, default_target)
    pip_kept = kept_pips(candidates, signals, pip, default_target)
    result_prior, candidate_prior = priors.columns()
    locus = results["locus"]
    for row in np.flatnonzero(booleans(pc.match_substring_regex(locus, r"[\x00-\x1f]")))[:1]:
        raise bad_input(
            results["file"][row].as_py(),
            None,
            f"the locus {locus[row].as_py()!r} holds a control character.",
        )
    result = pa.table(
        {
            "id": np.arange(count),
            "locus": locus,
            "trait": column(results, "trait", pa.string()),
            **extent(candidates),
            "status": status,
            "candidates": only_where(known & (sizes >= 0), pa.array(sizes, pa.int32())),
            "members_only": members_only,
            "pip_definition": pip_definitions(results, ~np.isnan(pip_sum)),
            "pip_sum": nullable(pip_sum),
            "pip_kept_sum": nullable(_sums(candidates, pip_kept)),
            "pip_counts_discarded": counts_discarded(results, signals, pip_sum, joint),
            **result_prior,
            "default_target": default_target,
            "joint": joint,
            "configuration_mass": nullable(listed.mass),
            "exhaustive": only_where(~np.isnan(listed.mass), pa.array(listed.exhaustive)),
            "flags": quality_flags(batch, candidates, signal, listed, status, misses),
            "source_digest": results["source_digest"],
        }
    )
    content = ResultTables(
        result,
        with_columns(
            candidates.table, pip=nullable(pip), pip_kept=nullable(pip_kept), **candidate_prior
        ),
        candidates.aliases,
        signal,
        signals.probabilities,
        listed.configuration,
        listed.member,
    )
    return _with_default_sets(batch, candidates, content)


def _sums(candidates: Candidates, values: Floats) -> Floats:
    """Of each result's known values; NaN if it has none."""
    owner, count, known = candidates.origin.owners, len(candidates.offsets) - 1, ~np.isnan(values)
    if not known.all():
        owner, values = owner[known], values[known]
    return np.where(np.diff(offsets_of(owner, count)) > 0, group_sums(owner, values, count), np.nan)


def _candidate_counts(results: pa.Table, candidates: Candidates, context: Context) -> Integers:
    """-1 where a file lists set members only and does not say of how many."""
    listed = np.diff(candidates.offsets)
    stated = integers(column(results, "candidates", pa.int32()), context.candidates or -1)
    for row in np.flatnonzero((stated >= 0) & (stated < listed))[:1]:
        raise bad_input(
            results["file"][row].as_py(),
            None,
            f"{results['locus'][row]} lists {listed[row]} variants, more than its "
            f"{stated[row]} candidates. Correct --candidates.",
        )
    partial = booleans(column(results, "members_only", pa.bool_()))
    return np.where((stated >= 0) | partial, stated, listed)


def _pips(results: pa.Table, candidates: Candidates, signals: Signals, listed: Listed) -> Floats:
    origin, pip = candidates.origin, floats(candidates.table["pip"])
    source = column(results, "pip_from", pa.string())
    if (chosen := booleans(pc.equal(source, "signals"))).any():
        effects = booleans(pc.equal(signals.table["target"], "signal"))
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


def _single_signals(
    signal: pa.Table, candidates: Candidates, pip: Floats, sums: Floats
) -> pa.Table:
    """Under a single-causal model, a result is one signal."""
    origin, sizes = candidates.origin, np.diff(candidates.offsets)
    origin.check_exclusive(
        origin.owners,
        pip,
        sums,
        "under --model single, the PIPs",
        "If several variants may be causal, use --model multi.",
    )
    own = np.bincount(integers(signal["result_id"]), minlength=len(sizes))
    for result in np.flatnonzero(own > 1)[:1]:
        row = candidates.offsets[result]
        raise origin.refusal(
            row, f"{origin.locus(row)} has {own[result]} signals, which --model single rules out."
        )
    result = np.flatnonzero((own == 0) & ~np.isnan(sums))
    with_bf = np.isfinite(floats(column(candidates.table, "log_bf")))
    implied = pa.table(
        {
            "id": result * SLOTS_PER_RESULT + PIP_SLOT,
            "result_id": result,
            "number": np.ones(len(result), np.int32),
            "is_default": np.ones(len(result), np.bool_),
            "mass": sums[result],
            "listed": sizes[result].astype(np.int32),
            "proper_bf": (group_sums(origin.owners, with_bf, len(sizes)) == sizes)[result],
        }
    )
    signal = sorted_by(pa.concat_tables([signal, implied], promote_options="default"), "id")
    return with_columns(signal, target=pa.repeat("single", len(signal)))


def _with_default_sets(batch: Batch, candidates: Candidates, content: ResultTables) -> ResultTables:
    signals = content.signal.filter(content.signal["is_default"])
    by_any = np.flatnonzero(booleans(pc.equal(content.result["default_target"], "any")))
    sets = combined(
        [
            signal_sets(content, signals, RANKED_LEVEL, include_ties=False),
            joint_sets(content, by_any, "any", DEFAULT_LEVEL),
            reported_sets(batch, candidates, content),
        ]
    )
    summary = summarised(cut_to(sets, DEFAULT_LEVEL), DEFAULT_LEVEL).sets
    if summary.num_columns:
        summary = with_columns(summary, derived=pa.repeat(False, len(summary)))
    return replace(content, stored_set=summary, set_member=sets.members)
