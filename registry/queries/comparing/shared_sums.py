"""Sums over the variants that two analyses share, and what they say of each side's sets."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from registry import progress
from registry.arrays import (
    Booleans,
    Floats,
    Integers,
    at,
    best_rows,
    booleans,
    equal_pairs,
    floats,
    follow,
    groups_of,
    integers,
    sorted_by,
    take_known,
)
from registry.maths.credible_sets import Sets
from registry.maths.odds import ratio
from registry.model.result_tables import PIP_SLOT, RANKED_TARGETS, SLOTS_PER_RESULT
from registry.queries.comparing.pairing import Pair, Side
from registry.queries.genome_stretches import genome_portions
from registry.queries.variant_matching import NEGLIGIBLE, Keys, find_pairs
from registry.store.expressions import of_results, real
from registry.store.schema import signal
from registry.thresholds import COMPARED_DIGITS, SUM_FLAG_TOLERANCE

_ROWS_PER_PORTION = 3_000_000


@dataclass(frozen=True)
class Overlap:
    """Sums over shared variants, for each pair of layers that has any (see `Keying.layers`)."""

    layer: tuple[Integers, Integers]
    mass: tuple[Floats, Floats]
    shared: Integers
    similarity: Floats

    def find(self, layers_a: Integers, layers_b: Integers) -> Integers:
        """The row of each pair of layers; -1 where they share nothing."""
        return find_pairs((layers_a, layers_b), self.layer)


@dataclass(frozen=True)
class SideSets:
    """One analysis's sets in a comparison."""

    pair: Pair
    side: Side
    found: Sets

    @cached_property
    def ids(self) -> Integers:
        return integers(self.found.sets["id"])

    @cached_property
    def result(self) -> Integers:
        """Each set's row among the side's results."""
        return self.side.rows(integers(self.found.sets["result_id"]))

    @cached_property
    def ranked(self) -> Booleans:
        return booleans(pc.is_in(self.found.sets["target"], pa.array(RANKED_TARGETS)))

    @cached_property
    def layer(self) -> Integers:
        """The probabilities behind each set: its signal's, else the PIPs."""
        return np.where(self.ranked, self.ids, pip_layers(self.side, self.result))

    @cached_property
    def signals(self) -> pa.Table:
        """`mass` and `listed` of each set's signal; null where it has none."""
        query = sa.select(signal.c.id, signal.c.mass, signal.c.listed).where(
            of_results(signal, self.side.ids)
        )
        found = self.pair.database.table(query)
        return found.take(pc.index_in(self.ids, found["id"]))

    @cached_property
    def member_keys(self) -> Keys:
        members = self.found.members
        keys = self.pair.keying.resolved(integers(members["variant_key"]))
        return Keys(groups_of(self.found.offsets), keys, integers(members["orientation"]))

    def rows_of_layers(self, layers: Integers) -> Integers:
        """The set that each layer is the signal of; -1 if there is none."""
        return integers(pc.index_in(layers, pa.array(np.where(self.ranked, self.ids, -1))))

    def unplaced_mass(self, rows: Integers) -> Floats:
        """What a signal gives to the null or to variants that it does not list."""
        rest = 1 - at(floats(self.signals["mass"]), rows)
        return np.where(rest <= SUM_FLAG_TOLERANCE, 0, rest)


def pip_layers(side: Side, result_rows: Integers) -> Integers:
    return follow(side.ids, result_rows) * SLOTS_PER_RESULT + PIP_SLOT


def layer_overlap(pair: Pair, all_signals: bool) -> Overlap:
    results, count = pa.concat_tables([pair.a.results, pair.b.results]), len(pair.a.ids)
    portions, parts = genome_portions(pair.keying, results, _ROWS_PER_PORTION), []
    for done, rows in enumerate(portions):
        progress.report("Joining", done, len(portions))
        ids = (pair.a.ids[rows[rows < count]], pair.b.ids[rows[rows >= count] - count])
        parts.append(_sums(pair, *(pair.keying.layers(own, None, all_signals) for own in ids)))
    found = sorted_by(pa.concat_tables(parts), "layer_a", "layer_b")
    return Overlap(
        (integers(found["layer_a"]), integers(found["layer_b"])),
        (floats(found["mass_a"]), floats(found["mass_b"])),
        integers(found["shared"]),
        floats(found["similarity"]),
    )


def _with_roots(rows: sa.Subquery) -> sa.Subquery:
    """Before the join, which repeats each row once for every layer of the other side."""
    root = sa.case((rows.c.probability >= NEGLIGIBLE, sa.func.sqrt(rows.c.probability)), else_=0)
    return sa.select(rows, real(root).label("root")).subquery()


def _sums(pair: Pair, a: sa.Subquery, b: sa.Subquery) -> pa.Table:
    a, b = _with_roots(a), _with_roots(b)
    query = (
        sa.select(
            a.c.layer.label("layer_a"),
            b.c.layer.label("layer_b"),
            sa.func.count().label("shared"),
            sa.func.sum(a.c.probability).label("mass_a"),
            sa.func.sum(b.c.probability).label("mass_b"),
            real(sa.func.sum(a.c.root * b.c.root)).label("similarity"),
        )
        .join_from(a, b, pair.keying.same_variant(a, b))
        .group_by(a.c.layer, b.c.layer)
    )
    return pair.database.table(query)


def partner_results(
    sides: tuple[SideSets, SideSets],
    overlap: Overlap,
    index: int,
    layers: Integers,
    results: Integers,
) -> Integers:
    """For layers of one side, the other side's result that holds most of their mass, else the one
    that shares most variants with their result."""
    other, partners = overlap.layer[1 - index], np.full(len(layers), -1)
    whole = np.flatnonzero(other % SLOTS_PER_RESULT == PIP_SLOT)
    by_count, by_mass = overlap.shared, np.nan_to_num(overlap.mass[index]).round(COMPARED_DIGITS)
    for wanted, scores in (
        (pip_layers(sides[index].side, results), [by_count]),
        (layers, [by_mass, by_count]),
    ):
        asked, rows = equal_pairs(wanted, overlap.layer[index][whole])
        rows = whole[rows]
        best = follow(rows, best_rows(asked, len(layers), *(score[rows] for score in scores)))
        partners = np.where(
            best >= 0, sides[1 - index].side.rows(follow(other, best) // SLOTS_PER_RESULT), partners
        )
    return partners


def mass_on_shared(
    sides: tuple[SideSets, SideSets],
    overlap: Overlap,
    index: int,
    sets: Integers,
    partners: Integers,
) -> Floats:
    own, other = sides[index], sides[1 - index].side
    layers = [follow(own.layer, sets), pip_layers(other, partners)]
    rows = overlap.find(*(layers[::-1] if index else layers))
    mass = np.where(rows < 0, 0, at(overlap.mass[index], rows))
    # A set that is no signal's has only PIPs behind it: give their share.
    totals = np.where(own.ranked, 1, floats(own.side.results["pip_sum"])[own.result])
    unknown = booleans(take_known(other.results["members_only"], partners)) | (
        (partners < 0) & other.lists_members_only
    )
    return np.where(unknown, np.nan, ratio(mass, at(totals, sets)))
