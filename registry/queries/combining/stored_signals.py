"""The parents' candidates and signals at some loci, on one list of variants for each locus."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import sqlalchemy as sa

from registry.arrays import (
    Floats,
    Integers,
    booleans,
    floats,
    integers,
    runs_of,
    sorted_by,
    with_columns,
)
from registry.joins import looked_up, numbered
from registry.maths.combining import MIN_EFFECT_SUPPORT, evidence_of
from registry.model.identity import BOTH_ORDERS, rsids
from registry.model.result_tables import PIP_SLOT, SLOTS_PER_RESULT
from registry.queries.combining.loci import Locus, Row
from registry.queries.variant_matching import Keying
from registry.store.expressions import among, as_written, of_results
from registry.store.schema import candidate, result, signal, signal_probability
from registry.thresholds import MIN_PURITY

_IDENTITY = ("chrom", "pos", "ref", "alt", "unordered_alleles", "variant_key")
# Why an effect was discarded, where that leaves it with evidence that no kept signal holds.
_TOO_DIFFUSE = ("impure", "unreported")


@dataclass(frozen=True)
class Signal:
    """The arrays cover its locus's variants, and are NaN where it has no value."""

    head: Row  # its row of `signal`
    probability: Floats
    log_bf: Floats
    evidence: Floats


class StoredSignals:
    """`variants` are rows for a `Batch`, whose `result` counts the loci."""

    def __init__(self, keying: Keying, loci: Sequence[Locus]) -> None:
        places = pa.table(
            {
                "result_id": [row["id"] for locus in loci for row in locus.results],
                "result": [number for number, locus in enumerate(loci) for _ in locus.results],
            }
        )
        ids = np.sort(integers(places["result_id"]))
        rows = looked_up(_candidates(keying, ids), numbered(places, "precedence"), "result_id")
        self.variants, variant = _distinct_variants(rows)
        self.starts = np.searchsorted(integers(self.variants["result"]), np.arange(len(loci) + 1))
        self._sizes = np.diff(self.starts)
        self._locus_of = dict(zip(*places.to_pydict().values(), strict=True))
        self._place = variant - self.starts[integers(rows["result"])]
        self._candidates = _spans(integers(rows["result_id"]))
        self._values = {name: floats(rows[name]) for name in ("pip", "log_bf", "weight")}
        self._ordinals = integers(rows["ordinal"])
        self._load_signals(keying, loci, ids)

    def _load_signals(self, keying: Keying, loci: Sequence[Locus], ids: Integers) -> None:
        groups = [group for locus in loci for group in locus.groups]
        whole = {row["id"] for locus in loci for row in locus.results if not row["members_only"]}
        silent = whole & {own for g in groups if len(g.signals) > 1 for own in g.silent}
        heads = keying.database.rows(
            sa.select(signal).where(of_results(signal, ids)).order_by(signal.c.id)
        )
        self._heads = {head["id"]: head for head in heads}
        self.discarded: dict[int, list[int]] = defaultdict(list)
        for head in heads:
            if head["result_id"] in silent and _is_diffuse(head):
                self.discarded[head["result_id"]].append(head["id"])
        wanted = [own for group in groups for own in group.signals]
        wanted += [own for effects in self.discarded.values() for own in effects]
        shares = signal_probability.c
        query = sa.select(*shares["signal_id", "ordinal", "probability", "log_bf"]).where(
            of_results(signal_probability, ids), among(shares.signal_id, wanted)
        )
        rows = sorted_by(keying.database.table(query), "signal_id", "ordinal")
        self._shares = _spans(integers(rows["signal_id"]))
        self._share_ordinals = integers(rows["ordinal"])
        self._share_values = floats(rows["probability"]), floats(rows["log_bf"])
        # Most discarded effects are flat, and could support no signal.
        for effects in self.discarded.values():
            effects[:] = [own for own in effects if self._peak(own) >= MIN_EFFECT_SUPPORT]

    def _peak(self, signal_id: int) -> float:
        """Its highest probability over its mean."""
        probability = self._share_values[0][self._shares[signal_id]]
        return float(probability.max() / probability.mean())

    def weights(self, result_id: int) -> Floats | None:
        """None unless the result records a weight for every candidate."""
        own = self._values["weight"][self._candidates.get(result_id, slice(0))]
        return self._at_locus(result_id, own) if own.sum() > 0 else None

    def signal(self, signal_id: int) -> Signal:
        head = self._heads[signal_id]
        own = self._candidates[head["result_id"]]
        if signal_id % SLOTS_PER_RESULT == PIP_SLOT:
            probability, log_bf = self._values["pip"][own], self._values["log_bf"][own]
        else:
            shares = self._shares.get(signal_id, slice(0))
            listed = np.searchsorted(self._ordinals[own], self._share_ordinals[shares])
            probability, log_bf = np.full((2, own.stop - own.start), np.nan)
            probability[listed], log_bf[listed] = (values[shares] for values in self._share_values)
        # A derived signal lists only its own variants, and gives the other candidates nothing.
        evidence = evidence_of(np.nan_to_num(probability), log_bf, self._values["weight"][own])
        arrays = (self._at_locus(head["result_id"], own) for own in (probability, log_bf, evidence))
        return Signal(head, *arrays)

    def _at_locus(self, result_id: int, values: Floats) -> Floats:
        spread = np.full(self._sizes[self._locus_of[result_id]], np.nan)
        spread[self._place[self._candidates[result_id]]] = values
        return spread


def _is_diffuse(head: Row) -> bool:
    impure = head["purity"] is not None and head["purity"] < MIN_PURITY
    reason = head["discarded"] or ("impure" if impure else None)
    return reason in _TOO_DIFFUSE and head["target"] == "signal" and head["mass"] > 0


def _candidates(keying: Keying, ids: Integers) -> pa.Table:
    names = ("result_id", "ordinal", *_IDENTITY, "orientation", "rs", "pip", "log_bf", "weight")
    query = (
        sa.select(*candidate.c[names], as_written().label("id"))
        .join_from(candidate, result, result.c.id == candidate.c.result_id)
        .where(of_results(candidate, ids))
    )
    return keying.with_keys(sorted_by(keying.database.table(query), "result_id", "ordinal"))


def _distinct_variants(rows: pa.Table) -> tuple[pa.Table, Integers]:
    """Each locus's variants, and for each of the rows its place among them. An SNV with swapped
    alleles is the same variant, unless some result holds it in both orders."""
    key, orientation = integers(rows["key"]), integers(rows["orientation"])
    order = np.where(np.isin(key, key[orientation >= BOTH_ORDERS]), orientation % 2, 0)
    # Coordinates with a known reference allele name a variant best.
    locus, linked = integers(rows["result"]), key != integers(rows["variant_key"])
    best_first = np.lexsort(
        (integers(rows["precedence"]), booleans(rows["unordered_alleles"]), linked, locus)
    )
    variant, chosen, count = np.zeros(len(rows), np.int64), [np.zeros(0, np.int64)], 0
    # Locus by locus, since one grouping of all the rows takes several times as long.
    for span in _spans(locus[best_first]).values():
        own = best_first[span]
        codes = 2 * np.unique(key[own], return_inverse=True)[1] + order[own]
        _, firsts, places = np.unique(codes, return_index=True, return_inverse=True)
        variant[own], count = count + places, count + len(firsts)
        chosen.append(own[firsts])
    distinct = rows.take(np.concatenate(chosen))
    named = pa.table({"variant": variant, "rs": rows["rs"]}).drop_null()
    numbers = looked_up(numbered(distinct.select(["result"]), "variant"), named, "variant")["rs"]
    return with_columns(distinct.select(["result", "id", *_IDENTITY]), rsid=rsids(numbers)), variant


def _spans(owners: Integers) -> dict[int, slice]:
    return {int(owners[start]): slice(start, end) for start, end in runs_of(owners) if end > start}
