"""The columns that a set's member has beyond those of its set, and what they mean."""

from collections.abc import Iterable

from registry.model.catalogue import ANCESTRY_VALUES, meanings

_EFFECT = ("beta", "se", "p", "p_text", "neg_log10_p", "frequency")
MEMBER_VALUES = ("rsid", "chrom", "ref", "alt", "effect_allele", "other_allele", "z", *_EFFECT)
# A joint fit's member has each of these again for each ancestry, as in beta_EUR.
PER_ANCESTRY = ("effect_allele", *_EFFECT, "pip")

_COMPUTED = {
    "other_allele": "The allele that is not the effect allele; empty where that is not known.",
    "neg_log10_p": "-log10 of the marginal P value: the file's own, else two-sided from z or from "
    "beta / se under the normal distribution.",
    "p_text": "The marginal P value to three digits, as text, so that none is too small to show.",
}


def member_meanings(columns: Iterable[str]) -> dict[str, str]:
    """For those of a member table's columns that are its variant's values, in their order."""
    own = meanings("candidate") | _COMPUTED
    per_ancestry = own | {column.name: column.meaning for column in ANCESTRY_VALUES} | _COMPUTED
    found = {}
    for column in columns:
        # The longest, since p_text_EUR also starts with p_.
        stem = max((s for s in PER_ANCESTRY if column.startswith(f"{s}_")), key=len, default=None)
        if column in MEMBER_VALUES:
            found[column] = own[column]
        elif stem and column not in own:
            found[column] = f"In {column.removeprefix(f'{stem}_')}. {per_ancestry[stem]}"
    return found
