"""Each kind of file gives each variant its right value, in commands and in SQL."""

import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

from registry import RegistryError, RegistryWarning
from tests.helpers import cli, records, signal_table, store
from tests.shared_data import unavailable

VEP_HEADER = """##~ENSEMBL~VARIANT~EFFECT~PREDICTOR
    #Uploaded_variation Location Allele Gene Feature Consequence Extra
"""
VCF_HEADER = """##fileformat=VCFv4.2
    ##INFO=<ID={},Number=.,Type=String,Description="{}">
    #CHROM POS ID REF ALT QUAL FILTER INFO
"""


def evenly(registry, *ids, name="a", **options):
    store(registry, name, dict.fromkeys(ids, 1 / len(ids)), **options)


def shown(registry, spec, *columns, analysis="a"):
    rows = records(registry.pips(analysis, annotation=spec), "variant", *(columns or [spec]))
    return {variant: values if columns else values[0] for variant, *values in rows}


def test_regions_agree_with_bedtools(registry, tmp_path):
    if not shutil.which("bedtools"):
        unavailable("bedtools is not installed")
    random = np.random.default_rng(0)
    starts = random.integers(0, 200_000, 60)
    ends = starts + random.choice([1, 30, 500, 20_000], 60, p=[0.3, 0.3, 0.3, 0.1])
    regions = pd.DataFrame({"chrom": random.choice(["chr1", "chr2"], 60), "s": starts, "e": ends})
    regions.assign(name=[f"r{n}" for n in range(60)]).sort_values(["chrom", "s"]).to_csv(
        bed := tmp_path / "regions.bed", sep="\t", header=False, index=False
    )
    pos = np.unique([*starts, *(starts + 1), *ends, *(ends + 1), 8191, 8192, 8193])
    (points := tmp_path / "points.bed").write_text("".join(f"chr1\t{p - 1}\t{p}\n" for p in pos))
    mapped = subprocess.check_output(
        ["bedtools", "map", "-a", points, "-b", bed, "-c", "4", "-o", "distinct"], text=True
    )
    truth = [
        (f"1:{end}:A:G", None if names == "." else names, names != ".")
        for _, _, end, names in map(str.split, mapped.splitlines())
    ]
    registry.annotate(bed, name="enh", build="hg38")
    evenly(registry, *(variant for variant, *_ in truth))
    assert records(registry.pips("a", annotation="enh"), "variant", "enh", "in_enh") == truth
    viewed = registry.sql("select variant, value, annotated from variant_annotations")
    assert sorted(records(viewed, *viewed.columns)) == sorted(truth)


def test_peaks_and_scores(registry, annotate):
    evenly(registry, "1:100:A:G", "1:150:A:G", "1:900:A:G")
    peaks = "track~name=x\nchr1 99 200 . 10 . 2.5 -1 -1 5\nchr1 149 160 . 70 . 1.5 -1 -1 5"
    annotate("peak", peaks)
    annotate("signal", peaks, value="signal")
    annotate("plain", peaks, value="none")
    annotate("graph", "1 99 100 0.25")
    rows = registry.pips("a", annotation=["peak", "signal", "plain", "graph", "peak>20", "peak>0"])
    assert list(rows["peak>0"]) == [True, True, False]
    assert records(rows, "peak", "signal", "plain", "graph", "peak>20") == [
        (10, 2.5, True, 0.25, False),
        (70, 2.5, True, None, True),
        (None, None, False, None, False),
    ]


def test_alleles_match_as_those_of_analyses_do(registry, annotate):
    expected = {
        "1:100:G:A": 1,  # an SNV in the other order
        "1:100:G:T": None,  # another allele
        "1:200:AT:A": None,  # a deletion is not the insertion
        "1:300:C:T": 3,  # the table has both orders
        "1:400:A:G": 5,  # the analysis has both orders
        "1:400:G:A": None,
        "1:500": 6,
        "1:600": None,  # two alleles that disagree
        "1:700:A:G": None,
    }
    evenly(registry, *expected)
    table = "100 A G 1;200 A AT 2;300 C T 3;300 T C 4;400 A G 5;500 A C 6;600 A C 7;600 A G 8"
    annotate("x", "chr pos ref alt score\nchr1 " + table.replace(";", "\nchr1 "))
    assert shown(registry, "x") == expected
    assert dict(records(registry.sql("select * from variant_annotations"), "variant", "score")) == (
        expected
    )


def test_a_deletion_never_gets_the_value_of_another_analysiss_insertion(registry, annotate):
    unordered = {"chrom": ["1"], "pos": [5], "allele1": ["AT"], "allele2": ["A"], "pip": [1.0]}
    store(registry, "unordered", pd.DataFrame(unordered))
    evenly(registry, "1:5:AT:A")
    annotate("x", "variant score\n1:5:A:AT 7")
    assert list(shown(registry, "x", analysis="unordered").values()) == [7]
    members = registry.sets(members=True, annotation="x")
    assert ("a", None) in records(members, "analysis", "x")


def test_rsids_are_placed_by_other_analyses(registry, annotate):
    evenly(registry, "rs1", "rs2", "rs3")
    evenly(registry, "1:100:A:G", "1:200:A:G", name="bare")
    known = pd.DataFrame({"variant": ["1:100:A:G", "1:200:A:G"], "rsid": ["rs1", "rs2"]})
    store(registry, "both", known.assign(pip=0.5))
    annotate("enh", "1 99 100")
    annotate("by_rsid", "rsid class\nrs1 =cmd\nrs3 b\nrs3 a")
    annotate("by_site", "variant score\n1:200:A:G 2.5")
    assert shown(registry, "enh") == {"rs1": True, "rs2": False, "rs3": None}
    assert shown(registry, "by_rsid") == {"rs1": "=cmd", "rs2": None, "rs3": "a,b"}
    assert shown(registry, "by_site") == {"rs1": None, "rs2": 2.5, "rs3": None}
    assert shown(registry, "by_rsid", analysis="bare") == {"1:100:A:G": "=cmd", "1:200:A:G": None}


def test_an_unlisted_variant_is_unknown_unless_the_table_is_complete(registry, annotate):
    evenly(registry, "1:1:A:G", "1:2:A:G", "1:3:A:G")
    annotate("listed", "1:1:A:G")
    annotate("whole", "1:1:A:G", complete=True)
    registry.annotate(
        pd.DataFrame({"variant": ["1:1:A:G", "1:2:A:G"], "x": [True, False]}),
        name="marked",
        build="GRCh38",
    )
    rows = registry.pips("a", annotation=["listed", "whole", "marked", "whole=no"])
    assert records(rows, "listed", "whole", "marked", "whole=no") == [
        (True, True, True, False),
        (None, False, False, True),
        (None, False, None, True),
    ]


def test_yes_among_other_texts_is_a_text(registry, annotate):
    evenly(registry, "1:1:A:G", "1:2:A:G", "1:3:A:G")
    annotate("x", "variant tested\n1:1:A:G yes\n1:2:A:G no\n1:3:A:G maybe")
    assert list(shown(registry, "x=yes").values()) == [True, False, False]
    assert list(shown(registry, "x=true").values()) == [True, False, True]


CONSEQUENCES = {
    "1:100:A:G": ["missense_variant", "TWO"],
    "1:100:A:T": ["synonymous_variant", "ONE"],
    "1:200:CTT:C": ["frameshift_variant", "ONE"],
    "1:200:CT:C": [None, None],
    "1:300:G:GAC": ["intron_variant", "ENSG3"],
    "1:400:T:C": ["intergenic_variant", None],
}
VEP = """rs1 1:100 G ENSG1 T1 intron_variant SYMBOL=ONE
    rs1 1:100 T ENSG1 T1 synonymous_variant IMPACT=LOW;SYMBOL=ONE
    1_201_TT/- 1:201-202 - ENSG1 T1 splice_region_variant,frameshift_variant SYMBOL=ONE
    chr1_300_G_GAC 1:300-301 AC ENSG3 T3 intron_variant -
    1_400_T/C 1:400 C - - intergenic_variant -
    rs1 1:100 G ENSG2 T2 splice_region_variant,missense_variant SYMBOL=TWO"""
EFFECTS = """1 100 rs1 A G,T . . AC=1;KEY=G|intron_variant|ONE|E1,T|synonymous_variant|ONE|E1,\
G|splice_region_variant&missense_variant|TWO|E2
    1 200 . CTTT CT,CTTTT . . KEY={}|frameshift_variant|ONE|E1,{}|stop_gained|ONE|E1
    1 300 . G GAC . . KEY={}|intron_variant||ENSG3
    1 350 . G A . . .
    1 400 . T C . . KEY=C|intergenic_variant||"""


@pytest.mark.parametrize(
    "text",
    [
        VEP_HEADER + VEP,
        VCF_HEADER.format("CSQ", "From~VEP.~Format:~Allele|Consequence|SYMBOL|Gene")
        + EFFECTS.format("T", "TTTT", "AC").replace("KEY", "CSQ"),
        VCF_HEADER.format(
            "ANN", "Functional~annotations:~'Allele~|~Annotation~|~Gene_Name~|~Gene_ID'"
        )
        + EFFECTS.format("CT", "CTTTT", "GAC").replace("KEY", "ANN"),
    ],
    ids=["table", "CSQ", "ANN"],
)
def test_the_most_severe_consequence_is_kept_with_its_gene(registry, annotate, text):
    evenly(registry, *CONSEQUENCES)
    annotate("vep", text)
    assert shown(registry, "vep", "vep", "vep_gene") == CONSEQUENCES


def test_a_signals_probability_counts_variants_outside_its_set(registry, annotate):
    first = {"1:100:A:G": 0.93, "1:100:A:T": 0.04, "1:200:CTT:C": 0.02, "1:999:A:G": 0.01}
    store(registry, "a", signal_table(first, {"1:400:T:C": 1.0}))
    store(registry, "one", first)
    annotate("vep", VEP_HEADER + VEP)
    annotate("cadd", "variant phred\n1:100:A:G 30\n1:100:A:T 10")
    with pytest.warns(RegistryWarning, match="alter a protein"):
        rows = registry.sets(annotation=["vep", "vep=missense", "cadd"])
    assert list(rows.vep) == pytest.approx([0.95, 0, 0.95])
    assert list(rows["vep=missense"]) == pytest.approx([0.93, 0, 0.93])
    assert list(rows.vep_unknown) == pytest.approx([0.01, 0, 0.01])
    assert rows.vep_by_value[0].startswith("missense_variant 0.93; synonymous_variant 0.04")
    assert rows.cadd_mean[0] == pytest.approx((0.93 * 30 + 0.04 * 10) / 0.97)
    assert list(registry.sets("a", members=True, annotation="cadd").cadd[:2]) == [30, 10]
    assert set(registry.variant("1:100:A:G", annotation="vep").vep) == {"missense_variant"}
    assert 30 in list(registry.shifts("a", "one", annotation="cadd").cadd)
    with pytest.raises(RegistryError, match="Did you mean 'missense_variant'"):
        registry.pips("a", annotation="vep=misense_variant")


GENES = {
    "genes.gtf": '1 x gene 500000 510000 . + . gene_id~"E1";~gene_name~"APOE";',
    "genes.gff3": "##sequence-region~1~1~9\n" * 250 + "1 x chromosome 1 9000000 . . . ID=1\n"
    "1 x gene 500000 510000 . + . ID=gene:E1;Name=APOE\n1 x mRNA 1 9 . + . ID=t;Name=APOE-1",
    "genes.bed": "chr1 499999 510000 APOE",
}


@pytest.mark.parametrize("file", GENES)
def test_stored_genes_name_loci_and_need_no_file(registry, annotate, db, file):
    evenly(registry, "1:399999:A:G", "1:400000:A:G", "1:505000:A:G", "1:610001:A:G")
    annotate("gencode", GENES[file], file, as_genes=file.endswith("bed"))
    with pytest.warns(RegistryWarning, match="100 kb on each side: 1:400000-610000"):
        rows = registry.pips("a", locus="apoe")
    assert records(rows, "pos", "gene", "gene_distance") == [
        (400000, "APOE", 100000),
        (505000, "APOE", 0),
    ]
    done = cli("pips", "a", "--locus", "APOE+0kb", "--annotation", "gencode", db=db, columns=200)
    assert done.stdout.count("1:") == 1
    assert "gencode" in done.stdout


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("#note\n1 5 9\n1 x 9", "line 3: start is 'x'"),
        ("1 5 9\n1 9 5", "line 2: the region ends at 5"),
        ("1 5 5", "line 1: the region holds no base"),
        ("1 5 9999999999", "line 1: the position is above"),
        ("track~db=hg19\n1 5 9", "it is on GRCh37, not GRCh38"),
        ("rsid score\nrs1 1.5\nrs2 2\nrs1 3", "line 4: line 2 gives this variant another value"),
        ("rsid score\nrs1 1.5\nrs2 2\nrs3 high", "line 4: score is 'high'"),
        ("rsid score\nrs1 1.5\nV7 2", "line 3: the row names no variant"),
        ("rsid a b\nrs1 1 2", "a, b could each hold the values"),
        ("rsid score", "it lists no variants"),
        (VEP_HEADER + "rs1 nowhere G - - intron_variant -", "line 3: the Location is 'nowhere'"),
        (VCF_HEADER.format("AC", "count") + "1 5 . A G . . .", "describes no CSQ or ANN"),
        ("some other words", "expected BED"),
    ],
)
@pytest.mark.parametrize("engine", ["duckdb"])
def test_bad_input_names_its_line_and_stores_nothing(registry, annotate, text, problem):
    with pytest.raises(RegistryError, match=problem):
        annotate("x", text)
    assert registry.history().empty


def test_another_build_is_refused(registry, annotate):
    evenly(registry, "1:100:A:G", build="GRCh37")
    annotate("enh", "1 99 100")
    with pytest.raises(RegistryError, match="enh is on GRCh38, but a is on GRCh37"):
        registry.pips("a", annotation="enh")
    assert registry.sql("select * from variant_annotations").empty
