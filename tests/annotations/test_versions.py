"""Annotations have versions, releases, copies and purges as analyses do."""

import pytest

from registry import Registry, RegistryError, RegistryWarning
from registry.store.opening import open_registry
from tests.helpers import records, store

PIPS = {"1:100:A:G": 0.6, "1:200:A:G": 0.4}


@pytest.fixture
def replaced(registry, annotate):
    annotate("enh", "1 99 100")
    store(registry, "a", PIPS)
    registry.release("first")
    annotate("enh", "1 199 200", replace=True)
    return registry


def marks(registry, name="enh", **options):
    return list(registry.pips("a", annotation=name, **options)[name])


def test_a_release_freezes_the_version(replaced):
    assert marks(replaced) == [False, True]
    assert marks(replaced, release="first") == marks(replaced, "enh@1") == [True, False]
    query = "select variant from variant_annotations where annotated"
    assert list(replaced.sql(query).variant) == ["1:200:A:G"]
    assert list(replaced.sql(query, release="first").variant) == ["1:100:A:G"]
    assert records(replaced.annotations(release="first"), "annotation", "version") == [("enh", 1)]
    assert records(replaced.diff("first"), "analysis", "change") == [("enh", "changed")]
    with pytest.raises(RegistryError, match="is in the release first"):
        replaced.purge("enh@1")


def test_an_annotation_is_no_analysis(replaced, annotate):
    assert list(replaced.analyses().analysis) == ["a"]
    assert list(replaced.sql("select analysis from analyses").analysis) == ["a"]
    assert list(replaced.release().analyses) == [1]
    for problem, refused in {
        "enh is an annotation, not": lambda: replaced.sets("enh"),
        "enh is an annotation. Give": lambda: store(replaced, "enh", PIPS, replace=True),
        "a is an analysis": lambda: annotate("a", "1 5 9", replace=True),
        "holds another file": lambda: annotate("enh", "1 5 9"),
        "no annotation 'ehn'. Did you mean 'enh'": lambda: marks(replaced, "ehn"),
    }.items():
        with pytest.raises(RegistryError, match=problem):
            refused()
    with pytest.warns(RegistryWarning, match="Nothing changed"):
        assert list(annotate("enh", "1 199 200").action) == ["unchanged"]


def test_exports_and_copies_hold_annotations(replaced, locations, tmp_path):
    replaced.export(tmp_path / "export")
    copy = Registry(locations.empty("duckdb"))
    store(copy, "other", {"2:5:A:G": 1.0})
    copy.copy(tmp_path / "export")
    assert (marks(copy), marks(copy, release="first")) == ([False, True], [True, False])
    assert list(copy.release().content_digest) == list(replaced.release().content_digest)
    assert set(copy.copy(tmp_path / "export").action) == {"unchanged"}
    assert copy.check().empty


@pytest.mark.parametrize("engine", ["duckdb"])
def test_a_file_of_many_blocks_is_stored_and_copied_whole(
    registry, annotate, monkeypatch, tmp_path
):
    monkeypatch.setattr("registry.ingest.annotations._ROWS_PER_PART", 3)
    monkeypatch.setattr("registry.readers.files.source._BLOCK_BYTES", 60)
    places = range(10_000, 200_001, 10_000)
    store(registry, "a", {f"1:{pos}:A:G": 0.05 for pos in places})
    annotate("wide", "1 0 100000\n1 150000 160000")
    annotate("score", "variant x\n" + "\n".join(f"1:{pos}:A:G {pos}" for pos in places))
    terms = ("intron_variant", "stop_gained", "missense_variant")
    effects = "\n".join(f"1:{pos} G {term}" for term in terms for pos in places)
    annotate("vep", f"Location Allele Consequence\n{effects}")
    registry.release("all")
    registry.copy(destination=tmp_path / "copy.duckdb")
    copy = Registry(tmp_path / "copy.duckdb")
    assert marks(copy, "wide") == [pos <= 100_000 or pos == 160_000 for pos in places]
    assert marks(copy, "score") == list(places)
    assert marks(copy, "vep") == ["stop_gained"] * 20
    assert copy.check().empty


def test_withdraw_restore_and_purge(registry, annotate):
    annotate("enh", "1 99 100")
    registry.withdraw("enh", reason="wrong tissue")
    assert registry.annotations().empty
    registry.restore("enh")
    assert list(registry.annotations().version) == [3]
    registry.withdraw("enh", reason="wrong tissue")
    registry.purge("enh")
    assert registry.sql("select * from annotation_entry").empty
    assert registry.check().empty


@pytest.mark.parametrize("engine", ["duckdb"])
@pytest.mark.parametrize(
    ("statement", "check"),
    [
        ("update annotation_entry set end_pos = 7", "releases"),
        ("delete from annotation_entry", "counts"),
    ],
)
def test_check_finds_changed_entries(replaced, db, statement, check):
    with open_registry(db, "write") as database:
        database.raw.execute(statement)
    assert check in set(replaced.check().check)
