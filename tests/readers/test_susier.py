import math

import numpy as np
import pytest
import rdata

from registry.errors import InputError
from registry.phrases import parameters_in
from tests.readers.reading import expected, read_one, reported_sets, rows, written
from tests.shared_data import data_path


def special(name):
    return data_path(f"study/susie_special/{name}")


def fit(**parts):
    alpha = np.array([[0.97, 0.02, 0.01], [0.96, 0.03, 0.01], [0.0, 0.4, 0.6], [1 / 3] * 3])
    return {"alpha": alpha, "V": np.array([0.1, 0.1, 0.1, 0.0]), **parts}


def saved(folder, value):
    rdata.write_rds(folder / "chr1.rds", value)
    return folder / "chr1.rds"


def test_every_fit_of_the_study_equals_what_r_reads_from_it():
    names = ("susie_pip.tsv.gz", "susie_cs_stored.tsv", "susie_effects.tsv")
    tables = [expected(name) for name in names]
    fits = expected("susie_fits.tsv")
    assert len(fits) == 49
    for one in fits:
        pips, sets, effects = ([row for row in t if row["fit"] == one["fit"]] for t in tables)
        path = data_path(f"study/{one['file']}")
        variants = None if one["has_names"] == "1" else path.with_suffix(".variants.txt")
        batch = read_one(path, object_name=one["object"] or None, variants=variants)
        assert rows(batch.variants, "id", "pip") == [(r["variant"], float(r["pip"])) for r in pips]
        assert reported_sets(batch) == {
            int(r["effect"]): set(r["members"].split(",")) for r in sets
        }
        assert rows(batch.results, "status", "prior") == [
            ("ok" if sets else "no_signal", f"susie:L={one['n_effects']}")
        ]
        used = {int(r["effect"]): float(r["lbf"]) for r in effects if float(r["V"]) > 1e-9}
        found = {n: bf * math.log(10) for n, bf in rows(batch.signals, "number", "log10_bf")}
        assert found == pytest.approx(used)
        signals = rows(batch.signals, "number", "purity", "discarded")
        assert {n: purity for n, purity, why in signals if why is None} == {
            int(r["effect"]): float(r["min_abs_corr"]) for r in sets
        }


@pytest.mark.parametrize(
    ("name", "reasons"),
    [
        ("duplicate_effects.locus06.EUR.rds", [None, "duplicate", "duplicate"]),
        ("impure_first.locus02.EUR.rds", ["impure", None, None]),
        ("null_in_set.locus04.EUR.rds", ["null", "null"]),
    ],
)
def test_discarded_effects_say_why(name, reasons):
    assert read_one(special(name)).signals["discarded"].to_pylist() == reasons


def test_the_null_column_is_mass_and_not_a_variant():
    batch = read_one(special("null_in_set.locus04.EUR.rds"))
    listed = np.reshape(batch.signal_probabilities["probability"], (2, 392)).sum(axis=1)
    assert listed + batch.signals["null_mass"] == pytest.approx([1, 1])
    assert max(listed) < 0.6
    assert "weight" not in batch.variants.column_names


def test_prior_weights_are_kept():
    weights = read_one(special("prior_weights.locus02.EUR.rds")).variants["weight"].to_pylist()
    assert (weights.count(0), sum(weights)) == (20, pytest.approx(1))


def test_signal_numbers_are_susiers_own():
    eur, eas = (
        read_one(data_path(f"samples/susier/gen-3anc/{name}.rds"), ancestry=name)
        for name in ("EUR", "EAS")
    )
    assert reported_sets(eur) == {1: {"rs1886340"}, 2: {"rs10914958"}}
    assert reported_sets(eas) == {2: {"rs1886340"}, 1: {"rs10914958"}}
    coverage = eur.reported_members["probability"].to_pylist()
    assert coverage == pytest.approx([0.998456, 0.956981], abs=1e-6)
    assert eur.results["locus"].to_pylist() == ["gen-3anc"]


def test_unnamed_fits_share_no_variant():
    first, second = (
        read_one(data_path(f"samples/susier/gen-3anc/{name}.rds"))
        for name in ("EUR_null_weight_unnamed", "no_signal")
    )
    assert len(first.variants) == len(second.variants) == 109
    assert set(first.variants["id"].to_pylist()).isdisjoint(second.variants["id"].to_pylist())
    assert parameters_in(first.notes[0]) == ("variants",)


def test_a_variant_list_of_another_length_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"lists 2 variants, but the fit .* has 359"):
        read_one(special("no_names.locus02.EUR.rds"), variants=written(tmp_path, "a\nb\n"))


def test_fits_of_ancestries_do_not_become_loci():
    path = special("list_of_fits.locus06.ALL.rds")
    with pytest.raises(
        InputError, match=r"\(EUR, AFR, EAS\) are named like ancestries.*object='EUR'"
    ):
        read_one(path)
    with pytest.raises(InputError, match="Did you mean 'AFR'"):
        read_one(path, object_name="afr")
    assert read_one(path, object_name="*").results["locus"].to_pylist() == ["EUR", "AFR", "EAS"]


def test_lists_name_their_loci(tmp_path):
    wider = {"alpha": np.array([[0.7, 0.1, 0.1, 0.1]]), "V": np.array([0.1])}

    def loci(value, name=None):
        return read_one(saved(tmp_path, value), object_name=name).results["locus"].to_pylist()

    assert loci({"APOE": fit(), "LDLR": wider, "note": "x"}) == ["APOE", "LDLR"]
    assert loci({"APOE": fit(), "LDLR": wider}, "LDLR") == ["LDLR"]
    assert loci([fit(), wider]) == ["chr1.1", "chr1.2"]
    assert loci({"fit": fit(), "n": 5}) == ["chr1"]
    nested = {"APOE": {"EUR": fit(), "AFR": fit()}, "LDLR": {"EUR": wider, "AFR": wider}}
    assert loci(nested, "EUR") == ["APOE", "LDLR"]
    assert loci(nested, "LDLR$AFR") == ["LDLR"]
    assert loci({"flat": fit(), "informed": fit()}, "informed") == ["chr1"]
    with pytest.raises(InputError, match="cover the same variants"):
        loci({"flat": fit(), "informed": fit()})


def test_a_fit_with_no_sets_keeps_its_distinct_effects(tmp_path):
    batch = read_one(saved(tmp_path, fit(converged=np.array([False]))))
    assert rows(batch.signals, "number", "discarded") == [(1, None), (2, "duplicate"), (3, None)]
    assert batch.variants["pip"].to_pylist() == pytest.approx([0.9988, 0.42964, 0.60796])
    assert batch.results["status"].to_pylist() == ["not_converged"]
    assert "purity is unknown" in batch.notes[-1]


def test_r_files_without_a_sound_fit_are_refused(tmp_path):
    with pytest.raises(InputError, match="do not agree"):
        read_one(saved(tmp_path, fit(pip=np.array([0.5]))))
    whole = data_path("study/susie/locus01.EUR.rds").read_bytes()
    with pytest.raises(InputError, match="cut off"):
        read_one(written(tmp_path, whole[:-500], "cut.rds"))


def test_fits_of_one_name_are_not_lost(tmp_path):
    rdata.write_rds(tmp_path / "two.rds", {"APOE": fit(), "APOF": fit()}, compression=None)
    content = (tmp_path / "two.rds").read_bytes().replace(b"APOF", b"APOE")
    with pytest.raises(InputError, match="several elements of one name"):
        read_one(written(tmp_path, content, "two.rds"))
