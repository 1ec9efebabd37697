"""Resolving rsIDs, bare positions and unordered indels to coordinates, when a query runs."""

from collections.abc import Callable

import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from registry.arrays import Integers, integers, with_columns
from registry.joins import join, ordered
from registry.model.identity import WEAK_KINDS, Kind
from registry.model.result_tables import RESULTS_PER_UPLOAD
from registry.phrases import option
from registry.queries.scope import Scope
from registry.store.expressions import Expression, among, of_results, real, variant_name
from registry.store.schema import alias, candidate

Narrowing = Callable[[sa.FromClause], Expression]
_NONE_AMBIGUOUS = pa.schema(
    {"result_id": pa.int64(), "variant": pa.string(), "meaning": pa.string(), "pip": pa.float64()}
).empty_table()


def variant_links(
    scope: Scope, own: Integers, build: str | None, narrowed: Narrowing | None = None
) -> sa.CTE:
    """`variant_key` and `target`, for each weak ID of the results `own` that has one meaning.

    Evidence is taken from the first of these that has any: the rsID in the results themselves,
    the rsID elsewhere in scope, then the position likewise. So a third analysis cannot part two
    that agree. `narrowed` picks the only candidates that matter, where these are few.
    """
    # Trino plans a CTE anew at each use, and a query may use this one a dozen times. So it holds
    # few joins, and names each of its own parts as seldom as it can.
    found, rows = _meanings(scope, own, build, narrowed), candidate.alias("linked")
    mine = [of_results(candidate, own, rows), *([narrowed(rows)] if narrowed else [])]
    tiers = (
        sa.select(
            found.c.variant_key,
            sa.func.min(found.c.target).label("target"),
            sa.func.max(found.c.target).label("rival"),
            sa.func.row_number()
            .over(partition_by=found.c.variant_key, order_by=found.c.tier)
            .label("place"),
        )
        .group_by(found.c.variant_key, found.c.tier)
        .subquery()
    )
    links = (
        sa.select(tiers.c.variant_key, tiers.c.target)
        .where(tiers.c.place == 1, tiers.c.target == tiers.c.rival)
        .cte()
    )
    # Two variants that one result tells apart must not become one.
    resolved = sa.func.coalesce(links.c.target, rows.c.variant_key)
    first, last = sa.func.min(rows.c.variant_key), sa.func.max(rows.c.variant_key)
    merges = sa.func.max(sa.case((first != last, 1), else_=0)).over(partition_by=resolved)
    linked = (
        sa.select(first.label("variant_key"), resolved.label("target"), merges.label("merges"))
        .select_from(rows.outerjoin(links, links.c.variant_key == rows.c.variant_key))
        .where(*mine)
        .group_by(rows.c.result_id, resolved)
        .having(sa.func.count(links.c.target) > 0)
        .subquery()
    )
    kept = sa.select(linked.c.variant_key, linked.c.target).where(linked.c.merges == 0)
    return kept.distinct().cte()


def ambiguous_ids(
    scope: Scope, own: Integers, build: str | None, links: sa.CTE, against_all: bool
) -> pa.Table:
    """`result_id variant meaning pip`: the weak IDs of `own` that `links` leaves out, though they
    may mean a variant of `own` (or, with `against_all`, of any analysis). `pip` is the higher of
    the two variants' PIPs, and the highest comes first."""
    found = _meanings(scope, own, build, None)
    best = sa.func.min(found.c.tier).over(partition_by=found.c.variant_key)
    tiers = sa.select(found, best.label("best")).subquery()
    pairs = scope.database.table(
        sa.select(tiers.c.variant_key, tiers.c.target)
        .select_from(tiers.outerjoin(links, links.c.variant_key == tiers.c.variant_key))
        .where(tiers.c.tier == tiers.c.best, tiers.c.target != tiers.c.variant_key)
        .where(links.c.target.is_(None))
        .distinct()
    )
    if not len(pairs):
        return _NONE_AMBIGUOUS
    is_own = of_results(candidate, own)
    in_force = candidate.c.result_id.in_(scope.results_in_force(build).correlate(None))
    pip = sa.func.coalesce(candidate.c.pip, real(0))
    weak = sa.select(
        *candidate.c["result_id", "variant_key"], variant_name().label("variant"), pip.label("pip")
    ).where(is_own, among(candidate.c.variant_key, integers(pairs["variant_key"])))
    meant = sa.select(
        candidate.c.variant_key.label("target"),
        variant_name().label("meaning"),
        pip.label("meant_pip"),
    ).where(
        is_own | in_force if against_all else is_own,
        among(candidate.c.variant_key, integers(pairs["target"])),
    )
    rows = join(scope.database.table(weak), pairs, "variant_key")
    rows = join(rows, scope.database.table(meant), "target")
    rows = with_columns(rows, pip=pc.max_element_wise(rows["pip"], rows["meant_pip"]))
    return ordered(rows, "-pip", "variant", "meaning").select(_NONE_AMBIGUOUS.column_names)


def how_to_place(analysis: str) -> str:
    return (
        f"To give the IDs coordinates, import {analysis} again with {option('replace', True)} and "
        f"{option('variants')}, a table with the columns: rsid chrom pos ref alt. IDs that are "
        "not rsIDs need ref and alt in the file itself."
    )


def _meanings(
    scope: Scope, own: Integers, build: str | None, narrowed: Narrowing | None
) -> sa.Subquery:
    """`variant_key target tier`: what each weak ID may mean. The lowest tier is the best."""
    in_force = integers(scope.database.table(scope.uploads_in_force(build))["upload_id"])
    rows, known = candidate.alias("linked"), candidate.alias("known")
    mine = [of_results(candidate, own, rows), *([narrowed(rows)] if narrowed else [])]
    columns = ("variant_key", "kind", "rs", "chrom", "pos", "ref", "alt")
    weak = (
        sa.select(*(rows.c[name] for name in columns))
        .where(*mine, rows.c.kind.in_([int(kind) for kind in WEAK_KINDS]))
        .distinct()
        .cte()
    )

    def evidence(
        table: sa.Table, source: sa.FromClause, on: Expression, tier: Expression | int
    ) -> sa.Select[int, int, int]:
        is_own = of_results(table, own, source)
        query = sa.select(
            weak.c.variant_key,
            source.c.variant_key.label("target"),
            sa.case((is_own, tier), else_=tier + 1).label("tier"),
        ).join_from(weak, source, on)
        if narrowed and source is known:
            query = query.where(narrowed(known))
        upload = sa.cast(source.c.result_id // RESULTS_PER_UPLOAD, sa.BigInteger)
        return query.where(sa.or_(is_own, among(upload, in_force)))

    by_rsid, full = weak.c.kind == int(Kind.RSID), known.c.kind == int(Kind.FULL)
    same_site = sa.and_(known.c.chrom == weak.c.chrom, known.c.pos == weak.c.pos)
    fits_site = sa.or_(
        weak.c.kind == int(Kind.POSITION),
        sa.and_(by_rsid, known.c.rs.is_(None)),
        sa.and_(known.c.ref == weak.c.ref, known.c.alt == weak.c.alt),
        sa.and_(known.c.ref == weak.c.alt, known.c.alt == weak.c.ref),
    )
    with_alleles = known.c.ref.is_not(None)
    bare_site = sa.and_(by_rsid, known.c.kind == int(Kind.POSITION))
    at_site = sa.and_(same_site, sa.or_(sa.and_(full, fits_site), bare_site))
    return sa.union_all(
        evidence(candidate, known, sa.and_(known.c.rs == weak.c.rs, by_rsid, with_alleles), 0),
        evidence(alias, alias, sa.and_(alias.c.rs == weak.c.rs, by_rsid), 0),
        evidence(candidate, known, at_site, sa.case((full, 2), else_=4)),
    ).subquery()
