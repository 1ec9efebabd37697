"""The words and number formats that every part of a report shares."""

import math
from collections.abc import Iterable
from typing import Any

from registry.ingest.flags import FLAG_MEANINGS
from registry.output.terminal import readable
from registry.thresholds import MIN_PURITY, MIN_SHARED_MASS, SUM_FLAG_TOLERANCE

Row = dict[str, Any]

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
_DOUBTS = {
    "incomplete_mass": "incomplete list",
    "approximate": "approximate",
    "not_converged": "not converged",
}
_SET_FLAGS = {
    "unreached": "does not reach the level",
    "low_purity": f"purity under {MIN_PURITY}",
    "discarded": "discarded by its tool",
    "members_missing": "the file names only some members",
}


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


def result_notes(result: Row) -> str:
    notes = [FLAG_MEANINGS.get(flag, plain(flag)) for flag in _flags(result)]
    if result["status"] == "no_signal":
        notes.insert(0, "no signal")
    elif result["status"] == "ok" and not result["default_target"]:
        notes.insert(0, "marginal PIPs only, so no credible set")
    if result["members_only"]:
        notes.append(f"lists only {result['listed']:,} of its candidates")
    if (mass := result["configuration_mass"]) is not None and not result["exhaustive"]:
        held = f", and hold probability {number(mass)}" * (mass < 1 - SUM_FLAG_TOLERANCE)
        notes.append(f"the listed configurations are not exhaustive{held}")
    return "; ".join(notes)


def result_doubts(result: Row) -> list[str]:
    """The flags that bear on a result's sets, in a word or two."""
    return [_DOUBTS[flag] for flag in _flags(result) if flag in _DOUBTS]


def set_notes(one: Row, level: float) -> str:
    notes = [_SET_FLAGS[flag] for flag in _flags(one)]
    if one["shared_with"]:
        notes.insert(0, f"on candidates shared with {one['shared_with']}")
    if one["ties_left_out"]:
        notes.append(f"{counted(one['ties_left_out'], 'tied variant')} left out")
    if one["minimal"] is False and one["reached"]:
        notes.append("not proven smallest")
    if one["target"] == "conditional" and one["causal_count"]:
        notes.append(f"given {counted(one['causal_count'], 'causal variant')}")
    if one["target"] == "reported" and one["level"] != level:
        notes.append(f"reported at {percent(one['level'])}" if one["level"] else "level unknown")
    return "; ".join(notes)


def comparison_notes(row: Row, targets: bool = True) -> list[str]:
    """What a reader must know of a row of `compare`."""
    names, notes = (row["analysis_a"], row["analysis_b"]), []
    if row["match"] in ("weak", "discordant"):
        notes.append(f"{series(names)} {'match weakly' if row['match'] == 'weak' else 'disagree'}")
    if targets and len({row["target_a"], row["target_b"]} - {None}) > 1:
        notes.append(f"unlike targets: {row['target_a']} / {row['target_b']}")
    for side, own, other in zip("ab", names, names[::-1], strict=True):
        if mostly_unseen(row, side):
            mass = row[f"shared_mass_{side}"]
            notes.append(
                f"in {own}, only {mass:.2f} of the mass is on variants that {other} analysed"
            )
    return notes


def mostly_unseen(row: Row, side: str) -> bool:
    """Whether the other analysis lacks the candidates that hold most of this side's signal."""
    mass = row[f"shared_mass_{side}"]
    return mass is not None and mass < MIN_SHARED_MASS and "candidates" in (row["differs"] or "")


def _flags(row: Row) -> list[str]:
    return row["flags"].split(",") if row["flags"] else []
