"""The checks and conversions that apply to every format."""

import math
from dataclasses import replace

import pandas as pd
import pyarrow as pa
import pytest

from registry import InputError, Registry, RegistryWarning
from registry.ingest.context import Context
from registry.ingest.prepare import prepare
from registry.model.records import Batch
from tests.helpers import pip_table, records, signal_table, store
from tests.shared_data import data_path

IDS = ["1:100:A:G", "1:200:C:T", "1:300:G:A"]


def prepared(*, model="multi", build="GRCh38", lift=None, digest="files", results=(), **tables):
    """One result, as a reader would give it."""
    batch = Batch.of(results={"locus": "x", "file": "in.tsv", **dict(results)}, **tables)
    batch = replace(batch, results=batch.results.append_column("source_digest", [[digest]]))
    return prepare(batch, Context(build=build, model=model, lift=lift))


def fit(*alphas, pip=None, signals=(), **tables):
    count = len(alphas)
    return prepared(
        results={"independent_effects": True, "pip_from": None if pip else "signals"},
        variants={"id": IDS, "pip": pip},
        signals={"number": list(range(1, count + 1)), **dict(signals)},
        signal_probabilities={
            "signal": [signal for signal in range(count) for _ in IDS],
            "variant": [0, 1, 2] * count,
            "probability": [value for alpha in alphas for value in alpha],
        },
        **tables,
    )


def values(table, *names):
    return [tuple(row.values()) for row in table.select(names).to_pylist()]


def test_a_locus_on_two_chromosomes_is_refused_with_the_likelier_columns():
    with pytest.raises(InputError, match=r"line 4: .* 1 and 7.*REGION.*LOCUS_NO, GENE.*LOCUS_NO"):
        prepared(
            results={"locus_column": "REGION", "likelier_columns": "LOCUS_NO\tGENE"},
            variants={"id": ["1:5:A:G", "rs1", "7:5:A:G"], "pip": 0.1, "line": [2, 3, 4]},
        )


@pytest.mark.parametrize(("chrom", "pos"), [("4", 7000), ("4", 7899), ("5", 7900)])
def test_an_id_must_agree_with_the_position_columns(chrom, pos):
    variants = {"id": ["4:7900_CT_C"], "pip": 0.5}
    prepared(variants={**variants, "chrom": "chr4", "pos": 7900})
    with pytest.raises(InputError, match=f"4:7900_CT_C spells another .* {chrom}:{pos}"):
        prepared(variants={**variants, "chrom": chrom, "pos": pos})


@pytest.mark.parametrize(
    "cell",
    ["rs71,rs72", "rs1; rs2", "rs1/rs2", "1:5:A:G 1:9:C:T", "V1,V2", "c(3, 4)", "['rs1', 'rs2']"],
)
def test_a_list_of_ids_is_no_variant(cell):
    with pytest.raises(InputError, match="list of IDs"):
        prepared(variants={"id": [cell], "pip": 0.5})


def test_ids_that_only_look_like_lists_are_variants():
    found = prepared(variants={"id": ["1:100:A:G,T", "HLA-DRB1*15:01", "chr1:1,000"], "pip": 0.1})
    assert len(found.candidate) == 3
    prepared(variants={"id": ["rs1;rs2"], "chrom": "1", "pos": 5, "ref": "A", "alt": "G"})


def test_a_null_row_is_the_signals_null_mass():
    found = prepared(
        model="single", variants={"id": ["rs41", "null", "rs42"], "pip": [0.018, 0.98, 0.002]}
    )
    assert values(found.candidate, "rs", "pip") == [(41, 0.018), (42, 0.002)]
    assert values(found.signal, "null_mass") == [(0.98,)]
    assert values(found.stored_set, "size", "reached") == [(2, False)]
    assert values(found.result, "members_only", "flags") == [(False, None)]


def test_a_null_row_leaves_signals_and_sets():
    found = prepared(
        results={"pip_from": "signals"},
        variants={"id": ["NULL", "rs1"]},
        signals={"number": [1]},
        signal_probabilities={"signal": 0, "variant": [0, 1], "probability": [0.3, 0.7]},
        reported_sets={"number": [1], "level": 0.95},
        reported_members={"set": 0, "variant": [0, 1]},
    )
    assert values(found.signal, "mass", "null_mass") == [(0.7, 0.3)]
    assert values(found.stored_set, "members") == [("rs1",), ("rs1",)]


def test_row_numbers_match_nothing_in_another_fit():
    def keys(ids, digest, **results):
        found = prepared(digest=digest, results=results, variants={"id": ids})
        return set(found.candidate["variant_key"].to_pylist())

    assert keys(["1", "3"], "eur").isdisjoint(keys(["1", "3"], "afr"))
    assert keys(["V1"], "eur", row_numbers=True).isdisjoint(keys(["V1"], "afr", row_numbers=True))
    assert keys(["V1", "3"], "eur") == keys(["V1", "3"], "afr")


@pytest.mark.parametrize(
    ("build", "chrom"),
    [("GRCh38", "X"), ("GRCh37.p13", "X"), ("hg17", "X"), ("ARS-UCD1.2", "23"), ("GRCg6a", "23")],
)
def test_chromosome_23_is_x_on_human_builds_only(build, chrom):
    for variants in ({"id": ["23:100:A:G"]}, {"chrom": ["23"], "pos": 100}):
        assert values(prepared(build=build, variants=variants).candidate, "chrom") == [(chrom,)]


A1_A2 = {"ref": "G", "alt": "A", "unordered_alleles": True}


@pytest.mark.parametrize(
    ("given", "stored"),
    [
        ({"id": "1:100:A:G", "effect_allele": "a"}, ("A", None, "G", -4, -0.2, 0.75)),
        ({"id": "1:100:A:G", "effect_allele": "G"}, ("A", None, "G", 4, 0.2, 0.25)),
        ({"id": "1:100:A:G", "effect_is_alt": True}, ("A", None, "G", 4, 0.2, 0.25)),
        ({"id": "1:100:A:G"}, ("A", None, None, 4, 0.2, 0.25)),
        ({"id": "1:100:A:G", **A1_A2}, ("A", None, None, 4, 0.2, 0.25)),
        ({"id": "1:100:A:G", **A1_A2, "effect_is_alt": True}, ("A", None, "G", -4, -0.2, 0.75)),
        ({"id": "1:100", **A1_A2, "effect_allele": "G"}, ("G", True, "A", -4, -0.2, 0.75)),
        ({"id": "rs1", "effect_allele": "T"}, (None, None, "T", 4, 0.2, 0.25)),
    ],
)
def test_an_effect_is_turned_whole_and_only_if_its_allele_is_known(given, stored):
    found = prepared(variants={**given, "z": [4.0], "beta": 0.2, "frequency": 0.25}).candidate
    names = ("ref", "unordered_alleles", "effect_allele", "z", "beta", "frequency")
    assert values(found, *names) == [stored]


def test_an_effect_allele_must_be_one_of_the_two():
    with pytest.raises(InputError, match="effect allele C is neither"):
        prepared(variants={"id": ["1:100:A:G"], "effect_allele": "C", "beta": 0.2})


def test_the_view_claims_no_reference_allele_that_is_unknown(registry):
    alleles = {"effect_allele": ["A", "T"], "other_allele": ["G", "C"], "beta": 0.2}
    store(registry, "a", pip_table({"1:100:A:G": 0.9, "1:200": 0.1}, **alleles))
    found = registry.sql("select * from pips order by pos")
    assert records(found, "variant", "ref", "effect_allele", "beta") == [
        ("1:100:A:G", "A", "G", -0.2),
        ("1:200:C:T", None, "T", 0.2),
    ]


def test_an_effect_allele_changes_strand_with_its_variant():
    def to_other_strand(old):
        swap = str.maketrans("ACGT", "TGCA")
        rows = old.to_pylist()
        moved = [r | {k: r[k] and r[k].translate(swap) for k in ("ref", "alt")} for r in rows]
        return pa.Table.from_pylist(moved, old.schema)

    variants = {"id": ["1:100:A:G", "1:200"], "effect_allele": "A", "beta": 0.2}
    found = prepared(variants=variants, lift=to_other_strand).candidate
    assert values(found, "alt", "effect_allele", "beta") == [("C", "C", -0.2), (None, "T", 0.2)]


def test_a_reported_set_must_reach_its_level_under_its_own_signal():
    def reporting(number, level, members):
        sets = {"number": [number], "level": level}
        members = {"set": 0, "variant": members}
        return fit([0.6, 0.36, 0.04], [0, 0, 1], reported_sets=sets, reported_members=members)

    reporting(1, 0.95, [0, 1])
    reporting(1, None, [0])
    for wrong, held in (((1, 0.95, [0]), "0.6"), ((2, 0.95, [0, 1]), "0"), ((2, None, [0]), "0")):
        with pytest.raises(InputError, match=f"holds {held} of the probability of signal"):
            reporting(*wrong)


def test_pips_must_agree_with_the_signals():
    alphas = [0.97, 0.03, 0], [0, 0.02, 0.98]
    assert values(fit(*alphas, pip=[0.97, 0.05, 0.98]).result, "flags") == [(None,)]
    with pytest.raises(InputError, match=r"1:300:G:A has PIP 0.05, but probability 0.98"):
        fit(*alphas, pip=[0.97, 0.98, 0.05])
    found = fit(*alphas, pip=[0.97, 0.03, 0])
    assert values(found.result, "flags") == [("pip_omits_signal",)]
    assert values(found.stored_set, "p_any", "expected_causal") == [(0.97, 0.97), (None, 0)]


def test_an_effect_that_may_be_inactive_is_scaled():
    found = fit([1, 0, 0], [0, 0.96, 0.04], signals={"active_probability": [None, 0.75]})
    assert values(found.signal, "mass", "null_mass") == [(1, None), (0.75, 0.25)]
    assert found.candidate["pip"].to_pylist() == pytest.approx([1, 0.72, 0.03])
    assert values(found.stored_set, "reached") == [(True,), (False,)]


def test_kept_pips_leave_out_discarded_effects():
    alphas = [0.6, 0.4, 1e-38], [0.1, 0.1, 0.8], [0, 1, 1e-40]
    found = fit(*alphas, signals={"discarded": [None, "impure", None]})
    assert found.candidate["pip"].to_pylist() == pytest.approx([0.64, 1, 0.8])
    assert found.candidate["pip_kept"].to_pylist() == [0.6, 1, pytest.approx(1.01e-38, abs=1e-50)]
    assert values(found.result, "pip_kept_sum", "pip_counts_discarded") == [(1.6, False)]
    assert values(fit([1, 0, 0], pip=[1, 0.5, 0.5]).result, "pip_counts_discarded") == [(True,)]


def test_a_variant_that_partial_signals_leave_out_has_no_kept_pip_of_0():
    found = prepared(
        variants={"id": IDS, "pip": [0.96, 0.03, 0.01]},
        signals={"number": [1]},
        signal_probabilities={"signal": 0, "variant": [0], "probability": 0.96},
    )
    assert found.candidate["pip_kept"].null_count == 3
    assert values(found.result, "pip_kept_sum") == [(None,)]


def test_a_repeated_signal_is_counted_once():
    found = fit([0.6, 0.4, 0], [0, 0, 1], [0.4, 0.6, 0])
    assert values(found.signal, "discarded") == [(None,), (None,), ("duplicate",)]
    assert found.candidate["pip"].to_pylist() == [0.6, 0.4, 1]
    assert values(found.result, "flags") == [("repeated_signal",)]


def test_a_repeated_reported_set_is_counted_once():
    found = prepared(
        variants={"id": IDS, "pip": [0.6, 0.4, 0]},
        reported_sets={"number": [1, 2, 1], "level": [0.95, 0.95, 0.99]},
        reported_members={"set": [0, 0, 1, 1, 2, 2], "variant": [0, 1] * 3},
    )
    assert values(found.stored_set, "usable") == [(True,), (False,), (True,)]


def windows(**second):
    shared = {"2:2900:C:T": 0.7, "2:2901:G:A": 0.3}
    first = signal_table({"2:1000:A:G": 0.0, **shared}, locus="w1", trait="t", z=8.0)
    later = signal_table({**shared, "2:2000:A:G": 0.0, "2:4000:A:G": 0.0}, locus="w2", trait="t")
    return pd.concat([first, later.assign(**{"z": 8.0, **second})])


def test_a_signal_in_two_windows_is_counted_in_the_one_that_it_is_central_to(registry):
    with pytest.warns(RegistryWarning, match="repeated_in_window"):
        store(registry, "a", windows())
    assert list(registry.sql("select locus from credible_sets").locus) == ["w2"]
    assert list(registry.summary("a").signals) == [1]
    assert sorted(registry.pips("a", min_pip=0.5).locus) == ["w1", "w2"]
    assert registry.check().empty


def test_a_window_that_is_added_later_is_the_repeat(registry):
    first, second = (rows for _, rows in windows().groupby("locus"))
    store(registry, "a", first)
    with pytest.warns(RegistryWarning, match="repeated_in_window at w2"):
        store(registry, "a", second, append=True)
    assert list(registry.sql("select locus from credible_sets").locus) == ["w1"]
    assert registry.check(doubts=True).empty
    store(registry, "a", signal_table({"2:1000:A:G": 1.0}, locus="w1", trait="t"), update=True)
    assert "left out as a repeat" in registry.check(doubts=True).problem.item()


@pytest.mark.parametrize("difference", [{"trait": "other"}, {"z": 5.0}])
def test_a_signal_of_other_data_is_no_repeat(registry, difference):
    store(registry, "a", windows(**difference))
    assert len(registry.sql("select * from credible_sets")) == 2


def test_the_bayes_factor_of_a_single_signal_is_the_weighted_mean():
    def log10_bf(weights, pip=None):
        shares = [weight * math.exp(log) for weight, log in zip(weights, (6, 2, 0, 0), strict=True)]
        pip = pip or [share / sum(shares) for share in shares]
        variants = {"id": list("ABCD"), "log_bf": [6.0, 2, 0, 0], "weight": weights, "pip": pip}
        return prepared(model="single", variants=variants).signal["log10_bf"][0].as_py()

    assert log10_bf([1, 1, 1, 1]) == pytest.approx(2.0137, abs=1e-4)
    assert log10_bf([0, 2, 1, 1]) == pytest.approx(math.log10((2 * math.exp(2) + 2) / 4))
    assert log10_bf([1, 1, 1, 1], pip=[0.25] * 4) is None


def test_values_for_each_ancestry_are_turned_like_any_other():
    found = prepared(
        variants={"id": IDS[::-1], "pip": 0.3},
        ancestry_variants={
            "variant": [2, 2, 0],
            "population": [2, 1, 1],
            "effect_allele": ["A", "G", "A"],
            "beta": 0.5,
            "frequency": 0.25,
        },
        ancestry_signals={
            "number": 1,
            "ancestry": ["EUR", "EUR,AFR"],
            "measure": "sharing",
            "probability": [0.1, 0.9],
        },
    )
    names = ("ordinal", "population", "effect_allele", "beta", "frequency")
    assert values(found.ancestry_variant, *names) == [
        (0, 1, "G", 0.5, 0.25),
        (0, 2, "G", -0.5, 0.75),
        (2, 1, "A", 0.5, 0.25),
    ]
    assert values(found.ancestry_signal, "population", "ancestry") == [(1, "EUR"), (2, "EUR,AFR")]


def test_values_for_each_ancestry_outlast_an_export_and_go_with_a_purge(registry, tmp_path):
    store(registry, "a", data_path("tools/susiex"), ancestry="EUR,AFR")
    registry.relabel("a", ancestry="EAS,AMR", reason="mislabelled")
    registry.export(tmp_path / "export")
    (other := Registry(tmp_path / "other.duckdb")).copy(tmp_path / "export")
    for view, order in (("ancestry_variants", "pos"), ("ancestry_signals", "signal")):
        query = f"select * from {view} order by {order}, population"
        assert set(registry.sql(query).in_ancestry) == {"EAS", "AMR"}
        assert other.sql(query).to_csv() == registry.sql(query).to_csv()
    assert other.check().empty
    registry.withdraw("a", reason="consent")
    registry.purge("a")
    assert registry.sql("select * from ancestry_variant").empty
    assert registry.sql("select * from ancestry_signal").empty


def test_a_result_without_variants_keeps_the_region_that_its_files_state():
    region = {"chrom": "chr3", "start_pos": 5, "end_pos": 9, "status": "no_signal"}
    assert values(prepared(results=region).result, *region) == [("3", 5, 9, "no_signal")]
