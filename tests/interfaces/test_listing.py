"""`pips`, `loci` and `variant`: which PIP they use, and what they say is not known."""

import warnings

import pandas as pd
import pytest

from registry import NotFoundError, RegistryWarning
from tests.helpers import cli_rows, pip_table, records, store
from tests.shared_data import data_path

# SuShiE gives it 0.675, all from effects that it discarded.
NOT_CAUSAL = "2:10014920:G:T"


@pytest.fixture(scope="module")
def sushie():
    """SuShiE's own two PIPs, by variant."""
    files = data_path("study/sushie").glob("*.weights.tsv")
    rows = pd.concat(pd.read_csv(file, sep="\t") for file in files)
    rows.index = rows.snp.str.removeprefix("chr").str.replace("_", ":")
    return rows.rename(columns={"sushie_pip_all": "tool", "sushie_pip_cs": "kept"})


def with_notes(ask, *args, **kwargs):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", RegistryWarning)
        rows = ask(*args, **kwargs)
    return rows, {each.message.kind for each in caught if each.category is RegistryWarning}


def test_pips_gives_both_and_cuts_by_the_kept_one(study, sushie):
    every, notes = with_notes(study.pips, "joint")
    assert "discarded_effects" in notes
    every = every.set_index("variant").loc[sushie.index]
    assert list(every.pip) == pytest.approx(list(sushie.tool), abs=1e-6)
    assert list(every.pip_kept) == pytest.approx(list(sushie.kept), abs=1e-6)

    high, notes = with_notes(study.pips, "joint", min_pip=0.5)
    assert set(high.variant) == set(sushie.index[sushie.kept >= 0.5])
    assert "kept_pips" in notes and NOT_CAUSAL not in set(high.variant)
    high = study.pips("joint", min_pip=0.5, pip="tool")
    assert NOT_CAUSAL in set(high.variant) == set(sushie.index[sushie.tool >= 0.5])


def test_variant_uses_one_kind_for_all_analyses(study, sushie):
    rows = study.variant(NOT_CAUSAL).query("status == 'analysed'").set_index("analysis")
    assert set(rows.pip_kind) == {"kept"} and len(rows) > 1
    assert rows.pip["joint"] < 1e-30 and rows.odds["joint"] < 1e-30
    rows = study.variant(NOT_CAUSAL, pip="tool").dropna(subset="pip").set_index("analysis")
    assert set(rows.pip_kind) == {"tool"}
    assert rows.pip["joint"] == pytest.approx(sushie.tool[NOT_CAUSAL])
    alike, notes = with_notes(study.variant, NOT_CAUSAL, ancestry=["EUR", "AFR"])
    assert set(alike.pip_kind.dropna()) == {"tool"} and "kept_pips" not in notes


def test_a_null_locus_expects_no_causal_variant(study):
    assert records(study.loci("joint", locus="locus04"), "pip_sum", "pip_kind") == [(0, "kept")]
    own = study.loci("joint", locus="locus04", pip="tool")
    assert own.pip_sum[0] == pytest.approx(4.97, abs=0.005)


def test_marginal_pips_stay_the_tools_own(registry):
    store(registry, "marginal", {"1:5:A:G": 0.9, "1:9:C:T": 0.8}, model="multi")
    rows, notes = with_notes(registry.variant, "1:5:A:G", pip="kept")
    assert records(rows, "pip", "pip_kind") == [(0.9, "tool")]
    assert notes == {"no_kept_pips"}


def test_a_list_of_variants_gives_the_rows_of_each(study, study_db):
    ids = [NOT_CAUSAL, *study.sets("afr", locus=["locus01", "locus10"]).lead]
    apart = pd.concat([study.variant(each) for each in ids], ignore_index=True)
    assert {"analysed", "not_analysed"} == set(apart.status)
    with pytest.warns(RegistryWarning) as caught:
        pd.testing.assert_frame_equal(study.variant([*ids, "rs1", ids[0]]), apart)
    assert any("1 of the variants: rs1" in str(each.message) for each in caught)
    assert [row["asked"] for row in cli_rows("variant", *ids, db=study_db)] == list(apart.asked)
    with pytest.raises(NotFoundError, match="rs1, rs2"):
        study.variant(["rs1", "rs2"])


def test_alleles_that_are_not_known_are_not_claimed(registry):
    store(registry, "unsigned", pip_table({"1:5:A:G": 1.0}, z=3.0))
    site = {"chrom": ["1"], "pos": 5, "pip": 1.0, "z": 3.0}
    store(registry, "unordered", pd.DataFrame({**site, "effect_allele": "G", "other_allele": "A"}))
    rows, notes = with_notes(registry.pips, "unsigned")
    assert records(rows, "ref", "alt", "effect_allele", "z") == [("A", "G", None, 3)]
    assert notes == {"unknown_effect_allele"}
    rows, notes = with_notes(registry.pips, "unordered")
    assert records(rows, "ref", "alt", "effect_allele", "z") == [(None, None, "G", 3)]
    assert notes == {"unknown_reference_allele"}
    rows = registry.variant("1:5:A:G")
    assert set(records(rows, "analysis", "ref", "effect_allele")) == {
        ("unsigned", "A", None),
        ("unordered", None, "G"),
    }
