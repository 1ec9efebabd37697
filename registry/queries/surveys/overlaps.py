"""`overlaps`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from registry.arrays import (
    Booleans,
    Integers,
    booleans,
    column,
    equal_pairs,
    factorise,
    first_known,
    floats,
    integers,
    nullable,
    only_where,
    order_of,
    places_in,
    sorted_by,
    taken,
    with_columns,
)
from registry.maths.colocalisation import ColocPriors, hypotheses
from registry.maths.credible_sets import set_flags
from registry.model.choices import Names
from registry.model.result_tables import SLOTS_PER_RESULT
from registry.notes import note
from registry.queries.comparing.pairing import shared_samples
from registry.queries.finding_sets import SetRequest
from registry.queries.scope import Scope, flattened
from registry.queries.sets import check_support
from registry.queries.surveys.overlap_sums import overlapping_pairs
from registry.queries.surveys.set_pool import SetPool
from registry.queries.variant_matching import Keying
from registry.store.expressions import among
from registry.store.schema import result
from registry.store.versions import Version
from registry.thresholds import COLOC_P_BOTH, COLOC_P_ONE, DEFAULT_LEVEL, MIN_SHARED_MASS

_PLACE = ("analysis", "ancestry", "locus", "trait", "version_row", "members_only")


def overlaps(
    scope: Scope,
    *analyses: Names,
    level: float = DEFAULT_LEVEL,
    p1: float = COLOC_P_ONE,
    p2: float = COLOC_P_ONE,
    p12: float = COLOC_P_BOTH,
) -> pa.Table:
    """Every pair of signals, from different analyses or traits, whose sets share a variant.

    With names, only pairs that involve those analyses, which are side a; --ancestry, --study and
    --method then choose their partners. `similarity` and `clpp` are sums of sqrt(a x b) and of
    a x b over all shared variants. `h0` to `h4` are coloc's posteriors, given only where both
    sides have proper Bayes factors and are not known to share samples.
    """
    level, priors = SetRequest(level).level, ColocPriors(p1, p2, p12)
    database = scope.database
    named = scope.named(*analyses) if flattened(analyses) else []
    taken = {one.analysis_id for one in named}
    others = [one for one in scope.versions() if one.analysis_id not in taken]
    search = _Search(scope, [*named, *others], len(named), level)
    check_support(database, search.seeds, None, refuse=bool(named))
    builds = sorted({one.labels["build"] for one in search.versions} - {None}) or [None]
    tables = [_described(search, priors, *search.on(build, build == builds[0])) for build in builds]
    found = pa.concat_tables(tables)
    low = np.fmin(floats(found["shared_mass_a"]), floats(found["shared_mass_b"])) < MIN_SHARED_MASS
    if low.any():
        note(
            "doubt",
            f"In {low.sum():,} pair(s), first at {found['locus_a'][int(low.argmax())]}, a signal "
            "has under half its mass on variants that the other analysed: see shared_mass.",
        )
    return found


@dataclass(frozen=True)
class _Search:
    scope: Scope
    versions: list[Version]
    named: int  # how many of them, at the start
    level: float

    @cached_property
    def seeds(self) -> pa.Table:
        """The results of which one must be in each pair."""
        own = self.versions[: self.named or None]
        return self._of_trait(replace(self.scope, trait=()).results(own))

    def on(self, build: str | None, first: bool) -> tuple[pa.Table, pa.Table, pa.Table]:
        """The pairs on one build and, row for row, the set and result on each side.

        Analyses with no build can meet those of any, and meet each other with the `first`.
        """
        builds = [one.labels["build"] for one in self.versions]
        built, present = (
            np.array([one in accepted for one in builds], np.bool_)
            for accepted in ([build], [build, None])
        )
        pool, seeds, results = self._pools(present, build)
        parts = [(overlapping_pairs(part, seeds), _heads(part)) for part in pool.in_portions()]
        pairs, heads = (
            pa.concat_tables(own, promote_options="permissive") for own in zip(*parts, strict=True)
        )
        rows, owners, turned = _oriented(pairs, results)
        version = integers(results["version_row"])[owners]
        analysis = np.array([one.analysis_id for one in self.versions], np.int64)[version]
        known = booleans(results["trait"].is_valid())[owners].all(axis=0)
        trait = factorise(results["trait"])[0][owners]
        # Overlapping windows of one analysis and trait hold one signal twice, which is no pair.
        keep = (analysis[0] != analysis[1]) | (known & (trait[0] != trait[1]))
        keep &= first | built[version].any(axis=0)
        heads = sorted_by(heads, "id")
        head = np.stack([places_in(pairs[f"set_{side}"], heads["id"])[rows] for side in "ab"])
        head = np.where(turned, head[::-1], head)
        order = order_of(version[0], head[0], version[1], head[1])
        order = order[keep[order]]
        pairs = pairs.take(rows[order])
        a, b = (
            _side(pairs, turned[order] != i, heads.take(head[i, order]), results, owners[i, order])
            for i in (0, 1)
        )
        return pairs, a, b

    def _pools(
        self, present: Booleans, build: str | None
    ) -> tuple[SetPool, SetPool | None, pa.Table]:
        """The sets that may be in a pair, the seeds' if these are fewer, and all their results."""
        scope = self.scope

        def in_play(results: pa.Table) -> pa.Table:
            rows = np.flatnonzero(present[integers(results["version_row"])])
            return self._of_trait(taken(results, rows))

        seeds = in_play(self.seeds)
        if not self.named and not scope.locus:
            keying = Keying.of(scope, seeds, build)
            uploads = among(result.c.upload_id, integers(seeds["upload_id"]))
            whole = None if scope.trait else uploads
            return SetPool(keying, _distinct(seeds), self.level, whole), None, seeds
        unusual = sa.or_(result.c.has_weak_ids, result.c.has_both_orders)
        odd = in_play(scope.all_results(self.versions, unusual))
        keying = Keying.of(scope, pa.concat_tables([seeds, odd]), build)
        own = SetPool(keying, _distinct(seeds), self.level)
        near = in_play(scope.all_results(self.versions, result.c.id.in_(own.reachable_results())))
        results = pa.concat_tables([seeds, near])
        results = results.take(factorise(results["version_row"], results["id"])[1])
        return SetPool(keying, _distinct(results), self.level), own, results

    def _of_trait(self, results: pa.Table) -> pa.Table:
        """As in `compare`, --trait narrows whichever side has it: the named, or their partners."""
        if not self.scope.trait:
            return results
        side = (integers(results["version_row"]) >= self.named).astype(np.int64)
        return results.filter(self.scope.has_trait(results) | ~self._sides_with_trait[side])

    @cached_property
    def _sides_with_trait(self) -> Booleans:
        scope, traits = self.scope, [trait.lower() for trait in self.scope.trait]
        possible = sa.or_(result.c.trait.is_(None), sa.func.lower(result.c.trait).in_(traits))
        results = scope.all_results(self.versions, possible)
        rows = integers(results["version_row"])[scope.has_trait(results)]
        if not len(rows):
            raise scope.unknown_trait(scope.all_results(self.versions)["trait"])
        return np.array([rows.min() < self.named, rows.max() >= self.named])


def _distinct(results: pa.Table) -> pa.Table:
    """Two versions of an analysis can hold one result."""
    return taken(results, np.unique(integers(results["id"]), return_index=True)[1])


def _oriented(pairs: pa.Table, results: pa.Table) -> tuple[Integers, Integers, Booleans]:
    """Rows of `pairs`, once for each version that holds them; the rows of their two results, the
    first version's first; and where that turns a pair."""
    ids, version = integers(results["id"]), integers(results["version_row"])
    rows, a = equal_pairs(integers(pairs["set_a"]) // SLOTS_PER_RESULT, ids)
    again, b = equal_pairs(integers(pairs["set_b"])[rows] // SLOTS_PER_RESULT, ids)
    turned = version[b] < version[a[again]]
    return rows[again], np.where(turned, [b, a[again]], [a[again], b]), turned


def _side(
    pairs: pa.Table, is_b: Booleans, heads: pa.Table, results: pa.Table, owners: Integers
) -> pa.Table:
    """One side's sets, with their results and their own sums."""

    def own(name: str) -> pa.Array:
        return pc.if_else(is_b, column(pairs, f"{name}_b"), column(pairs, f"{name}_a"))

    place = results.select(_PLACE).take(owners)
    return with_columns(
        heads,
        **dict(zip(_PLACE, place.columns, strict=True)),
        mass=first_known(own("mass_on_candidates"), own("mass")),
        log_sum=own("log"),
    )


def _heads(pool: SetPool) -> pa.Table:
    heads = with_columns(pool.sets, size=pool.sizes(), flags=set_flags(pool.sets))
    return heads.select(["id", "signal", "target", "size", "lead", "flags", "proper_bf"])


def _described(
    search: _Search, priors: ColocPriors, pairs: pa.Table, a: pa.Table, b: pa.Table
) -> pa.Table:
    def both(*names: str) -> dict[str, pa.ChunkedArray]:
        return {f"{name}_{key}": side[name] for name in names for key, side in (("a", a), ("b", b))}

    def mass(own: pa.Table, other: pa.Table) -> pa.Array:
        """Unknown where the other does not say which variants it analysed."""
        known = ~booleans(other["members_only"])
        return nullable(np.where(known, np.minimum(floats(own["mass"]), 1), np.nan))

    dependent = _share_samples(search.versions, a["version_row"], b["version_row"])
    proper = booleans(a["proper_bf"]) & booleans(b["proper_bf"]) & ~dependent
    log_both = np.where(proper, floats(column(pairs, "log_both")), np.nan)
    posteriors = hypotheses(floats(a["log_sum"]), floats(b["log_sum"]), log_both, priors)
    return pa.table(
        {
            **both("analysis", "locus", "trait", "signal"),
            "n_shared": pairs["n_shared"],
            **{
                name: nullable(np.minimum(floats(pairs[name]), 1))
                for name in ("similarity", "clpp")
            },
            **{f"h{number}": nullable(values) for number, values in enumerate(posteriors)},
            "shared_mass_a": mass(a, b),
            "shared_mass_b": mass(b, a),
            **both("size", "lead", "target", "flags", "ancestry"),
            "shared_samples": only_where(dependent, pa.array(dependent)),
        }
    )


def _share_samples(
    versions: Sequence[Version], rows_a: pa.ChunkedArray, rows_b: pa.ChunkedArray
) -> Booleans:
    which, first = factorise(rows_a, rows_b)
    met = zip(integers(rows_a)[first], integers(rows_b)[first], strict=True)
    known = [a != b and bool(shared_samples(versions[a], versions[b])) for a, b in met]
    return np.array(known, np.bool_)[which]
