"""From a reader's batch to tables for storing: every check, then descriptions and default sets."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from registry.arrays import (
    Booleans,
    Integers,
    booleans,
    column,
    integers,
    nullable,
    only_where,
    with_columns,
)
from registry.errors import bad_input
from registry.ingest.agreement import check_reported_sets, omitted_signals
from registry.ingest.ancestries import ancestry_signals, ancestry_variants
from registry.ingest.candidates import Candidates, gather_candidates
from registry.ingest.configurations import gather_configurations
from registry.ingest.context import Context
from registry.ingest.derived_signals import with_derived_signals
from registry.ingest.description import extent, having, pip_definitions, statuses, targets
from registry.ingest.flags import quality_flags, sum_misses, with_flags
from registry.ingest.kept_pips import counts_discarded, kept_pips
from registry.ingest.null_rows import without_null_rows
from registry.ingest.pips import checked_pips, result_sums, single_signals
from registry.ingest.priors import Priors
from registry.ingest.repeats import discarding, repeated_reported_sets, repeated_signals
from registry.ingest.signals import DUPLICATE, gather_signals, reported_sets
from registry.maths.credible_sets import as_stored, combined, overstated, signal_sets
from registry.model.records import Batch
from registry.model.result_tables import PIP_SLOT, SLOTS_PER_RESULT, ResultTables
from registry.phrases import option
from registry.thresholds import RANKED_LEVEL, SUM_TOLERANCE


def prepare(batch: Batch, context: Context) -> ResultTables:
    """`batch` has its tables sorted by result. Results are numbered from 0."""
    batch = without_null_rows(batch)
    results, count = batch.results, len(batch.results)
    _check_locus_names(results)
    candidates = gather_candidates(batch, context)
    sizes = _candidate_counts(results, candidates, context)
    priors = Priors(results, candidates, sizes, context, batch.configurations)
    listed = gather_configurations(batch, candidates, priors, context.model)

    signals = gather_signals(batch, candidates)
    repeated = repeated_signals(signals)
    repeated_ids = integers(signals.table["id"])[repeated]
    signals = replace(signals, table=discarding(signals.table, repeated_ids, DUPLICATE))
    pip = checked_pips(candidates, signals, repeated, listed)
    raised = {
        "repeated_signal": having(count, pa.array(repeated_ids // SLOTS_PER_RESULT)),
        "pip_omits_signal": omitted_signals(candidates, signals, pip),
        "null_row": booleans(column(results, "null_mass").is_valid()) & (context.model != "single"),
    }
    signal = signals.table
    if context.model == "single":
        signal = single_signals(signal, candidates, pip, priors.weights)

    misses = sum_misses(signal, count)
    stated = column(results, "members_only", pa.bool_())
    members_only = booleans(stated) | (sizes > np.diff(candidates.offsets))
    members_only |= booleans(stated.is_null()) & (misses[0] < -SUM_TOLERANCE)
    known = (sizes > np.diff(candidates.offsets)) | ~members_only
    known |= booleans(column(results, "candidates").is_valid()) | bool(context.candidates)
    signals = replace(signals, table=(signal := _with_whole_bayes_factors(signal, members_only)))
    default_target, joint = targets(batch, signal, listed, members_only)
    status = statuses(results, signal, default_target)
    pip_sum = result_sums(candidates, pip)
    pip_kept = kept_pips(candidates, signals, pip, default_target)
    result_prior, candidate_prior = priors.columns()
    flags = quality_flags(batch, candidates, signal, listed, status, misses)
    result = pa.table(
        {
            "id": np.arange(count),
            "locus": results["locus"],
            "trait": column(results, "trait", pa.string()),
            **extent(candidates, context),
            "status": status,
            "candidates": only_where(known & (sizes >= 0), pa.array(sizes, pa.int32())),
            "members_only": members_only,
            "pip_definition": pip_definitions(results, ~np.isnan(pip_sum)),
            "pip_sum": nullable(pip_sum),
            "pip_kept_sum": nullable(result_sums(candidates, pip_kept)),
            "pip_counts_discarded": counts_discarded(results, signals, pip_sum, joint),
            **result_prior,
            "default_target": default_target,
            "joint": joint,
            "configuration_mass": nullable(listed.mass),
            "exhaustive": only_where(~np.isnan(listed.mass), pa.array(listed.exhaustive)),
            "flags": with_flags(flags, raised),
            "source_digest": results["source_digest"],
        }
    )
    tables = ResultTables(
        result,
        with_columns(
            candidates.table, pip=nullable(pip), pip_kept=nullable(pip_kept), **candidate_prior
        ),
        candidates.aliases,
        signal,
        signals.probabilities,
        listed.configuration,
        listed.member,
        ancestry_variant=ancestry_variants(batch, candidates),
        ancestry_signal=ancestry_signals(batch),
    )
    return with_derived_signals(_with_default_sets(batch, candidates, tables))


def _check_locus_names(results: pa.Table) -> None:
    locus = results["locus"]
    for row in np.flatnonzero(booleans(pc.match_substring_regex(locus, r"[\x00-\x1f]")))[:1]:
        raise bad_input(
            results["file"][row].as_py(),
            None,
            f"the locus {locus[row].as_py()!r} holds a control character.",
        )


def _candidate_counts(results: pa.Table, candidates: Candidates, context: Context) -> Integers:
    """-1 where a file lists set members only and does not say of how many."""
    listed = np.diff(candidates.offsets)
    stated = integers(column(results, "candidates", pa.int32()), context.candidates or -1)
    for row in np.flatnonzero((stated >= 0) & (stated < listed))[:1]:
        raise bad_input(
            results["file"][row].as_py(),
            None,
            f"{results['locus'][row]} lists {listed[row]} variants, more than its "
            f"{stated[row]} candidates. Correct {option('candidates')}.",
        )
    partial = booleans(column(results, "members_only", pa.bool_()))
    return np.where((stated >= 0) | partial, stated, listed)


def _with_whole_bayes_factors(signal: pa.Table, members_only: Booleans) -> pa.Table:
    """Bayes factors of some candidates give none for the signal, unless the tool wrote it."""
    partial = members_only[integers(signal["result_id"])]
    computed = integers(signal["id"]) % SLOTS_PER_RESULT == PIP_SLOT
    return with_columns(
        signal,
        proper_bf=booleans(signal["proper_bf"]) & ~partial,
        log10_bf=only_where(~(partial & computed), column(signal, "log10_bf")),
        derived=pa.repeat(False, len(signal)),
    )


def _with_default_sets(batch: Batch, candidates: Candidates, tables: ResultTables) -> ResultTables:
    signals = tables.signal.filter(tables.signal["is_default"])
    own = signal_sets(tables, signals, RANKED_LEVEL, include_ties=False)
    sets = as_stored(combined([own, reported_sets(batch, candidates, tables)]))
    tables = replace(tables, stored_set=sets.sets, set_member=sets.members)
    check_reported_sets(batch.results, tables)
    if not len(sets.sets):
        return tables
    repeated, owner = repeated_reported_sets(tables), sets.sets["result_id"]
    doubtful = {
        "repeated_signal": np.isin(integers(sets.sets["id"]), repeated),
        "overstated_set": overstated(sets.sets) & booleans(sets.sets["is_default"]),
    }
    raised = {name: having(len(tables.result), owner, rows) for name, rows in doubtful.items()}
    return replace(
        tables,
        result=with_columns(tables.result, flags=with_flags(tables.result["flags"], raised)),
        stored_set=discarding(sets.sets, repeated, DUPLICATE),
    )
