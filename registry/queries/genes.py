"""The nearest gene, for the rows of any query."""

from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from registry.arrays import Integers, integers, with_columns
from registry.errors import RegistryError
from registry.maths.nearest import nearest_intervals
from registry.model.identity import canonical_chromosomes, is_human, rs_numbers
from registry.notes import note
from registry.phrases import option
from registry.queries.scope import Scope
from registry.readers.side_files.genes import Genes
from registry.store.expressions import among, of_uploads
from registry.store.schema import alias, annotation_entry, candidate
from registry.store.versions import Version

# The first of these that a row has is the variant that it is about.
_VARIANT_COLUMNS = ("variant", "lead", "lead_a", "lead_b")
_ANALYSIS_COLUMNS = ("analysis", "analysis_a", "analysis_b", "lead_analysis")
_NO_PAIRS = pa.schema(
    {"row": pa.int64(), "name": pa.string(), "distance": pa.int64()}
).empty_table()


def with_genes(scope: Scope, rows: pa.Table, genes: Genes | None) -> pa.Table:
    """The rows, with `gene` and `gene_distance`. Genes that are equally near are all named.

    Without `genes`, those stored for the rows' build are used. If there are none, nothing is added.
    """
    names = [rows[name] for name in _VARIANT_COLUMNS if name in rows.column_names]
    has_places = bool(names) or "start_pos" in rows.column_names
    if not (genes := genes or (_stored_genes(scope, rows) if has_places else None)):
        return rows
    if not has_places:
        note(
            "no_genes",
            f"These rows are about no variant or locus, so {option('genes')} adds nothing.",
        )
        return rows
    build = _build(scope, rows)
    if build and genes.build and build != genes.build:
        raise RegistryError(f"{genes.path} is on {genes.build}, but these results are on {build}.")
    chrom = canonical_chromosomes(genes.table["chrom"], is_human(build))
    intervals = with_columns(genes.table, chrom=chrom)
    if names:
        variants = pc.coalesce(*(values.cast(pa.string()) for values in names))
        distinct = variants.unique()
        nearest = _nearest(intervals, _positions(scope, distinct, build))
        nearest = nearest.take(pc.index_in(variants, distinct))
    else:
        middle = pc.divide(pc.add(rows["start_pos"].cast(pa.int64()), rows["end_pos"]), 2)
        nearest = _nearest(intervals, pa.table({"chrom": rows["chrom"], "pos": middle}))
    if len(rows) and nearest["gene"].null_count == len(rows):
        note(
            "no_genes",
            f"No row has a position on a chromosome of {genes.path}, so no gene is named.",
        )
    return with_columns(rows, gene=nearest["gene"], gene_distance=nearest["gene_distance"])


def analyses_in(scope: Scope, rows: pa.Table) -> list[Version]:
    """Those that any command's rows are about."""
    columns = (rows[name] for name in _ANALYSIS_COLUMNS if name in rows.column_names)
    names = {name for values in columns for name in values.unique().drop_null().to_pylist()}
    return scope.named(sorted(names))


def _stored_genes(scope: Scope, rows: pa.Table) -> Genes | None:
    if not scope.has_stored_genes:
        return None
    # So that an answer without rows has the same columns.
    versions = analyses_in(scope, rows) or scope.versions()
    if not (stored := scope.stored_genes([version.labels["build"] for version in versions])):
        return None
    entry = annotation_entry.c
    query = sa.select(
        entry.chrom,
        entry.start_pos.label("start"),
        entry.end_pos.label("end"),
        entry.value.label("name"),
    ).where(of_uploads(annotation_entry, stored.uploads))
    return Genes(Path(stored.name), scope.database.table(query.distinct()), stored.labels["build"])


def _build(scope: Scope, rows: pa.Table) -> str | None:
    builds = {version.labels["build"] for version in analyses_in(scope, rows)} - {None}
    if len(builds) > 1:
        raise RegistryError(
            f"A file of genes is on one build, but these results are on "
            f"{' and '.join(sorted(builds))}. Name analyses of one build."
        )
    return next(iter(builds), None)


def _positions(scope: Scope, variants: pa.Array, build: str | None) -> pa.Table:
    """`chrom` and `pos`: from the name, or for an rsID from analyses that give it one position."""
    parts = pc.extract_regex(variants, r"^(?P<chrom>[^:]+):(?P<pos>\d{1,10})(?::|$)")
    chrom, pos = pc.struct_field(parts, "chrom"), pc.struct_field(parts, "pos").cast(pa.int64())
    rs = rs_numbers(variants)
    if rs.null_count < len(rs):
        known = _rsid_positions(scope, integers(rs.drop_null()), build)
        known = known.take(pc.index_in(rs, known["rs"]))
        chrom = pc.coalesce(chrom, known["chrom"])
        pos = pc.coalesce(pos, known["pos"].cast(pa.int64()))
    return pa.table({"chrom": chrom, "pos": pos})


def _rsid_positions(scope: Scope, numbers: Integers, build: str | None) -> pa.Table:
    placed = sa.select(candidate.c.chrom, candidate.c.pos).where(
        candidate.c.pos.is_not(None), candidate.c.result_id.in_(scope.results_in_force(build))
    )
    same = sa.and_(
        alias.c.result_id == candidate.c.result_id, alias.c.ordinal == candidate.c.ordinal
    )
    sites = sa.union(
        placed.add_columns(candidate.c.rs).where(among(candidate.c.rs, numbers)),
        placed.add_columns(alias.c.rs).where(same, among(alias.c.rs, numbers)),
    ).subquery()
    only = (sa.func.min(sites.c[name]).label(name) for name in ("chrom", "pos"))
    return scope.database.table(
        sa.select(sites.c.rs, *only).group_by(sites.c.rs).having(sa.func.count() == 1)
    )


def _nearest(genes: pa.Table, positions: pa.Table) -> pa.Table:
    """`gene` and `gene_distance` for each position; null where its chromosome has no gene."""
    rows = pa.arange(0, len(positions))
    placed = positions.append_column("row", rows).drop_null()
    pairs = [_NO_PAIRS]
    for chrom in placed["chrom"].unique().to_pylist():
        here = pc.field("chrom") == chrom
        points, intervals = placed.filter(here), genes.filter(here)
        if len(intervals):
            point, gene, distance = nearest_intervals(
                integers(points["pos"]), integers(intervals["start"]), integers(intervals["end"])
            )
            columns = [points["row"].take(point), intervals["name"].take(gene), distance[point]]
            pairs.append(pa.table(columns, schema=_NO_PAIRS.schema))
    distinct = pa.concat_tables(pairs).group_by(_NO_PAIRS.column_names).aggregate([])
    # On one thread, the names stay in order.
    by_row = distinct.sort_by("name").group_by(["row", "distance"], use_threads=False)
    found = by_row.aggregate([("name", "list")])
    named = {"gene": pc.binary_join(found["name_list"], ","), "gene_distance": found["distance"]}
    return pa.table(named).take(pc.index_in(rows, found["row"]))
