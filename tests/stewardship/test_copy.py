"""Exports, and copies between files, servers and exports."""

import hashlib
import json
from pathlib import Path

import duckdb
import pyarrow.parquet as pq
import pytest

from registry import ConflictError, InputError, Registry, RegistryError, RegistryWarning
from registry.store import snapshot
from registry.store.database import arrow_schema
from registry.store.schema import REVISION, metadata
from tests.helpers import cli, cli_rows, pip_table, records, store
from tests.stewardship.simulated import AWKWARD, every_value, write_pips


def without_ids(folder):
    tables = {name: pq.read_table(folder / name).to_pylist() for name in metadata.tables}
    return {
        name: [
            repr({k: v for k, v in row.items() if k != "id" and k[-3:] != "_id"}) for row in rows
        ]
        for name, rows in tables.items()
    }


def test_file_to_server_to_export_to_file_is_exact(copy_of_simulated, url_of, tmp_path):
    first, last = copy_of_simulated("duckdb"), tmp_path / "last.duckdb"
    cli_rows("copy", first, url_of("boss"))
    cli_rows("copy", url_of("viewer"), f"{tmp_path}/export/")
    cli_rows("copy", tmp_path / "export", last)
    assert every_value(first) == every_value(url_of("viewer")) == every_value(last)
    assert list(map(repr, Registry(last).pips("eur@1").z)) == list(map(repr, AWKWARD))
    for name, location in {"before": first, "after": last}.items():
        Registry(location).export(tmp_path / name)
    assert without_ids(tmp_path / "before") == without_ids(tmp_path / "after")
    for location in (url_of("viewer"), tmp_path / "export", last):
        assert Registry(location).check().empty


def test_an_export_has_the_documented_layout(registry, tmp_path, monkeypatch):
    monkeypatch.setattr(snapshot, "ROWS_PER_PART", 100)
    for name in ("a", "b"):
        store(registry, name, write_pips(tmp_path / "pips.parquet", 6, 50), model="single")
    registry.export(folder := tmp_path / "export")
    manifest = json.loads((folder / "manifest.json").read_text())
    assert manifest["schema_revision"] == REVISION
    listing = ""
    for file in manifest["files"]:
        path = folder / file["table"] / file["name"]
        assert pq.read_schema(path) == arrow_schema(metadata.tables[file["table"]])
        listing += f"{hashlib.sha256(path.read_bytes()).hexdigest()}  {path.relative_to(folder)}\n"
    assert hashlib.sha256(listing.encode()).hexdigest() == manifest["sha256"]
    assert {file["table"] for file in manifest["files"]} == set(metadata.tables)
    files = sorted(folder.glob("candidate/*"))
    ranges = [pq.read_metadata(path).row_group(0).column(0).statistics for path in files]
    assert [one.max - one.min for one in ranges] == [1] * 6
    assert [one.min for one in ranges] == sorted({one.min for one in ranges})
    Registry(tmp_path / "back.duckdb").copy(folder)
    assert Registry(tmp_path / "back.duckdb").pips("b").equals(registry.pips("b"))
    with pytest.raises(ConflictError, match="not an empty folder"):
        registry.export(folder)


def test_the_export_of_a_release_holds_it_and_its_parents_only(full, tmp_path):
    store(full, "later", [1.0])
    full.export(tmp_path / "export", release="freeze2")
    cited = Registry(tmp_path / "cited.duckdb")
    cited.copy(tmp_path / "export")
    assert cited.analyses().equals(full.analyses(release="freeze2"))
    assert cited.sets(release="freeze2").equals(full.sets(release="freeze2"))
    assert list(cited.release().digest) == [full.release().digest[1]]
    assert list(cited.history("joint").action) == ["import", "withdraw"]
    assert list(cited.history("eur").version) == [3]
    assert cited.check().empty


def test_a_group_works_offline_and_submits_twice(full, full_db, tmp_path):
    offline = Registry(tmp_path / "offline.duckdb")
    store(offline, "sas", pip_table([0.6, 0.4], locus="x"))
    assert records(offline.copy(destination=full_db), "name", "action") == [("sas", "copied")]
    store(offline, "sas", pip_table([1.0], locus="y"), append=True)
    assert list(offline.copy(destination=full_db).action) == ["updated"]
    assert list(offline.copy(destination=full_db).action) == ["unchanged"]
    assert full.pips("sas").equals(offline.pips("sas"))
    assert list(full.sql("select count(*) as n from result where locus = 'x'").n) == [1]
    full.purge("sas@1")
    with pytest.warns(RegistryWarning, match="sas@1 is left out"):
        offline.copy(destination=full_db)
    assert full.check().empty


def test_a_conflict_refuses_the_whole_copy(full, full_db, copy_of_simulated, tmp_path):
    other = Registry(tmp_path / "other.duckdb")
    for name in ("new", "eur"):
        store(other, name, [1.0])
    other.release("freeze1")
    diverged = Registry(copy_of_simulated("duckdb"))
    diverged.relabel("afr", study="theirs")
    full.relabel("afr", study="ours")
    before = every_value(full_db)
    for source, names in ((other, "as eur, the release freeze1"), (diverged, "as afr[.,]")):
        with pytest.raises(ConflictError, match=names):
            source.copy(destination=full_db)
    with pytest.raises(RegistryError, match="same registry"):
        full.copy(full_db)
    assert every_value(full_db) == before
    assert list(other.copy(destination=full_db, analyses="new").name) == ["new"]


def test_a_derived_analysis_brings_its_parent(full, tmp_path):
    full.restore("joint")
    copied = full.copy(destination=tmp_path / "part.duckdb", analyses=["sparse"])
    assert records(copied, "name", "versions") == [("joint", 3), ("sparse", 1)]


def test_a_damaged_export_is_refused(copy_of_simulated, registry, db, tmp_path):
    Registry(copy_of_simulated("duckdb")).export(folder := tmp_path / "export")
    changed, removed = sorted(folder.glob("set_member/*"))[-2:]
    changed.write_bytes(changed.read_bytes()[:-1] + b"?")
    with pytest.raises(InputError, match="checksum"):
        registry.copy(folder)
    assert registry.history().empty
    removed.rename(removed.with_name("stray.parquet"))
    assert list(Registry(folder).check().row) == [
        f"set_member/{name}" for name in (changed.name, removed.name, "stray.parquet")
    ]
    manifest = json.loads((folder / "manifest.json").read_text())
    (folder / "manifest.json").write_text(json.dumps({**manifest, "files": manifest["files"][:-1]}))
    assert "is damaged" in cli("copy", folder, db).stderr
    (folder / "manifest.json").unlink()
    assert "not a finished export" in cli("copy", folder, db).stderr
    assert "registry copy" in cli("sets", db=folder).stderr


def test_the_documented_query_reads_an_export(copy_of_simulated, tmp_path, monkeypatch):
    registry = Registry(copy_of_simulated("duckdb"))
    registry.export(tmp_path / "freeze1", release="freeze1")
    page = (Path(__file__).parents[2] / "docs/releases.md").read_text()
    monkeypatch.chdir(tmp_path)
    with duckdb.connect() as connection:
        rows = connection.execute(page.split("```sql")[1].split("```")[0]).fetchall()
    assert sorted(row[-1] for row in rows if row[0] == "eur") == sorted(registry.pips("eur").pip)
