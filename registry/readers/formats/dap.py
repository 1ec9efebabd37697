"""DAP-G (Lee et al. 2018, doi:10.1101/316471) and DAP version 1: the text they print."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from registry.arrays import Floats, booleans, floats, group_sums, integers, nullable
from registry.errors import bad_input
from registry.model.records import Batch, Labels
from registry.readers.contract import Format, ReadOptions, Run
from registry.readers.files.source import Source
from registry.readers.naming import locus_name

_SUFFIXES = r"(\.fm)?(\.(dap|dapg|dap-g))?(\.(rst|out|txt))?"
_REAL = r"[-+]?(?:\d+\.?\d*(?:e[-+]?\d+)?|inf|nan)"
_MODEL = (
    rf"^\s*\d+\s+(?P<probability>{_REAL})\s+(?P<size>\d{{1,9}})\s+(?P<score>{_REAL})"
    r"\s+\[(?P<ids>.*)\]\s*$"
)
_VARIANT = (
    rf"^\s*(?:\(\(\d+\)\)|\d+)\s+(?P<id>\S+)\s+(?P<pip>{_REAL})\s+(?P<log10_bf>{_REAL})"
    rf"(?:\s+(?P<cluster>-?\d{{1,9}})(?:\s+(?P<beta>{_REAL})\s+(?P<se>{_REAL}))?)?\s*$"
)
_CLUSTER = rf"^\s*\{{(?P<number>\d{{1,9}})\}}\s+(?P<size>\d+)\s+(?P<pip>{_REAL})"
# Scores have three decimals.
_SCORE_ROUNDING = 0.00051
# Some versions leave out variants under this PIP.
_HIDDEN_PIP = 0.001


def recognises(source: Source) -> bool:
    return any(re.match(_MODEL, line) for line in source.head[:50])


def read(run: Run, options: ReadOptions) -> Iterator[Batch]:
    (source,) = run
    lines = pa.array(source.lines(), pa.string())
    summary = _heading(lines, "Posterior expected model size")
    pip_start = _heading(lines, "Posterior inclusion probability")
    cluster_start = _heading(lines, "Independent association signal clusters")
    if not summary < pip_start < cluster_start:
        raise bad_input(source.path, len(lines), "the table of PIPs is missing. Is it cut off?")
    models = _section(source, lines, 0, summary, _MODEL)
    listed = _section(source, lines, pip_start + 1, cluster_start, _VARIANT)
    clusters = _section(source, lines, cluster_start + 1, len(lines), _CLUSTER)
    statements = "\n".join(lines[summary:pip_start].to_pylist())
    floor = _stated(statements, "Minimum PIP is estimated at")

    if not len(models) or not len(listed):
        raise bad_input(source.path, len(lines), "models or PIPs are missing. Is it cut off?")
    pips = floats(listed["pip"])
    # The floor is stated with fewer digits than the PIPs that sit on it.
    floored = bool(pips.min() <= floor * 1.001)
    nothing_hidden = floored or bool(pips.min() < _HIDDEN_PIP)
    if nothing_hidden and not len(clusters) and (floats(listed["cluster"]) > 0).any():
        raise bad_input(source.path, len(lines), "the table of clusters is missing. Is it cut off?")
    ids, members = _members(source, models, listed["id"].combine_chunks())
    log10_bfs = _log10_bfs(
        models, members, listed, options.candidates or len(ids), _stated(statements, "LogNC =")
    )
    definition = "sum over configurations" + (f", raised to a floor of {floor:g}" * floored)
    is_version_1 = listed["cluster"].null_count == len(listed)
    doubt = f"{source}: it does not prove DAP's default prior, so it gives no Bayes factors."
    yield Batch.of(
        labels=Labels(method="DAP" if is_version_1 else "DAP-G", model="multi"),
        notes=[doubt] if log10_bfs is None else [],
        results={
            "locus": locus_name(source.path, _SUFFIXES, options),
            "file": str(source),
            "status": None
            if is_version_1 or (floats(listed["cluster"]) > 0).any()
            else "no_signal",
            "members_only": len(ids) > len(listed) or (log10_bfs is None and not nothing_hidden),
            "pip_definition": definition,
            "prior": None if log10_bfs is None else "bernoulli:rho=1/m",
            "flags": "pip_floor" if floored else None,
        },
        variants=_variants(ids, listed, members, floats(models["probability"])),
        configurations={
            "members": members,
            "probability": models["probability"],
            "log10_bf": log10_bfs,
            "line": models["line"],
        },
        **_signals(listed, clusters),
    )


def _heading(lines: pa.Array, words: str) -> int:
    index: int = pc.index(pc.match_substring(lines, words), True).as_py()
    return index if index >= 0 else len(lines)


def _section(source: Source, lines: pa.Array, start: int, end: int, pattern: str) -> pa.Table:
    """Lines that open with a rank must fit the pattern; others are headings or messages."""
    ranked = pc.match_substring_regex(lines[start:end], r"^\s*(\d+(\s|$)|\(\(|\{)")
    numbers = np.flatnonzero(booleans(ranked)) + start + 1
    fields = pc.extract_regex(lines[start:end].filter(ranked), pattern)
    if fields.null_count:
        line = int(numbers[pc.index(fields.is_null(), True).as_py()])
        raise bad_input(source.path, line, "not a line as DAP writes it. Is the file cut off?")
    columns = {"line": numbers}
    for name in re.compile(pattern).groupindex:
        cells = fields.field(name)
        if name not in ("id", "ids"):
            cells = pc.if_else(pc.equal(cells, ""), None, cells).cast(pa.float64())
        columns[name] = cells
    return pa.table(columns)


def _stated(statements: str, words: str) -> float:
    match = re.search(rf"{words}\s*({_REAL})", statements)
    return float(match[1]) if match else np.nan


def _members(source: Source, models: pa.Table, listed: pa.Array) -> tuple[pa.Array, pa.Array]:
    """All IDs, those named only by models last; and each model's rows among them."""
    sizes = integers(models["size"])
    named = pc.split_pattern_regex(models["ids"].combine_chunks(), r"\]\s+\[")
    wrong = integers(pc.list_value_length(named)) != np.maximum(sizes, 1)
    if wrong.any():
        line = models["line"][int(wrong.argmax())].as_py()
        raise bad_input(source.path, line, "the size is not the number of variants. Is it cut off?")
    named = named.filter(sizes > 0).flatten()
    ids = pa.concat_arrays([listed, pc.unique(named.filter(pc.invert(pc.is_in(named, listed))))])
    offsets = pa.array(np.append(0, np.cumsum(sizes)), pa.int32())
    return ids, pa.ListArray.from_arrays(offsets, pc.index_in(named, ids))


def _variants(
    ids: pa.Array, listed: pa.Table, members: pa.Array, probability: Floats
) -> dict[str, Any]:
    def padded(values: Floats) -> pa.Array:
        return nullable(np.append(values, np.full(len(ids) - len(listed), np.nan)))

    holders = integers(pc.list_parent_indices(members))
    pips = group_sums(integers(members.flatten()), probability[holders], len(ids))
    pips[: len(listed)] = floats(listed["pip"])
    beta, se = floats(listed["beta"]), floats(listed["se"])
    # Given z-scores, the tool prints them as effects with a standard error of 1.
    effects = {"z": beta} if (se == 1).all() else {"beta": beta, "se": se}
    return {
        "id": ids,
        "rsid": ids,
        "pip": pips,
        "line": padded(floats(listed["line"])),
        "log_bf": padded(floats(listed["log10_bf"]) * np.log(10)),
        **{name: padded(values) for name, values in effects.items()},
    }


def _log10_bfs(
    models: pa.Table, members: pa.Array, listed: pa.Table, m: int, log_total: float
) -> Floats | None:
    """A score is log10(prior x Bayes factor). The null and each lone variant, whose Bayes factors
    are known, test whether the prior is the default: inclusion with probability 1/m."""
    sizes, scores = integers(models["size"]), floats(models["score"])
    if m < 2 or not (sizes == 0).any():
        return None
    priors = m * np.log10(1 - 1 / m) - sizes * np.log10(m - 1)
    alone = np.minimum(integers(members.filter(sizes == 1).flatten()), len(listed))
    known = np.append(floats(listed["log10_bf"]), np.nan)[alone]
    if (np.abs(scores - priors)[sizes == 0] > _SCORE_ROUNDING).any() or (
        np.abs((scores - priors)[sizes == 1] - known) > 2 * _SCORE_ROUNDING
    ).any():
        return None
    # The probability and the total hold more digits than the score does.
    with np.errstate(divide="ignore", invalid="ignore"):
        finer = np.log10(floats(models["probability"])) + log_total / np.log(10)
        scores = np.where(np.abs(finer - scores) < 2 * _SCORE_ROUNDING, finer, scores)
    return np.where(sizes == 0, 0, scores - priors)


def _signals(listed: pa.Table, clusters: pa.Table) -> dict[str, Any]:
    labels = integers(listed["cluster"])
    rows = np.flatnonzero(labels > 0)
    numbers, signals, sizes = np.unique(labels[rows], return_inverse=True, return_counts=True)
    pips = floats(listed["pip"])[rows]
    masses = group_sums(signals, pips, len(numbers))
    # The members' sum has more digits than the stated PIP, but misses any that are hidden.
    stated = clusters.take(pc.index_in(pa.array(numbers, pa.float64()), clusters["number"]))
    masses = np.where(floats(stated["size"]) > sizes, floats(stated["pip"]), masses)
    return {
        "signals": {"number": numbers, "null_mass": np.maximum(1 - masses, 0)},
        "signal_probabilities": {"signal": signals, "variant": rows, "probability": pips},
    }


FORMAT = Format("dap", recognises, read)
