"""Migrations, the stored registries of every schema, and schemas that do not match."""

import gzip
import json
import shutil
from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory

from registry import Registry, StorageError
from registry.services.curation import copying, upgrading
from registry.store import migration, opening
from registry.store.export_folder import open_export
from registry.store.export_loading import fill
from registry.store.opening import connect, open_registry
from registry.store.schema import REVISION, metadata
from tests.helpers import cli, store
from tests.stewardship.simulated import STORED, answers, every_value

LATER = f"{int(REVISION) + 1:04}"
LATER_SCRIPT = f"""
from alembic import op
revision, down_revision = "{LATER}", "{REVISION}"
def upgrade():
    op.execute("ALTER TABLE candidate ADD COLUMN later INTEGER")
    op.execute("{{}}")
"""


def test_the_migrations_build_the_models(db, engine):
    def compared(item, name, kind, *_):
        # The models keep these to PostgreSQL.
        return engine == "postgresql" or kind not in ("index", "foreign_key_constraint")

    with open_registry(db) as database:
        context = MigrationContext.configure(database.connection, opts={"include_object": compared})
        assert compare_metadata(context, metadata) == []
        scripts = ScriptDirectory.from_config(migration.alembic_config(database))
        assert scripts.get_heads() == [REVISION]
        inspector = sa.inspect(database.connection)
        for name, table in metadata.tables.items():
            assert [column["name"] for column in inspector.get_columns(name)] == table.c.keys()


def test_this_schema_has_a_stored_registry_with_rows_in_every_table():
    files = open_export(STORED / REVISION / "export").files
    assert {file.table for file in files if file.rows} == set(metadata.tables)


@pytest.mark.parametrize("stored", sorted(STORED.iterdir()), ids=lambda folder: folder.name)
def test_a_stored_registry_is_upgraded_read_and_written(locations, engine, stored):
    db = locations.blank(engine)
    if engine == "duckdb":
        Path(db).write_bytes(gzip.decompress((stored / "registry.duckdb.gz").read_bytes()))
    else:
        with connect(db, "create") as database:
            fill(database, open_export(stored / "export"))
    registry = Registry(db)
    registry.upgrade()
    assert answers(registry) == json.loads((stored / "answers.json").read_text())
    store(registry, "eur", [1.0], replace=True)
    assert list(registry.pips("eur").pip) == [1.0]
    assert registry.check().empty
    assert Registry(stored / "export").check().empty


@pytest.mark.parametrize(
    ("revision", "message"),
    [("0000", "Run `registry upgrade`"), (LATER, "newer release"), ("1f3a9c", "another program")],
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
        ["copy", STORED / REVISION / "export", full_db],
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
    later_software("UPDATE candidate SET se = 7")
    registry = Registry(tmp_path / "new.duckdb")
    registry.copy(STORED / REVISION / "export")
    assert set(registry.pips("eur").se) == {7}
