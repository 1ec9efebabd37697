"""The rows of `calibrate`: how often sets and PIPs are right, beside how often they claim to be."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from math import isclose
from statistics import fmean, median

import pyarrow as pa
import sqlalchemy as sa

from registry.arrays import integers
from registry.joins import join
from registry.maths.proportions import share_with_interval
from registry.model.identity import BOTH_ORDERS
from registry.notes import note
from registry.queries.calibrating.truth import Causal, Judged, Row
from registry.queries.finding_sets import SetRequest, find_sets
from registry.queries.pip_choice import PipChoice
from registry.queries.surveys.pip_bins import PIP_EDGES
from registry.store.database import Database
from registry.store.expressions import of_results, real
from registry.store.schema import candidate, result

_TEXT, _WHOLE, _REAL = pa.string(), pa.int64(), pa.float64()
_OF_SETS = pa.schema(
    {"analysis": _TEXT, "target": _TEXT, "level": _REAL, "sets": _WHOLE, "covered": _WHOLE}
    | dict.fromkeys(["coverage", "coverage_low", "coverage_high", "stated_coverage"], _REAL)
    | dict.fromkeys(["power", "median_size", "mean_size"], _REAL)
    | dict.fromkeys(["causal", "causal_found", "not_candidates"], _WHOLE)
)
_OF_PIPS = pa.schema(
    {"analysis": _TEXT, "pip_class": _TEXT, "variants": _WHOLE, "mean_pip": _REAL}
    | {"causal": _WHOLE}
    | dict.fromkeys(["causal_share", "causal_share_low", "causal_share_high"], _REAL)
    | {"pip_kind": _TEXT}
)
_OF_THRESHOLDS = pa.schema(
    {"analysis": _TEXT, "pip_above": _REAL, "variants": _WHOLE, "causal": _WHOLE}
    | {"power": _REAL, "false_discovery_rate": _REAL}
)
_THRESHOLDS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)


def set_calibration(
    database: Database, analyses: Sequence[Judged], levels: Sequence[float], target: str | None
) -> pa.Table:
    """A row for each analysis and level. A tool's reported sets count at their own level only."""
    rows = []
    for judged in analyses:
        by_level: dict[float | None, dict[int, Row]] = {level: {} for level in levels}
        for level in levels:
            for own in _judged_sets(database, judged, SetRequest(level, target)):
                stated = own["level"] if own["target"] == "reported" else level
                stated = next((k for k in levels if stated and isclose(k, stated)), stated)
                by_level.setdefault(stated, {})[own["id"]] = own
        rows += [_summed(judged, level, list(sets.values())) for level, sets in by_level.items()]
    if lacking := [own for own in analyses if own.unlisted and own.lists_all_candidates]:
        counts = (f"{own.unlisted:,} of {own.causal:,} in {own.version.name}" for own in lacking)
        note(
            "not_candidates",
            f"Some causal variants were not candidates: {', '.join(counts)}. The power of sets "
            "leaves them out, but a set that stands in for one still counts as not covered.",
            *(own.version.name for own in lacking),
        )
    return pa.Table.from_pylist(rows, _OF_SETS)


def _judged_sets(database: Database, judged: Judged, request: SetRequest) -> Iterator[Row]:
    """The sets that count in summaries, each with the causal variants that it `holds`."""
    found = find_sets(database, judged.results, request)
    columns = ["id", "result_id", "target", "level", "size", "coverage"]
    sets = found.sets.filter(found.sets["usable"]).select(columns)
    causal = {(row["result_id"], row["ordinal"]): row["causal"] for row in judged.listed}
    places = pa.Table.from_pylist(
        judged.listed, pa.schema({"result_id": _WHOLE, "ordinal": found.members["ordinal"].type})
    )
    owners = sets.select(["id", "result_id"]).rename_columns({"id": "set_id"})
    members = join(found.members.select(["set_id", "ordinal"]), owners, "set_id")
    holds: dict[int, set[Causal]] = defaultdict(set)
    for row in join(members, places, "result_id", "ordinal").to_pylist():
        holds[row["set_id"]].add(causal[row["result_id"], row["ordinal"]])
    at_locus = Counter(result_id for result_id, _ in causal)
    for row in sets.to_pylist():
        needed = at_locus[row["result_id"]] if row["target"] == "all" else 1
        yield row | {"holds": holds[row["id"]], "covered": len(holds[row["id"]]) >= needed}


def _summed(judged: Judged, level: float | None, sets: list[Row]) -> Row:
    covered, sizes = sum(own["covered"] for own in sets), [own["size"] for own in sets]
    stated = [own["coverage"] for own in sets]
    found = len(set().union(*(own["holds"] for own in sets)))
    # Where only members are listed, a causal variant that is not may well have been a candidate.
    not_candidates = judged.unlisted if judged.lists_all_candidates else None
    causal = judged.causal - (not_candidates or 0)
    # That a tool reported no sets at this level does not mean that it would have found none.
    defaults = set(judged.results["default_target"].drop_null().to_pylist())
    asked = bool(sets) or bool(defaults - {"reported"})
    return {
        "analysis": judged.version.name,
        "target": ",".join(sorted({own["target"] for own in sets})) or None,
        "level": level,
        "sets": len(sets),
        "covered": covered,
        **share_with_interval("coverage", covered, len(sets)),
        "stated_coverage": fmean(stated) if sets and None not in stated else None,
        "power": found / causal if causal and asked else None,
        "median_size": median(sizes) if sets else None,
        "mean_size": fmean(sizes) if sets else None,
        "causal": causal,
        "causal_found": found,
        "not_candidates": not_candidates,
    }


def pip_calibration(database: Database, analyses: Sequence[Judged], pips: PipChoice) -> pa.Table:
    """A row for each analysis and class of PIP."""
    rows = []
    for judged in analyses:
        kinds = ",".join(sorted(pips.kinds(judged.results).unique().drop_null().to_pylist()))
        classes = _classes(database, judged, pips, PIP_EDGES[1:-1])
        rows += [
            {
                "analysis": judged.version.name,
                "pip_class": f"{low}-{high}",
                "variants": own["variants"],
                "mean_pip": own["pips"] / own["variants"] if own["variants"] else None,
                "causal": own["causal"],
                **share_with_interval("causal_share", own["causal"], own["variants"]),
                "pip_kind": kinds or None,
            }
            for (low, high), own in zip(pairwise(PIP_EDGES), classes, strict=True)
        ]
    return pa.Table.from_pylist(rows, _OF_PIPS)


def discoveries(database: Database, analyses: Sequence[Judged], pips: PipChoice) -> pa.Table:
    """Power and false discoveries above each threshold of PIP. Here power is over all the causal
    variants, so that no analysis gains by dropping candidates."""
    rows = []
    for judged in analyses:
        classes = _classes(database, judged, pips, _THRESHOLDS)
        for place, threshold in enumerate(_THRESHOLDS, 1):
            called, right = (sum(own[n] for own in classes[place:]) for n in ("variants", "causal"))
            if called and judged.causal:
                values = (threshold, called, right, right / judged.causal, 1 - right / called)
                named = zip(_OF_THRESHOLDS.names, (judged.version.name, *values), strict=True)
                rows.append(dict(named))
    return pa.Table.from_pylist(rows, _OF_THRESHOLDS)


def _classes(
    database: Database, judged: Judged, pips: PipChoice, edges: Sequence[float]
) -> list[Row]:
    """`variants`, `pips` (their sum) and `causal` between the edges. A class holds its upper edge,
    and a variant in overlapping windows counts once, at its highest PIP."""
    order = sa.case((candidate.c.orientation >= BOTH_ORDERS, candidate.c.orientation), else_=0)
    listed = (
        sa.select(candidate.c.variant_key, order.label("alleles"), result.c.trait)
        .add_columns(pips.pip().label("pip"))
        .join_from(candidate, result, result.c.id == candidate.c.result_id)
        .where(of_results(candidate, integers(judged.results["id"])), pips.pip().is_not(None))
        .subquery()
    )
    highest = sa.select(sa.func.max(listed.c.pip).label("pip"))
    variants = highest.group_by(*listed.c["variant_key", "alleles", "trait"]).subquery()
    below = ((variants.c.pip <= real(edge), place) for place, edge in enumerate(edges))
    placed = sa.select(variants.c.pip, sa.case(*below, else_=len(edges)).label("place")).subquery()
    totals = sa.select(placed.c.place, sa.func.count().label("variants"))
    totals = totals.add_columns(sa.func.sum(placed.c.pip).label("pips")).group_by(placed.c.place)
    classes: list[Row] = [{"variants": 0, "pips": 0, "causal": 0} for _ in range(len(edges) + 1)]
    for row in database.rows(totals):
        classes[row["place"]] |= row

    stored = pa.Table.from_pylist(judged.listed, pa.schema({"pip": _REAL, "pip_kept": _REAL}))
    causal: dict[Causal, float] = {}
    for row, pip in zip(judged.listed, pips.pips(stored).to_pylist(), strict=True):
        if pip is not None:
            causal[row["causal"]] = max(pip, causal.get(row["causal"], 0))
    for pip in causal.values():
        classes[bisect_left(edges, pip)]["causal"] += 1
    return classes
