"""SuSiEx: `.snp`, `.cs` and `.summary`."""

import re
from collections.abc import Iterable, Sequence
from itertools import zip_longest
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from registry.arrays import (
    Integers,
    find_keys,
    first_equal,
    floats,
    integers,
    take_known,
    with_columns,
)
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
from registry.readers.formats._populations import ancestry_labels
from registry.readers.naming import locus_name, run_stem

_SUFFIXES = r"(\.cs\d+)?\.(snp|cs|summary)"
_OUTCOMES = {"NULL": "no_signal", "FAIL": "not_converged"}
_REGION = re.compile(r"# *(\w+):(-?\d+)-(\d+)\s*")
_MEMBERS = ("CS_ID", "SNP", "CS_PIP", "OVRL_PIP")
_SUMMARY = ("CS_ID", "CS_LENGTH", "CS_PURITY")
_POST_HOC = "post-hoc_prob_pop"
# REF_ALLELE carries the effect. It comes from the LD panel, and need not be the genome's reference.
_STATISTICS = {
    "effect_allele": "REF_ALLELE",
    "frequency": "REF_FRQ",
    "beta": "BETA",
    "se": "SE",
    "neg_log10_p": "-LOG10P",
}
_LOG_BF = re.compile(r"logbf\(cs(\d+),pop(\d+)\)")
# What SuSiEx writes, near enough, for a variant that a population lacks.
_NO_DATA_LOG_BF = 1e-7


def _kind(source: Source) -> str | None:
    if find_table_where(source, lambda names: "pip(cs1)" in names or names == {"bp", "snp"}):
        return "snp"
    if find_table(source, *_MEMBERS) or (source.head[:1] and source.head[0].strip() in _OUTCOMES):
        return "cs"
    # Summaries that a pipeline has joined, with no line for the region, are a table of leads.
    is_own = _region(source) or ".summary" in source.path.suffixes
    if (is_own and find_table(source, *_SUMMARY)) or (_region(source) and _outcome(source)):
        return "summary"
    return None


def _outcome(source: Source) -> str | None:
    return next(
        (_OUTCOMES[w] for line in source.head[:2] if (w := line.strip()) in _OUTCOMES), None
    )


def _region(summary: Source | None) -> dict[str, Any]:
    """Only the summary names the chromosome."""
    found = _REGION.fullmatch(summary.head[0]) if summary and summary.head else None
    if not found:
        return {}
    return {"chrom": found[1], "start_pos": max(int(found[2]), 1), "end_pos": int(found[3])}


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
        **_region(summary),
    }
    chromosome = result.get("chrom")
    labels = Labels(method="SuSiEx", model="multi")
    if outcome:
        # Such a run often leaves only the header of its .snp file.
        listing = snp if snp and any(line.strip() for line in snp.head[1:]) else None
        variants = _placed(_read_snp(table_with(listing, "BP")), chromosome) if listing else {}
        variants.pop("line", None)
        # Of such a run's files, only the summary differs from one locus to the next.
        result |= {"members_only": listing is None, "file": str(summary or run[0])}
        yield Batch.of(labels=labels, results=result, variants=variants)
        return
    stated = _read_summary(summary) if summary else None
    by_population = _by_population(cs) if cs else []
    members = _read_members(cs, stated, by_population) if cs else None
    if snp:
        table = table_with(snp, "PIP(CS1)") if cs or _kind(snp) != "snp" else _with_signals(snp)
        rows = _read_snp(table)
        variant = _rows_of(members, rows, cs) if cs and members is not None else np.empty(0, int)
        tables = _whole_fit(rows, members, variant, stated)
        result |= {"pip_from": "signals", "signal_file": str(snp)}
    elif members is not None:
        rows, variant = members, first_equal(members["id"], members["pos"])
        sets = reported_sets(rows, integers(rows["number"]), None, probability=rows["alpha"])
        tables = {**sets, **member_signals(sets), "variants": rows}
        result["members_only"] = True
    else:
        problem = "this is not SuSiEx's .snp or .cs file. Give one of them."
        if summary:
            problem = (
                "SuSiEx's summary names only the lead of each set. Put the run's .cs or .snp "
                "file beside it."
            )
        raise bad_input(run[0].path, None, problem)
    lacks_members = ["NA" in part["effect_allele"].to_pylist() for part in by_population]
    lacking = list(map(any, zip_longest(_lacks_variants(rows), lacks_members)))
    ancestries = ancestry_labels(len(lacking), run[0], options, "SuSiEx") if lacking else []
    notes = [
        f"Some variants were not analysed in {ancestry}, so they have no effect or post-hoc "
        "probability there."
        for ancestry, lacks in zip(ancestries, lacking, strict=True)
        if lacks
    ]
    flags = ["missing_in_population"] if any(lacks_members) else []
    if members is not None and _lacks_sets(members, stated, rows):
        flags.append("list_ends_early")
        notes.append(f"{cs}: it has fewer sets than the run's other files. Is it cut off?")
    if len(by_population) > 1:
        tables["ancestry_variants"] = _ancestry_variants(by_population, variant)
    if stated is not None:
        tables["ancestry_signals"] = _post_hoc(stated, len(ancestries))
    result |= {
        "pip_definition": "reported effects",
        "independent_effects": True,
        "flags": ",".join(flags) or None,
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


def _read_members(cs: Source, stated: pa.Table | None, by_population: list[pa.Table]) -> pa.Table:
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
    if len(by_population) == 1:
        columns |= {n: by_population[0][n] for n in by_population[0].column_names if n != "line"}
    if stated is not None:
        at = find_keys(rows, stated, ["number"])
        columns |= {name: take_known(stated[name], at) for name in ("purity", "stated_size")}
    return with_columns(rows, **columns)


def _by_population(cs: Source) -> list[pa.Table]:
    """The members' statistics in each population. A cell lists them with commas between."""
    table = table_with(cs, *_MEMBERS, "REF_ALLELE")
    headers = {name: header for name, header in _STATISTICS.items() if table.has(header)}
    cells = table.read(**{name: text(header) for name, header in headers.items()})
    count = cells["effect_allele"][0].as_py().count(",") + 1
    lists = {name: pc.split_pattern(cells[name], ",") for name in headers}
    for name, values in lists.items():
        if (row := pc.index(pc.equal(pc.list_value_length(values), count), False).as_py()) >= 0:
            raise bad_input(
                cs.path,
                cells["line"][row].as_py(),
                f"{_STATISTICS[name]} does not have a value for each of the {count} populations. "
                "Fetch the file again.",
            )
    parts = []
    for population in range(count):
        own = {_STATISTICS[n]: pc.list_element(values, population) for n, values in lists.items()}
        part = Source(cs.path, pa.table(own), frame_lines=cells["line"].combine_chunks())
        columns = {name: number(header, False) for name, header in headers.items()}
        parts.append(table_with(part).read(**columns | {"effect_allele": text("REF_ALLELE")}))
    return parts


def _ancestry_variants(by_population: list[pa.Table], variant: Integers) -> pa.Table:
    """A variant in two sets is in the file twice."""
    variant, once = np.unique(variant, return_index=True)
    rows = pa.concat_tables(
        with_columns(
            part.drop_columns("line").take(once),
            variant=variant,
            population=np.full(len(variant), population),
        )
        for population, part in enumerate(by_population, 1)
    )
    return rows.filter(pc.field("effect_allele") != "NA")


def _read_summary(summary: Source) -> pa.Table:
    table = table_with(summary, *_SUMMARY)
    return table.read(
        number=integer("CS_ID"),
        stated_size=integer("CS_LENGTH"),
        purity=number("CS_PURITY"),
        lead_alleles=text("REF_ALLELE", False),
        **{name: number(name, False) for name in table.names if name.startswith(_POST_HOC)},
    )


def _post_hoc(stated: pa.Table, populations: int) -> dict[str, Any]:
    """Not where a population lacks the set's lead: the 0.5 written there means no data."""
    rows = [
        {"number": row["number"], "population": population, "probability": probability}
        for row in stated.to_pylist()
        for population in range(1, populations + 1)
        if (probability := row.get(f"{_POST_HOC}{population}")) is not None
        and (row.get("lead_alleles") or "").split(",")[population - 1 : population] != ["NA"]
    ]
    return {**pa.Table.from_pylist(rows).to_pydict(), "measure": "post_hoc"} if rows else {}


def _whole_fit(
    rows: pa.Table, members: pa.Table | None, variant: Integers, stated: pa.Table | None
) -> Tables:
    effects = Effects.of(rows)
    described: dict[str, Any] = {"log10_bf": effects.proven_log10_bf()}
    if stated is not None:
        stated = with_columns(stated, result=np.zeros(len(stated), np.int64))
        described["purity"] = effects.beside(stated, floats(stated["purity"]))
    # The file lists only the effects that passed SuSiEx's filters.
    tables = effects.signals(np.ones((len(effects.numbers), 1), bool), **described)
    if members is not None:
        numbers = integers(members["number"])
        unlined = with_columns(members, line=pa.nulls(len(members), pa.int32()))
        tables |= reported_sets(
            unlined, numbers, None, variant=variant, probability=members["alpha"]
        )
        member = pc.index_in(pa.array(np.arange(len(rows))), pa.array(variant))
        extra = ({"ref", "alt", *_STATISTICS} - set(rows.column_names)) & set(members.column_names)
        rows = with_columns(rows, **{name: members[name].take(member) for name in extra})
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
    """Without a chromosome, a position says nothing."""
    wanted = ["id", "line", "pip", *_STATISTICS]
    placed = chromosome is not None and "pos" in rows.column_names
    wanted += ["pos", "ref", "alt"] if placed else []
    return {
        **{name: rows[name] for name in wanted if name in rows.column_names},
        "chrom": chromosome if placed else None,
        # They come from the LD panel's .bim file.
        "unordered_alleles": True,
    }


def _lacks_variants(rows: pa.Table) -> list[bool]:
    """For each population of a .snp file, whether some variant was not analysed in it."""
    largest: dict[int, Any] = {}
    for found in filter(None, map(_LOG_BF.fullmatch, rows.column_names)):
        population, size = int(found[2]), np.abs(floats(rows[found[0]]))
        largest[population] = np.maximum(largest.get(population, 0), size)
    return [bool((largest[population] < _NO_DATA_LOG_BF).any()) for population in sorted(largest)]


def _lacks_sets(members: pa.Table, stated: pa.Table | None, rows: pa.Table) -> bool:
    signals = sum(bool(re.fullmatch(r"alpha\d+", name)) for name in rows.column_names)
    expected = max(signals, 0 if stated is None else len(stated))
    return bool(pc.count_distinct(members["number"]).as_py() < expected)


FORMAT = Format("susiex", lambda source: _kind(source) is not None, _read, _runs, stackable=True)
