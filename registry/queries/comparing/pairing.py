"""Two analyses side by side: which of their results can meet, and how they differ."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from registry.arrays import (
    Booleans,
    Integers,
    booleans,
    factorise,
    integers,
    is_among,
    offsets_of,
    take_known,
    words_where,
)
from registry.errors import RegistryError
from registry.model.identity import Kind, strand_flipped
from registry.notes import note
from registry.queries.scope import Region, Scope, Span
from registry.queries.variant_matching import Keying, find_pairs
from registry.store.database import Database
from registry.store.expressions import Expression, among, of_results
from registry.store.schema import candidate, result
from registry.store.versions import Version

_KIND_NAMES = {Kind.RSID: "rsIDs", Kind.POSITION: "bare positions", Kind.TEXT: "IDs of its own"}
# More results than this at --locus, and reading all is quicker than describing their partners.
_MOST_SEEDS = 50


@dataclass(frozen=True)
class Side:
    version: Version
    results: pa.Table  # sorted by id
    wanted: Booleans  # those at --locus; the others are here because they may meet one
    several_traits: bool = False  # in the whole version, whatever --trait leaves

    @cached_property
    def ids(self) -> Integers:
        return integers(self.results["id"])

    def rows(self, result_ids: Integers) -> Integers:
        return np.searchsorted(self.ids, result_ids)

    def at(self, name: str, rows: Integers) -> pa.ChunkedArray:
        """A column of the results; null for a row of -1."""
        return take_known(self.results[name], rows)

    @cached_property
    def lists_members_only(self) -> bool:
        """If so, it may have analysed a variant anywhere without saying so."""
        return bool(pc.all(self.results["members_only"]).as_py())

    def is_wanted(self, rows: Integers) -> Booleans:
        return np.append(self.wanted, False)[rows]


@dataclass(frozen=True)
class Pair:
    database: Database
    a: Side
    b: Side
    keying: Keying
    narrowed: bool  # by --locus or --trait
    region: Region | None

    @classmethod
    def of(cls, scope: Scope, a: Version, b: Version) -> "Pair":
        common_build([a, b])
        side_a, side_b = sides_of(scope, [a, b])
        return cls.between(scope, side_a, side_b, scope.region([a, b]))

    @classmethod
    def between(cls, scope: Scope, a: Side, b: Side, region: Region | None = None) -> "Pair":
        results, build = (
            pa.concat_tables([a.results, b.results]),
            common_build([a.version, b.version]),
        )
        keying = Keying.of(scope, results, build, a.several_traits and b.several_traits)
        narrowed = bool(scope.locus or scope.trait)
        return cls(scope.database, a, b, keying, narrowed, region)

    def trait_groups(self) -> tuple[Integers, Integers]:
        """For each side's results, a number that is equal where their variants may match."""
        traits = pa.concat_tables([self.a.results, self.b.results])["trait"]
        groups = factorise(traits)[0] * self.keying.by_trait
        return groups[: len(self.a.ids)], groups[len(self.a.ids) :]

    def shared_counts(
        self, ids_a: Integers, ids_b: Integers
    ) -> tuple[Integers, Integers, Integers]:
        """The rows of those of these results that share variants, and how many they share."""
        a, b = (self.keying.candidates(ids).subquery() for ids in (ids_a, ids_b))
        query = (
            sa.select(
                a.c.result_id.label("a"), b.c.result_id.label("b"), sa.func.count().label("shared")
            )
            .join_from(a, b, self.keying.same_variant(a, b))
            .group_by(a.c.result_id, b.c.result_id)
            .order_by(a.c.result_id, b.c.result_id)
        )
        found = self.database.table(query)
        return (
            self.a.rows(integers(found["a"])),
            self.b.rows(integers(found["b"])),
            integers(found["shared"]),
        )

    def shared_for(self, rows_a: Integers, rows_b: Integers) -> Integers:
        """How many variants each of these pairs of results shares."""
        a, b, shared = self.shared_counts(
            self.a.ids[rows_a[rows_a >= 0]], self.b.ids[rows_b[rows_b >= 0]]
        )
        return np.append(shared, 0)[find_pairs((rows_a, rows_b), (a, b))]

    def differs(self, rows_a: Integers, rows_b: Integers, shared: Integers | None) -> pa.Array:
        """What is known to differ between these results. Linked IDs need the `shared` counts."""
        a, b = self.a, self.b

        def results_differ(name: str) -> Booleans:
            return booleans(pc.not_equal(a.at(name, rows_a), b.at(name, rows_b)))

        def labels_differ(name: str) -> Booleans:
            values = [
                frozenset(str(side.version.labels[name]).casefold().split(",")) for side in (a, b)
            ]
            known = a.version.labels[name] and b.version.labels[name]
            return np.full(len(rows_a), bool(known) and values[0] != values[1])

        whole = booleans(
            pc.invert(pc.or_(a.at("members_only", rows_a), b.at("members_only", rows_b)))
        )
        unlike = (
            results_differ("candidate_digest")
            if shared is None
            else shared != integers(a.at("listed", rows_a))
        )
        within = (
            pc.fill_null(side.at("within_count", rows), "")
            for side, rows in ((a, rows_a), (b, rows_b))
        )
        paired = (rows_a >= 0) & (rows_b >= 0)
        return words_where(
            {
                **{name: labels_differ(name) for name in ("ancestry", "method", "model")},
                "trait": results_differ("trait"),
                "prior": results_differ("prior") | (paired & booleans(pc.not_equal(*within))),
                "candidates": results_differ("candidates") | (whole & unlike),
                "pip_definition": results_differ("pip_definition"),
            }
        )

    def warn_of_shared_samples(self) -> None:
        a, b = self.a.version, self.b.version
        if reason := shared_samples(a, b):
            note("doubt", f"{reason}, so their agreement is not independent evidence.")
            return
        for joint, part in ((a, b), (b, a)):
            alike = all(joint.labels[name] == part.labels[name] for name in ("study", "trait"))
            if is_joint_over(joint, part) and alike and not joint.labels["includes"]:
                note(
                    "doubt",
                    f"{joint.name} is a joint fit, so it is not independent of any analysis whose "
                    "samples it includes. Record those with `registry relabel --includes`.",
                )

    def warn_of_strand_flips(self, keys_a: Integers, keys_b: Integers, names_a: pa.Array) -> None:
        """Given variants that only one side has."""
        flipped = is_among(strand_flipped(keys_a), keys_b)
        if flipped.any():
            note(
                "doubt",
                f"{len(np.unique(keys_a[flipped])):,} SNV(s) of {self.a.version.name}, such as "
                f"{names_a[int(flipped.argmax())]}, are in {self.b.version.name} with "
                "complementary alleles. That may be a strand flip; they are not matched.",
            )

    def nothing_in_common(self) -> RegistryError:
        return RegistryError(
            f"{self.a.version.name} and {self.b.version.name} have no variant in common. "
            + self._likely_cause()
        )

    def _likely_cause(self) -> str:
        a, b = self.a, self.b
        kind_a, kind_b = (self._usual_kind(side) for side in (a, b))
        if kind_a != kind_b:
            uses = (
                f"{s.version.name} uses {_KIND_NAMES.get(k, 'coordinates')}"
                for s, k in ((a, kind_a), (b, kind_b))
            )
            return (
                f"{' and '.join(uses)}, and nothing stored links them. "
                "Import again with --variants FILE to give the IDs coordinates."
            )

        def disjoint(name: str) -> bool:
            return not pc.any(pc.is_in(a.results[name], b.results[name])).as_py()

        if kind_a == Kind.TEXT and disjoint("locus"):
            return (
                "IDs that are neither rsIDs nor coordinates match only within one locus name, and "
                f"theirs differ ({a.results['locus'][0]}, {b.results['locus'][0]}). "
                "Import them with the same --locus."
            )
        if self.keying.by_trait and disjoint("trait"):
            return "Both hold several traits, and they share none."
        if kind_a in (Kind.TEXT, Kind.RSID) or disjoint("chrom"):
            return "They seem to cover different regions; `registry loci` shows them."
        return (
            "They may cover different regions or strands, or one may carry the wrong --build; "
            "--chain lifts between builds."
        )

    def _usual_kind(self, side: Side) -> Kind:
        query = sa.select(candidate.c.kind).where(of_results(candidate, side.ids[:20]))
        kinds = integers(self.database.table(query)["kind"])
        usual = Kind(int(np.bincount(kinds, minlength=1).argmax()))
        return Kind.FULL if usual == Kind.UNORDERED_INDEL else usual


def sides_of(scope: Scope, versions: list[Version]) -> list[Side]:
    """The results of each version that --locus and --trait leave to be compared."""
    found = _near_locus(scope, versions)
    several = _hold_several_traits(scope.database, versions)
    if scope.trait:
        chosen = [scope.has_trait(results) for results in found]
        if not any(rows.any() for rows in chosen):
            raise scope.unknown_trait(pa.concat_tables(found)["trait"])
        found = [
            results.filter(rows) if rows.any() or (own and sum(several) > 1) else results
            for results, rows, own in zip(found, chosen, several, strict=True)
        ]
    return [
        Side(version, results, booleans(results["wanted"]), own)
        for version, results, own in zip(versions, found, several, strict=True)
    ]


def common_build(versions: list[Version]) -> str | None:
    builds = {one.labels["build"]: one.name for one in versions if one.labels["build"]}
    if len(builds) > 1:
        which = " and ".join(f"{name} is on {build}" for build, name in builds.items())
        raise RegistryError(
            f"{which}, and different builds are never compared. "
            "Import one again with --chain FILE to lift it to the other's."
        )
    return next(iter(builds), None)


def is_joint_over(one: Version, other: Version) -> bool:
    own, others = (set((v.labels["ancestry"] or "").split(",")) for v in (one, other))
    return others < own


def shared_samples(a: Version, b: Version) -> str | None:
    """Why two versions are known to rest on the same samples, if they are."""
    included = [set(filter(None, (one.labels["includes"] or "").split(","))) for one in (a, b)]
    for one, other, own in ((a, b, included[0]), (b, a, included[1])):
        if other.analysis in own:
            return f"{one.name} includes the samples of {other.name}"
        if one.parent_id == other.id:
            return f"{one.name} is derived from {other.name}"
    if included[0] & included[1] or (a.parent_id and a.parent_id == b.parent_id):
        return f"{a.name} and {b.name} share samples"
    return None


def _hold_several_traits(database: Database, versions: list[Version]) -> list[bool]:
    trait, upload = result.c.trait, result.c.upload_id
    query = sa.select(upload, sa.func.min(trait).label("first"), sa.func.max(trait).label("last"))
    own = among(upload, (u for one in versions for u in one.uploads))
    query = query.where(own, trait.is_not(None))
    bounds = {row.pop("upload_id"): row.values() for row in database.rows(query.group_by(upload))}
    return [len({t for u in one.uploads for t in bounds.get(u, ())}) > 1 for one in versions]


def _near_locus(scope: Scope, versions: list[Version]) -> list[pa.Table]:
    """Each side's results, with `wanted`. At --locus: those there and any that could meet them."""
    at_locus = scope.at_locus(versions)
    if at_locus is None:
        near = scope.all_results(versions)
        near = near.append_column("wanted", pa.repeat(True, len(near)))
    else:
        near = seeds = scope.all_results(versions, at_locus)
        # Twice, so that a wide window's signals can find their partners in a neighbouring locus.
        for _ in range(2):
            before, near = near, scope.all_results(versions, _could_meet(near))
            if len(near) == len(before):
                break
        near = near.append_column("wanted", pc.is_in(near["id"], seeds["id"]))
    starts = offsets_of(integers(near["version_row"]), len(versions))
    return [near[start:end] for start, end in pairwise(starts)]


def _could_meet(results: pa.Table) -> Expression:
    places = results.select(["locus", "chrom", "start_pos", "end_pos"])
    places = places.take(factorise(*places.columns)[1]).to_pylist()
    if len(places) > _MOST_SEEDS or any(not place["chrom"] for place in places):
        return sa.true()
    nearby = [
        Span(p["chrom"], p["start_pos"] or 0, p["end_pos"] or 2**31 - 1).meets_result()
        for p in places
    ]
    same_name = result.c.locus.in_([place["locus"] for place in places])
    return sa.or_(result.c.start_pos.is_(None), same_name, *nearby) if places else sa.false()
