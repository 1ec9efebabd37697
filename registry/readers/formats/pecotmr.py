"""pecotmr's trimmed SuSiE fits: in nested lists, or in an S4 `QtlFineMappingResult`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from registry.errors import bad_input
from registry.model.records import Batch, Labels, concatenate
from registry.phrases import option
from registry.readers.columns.p_values import neg_log10
from registry.readers.contract import Format, ReadOptions, Run
from registry.readers.files.r_objects import Found, as_arrow, find_objects, mentions
from registry.readers.files.r_values import RList, RValue
from registry.readers.files.source import Source
from registry.readers.formats._r_fits import (
    R_SUFFIXES,
    Fit,
    chosen_objects,
    identities,
    refusing_malformed,
    with_note_on_names,
)
from registry.readers.formats.susier import PECOTMR_WORDS, SusieFit
from registry.readers.naming import locus_name

_REGION = re.compile(r"(chr)?\w{1,2}[:_]\d+[-_]\d+")
_STATISTICS = {
    "effect_allele": "A1",
    "frequency": "af",
    "beta": "marginal_beta",
    "se": "marginal_se",
    "z": "marginal_z",
    "neg_log10_p": "marginal_p",
}


@dataclass(frozen=True)
class _Entry:
    fit: RList
    names: list[str] | None
    trait: str | None = None
    region: str | None = None
    part: str | None = None
    statistics: RList | None = None
    found_no_effect: bool = False


def _is_result(value: RValue) -> bool:
    """An older result, a current entry alone, or a table of such entries."""
    if not isinstance(value, RList):
        return False
    if _found_no_effect(value):
        return True
    entries = value.part("listData", "entry", "listData").values
    return any(
        isinstance(one, RList) and one.part(word).values
        for one in (value, *entries)
        for word in PECOTMR_WORDS
    )


def _found_no_effect(result: RList) -> bool:
    """An older result has no trimmed fit if no effect is in use."""
    names = set(result.names or ())
    return names >= {"variant_names", "analysis_script"} and names.isdisjoint(PECOTMR_WORDS)


class _NoSignal:
    def __init__(self, names: list[str] | None) -> None:
        self.names = names

    def __len__(self) -> int:
        return len(self.names or ())

    def batch(self, results: dict[str, Any], variants: dict[str, Any]) -> Batch:
        return Batch.of(
            labels=Labels(method="susieR", model="multi"),
            results={**results, "status": "no_signal", "members_only": False},
            variants=variants,
        )


def _recognises(source: Source) -> bool:
    return any(mentions(source, word) for word in PECOTMR_WORDS)


def _read(run: Run, options: ReadOptions) -> Iterator[Batch]:
    source = run[0]
    by_part: dict[str | None, list[Batch]] = {}
    with refusing_malformed(source, "pecotmr"):
        everything = [one for found in find_objects(source, _is_result) for one in _entries(found)]
        chosen = chosen_objects(everything, source, options)
        fits = [_fit(one, source) for one in chosen]
        named = identities(fits, chosen, source, options)
        for one, fit, variants in zip(chosen, fits, named, strict=True):
            entry: _Entry = one.value
            locus = options.locus or entry.region or entry.trait
            results = {
                "locus": locus or locus_name(source.path, R_SUFFIXES, options),
                "trait": entry.trait,
                "file": str(source),
            }
            batch = with_note_on_names(
                fit.batch(results, variants | _statistics(entry)), [fit], options
            )
            by_part.setdefault(entry.part, []).append(batch)
    for part, batches in by_part.items():
        yield replace(concatenate(batches), part=part)


def _fit(found: Found, source: Source) -> Fit:
    entry: _Entry = found.value
    if entry.found_no_effect:
        return _NoSignal(entry.names)
    if isinstance(entry.fit.get("alpha"), RList | None):
        raise bad_input(
            source.path,
            None,
            f"the fit {found} has no matrix alpha, so it is not SuSiE's. Choose others with "
            f"{option('object')}, or save its table of variants as a data frame.",
        )
    return SusieFit(entry.fit, source, entry.names, trimmed=True)


def _entries(found: Found) -> list[Found]:
    table = found.value.part("listData")
    if not table.values:
        return [replace(found, value=_placed_by_names(_entry(found.value), found.own_names))]
    labels = {
        name: vector.values.tolist()
        for name in ("study", "context", "trait", "method")
        if (vector := table.vector(name))
    }
    # Each context is an analysis, and so is each study or method where there are several.
    parts = [n for n in labels if n == "context" or (n != "trait" and len(set(labels[n])) > 1)]
    regions = _regions(table.part("region"))
    entries = []
    for row, value in enumerate(table.part("entry", "listData").values):
        own = {name: values[row] for name, values in labels.items() if values[row]}
        entry = replace(
            _entry(value),
            trait=own.get("trait"),
            region=regions[row] if regions else None,
            part=".".join(own[name] for name in parts if name in own) or None,
        )
        path = (*found.path, *own.values())
        entries.append(Found(entry, path, path))
    return entries


def _entry(result: RList) -> _Entry:
    fit = max(map(result.part, PECOTMR_WORDS), key=lambda part: len(part.values))
    names = result.vector("variantIds") or result.vector("variant_names")
    names = names or fit.vector("variant_names")
    return _Entry(
        fit,
        names.values.tolist() if names else None,
        statistics=result.part("topLoci"),
        found_no_effect=_found_no_effect(result),
    )


def _placed_by_names(entry: _Entry, names: tuple[str, ...]) -> _Entry:
    """The older lists go by gene or region, then by context or study."""
    if not names or (len(names) == 1 and not re.match(rf"ENS[A-Z]+\d|{_REGION.pattern}", names[0])):
        return replace(entry, part=names[0] if names else None)
    # The pipeline appends the gene to each context, which would make an analysis of every gene.
    part = ".".join(name.removesuffix(f"_{names[0]}") for name in names[1:]) or None
    if _REGION.fullmatch(names[0]):
        return replace(entry, region=names[0], part=part)
    return replace(entry, trait=names[0], part=part)


def _regions(ranges: RList) -> list[str]:
    """From a GRanges, whose chromosomes are run-length encoded."""
    values, lengths = ranges.vector("seqnames", "values"), ranges.vector("seqnames", "lengths")
    starts, widths = ranges.vector("ranges", "start"), ranges.vector("ranges", "width")
    if not (values and lengths and starts and widths):
        return []
    chromosomes = np.repeat(values.values, lengths.values)
    rows = zip(chromosomes, starts.values.tolist(), widths.values.tolist(), strict=True)
    return [f"{chrom}:{start}-{start + width - 1}" for chrom, start, width in rows]


def _statistics(entry: _Entry) -> dict[str, Any]:
    """The marginal effects in `topLoci`, which may list only some variants, and some twice."""
    table = entry.statistics
    ids = table and table.vector("variant_id")
    if not (table and ids and entry.names):
        return {}
    rows = pc.index_in(pa.array(entry.names, pa.string()), as_arrow(ids))
    columns = {
        name: as_arrow(vector).take(rows)
        for name, header in _STATISTICS.items()
        if (vector := table.vector(header))
    }
    if "neg_log10_p" in columns:
        columns["neg_log10_p"] = neg_log10(columns["neg_log10_p"])
    return columns


FORMAT = Format("pecotmr", _recognises, _read)
