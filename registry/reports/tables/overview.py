"""The tables that cover all loci: the analyses, and the signals."""

from collections import defaultdict

import pyarrow.compute as pc

from registry.arrays import with_columns
from registry.joins import aggregated, join, ordered, stacked
from registry.reports.data import LOCUS_WIDE, UNGROUPED, ReportData
from registry.reports.rows import Row, rows_by
from registry.reports.tables.display import Display, from_rows, locus_ids
from registry.reports.wording import (
    STATUSES,
    comparison_notes,
    number,
    plain,
    result_flags,
    set_notes,
)


def analyses_table(data: ReportData) -> Display:
    rows = data.analyses.to_pylist()
    for index, row in enumerate(rows):
        row["ancestry"] = (row["ancestry"] or "").replace(",", ", ")
        row["method"] = " ".join(filter(None, (row["method"], row["method_version"])))
        unlike = plain(row["differs"] or "nothing recorded").replace(",", ", ")
        row["differs"] = unlike if index else None
        for label in ("ancestry", "sample_size", "method", "model", "prior"):
            row[label] = row[label] or "unknown"
    columns = from_rows(
        rows,
        ("Analysis", "analysis", "name"),
        ("Ancestry", "ancestry", "text"),
        ("Sample size", "sample_size", "number"),
        ("Method", "method", "text"),
        ("Model", "model", "text"),
        ("Prior", "prior", "text"),
        (f"Differs from {data.names[0]} in", "differs", "note"),
    )
    return Display("Analyses", "", columns).filled()


def calibration_table(data: ReportData) -> Display | None:
    if not data.calibration:
        return None
    columns = from_rows(
        data.calibration.sets.to_pylist(),
        ("Analysis", "analysis", "name"),
        ("Level", "level", "number"),
        ("Sets", "sets", "number"),
        ("Covered", "covered", "number"),
        ("Coverage", "coverage", "number"),
        ("From", "coverage_low", "number"),
        ("To", "coverage_high", "number"),
        ("Stated", "stated_coverage", "number"),
        ("Power", "power", "number"),
        ("Median size", "median_size", "number"),
        ("Causal, not candidates", "not_candidates", "number"),
    )
    caption = (
        "Sets against the known causal variants. Coverage has a 95% interval, and stands beside "
        "the mean that the sets state. Power is the share of the causal candidates that some set "
        "holds."
    )
    return Display("Calibration", caption, columns).filled()


def enrichment_table(data: ReportData) -> Display | None:
    if not data.annotations or data.annotations.enrichment is None:
        return None
    columns = from_rows(
        data.annotations.enrichment.to_pylist(),
        ("Annotation", "annotation", "name"),
        ("Analysis", "analysis", "name"),
        ("PIP", "pip_class", "text"),
        ("Variants", "variants", "number"),
        ("Annotated", "annotated", "number"),
        ("Unknown", "unknown", "number"),
        ("Enrichment", "enrichment", "number"),
        ("From", "low", "number"),
        ("To", "high", "number"),
    )
    caption = "The share annotated over that in the lowest class of PIP, with a 95% interval."
    return Display("Enrichment", caption, columns).filled()


def summary_table(data: ReportData) -> Display:
    rows = data.analyses.to_pylist()
    if all((row["traits"] or 0) < 2 for row in rows):
        rows = [row | {"traits": None} for row in rows]
    columns = from_rows(
        rows,
        ("Analysis", "analysis", "name"),
        ("Target", "target", "text"),
        ("Loci", "loci", "number"),
        ("Traits", "traits", "number"),
        ("Loci with a set", "loci_with_signal", "number"),
        ("Sets", "signals", "number"),
        ("Median size", "median_size", "number"),
        ("Median span (bp)", "median_span_bp", "number"),
        ("One-variant sets", "single_variant_sets", "number"),
        ("PIP used", "pip_kind", "text"),
        ("PIP > 0.5", "pip_above_50", "number"),
        ("PIP > 0.9", "pip_above_90", "number"),
        ("PIP > 0.95", "pip_above_95", "number"),
    )
    caption = (
        "Each analysis on all of its own candidates. The PIP columns count variants, by the tool's "
        "own PIP or by that over its kept signals. A blank means no sets, or no PIPs, to count."
    )
    for row in rows:
        if row["left_out"]:
            caption += f" Left out of {row['analysis']} as flagged: {row['left_out']:,}."
    return Display("Summary", caption, columns).filled()


def signals_table(data: ReportData) -> Display:
    """A row for each signal, and one for each locus without any."""
    sets_at: dict[int, dict[str | None, list[Row]]] = defaultdict(lambda: defaultdict(list))
    for row in data.sets.to_pylist():
        sets_at[row["locus_id"]][row["label"]].append(row)
    described = ["locus_id", "analysis", "default_target", "status", "flags"]
    results = rows_by(data.results.select(described), "locus_id", "analysis")
    in_signal = ("locus_id", "label", "analysis")
    statuses = rows_by(data.signals.select([*in_signal, "status"]), *in_signal)
    remarks, members = _remarks(data), _member_names(data)

    rows: list[Row] = []
    for locus_id, locus in enumerate(data.loci["name"].to_pylist()):
        there = {name: results[locus_id, name] for name in data.names}
        for label, sets in (sets_at[locus_id] or {None: []}).items():
            row = {"locus_id": locus_id, "locus": locus, "label": label}
            of_lead = ("lead", "gene", "gene_distance")
            row |= {key: sets[0].get(key) for key in of_lead} if sets else {}
            row["target"], row["members"] = _targets(sets), members.get((locus_id, label))
            notes = [*_notes(data, sets, there), *remarks[locus_id, label]]
            row["notes"] = "; ".join(dict.fromkeys(notes))
            for index, name in enumerate(data.names):
                own = [one for one in sets if one["analysis"] == name]
                status = next((one["status"] for one in statuses[locus_id, label, name]), None)
                row[f"set{index}"] = _cell(own, status, label, there[name])
            rows.append(row)
    columns = from_rows(
        rows,
        ("Locus", "locus", "name"),
        ("Signal", "label", "signal"),
        *((name, f"set{index}", "size") for index, name in enumerate(data.names)),
        ("Lead variant", "lead", "text"),
        ("Nearest gene", "gene", "text"),
        ("Distance (bp)", "gene_distance", "number"),
        ("Target", "target", "text"),
        ("Notes", "notes", "note"),
        ("Members", "members", "hidden"),
    )
    caption = (
        "Under each analysis: the size of its set, with the coverage reached in brackets. The lead "
        "is that of the first analysis with a set. “No set” is not evidence of no effect. “Not "
        "analysed” means that most of the signal lies on variants that the analysis lacks."
    )
    labels = {row["label"] for row in rows}
    if UNGROUPED in labels:
        caption += (
            f" “{UNGROUPED}” sets belong to no signal here: they are impure, lie outside what was "
            "asked for, or are not the sets on which these analyses are compared."
        )
    if labels & {LOCUS_WIDE, UNGROUPED}:
        caption += " A blank means that the analysis has no set of that kind."
    return Display("Signals", caption, columns, locus_ids(rows)).filled()


def sources_table(data: ReportData) -> Display:
    columns = from_rows(
        data.sources.to_pylist(),
        ("Analysis", "analysis", "name"),
        ("Version", "version", "number"),
        ("File", "file", "text"),
        ("Bytes", "bytes", "number"),
        ("SHA-256", "sha256", "note"),
    )
    return Display("Source files", "", columns)


def _remarks(data: ReportData) -> dict[tuple[int, str | None], list[str]]:
    """What the comparisons say of each signal."""
    remarks: dict[tuple[int, str | None], list[str]] = defaultdict(list)
    if data.compare is not None:
        rows = data.compare.filter(pc.field("both_analysed") & pc.field("label").is_valid())
        for row in rows.drop_columns(["shared", "only_a", "only_b"]).to_pylist():
            for label in row["label"].split(" / "):
                remarks[row["locus_id"], label] += comparison_notes(row)
    return remarks


def _member_names(data: ReportData) -> dict[tuple[int, str | None], str]:
    """For the search: every name that any analysis has for any member of each signal."""
    keys = ["locus_id", "label"]
    members = aggregated(data.members, [*keys, "variant_id"])
    rows = join(members, data.variants.select(["variant_id", "variant", "rsid"]), "variant_id")
    names = stacked(with_columns(rows.select(keys), name=rows[n]) for n in ("variant", "rsid"))
    names = ordered(aggregated(names.drop_null(), [*keys, "name"]), "name")
    lists = aggregated(names, keys, names=("name", "list")).to_pylist()
    return {(row["locus_id"], row["label"]): "\n".join(row["names"]) for row in lists}


def _targets(sets: list[Row]) -> str:
    analyses = defaultdict(list)
    for row in sets:
        analyses[row["target"]].append(row["analysis"])
    apart = (f"{target} ({', '.join(dict.fromkeys(own))})" for target, own in analyses.items())
    return "; ".join(apart if len(analyses) > 1 else analyses)


def _notes(data: ReportData, sets: list[Row], results: dict[str, list[Row]]) -> list[str]:
    """Each remark once, after the analyses that it is about."""
    about: dict[str, dict[str, None]] = defaultdict(dict)
    for name, own in results.items():
        words = [flag for result in own for flag in result_flags(result)]
        for row in (row for row in sets if row["analysis"] == name):
            words += set_notes(row, data.level)
            words += ["not conditioned"] if data.conditioned and not row["shared_with"] else []
        for word in words:
            about[word][name] = None
    remarks = defaultdict(list)
    for word, names in about.items():
        remarks[", ".join(names)].append(word)
    return [f"{names}: {', '.join(words)}" for names, words in remarks.items()]


def _cell(sets: list[Row], status: str | None, label: str | None, results: list[Row]) -> str:
    """An analysis's sets for a row, or why it has none. `status` is that of `signals`."""
    if sets:
        return "unreached: " + _sizes(sets) if status == "unreached" else _sizes(sets)
    converged = not results or any(result["status"] != "not_converged" for result in results)
    if status in ("not_found", None) and not converged:
        return "not converged"
    if status:
        return STATUSES.get(status, plain(status))
    if not results:
        return "not analysed"
    if {result["default_target"] for result in results if result["status"] == "ok"} == {None}:
        return "PIPs only"
    has_other_sets = any(result["status"] == "ok" for result in results)
    return "" if label and has_other_sets else "no set"


def _sizes(sets: list[Row]) -> str:
    """One signal has several sets if it is conditioned on several analyses' candidates."""
    partners: dict[str, list[str]] = defaultdict(list)
    for row in sets:
        partners[_size(row)] += [row["shared_with"]] if row["shared_with"] else []
    if len(partners) == 1:
        return next(iter(partners))
    return "; ".join(f"{n} with {', '.join(own)}" if own else n for n, own in partners.items())


def _size(credible_set: Row) -> str:
    size, coverage = f"{credible_set['size']:,}", credible_set["coverage"]
    if coverage is None:
        return size
    nearly_certain = f"{coverage:.3f}" == "1.000" and number(coverage) != "1"
    return f"{size} (>0.999)" if nearly_certain else f"{size} ({coverage:.3f})"
