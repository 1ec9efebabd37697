"""Kills inside commits, and what DuckDB 1.5 left of one. The files in crashed/ are simulated."""

import lzma
import signal
import tarfile
from pathlib import Path

import pytest

from registry import Registry, RegistryWarning
from scripts.kill_commits import OPERATIONS, Trial
from tests.helpers import cli, store
from tests.stewardship.processes import Child, export_that_is_killed
from tests.stewardship.test_check import damage

CRASHED = Path(__file__).with_name("crashed")


def test_a_kill_inside_a_commit_leaves_all_or_nothing(tmp_path):
    trial = Trial(tmp_path, rows=130_000)
    for operation in OPERATIONS:
        outcomes = trial.run(operation, kills=1)
        assert outcomes["whole"] + outcomes["absent"] == 1, (operation, outcomes)


def test_the_log_of_a_commit_that_was_killed_under_duckdb_1_is_dropped(tmp_path):
    with tarfile.open(CRASHED / "killed-in-commit.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    registry = Registry(tmp_path / "x.duckdb")
    registry.upgrade()
    assert list(registry.analyses().analysis) == ["first"]
    assert registry.check().empty


def test_upgrade_removes_the_orphans_that_duckdb_1_replayed(tmp_path):
    path = tmp_path / "old.duckdb"
    path.write_bytes(lzma.decompress((CRASHED / "orphans.duckdb.xz").read_bytes()))
    with pytest.warns(RegistryWarning, match="Removed 198,000 rows"):
        Registry(path).upgrade()
    assert list(Registry(path).sets()["size"]) == [2, 1]
    assert Registry(path).check().empty


def test_a_failed_check_names_the_remedy_and_it_works(locations):
    db = locations.empty("duckdb")
    store(Registry(db), "a", [1.0])
    damage(db, f"insert into candidate select * replace ({99 << 24} as result_id) from candidate")
    failed = cli("check", db=db)
    assert (failed.exit_code, f"`registry upgrade --db {db}` removes" in failed.stderr) == (1, True)
    assert "Removed 1 rows" in cli("upgrade", db=db).stderr
    assert cli("check", db=db).exit_code == 0
    # Results that a version still refers to are no orphans, whatever else is lost.
    damage(db, "delete from upload")
    cli("upgrade", db=db)
    assert "Restore a backup" in cli("check", db=db).stderr
    assert len(Registry(db).sql("select * from candidate")) == 1


@pytest.mark.parametrize("step", ["write_bytes", "rename"])
def test_a_killed_export_does_not_block_its_rerun(copy_of_simulated, tmp_path, step):
    db, folder = copy_of_simulated("duckdb"), tmp_path / "export"
    child = Child(export_that_is_killed, db, folder, step)
    child.process.join()
    assert (child.process.exitcode, any(folder.iterdir())) == (-signal.SIGKILL, True)
    assert "not a finished export" in cli("check", db=folder).stderr
    assert cli("export", folder, db=db).exit_code == 0
    assert not list(folder.glob(".*"))
    assert Registry(folder).check().empty
