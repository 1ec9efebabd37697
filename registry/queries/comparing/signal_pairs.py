"""Which set of one analysis goes with which of another.

Steps that treat the two sides alike are written for side a, and run again on the swapped sides.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from registry.arrays import (
    booleans,
    factorise,
    first_where,
    floats,
    integers,
    nullable,
    with_columns,
)
from registry.errors import RegistryError
from registry.joins import (
    aggregated,
    first_per,
    join,
    looked_up,
    numbered,
    ordered,
    stacked,
    suffixed,
    swapped,
)
from registry.maths.matching import one_to_one
from registry.maths.odds import ratio
from registry.phrases import option
from registry.queries.comparing.mismatches import note_unlike_builds, nothing_in_common
from registry.queries.comparing.pairing import Pair
from registry.queries.comparing.shared_sums import SharedSums, shared_sums
from registry.queries.comparing.side_sets import SideSets
from registry.queries.finding_sets import SetRequest, common_request
from registry.queries.listings import checked_probability
from registry.queries.sets import check_support
from registry.queries.variant_matching import matching_variants, pip_vector
from registry.thresholds import COMPARED_DIGITS, MIN_SIMILARITY, STRONG_SIMILARITY

field = pc.field
_LEAST_FRACTION_TO_PAIR = 0.001
_PAIR = ("set_a", "set_b", "result_a", "result_b")


@dataclass(frozen=True)
class BothSets:
    """The sets of two analyses, and the sums over the variants that they share."""

    pair: Pair
    request: SetRequest
    a: SideSets
    b: SideSets
    sums: SharedSums

    @classmethod
    def of(cls, pair: Pair, request: SetRequest) -> "BothSets":
        sides = (pair.a, pair.b)
        results = pa.concat_tables([side.results for side in sides])
        request = common_request(request, [side.version for side in sides], results)
        for side in sides:
            check_support(pair.database, side.results, request.target, refuse=True)
        both = cls.between(pair, request, *(SideSets.of(pair.database, s, request) for s in sides))
        if not len(both.sums.rows) and not pair.narrowed:
            raise nothing_in_common(pair)
        return both

    @classmethod
    def between(cls, pair: Pair, request: SetRequest, a: SideSets, b: SideSets) -> "BothSets":
        sums = shared_sums(pair, integers(a.signals["set"]), integers(b.signals["set"]))
        note_unlike_builds(pair, sums.meetings)
        return cls(pair, request, a, b, sums)

    @property
    def swapped(self) -> "BothSets":
        return BothSets(self.pair.swapped, self.request, self.b, self.a, self.sums.swapped)

    def on_both_sides(
        self, step: Callable[["BothSets", pa.Table], pa.Table], rows: pa.Table
    ) -> pa.Table:
        """The rows after a step that is written for side a has been done for a and for b."""
        return swapped(step(self.swapped, swapped(step(self, rows))))

    def with_sets(self, rows: pa.Table, *names: str) -> pa.Table:
        """Rows that have a `set_a` and a `set_b`, with these columns of each."""
        rows = looked_up(rows, suffixed(self.a.sets, "a", "set", *names), "set_a")
        return looked_up(rows, suffixed(self.b.sets, "b", "set", *names), "set_b")

    def similar_signals(self) -> pa.Table:
        """`set_a set_b result_a result_b similarity clpp variants` of signals that share any."""
        rows = self.sums.rows.rename_columns({"vector_a": "set_a", "vector_b": "set_b"})
        of_a = pc.is_in(rows["set_a"], self.a.signals["set"])
        of_b = pc.is_in(rows["set_b"], self.b.signals["set"])
        return rows.filter(pc.and_(of_a, of_b)).select([*_PAIR, "similarity", "clpp", "variants"])


@dataclass(frozen=True)
class SignalPairs:
    """`rows` has one for each pair of sets, each set left alone and each result with no set.

    Its columns are `set_a set_b result_a result_b match similarity clpp`, and those of
    `with_shared_mass` for both sides. A set that is compared within a union is also there alone,
    with the match `in_union`.
    """

    both: BothSets
    rows: pa.Table
    min_similarity: float


def pair_signals(
    both: BothSets, min_similarity: float = MIN_SIMILARITY, conditioned: bool = False
) -> SignalPairs:
    """With `conditioned`, similarity is taken on the candidates that both analyses have."""
    checked_probability("min_similarity", min_similarity)
    if conditioned:
        _check_conditionable(both)
    # In one order whichever was named first, so that ties are settled alike.
    turned = both.pair.a.name > both.pair.b.name
    both, rows = _all_rows(both.swapped if turned else both, min_similarity, conditioned)
    if turned:
        both, rows = both.swapped, swapped(rows)
    rows = both.on_both_sides(with_shared_mass, rows)
    has_a, has_b = booleans(rows["set_a"].is_valid()), booleans(rows["set_b"].is_valid())
    alone = first_where({"only_a": has_a, "only_b": has_b, "no_signal": ~has_a})
    rows = with_columns(
        rows,
        match=pc.coalesce(rows["match"], alone),
        result_b_if_alone=pc.if_else(has_a, None, rows["result_b"]),
    )
    rows = ordered(rows, "result_a", "set_a", "result_b_if_alone", "set_b")
    return SignalPairs(both, rows.drop_columns("result_b_if_alone"), min_similarity)


def with_shared_mass(both: BothSets, rows: pa.Table) -> pa.Table:
    """Add what each `set_a` has on the candidates of `result_b`; null if these are not all known.

    shared_mass_a      its signal's mass there; for a set that is no signal's, the share of the PIPs
    shared_fraction_a  the same, as a share of the signal's own mass
    divisor_a          what its signal's probabilities are divided by, given that the causal
                       variant is none of those that only a analysed
    """
    sets = suffixed(both.a.sets, "a", "set", "result", "vector", "is_signal", "mass", "unplaced")
    found = looked_up(rows.select(["set_a", "result_b"]), sets, "set_a")
    found = looked_up(found, both.pair.a.described("a", "pip_sum"), "result_a")
    is_signal, whole_mass = booleans(found["is_signal_a"]), floats(found["mass_a"])
    found = looked_up(found, both.sums.on_candidates, "vector_a", "result_b")
    mass = np.where(booleans(found["variants"].is_valid()), floats(found["mass_a"]), 0)
    mass = ratio(mass, np.where(is_signal, 1, floats(found["pip_sum_a"])))
    mass[both.pair.b.may_omit(rows["result_b"])] = np.nan
    fraction = ratio(mass, np.where(is_signal, whole_mass, 1))
    return with_columns(
        rows,
        shared_mass_a=nullable(mass),
        shared_fraction_a=nullable(np.minimum(fraction, 1)),
        divisor_a=nullable(mass + floats(found["unplaced_a"])),
    )


def _all_rows(
    both: BothSets, min_similarity: float, conditioned: bool
) -> tuple[BothSets, pa.Table]:
    """The sets with any unions added, and the rows of `SignalPairs` before their masses."""
    rows = _paired_by_similarity(both, min_similarity, conditioned)
    if len(both.a.signals) < len(both.a.sets) or len(both.b.signals) < len(both.b.sets):
        overlaps = _overlapping_sets(both)
        rows = stacked([rows, _paired_by_members(overlaps, rows)])
        both, unions_of_a = _paired_with_union(both, overlaps)
        turned, unions_of_b = _paired_with_union(both.swapped, swapped(overlaps))
        both, rows = turned.swapped, stacked([rows, unions_of_a, swapped(unions_of_b)])
    rows = both.on_both_sides(_with_sets_left_alone, rows)
    return both, both.on_both_sides(_with_results_left_out, rows)


def _paired_by_similarity(both: BothSets, min_similarity: float, conditioned: bool) -> pa.Table:
    links = both.similar_signals()
    similarity = floats(links["similarity"])
    if conditioned:
        masses = both.on_both_sides(with_shared_mass, links)
        scale = np.sqrt(floats(masses["divisor_a"]) * floats(masses["divisor_b"]))
        # What is left of a signal whose variants the other side lacks is noise, and pairs with any.
        left = np.fmin(floats(masses["shared_fraction_a"]), floats(masses["shared_fraction_b"]))
        scale[left < _LEAST_FRACTION_TO_PAIR] = 1
        similarity = np.nan_to_num(ratio(similarity, scale), posinf=0)
    links = with_columns(links, similarity=np.minimum(similarity, 1))
    single = (field("target_a") == "single") & (field("target_b") == "single")
    links = both.with_sets(links, "trait", "pure", "repeat", "target")

    # Two flat effects resemble each other by construction, so impure signals stay unmatched.
    close = links.filter(
        (field("similarity") >= min_similarity) & field("pure_a") & field("pure_b")
    )
    close = _one_to_one(close, "similarity")
    # Two single-causal results of one locus answer the same question, however they disagree.
    others = _both_free(links.filter(single), close)
    pairs = stacked([close, _one_to_one(others, "variants")])
    similarity = floats(pairs["similarity"])
    match = first_where(
        {
            "discordant": similarity < min_similarity,
            "weak": similarity < STRONG_SIMILARITY,
            "matched": similarity >= STRONG_SIMILARITY,
        }
    )
    return with_columns(pairs.select([*_PAIR, "similarity", "clpp"]), match=match)


def _one_to_one(links: pa.Table, weight: str) -> pa.Table:
    """The links with the highest total weight. A set may have one partner in each trait.

    Repeats are paired last, so that none takes a partner from the copy that counts.
    """

    def best(rows: pa.Table) -> pa.Table:
        end_a = factorise(rows["set_a"], rows["trait_b"])[0]
        end_b = factorise(rows["set_b"], rows["trait_a"])[0]
        return rows.filter(one_to_one(end_a, end_b, floats(rows[weight])))

    repeats = links.filter(field("repeat_a") | field("repeat_b"))
    if not len(repeats):
        return best(links)
    first = best(links.filter(~field("repeat_a") & ~field("repeat_b")))
    return stacked([first, best(_both_free(repeats, first))])


def _both_free(links: pa.Table, taken: pa.Table) -> pa.Table:
    links = join(links, taken, "set_a", "trait_b", how="left anti")
    return ordered(join(links, taken, "set_b", "trait_a", how="left anti"), "set_a", "set_b")


def _overlapping_sets(both: BothSets) -> pa.Table:
    """The pairs of sets that share a member, and `n_shared`."""

    def members(side: SideSets) -> pa.Table:
        rows = both.pair.keying.with_keys(side.members).select(["set", "key", "orientation"])
        return looked_up(rows, side.sets.select(["set", *both.pair.match_on]), "set")

    shared = matching_variants(members(both.a), members(both.b), *both.pair.match_on)
    pairs = aggregated(shared, ["set_a", "set_b"], n_shared=("key", "count"))
    pairs = ordered(pairs, "set_a", "set_b")
    kinds = ("usable", "repeat", "is_signal", "locus_wide")
    return both.with_sets(pairs, "result", "trait", "size", *kinds)


def _paired_by_members(overlaps: pa.Table, taken: pa.Table) -> pa.Table:
    """Sets with no probabilities of their own pair by their Jaccard index."""
    links = overlaps.filter(
        ~(field("locus_wide_a") | field("locus_wide_b"))
        & ~(field("is_signal_a") & field("is_signal_b"))
        & ~field("set_a").isin(taken["set_a"])
        & ~field("set_b").isin(taken["set_b"])
    )
    shared = floats(links["n_shared"])
    jaccard = shared / (floats(links["size_a"]) + floats(links["size_b"]) - shared)
    both_wide = overlaps.filter(field("locus_wide_a") & field("locus_wide_b"))
    pairs = _one_to_one(with_columns(links, jaccard=jaccard), "jaccard")
    pairs = stacked([pairs, both_wide]).select(_PAIR)
    return with_columns(pairs, match=pa.repeat("matched", len(pairs)))


def _paired_with_union(both: BothSets, overlaps: pa.Table) -> tuple[BothSets, pa.Table]:
    """Pair each locus-wide set of b with the union of a's sets, in the results that it overlaps."""
    links = overlaps.filter(field("locus_wide_b") & ~field("locus_wide_a") & field("usable_a"))
    if not len(links):
        return both, links.select(_PAIR)
    met = aggregated(links, ["set_b", "result_b", "trait_a", "result_a"], n=("n_shared", "sum"))
    pairs = first_per(met, ["set_b", "trait_a"], "-n", "result_a", "set_b")
    pairs = numbered(pairs, "union", start=pc.max(both.a.sets["set"]).as_py() + 1)
    met = looked_up(met, pairs.select(["set_b", "trait_a", "union"]), "set_b", "trait_a")
    usable = both.a.sets.filter(field("usable") & ~field("locus_wide")).select(["set", "result"])
    parts = join(pa.table({"union": met["union"], "result": met["result_a"]}), usable, "result")
    unions = pa.table({"union": pairs["union"], "result": pairs["result_a"]})

    pairs = with_columns(pairs, set_a=pairs["union"]).select(_PAIR)
    merged = _with_partner(both, both.a.sets.filter(field("set").isin(parts["set"])))
    rows = [
        with_columns(pairs, match=pa.repeat("locus_wide", len(pairs))),
        with_columns(merged, match=pa.repeat("in_union", len(merged))),
    ]
    return replace(both, a=both.a.with_unions(unions, parts)), stacked(rows)


def _with_sets_left_alone(both: BothSets, rows: pa.Table) -> pa.Table:
    alone = both.a.sets.filter(pc.invert(pc.is_in(both.a.sets["set"], rows["set_a"])))
    return stacked([rows, _with_partner(both, alone)]) if len(alone) else rows


def _with_results_left_out(both: BothSets, rows: pa.Table) -> pa.Table:
    """A locus at which neither has a set is an answer too."""
    ids = both.pair.a.ids[~booleans(pc.is_in(both.pair.a.ids, rows["result_a"]))]
    if not len(ids):
        return rows
    quiet = {"set": pa.nulls(len(ids), pa.int64()), "result": ids, "vector": pip_vector(ids)}
    return stacked([rows, _with_partner(both, pa.table(quiet))])


def _with_partner(both: BothSets, sets: pa.Table) -> pa.Table:
    """`set_a result_a result_b`: the result of b that holds most of each set's mass, else the one
    that shares most variants with its result."""
    rows = suffixed(sets, "a", "set", "result", "vector")
    masses = both.sums.on_candidates.filter(field("vector_a").isin(rows["vector_a"]))
    masses = with_columns(masses, mass_a=pc.round(masses["mass_a"].fill_null(0), COMPARED_DIGITS))
    by_mass = first_per(masses, ["vector_a"], "-mass_a", "-variants", "result_b")
    meetings = both.sums.meetings.filter(field("result_a").isin(rows["result_a"]))
    by_count = first_per(meetings, ["result_a"], "-candidates_shared", "result_b")
    partner = pc.coalesce(
        looked_up(rows, by_mass, "vector_a")["result_b"],
        looked_up(rows, by_count, "result_a")["result_b"],
    )
    return with_columns(rows.drop_columns("vector_a"), result_b=partner)


def _check_conditionable(both: BothSets) -> None:
    for own in (both.a, both.b):
        if len(own.signals) < len(own.sets):
            raise RegistryError(
                f"{option('shared_candidates', True)} conditions a signal's probabilities, but the "
                f"sets of {own.side.name} here are not per signal, and marginal PIPs cannot be "
                "conditioned. Leave it out."
            )
        if pc.any(own.side.results["members_only"]).as_py():
            raise RegistryError(
                f"{option('shared_candidates', True)} needs every candidate, but {own.side.name} "
                "lists only some. Leave it out."
            )
