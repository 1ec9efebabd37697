"""An import that is cut short is all there or all absent. REGISTRY_TEST_KILLS=100 tries harder."""

import os
import random
import signal
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import pandas as pd
import psycopg
import pytest

from registry import NotFoundError, Registry
from registry.store.engines.postgresql import PostgreSQL
from scripts.local_postgres import Server, free_port
from tests.helpers import cli, store
from tests.stewardship.processes import (
    Child,
    announced_import,
    command_on_a_full_disk,
    command_with_a_failing_checkpoint,
    files_limited_to,
    import_words,
)
from tests.stewardship.simulated import write_pips

KILLS = int(os.environ.get("REGISTRY_TEST_KILLS", 2))
WAL_SEGMENT_BYTES = 2**24


@pytest.fixture(scope="module")
def pips(tmp_path_factory):
    return write_pips(tmp_path_factory.mktemp("pips") / "pips.parquet", 20, 1000)


def assert_recovers(db, pips):
    """Returns whether the import was there already."""
    registry, there = Registry(db), False
    expected = sorted(pd.read_parquet(pips).pip)
    # A first import that failed leaves no registry.
    with suppress(NotFoundError):
        assert registry.check().empty
        there = "cut" in list(registry.history().analysis)
    again = cli(*import_words(pips, "cut", db))
    assert (again.exit_code, "Nothing changed" in again.stderr) == (0, there), again.stderr
    assert sorted(registry.pips("cut").pip) == expected
    return there


def assert_one_line(stderr, words):
    assert len(stderr.splitlines()) == 1, stderr
    assert words in stderr


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT], ids=["kill", "ctrl-c"])
def test_an_importer_is_stopped_at_seeded_moments(locations, engine, pips, how):
    def start(new_registry):
        db = (locations.blank if new_registry else locations.empty)(engine)
        child = Child(announced_import, import_words(pips, "cut", db))
        assert child.message() == "storing"
        return db, child

    seconds = {}
    for new_registry in {False, KILLS > 2}:
        _, child = start(new_registry)
        began = time.monotonic()
        assert child.message() == (0, "")
        seconds[new_registry] = time.monotonic() - began
    whole = 0
    for seed in range(KILLS):
        db, child = start(new_registry := seed % 3 == 2)
        time.sleep(seconds[new_registry] * random.Random(seed + 1).uniform(0, 1.2))
        with suppress(ProcessLookupError):
            os.kill(child.process.pid, how)
        if how == signal.SIGINT and (ended := child.message()) != (0, ""):
            assert ended[0] == 130, ended
            assert_one_line(ended[1], "Interrupted")
        child.process.join()
        whole += assert_recovers(db, pips)
    print(f"{engine}, {how.name}: {whole} whole, {KILLS - whole} absent")


@pytest.mark.parametrize(("exists", "size"), [(False, 5000), (False, 400_000), (True, 100_000)])
def test_a_file_meets_a_full_disk(locations, pips, exists, size):
    db = (locations.empty if exists else locations.blank)("duckdb")
    code, stderr = Child(command_on_a_full_disk, import_words(pips, "cut", db), size).message()
    assert code == 1
    assert_one_line(stderr, "File too large")
    assert not assert_recovers(db, pips)


def test_a_file_meets_a_full_disk_in_a_checkpoint(locations, pips):
    db = locations.empty("duckdb")
    words = import_words(pips, "cut", db)
    code, stderr = Child(command_with_a_failing_checkpoint, words, 3_000_000).message()
    assert (code, "Nothing was imported" in stderr) == (1, False)
    assert_one_line(stderr, "all there or all absent")
    assert_recovers(db, pips)


def test_an_export_meets_a_full_disk(locations, pips, tmp_path):
    db = locations.empty("duckdb")
    cli(*import_words(pips, "eur", db))
    words = ["export", tmp_path / "export", "--db", db]
    code, stderr = Child(command_on_a_full_disk, words, 50_000).message()
    assert (code, list(tmp_path.iterdir())) == (1, [])
    assert_one_line(stderr, "File too large")


@pytest.fixture(scope="module")
def own_server(postgres):
    with tempfile.TemporaryDirectory() as folder:
        server = Server(Path(folder), free_port())
        with files_limited_to(WAL_SEGMENT_BYTES):
            server.start("fsync=off")
        store(Registry(server.url()), "earlier", [1.0])
        yield server
        server.stop("immediate")


def test_a_server_meets_a_full_disk(own_server, tmp_path):
    pips = write_pips(tmp_path / "large.parquet", 10, 20_000)
    done = cli(*import_words(pips, "large", own_server.url()))
    assert done.exit_code == 1
    assert_one_line(done.stderr, "could not extend file")
    own_server.stop()
    own_server.start("fsync=off")
    registry = Registry(own_server.url())
    assert "large" not in list(registry.history().analysis)
    assert registry.check().empty
    assert cli(*import_words(pips, "large", own_server.url())).exit_code == 0


@pytest.mark.parametrize(
    ("step", "words"), [("insert", "Nothing was imported"), ("settle", "all there or all absent")]
)
def test_the_server_stops_in_an_import(own_server, pips, monkeypatch, step, words):
    original, db = getattr(PostgreSQL, step), own_server.url(step)
    with psycopg.connect(own_server.url(), autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {step} TEMPLATE template0")
    Registry(db).init()

    def stopping(database, table=None, *parts):
        original(database, *([] if table is None else [table, *parts]))
        if table is None or table.name == "candidate":
            own_server.stop("immediate")

    with monkeypatch.context() as patch:
        patch.setattr(PostgreSQL, step, stopping)
        done = cli(*import_words(pips, "cut", db))
    own_server.start("fsync=off")
    assert done.exit_code == 1
    assert_one_line(done.stderr, words)
    assert not assert_recovers(db, pips)
