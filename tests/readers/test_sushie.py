import shutil

import numpy as np
import pytest

from registry.errors import InputError
from tests.readers.reading import expected, read_all, read_one, reported_sets, rows, written
from tests.shared_data import data_path

THREE = "EUR,AFR,EAS"


def copies(folder, *kinds, run="study/sushie/locus02.sushie", end="tsv"):
    names = [data_path(f"{run}.{kind}.{end}") for kind in kinds]
    return [folder / shutil.copy(path, folder) for path in names]


def kept_sets(locus):
    return {
        int(row["effect"]): set(row["members"].split(","))
        for row in expected("sushie_cs.tsv.gz")
        if (row["locus"], row["requested_coverage"], row["kept"]) == (locus, "0.95", "1")
    }


def test_every_run_of_the_study_has_sushies_sets_and_pips():
    batches = read_all(*sorted(data_path("study/sushie").iterdir()), ancestry=THREE)
    assert [b.results["locus"][0].as_py() for b in batches] == [
        f"locus{n:02}" for n in range(1, 13)
    ]
    for batch in batches:
        (result,) = batch.results.to_pylist()
        assert reported_sets(batch) == kept_sets(result["locus"])
        assert (result["prior"], result.get("trait")) == ("susie:L=5", None)
        alpha = np.reshape(batch.signal_probabilities["probability"], (5, -1))
        assert batch.variants["pip"].to_pylist() == pytest.approx(1 - np.prod(1 - alpha, axis=0))
        assert result["pip_counts_discarded"]
    assert batches[3].results["status"].to_pylist() == ["no_signal"]


def test_the_joint_sample():
    batch = read_one(data_path("samples/sushie/gen-3anc/run.sushie.corr.tsv"))
    assert sum(batch.variants["pip"].to_pylist()) == pytest.approx(9.609893)
    assert reported_sets(batch) == {1: {"rs1886340"}, 2: {"rs10914958"}}
    assert rows(batch.signals, "discarded", "offset_bf")[1:3] == [(None, True), ("impure", True)]
    variant = rows(batch.variants, "id", "pos", "ref", "alt", "unordered_alleles")[72]
    assert variant == ("rs1886340", 35069285, "G", "A", True)


@pytest.mark.parametrize(
    ("kinds", "signals", "members_only"),
    [
        (["alphas"], 5, False),
        (["weights", "cs"], 2, False),
        (["weights", "corr"], 0, False),
        (["cs"], 2, True),
    ],
)
def test_any_useful_subset_gives_the_same_sets(tmp_path, kinds, signals, members_only):
    whole = read_one(data_path("study/sushie/locus02.sushie.cs.tsv"))
    batch = read_one(copies(tmp_path, *kinds)[-1])
    assert reported_sets(batch) == kept_sets("locus02")
    assert set(rows(batch.variants, "id", "pip")) <= set(rows(whole.variants, "id", "pip"))
    assert len(batch.signals) == signals
    assert rows(batch.results, "members_only", "candidates") == [
        (members_only, len(whole.variants))
    ]
    assert "weight" not in batch.variants.column_names


@pytest.mark.parametrize("kinds", [["cs"], ["weights"], ["cs", "weights"]])
def test_no_set_is_no_signal(tmp_path, kinds):
    batch = read_one(*copies(tmp_path, *kinds, run="study/sushie/locus04.sushie"))
    assert rows(batch.results, "locus", "status") == [("locus04", "no_signal")]


@pytest.mark.parametrize("kinds", [["alphas"], ["weights"], ["cs"], ["cs", "weights"]])
def test_meta_output_is_one_analysis_per_ancestry(tmp_path, kinds):
    files = copies(tmp_path, *kinds, run="study/sushie_meta/locus10.meta", end="tsv.gz")
    batches = read_all(*files, ancestry=THREE)
    assert [(b.part, b.ancestry_index) for b in batches] == [("EUR", 0), ("AFR", 1), ("EAS", 2)]
    pips = [dict(rows(b.variants, "id", "pip"))["chr10_32767623_T_C"] for b in batches[:2]]
    assert pips == [0.9976752702920135, 0.9794828994412142]
    assert [len(b.reported_members) for b in batches] == [1, 20, 2]
    with pytest.raises(InputError, match="3 ancestries, but `ancestry` names 2"):
        read_all(*files, ancestry="EUR,AFR")


@pytest.mark.parametrize("kind", ["alphas", "weights"])
def test_a_file_cut_at_a_line_end_is_refused(tmp_path, kind):
    (path,) = copies(tmp_path, kind)
    lines = path.read_text().splitlines(keepends=True)
    path.unlink()
    with pytest.raises(InputError, match="line 100: it lists 99 variants, but n_snps"):
        read_one(written(tmp_path, "".join(lines[:100]), path.name))


def test_corr_alone_is_refused(tmp_path):
    with pytest.raises(InputError, match="holds no variants"):
        read_one(*copies(tmp_path, "corr"))


def test_a_real_trait_is_kept(tmp_path):
    content = data_path("study/sushie/locus02.sushie.cs.tsv").read_text().replace("locus02", "LDL")
    batch = read_one(written(tmp_path, content, "APOB.sushie.cs.tsv"))
    assert rows(batch.results, "locus", "trait") == [("APOB", "LDL")]


def test_a_glob_may_include_the_log(tmp_path):
    log = written(tmp_path, "[INFO] Starting log...\n", "locus02.log")
    batch = read_one(log, *copies(tmp_path, "cs", "weights"))
    assert reported_sets(batch) == kept_sets("locus02")
