"""Combined loci as batches, which are checked and stored like any other."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby

import numpy as np
import pyarrow as pa

from registry import progress
from registry.arrays import Floats, nullable, with_columns
from registry.errors import RegistryError
from registry.ingest.reading import Read
from registry.ingest.reweighting import lasting_flags
from registry.maths.combining import (
    MIN_EFFECT_SUPPORT,
    combine_signals,
    common_prior,
    effect_support,
    normalised,
    with_effects,
)
from registry.model.records import COLUMNS, Batch, Labels
from registry.queries.combining.loci import Locus, Row
from registry.queries.combining.stored_signals import Signal, StoredSignals
from registry.queries.variant_matching import Keying
from registry.thresholds import COMPARED_DIGITS, SUM_FLAG_TOLERANCE

FORMAT = "combine"
_CANDIDATES_AT_ONCE = 2_000_000
_LEAST_EVIDENCE = 1e-300


@dataclass
class _Joined:
    """Signals that are taken to have one causal variant, or a signal that stands alone."""

    signals: list[Signal]
    evidence: Floats
    p_same: float
    silent: list[int]
    effects: list[Signal] = field(default_factory=list)


@dataclass(frozen=True)
class Combiner:
    keying: Keying
    labels: Labels
    prior_same: float
    settings: str  # as JSON
    # Signals that are `combined` or `passed_through`, groups `kept_apart`, and loci `weighted`
    # or, if some analysis there records no weights, `partly_weighted` too.
    counts: Counter[str] = field(default_factory=Counter)

    def reads(self, loci: Sequence[Locus]) -> Iterator[Read]:
        sizes = np.cumsum([sum(row["listed"] for row in locus.results) for locus in loci])
        for _, rows in groupby(range(len(loci)), lambda row: sizes[row] // _CANDIDATES_AT_ONCE):
            numbers = list(rows)
            progress.report("Combining", numbers[0], len(loci))
            yield Read(self._batch([loci[row] for row in numbers]), FORMAT, ())

    def _batch(self, loci: Sequence[Locus]) -> Batch:
        stored = StoredSignals(self.keying, loci)
        weight = np.full(len(stored.variants), np.nan)
        heads: list[Row] = []
        shares: dict[str, list[np.ndarray]] = {
            name: [np.zeros(0, int)] for name in ("signal", "variant", "probability", "log_bf")
        }
        for place, locus in enumerate(loci):
            start, end = stored.starts[place : place + 2]
            if (prior := self._prior(stored, locus)) is not None:
                weight[start:end] = prior
            for number, joined in enumerate(self._joined(stored, locus), 1):
                head, probability, log_bf = _described(joined, locus, prior)
                listed = np.flatnonzero(~np.isnan(probability))
                shares["signal"].append(np.full(len(listed), len(heads)))
                shares["variant"].append(start + listed)
                shares["probability"].append(probability[listed])
                shares["log_bf"].append(log_bf[listed])
                heads.append(head | {"result": place, "number": number})
        columns = {name: np.concatenate(parts) for name, parts in shares.items()}
        weights = {} if np.isnan(weight).all() else {"weight": nullable(weight)}
        batch = Batch.of(
            labels=self.labels,
            results=_rows("results", list(map(_result, loci))),
            variants=with_columns(stored.variants, **weights),
            signals=_rows("signals", heads),
            signal_probabilities=columns | {"log_bf": nullable(columns["log_bf"].astype(float))},
        )
        digests = pa.array(map(self._digest, loci), pa.string())
        return replace(batch, results=with_columns(batch.results, source_digest=digests))

    def _prior(self, stored: StoredSignals, locus: Locus) -> Floats | None:
        recorded = [own for row in locus.results if (own := stored.weights(row["id"])) is not None]
        if not recorded:
            return None
        prior = common_prior(np.array(recorded))
        if not np.allclose(prior / prior.max(), 1):
            self.counts["weighted"] += 1
            self.counts["partly_weighted"] += len(recorded) < len(locus.results)
        return prior

    def _joined(self, stored: StoredSignals, locus: Locus) -> list[_Joined]:
        found = []
        for group in locus.groups:
            signals = list(map(stored.signal, group.signals))
            parts = combine_signals(np.array([own.evidence for own in signals]), self.prior_same)
            self.counts["kept_apart"] += len(parts) > 1
            for part in parts:
                members = [signals[row] for row in part.members]
                found.append(_Joined(members, part.evidence, part.p_same, group.silent))
                self.counts["combined" if len(members) > 1 else "passed_through"] += 1
        _add_effects(stored, [joined for joined in found if len(joined.signals) > 1])
        return sorted(found, key=lambda joined: -len(joined.signals))

    def _digest(self, locus: Locus) -> str:
        """A hash of the parent results and the settings. It uses no id, as ids differ in a copy."""
        names = ("locus", "trait", "source_digest", "candidate_digest")
        parents = [
            [*map(row.get, names), round(row["pip_sum"] or 0, COMPARED_DIGITS)]
            for row in locus.results
        ]
        return hashlib.sha256(json.dumps([parents, self.settings]).encode()).hexdigest()


def _add_effects(stored: StoredSignals, combined: list[_Joined]) -> None:
    """Give each at most one discarded effect from each analysis that has no such signal, the best
    supported first. No effect is used twice."""
    offers = [
        (effect_support(joined.evidence, effect.evidence), joined, effect)
        for joined in combined
        for result_id in joined.silent
        for effect in map(stored.signal, stored.discarded.get(result_id, ()))
    ]
    used = set[int]()
    for support, joined, effect in sorted(offers, key=lambda offer: -offer[0]):
        served = (own.head["result_id"] for own in joined.effects)
        free = effect.head["id"] not in used and effect.head["result_id"] not in served
        if free and support >= MIN_EFFECT_SUPPORT:
            used.add(effect.head["id"])
            joined.effects.append(effect)


def _described(joined: _Joined, locus: Locus, prior: Floats | None) -> tuple[Row, Floats, Floats]:
    """Its row of `signals`, its probabilities and its log Bayes factors."""
    owners = {row["id"]: row["analysis"].partition("@")[0] for row in locus.results}
    names = [owners[own.head["result_id"]] for own in joined.signals]
    names += sorted(f"{owners[own.head['result_id']]} (discarded effect)" for own in joined.effects)
    # A signal may allow that it does not exist. Together they are as sure as the surest of them.
    mass = min(max(own.head["mass"] for own in joined.signals), 1)
    mass = 1 if mass > 1 - SUM_FLAG_TOLERANCE else mass
    head: Row = {"rests_on": ",".join(names), "null_mass": 1 - mass or None, "offset_bf": True}
    if len(joined.signals) == 1:
        (alone,) = joined.signals
        head |= {name: alone.head[name] for name in ("purity", "log10_bf")}
        if not alone.head["derived"]:
            head["null_mass"] = alone.head["null_mass"]
        evidence, probability = joined.evidence, alone.probability
        if not np.isnan(alone.log_bf[~np.isnan(probability)]).any():
            return head | {"offset_bf": not alone.head["proper_bf"]}, probability, alone.log_bf
    else:
        head["p_same"] = joined.p_same
        evidence = with_effects(joined.evidence, [own.evidence for own in joined.effects])
        weighted = evidence if prior is None else evidence * prior
        if not np.nansum(weighted) > 0:
            raise RegistryError(
                f"At {locus.name}, every variant that a signal of {head['rests_on']} supports has "
                "prior weight 0. Re-weight the analyses so that some have weight."
            )
        probability = mass * normalised(weighted)
    # Under weights the probabilities alone do not give the evidence, which re-weighting needs.
    log_bf = np.log(np.maximum(evidence, _LEAST_EVIDENCE))
    return head, probability, np.full(len(log_bf), np.nan) if prior is None else log_bf


def _result(locus: Locus) -> Row:
    first, statuses = locus.results[0], {row["status"] for row in locus.results}
    flags = ",".join(row["flags"] or "" for row in locus.results)
    return {
        "locus": locus.name,
        "trait": locus.trait,
        "file": first["analysis"],
        **{name: first[name] for name in ("chrom", "start_pos", "end_pos")},
        "status": "not_converged" if "not_converged" in statuses else None,
        "members_only": all(row["members_only"] for row in locus.results),
        "pip_from": "signals",
        "pip_counts_discarded": False,
        "independent_effects": True,
        "row_numbers": all("row_numbers" in (row["flags"] or "") for row in locus.results),
        "flags": ",".join(lasting_flags(flags)) or None,
    }


def _rows(table: str, rows: list[Row]) -> pa.Table:
    names = dict.fromkeys(name for row in rows for name in row)
    return pa.Table.from_pylist(rows, pa.schema({name: COLUMNS[table][name] for name in names}))
