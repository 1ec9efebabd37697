"""Summary statistics that are attached to a fit."""

import math

import pytest

from registry import InputError, RegistryError, RegistryWarning
from tests.helpers import pip_table, records, store

SSF = """chromosome base_pair_location effect_allele other_allele beta standard_error \
effect_allele_frequency p_value rsid ref_allele
1 100 A G 0.5 0.1 0.25 1e-400 rs1 EA
1 100 T A 9 9 0.5 0.5 rs1 OA
1 200 T C 0.2 0.1 0.1 0.05 rs2 #NA
1 300 TGA T 0.3 0.1 #NA 0.001 rs3 OA
2 100 A G 9 9 0.5 0.5 #NA EA
23 500 G A 0.4 0.1 0.3 0 rs5 OA
"""
SHOWN = ("variant", "rsid", "ref", "effect_allele", "beta", "frequency")


@pytest.fixture
def attach(registry, tmp_path):
    def imported(table, text=SSF):
        (path := tmp_path / "gwas.tsv").write_text(text.replace(" ", "\t"))
        store(registry, "a", table, model="multi", sumstats=path)
        return registry.sql("select * from pips order by pos, variant")

    return imported


def test_effects_are_turned_to_the_fits_alleles_and_p_does_not_underflow(attach):
    found = attach({"chr1_100_A_G": 0.5, "1:200:C:T": 0.3, "1:300:T:TGA": 0.2})
    assert records(found, *SHOWN) == [
        ("1:100:A:G", "rs1", "A", "G", -0.5, 0.75),
        ("1:200:C:T", "rs2", "C", "T", 0.2, 0.1),
        ("1:300:T:TGA", "rs3", "T", "TGA", 0.3, None),
    ]
    assert list(found.neg_log10_p) == pytest.approx([400, -math.log10(0.05), 3])
    assert records(found, "p") == [(None,), (pytest.approx(0.05),), (pytest.approx(0.001),)]
    assert found.as_written[0] == "chr1_100_A_G"


def test_bare_names_get_coordinates_unless_several_rows_fit(attach):
    with pytest.warns(RegistryWarning, match="few_sumstats"):
        found = attach({"rs2": 0.5, "1:300": 0.3, "rs1": 0.1, "1:300:TGA:T": 0.1})
    assert set(records(found, *SHOWN)) == {
        ("1:200:C:T", "rs2", None, "T", 0.2, 0.1),
        ("1:300:T:TGA", "rs3", "T", "TGA", 0.3, None),
        ("1:300:TGA:T", None, "TGA", None, None, None),
        ("rs1", "rs1", None, None, None, None),
    }


def test_a_fits_own_values_stay_and_unknown_signs_are_not_mixed(attach):
    table = pip_table({"1:100:A:G": 0.5, "1:200:C:T": 0.5}, z=[5.0, 2.0], effect_allele=["A", None])
    assert records(attach(table), "effect_allele", "z", "beta", "rsid") == [
        ("G", -5, -0.5, "rs1"),
        (None, 2, None, "rs2"),
    ]


def test_an_ordinary_table_with_odds_ratios(attach):
    found = attach({"X:500:A:G": 1.0}, "SNP CHR BP A1 A2 OR SE P\nrs5 23 500 A G 2 0.1 1E-8\n")
    assert records(found, "rsid", "beta", "se", "neg_log10_p") == [("rs5", -math.log(2), 0.1, 8)]


def test_a_table_without_positions_is_matched_by_rsid_and_alleles(attach):
    fit = pip_table({"1:100:A:G": 0.5, "1:200:C:T": 0.5}, rsid=["rs1", "rs2"])
    found = attach(fit, "SNP A1 A2 Z\nrs1 A T 9\nrs1 A G 4\nrs2 C G 9\n")
    assert records(found, "effect_allele", "z") == [("G", -4), (None, None)]


def test_statistics_that_cannot_be_the_fits_are_refused(attach):
    with pytest.raises(RegistryError, match="none of the variants"):
        attach({"1:777:A:G": 1.0})
    with pytest.raises(InputError, match="one trait"):
        attach(pip_table({"rs2": 1.0, "rs3": 1.0}, trait=["x", "y"]))
    with pytest.raises(InputError, match="no column holds statistics"):
        attach({"rs2": 1.0}, "SNP N\nrs2 100\n")
