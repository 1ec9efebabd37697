"""`compare`."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from registry import progress
from registry.arrays import (
    Booleans,
    Floats,
    Integers,
    first_known,
    floats,
    follow,
    groups_of,
    integers,
    listed,
    nullable,
    offsets_of,
    rows_in,
    take_known,
)
from registry.errors import RegistryError
from registry.maths.credible_sets import Sets, set_flags
from registry.maths.odds import ratio
from registry.model.choices import Names
from registry.notes import note
from registry.queries.comparing.conditioning import conditioned_sets
from registry.queries.comparing.pairing import Pair, shared_samples
from registry.queries.comparing.shared_sums import pip_layers
from registry.queries.comparing.signal_pairs import SignalPairs, pair_signals
from registry.queries.finding_sets import SetRequest
from registry.queries.scope import Scope, flattened
from registry.queries.variant_matching import Keys, matching_rows
from registry.thresholds import DEFAULT_LEVEL, MIN_SHARED_MASS, MIN_SIMILARITY


@dataclass(frozen=True)
class Shown:
    """One side's set on each row; -1 where it has none."""

    found: Sets
    rows: Integers

    def at(self, name: str) -> pa.ChunkedArray:
        return take_known(self.found.sets[name], self.rows)

    def usable_size(self) -> Floats:
        return np.where(floats(self.at("usable")) == 1, floats(self.at("size")), np.nan)

    def members(self) -> tuple[pa.Table, Integers]:
        """The members of each row's set, and their rows."""
        offsets = self.found.offsets
        members, spans = rows_in(follow(offsets[:-1], self.rows), follow(offsets[1:], self.rows))
        return self.found.members.select(["variant", "variant_key", "orientation"]).take(
            members
        ), groups_of(spans)


def compare(
    scope: Scope,
    a: str,
    *others: Names,
    level: float = DEFAULT_LEVEL,
    target: str | None = None,
    min_similarity: float = MIN_SIMILARITY,
    shared_candidates: bool = False,
    include_ties: bool = False,
    all_signals: bool = False,
) -> pa.Table:
    """The credible sets of `a` against those of each other analysis, a row per signal.

    Signals are paired by their variants, never by their numbers. `size_ratio` is size_a / size_b;
    `size_ratio_shared` is the same among the candidates that both considered.
    """
    if not flattened(others):
        raise RegistryError("Name at least two analyses to compare.")
    request = SetRequest(level, target, include_ties, all_signals)
    named = {one.name: one for one in scope.named(a, *others)}
    first, rest = (
        named[a],
        scope.filtered([named[name] for name in dict.fromkeys(flattened(others))]),
    )
    tables = []
    for done, other in enumerate(rest):
        progress.report("Comparing", done, len(rest))
        pair = Pair.of(scope, first, other)
        pairs = pair_signals(pair, request, min_similarity, shared_candidates)
        tables.append(comparison(pair, pairs, request, shared_candidates))
        pair.warn_of_shared_samples()
    return pa.concat_tables(tables)


def comparison(
    pair: Pair,
    pairs: SignalPairs,
    request: SetRequest,
    conditioned: bool,
    on_shared: list[Shown] | None = None,
) -> pa.Table:
    """The rows of `compare`, one for each row of `pairs`. Give `on_shared` if it is at hand."""
    sides, (rows_a, rows_b) = (pair.a, pair.b), pairs.results
    count = len(rows_a)
    whole = [Shown(pairs.sides[i].found, pairs.sets[i]) for i in (0, 1)]
    on_shared = on_shared or [sets_on_shared(pairs, i, request, conditioned) for i in (0, 1)]
    shown = on_shared if conditioned else whole
    shared = follow(
        pairs.overlap.shared, pairs.overlap.find(*map(pip_layers, sides, pairs.results))
    )
    shared = np.maximum(shared, 0)
    masses = [np.minimum(pairs.shared_mass(i), 1) for i in (0, 1)]
    _warn_of_dropped_mass(pair, pairs, masses)

    def both(name: str, values: list[pa.Array]) -> dict[str, pa.Array]:
        return dict(zip((f"{name}_a", f"{name}_b"), values, strict=True))

    def of_results(name: str) -> list[pa.Array]:
        return [side.at(name, rows) for side, rows in zip(sides, pairs.results, strict=True)]

    members, jaccard = _member_lists(pair, shown, count)
    partial = pc.or_(*of_results("members_only"))
    return pa.table(
        {
            "locus": first_known(*of_results("locus")),
            "trait": first_known(*(of_results("own_trait"))),
            **both("locus", of_results("locus")),
            **both("analysis", [pa.repeat(side.version.name, count) for side in sides]),
            **both("signal", [one.at("signal") for one in whole]),
            "match": pairs.match,
            "similarity": nullable(pairs.similarity),
            **both("target", [one.at("target") for one in whole]),
            **{
                label: values
                for name in ("size", "coverage", "lead")
                for label, values in both(name, [one.at(name) for one in shown]).items()
            },
            **members,
            "jaccard": nullable(jaccard),
            "size_ratio": nullable(ratio(*(one.usable_size() for one in shown))),
            "size_ratio_shared": nullable(ratio(*(one.usable_size() for one in on_shared))),
            **both("shared_mass", list(map(nullable, masses))),
            **both("candidates", of_results("candidates")),
            "candidates_shared": pc.if_else(partial, None, shared),
            "differs": pair.differs(rows_a, rows_b, shared),
            **both("flags", [take_known(set_flags(one.found.sets), one.rows) for one in shown]),
            **both("status", of_results("status")),
            "shared_samples": pa.repeat(
                pa.scalar(
                    True if shared_samples(pair.a.version, pair.b.version) else None, pa.bool_()
                ),
                count,
            ),
        }
    )


def sets_on_shared(pairs: SignalPairs, index: int, request: SetRequest, named: bool) -> Shown:
    rows, found = conditioned_sets(pairs, index, request, named)
    places = np.full(len(pairs.similarity), -1)
    places[rows] = np.arange(len(rows))
    return Shown(found, places)


def _member_lists(pair: Pair, shown: list[Shown], count: int) -> tuple[dict[str, pa.Array], Floats]:
    (members_a, row_a), (members_b, row_b) = (one.members() for one in shown)
    keys = pair.keying.resolved(integers(pa.concat_tables([members_a, members_b])["variant_key"]))
    keys_a, keys_b = keys[: len(row_a)], keys[len(row_a) :]
    left, right = matching_rows(
        Keys(row_a, keys_a, integers(members_a["orientation"])),
        Keys(row_b, keys_b, integers(members_b["orientation"])),
    )
    in_b, in_a = np.zeros(len(row_a), np.bool_), np.zeros(len(row_b), np.bool_)
    in_b[left], in_a[right] = True, True

    def lists(members: pa.Table, rows: Integers, chosen: Booleans) -> pa.Array:
        return listed(members["variant"].filter(chosen), offsets_of(rows[chosen], count))

    columns = {
        "shared": lists(members_a, row_a, in_b),
        "only_a": lists(members_a, row_a, ~in_b),
        "only_b": lists(members_b, row_b, ~in_a),
    }
    pair.warn_of_strand_flips(keys_a[~in_b], keys_b[~in_a], columns["only_a"].flatten())
    sizes = [floats(pc.list_value_length(names)) for names in columns.values()]
    paired = (shown[0].rows >= 0) & (shown[1].rows >= 0)
    return columns, np.where(paired, ratio(sizes[0], np.sum(sizes, axis=0)), np.nan)


def _warn_of_dropped_mass(pair: Pair, pairs: SignalPairs, masses: list[Floats]) -> None:
    for index, (own, other) in enumerate(((pair.a, pair.b), (pair.b, pair.a))):
        low = (masses[index] < MIN_SHARED_MASS) & (pairs.results[1 - index] >= 0)
        if low.any():
            note(
                "doubt",
                f"{low.sum():,} signal(s) of {own.version.name}, first at "
                f"{own.at('locus', pairs.results[index][low])[0]}, have under half their mass on "
                f"variants that {other.version.name} analysed: see shared_mass.",
            )
