"""`variant`: one variant in every analysis, however each spells it."""

import numpy as np
import pyarrow as pa
import sqlalchemy as sa

from registry.arrays import floats, integers, nullable
from registry.maths.odds import odds
from registry.notes import note
from registry.queries.finding_sets import SetRequest, find_sets
from registry.queries.finding_variants import STATISTICS, Row, find_variant
from registry.queries.scope import Scope, Span
from registry.store.expressions import among
from registry.store.schema import result
from registry.thresholds import DEFAULT_LEVEL

_SCHEMA = pa.schema(
    [
        *dict.fromkeys(
            ["analysis", "ancestry", "locus", "trait", "variant", "rsid", "status"], pa.string()
        ).items(),
        *dict.fromkeys(["pip", "odds"], pa.float64()).items(),
        ("in_set", pa.bool_()),
        ("target", pa.string()),
        *dict.fromkeys(["signal", "set_size", "rank"], pa.int32()).items(),
        *dict.fromkeys(["probability", *STATISTICS[1:]], pa.float64()).items(),
        *dict.fromkeys(["build", "as_written"], pa.string()).items(),
    ]
)


def variant(scope: Scope, id: str, *, level: float = DEFAULT_LEVEL) -> pa.Table:
    """A row for each result that lists the variant and each set that holds it, and a row for
    each result that spans it without listing it. `id` is an rsID, coordinates or any other ID."""
    request, database = SetRequest(level), scope.database
    versions = scope.versions()
    rows = find_variant(scope, versions, id).to_pylist()
    listing = np.array([row["result_id"] for row in rows], np.int64)
    builds = {upload: one.labels["build"] for one in versions for upload in one.uploads}
    sites = {
        (builds[row["upload_id"]], row["chrom"], row["pos"])
        for row in rows
        if row["chrom"] and row["pos"]
    }
    if len(on := sorted({str(build) for build, _, _ in sites})) > 1:
        note(
            "doubt", f"These rows are on {' and '.join(on)}, where one position is not one variant."
        )
    spanning = (Span(chrom, pos, pos).meets_result() for _, chrom, pos in sites)
    results = scope.results(versions, sa.or_(among(result.c.id, listing), *spanning))
    if not len(results) and scope.trait:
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
