"""eQTL Catalogue: a dataset's credible sets, in either layout, and its log Bayes factors."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from registry.arrays import (
    Booleans,
    Floats,
    Integers,
    column,
    find_keys,
    first_equal,
    floats,
    integers,
    joined,
    offsets_of,
    repeated_rows,
    with_columns,
)
from registry.errors import bad_input
from registry.model.records import Batch, Labels
from registry.readers.columns.effects import (
    Effects,
    member_signals,
    numbered_columns,
    reported_sets,
    status_of,
)
from registry.readers.contract import Format, ReadOptions, Run
from registry.readers.files.companions import companions, table_with
from registry.readers.files.pieces import Piece, captured, one_piece, set_numbers, whole_results
from registry.readers.files.source import Source
from registry.readers.files.tabular import Table, find_table, integer, number, text
from registry.readers.naming import run_stem
from registry.thresholds import ROUNDING_TOLERANCE

# The trait, region and variant columns of the current layout and of the older one.
_LAYOUTS = (
    ("molecular_trait_id", "region", "variant"),
    ("phenotype_id", "finemapped_region", "variant_id"),
)
_SET_COLUMNS = ("cs_id", "pip", "cs_size")
_FACTORS = (*_LAYOUTS[0], "lbf_variable1")
_KEYS = ["trait", "locus"]
_STATISTICS = ("z", "beta", "se")
_LABELS = Labels(build="GRCh38", method="SuSiE", model="multi")
_LEVEL = 0.95
_PIP_DEFINITION = "effects in use"
# Among this many sets of traits with several, marginal PIPs would have given themselves away.
_SETS_TO_SHOW_ALPHA = 50
_ADD_FACTORS = "Put the dataset's lbf_variable file beside it to get the PIPs."
_MEANING_NOTES = {
    "alpha": "its column pip holds each signal's own probabilities (alpha), as in datasets made "
    f"since November 2024, so they are stored as signals, with no PIP. {_ADD_FACTORS}",
    "unknown": "its column pip is stored as the PIP, but in datasets made since November 2024 it "
    f"is alpha, which can be smaller, and this file does not show which it is. {_ADD_FACTORS}",
}
# A window is centred on its gene, so even at a chromosome's end variants span half of it.
_WHOLE_SPAN = 0.5
# With no set to vouch for it, an effect counts as a signal from a Bayes factor of e^2.
_MIN_LOG10_BF = 2 / np.log(10)


def _set_table(source: Source) -> Table | None:
    return next(filter(None, (find_table(source, *one, *_SET_COLUMNS) for one in _LAYOUTS)), None)


def _recognises(source: Source) -> bool:
    return bool(_set_table(source) or find_table(source, *_FACTORS))


def _runs(source: Source) -> Sequence[Run]:
    stem = run_stem(source.path, r"\.(credible_sets|lbf_variable)\.(tsv|txt|parquet)")
    kinds, types = ("credible_sets", "lbf_variable"), ("tsv", "txt", "parquet")
    return [tuple(companions(source, stem, [f".{k}.{t}" for k in kinds for t in types]))]


def _read(run: Run, options: ReadOptions) -> Iterable[Batch]:
    listing = next(filter(None, map(_set_table, run)), None)
    factors = [table_with(file, *_FACTORS) for file in run if not _set_table(file)]
    pieces = whole_results(listing.source, _member_blocks(listing), _KEYS) if listing else []
    if not factors:
        meaning = None
        for piece in pieces:
            meaning = meaning or _meaning_of_pip(piece, run[0])
            yield _members_only(piece, run[0], meaning)
        return
    members = one_piece(pa.concat_tables(p.rows for p in pieces), _KEYS) if listing else None
    yield from _with_factors(factors[0], members, run[0], options)


def _member_blocks(table: Table) -> Iterator[pa.Table]:
    trait, region, variant = next(layout for layout in _LAYOUTS if table.has(*layout))
    columns = {
        "trait": text(trait),
        "locus": text(region),
        "id": text(variant),
        "set": text("cs_id"),
        "pip": number("pip"),
        "stated_size": integer("cs_size"),
        "r2": number("cs_min_r2", False),
        "rsid": text("rsid", False),
        **{name: number(name, False) for name in _STATISTICS},
    }
    for rows in table.blocks(columns):
        numbers = set_numbers(table.source, rows, "cs_id", r"_L(?P<number>\d{1,9})$", "gene_L1")
        purity = pc.sqrt(column(rows, "r2", pa.float64()))
        unwanted = {"set", "r2"} & set(rows.column_names)
        yield with_columns(rows.drop_columns(list(unwanted)), number=numbers, purity=purity)


def _variants(rows: pa.Table, result: Integers) -> pa.Table:
    wanted = {"id", "line", "rsid", "pip", *_STATISTICS} & set(rows.column_names)
    is_alt = pa.repeat(True, len(rows))
    return with_columns(rows.select(sorted(wanted)), result=result, effect_is_alt=is_alt)


def _sets(rows: pa.Table, result: Integers) -> dict[str, Any]:
    numbers = rows["number"].to_numpy()
    return reported_sets(rows, numbers, _LEVEL, result=result, probability=rows["pip"])


def _meaning_of_pip(piece: Piece, source: Source) -> str:
    """marginal, alpha or unknown. A set's alphas sum to at most 1, with no member to spare."""
    if find_table(source, *_LAYOUTS[1]):
        return "marginal"
    rows = with_columns(piece.rows.select(["number", "id", "pip"]), result=piece.result)
    members = rows.group_by(["result", "number", "id"]).aggregate([("pip", "min")])
    members = members.rename_columns({"pip_min": "pip"})
    sets = members.group_by(["result", "number"]).aggregate(
        [("pip", "sum"), ("pip", "min"), ("pip", "count")]
    )
    total, least = floats(sets["pip_sum"]), floats(sets["pip_min"])
    if (np.maximum(total - 1, total - least - _LEVEL) > ROUNDING_TOLERANCE).any():
        return "marginal"
    # A variant has one PIP, but an alpha in each set.
    ranges = members.group_by(["result", "id"]).aggregate([("pip", "min"), ("pip", "max")])
    if (floats(ranges["pip_max"]) > floats(ranges["pip_min"])).any():
        return "alpha"
    result = integers(sets["result"])
    telling = (np.bincount(result)[result] > 1) & (integers(sets["pip_count"]) > 1)
    return "alpha" if telling.sum() >= _SETS_TO_SHOW_ALPHA else "unknown"


def _members_only(piece: Piece, source: Source, meaning: str) -> Batch:
    variants, sets = _variants(piece.rows, piece.result), _sets(piece.rows, piece.result)
    is_alpha = meaning == "alpha"
    return Batch.of(
        labels=_LABELS,
        notes=[f"{source}: {_MEANING_NOTES[meaning]}"] if meaning in _MEANING_NOTES else [],
        results={
            **{key: piece.results[key] for key in _KEYS},
            "file": str(source),
            "status": "ok",
            "members_only": True,
            "pip_definition": None if is_alpha else _PIP_DEFINITION,
            "flags": "pip_may_be_alpha" if meaning == "unknown" else None,
        },
        variants=variants.drop_columns("pip") if is_alpha else variants,
        **sets,
        **(member_signals(sets) if is_alpha else {}),
    )


def _with_factors(
    table: Table, members: Piece | None, main: Source, options: ReadOptions
) -> Iterator[Batch]:
    """Whole regions become fits. Of an excerpt, only what the sets file says can be stored."""
    effects = numbered_columns(table, "lbf_variable")
    columns = dict(zip([*_KEYS, "id"], map(text, _LAYOUTS[0]), strict=True))
    blocks = table.blocks({**columns, **effects, "pos": integer("position")})
    unfitted = np.ones(0 if members is None else len(members.results), bool)
    excerpts: list[pa.Table] = []
    last = None
    for written in whole_results(table.source, blocks, _KEYS, len(effects)):
        piece = _distinct(written, table.source)
        whole = _is_whole(piece, options)
        own = None
        if members is not None:
            place = find_keys(members.results, piece.results, _KEYS)
            result = place[members.result]
            own = with_columns(members.rows, result=result).filter(result >= 0)
            result = result[result >= 0]
            rows = with_columns(piece.rows, result=piece.result)
            whole[result[find_keys(own, rows, ["result", "id"]) < 0]] = False
            unfitted &= (place < 0) | ~whole[place]
            own = with_columns(own, result=(np.cumsum(whole) - 1)[result]).filter(whole[result])
        excerpts.append(piece.results.select(["trait", "line"]).filter(~whole))
        if whole.any():
            if last:
                yield last
            last = _fit(piece.only(whole), own, table.source, main)
    if members is not None and unfitted.any():
        if last:
            yield last
        last = _members_only(members.only(unfitted), main, _meaning_of_pip(members, main))
    left_out = pa.concat_tables(excerpts)
    notes = _excerpt_notes(left_out)
    if last is None:
        raise bad_input(table.source.path, None, f"{notes[0]} Give the whole file.")
    if members is None:
        notes.append(
            "without the credible_sets file, effects with a Bayes factor under e^2 are discarded "
            "and the rest are taken as signals, of unknown purity."
        )
    yield replace(
        last,
        results=_flagged(last.results, left_out["trait"]),
        notes=(*(f"{table.source}: {note}" for note in notes), *last.notes),
    )


def _flagged(results: pa.Table, excerpted: pa.ChunkedArray) -> pa.Table:
    flags = column(results, "flags", pa.string())
    longer = pc.coalesce(joined(flags, "rows_left_out", separator=","), "rows_left_out")
    is_excerpt = pc.is_in(results["trait"], excerpted.combine_chunks())
    return with_columns(results, flags=pc.if_else(is_excerpt, longer, flags))


def _excerpt_notes(excerpts: pa.Table) -> list[str]:
    if not len(excerpts):
        return []
    return [
        f"{len(excerpts):,} trait(s), such as {excerpts['trait'][0]} on line "
        f"{excerpts['line'][0]}, list only part of their region, so their Bayes factors give no "
        "probabilities and are not stored."
    ]


def _distinct(piece: Piece, source: Source) -> Piece:
    """Repeated rows would count twice in the sum that turns Bayes factors into probabilities."""
    rows = piece.rows
    first = first_equal(pa.array(piece.result), rows["id"])
    if not len(repeated := repeated_rows(first)):
        return piece
    later, earlier = rows.take(repeated), rows.take(first[repeated])
    for name in rows.drop_columns("line").column_names:
        row = pc.index(pc.not_equal(later[name], earlier[name]), True).as_py()
        if row >= 0:
            raise bad_input(
                source.path,
                later["line"][row].as_py(),
                f"{later['id'][row]} is also on line {earlier['line'][row]}, with another {name}. "
                "Remove the wrong row.",
            )
    kept = np.unique(first)
    return Piece(rows.take(kept), piece.result[kept], piece.results)


def _is_whole(piece: Piece, options: ReadOptions) -> Booleans:
    """The file does not count its region's variants, so an excerpt shows only by its extent."""
    offsets = offsets_of(piece.result, len(piece.results))
    if options.candidates:
        return np.diff(offsets) >= options.candidates
    start, end = (
        floats(captured(piece.results["locus"], r":(?P<a>-?\d+)-(?P<b>\d+)$", edge, pa.float64()))
        for edge in "ab"
    )
    pos = floats(piece.rows["pos"])
    span = np.maximum.reduceat(pos, offsets[:-1]) - np.minimum.reduceat(pos, offsets[:-1])
    return np.asarray(span >= _WHOLE_SPAN * (end - np.maximum(start, 0)))


def _fit(piece: Piece, members: pa.Table | None, source: Source, listing: Source) -> Batch:
    effects = Effects.of(piece.rows, piece.result)
    alpha, log10_bf = effects.under_equal_priors()
    with np.errstate(divide="ignore"):
        pip = -np.expm1(np.log1p(-alpha * effects.per_row(effects.used())).sum(axis=0)) + 0.0
    variants = with_columns(piece.rows.select(["id", "line"]), result=piece.result, pip=pip)
    described, tables, variant = {"log10_bf": log10_bf}, {}, None
    kept, has_sets = log10_bf >= _MIN_LOG10_BF, np.zeros(len(piece.results), bool)
    if members is not None:
        result = members["result"].to_numpy()
        has_sets[result] = True
        tables = _sets(members, result)
        sets = tables["reported_sets"]
        kept = effects.reported(sets)
        described["purity"] = effects.beside(sets, floats(sets["purity"]))
        # Members come first and keep the rows of the sets file, with its PIPs, rsIDs and lines.
        member = find_keys(variants, members, ["result", "id"])
        row = find_keys(members, variants, ["result", "id"])
        effect = np.searchsorted(effects.numbers, integers(members["number"]))
        own_alpha = alpha[np.minimum(effect, len(alpha) - 1), row]
        members = with_columns(members, pip=_marginal(members, own_alpha, pip[row]))
        variant = np.where(member < 0, len(members) + np.cumsum(member < 0) - 1, member)
        lines = pc.if_else(pa.array(has_sets[piece.result]), None, variants["line"])
        others = with_columns(variants, line=lines).filter(member < 0)
        variants = pa.concat_tables([_variants(members, result), others], promote_options="default")
    reason = "null" if members is None else "unreported"
    return Batch.of(
        labels=_LABELS,
        results={
            **{key: piece.results[key] for key in _KEYS},
            "file": np.where(has_sets, str(listing), str(source)),
            "status": status_of(kept),
            "members_only": False,
            "pip_definition": _PIP_DEFINITION,
            "independent_effects": True,
        },
        variants=variants,
        **replace(effects, alpha=alpha).signals(kept, reason=reason, variant=variant, **described),
        **tables,
    )


def _marginal(members: pa.Table, alpha: Floats, rebuilt: Floats) -> Floats:
    """The members' PIPs. Since November 2024 the file has their alphas in that column."""
    written, result = floats(members["pip"]), integers(members["result"])
    miss_alpha, miss_rebuilt = (
        np.bincount(result, np.abs(written - values))[result] for values in (alpha, rebuilt)
    )
    return np.where(miss_alpha + ROUNDING_TOLERANCE < miss_rebuilt / 2, rebuilt, written)


FORMAT = Format("eqtl-catalogue", _recognises, _read, _runs)
