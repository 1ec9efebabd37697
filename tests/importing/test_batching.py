"""Imports are cut into pieces and small analyses are checked together. Neither may show."""

import numpy as np
import pandas as pd
import pytest

from registry import spool
from registry.ingest import slicing, staging
from registry.readers.files import pieces, tabular
from registry.store import database
from tests.helpers import records, store

VIEWS = ("loci", "pips", "signal_probabilities", "credible_sets", "reported_sets")


@pytest.fixture
def cut_small(monkeypatch):
    def cut():
        monkeypatch.setattr(tabular, "_ARROW_ROWS", 7)
        monkeypatch.setattr(pieces, "PIECE_VALUES", 8)
        monkeypatch.setattr(slicing, "_PIECE_ROWS", 5)
        monkeypatch.setattr(staging, "_WAITING_ROWS", 0)
        monkeypatch.setattr(spool, "_BYTES_IN_MEMORY", 0)
        monkeypatch.setattr(database, "_ROWS_PER_INSERT", 10)

    return cut


def shuffled_table(analyses):
    """Only one locus uses -1 for no set, which makes 0 a set in all of them."""
    random = np.random.default_rng(1)
    rows = [
        (
            analysis,
            f"locus{locus}",
            f"{locus}:{100 + n}:A:G",
            pip,
            "-1" if locus == n == 3 else n % 2,
        )
        for analysis in analyses
        for locus in range(1, 5)
        for n, pip in enumerate(random.dirichlet(np.ones(6)))
    ]
    table = pd.DataFrame(rows, columns=["analysis", "locus", "variant", "pip", "set"])
    return table.astype({"set": str}).sample(frac=1, random_state=1)


def stored(registry, name):
    found = {}
    for view in VIEWS:
        rows = registry.sql(f"select * from {view} where analysis = '{name}'")
        # The second of two analyses from the same files is flagged as such.
        rows = rows.replace(r",?same_files", "", regex=True).replace("", None)
        found[view] = sorted(map(repr, records(rows, *rows.columns.drop("analysis"))))
    return found


@pytest.mark.parametrize("in_pieces", [False, True])
def test_analyses_of_one_table_are_stored_as_each_is_alone(registry, cut_small, in_pieces):
    table = shuffled_table("xyz")
    for name, rows in table.groupby("analysis"):
        store(registry, name, rows.drop(columns="analysis"))
    if in_pieces:
        cut_small()
    store(registry, "all", table)
    for name in "xyz":
        together = stored(registry, f"all.{name}")
        assert (len(together["pips"]), len(together["reported_sets"])) == (24, 8)
        assert together == stored(registry, name)
    assert registry.check().empty


def test_a_file_of_signals_joins_the_pips_of_an_earlier_file(registry, cut_small, tmp_path):
    pips = shuffled_table("x").drop(columns=["analysis", "set"])
    files = (tmp_path / "pips.tsv", tmp_path / "signals.tsv")
    pips.to_csv(files[0], sep="\t", index=False)
    signals = pips.rename(columns={"pip": "probability"}).assign(signal=1)
    signals.to_csv(files[1], sep="\t", index=False)
    store(registry, "whole", files, model="multi")
    cut_small()
    store(registry, "cut", files, model="multi")
    found = stored(registry, "cut")
    assert (len(found["loci"]), len(found["signal_probabilities"])) == (4, 24)
    assert found == stored(registry, "whole")
