"""Importing again: repeats, --append, --replace and manifests."""

import hashlib

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import sqlalchemy as sa

from registry import ConflictError, InputError, RegistryError, RegistryWarning, spool
from registry.ingest import reading, slicing
from registry.store import writer
from registry.store.opening import open_registry
from registry.store.schema import candidate
from tests.helpers import cli, pip_table, records, signal_table, store


@pytest.fixture
def files(tmp_path):
    def write(name, pips=(0.96, 0.04), **columns):
        path = tmp_path / name
        pip_table(list(pips), **columns).to_csv(path, sep="\t", index=False)
        return path

    return write


def test_the_same_files_again_change_nothing_and_say_so(registry, files):
    path = files("x.tsv")
    store(registry, "a", path, model="single")
    for options in ({}, {"append": True}, {"replace": True}):
        with pytest.warns(RegistryWarning, match="Nothing changed"):
            again = store(registry, "a", path, model="single", ancestry="eur", **options)
        assert records(again, "action", "version") == [("unchanged", 1)]
    recorded = registry.sql("select * from all_source_files")
    assert records(recorded, "file", "sha256") == [
        ("x.tsv", hashlib.sha256(path.read_bytes()).hexdigest())
    ]


def test_other_content_or_labels_under_a_used_name_are_refused(registry):
    store(registry, "a", [0.9, 0.1])
    with pytest.raises(ConflictError, match=r"append=True.*update=True.*replace=True"):
        store(registry, "a", [0.8, 0.2])
    with pytest.raises(ConflictError, match="ancestry EUR, not AFR"):
        store(registry, "a", [0.9, 0.1], ancestry="AFR")
    with pytest.raises(ConflictError, match="already holds the locus"):
        store(registry, "a", [0.8, 0.2], append=True)
    with pytest.raises(ConflictError, match="build GRCh38, not GRCh37"):
        store(registry, "a", pip_table([1.0], locus="new"), append=True, build="GRCh37")
    assert list(registry.pips("a").pip) == [0.9, 0.1]


def test_append_adds_only_new_loci_and_inherits_the_labels(registry, files):
    first, second = files("1.tsv", locus="x"), files("2.tsv", locus="y")
    store(registry, "a", first, model="single", trait="LDL")
    added = registry.import_results(first, second, analysis="a", append=True)
    assert records(added, "action", "version", "loci") == [("append", 2, 1)]
    assert records(registry.sets("a"), "locus", "trait", "ancestry") == [
        ("x", "LDL", "EUR"),
        ("y", "LDL", "EUR"),
    ]
    assert list(registry.loci("a@1").locus) == ["x"]
    assert registry.sql("select count(*) as n from candidate").n[0] == 4


def test_replace_keeps_the_earlier_version(registry):
    store(registry, "a", [0.9, 0.1])
    store(registry, "a", [0.2, 0.8], replace=True)
    assert records(registry.shifts("a@1", "a"), "analysis_a", "pip_a", "pip_b") == [
        ("a@1", 0.9, 0.2),
        ("a@1", 0.1, 0.8),
    ]
    assert len(registry.sql("select * from pips")) == 2
    assert sorted(registry.sql("select version from all_pips").version) == [1, 1, 2, 2]


def loci_and_pips(registry, name="a"):
    return sorted(records(registry.pips(name).query("variant == 'V1'"), "locus", "pip"))


def test_the_advice_on_a_changed_locus_corrects_it_and_keeps_the_rest(registry, db, files):
    paths = [
        files(f"{name}.tsv", [pip, 1 - pip], locus=name)
        for name, pip in zip("xyz", (0.1, 0.2, 0.3), strict=True)
    ]
    labels = {"study": "S", "trait": "LDL", "n": 5, "ld_reference": "UKB", "method": "ABF"}
    store(registry, "a", tuple(paths), model="single", **labels)
    before = registry.analyses().drop(
        columns=["version", "action", "stored_at", "loci", "variants"]
    )
    words = ["import", files("y.tsv", [0.6, 0.4], locus="y"), files("w.tsv", locus="w")]
    assert "Use --update" in cli(*words, "--analysis", "a", "--append", db=db).stderr
    assert cli(*words, "--analysis", "a", "--update", db=db).exit_code == 0
    assert loci_and_pips(registry) == [("w", 0.96), ("x", 0.1), ("y", 0.6), ("z", 0.3)]
    assert loci_and_pips(registry, "a@1") == [("x", 0.1), ("y", 0.2), ("z", 0.3)]
    assert registry.analyses()[before.columns].equals(before)
    assert sorted(registry.sql("select file from source_files").file) == [
        f"{n}.tsv" for n in "wxyz"
    ]
    assert "Nothing changed" in cli(*words, "--analysis", "a", "--update", db=db).stderr
    registry.purge("a@1")
    assert 0.2 not in set(registry.sql("select pip from candidate").pip)
    assert registry.check().empty

    with pytest.warns(RegistryWarning, match="lacks 3 of the 4 loci of a@2: z, y, w"):
        registry.import_results(paths[0], analysis="a", replace=True)
    assert registry.analyses()[before.columns].equals(before)


@pytest.mark.parametrize("mode", ["replace", "update"])
def test_swapped_file_names_are_corrected(registry, files, mode):
    for pips in ([0.1, 0.2], [0.2, 0.1]):
        paths = tuple(
            files(f"{n}.tsv", [p, 1 - p]) for n, p in zip(["APOB", "LDLR"], pips, strict=True)
        )
        store(registry, "a", paths, model="single", **{mode: True})
    assert loci_and_pips(registry) == [("APOB", 0.2), ("LDLR", 0.1)]


def test_a_renamed_file_is_never_stored_twice(registry, files):
    first, second = files("x.tsv", [0.1, 0.9]), files("y.tsv", [0.2, 0.8])
    store(registry, "a", (first, second), model="single")
    renamed = second.rename(second.with_name("z.tsv"))
    for paths, options in (([first, renamed], {}), ([renamed], {"locus": "z"})):
        with pytest.raises(ConflictError, match=r"as the locus y.*update=True"):
            registry.import_results(paths, analysis="a", append=True, **options)
    with pytest.raises(ConflictError, match="other results"):
        store(registry, "a", (first, renamed), model="single")
    registry.import_results(first, renamed, analysis="a", update=True)
    assert loci_and_pips(registry) == [("x", 0.1), ("z", 0.2)]


def test_a_table_that_joins_other_loci_alone_is_named_after_its_file(registry, files):
    store(registry, "a", files("first.tsv", [0.1, 0.9]), model="single")
    for name, pip in (("x", 0.2), ("y", 0.3)):
        registry.import_results(files(f"{name}.tsv", [pip, 1 - pip]), analysis="a", append=True)
    with pytest.raises(ConflictError, match="already holds the locus x"):
        registry.import_results(files("x.tsv", [0.4, 0.6]), analysis="a", append=True)
    registry.import_results(files("x.tsv", [0.4, 0.6]), analysis="a", update=True)
    assert loci_and_pips(registry) == [("locus", 0.1), ("x", 0.4), ("y", 0.3)]
    registry.import_results(files("first.tsv", [0.5, 0.5]), analysis="a", update=True)
    assert loci_and_pips(registry) == [("first", 0.5), ("x", 0.4), ("y", 0.3)]
    with pytest.raises(ConflictError, match="does not name its locus"):
        store(registry, "a", [0.7, 0.3], update=True)


def test_one_row_of_a_manifest_updates_its_own_loci(registry, files, tmp_path):
    manifest = tmp_path / "manifest.tsv"
    rows = "files\tanalysis\tancestry\tmodel\treplace\nx.tsv\ta\tEUR\tsingle\t\n"
    rows += "y.tsv\ta\tEUR\tsingle\t"
    files("x.tsv")
    for pip, replace in ((0.2, ""), (0.3, "yes")):
        files("y.tsv", [pip, 1 - pip])
        manifest.write_text(f"{rows}{replace}\n")
        registry.import_results(manifest=manifest)
    assert loci_and_pips(registry) == [("x", 0.96), ("y", 0.3)]
    files("x.tsv", [0.5, 0.5])
    with pytest.raises(ConflictError, match="the locus x"):
        registry.import_results(manifest=manifest)


@pytest.mark.parametrize("mode", ["replace", "update"])
def test_files_that_older_software_read_can_be_read_anew(registry, files, monkeypatch, mode):
    with monkeypatch.context() as patch:
        patch.setattr(writer, "software_version", lambda: "0.1.0")
        store(registry, "a", files("x.tsv"), model="single")
    with pytest.warns(RegistryWarning, match="`update=True` reads them anew"):
        store(registry, "a", files("x.tsv"), model="single")
    for action in (mode, "unchanged"):
        assert store(registry, "a", files("x.tsv"), **{mode: True}).action[0] == action


def test_the_same_files_under_a_second_analysis_are_flagged(registry, files):
    store(registry, "eur", files("x.tsv"), model="single")
    with pytest.warns(RegistryWarning, match="same results as eur"):
        store(registry, "afr", files("x.tsv"), model="single", ancestry="AFR")
    store(registry, "eas", files("x.tsv", [0.5, 0.5]), model="single")
    assert records(registry.loci(), "flags") == [(None,), ("same_files",), (None,)]


def test_rsids_at_other_positions_point_to_a_wrong_build(registry):
    def at(*positions):
        ids = [f"1:{pos}:A:G" for pos in positions]
        return pip_table(dict(zip(ids, [0.5, 0.3, 0.2], strict=True)), rsid=["rs1", "rs2", "rs3"])

    store(registry, "first", at(100, 200, 300))
    store(registry, "one_moved", at(100, 200, 999))
    store(registry, "older", at(5100, 5200, 5300), build="GRCh37")
    with pytest.warns(RegistryWarning, match="rs1 is at 1:5100 here, and at 1:100"):
        store(registry, "wrong", at(5100, 5200, 5300))
    assert list(registry.loci().dropna(subset="flags").analysis) == ["wrong"]


def test_several_tables_are_named_after_their_files(registry, files):
    store(registry, "a", (files("apoe.EUR.tsv"), files("ldlr.pips.tsv")), model="single")
    assert list(registry.loci().locus) == ["apoe", "ldlr"]


def test_a_table_of_pips_and_one_of_signals_make_one_result(registry):
    store(
        registry,
        "a",
        (
            signal_table({"A": 0.96, "B": 0.04}, locus="x"),
            pip_table({"B": 0.1, "A": 0.97, "C": 0.05}, locus="x"),
        ),
    )
    assert list(registry.pips("a").pip) == [0.97, 0.1, 0.05]
    assert records(registry.sets(), "size", "coverage", "expected_causal") == [(1, 0.96, 0.97)]


def test_a_dry_run_tells_all_and_stores_nothing(registry):
    with pytest.warns(RegistryWarning, match="incomplete_mass"):
        told = store(registry, "a", [0.5, 0.3], dry_run=True)
    assert records(told, "action", "variants", "flags") == [("would import", 2, "incomplete_mass")]
    assert registry.analyses().empty


@pytest.mark.parametrize("name", ["a@2", "a,b", " a", "", "a\nb"])
def test_a_name_that_could_not_be_asked_for_is_refused(registry, name):
    with pytest.raises(RegistryError, match=r"(?i)name"):
        store(registry, name, [1.0])


def test_a_large_import_in_pieces_and_on_disk_equals_a_small_one(registry, monkeypatch):
    table = pd.concat(
        signal_table({"A": n / 10, "B": 1 - n / 10}, {"B": 0.5, "C": 0.5}, locus=f"x{n}")
        for n in range(10)
    ).sample(frac=1, random_state=1)
    store(registry, "whole", table)
    monkeypatch.setattr(slicing, "_PIECE_ROWS", 20)
    monkeypatch.setattr(spool, "_BYTES_IN_MEMORY", 2000)
    store(registry, "pieces", table)
    for ask in (registry.sets, registry.pips):
        pd.testing.assert_frame_equal(
            *(ask(name).drop(columns="analysis") for name in ("whole", "pieces"))
        )


def test_many_files_are_read_by_workers_in_order(registry, files, monkeypatch):
    monkeypatch.setattr(reading, "_RUNS_FOR_WORKERS", 2)
    paths = tuple(files(f"x{n:02}.tsv", [n / 40, 1 - n / 40]) for n in range(40))
    store(registry, "a", paths, model="single")
    assert records(registry.pips("a").query("variant == 'V1'"), "locus", "pip") == [
        (f"x{n:02}", n / 40) for n in range(40)
    ]
    files("x07.tsv", [7.0])
    with pytest.raises(InputError, match=r"x07\.tsv, line 2"):
        store(registry, "b", paths, model="single")


def write_manifest(folder, *rows):
    path = folder / "manifest.tsv"
    path.write_text("\n".join(["Files\tAnalysis\tAncestry\tModel\tN\tLocus", *rows, ""]))
    return path


def test_a_manifest_can_be_run_again_as_files_arrive(registry, files, tmp_path):
    files("x.eur.tsv", locus="x")
    files("one.tsv")
    files("two.tsv", [0.5, 0.5])
    manifest = write_manifest(
        tmp_path,
        "*.eur.tsv\teur\teur\tsingle\t20,000\t",
        "one.tsv\tafr\tAFR\tsingle\t\tx",
        "two.tsv\tafr\tAFR\tsingle\t\ty",
    )
    assert records(registry.import_results(manifest=manifest), "analysis", "action", "loci") == [
        ("eur", "import", 1),
        ("afr", "import", 2),
    ]
    files("y.eur.tsv", locus="y")
    assert records(registry.import_results(manifest=manifest), "analysis", "action", "loci") == [
        ("eur", "append", 1),
        ("afr", "unchanged", 0),
    ]
    assert records(registry.analyses(), "ancestry", "sample_size", "loci") == [
        ("EUR", 20000, 2),
        ("AFR", None, 2),
    ]


def test_a_table_of_a_manifest_is_not_stored_again_when_others_arrive(registry, files, tmp_path):
    files("x.eur.tsv")
    manifest = write_manifest(tmp_path, "*.eur.tsv\teur\tEUR\tsingle\t\t")
    registry.import_results(manifest=manifest)
    files("y.eur.tsv", [0.5, 0.5])
    registry.import_results(manifest=manifest)
    assert list(registry.loci().locus) == ["locus", "y"]


def test_a_manifest_reports_every_problem_and_stores_nothing(registry, db, files, tmp_path):
    store(registry, "used", [1.0], locus="x")
    files("good.tsv")
    files("bad1.tsv", [1.5])
    files("bad2.tsv", [0.9, 0.9])
    manifest = write_manifest(
        tmp_path,
        "good.tsv\tgood\tEUR\tsingle\t\t",
        "bad*.tsv\tbad\tEUR\tsingle\t\t",
        "missing.tsv\tmissing\tEUR\tsingle\t\t",
        "good.tsv\tsize\tEUR\tsingle\tmany\t",
        "good.tsv\tused\tEUR\tsingle\t\tx",
    )
    done = cli("import", "--manifest", manifest, db=db)
    assert done.exit_code == 1
    for problem in (
        "5 problems",
        "bad1.tsv, line 2",
        "bad2.tsv, line 3",
        "line 4",
        "line 5: n is 'many'",
        "used already",
    ):
        assert problem in done.stderr
    assert list(registry.analyses().analysis) == ["used"]


def test_thousands_of_small_analyses_fit_in_one_write(locations):
    numbers = np.arange(400)
    part = pa.table(
        dict.fromkeys(["result_id", "ordinal", "variant_key", "orientation", "kind"], numbers)
    )
    with open_registry(locations.empty("duckdb"), "write") as database:
        database.insert(candidate, [part] * 2000)
        assert database.rows(sa.select(sa.func.count(candidate.c.kind).label("n"))) == [
            {"n": 800_000}
        ]
