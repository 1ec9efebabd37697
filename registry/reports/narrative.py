"""The report's sentences. Each is written from this run's own numbers and options."""

import shlex
from collections.abc import Iterator
from dataclasses import fields
from pathlib import Path

import numpy as np
import pyarrow.compute as pc

from registry.arrays import floats
from registry.model.result_tables import JOINT_TARGETS, RANKED_TARGETS
from registry.queries.comparing.pairing import is_joint_over, shared_samples
from registry.reports.comparisons import Comparison, has_pips, has_sets
from registry.reports.evidence import Evidence
from registry.reports.wording import (
    QUANTITIES,
    TARGET_EVENTS,
    Row,
    counted,
    number,
    percent,
    rounded,
    series,
)
from registry.store.versions import Version
from registry.thresholds import (
    COMPARED_DIGITS,
    DEFAULT_LEVEL,
    DEFAULT_MIN_PIP,
    MIN_PURITY,
    MIN_SHARED_MASS,
    MIN_SIMILARITY,
    STRONG_SIMILARITY,
)
from registry.version import software_version


def software() -> str:
    return f"registry {software_version()}"


def title(evidence: Evidence) -> str:
    first, *others = evidence.names
    return f"{first} compared with {series(others)}" if others else f"Fine-mapping by {first}"


def context(evidence: Evidence) -> list[str]:
    """What the whole report is about, in a few words each."""
    labels = (
        series(dict.fromkeys(filter(None, (one.labels[name] for one in evidence.versions))))
        for name in ("study", "trait", "build")
    )
    scope = evidence.scope
    return [
        *filter(None, labels),
        *([f"release {scope.release}"] if scope.release else []),
        ", ".join(scope.locus) or counted(len(evidence.places), "locus"),
        f"{percent(evidence.request.level)} credible sets"
        + " on shared candidates" * evidence.conditioned,
    ]


def findings(evidence: Evidence) -> list[str]:
    sentences: list[str | None] = [_totals(evidence)]
    for one in evidence.comparisons:
        # Of a derived analysis, what matters is how it differs from its parent.
        if change := _change_of_prior(one):
            sentences.append(change)
        elif one.pair.b.version.parent_id not in {version.id for version in evidence.versions}:
            sentences.append(_sizes(evidence, one))
    sentences += [_largest_shift(evidence), _dependence(evidence)]
    return list(filter(None, sentences))


def methods(evidence: Evidence) -> str:
    return " ".join(_method_sentences(evidence))


def command(evidence: Evidence, suffix: str) -> str:
    options = {field.name: getattr(evidence.scope, field.name) for field in fields(evidence.scope)}
    del options["database"]
    options["genes"] = options["genes"] and Path(options["genes"]).name
    options["level"] = evidence.request.level != DEFAULT_LEVEL and evidence.request.level
    options["target"] = evidence.request.target
    words = [
        word
        for name, value in options.items()
        if value
        for one in (value if isinstance(value, tuple) else [value])
        for word in (f"--{name}", str(one))
    ]
    words += ["--shared-candidates"] * evidence.conditioned + ["-o", f"report{suffix}"]
    if any(name.startswith("-") for name in evidence.names):
        return shlex.join(["registry", "report", *words, "--", *evidence.names])
    return shlex.join(["registry", "report", *evidence.names, *words])


def _totals(evidence: Evidence) -> str:
    known = [row for row in evidence.figures if row["signals"] is not None]
    loci = counted(len(evidence.places), "locus")
    loci = evidence.places[0].name if len(evidence.places) == 1 else loci
    if not known:
        return f"At {loci} there are marginal PIPs only, which give no credible set."
    if not any(row["signals"] for row in known):
        return f"No usable credible set was found at {loci}."
    parts = [
        f"{row['signals']:,} in {row['analysis']}"
        + (f" (median size {number(row['median_size'])})" if row["signals"] > 1 else "")
        for row in known
    ]
    basis = ", before conditioning" * evidence.conditioned
    return f"Credible sets at {loci}{basis}: {series(parts)}."


def _sizes(evidence: Evidence, one: Comparison) -> str | None:
    a, b = one.names
    if not one.sets:
        lacking = (s.version.name for s in (one.pair.a, one.pair.b) if not has_sets(one.pair, s))
        return f"The sets of {a} and {b} are not compared: there are none in {series(lacking)}."
    change, both = one.sets.changes, one.sets.counted
    if not one.sets.both_analysed.any():
        return f"{a} and {b} have no locus in common here."
    if set(both["match"].to_pylist()) <= {"no_signal"}:
        return None
    ratio = change["median_ratio"]
    if ratio is None:
        text = f"No {'usable ' * bool(change['matched'])}set of {a} matches one of {b}"
    elif change["smaller"] + change["equal"] + change["larger"] == 1:
        (row,) = (r for r in both.to_pylist() if r["size_ratio"] and r["match"] != "discordant")
        text = _one_pair(row)
    else:
        total = change["smaller"] + change["equal"] + change["larger"]
        smaller, larger = (number(change[word] or "none") for word in ("smaller", "larger"))
        text = (
            f"Against {b}, the set in {a} is smaller in {smaller} of {total:,} matched pairs and "
            f"larger in {larger}; the median size ratio is {rounded(ratio)}"
        )
        if evidence.conditioned:
            text += " on the candidates that both analysed"
        elif shared := rounded(change["median_ratio_shared"]):
            text += (
                f", {'also' if shared == rounded(ratio) else f'or {shared}'} on shared candidates"
            )
    alone = []
    for side, own, other in (("a", a, b), ("b", b, a)):
        masses = floats(both.filter(pc.equal(both["match"], f"only_{side}"))[f"shared_mass_{side}"])
        unseen = int((masses < MIN_SHARED_MASS).sum())
        why = f" ({unseen:,} mostly on variants that {other} did not analyse)" * bool(unseen)
        alone += [f"{len(masses):,} only in {own}{why}"] * bool(len(masses))
    text += f". Unmatched sets: {series(alone)}" if alone else ""
    if change["discordant"]:
        text += f". They disagree at {counted(change['discordant'], 'locus')}"
    return f"{text}."


def _one_pair(row: Row) -> str:
    sizes = (f"{row[f'size_{side}']:,} in {row[f'analysis_{side}']}" for side in "ab")
    kind = "weakly matched" if row["match"] == "weak" else "matched"
    kind += " locus-wide" * (row["signal_a"] is None and row["signal_b"] is None)
    text = f"At {row['locus']}, the {kind} sets have sizes {series(sizes)}"
    text += f", with {counted(len(row['shared']), 'variant')} in both"
    if row["lead_a"] == row["lead_b"]:
        text += f" and the same lead, {row['lead_a']}"
    if row["target_a"] != row["target_b"]:
        text += f". Their targets differ ({row['target_a']} and {row['target_b']})"
    return text


def _change_of_prior(one: Comparison) -> str | None:
    parent, child = one.pair.a.version, one.pair.b.version
    if parent.parent_id == child.id:
        parent, child = child, parent
    if child.parent_id != parent.id or not one.shifts or not len(one.shifts.rows):
        return None
    priors = [version.labels["prior"] for version in (child, parent)]
    change = "another prior"
    if all(priors) and priors[0] != priors[1]:
        change = f"the prior {priors[0]} in place of {priors[1]}"
    return (
        f"{child.name} is {parent.name} under {change}. With the data unchanged, support moves "
        f"most for {_moved(one)[1]}."
    )


def _largest_shift(evidence: Evidence) -> str | None:
    moves = [_moved(one) for one in evidence.comparisons if not _change_of_prior(one)]
    size, words = max(moves, default=(0, ""))
    return f"Posterior support differs most for {words}." if size > 0 else None


def _moved(one: Comparison) -> tuple[float, str]:
    """The largest shift of a variant that both analysed."""
    if not one.shifts or not len(one.shifts.rows):
        return 0, ""
    moved = np.nan_to_num(np.abs(floats(one.shifts.rows["pip_shift"]))).round(COMPARED_DIGITS)
    (row,) = one.shifts.rows.take([moved.argmax()]).to_pylist()
    name = row["variant"] if row["rsid"] in (None, row["variant"]) else row["rsid"]
    values = (f"{rounded(row[f'pip_{side}'])} in {row[f'analysis_{side}']}" for side in "ab")
    return moved.max(), f"{name} at {row['locus']}: {QUANTITIES[row['quantity']]} {series(values)}"


def _dependence(evidence: Evidence) -> str | None:
    included: dict[str, list[str]] = {}
    possibly: dict[str, list[str]] = {}
    sharing: dict[str, list[str]] = {}
    for one in evidence.comparisons:
        a, b = one.pair.a.version, one.pair.b.version
        for whole, part in ((a, b), (b, a)):
            if part.analysis in (whole.labels["includes"] or "").split(","):
                included.setdefault(whole.name, []).append(part.name)
                break
            if is_joint_over(whole, part) and not whole.labels["includes"]:
                possibly.setdefault(whole.name, []).append(part.name)
                break
        else:
            if shared_samples(a, b) and not _change_of_prior(one):
                sharing.setdefault(a.name, []).append(b.name)
    reasons = [f"{name} includes the samples of {series(own)}" for name, own in included.items()]
    reasons += [f"{name} shares samples with {series(own)}" for name, own in sharing.items()]
    sentences = [f"Agreement is not independent evidence: {'; '.join(reasons)}."] * bool(reasons)
    sentences += [
        f"{name} is a joint fit: if it includes the samples of {series(own)}, their "
        "agreement is not independent evidence."
        for name, own in possibly.items()
    ]
    return " ".join(sentences)


def _analysis(version: Version) -> str:
    labels = version.labels
    facts = {
        "{}": " ".join(filter(None, (labels["method"], labels["method_version"]))),
        "ancestry {}": (labels["ancestry"] or "").replace(",", "+"),
        "n = {}": number(labels["sample_size"]),
        "{}-causal model": labels["model"],
        "prior {}": labels["prior"],
        "LD reference {}": labels["ld_reference"],
    }
    known = [form.format(value) for form, value in facts.items() if value]
    return f"{version.name} ({', '.join([*known, f'stored version {version.number}'])})"


def _method_sentences(evidence: Evidence) -> Iterator[str]:
    level, targets = percent(evidence.request.level), set(evidence.sets.rows["target"].to_pylist())
    compared = [one.sets.rows for one in evidence.comparisons if one.sets]
    yield (
        f"Stored fine-mapping results at {counted(len(evidence.places), 'locus')} were summarised "
        f"with {software()}: {series(map(_analysis, evidence.versions))}."
    )
    if evidence.build:
        yield f"Coordinates are on {evidence.build}."
    if events := [f"{event} (“{t}”)" for t, event in TARGET_EVENTS.items() if t in targets]:
        yield f"Each credible set aims for {level} probability that {', or that '.join(events)}."
    if targets & set(RANKED_TARGETS):
        yield (
            "A signal's set is the shortest list of its most probable variants that reaches the "
            "level, with ties broken by position, then by ID."
        )
    if targets & set(JOINT_TARGETS):
        yield "A locus-wide set is the smallest that a bounded search found."
    if "reported" in targets:
        yield "Reported sets are shown as their tools wrote them, and their coverage is unknown."
    if any(row["left_out"] for row in evidence.figures):
        yield (
            f"Sets that do not reach the level or have purity under {MIN_PURITY} are listed, but "
            "left out of counts and size ratios."
        )
    if any(rows["similarity"].null_count < len(rows) for rows in compared):
        yield (
            "Signals were paired one to one to maximise total similarity, the sum over variants of "
            f"the square root of the product of their probabilities. Pairs from {MIN_SIMILARITY} "
            f"up were kept, and called weak below {STRONG_SIMILARITY}."
        )
    if any(
        (np.isnan(floats(r["similarity"])) & (floats(r["jaccard"]) > 0)).any() for r in compared
    ):
        yield "Sets with no per-signal probabilities were paired by the members that they share."
    if evidence.conditioned:
        yield (
            "In each comparison, sets and shifts are conditioned on the candidates that both "
            "analyses considered; the summary and the plotted PIPs are not."
        )
    elif any(rows["size_ratio_shared"].null_count < len(rows) for rows in compared):
        yield (
            "Size ratios are given on each analysis's own candidates, and again after conditioning "
            "both on the candidates that they share."
        )
    if any(one.shifts for one in evidence.comparisons):
        yield (
            f"Shifts cover variants that reach {DEFAULT_MIN_PIP} in either analysis. Odds are "
            "p / (1 - p) and are not clamped, and a variant that an analysis did not consider has "
            "no probability there, rather than 0."
        )
    if without := [side.version.name for side in evidence.sides if not has_pips(side)]:
        yield f"There are no PIPs here in {series(without)}."
    if compared:
        yield "A smaller set is more concentrated, and not thereby better calibrated."
