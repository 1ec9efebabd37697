"""The rows of `variant`: a variant in every analysis, however each spells it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from registry.arrays import floats, nullable, with_columns
from registry.errors import NotFoundError, some_of
from registry.maths.odds import odds
from registry.model.catalogue import VARIANT_STATISTICS
from registry.model.choices import PipKind
from registry.notes import note
from registry.queries.finding_sets import SetRequest, find_sets
from registry.queries.finding_variants import Row, find_variant
from registry.queries.listings import note_unknown_alleles
from registry.queries.pip_choice import choose_pips
from registry.queries.scope import Scope, Span
from registry.store.database import Database
from registry.store.expressions import among
from registry.store.schema import result
from registry.store.versions import Version

_TEXT, _REAL, _WHOLE = pa.string(), pa.float64(), pa.int32()
_SCHEMA = pa.schema(
    {
        **dict.fromkeys(["analysis", "ancestry", "locus", "trait"], _TEXT),
        **dict.fromkeys(["variant", "rsid", "status"], _TEXT),
        **{"pip": _REAL, "pip_kind": _TEXT, "odds": _REAL, "in_set": pa.bool_(), "target": _TEXT},
        **{"signal": _WHOLE, "set_size": _WHOLE, "rank": _WHOLE, "probability": _REAL},
        **dict.fromkeys(["ref", "alt"], _TEXT),
        **{column.name: column.type for column in VARIANT_STATISTICS},
        **dict.fromkeys(["build", "as_written", "asked"], _TEXT),
        "unordered_alleles": pa.bool_(),
    }
)
# A build, a chromosome and a position.
_Site = tuple[str | None, str, int]
# By result and ordinal: the sets that hold a candidate.
_Memberships = dict[tuple[int, int], list[Row]]


def variant_rows(
    scope: Scope, ids: Sequence[str], request: SetRequest, pip: PipKind | None
) -> pa.Table:
    """For each ID: a row for each result that lists the variant and each set that holds it, and a
    row for each result that spans it without listing it."""
    versions = scope.versions()
    builds = {upload: held.labels["build"] for held in versions for upload in held.uploads}
    found = _find_each(scope, versions, ids)
    candidates = pa.concat_tables(found.values())
    sites = {asked: _sites(rows, builds) for asked, rows in found.items()}
    spanning = (
        Span(chrom, pos, pos).meets_result() for each in sites.values() for _, chrom, pos in each
    )
    listing = candidates["result_id"].unique()
    results = scope.results(versions, sa.or_(among(result.c.id, listing.to_pylist()), *spanning))
    if not len(results) and scope.trait:
        scope.results(versions)  # refuses a trait that no result has
    choice = choose_pips(results, pip=pip)
    memberships = _memberships(
        scope.database, results.filter(pc.is_in(results["id"], listing)), request, candidates
    )
    results = with_columns(results, pip_kind=choice.kinds(results))
    loci = [{**locus, "build": builds[locus["upload_id"]]} for locus in results.to_pylist()]

    rows = []
    for asked, listed in found.items():
        listed = with_columns(
            listed, pip=choice.pips(listed), ref=listed["known_ref"], alt=listed["known_alt"]
        )
        for row in _rows(listed.to_pylist(), sites[asked], loci, memberships):
            rows.append({**row, "asked": asked})
    table = pa.Table.from_pylist(rows, _SCHEMA)
    note_unknown_alleles(table)
    table = with_columns(table, odds=nullable(odds(floats(table["pip"]))))
    return table.select(_SCHEMA.names).drop_columns("unordered_alleles")


def _find_each(
    scope: Scope, versions: Sequence[Version], ids: Sequence[str]
) -> dict[str, pa.Table]:
    """Among several IDs, those that no analysis lists are named in a note."""
    found, missing = {}, {}
    for asked in dict.fromkeys(ids):
        try:
            found[asked] = find_variant(scope, versions, asked)
        except NotFoundError as error:
            missing[asked] = error
    if len(missing) == 1 and not found:
        raise next(iter(missing.values()))
    if missing:
        problem = (
            f"None of these analyses lists {len(missing):,} of the variants: "
            f"{some_of(list(missing), 20)}. Check their spelling and their build."
        )
        if not found:
            raise NotFoundError(problem)
        note("unknown_variants", problem)
    return found


def _sites(candidates: pa.Table, builds: dict[int, str | None]) -> set[_Site]:
    sites = {
        (builds[row["upload_id"]], row["chrom"], row["pos"])
        for row in candidates.to_pylist()
        if row["chrom"] and row["pos"]
    }
    if len(on := sorted({str(build) for build, _, _ in sites})) > 1:
        note(
            "several_builds",
            f"These rows are on {' and '.join(on)}, where one position is not one variant.",
        )
    return sites


def _memberships(
    database: Database, results: pa.Table, request: SetRequest, candidates: pa.Table
) -> _Memberships:
    found = find_sets(database, results, request)
    usable = found.sets.filter(pc.field("usable"))
    sets = usable.select(["id", "result_id", "target", "signal", "size"])
    sets = sets.rename_columns({"id": "set_id", "size": "set_size"})
    members = found.members.filter(
        pc.is_in(found.members["variant_key"], candidates["variant_key"])
    )
    members = members.select(["set_id", "ordinal", "rank", "probability"]).join(
        sets, "set_id", join_type="inner"
    )
    memberships: _Memberships = defaultdict(list)
    for member in members.sort_by("set_id").to_pylist():
        memberships[member["result_id"], member["ordinal"]].append({**member, "in_set": True})
    return memberships


def _rows(
    candidates: list[Row], sites: set[_Site], loci: list[Row], memberships: _Memberships
) -> Iterator[Row]:
    by_result = defaultdict(list)
    for row in candidates:
        by_result[row["result_id"]].append(row)
    for locus in loci:
        outside = {"in_set": False if locus["default_target"] else None}
        for row in by_result[locus["id"]]:
            status = {"status": "no_pip", "pip_kind": None} if row["pip"] is None else {}
            for membership in memberships.get((locus["id"], row["ordinal"]), [outside]):
                yield {**locus, **membership, **row, "status": "analysed", **status}
        if not by_result[locus["id"]] and any(_spans(locus, site) for site in sites):
            absent = "not_listed" if locus["members_only"] else "not_analysed"
            yield {**locus, "variant": candidates[0]["variant"], "status": absent, "pip_kind": None}


def _spans(locus: Row, site: _Site) -> bool:
    build, chrom, pos = site
    if (locus["build"], locus["chrom"]) != (build, chrom) or locus["start_pos"] is None:
        return False
    return bool(locus["start_pos"] <= pos <= locus["end_pos"])
