"""The tables of each locus. One Display holds a table's rows for all loci."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from registry.arrays import (
    Booleans,
    Floats,
    Integers,
    best_rows,
    booleans,
    first_where,
    floats,
    follow,
    integers,
    take_known,
)
from registry.queries.variant_matching import Keys, matching_rows
from registry.reports.comparisons import Comparison
from registry.reports.evidence import Evidence
from registry.reports.tables.display import Column, Display, cells, from_rows, texts
from registry.reports.variants import Variants, room
from registry.reports.wording import (
    QUANTITIES,
    TARGET_EVENTS,
    comparison_notes,
    number,
    plain,
    result_notes,
    set_notes,
)
from registry.thresholds import DEFAULT_MIN_PIP

_MAX_SHIFTS = 12_000


def locus_tables(evidence: Evidence, variants: Variants) -> dict[str, list[Display]]:
    tables = {
        "results": [_results(evidence)],
        "sets": [_sets(evidence), _compared(evidence)],
        "members": [_membership(evidence, variants)],
        "shifts": [_shifts(evidence, one) for one in evidence.comparisons if one.shifts],
        "lists": list(_lists(evidence)),
    }
    return {part: [one.by_place().filled() for one in own] for part, own in tables.items()}


def _results(evidence: Evidence) -> Display:
    place = evidence.place
    rows = evidence.results.to_pylist()
    for row, own in zip(rows, place.tolist(), strict=True):
        row["notes"] = result_notes(row)
        name = row["locus"] + (f" ({row['own_trait']})" if row["own_trait"] else "")
        row["own_name"] = name if own >= 0 and name != evidence.places[own].name else None
        row["pip_sum"] = _count(row["pip_sum"]) if row["pip_definition"] else None
    columns = from_rows(
        rows,
        ("Analysis", "analysis", "name"),
        ("Its locus", "own_name", "text"),
        ("Candidates", "candidates", "number"),
        ("PIP sum", "pip_sum", "number"),
        ("PIP definition", "pip_definition", "text"),
        ("Notes", "notes", "note"),
    )
    return Display("Results", "", columns, place)


def _sets(evidence: Evidence) -> Display:
    sets = evidence.sets.rows
    rows = sets.to_pylist()
    for row in rows:
        row["analysis"] = evidence.names[row["version_row"]]
        row["notes"] = set_notes(row, evidence.request.level)
        row["expected_causal"] = _count(row["expected_causal"])
    columns = from_rows(
        rows,
        ("Signal", "label", "signal"),
        ("Analysis", "analysis", "name"),
        ("Tool's number", "signal", "number"),
        ("Target", "target", "text"),
        ("Size", "size", "number"),
        ("Coverage", "coverage", "number"),
        ("P(any)", "p_any", "number"),
        ("Expected causal", "expected_causal", "number"),
        ("Span (bp)", "span_bp", "number"),
        ("Lead", "lead", "text"),
        ("Notes", "notes", "note"),
    )
    targets = set(sets["target"].unique().to_pylist())
    events = "; ".join(
        f"for “{t}”, that {event}" for t, event in TARGET_EVENTS.items() if t in targets
    )
    caption = f"Coverage is the probability reached: {events}. " if events else ""
    caption += "A reported set is its tool's own, of unknown coverage. " * ("reported" in targets)
    caption += (
        "P(any) is the probability that at least one member is causal. Expected causal is the "
        "members' PIP sum: a count, not a coverage."
    )
    return Display("Credible sets", caption, columns, integers(sets["place"]))


def _compared(evidence: Evidence) -> Display:
    rows = [dict(row) for row in evidence.compared_rows if row["match"] != "no_signal"]
    rows.sort(key=lambda row: (len(row["label"] or ""), row["label"] or ""))
    for row in rows:
        side = row["match"].removeprefix("only_")
        row["notes"] = "; ".join(comparison_notes(row))
        row["pair"] = f"{row['analysis_a']} / {row['analysis_b']}"
        row["sizes"], row["candidates"] = (
            " / ".join(number(row[f"{name}_{own}"]) or "-" for own in "ab")
            for name in ("size", "candidates")
        )
        if "candidates" not in (row["differs"] or ""):
            row["candidates"] = None
        elif row["candidates_shared"] is not None:
            row["candidates"] += f" ({row['candidates_shared']:,} shared)"
        if side in ("a", "b"):
            row["match"], row["in_both"] = f"only in {row[f'analysis_{side}']}", None
    columns = from_rows(
        rows,
        ("Signal", "label", "signal"),
        ("Analyses", "pair", "name"),
        ("Match", "match", "text"),
        ("Similarity", "similarity", "number"),
        ("Sizes", "sizes", "number"),
        ("In both sets", "in_both", "number"),
        ("Size ratio", "size_ratio", "number"),
        ("Ratio on shared", "size_ratio_shared", "number"),
        ("Differing candidates", "candidates", "text"),
        ("Notes", "notes", "note"),
    )
    caption = (
        "Sizes and ratios run in the order of the two names. “On shared” conditions both "
        "analyses on the candidates that they have in common."
    )
    return Display("Sets compared", caption, columns, np.array([row["place"] for row in rows], int))


def _membership(evidence: Evidence, variants: Variants) -> Display:
    leading, points = variants.leading, variants.points
    place, columns = integers(leading["place"]), []
    rsids = pa.nulls(len(leading), pa.string())
    for index, side in enumerate(evidence.sides):
        own = points.filter(pc.equal(points["version_row"], index))
        asked, hit = matching_rows(
            *(
                Keys(*(integers(t[n]) for n in ("place", "key", "orientation")))
                for t in (leading, own)
            )
        )
        row = follow(hit, best_rows(asked, len(leading), integers(own["set"])[hit]))
        results = evidence.results.filter(pc.equal(evidence.results["version_row"], index))
        there = evidence.place[integers(evidence.results["version_row"]) == index]
        partial = np.isin(place, there[booleans(results["members_only"])]) | (
            side.lists_members_only
        )
        pip = take_known(own["pip"], row)
        absent = first_where(
            {
                "": ~np.isin(place, there),
                "not listed": (row < 0) & partial,
                "not analysed": row < 0,
                "no PIP": booleans(pip.is_null()),
            }
        )
        label = take_known(evidence.sets.rows["label"], follow(integers(own["set"]), row))
        shown = pc.coalesce(absent, texts(pip))
        shown = pc.coalesce(pc.binary_join_element_wise(shown, label, "\t"), shown)
        columns.append(cells(f"PIP in {side.version.name}", shown, "member"))
        rsids = pc.coalesce(rsids, take_known(own["rsid"], row))
    caption = "A label marks a member of that signal's set in that analysis."
    if integers(evidence.sets.rows["size"]).max(initial=0) > variants.members_per_set:
        caption += (
            f" Sets of more than {variants.members_per_set} variants are cut to their first "
            f"{variants.members_per_set}; the workbook lists every member."
        )
    if evidence.conditioned:
        caption += " Sets are conditioned on shared candidates; the PIPs are not."
    names = _variant_columns(leading["variant"], rsids)
    return Display("Membership", caption, [*names, *columns], place)


def _shifts(evidence: Evidence, one: Comparison) -> Display:
    assert one.shifts
    rows, (a, b) = one.shifts.rows, one.shifts.names
    place = evidence.place_of(one, one.shifts.results)
    most = room(_MAX_SHIFTS, len(evidence.places) * len(evidence.comparisons), 2, 8)
    by_odds = most // 3 + (most < 3)
    moved = np.abs(np.nan_to_num(floats(rows["pip_b"])) - np.nan_to_num(floats(rows["pip_a"])))
    with np.errstate(divide="ignore"):
        odds_moved = np.abs(np.log(floats(rows["odds_ratio"])))
    largest = _highest(place, moved, most - by_odds) | _highest(place, odds_moved, by_odds)
    both_there = np.minimum(*one.shifts.results) >= 0
    chosen = np.flatnonzero(largest & both_there)
    chosen = chosen[np.argsort(-moved[chosen].round(12), kind="stable")]
    rows, quantity = rows.take(chosen), QUANTITIES[one.shifts.quantity]

    def values(side: str) -> pa.Array:
        value = rows[f"pip_{side}"]
        return pc.if_else(value.is_null(), texts(rows[f"status_{side}"], plain), texts(value))

    short = "PIP" if quantity.startswith("PIP") else "Probability"
    columns = [
        *_variant_columns(rows["variant"], rows["rsid"]),
        cells(f"{short} in {a}", values("a")),
        cells(f"{short} in {b}", values("b")),
        Column("Shift", texts(rows["pip_shift"], _signed), "number"),
        cells(f"Odds in {a}", rows["odds_a"]),
        cells(f"Odds in {b}", rows["odds_b"]),
        cells(f"Odds ratio, {b} / {a}", rows["odds_ratio"]),
        cells("Prior odds ratio", rows["prior_odds_ratio"]),
        cells("Inclusion BF ratio", rows["inclusion_bf_ratio"]),
    ]
    caption = (
        f"The largest shifts in {quantity} and in its odds, among variants that reach "
        f"{DEFAULT_MIN_PIP} in either."
    )
    if rows["prior_odds_ratio"].null_count < len(rows):
        caption += (
            " The odds ratio is the prior odds ratio times the inclusion BF ratio, which also "
            "moves with the prior on other variants and is not new evidence."
        )
    if quantity == "PIP" and one.shifts.unlike_pips:
        caption += " The two define PIP differently."
    return Display(f"Shifts from {a} to {b}", caption, columns, place[chosen])


def _lists(evidence: Evidence) -> Iterator[Display]:
    if (counts := evidence.counts) is not None:
        unvisited = (integers(counts["listed"]) == 0) & (floats(counts["prior"]) != 0)
        columns = [
            cells("Analysis", counts["analysis"], "name"),
            cells("Causal variants", counts["k"]),
            Column("Prior", texts(counts["prior"], lambda p: number(p) or "unknown"), "number"),
            cells("Posterior", pc.if_else(unvisited, "not listed", texts(counts["posterior"]))),
            cells("Configurations listed", counts["listed"]),
            cells("Fraction of all", counts["fraction_visited"]),
        ]
        caption = "The posterior sums the listed configurations of each size."
        yield Display("Number of causal variants", caption, columns, integers(counts["place"]))
    if (top := evidence.configurations) is not None:
        columns = [
            cells("Analysis", top["analysis"], "name"),
            cells("Rank", top["rank"]),
            cells("Variants", pc.replace_substring(top["configuration"], ",", ", "), "text"),
            cells("Posterior", top["probability"]),
            cells("Prior", top["prior"]),
            cells("log10 Bayes factor", top["log10_bf"]),
        ]
        caption = "Variants that are causal together. Bayes factors are against no causal variant."
        yield Display("Most probable configurations", caption, columns, integers(top["place"]))


def _variant_columns(names: pa.Array, rsids: pa.Array) -> list[Column]:
    other = pc.if_else(pc.equal(names, rsids), None, rsids)
    return [cells("Variant", names, "text"), cells("rsID", other, "text")]


def _highest(place: Integers, score: Floats, count: int) -> Booleans:
    order = np.lexsort((-np.nan_to_num(score, nan=-1, posinf=np.inf).round(12), place))
    rank = np.argsort(order) - np.searchsorted(place[order], place)
    return np.asarray((rank < count) & ~np.isnan(score))


def _count(value: float | None) -> float | None:
    """A sum of PIPs is no probability, so it may round to 1."""
    return value and round(value, 4)


def _signed(value: float | None) -> str:
    return f"+{number(value)}" if value and value > 0 else number(value)
