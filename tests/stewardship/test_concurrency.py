"""Many writers and readers at once."""

from concurrent.futures import ThreadPoolExecutor, wait

import pandas as pd
import pytest

from registry import Registry, StorageError, progress
from registry.store.opening import open_registry
from tests.helpers import cli, store
from tests.stewardship.processes import (
    CONTEXT,
    Child,
    command,
    command_that_waits,
    import_words,
    watch,
)
from tests.stewardship.simulated import write_pips

LOCI, VARIANTS = 5, 400


def importers(tmp_path, db, names, barrier):
    files = [write_pips(tmp_path / f"{n}.parquet", LOCI, VARIANTS, n) for n in range(len(names))]
    return files, [
        Child(command, import_words(file, name, db), barrier)
        for file, name in zip(files, names, strict=True)
    ]


def test_eight_import_while_four_read(registry, db, tmp_path):
    barrier, finished = CONTEXT.Barrier(12), CONTEXT.Event()
    readers = [Child(watch, db, barrier, finished) for _ in range(4)]
    names = [f"lab{n}" for n in range(8)]
    files, writers = importers(tmp_path, db, names, barrier)
    outcomes = [writer.message() for writer in writers]
    finished.set()
    assert [code for code, _ in outcomes] == [0] * 8, outcomes
    assert [reader.message() for reader in readers] == [{LOCI, LOCI * VARIANTS}] * 4
    stored = registry.sql("select analysis, pos, pip, variant_key from pips order by pos")
    assert stored.variant_key.nunique() == LOCI * VARIANTS
    for name, file in zip(names, files, strict=True):
        assert list(stored.pip[stored.analysis == name]) == list(
            pd.read_parquet(file).sort_values("pos").pip
        )
    assert registry.check().empty


def test_of_two_racing_for_a_name_in_a_new_registry_one_wins(locations, engine, tmp_path):
    db, barrier = locations.blank(engine), CONTEXT.Barrier(3)
    _, writers = importers(tmp_path, db, ["other", "same", "same"], barrier)
    other, *rivals = (writer.message() for writer in writers)
    winner, loser = sorted(rivals)
    assert (other[0], winner[0], loser[0]) == (0, 0, 1), (other, rivals)
    assert "same already holds other results" in loser[1]
    assert sorted(Registry(db).history().analysis) == ["other", "same"]
    assert Registry(db).check().empty


def test_a_busy_file_is_waited_for_with_a_message_and_a_deadline(locations, monkeypatch):
    db, said = locations.empty("duckdb"), []
    monkeypatch.setenv("REGISTRY_WAIT", "0.3")
    token = progress.listener.set(lambda step, *_: said.append(step))
    with open_registry(db, "write"):
        with pytest.raises(StorageError, match="still in use by another call in this program"):
            Registry(db).history()
        _, stderr = Child(command_that_waits, ["history", "--db", db], "0.3").message()
    progress.listener.reset(token)
    assert "Waiting up to 0.3 s" in said[0]
    assert "still in use by another program" in stderr


@pytest.mark.parametrize(("wait", "code"), [("", 0), ("inf", 0), ("10m", 1), ("nan", 1), ("-1", 1)])
def test_the_time_to_wait_is_checked(locations, monkeypatch, wait, code):
    monkeypatch.setenv("REGISTRY_WAIT", wait)
    done = cli("history", db=locations.empty("duckdb"))
    assert (done.exit_code, "number of seconds" in done.stderr) == (code, bool(code))


def test_threads_of_one_program_all_succeed(locations, engine):
    registry = Registry(locations.blank(engine))

    def work(number):
        store(registry, f"lab{number}", [number / 20, 1 - number / 20])
        counted = registry.sql(f"select count(*) as n from pips where analysis = 'lab{number}'")
        return counted.n[0], registry.pips(f"lab{number}").pip[0]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(12))) == [(2, number / 20) for number in range(12)]
    assert registry.check().empty


def test_reads_run_beside_an_open_read_and_a_write_waits_for_it(locations, monkeypatch):
    registry = Registry(db := locations.empty("duckdb"))
    store(registry, "a", [1.0])
    monkeypatch.setenv("REGISTRY_WAIT", "60")
    with ThreadPoolExecutor(1) as pool:
        with open_registry(db):
            assert len(pool.submit(registry.sql, "select * from pips").result(30)) == 1
            # That query's end must not have let go of the lock that this read needs.
            words = ["withdraw", "a", "--reason", "x", "--db", db]
            assert "still in use" in Child(command_that_waits, words, "0").message()[1]
            write = pool.submit(registry.relabel, "a", study="later")
            assert not wait([write], 0.3).done
            assert len(registry.sql("select * from pips")) == 1
        assert list(write.result(30).version) == [2]
