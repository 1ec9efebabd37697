"""The report's paragraph of methods, and the command that repeats it."""

from collections.abc import Iterator

from registry.command_lines import in_shell
from registry.model.result_tables import JOINT_TARGETS, RANKED_TARGETS
from registry.phrases import command, spelled
from registry.reports.data import ReportData
from registry.reports.rows import Row
from registry.reports.selections import counted_loci
from registry.reports.wording import (
    COMBINED_LIMITS,
    TARGET_EVENTS,
    counted,
    number,
    percent,
    series,
)
from registry.thresholds import (
    DEFAULT_LEVEL,
    DEFAULT_MIN_PIP,
    MIN_PURITY,
    MIN_SIMILARITY,
    PRIOR_SAME,
    STRONG_SIMILARITY,
)
from registry.version import software_version


def software() -> str:
    return f"registry {software_version()}"


def repeating_command(data: ReportData, suffix: str) -> str:
    """It names each version, so that it gives the same report after a correction."""
    options = {name: value for name, value in data.options.items() if value}
    if data.level == DEFAULT_LEVEL:
        del options["level"]
    pinned = data.analyses["pinned"].to_pylist()
    mention = command("report", *pinned, **options, output=f"report{suffix}")
    return spelled(mention, in_shell).strip("`")


def methods(data: ReportData) -> str:
    analyses = data.analyses.to_pylist()
    sentences = [
        f"Stored fine-mapping results at {counted_loci(data)} were summarised "
        f"with {software()}: {series(map(_analysis, analyses))}.",
        *([f"Coordinates are on {data.build}."] if data.build else []),
        *_of_combining(analyses),
        *_of_sets(data, analyses),
        *_of_comparisons(data),
        *_of_pips(data, analyses),
        *_of_calibration(data),
        *_of_annotations(data),
    ]
    return " ".join(sentences)


def _analysis(row: Row) -> str:
    facts = {
        "{}": " ".join(filter(None, (row["method"], row["method_version"]))),
        "ancestry {}": (row["ancestry"] or "").replace(",", "+"),
        "n = {}": number(row["sample_size"]),
        "{}-causal model": row["model"],
        "prior {}": row["prior"],
        "LD reference {}": row["ld_reference"],
        "stored version {}": row["version"],
    }
    known = (form.format(value) for form, value in facts.items() if value)
    return f"{row['analysis']} ({', '.join(known)})"


def _of_combining(analyses: list[Row]) -> Iterator[str]:
    for row in filter(lambda row: row["combined_from"], analyses):
        yield (
            f"{row['analysis']} was combined from the separate fits {row['combined_from']}: the "
            "Bayes factors of matched signals were multiplied, on a model of one shared causal "
            "variant with effects free to differ, allowing that a fit's signal is another variant "
            "in LD. A signal that only one fit found was kept unchanged."
        )
        yield f"It is {COMBINED_LIMITS}."


def _of_calibration(data: ReportData) -> Iterator[str]:
    if data.calibration:
        yield (
            "Each analysis was judged by the known causal variants of its own ancestries. A set is "
            "covered if the event of its target is true, and intervals are Wilson's, at 95%."
        )


def _of_annotations(data: ReportData) -> Iterator[str]:
    if data.annotations:
        yield f"Variants were annotated with {series(data.options['annotation'])}."
    if data.annotations and data.annotations.enrichment is not None:
        yield (
            "Enrichment is the share of a class of PIP that is annotated, over that of the lowest "
            "class. Its 95% interval is from resampling loci, and no narrower than the binomial."
        )


def _of_sets(data: ReportData, analyses: list[Row]) -> Iterator[str]:
    targets = set(data.sets["target"].to_pylist())
    if events := [f"{event} (“{t}”)" for t, event in TARGET_EVENTS.items() if t in targets]:
        which = "computed" if "reported" in targets else "credible"
        aim = f"{percent(data.level)} probability that {', or that '.join(events)}"
        yield f"Each {which} set aims for {aim}."
    if targets & set(RANKED_TARGETS):
        yield (
            "A signal's set is the shortest list of its most probable variants that reaches the "
            "level, with ties broken by position, then by ID."
        )
    if derived := data.sets.filter(data.sets["derived"])["analysis"].unique().to_pylist():
        yield (
            f"Signals of {series(derived)} that are marked as derived were not given by the tool. "
            "Each is a group of variants that stand in for one another in its configurations."
        )
    if targets & set(JOINT_TARGETS):
        yield "A locus-wide set is the smallest that a bounded search found."
    if "reported" in targets:
        yield "Reported sets are shown as their tools wrote them, and their coverage is unknown."
    if discarding := [row for row in analyses if row["discarded_effects"]]:
        effects = (
            f"{counted(row['discarded_effects'], 'effect')} in {row['analysis']}"
            for row in discarding
        )
        yield f"The tools fitted and then discarded {series(effects)}; these give no set."
    if any(row["left_out"] for row in analyses):
        yield (
            f"Sets that do not reach the level or have purity under {MIN_PURITY} are listed, but "
            "left out of counts and size ratios."
        )


def _of_comparisons(data: ReportData) -> Iterator[str]:
    if (rows := data.compare) is None:
        return
    matches = rows.select(["match", "similarity"]).to_pylist()
    if len(rows["similarity"].drop_null()):
        yield (
            "Signals were paired one to one to maximise total similarity, the sum over variants of "
            "the square root of the product of their probabilities. Pairs with a similarity of at "
            f"least {MIN_SIMILARITY} were kept, and called weak below {STRONG_SIMILARITY}."
        )
    if any(row["match"] in ("matched", "weak") and row["similarity"] is None for row in matches):
        yield "Sets with no per-signal probabilities were paired by the members that they share."
    if any(row["match"] == "locus_wide" for row in matches):
        yield "A locus-wide set was compared once, with the union of the other analysis's sets."
    if len(rows["p_same"].drop_null()):
        yield (
            "P(same) is the probability that two signals have the same causal variant, given that "
            f"both are real, under a prior of {PRIOR_SAME}."
        )
    if data.conditioned:
        yield (
            "In each comparison, sets and shifts are conditioned on the candidates that both "
            "analyses considered; the summary, the grouping and the plotted PIPs are not."
        )
    elif len(rows["size_ratio_shared"].drop_null()):
        yield (
            "Size ratios are given on each analysis's own candidates, and again after conditioning "
            "both on the candidates that they share."
        )
    yield "A smaller set is more concentrated, and not thereby better calibrated."


def _of_pips(data: ReportData, analyses: list[Row]) -> Iterator[str]:
    sentences = {
        "kept": "The PIPs of {} are taken over the signals that the tool kept (pip_kept).",
        "tool": "The PIPs of {} are the tool's own.",
    }
    results = data.results.select(["analysis", "pip_kind"]).to_pylist()
    for kind, sentence in sentences.items():
        if names := dict.fromkeys(row["analysis"] for row in results if row["pip_kind"] == kind):
            yield sentence.format(series(names))
    with_pips = {row["analysis"] for row in results if row["pip_kind"]}
    if without := [row["analysis"] for row in analyses if row["analysis"] not in with_pips]:
        yield f"There are no PIPs here in {series(without)}."
    if data.shifts is not None:
        yield (
            f"Shifts cover variants that reach {DEFAULT_MIN_PIP} in either analysis. Odds are "
            "p / (1 - p) and are not clamped, and a variant that an analysis did not consider has "
            "no probability there, rather than 0."
        )
