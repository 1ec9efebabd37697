"""FinnGen's SuSiE tables: all variants, set members only, sets, or sets with their leads."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from registry.arrays import (
    booleans,
    column,
    find_keys,
    floats,
    group_sums,
    integers,
    take_known,
    with_columns,
)
from registry.errors import bad_input
from registry.model.records import Batch, Labels
from registry.readers.columns.effects import (
    Effects,
    at_both_levels,
    member_signals,
    numbered_columns,
    reported_sets,
    status_of,
)
from registry.readers.contract import Format, ReadOptions, Run
from registry.readers.files.companions import companions, table_with
from registry.readers.files.pieces import Piece, one_piece, whole_results
from registry.readers.files.source import Source
from registry.readers.files.tabular import Column, Table, find_table, integer, number, text
from registry.readers.naming import run_stem

# Fullest first: one table of variants and one of sets are read.
_ENDINGS = (
    ".SUSIE.snp",
    ".SUSIE.snp.filter.tsv",
    ".SUSIE.cred.summary.tsv",
    ".SUSIE.cred",
    ".SUSIE_extend.cred.summary.tsv",
    ".SUSIE_99.cred.summary.tsv",
    ".SUSIE.cred_99",
)
_SUFFIXES = "|".join(ending.replace(".", r"\.") for ending in _ENDINGS)
_KEYS = ["trait", "locus"]
_VARIANTS = ("trait", "region", "v", "cs")
_SETS = ("trait", "region", "cs", "cs_log10bf", "cs_size")
_LABELS = Labels(build="GRCh38", method="SuSiE", model="multi")
_SET_KEY = {"trait": text("trait"), "locus": text("region"), "number": integer("cs")}


def _variant_table(source: Source) -> Table | None:
    table = find_table(source, *_VARIANTS)
    # The pipeline's FINEMAP table starts alike, and has log10bf.
    if table is None or table.has("cs_size") or table.has("log10bf"):
        return None
    return table if table.has("prob") or table.has("cs_specific_prob") else None


def _recognises(source: Source) -> bool:
    return bool(_variant_table(source) or find_table(source, *_SETS))


def _runs(source: Source) -> Sequence[Run]:
    run = tuple(companions(source, run_stem(source.path, _SUFFIXES), _ENDINGS))
    if len(run) == 1 and source.frame is None:
        folder = source.path.parent
        pair = _renamed_pair(folder, folder.resolve(), folder.stat().st_mtime_ns)
        if source.path in pair:
            return [tuple(map(Source, pair))]
    return [run]


@lru_cache(maxsize=1)
def _renamed_pair(folder: Path, place: Path, modified: int) -> tuple[Path, ...]:
    """A folder of just two files, of variants and of sets, is a run if they share a trait."""
    paths = [path for path in sorted(folder.iterdir()) if not path.name.startswith(".")]
    if len(paths) == 2 and all(path.is_file() for path in paths):
        for first, second in (paths, paths[::-1]):
            variants, sets = _variant_table(Source(first)), find_table(Source(second), *_SETS)
            if variants and sets and _first_traits(variants) & _first_traits(sets):
                return first, second
    return ()


def _first_traits(table: Table) -> set[str]:
    place = table.names.index("trait")
    rows = (line.split(table.separator) for line in table.source.head[table.header_line :])
    return {cells[place] for cells in rows if len(cells) > place}


def _read(run: Run, options: ReadOptions) -> Iterable[Batch]:
    for file in run:
        if not _recognises(file):
            table_with(file, *_VARIANTS, "cs_specific_prob")
    variant_files = [file for file in run if _variant_table(file)]
    variants = next(map(_variant_table, variant_files), None)
    listings = [table for file in run if (table := find_table(file, *_SETS))]
    listing = next((t for t in listings if not variants or _level(t) == 0.95), None)
    sets = _read_sets(listing) if listing else None
    has_leads = listing is not None and listing.has("v")
    if variants is None and not has_leads:
        raise bad_input(
            run[0].path,
            None,
            "it lists sets but no variants. Put the .SUSIE.snp.bgz, .SUSIE.snp.filter.tsv or "
            ".SUSIE.cred.summary.tsv file of its trait beside it.",
        )
    # A file that was only found beside another adds to that file's traits, and brings no others.
    wanted = None
    if variants and sets is not None and not any(map(options.was_named, variant_files)):
        wanted = pc.unique(sets["trait"])
    traits_read: list[str] = []
    unseen = np.ones(0 if sets is None else len(sets), bool)
    # The filtered table has no rows if every set has low purity.
    if variants and not (has_leads and _is_bare(variants)):
        columns = _columns(variants)
        width = 2 + len(numbered_columns(variants, "alpha"))
        for piece in whole_results(variants.source, variants.blocks(columns), _KEYS, width):
            if wanted is not None:
                piece = piece.only(booleans(pc.is_in(piece.results["trait"], wanted)))
                if not len(piece.results):
                    continue
            traits_read += pc.unique(piece.results["trait"]).to_pylist()
            if sets is not None:
                here = find_keys(sets, piece.results, _KEYS) >= 0
                unseen &= ~here
                if has_leads and not variants.has("prob"):
                    piece = _with_dropped_sets(piece, sets.filter(here))
            yield _batch(piece, sets, variants.source, 0.95, not variants.has("prob"))
    if sets is not None and traits_read and not any(options.was_named(t.source) for t in listings):
        unseen &= booleans(pc.is_in(sets["trait"], pa.array(traits_read, pa.string())))
    if listing and sets is not None and has_leads and unseen.any():
        yield _batch(one_piece(sets.filter(unseen), _KEYS), sets, listing.source, _level(listing))


def _level(listing: Table) -> float:
    name = run_stem(listing.source.path, "")
    return 0.99 if name.endswith((".cred_99", "_99.cred.summary.tsv")) else 0.95


def _is_bare(table: Table) -> bool:
    return table.source.arrow_schema is None and len(table.source.head) <= table.header_line


def _columns(table: Table) -> dict[str, Column]:
    return {
        **_SET_KEY,
        "id": text("v"),
        "pip": number("prob", table.has("prob")),
        "beta": number("beta", False),
        "se": number("se", False),
        "share": number("cs_specific_prob", False),
        "number_99": integer("cs_99", False),
        "share_99": number("cs_specific_prob_99", False),
        "low_purity": text("low_purity", False),
        **numbered_columns(table, "alpha"),
        **(numbered_columns(table, "lbf_variable") if table.has("alpha1") else {}),
    }


class _Padded(Source):
    """A summary's row may end a field early where its lead variant has no gene."""

    def blocks(self) -> Iterator[bytes]:
        short_row = re.compile(rb"(?m)^(?:[^\t\n]*\t){%d}[^\t\r\n]+(?=\r?\n)" % self._short_tabs)
        return (short_row.sub(rb"\g<0>\t", block) for block in super().blocks())

    @property
    def _short_tabs(self) -> int:
        return self.head[0].count("\t") - 1


def _read_sets(table: Table) -> pa.Table:
    if table.source.head and table.source.head[0].endswith("\tgene_most_severe"):
        table = replace(table, source=_Padded(table.source.path))
    rows = table.read(
        **(_columns(table) if table.has("v") else _SET_KEY),
        stated_size=integer("cs_size"),
        log10_bf=number("cs_log10bf", False),
        r2=number("cs_min_r2", False),
    )
    # The pipeline's Bayes factor overflows for the strongest signals.
    log10_bf = pc.if_else(pc.is_finite(rows["log10_bf"]), rows["log10_bf"], None)
    return with_columns(rows, log10_bf=log10_bf, purity=pc.sqrt(column(rows, "r2", pa.float64())))


def _with_dropped_sets(piece: Piece, sets: pa.Table) -> Piece:
    """The filtered table leaves out sets of low purity; the summary still has their leads."""
    dropped = sets.filter(find_keys(sets, piece.rows, list(_SET_KEY)) < 0)
    shared = set(piece.rows.column_names) & set(sets.column_names) - {"line"}
    rows = pa.concat_tables([piece.rows, dropped.select(shared)], promote_options="default")
    return one_piece(rows, _KEYS) if len(dropped) else piece


def _batch(
    piece: Piece, stated: pa.Table | None, source: Source, level: float, members_only: bool = True
) -> Batch:
    rows, result = piece.rows, piece.result
    names, count = set(rows.column_names), len(piece.results)
    sets = _sets(piece, "", level)
    own = sets["reported_sets"]
    facts = dict.fromkeys(("purity", "log10_bf", "stated_size"), pa.nulls(len(own), pa.float64()))
    if stated is not None:
        keys = with_columns(piece.results.select(_KEYS).take(own["result"]), number=own["number"])
        at = find_keys(keys, stated, list(_SET_KEY))
        facts = {name: take_known(stated[name], at) for name in facts}
    sets["reported_sets"] = with_columns(
        own, purity=facts["purity"], stated_size=facts["stated_size"].cast(pa.int32())
    )
    marks = pc.is_in(column(rows, "low_purity", pa.string()), pa.array(["1", "True", "TRUE"]))
    impure = group_sums(result, booleans(marks), count) > 0
    results: dict[str, Any] = {
        **{key: piece.results[key] for key in _KEYS},
        "file": str(source),
        "status": status_of(group_sums(result, integers(rows["number"]) > 0, count)[None] > 0),
        "members_only": members_only or None,
        "pip_definition": "effects in use" if "pip" in names else None,
        "flags": pc.if_else(pa.array(impure), "low_purity", None),
    }
    signals = {}
    if "alpha1" in names:
        effects = Effects.of(rows, result)
        log10_bf = effects.beside(own, floats(facts["log10_bf"]))
        signals = effects.signals(
            effects.reported(own),
            purity=effects.beside(own, floats(facts["purity"])),
            log10_bf=np.where(np.isnan(log10_bf), effects.proven_log10_bf(), log10_bf),
        )
        results |= {"members_only": ~effects.complete(), "independent_effects": True}
    elif "share" in names:
        signals = member_signals(sets)
        signals["signals"] = with_columns(signals["signals"], log10_bf=facts["log10_bf"])
    if "number_99" in names:
        sets = at_both_levels(sets, _sets(piece, "_99", 0.99))
    variants = rows.select(names & {"id", "line", "pip", "beta", "se"})
    return Batch.of(
        labels=_LABELS,
        results=results,
        variants=with_columns(variants, result=result, effect_is_alt=pa.repeat(True, len(rows))),
        **signals,
        **sets,
    )


def _sets(piece: Piece, suffix: str, level: float) -> dict[str, Any]:
    return reported_sets(
        piece.rows.select(["id", "line"]),
        integers(piece.rows[f"number{suffix}"]),
        level,
        result=piece.result,
        probability=column(piece.rows, f"share{suffix}", pa.float64()),
    )


FORMAT = Format("finngen", _recognises, _read, _runs)
