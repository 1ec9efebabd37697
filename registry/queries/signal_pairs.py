"""Which set of one analysis goes with which of another."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from registry.arrays import (
    Booleans,
    Floats,
    Integers,
    at,
    best_rows,
    booleans,
    equal_pairs,
    factorise,
    first_where,
    floats,
    follow,
    groups_of,
    integers,
    take_known,
)
from registry.content import PIP_SLOT, RANKED_TARGETS, SLOTS_PER_RESULT
from registry.errors import RegistryError
from registry.maths.credible_sets import Sets
from registry.maths.matching import one_to_one
from registry.maths.odds import ratio
from registry.queries.finding_sets import SetRequest, find_sets
from registry.queries.keyed import NEGLIGIBLE, Keys, find_pairs, matching_rows
from registry.queries.listings import checked_probability
from registry.queries.pairing import Pair, Side
from registry.queries.sets import check_support
from registry.store.expressions import of_results, real
from registry.store.schema import signal
from registry.thresholds import (
    MIN_PURITY,
    MIN_SIMILARITY,
    STRONG_SIMILARITY,
    SUM_FLAG_TOLERANCE,
)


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

    def unplaced_mass(self, rows: Integers) -> Floats:
        """What a signal gives to the null or to variants that it does not list."""
        rest = 1 - at(floats(self.signals["mass"]), rows)
        return np.where(rest <= SUM_FLAG_TOLERANCE, 0, rest)


def pip_layers(side: Side, result_rows: Integers) -> Integers:
    return follow(side.ids, result_rows) * SLOTS_PER_RESULT + PIP_SLOT


@dataclass(frozen=True)
class SignalPairs:
    """A row for each pair of sets, each set left alone, and each result with no set. -1 is none."""

    sides: tuple[SideSets, SideSets]
    overlap: Overlap
    sets: tuple[Integers, Integers]
    results: tuple[Integers, Integers]
    similarity: Floats
    match: pa.Array

    def shared_mass(self, index: int) -> Floats:
        """One side's mass on the other's candidates; NaN where those are not all known."""
        return _shared_mass(
            self.sides, self.overlap, index, self.sets[index], self.results[1 - index]
        )

    def conditioning_mass(self, index: int) -> Floats:
        """What a signal's probabilities are divided by, given that its variant is not one of
        those that only its own analysis considered. NaN for a set that is no signal's."""
        return self.shared_mass(index) + self.sides[index].unplaced_mass(self.sets[index])


def pair_signals(
    pair: Pair,
    request: SetRequest,
    min_similarity: float = MIN_SIMILARITY,
    conditioned: bool = False,
) -> SignalPairs:
    checked_probability("--min-similarity", min_similarity)
    overlap = layer_overlap(pair, request.all_signals or request.count is not None)
    if not len(overlap.shared) and not pair.narrowed:
        raise pair.nothing_in_common()
    request = replace(request, target=request.target or _common_target(pair))
    for side in (pair.a, pair.b):
        check_support(pair.database, side.results, request.target, refuse=True)
    a, b = sides = (
        SideSets(pair, pair.a, find_sets(pair.database, pair.a.results, request)),
        SideSets(pair, pair.b, find_sets(pair.database, pair.b.results, request)),
    )
    if conditioned:
        _check_conditionable(sides)
    set_a, set_b, similarity, match = _pairs(sides, overlap, min_similarity, conditioned)

    alone = [np.setdiff1d(np.arange(len(own.ids)), used) for own, used in ((a, set_a), (b, set_b))]
    none = [np.full(len(rows), -1) for rows in alone]
    result_a = [
        a.result[set_a],
        a.result[alone[0]],
        _partners(sides, overlap, 1, b.layer[alone[1]], b.result[alone[1]]),
    ]
    result_b = [
        b.result[set_b],
        _partners(sides, overlap, 0, a.layer[alone[0]], a.result[alone[0]]),
        b.result[alone[1]],
    ]
    # A locus at which neither has a set is an answer too.
    for index, own, other in ((0, result_a, result_b), (1, result_b, result_a)):
        side = sides[index].side
        quiet = np.setdiff1d(np.arange(len(side.ids)), np.concatenate(own))
        own.append(quiet)
        other.append(_partners(sides, overlap, index, pip_layers(side, quiet), quiet))
    rows_a, rows_b = np.concatenate(result_a), np.concatenate(result_b)
    quiet = np.full(len(result_a[-2]) + len(result_a[-1]), -1)
    set_a = np.concatenate([set_a, alone[0], none[1], quiet])
    set_b = np.concatenate([set_b, none[0], alone[1], quiet])
    rest = {"only_a": len(alone[0]), "only_b": len(alone[1]), "no_signal": len(quiet)}
    match = pa.concat_arrays([match, *(pa.repeat(word, count) for word, count in rest.items())])
    similarity = np.append(similarity, np.full(sum(rest.values()), np.nan))

    order = np.lexsort(
        [rows.astype(np.uint64) for rows in (set_b, rows_b * (set_a < 0), set_a, rows_a)]
    )
    order = order[(pair.a.is_wanted(rows_a) | pair.b.is_wanted(rows_b))[order]]
    return SignalPairs(
        sides,
        overlap,
        (set_a[order], set_b[order]),
        (rows_a[order], rows_b[order]),
        similarity[order],
        match.take(order),
    )


def layer_overlap(pair: Pair, all_signals: bool) -> Overlap:
    a, b = (pair.keying.layers(side.ids, all_signals=all_signals) for side in (pair.a, pair.b))
    both = sa.and_(a.c.probability >= NEGLIGIBLE, b.c.probability >= NEGLIGIBLE)
    root = sa.case((both, sa.func.sqrt(a.c.probability * b.c.probability)), else_=0)
    query = (
        sa.select(
            a.c.layer.label("layer_a"),
            b.c.layer.label("layer_b"),
            sa.func.count().label("shared"),
            sa.func.sum(a.c.probability).label("mass_a"),
            sa.func.sum(b.c.probability).label("mass_b"),
            real(sa.func.sum(root)).label("similarity"),
        )
        .join_from(a, b, pair.keying.same_variant(a, b))
        .group_by(a.c.layer, b.c.layer)
        .order_by(a.c.layer, b.c.layer)
    )
    found = pair.database.table(query)
    return Overlap(
        (integers(found["layer_a"]), integers(found["layer_b"])),
        (floats(found["mass_a"]), floats(found["mass_b"])),
        integers(found["shared"]),
        floats(found["similarity"]),
    )


def _common_target(pair: Pair) -> str | None:
    """Each side's default, unless one has only locus-wide `any` sets and the other can match it."""
    results = pa.concat_tables([pair.a.results, pair.b.results])
    results = results.filter(results["default_target"].is_valid())
    some_any = "any" in results["default_target"].unique().to_pylist()
    return "any" if some_any and not results["joint"].null_count else None


def _check_conditionable(sides: tuple[SideSets, SideSets]) -> None:
    for own in sides:
        name = own.side.version.name
        if not own.ranked.all():
            raise RegistryError(
                f"--shared-candidates conditions a signal's probabilities, but the sets of {name} "
                "here are not per signal, and marginal PIPs cannot be conditioned. Leave it out."
            )
        if pc.any(own.side.results["members_only"]).as_py():
            raise RegistryError(
                f"--shared-candidates needs every candidate, but {name} lists only some. "
                "Leave it out."
            )


def _pairs(
    sides: tuple[SideSets, SideSets], overlap: Overlap, min_similarity: float, conditioned: bool
) -> tuple[Integers, Integers, Floats, pa.Array]:
    a, b = sides
    set_a, set_b = (
        integers(pc.index_in(layers, pa.array(np.where(own.ranked, own.ids, -1))))
        for own, layers in zip(sides, overlap.layer, strict=True)
    )
    linked = (set_a >= 0) & (set_b >= 0)
    set_a, set_b, similarity = set_a[linked], set_b[linked], overlap.similarity[linked]
    if conditioned:
        mass_a = _shared_mass(sides, overlap, 0, set_a, b.result[set_b]) + a.unplaced_mass(set_a)
        mass_b = _shared_mass(sides, overlap, 1, set_b, a.result[set_a]) + b.unplaced_mass(set_b)
        similarity = np.nan_to_num(ratio(similarity, np.sqrt(mass_a * mass_b)), posinf=0)
    similarity = np.minimum(similarity, 1)

    # Two flat effects resemble each other by construction, so impure signals stay unmatched.
    pure_a, pure_b = (~(floats(own.found.sets["purity"]) < MIN_PURITY) for own in sides)
    close = (similarity >= min_similarity) & pure_a[set_a] & pure_b[set_b]
    chosen = np.flatnonzero(close)
    end_a, end_b = _ends(a, b, set_a, set_b)
    chosen = chosen[one_to_one(end_a[chosen], end_b[chosen], similarity[chosen])]

    single_a, single_b = (booleans(pc.equal(own.found.sets["target"], "single")) for own in sides)
    free = ~np.isin(end_a, end_a[chosen]) & ~np.isin(end_b, end_b[chosen])
    spare = np.flatnonzero(free & single_a[set_a] & single_b[set_b])
    chosen = np.append(
        chosen,
        spare[
            one_to_one(end_a[spare], end_b[spare], overlap.shared[linked][spare].astype(np.float64))
        ],
    )

    left, right, jaccard = _pairs_by_members(a, b, set_a[chosen], set_b[chosen])
    similarity = np.append(similarity[chosen], np.full(len(jaccard), np.nan))
    match = first_where(
        {
            "discordant": similarity < min_similarity,
            "weak": similarity < STRONG_SIMILARITY,
            "matched": np.ones(len(similarity), np.bool_),
        }
    )
    return np.append(set_a[chosen], left), np.append(set_b[chosen], right), similarity, match


def _ends(a: SideSets, b: SideSets, set_a: Integers, set_b: Integers) -> tuple[Integers, Integers]:
    """What each link uses up. A signal may have one partner in each trait of the other analysis."""
    trait_a, trait_b = a.side.at("trait", a.result[set_a]), b.side.at("trait", b.result[set_b])
    return factorise(pa.array(set_a), trait_b)[0], factorise(pa.array(set_b), trait_a)[0]


def _pairs_by_members(
    a: SideSets, b: SideSets, taken_a: Integers, taken_b: Integers
) -> tuple[Integers, Integers, Floats]:
    """Sets with no probabilities of their own pair by overlap. A locus-wide set stands for all
    of its locus's signals, so it pairs with every set that it overlaps."""
    if a.ranked.all() and b.ranked.all():
        return np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0)
    keys_a, keys_b = a.member_keys, b.member_keys
    trait_a, trait_b = a.pair.trait_groups()
    left, right = matching_rows(
        replace(keys_a, group=trait_a[a.result[keys_a.group]]),
        replace(keys_b, group=trait_b[b.result[keys_b.group]]),
    )
    links, shared = np.unique(keys_a.group[left] << 32 | keys_b.group[right], return_counts=True)
    set_a, set_b = links >> 32, links & 0xFFFFFFFF
    size_a, size_b = (integers(own.found.sets["size"]) for own in (a, b))
    jaccard = shared / (size_a[set_a] + size_b[set_b] - shared)
    wide_a, wide_b = (booleans(own.found.sets["signal"].is_null()) for own in (a, b))
    keep = wide_a[set_a] | wide_b[set_b]
    free = ~np.isin(set_a, taken_a) & ~np.isin(set_b, taken_b)
    rivals = np.flatnonzero(~keep & free & ~(a.ranked[set_a] & b.ranked[set_b]))
    keep[rivals] = one_to_one(*_ends(a, b, set_a[rivals], set_b[rivals]), jaccard[rivals])
    return set_a[keep], set_b[keep], jaccard[keep]


def _partners(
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
    by_count, by_mass = overlap.shared, np.nan_to_num(overlap.mass[index]).round(9)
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


def _shared_mass(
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
