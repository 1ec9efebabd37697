"""What each row of a batch's variants is: its coordinates, rsID, kind and key."""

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
    first_known,
    group_sums,
    integers,
    joined,
    offsets_of,
    only_where,
    with_columns,
)
from registry.ingest.context import Context
from registry.ingest.refusals import Origin
from registry.model.identity import (
    COORDINATES,
    MAX_POSITION,
    Kind,
    canonical_alleles,
    canonical_chromosomes,
    names,
    parse_ids,
    rs_numbers,
    rsids,
    snv_codes,
    variant_keys,
)

_MANY_UNMATCHED = 0.1


@dataclass(frozen=True)
class Identified:
    variants: pa.Table  # row for row: chrom pos ref alt rs kind label variant_key orientation
    turned: Booleans  # the alleles are in the order of the ID, not of the columns
    id_prefix: pa.Array  # per result
    flags: dict[str, Booleans]  # per result


def identify(rows: pa.Table, origin: Origin, context: Context) -> Identified:
    result, count = origin.owners, len(origin.results)
    ids = column(rows, "id", pa.string()).combine_chunks()
    variants = _described(rows, ids)
    dummy = _dummy_coordinates(variants, ids, result, count)
    if dummy.any():
        variants = _described(_without_coordinates(rows, dummy[result]), ids)
    turned, variants = booleans(variants["turned"]), variants.drop_columns("turned")
    unmatched = np.zeros(len(rows), np.bool_)
    if context.coordinates is not None:
        variants = _placed(variants, ids, context.coordinates)
        unmatched = ~_valid(variants["pos"])
    if context.lift is not None:
        variants, ids, unmapped = _lifted(variants, ids, context)
        unmatched |= unmapped

    kind = _kinds(variants, ids, result, booleans(column(rows, "unordered_alleles", pa.bool_())))
    _check(variants, ids, kind, origin, context)
    variants = with_columns(variants, kind=kind.astype(np.int16))
    prefix = _id_prefixes(ids, offsets_of(result, count))
    label = _labels(variants, ids, prefix.take(result))
    for row in np.flatnonzero(booleans(pc.match_substring_regex(label, r"[\x00-\x1f]")))[:1]:
        raise origin.refusal(row, f"the ID {label[row].as_py()!r} holds a control character.")
    variants = with_columns(variants, label=label)
    keys, swapped = variant_keys(
        variants, context.build, lambda some: origin.results["locus"].take(result[some])
    )
    sizes = np.bincount(result, minlength=count)
    return Identified(
        with_columns(variants, variant_key=keys, orientation=swapped.astype(np.int16)),
        turned,
        prefix,
        {
            "dummy_coordinates": dummy,
            "many_unmatched": group_sums(result, unmatched, count) > _MANY_UNMATCHED * sizes,
            "unordered_indels": np.isin(np.arange(count), result[kind == Kind.UNORDERED_INDEL]),
        },
    )


def _valid(values: pa.Array) -> Booleans:
    return booleans(values.is_valid())


def _described(rows: pa.Table, ids: pa.Array) -> pa.Table:
    """Columns and ID together. Columns may have been lifted, so their position wins. Their
    alleles are often effect and other, so the ID's order wins where both give the same pair."""
    parsed = parse_ids(ids)
    pos = column(rows, "pos", pa.int64())
    ref, alt = (canonical_alleles(column(rows, name, pa.string())) for name in ("ref", "alt"))
    turned = np.zeros(len(rows), np.bool_)
    if ref.null_count < len(ref) and parsed["ref"].null_count < len(ref):
        turned = booleans(pc.and_(pc.equal(ref, parsed["alt"]), pc.equal(alt, parsed["ref"])))
        ref, alt = only_where(~turned, ref), only_where(~turned, alt)
    chrom = first_known(canonical_chromosomes(column(rows, "chrom", pa.string())), parsed["chrom"])
    pos = first_known(only_where(integers(pos) > 0, pos), parsed["pos"])
    ref, alt = first_known(ref, parsed["ref"]), first_known(alt, parsed["alt"])
    whole = _valid(chrom) & _valid(pos) & _valid(ref) & _valid(alt)
    return pa.table(
        {
            "chrom": chrom,
            "pos": pos,
            "ref": only_where(whole, ref),
            "alt": only_where(whole, alt),
            "rs": first_known(parsed["rs"], rs_numbers(column(rows, "rsid", pa.string()))),
            "turned": turned,
        }
    )


def _dummy_coordinates(variants: pa.Table, ids: pa.Array, result: Integers, count: int) -> Booleans:
    """Results in which several IDs all have the same coordinates, as tools that need some get."""
    pos, offsets = integers(variants["pos"]), offsets_of(result, count)
    first = offsets[:-1][result]
    dummy: Booleans = (group_sums(result, (pos != pos[first]) | (pos < 0), count) == 0) & (
        np.diff(offsets) > 1
    )
    if dummy.any():
        rows = np.flatnonzero(dummy[result])
        # IDs that spell coordinates are those coordinates, and two rsIDs may be one variant's.
        parsed, owner = parse_ids(ids.take(rows)), pa.array(result[rows])
        opaque = only_where(~_valid(parsed["pos"]), ids.take(rows))
        alleles = (variants[name].take(rows) for name in ("ref", "alt"))
        distinct_ids, distinct_alleles, not_rsids = (
            np.bincount(result[rows][chosen], minlength=count)
            for chosen in (
                factorise(owner, opaque)[1],
                factorise(owner, *alleles)[1],
                ~_valid(parsed["rs"]),
            )
        )
        dummy &= (distinct_alleles == 1) & (distinct_ids > np.where(not_rsids > 0, 1, 2))
    return dummy


def _without_coordinates(rows: pa.Table, drop: Booleans) -> pa.Table:
    present = set(COORDINATES) & set(rows.column_names)
    return with_columns(rows, **{name: only_where(~drop, rows[name]) for name in present})


def _placed(variants: pa.Table, ids: pa.Array, known: pa.Table) -> pa.Table:
    """Give coordinates to bare IDs, from a list in which the ID has just one place."""
    known = known.filter(pc.is_in(known["id"], ids))
    listed_ids = known["id"].combine_chunks()
    places = _described(known, listed_ids)
    _, distinct = factorise(listed_ids, *(places[name] for name in COORDINATES))
    same_id, _ = factorise(listed_ids.take(distinct))
    sure = distinct[np.bincount(same_id)[same_id] == 1]
    row = only_where(~_valid(variants["ref"]), pc.index_in(ids, listed_ids.take(sure)))
    found = places.take(sure).take(row)
    return pa.table(
        {name: first_known(found[name], variants[name]) for name in variants.column_names}
    )


def _lifted(
    variants: pa.Table, ids: pa.Array, context: Context
) -> tuple[pa.Table, pa.Array, Booleans]:
    assert context.lift is not None
    placed = _valid(variants["chrom"]) & _valid(variants["pos"])
    lifted = context.lift(variants.select(COORDINATES).filter(placed))
    lifted = lifted.take(pa.array(np.cumsum(placed) - 1, mask=~placed))
    unmapped = placed & ~_valid(lifted["pos"])
    old = pc.coalesce(
        joined(*(variants[name] for name in COORDINATES)),
        joined(variants["chrom"], variants["pos"]),
    )
    # The mark keeps coordinates of the old build from passing for those of the new.
    ids = pc.if_else(unmapped, joined("unmapped", old).combine_chunks(), ids)
    return with_columns(lifted, rs=variants["rs"]), ids, unmapped


def _kinds(variants: pa.Table, ids: pa.Array, result: Integers, unordered: Booleans) -> Integers:
    full = _valid(variants["ref"])
    kind = np.full(len(variants), Kind.FULL)
    if unordered.any():
        kind[unordered & (snv_codes(variants)[0] == 0)] = Kind.UNORDERED_INDEL
    rows = np.flatnonzero(~full)
    if not len(rows):
        return kind
    some, owner = variants.take(rows), pa.array(result[rows])
    by_rsid, placed = _valid(some["rs"]), _valid(some["chrom"]) & _valid(some["pos"])
    if some["pos"].null_count < len(rows):
        # Neither an rsID that recurs elsewhere nor a position that IDs share tells rows apart.
        written = ids.take(rows)
        by_rsid &= ~_varies(owner, [some["rs"]], some["pos"], written)
        shared = _varies(owner, [some["chrom"], some["pos"]], written)
        placed &= ~shared | _valid(parse_ids(written)["chrom"])
    kind[rows] = np.select([by_rsid, placed], [Kind.RSID, Kind.POSITION], Kind.TEXT)
    return kind


def _varies(owner: pa.Array, keys: list[pa.Array], *values: pa.Array) -> Booleans:
    """Rows whose key comes with more than one known value in their result."""
    group, _ = factorise(owner, *keys)
    _, distinct = factorise(pa.array(group), *values)
    distinct = distinct[_valid(values[0])[distinct]]
    return np.greater(np.bincount(group[distinct], minlength=len(group))[group], 1)


def _check(
    variants: pa.Table, ids: pa.Array, kind: Integers, origin: Origin, context: Context
) -> None:
    for row in np.flatnonzero((kind == Kind.TEXT) & ~_valid(ids))[:1]:
        raise origin.refusal(row, "the variant has neither an ID nor coordinates. Fill them in.")
    pos = integers(variants["pos"])
    for row in np.flatnonzero(pos > MAX_POSITION)[:1]:
        raise origin.refusal(row, f"the position {pos[row]} is past any chromosome's end.")
    if context.build is None:
        for row in np.flatnonzero((pos > 0) & _valid(variants["chrom"]))[:1]:
            raise origin.refusal(
                row,
                "the variants have coordinates, which mean nothing without their genome build. "
                "Add --build GRCh38 or --build GRCh37.",
            )


def _id_prefixes(ids: pa.Array, offsets: Integers) -> pa.Array:
    """How each result spells coordinates, by its first ID: `chr1_` of `chr1_100_A_G`."""
    first = ids.take(pa.array(offsets[:-1], mask=np.diff(offsets) == 0))
    found = pc.extract_regex(first, r"^(?P<prefix>[0-9A-Za-z]+[:_-])[0-9]+[:_-][A-Z]")
    return pc.struct_field(found, "prefix")


def _labels(variants: pa.Table, ids: pa.Array, prefix: pa.Array) -> pa.Array:
    """The IDs that cannot be rebuilt as `registry.store.expressions.as_written` does."""
    separator = pc.binary_slice(prefix.cast(pa.binary()), -1).cast(pa.string())
    rest = joined(variants["pos"], variants["ref"], variants["alt"], separator=separator)
    rebuilt = joined(prefix, rest, separator="")
    if rebuilt.null_count:
        rebuilt = pc.coalesce(rebuilt, rsids(variants["rs"]), names(variants))
    is_text = integers(variants["kind"]) == Kind.TEXT
    return only_where(is_text | ~booleans(pc.equal(ids, rebuilt)), ids)
