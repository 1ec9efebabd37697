"""Formats that are only a table, described as data: what marks each, and what its columns mean."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from registry.model.records import Labels


@dataclass(frozen=True)
class Layout:
    name: str = "table"  # of the format
    signature: str = ""  # headers that it always has, spelt as `roles.plain` does
    # The header of each role that its usual name would not find. One that a file lacks is passed
    # over, and an empty one is not read.
    columns: Mapping[str, str] = field(default_factory=dict)
    labels: Labels = field(default_factory=Labels)
    pip_definition: str = "as given in the table"
    members_only: bool | None = None  # None: as the rows show
    level: float | None = None  # only if the writer has no choice of it
    effect_is_alt: bool = False
    independent_effects: bool = True  # of its signals, if it has any
    list_separator: str | None = None  # each row is a set, whose cells are lists
    # For a file with no header: its columns, and a pattern for its first row, joined by tabs.
    unwritten_header: str = ""
    first_row: str = ""
    # Where a run has several tables: how the name of this one may end.
    endings: tuple[str, ...] = ()

    @property
    def suffix(self) -> str:
        return "|".join(map(re.escape, self.endings))


_NUMBER = r"[-+\d.eE]+"
_SPARSEPRO = Labels(method="SparsePro", model="multi")

PLAIN = Layout()
LAYOUTS = (
    Layout(
        "tensorqtl",
        "phenotype_id variant_id pip af cs_id",
        # Each phenotype is fitted in a window of its own.
        {"locus": "phenotype_id", "trait": "phenotype_id"},
        Labels(method="SuSiE", model="multi"),
        "marginal, as tensorQTL gives it",
        members_only=True,
        effect_is_alt=True,
    ),
    Layout(
        "ukbb-bbj",
        "variant allele1 allele2 method trait region beta_marginal pip cs_id",
        {
            "analysis": "method",
            "pos": "end",
            "ref": "allele1",
            "alt": "allele2",
            "frequency": "af_allele2",
        },
        Labels(build="GRCh37", model="multi"),
        "marginal, as the release gives it",
        members_only=True,
        level=0.95,
        unwritten_header="chromosome start end variant rsid allele1 allele2 minorallele cohort "
        "model_marginal method trait region maf beta_marginal se_marginal chisq_marginal pip "
        "cs_id beta_posterior sd_posterior LD_HWE LD_SV",
        first_row=r"\w+\t\d+\t\d+(\t[^\t]*){7}\t(SUSIE|FINEMAP)(\t[^\t]*){12}",
    ),
    # The later release has a file for each trait and method, with all the variants.
    Layout(
        "ukbb-bbj",
        "chromosome position allele1 allele2 variant region pip cs_id beta_posterior sd_posterior",
        {"ref": "allele1", "alt": "allele2", "frequency": "af_allele2"},
        Labels(build="GRCh37", model="multi"),
        "marginal, as the release gives it",
        level=0.95,
    ),
    Layout(
        "coloc-abf",
        "snp labf snp_pp",
        {"pip": "SNP.PP", "log_bf": "lABF."},
        Labels(method="coloc", model="single"),
        "SNP.PP of finemap.abf, beside its null model",
    ),
    Layout(
        "mvp",
        "trait mvp_id locus population population_signal overall_pip cs_level_pip",
        {
            "variant": "MVP ID",
            "ancestry": "Population",
            "set": "Population Signal",
            "pip": "Overall PIP",
            "probability": "CS-Level Pip",
            "pos": "",
            "beta": "Beta Population",
            "se": "SE Population",
            "p": "P-Value Population",
            "frequency": "EAF Population",
        },
        Labels(study="MVP", build="GRCh37", method="SuSiE", model="multi"),
        "Overall PIP: summed over the population's credible sets",
        members_only=True,
    ),
    Layout(
        "gctb",
        "name chrom position a1 a2 a1frq a1effect pip",
        # Its effects are posterior means, which must not pass for marginal ones.
        {"variant": "Name", "se": ""},
        Labels(method="GCTB", model="multi"),
        "marginal, from a genome-wide fit",
    ),
    Layout(
        "sparsepro",
        labels=_SPARSEPRO,
        pip_definition="the variant's highest probability in any one effect",
        members_only=False,
        unwritten_header="variant z pip effect",
        first_row=rf"[^\t]+\t{_NUMBER}\t{_NUMBER}(\t-?\d+)?",
        endings=(".pip", ".pip.txt"),
    ),
    Layout(
        "sparsepro",
        "cs pip beta",
        {"variant": "cs", "probability": "pip", "beta": ""},
        _SPARSEPRO,
        members_only=True,
        independent_effects=False,
        list_separator="/",
        endings=(".cs", ".cs.txt"),
    ),
)
