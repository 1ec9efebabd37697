"""The words and number formats that every part of a report shares."""

import math
from collections.abc import Iterable, Sequence
from itertools import takewhile
from typing import Any

from registry.model.flags import FLAG_MEANINGS
from registry.output.terminal import readable
from registry.reports.rows import Row
from registry.thresholds import MIN_PURITY, MIN_SHARED_FRACTION, SUM_FLAG_TOLERANCE

COMBINED_LIMITS = (
    "an approximation from separate fits, which cannot find a signal that none of them found, and "
    "is no better calibrated than they are"
)
TARGET_EVENTS = {
    "single": "the one causal variant is in the set",
    "signal": "this signal's variant is in the set",
    "any": "at least one member is causal",
    "all": "every causal variant is a member",
    "conditional": "this slot's variant is in the set, given the causal count and the other slots",
}
QUANTITIES = {
    "pip": "PIP",
    "pip_on_shared": "PIP on shared candidates",
    "signal_probability_on_shared": "signal probability on shared candidates",
}
# Why an analysis has no set for a signal.
STATUSES = {"not_found": "no set", "locus_wide": "locus-wide set"}
# Why the sizes of two sets are not compared.
NO_RATIO = {
    "unusable_set": "a set is flagged",
    "unknown_level": "a set's level is unknown",
    "different_levels": "their levels differ",
    "different_targets": "their targets differ",
}
_RESULT_FLAGS = {"incomplete_mass": "incomplete list"}
# These are said of the sets that they concern.
_FLAGS_OF_SETS = ("low_purity", "repeated_in_window")
_SET_FLAGS = {
    "unreached": "does not reach the level",
    "overstated": "misses the level unless the causal count is taken as given",
    "low_purity": f"purity under {MIN_PURITY}",
    "members_missing": "the file names only some members",
}
_DISCARDED = "discarded by its tool"
_REPEATS = {
    "duplicate": "repeats another set",
    "in_other_window": "also in an overlapping locus, and counted once",
}
_LONGEST_LABEL = 16


def number(value: Any) -> str:
    """As the terminal shows it, with thousands grouped. Text stays as it is."""
    if value is None or type(value) is str:
        return value or ""
    if type(value) is int or 1000 <= abs(value) < 1e7:
        return f"{value:,.0f}"
    return "unbounded" if math.isinf(value) else readable(value)


def rounded(value: float | None) -> str:
    """For prose: two digits, unless they would make a probability look certain."""
    if value is None:
        return ""
    short = f"{value:.2f}" if value >= 0.1 else f"{value:.2g}"
    return number(value) if short == "1.00" and value < 1 else short


def counted(count: int, noun: str) -> str:
    plural = {"locus": "loci", "analysis": "analyses"}.get(noun, f"{noun}s")
    return f"{count:,} {noun if count == 1 else plural}"


def series(words: Iterable[str]) -> str:
    *rest, last = list(words) or [""]
    return f"{', '.join(rest)} and {last}" if rest else last


def percent(level: float) -> str:
    return f"{level * 100:g}%"


def plain(code: str) -> str:
    """A code such as `pip_definition`, as words."""
    return code.replace("_", " ").replace("pip", "PIP")


def short_names(names: Sequence[str]) -> dict[str, str]:
    """Labels for the figures. A long name keeps the part in which it differs from the most similar
    one, and stays whole if that would not tell it from the others."""

    def shortened(name: str) -> str:
        if len(name) <= _LONGEST_LABEL:
            return name
        alike = max((_common_start(name, one) for one in names if one != name), default=0)
        start = max(0, min(alike - 4, len(name) - _LONGEST_LABEL))
        end = start + _LONGEST_LABEL
        return ("…" if start else "") + name[start:end] + ("…" if end < len(name) else "")

    labels = [shortened(name) for name in names]
    pairs = zip(names, labels, strict=True)
    return {name: label if labels.count(label) == 1 else name for name, label in pairs}


def region(locus: Row) -> str:
    if not locus["chrom"]:
        return ""
    return f"chr{locus['chrom']}:{locus['start_pos']:,}-{locus['end_pos']:,}"


def flags_of(row: Row) -> list[str]:
    return row["flags"].split(",") if row["flags"] else []


def flag_name(flag: str) -> str:
    return _RESULT_FLAGS.get(flag, plain(flag))


def flag_meaning(flag: str) -> str:
    return FLAG_MEANINGS.get(flag, plain(flag))


def result_notes(result: Row) -> str:
    notes = list(map(flag_meaning, flags_of(result)))
    if result["status"] == "no_signal":
        notes.insert(0, "no signal")
    elif result["status"] == "ok" and not result["default_target"]:
        notes.insert(0, "marginal PIPs only, so no credible set")
    if result["members_only"]:
        notes.append(f"lists only {result['listed']:,} of its candidates")
    if (mass := result["configuration_mass"]) is not None and not result["exhaustive"]:
        held = f", and hold probability {number(mass)}" if mass < 1 - SUM_FLAG_TOLERANCE else ""
        notes.append(f"the listed configurations are not exhaustive{held}")
    return "; ".join(notes)


def result_flags(result: Row) -> list[str]:
    """The flags from its import, in a word or two each."""
    flags = (flag for flag in flags_of(result) if flag not in _FLAGS_OF_SETS)
    return list(map(flag_name, flags))


def set_notes(credible_set: Row, level: float) -> list[str]:
    words = _SET_FLAGS | {"discarded": _REPEATS.get(credible_set["discarded"], _DISCARDED)}
    notes = [words.get(flag, plain(flag)) for flag in flags_of(credible_set)]
    if credible_set["derived"]:
        notes.insert(0, "derived from configurations")
    if ties := credible_set["ties_left_out"]:
        notes.append(f"{counted(ties, 'tied variant')} left out")
    if credible_set["minimal"] is False and credible_set["reached"]:
        notes.append("not proven smallest")
    if credible_set["target"] == "conditional" and (count := credible_set["causal_count"]):
        notes.append(f"given {counted(count, 'causal variant')}")
    if (own := credible_set["level"]) != level:
        notes.append(f"reported at {percent(own)}" if own else "level unknown")
    return notes


def comparison_notes(row: Row) -> list[str]:
    """What a reader must know of a row of `compare`."""
    names, notes = (row["analysis_a"], row["analysis_b"]), []
    if row["match"] in ("weak", "discordant"):
        notes.append(f"{series(names)} {'match weakly' if row['match'] == 'weak' else 'disagree'}")
    for side, own, other in zip("ab", names, names[::-1], strict=True):
        share = row[f"shared_fraction_{side}"]
        if share is not None and share < MIN_SHARED_FRACTION:
            notes.append(f"in {own}, {share:.0%} of the mass is on variants that {other} analysed")
    return notes


def _common_start(a: str, b: str) -> int:
    return sum(takewhile(bool, map(str.__eq__, a, b)))
