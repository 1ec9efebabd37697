"""Which set of one analysis goes with which of another."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from registry.arrays import Floats, Integers
from registry.errors import RegistryError
from registry.queries.comparing.assignment import assign_sets
from registry.queries.comparing.pairing import Pair
from registry.queries.comparing.shared_sums import (
    Overlap,
    SideSets,
    layer_overlap,
    mass_on_shared,
    partner_results,
    pip_layers,
)
from registry.queries.finding_sets import SetRequest, find_sets
from registry.queries.listings import checked_probability
from registry.queries.sets import check_support
from registry.thresholds import MIN_SIMILARITY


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
        return mass_on_shared(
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
    set_a, set_b, similarity, match = assign_sets(sides, overlap, min_similarity, conditioned)

    alone = [np.setdiff1d(np.arange(len(own.ids)), used) for own, used in ((a, set_a), (b, set_b))]
    none = [np.full(len(rows), -1) for rows in alone]
    result_a = [
        a.result[set_a],
        a.result[alone[0]],
        partner_results(sides, overlap, 1, b.layer[alone[1]], b.result[alone[1]]),
    ]
    result_b = [
        b.result[set_b],
        partner_results(sides, overlap, 0, a.layer[alone[0]], a.result[alone[0]]),
        b.result[alone[1]],
    ]
    # A locus at which neither has a set is an answer too.
    for index, own, other in ((0, result_a, result_b), (1, result_b, result_a)):
        side = sides[index].side
        quiet = np.setdiff1d(np.arange(len(side.ids)), np.concatenate(own))
        own.append(quiet)
        other.append(partner_results(sides, overlap, index, pip_layers(side, quiet), quiet))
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
