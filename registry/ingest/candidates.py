"""Each result's variants once, in order of position and then of ID."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from registry.arrays import (
    Booleans,
    Integers,
    booleans,
    column,
    factorise,
    floats,
    integers,
    nullable,
    offsets_of,
    pair_keys,
    with_columns,
)
from registry.ingest.context import Context
from registry.ingest.identify import identify
from registry.ingest.refusals import Origin
from registry.model.catalogue import REAL, VARIANT_VALUES
from registry.model.identity import BOTH_ORDERS, MAX_POSITION, chromosome_ranks, mixed, names
from registry.model.records import Batch
from registry.phrases import option
from registry.thresholds import MAX_VARIANTS_PER_LOCUS

_VALUES = [value.name for value in VARIANT_VALUES if value.type == REAL]


@dataclass(frozen=True)
class Candidates:
    table: pa.Table  # `result_id` is the result's row in the batch
    origin: Origin
    offsets: Integers
    row_of: Integers  # for each row of the batch's variants, its row here
    aliases: pa.Table
    alleles_as_given: pa.Table  # for each row of the batch's variants
    id_prefix: pa.Array
    flags: dict[str, Booleans]

    def name(self, row: int) -> str:
        return str(names(self.table.slice(row, 1))[0].as_py())


def gather_candidates(batch: Batch, context: Context) -> Candidates:
    rows, count = batch.variants, len(batch.results)
    result, lines = integers(rows["result"]), column(rows, "line", pa.int32())
    origin = Origin(batch.results, result, lines)
    identified = identify(rows, origin, context)
    pip = nullable(origin.probabilities(rows, "pip"))
    table = with_columns(identified.variants, pip=pip, result_id=result, line=lines)

    row_of, aliases = np.arange(len(table)), pa.table({"row": [], "rs": []})
    both_orders = np.zeros(count, np.bool_)
    if _has_repeats(result, integers(table["variant_key"])):
        table, row_of, aliases = _merged(table, origin)
        doubled = _doubled(table)
        both_orders[integers(table["result_id"])[doubled]] = True
        orientation = integers(table["orientation"]) + BOTH_ORDERS * doubled
        table = with_columns(table, orientation=orientation.astype(np.int16))

    order = _order(table)
    moved = np.arange(len(order))
    if (order != moved).any():
        table, moved[order] = table.take(order), np.arange(len(order))
    result = integers(table["result_id"])
    offsets = offsets_of(result, count)
    origin = Origin(batch.results, result, table["line"])
    ordinal = np.arange(len(table)) - offsets[result]
    for row in np.flatnonzero(ordinal == MAX_VARIANTS_PER_LOCUS)[:1]:
        raise origin.refusal(
            row,
            f"{origin.locus(row)} has more than the limit of {MAX_VARIANTS_PER_LOCUS:,} variants. "
            "Add a locus column that splits them.",
        )
    table = with_columns(table, ordinal=ordinal.astype(np.int32), pos=table["pos"].cast(pa.int32()))
    aliased = table.select(["result_id", "ordinal", "variant_key"]).take(
        moved[integers(aliases["row"].cast(pa.int64()))]
    )
    return Candidates(
        table.drop_columns("line"),
        origin,
        offsets,
        moved[row_of],
        with_columns(aliased, rs=aliases["rs"].cast(pa.int64())).sort_by(
            [("result_id", "ascending"), ("ordinal", "ascending"), ("rs", "ascending")]
        ),
        identified.alleles_as_given,
        identified.id_prefix,
        {**identified.flags, "likely_duplicate": both_orders},
    )


def _has_repeats(result: Integers, keys: Integers) -> bool:
    """A false alarm, from two equal hashes, only costs time."""
    hashes = np.sort(mixed(result.astype(np.uint64)) ^ keys.view(np.uint64))
    return bool((hashes[1:] == hashes[:-1]).any())


def _merged(table: pa.Table, origin: Origin) -> tuple[pa.Table, Integers, pa.Table]:
    """One row for each variant that is repeated with the same values, and its further rsIDs."""
    group, first = factorise(table["result_id"], table["variant_key"], table["orientation"])
    has_pip = booleans(table["pip"].is_valid())
    merged = {}
    for name in set(table.column_names) & {*_VALUES, "rs"}:
        values = floats(table[name])
        known = np.flatnonzero(~np.isnan(values))[::-1]
        chosen = first.copy()
        chosen[group[known]] = known
        merged[name] = table[name].take(chosen)
        differing = known[values[known] != values[chosen[group[known]]]][::-1]
        if name == "rs":
            further = pa.table({"row": group[differing], "rs": table["rs"].take(differing)})
            continue
        # Tables of signals repeat a variant with statistics that may be conditional.
        for row in differing[has_pip[differing]][:1]:
            other = chosen[group[row]]
            raise origin.refusal(
                row,
                f"{names(table.slice(row, 1))[0]} has {name} {values[row]:.10g} here, but is "
                f"{origin.also_at(other)} with {values[other]:.10g}. Keep one of the rows. If they "
                f"are its rows in two signals, add {option('columns', {'signal': 'HEADER'})}.",
            )
    if table["effect_allele"].null_count < len(table):
        # Each row's values were turned to `alt`, so any row that has the allele has the same.
        known = np.flatnonzero(booleans(table["effect_allele"].is_valid()))
        chosen = first.copy()
        chosen[group[known]] = known
        merged["effect_allele"] = table["effect_allele"].take(chosen)
    further = further.take(factorise(further["row"], further["rs"])[1])
    return with_columns(table.take(first), **merged), group, further


def _doubled(table: pa.Table) -> Booleans:
    group, _ = factorise(table["result_id"], table["variant_key"])
    return np.greater(np.bincount(group)[group], 1)


def _order(table: pa.Table) -> Integers:
    pos = integers(table["pos"], MAX_POSITION)
    site = pair_keys(np.where(pos == MAX_POSITION, 31, chromosome_ranks(table["chrom"])), pos)
    place = integers(table["result_id"]) << 37 | site
    order = np.argsort(place, kind="stable")
    place = place[order]
    equal = place[1:] == place[:-1]
    tied = np.flatnonzero(np.append(equal, False) | np.append(False, equal))
    if len(tied):
        ties = pa.table({"place": place[tied], "name": names(table.take(order[tied]))})
        by_name = pc.sort_indices(ties, [("place", "ascending"), ("name", "ascending")])
        order[tied] = order[tied][integers(by_name)]
    return order
