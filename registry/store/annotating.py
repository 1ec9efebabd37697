"""The one query that gives variants their annotations, for the views and for every command."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import sqlalchemy as sa
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler

from registry.model.annotations import REGION_KINDS, TILE_WIDTH
from registry.model.identity import BOTH_ORDERS, Kind
from registry.store.expressions import Expression, upload_of, variant_name
from registry.store.schema import alias, annotation_entry, candidate, version, version_upload

VALUES = ("annotated", "value", "score", "gene")
_PLACE = ("chrom", "pos", "ref", "alt")
_MATCH = ("result_id", "ordinal", "annotation_id")
# The ways in which an entry can be a variant. Only the surest that a variant has counts.
_EXACT, _SWAPPED, _BY_RSID, _BY_POSITION = range(4)


class DistinctList(sa.sql.functions.FunctionElement[str]):
    """The distinct texts of a group, sorted and joined by commas; null if there are none."""

    type = sa.String()
    inherit_cache = True


@compiles(DistinctList)
def _distinct_list(element: DistinctList, compiler: SQLCompiler, **options: Any) -> str:
    value = compiler.process(element.clauses, **options)
    if compiler.dialect.name == "postgresql":
        in_code_order = f'CAST({value} AS TEXT) COLLATE "C"'
        return f"string_agg(DISTINCT {in_code_order}, ',' ORDER BY {in_code_order})"
    if compiler.dialect.name == "trino":
        return f"nullif(array_join(array_sort(array_agg(DISTINCT {value})), ','), '')"
    # Several times faster than an ordered aggregate.
    return f"nullif(array_to_string(list_sort(list_distinct(list({value}))), ','), '')"


@dataclass(frozen=True)
class Annotating:
    candidates: Expression  # picks rows of `candidate`
    entries: Expression  # picks rows of `annotation_entry`
    evidence: Expression  # picks rows of `version`, whose results say where each rsID lies
    # A caller who knows that one of these cannot occur is spared a join.
    regions: bool = True
    sites: bool = True  # entries that are variants with a position
    rsids: bool = True  # entries with an rsID
    unplaced: bool = True  # candidates with only an rsID

    def values(self, heads: sa.FromClause) -> sa.Select[Any]:
        """A row for each candidate and each of `heads`, which are rows of `annotation`.

        It has `result_id ordinal variant variant_key pip pip_kept annotation_id` and `VALUES`.
        """
        variants, found = self._variants.c, self._matches().subquery("matched")
        same = sa.and_(
            found.c.result_id == variants.result_id,
            found.c.ordinal == variants.ordinal,
            found.c.annotation_id == heads.c.upload_id,
        )
        could_be_listed = sa.or_(
            heads.c.by_position & variants.pos.is_not(None) & variants.chrom.is_not(None),
            heads.c.by_rsid & variants.rs.is_not(None),
        )
        annotated = sa.case(
            (found.c.result_id.is_not(None), found.c.annotated),
            ((heads.c.kind.in_(REGION_KINDS) | heads.c.complete) & could_be_listed, sa.false()),
        )
        return sa.select(
            *variants["result_id", "ordinal", "variant", "variant_key", "pip", "pip_kept"],
            heads.c.upload_id.label("annotation_id"),
            annotated.label("annotated"),
            *found.c["value", "score", "gene"],
        ).select_from(self._variants.join(heads, sa.true()).outerjoin(found, same))

    @cached_property
    def _variants(self) -> sa.Subquery:
        """The candidates. One with only an rsID takes its place from the results that know it."""
        own = candidate.c
        place: dict[str, Expression] = {name: own[name] for name in _PLACE}
        source: sa.FromClause = candidate
        if self.unplaced:
            builds, places = _builds(sa.true()), self._places()
            same = (places.c.rs == own.rs) & (places.c.build == builds.c.build) & own.pos.is_(None)
            source = source.join(builds, builds.c.upload_id == upload_of(own.result_id))
            source = source.outerjoin(places, same)
            place = {name: sa.func.coalesce(own[name], places.c[name]) for name in _PLACE}
        # Its position is shared by other names, and its name by variants of other loci.
        place["pos"] = sa.case((own.kind != int(Kind.TEXT), place["pos"]))
        return (
            sa.select(*own["result_id", "ordinal", "variant_key", "orientation", "rs"])
            .add_columns(*own["unordered_alleles", "pip", "pip_kept"])
            .add_columns(variant_name().label("variant"))
            .add_columns(*(value.label(name) for name, value in place.items()))
            .select_from(source)
            .where(self.candidates)
            .subquery()
        )

    @cached_property
    def _entries(self) -> sa.Subquery:
        owner = upload_of(annotation_entry.c.part_id).label("annotation_id")
        return sa.select(annotation_entry, owner).where(self.entries).subquery()

    def _named_by_rsid(self) -> sa.Subquery:
        """`build rs variant_key chrom pos ref alt`, wherever the evidence gives an rsID."""
        rows, builds = candidate.alias(), _builds(self.evidence)
        known = sa.select(builds.c.build, rows.c.variant_key, *rows.c[_PLACE]).join_from(
            rows, builds, builds.c.upload_id == upload_of(rows.c.result_id)
        )
        same = (alias.c.result_id == rows.c.result_id) & (alias.c.ordinal == rows.c.ordinal)
        return sa.union_all(
            known.add_columns(rows.c.rs).where(rows.c.rs.is_not(None)),
            known.add_columns(alias.c.rs).join(alias, same),
        ).subquery()

    def _places(self) -> sa.Subquery:
        """By build, the rsIDs that have one position; with alleles if they are one variant."""
        named, low, high = self._named_by_rsid().c, sa.func.min, sa.func.max
        wanted = sa.select(candidate.c.rs).where(self.candidates, candidate.c.pos.is_(None))
        key = sa.case((named.ref.is_not(None), named.variant_key))
        one_variant = low(key) == high(key)
        return (
            sa.select(named.build, named.rs, low(named.chrom).label("chrom"))
            .add_columns(low(named.pos).label("pos"))
            # These two make a pair even if results list an SNV in opposite orders.
            .add_columns(sa.case((one_variant, low(named.ref))).label("ref"))
            .add_columns(sa.case((one_variant, high(named.alt))).label("alt"))
            .where(named.pos.is_not(None), named.rs.in_(wanted.correlate(None)))
            .group_by(named.build, named.rs)
            .having(low(named.chrom) == high(named.chrom), low(named.pos) == high(named.pos))
            .subquery()
        )

    def _matches(self) -> sa.Select[Any] | sa.CompoundSelect[Any]:
        """`_MATCH` and `VALUES`, once for each candidate that an annotation lists or covers."""
        parts = [self._in_regions()] if self.regions else []
        parts += [self._as_variants()] if self.sites or self.rsids else []
        return sa.union_all(*parts) if len(parts) > 1 else parts[0]

    def _in_regions(self) -> sa.Select[Any]:
        variants, entries = self._variants.c, self._entries.c
        inside = sa.and_(
            entries.chrom == variants.chrom,
            entries.tile == sa.cast(variants.pos // TILE_WIDTH, sa.Integer),
            variants.pos.between(entries.start_pos, entries.end_pos),
        )
        keys = (variants.result_id, variants.ordinal, entries.annotation_id)
        return (
            sa.select(*keys, *(value.label(name) for name, value in _merged(entries).items()))
            .join_from(self._variants, self._entries, inside)
            .group_by(*keys)
        )

    def _as_variants(self) -> sa.Select[Any]:
        ways = [self._at_sites()] if self.sites else []
        ways += [self._by_rsid()] if self.rsids else []
        pairs = sa.union_all(*ways).subquery().c
        # An rsID or a position may fit several variants. Then they must agree, or none is taken.
        several = sa.or_(*(_varies(pairs[name]) for name in ("start_pos", "ref", "alt", "rs")))
        flag = sa.cast(pairs.annotated, sa.Integer)
        disagree = sa.or_(*map(_varies, (flag, pairs.value, pairs.score)))
        values = (
            sa.case((several & disagree, sa.null()), else_=value).label(name)
            for name, value in _merged(pairs).items()
        )
        place = sa.func.row_number().over(partition_by=list(pairs[_MATCH]), order_by=pairs.way)
        by_way = (
            sa.select(*pairs[_MATCH], *values, place.label("place"))
            .where(pairs.way.is_not(None))
            .group_by(*pairs[_MATCH], pairs.way)
            .subquery()
        )
        return sa.select(*by_way.c[(*_MATCH, *VALUES)]).where(by_way.c.place == 1)

    def _pairs(self, way: Expression) -> sa.Select[Any]:
        entry = self._entries.c[("annotation_id", "start_pos", "ref", "alt", "rs", *VALUES)]
        return sa.select(*self._variants.c["result_id", "ordinal"], *entry, way.label("way"))

    def _at_sites(self) -> sa.Select[Any]:
        variants, entries = self._variants.c, self._entries.c
        same = _fits(variants.ref, entries.ref) & _fits(variants.alt, entries.alt)
        turned = _fits(variants.ref, entries.alt) & _fits(variants.alt, entries.ref)
        unordered = variants.unordered_alleles | entries.unordered_alleles
        is_snv = sa.func.length(variants.ref) + sa.func.length(variants.alt) == 2
        may_turn = unordered | (is_snv & (variants.orientation < BOTH_ORDERS))
        way = sa.case(
            (same, sa.case((unordered, _SWAPPED), else_=_EXACT)),
            (turned & may_turn, _SWAPPED),
            (variants.rs != entries.rs, sa.null()),
            (variants.ref.is_(None) | entries.ref.is_(None), _BY_POSITION),
        )
        site = (entries.chrom == variants.chrom) & (entries.start_pos == variants.pos)
        source = self._variants.join(self._entries, site)
        return self._pairs(way).select_from(source).where(entries.tile.is_(None))

    def _by_rsid(self) -> sa.Select[Any]:
        variants, entries, named = self._variants.c, self._entries.c, self._named_by_rsid()
        names = sa.select(named.c.rs, named.c.variant_key).distinct().subquery()
        source = self._entries.join(names, names.c.rs == entries.rs).join(
            self._variants, variants.variant_key == names.c.variant_key
        )
        # Where both have alleles these decide, since one rsID may name several variants.
        alleles_unknown = variants.ref.is_(None) | entries.ref.is_(None)
        return self._pairs(sa.literal(_BY_RSID)).select_from(source).where(alleles_unknown)


def _builds(versions: Expression) -> sa.Subquery:
    return (
        sa.select(version_upload.c.upload_id, version.c.build)
        .join_from(version_upload, version, version.c.id == version_upload.c.version_id)
        .where(versions)
        .distinct()
        .subquery()
    )


def _merged(entries: Any) -> dict[str, Expression]:
    return {
        "annotated": sa.func.bool_or(entries.annotated, type_=sa.Boolean),
        "value": DistinctList(entries.value),
        "score": sa.func.max(entries.score),
        "gene": DistinctList(entries.gene),
    }


def _varies(value: Expression) -> Expression:
    return sa.func.min(value) != sa.func.max(value)


def _fits(allele: Expression, listed: Expression) -> Expression:
    """VEP's table leaves out reference bases, which are stored as N and fit any base."""
    pattern = sa.func.replace(listed, "N", "_")
    return sa.case((sa.func.strpos(listed, "N") > 0, allele.like(pattern)), else_=allele == listed)
