"""What a report says, gathered once, and arranged by locus and by signal."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from registry import progress
from registry.arrays import Integers, booleans, follow, integers, with_columns
from registry.errors import NotFoundError, RegistryError
from registry.maths.credible_sets import Sets
from registry.model.choices import Names
from registry.queries.comparing.pairing import Pair, Side, common_build, sides_of
from registry.queries.finding_sets import SetRequest, find_sets
from registry.queries.posteriors.configurations import configurations
from registry.queries.posteriors.counts import counts
from registry.queries.scope import Scope, flattened
from registry.queries.sets import check_support
from registry.queries.surveys.summary import figures
from registry.queries.variant_matching import Keying
from registry.reports.comparisons import Comparison, ResultRows, compare_pair, pairings
from registry.reports.places import Place, find_places
from registry.reports.shown_sets import ShownSets, shown_sets
from registry.store.expressions import among
from registry.store.schema import source_file
from registry.store.versions import Version

TOP_CONFIGURATIONS = 6


@dataclass(frozen=True)
class Evidence:
    """Its properties query the registry when first used, so that must still be open."""

    scope: Scope
    request: SetRequest
    conditioned: bool
    sides: list[Side]
    comparisons: list[Comparison]

    @classmethod
    def gather(
        cls, scope: Scope, analyses: Sequence[Names], request: SetRequest, conditioned: bool
    ) -> "Evidence":
        if not flattened(analyses):
            raise RegistryError("Name the analyses to report on. `registry analyses` lists them.")
        versions = scope.versions(*analyses)
        if conditioned and len(versions) == 1:
            raise RegistryError("--shared-candidates needs a second analysis to share them with.")
        common_build(versions)
        sides, region = sides_of(scope, versions), scope.region(versions)
        if not any(side.wanted.any() for side in sides):
            raise NotFoundError(f"None of these analyses has a result at {', '.join(scope.locus)}.")
        if request.target:
            for side in sides:
                check_support(scope.database, side.results, request.target, refuse=True)
        pairs, comparisons = list(pairings(versions)), []
        for done, (a, b) in enumerate(pairs):
            progress.report("Comparing", done, len(pairs))
            pair = Pair.between(scope, sides[a], sides[b], region)
            comparisons.append(compare_pair((a, b), pair, request, conditioned))
        return cls(scope, request, conditioned, sides, comparisons)

    @cached_property
    def versions(self) -> list[Version]:
        return [side.version for side in self.sides]

    @cached_property
    def names(self) -> list[str]:
        return [version.name for version in self.versions]

    @cached_property
    def build(self) -> str | None:
        return common_build(self.versions)

    @cached_property
    def results(self) -> pa.Table:
        """The sides' results, one side after another."""
        tables = [
            with_columns(side.results, version_row=np.full(len(side.ids), index))
            for index, side in enumerate(self.sides)
        ]
        return pa.concat_tables(tables)

    @cached_property
    def keying(self) -> Keying:
        return Keying.of(self.scope, self.results, self.build)

    def result_rows(self, analysis: int, own_rows: Integers) -> Integers:
        """Rows of `results`, from rows of one side's; -1 stays."""
        return np.where(own_rows < 0, -1, own_rows + sum(len(s.ids) for s in self.sides[:analysis]))

    @cached_property
    def _placed(self) -> tuple[Integers, list[Place]]:
        links = []
        for one in self.comparisons:
            if own := (one.sets.pairs if one.sets else one.shifts):
                links.append(np.stack(list(map(self.result_rows, one.analyses, own.results))))
        return find_places(self.results, np.hstack([np.empty((2, 0), np.int64), *links]))

    @property
    def place(self) -> Integers:
        """The locus of each row of `results`; -1 if --locus leaves it out."""
        return self._placed[0]

    @property
    def places(self) -> list[Place]:
        return self._placed[1]

    def place_of(self, one: Comparison, results: ResultRows) -> Integers:
        a, b = map(self.result_rows, one.analyses, results)
        return follow(self.place, np.where(a >= 0, a, b))

    @cached_property
    def own_sets(self) -> list[Sets]:
        """Each analysis's sets on all its candidates, whatever target a comparison needed."""
        found: dict[int, Sets] = {}
        for one in self.comparisons:
            for index, own in (
                zip(one.analyses, one.sets.pairs.sides, strict=True) if one.sets else ()
            ):
                usual = pc.equal(
                    own.found.sets["target"], own.side.at("default_target", own.result)
                )
                if self.request.target or booleans(usual).all():
                    found.setdefault(index, own.found)
        return [
            found.get(index) or find_sets(self.scope.database, side.results, self.request)
            for index, side in enumerate(self.sides)
        ]

    @cached_property
    def sets(self) -> ShownSets:
        return shown_sets(self)

    @cached_property
    def compared_rows(self) -> list[dict[str, Any]]:
        """The rows of `compare` at loci that both analysed, with their `place` and `label`."""
        rows = []
        for one in self.comparisons:
            if sets := one.sets:
                table = with_columns(
                    sets.rows.drop_columns(["shared", "only_a", "only_b"]),
                    in_both=pc.list_value_length(sets.rows["shared"]),
                    place=self.place_of(one, sets.pairs.results),
                    label=self.sets.compared_labels(one.analyses, sets.pairs),
                )
                rows += table.filter(sets.both_analysed).to_pylist()
        return rows

    @cached_property
    def figures(self) -> list[dict[str, Any]]:
        """The rows of `summary`."""
        database, level = self.scope.database, self.request.level
        region = self.scope.region(self.versions)
        return [
            figures(database, self.versions, self.shown(index), own.sets, level, region)[index]
            for index, own in enumerate(self.own_sets)
        ]

    def shown(self, analysis: int) -> pa.Table:
        own = integers(self.results["version_row"]) == analysis
        return self.results.filter(own & (self.place >= 0))

    @cached_property
    def counts(self) -> pa.Table | None:
        return self._of_lists(counts)

    @cached_property
    def configurations(self) -> pa.Table | None:
        return self._of_lists(configurations, top=TOP_CONFIGURATIONS)

    def _of_lists(self, service: Any, **options: Any) -> pa.Table | None:
        """A service's rows for the analyses that hold configurations, with their `place`."""
        scope, tables = self.scope, []
        unlabelled = replace(scope, ancestry=(), study=(), method=())
        for index, side in enumerate(self.sides):
            own = side.results.filter(side.wanted)
            listing = own["configuration_mass"].null_count < len(own)
            stating = service is counts and "conditional" in own["default_target"].to_pylist()
            if listing or stating:
                rows = service(unlabelled, side.version.name, **options)
                own_rows = pc.index_in(_addresses(rows), _addresses(side.results))
                place = follow(self.place, self.result_rows(index, integers(own_rows)))
                tables.append(with_columns(rows, place=place))
        return pa.concat_tables(tables) if tables else None

    @cached_property
    def sources(self) -> pa.Table:
        """The files behind each analysis."""
        uploads = [upload for version in self.versions for upload in version.uploads]
        files = self.scope.database.table(
            sa.select(source_file).where(among(source_file.c.upload_id, uploads))
        ).sort_by([("name", "ascending"), ("sha256", "ascending")])
        tables = []
        for version in self.versions:
            own = files.filter(np.isin(integers(files["upload_id"]), version.uploads))
            columns = {
                "analysis": pa.repeat(version.analysis, len(own)),
                "version": pa.repeat(version.number, len(own)),
                "file": own["name"],
            }
            tables.append(pa.table(columns | {name: own[name] for name in ("bytes", "sha256")}))
        return pa.concat_tables(tables)


def _addresses(rows: pa.Table) -> pa.Array:
    return pc.binary_join_element_wise(rows["locus"], pc.fill_null(rows["trait"], ""), "\t")
