"""Files of many loci, a few whole results at a time, so that memory stays level."""

import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from registry.arrays import Booleans, Integers, column, factorise, floats, integers
from registry.errors import bad_input
from registry.readers.source import Source

PIECE_VALUES = 2**21
HELD_BYTES = 2**28


@dataclass(frozen=True)
class Piece:
    rows: pa.Table  # sorted by result, and within one as in the file
    result: Integers  # of each row, from 0
    results: pa.Table  # the first row of each result

    def only(self, wanted: Booleans) -> "Piece":
        """The wanted results, numbered anew."""
        if wanted.all():
            return self
        rows = wanted[self.result]
        result = (np.cumsum(wanted) - 1)[self.result[rows]]
        return Piece(self.rows.filter(rows), result, self.results.filter(wanted))


def whole_results(
    source: Source, blocks: Iterable[pa.Table], keys: Sequence[str], values_per_row: int = 2
) -> Iterator[Piece]:
    """Rows that share `keys` are one result, wherever in the file they are.

    A column `members`, if any, says how many rows each stands for.
    """
    with ExitStack() as stack:
        held = _Held(stack)
        codes, names, sizes = [], [], []
        for block in blocks:
            if len(block):
                code, firsts = _numbered(block.select(keys))
                weights = np.nan_to_num(floats(column(block, "members", pa.int64())), nan=1)
                codes.append(code.astype(np.int32))
                names.append(block.select(keys).take(firsts))
                sizes.append(np.bincount(code, weights))
                held.add(block)
        if not codes:
            raise bad_input(source.path, None, "no rows follow the header. Is it cut off?")
        numbers, _ = factorise(*pa.concat_tables(names).columns)
        size = np.bincount(numbers, np.concatenate(sizes))
        piece_of = (np.cumsum(size) - size) * values_per_row // PIECE_VALUES
        starts = np.flatnonzero(np.diff(piece_of, prepend=-1))
        by_block = np.split(numbers, np.cumsum([len(name) for name in names])[:-1])
        for start, end in zip(starts, [*starts[1:], len(size)], strict=True):
            parts, results = [], []
            for index, (local, own) in enumerate(zip(codes, by_block, strict=True)):
                wanted = (own >= start) & (own < end)
                if wanted.any():
                    chosen = np.flatnonzero(wanted[local])
                    parts.append(held.take(index, chosen, last=own.max() < end))
                    results.append(own[local[chosen]] - start)
            yield _sorted(pa.concat_tables(parts), np.concatenate(results))


def one_piece(rows: pa.Table, keys: Sequence[str]) -> Piece:
    return _sorted(rows, factorise(*rows.select(keys).columns)[0])


def matching_rows(wanted: pa.Table, known: pa.Table, keys: Sequence[str]) -> Integers:
    """For each row of `wanted`, the first row of `known` with the same keys, or -1."""
    both = pa.concat_tables(
        [known.select(keys), wanted.select(keys).cast(known.select(keys).schema)]
    )
    codes, firsts = factorise(*both.columns)
    rows = firsts[codes[len(known) :]]
    return np.where(rows < len(known), rows, -1)


def captured(labels: pa.ChunkedArray, pattern: str, group: str, dtype: pa.DataType) -> pa.Array:
    """A named group of a pattern, or null. Labels repeat, so each is matched once."""
    encoded = pc.dictionary_encode(labels.combine_chunks())
    found = pc.struct_field(pc.extract_regex(encoded.dictionary, pattern), group)
    return pc.if_else(pc.equal(found, ""), None, found).cast(dtype).take(encoded.indices)


def set_numbers(source: Source, rows: pa.Table, name: str, pattern: str, example: str) -> Integers:
    """The group `number` of `pattern` in each row's `set`, which the file calls `name`."""
    numbers = captured(rows["set"], pattern, "number", pa.int64())
    if numbers.null_count:
        row = pc.index(numbers.is_null(), True).as_py()
        raise bad_input(
            source.path,
            rows["line"][row].as_py(),
            f"{name} is '{rows['set'][row]}'; expected a label such as {example}. Correct the row.",
        )
    return integers(numbers)


def _numbered(keys: pa.Table) -> tuple[Integers, Integers]:
    """As `factorise`, but hashing only the rows where the keys change."""
    changes = np.arange(len(keys)) == 0
    for key in keys.columns:
        changes[1:] |= pc.fill_null(pc.not_equal(key[1:], key[:-1]), True).to_numpy()
    starts = np.flatnonzero(changes)
    codes, firsts = factorise(*keys.take(starts).columns)
    return np.repeat(codes, np.diff(starts, append=len(keys))), starts[firsts]


def _sorted(rows: pa.Table, result: Integers) -> Piece:
    if (np.diff(result) < 0).any():
        order = np.argsort(result, kind="stable")
        rows, result = rows.take(order), result[order]
    rows = rows.combine_chunks()
    return Piece(rows, result, rows.take(np.flatnonzero(np.diff(result, prepend=-1))))


class _Held:
    """Blocks in memory up to a limit, and past it in temporary files."""

    def __init__(self, stack: ExitStack) -> None:
        self._stack = stack
        self._blocks: dict[int, pa.Table | Path] = {}
        self._bytes = 0
        self._folder: Path | None = None

    def add(self, block: pa.Table) -> None:
        index = len(self._blocks)
        self._bytes += block.nbytes
        if self._bytes <= HELD_BYTES:
            self._blocks[index] = block
            return
        if self._folder is None:
            self._folder = Path(self._stack.enter_context(tempfile.TemporaryDirectory()))
        path = self._blocks[index] = self._folder / str(index)
        try:
            with pa.ipc.new_file(str(path), block.schema) as writer:
                writer.write_table(block)
        except OSError as error:
            raise bad_input(
                path, None, f"cannot write this temporary file ({error}). Set TMPDIR to more space."
            ) from None

    def take(self, index: int, rows: Integers, last: bool) -> pa.Table:
        block = self._blocks.pop(index) if last else self._blocks[index]
        if not isinstance(block, Path):
            return block if len(rows) == len(block) else block.take(rows)
        with pa.memory_map(str(block)) as stream:
            return pa.ipc.open_file(stream).read_all().take(rows)
