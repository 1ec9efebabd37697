"""The tables of each locus. One Display holds a table's rows for all loci."""

from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc

from registry.arrays import with_columns
from registry.joins import first_per, numbered, ordered, stacked
from registry.reports.data import RESULT, ReportData
from registry.reports.rows import Row, head_per, lookup, ranks
from registry.reports.selections import (
    MIN_SHIFT,
    leading_members,
    members_per_set,
    room,
    shifted,
    signal_labels,
    sizeable_shifts,
    unlike_pips,
)
from registry.reports.tables.display import Column, Display, cells, from_rows, locus_ids, texts
from registry.reports.wording import (
    NO_RATIO,
    QUANTITIES,
    TARGET_EVENTS,
    comparison_notes,
    number,
    percent,
    plain,
    result_notes,
    set_notes,
)
from registry.thresholds import COMPARED_DIGITS, DEFAULT_MIN_PIP

_MAX_SHIFTS = 12_000
_TOP_MEMBERS = 3  # of each set, which the page shows at first


def locus_tables(data: ReportData) -> dict[str, list[Display]]:
    """By the part of the locus's view that they go in."""
    pairs = [pair for pair in data.pairs.to_pylist() if pair["shift_from"]]
    tables = {
        "results": [_results(data)],
        "sets": [_sets(data), *_compared(data)],
        "members": [_membership(data)],
        "shifts": [_shifts(data, pair) for pair in pairs],
        "lists": [*_counts(data), *_configurations(data)],
    }
    return {part: [table.by_locus().filled() for table in own] for part, own in tables.items()}


def _results(data: ReportData) -> Display:
    rows, loci = data.results.to_pylist(), data.loci["name"].to_pylist()
    counted = set() if data.counts is None else set(data.counts["locus_id"].to_pylist())
    for row in rows:
        notes = [result_notes(row)]
        lists = row["configuration_mass"] is not None or row["default_target"] == "conditional"
        if row["locus_id"] in counted and not lists:
            single = row["default_target"] == "single"
            why = "its model assumes one" if single else "it has no configurations"
            notes.append(f"no causal count, as {why}")
        row["notes"] = "; ".join(filter(None, notes))
        name = row["locus"] + (f" ({row['own_trait']})" if row["own_trait"] else "")
        row["own_name"] = name if name != loci[row["locus_id"]] else None
        row["pip_sum"] = _expected_count(row["chosen_pip_sum"]) if row["pip_kind"] else "no PIPs"
        row["pip_used"] = (
            "over kept signals" if row["pip_kind"] == "kept" else row["pip_definition"]
        )
        row["candidates"] = "unknown" if row["candidates"] is None else row["candidates"]
    columns = from_rows(
        rows,
        ("Analysis", "analysis", "name"),
        ("Its locus", "own_name", "text"),
        ("Candidates", "candidates", "number"),
        ("PIP sum", "pip_sum", "number"),
        ("PIP definition", "pip_used", "text"),
        ("Notes", "notes", "note"),
    )
    return Display("Results", "", columns, locus_ids(rows))


def _sets(data: ReportData) -> Display:
    rows = lookup(data.sets, data.results, RESULT, "own_trait").to_pylist()
    for row in rows:
        shared = [f"on candidates shared with {row['shared_with']}"] if row["shared_with"] else []
        row["notes"] = "; ".join([*shared, *set_notes(row, data.level)])
        row["expected_causal"] = _expected_count(row["expected_causal"])
        row["tools_number"] = None if row["derived"] else row["signal"]
    columns = from_rows(
        rows,
        ("Signal", "label", "signal"),
        ("Analysis", "analysis", "name"),
        ("Trait", "own_trait", "text"),
        ("Size", "size", "number"),
        ("Coverage", "coverage", "number"),
        ("Target", "target", "text"),
        ("Tool's number", "tools_number", "number"),
        ("P(any)", "p_any", "number"),
        ("Expected causal", "expected_causal", "number"),
        ("Span (bp)", "span_bp", "number"),
        ("Lead", "lead", "text"),
        ("Notes", "notes", "note"),
    )
    targets = {row["target"] for row in rows}
    events = [f"for “{t}”, that {event}" for t, event in TARGET_EVENTS.items() if t in targets]
    caption = f"Coverage is the probability reached: {'; '.join(events)}. " if events else ""
    if "reported" in targets:
        caption += "A reported set is its tool's own, of unknown coverage. "
    caption += (
        "P(any) is the probability that at least one member is causal. Expected causal sums the "
        "tool's own PIPs of the members: a count, not a coverage. A blank cannot be worked out "
        "from what is stored."
    )
    return Display("Credible sets", caption, columns, locus_ids(rows))


def _compared(data: ReportData) -> Iterator[Display]:
    if data.compare is None:
        return
    table = data.compare.filter(pc.field("both_analysed") & (pc.field("match") != "no_signal"))
    rows = table.drop_columns(["shared", "only_a", "only_b"]).to_pylist()
    rows.sort(key=lambda row: (len(row["label"] or ""), row["label"] or ""))
    for row in rows:
        row["notes"] = "; ".join([*comparison_notes(row), *_why_unlike(row)])
        row["pair"] = f"{row['analysis_a']} / {row['analysis_b']}"
        row["sizes"], row["candidates"] = (
            " / ".join(number(row[f"{name}_{side}"]) or "-" for side in "ab")
            for name in ("size", "candidates")
        )
        if "candidates" not in (row["differs"] or ""):
            row["candidates"] = None
        elif row["candidates_shared"] is not None:
            row["candidates"] += f" ({row['candidates_shared']:,} shared)"
        if (side := row["match"].removeprefix("only_")) in ("a", "b"):
            row["match"], row["n_shared"] = f"only in {row[f'analysis_{side}']}", None
        elif row["match"] == "locus_wide":
            row["match"] = "locus-wide"
    columns = from_rows(
        rows,
        ("Signal", "label", "signal"),
        ("Analyses", "pair", "name"),
        ("Trait", "trait", "text"),
        ("Sizes", "sizes", "number"),
        ("Match", "match", "text"),
        ("Similarity", "similarity", "number"),
        ("P(same)", "p_same", "number"),
        ("In both sets", "n_shared", "number"),
        ("Size ratio", "size_ratio", "number"),
        ("Ratio on shared", "size_ratio_shared", "number"),
        ("Differing candidates", "candidates", "text"),
        ("Notes", "notes", "note"),
    )
    caption = (
        "Sizes and ratios run in the order of the two names. “On shared” conditions both analyses "
        "on the candidates that they have in common. P(same), the probability of one causal "
        "variant for both signals, is not given where samples are shared. It, the similarity and "
        "the ratio on shared are blank unless both sets have per-signal probabilities."
    )
    yield Display("Sets compared", caption, columns, locus_ids(rows))


def _why_unlike(row: Row) -> Iterator[str]:
    for side in "ab":
        if (row[f"sets_{side}"] or 0) > 1:
            yield f"the union of {row[f'sets_{side}']} sets of {row[f'analysis_{side}']}"
    if len({row["target_a"], row["target_b"]} - {None}) > 1:
        yield f"unlike targets: {row['target_a']} / {row['target_b']}"
    if row["no_ratio"] == "different_levels":
        yield f"levels {percent(row['level_a'])} / {percent(row['level_b'])}"
    if row["no_ratio"]:
        yield f"no ratio, as {NO_RATIO[row['no_ratio']]}"


def _membership(data: ReportData) -> Display:
    """A row for each leading member: signal by signal, and within one, by rank."""
    leading = leading_members(data)
    first_set = lookup(leading, leading, ["locus_id", "label"], "set_id")["set_id"]
    leading = ordered(with_columns(leading, first_set=first_set), "first_set", "rank")
    top = leading.filter(pc.field("rank") <= _TOP_MEMBERS)["variant_id"]
    rows = first_per(leading, ["variant_id"]).select(["locus_id", "variant_id", "variant"])
    rows = lookup(rows, data.variants.filter(pc.field("rsid").is_valid()), ["variant_id"], "rsid")
    labels = signal_labels(data)
    listed = lookup(data.variants, labels, ["variant_id", "analysis"], "labels")
    # Where an analysis's windows overlap, a variant has its highest PIP.
    listed = listed.filter(pc.field("variant_id").isin(rows["variant_id"]))
    listed = ordered(listed, "-pip")

    columns = _variant_columns(rows)
    for name in data.names:
        of_analysis = pc.field("analysis") == name
        own = lookup(rows, listed.filter(of_analysis), ["variant_id"], "analysis", "pip", "labels")
        results = data.results.filter(of_analysis)
        partial = results.filter(results["members_only"])
        may_omit = pc.is_in(own["locus_id"], partial["locus_id"])
        may_omit = pc.or_(may_omit, 0 < len(partial) == len(results))
        absent = pc.if_else(may_omit, "not listed", "not analysed")
        value = pc.if_else(own["pip"].is_valid(), texts(own["pip"]), "no PIP")
        value = pc.if_else(own["analysis"].is_valid(), value, absent)
        marked = pc.coalesce(pc.binary_join_element_wise(value, own["labels"], "\t"), value)
        columns.append(cells(f"PIP in {name}", marked, "member"))
    columns += _annotation_columns(data, rows)
    further = pc.if_else(pc.is_in(rows["variant_id"], top), "", "further")
    caption = "A label marks a member of that signal's set in that analysis."
    if len(first_per(data.results, ["locus_id", "analysis"])) < len(data.results):
        caption += (
            " Of an analysis's several traits or windows at a locus, the highest PIP is shown."
        )
    if len(leading) < len(data.members):
        most = members_per_set(data)
        caption += (
            f" Sets of more than {most} variants are cut to their first {most}; the workbook lists "
            "every member."
        )
    if data.conditioned:
        caption += " Sets are conditioned on shared candidates; the PIPs are not."
    columns.append(cells("Further", further, "hidden"))
    return Display("Membership", caption, columns, rows["locus_id"])


def _shifts(data: ReportData, pair: Row) -> Display:
    every, a, b = shifted(data, pair), pair["shift_from"], pair["shift_to"]
    rows = _largest_shifts(every, room(_MAX_SHIFTS, len(data.loci) * len(data.pairs), 2, 8))
    quantity = QUANTITIES[every["quantity"][0].as_py()] if len(every) else "PIP"

    def values(side: str) -> pa.Array:
        value = rows[f"pip_{side}"]
        return pc.if_else(value.is_null(), texts(rows[f"status_{side}"], plain), texts(value))

    short = "PIP" if quantity.startswith("PIP") else "Probability"
    columns = [
        *_variant_columns(rows),
        cells("Trait", rows["trait"], "text"),
        cells(f"{short} in {a}", values("a")),
        cells(f"{short} in {b}", values("b")),
        Column("Shift", texts(rows["pip_shift"], _signed), "number"),
        cells(f"Odds in {a}", rows["odds_a"]),
        cells(f"Odds in {b}", rows["odds_b"]),
        cells(f"Odds ratio, {b} / {a}", rows["odds_ratio"]),
        cells("Prior odds ratio", rows["prior_odds_ratio"]),
        cells("Inclusion BF ratio", rows["inclusion_bf_ratio"]),
        *_annotation_columns(data, rows),
    ]
    caption = (
        f"The largest shifts in {quantity} and in its odds, among variants that reach "
        f"{DEFAULT_MIN_PIP} in either and move by {MIN_SHIFT} or more."
    )
    if rows["pip_shift"].null_count:
        caption += " A variant that one analysis lacks has no shift; the highest comes last."
    if len(rows["prior_odds_ratio"].drop_null()):
        caption += (
            " The odds ratio is the prior odds ratio times the inclusion BF ratio, which also "
            "moves with the prior on other variants and is not new evidence."
        )
    if unlike_pips(every):
        caption += " The two define PIP differently."
    return Display(f"Shifts from {a} to {b}", caption, columns, rows["locus_id"])


def _largest_shifts(shifts: pa.Table, most: int) -> pa.Table:
    """For each locus: the `most` largest, a third of them chosen by their odds, and then the
    highest variant that only one side has a value for."""
    moved, by_odds = numbered(sizeable_shifts(shifts), "row"), max(1, most // 3)
    odds_moved = pc.round(pc.abs(pc.ln(moved["odds_ratio"])), COMPARED_DIGITS)
    in_odds = ordered(with_columns(moved, odds=odds_moved), "-odds")
    chosen = pc.or_(
        pc.less(ranks(moved, ["locus_id"]), most - by_odds),
        pc.is_in(moved["row"], head_per(in_odds, ["locus_id"], by_odds)["row"]),
    )
    lone = shifts.filter(shifts["pip_shift"].is_null())
    lone = with_columns(lone, value=pc.coalesce(lone["pip_a"], lone["pip_b"]))
    return stacked([moved.filter(chosen), first_per(lone, ["locus_id"], "-value")])


def _counts(data: ReportData) -> Iterator[Display]:
    if data.counts is None:
        return
    rows = data.counts.to_pylist()
    for row in rows:
        if row["listed"] == 0 and row["prior"] != 0:
            row["posterior"] = "not listed"
        row["prior"] = "unknown" if row["prior"] is None else row["prior"]
    columns = from_rows(
        rows,
        ("Analysis", "analysis", "name"),
        ("Causal variants", "k", "number"),
        ("Prior", "prior", "number"),
        ("Posterior", "posterior", "number"),
        ("Configurations listed", "listed", "number"),
        ("Fraction of all", "fraction_visited", "number"),
    )
    caption = "The posterior sums the listed configurations of each size. A blank is unknown."
    yield Display("Number of causal variants", caption, columns, locus_ids(rows))


def _configurations(data: ReportData) -> Iterator[Display]:
    if (top := data.configurations) is None:
        return
    columns = [
        cells("Analysis", top["analysis"], "name"),
        cells("Rank", top["rank"]),
        cells("Variants", pc.replace_substring(top["configuration"], ",", ", "), "text"),
        cells("Posterior", top["probability"]),
        cells("Prior", top["prior"]),
        cells("log10 Bayes factor", top["log10_bf"]),
    ]
    caption = "Variants that are causal together. Bayes factors are against no causal variant."
    yield Display("Most probable configurations", caption, columns, top["locus_id"])


def _variant_columns(rows: pa.Table) -> list[Column]:
    other = pc.if_else(pc.equal(rows["variant"], rows["rsid"]), None, rows["rsid"])
    return [cells("Variant", rows["variant"], "text"), cells("rsID", other, "text")]


def _annotation_columns(data: ReportData, rows: pa.Table) -> list[Column]:
    found = data.annotations.columns_for(rows["variant"]) if data.annotations else {}
    return [Column(name, texts(values, _annotation), "text") for name, values in found.items()]


def _annotation(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{value:g}" if isinstance(value, float) else str(value or "")


def _expected_count(value: float | None) -> float | None:
    """A sum of PIPs is no probability, so it may round to 1."""
    return value and round(value, 4)


def _signed(value: float | None) -> str:
    return f"+{number(value)}" if value and value > 0 else number(value)
