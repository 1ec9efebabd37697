"""A reader's rows of variants, with their columns and their IDs read together."""

import pyarrow as pa
import pyarrow.compute as pc

from registry.arrays import booleans, column, first_known, integers, only_where
from registry.model.catalogue import VARIANT_VALUES, names_of
from registry.model.identity import (
    COORDINATES,
    canonical_alleles,
    canonical_chromosomes,
    rs_numbers,
)

IDENTITY = (*COORDINATES, "unordered_alleles", "rs")


def described(rows: pa.Table, spelled: pa.Table, human: bool) -> pa.Table:
    """The columns of `IDENTITY`, `effect_allele`, and the values as they were given.

    `spelled` is what the IDs say. Columns of alleles are often effect and other, so where the ID
    spells the same pair, it says which is the reference.
    """
    ref, alt, effect = (
        canonical_alleles(column(rows, name, pa.string()))
        for name in ("ref", "alt", "effect_allele")
    )
    if (is_alt := booleans(column(rows, "effect_is_alt", pa.bool_()))).any():
        effect = first_known(effect, only_where(is_alt, first_known(alt, spelled["alt"])))
    unordered = booleans(column(rows, "unordered_alleles", pa.bool_()))
    if ref.null_count < len(ref) and spelled["ref"].null_count < len(ref):
        same, turned = (
            booleans(pc.and_(pc.equal(first, spelled["ref"]), pc.equal(second, spelled["alt"])))
            for first, second in ((ref, alt), (alt, ref))
        )
        if "variant_key" not in rows.column_names:
            ref, alt = only_where(~turned, ref), only_where(~turned, alt)
            unordered = unordered & ~(same | turned)
    chrom = canonical_chromosomes(column(rows, "chrom", pa.string()), human)
    pos = column(rows, "pos", pa.int64())
    chrom = first_known(chrom, spelled["chrom"])
    pos = first_known(only_where(integers(pos) > 0, pos), spelled["pos"])
    ref, alt = first_known(ref, spelled["ref"]), first_known(alt, spelled["alt"])
    whole = booleans(chrom.is_valid())
    for part in (pos, ref, alt):
        whole = whole & booleans(part.is_valid())
    return pa.table(
        {
            **{name: rows[name] for name in names_of(VARIANT_VALUES) if name in rows.column_names},
            "chrom": chrom,
            "pos": pos,
            "ref": only_where(whole, ref),
            "alt": only_where(whole, alt),
            "unordered_alleles": pa.array(unordered, mask=~(unordered & whole)),
            "rs": first_known(spelled["rs"], rs_numbers(column(rows, "rsid", pa.string()))),
            "effect_allele": effect,
        }
    )
