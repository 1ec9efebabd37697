"""A report's loci: the results that meet through their variants, whatever their names."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from registry.arrays import with_columns
from registry.joins import aggregated, numbered, stacked
from registry.reports.data import RESULT
from registry.reports.rows import Row, lookup, rows_by

_MOST_NAMED_TRAITS = 3
_LOCI = pa.schema(
    {"name": pa.string(), "chrom": pa.string(), "start_pos": pa.int64(), "end_pos": pa.int64()}
)


def side(rows: pa.Table, letter: str, **columns: str) -> pa.Table:
    """One side of the rows of `compare` or `shifts`: its result, and `columns` under new names."""
    columns |= {"analysis": "analysis", "result_id": "result"}
    return pa.table({name: rows[f"{column}_{letter}"] for name, column in columns.items()})


def find_loci(results: pa.Table, pairs: Sequence[pa.Table]) -> tuple[pa.Table, pa.Table]:
    """The loci, and the results with their `locus_id`. Each row of `pairs` links two results."""
    results = numbered(results, "row")
    links = list(_namesakes(results))
    for rows in pairs:
        ends = {s: lookup(side(rows, s), results, RESULT, "row")["row"] for s in "ab"}
        distinct = aggregated(pa.table(ends).drop_null(), ["a", "b"])
        links += zip(distinct["a"].to_pylist(), distinct["b"].to_pylist(), strict=True)
    a, b = np.array(links, np.int64).reshape(-1, 2).T
    graph = coo_array((np.ones(len(a)), (a, b)), shape=(len(results), len(results)))
    results = with_columns(results, component=connected_components(graph, directed=False)[1])

    described = results.select(["component", "locus", "own_trait", "chrom", "start_pos", "end_pos"])
    loci = sorted(map(_locus, rows_by(described, "component").values()), key=_genome_order)
    uses: Counter[str] = Counter()
    for locus in loci:
        uses[name := locus["name"]] += 1
        locus["name"] = name if uses[name] == 1 else f"{name} #{uses[name]}"
    ids = numbered(pa.table({"component": [locus["component"] for locus in loci]}), "locus_id")
    results = lookup(results, ids, ["component"], "locus_id").drop_columns(["row", "component"])
    return pa.Table.from_pylist(loci, _LOCI), results


def group_links(groups: pa.Table) -> pa.Table:
    """From the rows of `signal_groups`: each set's result, paired with the first of its group."""
    rows = groups.filter(groups["set_id"].is_valid())
    first = lookup(rows, rows, ["group"], *RESULT)
    return pa.table(
        {"analysis_a": first["analysis"], "result_a": first["result_id"]}
        | {"analysis_b": rows["analysis"], "result_b": rows["result_id"]}
    )


def at_loci(tables: Sequence[pa.Table], results: pa.Table) -> pa.Table | None:
    """Rows of `compare` or `shifts`, with their `locus_id` and whether `both_analysed` it."""
    if not tables:
        return None
    rows = stacked(tables)
    a, b = (lookup(side(rows, s), results, RESULT, "locus_id")["locus_id"] for s in "ab")
    both = pc.and_(rows["result_a"].is_valid(), rows["result_b"].is_valid())
    return with_columns(rows, locus_id=pc.coalesce(a, b), both_analysed=both)


def _namesakes(results: pa.Table) -> Iterator[tuple[int, int]]:
    """Results of different analyses with one name and region, which no comparison need link."""
    columns = ["row", "analysis", "locus", "own_trait", "chrom", "start_pos", "end_pos"]
    for first, *others in rows_by(results.select(columns), "locus", "own_trait", "chrom").values():
        for other in others:
            placed = first["start_pos"] is not None and other["start_pos"] is not None
            apart = placed and (
                other["start_pos"] > first["end_pos"] or other["end_pos"] < first["start_pos"]
            )
            if other["analysis"] != first["analysis"] and not apart:
                yield first["row"], other["row"]


def _locus(results: list[Row]) -> Row:
    traits = list(dict.fromkeys(filter(None, (result["own_trait"] for result in results))))
    suffix = f" ({', '.join(traits[:_MOST_NAMED_TRAITS])})" if traits else ""
    placed = [result for result in results if result["chrom"] and result["start_pos"] is not None]
    return {
        "component": results[0]["component"],
        "name": results[0]["locus"] + suffix,
        "chrom": placed[0]["chrom"] if placed else None,
        "start_pos": min((result["start_pos"] for result in placed), default=None),
        "end_pos": max((result["end_pos"] for result in placed), default=None),
    }


def _genome_order(locus: Row) -> tuple[bool, int, str, int]:
    chrom = locus["chrom"] or ""
    return not chrom, int(chrom) if chrom.isdigit() else 99, chrom, locus["start_pos"] or 0
