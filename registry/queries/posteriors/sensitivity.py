"""`sensitivity`."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from registry.arrays import (
    Integers,
    booleans,
    floats,
    groups_of,
    integers,
    listed,
    nullable,
    rows_in,
    with_columns,
)
from registry.errors import RegistryError
from registry.ingest.options import ImportOptions
from registry.ingest.staging import Staging
from registry.maths.credible_sets import Sets, combined, joint_sets, signal_sets, summarised
from registry.model.choices import File, Names
from registry.model.identity import names, rsids
from registry.model.result_tables import JOINT_TARGETS, ResultTables
from registry.notes import note
from registry.queries.finding_sets import NO_SETS, SetRequest
from registry.queries.listings import checked_probability
from registry.queries.posteriors.counts import content_counts
from registry.queries.posteriors.joint_results import placed, some_results
from registry.queries.posteriors.reweighted import NewPrior, load_parent
from registry.queries.scope import Scope, flattened
from registry.store.loading import in_portions
from registry.thresholds import DEFAULT_LEVEL, DEFAULT_MIN_PIP

SHOWN = ("pips", "counts", "sets")
_OF_SETS = (
    *("result_id", "signal", "target", "level", "size", "coverage", "reached", "expected_causal"),
    *("p_any", "minimal", "lead"),
)


def sensitivity(
    scope: Scope,
    analysis: str,
    prior: Names = (),
    *,
    show: str = "pips",
    weights: File | None = None,
    configuration_prior: File | None = None,
    keep_weights: bool = False,
    level: float = DEFAULT_LEVEL,
    target: str | None = None,
    min_pip: float = DEFAULT_MIN_PIP,
) -> pa.Table:
    """The PIPs, counts or sets that `reweight` would give under each prior. Nothing is stored.

    PIPs are given for the variants that reach `min_pip` as stored or under any of the priors.
    """
    if show not in SHOWN:
        raise RegistryError(f"--show is one of {', '.join(SHOWN)}; not '{show}'.")
    if target not in (None, *JOINT_TARGETS):
        raise RegistryError(f"--target is any or all here; not '{target}'.")
    request, floor = SetRequest(level, target), checked_probability("--min-pip", min_pip)
    database = scope.database
    parent, results = some_results(scope, analysis)
    options = ImportOptions(
        parent.analysis, weights=weights, configuration_prior=configuration_prior
    )
    specs: Sequence[str | None] = [*dict.fromkeys(flattened([prior]))] or [None]
    priors = [NewPrior(parent, replace(options, prior=spec), keep_weights) for spec in specs]
    priors[0].check(results)

    parts = []
    for ids in in_portions(results, "Re-weighting"):
        stored = load_parent(database, ids)
        tables = [_under(new, stored, show, request) for new in priors]
        if show == "pips":
            pips = [floats(stored.candidate["pip"]), *(floats(rows["pip"]) for rows in tables)]
            tables = [rows.filter(np.fmax.reduce(pips) >= floor) for rows in tables]
        parts += tables
    return placed(
        results, pa.concat_tables(parts, promote_options="permissive").sort_by("result_id")
    )


def _under(new: NewPrior, stored: ResultTables, show: str, request: SetRequest) -> pa.Table:
    """Rows with the parent's `result_id`, the prior, and what `show` asks for."""
    with Staging() as staging:
        staging.add([new.read(stored)], new.options, {})
        (staged,) = staging.analyses()
        for text in staged.notes:
            note("doubt", text)
        describe = {"pips": _pips, "counts": _counts, "sets": _sets}[show]
        rows = pa.concat_tables(
            [describe(content, request) for content in staged.contents()],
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


def _found(content: ResultTables, request: SetRequest) -> Sets:
    if request.level == DEFAULT_LEVEL and request.target is None:
        return combined([NO_SETS, Sets(content.stored_set, content.set_member)])
    by_any = booleans(pc.equal(content.result["default_target"], "any")) | bool(request.target)
    signals = content.signal.filter(booleans(content.signal["is_default"]) & (not request.target))
    parts = [
        signal_sets(content, signals, request.level, include_ties=False),
        joint_sets(content, np.flatnonzero(by_any), request.target or "any", request.level),
    ]
    return combined([NO_SETS, summarised(combined(parts), request.level)])


def _member_rows(found: Sets) -> tuple[Integers, Integers]:
    """A signal's ranked rows run on past its set."""
    starts = found.offsets[:-1]
    return rows_in(starts, starts + integers(found.sets["size"]))


def _pips(content: ResultTables, request: SetRequest) -> pa.Table:
    variants, found = content.candidate, _found(content, request)
    rows, offsets = _member_rows(found)
    sets = found.sets.select(["result_id", "usable"]).take(groups_of(offsets))
    members = content.candidate_rows(
        integers(sets["result_id"]), integers(found.members["ordinal"])[rows]
    )
    in_set = np.zeros(len(variants), np.bool_)
    in_set[members[booleans(sets["usable"])]] = True
    return with_columns(
        variants.select(["result_id"]),
        variant=names(variants),
        rsid=rsids(variants["rs"]),
        pip=variants["pip"],
        in_set=in_set,
    )


def _counts(content: ResultTables, request: SetRequest) -> pa.Table:
    if not len(content.configuration):
        raise RegistryError("Without configurations no count can move. Use --show pips or sets.")
    return content_counts(content).rename_columns({"prior": "count_prior"})


def _sets(content: ResultTables, request: SetRequest) -> pa.Table:
    found = _found(content, request)
    rows, offsets = _member_rows(found)
    members = listed(found.members["variant"].take(rows), offsets)
    return with_columns(found.sets.select(_OF_SETS), members=members)
