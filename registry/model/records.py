"""What every reader returns: results of one analysis, as Arrow tables.

Tables refer to each other by row number, from 0. A column that is left out is unknown. Rows may
come in any order. Readers do not check ranges, sums or repeats, and do not parse variant IDs:
`registry.ingest` does that once for all formats, and names `file` and `line` when it refuses.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from registry.arrays import with_columns
from registry.model.catalogue import ANCESTRY_VALUES, SIGNAL_VALUES, VARIANT_VALUES, types_of
from registry.model.catalogue import Labels as Labels

_ROW, _TEXT, _REAL, _FLAG = pa.int32(), pa.string(), pa.float64(), pa.bool_()

COLUMNS: dict[str, dict[str, pa.DataType]] = {
    "results": {
        "locus": _TEXT,
        "trait": _TEXT,
        "file": _TEXT,  # the file that the lines of `variants` count in
        "signal_file": _TEXT,  # likewise for signals and reported sets, if another
        "configuration_file": _TEXT,  # likewise for configurations, if another
        # ok, no_signal or not_converged. Null: no_signal if all signals are discarded, else ok.
        "status": _TEXT,
        "candidates": _ROW,  # how many variants the tool considered, if not all are listed
        # Candidates are left out of `variants`. Null: true if `candidates` or the sums show it.
        "members_only": _FLAG,
        "pip_definition": _TEXT,  # a short phrase; null where the format holds no true PIP
        # "signals" or "configurations": derive the PIPs, as the file has none.
        "pip_from": _TEXT,
        # The signals are independent single effects (SuSiE), so they define a joint posterior.
        "independent_effects": _FLAG,
        # Its configurations' `log10_bf` are off by a constant: they weigh, but are not stored.
        "offset_bf": _FLAG,
        "prior": _TEXT,  # a prior specification that the files prove
        # The tool's `pip` counts effects that it threw away. Null: true if the numbers show it.
        "pip_counts_discarded": _FLAG,
        # The IDs only count rows, and name nothing outside this fit. Null: true if they look so.
        "row_numbers": _FLAG,
        "null_mass": _REAL,  # the probability that no variant is causal, as in a row called null
        # The region, where the files state it. It is used if no variant has a position.
        "chrom": _TEXT,
        "start_pos": _ROW,
        "end_pos": _ROW,
        "within_count": _TEXT,  # in a re-weighting, the name of the parent's configuration prior
        "locus_column": _TEXT,  # the header that was taken for the locus, to name in a refusal
        "likelier_columns": _TEXT,  # other headers that may give the locus, tab-separated
        "flags": _TEXT,  # comma-separated quality flags that only the reader can know
    },
    # A variant may be repeated: the rows merge if their values agree, and each rsID is kept.
    "variants": {
        "result": _ROW,
        "line": _ROW,
        "id": _TEXT,  # as written; null if there are only coordinates
        "chrom": _TEXT,
        "pos": pa.int64(),
        "ref": _TEXT,
        "alt": _TEXT,
        "unordered_alleles": _FLAG,  # the format does not say which allele is the reference
        "variant_key": pa.int64(),  # in a re-weighting: the parent's, whose identity is settled
        "rsid": _TEXT,  # anything that is not an rsID is ignored
        # Give z, beta and frequency as written, with `effect_allele`: ingest turns them round.
        # Give `pip_kept` only where there are no whole signals to compute it from.
        **types_of(VARIANT_VALUES),
        "effect_is_alt": _FLAG,  # the format defines the effect allele as `alt`, even in the ID
    },
    "signals": {
        "result": _ROW,
        "number": _ROW,  # the tool's own
        # With an `active_probability`, give the probabilities as written: ingest scales them.
        **types_of(SIGNAL_VALUES),
        "offset_bf": _FLAG,  # its `log_bf` values are off by a constant, so unfit for coloc
    },
    "signal_probabilities": {
        "signal": _ROW,
        "variant": _ROW,
        "line": _ROW,  # null: the variant's line
        "probability": _REAL,
        "log_bf": _REAL,  # natural log
    },
    "configurations": {
        "result": _ROW,
        "line": _ROW,
        "members": pa.list_(_ROW),  # rows of `variants`; empty for the null configuration
        "probability": _REAL,  # null: from `log10_bf` and the prior
        "log10_bf": _REAL,  # against the null, without the prior
        "within_count": _REAL,  # its prior given its size, where a re-weighting keeps its parent's
    },
    "reported_sets": {
        "result": _ROW,
        "number": _ROW,  # null for one set that stands for the whole locus
        "level": _REAL,
        "purity": _REAL,
        "stated_size": _ROW,  # the tool's own count, which exceeds the members of a cut file
    },
    "reported_members": {
        "set": _ROW,
        "variant": _ROW,
        "line": _ROW,
        "probability": _REAL,  # as written beside the member
    },
    # What a joint fit says of a variant in one ancestry. Leave out where it was not analysed.
    "ancestry_variants": {
        "variant": _ROW,
        "population": _ROW,  # its place among the analysis's ancestries, from 1
        "ancestry": _TEXT,  # or its name in the files; several are comma-separated
        **types_of(ANCESTRY_VALUES),
    },
    "ancestry_signals": {
        "result": _ROW,
        "number": _ROW,  # of the signal or reported set
        "population": _ROW,
        "ancestry": _TEXT,
        # post_hoc: it is causal in this ancestry. sharing: in exactly these ancestries.
        "measure": _TEXT,
        "probability": _REAL,
    },
}

REFERENCES = {
    "result": "results",
    "variant": "variants",
    "members": "variants",
    "signal": "signals",
    "set": "reported_sets",
}


WEIGHTED_PIPS = "Bayes factor x prior weight, normalised within the locus"


@dataclass(frozen=True)
class Batch:
    """Whole results of one analysis. Build one with `Batch.of`."""

    results: pa.Table
    variants: pa.Table
    signals: pa.Table
    signal_probabilities: pa.Table
    configurations: pa.Table
    reported_sets: pa.Table
    reported_members: pa.Table
    ancestry_variants: pa.Table
    ancestry_signals: pa.Table
    labels: Labels = field(default_factory=Labels)
    # Where files hold several analyses: which one. It is stored as NAME.part.
    part: str | None = None
    # Where the parts are ancestries known only by position: which of those given, from 0.
    ancestry_index: int | None = None
    notes: tuple[str, ...] = ()  # doubts to tell the user

    @classmethod
    def of(
        cls,
        *,
        labels: Labels | None = None,
        part: str | None = None,
        ancestry_index: int | None = None,
        notes: Sequence[str] = (),
        **tables: dict[str, Any] | pa.Table,
    ) -> "Batch":
        """Each table is a dict of columns. A scalar is repeated, None is left out, and `result`
        defaults to 0, so a batch of one result needs no lists of one."""
        built = {name: _typed(name, tables.pop(name, {})) for name in COLUMNS}
        if tables:
            raise TypeError(f"not tables of a batch: {sorted(tables)}")
        return cls(
            **built,
            labels=labels or Labels(),
            part=part,
            ancestry_index=ancestry_index,
            notes=tuple(notes),
        )

    def tables(self) -> dict[str, pa.Table]:
        return {name: getattr(self, name) for name in COLUMNS}


def concatenate(batches: Sequence[Batch]) -> Batch:
    """One batch with the labels of the first and the results of all."""
    if len(batches) == 1:
        return batches[0]
    parts: dict[str, list[pa.Table]] = {name: [] for name in COLUMNS}
    starts = dict.fromkeys(COLUMNS, 0)
    for batch in batches:
        for name, table in batch.tables().items():
            if len(table) or not parts[name]:
                moved = {
                    reference: _shifted(table[reference], starts[target])
                    for reference, target in REFERENCES.items()
                    if reference in table.column_names
                }
                parts[name].append(with_columns(table, **moved))
        for name, table in batch.tables().items():
            starts[name] += len(table)
    joined = {
        name: pa.concat_tables(tables, promote_options="default") for name, tables in parts.items()
    }
    return replace(batches[0], **joined, notes=tuple(n for b in batches for n in b.notes))


def _shifted(rows: pa.ChunkedArray, by: int) -> pa.Array:
    step = pa.scalar(by, _ROW)
    if not pa.types.is_list(rows.type):
        return pc.add(rows, step)
    lists = rows.combine_chunks()
    return pa.ListArray.from_arrays(lists.offsets, pc.add(lists.values, step))


def _typed(name: str, columns: dict[str, Any] | pa.Table) -> pa.Table:
    types = COLUMNS[name]
    if isinstance(columns, pa.Table):
        columns = {key: columns[key] for key in columns.column_names}
    given = {key: value for key, value in columns.items() if value is not None}
    vectors = {key for key, value in given.items() if not np.isscalar(value)}
    length = len(given[min(vectors)]) if vectors else int(bool(given))
    for reference in REFERENCES.keys() & types.keys():
        if reference == "result" or not length:
            given.setdefault(reference, 0 if reference == "result" else [])
            vectors |= {reference} - {"result"}
    typed = {}
    for key, value in given.items():
        if key not in vectors:
            typed[key] = pa.repeat(pa.scalar(value).cast(types[key]), length)
        elif isinstance(value, pa.Array | pa.ChunkedArray):
            typed[key] = value.cast(types[key])
        else:
            typed[key] = pa.array(value, types[key])
    return pa.table(typed)
