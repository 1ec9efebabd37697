"""credtools (checked on 0.9.8), and through it MultiSuSiE and the other tools that it runs."""

import json
from collections.abc import Iterable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from registry.arrays import find_keys, integers, take_known, with_columns
from registry.errors import bad_input
from registry.model.records import Batch, Labels
from registry.readers.columns.effects import reported_sets
from registry.readers.contract import Format, ReadOptions, Run
from registry.readers.files.companions import companion, table_with
from registry.readers.files.pieces import Piece, one_piece
from registry.readers.files.source import Source
from registry.readers.files.tabular import Table, find_table, integer, number, text
from registry.readers.formats._set_status import status_of_sets
from registry.readers.naming import locus_name, run_stem

_VARIANTS = ("SNPID", "CRED", "PIP")
_SUMMARY = ("locus_id", "cs_id", "lead_snp", "cs_size", "pip_05")
_PIPS, _MEMBERS = "pips.txt", "causal_variants.txt"
_SETS, _SETTINGS = "credible_sets_summary.txt", "parameters.json"
_METHODS = {
    "abf": "ABF",
    "carma": "CARMA",
    "finemap": "FINEMAP",
    "mesusie": "MESuSiE",
    "multisusie": "MultiSuSiE",
    "rsparsepro": "RSparsePro",
    "susie": "SuSiE",
    "susiex": "SuSiEx",
}
_STATISTICS = {"beta": "BETA", "se": "SE", "frequency": "EAF"}


def _recognises(source: Source) -> bool:
    return _is_settings(source) or any(find_table(source, *n) for n in (_VARIANTS, _SUMMARY))


def _is_settings(source: Source) -> bool:
    return source.start.startswith(b"{") and b'"n_loci_processed"' in source.start


def _runs(source: Source) -> Sequence[Run]:
    """A run for each locus. The run-wide files lie beside its pips.txt, or one folder up."""
    name, folder = run_stem(source.path, ""), source.path.parent
    if source.frame is not None or name not in (_PIPS, _MEMBERS, _SETS, _SETTINGS):
        return [(source,)]
    if name == _PIPS:
        above = folder.parent if folder.name not in ("", "..") else folder / ".."
        return [(source, *(_run_wide(folder) or _run_wide(above, with_members=False)))]
    loci = [companion(path, _PIPS) for path in [folder, *sorted(folder.iterdir())] if path.is_dir()]
    return [run for pips in loci if pips for run in _runs(pips)] or [_run_wide(folder)]


def _run_wide(folder: Path, with_members: bool = True) -> Run:
    names = (_MEMBERS, _SETS, _SETTINGS) if with_members else (_SETS, _SETTINGS)
    return tuple(file for name in names if (file := companion(folder, name)))


def _read(run: Run, options: ReadOptions) -> Iterable[Batch]:
    source, others = run[0], {run_stem(file.path, ""): file for file in run[1:]}
    table = table_with(source, *_VARIANTS)
    tool, level = _settings(others.get(_SETTINGS))
    summary = _summary(others.get(_SETS))
    # Columns are called <population>_<cohort>_BETA and so on.
    cohorts = [h[: -len("_BETA")] for h in table.headers if h.upper().endswith("_BETA")]
    separate = [h[: -len("_PIP")] for h in table.headers if h.upper().endswith("_PIP")]
    combined = len(separate) > 1
    piece = _piece(table, cohorts, separate, _locus_id(source, others.get(_SETS), summary))
    members_only = table.has("locus_id")
    method = _METHODS.get(tool or "", tool or "credtools")
    model = "single" if tool == "abf" else "multi"
    shared = {
        "locus": piece.results["locus_id"] if members_only else None,
        "file": str(source),
        "status": "ok",
        "members_only": members_only,
    }
    if not members_only:
        shared["locus"] = options.locus or piece.results["locus_id"][0].as_py()
    definition = "marginal" if members_only else "marginal, to 4 decimals"

    if combined:
        yield Batch.of(
            labels=Labels(ancestry=_ancestry(separate), method=f"{method} (merged)", model="multi"),
            notes=[
                f"{source}: PIP and CRED are merged from separate fits and are no posterior, so "
                f"only the merged sets are stored; the fits are the parts {', '.join(separate)}."
            ],
            results=shared | _status(piece, ""),
            variants=_variants(piece, None),
            **_sets(piece, "", None, summary, with_pips=False),
        )
    for cohort in separate if combined else [None]:
        prefix = f"{cohort}_" if cohort else ""
        rows = piece.rows.filter(piece.rows[f"{prefix}PIP"].is_valid())
        if not len(rows):
            continue
        own = one_piece(rows, ["locus_id"])
        sole = cohort or (cohorts[0] if len(cohorts) == 1 else None)
        loci = {"locus": own.results["locus_id"]} if members_only else {}
        yield Batch.of(
            labels=Labels(
                ancestry=_ancestry([cohort] if cohort else cohorts), method=method, model=model
            ),
            part=cohort,
            results={**shared, **loci, **_status(own, prefix), "pip_definition": definition},
            variants={**_variants(own, sole), "pip": own.rows[f"{prefix}PIP"]},
            ancestry_variants={} if sole else _by_ancestry(own.rows, cohorts),
            **_sets(own, prefix, level, None if cohort else summary),
        )


def _piece(table: Table, cohorts: list[str], separate: list[str], locus_id: str) -> Piece:
    optional = [f"{cohort}_{header}" for cohort in cohorts for header in _STATISTICS.values()]
    optional += [f"{cohort}_{header}" for cohort in separate for header in ("PIP", "CRED")]
    rows = table.read(
        id=text("SNPID"),
        rsid=text("RSID", False),
        effect_allele=text("EA", False),
        locus_id=text("locus_id", table.has("locus_id")),
        PIP=number("PIP"),
        CRED=integer("CRED"),
        **{header: number(header, False) for header in optional},
    )
    if not table.has("locus_id"):
        rows = with_columns(rows, locus_id=pa.repeat(locus_id, len(rows)))
    return one_piece(rows, ["locus_id"])


def _variants(piece: Piece, cohort: str | None) -> dict[str, Any]:
    rows = piece.rows
    variants = {name: rows[name] for name in ("id", "rsid", "line") if name in rows.column_names}
    if cohort:
        variants |= _statistics(rows, cohort)
    # SNPID has its alleles in alphabetical order.
    return {**variants, "result": piece.result, "unordered_alleles": True}


def _statistics(rows: pa.Table, cohort: str) -> dict[str, Any]:
    headers = {name: f"{cohort}_{header}" for name, header in _STATISTICS.items()}
    headers["effect_allele"] = "effect_allele"
    return {name: rows[header] for name, header in headers.items() if header in rows.column_names}


def _by_ancestry(rows: pa.Table, cohorts: list[str]) -> pa.Table | dict[str, Any]:
    """The effects that went into a joint fit, unless an ancestry has several cohorts."""
    ancestries = [cohort.partition("_")[0] for cohort in cohorts]
    if len(cohorts) < 2 or len(set(ancestries)) < len(cohorts):
        return {}
    parts = []
    for cohort, ancestry in zip(cohorts, ancestries, strict=True):
        part = pa.table({**_statistics(rows, cohort), "variant": np.arange(len(rows))})
        part = part.append_column("ancestry", pa.repeat(ancestry, len(rows)))
        parts.append(part.filter(part["beta"].is_valid()))
    return pa.concat_tables(parts, promote_options="default")


def _sets(
    piece: Piece, prefix: str, level: float | None, summary: pa.Table | None, with_pips: bool = True
) -> dict[str, Any]:
    rows = piece.rows
    if f"{prefix}CRED" not in rows.column_names:
        return {}
    numbers = integers(rows[f"{prefix}CRED"])
    if summary is not None:
        at = find_keys(with_columns(rows, number=numbers), summary, ["locus_id", "number"])
        stated = {name: take_known(summary[name], at) for name in ("purity", "stated_size")}
        rows = with_columns(rows, **stated)
    probability = rows[f"{prefix}PIP"] if with_pips else None
    return reported_sets(rows, numbers, level, result=piece.result, probability=probability)


def _status(piece: Piece, prefix: str) -> dict[str, Any]:
    if f"{prefix}CRED" not in piece.rows.column_names:
        return {}
    return {"status": status_of_sets(piece.result, integers(piece.rows[f"{prefix}CRED"]))}


def _ancestry(cohorts: list[str]) -> str | None:
    return ",".join(dict.fromkeys(cohort.partition("_")[0] for cohort in cohorts)) or None


def _locus_id(pips: Source, listing: Source | None, summary: pa.Table | None) -> str:
    """credtools names a locus's folder after it."""
    if listing and summary is not None and listing.path.parent == pips.path.parent:
        ids = pc.unique(summary["locus_id"])
        if len(ids) == 1:
            return str(ids[0])
    return locus_name(pips.path, r"(^pips)?\.txt", ReadOptions())


def _settings(source: Source | None) -> tuple[str | None, float | None]:
    if source is None:
        return None, None
    try:
        settings = json.loads("\n".join(source.lines()))
        return settings["tool"].lower(), float(settings["coverage"])
    except (ValueError, KeyError, TypeError, AttributeError):
        raise bad_input(
            source.path, None, "expected JSON that gives the tool and coverage. Is it cut off?"
        ) from None


def _summary(source: Source | None) -> pa.Table | None:
    return _read_summary(source.path.resolve(), source.path.stat().st_mtime_ns) if source else None


@lru_cache(maxsize=1)
def _read_summary(path: Path, modified: int) -> pa.Table | None:
    """Cached, as every locus of a run asks for it. It has no rows if no locus has a set."""
    table = table_with(Source(path), *_SUMMARY)
    columns = {
        "locus_id": text("locus_id"),
        "number": integer("cs_id"),
        "stated_size": integer("cs_size"),
        "purity": number("purity", False),
    }
    blocks = list(table.blocks(columns))
    if not blocks:
        return None
    rows = pa.concat_tables(blocks)
    return rows if table.has("purity") else with_columns(rows, purity=pa.nulls(len(rows), "double"))


FORMAT = Format("credtools", _recognises, _read, _runs)
