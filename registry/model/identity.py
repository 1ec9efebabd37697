"""When two spellings are one variant.

A variant's key is computed from what it is, not handed out by a database, so imports share no
state, their order cannot matter, and registries merge without renumbering. Keys are stored:
changing how they are computed needs a migration.
"""

import hashlib
import re
from collections.abc import Callable
from enum import IntEnum
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from registry.arrays import (
    Booleans,
    Integers,
    booleans,
    column,
    first_known,
    integers,
    joined,
    only_where,
)


class Kind(IntEnum):
    """What a variant is known by. All but FULL and TEXT may reach coordinates by an alias."""

    FULL = 0
    RSID = 1
    POSITION = 2
    UNORDERED_INDEL = 3
    TEXT = 4


WEAK_KINDS = (Kind.RSID, Kind.POSITION, Kind.UNORDERED_INDEL)
# `orientation` is 1 for an SNV whose alleles are not sorted, plus this if its result holds both.
BOTH_ORDERS = 2
MAX_POSITION = 2**31 - 1

COORDINATES = ("chrom", "pos", "ref", "alt")
COMPLEMENT = str.maketrans("ACGT", "TGCA")
CHROMOSOMES = [*map(str, range(1, 23)), "X", "Y", "MT"]
# PLINK's numbers. In cattle or dogs, these are chromosomes of their own.
HUMAN_NUMBERS = {"23": "X", "24": "Y", "26": "MT"}
# This pattern, ID_LIST and ROW_NUMBER also run in SQL, so they hold no backslash.
HUMAN_BUILD = r"grch|ncbi ?3[3-6]|chm13|human|^(hg|hs|b|build ?)(1[6-9]|3[4-8])"
_BUILDS = {
    "NCBI36": ("hg18", "b36", "36"),
    "GRCh37": ("hg19", "b37", "37"),
    "GRCh38": ("hg38", "b38", "38"),
    "CHM13": ("t2t", "t2t-chm13", "hs1"),
}
# Numbered so that a pair and its complement sum to 7.
_SNV_CODES = {"AC": 1, "AG": 2, "AT": 3, "CG": 4, "CT": 5, "GT": 6}
_PACKED = 1 << 56

_ALLELE = r"[ACGTNID*]+|<[A-Z0-9:]+>"
_ALLELES = rf"(?:[:_-](?P<ref>{_ALLELE})[:_/-](?P<alt>{_ALLELE}))"
_CHROM = r"(?P<chrom>[0-9][0-9]?|[XY]|MT?)"
_RS = r"RS(?P<rs>[1-9][0-9]{0,11})"
_POS = r"(?P<pos>[0-9]{1,10})"
# The first is the usual spelling, in a form that RE2 matches in one pass.
_SPELLINGS = (
    rf"^(?:CHR)?{_CHROM}[:_-](?P<pos>[0-9]+){_ALLELES}?$",
    rf"^{_RS}$",
    rf"^(?:CHR)?{_CHROM}[:_-]{_POS}{_ALLELES}_B3[78]$",
    rf"^CHR{_CHROM}\.{_POS}$",
    rf"^{_RS}[:_]{_POS}{_ALLELES}$",
)
_PARTS = (*COORDINATES, "rs")
_PLACED_ID = r"(rs[0-9]+|(chr)?([0-9]+|[xy])[:_][0-9]+([:_][a-z]+[:_/][a-z]+)?)"
# Two IDs with a separator between them: rs1/rs2, 1:100:A:G 1:200:C:T, V1,V2 or c(3, 4).
ID_LIST = (
    rf"""(?i)(^|[^a-z0-9]){_PLACED_ID}["' ]*[,;|/ ]["' ]*{_PLACED_ID}"""
    r"|^(c[(])?[^a-z0-9]*[a-z_]*[0-9]+ *[,;] *[a-z_]*[0-9]+([^a-z0-9:_.-]|$)"
)
# Bare numbers this small count rows; larger ones are taken for positions.
ROW_NUMBER = r"^(0|[1-9][0-9]{0,5})$"


def canonical_build(build: str) -> str:
    folded = build.strip().lower()
    known = (name for name, others in _BUILDS.items() if folded in (name.lower(), *others))
    return next(known, build.strip())


def is_human(build: str | None) -> bool:
    """An unknown build is taken to be."""
    return build is None or bool(re.search(HUMAN_BUILD, canonical_build(build).lower()))


def canonical_chromosome(written: str, human: bool = True) -> str | None:
    name = written.strip().upper().removeprefix("CHR").removesuffix(".0").lstrip("0")
    if name in ("", "NA", "."):
        return None
    return "MT" if name == "M" else HUMAN_NUMBERS.get(name, name) if human else name


def canonical_chromosomes(written: pa.Array, human: bool = True) -> pa.Array:
    return _by_distinct(written, partial(canonical_chromosome, human=human), pa.string())


def canonical_alleles(written: pa.Array) -> pa.Array:
    def tidy(allele: str) -> str | None:
        name = allele.strip().upper()
        # R and spreadsheets turn a lone T into TRUE.
        return None if name in ("", "NA", ".", "0") else "T" if name == "TRUE" else name

    return _by_distinct(written, tidy, pa.string())


def chromosome_ranks(chrom: pa.Array) -> Integers:
    """1 to 25 in the usual order; 0 for any other contig, or none."""
    return integers(pc.index_in(chrom, pa.array(CHROMOSOMES))) + 1


def rs_numbers(written: pa.Array) -> pa.Array:
    found = pc.extract_regex(pc.ascii_upper(written), rf"^{_RS}$")
    return pc.struct_field(found, "rs").cast(pa.int64())


def parse_ids(ids: pa.Array, human: bool = True) -> pa.Table:
    """What each ID itself says: `chrom`, `pos`, `ref`, `alt` and `rs`, null where it does not."""
    rest = pc.ascii_upper(ids)
    parts = {name: pa.nulls(len(ids), pa.string()) for name in _PARTS}
    for spelling in _SPELLINGS:
        if rest.null_count == len(rest):
            break
        found = pc.extract_regex(rest, spelling)
        if found.null_count < len(found):
            for field in found.type:
                parts[field.name] = first_known(
                    parts[field.name], pc.struct_field(found, field.name)
                )
            rest = pc.if_else(found.is_valid(), None, rest)
    fits = pc.less_equal(pc.binary_length(parts["pos"]), 10)
    return pa.table(
        {
            "chrom": canonical_chromosomes(parts["chrom"], human),
            "pos": only_where(booleans(fits), parts["pos"]).cast(pa.int64()),
            "ref": canonical_alleles(parts["ref"]),
            "alt": canonical_alleles(parts["alt"]),
            "rs": parts["rs"].cast(pa.int64()),
        }
    )


def rsids(rs: pa.Array) -> pa.Array:
    return joined("rs", rs, separator="")


def spelled_coordinates(variants: pa.Table) -> pa.Array:
    """`1:100:A:G`, else `1:100`, else null."""
    whole = joined(*variants.select(COORDINATES).columns)
    return (
        pc.coalesce(whole, joined(variants["chrom"], variants["pos"]))
        if whole.null_count
        else whole
    )


def names(variants: pa.Table) -> pa.Array:
    """How variants are shown: `1:100:A:G`, else the rsID, `1:100` or the text as written.

    `registry.store.expressions.variant_name` is the same rule in SQL.
    """
    name, kind = spelled_coordinates(variants), integers(variants["kind"])
    if (by_rsid := kind == Kind.RSID).any():
        name = pc.if_else(by_rsid, rsids(variants["rs"]), name)
    if (by_text := kind == Kind.TEXT).any():
        name = pc.if_else(by_text, column(variants, "label", pa.string()), name)
    return name


def snv_codes(variants: pa.Table) -> tuple[Integers, Booleans]:
    """1 to 6 for an SNV's pair of alleles, else 0; and whether they are in reverse order."""
    bases = pa.array(list("ACGT"))
    codes = np.zeros((5, 5), np.int64)
    for pair, number in _SNV_CODES.items():
        one, other = map("ACGT".index, pair)
        codes[one, other] = codes[other, one] = number
    ref, alt = (integers(pc.index_in(variants[name], bases), 4) for name in ("ref", "alt"))
    code = codes[ref, alt]
    return code, (code > 0) & (ref > alt)


def variant_keys(
    variants: pa.Table, build: str | None, scopes: Callable[[Integers], pa.Array]
) -> tuple[Integers, Booleans]:
    """Each variant's key, and whether its SNV alleles were swapped to make it.

    An rsID is its number. An SNV or bare position on a usual chromosome and build is packed
    exactly. The rest are 63-bit hashes, made negative. For some rows, `scopes` gives
    the texts within which a name that is only text is one variant: their loci, as a rule.
    """
    kind = integers(variants["kind"])
    code, swapped = snv_codes(variants)
    chromosome, pos = chromosome_ranks(variants["chrom"]), integers(variants["pos"], 0)
    build_rank = list(_BUILDS).index(build) + 1 if build in _BUILDS else 0
    keys = _PACKED | build_rank << 48 | chromosome << 40 | pos << 8 | code
    exact = ((code > 0) | (kind == Kind.POSITION)) & (chromosome > 0) & (build_rank > 0)

    rows = np.flatnonzero(~exact & (kind != Kind.RSID) & (kind != Kind.TEXT))
    if len(rows):
        some = variants.select(["chrom", "ref", "alt"]).take(rows)
        ref, alt = some["ref"].fill_null(""), some["alt"].fill_null("")
        unordered = kind[rows] == Kind.UNORDERED_INDEL
        turn = swapped[rows] | (unordered & booleans(pc.greater(ref, alt)))
        alleles = pc.if_else(turn, joined(alt, ref), joined(ref, alt))
        site = mixed(_hashes(joined(build or "", some["chrom"])) + pos[rows].astype(np.uint64))
        keys[rows] = _negative(site + _hashes(alleles) + unordered)
    rows = np.flatnonzero(kind == Kind.TEXT)
    if len(rows):
        keys[rows] = _negative(mixed(_hashes(scopes(rows))) + _hashes(variants["label"].take(rows)))
    if (by_rsid := kind == Kind.RSID).any():
        keys = np.where(by_rsid, integers(variants["rs"]), keys)
    return keys, swapped


def exact_order(orientation: Integers) -> Integers:
    """What tells variants of one key apart: 0, unless their result holds both orders."""
    return orientation * (orientation >= BOTH_ORDERS)


def strand_flipped(keys: Integers) -> Integers:
    """The keys of the same SNVs on the other strand; 0 for A/T, C/G and all that is no SNV."""
    code = keys & 0xFF
    flippable = (keys > _PACKED) & np.isin(code, (1, 2, 5, 6))
    return np.where(flippable, keys + 7 - 2 * code, 0)


def mixed(values: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """The SplitMix64 finaliser: a bijection that spreads every bit."""
    values = values ^ (values >> np.uint64(30))
    values *= np.uint64(0xBF58476D1CE4E5B9)
    values ^= values >> np.uint64(27)
    values *= np.uint64(0x94D049BB133111EB)
    values ^= values >> np.uint64(31)
    return values


def group_digests(keys: Integers, offsets: Integers) -> Integers:
    """Equal for groups of the same keys, in any order."""
    sums = np.append(np.uint64(0), np.cumsum(mixed(keys.view(np.uint64))))
    return np.diff(sums[offsets]).view(np.int64)


def _negative(values: NDArray[np.uint64]) -> Integers:
    return (mixed(values) | np.uint64(1 << 63)).view(np.int64)


def _hashes(texts: pa.Array) -> NDArray[np.uint64]:
    def digest(text: str) -> int:
        return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest())

    return np.asarray(_by_distinct(texts, digest, pa.uint64()).to_numpy(), np.uint64)


def _by_distinct(
    values: pa.Array, convert: Callable[[str], object], dtype: pa.DataType
) -> pa.Array:
    if values.null_count == len(values):
        return pa.nulls(len(values), dtype)
    distinct = pc.unique(values).drop_null()
    converted = pa.array([convert(value) for value in distinct.to_pylist()], dtype)
    return values if converted.equals(distinct) else converted.take(pc.index_in(values, distinct))
