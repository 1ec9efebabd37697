"""The rows of `sensitivity`: results under other priors, made in memory and not stored."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from registry.arrays import as_lists, booleans, floats, groups_of, integers, nullable, with_columns
from registry.errors import RegistryError
from registry.ingest.staging import Staging
from registry.maths.credible_sets import (
    Sets,
    combined,
    joint_sets,
    set_flags,
    signal_sets,
    summarised,
)
from registry.model.choices import Shown
from registry.model.identity import names, rsids
from registry.model.result_tables import JOINT_TARGETS, ResultTables
from registry.notes import note
from registry.phrases import option
from registry.queries.finding_sets import NO_SETS, SetRequest
from registry.queries.posteriors.counts import counts_of_lists
from registry.queries.posteriors.joint_results import placed
from registry.queries.posteriors.reweighted import NewPrior, load_parent
from registry.store.database import Database
from registry.store.loading import in_portions

_OF_SETS = (
    *("result_id", "signal", "target", "level", "size", "coverage", "reached", "expected_causal"),
    *("p_any", "minimal", "lead"),
)


def under_priors(
    database: Database,
    results: pa.Table,
    priors: Sequence[NewPrior],
    show: Shown,
    request: SetRequest,
    floor: float,
) -> pa.Table:
    """PIPs are given for the variants that reach `floor` as stored or under any of the priors."""
    parts = []
    for ids in in_portions(results, "Re-weighting"):
        stored = load_parent(database, ids)
        answers = [_under(new, stored, show, request) for new in priors]
        if show == "pips":
            pips = [floats(stored.candidate["pip"]), *(floats(rows["pip"]) for rows in answers)]
            answers = [rows.filter(np.fmax.reduce(pips) >= floor) for rows in answers]
        parts += answers
    return placed(
        results, pa.concat_tables(parts, promote_options="permissive").sort_by("result_id")
    )


def _under(new: NewPrior, stored: ResultTables, show: Shown, request: SetRequest) -> pa.Table:
    """Rows with the parent's `result_id`, the prior, and what `show` asks for."""
    with Staging() as staging:
        staging.add([new.read(stored)], new.options, {})
        (staged,) = staging.analyses()
        for text in staged.notes:
            note("reweighting", text, new.parent.name)
        describe = {"pips": _pips, "counts": _counts, "sets": _sets}[show]
        rows = pa.concat_tables(
            [describe(tables, request) for tables in staged.contents()],
            promote_options="permissive",
        )
        checked = staged.results()
    if show == "pips":
        before = stored.candidate["pip"]
        shift = nullable(floats(rows["pip"]) - floats(before))
        rows = with_columns(rows, pip_stored=before, pip_shift=shift)
    own = integers(rows["result_id"])
    approximate = booleans(pc.match_substring(checked["flags"], "approximate"))
    head = pa.table({"result_id": stored.result["id"], "prior": checked["prior"]}).take(own)
    rest = {name: rows[name] for name in rows.column_names if name != "result_id"}
    return with_columns(head, **rest, approximate=approximate[own])


def _found(tables: ResultTables, request: SetRequest) -> Sets:
    """A re-weighted result's default signals are its only ones."""
    if request.target in JOINT_TARGETS:
        found = joint_sets(tables, np.arange(len(tables.result)), request.target, request.level)
    else:
        signals = tables.signal.filter(tables.signal["is_default"])
        found = signal_sets(tables, signals, request.level, include_ties=False)
    return combined([NO_SETS, summarised(found, request.level)])


def _pips(tables: ResultTables, request: SetRequest) -> pa.Table:
    variants, found = tables.candidate, _found(tables, request)
    sets = found.sets.select(["result_id", "usable"]).take(groups_of(found.offsets))
    members = tables.candidate_rows(integers(sets["result_id"]), integers(found.members["ordinal"]))
    in_set = np.zeros(len(variants), np.bool_)
    in_set[members[booleans(sets["usable"])]] = True
    return with_columns(
        variants.select(["result_id"]),
        variant=names(variants),
        rsid=rsids(variants["rs"]),
        pip=variants["pip"],
        in_set=in_set,
    )


def _counts(tables: ResultTables, request: SetRequest) -> pa.Table:
    if not len(tables.configuration):
        raise RegistryError(
            "Without configurations no count can move. "
            f"Use {option('show', 'pips')} or {option('show', 'sets')}."
        )
    return counts_of_lists(tables).rename_columns({"prior": "count_prior"})


def _sets(tables: ResultTables, request: SetRequest) -> pa.Table:
    found = _found(tables, request)
    return with_columns(
        found.sets.select(_OF_SETS),
        members=as_lists(found.members["variant"], found.offsets),
        derived=found.sets["derived"],
        flags=set_flags(found.sets),
    )
