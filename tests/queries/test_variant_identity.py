import itertools

import pandas as pd
import pyarrow as pa
import pytest
import sqlalchemy as sa
from hypothesis import given, settings
from hypothesis import strategies as st

from registry import InputError, NotFoundError, Registry, RegistryError, RegistryWarning
from registry.model.identity import names, variant_keys
from registry.store.expressions import variant_name
from registry.store.opening import open_registry
from registry.store.schema import candidate
from tests.helpers import pip_table, records, store
from tests.shared_data import data_path

ANCHOR = {"1:900:C:T": 0.0}


def multi(registry, name, pips, **columns):
    store(registry, name, pip_table(pips, **columns), model="multi")


def matched(registry, a="a", b="b"):
    found = registry.shifts(a, b).dropna(subset=["pip_a", "pip_b"])
    return sorted(records(found, "variant", "pip_a", "pip_b"))


def test_stored_keys_never_change():
    """Registries hold these numbers, so computing others would part old analyses from new."""
    variants = pa.table(
        {
            "kind": [0, 0, 0, 1, 2, 3, 4],
            "chrom": ["1", "X", "2", None, "1", "2", None],
            "pos": [100, 5, 100, None, 100, 100, None],
            "ref": ["A", "T", "T", None, None, "TGA", None],
            "alt": ["G", "C", "TGA", None, None, "T", None],
            "rs": [None, None, None, 429358, None, None, None],
            "label": [None] * 6 + ["V1"],
        }
    )
    keys, swapped = variant_keys(variants, "GRCh38", lambda rows: pa.array(["locus"]))
    assert keys.tolist() == [
        0x103010000006402,
        0x103170000000505,
        -1373185979857177870,
        429358,
        0x103010000006400,
        -5154680596360009040,
        -2789092554853429368,
    ]
    assert swapped.tolist() == [False, True, False, False, False, False, False]
    assert names(variants).to_pylist()[2:] == [
        "2:100:T:TGA",
        "rs429358",
        "1:100",
        "2:100:TGA:T",
        "V1",
    ]


ALLELES = st.sampled_from(["A", "C", "TGA", "<DEL>"])
NAMED_VARIANTS = st.fixed_dictionaries(
    {
        "chrom": st.sampled_from(["1", "X", "GL000192.1"]),
        "pos": st.integers(1, 2**31 - 1),
        "rs": st.integers(1, 10**12),
        "label": st.text("aV1:_ %'", min_size=1),
    }
).flatmap(
    # Only full variants and unordered indels have alleles.
    lambda place: st.builds(
        lambda kind, ref, alt: (
            {**place, "kind": kind}
            | ({"ref": ref, "alt": alt} if kind in (0, 3) else {"ref": None, "alt": None})
        ),
        st.integers(0, 4),
        ALLELES,
        ALLELES,
    )
)


@settings(max_examples=15)
@given(st.lists(NAMED_VARIANTS, min_size=1, max_size=12))
def test_arrays_and_sql_spell_a_variant_alike(db, variants):
    def as_row(place, variant):
        cells = (
            sa.cast(v, candidate.c[name].type).label(name) for name, v in sorted(variant.items())
        )
        return sa.select(sa.literal(place).label("place"), *cells)

    rows = sa.union_all(*itertools.starmap(as_row, enumerate(variants))).subquery()
    with open_registry(db) as database:
        stored = database.table(sa.select(rows, variant_name(rows).label("name")).order_by("place"))
    assert names(stored).to_pylist() == stored["name"].to_pylist()


def test_spellings_of_one_variant_meet_and_are_kept_as_written(registry):
    spellings = [
        "23_500_A_G",
        "chrX:500:A:G",
        "x-500-a-g",
        "chrX_500_G_A",
        "chrX_500_A_G_b38",
        "X:500_A/G",
    ]
    for index, spelling in enumerate(spellings):
        multi(registry, f"s{index}", {"X:900:C:T": 0.0, spelling: 0.5})
        multi(registry, f"alone{index}", {spelling: 0.5})
    found = registry.variant("23:500:g:a")
    assert list(found.as_written) == [spelling for spelling in spellings for _ in range(2)]
    assert set(found.variant) == {"X:500:A:G", "X:500:G:A"}
    assert (
        registry.sql("select count(distinct variant_key) as n from pips where pos = 500").n[0] == 1
    )


def test_another_build_is_another_variant(registry):
    store(registry, "a", {"23_500_A_G": 1.0})
    store(registry, "b", {"chrX:500:A:G": 1.0}, build="GRCh37")
    assert registry.sql("select count(distinct variant_key) as n from pips").n[0] == 2
    with pytest.raises(InputError, match="genome build"):
        store(registry, "c", {"chrX:500:A:G": 1.0}, build=None)


def test_an_snv_in_both_orders_is_kept_twice_and_matched_by_order(registry):
    with pytest.warns(RegistryWarning, match="likely_duplicate"):
        store(registry, "a", {"1:100:A:G": 0.40, "1:100:G:A": 0.55, "1:300:C:T": 0.05})
    store(registry, "b", {"1:100:G:A": 0.9, "1:300:T:C": 0.1})
    assert list(registry.pips("a").pip) == [0.40, 0.55, 0.05]
    assert matched(registry) == [("1:100:G:A", 0.55, 0.9), ("1:300:C:T", 0.05, 0.1)]
    (row,) = registry.compare("a", "b").itertuples()
    assert (row.candidates_shared, list(row.shared), list(row.only_a)) == (
        2,
        ["1:100:G:A"],
        ["1:100:A:G"],
    )


def test_a_swapped_indel_is_another_variant(registry):
    multi(registry, "a", {**ANCHOR, "1:100:T:TGA": 0.9})
    multi(registry, "b", {**ANCHOR, "1:100:TGA:T": 0.1})
    assert records(registry.shifts("a", "b"), "variant", "pip_shift", "status_a", "status_b") == [
        ("1:100:T:TGA", None, "analysed", "not_analysed"),
        ("1:100:TGA:T", None, "not_analysed", "analysed"),
    ]
    assert list(registry.variant("1:100:T:TGA").query("status == 'analysed'").analysis) == ["a"]


def test_position_alone_is_never_the_key(registry):
    certain = {"3:100:C:T": 1.0, "3:100:C:CAT": 1.0, "3:120:T:A": 1.0}
    multi(registry, "a", certain)
    assert registry.loci().pip_sum[0] == len(registry.pips("a")) == 3
    with pytest.raises(InputError, match="sum to 3"):
        store(registry, "b", certain)


@pytest.mark.parametrize("order", list(itertools.permutations(range(3)))[::2])
def test_an_alias_links_analyses_whatever_the_order_of_imports(registry, order):
    imports = [
        ("a", {"rs1": 0.7, "rs2": 0.3}, {}),
        ("b", {"1:100:G:A": 0.6, "1:200:C:T": 0.4}, {}),
        ("bridge", {"1:100:A:G": 0.5, "1:200:C:T": 0.5}, {"rsid": ["rs1", "rs2"]}),
    ]
    for name, pips, columns in (imports[index] for index in order):
        store(registry, name, pip_table(pips, **columns))
    assert matched(registry) == [("rs1", 0.7, 0.6), ("rs2", 0.3, 0.4)]
    assert records(registry.compare("a", "b"), "jaccard", "size_ratio_shared", "differs") == [
        (1, 1, None)
    ]
    for spelling in ("RS1", "chr1_100_A_G", "1:100"):
        assert sorted(records(registry.variant(spelling), "analysis", "pip")) == [
            ("a", 0.7),
            ("b", 0.6),
            ("bridge", 0.5),
        ]


def test_an_alias_goes_with_the_version_that_brought_it(registry):
    store(registry, "a", {"rs1": 1.0})
    store(registry, "b", {"1:100:A:G": 1.0})
    store(registry, "bridge", pip_table({"1:100:A:G": 1.0}, rsid="rs1"))
    assert len(matched(registry)) == 1
    store(registry, "bridge", {"1:100:A:G": 1.0}, replace=True)
    with pytest.raises(RegistryError, match="no variant in common"):
        matched(registry)


def test_an_ambiguous_alias_links_nothing_but_cannot_part_two_that_agree(registry):
    multi(registry, "a", {**ANCHOR, "rs1": 0.7})
    multi(registry, "b", {**ANCHOR, "1:100:A:G": 0.6})
    multi(registry, "named", {"1:100:A:G": 0.5}, rsid="rs1")
    multi(registry, "rival", {"1:100:A:T": 0.5}, rsid="rs1")
    assert matched(registry) == []
    assert matched(registry, "a", "named") == [("rs1", 0.7, 0.5)]


def test_a_bare_position_matches_only_where_it_holds_one_variant(registry):
    multi(registry, "a", {"1:100": 0.7, "chr1.200": 0.2})
    multi(registry, "b", {"1:100:A:G": 0.6, "1:200:C:T": 0.3, "1:200:C:CA": 0.1})
    assert matched(registry) == [("1:100", 0.7, 0.6)]


def test_two_rsids_of_one_result_never_become_one_variant(registry):
    multi(registry, "a", {**ANCHOR, "rs1": 0.7, "rs2": 0.2})
    both = pd.DataFrame(
        {
            "variant": ["1:100:A:G"] * 2 + [*ANCHOR],
            "rsid": ["rs1", "rs2", None],
            "pip": [0.6, 0.6, 0],
        }
    )
    store(registry, "b", both, model="multi")
    multi(registry, "c", {"rs2": 0.1})
    assert matched(registry) == []
    assert matched(registry, "c", "b") == [("rs2", 0.1, 0.6)]
    assert sorted(registry.sql("select rsid from aliases").rsid) == ["rs1", "rs2"]


def test_other_ids_hold_only_within_their_locus(registry):
    store(registry, "a", pip_table({"007": 0.6, "NA": 0.4}, locus="x"))
    store(registry, "b", pip_table({"007": 0.5, "7": 0.5}, locus="x"))
    store(registry, "c", pip_table({"007": 1.0}, locus="y"))
    assert matched(registry) == [("007", 0.6, 0.5)]
    with pytest.raises(RegistryError, match="same `locus`"):
        registry.compare("a", "c")
    with pytest.raises(NotFoundError, match="rs5"):
        registry.variant("rs5")


def test_dummy_coordinates_do_not_merge_variants(registry):
    store(registry, "a", pip_table([0.5, 0.3, 0.2], chrom="1", pos=1, ref="A", alt="C"), build=None)
    assert list(registry.pips("a").variant) == ["V1", "V2", "V3"]


def test_a_variants_file_gives_coordinates_to_bare_ids(registry, tmp_path):
    bim = tmp_path / "panel.bim"
    bim.write_text("1\trs1\t0\t100\tG\tA\n1\tAffx-2\t0\t200\tT\tC\n1\trs9\t0\t900\tT\tC\n")
    store(registry, "a", {"rs1": 0.5, "Affx-2": 0.3, "rs3": 0.2}, variants=bim)
    assert records(
        registry.sql("select * from pips order by pip desc"), "variant", "rsid", "as_written"
    ) == [
        ("1:100:A:G", "rs1", "rs1"),
        ("1:200:C:T", None, "Affx-2"),
        ("rs3", "rs3", "rs3"),
    ]
    assert registry.loci()["flags"][0] == "many_unmatched"


def test_a_chain_lifts_both_strands_and_keeps_what_it_cannot_map(registry, tmp_path):
    chain = tmp_path / "old_to_new.chain"
    chain.write_text(
        "chain 1 chr1 1000 + 0 200 chr1 9000 + 5000 5200 1\n200\n\n"
        "chain 1 chr1 1000 + 300 400 chr1 9000 - 0 100 2\n100\n\n"
    )
    store(registry, "a", {"1:100:A:G": 0.5, "1:301:A:G": 0.3, "1:250:C:T": 0.2}, chain=chain)
    store(registry, "b", {"1:5100:A:G": 0.6, "1:9000:T:C": 0.4, "1:250:C:T": 0.0})
    assert matched(registry) == [("1:5100:A:G", 0.5, 0.6), ("1:9000:T:C", 0.3, 0.4)]
    assert list(registry.sets("a").members[0]) == ["1:5100:A:G", "1:9000:T:C", "unmapped:1:250:C:T"]
    assert records(registry.variant("1:100:A:G"), "analysis", "variant")[0] == ("a", "1:5100:A:G")


def test_one_locus_by_six_tools_sits_in_one_registry(db):
    registry, samples = Registry(db), data_path("samples")
    for name, files, ancestry in (
        ("credtools", "credtools/gen-3anc-multisusie", "EUR,AFR,EAS"),
        ("susier", "susier/gen-3anc/AFR.rds", "AFR"),
        ("susiex", "susiex/gen-3anc/AFR.snp", "AFR"),
        ("dap", "dap/gen-3anc/AFR.dap", "AFR"),
        ("caviar", "caviar/gen-3anc/AFR_post", "AFR"),
        ("sushie", "sushie/gen-3anc/run.sushie.cs.tsv", "EUR,AFR,EAS"),
    ):
        registry.import_results(samples / files, analysis=name, ancestry=ancestry, build="GRCh37")
    found = registry.variant("rs1886340")
    assert sorted(found.analysis) == ["caviar", "credtools", "dap", "sushie", "susier", "susiex"]
    assert found.pip.min() > 0.99
    assert found.in_set.all()
    pairs = registry.compare("susier", "sushie", "susiex", "dap", "caviar", "credtools")
    for _, own in pairs[pairs.match.isin(["matched", "locus_wide"])].groupby("analysis_b"):
        assert sorted(itertools.chain(*own.shared)) == ["rs10914958", "rs1886340"]
    assert pairs[pairs.match.isin(["matched", "locus_wide"])].analysis_b.nunique() == 5
