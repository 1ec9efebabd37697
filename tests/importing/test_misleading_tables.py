"""Made-up tables whose headers or gaps invite a wrong reading, or wrong advice."""

import pandas as pd
import pytest

from registry.errors import InputError, RegistryWarning
from registry.readers.files.source import Source
from tests.helpers import cli, records, store
from tests.importing.advice import (
    attempt,
    printed_commands,
    second_attempt,
    stored_pips,
    stored_sets,
    table,
)


@pytest.fixture
def engine():
    return "duckdb"


# The rows, and the PIPs that the printed command stores.
ADVISED = {
    "PIPs called P": (["SNP|P", "rs1|.7", "rs2|.29"], {"rs1": 0.7, "rs2": 0.29}),
    "PIPs called P, beside sets": (
        ["SNP|CS|P", "rs1|1|.7", "rs2|1|.29", "rs3|2|1"],
        {"rs1": 0.7, "rs2": 0.29, "rs3": 1},
    ),
    "PIPs called p_causal": (["SNP|p_value|p_causal", "rs1|1e-9|.4"], {"rs1": 0.4}),
    "row numbers with no header": (["12|0.9", "7|0.1"], {"12": 0.9, "7": 0.1}),
    "members under any header": (
        ["locus|id|content|pip", "x|cs1|rs1,rs2|0.6,0.39", "x|cs2|rs3|1"],
        {"rs1": 0.6, "rs2": 0.39, "rs3": 1},
    ),
    "a BED file that counts from 1": (
        ["chr2|500|501|HDL-2:500_A_G-r1|0.8", "chr2|700|701|HDL-2:700_C_T-r1|0.2"],
        {"2:500": 0.8, "2:700": 0.2},
    ),
    "a colocalisation": (
        ["snp|V.df1|r.df1|SNP.PP.H4", "rs1|.004|.84|.1", "rs2|.005|.85|.9"],
        {"rs1": 0.1, "rs2": 0.9},
    ),
}


@pytest.mark.parametrize(("rows", "pips"), ADVISED.values(), ids=ADVISED)
def test_the_printed_command_stores_the_pips(db, registry, tmp_path, rows, pips):
    second_attempt(db, table(tmp_path, *rows))
    assert stored_pips(registry) == pips


@pytest.mark.parametrize(
    "rows",
    [
        ["SNP|P", "rs1|1e-9", "rs2|.5", "rs3|.8", "rs4|.3"],
        ["locus|n_cs_variants|coding_pip", "x|12|.4", "y|3|.1"],
        ["rsid|rho", "rs1|.5", "rs2|.8", "rs3|.95", "rs4|.99"],
        ["locus|gene_name|eqtl_pp4", "x|APOB|.9", "y|LPA|.8"],
    ],
    ids=["P values", "counts of variants", "running totals", "colocalised genes"],
)
def test_a_table_of_something_else_gets_no_command(db, tmp_path, rows):
    assert printed_commands(attempt(db, table(tmp_path, *rows))) == []


def test_a_lone_list_of_row_numbers_is_a_set(db, registry, tmp_path):
    second_attempt(db, table(tmp_path, "cs|cs_min_r2|variable", "1|.8|105,156"))
    assert stored_sets(registry) == {("locus", 1): {"105", "156"}}


def test_the_genes_of_a_table_of_tissues_are_its_traits(db, registry, tmp_path):
    rows = ["gene|tissue|SNP|PIP", "G1|liver|rs1|.3", "G2|liver|rs2|.6", "G1|lung|rs3|.8"]
    second_attempt(db, table(tmp_path, *rows))
    assert list(registry.sql("select trait from pips order by pip").trait) == ["G1", "G2", "G1"]


def test_genes_are_told_apart_where_their_sets_are_not_whole(db, registry, tmp_path):
    second_attempt(db, table(tmp_path, "gene|SNP|pip|cs", "G1|rs1|.01|1", "G2|rs1|.02|1"))
    stored = registry.sql("select trait, pip from pips order by trait")
    assert records(stored, "trait", "pip") == [("G1", 0.01), ("G2", 0.02)]


@pytest.mark.parametrize(
    "rows",
    [
        ["A|1|rs1|.6", "|1|rs2|.38", "|2|rs3|.99", "B|1|rs4|1"],
        ["A|1|rs1|.6", "A||rs2|.38", "A|2|rs3|.99", "B|1|rs4|1"],
        ["A|1|rs1|.6", "||rs2|.38", "|2|rs3|.99", "B|1|rs4|1"],
    ],
    ids=["loci", "sets", "both"],
)
def test_what_is_written_only_on_its_first_row_is_filled_down(db, registry, tmp_path, rows):
    second_attempt(db, table(tmp_path, "Locus|CS|SNP|PIP", *rows))
    assert stored_sets(registry) == {("A", 1): {"rs1", "rs2"}, ("A", 2): {"rs3"}, ("B", 1): {"rs4"}}


def test_a_variant_below_a_whole_set_stays_outside_it(db, registry, tmp_path):
    second_attempt(db, table(tmp_path, "Locus|CS|SNP|PIP", "A|1|rs1|.97", "||rs2|.02"))
    assert stored_sets(registry) == {("A", 1): {"rs1"}}


def test_filling_down_carries_on_from_one_block_of_rows_to_the_next(registry, monkeypatch):
    monkeypatch.setattr("registry.readers.files.tabular._ARROW_ROWS", 2)
    rows = pd.DataFrame({"locus": ["A", None, None, "B"], "SNP": list("wxyz"), "PIP": 0.3})
    store(registry, "a", rows, fill_down=["locus"])
    assert list(registry.sql("select locus from pips order by variant").locus) == list("AAAB")
    with pytest.raises(InputError, match="no value above it"):
        store(registry, "b", rows[1:], fill_down="locus")
    with pytest.raises(InputError, match="no column gene to fill down"):
        store(registry, "b", rows, fill_down="gene")


@pytest.mark.parametrize("header", ["in_95pct_credible_set", "cs_95_membership"])
def test_longer_names_of_sets_are_read_with_their_level(registry, tmp_path, header):
    store(registry, "a", table(tmp_path, f"SNP|PIP|{header}", "rs1|.96|1", "rs2|.04|0"))
    stored = registry.sql("select * from reported_sets")
    assert records(stored, "level", "members") == [(0.95, "rs1")]


def test_a_table_of_leads_keeps_the_sizes_of_its_sets(db, registry, tmp_path):
    path = table(tmp_path, "CS|Size|Top SNP|PIP", "L2|7|rs1|.4", "L1|1|rs2|.99")
    (command,) = printed_commands(attempt(db, path))
    assert "flagged members_missing" in cli(*command).stderr
    stored = registry.sql("select * from reported_sets order by signal")
    assert records(stored, "size", "stated_size") == [(1, 1), (1, 7)]
    assert records(registry.sql("select * from credible_sets"), "signal", "size") == [(1, 1)]
    assert registry.sets()["flags"].tolist()[1] == "members_missing"


def test_leads_with_no_sizes_are_not_stored_as_sets(db, registry, tmp_path):
    second_attempt(db, table(tmp_path, "CS|lead_snp|PIP", "1|rs1|.4", "2|rs2|.99"))
    assert (stored_pips(registry), stored_sets(registry)) == ({"rs1": 0.4, "rs2": 0.99}, {})


LEADS = {
    "placed by coordinates": ["CS|lead_snp|chr|pos|PIP", "1|rs1|1|100|.4", "2|rs2|1|200|.99"],
    "with PIPs too low to be sets": ["CS|SNP|PIP", "1|rs1|.4", "2|rs2|.99", "3|rs3|.2"],
}


@pytest.mark.parametrize("rows", LEADS.values(), ids=LEADS)
def test_leads_under_usual_headers_are_not_stored_as_sets(db, registry, tmp_path, rows):
    second_attempt(db, table(tmp_path, *rows))
    assert sorted(stored_pips(registry).values())[-2:] == [0.4, 0.99]
    assert stored_sets(registry) == {}


def test_joined_summaries_of_a_joint_tool_give_the_leads_pips(db, registry, tmp_path):
    path = table(
        tmp_path,
        "CS_ID|CS_LENGTH|CS_PURITY|MAX_PIP_SNP|REF_ALLELE|ALT_ALLELE|BETA|MAX_PIP|POST-HOC_PROB_POP1",
        "1|12|0.9|rs1|A,A|G,G|0.11,0.08|0.3|0.99",
        "2|1|1|rs2|C,NA|T,NA|-0.2,NA|0.98|0.7",
    )
    second_attempt(db, path)
    assert stored_pips(registry) == {"rs1": 0.3, "rs2": 0.98}


def test_lists_of_independent_signals_are_not_advised_as_sets(db, tmp_path):
    path = table(tmp_path, "locus|chr|pos|SNPs|p", "x|1|100,900|rs1,rs2|1e-9,1e-8")
    refusal = attempt(db, path)
    assert "independent signals" in refusal.stderr
    assert not printed_commands(refusal)


@pytest.mark.parametrize("last", [("0.1|0.02|5", "-0.3|0.05|-6"), ("2.4|0.6|4", "-2|0.4|-5")])
def test_a_standard_error_with_no_header_is_not_offered_as_the_pip(db, registry, tmp_path, last):
    second_attempt(db, table(tmp_path, f"rs1|0.8|{last[0]}", f"rs2|0.2|{last[1]}"))
    assert stored_pips(registry) == {"rs1": 0.8, "rs2": 0.2}


def test_z_and_beta_of_opposite_signs_are_not_both_given_to_one_allele(registry, tmp_path):
    path = table(tmp_path, "chr|pos|ref|alt|z|beta|PIP", "1|100|A|G|6|-0.3|1")
    with pytest.warns(RegistryWarning, match="Neither is read"):
        store(registry, "a", path)
    store(registry, "b", path, columns={"beta": "beta"})
    stored = registry.sql("select * from pips order by analysis")
    assert records(stored, "z", "beta") == [(None, None), (None, -0.3)]


def test_cohorts_in_rows_are_not_taken_for_joint_fits(db, registry, tmp_path):
    path = table(tmp_path, "cohort|method|SNP|PIP", "UKB|x|rs1|.1", "BBJ|x|rs1|.2", "BBJ|y|rs1|.3")
    refused = attempt(db, path, "--column", "analysis=cohort,method", usual=("--ancestry=EAS,EUR",))
    commands = {words[words.index("--ancestry") + 1]: words for words in printed_commands(refused)}
    assert list(commands) == ["UKB=EAS,BBJ=EUR", "UKB=EUR,BBJ=EAS", "UKB=EAS+EUR,BBJ=EAS+EUR"]
    assert cli(*commands["UKB=EUR,BBJ=EAS"]).exit_code == 0
    labels = dict(records(registry.analyses(), "analysis", "ancestry"))
    assert labels == {"a.UKB.x": "EUR", "a.BBJ.x": "EAS", "a.BBJ.y": "EAS"}


@pytest.mark.parametrize("given", [{"rs1": 0.5}, pd.Series([0.5]), 3])
def test_what_is_neither_a_path_nor_a_table_is_refused(given):
    with pytest.raises(InputError, match="Give a path or a DataFrame"):
        Source.of(given)
