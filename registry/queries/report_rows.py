"""What a report needs that no other command returns: the PIPs to draw, and the source files."""

import math
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import sqlalchemy as sa

from registry.queries.pip_choice import PipChoice
from registry.queries.scope import Scope
from registry.queries.variant_matching import Keying
from registry.store import schema
from registry.store.database import Database
from registry.store.expressions import among, of_results, rsid, variant_name
from registry.store.schema import candidate, signal, source_file
from registry.store.versions import Version, read_versions

_FLOORS = (1e-5, 1e-4, 0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5)
_SHARE_ABOVE_FLOOR = 0.75
_KEYS_AT_ONCE = 30_000  # Trino limits the length of a query


def all_in_force(scope: Scope, versions: Sequence[Version]) -> bool:
    named = among(schema.version.c.id, (one.id for one in versions))
    return len(read_versions(scope.database, scope.in_force, named)) == len(versions)


def floor_and_step(
    database: Database, results: pa.Table, pips: PipChoice, max_points: int | None
) -> tuple[float, int] | None:
    """All variants from the floor up, and one in `step` of the rest, make about `max_points`.
    None if there are no more than that anyway."""
    total = sum(results["listed"].to_pylist())
    if max_points is None or total <= max_points:
        return None
    above = (
        sa.func.count(sa.case((pips.pip() >= floor, 1))).label(f"floor{index}")
        for index, floor in enumerate(_FLOORS)
    )
    listed = of_results(candidate, results["id"].to_numpy())
    (counts,) = database.rows(sa.select(*above).where(listed, pips.pip() >= _FLOORS[0]))
    allowed = _SHARE_ABOVE_FLOOR * max_points
    choices = list(zip(_FLOORS, counts.values(), strict=True))
    floor, high = next((choice for choice in choices if choice[1] <= allowed), choices[-1])
    return floor, math.ceil((total - high) / (max_points - min(high, allowed)))


def listed_variants(
    keying: Keying,
    results: pa.Table,
    pips: PipChoice,
    thinning: tuple[float, int] | None,
    member_keys: pa.ChunkedArray,
) -> pa.Table:
    """The candidates that thinning leaves, and those with `member_keys` even if `thinned_out`."""
    rows = keying.candidates(
        results["id"].to_numpy(),
        *candidate.c["ordinal", "pos", "pip_kept"],
        candidate.c.pip.label("pip_tool"),
        pips.pip().label("pip"),
        variant_name().label("variant"),
        rsid().label("rsid"),
    )
    kept = rows.add_columns(sa.false().label("thinned_out"))
    if thinning is None:
        return keying.database.table(kept)
    floor, step = thinning
    drawn = sa.or_(sa.func.coalesce(pips.pip(), 0) >= floor, candidate.c.ordinal % step == 0)
    others = rows.add_columns(sa.true().label("thinned_out")).where(sa.not_(drawn))
    keys = np.unique(member_keys.to_numpy())
    queries = [
        others.where(among(rows.selected_columns.key, keys[start : start + _KEYS_AT_ONCE]))
        for start in range(0, len(keys), _KEYS_AT_ONCE)
    ]
    return pa.concat_tables(map(keying.database.table, [kept.where(drawn), *queries]))


def discarded_effects(database: Database, results: pa.Table) -> int:
    """How many effects the tools fitted in these results and then did not keep."""
    query = sa.select(sa.func.count().label("effects")).where(
        of_results(signal, results["id"].to_numpy()),
        signal.c.discarded.is_not(None),
        ~signal.c.is_default,
    )
    return int(database.rows(query)[0]["effects"])


def source_files(database: Database, versions: Sequence[Version]) -> pa.Table:
    tables = []
    for version in versions:
        files = source_file.c
        query = sa.select(files.name.label("file"), files.bytes, files.sha256)
        found = database.table(query.where(among(files.upload_id, version.uploads)))
        found = found.sort_by([("file", "ascending"), ("sha256", "ascending")])
        found = found.add_column(0, "analysis", pa.repeat(version.analysis, len(found)))
        tables.append(found.add_column(1, "version", pa.repeat(version.number, len(found))))
    return pa.concat_tables(tables)
