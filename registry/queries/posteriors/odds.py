"""`odds`: posterior odds = Bayes factor x prior odds, between configurations or counts."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from registry.arrays import Floats, Integers, booleans, integers, nullable, with_columns
from registry.errors import RegistryError
from registry.maths.configurations import log_sum
from registry.maths.evidence import LN10, Evidence, evidence_of
from registry.maths.posteriors import Posteriors
from registry.model.choices import Names
from registry.phrases import option
from registry.queries.posteriors.configurations import NEEDS_LIST, NULL
from registry.queries.posteriors.joint_results import able_results, holding, placed, split_ids
from registry.queries.scope import Scope, flattened
from registry.store.database import Database
from registry.store.loading import in_portions, load_results

_PARTS = ("prior_odds", "bayes_factor", "posterior_odds")
# A result's id, and for each side ln of its prior, Bayes factor and posterior; None if unlisted.
_Sides = tuple[int, list[Floats | None]]


def count_odds(database: Database, results: pa.Table, counts: Sequence[int]) -> pa.Table:
    results = _with_evidence(results)
    found = list(_of_counts(database, results, counts))
    return _table(results, found, [f"k={k}" for k in counts], of_counts=True)


def configuration_odds(scope: Scope, results: pa.Table, a: Names, b: Names) -> pa.Table:
    results = _with_evidence(results)
    sides = [split_ids(scope.database, results, flattened([side])) for side in (a, b)]
    sides = [[] if [id.upper() for id in side] == [NULL] else side for side in sides]
    if not any(sides):
        raise RegistryError("Name a variant in at least one of the configurations.")
    found = list(_of_configurations(scope, results, sides))
    return _table(results, found, [",".join(side) or NULL for side in sides], of_counts=False)


def _with_evidence(results: pa.Table) -> pa.Table:
    able = booleans(results["configuration_mass"].is_valid())
    able |= booleans(pc.equal(results["default_target"], "single"))
    needs = f"odds need {option('model', 'single')}, {NEEDS_LIST}"
    return able_results(results, able, "configurations", needs)


def _table(results: pa.Table, found: list[_Sides], labels: list[str], of_counts: bool) -> pa.Table:
    unlisted = np.array([[side is None for side in sides] for _, sides in found]).reshape(-1, 2)
    rows = pa.table({"result_id": pa.array([own for own, _ in found], pa.int64())})
    rows = with_columns(placed(results, rows), result_id=rows["result_id"])
    label = labels[int(unlisted.sum(axis=0).argmax())]
    needs = "it was not evaluated or not listed, so its probability is unknown, not 0"
    rows = able_results(rows, ~unlisted[:, 0] & ~unlisted[:, 1], f"posterior for {label}", needs)
    logs = np.array([sides for _, sides in found if all(side is not None for side in sides)])
    prior, bf, posterior = _ratios(logs.reshape(-1, 2, 3))
    own = np.searchsorted(integers(results["id"]), integers(rows["result_id"]))
    gaps = booleans(pc.invert(results["exhaustive"])) | booleans(results["members_only"])
    columns: dict[str, Any] = {}
    for name, values in zip(_PARTS, (prior, bf, posterior), strict=True):
        with np.errstate(over="ignore"):
            columns[name] = nullable(np.exp(values))
    for name, values in zip(_PARTS, (prior, bf, posterior), strict=True):
        columns[f"log10_{name}"] = nullable(values / LN10)
    return with_columns(
        rows.drop_columns("result_id"),
        a=pa.repeat(labels[0], len(rows)),
        b=pa.repeat(labels[1], len(rows)),
        **columns,
        # A count's Bayes factor is a sum over its list, whereas a configuration's is its own.
        approximate=gaps[own] & of_counts,
    )


def _ratios(logs: Floats) -> tuple[Floats, Floats, Floats]:
    """Any two give the third. Bayes factors come first, since stated posteriors underflow."""
    with np.errstate(invalid="ignore"):
        prior, bf, stated = (logs[:, 0] - logs[:, 1]).T
        posterior = np.where(np.isnan(prior + bf), stated, prior + bf)
        known = np.isfinite(stated)
        return (
            np.where(np.isnan(prior) & known, stated - bf, prior),
            np.where(np.isnan(bf) & known, stated - prior, bf),
            posterior,
        )


def _of_configurations(scope: Scope, results: pa.Table, sides: list[list[str]]) -> Iterator[_Sides]:
    for posteriors, row, ordinals in holding(scope, results, [*sides[0], *sides[1]]):
        evidence = evidence_of(posteriors, row)
        parts = np.split(ordinals, [len(sides[0])])
        yield _id(posteriors, row), [_configuration(evidence, np.unique(part)) for part in parts]


def _configuration(evidence: Evidence, members: Integers) -> Floats | None:
    listed = evidence.listed
    held = np.bincount(listed.rows[np.isin(listed.members, members)], minlength=len(listed))
    for row in np.flatnonzero((held == len(members)) & (listed.sizes == len(members))):
        return np.array(
            [evidence.log_prior[row], evidence.log_bf[row], evidence.log_posterior[row]]
        )
    return _ruled_out(evidence, len(members))


def _of_counts(database: Database, results: pa.Table, counts: Sequence[int]) -> Iterator[_Sides]:
    for ids in in_portions(results, "Reading"):
        posteriors = Posteriors(load_results(database, ids))
        for row in range(len(ids)):
            evidence = evidence_of(posteriors, row)
            yield _id(posteriors, row), [_count(evidence, k) for k in counts]


def _count(evidence: Evidence, k: int) -> Floats | None:
    """A count's Bayes factor is the mean of its configurations', weighted by their priors."""
    own, prior = evidence.listed.sizes == k, evidence.log_count_prior(k)
    if not own.any():
        return _ruled_out(evidence, k)
    log_bf = evidence.log_bf[own][0] if k == 0 else np.nan
    if k and prior > -np.inf and not np.isnan(evidence.log_prior[own]).any():
        allowed = own & (evidence.log_prior > -np.inf)
        log_bf = log_sum((evidence.log_bf + evidence.log_prior)[allowed]) - prior
    return np.array([prior, log_bf, log_sum(evidence.log_posterior[own])])


def _ruled_out(evidence: Evidence, k: int) -> Floats | None:
    """What is not listed has a posterior only if the prior makes it 0."""
    impossible = evidence.log_count_prior(k) == -np.inf
    return np.array([-np.inf, np.nan, -np.inf]) if impossible else None


def _id(posteriors: Posteriors, row: int) -> int:
    return int(posteriors.tables.result["id"][row].as_py())
