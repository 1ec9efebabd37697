"""`diff`."""

from collections import Counter, defaultdict

import pyarrow as pa
import pyarrow.compute as pc

from registry.arrays import booleans, factorise, first_where, floats, with_columns
from registry.joins import (
    aggregated,
    join,
    lists_per,
    looked_up,
    numbered,
    ordered,
    stacked,
    suffixed,
)
from registry.maths.matching import one_to_one
from registry.queries.auditing.history import label_changes
from registry.queries.finding_sets import SetRequest, find_sets
from registry.queries.scope import Scope
from registry.queries.variant_matching import matching_variants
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


def changes_between(database: Database, a: str, b: str | None) -> pa.Table:
    """`a` and `b` name releases. None stands for the current versions."""
    old, new = (
        {one.analysis: one for one in (*scope.versions(), *scope.annotations())}
        for scope in (Scope(database, a), Scope(database, b))
    )
    changed = [name for name in old if name in new and old[name].id != new[name].id]
    before, after = (
        Scope(database).all_results([versions[name] for name in changed]) for versions in (old, new)
    )
    before, after = (
        join(before, after, "id", how="left anti"),
        join(after, before, "id", how="left anti"),
    )
    # A place is a locus and trait of one analysis.
    both = pa.concat_tables([ordered(before, "id"), ordered(after, "id")])
    both = with_columns(both, place=factorise(*(both[name] for name in _PLACE))[0])
    before, after = both.slice(0, len(before)), both.slice(len(before))
    loci = _locus_changes(before, after)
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
    sets = _moved_sets(database, before, after)
    sets = looked_up(sets, heads.select(["analysis", "version_a", "version_b"]), "analysis")
    return stacked([heads, sets.sort_by("locus")]).sort_by("analysis")


def _locus_changes(before: pa.Table, after: pa.Table) -> dict[str, Counter[str]]:
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    kinds = {
        "added": join(after, before, "place", how="left anti"),
        "removed": join(before, after, "place", how="left anti"),
        "replaced": join(before, after, "place", how="left semi"),
    }
    for kind, results in kinds.items():
        for row in aggregated(results, ["analysis"], loci=("place", "count_distinct")).to_pylist():
            counts[row["analysis"]][kind] = row["loci"]
    return counts


def _differs(a: Version, b: Version, loci: Counter[str]) -> str:
    if a.is_annotation:
        return "the annotation's file" if a.uploads != b.uploads else "only the version"
    counts = [f"loci {kind}: {count:,}" for kind, count in loci.items()]
    return "; ".join([*label_changes(a, b), *counts]) or "only the version"


def _sets_of(database: Database, results: pa.Table) -> tuple[pa.Table, pa.Table]:
    """The default sets that have members, and these."""
    found = find_sets(database, results, SetRequest())
    sets = found.sets.filter(pc.field("size") > 0).select(["id", "result_id", *_SET_COLUMNS])
    places = results.select(["id", "place", "analysis", "locus", "trait"])
    sets = sets.rename_columns({"id": "set"})
    sets = looked_up(sets, places.rename_columns({"id": "result_id"}), "result_id")
    members = found.members.select(["set_id", "rank", "variant", "variant_key", "orientation"])
    members = members.rename_columns({"set_id": "set", "variant_key": "key"})
    return sets, looked_up(members, sets.select(["set", "place"]), "set")


def _moved_sets(database: Database, before: pa.Table, after: pa.Table) -> pa.Table:
    """Signal numbers mean nothing across versions, so a locus's sets pair by shared members."""
    (sets_a, members_a), (sets_b, members_b) = _sets_of(database, before), _sets_of(database, after)
    sets_a, sets_b = suffixed(sets_a, "a"), suffixed(sets_b, "b")
    shared = matching_variants(members_a, members_b, "place")
    links = ordered(aggregated(shared, ["set_a", "set_b"], n=("key", "count")), "set_a", "set_b")
    links = looked_up(looked_up(links, sets_a, "set_a"), sets_b, "set_b")
    count = floats(links["n"])
    jaccard = count / (floats(links["size_a"]) + floats(links["size_b"]) - count)
    paired = one_to_one(factorise(links["set_a"])[0], factorise(links["set_b"])[0], jaccard)
    pairs = links.filter(paired)
    gone = sets_a.filter(~pc.field("set_a").isin(pairs["set_a"]))
    come = sets_b.filter(~pc.field("set_b").isin(pairs["set_b"]))
    rows = numbered(stacked([links.filter(paired & (jaccard < 1)), gone, come]), "row")

    kept = join(shared, pairs, "set_a", "set_b", how="left semi")
    in_a, in_b = booleans(rows["set_a"].is_valid()), booleans(rows["set_b"].is_valid())
    columns = {
        n: pc.coalesce(rows[f"{n}_a"], rows[f"{n}_b"]) for n in ("analysis", "locus", "trait")
    }
    columns["change"] = first_where({"set_added": ~in_a, "set_removed": ~in_b, "set_moved": in_a})
    columns |= {f"{name}_{side}": rows[f"{name}_{side}"] for name in _SET_COLUMNS for side in "ab"}
    for side, members, present in (("a", members_a, in_a), ("b", members_b, in_b)):
        set_, rank = f"set_{side}", f"rank_{side}"
        alone = join(suffixed(members, side), kept, set_, rank, how="left anti")
        alone = ordered(join(alone, rows.select(["row", set_]), set_), "row", rank)
        lists = lists_per(alone, "row", len(rows), f"variant_{side}")
        columns[f"only_{side}"] = pc.if_else(present, lists, None)
    return pa.table(columns)
