"""Tables that were once misread or wrongly refused."""

import math

import pytest

from registry.errors import InputError, RegistryError, RegistryWarning
from tests.helpers import cli, records, store
from tests.importing.advice import (
    attempt,
    printed_commands,
    second_attempt,
    stored_pips,
    stored_sets,
)
from tests.shared_data import COMMITTED

CASES = COMMITTED / "tables"


@pytest.fixture
def engine():
    """Readers know no database, so one engine will do."""
    return "duckdb"


@pytest.mark.parametrize(
    ("file", "variants", "null_mass"),
    [("abf-null-row-as-variant/in.tsv", 2, 0.98), ("coloc-abf/finemap_abf.tsv", 60, 0.935)],
)
def test_colocs_null_row_is_no_variant(registry, file, variants, null_mass):
    assert store(registry, "a", CASES / file).format[0] == "coloc-abf"
    pips = stored_pips(registry)
    assert (len(pips), sum(pips.values())) == pytest.approx((variants, 1 - null_mass), abs=1e-3)
    assert registry.sql("select * from signals").null_mass[0] == pytest.approx(null_mass, abs=1e-3)
    assert not registry.sets("a").reached.any()


def test_an_annotation_is_not_taken_for_the_locus(db, registry):
    refusal = second_attempt(db, CASES / "annotation-region-as-locus/in.tsv")
    assert "REGION (intronic, intergenic" in refusal
    assert stored_sets(registry) == {("1", 1): {"rs101", "rs102"}, ("2", 1): {"rs201", "rs202"}}


@pytest.mark.parametrize(("file", "more"), [("in.tsv", set()), ("twice.tsv", {"rs61"})])
def test_a_conditional_probability_is_not_taken_for_the_pip(db, registry, file, more):
    refusal = second_attempt(db, CASES / "conditional-prob-taken-as-pip" / file)
    assert "prob (0.97, 0.70, 0.26) and marginal_prob (0.98, 0.21, 0.08)" in refusal
    assert stored_pips(registry) == {"rs61": 0.98, "rs62": 0.21, "rs63": 0.08}
    assert stored_sets(registry) == {("1", 1): {"rs61"}, ("1", 2): {"rs62", "rs63"} | more}


def test_an_effect_allele_alone_turns_the_effect(registry):
    store(registry, "a", CASES / "effect-allele-alone-ignored/in.tsv", model="single")
    found = records(registry.sql("select * from pips order by pos"), "variant", "beta", "z")
    assert found == [("1:100:A:G", -0.2, -4), ("1:200:C:T", 0.1, 2)]


@pytest.mark.parametrize("options", [(), ("--column", "pos=BP")])
def test_the_leads_position_is_never_advised(db, registry, options):
    refusal = second_attempt(db, CASES / "lead-position-advised/in.tsv", *options)
    assert "BP (7000, 7000, 7000)" in refusal
    assert "position (7000, 7450, 7900)" in refusal
    assert sorted(registry.sql("select pos from pips").pos) == [7000, 7450, 7900]


@pytest.mark.parametrize(
    ("file", "second", "pips"),
    [
        ("in.tsv", {("L1", 2): {"rs74"}}, [0.5, 0.3, 0.16, 0.99]),
        ("nopip.tsv", {("L2", 1): {"rs74"}}, [None] * 4),
        ("lead.tsv", {}, [None] * 3),
    ],
)
def test_members_in_one_cell(db, registry, file, second, pips):
    second_attempt(db, CASES / "members-in-one-cell" / file)
    assert stored_sets(registry) == {("L1", 1): {"rs71", "rs72", "rs73"}, **second}
    found = records(registry.sql("select pip from pips order by variant"), "pip")
    assert found == [(pip,) for pip in pips]


def test_a_table_of_members_does_not_say_that_others_were_not_analysed(registry):
    for name in "ab":
        store(registry, name, CASES / f"members-only-called-not-analysed/{name}.tsv")
    shifts = registry.shifts("a", "b").set_index("variant")
    assert shifts.status_b["1:100:A:G"] == "not_listed"
    assert "candidates" not in str(registry.compare("a", "b").differs[0])


def test_a_file_without_a_header(db, registry):
    path = CASES / "no-header/in.bed"
    second_attempt(db, path)
    store(registry, "b", path, columns={"chrom": 1, "pos": 3, "locus": 4, "pip": 5})
    for name in "ab":
        rows = registry.sql(f"select * from pips where analysis = '{name}' order by pos")
        assert records(rows, "locus", "variant", "pip") == [
            ("region1", "1:100", 0.9),
            ("region1", "1:200", 0.1),
            ("region2", "2:500", 1.0),
        ]


@pytest.mark.parametrize("format_name", [None, "table"])
def test_a_run_that_found_no_set_has_none(registry, format_name):
    for name, file in (("a", "in.tsv"), ("b", "b.tsv")):
        store(registry, name, CASES / "no-set-found-message" / file, from_format=format_name)
    assert registry.sets("a").empty
    assert list(registry.compare("b", "a").match) == ["only_a"]


def test_chromosome_23_of_cattle_is_not_x(registry):
    path = CASES / "non-human-chromosome-23/in.tsv"
    store(registry, "a", path, ancestry="unknown", build="ARS-UCD1.2", model="single")
    assert set(stored_pips(registry)) == {"23:100:A:G", "X:100:A:G"}


def test_overlapping_windows_count_a_set_once(registry):
    stored = store(registry, "a", CASES / "overlapping-windows-counted-twice")
    assert (stored["flags"][0], registry.summary("a").signals[0]) == ("repeated_in_window", 1)


@pytest.mark.parametrize("format_name", [None, "table"])
def test_an_r_data_frame(registry, format_name):
    store(registry, "a", CASES / "r-data-frame/in.rds", from_format=format_name)
    assert stored_pips(registry) == {"rs91": 0.7, "rs92": 0.27, "rs93": 0.01}
    assert stored_sets(registry) == {("locus", 1): {"rs91", "rs92"}}


def test_row_numbers_are_named_by_the_list_and_never_match_without_it(registry):
    folder, columns = (
        CASES / "row-numbers-match-across-fits",
        ["variant=variable", "pip=variable_prob"],
    )
    for name in ("eur", "afr"):
        path, listed = folder / f"{name}.csv", folder / f"{name}.variants.txt"
        store(registry, name, path, ancestry=name, columns=columns, variants=listed)
        store(registry, f"bare_{name}", path, ancestry=name, columns=columns)
    assert stored_sets(registry, "eur") == {("locus", 1): {"1:300:G:A"}}
    assert stored_sets(registry, "afr") == {("locus", 1): {"1:400:T:C"}}
    assert "matched" not in set(registry.compare("eur", "afr").match)
    with pytest.raises(RegistryError, match="no variant in common"):
        registry.compare("bare_eur", "bare_afr")


def test_the_rows_of_each_locus_as_its_set(db, registry):
    for name in "ab":
        path = CASES / f"set-table-without-set-column/{name}.tsv"
        assert "--column set=locus" in attempt(db, path, name=f"plain_{name}").stderr
        store(registry, name, path, columns={"set": "locus"})
    assert "--column set=locus" in cli("compare", "plain_a", "plain_b", db=db).stderr
    assert stored_sets(registry) == {("L1",): {"rs81", "rs82"}, ("L2",): {"rs83"}}
    assert list(registry.compare("a", "b").match) == ["matched"] * 2


def test_bayes_factors_give_their_signal_one(db, registry):
    second_attempt(db, CASES / "signal-bayes-factor-empty/in.tsv")
    mean = (math.exp(6) + math.exp(2) + 2) / 4
    assert registry.sql("select * from signals").log10_bf[0] == pytest.approx(math.log10(mean))


@pytest.mark.parametrize("columns", [None, {"probability": "alpha1,alpha2"}])
def test_alpha_in_wide_columns(registry, columns):
    store(registry, "a", CASES / "wide-alpha-columns/in.tsv", columns=columns)
    found = records(registry.sets("a"), "signal", "size", "coverage")
    assert found == [(1, 2, pytest.approx(0.98)), (2, 1, pytest.approx(0.97))]
    assert stored_pips(registry)["1:100:A:G"] == pytest.approx(1 - 0.3 * 0.99)


def test_a_command_is_printed_for_each_sheet(db, registry):
    commands = printed_commands(attempt(db, CASES / "workbook-several-sheets/in.xlsx"))
    assert [words[words.index("--sheet") + 1] for words in commands] == ["FINEMAP", "SuSiE"]
    assert cli(*commands[1]).exit_code == 0
    assert (len(stored_pips(registry)), len(stored_sets(registry))) == (1, 1)


def test_gtex_numbers_its_sets_for_each_gene(registry):
    store(registry, "a", CASES / "gtex", build=None)
    assert stored_sets(registry) == {
        ("ENSG1.1", "ENSG1.1", 1): {"1:1000:A:G", "1:2000:C:T"},
        ("ENSG2.1", "ENSG2.1", 1): {"7:5000:G:A"},
    }
    assert registry.loci().members_only.all()
    assert registry.analyses().build[0] == "GRCh38"


def test_a_level_is_stated_or_stays_unknown(registry):
    store(registry, "stated", CASES / "two-levels/eur_cs99.tsv", level=0.99)
    store(registry, "unknown", CASES / "two-levels/eur_cs95.tsv")
    levels = registry.sql("select distinct analysis, level from reported_sets order by 1")
    assert records(levels, "analysis", "level") == [("stated", 0.99), ("unknown", None)]


def test_every_unreadable_table_of_a_folder_is_named(db):
    refused = attempt(db, COMMITTED / "submissions/mixed-folder", "--model", "single")
    assert "l2.tsv, line 1: no known format fits; it begins 'variant PPA'" in refused.stderr
    assert "l3.tsv, line 1: neither a known binary format nor UTF-8" in refused.stderr
    # What suits l2.tsv would not suit l1.tsv.
    assert printed_commands(refused) == []


def test_a_last_line_that_may_be_cut_is_flagged(registry):
    with pytest.warns(RegistryWarning, match="cut-in-last-number.tsv: the last line"):
        store(registry, "a", COMMITTED / "submissions/cut-in-last-number.tsv")
    assert registry.loci()["flags"][0] == "no_last_line_end"


def test_blank_space_costs_little(registry):
    store(registry, "a", COMMITTED / "submissions/blank-lines.tsv.gz", model="single")
    assert list(stored_pips(registry).values()) == [0.96, 0.03, 0.01]
    with pytest.raises(InputError, match="reaches to Z1048576"):
        store(registry, "b", COMMITTED / "submissions/distant-blank-cell.xlsx")
