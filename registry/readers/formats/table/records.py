"""The rows of one analysis in a general table, with columns named by role, as a batch."""

import math
import re
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from registry.arrays import Floats, Integers, column, factorise, floats, group_sums, integers
from registry.errors import bad_input
from registry.model.identity import COORDINATES
from registry.model.records import WEIGHTED_PIPS, Batch, Labels
from registry.readers.columns.configuration_lists import parse_configurations
from registry.readers.columns.variant_columns import identities, refuse_summary_rows
from registry.readers.contract import ReadOptions
from registry.readers.files.cells import without_missing

Columns = dict[str, Any]

_NO_SET = ["-1", "-1.0", "false", "f", "no", "n", "no cs", "none", "-"]
_LOCUS_WIDE_SET = ["true", "t", "yes", "y"]


def table_batch(
    rows: pa.Table, set_labels: Collection[str | None], path: Path, options: ReadOptions
) -> Batch:
    """`set_labels` are all that the analysis's `set` column holds, in these rows or others."""
    result, results = _results(rows, path)
    if "configuration" in rows.column_names:
        return Batch.of(
            labels=Labels(model=options.labels.model or "multi"),
            results=results | {"pip_from": "configurations"},
            **_configurations(rows, result, path),
        )
    variants = _variants(rows, result, path)
    tables = _reported_sets(rows, result, set_labels) if "set" in rows.column_names else {}
    labels = Labels()
    if "signal" in rows.column_names:
        labels = Labels(model="multi")
        results["independent_effects"] = True
        tables |= _signals(rows, result, variants.pop("log_bf", None))
    if "pip" in rows.column_names:
        results["pip_definition"] = "as given in the table"
    elif "signal" in rows.column_names:
        results["pip_from"] = "signals"
    else:
        variants["pip"] = _normalised_bayes_factors(pa.table(variants), path, options)
        results["pip_definition"] = WEIGHTED_PIPS
        results["prior"] = None if options.prior else "fixed:k=1"
    return Batch.of(labels=labels, results=results, variants=variants, **tables)


def _results(rows: pa.Table, path: Path) -> tuple[Integers, Columns]:
    keys = {name: rows[name] for name in ("locus", "trait") if name in rows.column_names}
    if not keys:
        return np.zeros(len(rows), np.int64), {"file": str(path)}
    result, first = factorise(*keys.values())
    if "locus" in keys:
        refuse_summary_rows(rows["locus"].take(first), rows["line"].take(first), path)
    return result, {"file": str(path), **{name: key.take(first) for name, key in keys.items()}}


def _variants(rows: pa.Table, result: Integers, path: Path) -> Columns:
    variants: Columns = {"result": result, "line": rows["line"]}
    for name in ("pip", "z", "beta", "se", "frequency", "log_bf", "weight"):
        if name in rows.column_names:
            variants[name] = rows[name]
    if "log10_bf" in rows.column_names:
        variants.setdefault("log_bf", pc.multiply(rows["log10_bf"], math.log(10)))
    named, effect_is_ref = identities(rows, path)
    if effect_is_ref is not None:
        # Effects and frequencies are stored for `alt`.
        for name in variants.keys() & {"z", "beta", "frequency"}:
            flipped = pc.subtract(float(name == "frequency"), variants[name])
            variants[name] = pc.if_else(effect_is_ref, flipped, variants[name])
    return variants | named


def _normalised_bayes_factors(variants: pa.Table, path: Path, options: ReadOptions) -> Floats:
    if options.labels.model != "single":
        raise bad_input(
            path,
            None,
            "it has Bayes factors but no PIPs, and one Bayes factor per variant gives PIPs only "
            "if one variant is causal. Give --model single, or name the PIPs with --column pip=PP.",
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
            "number": _numbers(result[first], rows["signal"].take(first)),
        },
        "signal_probabilities": {
            "signal": signal,
            "variant": np.arange(len(rows), dtype=np.int32),
            "probability": rows["probability"],
            "log_bf": log_bf,
        },
    }


def _label_lists(cells: pa.Array) -> pa.Array:
    return pc.split_pattern_regex(pc.utf8_lower(without_missing(cells)), r"\s*[,;]\s*")


def _reported_sets(
    rows: pa.Table, result: Integers, set_labels: Collection[str | None]
) -> dict[str, Any]:
    lists = _label_lists(rows["set"])
    labels, variant = pc.list_flatten(lists), pc.list_parent_indices(lists)
    used = set(_label_lists(pa.array(set_labels, pa.string())).flatten().to_pylist())
    # 0 means no set, unless the table uses -1 for that and counts its sets from 0.
    counts_from_zero = not used.isdisjoint(_NO_SET[:2])
    outside = _NO_SET if counts_from_zero else [*_NO_SET, "0", "0.0"]
    inside = pc.invert(pc.is_in(labels, pa.array(outside)))
    labels, members = labels.filter(inside), integers(variant.filter(inside))
    if not len(members):
        return {}
    sets, first = factorise(pa.array(result[members]), labels)
    owners = result[members[first]]
    locus_wide = used <= {*outside, *_LOCUS_WIDE_SET}
    numbers = [None] * len(first) if locus_wide else _numbers(owners, labels.take(first))
    return {
        "reported_sets": {"result": owners, "number": numbers},
        "reported_members": {"set": sets, "variant": members, "line": rows["line"].take(members)},
    }


def _numbers(result: Integers, labels: pa.Array) -> list[int]:
    """The number that ends each label (3, L3, gene_L3); failing that, alphabetical rank."""
    by_result: dict[int, list[str]] = {}
    pairs = list(zip(result.tolist(), labels.to_pylist(), strict=True))
    for owner, label in pairs:
        by_result.setdefault(owner, []).append(label)
    numbers: dict[tuple[int, str], int] = {}
    for owner, own in by_result.items():
        ends = [re.search(r"(?<![\d.])(\d{1,9})(\.0)?$", label) for label in sorted(own)]
        found = [int(end[1]) for end in ends if end]
        chosen = found if len(set(found)) == len(own) else range(1, len(own) + 1)
        numbers.update(((owner, label), n) for label, n in zip(sorted(own), chosen, strict=True))
    return [numbers[pair] for pair in pairs]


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
