"""CAVIAR, MsCAVIAR, PIPSORT and PAINTOR."""

import shutil
from collections import Counter

import pytest
from pytest import approx

from registry.errors import InputError
from registry.model.records import Labels
from tests.readers.tool_files import parts, pips, read, result, sample, sets, sizes, top, write

TWO_COLUMNS = "SNP_ID Prob_in_pCausalSet\n"


def test_caviar_2015_has_shares_and_no_pip():
    post = sample("caviar/2015-headerless/test_post")
    lines = post.read_text().splitlines()
    # Its sum of 3 is that of one run written three times, not of marginal PIPs.
    assert lines == lines[:50] * 3
    assert sum(float(line.split()[1]) for line in lines) == approx(3.000005, abs=1e-6)
    batch = read(post)
    assert (len(batch.variants), pips(batch), sizes(batch)) == (50, {}, [5])
    assert top(sets(batch)[0]["members"]) == ("rs3809630", 0.332901)


def test_caviar_pip_is_the_third_column():
    batch = read(sample("caviar/gen-t2d/ukb_hist"))
    assert len(pips(batch)) == 42
    assert top(pips(batch)) == ("10:114754784", 0.592493)
    assert sum(pips(batch).values()) == approx(2.022058, abs=1e-6)
    (only,) = sets(batch)
    assert (len(only["members"]), only.get("number"), only["level"]) == (20, None, None)
    assert batch.labels == Labels(method="CAVIAR", model="multi")
    # The counts in _hist have that mean.
    assert batch.notes == ()


@pytest.mark.parametrize(("ancestry", "size"), [("EUR", 5), ("AFR", 2), ("EAS", 2)])
def test_caviar_by_ancestry(ancestry, size):
    batch = read(sample(f"caviar/gen-3anc/{ancestry}_set"), labels=Labels(ancestry=ancestry))
    assert (len(pips(batch)), sizes(batch), result(batch)["locus"]) == (109, [size], "gen-3anc")


def test_caviar_counts_prove_one_causal_variant_or_another_run(tmp_path):
    post = write(tmp_path / "x_post", "SNP_ID Prob_in_pCausalSet Causal_Post._Prob.\nA 1 0.9")
    write(tmp_path / "x_hist", "0.1 0.9")
    assert read(post).labels.model == "single"
    write(tmp_path / "x_hist", "0 0 1")
    assert "one run" in read(post).notes[0]


def test_caviar_cut_at_a_line_end_is_refused(tmp_path):
    lines = sample("caviar/gen-t2d/ukb_post").read_text().splitlines()
    with pytest.raises(InputError, match=r"ukb_post.*cut off"):
        read(write(tmp_path / "ukb_post", "\n".join(lines[:10])))


@pytest.mark.parametrize(("content", "problem"), [("rs1", "line 1: rs1 is not in"), ("", "empty")])
def test_caviar_set_must_fit_the_run(tmp_path, content, problem):
    post = shutil.copy(sample("caviar/gen-t2d/ukb_post"), tmp_path / "ukb_post")
    write(tmp_path / "ukb_set", content)
    with pytest.raises(InputError, match=f"ukb_set.*{problem}"):
        read(post)


def test_mscaviar_gives_a_set_and_no_pip():
    batch = read(sample("mscaviar/gen-3anc/joint_post.txt"))
    assert (len(batch.variants), pips(batch)) == (109, {})
    assert result(batch).get("pip_definition") is None
    assert sets(batch)[0]["members"] == {"rs10914958": 0.5, "rs1886340": 0.5}
    assert batch.labels.method == "MsCAVIAR"


def test_mscaviar_without_its_set_has_nothing_to_store(tmp_path):
    with pytest.raises(InputError, match="_set file"):
        read(write(tmp_path / "x_post.txt", TWO_COLUMNS + "A 0.5\nB 0.5"))


def test_values_short_of_one_could_be_pipsort_or_a_cut_mscaviar(tmp_path):
    post = write(tmp_path / "x_post.txt", TWO_COLUMNS + "A 0.5\nB 0.1")
    with pytest.raises(InputError, match="mscaviar and pipsort"):
        read(post)
    assert pips(read(post, "pipsort")) == {"A": 0.5, "B": 0.1}


def test_pipsort_gives_a_part_per_study():
    studies = parts(sample("pipsort/two-studies/expected_nocausal.txt"))
    assert {part: b.ancestry_index for part, b in studies.items()} == {"study0": 0, "study1": 1}
    values = [pips(batch) for batch in studies.values()]
    assert [len(one) for one in values] == [222, 219]
    assert [sum(one.values()) for one in values] == approx([2, 0.453348], abs=1e-6)
    assert top(values[1]) == ("rs35674644", 0.23324)
    assert [sizes(batch) for batch in studies.values()] == [[2], [2]]


def test_pipsort_may_sum_to_one_and_have_no_set(tmp_path):
    post = write(tmp_path / "x_study0_post.txt", TWO_COLUMNS + "A 0.4\nB 0.3\nC 0.3")
    write(tmp_path / "x_study0_set.txt", "")
    batch = read(post)
    assert (pips(batch)["A"], sets(batch), result(batch)["locus"]) == (0.4, [], "x")


def test_paintor_keeps_repeated_ids_at_their_positions():
    batch = read(sample("paintor/v21-three-pops/Locus.1.results"))
    rows = batch.variants.to_pylist()
    assert len({(row["chrom"], row["pos"]) for row in rows}) == len(rows) == 135
    assert sum(n - 1 for n in Counter(row["id"] for row in rows).values()) == 7
    assert max((row["pip"], row["id"]) for row in rows) == (0.697021, "rs117")
    assert sum(row["pip"] for row in rows) == approx(1.167654, abs=1e-6)
    assert (rows[0]["chrom"], result(batch)["locus"], sets(batch)) == ("chr1", "Locus.1", [])


def test_paintor_z_of_several_traits_is_not_stored():
    batch = read(sample("paintor/v3-lipids/chr4.3473139.rs6831256.post.filt.300"))
    assert (len(batch.variants), top(pips(batch))) == (300, ("rs6831256", 0.96602))
    assert sum(pips(batch).values()) == approx(3.118488, abs=1e-6)
    assert "z" not in batch.variants.column_names
    assert batch.labels.ancestry is None


def test_paintor_columns_can_be_named(tmp_path):
    path = write(tmp_path / "x.results", "name score Posterior_Prob\nA NA 0.7\nB 2.5 0.3")
    with pytest.raises(InputError, match="name the variants"):
        read(path)
    batch = read(path, columns={"variant": "name", "z": "score"})
    assert (pips(batch), batch.variants["z"].to_pylist()) == ({"A": 0.7, "B": 0.3}, [None, 2.5])
