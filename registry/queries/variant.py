"""`variant`: one variant in every analysis, however each spells it."""

from collections.abc import Sequence
from typing import Any, Unpack

import numpy as np
import pyarrow as pa
import sqlalchemy as sa

from registry.arrays import floats, integers, nullable
from registry.errors import NotFoundError, warn
from registry.identity import Kind, parse_ids
from registry.maths.odds import odds
from registry.queries.finding_sets import SetRequest, find_sets
from registry.queries.links import variant_links
from registry.queries.scope import Region, Scope, Selection
from registry.store.database import Database
from registry.store.expressions import Expression, among, as_written, rsid, variant_name
from registry.store.schema import alias, candidate, result
from registry.store.versions import Version
from registry.thresholds import DEFAULT_LEVEL

Row = dict[str, Any]

_COMPLEMENT = str.maketrans("ACGT", "TGCA")
_STATISTICS = ("pip", "z", "beta", "se", "frequency")
_SCHEMA = pa.schema(
    [
        *dict.fromkeys(
            ["analysis", "ancestry", "locus", "trait", "variant", "rsid", "status"], pa.string()
        ).items(),
        *dict.fromkeys(["pip", "odds"], pa.float64()).items(),
        ("in_set", pa.bool_()),
        ("target", pa.string()),
        *dict.fromkeys(["signal", "set_size", "rank"], pa.int32()).items(),
        *dict.fromkeys(["probability", *_STATISTICS[1:]], pa.float64()).items(),
        *dict.fromkeys(["build", "as_written"], pa.string()).items(),
    ]
)


def variant(
    database: Database, id: str, *, level: float = DEFAULT_LEVEL, **selection: Unpack[Selection]
) -> pa.Table:
    """A row for each result that lists the variant and each set that holds it, and a row for
    each result that spans it without listing it. `id` is an rsID, coordinates or any other ID."""
    request, scope = SetRequest(level), Scope(database, **selection)
    versions = scope.versions()
    rows = find_variant(scope, versions, id).to_pylist()
    listing = np.array([row["result_id"] for row in rows], np.int64)
    builds = {upload: one.labels["build"] for one in versions for upload in one.uploads}
    sites = {
        (builds[row["upload_id"]], row["chrom"], row["pos"])
        for row in rows
        if row["chrom"] and row["pos"]
    }
    spanning = (Region(chrom, pos, pos).meets_result() for _, chrom, pos in sites)
    results = scope.results(versions, sa.or_(among(result.c.id, listing), *spanning))
    if not len(results) and scope.trait is not None:
        scope.results(versions)  # refuses a trait that no result has
    found = find_sets(database, results.filter(np.isin(integers(results["id"]), listing)), request)
    sets = {
        one["id"]: one for one in found.sets.drop_columns("members").to_pylist() if one["usable"]
    }
    members = found.members.filter(
        np.isin(integers(found.members["variant_key"]), [r["variant_key"] for r in rows])
    )
    memberships: dict[tuple[int, int], list[Row]] = {}
    for member in members.to_pylist():
        if own := sets.get(member["set_id"]):
            memberships.setdefault((own["result_id"], member["ordinal"]), []).append(
                {
                    **member,
                    "in_set": True,
                    "target": own["target"],
                    "signal": own["signal"],
                    "set_size": own["size"],
                }
            )
    by_result: dict[int, list[Row]] = {}
    for row in rows:
        by_result.setdefault(row["result_id"], []).append(row)

    table = []
    for place in results.to_pylist():
        place["build"] = builds[place["upload_id"]]
        for row in by_result.get(place["id"], []):
            outside = {"in_set": False if place["default_target"] else None}
            status = "no_pip" if row["pip"] is None else "analysed"
            for membership in memberships.get((place["id"], row["ordinal"]), [outside]):
                table.append({**place, **membership, **row, "status": status})
        if place["id"] not in by_result and any(build == place["build"] for build, _, _ in sites):
            status = "not_listed" if place["members_only"] else "not_analysed"
            table.append({**place, "variant": rows[0]["variant"], "status": status})
    listed = pa.Table.from_pylist(table, _SCHEMA)
    return listed.set_column(
        _SCHEMA.get_field_index("odds"), "odds", nullable(odds(floats(listed["pip"])))
    )


def find_variant(scope: Scope, versions: Sequence[Version], written: str) -> pa.Table:
    """The rows of `candidate`, in these versions, that are the variant that a user names."""
    written = written.strip()
    (asked,) = parse_ids(pa.array([written])).to_pylist()
    own = sa.select(result.c.id).where(
        among(result.c.upload_id, (u for one in versions for u in one.uploads))
    )
    visible = sa.or_(
        candidate.c.result_id.in_(own), candidate.c.result_id.in_(scope.results_in_force())
    )

    def fetch(*conditions: Expression) -> pa.Table:
        columns = (
            "result_id",
            "ordinal",
            "variant_key",
            "kind",
            "chrom",
            "pos",
            "ref",
            "alt",
            "rs",
            *_STATISTICS,
        )
        selects = [
            sa.select(
                *(candidate.c[name] for name in columns),
                result.c.upload_id,
                variant_name().label("variant"),
                rsid().label("rsid"),
                as_written().label("as_written"),
            )
            .join_from(candidate, result, result.c.id == candidate.c.result_id)
            .where(condition, visible)
            for condition in conditions
        ]
        return scope.database.table(sa.union(*selects)).sort_by(
            [("result_id", "ascending"), ("ordinal", "ascending")]
        )

    if asked["rs"]:
        further = scope.database.rows(
            sa.select(alias.c.result_id, alias.c.ordinal).where(alias.c.rs == asked["rs"])
        )
        near = fetch(
            candidate.c.rs == asked["rs"],
            *(sa.and_(*(candidate.c[k] == v for k, v in row.items())) for row in further),
        )
        seeds = near.to_pylist()
    elif asked["pos"]:
        near = fetch(_at([asked], candidate))
        seeds = [row for row in near.to_pylist() if _fits(asked, row, near)]
        if not seeds:
            # A lifted variant is still known by the coordinates that its file gave.
            near = fetch(candidate.c.label == written)
            seeds = near.to_pylist()
    else:
        near = fetch(candidate.c.label == written)
        seeds = near.to_pylist()
    if not seeds:
        raise NotFoundError(
            f"No analysis lists the variant {written}. Check its spelling and its build."
        )

    keys = {row["variant_key"] for row in seeds}
    numbers = {row["rs"] for row in seeds if row["rs"]}
    if not asked["pos"] or numbers:
        numbers |= set(
            integers(
                scope.database.table(sa.select(alias.c.rs).where(among(alias.c.variant_key, keys)))[
                    "rs"
                ]
            ).tolist()
        )
        near = fetch(
            _at(seeds, candidate),
            among(candidate.c.rs, numbers),
            *([] if asked["pos"] or asked["rs"] else [candidate.c.label == written]),
        )
    stored = resolved = integers(near["variant_key"])
    if (integers(near["kind"]) % Kind.TEXT != Kind.FULL).any():
        rows = near.to_pylist()
        numbers |= {row["rs"] for row in rows if row["rs"]}
        links = variant_links(
            scope,
            integers(near["result_id"]),
            None,
            lambda t: sa.or_(_at(rows, t), among(t.c.rs, numbers)),
        )
        targets = {
            row["variant_key"]: row["target"] for row in scope.database.rows(sa.select(links))
        }
        resolved = np.array([targets.get(key, key) for key in stored.tolist()], np.int64)
    same = np.isin(resolved, resolved[np.isin(stored, list(keys))])
    _warn_of_other_strand(asked, near.filter(~same))
    uploads = [upload for one in versions for upload in one.uploads]
    found = near.filter(same & np.isin(integers(near["upload_id"]), uploads))
    if not len(found):
        raise NotFoundError(f"None of these analyses lists the variant {written}.")
    return found


def _at(places: Sequence[Row], rows: sa.FromClause) -> Expression:
    placed = [place for place in places if place["chrom"] and place["pos"]]
    chroms = sorted({place["chrom"] for place in placed})
    return sa.and_(among(rows.c.pos, (place["pos"] for place in placed)), rows.c.chrom.in_(chroms))


def _fits(asked: Row, row: Row, near: pa.Table) -> bool:
    """Whether a row at the position asked for is the variant asked for."""
    wanted, own = (asked["ref"], asked["alt"]), (row["ref"], row["alt"])
    if not asked["ref"] or own == wanted:
        return True
    if not row["ref"]:
        # A row without alleles is found through its link, unless no row has any.
        return bool(near["ref"].null_count == len(near))
    either_order = len(own[0] + own[1]) == 2 or row["kind"] == Kind.UNORDERED_INDEL
    return either_order and own == wanted[::-1]


def _warn_of_other_strand(asked: Row, others: pa.Table) -> None:
    flipped = {allele.translate(_COMPLEMENT) for allele in (asked["ref"] or "", asked["alt"] or "")}
    for row in others.to_pylist():
        if {row["ref"], row["alt"]} == flipped:
            warn(f"{row['variant']} is stored too. That may be a strand flip; it is not matched.")
            return
