"""From a batch to content: every check, then each result's description and default sets."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from registry.arrays import (
    Booleans,
    Floats,
    Integers,
    booleans,
    column,
    first_where,
    floats,
    group_extremes,
    group_sums,
    integers,
    nullable,
    only_where,
    sorted_by,
    with_columns,
)
from registry.content import PIP_SLOT, SLOTS_PER_RESULT, Content
from registry.errors import bad_input
from registry.identity import WEAK_KINDS, mixed
from registry.ingest.candidates import Candidates, gather_candidates
from registry.ingest.configurations import Listed, gather_configurations
from registry.ingest.context import Context
from registry.ingest.priors import Priors
from registry.ingest.signals import gather_signals, reported_sets
from registry.maths.credible_sets import combined, cut_to, joint_sets, signal_sets, summarised
from registry.records import Batch
from registry.thresholds import (
    DEFAULT_LEVEL,
    MIN_PURITY,
    RANKED_LEVEL,
    SUM_FLAG_TOLERANCE,
    SUM_TOLERANCE,
)

FLAG_MEANINGS = {
    "incomplete_mass": "exclusive probabilities sum to under 0.99; nothing is renormalised",
    "sum_off": "exclusive probabilities miss 1 by more than 0.001",
    "low_purity": "a set has purity under 0.5",
    "not_converged": "the fit did not converge",
    "likely_duplicate": "an SNV is listed in both allele orders; both are kept",
    "many_unmatched": "over a tenth of the variants got no coordinates from --variants or --chain",
    "missing_in_population": "a set member was not analysed in every population",
    "no_members": "a set is reported without its members",
    "pip_floor": "the tool prints no PIP below a floor, so small ones are upper bounds",
    "dummy_coordinates": "all variants have the same coordinates, so only their IDs are used",
    "unordered_indels": "the format leaves the order of indel alleles open, so either may match",
    "approximate": "the posterior is normalised over a list that is not exhaustive, or each "
    "signal was re-weighted with the others held fixed",
}
_DERIVED_PIPS = {
    "signals": "1 - prod(1 - probability) over the signals",
    "configurations": "sum over the listed configurations",
}


def prepare(batch: Batch, context: Context) -> Content:
    """`batch` has its tables sorted by result. Results are numbered from 0."""
    results, count = batch.results, len(batch.results)
    candidates = gather_candidates(batch, context)
    sizes = _candidate_counts(results, candidates, context)
    signal, probabilities, signal_pips = gather_signals(batch, candidates)
    priors = Priors(results, candidates, sizes, context)
    listed = gather_configurations(batch, candidates, priors, context.model)
    pip = _pips(results, candidates, signal_pips, listed)
    with_pips = np.isin(np.arange(count), candidates.origin.owners[~np.isnan(pip)])
    pip_sum = np.where(with_pips, group_sums(candidates.origin.owners, pip, count), np.nan)
    if context.model == "single":
        signal = _single_signals(signal, candidates, pip, pip_sum)

    of_signal, misses = integers(signal["result_id"]), _misses(signal, count)
    stated = column(results, "members_only", pa.bool_())
    members_only = booleans(stated) | (sizes > np.diff(candidates.offsets))
    members_only |= booleans(stated.is_null()) & (misses[0] < -SUM_TOLERANCE)
    known = (sizes > np.diff(candidates.offsets)) | ~members_only
    known |= booleans(column(results, "candidates").is_valid()) | bool(context.candidates)
    signal = with_columns(
        signal, proper_bf=booleans(signal["proper_bf"]) & ~members_only[of_signal]
    )
    default_target, joint = _targets(batch, signal, listed, members_only)
    status = _status(results, signal, default_target)
    result_prior, candidate_prior = priors.columns()
    locus = results["locus"]
    for row in np.flatnonzero(booleans(pc.match_substring_regex(locus, r"[\x00-\x1f]")))[:1]:
        raise bad_input(
            results["file"][row].as_py(),
            None,
            f"the locus {locus[row].as_py()!r} holds a tab or line break.",
        )
    result = pa.table(
        {
            "id": np.arange(count),
            "locus": locus,
            "trait": column(results, "trait", pa.string()),
            **_extent(candidates),
            "status": status,
            "candidates": only_where(known & (sizes >= 0), pa.array(sizes, pa.int32())),
            "members_only": members_only,
            "pip_definition": _pip_definitions(results, with_pips),
            "pip_sum": nullable(pip_sum),
            **result_prior,
            "default_target": default_target,
            "joint": joint,
            "configuration_mass": nullable(listed.mass),
            "exhaustive": only_where(~np.isnan(listed.mass), pa.array(listed.exhaustive)),
            "flags": _flags(batch, candidates, signal, listed, status, misses),
            "source_digest": results["source_digest"],
        }
    )
    content = Content(
        result,
        with_columns(candidates.table, pip=nullable(pip), **candidate_prior),
        candidates.aliases,
        signal,
        probabilities,
        listed.configuration,
        listed.member,
    )
    return _with_default_sets(batch, candidates, content)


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


def _pips(
    results: pa.Table, candidates: Candidates, from_signals: Floats, listed: Listed
) -> Floats:
    origin, pip = candidates.origin, floats(candidates.table["pip"])
    source = column(results, "pip_from", pa.string())
    for name, derived in (("signals", from_signals), ("configurations", listed.pips)):
        if (chosen := booleans(pc.equal(source, name))).any():
            pip = np.where(chosen[origin.owners], derived, pip)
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


def _misses(signal: pa.Table, count: int) -> tuple[Floats, Floats]:
    """Per result, how far its lightest and its heaviest signal are from summing to 1."""
    whole = signal.filter(pc.not_equal(signal["target"], "conditional"))
    miss = floats(whole["mass"]) + np.nan_to_num(floats(column(whole, "null_mass"))) - 1
    offsets = np.searchsorted(integers(whole["result_id"]), np.arange(count + 1))
    return group_extremes(np.fmin, miss, offsets), group_extremes(np.fmax, miss, offsets)


def _having(count: int, results: pa.Array, chosen: pa.Array | None = None) -> Booleans:
    return np.isin(
        np.arange(count), integers(results if chosen is None else results.filter(chosen))
    )


def _targets(
    batch: Batch, signal: pa.Table, listed: Listed, members_only: Booleans
) -> tuple[pa.Array, pa.Array]:
    """Each result's default target, and what gives its joint posterior."""
    count, owner = len(batch.results), signal["result_id"]
    single, effects, conditional = (
        _having(count, owner, pc.equal(signal["target"], target))
        for target in ("single", "signal", "conditional")
    )
    independent = booleans(column(batch.results, "independent_effects", pa.bool_()))
    configurations = ~np.isnan(listed.mass)
    default = {
        "single": single,
        "signal": effects | (independent & ~_having(count, batch.reported_sets["result"])),
        "conditional": conditional,
        "any": configurations,
        "reported": _having(count, batch.reported_sets["result"]),
    }
    joint = {
        "configurations": configurations,
        "single": single & _having(count, owner, integers(signal["id"]) % SLOTS_PER_RESULT == 0),
        "effects": single | (independent & ~members_only),
    }
    return first_where(default), first_where(joint)


def _status(results: pa.Table, signal: pa.Table, default_target: pa.Array) -> pa.Array:
    by_signals = booleans(pc.equal(default_target, "signal"))
    none_kept = by_signals & ~_having(len(results), signal["result_id"], signal["is_default"])
    derived = first_where({"no_signal": none_kept, "ok": ~none_kept})
    return pc.coalesce(column(results, "status", pa.string()), derived)


def _pip_definitions(results: pa.Table, with_pips: Booleans) -> pa.Array:
    source = pc.index_in(column(results, "pip_from", pa.string()), pa.array(list(_DERIVED_PIPS)))
    derived = pa.array(list(_DERIVED_PIPS.values())).take(source)
    stated = column(results, "pip_definition", pa.string())
    return only_where(with_pips, pc.coalesce(stated, derived, "as given"))


def _extent(candidates: Candidates) -> dict[str, pa.Array]:
    """What a query can know of a result's variants without reading them."""
    table, offsets, owner = candidates.table, candidates.offsets, candidates.origin.owners
    count, pos = len(offsets) - 1, floats(table["pos"])
    chroms = table["chrom"].combine_chunks().dictionary_encode()
    lowest, highest = (
        group_extremes(f, floats(chroms.indices), offsets) for f in (np.fmin, np.fmax)
    )
    one_chrom = lowest == highest
    hashes = np.append(
        np.uint64(0), np.cumsum(mixed(integers(table["variant_key"]).view(np.uint64)))
    )
    start, end = (
        only_where(one_chrom, nullable(group_extremes(f, pos, offsets), pa.int32()))
        for f in (np.fmin, np.fmax)
    )
    return {
        "chrom": chroms.dictionary.take(only_where(one_chrom, nullable(lowest, pa.int32()))),
        "start_pos": start,
        "end_pos": end,
        "listed": np.diff(offsets).astype(np.int32),
        "id_prefix": candidates.id_prefix,
        "has_weak_ids": np.isin(
            np.arange(count), owner[np.isin(integers(table["kind"]), WEAK_KINDS)]
        ),
        "has_both_orders": candidates.flags["likely_duplicate"],
        "candidate_digest": np.diff(hashes[offsets]).view(np.int64),
    }


def _flags(
    batch: Batch,
    candidates: Candidates,
    signal: pa.Table,
    listed: Listed,
    status: pa.Array,
    misses: tuple[Floats, Floats],
) -> pa.Array:
    count, sets, given = len(batch.results), batch.reported_sets, batch.configurations
    # A format that lists only set members is expected to fall short.
    short = np.where(booleans(column(batch.results, "members_only", pa.bool_())), 0, misses[0])
    lowest, highest = np.fmin(short, listed.mass - 1), np.fmax(misses[1], listed.mass - 1)
    impure = pc.and_(signal["is_default"], pc.less(column(signal, "purity"), MIN_PURITY))
    normalised = _having(count, given["result"], column(given, "probability").is_null())
    raised = {
        "incomplete_mass": lowest < -SUM_TOLERANCE,
        "sum_off": (lowest >= -SUM_TOLERANCE) & (np.fmax(-lowest, highest) > SUM_FLAG_TOLERANCE),
        "low_purity": _having(count, signal["result_id"], impure)
        | _having(count, sets["result"], pc.less(column(sets, "purity"), MIN_PURITY)),
        "not_converged": booleans(pc.equal(status, "not_converged")),
        "approximate": normalised & ~listed.exhaustive,
        **candidates.flags,
    }
    flags = column(batch.results, "flags", pa.string())
    for name, chosen in raised.items():
        chosen = chosen & ~booleans(pc.match_substring(flags, name))
        if chosen.any():
            longer = pc.coalesce(pc.binary_join_element_wise(flags, name, ","), name)
            flags = pc.if_else(chosen, longer, flags)
    return flags


def _with_default_sets(batch: Batch, candidates: Candidates, content: Content) -> Content:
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
    return replace(content, stored_set=summary, set_member=sets.members)
