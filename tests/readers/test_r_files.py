"""R files of any content, and the tools whose results are R or Python objects."""

import gzip
import math
import pickle
import random
from types import SimpleNamespace

import numpy as np
import pytest
from pytest import approx

from registry import InputError
from registry.readers.files import r_values
from registry.readers.files.r_objects import nothing_to_read, r_tables
from registry.readers.files.source import Source
from tests.helpers import records
from tests.readers.reading import read_all, read_one, reported_sets, rows, written
from tests.readers.tool_files import pips, result, sample, sets, signals, simulated

SETS = {1: {"1:20000:A:G", "1:21000:A:G"}, 2: {"1:5000:A:G"}}
VARIANTS = simulated("r/variants.txt")


def read(name, **options):
    return read_one(simulated(f"r/{name}"), **options)


def test_a_fit_is_read_among_models_closures_environments_and_s4_objects():
    assert reported_sets(read("workspace.RData")) == SETS


def test_named_parts_are_read_by_their_names():
    plain, shuffled = read("susier.rds"), read("sorted_pip.rds")
    assert shuffled.variants == plain.variants
    assert shuffled.signal_probabilities == plain.signal_probabilities


def test_a_column_of_ancestries_does_not_make_loci():
    with pytest.raises(InputError, match="named like ancestries"):
        read("fits_by_ancestry.rds")
    assert result(read("fits_by_ancestry.rds", object_name="AFR", ancestry="AFR"))["locus"] == "A"


def test_data_frames_and_lists_of_sets_are_tables():
    source = Source(simulated("r/tables.rds"))
    assert {name: table.to_pydict() for name, table in r_tables(source).items()} == {
        "frame": {
            "row_names": ["a", "b", "c"],
            "SNP": ["rs2", "rs1", None],
            "PIP": [0.9, 0.1, None],
            "n": [1, None, 3],
            "pos": ["100000", None, "12"],
            "genes": [["X"], ["Y", "Z"], []],
        },
        "sets": {"set": ["L1", "L1", "L2"], "variant": ["rs1", "rs2", "rs3"]},
        "pips": {"set": ["L1", "L1"], "variant": ["rs1", "rs2"], "pip": [0.6, 0.4]},
    }
    assert list(r_tables(source, "sets")) == ["sets"]
    assert "It holds frame, sets, pips" in str(nothing_to_read(source))


@pytest.mark.parametrize(
    ("name", "problem"),
    [
        ("raw_vector.rds", "save the results alone"),
        ("mesusie_unreadable.rds", r"R6 object.*mget\(ls\(fit\), fit\)"),
        ("long_sequence.rds", "more memory than is available"),
    ],
)
def test_what_cannot_be_opened_is_refused_with_a_way_out(name, problem, monkeypatch):
    monkeypatch.setattr(r_values, "available_memory", lambda: 2**32)
    with pytest.raises(InputError, match=problem):
        read(name)


@pytest.mark.parametrize("element", [bytes(8), b"\0\4\0\x09\0\0\0\0"], ids=["numbers", "strings"])
def test_a_small_file_that_unpacks_past_the_memory_is_refused(tmp_path, monkeypatch, element):
    # Strings need far more memory than their bytes, so more is still too little for them.
    monkeypatch.setattr(r_values, "available_memory", lambda: 2**29 if any(element) else 2**27)
    start = gzip.decompress(simulated("r/susier.rds").read_bytes())[:23]
    path = written(tmp_path, gzip.compress(start + element * 2**22, 1), "large.rds")
    with pytest.raises(InputError, match="more memory than is available"):
        read_one(path)


@pytest.mark.parametrize(
    "name", ["susier.rds", "mesusie_list.rds", "carma.rds", "pecotmr_older.rds"]
)
def test_damage_is_refused_or_read_but_never_a_crash(tmp_path, name):
    whole, chance = gzip.decompress(simulated(f"r/{name}").read_bytes()), random.Random(1)
    refused = 0
    for _ in range(40):
        damaged = bytearray(whole)
        damaged[chance.randrange(len(whole))] = chance.randrange(256)
        try:
            read_all(written(tmp_path, bytes(damaged), "damaged.rds"))
        except InputError as error:
            refused += "damaged.rds" in str(error)
    assert refused


def test_older_pecotmr_lists_go_by_gene_and_context():
    liver, brain = read_all(simulated("r/pecotmr_older.rds"))
    assert (liver.part, brain.part, result(liver)["trait"]) == ("liver", "brain", "ENSG01")
    assert (result(brain)["status"], len(brain.variants)) == ("no_signal", 30)
    assert {row["number"]: set(row["members"]) for row in sets(liver, 0.95)} == {
        2: SETS[1],
        3: SETS[2],
    }
    assert [(row["number"], len(row["members"])) for row in sets(liver, 0.5)] == [(2, 1), (3, 1)]
    first, second = (row["members"] for row in signals(read("susier.rds"))[:2])
    assert {row["number"]: row["members"] for row in signals(liver)} == {2: first, 3: second}


def test_current_pecotmr_objects_give_marginal_effects():
    batch = read("pecotmr_current.rds", object_name="ENSG02")
    assert (batch.part, result(batch)["trait"]) == ("liver", "ENSG02")
    found = rows(batch.variants, "id", "effect_allele", "beta", "neg_log10_p")
    assert [row for row in found if row[1]] == [
        ("1:5000:A:G", "G", 0.6, 20),
        ("1:20000:A:G", "A", -0.5, 20),
    ]


def test_the_public_pecotmr_sample():
    first, second = read_all(sample("pecotmr/fine_mapping.rds"))
    assert (first.part, second.part) == ("context1", "context2")
    assert rows(first.results, "trait", "locus", "status", "prior") == [
        ("ENSG00000283047", "chr22:9939388-11961338", "no_signal", "susie:L=5")
    ]
    found = rows(first.variants, "id", "effect_allele", "pip", "beta", "frequency")[1]
    assert found[:2] == ("chr22:10416111:A:T", "T")
    assert found[2:] == approx((0.02007356, -0.06714571, 0.8265306))


@pytest.mark.parametrize("name", ["mesusie.rds", "mesusie_list.rds"])
def test_mesusie_is_summed_over_combinations_of_ancestries(name):
    batch, plain = read(name, variants=VARIANTS, ancestry="AFR,EUR"), read("susier.rds")
    assert reported_sets(batch) == SETS
    assert result(batch)["pip_definition"].startswith("largest")
    # It was made from susieR's fit, by dealing each variant's evidence out to the combinations.
    for table, column in (
        ("signal_probabilities", "probability"),
        ("signal_probabilities", "log_bf"),
        ("signals", "log10_bf"),
    ):
        found, expected = (one.tables()[table][column].to_pylist() for one in (batch, plain))
        assert found == approx(expected, abs=1e-6)
    assert rows(batch.ancestry_signals, "number", "ancestry", "probability")[3:6] == [
        (2, "EUR", approx(0.8)),
        (2, "AFR", approx(0.05)),
        (2, "EUR,AFR", approx(0.15)),
    ]
    assert rows(batch.ancestry_variants, "variant", "ancestry", "pip")[14] == (
        4,
        "EUR,AFR",
        approx(0.15, abs=1e-3),
    )


def test_a_bare_mesusie_list_takes_the_users_ancestries():
    folder = simulated("cases/mesusie-fit")
    batch = read_one(folder / "in.rds", variants=folder / "variants.txt", ancestry="EUR,EAS")
    assert [len(members) for members in reported_sets(batch).values()] == [2]
    assert batch.ancestry_signals["ancestry"].to_pylist()[:3] == ["EUR", "EAS", "EUR,EAS"]
    with pytest.raises(InputError, match="2 populations"):
        read_one(folder / "in.rds", ancestry="EUR")


def test_xmap_counts_every_effect_in_its_pips_and_only_sharp_ones_as_signals():
    batch = read("xmap.rds", variants=VARIANTS)
    assert [row["discarded"] for row in signals(batch)] == [None, None, "null"]
    for variant, pip in pips(batch).items():
        assert pip == approx(1 - math.prod(1 - row["members"][variant] for row in signals(batch)))
    assert result(batch)["flags"] == "purity_unknown"
    assert result(read("xmap.rds"))["flags"] == "purity_unknown,row_numbers"


def test_carmas_loci_share_one_list_of_variants(tmp_path):
    batch = read("carma.rds", variants=written(tmp_path, "a\nb\nc\nd\ne\nf\n"))
    assert batch.results["locus"].to_pylist() == ["carma.1", "carma.2"]
    assert pips(batch) == {"a": 0.001, "b": 0.6, "c": 0.399, "d": 0.2, "e": 0.1, "f": 0}
    assert [(row["members"], row.get("level")) for row in sets(batch)] == [
        ({"b": 0.6, "c": 0.399}, None)
    ]
    assert "1 variant(s) of carma.2 for outliers" in batch.notes[0]
    with pytest.raises(InputError, match=r"lists 3 variants, but the fits .* together have 6"):
        read("carma.rds", variants=written(tmp_path, "a\nb\nc\n"))


def test_multisusies_object(file_registry):
    alpha = np.array([[0.4, 0.3, 0.3], [0.01, 0.98, 0.01], [1 / 3] * 3], np.float32)
    fit = SimpleNamespace(
        alpha=alpha,
        V=np.array([[0.1, 0, 0], [0.1, 0.2, 0]]),
        lbf=np.log([2, 1000, 1]),
        pip=1 - (1 - alpha[0]) * (1 - alpha[1]),
        sets=[[np.arange(3), np.array([1]), []], [0.1, 1, np.nan], None, [False, True, False]],
        converged=True,
        variant_ids=["rs1", "rs2", "rs3"],
    )
    registry = file_registry
    registry.import_results(fit, analysis="a", ancestry="EUR,AFR", locus="l")
    assert records(registry.sets(), "signal", "members", "purity") == [(2, ["rs2"], 1)]
    assert list(registry.sql("select * from signals where signal = 2").log10_bf) == approx([3])
    assert list(registry.pips("a").pip) == approx([0.406, 0.986, 0.307])


def test_a_pickle_is_never_opened(tmp_path):
    path = written(tmp_path, pickle.dumps({"class": "MultiSuSiE.susiepy_ss"}), "fit.pkl")
    with pytest.raises(InputError, match=r"pickle.*load it in Python"):
        read_one(path)
