"""Open Targets credible sets: Parquet files with a row for each set, alone or as a folder."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from registry.arrays import (
    Integers,
    booleans,
    column,
    factorise,
    group_sums,
    integers,
    with_columns,
)
from registry.errors import bad_input
from registry.model.records import Batch, Labels
from registry.readers.columns.effects import at_both_levels, locus_wide, reported_sets
from registry.readers.contract import Format, ReadOptions, Run
from registry.readers.files.pieces import Piece, one_piece, whole_results
from registry.readers.files.source import Source

_SIGNATURE = ("studyLocusId", "studyId", "variantId", "finemappingMethod", "locus")
_OPTIONAL = ("studyType", "region", "credibleSetIndex", "credibleSetlog10BF", "purityMinR2")
_FIELDS = {
    "id": ("variantId", pa.string()),
    "probability": ("posteriorProbability", pa.float64()),
    "log_bf": ("logBF", pa.float64()),
    "beta": ("beta", pa.float64()),
    "se": ("standardError", pa.float64()),
    "in_95": ("is95CredibleSet", pa.bool_()),
    "in_99": ("is99CredibleSet", pa.bool_()),
}
_BLOCK_SETS = 2**14


@dataclass(frozen=True)
class _Part:
    method: str
    model: str
    # What `posteriorProbability` is, if a PIP; None where it is a signal's probability.
    pip_definition: str | None
    # A member's `beta` is alpha x mu from FinnGen and mu from SuSiE-inf, and PICS makes up its
    # standard error. Only the eQTL Catalogue's are the marginal ones.
    has_marginal_effects: bool = False


_PARTS = {
    "susie": _Part("SuSiE", "multi", None),
    "susie-inf": _Part("SuSiE-inf", "multi", None),
    "susie-qtl": _Part("SuSiE", "multi", "effects in use", has_marginal_effects=True),
    "pics": _Part("PICS", "single", "approximated from LD with the lead variant"),
}


def _recognises(source: Source) -> bool:
    return source.arrow_schema is not None and set(_SIGNATURE) <= set(source.arrow_schema.names)


def _runs(source: Source) -> Sequence[Run]:
    """Spark deals the sets of one locus out to any of a folder's part files."""
    if source.frame is not None or not source.path.match("part-*.parquet"):
        return [(source,)]
    return [tuple(map(Source, sorted(source.path.parent.glob("part-*.parquet"))))]


def _read(run: Run, options: ReadOptions) -> Iterable[Batch]:
    blocks = (block for file in run for block in _blocks(file))
    for piece in whole_results(run[0], blocks, ["part", "trait", "region"], len(_FIELDS)):
        for name in _PARTS:
            sets = piece.rows.filter(pc.equal(piece.rows["part"], name))
            if len(sets):
                yield _batch(name, _loci(sets))


def _blocks(source: Source) -> Iterator[pa.Table]:
    schema = source.arrow_schema
    if schema is None or not _recognises(source) or not _has_members(schema.field("locus").type):
        raise bad_input(
            source.path,
            None,
            f"expected Parquet with the columns {', '.join(_SIGNATURE)}, the last a list of "
            "variants with posteriorProbability. Is it cut off, or of another dataset?",
        )
    wanted = [name for name in (*_SIGNATURE, *_OPTIONAL) if name in schema.names]
    for line, rows in source.arrow_blocks(wanted, _BLOCK_SETS):
        text = {
            name: column(rows, name, pa.string()).cast(pa.string())
            for name in (*_SIGNATURE[:4], "studyType", "region")
        }
        for name in _SIGNATURE[:4]:
            if text[name].null_count:
                at = line[pc.index(text[name].is_null(), True).as_py()]
                raise bad_input(source.path, at.as_py(), f"{name} is empty. Remove the row.")
        part = _parts(source, text, line)
        region = pc.coalesce(text["region"], text["variantId"])
        numeric = {name: column(rows, name, pa.float64()).cast("double") for name in _OPTIONAL[2:]}
        yield pa.table(
            {
                "part": part,
                "trait": text["studyId"],
                "region": region,
                "set_id": text["studyLocusId"],
                "lead": text["variantId"],
                "number": numeric["credibleSetIndex"].cast(pa.int64()),
                "log10_bf": numeric["credibleSetlog10BF"],
                "purity": pc.sqrt(numeric["purityMinR2"]),
                "file": pa.repeat(str(source), len(rows)),
                "line": line,
                "members": pc.max_element_wise(pc.list_value_length(rows["locus"]), 1),
                "entries": _entries(rows["locus"].combine_chunks()),
            }
        )


def _has_members(dtype: pa.DataType) -> bool:
    entry = getattr(dtype, "value_type", dtype)
    return pa.types.is_struct(entry) and {"variantId", "posteriorProbability"} <= set(entry.names)


def _entries(lists: pa.Array) -> pa.Array:
    """The same lists, less null entries and with one type in every file."""
    flat, owner = lists.flatten(), integers(pc.list_parent_indices(lists))
    fields = [
        pc.struct_field(flat, written).cast(dtype)
        if written in flat.type.names
        else pa.nulls(len(flat), dtype)
        for written, dtype in _FIELDS.values()
    ]
    real = booleans(fields[0].is_valid())
    entries = pa.StructArray.from_arrays(fields, list(_FIELDS))
    offsets = np.searchsorted(owner[real], np.arange(len(lists) + 1)).astype(np.int32)
    return pa.ListArray.from_arrays(offsets, entries if real.all() else entries.filter(real))


def _parts(source: Source, text: dict[str, pa.ChunkedArray], line: pa.Array) -> pa.ChunkedArray:
    method = pc.utf8_lower(text["finemappingMethod"])
    unknown = pc.index(pc.is_in(method, pa.array(["susie", "susie-inf", "pics"])), False).as_py()
    if unknown >= 0:
        raise bad_input(
            source.path,
            line[unknown].as_py(),
            f"finemappingMethod is '{text['finemappingMethod'][unknown]}', so the meaning of its "
            "probabilities is unknown; expected SuSie, SuSiE-inf or pics. Remove such rows.",
        )
    # SuSiE sets come from FinnGen, with alphas, or from the eQTL Catalogue, with PIPs.
    is_gwas = pc.fill_null(pc.equal(text["studyType"], "gwas"), False)
    has_alphas = pc.or_(is_gwas, pc.starts_with(text["studyId"], "FINNGEN"))
    return pc.if_else(pc.and_not(pc.equal(method, "susie"), has_alphas), "susie-qtl", method)


def _loci(sets: pa.Table) -> Piece:
    """Sets that claim one number in one region are from different fits, and so are kept apart."""
    codes, _ = factorise(sets["trait"], sets["region"], sets["number"])
    clashes = pa.array(np.bincount(codes)[codes] > 1)
    distinct = pc.binary_join_element_wise(sets["region"], sets["set_id"], "/")
    locus = pc.if_else(clashes, distinct, sets["region"])
    return one_piece(with_columns(sets, locus=locus), ["trait", "locus"])


def _batch(name: str, piece: Piece) -> Batch:
    part, sets = _PARTS[name], piece.rows
    lists = sets["entries"].combine_chunks()
    owner = integers(pc.list_parent_indices(lists))
    result, numbers = piece.result[owner], np.maximum(integers(sets["number"]), 1)
    entries = pa.Table.from_struct_array(lists.flatten())
    rows = with_columns(entries, **{key: sets[key].take(owner) for key in ("line", "purity")})
    reported = at_both_levels(
        *(
            reported_sets(
                rows,
                np.where(booleans(rows[flag]), numbers[owner], 0),
                level,
                result=result,
                probability=rows["probability"],
            )
            for flag, level in (("in_95", 0.95), ("in_99", 0.99))
        )
    )
    variants = {"result": result, "id": rows["id"], "line": rows["line"]}
    if part.has_marginal_effects:
        is_alt = pa.repeat(True, len(rows))
        variants |= {"beta": rows["beta"], "se": rows["se"], "effect_is_alt": is_alt}
    if part.pip_definition:
        variants["pip"] = rows["probability"]
    bare = group_sums(result, np.ones(len(result)), len(piece.results)) == 0
    return Batch.of(
        labels=Labels(build="GRCh38", method=part.method, model=part.model),
        part=name,
        notes=_bare_note(piece.results.filter(bare)),
        results={
            **{key: piece.results[key] for key in ("trait", "locus", "file")},
            "status": "ok",
            "members_only": True,
            "pip_definition": pc.if_else(
                pa.array(bare), None, pa.scalar(part.pip_definition, "string")
            ),
            "flags": pc.if_else(pa.array(bare), "no_members", None),
        },
        variants=pa.concat_tables(
            [pa.table(variants), _leads(piece.results, np.flatnonzero(bare))],
            promote_options="default",
        ),
        **({} if part.pip_definition else _signals(piece, rows, owner, numbers)),
        **(locus_wide(reported) if part.model == "single" else reported),
    )


def _leads(results: pa.Table, bare: Integers) -> pa.Table:
    chosen = results.take(bare)
    return pa.table({"result": bare, "id": chosen["lead"], "line": chosen["line"]})


def _bare_note(bare: pa.Table) -> list[str]:
    if not len(bare):
        return []
    return [
        f"{bare['file'][0]}, row {bare['line'][0]}: {len(bare):,} set(s) list no variant, so only "
        "the lead is stored, with no probability."
    ]


def _signals(piece: Piece, rows: pa.Table, owner: Integers, numbers: Integers) -> dict[str, Any]:
    listed = np.flatnonzero(booleans(rows["probability"].is_valid()))
    sets, signal = np.unique(owner[listed], return_inverse=True)
    return {
        "signals": {
            "result": piece.result[sets],
            "number": numbers[sets],
            **{key: piece.rows[key].take(sets) for key in ("purity", "log10_bf")},
        },
        "signal_probabilities": {
            "signal": signal,
            "variant": listed,
            **{key: rows[key].take(listed) for key in ("probability", "log_bf")},
        },
    }


FORMAT = Format("open-targets", _recognises, _read, _runs)
