"""The signals of several analyses, grouped where they are the same."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from registry import progress
from registry.arrays import (
    Floats,
    Integers,
    booleans,
    factorise,
    floats,
    follow,
    integers,
    with_columns,
)
from registry.errors import RegistryError
from registry.maths.credible_sets import set_flags
from registry.maths.grouping import linked_groups
from registry.queries.comparing.pairing import Pair, Side
from registry.queries.comparing.shared_sums import SideSets
from registry.queries.comparing.signal_pairs import SignalPairs, pair_signals
from registry.queries.finding_sets import SetRequest
from registry.queries.scope import Scope
from registry.thresholds import COMPARED_DIGITS, MIN_PURITY


@dataclass(frozen=True)
class Links:
    """Pairs of rows of `SignalGroups.signals` that resemble each other."""

    a: Integers
    b: Integers
    similarity: Floats
    paired: Integers  # 1 if `compare` pairs them


@dataclass(frozen=True)
class SignalGroups:
    sides: list[Side]
    # The sets of all sides in turn, with `side`, their result's row there, and their lead's key.
    signals: pa.Table
    links: Links
    # For each signal and side: the row of the result that it meets, and its mass on the candidates.
    partner: Integers
    shared_mass: Floats

    @cached_property
    def side(self) -> Integers:
        return integers(self.signals["side"])

    @cached_property
    def precedence(self) -> Integers:
        """0 for the signal whose lead has most support. The order of the sides plays no part."""
        names = ("analysis", "locus", "trait", "signal", "lead")
        order = pc.sort_indices(
            self.signals, [("support", "descending"), *((name, "ascending") for name in names)]
        )
        return np.argsort(integers(order))

    @cached_property
    def group(self) -> Integers:
        links, rank = self.links, self.precedence
        ends = np.sort([rank[links.a], rank[links.b]], axis=0)
        order = np.lexsort([*ends, -links.similarity.round(COMPARED_DIGITS), -links.paired])
        result = self.side << 32 | integers(self.signals["result_row"])
        trait = factorise(self.signals["trait"])[0]
        return linked_groups(links.a[order], links.b[order], result, self.side, trait)


def group_signals(
    scope: Scope, sides: list[Side], request: SetRequest, min_similarity: float
) -> SignalGroups:
    for side in sides:
        if "any" in side.results["default_target"].unique().to_pylist():
            raise RegistryError(
                f"{side.version.name} has locus-wide sets, which do not tell signals apart. "
                "Leave it out, or use `registry compare` or `registry overlaps`."
            )
    tables: dict[int, pa.Table] = {}
    links = []
    meetings = []
    places, met = list(combinations(range(len(sides)), 2)), False
    for done, place in enumerate(places):
        progress.report("Matching", done, len(places))
        # Every signal near the locus takes part, and two sides need not meet if others do.
        a, b = (replace(sides[i], wanted=np.ones_like(sides[i].wanted)) for i in place)
        pair = Pair.between(scope, a, b)
        pairs = pair_signals(replace(pair, narrowed=True), request, min_similarity)
        met |= pair.narrowed or bool(len(pairs.overlap.shared))
        pair.warn_of_shared_samples()
        for own, sets in zip(place, pairs.sides, strict=True):
            if own not in tables:
                tables[own] = _signals_of(sets, own, sides[own])
        kept = [
            integers(pc.index_in(sets.ids, tables[own]["id"]))
            for own, sets in zip(place, pairs.sides, strict=True)
        ]
        # A signal is known by its side and its row there, until all sides are counted.
        nodes = [
            np.where(rows < 0, -1, own << 32 | rows) for own, rows in zip(place, kept, strict=True)
        ]
        links.append(_links(pairs, nodes, min_similarity))
        for index in (0, 1):
            node = follow(nodes[index], pairs.sets[index])
            results, mass, known = pairs.results[1 - index], pairs.shared_mass(index), node >= 0
            meetings.append((node[known], place[1 - index], results[known], mass[known]))
    if not met:
        raise Pair.between(scope, sides[0], sides[1]).nothing_in_common()

    starts = np.cumsum([0, *(len(tables[own]) for own in range(len(sides)))])

    def rows_of(nodes: Integers) -> Integers:
        return np.asarray(starts[nodes >> 32] + (nodes & 0xFFFFFFFF))

    partner = np.full((starts[-1], len(sides)), -1)
    shared_mass = np.full(partner.shape, np.nan)
    for node, other, results, mass in meetings:
        partner[rows_of(node), other], shared_mass[rows_of(node), other] = results, mass
    left, right, similarity, paired = map(np.concatenate, zip(*links, strict=True))
    signals = pa.concat_tables(
        [tables[own] for own in range(len(sides))], promote_options="permissive"
    )
    found = Links(rows_of(left), rows_of(right), similarity, paired)
    return SignalGroups(sides, signals, found, partner, shared_mass)


def _signals_of(own: SideSets, index: int, side: Side) -> pa.Table:
    """An impure effect is no signal, nor is a set with no member."""
    sets = own.found.sets
    rows = np.flatnonzero(~(floats(sets["purity"]) < MIN_PURITY) & (integers(sets["size"]) > 0))
    leads = own.found.members.take(own.found.offsets[rows])
    place = side.results.take(own.result[rows])
    return with_columns(
        sets.take(rows).select(["id", "signal", "size", "lead"]),
        flags=set_flags(sets).take(rows),
        side=np.full(len(rows), index),
        result_row=own.result[rows],
        wanted=side.wanted[own.result[rows]],
        **{name: place[name] for name in ("analysis", "locus", "chrom")},
        trait=place["own_trait"],
        **{name: leads[name] for name in ("variant_key", "orientation", "pos")},
        support=np.nan_to_num(floats(leads["probability"])).round(COMPARED_DIGITS),
    )


def _links(
    pairs: SignalPairs, nodes: list[Integers], min_similarity: float
) -> tuple[Integers, Integers, Floats, Integers]:
    """The pairs of `compare`, and all others that are similar enough: overlapping windows hold a
    signal twice, and only one copy is paired."""
    paired = booleans(pc.is_in(pairs.match, pa.array(["matched", "weak"])))
    ends = [
        follow(
            nodes[index],
            np.append(
                pairs.sets[index][paired],
                own.rows_of_layers(layers),
            ),
        )
        for index, (own, layers) in enumerate(zip(pairs.sides, pairs.overlap.layer, strict=True))
    ]
    # Reported sets pair by overlap and have no similarity, so they come after those that do.
    similarity = np.append(np.nan_to_num(pairs.similarity[paired]), pairs.overlap.similarity)
    is_paired = np.arange(len(similarity)) < paired.sum()
    keep = (ends[0] >= 0) & (ends[1] >= 0) & (is_paired | (similarity >= min_similarity))
    return ends[0][keep], ends[1][keep], similarity[keep], is_paired[keep].astype(np.int64)
