"""Stored results under another prior, as a batch that is checked and stored like any other."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from registry.arrays import (
    Floats,
    Integers,
    booleans,
    floats,
    integers,
    listed,
    nullable,
    only_where,
    starts_of,
    with_columns,
)
from registry.content import PIP_SLOT, SLOTS_PER_RESULT, Content
from registry.errors import RegistryError
from registry.identity import Kind, rsids
from registry.maths.configurations import Configurations
from registry.maths.count_priors import ONE_CAUSAL, count_spec, known_log_counts, parse_prior
from registry.maths.evidence import LN10, Evidence, evidence_of, reweighted_signal
from registry.maths.posteriors import Posteriors
from registry.records import Batch
from registry.thresholds import LEVEL_TOLERANCE, MIN_PURITY

# Flags that are about the variants, and so outlast the posterior.
_LASTING_FLAGS = ("dummy_coordinates", "many_unmatched")
_COPIED = ("chrom", "pos", "ref", "alt", "z", "beta", "se", "frequency", "log_bf")
_ASSUMED_EQUAL = (
    "{} records neither Bayes factors nor prior weights for some signals, so their old weights "
    "were taken to be equal. If they were not, import it again with --weights."
)


def is_one_causal(spec: str) -> bool:
    prior = parse_prior(spec)
    return prior.min_count == prior.max_count == 1


@dataclass(frozen=True)
class Reweighting:
    """`content.candidate` also has `as_written`. `weights` are the new ones, per candidate."""

    parent: str
    content: Content
    spec: str | None  # None: each result keeps its prior on the count
    weights: Floats | None
    listed_prior: bool  # the new prior within each count is a table

    def batches(self) -> list[Batch]:
        posteriors = Posteriors(self.content)
        variants, aliases = _variants(self.content, self.weights), self.content.spans("alias")
        batches = []
        for row, result in enumerate(self.content.result.to_pylist()):
            own = slice(*posteriors.candidates[row : row + 2])
            flags = [flag for flag in _LASTING_FLAGS if flag in (result["flags"] or "")]
            try:
                head, tables = self._one(posteriors, row, result, own)
            except RegistryError as error:
                raise RegistryError(
                    f"{self.parent} cannot be re-weighted at {result['locus']}: {error}"
                ) from None
            rows = variants[own]
            if "pip" in tables:
                rows = with_columns(rows, pip=tables.pop("pip"))
            head = {
                **{key: result[key] for key in ("locus", "trait", "candidates", "members_only")},
                "file": self.parent,
                "status": "not_converged" if result["status"] == "not_converged" else None,
                **head,
                "flags": ",".join([*flags, *head.get("flags", ())]) or None,
            }
            further = self.content.alias[slice(*aliases[row : row + 2])]
            batches.append(Batch.of(results=head, variants=_with_aliases(rows, further), **tables))
        return batches

    def _one(
        self, posteriors: Posteriors, row: int, result: dict[str, Any], own: slice
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        """What the result says of itself, and its tables."""
        single = result["default_target"] == "single"
        spec = self.spec or count_spec(result)
        as_list = self.listed_prior or not is_one_causal(self.spec or ONE_CAUSAL)
        if result["joint"] == "configurations" or (single and as_list):
            evidence = evidence_of(posteriors, row)
            rows = _configurations(evidence, spec, result["candidates"])
            head: dict[str, Any] = {"prior": spec, "pip_from": "configurations"}
            return head | {"offset_bf": not evidence.against_null}, {"configurations": rows}
        if result["default_target"] not in ("single", "signal") and result["status"] == "ok":
            raise RegistryError(
                "that needs configurations, per-signal probabilities or --model single. "
                "Marginal PIPs and sets do not say how the data weigh each configuration."
            )
        if not single and (self.listed_prior or spec != result["prior"]):
            raise RegistryError(
                "it has signals but no configurations, so only their variant weights can change. "
                "Give --weights alone, or run the tool again under the other prior."
            )
        if result["members_only"] and result["status"] != "no_signal":
            raise RegistryError("weights need every candidate, and it lists only some.")
        head, tables = self._signals(posteriors, row, own)
        if not single:
            head |= {"flags": ["approximate"], "status": result["status"]}
        return head | {"prior": spec, "independent_effects": result["joint"] == "effects"}, tables

    def _signals(
        self, posteriors: Posteriors, row: int, own: slice
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        signals, shares = posteriors.signal_rows(row)
        candidates = self.content.candidate[own]
        old = floats(candidates["weight"])
        new = np.ones(len(old)) if self.weights is None else self.weights[own]
        from_pips = len(signals) and signals["id"][0].as_py() % SLOTS_PER_RESULT == PIP_SLOT
        if from_pips:
            shares = with_columns(
                candidates,
                probability=candidates["pip"],
                signal_id=pa.repeat(signals["id"][0], len(old)),
            )
        offsets = starts_of(shares, "signal_id", integers(signals["id"]))
        ordinal, log_bf = integers(shares["ordinal"]), floats(shares["log_bf"])
        probability, notes = floats(shares["probability"]).copy(), []
        unrecorded = bool(np.isnan(old).any())
        old = np.ones(len(old)) if unrecorded else old
        for index, null_mass in enumerate(np.nan_to_num(floats(signals["null_mass"]))):
            rows = slice(*offsets[index : index + 2])
            if unrecorded and not np.isfinite(log_bf[rows]).all():
                notes = [_ASSUMED_EQUAL.format(self.parent)]
            probability[rows] = reweighted_signal(
                probability[rows], log_bf[rows], null_mass, ordinal[rows], old, new
            )
        if from_pips:
            head = {"pip_definition": "Bayes factor x prior weight, normalised within the locus"}
            return head, {"pip": probability, "notes": notes}
        owner = np.searchsorted(integers(signals["id"]), integers(shares["signal_id"]))
        mass, purity = np.bincount(owner, probability, len(signals)), floats(signals["purity"])
        return {"pip_from": "signals"}, {
            "notes": notes,
            "signals": {
                "number": signals["number"],
                "discarded": signals["discarded"],
                # Purity is that of the old set. Only a failing one is kept, as a warning.
                "purity": nullable(np.where(purity < MIN_PURITY, purity, np.nan)),
                "null_mass": only_where(
                    booleans(signals["null_mass"].is_valid()), pa.array(np.maximum(1 - mass, 0))
                ),
                "offset_bf": pc.invert(signals["proper_bf"]),
            },
            "signal_probabilities": {
                "signal": owner,
                "variant": ordinal,
                "probability": probability,
                "log_bf": shares["log_bf"],
            },
        }


def _configurations(evidence: Evidence, spec: str | None, m: int | None) -> dict[str, Any]:
    evaluated = ~np.isnan(evidence.log_bf)
    if not evaluated.any():
        raise RegistryError(
            "it has neither Bayes factors nor a known prior. Import it again with the --prior "
            "that it used" + ("." if m else ", and --candidates.")
        )
    if not m:
        raise RegistryError("its number of candidates is unknown. Import it with --candidates.")
    log_counts = known_log_counts(spec, m)
    if log_counts is None:
        raise RegistryError(
            "its configurations need a prior on the causal count. Give one, such as "
            "--prior finemap:max=5."
        )
    _check_evaluated(evidence.listed.sizes[evaluated], np.exp(log_counts), evidence.log_counts)
    # A null that the new prior rules out would only be noise in the list.
    kept = evaluated & ((evidence.listed.sizes > 0) | (log_counts[0] > -np.inf))
    own = evidence.listed
    rows = Configurations(np.append(0, np.cumsum(own.sizes[kept])), own.members[kept[own.rows]])
    return {
        "members": listed(pa.array(rows.members.astype(np.int32)), rows.offsets),
        "log10_bf": evidence.log_bf[kept] / LN10,
    }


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


def _variants(content: Content, weights: Floats | None) -> pa.Table:
    rows = content.candidate
    kind = integers(rows["kind"])
    return with_columns(
        rows.select(_COPIED),
        id=rows["as_written"],
        rsid=rsids(rows["rs"]),
        unordered_alleles=kind == Kind.UNORDERED_INDEL,
        **({} if weights is None else {"weight": weights}),
    )


def _with_aliases(variants: pa.Table, aliases: pa.Table) -> pa.Table:
    """A variant is repeated for each further rsID."""
    if not len(aliases):
        return variants
    repeated = variants.take(aliases["ordinal"])
    # An ID that is an rsID would override the column.
    ids = only_where(booleans(repeated["ref"].is_null()), repeated["id"])
    return pa.concat_tables([variants, with_columns(repeated, id=ids, rsid=rsids(aliases["rs"]))])
