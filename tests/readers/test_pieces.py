from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from registry import spool
from registry.readers.columns.effects import Effects, reported_sets
from registry.readers.files import pieces
from registry.readers.files.source import Source
from tests.readers.tool_files import parts, sample, sets, signals

KEYS = st.tuples(st.sampled_from("ab"), st.sampled_from("xyz"))


@contextmanager
def tiny_pieces(bytes_in_memory):
    with (
        mock.patch.object(pieces, "PIECE_VALUES", 8),
        mock.patch.object(spool, "_BYTES_IN_MEMORY", bytes_in_memory),
    ):
        yield


@given(st.lists(st.lists(KEYS, min_size=1, max_size=8), min_size=1, max_size=5), st.booleans())
def test_each_result_comes_whole_and_once(written, spill):
    blocks, expected, line = [], {}, 0
    for keys in written:
        rows = [{"trait": t, "locus": r, "line": line + i} for i, (t, r) in enumerate(keys)]
        line += len(rows)
        blocks.append(pa.Table.from_pylist(rows))
        for key, row in zip(keys, rows, strict=True):
            expected.setdefault(key, []).append(row["line"])
    found = []
    with tiny_pieces(0 if spill else 2**20):
        for piece in pieces.whole_results(Source(Path("x")), blocks, ["trait", "locus"]):
            for index, first in enumerate(piece.results.to_pylist()):
                lines = piece.rows["line"].filter(piece.result == index).to_pylist()
                found.append(((first["trait"], first["locus"]), lines))
    assert found == list(expected.items())


ROW = st.tuples(st.sampled_from([-1, 1, 3]), *[st.sampled_from([0.0, 0.5, 2.0])] * 2)


@given(st.lists(st.lists(ROW, min_size=1, max_size=4), min_size=1, max_size=4))
def test_signals_equal_a_plain_loop(results):
    result = np.repeat(np.arange(len(results)), [len(rows) for rows in results])
    flat = [row for rows in results for row in rows]
    numbers, first, third = map(np.array, zip(*flat, strict=True))
    rows = pa.table({"line": np.arange(len(flat)), "lbf_variable1": first, "lbf_variable3": third})
    effects = Effects.of(rows, result)
    sets = reported_sets(rows, numbers, 0.95, result=result)["reported_sets"]
    tables = effects.signals(effects.reported(sets))
    expected, cells = [], []
    for index in range(len(results)):
        own = [row for row in range(len(flat)) if result[row] == index]
        for number, values in ((1, first), (3, third)):
            reported = number in numbers[own]
            if reported or values[own].any():
                cells += [(len(expected), row, values[row]) for row in own]
                expected.append((index, number, None if reported else "unreported"))
    assert [tuple(row.values()) for row in tables["signals"].to_pylist()] == expected
    assert [tuple(row.values()) for row in tables["signal_probabilities"].to_pylist()] == cells


@pytest.mark.parametrize(
    "folder", ["eqtl-catalogue/qtd000584", "finngen/r9-ebv", "opentargets/credible-sets-extended"]
)
def test_the_size_of_the_pieces_changes_nothing(folder):
    def stored():
        found = parts(sample(folder)).items()
        return {part: (b.results.to_pylist(), sets(b), signals(b)) for part, b in found}

    def unordered(by_part):
        return {part: [sorted(map(repr, rows)) for rows in one] for part, one in by_part.items()}

    expected = stored()
    with tiny_pieces(0):
        assert unordered(stored()) == unordered(expected)
