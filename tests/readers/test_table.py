import math
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from registry.errors import InputError
from registry.readers.files.source import Source
from tests.readers.reading import read_all, read_one, reported_sets, rows, written
from tests.shared_data import data_path


def test_pips_fall_into_results_by_locus_and_trait(tmp_path):
    content = "locus trait variant pip\nx LDL A 0.5\ny LDL A 1\nx HDL A 0.2\nx LDL B 0.4\n"
    batch = read_one(written(tmp_path, content))
    assert rows(batch.results, "locus", "trait") == [("x", "LDL"), ("y", "LDL"), ("x", "HDL")]
    assert rows(batch.variants, "result", "line", "pip") == [
        (0, 2, 0.5),
        (0, 5, 0.4),
        (1, 3, 1),
        (2, 4, 0.2),
    ]
    assert batch.labels.model is None


def test_parquet_and_frames_read_like_text(tmp_path):
    frame = pa.table(
        {"SNP": [7, 351], "Region": pa.array(["x", "x"]).dictionary_encode(), "PIP": [1, 0]}
    )
    pq.write_table(frame, tmp_path / "t.parquet")
    for source in (tmp_path / "t.parquet", Source(Path("DataFrame"), frame)):
        batch = read_one(source)
        assert rows(batch.variants, "id", "pip") == [("7", 1.0), ("351", 0.0)]
        assert batch.results["locus"].to_pylist() == ["x"]


def test_signals_keep_their_numbers(tmp_path):
    content = "signal variant probability\nL3 A 0.6\nL1 A 0.1\nL3 B 0.4\n"
    batch = read_one(written(tmp_path, content))
    assert batch.signals["number"].to_pylist() == [3, 1]
    found = rows(batch.signal_probabilities, "signal", "variant", "probability")
    assert found == [(0, 0, 0.6), (1, 1, 0.1), (0, 2, 0.4)]
    assert rows(batch.results, "pip_from", "independent_effects") == [("signals", True)]


def test_configurations_name_variants_within_their_locus(tmp_path):
    content = 'locus,configuration,prob\nx,"A, B",0.7\nx,NULL,0.1\ny,B,1\nx,{B},0.2\n'
    batch = read_one(written(tmp_path, content))
    assert rows(batch.variants, "result", "id") == [(0, "A"), (0, "B"), (1, "B")]
    found = rows(batch.configurations, "members", "probability")
    assert found == [([0, 1], 0.7), ([], 0.1), ([1], 0.2), ([2], 1)]


def test_a_frame_may_hold_configurations_as_lists():
    frame = pa.table({"configuration": [["A", "B"], []], "log10_bf": [942.0, 0.0]})
    batch = read_one(Source(Path("DataFrame"), frame))
    assert rows(batch.configurations, "members", "log10_bf") == [([0, 1], 942), ([], 0)]


def test_a_wide_table_gives_an_analysis_per_column():
    path = data_path("samples/tables/causaldb-three-tools/GR018_total_credible_set.txt")
    batches = read_all(path, columns={"pip": "PAINTOR,CAVIARBF,FINEMAP"})
    assert [(b.part, *rows(b.variants, "id", "pos", "pip")[0]) for b in batches] == [
        ("PAINTOR", "rs11591147", 55505647, 0.946675),
        ("CAVIARBF", "rs11591147", 55505647, 0.9511994),
        ("FINEMAP", "rs11591147", 55505647, 0.950832),
    ]
    assert {(len(b.results), len(b.variants)) for b in batches} == {(30, 60)}


def test_a_column_splits_rows_into_analyses():
    path = data_path("samples/tables/bbj-finngen-ukbb-high-pip/STable_high_pip_pairs.tsv.gz")
    batches = read_all(path, columns={"analysis": "cohort"})
    assert {b.part: len(b.variants) for b in batches} == {"UKBB": 3847, "BBJ": 476, "FG": 342}
    assert sum(b.variants["pip"].to_pylist().count(1) for b in batches) == 1361
    wide = read_all(path, columns={"analysis": "cohort", "pip": "susie.pip,finemap.pip"})
    for tool, missing in (("susie", 119), ("finemap", 519)):
        assert (
            sum(len(b.variants) for b in wide if b.part.endswith(f".{tool}.pip")) == 4665 - missing
        )


@pytest.mark.parametrize(
    ("labels", "sets"),
    [
        (["1", "3", "-1"], {1: {"A"}, 3: {"B"}}),
        (["0", "0", "NA"], None),
        (["0", "1", "-1"], {0: {"A"}, 1: {"B"}}),
        (["L1,L2", "L2", ""], {1: {"A"}, 2: {"A", "B"}}),
        (["1", "\N{MINUS SIGN}1", "Not in CS"], {1: {"A"}}),
        (["TRUE", "TRUE", "FALSE"], {None: {"A", "B"}}),
    ],
)
def test_set_membership(tmp_path, labels, sets):
    lines = [f"{variant}\t0.3\t{label}\n" for variant, label in zip("ABC", labels, strict=True)]
    path = written(tmp_path, "".join(["variant\tpip\tgroup\n", *lines]))
    batch = read_one(path, columns={"set": "group"})
    assert (reported_sets(batch) if len(batch.reported_sets) else None) == sets


def test_bayes_factors_give_pips_under_a_single_causal_variant(tmp_path):
    path = written(tmp_path, "MarkerName lnBF\nA 2005\nA 2005\nB 2003\nC 2000\nD 2000\nE NA\n")
    batch = read_one(path, model="single")
    pips = batch.variants["pip"].to_pylist()
    assert pips == pytest.approx([0.8705, 0.8705, 0.1178, 0.0059, 0.0059], abs=5e-5)
    assert "1 rows have no lnBF" in batch.notes[0]
    with pytest.raises(InputError, match="model='single'"):
        read_one(path, model="multi")
    with pytest.raises(InputError, match="lists 4 of 100 candidates"):
        read_one(path, model="single", candidates=100)
    tens = read_one(
        written(tmp_path, "id b\nA 1\nB 0\n"), model="single", columns={"log10_bf": "b"}
    )
    assert rows(tens.variants, "pip", "log_bf")[0] == pytest.approx((10 / 11, math.log(10)))


@pytest.mark.parametrize(
    ("header", "stated"),
    [
        ("ref alt", {"ref": "A", "alt": "G", "effect_is_alt": True}),
        ("EA NEA", {"ref": "G", "alt": "A", "unordered_alleles": True, "effect_allele": "A"}),
        ("A1 A2", {"ref": "G", "alt": "A", "unordered_alleles": True, "effect_allele": "A"}),
        ("a0 a1", {"ref": "A", "alt": "G", "unordered_alleles": True, "effect_allele": "G"}),
        (
            "ALLELE0 ALLELE1",
            {"ref": "A", "alt": "G", "unordered_alleles": True, "effect_allele": "G"},
        ),
        ("allele1 allele2", {"ref": "A", "alt": "G", "unordered_alleles": True}),
        ("reference_allele other_allele", {"ref": "G", "alt": "A", "unordered_alleles": True}),
        ("ref effect_allele", {"ref": "A", "alt": "G", "effect_allele": "G"}),
        ("effect_allele minor", {"effect_allele": "A"}),
    ],
)
def test_alleles_claim_only_what_their_columns_say(tmp_path, header, stated):
    variants = read_one(written(tmp_path, f"SNP {header} beta pip\nrs2 A G 0.2 1\n")).variants
    (row,) = variants.drop_columns(["result", "line", "id", "pip"]).to_pylist()
    assert row == {**stated, "beta": 0.2}


@pytest.mark.parametrize(
    ("content", "columns", "message"),
    [
        ("SNP PIP prob\nA 1 1\n", {}, r"PIP \(1\) and prob \(1\) could each be the pip"),
        ("SNP MarkerName PIP\nA B 1\n", {}, "could each be the variant"),
        ("signal variant pip\n1 A 1\n", {}, "'set': 'signal'"),
        ("SNP PPA\nA 1\n", {"pip": "PPB"}, "no header has PPB"),
        ("SNP PPA\nA 1\n", {"variant": "SNP", "pip": "PPB"}, "Did you mean 'PPA'"),
        ("SNP PPA\nA 1\n", {"snp": "SNP"}, "Did you mean 'variant'"),
        ("name PPA\nA 1\n", {"pip": "PPA"}, "no column names the variants"),
        ("variant pip\nA 1\nB NA\n", {}, "line 3: pip is 'NA'"),
        ("variant,pip\nA,1\n,0.5\n", {}, "line 3: the variant is empty"),
        ("configuration\tprobability\nA,,B\t1\n", {}, "line 2: .* empty member"),
    ],
)
def test_doubtful_tables_are_refused(tmp_path, content, columns, message):
    with pytest.raises(InputError, match=message):
        read_all(written(tmp_path, content), columns=columns)
