"""`diff`."""

from collections import Counter, defaultdict
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from registry.arrays import (
    Booleans,
    Integers,
    factorise,
    follow,
    groups_of,
    integers,
    listed,
    offsets_of,
    take_known,
)
from registry.maths.credible_sets import Sets
from registry.maths.matching import one_to_one
from registry.queries.auditing.history import label_changes
from registry.queries.finding_sets import SetRequest, find_sets
from registry.queries.scope import Scope
from registry.queries.variant_matching import Keys, matching_rows
from registry.store.database import Database
from registry.store.versions import Version

_PLACE = ("analysis", "locus", "own_trait")
_SET_COLUMNS = ("signal", "target", "size", "coverage", "lead")
_ANALYSES = pa.schema(
    [
        *dict.fromkeys(["analysis", "change"], pa.string()).items(),
        *dict.fromkeys(["version_a", "version_b"], pa.int32()).items(),
        ("differs", pa.string()),
    ]
)


@dataclass(frozen=True)
class _Side:
    """The default sets of the results that only one of the two releases holds."""

    results: pa.Table
    found: Sets
    result_row: Integers  # of each set
    set_row: Integers  # of each member
    keys: Keys

    @classmethod
    def of(cls, database: Database, results: pa.Table, places: Integers) -> "_Side":
        found = find_sets(database, results, SetRequest())
        result_row = integers(pc.index_in(found.sets["result_id"], results["id"].combine_chunks()))
        set_row = groups_of(found.offsets)
        variants = (integers(found.members[name]) for name in ("variant_key", "orientation"))
        return cls(
            results, found, result_row, set_row, Keys(places[result_row[set_row]], *variants)
        )

    def members(self, chosen: Booleans) -> pa.Array:
        offsets = offsets_of(self.set_row[chosen], len(self.found.sets))
        return listed(self.found.members["variant"].filter(chosen), offsets)


def changes_between(database: Database, a: str, b: str | None) -> pa.Table:
    """`a` and `b` name releases. None stands for the current versions."""
    old, new = ({one.analysis: one for one in Scope(database, r).versions()} for r in (a, b))
    changed = [name for name in old if name in new and old[name].id != new[name].id]
    before, after = (
        Scope(database).all_results([versions[name] for name in changed]) for versions in (old, new)
    )
    before, after = (
        own.filter(~np.isin(integers(own["id"]), integers(other["id"])))
        for own, other in ((before, after), (after, before))
    )
    both = pa.concat_tables([before, after])
    places, first = factorise(*(both[name] for name in _PLACE))
    places_a, places_b = places[: len(before)], places[len(before) :]
    loci = _locus_changes(both["analysis"].take(first), places_a, places_b)
    rows = [
        {
            "analysis": name,
            "change": "added" if name not in old else "removed" if name not in new else "changed",
            "version_a": old[name].number if name in old else None,
            "version_b": new[name].number if name in new else None,
            "differs": _differs(old[name], new[name], loci[name])
            if name in old and name in new
            else None,
        }
        for name in [*changed, *(old.keys() ^ new.keys())]
    ]
    heads = pa.Table.from_pylist(rows, _ANALYSES)
    sets = _moved_sets(_Side.of(database, before, places_a), _Side.of(database, after, places_b))
    owner = heads.take(pc.index_in(sets["analysis"], heads["analysis"].combine_chunks()))
    for name in ("version_a", "version_b"):
        sets = sets.append_column(name, owner[name])
    table = pa.concat_tables([heads, sets.sort_by("locus")], promote_options="permissive")
    return table.sort_by("analysis")


def _locus_changes(analyses: pa.Array, a: Integers, b: Integers) -> dict[str, Counter[str]]:
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    kinds = {
        "added": np.setdiff1d(b, a),
        "removed": np.setdiff1d(a, b),
        "replaced": np.intersect1d(a, b),
    }
    for kind, places in kinds.items():
        for row in analyses.take(places).value_counts().to_pylist():
            counts[row["values"]][kind] = row["counts"]
    return counts


def _differs(a: Version, b: Version, loci: Counter[str]) -> str:
    counts = [f"loci {kind}: {count:,}" for kind, count in loci.items()]
    return "; ".join([*label_changes(a, b), *counts]) or "only the version"


def _moved_sets(a: _Side, b: _Side) -> pa.Table:
    """Signal numbers mean nothing across versions, so a locus's sets pair by shared members."""
    sizes_a, sizes_b = np.diff(a.found.offsets), np.diff(b.found.offsets)
    left, right = matching_rows(a.keys, b.keys)
    links, link, shared = np.unique(
        a.set_row[left] << 32 | b.set_row[right], return_inverse=True, return_counts=True
    )
    rows_a, rows_b = links >> 32, links & 0xFFFFFFFF
    jaccard = shared / (sizes_a[rows_a] + sizes_b[rows_b] - shared)
    paired = one_to_one(rows_a, rows_b, jaccard)
    moved = paired & (jaccard < 1)
    gone = np.setdiff1d(np.flatnonzero(sizes_a), rows_a[paired])
    come = np.setdiff1d(np.flatnonzero(sizes_b), rows_b[paired])
    rows_a = np.concatenate([rows_a[moved], gone, np.full(len(come), -1)])
    rows_b = np.concatenate([rows_b[moved], np.full(len(gone), -1), come])
    results = np.where(
        rows_a >= 0, follow(a.result_row, rows_a), len(a.results) + follow(b.result_row, rows_b)
    )
    place = pa.concat_tables([a.results, b.results]).take(results)
    change = np.select([rows_a < 0, rows_b < 0], ["set_added", "set_removed"], "set_moved")
    columns = {name: place[name] for name in ("analysis", "locus", "trait")}
    columns["change"] = pa.array(change, pa.string())
    sides = (("a", a, rows_a, left), ("b", b, rows_b, right))
    for name in _SET_COLUMNS:
        for suffix, side, rows, _ in sides:
            columns[f"{name}_{suffix}"] = take_known(side.found.sets[name], rows)
    for suffix, side, rows, matched in sides:
        alone = ~np.isin(np.arange(len(side.set_row)), matched[paired[link]])
        columns[f"only_{suffix}"] = take_known(side.members(alone), rows)
    return pa.table(columns)
