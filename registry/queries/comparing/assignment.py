"""The rules by which sets of two analyses are paired."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from registry.arrays import Floats, Integers, booleans, factorise, first_where, floats, integers
from registry.maths.matching import one_to_one
from registry.maths.odds import ratio
from registry.queries.comparing.shared_sums import Overlap, SideSets, mass_on_shared
from registry.queries.variant_matching import matching_rows
from registry.thresholds import MIN_PURITY, STRONG_SIMILARITY


def assign_sets(
    sides: tuple[SideSets, SideSets], overlap: Overlap, min_similarity: float, conditioned: bool
) -> tuple[Integers, Integers, Floats, pa.Array]:
    a, b = sides
    set_a, set_b = map(SideSets.rows_of_layers, sides, overlap.layer)
    linked = (set_a >= 0) & (set_b >= 0)
    set_a, set_b, similarity = set_a[linked], set_b[linked], overlap.similarity[linked]
    if conditioned:
        mass_a = mass_on_shared(sides, overlap, 0, set_a, b.result[set_b]) + a.unplaced_mass(set_a)
        mass_b = mass_on_shared(sides, overlap, 1, set_b, a.result[set_a]) + b.unplaced_mass(set_b)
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
