"""Checked results in the shape in which they are stored, and how their rows are numbered.

A result's id holds its upload's id, and a signal's or set's id holds its result's. So all the
rows of an upload or a result lie in one range of ids, and a query reads only that range.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, fields
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from registry.arrays import Integers, groups_of, integers, pair_keys, starts_of, with_columns
from registry.model.identity import names
from registry.thresholds import MAX_RESULTS_PER_IMPORT

RESULTS_PER_UPLOAD = MAX_RESULTS_PER_IMPORT + 1
SLOTS_PER_RESULT = 4096
# The signal of a single-causal result: its probabilities are the PIPs, and are not stored twice.
PIP_SLOT = 0
LOCUS_WIDE_SLOT = 1023
FIRST_REPORTED_SLOT = 1024
FIRST_DERIVED_SLOT = 3072

# How far PIPs and reported sets may miss their signals. Published tables round to two digits.
AGREEMENT_TOLERANCE = 0.02
# A reported set of unknown level must still hold this much of its signal.
LOWEST_LEVEL = 0.1

RANKED_TARGETS = ("single", "signal", "conditional")
JOINT_TARGETS = ("any", "all")
TARGETS = (*RANKED_TARGETS, *JOINT_TARGETS, "reported")

# For each table, the column that leads to its result, and what a result's id is multiplied by.
OWNERS = {
    "result": ("id", 1),
    "candidate": ("result_id", 1),
    "alias": ("result_id", 1),
    "signal": ("id", SLOTS_PER_RESULT),
    "signal_probability": ("signal_id", SLOTS_PER_RESULT),
    "configuration": ("result_id", 1),
    "configuration_member": ("result_id", 1),
    "stored_set": ("id", SLOTS_PER_RESULT),
    "set_member": ("set_id", SLOTS_PER_RESULT),
    "ancestry_variant": ("result_id", 1),
    "ancestry_signal": ("result_id", 1),
    # An annotation is stored in parts, which are numbered as an upload's results are.
    "annotation": ("id", 1),
    "annotation_entry": ("part_id", 1),
}
RESULT_TABLES = tuple(name for name in OWNERS if not name.startswith("annotation"))
# The columns that order the rows of one owner.
ROW_ORDER: dict[str, tuple[str, ...]] = {
    "result": (),
    "candidate": ("ordinal",),
    "alias": ("ordinal", "rs"),
    "signal": (),
    "signal_probability": ("ordinal",),
    "configuration": ("number",),
    "configuration_member": ("number", "ordinal"),
    "stored_set": (),
    "set_member": ("rank",),
    "ancestry_variant": ("ordinal", "population"),
    "ancestry_signal": ("entry",),
    "annotation": (),
    "annotation_entry": ("entry",),
}
NO_ROWS = pa.schema([]).empty_table()


@dataclass(frozen=True)
class SourceFile:
    name: str
    sha256: str
    bytes: int


@dataclass(frozen=True)
class ResultTables:
    """Whole results. Each table is sorted by its ids; a column left out is null."""

    result: pa.Table
    candidate: pa.Table
    alias: pa.Table
    signal: pa.Table
    signal_probability: pa.Table
    configuration: pa.Table
    configuration_member: pa.Table
    stored_set: pa.Table = field(default_factory=lambda: NO_ROWS)
    set_member: pa.Table = field(default_factory=lambda: NO_ROWS)
    ancestry_variant: pa.Table = field(default_factory=lambda: NO_ROWS)
    ancestry_signal: pa.Table = field(default_factory=lambda: NO_ROWS)

    def tables(self) -> dict[str, pa.Table]:
        return {table.name: getattr(self, table.name) for table in fields(self)}

    def result_rows(self, result_ids: Integers) -> Integers:
        return np.searchsorted(integers(self.result["id"]), result_ids)

    def candidate_rows(self, result_ids: Integers, ordinals: Integers) -> Integers:
        return np.searchsorted(self._places, pair_keys(self.result_rows(result_ids), ordinals))

    def spans(self, name: str) -> Integers:
        """Offsets of each result's rows in a table."""
        if name not in self._spans:
            (key, scale), ids = OWNERS[name], integers(self.result["id"])
            self._spans[name] = starts_of(getattr(self, name), key, ids * scale)
        return self._spans[name]

    def variant_names(self, rows: Integers) -> pa.Array:
        """Of rows of `candidate`. Where sets hold most of them, each is spelled only once."""
        if 2 * len(rows) > len(self.candidate):
            return self._names.take(rows)
        return names(self.candidate.take(rows))

    @cached_property
    def _spans(self) -> dict[str, Integers]:
        return {}

    @cached_property
    def _names(self) -> pa.Array:
        return names(self.candidate)

    @cached_property
    def _places(self) -> Integers:
        return pair_keys(groups_of(self.spans("candidate")), integers(self.candidate["ordinal"]))

    def only(self, result_ids: Integers) -> "ResultTables":
        return self._each(
            lambda name, table: table.filter(np.isin(owners(name, table), result_ids))
        )

    def between(self, start: int, end: int) -> "ResultTables":
        """The results in these rows."""
        if (start, end) == (0, len(self.result)):
            return self
        return self._each(lambda name, table: table[slice(*self.spans(name)[[start, end]])])

    def moved(self, step: int) -> "ResultTables":
        """The same rows, with every result's id higher by `step`."""
        return self._each(lambda name, table: renumbered(name, table, step))

    def _each(self, change: Callable[[str, pa.Table], pa.Table]) -> "ResultTables":
        changed = {name: change(name, t) if len(t) else t for name, t in self.tables().items()}
        return ResultTables(**changed)


def owners(name: str, table: pa.Table) -> Integers:
    """The result id of each row."""
    key, scale = OWNERS[name]
    return integers(table[key]) // scale


def renumbered(name: str, table: pa.Table, step: int) -> pa.Table:
    """Rows of a content table, with every result's id higher by `step`."""
    scales = dict([("result_id", 1), OWNERS[name]])
    moved = {
        key: pc.add(table[key], step * scale)
        for key, scale in scales.items()
        if key in table.column_names
    }
    if "upload_id" in table.column_names or name == "result":
        moved["upload_id"] = integers(moved["id"]) // RESULTS_PER_UPLOAD
    return with_columns(table, **moved)
