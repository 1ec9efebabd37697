"""The credible sets of a report, each under a letter that its signal has in every analysis."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations
from string import ascii_uppercase
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from registry.arrays import (
    Integers,
    booleans,
    column,
    factorise,
    first_known,
    follow,
    groups_of,
    integers,
    offsets_of,
    rows_in,
    take_known,
    with_columns,
)
from registry.maths.credible_sets import Sets, set_flags
from registry.maths.grouping import linked_groups
from registry.queries.comparing.pairing import Pair, Side
from registry.queries.comparing.signal_pairs import SignalPairs, pair_signals
from registry.queries.variant_matching import find_pairs

if TYPE_CHECKING:
    from registry.reports.evidence import Evidence

LOCUS_WIDE = "Locus-wide"
_SET_COLUMNS = {
    **dict.fromkeys(("id", "signal", "size", "span_bp", "ties_left_out"), pa.int64()),
    **dict.fromkeys(("level", "coverage", "expected_causal", "p_any", "purity"), pa.float64()),
    **dict.fromkeys(("reached", "minimal", "usable"), pa.bool_()),
    **dict.fromkeys(("target", "lead"), pa.string()),
    "causal_count": pa.int64(),
}
_MEMBER_COLUMNS = {
    **dict.fromkeys(("ordinal", "variant_key", "orientation", "pos"), pa.int64()),
    **dict.fromkeys(("probability", "mass_before", "pip", "p_any"), pa.float64()),
    "variant": pa.string(),
}


@dataclass(frozen=True)
class ShownSets:
    """`rows` run by `place`, `label` and `version_row`; `members` by `set` (a row) and `rank`.

    `shared_with` names the analysis on whose candidates a set is conditioned, if it is.
    """

    rows: pa.Table
    members: pa.Table

    def compared_labels(self, analyses: tuple[int, int], pairs: SignalPairs) -> pa.Array:
        """The signal of each row of a comparison; both, if its sets belong to different ones."""
        known = (integers(self.rows["version_row"]), integers(self.rows["id"]))
        a, b = (
            take_known(
                self.rows["label"],
                find_pairs((np.full(len(rows), analysis), follow(own.ids, rows)), known),
            )
            for analysis, own, rows in zip(analyses, pairs.sides, pairs.sets, strict=True)
        )
        both = pc.binary_join_element_wise(a, b, " / ")
        return pc.if_else(booleans(pc.not_equal(a, b)), both, first_known(a, b))


def shown_sets(evidence: "Evidence") -> ShownSets:
    heads, members, spans, count = [], [], [], 0
    for analysis, found, rows, signal_ids, partner in _blocks(evidence):
        own = with_columns(found.sets.take(rows), id=signal_ids)
        result = evidence.result_rows(
            analysis, evidence.sides[analysis].rows(integers(own["result_id"]))
        )
        heads.append(
            with_columns(
                _typed(own, _SET_COLUMNS),
                flags=set_flags(own),
                version_row=np.full(len(own), analysis),
                result=result,
                place=evidence.place[result],
                shared_with=pa.repeat(pa.scalar(partner, pa.string()), len(own)),
            )
        )
        spans.append(np.stack([found.offsets[rows], found.offsets[rows + 1]]) + count)
        members.append(_typed(found.members, _MEMBER_COLUMNS))
        count += len(found.members)
    sets = pa.concat_tables(heads)
    side, ids = integers(sets["version_row"]), integers(sets["id"])
    conditioned = booleans(sets["shared_with"].is_valid())
    superseded = find_pairs((side, ids), (side[conditioned], ids[conditioned])) >= 0
    kept = factorise(sets["version_row"], sets["id"], sets["shared_with"])[1]
    kept = kept[(conditioned | ~superseded)[kept] & (integers(sets["place"])[kept] >= 0)]
    kept = kept[np.lexsort((ids[kept], side[kept], integers(sets["place"])[kept]))]

    number = _signal_numbers(evidence, sets.take(kept))
    order = np.lexsort((number.astype(np.uint64), integers(sets["place"])[kept]))
    kept, labels = kept[order], pa.array(map(_label, number[order].tolist()), pa.string())
    own, offsets = rows_in(*np.hstack(spans)[:, kept])
    owner = groups_of(offsets)
    return ShownSets(
        with_columns(sets.take(kept), label=labels),
        with_columns(
            pa.concat_tables(members).take(own),
            set=owner,
            rank=np.arange(len(own)) - offsets[owner] + 1,
        ),
    )


def _typed(table: pa.Table, kinds: dict[str, pa.DataType]) -> pa.Table:
    return pa.table({name: column(table, name, kind).cast(kind) for name, kind in kinds.items()})


def _blocks(evidence: "Evidence") -> Iterator[tuple[int, Sets, Integers, Integers, str | None]]:
    """An analysis, rows of its sets, their ids (which conditioning drops), and `shared_with`."""
    for analysis, found in enumerate(evidence.own_sets):
        yield analysis, found, np.arange(len(found.sets)), integers(found.sets["id"]), None
    for one in evidence.comparisons:
        for side in (0, 1) if one.sets else ():
            assert one.sets
            pairs, shared = one.sets.pairs, one.sets.on_shared[side]
            if evidence.conditioned:
                found, rows, partner = shared.found, shared.rows, one.names[1 - side]
            else:
                found, rows, partner = pairs.sides[side].found, pairs.sets[side], None
            chosen = one.sets.both_analysed & (rows >= 0)
            ids = pairs.sides[side].ids[pairs.sets[side][chosen]]
            yield one.analyses[side], found, rows[chosen], ids, partner


def _signal_numbers(evidence: "Evidence", sets: pa.Table) -> Integers:
    """From 0 within each place, by first appearance; -1 for a locus-wide set."""
    node, first = factorise(sets["version_row"], sets["id"])
    signals = sets.take(first)
    analysis, place = integers(signals["version_row"]), integers(signals["place"])
    known, wide = (analysis, integers(signals["id"])), booleans(signals["signal"].is_null())

    def links(analyses: tuple[int, int], pairs: SignalPairs) -> Integers:
        paired = booleans(pc.is_in(pairs.match, pa.array(["matched", "weak"])))
        ends = np.stack(
            [
                find_pairs((np.full(paired.sum(), own), side.ids[rows[paired]]), known)
                for own, side, rows in zip(analyses, pairs.sides, pairs.sets, strict=True)
            ]
        )
        ends = ends[:, (ends >= 0).all(axis=0)]
        return ends[:, ~wide[ends].any(axis=0) & (place[ends[0]] == place[ends[1]])]

    found = [np.empty((2, 0), np.int64)]
    found += [links(one.analyses, one.sets.pairs) for one in evidence.comparisons if one.sets]
    # A signal that the first analysis lacks can still be shared by two others.
    alone = ~wide & ~np.isin(np.arange(len(first)), np.hstack(found))
    for analyses in combinations(range(1, len(evidence.sides)), 2):
        places = np.intersect1d(*(place[alone & (analysis == own)] for own in analyses))
        if len(places):
            one, other = (_at(evidence, own, places) for own in analyses)
            pair = Pair.between(evidence.scope, one, other)
            pairs = pair_signals(
                replace(pair, narrowed=True), evidence.request, conditioned=evidence.conditioned
            )
            found.append(links(analyses, pairs))
    result = integers(signals["result"])
    trait = factorise(evidence.results["trait"])[0][result]
    a, b = np.hstack(found)
    group, head = factorise(pa.array(linked_groups(a, b, result, analysis, trait)[~wide]))
    place = place[~wide]
    number = np.full(len(first), -1)
    number[~wide] = group - offsets_of(place[head], len(evidence.places))[place]
    return number[node]


def _at(evidence: "Evidence", analysis: int, places: Integers) -> Side:
    side = evidence.sides[analysis]
    there = np.isin(
        evidence.place[evidence.result_rows(analysis, np.arange(len(side.ids)))], places
    )
    return replace(side, results=side.results.filter(there), wanted=np.ones(there.sum(), np.bool_))


def _label(number: int) -> str:
    if number < 0:
        return LOCUS_WIDE
    cycle, letter = divmod(number, len(ascii_uppercase))
    return ascii_uppercase[letter] + (str(cycle + 1) if cycle else "")
