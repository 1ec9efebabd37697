"""Files of many loci, a few whole results at a time, so that memory stays level."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from registry.arrays import Booleans, Integers, column, factorise, floats, integers, split_by
from registry.errors import bad_input
from registry.readers.files.source import Source
from registry.readers.files.tabular import NO_ROWS
from registry.spool import Spool, Ticket

PIECE_VALUES = 2**21
_CODE = "result in its block"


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
    with Spool() as spool:
        tickets, names, sizes = [], [], []
        for block in filter(len, blocks):
            code, firsts = _numbered(block.select(keys))
            weights = np.nan_to_num(floats(column(block, "members", pa.int64())), nan=1)
            names.append(block.select(keys).take(firsts))
            sizes.append(np.bincount(code, weights))
            tickets.append(spool.put(block.append_column(_CODE, [code.astype(np.int32)])))
        if not tickets:
            raise bad_input(source.path, None, NO_ROWS)
        numbers, _ = factorise(*pa.concat_tables(names).columns)
        size = np.bincount(numbers, np.concatenate(sizes))
        piece_of = (np.cumsum(size) - size) * values_per_row // PIECE_VALUES
        parts = defaultdict(list)
        for own in np.split(numbers, np.cumsum([len(name) for name in names])[:-1]):
            for piece, ticket in _by_piece(spool, tickets.pop(0), piece_of[own]):
                parts[piece].append((ticket, own))
        for piece in sorted(parts):
            tables = [(spool.get(ticket), own) for ticket, own in parts.pop(piece)]
            result = np.concatenate([own[integers(rows[_CODE])] for rows, own in tables])
            rows = pa.concat_tables(rows for rows, _ in tables).drop_columns(_CODE)
            yield _sorted(rows, result - result.min())


def _by_piece(spool: Spool, ticket: Ticket, pieces: Integers) -> Iterator[tuple[int, Ticket]]:
    """Cut a block once, so that a file in any order is read twice and no more."""
    if (pieces == pieces[0]).all():
        yield pieces[0], ticket
        return
    block = spool.get(ticket)
    for piece, rows in split_by(block, pieces[integers(block[_CODE])]):
        yield piece, rows if isinstance(ticket, pa.Table) else spool.put(rows)


def one_piece(rows: pa.Table, keys: Sequence[str]) -> Piece:
    return _sorted(rows, factorise(*rows.select(keys).columns)[0])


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
