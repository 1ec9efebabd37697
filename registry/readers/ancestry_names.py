"""Ancestries that the name of a file or column shows."""

import re

# The continental groups, which exclude each other. FIN or NFE may rightly be labelled EUR.
ANCESTRIES = frozenset({"AFR", "AMR", "CSA", "EAS", "EUR", "MID", "OCE", "SAS"})
# In lower case these are more often ordinary words.
_CAPITALS_ONLY = {"MID", "OCE", "SAS", "CSA"}


def ancestries_in(name: str) -> tuple[str, ...]:
    """`locus01.EUR.rds` shows EUR. A gene such as MID1 shows nothing."""
    words = (
        word if word.upper() in _CAPITALS_ONLY else word.upper()
        for word in re.split(r"[^A-Za-z0-9]+", name)
    )
    return tuple(dict.fromkeys(word for word in words if word in ANCESTRIES))


def contradicts(shown: tuple[str, ...], label: str | None) -> bool:
    """Whether a label is of other continental groups than those that a name shows."""
    given = set((label or "").split(","))
    return bool(shown) and given <= ANCESTRIES and given.isdisjoint(shown)
