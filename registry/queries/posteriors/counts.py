"""`prior` and `counts`: the number of causal variants, before and after the data."""

import math

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from registry.arrays import (
    Floats,
    booleans,
    factorise,
    floats,
    groups_of,
    integers,
    nullable,
    rows_in,
)
from registry.errors import RegistryError
from registry.maths.count_priors import count_spec, known_log_counts, log_binomials, parse_prior
from registry.model.result_tables import ResultTables
from registry.phrases import option
from registry.queries.posteriors.joint_results import able_results, placed
from registry.store.database import Database
from registry.store.expressions import of_results, real
from registry.store.schema import configuration, signal

# `counts` leaves out the highest counts if they are unlisted and hold less prior mass than this.
_NEGLIGIBLE_PRIOR = 1e-6
_LOG_EXACT_INTEGERS = 53 * math.log(2)


def prior_by_count(spec: str, candidates: int) -> pa.Table:
    """What a prior gives to each count, and to one configuration of it if weights are equal."""
    log_counts = parse_prior(spec).log_counts(candidates)
    if log_counts is None:
        raise RegistryError(
            f"{spec} sets a number of effects, which may be empty or coincide, so it implies no "
            "prior on the causal count. Give another family, such as finemap:max=5."
        )
    log_counts = log_counts[: np.flatnonzero(np.exp(log_counts))[-1] + 1]
    log_ways = log_binomials(candidates, len(log_counts) - 1)
    with np.errstate(over="ignore"):
        ways = np.exp(log_ways)
    for k in np.flatnonzero(log_ways < _LOG_EXACT_INTEGERS):
        ways[k] = math.comb(candidates, k)
    return pa.table(
        {
            "k": np.arange(len(log_counts)),
            "count_probability": np.exp(log_counts),
            "configurations": ways,
            "configuration_probability": np.exp(log_counts - log_ways),
            "log10_configurations": log_ways / math.log(10),
            "log10_configuration_probability": (log_counts - log_ways) / math.log(10),
        }
    )


def count_posteriors(database: Database, results: pa.Table) -> pa.Table:
    """`posterior` sums the `listed` configurations, which are `fraction_visited` of their size."""
    with_list = booleans(results["configuration_mass"].is_valid())
    ids, rows = integers(results["id"]), configuration.c
    summed = (
        sa.select(
            rows.result_id,
            rows.size.label("k"),
            real(sa.func.sum(rows.probability)).label("posterior"),
            sa.cast(sa.func.count(), sa.BigInteger).label("listed"),
        )
        .where(of_results(configuration, ids[with_list]))
        .group_by(rows.result_id, rows.size)
    )
    # FINEMAP's .cred files state their count's posterior even where .config is missing.
    stated = sa.select(
        signal.c.result_id,
        signal.c.causal_count.label("k"),
        signal.c.count_probability.label("posterior"),
    ).where(of_results(signal, ids[~with_list]), signal.c.count_probability.is_not(None))
    single = results.filter(~with_list & booleans(pc.equal(results["default_target"], "single")))
    implied = {
        "result_id": single["id"],
        "k": np.ones(len(single), np.int32),
        "posterior": single["pip_sum"],
    }
    sums = pa.concat_tables(
        [database.table(summed), database.table(stated.distinct()), pa.table(implied)],
        promote_options="permissive",
    )
    able = np.isin(ids, integers(sums["result_id"]))
    needs = f"that needs configurations, FINEMAP's .cred files or {option('model', 'single')}"
    results = able_results(results, able, "posterior of the causal count", needs)
    return placed(results, _count_rows(results, sums))


def _count_rows(results: pa.Table, sums: pa.Table) -> pa.Table:
    """`sums` holds `result_id`, `k`, `posterior` and `listed` for the counts that are known."""
    of_result = np.searchsorted(integers(results["id"]), integers(sums["result_id"]))
    sizes, highest = integers(sums["k"]), np.zeros(len(results), np.int64)
    np.maximum.at(highest, of_result, sizes)
    described = results.select(["prior", "default_target", "candidates"])
    kind, first = factorise(*described.columns, pa.array(highest))
    priors = [
        _count_prior(count_spec(result), result["candidates"], int(top))
        for result, top in zip(described.take(first).to_pylist(), highest[first], strict=True)
    ]
    bounds = np.cumsum([0, *(own.shape[1] for own in priors)])
    cells, offsets = rows_in(bounds[kind], bounds[kind + 1])
    before, log_ways = np.hstack([np.empty((2, 0)), *priors])[:, cells]
    owner = groups_of(offsets)
    count, chosen = np.arange(len(owner)) - offsets[owner], results.take(owner)
    listed = np.where(booleans(chosen["configuration_mass"].is_valid()), 0, np.nan)
    posterior = np.where(before == 0, 0, listed)
    known = offsets[of_result] + sizes
    posterior[known], listed[known] = floats(sums["posterior"]), floats(sums["listed"])
    visited = np.minimum(listed * np.exp(-log_ways), 1)
    visited[visited > 1 - 1e-12] = 1
    unlisted = np.maximum(1 - floats(chosen["configuration_mass"]), 0).round(12)
    rows = {
        "result_id": chosen["id"],
        "k": count,
        "prior": nullable(before),
        "posterior": nullable(np.minimum(posterior, 1)),
        "listed": nullable(listed, pa.int64()),
        "fraction_visited": nullable(visited),
        "unlisted_mass": nullable(unlisted),
    }
    return pa.table(rows)


def counts_of_lists(tables: ResultTables) -> pa.Table:
    """As `count_posteriors`, for lists that are in memory."""
    sums = tables.configuration.group_by(["result_id", "size"], use_threads=False).aggregate(
        [("probability", "sum"), ([], "count_all")]
    )
    names = {"size": "k", "probability_sum": "posterior", "count_all": "listed"}
    with_list = tables.result.filter(tables.result["configuration_mass"].is_valid())
    return _count_rows(with_list, sums.rename_columns(names))


def _count_prior(spec: str | None, m: int | None, highest: int) -> Floats:
    """From k = 0 to at least `highest`, rows of the prior and of ln C(m, k). NaN is unknown."""
    log_counts, masses = known_log_counts(spec, m), np.full(highest + 1, np.nan)
    if log_counts is not None:
        relevant = np.count_nonzero(np.cumsum(np.exp(log_counts)[::-1]) >= _NEGLIGIBLE_PRIOR)
        masses = np.append(np.exp(log_counts), np.zeros(highest))[: max(highest + 1, int(relevant))]
    return np.stack([masses, log_binomials(m, len(masses) - 1) if m else masses * np.nan])
