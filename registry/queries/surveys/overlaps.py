"""The rows of `overlaps`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from registry.arrays import booleans, column, floats, integers, nullable, with_columns
from registry.joins import (
    aggregated,
    first_per,
    join,
    looked_up,
    ordered,
    stacked,
    suffixed,
    swapped,
)
from registry.maths.colocalisation import ColocPriors, hypotheses
from registry.maths.odds import ratio
from registry.notes import note
from registry.queries.comparing.compare import p_same_of
from registry.queries.comparing.samples import Samples
from registry.queries.scope import Scope
from registry.queries.sets import check_support
from registry.queries.surveys.overlap_sums import overlapping_pairs
from registry.queries.surveys.stored_sets import StoredSets
from registry.queries.variant_matching import Keying
from registry.store.expressions import among
from registry.store.schema import result
from registry.store.versions import Version
from registry.thresholds import MIN_SHARED_FRACTION

field = pc.field


def overlap_rows(
    scope: Scope, named: Sequence[Version], level: float, priors: ColocPriors, prior_same: float
) -> pa.Table:
    """The pairs that involve the `named` versions, which are side a; or all if none is named."""
    ours = {version.analysis_id for version in named}
    versions = [*named, *(v for v in scope.versions() if v.analysis_id not in ours)]
    search = _Search(scope, versions, len(named), level)
    check_support(scope.database, search.seeds, None, refuse=bool(named))
    builds = sorted({version.labels["build"] for version in versions} - {None}) or [None]
    pairs = stacked(search.pairs_on(build, build == builds[0]) for build in builds)
    rows = _described(_with_shared_samples(scope, versions, pairs), priors, prior_same)

    low = rows.filter(
        (field("shared_fraction_a") < MIN_SHARED_FRACTION)
        | (field("shared_fraction_b") < MIN_SHARED_FRACTION)
    )
    if len(low):
        note(
            "little_shared_mass",
            f"In {len(low):,} pair(s), first at {low['locus_a'][0]}, a signal has under half its "
            "mass on variants that the other analysed: see shared_fraction.",
            *sorted(
                {name for side in "ab" for name in low[f"analysis_{side}"].unique().to_pylist()}
            ),
        )
    return rows


@dataclass(frozen=True)
class _Search:
    scope: Scope
    versions: list[Version]
    named: int  # how many of them, at the start
    level: float

    @cached_property
    def seeds(self) -> pa.Table:
        """The results of which one must be in each pair."""
        versions = self.versions[: self.named or None]
        return self._of_trait(replace(self.scope, trait=()).results(versions))

    def pairs_on(self, build: str | None, first: bool) -> pa.Table:
        """`overlapping_pairs` on one build, with the columns of each side's set and result.

        Analyses with no build can meet those of any, and meet each other with the `first`.
        """
        partners, seeds, results = self._sets_on(build)
        stretches = [
            (overlapping_pairs(part, seeds), part.sets) for part in partners.in_stretches()
        ]
        pairs, sets = (stacked(tables) for tables in zip(*stretches, strict=True))
        # A signal counts once, unless the user asked for the very window that repeats it.
        sets = sets if self.scope.locus else sets.filter(~field("repeat"))
        owners = results.rename_columns({"id": "result"}).select(
            [
                "result",
                "version_row",
                "analysis",
                "ancestry",
                "locus",
                "trait",
                "members_only",
                "listed",
            ]
        )
        versions = {
            "version_row": np.arange(len(self.versions)),
            "analysis_id": pa.array([v.analysis_id for v in self.versions], pa.int64()),
            "built": pa.array([v.labels["build"] is not None for v in self.versions], pa.bool_()),
        }
        # A set is here once for each version that holds it.
        sets = join(sets, looked_up(owners, pa.table(versions), "version_row"), "result")
        keys = ("set", "version_row", "analysis_id", "built", "trait")
        pairs = join(
            join(pairs, suffixed(sets, "a", *keys), "set_a"), suffixed(sets, "b", *keys), "set_b"
        )
        # Overlapping windows of one analysis and trait hold one signal twice, which is no pair.
        keep = (field("analysis_id_a") != field("analysis_id_b")) | (
            field("trait_a") != field("trait_b")
        )
        pairs = pairs.filter(keep if first else keep & (field("built_a") | field("built_b")))

        turned = field("version_row_b") < field("version_row_a")
        pairs = stacked([pairs.filter(~turned), swapped(pairs.filter(turned))])
        pairs = ordered(pairs, "version_row_a", "set_a", "version_row_b", "set_b")
        for side in "ab":
            pairs = looked_up(pairs, suffixed(sets, side), f"set_{side}", f"version_row_{side}")
        return pairs

    def _sets_on(self, build: str | None) -> tuple[StoredSets, StoredSets | None, pa.Table]:
        """The sets that may be in a pair, the seeds' if these are fewer, and all their results."""
        scope = self.scope
        present = [row for row, v in enumerate(self.versions) if v.labels["build"] in (build, None)]

        def in_play(results: pa.Table) -> pa.Table:
            on_build = pc.is_in(results["version_row"], pa.array(present, pa.int64()))
            return self._of_trait(results.filter(on_build))

        seeds = in_play(self.seeds)
        if not self.named and not scope.locus:
            uploads = (
                None if scope.trait else among(result.c.upload_id, integers(seeds["upload_id"]))
            )
            return (
                StoredSets.of(Keying.of(scope, seeds, build), seeds, self.level, uploads),
                None,
                seeds,
            )
        unusual = sa.or_(result.c.has_weak_ids, result.c.has_both_orders)
        odd = in_play(scope.all_results(self.versions, unusual))
        keying = Keying.of(scope, pa.concat_tables([seeds, odd]), build, against_all=True)
        of_seeds = StoredSets.of(keying, seeds, self.level)
        reachable = result.c.id.in_(of_seeds.reachable_results())
        results = pa.concat_tables([seeds, in_play(scope.all_results(self.versions, reachable))])
        results = first_per(results, ["version_row", "id"])
        return StoredSets.of(keying, results, self.level), of_seeds, results

    def _of_trait(self, results: pa.Table) -> pa.Table:
        """As in `compare`, a trait narrows whichever side has it: the named, or their partners."""
        if not self.scope.trait:
            return results
        is_named = integers(results["version_row"]) < self.named
        return results.filter(
            self.scope.has_trait(results) | ~np.where(is_named, *self._have_trait)
        )

    @cached_property
    def _have_trait(self) -> tuple[bool, bool]:
        """Whether the named have the trait anywhere, and whether the others do."""
        scope, traits = self.scope, [trait.lower() for trait in self.scope.trait]
        possible = sa.or_(result.c.trait.is_(None), sa.func.lower(result.c.trait).in_(traits))
        results = scope.all_results(self.versions, possible)
        rows = integers(results["version_row"])[scope.has_trait(results)]
        if not len(rows):
            raise scope.unknown_trait(scope.all_results(self.versions)["trait"])
        return rows.min() < self.named, rows.max() >= self.named


def _with_shared_samples(scope: Scope, versions: Sequence[Version], pairs: pa.Table) -> pa.Table:
    met = aggregated(pairs, ["version_row_a", "version_row_b"])
    met = met.filter(field("version_row_a") != field("version_row_b"))
    couples = [(versions[a], versions[b]) for a, b in zip(*met.to_pydict().values(), strict=True)]
    samples = Samples(
        scope.database, list({v.id: v for couple in couples for v in couple}.values())
    )
    samples.note_dependence(couples)
    shared = pa.array([bool(samples.why_shared(a, b)) or None for a, b in couples], pa.bool_())
    return looked_up(pairs, with_columns(met, shared_samples=shared), *met.column_names)


def _described(pairs: pa.Table, priors: ColocPriors, prior_same: float) -> pa.Table:
    def of_both(*names: str) -> dict[str, pa.ChunkedArray]:
        return {f"{name}_{side}": pairs[f"{name}_{side}"] for name in names for side in "ab"}

    # What a list of set members leaves out, it may have analysed.
    lists_some = {side: booleans(pairs[f"members_only_{side}"]) for side in "ab"}
    masses = {
        side: np.where(lists_some[other], np.nan, floats(pairs[f"shared_mass_{side}"]))
        for side, other in ("ab", "ba")
    }
    independent = ~booleans(pairs["shared_samples"])
    known = independent & ~lists_some["a"] & ~lists_some["b"]
    proper = independent & booleans(pairs["proper_bf_a"]) & booleans(pairs["proper_bf_b"])
    log_a, log_b, log_both = (floats(column(pairs, f"log_{name}")) for name in ("a", "b", "both"))
    posteriors = hypotheses(log_a, log_b, np.where(proper, log_both, np.nan), priors)
    fractions = {side: ratio(masses[side], floats(pairs[f"mass_{side}"])) for side in "ab"}
    probabilities = {
        "similarity": floats(pairs["similarity"]),
        "clpp": floats(pairs["clpp"]),
        "p_same": np.where(known, p_same_of(pairs, prior_same), np.nan),
        **{f"h{number}": values for number, values in enumerate(posteriors)},
        **{f"shared_mass_{side}": masses[side] for side in "ab"},
        **{f"shared_fraction_{side}": fractions[side] for side in "ab"},
    }
    return pa.table(
        {
            **of_both("analysis", "locus", "trait", "signal"),
            "n_shared": pairs["n_shared"],
            **{name: nullable(np.minimum(values, 1)) for name, values in probabilities.items()},
            **of_both("size", "lead", "target", "flags", "ancestry"),
            "shared_samples": pairs["shared_samples"],
        }
    )
