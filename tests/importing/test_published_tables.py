"""Made-up rows under the headers of published tables. Each is right at once, or by the command
that its refusal prints."""

import gzip

import pandas as pd
import pytest

from registry.errors import InputError, RegistryWarning
from tests.helpers import cli, records, store
from tests.importing.advice import (
    attempt,
    printed_commands,
    second_attempt,
    stored_pips,
    stored_sets,
    table,
)
from tests.shared_data import COMMITTED


@pytest.fixture
def engine():
    return "duckdb"


# The rows, and then what is stored: analysis, locus, trait, variant and PIP.
ADVISED = {
    "index variants for loci": (
        [
            "index_snp|rsid|finemap_posterior_probability|gene",
            "rs1|rs1|.7|A",
            "rs1|rs2|.3|B",
            "rs5|rs5|1|C",
        ],
        "a rs1 rs1 0.7, a rs1 rs2 0.3, a rs5 rs5 1",
    ),
    "tissues, genes and a cluster's own PIP": (
        [
            "tissue_id|gene_id|cluster_pip|variant_id|variant_pip",
            "Liver|G1|.99|chr1_100_A_G_b38|.9",
            "Liver|G2|.98|chr1_100_A_G_b38|.98",
            "Lung|G1|.97|chr1_100_A_G_b38|.97",
        ],
        "a.Liver locus G1 1:100:A:G 0.9, a.Liver locus G2 1:100:A:G 0.98, "
        "a.Lung locus G1 1:100:A:G 0.97",
    ),
    "sets numbered for each gene": (
        ["gene_id|rsid|pip|cs", "G1|rs1|.98|1", "G2|rs7|.99|1"],
        "a locus G1 rs1 0.98, a locus G2 rs7 0.99",
    ),
    "lead and tag variants": (
        [
            "phenotype_id|lead_chrom|lead_variant_id|tag_variant_id|postprob|postprob_cumsum",
            "|1|1:100:A:G|1:100:A:G|.9|.9",
            "|1|1:100:A:G|1:200:A:G|.1|1",
            "|1|1:900:A:G|1:900:A:G|1|1",
        ],
        "a 1:100:A:G 1:100:A:G 0.9, a 1:100:A:G 1:200:A:G 0.1, a 1:900:A:G 1:900:A:G 1",
    ),
    "several tools side by side": (
        ["SNP|leadSNP|ABF.PP|SUSIE.PP|mean.PP", "rs1|TRUE|.96|.99|.975", "rs2|FALSE|.04|NA|.04"],
        "a.ABF.PP locus rs1 0.96, a.ABF.PP locus rs2 0.04, a.SUSIE.PP locus rs1 0.99",
    ),
    "a title, another build and a footnote": (
        [
            "Table S7. Credible sets||||",
            "Locus No.|Credible SNP|Chr.|Position (hg19)|Posterior probability",
            "1|rs1|1|1,000,100|0.7",
            "SNP, single nucleotide polymorphism||||",
        ],
        "a 1 rs1 0.7",
    ),
    "the lead under the usual names": (
        ["SNP|CHR|BP|CS_SNP|CS_BP|PIP", "rs1|1|100|rs1|100|.6", "rs1|1|100|rs2|200|.4"],
        "a locus rs1 0.6, a locus rs2 0.4",
    ),
    "PIPs in brackets": (
        ["Locus|Lead variant|Credible set variants (PIP)|Size", "A|rs1|rs1 (0.6), rs2 (0.38)|2"],
        "a A rs1 0.6, a A rs2 0.38",
    ),
    "a site called locus": (
        ["locus|alleles|rsid|pip", "chr1:100|A,G|rs1|.6", "chr1:200|A,G|rs2|.4"],
        "a locus rs1 0.6, a locus rs2 0.4",
    ),
    "sets numbered through the table": (
        ["SNP|Chr|BP|PIP|cs_id", "rs1|1|100|.98|x_L1", "rs9|2|100|.99|z_L1"],
        "a x_L1 rs1 0.98, a z_L1 rs9 0.99",
    ),
    "diseases, and PIPs in percent": (
        ["Disease|Region|SNP|PIP (%)", "T1D|1p13|rs1|96", "RA|1p13|rs2|0.5"],
        "a 1p13 RA rs2 0.005, a 1p13 T1D rs1 0.96",
    ),
    "a joint PIP beside its parts": (
        ["SNP|PIP_Either|PIP_Shared|PIP_AFR", "rs1|.99|.9|.04"],
        "a locus rs1 0.99",
    ),
    "signals that share a variant": (
        ["locus|component|rsid|pip", "x|1|rs1|.5", "x|1|rs2|.5", "x|2|rs2|.4", "x|2|rs3|.6"],
        "a x rs1 0.5, a x rs2 0.7, a x rs3 0.6",
    ),
}


@pytest.mark.parametrize("shape", ADVISED)
def test_the_printed_command_stores_the_right_values(db, registry, tmp_path, shape):
    rows, expected = ADVISED[shape]
    second_attempt(db, table(tmp_path, *rows))
    stored = registry.sql(
        "select analysis, locus, trait, variant, pip from pips order by 1, 2, 3, 4"
    )
    found = records(stored.assign(pip=stored.pip.map("{:g}".format)), *stored.columns)
    assert ", ".join(" ".join(filter(None, row)) for row in found) == expected


def test_a_refusal_lists_all_its_problems_and_guesses_no_build(db, tmp_path):
    refused = attempt(db, table(tmp_path, "Name|PPA|MAF", "1:100:A:G|0.99|0.1"), usual=())
    for problem in ("Name (1:100:A:G)", "PPA (0.99)", "--ancestry", "--build", "Not read: "):
        assert problem in refused.stderr
    builds = [words[words.index("--build") + 1] for words in printed_commands(refused)]
    assert builds == ["GRCh38", "GRCh37"]


def test_columns_that_nothing_tells_apart_get_a_command_each(db, tmp_path):
    refused = attempt(db, table(tmp_path, "SNP|prob|PP", "rs1|0.9|0.8"))
    assert [words[-3] for words in printed_commands(refused)] == ["pip=prob", "pip=PP"]


def test_a_dataframes_refusal_gives_the_options_to_add(registry):
    with pytest.raises(InputError, match=r"Try:\n  `columns=\{'pip': 'PPA'\}`"):
        store(registry, "a", pd.DataFrame({"SNP": ["rs1"], "PPA": [0.9]}))


def test_sets_of_distant_loci_are_not_merged(registry, tmp_path):
    path = table(tmp_path, "SNP|Chr|BP|PIP|CS", "rs1|1|100|.98|1", "rs7|1|90000000|.99|1")
    with pytest.raises(InputError, match="over 10 Mb wide"):
        store(registry, "a", path)


def test_two_names_of_one_variant_are_not_a_set(registry, tmp_path):
    store(registry, "a", table(tmp_path, "variant|rsids|pip|cs", "1:5:A:G|rs1,rs2|0.99|L1,L2"))
    assert records(registry.sql("select * from pips"), "rsid", "pip") == [("rs1", 0.99)]


def test_lists_of_unequal_length_are_refused(registry, tmp_path):
    path = table(tmp_path, "cs|SNP|pip", "1|rs1,rs2,rs3|0.5,0.4")
    with pytest.raises(InputError, match="line 2: the row lists 3 variants, but 2 values of pip"):
        store(registry, "a", path)


@pytest.mark.parametrize(
    ("header", "options"),
    [
        ("cs_95|cs_99", {}),
        ("cs_coverage_0.95|is99_credset", {}),
        ("narrow|wide", {"columns": ["set=narrow,wide"], "level": [0.95, 0.99]}),
    ],
)
def test_each_column_of_sets_has_its_level(registry, tmp_path, header, options):
    store(
        registry,
        "a",
        table(tmp_path, f"SNP|PIP|{header}", "rs1|.96|1|1", "rs2|.035|-1|1"),
        **options,
    )
    sets = registry.sql("select level, size from reported_sets order by 1")
    assert records(sets, "level", "size") == [(0.95, 1), (0.99, 2)]


def test_a_level_that_the_file_contradicts_is_refused(registry, tmp_path):
    with pytest.raises(InputError, match=r"its sets are at 0\.99, not 0\.95"):
        store(registry, "a", table(tmp_path, "SNP|PIP|cs_99", "rs1|1|1"), level=0.95)


def test_cohorts_side_by_side_take_the_ancestries_in_order(db, registry, tmp_path):
    path = table(tmp_path, "SNP|BBJ|FG|UKB", "rs1|0.1|0.2|0.3")
    stored = store(registry, "a", path, columns=["pip=BBJ,FG,UKB"], ancestry="EAS,FIN,EUR")
    assert list(stored.ancestry) == ["EAS", "FIN", "EUR"]
    path = table(tmp_path, "SNP|PIP_EUR|PIP_AFR|CS_EUR|CS_AFR", "rs1|.6|.99|NA|1")
    second_attempt(db, path, name="b", usual=("--ancestry", "AFR,EUR"))
    labels = registry.analyses().set_index("analysis").ancestry
    assert (labels["b.PIP_EUR"], labels["b.PIP_AFR"]) == ("EUR", "AFR")
    assert (stored_sets(registry, "b.PIP_EUR"), len(stored_sets(registry, "b.PIP_AFR"))) == ({}, 1)


def test_cohorts_in_rows_are_paired_with_their_ancestries(registry, tmp_path):
    path = table(tmp_path, "cohort|SNP|PIP", "UKB|rs1|0.1", "BBJ|rs1|0.2")
    with pytest.raises(InputError, match="UKB=ANCESTRY"):
        store(registry, "joint", path, columns=["analysis=cohort"], ancestry="EAS,EUR")
    with pytest.raises(InputError, match="no pair for BBJ"):
        store(registry, "a", path, columns=["analysis=cohort"], ancestry="UKB=EUR,FG=FIN")
    stored = store(registry, "a", path, columns=["analysis=cohort"], ancestry="BBJ=EAS,UKB=EUR+AFR")
    assert records(stored, "analysis", "ancestry") == [("a.UKB", "EUR,AFR"), ("a.BBJ", "EAS")]


def test_an_r_file_of_several_tables_gets_a_command_for_each(db, registry):
    commands = printed_commands(attempt(db, COMMITTED / "tools/r/tables.rds"))
    assert [words[words.index("--object") + 1] for words in commands] == ["frame", "sets", "pips"]
    assert cli(*commands[1]).exit_code == 0
    assert stored_sets(registry) == {("locus", 1): {"rs1", "rs2"}, ("locus", 2): {"rs3"}}


def test_pips_without_a_model_are_marginal_and_may_be_filtered(registry, tmp_path):
    path = table(tmp_path, "SNP|PIP", *(f"rs{n}|0.04" for n in range(1, 26)))
    with pytest.warns(RegistryWarning) as caught:
        assert store(registry, "a", path)["flags"][0] == "maybe_filtered"
    said = " ".join(str(warning.message) for warning in caught)
    assert "`model='single'` would add" in said
    assert "add `members_only`" in said
    store(registry, "b", path, members_only=True)
    assert list(registry.analyses().model) == ["multi", "multi"]
    assert list(registry.loci().members_only) == [False, True]


def test_only_the_loci_that_lose_rows_are_flagged(registry, tmp_path):
    path = table(tmp_path, "locus|SNP|PIP", "x|rs1|0.9", "x|rs2|NA", "y|rs3|0")
    store(registry, "a", path, skip_missing=True)
    assert records(registry.loci(), "locus", "flags") == [("x", "rows_left_out"), ("y", None)]


def ukbb_row(method, pip, cs):
    return (
        f"chr1|99|100|chr1:100:A:G|rs1|A|G|G|UKBB|BOLT|{method}|LDL|chr1:1-3000|0.1|0.5|0.05|100|"
        f"{pip}|{cs}|0.4|0.1|FALSE|FALSE\n"
    ).replace("|", "\t")


def test_the_uk_biobank_table_has_no_header_and_a_row_for_each_method(registry, tmp_path):
    path = tmp_path / "release.bed.gz"
    path.write_bytes(
        gzip.compress((ukbb_row("SUSIE", 0.97, 1) + ukbb_row("FINEMAP", 0.5, -1)).encode())
    )
    assert set(store(registry, "u", path, build=None).format) == {"ukbb-bbj"}
    labels = records(registry.analyses(), "analysis", "method", "build")
    assert sorted(labels) == [("u.FINEMAP", "FINEMAP", "GRCh37"), ("u.SUSIE", "SUSIE", "GRCh37")]
    pips = registry.sql("select * from pips order by pip")
    assert records(pips, "trait", "pos", "pip", "beta", "effect_allele") == [
        ("LDL", 100, 0.5, 0.5, "G"),
        ("LDL", 100, 0.97, 0.5, "G"),
    ]
    assert records(registry.sql("select * from reported_sets"), "analysis", "level") == [
        ("u.SUSIE", 0.95)
    ]


def test_biobank_japans_file_of_one_trait(registry, tmp_path):
    header = (
        "chromosome|position|allele1|allele2|variant|rsid|af_allele2|beta_marginal|se_marginal|"
        "pvalue|region|pip|cs_id|beta_posterior|sd_posterior"
    )
    path = table(tmp_path, header, "1|100|A|G|1:100:A:G|rs1|0.2|0.5|0.05|1e-400|r|0.97|1|0.4|0.1")
    store(registry, "a", path, build=None)
    found = records(
        registry.sql("select * from pips"), "effect_allele", "beta", "frequency", "neg_log10_p"
    )
    assert found == [("G", 0.5, 0.2, 400)]


def test_mvp_gives_an_analysis_for_each_population(db, registry, tmp_path):
    path = table(
        tmp_path,
        "Data S1|||||||||||",
        "Trait|MVP ID|RSID|BP|BP38|Locus|Merged Signal|Population|Population Signal|"
        "Beta Population|Overall PIP|CS-Level Pip",
        "T2D|1:100:A:G|rs1|100|150|r|1|EUR|2|0.5|0.98|0.97",
        "T2D|1:100:A:G|rs1|100|150|r|1|AFR|1|0.4|0.99|0.99",
    )
    second_attempt(db, path)
    labels = records(registry.analyses(), "analysis", "ancestry", "build")
    assert sorted(labels) == [("a.AFR", "AFR", "GRCh37"), ("a.EUR", "EUR", "GRCh37")]
    assert stored_pips(registry, "a.EUR") == {"1:100:A:G": 0.98}
    assert stored_sets(registry, "a.EUR") == {("r", "T2D", 2): {"1:100:A:G"}}


def test_gctb_takes_its_loci_from_regions(registry, tmp_path):
    places = ((1, 100), (1, 101), (1, 200), (1, 900), (2, 100))
    path = table(
        tmp_path,
        "Index Name Chrom Position A1 A2 A1Frq A1Effect SE VarExplained PIP",
        *(
            f"  {n} rs{n}  {chrom} {pos} A G 0.2 0.01 0.02 0 0.{n}"
            for n, (chrom, pos) in enumerate(places, 1)
        ),
    )
    regions = table(tmp_path, "chr1|100|200", "chr1|199|300", "chr2|0|500", name="loci.bed")
    with pytest.warns(RegistryWarning, match="2 rows lie in no region"):
        store(registry, "a", path, regions=regions)
    rows = registry.sql("select * from pips order by locus, pos")
    assert records(rows, "locus", "rsid", "beta", "se") == [
        ("chr1:101-200", "rs2", None, None),
        ("chr1:101-200", "rs3", None, None),
        ("chr1:200-300", "rs3", None, None),
        ("chr2:1-500", "rs5", None, None),
    ]
    store(registry, "whole", path)
    assert list(registry.loci("whole").locus) == ["chr1", "chr2"]


@pytest.mark.parametrize("named", ["x.z.pip", "x.z.cs", ""])
def test_sparsepros_two_files_are_one_run(registry, tmp_path, named):
    table(tmp_path, "rs1|8.1|0.6", "rs2|8|0.39", "rs3|-6|0.99", "rs4|0.1|0.0", name="x.z.pip")
    table(tmp_path, "cs|pip|beta", "rs1/rs2|0.6/0.39|0.1/0.1", "rs3|0.99|-0.1", name="x.z.cs")
    assert store(registry, "a", tmp_path / named).format[0] == "sparsepro"
    assert stored_pips(registry) == {"rs1": 0.6, "rs2": 0.39, "rs3": 0.99, "rs4": 0}
    found = records(registry.sets("a"), "locus", "signal", "size", "coverage")
    assert found == [("x.z", 1, 2, pytest.approx(0.99)), ("x.z", 2, 1, 0.99)]


def test_sparsepro_may_find_no_set(registry, tmp_path):
    table(tmp_path, "rs1|1.1|0.02", "rs2|0.2|0.0", name="x.pip")
    table(tmp_path, "cs|pip|beta", name="x.cs")
    store(registry, "a", tmp_path)
    assert registry.sets("a").empty
