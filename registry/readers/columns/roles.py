"""Which column of a table plays which role: as the user says, else by its usual name."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from registry.errors import InputError, suggestion
from registry.readers.files.tabular import Table

# Each role also answers to its own name. Names with two meanings (MAF, effect, p) are left out.
USUAL_NAMES = {
    "locus": "region locus_id locus_name region_id block_id",
    "trait": "phenotype",
    "analysis": "",
    "variant": "snp snpid snp_id variant_id varid markername marker id",
    "rsid": "rs_id rsids rs_number",
    "chrom": "chr chromosome",
    "pos": "bp position base_pair_location",
    "ref": "ref_allele reference_allele",
    "alt": "alt_allele alternate_allele",
    "effect_allele": "ea a1",
    "other_allele": "nea oa non_effect_allele a2",
    "signal": "",
    "configuration": "config",
    "probability": "prob alpha posterior posterior_prob posterior_probability",
    "pip": "prob probability pp postprob posterior_prob posterior_probability",
    "log_bf": "lnbf ln_bf",
    "log10_bf": "log10bf",
    "set": "cs cs_id credible_set",
    "z": "zscore z_score",
    "beta": "",
    "se": "stderr standard_error",
    "frequency": "af eaf effect_allele_frequency",
    "weight": "prior_weight",
}
VALUE_ROLES = ("pip", "probability", "log_bf", "log10_bf")
_NAMES = {role: {role, *names.split()} for role, names in USUAL_NAMES.items()}


@dataclass
class Roles:
    headers: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def plain(header: str) -> str:
    """`Variant ID`, `variant.id` and `#variant_id` are one name."""
    return re.sub(r"[\s._-]+", "_", header.strip().lstrip("#").strip().lower())


def has_role(headers: Iterable[str], *roles: str) -> bool:
    """Whether a header has a usual name of any of these roles."""
    return any(plain(header) in _NAMES[role] for header in headers for role in roles)


def names_variants(headers: frozenset[str]) -> bool:
    located = has_role(headers, "chrom") and has_role(headers, "pos")
    return located or has_role(headers, "variant", "rsid")


def checked_columns(columns: Mapping[str, str]) -> dict[str, str]:
    """The user's `--column` pairs, with the roles in their own spelling."""
    checked = {plain(role): header.strip() for role, header in columns.items()}
    for role in checked.keys() - USUAL_NAMES.keys():
        own = [name for name in USUAL_NAMES if role in _NAMES[name]]
        hint = f" Did you mean '{own[-1]}'?" if own else suggestion(role, USUAL_NAMES)
        raise InputError(
            f"--column has no role '{role}'.{hint} The roles are {', '.join(USUAL_NAMES)}."
        )
    return checked


def assign_roles(table: Table, wanted: Iterable[str], chosen: Mapping[str, str]) -> Roles:
    """A header serves the first role that wants it. A role chosen as empty is left unfilled."""
    roles = Roles({role: header for role, header in chosen.items() if header})
    taken = {plain(name) for header in chosen.values() for name in (header, *header.split(","))}
    for role in wanted:
        if role in chosen:
            continue
        if role == "probability" and not roles.headers.keys() & {"signal", "configuration"}:
            continue
        fitting = [name for name in table.headers if plain(name) in _NAMES[role] - taken]
        # An `id` beside a better name is more often a row number than a variant.
        if role == "variant" and names_variants(frozenset(map(plain, table.headers)) - {"id"}):
            fitting = [name for name in fitting if plain(name) != "id"]
        own = [name for name in fitting if plain(name) == role]
        best = fitting if role == "pip" else own or fitting
        if len(best) > 1:
            raise table.refusal(
                f"the columns {' and '.join(best)} could each be the {role}. "
                + (
                    "Rename one."
                    if len(set(best)) == 1
                    else f"Choose with --column {role}={best[0]}."
                )
            )
        if best:
            roles.headers[role] = best[0]
            taken.add(plain(best[0]))
            roles.notes += [
                f"{table.source}: the {role} is read from {best[0]}, not {other}. "
                f"To change that, give --column {role}={other}."
                for other in fitting
                if other != best[0]
            ]
    return roles
