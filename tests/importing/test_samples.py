"""Every sample of a tool's output, through a whole import and back out."""

import pytest

from registry import InputError
from tests.helpers import records
from tests.shared_data import data_path

SAMPLES = {
    # Path, and for each analysis that it gives: listed variants, PIP sum, sizes of default sets.
    "caviar/2015-headerless": {"a": (50, None, [5])},
    "caviar/gen-t2d": {"a": (42, 2.022058, [20])},
    "caviar/gen-3anc/EUR_set": {"a": (109, 1.998656, [5])},
    "mscaviar/gen-3anc": {"a": (109, None, [2])},
    "paintor/v21-three-pops": {"a": (135, 1.167654, [])},
    "paintor/v3-lipids": {"a": (300, 3.118488, [])},
    "polyfun/gold/finemap.1.46000001.49000001.gz": {"a": (15, 3.966093, [1, 1, 1])},
    "polyfun/gold/finemap.FINEMAP.1.46000001.49000001.gz": {"a": (15, 3.079220, [1, 1, 1, 7])},
    "fine-mapping-inf/apoe/apoe.susieinf.bgz": {"a": (2597, 9.975254, [8])},
    "sushie/gen-3anc/run.sushie.cs.tsv": {"a": (109, 9.609893, [1, 1])},
    "credtools/gen-3anc-multisusie": {"a": (109, 2.0, [1, 1])},
    "susier/gen-3anc/no_signal.rds": {"a": (109, 0, [])},
}


def load(registry, path, name="a", **options):
    usual = {"ancestry": "EUR,AFR,EAS", "build": "GRCh37"}
    return registry.import_results(data_path(f"samples/{path}"), analysis=name, **usual | options)


@pytest.mark.parametrize("path", SAMPLES)
def test_a_sample_keeps_its_numbers(registry, path):
    load(registry, path)
    sizes = registry.sql("select analysis, size from credible_sets")
    for name, listed, pip_sum in records(
        registry.loci(pip="tool"), "analysis", "listed", "pip_sum"
    ):
        wanted = SAMPLES[path][name]
        assert listed == wanted[0]
        assert pip_sum == (None if wanted[1] is None else pytest.approx(wanted[1], abs=2e-6))
        assert sorted(sizes[sizes.analysis == name]["size"]) == wanted[2]
    assert list(registry.analyses().analysis) == list(SAMPLES[path])


def test_susiex_keeps_no_set_and_no_convergence_apart(registry):
    for run in ("no_set", "failed", "missing_in_AFR"):
        load(registry, f"susiex/gen-3anc/{run}.cs", locus=run, append=True)
    assert set(records(registry.loci(), "locus", "status")) >= {
        ("no_set", "no_signal"),
        ("failed", "not_converged"),
    }
    assert list(registry.sets(locus="missing_in_AFR")["size"]) == [1, 1, 3, 1]
    with pytest.raises(InputError, match="empty"):
        load(registry, "finemap/failed-run-empty", "b")


def test_the_public_susiex_example_gets_coordinates_from_its_ids(registry):
    load(registry, "susiex/eur-afr-example", ancestry="EUR,AFR")
    assert records(registry.sets(), "size", "coverage", "lead") == [(1, 0.995112, "1:7591240:G:A")]
    assert registry.variant("rs12723148").as_written[0] == "rs12723148:7591240:G:A"


def test_files_of_several_analyses_give_several(registry):
    load(registry, "sushie/gen-3anc/run.meta.cs.tsv", "meta")
    load(registry, "credtools/gen-3anc-susie", "cred")
    load(registry, "pipsort/two-studies", "two", ancestry="EUR,AFR")
    found = dict(records(registry.analyses(), "analysis", "ancestry"))
    assert [found[f"meta.{label}"] for label in ("EUR", "AFR", "EAS")] == ["EUR", "AFR", "EAS"]
    assert len(found) == 9
    pips = dict(records(registry.variant("1-34943763-A-G"), "analysis", "pip"))
    assert [pips[name] for name in found if name.startswith("cred")].count(None) == 1
    assert 0.957 in pips.values()


def test_eqtl_rows_repeated_for_rsids_are_one_member(registry):
    load(registry, "eqtl-catalogue/qtd000584/QTD000584.credible_sets.tsv", build=None)
    found = registry.sets()
    assert (len(found), found.trait.nunique(), found["size"].sum()) == (29, 11, 185)
    assert found.coverage.isna().all()
    assert (found["flags"] == "members_missing").sum() == 4
    (row,) = found[found.trait == "MAN1A2.9077.10.3..1"].query("signal == 1").itertuples()
    assert (row.size, row.expected_causal) == pytest.approx((1, 0.953988), abs=1e-6)


def test_repeated_eqtl_rows_must_agree(registry, tmp_path):
    header = "molecular_trait_id gene_id cs_id variant rsid cs_size pip pvalue beta se z"
    header += " cs_min_r2 region"
    rows = [
        ("chr1_100_A_G", "rs1", 0.7),
        ("chr1_100_A_G", "rs2", 0.7),
        ("chr1_200_C_T", "rs3", 0.27),
    ]
    path = tmp_path / "QTD1.credible_sets.tsv"

    def write():
        lines = [f"g G g_L1 {v} {rs} 2 {pip} 1e-9 1 1 1 0.9 chr1:1-999" for v, rs, pip in rows]
        path.write_text("\n".join([header, *lines, ""]).replace(" ", "\t"))

    write()
    registry.import_results(path, analysis="a", ancestry="EUR")
    assert records(registry.sets(), "size", "expected_causal") == [(2, pytest.approx(0.97))]
    assert [registry.variant(rsid).variant[0] for rsid in ("rs1", "rs2")] == ["1:100:A:G"] * 2
    rows[1] = ("chr1_100_A_G", "rs2", 0.6)
    write()
    with pytest.raises(InputError, match=r"line 3.*line 2"):
        registry.import_results(path, analysis="b", ancestry="EUR")


def test_finngen_is_not_renormalised_and_fixes_its_build(registry):
    with pytest.raises(InputError, match="on GRCh38, not GRCh37"):
        load(registry, "finngen/r9-ebv")
    load(registry, "finngen/r9-ebv", build=None)
    (row,) = registry.sets(trait="AB1_EBV", locus="chr6:1412516-4412516").itertuples()
    assert (row.size, row.lead) == (4, "6:2912516:CCA:C")
    assert row.coverage == pytest.approx(0.997990, abs=1e-6)


def test_open_targets_keeps_every_set_and_member(registry):
    load(registry, "opentargets/credible-sets-extended", build=None)
    found = registry.sets(target="reported", level=0.99)
    assert (len(found), found["size"].sum(), found["size"].max()) == (47, 1186, 182)
    assert (registry.loci()["flags"] == "no_members").sum() == 1


def test_a_wide_table_gives_an_analysis_for_each_column(registry):
    columns = {"pip": "PAINTOR,CAVIARBF,FINEMAP", "locus": "block_id"}
    load(
        registry,
        "tables/causaldb-three-tools/GR018_total_credible_set.txt",
        columns=columns,
        model="single",
    )
    assert records(registry.variant("rs11591147"), "analysis", "pip") == [
        ("a.PAINTOR", 0.946675),
        ("a.CAVIARBF", 0.9511994),
        ("a.FINEMAP", 0.950832),
    ]


def test_a_column_splits_a_table_into_analyses(registry):
    columns = {"analysis": "cohort", "pip": "pip"}
    labels = {"model": "multi", "ancestry": "UKBB=EUR,FG=FIN,BBJ=EAS"}
    stored = load(registry, "tables/bbj-finngen-ukbb-high-pip", columns=columns, **labels)
    assert dict(records(stored, "analysis", "variants")) == {
        "a.UKBB": 3847,
        "a.BBJ": 476,
        "a.FG": 342,
    }
    assert registry.sql("select count(*) as n from pips where pip = 1").n[0] == 1361


def test_the_best_variant_may_be_in_no_set(registry, tmp_path):
    path = tmp_path / "polyfun.txt"
    path.write_text(
        "CHR\tSNP\tBP\tA1\tA2\tPIP\tBETA_MEAN\tBETA_SD\tCREDIBLE_SET\n"
        "1\trs1\t100\tA\tG\t0.66\t0\t0\t0\n1\trs2\t200\tC\tT\t0.10\t0\t0\t0\n"
    )
    stored = registry.import_results(path, analysis="a", ancestry="EUR", build="GRCh37")
    assert records(stored, "format", "variants", "sets") == [("polyfun", 2, 0)]
    assert list(registry.pips("a").pip) == [0.66, 0.10]
