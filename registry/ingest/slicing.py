"""Joining files that describe one locus, and cutting a large batch into pieces of whole results."""

import hashlib
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa

from registry.arrays import (
    Integers,
    ascending,
    column,
    factorise,
    integers,
    offsets_of,
    with_columns,
)
from registry.errors import InputError, bad_input
from registry.model.records import REFERENCES, Batch

# Large enough to hide the cost of each call, small enough to keep every core busy.
_PIECE_ROWS = 500_000
_PARENTS = ("result", "signal", "set", "variant")


def repeated_locus(result: dict[str, Any], other_file: str | None) -> InputError:
    return bad_input(
        result.get("file") or result["locus"],
        None,
        f"the locus {result['locus']} is also given by {other_file or 'another file'}. Import "
        "them as separate analyses, or give them different locus names.",
    )


def merge_loci(batch: Batch) -> Batch:
    """Make one result of a locus's PIP table and its table of signals or configurations."""
    results = batch.results
    merged, first = factorise(results["locus"], column(results, "trait", pa.string()))
    if len(first) == len(results):
        return batch
    rows: list[dict[str, Any]] = [{} for _ in first]
    kinds: list[set[str | None]] = [set() for _ in first]
    for index, result in zip(merged, results.to_pylist(), strict=True):
        row, kind = rows[index], result.get("pip_from")
        if kind in kinds[index]:
            raise repeated_locus(result, row.get("file"))
        kinds[index].add(kind)
        if kind:
            result[f"{kind.removesuffix('s')}_file"] = result["file"]
        known = {key: value for key, value in result.items() if value is not None}
        digests = sorted({row.get("source_digest", ""), result["source_digest"]} - {""})
        row.update({**known, **row} if kind else known)
        row["source_digest"] = hashlib.sha256("".join(digests).encode()).hexdigest()
        if None in kinds[index]:
            row["pip_from"] = None
    schema = pa.unify_schemas(
        [
            results.schema,
            pa.schema(dict.fromkeys(["signal_file", "configuration_file"], pa.string())),
        ]
    )
    tables = {
        name: redirected(table, {"results": merged}) for name, table in batch.tables().items()
    }
    return replace(batch, **{**tables, "results": pa.Table.from_pylist(rows, schema)})


def pieces(batch: Batch) -> Iterator[Batch]:
    """Each piece has its tables sorted by result."""
    tables, count = batch.tables(), len(batch.results)
    offsets = {"results": np.arange(count + 1)}
    moves: dict[str, Integers] = {}
    for name, table in list(tables.items())[1:]:
        table = redirected(table, moves)
        parent = next(key for key in _PARENTS if key in table.column_names)
        owner = integers(table[parent])
        if not ascending(owner):
            order = np.argsort(owner, kind="stable")
            table, owner = table.take(order), owner[order]
            moves[name] = np.empty(len(order), np.int64)
            moves[name][order] = np.arange(len(order))
        parents = offsets[REFERENCES[parent]]
        tables[name], offsets[name] = table, offsets_of(owner, parents[-1])[parents]
        del owner
    load = offsets["variants"] + offsets["signal_probabilities"] + offsets["configurations"]
    cuts = np.unique([*np.searchsorted(load, np.arange(0, load[-1], _PIECE_ROWS)), 0, count])
    for start, end in pairwise(cuts):
        steps = {name: int(rows[start]) for name, rows in offsets.items()}
        yield replace(
            batch,
            **{
                name: redirected(table[steps[name] : offsets[name][end]].combine_chunks(), steps)
                for name, table in tables.items()
            },
        )


def redirected(table: pa.Table, moves: dict[str, Integers] | dict[str, int]) -> pa.Table:
    """Follow moved rows: by a table of new row numbers, or by a step back."""
    changed = {}
    for name, target in REFERENCES.items():
        if name in table.column_names and target in moves:
            move, given = moves[target], table[name].combine_chunks()
            nested = pa.types.is_list(given.type)
            rows = integers(given.flatten() if nested else given)
            moved = pa.array(
                (rows - move if isinstance(move, int) else move[rows]).astype(np.int32)
            )
            if nested:
                offsets = integers(given.offsets)
                moved = pa.ListArray.from_arrays(pa.array(offsets - offsets[0], pa.int32()), moved)
            changed[name] = moved
    return with_columns(table, **changed)
