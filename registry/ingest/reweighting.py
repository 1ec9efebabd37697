"""Stored results under another prior, as a batch that is checked and stored like any other."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from registry.arrays import (
    Booleans,
    Floats,
    Integers,
    as_lists,
    booleans,
    column,
    floats,
    group_sums,
    groups_of,
    integers,
    is_among,
    nullable,
    only_where,
    runs_of,
    starts_of,
    with_columns,
)
from registry.errors import RegistryError
from registry.maths.configurations import Configurations
from registry.maths.count_priors import ONE_CAUSAL, count_spec, known_log_counts, parse_prior
from registry.maths.evidence import LN10, Evidence, evidence_of, reweighted_signals
from registry.maths.odds import ratio
from registry.maths.posteriors import Posteriors
from registry.model.catalogue import VARIANT_STATISTICS, names_of
from registry.model.identity import rsids
from registry.model.records import WEIGHTED_PIPS, Batch
from registry.model.result_tables import PIP_SLOT, SLOTS_PER_RESULT, ResultTables
from registry.phrases import command, option
from registry.thresholds import LEVEL_TOLERANCE, MIN_PURITY

# Flags that are about the variants, and so outlast the posterior.
_LASTING_FLAGS = ("dummy_coordinates", "many_unmatched", "few_sumstats")
_COPIED = (
    "chrom",
    "pos",
    "ref",
    "alt",
    "unordered_alleles",
    "variant_key",
    *names_of(VARIANT_STATISTICS),
)
_ASSUMED_EQUAL = (
    "records neither Bayes factors nor prior weights for some signals, so their old weights "
    "were taken to be equal. If they were not,"
)
_RECORD_WEIGHTS = f"import it again with {option('weights')}."
_RECORD_PARENTS_WEIGHTS = (
    f"import the analyses that it combines again with {option('weights')}, and repeat "
    f"{command('combine')}."
)


def lasting_flags(flags: str) -> list[str]:
    return [flag for flag in _LASTING_FLAGS if flag in flags]


def is_one_causal(spec: str) -> bool:
    prior = parse_prior(spec)
    return prior.min_count == prior.max_count == 1


@dataclass(frozen=True)
class Reweighting:
    """`tables.candidate` also has `as_written`. `weights` are the new ones, per candidate,
    and NaN at a result whose weights are equal."""

    parent: str
    tables: ResultTables
    spec: str | None  # None: each result keeps its prior on the count
    weights: Floats | None
    listed_prior: bool  # the new prior within each count is a table
    keep_table: bool  # a result that has such a table keeps it

    def batches(self) -> list[Batch]:
        """In the order of the results. Neighbours with signals of one kind share a batch."""
        tables, posteriors, batches = self.tables, Posteriors(self.tables), []
        results = tables.result.to_pylist()
        first_slots = integers(tables.result["id"]) * SLOTS_PER_RESULT + PIP_SLOT
        from_pips = is_among(first_slots, integers(tables.signal["id"]))
        as_list = self.listed_prior or not is_one_causal(self.spec or ONE_CAUSAL)
        lists = booleans(pc.equal(tables.result["joint"], "configurations"))
        tabled = booleans(pc.starts_with(tables.result["within_count"], "listed")) & self.keep_table
        lists |= (as_list | tabled) & booleans(pc.equal(tables.result["default_target"], "single"))
        variants = _variants(tables, self.weights)
        for start, end in runs_of(np.where(lists, -1 - np.arange(len(lists)), from_pips)):
            own, rows = tables.between(start, end), slice(*posteriors.candidates[[start, end]])
            listing = with_columns(variants[rows], result=groups_of(own.spans("candidate")))
            if lists[start]:
                heads, parts = self._list(
                    evidence_of(posteriors, start), results[start], tabled[start]
                )
            else:
                heads = [self._signal_head(one, from_pips[start]) for one in results[start:end]]
                parts = self._signals(own, floats(column(listing, "weight")), from_pips[start])
            described = {name: [head[name] for head in heads] for name in heads[0]}
            if "pip" in parts:
                listing = with_columns(listing, pip=parts.pop("pip"))
                described["null_mass"] = parts.pop("null_mass")
            batches.append(Batch.of(results=described, variants=_aliased(listing, own), **parts))
        return batches

    def _refusal(self, locus: object, problem: object) -> RegistryError:
        return RegistryError(f"{self.parent} cannot be re-weighted at {locus}: {problem}")

    def _head(self, result: dict[str, Any], *flags: str) -> dict[str, Any]:
        lasting = lasting_flags(result["flags"] or "")
        return {
            **{key: result[key] for key in ("locus", "trait", "candidates", "members_only")},
            "file": self.parent,
            "pip_counts_discarded": result["pip_counts_discarded"],
            "row_numbers": "row_numbers" in (result["flags"] or ""),
            "prior": self.spec or count_spec(result),
            "status": "not_converged" if result["status"] == "not_converged" else None,
            "flags": ",".join([*lasting, *flags]) or None,
        }

    def _list(
        self, evidence: Evidence, result: dict[str, Any], keep_table: bool
    ) -> tuple[list[dict[str, Any]], dict[str, Any]]:
        head = self._head(result)
        try:
            rows = _configurations(evidence, head["prior"], result["candidates"], keep_table)
        except RegistryError as error:
            raise self._refusal(result["locus"], error.message) from None
        if keep_table:
            head["within_count"] = result["within_count"]
        head |= {"pip_from": "configurations", "offset_bf": not evidence.against_null}
        return [head], {"configurations": rows}

    def _signal_head(self, result: dict[str, Any], from_pips: bool) -> dict[str, Any]:
        single = result["default_target"] == "single"
        head = self._head(result) if single else self._head(result, "approximate")
        if result["default_target"] not in ("single", "signal") and result["status"] == "ok":
            raise self._refusal(
                result["locus"],
                "that needs configurations, per-signal probabilities or "
                f"{option('model', 'single')}. "
                "Marginal PIPs and sets do not say how the data weigh each configuration.",
            )
        if not single and (self.listed_prior or head["prior"] != result["prior"]):
            raise self._refusal(
                result["locus"],
                "it has signals but no configurations, so only their variant weights can change. "
                f"Give {option('weights')} alone, or run the tool again under the other prior.",
            )
        if result["members_only"] and result["status"] != "no_signal":
            raise self._refusal(
                result["locus"], "weights need every candidate, and it lists only some."
            )
        return head | {
            "status": head["status"] if single else result["status"],
            "independent_effects": result["joint"] == "effects",
            "pip_definition": WEIGHTED_PIPS if from_pips else None,
            "pip_from": None if from_pips else "signals",
        }

    def _signals(self, tables: ResultTables, weights: Floats, from_pips: bool) -> dict[str, Any]:
        """`weights` are NaN for equal ones."""
        signals, candidates = tables.signal, tables.candidate
        owner, result = groups_of(tables.spans("candidate")), groups_of(tables.spans("signal"))
        shares = candidates if from_pips else tables.signal_probability
        if from_pips:
            offsets, rows = tables.spans("candidate"), np.arange(len(candidates))
        else:
            offsets = starts_of(shares, "signal_id", integers(signals["id"]))
            result_ids = integers(shares["signal_id"]) // SLOTS_PER_RESULT
            rows = tables.candidate_rows(result_ids, integers(shares["ordinal"]))
        signal = groups_of(offsets)

        def refuse(bad: Booleans, problem: str) -> None:
            for row in np.flatnonzero(bad)[:1]:
                raise self._refusal(tables.result["locus"][owner[rows[row]]], problem)

        def prior_shares(values: Floats) -> Floats:
            return ratio(values, group_sums(owner, values, 0)[owner])[rows]

        stored, log_bf = floats(candidates["weight"]), floats(shares["log_bf"])
        unrecorded = (np.bincount(owner, np.isnan(stored)) > 0)[owner]
        old = prior_shares(np.where(unrecorded, 1, stored))
        new = prior_shares(np.nan_to_num(weights, nan=1))
        lacking = (np.bincount(signal, ~np.isfinite(log_bf)) > 0)[signal]
        refuse(np.isnan(new), "every weight is 0. Give some variant a weight.")
        refuse(
            lacking & (old == 0) & (new > 0),
            "a variant had weight 0 and has no Bayes factor, so it cannot gain weight. "
            "Leave its weight at 0.",
        )
        probability = reweighted_signals(
            floats(shares["pip" if from_pips else "probability"]),
            np.where(lacking, np.nan, log_bf),
            offsets,
            np.nan_to_num(floats(signals["null_mass"])),
            old,
            new,
        )
        refuse(
            np.isnan(probability), "every variant that a signal supports has weight 0. Raise one."
        )
        combined = column(signals, "rests_on", pa.string()).null_count < len(signals)
        advice = _RECORD_PARENTS_WEIGHTS if combined else _RECORD_WEIGHTS
        assumed = bool((lacking & unrecorded[rows]).any())
        notes = [f"{self.parent} {_ASSUMED_EQUAL} {advice}"] * assumed
        mass, purity = group_sums(signal, probability, len(signals)), floats(signals["purity"])
        null_mass = only_where(
            booleans(signals["null_mass"].is_valid()), pa.array(np.maximum(1 - mass, 0))
        )
        if from_pips:
            return {"pip": probability, "null_mass": null_mass, "notes": notes}
        return {
            "notes": notes,
            "signals": {
                "result": result,
                "number": signals["number"],
                # A default signal that repeats another window's is found again when it is checked.
                "discarded": only_where(~booleans(signals["is_default"]), signals["discarded"]),
                # Purity is that of the old set. Only a failing one is kept, as a warning.
                "purity": nullable(np.where(purity < MIN_PURITY, purity, np.nan)),
                "null_mass": null_mass,
                "offset_bf": pc.invert(signals["proper_bf"]),
            },
            "signal_probabilities": {
                "signal": signal,
                "variant": rows,
                "probability": probability,
                "log_bf": shares["log_bf"],
            },
        }


def _configurations(
    evidence: Evidence, spec: str | None, m: int | None, keep_table: bool
) -> dict[str, Any]:
    evaluated = ~np.isnan(evidence.log_bf)
    if not evaluated.any():
        raise RegistryError(
            "it has neither Bayes factors nor a known prior. Import it again with the "
            f"{option('prior')} that it used" + ("." if m else f", and {option('candidates')}.")
        )
    if not m:
        raise RegistryError(
            f"its number of candidates is unknown. Import it with {option('candidates')}."
        )
    log_counts = known_log_counts(spec, m)
    if log_counts is None:
        raise RegistryError(
            "its configurations need a prior on the causal count. Give one, such as "
            f"{option('prior', 'finemap:max=5')}."
        )
    _check_evaluated(evidence.listed.sizes[evaluated], np.exp(log_counts), evidence.log_counts)
    # A null that the new prior rules out would only be noise in the list.
    kept = evaluated & ((evidence.listed.sizes > 0) | (log_counts[0] > -np.inf))
    own = evidence.listed
    rows = Configurations(np.append(0, np.cumsum(own.sizes[kept])), own.members[kept[own.rows]])
    return {
        "members": as_lists(pa.array(rows.members.astype(np.int32)), rows.offsets),
        "log10_bf": evidence.log_bf[kept] / LN10,
        "within_count": nullable(_old_table(evidence, log_counts)[kept]) if keep_table else None,
    }


def _old_table(evidence: Evidence, new_log_counts: Floats) -> Floats:
    """Each configuration's old prior given its size; NaN for sizes that the new prior rules out.

    The table is not stored. It follows from the priors of the listed configurations, wherever
    those hold all the prior mass of their count.
    """
    sizes = evidence.listed.sizes
    allowed = np.flatnonzero(np.exp(new_log_counts[1:]) > 0) + 1
    old_log_counts = np.array([evidence.log_count_prior(k) for k in range(sizes.max() + 1)])
    with np.errstate(invalid="ignore"):
        within: Floats = np.exp(evidence.log_prior - old_log_counts[sizes])
    within[~np.isin(sizes, allowed)] = np.nan
    totals = group_sums(sizes, np.nan_to_num(within), len(new_log_counts))
    for k in allowed[totals[allowed] < 1 - LEVEL_TOLERANCE][:1]:
        raise RegistryError(
            f"its prior within each count is a table, and the part for size {k} does not follow "
            f"from its listed configurations. Give the table with {option('configuration_prior')}, "
            f"or make them equal with {option('drop_weights', True)}."
        )
    return within


def _check_evaluated(sizes: Integers, new: Floats, old_logs: Floats | None) -> None:
    old = np.zeros(len(new))
    if old_logs is not None:
        old[: len(old_logs)] = np.exp(old_logs[: len(new)])
    gaining = np.flatnonzero(new > old + LEVEL_TOLERANCE)
    for k in gaining[np.bincount(sizes, minlength=len(new))[gaining] == 0][:1]:
        problem = (
            f"no configuration of size {k} was evaluated"
            if k
            else "its Bayes factors are not known against the null"
        )
        known = ", ".join(map(str, np.flatnonzero(np.bincount(sizes))))
        raise RegistryError(
            f"{problem}, so count {k} cannot gain prior mass ({old[k]:.3g} to {new[k]:.3g}). "
            f"Keep the prior to the counts {known}, as with min= and max=, or run the tool again."
        )


def _variants(tables: ResultTables, weights: Floats | None) -> pa.Table:
    rows = tables.candidate
    return with_columns(
        rows.select(_COPIED),
        id=rows["as_written"],
        rsid=rsids(rows["rs"]),
        **({} if weights is None else {"weight": nullable(weights)}),
    )


def _aliased(variants: pa.Table, tables: ResultTables) -> pa.Table:
    """A variant is repeated for each further rsID."""
    if not len(aliases := tables.alias):
        return variants
    rows = tables.candidate_rows(integers(aliases["result_id"]), integers(aliases["ordinal"]))
    repeated = variants.take(rows)
    # An ID that is an rsID would override the column.
    ids = only_where(booleans(repeated["ref"].is_null()), repeated["id"])
    return pa.concat_tables([variants, with_columns(repeated, id=ids, rsid=rsids(aliases["rs"]))])
