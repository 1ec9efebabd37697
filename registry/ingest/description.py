"""What a query can know of each result without reading its rows."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from registry.arrays import (
    Booleans,
    booleans,
    column,
    first_where,
    floats,
    group_extremes,
    integers,
    nullable,
    only_where,
)
from registry.ingest.candidates import Candidates
from registry.ingest.configurations import Listed
from registry.ingest.context import Context
from registry.model.identity import WEAK_KINDS, canonical_chromosomes, group_digests, is_human
from registry.model.records import Batch
from registry.model.result_tables import SLOTS_PER_RESULT

_DERIVED_PIPS = {
    "signals": "1 - prod(1 - probability) over the signals",
    "configurations": "sum over the listed configurations",
}


def having(count: int, results: pa.Array, chosen: pa.Array | None = None) -> Booleans:
    return np.isin(
        np.arange(count), integers(results if chosen is None else results.filter(chosen))
    )


def targets(
    batch: Batch, signal: pa.Table, listed: Listed, members_only: Booleans
) -> tuple[pa.Array, pa.Array]:
    """Each result's default target, and what gives its joint posterior."""
    count, owner = len(batch.results), signal["result_id"]
    single, effects, conditional = (
        having(count, owner, pc.equal(signal["target"], target))
        for target in ("single", "signal", "conditional")
    )
    independent = booleans(column(batch.results, "independent_effects", pa.bool_()))
    configurations = ~np.isnan(listed.mass)
    default = {
        "single": single,
        "signal": effects | (independent & ~having(count, batch.reported_sets["result"])),
        "conditional": conditional,
        "any": configurations,
        "reported": having(count, batch.reported_sets["result"]),
    }
    joint = {
        "configurations": configurations,
        "single": single & having(count, owner, integers(signal["id"]) % SLOTS_PER_RESULT == 0),
        "effects": single | (independent & ~members_only),
    }
    return first_where(default), first_where(joint)


def statuses(results: pa.Table, signal: pa.Table, default_target: pa.Array) -> pa.Array:
    by_signals = booleans(pc.equal(default_target, "signal"))
    none_kept = by_signals & ~having(len(results), signal["result_id"], signal["is_default"])
    derived = first_where({"no_signal": none_kept, "ok": ~none_kept})
    return pc.coalesce(column(results, "status", pa.string()), derived)


def pip_definitions(results: pa.Table, with_pips: Booleans) -> pa.Array:
    source = pc.index_in(column(results, "pip_from", pa.string()), pa.array(list(_DERIVED_PIPS)))
    derived = pa.array(list(_DERIVED_PIPS.values())).take(source)
    stated = column(results, "pip_definition", pa.string())
    return only_where(with_pips, pc.coalesce(stated, derived, "as given"))


def extent(candidates: Candidates, context: Context) -> dict[str, pa.Array]:
    """Where each result lies, and what kinds of variants it lists."""
    table, offsets, owner = candidates.table, candidates.offsets, candidates.origin.owners
    results, count, pos = candidates.origin.results, len(offsets) - 1, floats(table["pos"])
    on_chromosome = np.where(booleans(table["chrom"].is_valid()), np.arange(len(table)), np.nan)
    chrom = table["chrom"].take(
        nullable(group_extremes(np.fmin, on_chromosome, offsets), pa.int64())
    )
    if context.lift:
        # A region that the files state is on the old build.
        results = results.select(["locus"])
    stated = canonical_chromosomes(column(results, "chrom", pa.string()), is_human(context.build))
    ends = {
        name: pc.if_else(
            chrom.is_valid(),
            nullable(group_extremes(extreme, pos, offsets), pa.int32()),
            column(results, name, pa.int32()),
        )
        for name, extreme in (("start_pos", np.fmin), ("end_pos", np.fmax))
    }
    return {
        "chrom": pc.coalesce(chrom, stated),
        **ends,
        "listed": np.diff(offsets).astype(np.int32),
        "id_prefix": candidates.id_prefix,
        "has_weak_ids": np.isin(
            np.arange(count), owner[np.isin(integers(table["kind"]), WEAK_KINDS)]
        ),
        "has_both_orders": candidates.flags["likely_duplicate"],
        "candidate_digest": group_digests(integers(table["variant_key"]), offsets),
    }
