"""SuSiEx: `.snp`, `.cs` and `.summary`."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from registry.arrays import Integers, find_keys, floats, integers, take_known, with_columns
from registry.errors import bad_input
from registry.model.records import Batch, Labels
from registry.readers.columns.effects import Effects, Tables, member_signals, reported_sets
from registry.readers.contract import Format, ReadOptions, Run
from registry.readers.files.companions import companions, table_with
from registry.readers.files.pieces import captured
from registry.readers.files.source import Source
from registry.readers.files.tabular import (
    Table,
    find_table,
    find_table_where,
    integer,
    number,
    text,
)
from registry.readers.naming import locus_name, run_stem

_SUFFIXES = r"(\.cs\d+)?\.(snp|cs|summary)"
_OUTCOMES = {"NULL": "no_signal", "FAIL": "not_converged"}
_REGION = re.compile(r"# *(\w+):-?\d+-\d+\s*")
_MEMBERS = ("CS_ID", "SNP", "CS_PIP", "OVRL_PIP")
_SUMMARY = ("CS_ID", "CS_LENGTH", "CS_PURITY")
_LOG_BF = re.compile(r"logbf\(cs(\d+),pop(\d+)\)")
# What SuSiEx writes, near enough, for a variant that a population lacks.
_NO_DATA_LOG_BF = 1e-7


def _kind(source: Source) -> str | None:
    if find_table_where(source, lambda names: "pip(cs1)" in names or names == {"bp", "snp"}):
        return "snp"
    if find_table(source, *_MEMBERS) or (source.head[:1] and source.head[0].strip() in _OUTCOMES):
        return "cs"
    if find_table(source, *_SUMMARY) or (_chromosome(source) and _outcome(source)):
        return "summary"
    return None


def _outcome(source: Source) -> str | None:
    return next(
        (_OUTCOMES[w] for line in source.head[:2] if (w := line.strip()) in _OUTCOMES), None
    )


def _chromosome(summary: Source | None) -> str | None:
    found = _REGION.fullmatch(summary.head[0]) if summary and summary.head else None
    return found[1] if found else None


def _runs(source: Source) -> Sequence[Run]:
    stem = run_stem(source.path, r"\.(snp|cs|summary)")
    return [tuple(companions(source, stem, [".snp", ".cs", ".summary"]))]


def _read(run: Run, options: ReadOptions) -> Iterable[Batch]:
    files = {_kind(file) or run_stem(file.path, "").rpartition(".")[2]: file for file in run}
    snp, cs, summary = files.get("snp"), files.get("cs"), files.get("summary")
    outcome = next(filter(None, (_outcome(file) for file in (cs, summary) if file)), None)
    result: dict[str, Any] = {
        "locus": locus_name(run[0].path, _SUFFIXES, options),
        "file": str(run[0]),
        "status": outcome or "ok",
    }
    chromosome = _chromosome(summary)
    labels = Labels(method="SuSiEx", model="multi")
    if outcome:
        variants = _placed(_read_snp(table_with(snp, "BP")), chromosome) if snp else {}
        result["members_only"] = snp is None
        yield Batch.of(labels=labels, results=result, variants=variants)
        return
    members = _read_members(cs, summary) if cs else None
    notes = []
    if snp:
        table = table_with(snp, "PIP(CS1)") if cs or _kind(snp) != "snp" else _with_signals(snp)
        rows = _read_snp(table)
        tables = _whole_fit(rows, members, cs, summary)
        result |= {"pip_from": "signals", "signal_file": str(snp)}
        notes += _absences(snp, rows)
    elif cs and members is not None:
        rows = members
        sets = reported_sets(rows, integers(rows["number"]), None, probability=rows["alpha"])
        tables = {**sets, **member_signals(sets), "variants": rows}
        result["members_only"] = True
    else:
        raise bad_input(
            run[0].path, None, "this is not SuSiEx's .snp or .cs file. Give one of them."
        )
    if cs and members is not None:
        notes += _absent_members(cs, members)
    result |= {
        "pip_definition": "reported effects",
        "independent_effects": True,
        "flags": "missing_in_population" if notes else None,
    }
    tables["variants"] = _placed(tables["variants"], chromosome)
    yield Batch.of(labels=labels, notes=notes, results=result, **tables)


def _with_signals(snp: Source) -> Table:
    if table := find_table(snp, "PIP(CS1)"):
        return table
    raise bad_input(
        snp.path,
        None,
        "it holds no signal, and cannot tell whether SuSiEx found none or did not converge. "
        "Put the run's .cs or .summary file beside it.",
    )


def _read_snp(table: Table) -> pa.Table:
    columns = {name: number(name) for name in table.names if _LOG_BF.fullmatch(name)}
    for name in table.names:
        if found := re.fullmatch(r"pip\(cs(\d+)\)", name):
            columns[f"alpha{found[1]}"] = number(name)
    alleles = {"ref": text("A1"), "alt": text("A2")} if table.has("A1", "A2") else {}
    rows = table.read(
        id=text("SNP", table.has("SNP")), pos=integer("BP", False), **alleles, **columns
    )
    if "id" not in rows.column_names:
        rows = with_columns(rows, id=pa.nulls(len(rows), pa.string()))
    joint: dict[str, Any] = {}
    for found in filter(None, map(_LOG_BF.fullmatch, columns)):
        name = f"lbf_variable{found[1]}"
        joint[name] = joint.get(name, 0) + floats(rows[found[0]])
    return with_columns(rows, **joint)


def _read_members(cs: Source, summary: Source | None) -> pa.Table:
    table = table_with(cs, *_MEMBERS)
    rows = table.read(
        number=integer("CS_ID"),
        id=text("SNP"),
        pos=integer("BP"),
        alleles=text("REF_ALLELE"),
        others=text("ALT_ALLELE"),
        alpha=number("CS_PIP"),
        pip=number("OVRL_PIP"),
    )
    first_given = r"^(?:NA,)*(?P<allele>[^,]+)"
    columns = {
        "ref": captured(rows["alleles"], first_given, "allele", pa.string()),
        "alt": captured(rows["others"], first_given, "allele", pa.string()),
    }
    if not pc.any(pc.match_substring(rows["alleles"], ",")).as_py():
        # One population has one effect. It is REF_ALLELE's, and is stored for the other allele.
        own = table.read(beta=number("BETA"), se=number("SE"), frequency=number("REF_FRQ"))
        beta, frequency = pc.negate(own["beta"]), pc.subtract(1, own["frequency"])
        columns |= {"beta": beta, "se": own["se"], "frequency": frequency}
    if summary:
        sets = _read_summary(summary)
        at = find_keys(rows, sets, ["number"])
        columns |= {name: take_known(sets[name], at) for name in ("purity", "stated_size")}
    return with_columns(rows, **columns)


def _read_summary(summary: Source) -> pa.Table:
    return table_with(summary, *_SUMMARY).read(
        number=integer("CS_ID"), stated_size=integer("CS_LENGTH"), purity=number("CS_PURITY")
    )


def _whole_fit(
    rows: pa.Table, members: pa.Table | None, cs: Source | None, summary: Source | None
) -> Tables:
    effects = Effects.of(rows)
    described: dict[str, Any] = {"log10_bf": effects.proven_log10_bf()}
    if summary:
        stated = _read_summary(summary)
        stated = with_columns(stated, result=np.zeros(len(stated), np.int64))
        described["purity"] = effects.beside(stated, floats(stated["purity"]))
    # The file lists only the effects that passed SuSiEx's filters.
    tables = effects.signals(np.ones((len(effects.numbers), 1), bool), **described)
    if cs and members is not None:
        variant = _rows_of(members, rows, cs)
        numbers = integers(members["number"])
        unlined = with_columns(members, line=pa.nulls(len(members), pa.int32()))
        tables |= reported_sets(
            unlined, numbers, None, variant=variant, probability=members["alpha"]
        )
        member = np.full(len(rows), -1)
        member[variant] = np.arange(len(members))
        extra = {"ref", "alt", "beta", "se", "frequency"} - set(rows.column_names)
        extra &= set(members.column_names)
        rows = with_columns(rows, **{name: take_known(members[name], member) for name in extra})
    return {**tables, "variants": rows}


def _rows_of(members: pa.Table, rows: pa.Table, cs: Source) -> Integers:
    named = not rows["id"].null_count
    variant = find_keys(members, rows, ["id"] if named else ["pos"])
    if (variant < 0).any():
        stray = members.slice(int(np.argmin(variant)), 1).to_pylist()[0]
        raise bad_input(
            cs.path,
            stray["line"],
            f"{stray['id']} is not in the run's .snp file. "
            "Is one of them cut off, or from another run?",
        )
    return variant


def _placed(rows: pa.Table, chromosome: str | None) -> dict[str, Any]:
    """Only the summary names the chromosome, and without it a position says nothing."""
    wanted = ["id", "line", "pip", "beta", "se", "frequency"]
    placed = chromosome is not None and "pos" in rows.column_names
    wanted += ["pos", "ref", "alt"] if placed else []
    return {
        **{name: rows[name] for name in wanted if name in rows.column_names},
        "chrom": chromosome if placed else None,
        # They come from the LD panel's .bim file.
        "unordered_alleles": True,
    }


def _absences(snp: Source, rows: pa.Table) -> list[str]:
    largest: dict[str, Any] = {}
    for found in filter(None, map(_LOG_BF.fullmatch, rows.column_names)):
        largest[found[2]] = np.maximum(largest.get(found[2], 0), np.abs(floats(rows[found[0]])))
    absent = {pop: int((values < _NO_DATA_LOG_BF).sum()) for pop, values in largest.items()}
    counts = ", ".join(f"{n:,} in population {pop}" for pop, n in absent.items() if n)
    return (
        [f"{snp}: of {len(rows):,} variants, some were not analysed: {counts}."] if counts else []
    )


def _absent_members(cs: Source, members: pa.Table) -> list[str]:
    lacking = members.filter(pc.match_substring_regex(members["alleles"], "(^|,)NA(,|$)"))
    if not len(lacking):
        return []
    first = lacking.sort_by([("alpha", "descending")]).slice(0, 1).to_pylist()[0]
    absent = [str(i) for i, allele in enumerate(first["alleles"].split(","), 1) if allele == "NA"]
    others = f" (as {len(lacking) - 1} more members were, in some)" if len(lacking) > 1 else ""
    return [
        f"{cs}, line {first['line']}: {first['id']} of set {first['number']} was not analysed in "
        f"population {', '.join(absent)}{others}. A post-hoc probability of 0.5 there means no "
        "data, and is not stored."
    ]


FORMAT = Format("susiex", lambda source: _kind(source) is not None, _read, _runs)
