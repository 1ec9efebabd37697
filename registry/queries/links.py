"""Resolving rsIDs, bare positions and unordered indels to coordinates, when a query runs."""

from collections.abc import Callable

import sqlalchemy as sa

from registry.arrays import Integers, integers
from registry.model.identity import WEAK_KINDS, Kind
from registry.model.result_tables import RESULTS_PER_UPLOAD
from registry.queries.scope import Scope
from registry.store.expressions import Expression, among, of_results
from registry.store.schema import alias, candidate

Narrowing = Callable[[sa.FromClause], Expression]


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
    found = sa.union_all(
        evidence(candidate, known, sa.and_(known.c.rs == weak.c.rs, by_rsid, with_alleles), 0),
        evidence(alias, alias, sa.and_(alias.c.rs == weak.c.rs, by_rsid), 0),
        evidence(candidate, known, at_site, sa.case((full, 2), else_=4)),
    ).subquery()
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
