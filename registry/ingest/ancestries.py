"""What a joint fit says of each ancestry."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from registry.arrays import column, factorise, integers, offsets_of, sorted_by, with_columns
from registry.ingest.candidates import Candidates
from registry.ingest.effects import for_alt
from registry.ingest.identity_checks import check_effect_alleles
from registry.ingest.refusals import Origin
from registry.model.identity import canonical_alleles
from registry.model.records import Batch
from registry.model.result_tables import NO_ROWS


def ancestry_variants(batch: Batch, candidates: Candidates) -> pa.Table:
    if not len(given := batch.ancestry_variants):
        return NO_ROWS
    variant = integers(given["variant"])
    rows = candidates.table.select(["result_id", "ordinal", "alt"]).take(candidates.row_of[variant])
    lines = column(batch.variants, "line", pa.int32()).take(variant)
    origin = Origin(batch.results, integers(rows["result_id"]), lines)
    origin.probabilities(given, "pip")
    effect = canonical_alleles(column(given, "effect_allele", pa.string()))
    ref, alt = candidates.alleles_as_given.take(variant).columns
    values = for_alt(with_columns(given.drop_columns("variant"), effect_allele=effect), ref, alt)
    check_effect_alleles(values, ref, alt, origin)
    effect = values["effect_allele"]
    table = with_columns(
        values,
        result_id=rows["result_id"],
        ordinal=rows["ordinal"],
        population=_populations(given, rows["result_id"]),
        # Lifting may have moved the alleles to the other strand.
        effect_allele=pc.if_else(effect.is_valid(), pc.coalesce(rows["alt"], effect), None),
    )
    keys = ("result_id", "ordinal", "population")
    # A variant that is listed once for each of its signals has these values each time.
    return sorted_by(table.take(factorise(*table.select(keys).columns)[1]), *keys)


def ancestry_signals(batch: Batch) -> pa.Table:
    if not len(given := batch.ancestry_signals):
        return NO_ROWS
    given = given.filter(given["probability"].is_valid())
    result = integers(given["result"])
    origin = Origin(batch.results, result, pa.nulls(len(given), pa.int32()), "signal_file")
    return pa.table(
        {
            "result_id": result,
            "entry": (np.arange(len(given)) - np.searchsorted(result, result)).astype(np.int32),
            "signal": column(given, "number", pa.int32()),
            "population": _populations(given, given["result"]),
            "ancestry": column(given, "ancestry", pa.string()),
            "measure": given["measure"],
            "probability": origin.probabilities(given, "probability"),
        }
    )


def _populations(given: pa.Table, results: pa.Array) -> pa.Array:
    """Ancestries that are given by name alone are numbered as they first appear in each result."""
    name, first = factorise(results, column(given, "ancestry", pa.string()))
    owner = integers(results)[first]
    place = np.arange(len(first)) - offsets_of(owner, owner.max(initial=0) + 1)[owner] + 1
    return pc.coalesce(column(given, "population", pa.int32()), pa.array(place[name], pa.int32()))
