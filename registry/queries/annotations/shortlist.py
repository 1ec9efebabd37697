"""The rows of `shortlist`: each variant that some analyses support, with what all say of it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from registry.arrays import integers
from registry.joins import first_per, join, looked_up
from registry.model.identity import BOTH_ORDERS, CHROMOSOMES
from registry.notes import note
from registry.queries.comparing.pairing import common_build
from registry.queries.finding_sets import SetRequest, find_sets
from registry.queries.pip_choice import PipChoice
from registry.queries.scope import Scope
from registry.queries.variant_matching import Keying
from registry.store.expressions import rsid, variant_name
from registry.store.schema import candidate
from registry.store.versions import Version

Row = dict[str, Any]

_TEXT, _REAL, _WHOLE = pa.string(), pa.float64(), pa.int32()
_OF_VARIANT = {
    **{"variant": _TEXT, "rsid": _TEXT, "chrom": _TEXT, "pos": _WHOLE, "ref": _TEXT, "alt": _TEXT},
    **{"trait": _TEXT, "analyses": _WHOLE, "top_pip": _REAL, "lead_analysis": _TEXT},
    **{"locus": _TEXT, "signal": _WHOLE, "effect_allele": _TEXT, "directions": _TEXT},
}
_OF_ANALYSIS = {
    **{"status": _TEXT, "pip": _REAL, "in_set": pa.bool_(), "signal": _WHOLE},
    **{"beta": _REAL, "se": _REAL, "z": _REAL},
}


def shortlist_rows(
    scope: Scope,
    versions: Sequence[Version],
    results: pa.Table,
    choice: PipChoice,
    request: SetRequest,
    min_pip: float,
    min_analyses: int,
) -> pa.Table:
    """Ranked by the number of analyses that reach `min_pip`, then the highest PIP, then place."""
    listings = _listings(scope, versions, results, choice, min_pip)
    listings = _with_sets(scope, results, listings, request)
    partial = set(results.filter(pc.field("members_only"))["analysis"].to_pylist())
    absent = {v.name: "not_listed" if v.name in partial else "not_analysed" for v in versions}
    rows = [_row(alike, absent, min_pip) for alike in _variants(listings.to_pylist(), min_pip)]
    rows = sorted((row for row in rows if row["analyses"] >= min_analyses), key=_rank)
    columns = _OF_VARIANT | {
        f"{column}_{name}": kind for name in absent for column, kind in _OF_ANALYSIS.items()
    }
    return pa.Table.from_pylist(rows, pa.schema(columns))


def _listings(
    scope: Scope, versions: Sequence[Version], results: pa.Table, choice: PipChoice, min_pip: float
) -> pa.Table:
    """Every result's row for each variant that reaches `min_pip` in any of them."""
    keying, ids = Keying.of(scope, results, common_build(versions)), integers(results["id"])
    supported = keying.candidates(ids).where(choice.pip() >= min_pip)
    if region := scope.region(versions):
        supported = supported.where(region.holds(candidate))
    stored = candidate.c[
        "ordinal", "chrom", "pos", "ref", "alt", "unordered_alleles", "effect_allele", "beta", "se"
    ]
    computed = {"variant": variant_name(), "rsid": rsid(), "z": candidate.c.z}
    computed["pip"] = sa.type_coerce(choice.pip(), sa.Double)
    rows = keying.candidates(ids, *stored, *(v.label(n) for n, v in computed.items())).subquery()
    wanted = sa.select(supported.subquery().c.key)
    found = scope.database.table(sa.select(rows).where(rows.c.key.in_(wanted)))
    places = results.select(["id", "analysis", "locus", "own_trait", "default_target"])
    return join(found, places.rename_columns({"id": "result_id"}), "result_id")


def _with_sets(
    scope: Scope, results: pa.Table, listings: pa.Table, request: SetRequest
) -> pa.Table:
    """With `set_id` and `signal` of the usable set in which each is most probable."""
    listing = results.filter(pc.is_in(results["id"], listings["result_id"].unique()))
    found = find_sets(scope.database, listing, request)
    sets = found.sets.filter(pc.field("usable")).select(["id", "result_id", "signal"])
    members = found.members.select(["set_id", "ordinal", "probability"])
    members = join(members, sets.rename_columns({"id": "set_id"}), "set_id")
    best = first_per(members, ["result_id", "ordinal"], "-probability", "set_id")
    return looked_up(listings, best, "result_id", "ordinal")


def _variants(listings: list[Row], min_pip: float) -> Iterator[list[Row]]:
    """The listings of each variant, once for each of the results' own traits that supports it.

    An analysis of one trait stands beside every trait of an analysis that has several.
    """
    in_both_orders = {row["key"] for row in listings if row["orientation"] >= BOTH_ORDERS}
    by_variant = defaultdict(list)
    for row in listings:
        by_variant[row["key"], row["key"] in in_both_orders and row["orientation"] % 2].append(row)
    for alike in by_variant.values():
        traits = {row["own_trait"] for row in alike if (row["pip"] or 0) >= min_pip}
        if None in traits:
            # Else a trait with a low PIP here would seem not to have analysed the variant.
            traits = {row["own_trait"] for row in alike}
        for trait in traits - {None} or traits:
            yield [row for row in alike if row["own_trait"] in (trait, None)]


def _row(listings: list[Row], absent: dict[str, str], min_pip: float) -> Row:
    by_analysis: dict[str, Row] = {}
    for own in sorted(
        listings, key=lambda own: (-(own["pip"] or 0), own["analysis"], own["locus"])
    ):
        if by_analysis.setdefault(name := own["analysis"], own) is not own:
            text = f"{name} lists some of these variants at several loci."
            note("overlapping_loci", f"{text} The one with the highest PIP is shown.", name)
    lead = next(iter(by_analysis.values()))
    # The fullest spelling, whatever the order in which the analyses were named.
    named = min(listings, key=lambda o: (not o["ref"], bool(o["unordered_alleles"]), o["variant"]))
    stated = sorted({own["effect_allele"] for own in listings} - {None})
    allele = named["alt"] or next(iter(stated), None)
    row = {
        **{name: named[name] for name in ("variant", "chrom", "pos")},
        **{name: None if named["unordered_alleles"] else named[name] for name in ("ref", "alt")},
        "rsid": min({own["rsid"] for own in listings} - {None}, default=None),
        "trait": min({own["own_trait"] for own in listings} - {None}, default=None),
        "analyses": sum((own["pip"] or 0) >= min_pip for own in by_analysis.values()),
        "top_pip": lead["pip"],
        "lead_analysis": lead["analysis"],
        "locus": lead["locus"],
        "signal": lead["signal"],
        "effect_allele": allele if stated else None,
        **{f"status_{name}": status for name, status in absent.items()},
    }
    signs = []
    for name, own in by_analysis.items():
        cells = _cells(own, {named["ref"]: -1, allele: 1})
        row |= {f"{column}_{name}": value for column, value in cells.items()}
        signs += [effect > 0 for effect in [cells["beta"] or cells["z"]] if effect]
    if len(signs) > 1:
        row["directions"] = "agree" if len(set(signs)) == 1 else "disagree"
    return row


def _cells(own: Row, signs: dict[str | None, int]) -> Row:
    """`signs` turn an effect on each of the variant's alleles into one on the common allele."""
    sign = own["effect_allele"] and signs.get(own["effect_allele"])
    if not sign and (own["beta"] or own["z"]):
        note(
            "unknown_effect_allele",
            f"For some variants of {own['analysis']} the effect allele is not known, or cannot be "
            "matched. Their effects are left empty, and count in no direction.",
            own["analysis"],
        )
    return {
        "status": "no_pip" if own["pip"] is None else "analysed",
        **{name: own[name] for name in ("pip", "signal")},
        "in_set": own["set_id"] is not None if own["default_target"] else None,
        **{n: sign * own[n] if sign and own[n] is not None else None for n in ("beta", "z")},
        "se": own["se"] if sign else None,
    }


def _rank(row: Row) -> tuple[Any, ...]:
    chrom = CHROMOSOMES.index(row["chrom"]) if row["chrom"] in CHROMOSOMES else len(CHROMOSOMES)
    place = (chrom, row["chrom"] or "", row["pos"] or 0, row["variant"], row["trait"] or "")
    return (-row["analyses"], -(row["top_pip"] or 0), *place)
