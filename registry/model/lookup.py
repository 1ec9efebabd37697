"""Finding the variants that a user names among the candidates of results."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from registry.arrays import (
    Integers,
    column,
    first_known,
    integers,
    joined,
    only_where,
    with_columns,
)
from registry.model.identity import (
    HUMAN_NUMBERS,
    canonical_chromosomes,
    names,
    parse_ids,
    rsids,
    snv_codes,
    spelled_coordinates,
)


def canonical_ids(ids: pa.Array) -> pa.Array:
    """Each ID as `registry.model.identity.names` would show it."""
    ids = pc.utf8_trim_whitespace(ids)
    parsed = parse_ids(ids)
    return pc.coalesce(spelled_coordinates(parsed), rsids(parsed["rs"]), ids)


def spellings(candidates: pa.Table) -> list[pa.Array]:
    """The canonical IDs by which each candidate may be named, the surest first."""
    if pc.any(pc.is_in(candidates["chrom"], pa.array(list(HUMAN_NUMBERS)))).as_py():
        # On another species's chromosome 23, to meet the IDs that `canonical_ids` puts on X.
        candidates = with_columns(candidates, chrom=canonical_chromosomes(candidates["chrom"]))
    site = joined(candidates["chrom"], candidates["pos"])
    swapped = joined(site, candidates["alt"], candidates["ref"])
    return [
        names(candidates),
        canonical_ids(column(candidates, "label", pa.string()).combine_chunks()),
        rsids(column(candidates, "rs", pa.int64())),
        only_where(snv_codes(candidates)[0] > 0, swapped),
        site,
    ]


def find_rows(candidates: pa.Table, ids: pa.Array) -> Integers:
    """The row of one result's candidates that each ID names; -1 if none does, or several do."""
    wanted, rows = canonical_ids(ids), pa.nulls(len(ids), pa.int32())
    for spelling in spellings(candidates):
        counts = pc.value_counts(spelling)
        repeated = counts.field("values").filter(np.asarray(counts.field("counts")) > 1)
        unique = pc.if_else(pc.is_in(spelling, repeated), None, spelling)
        rows = first_known(rows, pc.index_in(wanted, unique, skip_nulls=True))
        if not rows.null_count:
            break
    return integers(rows)
