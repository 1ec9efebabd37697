"""The rows of one analysis in a general table, with columns named by role, as a batch."""

import math
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from registry.arrays import (
    Floats,
    Integers,
    column,
    factorise,
    floats,
    group_sums,
    integers,
    joined,
)
from registry.errors import bad_input
from registry.model.identity import COORDINATES
from registry.model.records import WEIGHTED_PIPS, Batch, Labels
from registry.phrases import option
from registry.readers.columns.configuration_lists import parse_configurations
from registry.readers.columns.effects import Effects
from registry.readers.columns.variant_columns import refuse_summary_rows, statistics, variant_names
from registry.readers.contract import ReadOptions
from registry.readers.formats.table.grouping import likely_loci
from registry.readers.formats.table.meaning import Meaning
from registry.readers.formats.table.row_numbers import counts_rows, named_by_list
from registry.readers.formats.table.sets import SetColumn, numbered, reported_sets
from registry.readers.naming import locus_name

Columns = dict[str, Any]


def table_batch(
    rows: pa.Table,
    meaning: Meaning,
    sets: list[SetColumn],
    described: Columns,
    incomplete: Collection[str],
) -> Batch:
    """`rows` are sorted by result, and `described` holds for all their results.

    `incomplete` are the `result_keys` of those that have lost rows.
    """
    path, options, present = meaning.table.source.path, meaning.options, set(rows.column_names)
    result, results = _results(rows, meaning, described, incomplete)
    if "configuration" in present:
        return Batch.of(
            labels=Labels(model=options.labels.model or "multi"),
            results=results | {"pip_from": "configurations"},
            **_configurations(rows, result, path),
        )
    variants = _variants(rows, result, meaning)
    if counts_rows(variants, meaning):
        if listed := named_by_list(variants, meaning):
            variants |= listed
        else:
            results["row_numbers"] = True
    by_signal = "signal" in present
    # A row's probability is that of its signal, which need not be its set's.
    beside = ["line", *(present & {"probability"} if meaning.has_lists or not by_signal else ())]
    tables = reported_sets(rows.select([*beside, *present & {"set_size"}]), result, sets)
    if by_signal:
        tables |= _signals(rows, result, variants.pop("log_bf", None))
    elif meaning.has_wide_effects:
        effects = Effects.of(rows, result)
        kept = effects.reported(tables["reported_sets"]) if tables else effects.used() & (not sets)
        if sets and sets[0].labels.locus_wide:
            kept = effects.used()
        tables |= effects.signals(kept)
    if sets and "signals" not in tables:
        found = tables["reported_sets"]["result"] if tables else []
        has_set = np.isin(np.arange(result.max() + 1), found)
        # Under a single-causal model the PIPs themselves are a signal.
        if options.labels.model != "single":
            results["status"] = np.where(has_set, "ok", "no_signal").tolist()
    if "signals" in tables:
        results["independent_effects"] = meaning.layout.independent_effects
    if "pip" in present:
        results["pip_definition"] = meaning.layout.pip_definition
    elif "signals" in tables:
        results["pip_from"] = "signals"
    elif meaning.value and "log_bf" in variants:
        variants["pip"] = _normalised_bayes_factors(pa.table(variants), path, options)
        results["pip_definition"] = WEIGHTED_PIPS
        results["prior"] = None if options.prior else "fixed:k=1"
    labels = Labels(model="multi" if "signals" in tables else None)
    return Batch.of(labels=labels, results=results, variants=variants, **tables)


def result_keys(rows: pa.Table) -> pa.Array:
    """Each row's locus and trait, as one text."""
    keys = (column(rows, name, pa.string()).fill_null("") for name in ("locus", "trait"))
    return joined(*keys, separator="\t")


def _results(
    rows: pa.Table, meaning: Meaning, described: Columns, incomplete: Collection[str]
) -> tuple[Integers, Columns]:
    path, keys = (
        meaning.table.source.path,
        [n for n in ("locus", "trait") if n in rows.column_names],
    )
    result, first = np.zeros(len(rows), np.int64), np.zeros(1, np.int64)
    if keys:
        result, first = factorise(*rows.select(keys).columns)
    heads = rows.select([*keys, "line"]).take(first)
    results = {
        **described,
        **{name: heads[name] for name in keys},
        "file": str(path),
        "locus_column": meaning.header("locus"),
        "likelier_columns": "\t".join(likely_loci(meaning)) or None,
    }
    if "locus" in keys:
        refuse_summary_rows(heads["locus"], heads["line"], path)
    elif meaning.layout.endings:
        results["locus"] = locus_name(path, meaning.layout.suffix, meaning.options)
    if incomplete:
        # Rows were left out before the chromosomes, if any, became the loci.
        own = heads.drop_columns(["locus"] * (meaning.may_be_genome_wide and "locus" in keys))
        lost = pc.is_in(result_keys(own), pa.array(incomplete))
        flags = ",".join(filter(None, (described["flags"], "rows_left_out")))
        results["flags"] = pc.if_else(lost, flags, pa.scalar(described["flags"], pa.string()))
    return result, results


def _variants(rows: pa.Table, result: Integers, meaning: Meaning) -> Columns:
    variants: Columns = {"result": result, "line": rows["line"], **statistics(rows)}
    for name in ("pip", "log_bf", "weight"):
        if name in rows.column_names:
            variants[name] = rows[name]
    if "log10_bf" in rows.column_names:
        variants.setdefault("log_bf", pc.multiply(rows["log10_bf"], math.log(10)))
    variants |= variant_names(rows, meaning.table.source.path)
    if meaning.layout.effect_is_alt and "effect_allele" not in variants:
        variants["effect_is_alt"] = pa.repeat(True, len(rows))
    return variants


def _normalised_bayes_factors(variants: pa.Table, path: Path, options: ReadOptions) -> Floats:
    if options.members_only:
        raise bad_input(
            path,
            None,
            f"PIPs need the Bayes factors of all candidates, but {option('members_only')} says "
            "that some are left out. Give the whole table.",
        )
    result, log_weighted = integers(variants["result"]), floats(variants["log_bf"])
    if "weight" in variants.column_names:
        with np.errstate(divide="ignore", invalid="ignore"):
            log_weighted = log_weighted + np.log(floats(variants["weight"]))
    count = int(result.max()) + 1
    highest = np.full(count, -np.inf)
    np.fmax.at(highest, result, log_weighted)
    unusable = ~(log_weighted < np.inf) | (highest[result] == -np.inf)
    if unusable.any():
        raise bad_input(
            path,
            variants["line"][int(unusable.argmax())].as_py(),
            "this Bayes factor or weight cannot be normalised; expected a finite logarithm and "
            "a weight of 0 or more, not 0 for the whole locus. Correct the row.",
        )
    # A variant repeated for each of its rsIDs counts once.
    keys = [variants[name] for name in COORDINATES if name in variants.column_names]
    if len(keys) < len(COORDINATES) or any(key.null_count for key in keys):
        keys.append(column(variants, "id", pa.string()))
    _, first = factorise(variants["result"], *keys)
    listed = int(np.bincount(result[first]).min())
    if options.candidates and options.candidates > listed:
        raise bad_input(
            path,
            None,
            f"a locus lists {listed} of {options.candidates} candidates, and PIPs need the Bayes "
            "factors of all. Give the whole table.",
        )
    scaled = np.exp(log_weighted - highest[result])
    return np.asarray(scaled / group_sums(result[first], scaled[first], count)[result])


def _signals(rows: pa.Table, result: Integers, log_bf: pa.Array | None) -> dict[str, Any]:
    signal, first = factorise(pa.array(result), rows["signal"])
    return {
        "signals": {
            "result": result[first],
            "number": numbered(result[first], rows["signal"].take(first)),
        },
        "signal_probabilities": {
            "signal": signal,
            "variant": np.arange(len(rows), dtype=np.int32),
            "probability": rows["probability"],
            "log_bf": log_bf,
        },
    }


def _configurations(rows: pa.Table, result: Integers, path: Path) -> dict[str, Any]:
    members = parse_configurations(rows["configuration"], rows["line"], path)
    ids, row = members.flatten(), integers(pc.list_parent_indices(members))
    variant, first = factorise(pa.array(result[row]), ids)
    values = {name: rows[name] for name in ("probability", "log10_bf") if name in rows.column_names}
    if "log_bf" in rows.column_names:
        values.setdefault("log10_bf", pc.divide(rows["log_bf"], math.log(10)))
    return {
        "variants": {
            "result": result[row[first]],
            "line": rows["line"].take(row[first]),
            "id": ids.take(first),
        },
        "configurations": {
            "result": result,
            "line": rows["line"],
            "members": pa.ListArray.from_arrays(members.offsets, pa.array(variant, pa.int32())),
            **values,
        },
    }
