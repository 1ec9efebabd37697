"""Which versions and results a query is about."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from typing import TypedDict

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from registry.arrays import (
    Booleans,
    booleans,
    equal_pairs,
    first_known,
    integers,
    sorted_by,
    taken,
    with_columns,
)
from registry.errors import NotFoundError, RegistryError, suggestion
from registry.identity import canonical_chromosome
from registry.store import schema
from registry.store.database import Database
from registry.store.expressions import Expression, among, is_current
from registry.store.schema import analysis, result, version, version_upload
from registry.store.versions import Version, latest_versions, read_versions

Names = str | Iterable[str]


class Selection(TypedDict, total=False):
    """The filters that every query takes."""

    release: str | None
    locus: str | None
    ancestry: str | None
    trait: str | None
    study: str | None
    method: str | None
    genes: str | PathLike[str] | None


@dataclass(frozen=True)
class Region:
    chrom: str | None
    start: int
    end: int

    def holds(self, rows: sa.FromClause) -> Expression:
        return sa.and_(rows.c.chrom == self.chrom, rows.c.pos.between(self.start, self.end))

    def meets_result(self) -> Expression:
        return sa.and_(
            result.c.chrom == self.chrom,
            result.c.start_pos <= self.end,
            result.c.end_pos >= self.start,
        )


def flattened(names: Sequence[Names]) -> list[str]:
    return [name for given in names for name in ([given] if isinstance(given, str) else given)]


@dataclass(frozen=True)
class Scope:
    database: Database
    release: str | None = None
    locus: str | None = None
    ancestry: str | None = None
    trait: str | None = None
    study: str | None = None
    method: str | None = None
    genes: str | PathLike[str] | None = None

    @cached_property
    def in_force(self) -> Expression:
        """For a row of `version`: it is current, or in the release."""
        if self.release is None:
            return is_current()
        releases = {row["name"]: row["id"] for row in self.database.rows(sa.select(schema.release))}
        if self.release not in releases:
            raise NotFoundError(
                f"There is no release '{self.release}'.{suggestion(self.release, releases)}"
            )
        frozen = schema.release_version.c
        return version.c.id.in_(
            sa.select(frozen.version_id).where(frozen.release_id == releases[self.release])
        )

    def uploads_in_force(self, build: str | None = None) -> sa.Select[int]:
        uploads = sa.select(version_upload.c.upload_id).join(
            version, version.c.id == version_upload.c.version_id
        )
        return uploads.where(self.in_force, *([version.c.build == build] if build else []))

    def results_in_force(self, build: str | None = None) -> sa.Select[int]:
        """The ids of the results whose aliases count."""
        return sa.select(result.c.id).where(result.c.upload_id.in_(self.uploads_in_force(build)))

    def named(self, *names: Names) -> list[Version]:
        """`NAME` or `NAME@2`, whatever the filters say."""
        wanted = flattened(names)
        plain = [name for name in wanted if "@" not in name]
        found = read_versions(self.database, self.in_force, analysis.c.name.in_(plain))
        by_name = {one.name: one for one in found}
        if numbered := [name.partition("@")[0] for name in wanted if "@" in name]:
            for one in read_versions(self.database, analysis.c.name.in_(numbered)):
                name = f"{one.analysis}@{one.number}"
                by_name[name] = replace(one, name=name)
        for name in wanted:
            if name not in by_name or by_name[name].withdrawn:
                raise self._unknown(name)
        return [by_name[name] for name in dict.fromkeys(wanted)]

    def versions(self, *names: Names) -> list[Version]:
        """Those named, or all, less those whose labels the filters exclude."""
        wanted = flattened(names)
        return self.filtered(
            self.named(wanted) if wanted else read_versions(self.database, self.in_force)
        )

    def filtered(self, found: list[Version]) -> list[Version]:
        for label in ("ancestry", "study", "method"):
            if (given := getattr(self, label)) is not None:
                values = sorted({one.labels[label] for one in found} - {None})
                found = [one for one in found if _words(one.labels[label]) == _words(given)]
                if not found:
                    raise NotFoundError(
                        f"None of these analyses has the {label} '{given}'. "
                        f"They have: {'; '.join(values[:20]) or 'none'}."
                    )
        return found

    def results(self, versions: Sequence[Version], *conditions: Expression) -> pa.Table:
        """Rows of `result` that pass the filters, with `analysis`, `ancestry` and `version_row`."""
        at_locus = self.at_locus(versions)
        found = self.all_results(versions, *conditions, *([] if at_locus is None else [at_locus]))
        if self.trait is not None:
            traits, found = found["trait"], found.filter(self.has_trait(found))
            if not len(found) and not conditions:
                raise self.unknown_trait(traits)
        return found

    def all_results(self, versions: Sequence[Version], *conditions: Expression) -> pa.Table:
        """As `results`, unfiltered. `own_trait` is null where the trait is the analysis's."""
        uploads = np.array([upload for one in versions for upload in one.uploads], np.int64)
        owner = np.repeat(np.arange(len(versions)), [len(one.uploads) for one in versions])
        columns = [c for c in result.c if c.name not in ("source_digest", "id_prefix")]
        query = sa.select(*columns).where(among(result.c.upload_id, uploads), *conditions)
        found = sorted_by(self.database.table(query), "id")
        upload, rows = equal_pairs(uploads, integers(found["upload_id"]))
        found, owner = taken(found, rows), owner[upload]

        def per_result(values: list[str | None]) -> pa.Array:
            return pa.array(values, pa.string()).take(owner)

        return with_columns(
            found,
            version_row=owner,
            analysis=per_result([one.name for one in versions]),
            ancestry=per_result([one.labels["ancestry"] for one in versions]),
            own_trait=found["trait"],
            trait=first_known(
                found["trait"], per_result([one.labels["trait"] for one in versions])
            ),
        )

    def has_trait(self, results: pa.Table) -> Booleans:
        return booleans(pc.equal(pc.utf8_lower(results["trait"]), str(self.trait).lower()))

    def unknown_trait(self, traits: pa.ChunkedArray) -> NotFoundError:
        known = traits.unique().drop_null().to_pylist()
        return NotFoundError(
            f"There is no trait '{self.trait}' here.{suggestion(str(self.trait), known)}"
        )

    def at_locus(self, versions: Sequence[Version]) -> Expression | None:
        """For a row of `result`: it has the name that `locus` gives, or overlaps that region."""
        if self.locus is None:
            return None
        region = self.region(versions)
        return region.meets_result() if region else result.c.locus == self.locus

    def region(self, versions: Sequence[Version]) -> Region | None:
        """What `locus` gives, unless it is a locus's name: some names look like regions."""
        if self.locus is None:
            return None
        own = among(result.c.upload_id, (upload for one in versions for upload in one.uploads))
        loci = sa.select(result.c.locus).where(own)
        if self.database.rows(loci.where(result.c.locus == self.locus).limit(1)):
            return None
        parts = re.fullmatch(r"(\w+):(\d{1,12})(?:-(\d{1,12}))?", self.locus.replace(",", ""))
        if not parts:
            known = self.database.table(loci.distinct().limit(20_000))["locus"].to_pylist()
            raise NotFoundError(
                f"There is no locus '{self.locus}' here.{suggestion(self.locus, known)} "
                "Give a name from `registry loci`, or a region such as chr1:1000-2000."
            )
        region = Region(canonical_chromosome(parts[1]), int(parts[2]), int(parts[3] or parts[2]))
        if region.start > region.end:
            raise RegistryError(f"The region {self.locus} ends before it starts.")
        if len(builds := {one.labels["build"] for one in versions} - {None}) > 1:
            raise RegistryError(
                f"A region is on one build, but these are on {' and '.join(sorted(builds))}. "
                "Name those of one build, or import the others again with --chain."
            )
        return region

    def _unknown(self, name: str) -> NotFoundError:
        base = name.partition("@")[0]
        if latest := latest_versions(self.database, [base]).get(base):
            if self.release and "@" not in name:
                return NotFoundError(f"{name} is not in the release {self.release}.")
            problem = "was withdrawn" if "@" not in name else "is no version with results"
            return NotFoundError(
                f"{name} {problem}. `registry history {base}` lists its {latest.number} version(s)."
            )
        known = self.database.table(sa.select(analysis.c.name))["name"].to_pylist()
        return NotFoundError(
            f"There is no analysis '{name}'.{suggestion(base, known)} "
            "`registry analyses` lists them."
        )


def _words(label: str | None) -> set[str]:
    return {word.strip() for word in (label or "").casefold().split(",")}
