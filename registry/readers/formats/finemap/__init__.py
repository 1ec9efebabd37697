"""FINEMAP 1.1 to 1.4 (Benner et al. 2016, doi:10.1093/bioinformatics/btw018)."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from registry.arrays import Integers, floats, integers, nullable, with_columns
from registry.errors import bad_input
from registry.model.records import Batch, Labels
from registry.readers.contract import Format, ReadOptions, Run
from registry.readers.files.source import Source
from registry.readers.formats.finemap import files
from registry.readers.formats.finemap.settings import Log, proven_prior, read_k, read_log
from registry.readers.formats.finemap.tables import (
    Slot,
    has_steps,
    read_config,
    read_cred,
    read_snp,
    read_stepwise_snp,
)
from registry.readers.naming import locus_name
from registry.thresholds import DEFAULT_LEVEL


def read(run: Run, options: ReadOptions) -> Iterator[Batch]:
    sources: dict[str | None, list[Source]] = defaultdict(list)
    for source in run:
        sources[files.kind_of(source)].append(source)
    if files.is_stepwise(run[0]):
        yield _stepwise(run, sources, options)
        return
    snp = next((read_snp(source, options) for source in sources["snp"]), None)
    config = next(map(read_config, sources["config"]), None)
    slots = _slots(sources["cred"], stepwise=False)
    log = _log(sources["log"])

    variants = _variants(snp, config, slots)
    if log.candidates and log.candidates < len(variants):
        raise bad_input(
            sources["log"][0].path,
            None,
            f"it counts {log.candidates} SNPs but {run[0].path.name} has {len(variants)}, "
            "so they are of two runs. Move one away.",
        )
    candidates = log.candidates or options.candidates or (snp and len(snp))
    prior, doubt = None, None
    if candidates:
        k_file = next(map(read_k, sources["k"]), None)
        prior, doubt = proven_prior(max(candidates, len(variants)), log, k_file, snp, config)
    doubts = [doubt] if doubt and not options.prior else []
    if snp is None:
        doubts.append("its .snp file is missing, so only the variants named here are stored.")

    configurations: dict[str, Any] = {}
    if config is not None:
        configurations = _configurations(config, variants, sources["config"][0])
        variants = with_columns(variants, log_bf=_single_log_bfs(configurations, len(variants)))
        slots = _with_count_probabilities(slots, config)
    single = prior == "finemap:max=1"
    best = max(slots, key=lambda slot: slot.count_probability or 0, default=None)
    reported = [slot for slot in slots if best and slot.source is best.source]
    conditional = [] if single else slots
    yield Batch.of(
        labels=Labels(
            method="FINEMAP",
            method_version=log.version,
            model="single" if single else "multi",
            sample_size=_sample_size(log, sources["master"]),
        ),
        notes=[f"{run[0]}: {doubt}" for doubt in doubts],
        results={
            "locus": locus_name(run[0].path, files.SUFFIXES, options),
            "file": str(run[0]),
            "signal_file": best and str(best.source),
            "configuration_file": next(map(str, sources["config"]), None),
            "candidates": log.candidates,
            "members_only": True if snp is None else None,
            "pip_definition": "sum over configurations" if snp or config else None,
            "pip_from": "configurations" if snp is None and config else None,
            "prior": prior,
            "flags": "list_ends_early" if snp and len(snp) < (log.candidates or 0) else None,
        },
        variants=variants,
        configurations=configurations,
        signals=_fields(
            conditional, "number", "causal_count", "count_probability", "purity", "log10_bf"
        ),
        signal_probabilities=_members(conditional, "signal", variants),
        reported_sets=_reported_sets(reported, log),
        reported_members=_members(reported, "set", variants),
    )


def _stepwise(run: Run, sources: dict[str | None, list[Source]], options: ReadOptions) -> Batch:
    """Stepwise conditioning in 1.4 gives a set for each variant that it chose, and no PIPs."""
    slots, log = _slots(sources["cred"], stepwise=True), _log(sources["log"])
    snp = next(map(read_stepwise_snp, sources["snp"]), None)
    found_none = bool(sources["config"]) and not has_steps(sources["config"][0])
    if not slots and not found_none:
        raise bad_input(
            run[0].path,
            None,
            "stepwise conditioning gives no PIPs, so its sets are all there is to store. "
            "Put the run's .cred file beside this one.",
        )
    variants = _variants(snp, None, slots)
    return Batch.of(
        labels=Labels(
            method="FINEMAP",
            method_version=log.version,
            model="multi",
            sample_size=_sample_size(log, sources["master"]),
        ),
        results={
            "locus": locus_name(run[0].path, files.SUFFIXES, options),
            "file": str(run[0]),
            "signal_file": str(slots[0].source) if slots else None,
            "status": "ok" if slots else "no_signal",
            "candidates": log.candidates,
            "members_only": True if snp is None else None,
        },
        variants=variants,
        signals=_fields(slots, "number", "causal_count", "purity", "log10_bf"),
        signal_probabilities=_members(slots, "signal", variants),
        reported_sets=_reported_sets(slots, log),
        reported_members=_members(slots, "set", variants),
    )


def _slots(creds: list[Source], stepwise: bool) -> list[Slot]:
    """The sets of the other search may still lie there, from an earlier run."""
    own = [source for source in creds if files.is_stepwise(source) == stepwise]
    return [slot for source in own or creds for slot in read_cred(source)]


def _log(sources: list[Source]) -> Log:
    """Both searches write to the same files, so two logs that differ prove nothing."""
    logs = set(map(read_log, sources))
    return logs.pop() if len(logs) == 1 else Log()


def _variants(snp: pa.Table | None, config: pa.Table | None, slots: list[Slot]) -> pa.Table:
    if snp is not None:
        unordered = pa.repeat(True, len(snp))
        variants = snp.select([name for name in snp.column_names if name != "log10_odds_ratio"])
        return with_columns(variants, rsid=snp["id"], unordered_alleles=unordered)
    named = [slot.members["id"].combine_chunks() for slot in slots]
    if config is not None:
        named.insert(0, config["ids"].combine_chunks().flatten())
    return pa.table({"id": pc.unique(pa.chunked_array(named, pa.string()))})


def _rows(ids: pa.Array, lines: Integers, variants: pa.Table, source: Source) -> pa.Array:
    """Only the ID joins the files of a run."""
    known = variants["id"].combine_chunks()
    rows = pc.index_in(ids, known)
    uses = np.bincount(integers(pc.index_in(known, known)), minlength=len(known) + 1)
    times = uses[integers(rows)]
    if (times != 1).any():
        first = int(np.argmax(times != 1))
        problem = (
            "names several rows of the .snp file. Run FINEMAP with unique IDs."
            if times[first]
            else "is not in the .snp file. Are the two files of one run?"
        )
        raise bad_input(source.path, int(lines[first]), f"the variant '{ids[first]}' {problem}")
    return rows


def _configurations(config: pa.Table, variants: pa.Table, source: Source) -> dict[str, Any]:
    ids = config["ids"].combine_chunks()
    lines = integers(config["line"]).repeat(integers(pc.list_value_length(ids)))
    rows = _rows(ids.flatten(), lines, variants, source)
    return {
        "members": pa.ListArray.from_arrays(ids.offsets, rows),
        **{name: config[name] for name in ("probability", "log10_bf", "line")},
    }


def _single_log_bfs(configurations: dict[str, Any], m: int) -> pa.Array:
    """The `log10bf` of .snp depends on the other variants, so take those of lone variants."""
    alone = pc.equal(pc.list_value_length(configurations["members"]), 1)
    log10_bfs = np.full(m, np.nan)
    rows = integers(configurations["members"].filter(alone).flatten())
    log10_bfs[rows] = floats(configurations["log10_bf"].filter(alone))
    return nullable(log10_bfs * np.log(10))


def _with_count_probabilities(slots: list[Slot], config: pa.Table) -> list[Slot]:
    """1.3 states none in .cred, and those in its log apply the prior twice."""
    sizes, probability = (
        integers(pc.list_value_length(config["ids"])),
        floats(config["probability"]),
    )
    return [
        replace(slot, count_probability=min(1, probability[sizes == slot.causal_count].sum()))
        if slot.count_probability is None
        else slot
        for slot in slots
    ]


def _fields(slots: list[Slot], *names: str) -> dict[str, Any]:
    return {name: [getattr(slot, name) for slot in slots] for name in names}


def _reported_sets(slots: list[Slot], log: Log) -> dict[str, Any]:
    # The level became a setting in 1.4, whose .cred files open with comments.
    fixed = any(not slot.source.start.startswith(b"#") for slot in slots)
    return {**_fields(slots, "number", "purity"), "level": DEFAULT_LEVEL if fixed else log.level}


def _members(slots: list[Slot], owner: str, variants: pa.Table) -> pa.Table | dict[str, Any]:
    parts = []
    for index, slot in enumerate(slots):
        members = slot.members
        rows = _rows(members["id"], integers(members["line"]), variants, slot.source)
        owners = {owner: pa.repeat(index, len(members))}
        parts.append(with_columns(members.drop_columns("id"), variant=rows, **owners))
    return pa.concat_tables(parts) if parts else {}


def _sample_size(log: Log, masters: list[Source]) -> int | None:
    """None where the runs of a master file differ in it."""
    stated = {size for master in masters for size in files.sample_sizes(master)}
    if len(stated) > 1:
        return None
    return log.sample_size or next((int(n) for n in stated if n and n.isdecimal()), None)


FORMAT = Format("finemap", files.recognises, read, files.runs, stackable=True)
