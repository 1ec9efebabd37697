"""Many writers and readers at once."""

import pandas as pd
import pytest

from registry import Registry, RegistryWarning, StorageError
from registry.store.opening import open_registry
from tests.stewardship.processes import CONTEXT, Child, command, import_words, watch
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
    db = locations.empty("duckdb")
    monkeypatch.setenv("REGISTRY_WAIT", "1.4")
    with (
        open_registry(db, "write"),
        pytest.warns(RegistryWarning, match="Waiting up to 1.4 s"),
        pytest.raises(StorageError, match="still in use"),
    ):
        Registry(db).history()
