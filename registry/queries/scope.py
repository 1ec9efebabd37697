"""Which versions and results a query is about."""

import re
from collections.abc import Collection, Sequence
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
    equal_pairs,
    first_known,
    integers,
    sorted_by,
    with_columns,
)
from registry.errors import NotFoundError, RegistryError, some_of, suggestion
from registry.model.choices import File, Names
from registry.model.identity import canonical_chromosome, is_human
from registry.notes import note
from registry.phrases import command, option
from registry.store import schema
from registry.store.database import Database
from registry.store.expressions import (
    Expression,
    among,
    in_release,
    is_analysis,
    is_current,
    of_uploads,
)
from registry.store.schema import analysis, result, version, version_upload
from registry.store.versions import Version, latest_versions, read_any_versions, read_versions

GENE_FLANK_KB = 100


@dataclass(frozen=True)
class Span:
    chrom: str | None
    start: int
    end: int

    def meets_result(self) -> Expression:
        return sa.and_(
            result.c.chrom == self.chrom,
            result.c.start_pos <= self.end,
            result.c.end_pos >= self.start,
        )


@dataclass(frozen=True)
class Region:
    """The stretches of genome that were asked for, and any whole loci that were named with them."""

    spans: tuple[Span, ...]
    loci: tuple[str, ...]

    def holds(self, rows: sa.FromClause) -> Expression:
        """For rows with a `result_id`, `chrom` and `pos`."""
        tests: list[Expression] = [
            (rows.c.chrom == s.chrom) & rows.c.pos.between(s.start, s.end) for s in self.spans
        ]
        if self.loci:
            named = sa.select(result.c.id).where(result.c.locus.in_(self.loci)).correlate(None)
            tests.append(rows.c.result_id.in_(named))
        return sa.or_(*tests)

    def contains(self, locus: pa.Array, chrom: pa.Array, pos: Integers) -> Booleans:
        """As `holds`, for columns in memory."""
        inside = booleans(pc.is_in(locus, pa.array(self.loci, pa.string())))
        for span in self.spans:
            inside |= (
                booleans(pc.equal(chrom, span.chrom)) & (pos >= span.start) & (pos <= span.end)
            )
        return inside

    def meets_result(self) -> Expression:
        named = [result.c.locus.in_(self.loci)] if self.loci else []
        return sa.or_(*(span.meets_result() for span in self.spans), *named)


def flattened(names: Sequence[Names]) -> list[str]:
    return [name for given in names for name in ([given] if isinstance(given, str) else given)]


def all_human(versions: Sequence[Version]) -> bool:
    """If so, a user's chromosome 23 is X."""
    return all(is_human(held.labels["build"]) for held in versions)


@dataclass(frozen=True)
class Scope:
    database: Database
    release: str | None = None
    # Each filter keeps what has any of its values, and everything if it has none.
    locus: tuple[str, ...] = ()
    ancestry: tuple[str, ...] = ()
    trait: tuple[str, ...] = ()
    study: tuple[str, ...] = ()
    method: tuple[str, ...] = ()
    genes: File | None = None

    @cached_property
    def in_force(self) -> Expression:
        """For a row of `version`: it is current, or in the release."""
        if self.release is None:
            return is_current()
        releases = self.database.table(sa.select(schema.release.c.name))["name"].to_pylist()
        if self.release not in releases:
            raise NotFoundError(
                f"There is no release '{self.release}'.{suggestion(self.release, releases)}"
            )
        return in_release(self.release)

    def uploads_in_force(self, build: str | None = None) -> sa.Select[int]:
        uploads = sa.select(version_upload.c.upload_id).join(
            version, version.c.id == version_upload.c.version_id
        )
        return uploads.where(self.in_force, *([version.c.build == build] if build else []))

    def results_in_force(self, build: str | None = None) -> sa.Select[int]:
        """The ids of the results whose aliases count."""
        return sa.select(result.c.id).where(result.c.upload_id.in_(self.uploads_in_force(build)))

    def named(self, *names: Names) -> list[Version]:
        """Analyses, as `NAME` or `NAME@2`, whatever the filters say."""
        found = self.named_of_any_kind(*names)
        for held in (held for held in found if held.is_annotation):
            raise NotFoundError(
                f"{held.name} is an annotation, not an analysis. {command('analyses')} lists those."
            )
        return found

    def annotations(self, *names: Names) -> list[Version]:
        """Those named, or all."""
        wanted, is_annotation = flattened(names), analysis.c.is_annotation
        if not wanted:
            return read_any_versions(self.database, self.in_force, is_annotation)
        stored = self.database.table(sa.select(analysis.c.name).where(is_annotation))
        for name in (name.partition("@")[0] for name in wanted):
            if name not in (known := stored["name"].to_pylist()):
                raise NotFoundError(
                    f"There is no annotation '{name}'.{suggestion(name, known)} "
                    f"{command('annotations')} lists them."
                )
        return self.named_of_any_kind(wanted)

    @cached_property
    def has_stored_genes(self) -> bool:
        head = schema.annotation.c
        return bool(self.database.rows(sa.select(head.id).where(head.kind == "genes").limit(1)))

    def stored_genes(self, builds: Collection[str | None]) -> Version | None:
        """The genes that were stored last for the build, if these are one build."""
        head = schema.annotation.c
        of_genes = sa.select(version_upload.c.version_id).where(
            version_upload.c.upload_id.in_(sa.select(head.upload_id).where(head.kind == "genes"))
        )
        if len(known := set(builds) - {None}) != 1:
            return None
        fitting = version.c.id.in_(of_genes.correlate(None)), version.c.build == known.pop()
        found = read_any_versions(self.database, self.in_force, *fitting)
        return max(found, key=lambda held: held.id, default=None)

    def named_of_any_kind(self, *names: Names) -> list[Version]:
        """As `named`, for annotations too."""
        wanted = flattened(names)
        plain = [name for name in wanted if "@" not in name]
        found = read_any_versions(self.database, self.in_force, analysis.c.name.in_(plain))
        by_name = {held.name: held for held in found}
        if numbered := [name.partition("@")[0] for name in wanted if "@" in name]:
            for held in read_any_versions(self.database, analysis.c.name.in_(numbered)):
                name = f"{held.analysis}@{held.number}"
                by_name[name] = replace(held, name=name)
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
            if wanted := getattr(self, label):
                values = sorted({held.labels[label] for held in found} - {None})
                for given in wanted:
                    if _words(given) not in map(_words, values):
                        raise NotFoundError(
                            f"None of these analyses has the {label} '{given}'. "
                            f"They have: {'; '.join(values[:20]) or 'none'}."
                        )
                found = [
                    held for held in found if _words(held.labels[label]) in map(_words, wanted)
                ]
        return found

    def results(self, versions: Sequence[Version], *conditions: Expression) -> pa.Table:
        """Rows of `result` that pass the filters, with `analysis`, `ancestry` and `version_row`."""
        at_locus = self.at_locus(versions)
        found = self.all_results(versions, *conditions, *([] if at_locus is None else [at_locus]))
        if self.trait:
            traits, found = found["trait"], found.filter(self.has_trait(found))
            if not len(found) and not conditions:
                raise self.unknown_trait(traits)
            if not conditions and (absent := self._traits_not_in(found["trait"])):
                names = found["analysis"].unique().to_pylist()
                note(
                    "absent_trait",
                    f"There are no results for {some_of(absent)} in {some_of(names)} here.",
                    *names,
                )
        return found

    def all_results(self, versions: Sequence[Version], *conditions: Expression) -> pa.Table:
        """As `results`, unfiltered. `own_trait` is null where the trait is the analysis's."""
        uploads = np.array([upload for held in versions for upload in held.uploads], np.int64)
        owner = np.repeat(np.arange(len(versions)), [len(held.uploads) for held in versions])
        columns = [c for c in result.c if c.name not in ("source_digest", "id_prefix")]
        query = sa.select(*columns).where(among(result.c.upload_id, uploads), *conditions)
        found = sorted_by(self.database.table(query), "id")
        upload, rows = equal_pairs(uploads, integers(found["upload_id"]))
        found, owner = found.take(rows), owner[upload]

        def per_result(values: list[str | None]) -> pa.Array:
            return pa.array(values, pa.string()).take(owner)

        return with_columns(
            found,
            version_row=owner,
            analysis=per_result([held.name for held in versions]),
            ancestry=per_result([held.labels["ancestry"] for held in versions]),
            own_trait=found["trait"],
            trait=first_known(
                found["trait"], per_result([held.labels["trait"] for held in versions])
            ),
        )

    def has_trait(self, results: pa.Table) -> Booleans:
        wanted = pa.array([trait.lower() for trait in self.trait], pa.string())
        return booleans(pc.is_in(pc.utf8_lower(results["trait"]), wanted))

    def unknown_trait(self, traits: pa.ChunkedArray) -> NotFoundError:
        known = traits.unique().drop_null().to_pylist()
        trait = (self._traits_not_in(traits) or self.trait)[0]
        return NotFoundError(f"There is no trait '{trait}' here.{suggestion(trait, known)}")

    def check_traits(self) -> None:
        """Refuse a trait that is nowhere in the registry. Among several, it would go unnoticed."""
        if len(self.trait) > 1:
            stored = sa.union(sa.select(result.c.trait), sa.select(version.c.trait))
            traits = self.database.table(stored)["trait"]
            if self._traits_not_in(traits):
                raise self.unknown_trait(traits)

    def _traits_not_in(self, traits: pa.ChunkedArray) -> list[str]:
        present = set(pc.utf8_lower(traits).unique().to_pylist())
        return [trait for trait in self.trait if trait.lower() not in present]

    def at_locus(self, versions: Sequence[Version]) -> Expression | None:
        """For a row of `result`: it has a name that `locus` gives, or overlaps such a region."""
        if not self.locus:
            return None
        region = self.region(versions)
        return region.meets_result() if region else result.c.locus.in_(self.locus)

    def region(self, versions: Sequence[Version]) -> Region | None:
        """What `locus` gives, unless it is all names of loci. Some names look like regions."""
        if not self.locus:
            return None
        in_versions = among(
            result.c.upload_id, (upload for held in versions for upload in held.uploads)
        )
        loci = sa.select(result.c.locus).where(in_versions).distinct()
        named = self.database.table(loci.where(result.c.locus.in_(self.locus)))["locus"].to_pylist()
        others = [text for text in self.locus if text not in named]
        spans = [span for text in others for span in self._spans(text, loci, versions)]
        if not spans:
            return None
        if len(builds := {held.labels["build"] for held in versions} - {None}) > 1:
            raise RegistryError(
                f"A region is on one build, but these are on {' and '.join(sorted(builds))}. "
                f"Name those of one build, or import the others again with {option('chain')}."
            )
        return Region(tuple(spans), tuple(named))

    def _spans(self, text: str, loci: sa.Select[str], versions: Sequence[Version]) -> list[Span]:
        parts = re.fullmatch(r"(\w+):(\d{1,12})(?:-(\d{1,12}))?", text.replace(",", ""))
        if not parts:
            if spans := self._around_gene(text, versions):
                return spans
            known = self.database.table(loci.limit(20_000))["locus"].to_pylist()
            raise NotFoundError(
                f"There is no locus '{text}' here.{suggestion(text, known)} "
                f"Give a name from {command('loci')}, a region such as chr1:1000-2000, or a gene "
                f"that {command('annotate')} has stored for the build of these analyses."
            )
        chrom = canonical_chromosome(parts[1], all_human(versions))
        span = Span(chrom, int(parts[2]), int(parts[3] or parts[2]))
        if span.start > span.end:
            raise RegistryError(f"The region {text} ends before it starts.")
        return [span]

    def _around_gene(self, text: str, versions: Sequence[Version]) -> list[Span]:
        """`APOE`, or with a flank of its own, `APOE+500kb`. A name may be at several places."""
        if not (genes := self.stored_genes([held.labels["build"] for held in versions])):
            return []
        parts = re.fullmatch(r"(.*)\+(\d{1,6})kb", text)
        name, flank = (parts[1], int(parts[2])) if parts else (text, GENE_FLANK_KB)
        entry = schema.annotation_entry
        query = sa.select(*entry.c["chrom", "start_pos", "end_pos"]).where(
            of_uploads(entry, genes.uploads), sa.func.lower(entry.c.value) == name.lower()
        )
        spans = [
            Span(
                row["chrom"], max(row["start_pos"] - 1000 * flank, 1), row["end_pos"] + 1000 * flank
            )
            for row in self.database.rows(query.distinct().order_by(*query.selected_columns))
        ]
        if spans:
            places = some_of([f"{span.chrom}:{span.start}-{span.end}" for span in spans])
            note(
                "gene_region",
                f"{name} stands for the gene in {genes.name} and {flank} kb on each side: "
                f"{places}. {option('locus', f'{name}+500kb')} would give another flank.",
            )
        return spans

    def _unknown(self, name: str) -> NotFoundError:
        base = name.partition("@")[0]
        if latest := latest_versions(self.database, [base]).get(base):
            if self.release and "@" not in name:
                return NotFoundError(f"{name} is not in the release {self.release}.")
            problem = "was withdrawn" if "@" not in name else "is no version with results"
            return NotFoundError(
                f"{name} {problem}. "
                f"{command('history', base)} lists its {latest.number} version(s)."
            )
        known = self.database.table(sa.select(analysis.c.name).where(is_analysis()))[
            "name"
        ].to_pylist()
        return NotFoundError(
            f"There is no analysis '{name}'.{suggestion(base, known)} "
            f"{command('analyses')} lists them."
        )


def _words(label: str | None) -> set[str]:
    return {word.strip() for word in (label or "").casefold().split(",")}
