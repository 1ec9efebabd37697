"""Statistics from a GWAS, attached to the variants of a fit that lacks them."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from registry.arrays import (
    Booleans,
    booleans,
    column,
    first_known,
    integers,
    only_where,
    with_columns,
)
from registry.errors import InputError
from registry.ingest.effects import for_alt, has_effect
from registry.ingest.identity_checks import check_effect_alleles
from registry.ingest.refusals import Origin
from registry.ingest.variant_rows import IDENTITY, described
from registry.model.identity import canonical_alleles, parse_ids, snv_codes
from registry.readers.side_files.sumstats import Sumstats

_SITE, _PAIR, _SWAPPED = ["chrom", "pos"], ["ref", "alt"], ["alt", "ref"]


def with_sumstats(
    variants: pa.Table, ids: pa.Array, origin: Origin, sumstats: Sumstats, human: bool
) -> tuple[pa.Table, Booleans]:
    """The variants with what they lacked filled in, and which of them were found."""
    if len(traits := pc.unique(column(origin.results, "trait", pa.string()))) > 1:
        raise InputError(
            f"{sumstats.file} can hold the statistics of one trait, but the results are of "
            f"several, such as {traits[0]} and {traits[1]}. Import each trait with its own."
        )
    wanted = with_columns(variants.select(IDENTITY), id=ids)
    given = sumstats.near(wanted)
    listed = described(given, parse_ids(given["id"].combine_chunks(), human), human)
    # Alleles without a position name no variant, but still tell those of one rsID apart.
    pair = {
        name: first_known(listed[name], canonical_alleles(column(given, name, pa.string())))
        for name in _PAIR
    }
    row = _matches(wanted, with_columns(listed, **pair, id=given["id"]))
    found = booleans(row.is_valid())
    sumstats.count(int(found.sum()))
    listed = listed.take(row)
    variants = with_columns(
        variants,
        **{name: first_known(variants[name], listed[name]) for name in IDENTITY[:4]},
        rs=first_known(variants["rs"], listed["rs"]),
        unordered_alleles=pc.if_else(
            variants["ref"].is_valid(), variants["unordered_alleles"], listed["unordered_alleles"]
        ),
    )
    alleles = variants["ref"], variants["alt"]
    own, listed = for_alt(variants, *alleles), for_alt(listed, *alleles)
    files = with_columns(origin.results, file=pa.repeat(sumstats.file, len(origin.results)))
    check_effect_alleles(listed, *alleles, Origin(files, origin.owners, given["line"].take(row)))
    # Signed values of two sources may stand side by side only if they are for one allele.
    agree = ~has_effect(own) | booleans(pc.equal(own["effect_allele"], listed["effect_allele"]))
    without_beta = agree & booleans(column(own, "beta").is_null())
    usable = {"effect_allele": agree, "z": agree, "frequency": agree, "neg_log10_p": found}
    usable |= {"beta": without_beta, "se": without_beta}
    filled = {
        name: first_known(column(own, name), only_where(chosen, listed[name]))
        for name, chosen in usable.items()
        if name in listed.column_names
    }
    return with_columns(own, **filled), found


def _matches(variants: pa.Table, listed: pa.Table) -> pa.Array:
    """Each variant's row of `listed`, by the surest name that leads to just one; else null."""
    listed = with_columns(listed, row=np.arange(len(listed)))
    # A line that is repeated whole is still one.
    listed = listed.group_by(listed.column_names[:-1]).aggregate([("row", "min")])
    listed = listed.rename_columns({"row_min": "row"})
    variants = with_columns(variants, variant=np.arange(len(variants)))
    bare = variants.filter(variants["ref"].is_null())
    exact = _unique_rows(
        variants, [([*_SITE, *_PAIR], listed), (["rs", *_PAIR], listed)], len(variants)
    )
    # An insertion is not its deletion, unless one side does not know its order.
    free = listed.filter(pc.invert(pc.is_in(listed["row"], exact)))
    free = free.rename_columns(dict(zip(_PAIR, _SWAPPED, strict=True)))
    loose = variants.filter((snv_codes(variants)[0] > 0) | booleans(variants["unordered_alleles"]))
    open_order = free.filter(free["unordered_alleles"])
    without_alleles = listed.filter(listed["ref"].is_null())
    return pc.coalesce(
        exact,
        *(
            _unique_rows(some, [([*_SITE, *_PAIR], rows), (["rs", *_PAIR], rows)], len(variants))
            for some, rows in ((loose, free), (variants, open_order))
        ),
        _unique_rows(bare, [(["rs"], listed), (["id"], listed)], len(variants)),
        _unique_rows(bare.filter(bare["rs"].is_null()), [(_SITE, listed)], len(variants)),
        _unique_rows(
            variants, [(keys, without_alleles) for keys in (["rs"], ["id"], _SITE)], len(variants)
        ),
    )


def _unique_rows(
    variants: pa.Table, joins: Iterable[tuple[list[str], pa.Table]], count: int
) -> pa.Array:
    rows = np.full(count, -1)
    for keys, listed in reversed(list(joins)):
        counted = listed.group_by(keys).aggregate([("row", "min"), ("row", "count")])
        single = counted.filter(pc.equal(counted["row_count"], 1))
        pairs = variants.select([*keys, "variant"]).join(single, keys, join_type="inner")
        rows[integers(pairs["variant"])] = integers(pairs["row_min"])
    return pa.array(rows, mask=rows < 0)
