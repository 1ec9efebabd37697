"""The tables that cover all loci: the analyses, and the signals."""

from collections import defaultdict

import numpy as np
import pyarrow as pa

from registry.queries.genes import with_genes
from registry.readers.side_files.genes import Genes
from registry.reports.evidence import Evidence
from registry.reports.shown_sets import LOCUS_WIDE
from registry.reports.tables.display import Display, from_rows
from registry.reports.wording import (
    Row,
    comparison_notes,
    mostly_unseen,
    number,
    plain,
    result_doubts,
    set_notes,
)


def analysis_rows(evidence: Evidence) -> list[Row]:
    """Each analysis's labels and figures, and how it differs from the first."""
    differs: dict[int, set[str]] = defaultdict(set)
    for one in evidence.comparisons:
        if one.analyses[0] == 0 and (own := one.sets or one.shifts):
            words = ",".join(own.rows["differs"].unique().drop_null().to_pylist())
            differs[one.analyses[1]].update(filter(None, words.split(",")))
    return [
        {
            **figures,
            **version.labels,
            "version": version.number,
            "differs": ",".join(sorted(differs[index])) or None,
        }
        for index, (version, figures) in enumerate(
            zip(evidence.versions, evidence.figures, strict=True)
        )
    ]


def analyses_table(evidence: Evidence) -> Display:
    rows = analysis_rows(evidence)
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
        (f"Differs from {evidence.names[0]} in", "differs", "note"),
    )
    return Display("Analyses", "", columns).filled()


def summary_table(evidence: Evidence) -> Display:
    columns = from_rows(
        evidence.figures,
        ("Analysis", "analysis", "name"),
        ("Target", "target", "text"),
        ("Loci", "loci", "number"),
        ("Loci with a set", "loci_with_signal", "number"),
        ("Sets", "signals", "number"),
        ("Median size", "median_size", "number"),
        ("Median span (bp)", "median_span_bp", "number"),
        ("One-variant sets", "single_variant_sets", "number"),
        ("PIP > 0.5", "pip_above_50", "number"),
        ("PIP > 0.9", "pip_above_90", "number"),
        ("PIP > 0.95", "pip_above_95", "number"),
    )
    caption = "Each analysis on all of its own candidates. The PIP columns count variants."
    for row in evidence.figures:
        if row["left_out"]:
            caption += (
                f" Left out of {row['analysis']} as unreached or impure: {row['left_out']:,}."
            )
    return Display("Summary", caption, columns).filled()


def signals_table(evidence: Evidence, genes: Genes | None) -> Display:
    """A row for each signal, and one for each locus without any."""
    signals: dict[int, dict[str | None, list[Row]]] = defaultdict(dict)
    for one in evidence.sets.rows.to_pylist():
        signals[one["place"]].setdefault(one["label"], []).append(one)
    compared, results = defaultdict(list), defaultdict(list)
    for row in evidence.compared_rows:
        for label in (row["label"] or "").split(" / "):
            compared[row["place"], label].append(row)
    columns = ["version_row", "default_target", "status", "flags"]
    for place, row in zip(
        evidence.place, evidence.results.select(columns).to_pylist(), strict=True
    ):
        results[place, row["version_row"]].append(row)

    rows: list[Row] = []
    for place, locus in enumerate(evidence.places):
        for label, sets in (signals[place] or {None: []}).items():
            pairs = compared[place, label or ""]
            own_results = [results[place, index] for index in range(len(evidence.names))]
            row = {"place": place, "locus": locus.name, "label": label}
            row |= _described(evidence, sets, pairs, own_results)
            for index, name in enumerate(evidence.names):
                own = _sizes([one for one in sets if one["version_row"] == index])
                row[f"set{index}"] = "; ".join(own) or _absence(
                    name, label, own_results[index], pairs
                )
            rows.append(row)
    if genes:
        leads = pa.table(
            {
                "lead": pa.array([row["lead"] for row in rows], pa.string()),
                "analysis": pa.array([row["analysis"] for row in rows], pa.string()),
            }
        )
        for row, gene in zip(rows, with_genes(evidence.scope, leads, genes)["gene"], strict=True):
            row["gene"] = gene.as_py()
    shown = from_rows(
        rows,
        ("Locus", "locus", "name"),
        ("Signal", "label", "signal"),
        ("Lead variant", "lead", "text"),
        ("Nearest gene", "gene", "text"),
        ("Target", "target", "text"),
        *((name, f"set{index}", "size") for index, name in enumerate(evidence.names)),
        ("Notes", "notes", "note"),
    )
    caption = (
        "Under each analysis: the size of its set, with the coverage reached in brackets. The lead "
        "is that of the first analysis with a set. “No set” is not evidence of no effect."
    )
    return Display("Signals", caption, shown, np.array([row["place"] for row in rows])).filled()


def sources_table(evidence: Evidence) -> Display:
    columns = from_rows(
        evidence.sources.to_pylist(),
        ("Analysis", "analysis", "name"),
        ("Version", "version", "number"),
        ("File", "file", "text"),
        ("Bytes", "bytes", "number"),
        ("SHA-256", "sha256", "note"),
    )
    return Display("Source files", "", columns)


def _described(
    evidence: Evidence, sets: list[Row], pairs: list[Row], results: list[list[Row]]
) -> Row:
    targets: dict[str, list[str]] = {}
    notes = []
    for one in sets:
        name = evidence.names[one["version_row"]]
        targets.setdefault(one["target"], []).append(name)
        doubts = [word for result in results[one["version_row"]] for word in result_doubts(result)]
        doubts.append(set_notes({**one, "shared_with": None}, evidence.request.level))
        doubts += ["not conditioned"] * (evidence.conditioned and not one["shared_with"])
        if own := ", ".join(filter(None, dict.fromkeys(doubts))):
            notes.append(f"{name}: {own}")
    notes += [note for row in pairs for note in comparison_notes(row, targets=False)]
    apart = (f"{target} ({', '.join(dict.fromkeys(own))})" for target, own in targets.items())
    return {
        "lead": sets[0]["lead"] if sets else None,
        "analysis": evidence.names[sets[0]["version_row"]] if sets else None,
        "target": "; ".join(apart if len(targets) > 1 else targets),
        "notes": "; ".join(dict.fromkeys(notes)),
    }


def _sizes(sets: list[Row]) -> list[str]:
    """One signal has several sets if it is conditioned on several analyses' candidates."""
    if len(sizes := list(map(_size, sets))) == 1:
        return sizes
    return [f"{size} with {one['shared_with']}" for size, one in zip(sizes, sets, strict=True)]


def _size(one: Row) -> str:
    coverage = "" if one["coverage"] is None else f" ({one['coverage']:.3f})"
    if coverage == " (1.000)" and number(one["coverage"]) != "1":
        coverage = " (>0.999)"
    return f"{one['size']:,}{coverage}"


def _absence(name: str, label: str | None, results: list[Row], pairs: list[Row]) -> str:
    """Why an analysis has no set here. Nothing, if its sets are of another kind."""
    unseen = (
        row[f"analysis_{other}"] == name and mostly_unseen(row, own)
        for row in pairs
        for own, other in ("ab", "ba")
        if row["match"] == f"only_{own}"
    )
    if not results or any(unseen):
        return "not analysed"
    if all(result["status"] == "not_converged" for result in results):
        return "not converged"
    targets = {result["default_target"] for result in results if result["status"] == "ok"}
    if targets == {None}:
        return "PIPs only"
    return "" if label and targets and (label == LOCUS_WIDE) != ("any" in targets) else "no set"
