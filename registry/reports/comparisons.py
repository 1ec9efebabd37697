"""All that the query services say of one pair of analyses."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from registry.arrays import Booleans, Integers, booleans
from registry.queries.comparing.compare import Shown, comparison, sets_on_shared
from registry.queries.comparing.pairing import Pair, Side, is_joint_over
from registry.queries.comparing.pip_shifts import pip_shifts
from registry.queries.comparing.shifts import ranked_shifts, shift_table
from registry.queries.comparing.signal_pairs import SignalPairs, pair_signals
from registry.queries.comparing.signal_shifts import signal_shifts
from registry.queries.finding_sets import SetRequest, supports
from registry.queries.surveys.pip_bins import pip_bins
from registry.queries.surveys.summary import changes
from registry.store.versions import Version
from registry.thresholds import DEFAULT_MIN_PIP, MIN_SIMILARITY

ResultRows = tuple[Integers, Integers]  # among the results of a and of b; -1 for none


@dataclass(frozen=True)
class ComparedSets:
    pairs: SignalPairs
    on_shared: list[Shown]
    rows: pa.Table  # of `compare`

    @cached_property
    def changes(self) -> dict[str, Any]:
        return changes(self.rows, of="a")

    @cached_property
    def both_analysed(self) -> Booleans:
        return np.asarray(np.minimum(*self.pairs.results) >= 0)

    @cached_property
    def counted(self) -> pa.Table:
        """The rows at loci of both, less unmatched sets that are unreached or impure."""
        kept = self.both_analysed
        for own, rows, others in zip(
            self.pairs.sides, self.pairs.sets, self.pairs.sets[::-1], strict=True
        ):
            usable = booleans(Shown(own.found, rows).at("usable"))
            kept = kept & (usable | (rows < 0) | (others >= 0))
        return self.rows.filter(kept)


@dataclass(frozen=True)
class Shifts:
    names: tuple[str, str]  # from, to
    quantity: str
    rows: pa.Table  # of `shifts`
    results: ResultRows

    @property
    def unlike_pips(self) -> bool:
        return any(
            "pip_definition" in own for own in self.rows["differs"].unique().drop_null().to_pylist()
        )


@dataclass(frozen=True)
class Comparison:
    """`sets` and `shifts` are None where one of the two has no credible sets, or no PIPs."""

    analyses: tuple[int, int]
    pair: Pair
    sets: ComparedSets | None
    shifts: Shifts | None

    @property
    def names(self) -> tuple[str, str]:
        return self.pair.a.version.name, self.pair.b.version.name

    @cached_property
    def bins(self) -> pa.Table | None:
        return pip_bins(self.pair) if has_pips(self.pair.a) and has_pips(self.pair.b) else None


def pairings(versions: Sequence[Version]) -> Iterator[tuple[int, int]]:
    """The first against each other, then each parent against what was derived from it."""
    yield from ((0, other) for other in range(1, len(versions)))
    for child, version in enumerate(versions[1:], 1):
        for parent, other in enumerate(versions[1:], 1):
            if version.parent_id == other.id:
                yield parent, child


def compare_pair(
    analyses: tuple[int, int], pair: Pair, request: SetRequest, conditioned: bool
) -> Comparison:
    sides, sets = (pair.a, pair.b), None
    insisted = request.target is not None or conditioned
    if insisted or all(has_sets(pair, side) for side in sides):
        pairs = pair_signals(pair, request, MIN_SIMILARITY, conditioned)
        on_shared = [sets_on_shared(pairs, side, request, conditioned) for side in (0, 1)]
        rows = comparison(pair, pairs, request, conditioned, on_shared)
        sets = ComparedSets(pairs, on_shared, rows)
    shifts = _shifts(pair, request, conditioned) if all(map(has_pips, sides)) else None
    if not (sets or shifts or pair.narrowed or len(pair.shared_counts(pair.a.ids, pair.b.ids)[0])):
        raise pair.nothing_in_common()
    pair.warn_of_shared_samples()
    return Comparison(analyses, pair, sets, shifts)


def has_sets(pair: Pair, side: Side) -> bool:
    return not len(side.ids) or bool(supports(pair.database, side.results, None).any())


def has_pips(side: Side) -> bool:
    return bool(side.results["pip_definition"].null_count < len(side.results))


def _shifts(pair: Pair, request: SetRequest, conditioned: bool) -> Shifts:
    """From a to b, unless a is the later step: a joint fit, or derived from b."""
    a, b = pair.a.version, pair.b.version
    step = -1 if is_joint_over(a, b) or a.parent_id == b.id else 1
    directed = pair if step == 1 else replace(pair, a=pair.b, b=pair.a)
    if conditioned:
        single = {a.labels["model"], b.labels["model"]} == {"single"}
        quantity = "pip_on_shared" if single else "signal_probability_on_shared"
        found = signal_shifts(directed, SetRequest(request.level), DEFAULT_MIN_PIP, None, True)
    else:
        quantity, found = "pip", pip_shifts(directed, request, DEFAULT_MIN_PIP, None)
    ranked = ranked_shifts(directed, found, quantity, DEFAULT_MIN_PIP)
    own_a, own_b = ranked[::step]
    return Shifts(
        (directed.a.version.name, directed.b.version.name),
        quantity,
        shift_table(directed, *ranked, quantity),
        (own_a.result, own_b.result),
    )
