"""What each row of a batch's variants is: its coordinates, rsID, kind and key."""

from collections.abc import Callable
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
    floats,
    group_extremes,
    group_sums,
    integers,
    joined,
    offsets_of,
    only_where,
    with_columns,
)
from registry.ingest.context import Context
from registry.ingest.effects import for_alt
from registry.ingest.identity_checks import (
    check_effect_alleles,
    check_ids_against_columns,
    check_names,
    check_one_chromosome,
)
from registry.ingest.refusals import Origin
from registry.ingest.sumstats import with_sumstats
from registry.ingest.variant_rows import IDENTITY, described
from registry.model.identity import (
    COORDINATES,
    ROW_NUMBER,
    Kind,
    is_human,
    names,
    parse_ids,
    rsids,
    snv_codes,
    spelled_coordinates,
    variant_keys,
)

_MANY_UNMATCHED = 0.1


@dataclass(frozen=True)
class Identified:
    # Row for row: the columns of `candidate` that say what a variant is, and its values.
    variants: pa.Table
    alleles_as_given: pa.Table  # `ref` and `alt` before lifting
    id_prefix: pa.Array  # per result
    flags: dict[str, Booleans]  # per result


def identify(rows: pa.Table, origin: Origin, context: Context) -> Identified:
    result, count, human = origin.owners, len(origin.results), is_human(context.build)
    ids = column(rows, "id", pa.string()).combine_chunks()
    spelled = parse_ids(ids, human)
    variants = described(rows, spelled, human)
    dummy = _dummy_coordinates(variants, ids, result, count)
    if dummy.any():
        variants = described(_without_coordinates(rows, dummy[result]), spelled, human)
    # A re-weighted result has its parent's variants, whose IDs may be those of an older build.
    inherited = "variant_key" in rows.column_names
    if not inherited:
        check_ids_against_columns(ids, spelled, variants, origin)

    def many(chosen: Booleans) -> Booleans:
        return group_sums(result, chosen, count) > _MANY_UNMATCHED * np.bincount(
            result, None, count
        )

    flags, unmatched = {"dummy_coordinates": dummy}, np.zeros(len(rows), np.bool_)
    if context.coordinates is not None:
        variants = _placed(variants, ids, context.coordinates, human)
        unmatched = ~_valid(variants["pos"])
    if context.sumstats is not None:
        variants, found = with_sumstats(variants, ids, origin, context.sumstats, human)
        flags["few_sumstats"] = many(~found)
    check_one_chromosome(variants["chrom"], origin)
    alleles = variants.select(["ref", "alt"])
    variants = for_alt(variants, alleles["ref"], alleles["alt"])
    if not inherited:
        check_effect_alleles(variants, alleles["ref"], alleles["alt"], origin)
    if context.lift is not None:
        variants, ids, unmapped = _lifted(variants, ids, context.lift)
        unmatched |= unmapped
    if unmatched.any():
        flags["many_unmatched"] = many(unmatched)

    kind = _kinds(variants, ids, result)
    variants = with_columns(variants, kind=kind.astype(np.int16))
    prefix = _id_prefixes(ids, offsets_of(result, count))
    variants = with_columns(variants, label=_labels(variants, ids, prefix.take(result)))
    check_names(variants, ids, origin, context.build)
    flags["unordered_indels"] = np.isin(np.arange(count), result[kind == Kind.UNORDERED_INDEL])
    flags["row_numbers"] = _row_numbers(variants, origin)
    keys, swapped = variant_keys(
        variants,
        context.build,
        lambda some: _scopes(origin, flags["row_numbers"]).take(result[some]),
    )
    if inherited:
        keys = np.where(kind == Kind.TEXT, integers(rows["variant_key"]), keys)
    variants = with_columns(variants, variant_key=keys, orientation=swapped.astype(np.int16))
    return Identified(variants, alleles, prefix, flags)


def _valid(values: pa.Array) -> Booleans:
    return booleans(values.is_valid())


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


def _placed(variants: pa.Table, ids: pa.Array, known: pa.Table, human: bool) -> pa.Table:
    """Give coordinates to bare IDs, from a list in which the ID has just one place."""
    known = known.filter(pc.is_in(known["id"], ids))
    listed_ids = known["id"].combine_chunks()
    places = described(known, parse_ids(listed_ids, human), human)
    _, distinct = factorise(listed_ids, *(places[name] for name in COORDINATES))
    same_id, _ = factorise(listed_ids.take(distinct))
    sure = distinct[np.bincount(same_id)[same_id] == 1]
    row = only_where(~_valid(variants["ref"]), pc.index_in(ids, listed_ids.take(sure)))
    found = places.take(sure).take(row)
    return with_columns(
        variants, **{name: first_known(found[name], variants[name]) for name in IDENTITY}
    )


def _lifted(
    variants: pa.Table, ids: pa.Array, lift: Callable[[pa.Table], pa.Table]
) -> tuple[pa.Table, pa.Array, Booleans]:
    placed, effect = _valid(variants["chrom"]) & _valid(variants["pos"]), variants["effect_allele"]
    # An effect allele that stands alone changes strand as any other does.
    old = with_columns(variants.select(COORDINATES), alt=first_known(variants["alt"], effect))
    lifted = lift(old.filter(placed)).take(pa.array(np.cumsum(placed) - 1, mask=~placed))
    # A variant that moves to another chromosome has left its locus.
    unmapped = placed & ~booleans(pc.equal(lifted["chrom"], variants["chrom"]))
    new = {name: only_where(~unmapped, lifted[name]) for name in COORDINATES}
    # The mark keeps coordinates of the old build from passing for those of the new.
    marked = joined("unmapped", spelled_coordinates(variants)).combine_chunks()
    new["effect_allele"] = only_where(_valid(effect), pc.coalesce(new["alt"], effect))
    new["alt"] = only_where(_valid(new["ref"]), new["alt"])
    new["unordered_alleles"] = only_where(~unmapped, variants["unordered_alleles"])
    return with_columns(variants, **new), pc.if_else(unmapped, marked, ids), unmapped


def _row_numbers(variants: pa.Table, origin: Origin) -> Booleans:
    """The results whose variants have no other names than numbers that count rows."""
    count, owner = len(origin.results), origin.owners
    is_text = integers(variants["kind"]) == Kind.TEXT
    if not is_text.any():
        return np.zeros(count, np.bool_)
    numbers = is_text & booleans(pc.match_substring_regex(variants["label"], ROW_NUMBER))
    stated = booleans(column(origin.results, "row_numbers", pa.bool_()))
    shown = ~np.isin(np.arange(count), owner[~numbers])
    return (stated | shown) & np.isin(np.arange(count), owner[is_text])


def _scopes(origin: Origin, row_numbers: Booleans) -> pa.Array:
    """A name is shared by the results of one locus, but a row number only by its own rows."""
    results = origin.results
    if not row_numbers.any():
        return results["locus"]
    first_line = group_extremes(
        np.fmin, floats(origin.lines), offsets_of(origin.owners, len(results))
    )
    own = joined(results["locus"], results["source_digest"], pa.array(first_line))
    return pc.if_else(row_numbers, own, results["locus"])


def _kinds(variants: pa.Table, ids: pa.Array, result: Integers) -> Integers:
    full, unordered = _valid(variants["ref"]), booleans(variants["unordered_alleles"])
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
