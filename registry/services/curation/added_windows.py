"""Loci that are added to an analysis may repeat the signals of windows that it holds already."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from registry.arrays import Integers, booleans, integers
from registry.ingest.repeats import repeated_in_windows
from registry.model.result_tables import NO_ROWS, RESULT_TABLES, SLOTS_PER_RESULT, ResultTables
from registry.services.curation.import_plan import Plan
from registry.store.database import Database
from registry.store.expressions import of_results, result_of
from registry.store.loading import in_portions, load_table
from registry.store.schema import candidate, set_member

_EXTENT = ["id", "trait", "chrom", "start_pos", "end_pos"]


def counting_stored_sets(database: Database | None, plan: Plan) -> Plan:
    """Stored results never change, so of two sets for one signal the stored one is counted."""
    if not database or not plan.kept or not len(plan.results):
        return plan
    staged, added = plan.staged, integers(plan.results["id"])
    kept = load_table(database, "result", np.array([row["id"] for row in plan.kept]))
    nearby = _near(kept, plan.results)

    def parts() -> Iterator[ResultTables]:
        yield from staged.contents()
        for ids in in_portions(nearby, "Looking for repeated signals"):
            yield _stored_sets(database, ids)

    # What staging found is void, since it may have counted a set that is not going to be stored.
    staged.repeated = np.zeros(0, np.int64)
    # The ids of staged results count from 0, and so lie below all stored ones.
    extents = [rows.select(_EXTENT) for rows in (plan.results, nearby)]
    both = pa.concat_tables(extents, promote_options="permissive")
    repeated = repeated_in_windows(both, parts, stored=integers(nearby["id"]))
    staged.repeated = repeated[np.isin(repeated // SLOTS_PER_RESULT, added)]
    return replace(plan, results=staged.results().take(added))


def _near(kept: pa.Table, added: pa.Table) -> pa.Table:
    """The kept results within the stretch that those added cover, on each trait's chromosomes."""

    def places(results: pa.Table) -> pa.Table:
        keys = {name: results[name].fill_null("") for name in ("trait", "chrom")}
        return pa.table(keys | {name: results[name] for name in ("id", "start_pos", "end_pos")})

    stretches = places(added).group_by(["trait", "chrom"])
    ends = stretches.aggregate([("start_pos", "min"), ("end_pos", "max")])
    pairs = places(kept).join(ends, ["trait", "chrom"], join_type="inner")
    apart = pc.or_(
        pc.greater(pairs["start_pos"], pairs["end_pos_max"]),
        pc.less(pairs["end_pos"], pairs["start_pos_min"]),
    )
    return kept.filter(pc.is_in(kept["id"], pairs["id"].filter(~booleans(apart))))


def _stored_sets(database: Database, ids: Integers) -> ResultTables:
    """These results with their sets, and only the candidates that are members."""
    members = sa.select(result_of(set_member.c.set_id), set_member.c.ordinal)
    is_member = sa.tuple_(candidate.c.result_id, candidate.c.ordinal).in_(
        members.where(of_results(set_member, ids))
    )
    tables = dict.fromkeys(RESULT_TABLES, NO_ROWS)
    tables |= {n: load_table(database, n, ids) for n in ("result", "stored_set", "set_member")}
    return ResultTables(**tables | {"candidate": load_table(database, "candidate", ids, is_member)})
