"""--genes: the nearest gene, for the rows of any query."""

from functools import reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from registry.arrays import (
    Integers,
    first_known,
    integers,
    listed,
    offsets_of,
    take_known,
    with_columns,
)
from registry.errors import RegistryError
from registry.maths.nearest import nearest_intervals
from registry.model.identity import rs_numbers
from registry.notes import note
from registry.queries.scope import Scope
from registry.readers.side_files.genes import Genes
from registry.store.expressions import among
from registry.store.schema import alias, candidate

# The first of these that a row has is the variant that it is about.
_VARIANT_COLUMNS = ("variant", "lead", "lead_a", "lead_b")
_ANALYSIS_COLUMNS = ("analysis", "analysis_a", "analysis_b", "lead_analysis")


def with_genes(scope: Scope, rows: pa.Table, genes: Genes) -> pa.Table:
    """The rows, with `gene` and `gene_distance`. Genes that are equally near are all named."""
    names = [rows[name] for name in _VARIANT_COLUMNS if name in rows.column_names]
    if not names and "start_pos" not in rows.column_names:
        note("doubt", "These rows are about no variant or locus, so --genes adds nothing.")
        return rows
    build = _build(scope, rows)
    if build and genes.build and build != genes.build:
        raise RegistryError(f"{genes.path} is on {genes.build}, but these results are on {build}.")
    if names:
        variants = reduce(first_known, names)
        distinct = variants.unique()
        chrom, pos = _places(scope, distinct, build)
        which = integers(pc.index_in(variants, distinct))
    else:
        chrom, which = rows["chrom"], np.arange(len(rows))
        pos = (integers(rows["start_pos"]) + integers(rows["end_pos"])) // 2
    gene, distance = _nearest(genes.table, chrom, pos)
    if len(rows) and gene.null_count == len(gene):
        note(
            "doubt", f"No row has a position on a chromosome of {genes.path}, so no gene is named."
        )
    return with_columns(rows, gene=gene.take(which), gene_distance=distance.take(which))


def _build(scope: Scope, rows: pa.Table) -> str | None:
    columns = (rows[name] for name in _ANALYSIS_COLUMNS if name in rows.column_names)
    names = {name for values in columns for name in values.unique().drop_null().to_pylist()}
    builds = {one.labels["build"] for one in scope.named(names)} - {None}
    if len(builds) > 1:
        raise RegistryError(
            f"A file of genes is on one build, but these results are on "
            f"{' and '.join(sorted(builds))}. Name analyses of one build."
        )
    return next(iter(builds), None)


def _places(scope: Scope, variants: pa.Array, build: str | None) -> tuple[pa.Array, Integers]:
    """From the name, or for an rsID from the analyses that give it one position. -1 is unknown."""
    parts = pc.extract_regex(variants, r"^(?P<chrom>[^:]+):(?P<pos>\d{1,10})(?::|$)")
    chrom, pos = pc.struct_field(parts, "chrom"), pc.struct_field(parts, "pos").cast(pa.int64())
    rs = rs_numbers(variants)
    if rs.null_count < len(rs):
        known = _rsid_places(scope, integers(rs.drop_null()), build)
        known = known.take(pc.index_in(rs, known["rs"]))
        chrom = first_known(chrom, known["chrom"])
        pos = first_known(pos, known["pos"].cast(pa.int64()))
    return chrom, integers(pos)


def _rsid_places(scope: Scope, numbers: Integers, build: str | None) -> pa.Table:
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


def _nearest(genes: pa.Table, chrom: pa.Array, pos: Integers) -> tuple[pa.Array, pa.Array]:
    genes = genes.filter(genes["chrom"].is_valid())
    contigs, names = genes["chrom"].unique(), genes["name"].unique().sort()
    contig = integers(pc.index_in(chrom, contigs))
    rows = np.flatnonzero((contig >= 0) & (pos >= 0))
    # Chromosomes are laid end to end, too far apart for a gene on another to be the nearest.
    offset = integers(pc.index_in(genes["chrom"], contigs)) << 40
    point, gene, distance = nearest_intervals(
        (contig[rows] << 40) + pos[rows],
        *(offset + integers(genes[name]) for name in ("start", "end")),
    )
    pairs = np.unique(point << 32 | integers(pc.index_in(genes["name"], names))[gene])
    lists = listed(names.take(pairs & 0xFFFFFFFF), offsets_of(pairs >> 32, len(rows)))
    place = np.full(len(pos), -1)
    place[rows] = np.arange(len(rows))
    return take_known(pc.binary_join(lists, ","), place), take_known(pa.array(distance), place)
