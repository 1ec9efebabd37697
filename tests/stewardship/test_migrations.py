"""Migrations, the stored registries of every schema, and schemas that do not match."""

import gzip
import json
import shutil
import subprocess
from pathlib import Path

import psycopg
import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory

from registry import Registry, StorageError
from registry.services.curation import copying, upgrading
from registry.store import migration, opening
from registry.store.opening import connect, open_registry
from registry.store.schema import REVISION, metadata
from registry.store.views import VIEWS
from tests.helpers import cli, store
from tests.stewardship.simulated import STORED, answers, every_value

DUCKDB_1_2 = 65
# People cite these, so they never change.
CONTENT_DIGESTS = {
    "0001": [
        "abe39039be97c085f7a92e59d398dc8f5c5f1c8a6e5184d40cf2bc47f2ed526d",
        "d1e570f1b6bad62ca1e2a9add92b674d191acb2a71e4f3aa354d849b288bd46a",
    ]
}
LATER = f"{int(REVISION) + 1:04}"
LATER_SCRIPT = f"""
from alembic import op
revision, down_revision = "{LATER}", "{REVISION}"
def upgrade():
    op.execute("ALTER TABLE candidate ADD COLUMN later INTEGER")
    op.execute("{{}}")
"""


def test_the_migrations_build_the_models(db, engine):
    def described(name, kind, nullable):
        return name, str(kind.compile(database.connection.dialect)), nullable

    with open_registry(db) as database:
        scripts = ScriptDirectory.from_config(migration.alembic_config(database))
        assert scripts.get_heads() == [REVISION]
        inspector = sa.inspect(database.connection)
        assert set(inspector.get_table_names()) == {*metadata.tables, "alembic_version"}
        for name, table in metadata.tables.items():
            found = inspector.get_columns(name)
            assert {described(c["name"], c["type"], c["nullable"]) for c in found} == {
                described(c.name, c.type, c.nullable) for c in table.c
            }
        if engine == "postgresql":
            # Only there are there indexes and foreign keys.
            assert compare_metadata(MigrationContext.configure(database.connection), metadata) == []


def restored(stored, kind, locations):
    """A registry as the released software left it, or for an export the copy of it."""
    db = locations.blank("postgresql" if kind == "dump" else "duckdb")
    if kind == "file":
        Path(db).write_bytes(gzip.decompress((stored / "registry.duckdb.gz").read_bytes()))
    elif kind == "dump":
        script = gzip.decompress((stored / "postgresql.sql.gz").read_bytes())
        subprocess.run(
            ["psql", "-qX", "-vON_ERROR_STOP=1", db], input=script, check=True, capture_output=True
        )
    else:
        Registry(db).copy(stored / "export")
    return db


@pytest.mark.parametrize("kind", ["file", "export", "dump"])
@pytest.mark.parametrize("stored", sorted(STORED.iterdir()), ids=lambda folder: folder.name)
def test_what_a_released_version_stored_opens_whole(locations, stored, kind):
    registry = Registry(db := restored(stored, kind, locations))
    registry.upgrade()
    expected = json.loads((stored / "answers.json").read_text())
    views = expected.pop("views")
    assert answers(registry) == expected
    with open_registry(db) as database:
        for name, rows in views.items():
            # Signals derived from configurations are added by the upgrade, and are not defaults.
            found = [row for row in database.rows(VIEWS[name]()) if not row.get("derived")]
            assert sorted(spelled(row, rows[0]) for row in found) == sorted(
                spelled(row, row) for row in rows
            )
    assert list(registry.release().content_digest) == CONTENT_DIGESTS[stored.name]
    assert set(registry.sets("sparse").target) == {"any"}
    assert set(registry.sets("sparse", target="signal").derived) == {True}
    store(registry, "eur", [1.0], replace=True)
    assert list(registry.pips("eur").pip) == [1.0]
    assert registry.check().empty
    assert Registry(stored / "export").check().empty


def spelled(row, columns):
    """`repr` tells any two doubles apart."""
    return repr([str(row[name]) if name == "stored_at" else row[name] for name in columns])


def test_files_keep_the_storage_format_that_older_clients_read(locations):
    upgraded = Registry(db := restored(STORED / "0001", "file", locations)).upgrade()
    for path in (locations.empty("duckdb"), db, upgraded.backup[0]):
        assert int.from_bytes(Path(path).read_bytes()[12:20], "little") <= DUCKDB_1_2


def test_a_database_that_treats_text_as_bytes_is_refused(postgres):
    with psycopg.connect(postgres.url(), autocommit=True) as connection:
        connection.execute("CREATE DATABASE bytes ENCODING SQL_ASCII LOCALE 'C' TEMPLATE template0")
    assert "--encoding UTF8" in cli("init", db=postgres.url("bytes")).stderr
    assert "holds no registry" in cli("sets", db=postgres.url("bytes")).stderr


@pytest.mark.parametrize(
    ("revision", "message"),
    [("0000", "Run `registry upgrade"), (LATER, "newer release"), ("1f3a9c", "another program")],
)
def test_another_schema_is_refused_before_any_write(full, full_db, revision, message, tmp_path):
    def mark(revision):
        with connect(full_db, "write") as database:
            database.raw.execute(f"UPDATE alembic_version SET version_num = '{revision}'")

    before, pips = every_value(full_db), tmp_path / "pips.tsv"
    pips.write_text("variant\tpip\nV1\t1\n")
    mark(revision)
    for words in (
        ["import", pips, "--analysis", "new", "--ancestry", "EUR", "--model", "single"],
        ["withdraw", "eur", "--reason", "x"],
        ["copy", STORED / "0001" / "export", full_db],
        *(["release", "next"], ["init"], ["sets"]),
        *([] if revision == "0000" else [["upgrade"]]),
    ):
        done = cli(*words, db=full_db)
        assert (done.exit_code, message in done.stderr) == (1, True), words
    mark(REVISION)
    assert every_value(full_db) == before


@pytest.fixture
def later_software(monkeypatch, tmp_path):
    """Makes this software one revision newer. That migration ends with the given statement."""

    def install(statement):
        scripts = shutil.copytree(Path(__file__).parents[2] / "migrations", tmp_path / "scripts")
        (scripts / "versions/later.py").write_text(LATER_SCRIPT.format(statement))
        monkeypatch.setattr(migration, "SCRIPTS", str(scripts))
        for module in (opening, upgrading, copying):
            monkeypatch.setattr(module, "REVISION", LATER)

    return install


def test_an_upgrade_keeps_every_value_and_a_copy_of_a_file(
    full, full_db, later_software, monkeypatch
):
    before = every_value(full_db)
    later_software("SELECT 1")
    (row,) = full.upgrade().itertuples()
    assert (row.schema_before, row.schema_after) == (REVISION, LATER)
    assert every_value(full_db) == before
    monkeypatch.undo()
    if full_db.endswith(".duckdb"):
        assert every_value(row.backup) == before
        store(Registry(row.backup), "eur", [1.0], replace=True)
        assert Registry(row.backup).check().empty


def test_a_failed_upgrade_changes_nothing(full, full_db, later_software, monkeypatch):
    before = every_value(full_db)
    later_software("SELECT * FROM no_such_table")
    with pytest.raises(StorageError, match="no_such_table"):
        full.upgrade()
    monkeypatch.undo()
    assert every_value(full_db) == before
    assert "later" not in full.sql("select * from candidate")
    assert len(full.sql("select * from pips"))


def test_an_export_of_an_older_schema_is_upgraded_on_its_way(later_software, tmp_path):
    store(earlier := Registry(tmp_path / "earlier.duckdb"), "eur", [1.0])
    earlier.export(tmp_path / "export")
    later_software("UPDATE candidate SET se = 7")
    registry = Registry(tmp_path / "new.duckdb")
    registry.copy(tmp_path / "export")
    assert set(registry.pips("eur").se) == {7}
