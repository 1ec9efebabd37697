"""Every file and option of an import is used, or the import says why not."""

import gzip
import shutil
import struct
import zlib

import pandas as pd
import pytest

from registry.errors import InputError, RegistryWarning
from tests.helpers import pip_table, records, store
from tests.importing.advice import second_attempt, stored_pips, table
from tests.shared_data import COMMITTED

PIPS = ("locus|variant|pip", "x|rs1|0.9", "x|rs2|0.1")
FINEMAP = (
    "index|rsid|chromosome|position|allele1|allele2|maf|beta|se|z|prob|log10bf|"
    "mean|sd|mean_incl|sd_incl"
)


@pytest.fixture
def engine():
    return "duckdb"


def fits(folder, *names):
    for name in names:
        shutil.copyfile(COMMITTED / "study/susie" / name, folder / name)
    return folder


def test_a_damaged_fit_among_good_ones_refuses_the_folder(registry, tmp_path):
    fits(tmp_path, "locus01.EUR.rds")
    (tmp_path / "APOE.rds").write_text("Killed\n")
    with pytest.raises(InputError, match=r"APOE\.rds"):
        store(registry, "a", tmp_path)


def test_other_files_are_listed_as_skipped_but_side_files_are_not(registry, tmp_path):
    table(tmp_path, "variant|pip", "rs1|1", name="l1.txt")
    table(tmp_path, "These are the results.", name="README.txt")
    table(tmp_path, "library(susieR)", name="run.R")
    weights = table(tmp_path, "variant|weight", "rs1|1", name="weights.txt")
    with pytest.warns(RegistryWarning, match=r"Skipped.*README\.txt, \S*run\.R\.$"):
        store(registry, "a", tmp_path, model="single", weights=weights)


@pytest.mark.parametrize(
    "given",
    [
        {"object": "fit"},
        {"sheet": "Sheet1"},
        {"locus": "y"},
        {"level": 0.95},
        {"variants": pd.DataFrame({"variant": ["rs1", "rs2"]})},
        {"variants": pd.DataFrame({"variant": ["rs9"], "chrom": [1], "pos": [5]})},
        {"sumstats": pd.DataFrame({"rsid": ["rs9"], "beta": [0.1], "se": [0.1]})},
        {
            "configuration_prior": pd.DataFrame({"configuration": ["rs1"], "probability": [1.0]}),
            "prior": "fixed:k=1",
        },
    ],
    ids=lambda given: next(iter(given)),
)
def test_an_option_without_effect_is_refused(registry, tmp_path, given):
    with pytest.raises(InputError, match=f"`{next(iter(given))}` has no effect"):
        store(registry, "a", table(tmp_path, *PIPS), **given)


def test_a_column_that_a_tools_reader_does_not_take_is_refused(registry, tmp_path):
    path = table(tmp_path, FINEMAP, "1|rs1|1|100|A|G|.1|.5|.05|10|1|5|.1|.01|.1|.01", name="x.snp")
    with pytest.raises(InputError, match="'pip': 'mean'}` has no effect"):
        store(registry, "a", path, columns={"pip": "mean"})


def test_side_tables_may_be_dataframes(registry):
    places = pd.DataFrame({"variant": ["V1", "V2"], "chrom": [1, 1], "pos": [5, 9]})
    weights = pd.DataFrame({"variant": ["V1", "V2"], "weight": [3.0, 1.0]})
    store(registry, "a", [0.9, 0.1], variants=places, weights=weights)
    rows = registry.sql("select pos, weight from pips order by pos")
    assert (list(rows.pos), rows.weight[0] / rows.weight[1]) == ([5, 9], 3)


@pytest.mark.parametrize(("header", "columns"), [("locus", None), ("window", {"locus": "window"})])
def test_a_tools_joined_tables_are_split(registry, tmp_path, header, columns):
    rows = [
        f"{trait}|{locus}|1|{rsid}|{chrom}|100|A|G|.1|.5|.05|10|{pip}|5|.1|.01|.1|.01"
        for trait, locus, rsid, chrom, pip in (
            ("T1", "x", "rs1", 1, 0.9),
            ("T1", "y", "rs2", 2, 0.8),
            ("T2", "x", "rs1", 1, 0.7),
        )
    ]
    path = table(tmp_path, f"trait|{header}|{FINEMAP}", *rows)
    assert store(registry, "a", path, columns=columns).format[0] == "finemap"
    found = records(registry.sql("select * from pips order by pip"), "trait", "locus", "pip")
    assert found == [("T2", "x", 0.7), ("T1", "y", 0.8), ("T1", "x", 0.9)]
    path = table(tmp_path, f"trait|{header}|{FINEMAP}", *rows[:2], rows[2].replace("0.7", "1.7"))
    with pytest.raises(InputError, match="line 4"):
        store(registry, "b", path, columns=columns, model="multi")


def test_files_of_several_ancestries_are_split_by_the_printed_command(db, registry, tmp_path):
    second_attempt(db, fits(tmp_path, "locus01.EUR.rds", "locus01.AFR.rds"))
    found = records(registry.sql("select * from loci"), "analysis", "ancestry", "locus")
    assert sorted(found) == [("a.AFR", "AFR", "locus01"), ("a.EUR", "EUR", "locus01")]


def test_a_label_that_the_name_contradicts_is_refused(registry, tmp_path):
    path = table(tmp_path, *PIPS, name="ldl_afr.tsv")
    with pytest.raises(InputError, match="named after AFR, but would be stored as EUR"):
        store(registry, "a", path)
    store(registry, "a", path, ld_reference="1000G AFR")
    store(registry, "gene", table(tmp_path, *PIPS, name="MID1.sas.tsv"))
    with pytest.raises(InputError, match="named after AFR"):
        store(registry, "gene", path, ancestry=None, append=True)


def bgzip_block(content):
    packer = zlib.compressobj(wbits=-15)
    packed = packer.compress(content) + packer.flush()
    header = bytes.fromhex("1f8b08040000000000ff060042430200") + struct.pack("<H", len(packed) + 25)
    return header + packed + struct.pack("<II", zlib.crc32(content), len(content))


def test_a_bgzip_file_needs_its_end_block(registry, tmp_path):
    content, path = b"variant\tpip\nrs1\t0.9\n", tmp_path / "pips.tsv.bgz"
    path.write_bytes(bgzip_block(content))
    assert gzip.decompress(path.read_bytes()) == content
    with pytest.raises(InputError, match="cut off"):
        store(registry, "a", path)
    path.write_bytes(bgzip_block(content) + bgzip_block(b""))
    store(registry, "a", path)
    assert stored_pips(registry) == {"rs1": 0.9}


@pytest.mark.parametrize("as_file", [False, True])
def test_a_manifest_as_pandas_writes_it(registry, tmp_path, as_file):
    files = [str(table(tmp_path, *PIPS, name=f"{name}.tsv")) for name in "ab"]
    manifest = pd.DataFrame(
        {"files": files, "analysis": ["a", "b"], "n": [20000, None], "Remarks": ["rerun", None]}
    )
    if as_file:
        manifest.to_csv(path := tmp_path / "manifest.csv", index=False)
    registry.import_results(manifest=path if as_file else manifest, ancestry="EUR")
    assert records(registry.analyses(), "analysis", "sample_size") == [("a", 20000), ("b", None)]


def test_a_manifests_shared_option_need_only_act_on_one_row(registry, tmp_path):
    files = [table(tmp_path, *PIPS), table(tmp_path, "SNP|PIP|cs", "rs1|1|1", name="sets.tsv")]
    manifest = pd.DataFrame({"files": map(str, files), "analysis": ["a", "b"], "ancestry": "EUR"})
    registry.import_results(manifest=manifest, level=0.9, dry_run=True)
    with pytest.raises(InputError, match="`level` has no effect"):
        registry.import_results(manifest=manifest[:1], level=0.9)
    with pytest.raises(InputError, match="line 1: `level` has no effect"):
        registry.import_results(manifest=manifest.assign(level=0.9))


def test_the_digest_of_an_import_does_not_change_with_new_options(registry, tmp_path):
    """A release that computed another would take a repeated import for a new one."""
    path = tmp_path / "pips.csv"
    pip_table([0.9, 0.1]).to_csv(path, index=False, lineterminator="\n")
    store(registry, "a", path, model="single", locus="x", columns=["pip=pip"])
    assert registry.sql("select source_digest from result").source_digest[0] == (
        "16b169643d8ed025a5e7a1c6e0caf6d629b0b4e51ebe4f4376ddb38d01e39d30"
    )
