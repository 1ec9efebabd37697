"""The figures that a paper prints for each analysis, and for one against another."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from registry.arrays import Floats, booleans, floats, with_columns
from registry.joins import aggregated, first_per, join, looked_up, stacked, suffixed, swapped
from registry.maths.odds import ratio
from registry.model.choices import PipKind
from registry.queries.comparing.compare import Comparison
from registry.queries.finding_sets import SetRequest, find_sets, supports
from registry.queries.pip_choice import choose_pips
from registry.queries.scope import Scope
from registry.queries.surveys.grouping import group_signals
from registry.queries.surveys.pip_bins import HIGH_PIPS, high_pip_counts
from registry.store.versions import Version

field = pc.field
Row = dict[str, Any]


def _fields(kind: pa.DataType, names: str) -> list[tuple[str, pa.DataType]]:
    return [(name, kind) for name in names.split()]


FIGURES = pa.schema(
    _fields(pa.string(), "analysis ancestry method target")
    + _fields(pa.float64(), "level")
    + _fields(pa.int64(), "loci traits results loci_with_signal signals left_out")
    + _fields(pa.float64(), "median_size median_span_bp")
    + _fields(pa.int64(), " ".join(["single_variant_sets", *HIGH_PIPS]))
    + _fields(pa.string(), "pip_kind")
)
CHANGES = pa.schema(
    _fields(pa.string(), "against")
    + _fields(pa.int64(), "matched weak locus_wide smaller equal larger no_verdict")
    + _fields(pa.float64(), "median_ratio")
    + _fields(pa.int64(), "smaller_shared equal_shared larger_shared")
    + _fields(pa.float64(), "median_ratio_shared")
    + _fields(pa.int64(), "gained gained_not_analysed lost lost_not_analysed discordant")
    + _fields(pa.bool_(), "shared_samples")
)


def figures(
    scope: Scope, versions: Sequence[Version], request: SetRequest, pip: PipKind | None = None
) -> list[Row]:
    """A row of FIGURES for each version that has a result in the scope."""
    database, results = scope.database, scope.results(versions)
    pips = choose_pips(results, pip=pip)
    owners = with_columns(
        results.select(["version_row", "locus", "trait"]),
        result_id=results["id"],
        has_sets=supports(database, results, request.target),
        pip_kind=pips.kinds(results),
    )
    sets = find_sets(database, results, request, members=False).sets
    sets = sets.select(["result_id", "target", "level", "size", "span_bp", "usable"])
    sets = join(sets, owners, "result_id")
    by = ["version_row"]
    rows = aggregated(
        owners,
        by,
        loci=("locus", "count_distinct"),
        traits=("trait", "count_distinct"),
        results=("result_id", "count"),
        has_sets=("has_sets", "any"),
        pip_kinds=("pip_kind", "distinct"),
    )
    of_sets = aggregated(
        sets.filter(field("usable")),
        by,
        loci_with_signal=("locus", "count_distinct"),
        **{f"{name}s": (name, "list") for name in ("size", "span_bp", "level")},
        targets=("target", "distinct"),
    )
    left_out = aggregated(sets.filter(~field("usable")), by, left_out=("result_id", "count"))
    for more in (
        of_sets,
        left_out,
        high_pip_counts(database, results, pips, scope.region(versions)),
    ):
        rows = looked_up(rows, more, *by)
    return [
        _figures_of(versions[row["version_row"]], row, request)
        for row in rows.sort_by(*by).to_pylist()
    ]


def _figures_of(version: Version, row: Row, request: SetRequest) -> Row:
    sizes, spans = (np.array(row[name] or [], np.float64) for name in ("sizes", "span_bps"))
    levels = set(row["levels"] or [request.level])
    of_sets = {
        "loci_with_signal": row["loci_with_signal"] or 0,
        "signals": len(sizes),
        "left_out": row["left_out"] or 0,
        "single_variant_sets": int((sizes == 1).sum()),
    }
    return {
        "analysis": version.name,
        **{name: version.labels[name] for name in ("ancestry", "method")},
        "target": ",".join(sorted(row["targets"] or [])) or None,
        "level": levels.pop() if len(levels) == 1 else None,
        "loci": row["loci"],
        "traits": row["traits"] or None,
        "results": row["results"],
        # Marginal PIPs alone cannot say that there is no signal.
        **{name: count if row["has_sets"] else None for name, count in of_sets.items()},
        "median_size": _median(sizes),
        "median_span_bp": _median(spans),
        **{name: (row[name] or 0) if row["pip_kinds"] else None for name in HIGH_PIPS},
        "pip_kind": ",".join(sorted(row["pip_kinds"])) or None,
    }


def changes(comparison: Comparison, of: Literal["a", "b"] = "b") -> Row:
    """A row of CHANGES: side `of` against the other. Signals count as `signals` groups them."""
    both, rows = comparison.pairs.both, comparison.rows.drop_columns(["shared", "only_a", "only_b"])
    if not len(rows):
        return {}
    grouping = group_signals([both.a, both.b], [comparison.pairs], comparison.pairs.min_similarity)
    for side, own in (("a", both.a), ("b", both.b)):
        groups = grouping.signals.filter(field("analysis") == own.side.name)
        rows = looked_up(rows, suffixed(groups, side, "set", "group"), f"set_{side}")
    rows = rows if of == "b" else swapped(rows)

    counted = rows.filter(field("usable_a") & field("usable_b"))
    # Overlapping windows can give one group two pairs. Sets for a whole locus are in no group.
    grouped = field("group_a").is_valid() & field("group_b").is_valid()
    counted = stacked(
        [first_per(counted.filter(grouped), ["group_a", "group_b"]), counted.filter(~grouped)]
    )
    matched = counted.filter(field("match") != "discordant")
    row: Row = {
        "against": rows["analysis_a"][0].as_py(),
        "matched": len(matched),
        **{
            kind: len(counted.filter(field("match") == kind))
            for kind in ("weak", "locus_wide", "discordant")
        },
        "no_verdict": matched["size_ratio"].null_count,
        "shared_samples": rows["shared_samples"][0].as_py(),
    }
    for suffix in ("", "_shared"):
        ratios = floats(matched[f"size_ratio{suffix}"])
        ratios = ratios if of == "a" else ratio(np.ones(len(ratios)), ratios)
        row |= {
            f"smaller{suffix}": int((ratios < 1).sum()),
            f"equal{suffix}": int((ratios == 1).sum()),
            f"larger{suffix}": int((ratios > 1).sum()),
            f"median_ratio{suffix}": _median(ratios),
        }
    for name, statuses in (
        ("gained", _only_in_b(rows, counted, grouping.statuses)),
        ("lost", _only_in_b(swapped(rows), swapped(counted), grouping.statuses)),
    ):
        row[name] = len(statuses)
        row[f"{name}_not_analysed"] = int(booleans(pc.equal(statuses, "not_analysed")).sum())
    return row


def _only_in_b(rows: pa.Table, pairs: pa.Table, statuses: pa.Table) -> pa.ChunkedArray:
    """For each group that b found, a did not, and none of `pairs` accounts for: its status in a."""
    groups = rows["group_b"].filter(rows["usable_b"])
    return statuses.filter(
        (field("analysis") == rows["analysis_a"][0])
        & (field("status") != "found")
        & field("group").isin(groups)
        & ~field("group").isin(pairs["group_b"])
    )["status"]


def _median(values: Floats) -> float | None:
    known = values[~np.isnan(values)]
    return float(np.median(known)) if len(known) else None
