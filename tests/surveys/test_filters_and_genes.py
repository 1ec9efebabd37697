import gzip

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from registry import Registry
from registry.errors import InputError, NotFoundError, RegistryError, RegistryWarning
from registry.maths.nearest import nearest_intervals
from registry.readers.side_files.genes import read_genes
from tests.helpers import cli, cli_rows, pip_table, records, store

# Each is asked about `kept` and `other`, as far as it takes names.
QUERIES = {
    "analyses": [],
    "loci": [],
    "pips": ["kept"],
    "sets": [],
    "compare": ["base", "kept", "other"],
    "shifts": ["base", "kept"],
    "variant": ["1:100:A:G"],
    "overlaps": [],
    "signals": ["base", "kept", "other"],
    "summary": [],
}
LABELS = {"ancestry": "AFR", "study": "Biobank", "method": "ABF"}
BED = "track name=genes\nchr1\t49\t99\tLEFT\t0\t+\nchr1\t150\t300\tRIGHT\t0\t-\n2\t0\t500\tWIDE\n"
GTF = (
    "#!genome-build GRCh38.p14\n"
    '1\tsim\tgene\t50\t99\t.\t+\t.\tgene_id "G1"; gene_name "LEFT";\n'
    '1\tsim\texon\t151\t160\t.\t-\t.\ttranscript_id "T"; gene_id "G2"; gene_name "RIGHT";\n'
    '1\tsim\texon\t290\t300\t.\t-\t.\tgene_id "G2"; gene_name "RIGHT";\n'
    'chr2\tsim\tgene\t1\t500\t.\t+\t.\tgene_id "WIDE";\n'
)


@pytest.fixture(scope="module")
def labelled_db(locations, engine):
    registry = Registry(location := locations.empty(engine))
    table = pd.concat(
        pip_table({f"{chrom}:100:A:G": 0.8, f"{chrom}:102:A:G": 0.2}, locus=locus, trait=trait)
        for chrom, locus in ((1, "first"), (2, "second"))
        for trait in ("LDL", "HDL")
    )
    store(registry, "base", table, **LABELS)
    store(registry, "kept", table, **LABELS)
    store(registry, "other", table, ancestry="EAS", study="Cohort", method="FINEMAP")
    return location


@pytest.fixture
def bed(tmp_path):
    (path := tmp_path / "genes.bed").write_text(BED)
    return path


def values(rows, name):
    return {row[key] for row in rows for key in (name, f"{name}_a", f"{name}_b") if key in row}


@pytest.mark.parametrize("command", QUERIES)
def test_filters_act_alike(labelled_db, bed, command):
    labels = [word for name, value in LABELS.items() for word in (f"--{name}", value.lower())]
    words = [command, *QUERIES[command], "--genes", bed]
    narrowing = ["--trait", "ldl", "--locus", "chr1:90-110"]
    rows = cli_rows(*words, *labels, *narrowing, db=labelled_db)
    assert "kept" in str(rows) and "other" not in str(rows)
    if command in ("analyses", "summary"):
        assert values(rows, "loci") == {1}
    else:
        assert (values(rows, "trait"), values(rows, "locus")) == ({"LDL"}, {"first"})
        assert values(rows, "gene") == {"LEFT"}
    ask = getattr(Registry(labelled_db), command)
    for name in (*LABELS, "trait", "locus"):
        with pytest.raises(NotFoundError, match="nothing"):
            ask(*QUERIES[command], **{name: "nothing"})


def test_filters_choose_the_partners_of_named_analyses(registry):
    store(registry, "gwas", {"1:5:A:G": 1.0}, trait="LDL", study="Biobank")
    genes = pd.concat([pip_table({"1:5:A:G": 1.0}, trait=name) for name in ("G1", "G2")])
    store(registry, "liver", genes, study="QTL")
    store(registry, "height", {"1:5:A:G": 1.0}, trait="height")
    assert list(registry.overlaps("gwas", study="qtl").trait_b) == ["G1", "G2"]
    assert list(registry.overlaps("gwas", trait="G2").trait_b) == ["G2"]
    found = registry.overlaps("liver", trait="G2")
    assert records(found, "trait_a", "trait_b") == [("G2", "LDL"), ("G2", "height")]


@given(
    st.lists(st.integers(0, 30)),
    st.lists(st.tuples(st.integers(0, 30), st.integers(0, 12)), min_size=1),
)
def test_nearest_intervals_equal_a_search_of_all(points, intervals):
    starts, lengths = np.array(intervals).T
    point, interval, distance = nearest_intervals(np.array(points, int), starts, starts + lengths)
    for row, place in enumerate(points):
        gaps = [max(start - place, place - start - length, 0) for start, length in intervals]
        assert distance[row] == min(gaps)
        assert list(interval[point == row]) == [i for i, gap in enumerate(gaps) if gap == min(gaps)]


def test_bed_and_gtf_name_the_same_genes(registry, bed, tmp_path):
    (gtf := tmp_path / "genes.gtf.gz").write_bytes(gzip.compress(GTF.encode()))
    wanted = [
        ("1:49:A:G", "LEFT", 1),
        ("1:50:A:G", "LEFT", 0),
        ("1:99:A:G", "LEFT", 0),
        ("1:125:A:G", "LEFT,RIGHT", 26),
        ("1:200:A:G", "RIGHT", 0),
        ("2:900:A:G", "WIDE", 400),
        ("3:60:A:G", None, None),
    ]
    table = pip_table({row[0]: 0.1 for row in wanted}, locus=[f"on{row[0][0]}" for row in wanted])
    store(registry, "a", table, model="multi")
    for path in (bed, gtf):
        assert records(registry.pips("a", genes=path), "variant", "gene", "gene_distance") == wanted
    assert registry.pips("a", min_pip=0.5, genes=bed).empty

    store(registry, "old", {"1:50:A:G": 1.0}, build="GRCh37")
    with pytest.raises(RegistryError, match="is on GRCh38, but these results are on GRCh37"):
        registry.pips("old", genes=gtf)
    with pytest.raises(RegistryError, match="one build"):
        registry.loci(genes=bed)


def test_rsids_are_placed_by_other_analyses(registry, bed):
    store(registry, "bare", {"rs1": 0.5, "rs2": 0.3, "rs3": 0.2}, build=None)
    with pytest.warns(RegistryWarning, match="no gene is named"):
        registry.pips("bare", genes=bed)
    store(registry, "placed", pip_table({"1:60:A:G": 0.5, "1:200:A:G": 0.5}, rsid=["rs1", "rs2"]))
    store(registry, "rival", pip_table({"2:7:A:G": 1.0}, rsid="rs2"))
    found = registry.pips("bare", genes=bed)
    assert records(found, "variant", "gene") == [("rs1", "LEFT"), ("rs2", None), ("rs3", None)]


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("", "holds no genes"),
        ("chrom\tstart\tend\tname\n", "line 1: expected BED"),
        ("# genes\n1\t5\t9\tA\n1\t5\t9\n", "line 3: expected BED"),
        ("1\t9\t5\tA\n", "line 1: it ends before it starts"),
        ("1\tsim\tgene\t5\t9\t.\t+\t.\tnote\n", "line 1: expected GTF"),
    ],
)
def test_bad_gene_files_are_refused(tmp_path, text, problem):
    (path := tmp_path / "genes.txt").write_text(text)
    with pytest.raises(InputError, match=problem):
        read_genes(path)


def test_a_missing_gene_file_is_refused(labelled_db, tmp_path):
    done = cli("sets", "--genes", tmp_path / "absent.bed", db=labelled_db)
    assert done.exit_code == 1 and "absent.bed" in done.stderr


def gtf(header, contig="chr1"):
    return f'{header}\n{contig}\tsim\tgene\t900\t1100\t.\t+\t.\tgene_id "G1"; gene "AAA";\n'


@pytest.mark.parametrize(
    ("text", "build"),
    [
        (gtf("##description: annotation of the human genome (GRCh38), version 44"), "GRCh38"),
        (gtf("##description: the human genome (GRCh38), version 24, mapped to GRCh37"), "GRCh37"),
        (gtf("#gtf-version 2.2\n#!genome-build GRCh37.p13", "NC_000001.10"), "GRCh37"),
        (gtf("#gtf-version 2.2", "NC_000001.11"), "GRCh38"),
        ("track name=genes db=hg19\nchr1\t899\t1100\tAAA\n", "GRCh37"),
    ],
)
def test_genes_are_used_on_their_own_build_only(two_builds, tmp_path, text, build):
    (path := tmp_path / "genes.txt").write_text(text)
    assert list(two_builds.pips(build, genes=path).gene) == ["AAA"]
    (other,) = {"GRCh37", "GRCh38"} - {build}
    with pytest.raises(RegistryError, match=f"is on {build}, but these results are on {other}"):
        two_builds.pips(other, genes=path)


@pytest.fixture(scope="module")
def two_builds(locations):
    registry = Registry(locations.empty("duckdb"))
    for build in ("GRCh37", "GRCh38"):
        store(registry, build, {"1:1000:A:G": 1.0}, build=build)
    return registry


def test_refseq_accessions_are_chromosomes(tmp_path):
    contigs = ["NC_000009.11", "NC_000023.10", "NC_000024.9", "NC_012920.1"]
    (path := tmp_path / "genes.gtf").write_text("".join(gtf("", name) for name in contigs))
    assert set(read_genes(path).table["chrom"].to_pylist()) == {"9", "X", "Y", "MT"}


@pytest.mark.parametrize("command", ["loci", "compare", "variant", "overlaps"])
def test_a_list_keeps_either_and_hides_no_typo(labelled_db, command):
    def ask(**filters):
        return getattr(Registry(labelled_db), command)(*QUERIES[command], **filters)

    everything = {
        "trait": ["LDL", "hdl"],
        "locus": ["first", "2:1-200"],
        "ancestry": ["AFR", "EAS"],
        "study": ["Biobank", "Cohort"],
        "method": ["ABF", "FINEMAP"],
    }
    whole = ask()
    for name, known in everything.items():
        pd.testing.assert_frame_equal(ask(**{name: pd.Series(known)}), whole)
        with pytest.raises(NotFoundError, match="typo"):
            ask(**{name: [known[0], "typo"]})
        with pytest.raises(RegistryError, match="empty list"):
            ask(**{name: []})


def test_a_trait_that_only_other_analyses_have_is_pointed_out(registry):
    store(registry, "ldl", {"1:5:A:G": 1.0}, trait="LDL")
    store(registry, "hdl", {"1:5:A:G": 1.0}, trait="HDL")
    with pytest.warns(RegistryWarning, match="no results for HDL in ldl"):
        assert len(registry.loci("ldl", trait=["LDL", "HDL"])) == 1


@pytest.mark.parametrize(("build", "chrom"), [("GRCh38", "X"), ("ARS-UCD1.2", "23")])
def test_chromosome_23_is_x_in_humans_only(registry, tmp_path, build, chrom):
    store(registry, "a", {"23:100:A:G": 1.0}, build=build)
    (genes := tmp_path / "genes.bed").write_text("23\t0\t500\tAAA\n")
    wanted = [(f"{chrom}:100:A:G", "AAA")]
    assert records(registry.variant("23:100:A:G", genes=genes), "variant", "gene") == wanted
    assert records(registry.pips("a", locus="23:1-200", genes=genes), "variant", "gene") == wanted
