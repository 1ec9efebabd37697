"""FINEMAP-inf: `.finemapinf.bgz` and its `.config.bgz`. Cui et al. 2024, Nature Genetics 56:162."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from registry.arrays import booleans, integers
from registry.errors import bad_input
from registry.model.records import Batch, Labels
from registry.readers.columns.carried_columns import carried_variants
from registry.readers.contract import Format, ReadOptions, Run
from registry.readers.files.companions import companions, table_with
from registry.readers.files.source import Source
from registry.readers.files.tabular import find_table, number, text
from registry.readers.naming import locus_name, run_stem

_SIGNATURE = ("prob", "post_mean_cond", "post_sd_cond", "tausq", "sigmasq")


def _is_config(source: Source) -> bool:
    return bool(re.match(r"prob\tconfig\n\S+\t\[", "\n".join(source.head[:2])))


def _recognises(source: Source) -> bool:
    return _is_config(source) or find_table(source, *_SIGNATURE) is not None


def _runs(source: Source) -> Sequence[Run]:
    run = tuple(companions(source, run_stem(source.path, r"\.config"), ["", ".config"]))
    if _is_config(run[0]):
        raise bad_input(
            source.path,
            None,
            "its configurations are row numbers of the run's .finemapinf.bgz. Put that beside it.",
        )
    return [run]


def _read(run: Run, options: ReadOptions) -> Iterator[Batch]:
    table = table_with(run[0], *_SIGNATURE)
    variants = carried_variants(table, options, pip=number("prob"))
    config = run[1] if len(run) > 1 else None
    yield Batch.of(
        labels=Labels(method="FINEMAP-inf", model="multi"),
        results={
            "locus": locus_name(run[0].path, r"\.finemapinf", options),
            "file": str(run[0]),
            "configuration_file": config and str(config),
            "pip_definition": "sum over configurations",
        },
        variants=variants,
        configurations=_configurations(config, len(variants)) if config else {},
    )


def _configurations(source: Source, variant_count: int) -> dict[str, Any]:
    rows = table_with(source, "prob", "config").read(
        probability=number("prob"), written=text("config")
    )
    # Under NumPy 2 the tool's lists print as [np.int64(680)].
    written = pc.replace_substring_regex(rows["written"].combine_chunks(), r"np\.int\d+|[() ]", "")
    valid = booleans(pc.match_substring_regex(written, r"^\[(\d{1,9}(,\d{1,9})*)?\]$"))
    if not valid.all():
        line = rows["line"][int(valid.argmin())].as_py()
        raise bad_input(source.path, line, "expected row numbers such as [3, 7]. Is it cut off?")
    lists = pc.split_pattern(pc.utf8_trim(written, "[]"), ",")
    members = pc.if_else(pc.equal(written, "[]"), pa.scalar([], lists.type), lists)
    members = members.cast(pa.list_(pa.int32()))
    beyond = np.flatnonzero(integers(members.flatten()) >= variant_count)
    if len(beyond):
        raise bad_input(
            source.path,
            rows["line"][pc.list_parent_indices(members)[beyond[0]].as_py()].as_py(),
            f"it names a row beyond the {variant_count:,} of the main table. "
            "Give that table as the tool wrote it, with no row removed or moved.",
        )
    return {"members": members, "probability": rows["probability"], "line": rows["line"]}


FORMAT = Format("finemap-inf", _recognises, _read, _runs, stackable=True)
