"""Which column of a table plays which role: as the user says, else by its usual name."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache

from registry.errors import InputError, suggestion
from registry.model.identity import canonical_build
from registry.phrases import option
from registry.readers.files.tabular import Table

_BUILD = "(?:hg|b|grch|build|ncbi)?(?:18|19|36|37|38)"
_NUMBERED = "(id|name|no|num|number|index|idx|label)?"
_SET = "(cs|credset|credibleset)"
_LEVEL = "(0?[5-9]\\d(%|pct|percent)?)"

# Patterns for a header in lower case, without separators. Each role also answers to its own name.
# Names with two meanings (MAF, effect, PPA, gene) are left out: they are only ever suggested.
USUAL_NAMES = {
    "locus": f"(locus|loci|region|(ld)?block){_NUMBERED}",
    "trait": "(trait|pheno|phenotype)(id|name|code)?|moleculartraitid|endpoint",
    "analysis": "",
    "ancestry": None,
    "variant": f"(snp(id|name)?|variant(id|name|names)?|varid|marker(id|name)?|cpt?id)({_BUILD})?"
    "|(cs|credible|credibleset)(snp|variant)(id)?|id",
    "rsid": "rs(id|ids|no|number)?|(snp|variant)rsid|dbsnp(id)?",
    "chrom": f"(snp|variant)?(chr|chrom|chromosome)({_BUILD})?|seqnames",
    "pos": f"({_BUILD})?(snp|variant)?(pos|position|bp|basepair(location|position)?)(bp)?"
    f"({_BUILD})?",
    "ref": "ref(erence)?allele",
    "alt": "alt(ernate|ernative)?allele",
    "effect_allele": "ea|a1|(gwaseffect|tested|coded)allele",
    "other_allele": "nea|oa|non(effect|coded)allele|a2|a0|allele0",
    "allele1": "",
    "allele2": "",
    "signal": "",
    "configuration": "config",
    "probability": "prob|alpha|posterior(prob|probability)?",
    "pip": "prob|probability|pp|postprob|posterior(inclusion)?prob(ability)?(pip)?"
    "|(snp|variant|marginal)pip|snpprob|pip%",
    "log_bf": "lnbf",
    "log10_bf": "",
    "set": f"(in|is)?({_LEVEL}{_SET}|{_SET}{_LEVEL}?){_NUMBERED}|csid{_LEVEL}"
    f"|{_SET}{_LEVEL}?member(ship)?|cscoverage0[5-9]\\d?|set(id|no|number)",
    "set_size": f"{_SET}(size|length|nsnps|nvariants)|n(um)?(snps|variants)in({_SET}|set)",
    "z": "zscore",
    "beta": "betamarginal|marginalbeta",
    "se": "stderr|standarderror|sebeta|semarginal",
    "p": "pval(ue)?",
    "neg_log10_p": "(m|neg|minus)?log10p(val|value)?|mlogp",
    "frequency": "af|eaf|effectallelefreq(uency)?|a1freq|a1frq|altfreq|afalt",
    "weight": "priorweight",
}
VALUE_ROLES = ("pip", "probability", "log_bf", "log10_bf")
STATISTICS = ("z", "beta", "se", "p", "neg_log10_p", "frequency")
_PATTERNS = {
    role: re.compile(f"{role.replace('_', '')}|{names}")
    for role, names in USUAL_NAMES.items()
    if names is not None
}


@dataclass
class Roles:
    headers: dict[str, str] = field(default_factory=dict)


@lru_cache(maxsize=4096)
def plain(header: str) -> str:
    """`Variant ID`, `variant.id` and `#variant_id` are one name."""
    return re.sub(r"[\s._()\[\]-]+", "_", header.strip().lstrip("#").lower()).strip("_")


def squeezed(header: str) -> str:
    return plain(header).replace("_", "")


@lru_cache(maxsize=4096)
def _roles_of(header: str) -> frozenset[str]:
    name = squeezed(header)
    return frozenset(role for role, names in _PATTERNS.items() if name and names.fullmatch(name))


def has_role(headers: Iterable[str], *roles: str) -> bool:
    """Whether a header has a usual name of any of these roles."""
    return any(not _roles_of(header).isdisjoint(roles) for header in headers)


def names_variants(headers: Iterable[str]) -> bool:
    located = has_role(headers, "chrom") and has_role(headers, "pos")
    return located or has_role(headers, "variant", "rsid")


def usual_headers(role: str, headers: Iterable[str]) -> list[str]:
    """Those of a table's headers that have a usual name of the role."""
    headers = list(headers)
    fitting = [header for header in headers if role in _roles_of(header)]
    if role == "variant" and names_variants([name for name in headers if plain(name) != "id"]):
        # An `id` beside a better name is more often a row number than a variant.
        return [header for header in fitting if plain(header) != "id"]
    if role == "effect_allele" and "allele0" in map(squeezed, headers):
        # As BOLT-LMM and REGENIE write them. Beside `allele2`, either may carry the effect.
        return fitting or usual_headers("allele1", headers)
    if role == "frequency":
        # It is stored as the effect allele's, so a name that ties it to another allele is no use.
        effect = {squeezed(header) for header in usual_headers("effect_allele", headers)}
        wrong = ["alt"] * bool(effect) + ["a1"] * effect.isdisjoint(("a1", "allele1"))
        return [one for one in fitting if not any(word in squeezed(one) for word in wrong)]
    return fitting


def build_in(header: str) -> str | None:
    """The genome build that a header such as `pos_hg19` or `BP38` names."""
    found = re.search(r"18|19|36|37|38", header)
    return found and canonical_build({"18": "36", "19": "37"}.get(found[0], found[0]))


def level_in(header: str) -> float | None:
    """The level that the header of a set column, such as `cs_95`, names."""
    found = re.search(r"(?<!\d)(?:0|(?=\d\d))([5-9]\d?)(?!\d)", squeezed(header))
    return float(f"0.{found[1]}") if found and re.search(_SET, squeezed(header)) else None


def checked_columns(columns: Mapping[str, str]) -> dict[str, str]:
    """The user's pairs of role and header, with the roles in their own spelling."""
    checked = {plain(role): header.strip() for role, header in columns.items()}
    for role in checked.keys() - USUAL_NAMES.keys():
        own = [name for name in USUAL_NAMES if name in _roles_of(role)]
        hint = f" Did you mean '{own[-1]}'?" if own else suggestion(role, USUAL_NAMES)
        raise InputError(
            f"{option('columns')} has no role '{role}'.{hint} "
            f"The roles are {', '.join(USUAL_NAMES)}."
        )
    return checked


def assign_roles(table: Table, wanted: Iterable[str], chosen: Mapping[str, str]) -> Roles:
    """For side files and tools' tables. A role that is chosen as empty is left unfilled."""
    headers = {role: header for role, header in chosen.items() if header}
    for role in wanted:
        fitting = usual_headers(role, table.headers)
        if role not in ("allele1", "allele2"):
            fitting = [name for name in fitting if plain(name) not in map(plain, headers.values())]
        best = [name for name in fitting if plain(name) == role] or fitting
        if role in chosen or not best:
            continue
        if len(best) > 1:
            raise table.refusal(
                f"the columns {' and '.join(best)} could each be the {role}. Rename one."
            )
        headers[role] = best[0]
    return Roles(headers)
