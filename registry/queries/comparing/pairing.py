"""Two analyses side by side: which of their results can meet, and how they differ."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from registry.arrays import Booleans, Integers, booleans, integers, with_columns, words_where
from registry.errors import RegistryError
from registry.joins import aggregated, looked_up, suffixed
from registry.model.identity import MAX_POSITION
from registry.phrases import option
from registry.queries.scope import Region, Scope, Span
from registry.queries.variant_matching import Keying
from registry.store.database import Database
from registry.store.expressions import Expression, among
from registry.store.schema import result
from registry.store.versions import Version

# With more results than this at a locus, reading all is quicker than describing their partners.
_MOST_SEEDS = 50


@dataclass(frozen=True)
class Side:
    """One analysis in a comparison.

    `results` are rows of `Scope.results`, sorted by id. Those that the user asked for are `wanted`,
    and the others are there because they may meet one.
    """

    version: Version
    results: pa.Table
    several_traits: bool  # in the whole version, whatever the filters leave

    @property
    def name(self) -> str:
        return self.version.name

    @cached_property
    def ids(self) -> Integers:
        return integers(self.results["id"])

    def described(self, side: str, *names: str) -> pa.Table:
        """`result_a` and these columns of the results, with the suffix `side`."""
        return suffixed(self.results.rename_columns({"id": "result"}), side, "result", *names)

    def only(self, ids: pa.ChunkedArray) -> "Side":
        return replace(self, results=self.results.filter(pc.is_in(self.results["id"], ids)))

    def may_omit(self, result_ids: pa.ChunkedArray) -> Booleans:
        """Whether it may have analysed a variant in these results without listing it.
        Where it has no result, that holds if it lists only set members everywhere."""
        here = self.results["members_only"].take(pc.index_in(result_ids, self.results["id"]))
        return booleans(here.fill_null(bool(pc.all(self.results["members_only"]).as_py())))


@dataclass(frozen=True)
class Pair:
    database: Database
    a: Side
    b: Side
    keying: Keying
    narrowed: bool  # to some loci or traits
    region: Region | None

    @classmethod
    def of(cls, scope: Scope, a: Version, b: Version) -> "Pair":
        common_build([a, b])
        side_a, side_b = sides_of(scope, [a, b])
        return cls.between(scope, side_a, side_b, scope.region([a, b]))

    @classmethod
    def between(cls, scope: Scope, a: Side, b: Side, region: Region | None = None) -> "Pair":
        results = pa.concat_tables([a.results, b.results])
        build = common_build([a.version, b.version])
        keying = Keying.of(scope, results, build, a.several_traits and b.several_traits)
        return cls(scope.database, a, b, keying, bool(scope.locus or scope.trait), region)

    @property
    def swapped(self) -> "Pair":
        return replace(self, a=self.b, b=self.a)

    @property
    def match_on(self) -> tuple[str, ...]:
        """What must agree, besides the variant, for two results to meet."""
        return ("trait",) if self.keying.by_trait else ()

    def with_results(self, rows: pa.Table, *names: str) -> pa.Table:
        """Rows that have a `result_a` and a `result_b`, with these columns of each."""
        rows = looked_up(rows, self.a.described("a", *names), "result_a")
        return looked_up(rows, self.b.described("b", *names), "result_b")

    def is_wanted(self, rows: pa.Table) -> Booleans:
        found = self.with_results(rows.select(["result_a", "result_b"]), "wanted")
        return booleans(found["wanted_a"]) | booleans(found["wanted_b"])

    def places(self, rows: pa.Table) -> dict[str, pa.ChunkedArray]:
        """The columns that say where each row is, and of which analyses."""
        found = self.with_results(rows.select(["result_a", "result_b"]), "locus", "own_trait")
        return {
            "locus": pc.coalesce(found["locus_a"], found["locus_b"]),
            "trait": pc.coalesce(found["own_trait_a"], found["own_trait_b"]),
            "locus_a": found["locus_a"],
            "locus_b": found["locus_b"],
            "analysis_a": pa.repeat(self.a.name, len(rows)),
            "analysis_b": pa.repeat(self.b.name, len(rows)),
            "trait_a": found["own_trait_a"],
            "trait_b": found["own_trait_b"],
            "result_a": found["result_a"],
            "result_b": found["result_b"],
        }

    def meetings(self, ids_a: Integers, ids_b: Integers) -> pa.Table:
        """`result_a result_b candidates_shared`, for those of these results that share any."""
        a, b = (self.keying.candidates(ids).subquery() for ids in (ids_a, ids_b))
        results = (a.c.result_id.label("result_a"), b.c.result_id.label("result_b"))
        return self.database.table(
            sa.select(*results, sa.func.count().label("candidates_shared"))
            .join_from(a, b, self.keying.same_variant(a, b))
            .group_by(a.c.result_id, b.c.result_id)
        )

    def differs(self, rows: pa.Table, same_pips: Booleans | None = None) -> pa.Array:
        """What is known to differ between each row's two results.

        Rows with linked IDs need `candidates_shared`. In the rows of `same_pips`, the PIPs that
        are shown have one definition, whatever the tools' own are.
        """
        compared = ("trait", "prior", "within_count", "candidates", "candidate_digest")
        found = self.with_results(rows, *compared, "pip_definition", "listed", "members_only")

        def results_differ(name: str) -> Booleans:
            return booleans(pc.not_equal(found[f"{name}_a"], found[f"{name}_b"]))

        def labels_differ(name: str) -> Booleans:
            a, b = self.a.version.labels[name], self.b.version.labels[name]
            unlike = a and b and set(a.casefold().split(",")) != set(b.casefold().split(","))
            return np.full(len(rows), bool(unlike))

        both_whole = booleans(pc.invert(pc.or_(found["members_only_a"], found["members_only_b"])))
        other_variants = (
            integers(found["candidates_shared"], 0) != integers(found["listed_a"])
            if "candidates_shared" in rows.column_names
            else results_differ("candidate_digest")
        )
        paired = booleans(pc.and_(found["result_a"].is_valid(), found["result_b"].is_valid()))
        within = (found[f"within_count_{side}"].fill_null("") for side in "ab")
        unlike_pips = results_differ("pip_definition")
        return words_where(
            {
                **{name: labels_differ(name) for name in ("ancestry", "method", "model")},
                "trait": results_differ("trait"),
                "prior": results_differ("prior") | (paired & booleans(pc.not_equal(*within))),
                "candidates": results_differ("candidates") | (both_whole & other_variants),
                "pip_definition": unlike_pips if same_pips is None else unlike_pips & ~same_pips,
            }
        )


def sides_of(scope: Scope, versions: Sequence[Version]) -> list[Side]:
    """The results of each version that the filters by locus and trait leave to be compared."""
    near = _near_locus(scope, versions)
    sides = [
        Side(version, near.filter(pc.equal(near["version_row"], row)), several)
        for row, (version, several) in enumerate(
            zip(versions, _hold_several_traits(scope.database, versions), strict=True)
        )
    ]
    if not scope.trait:
        return sides
    if not scope.has_trait(near).any():
        raise scope.unknown_trait(near["trait"])
    # An analysis without the trait stays whole, unless analyses are meeting trait by trait.
    by_trait = sum(side.several_traits for side in sides) > 1
    return [
        replace(side, results=side.results.filter(chosen))
        if (chosen := scope.has_trait(side.results)).any() or (side.several_traits and by_trait)
        else side
        for side in sides
    ]


def common_build(versions: Sequence[Version]) -> str | None:
    builds = {one.labels["build"]: one.name for one in versions if one.labels["build"]}
    if len(builds) > 1:
        which = " and ".join(f"{name} is on {build}" for build, name in builds.items())
        raise RegistryError(
            f"{which}, and different builds are never compared. "
            f"Import one again with {option('chain')} to lift it to the other's."
        )
    return next(iter(builds), None)


def _hold_several_traits(database: Database, versions: Sequence[Version]) -> list[bool]:
    trait, upload = result.c.trait, result.c.upload_id
    query = sa.select(upload, sa.func.min(trait).label("first"), sa.func.max(trait).label("last"))
    query = query.where(among(upload, (u for v in versions for u in v.uploads)), trait.is_not(None))
    bounds = {row.pop("upload_id"): row.values() for row in database.rows(query.group_by(upload))}
    return [len({t for u in v.uploads for t in bounds.get(u, ())}) > 1 for v in versions]


def _near_locus(scope: Scope, versions: Sequence[Version]) -> pa.Table:
    """The results, with `wanted`. Given a locus: those there, and any that could meet them."""
    at_locus = scope.at_locus(versions)
    if at_locus is None:
        everything = scope.all_results(versions)
        return with_columns(everything, wanted=pa.repeat(True, len(everything)))
    near = seeds = scope.all_results(versions, at_locus)
    # Twice, so that a wide window's signals can find their partners in a neighbouring locus.
    for _ in range(2):
        before, near = near, scope.all_results(versions, _could_meet(near))
        if len(near) == len(before):
            break
    return with_columns(near, wanted=pc.is_in(near["id"], seeds["id"]))


def _could_meet(results: pa.Table) -> Expression:
    windows = aggregated(results, ["locus", "chrom", "start_pos", "end_pos"])
    if len(windows) > _MOST_SEEDS or windows["chrom"].null_count:
        return sa.true()
    nearby = [
        Span(row["chrom"], row["start_pos"] or 0, row["end_pos"] or MAX_POSITION).meets_result()
        for row in windows.to_pylist()
    ]
    same_name = result.c.locus.in_(windows["locus"].to_pylist())
    return sa.or_(result.c.start_pos.is_(None), same_name, *nearby) if nearby else sa.false()
