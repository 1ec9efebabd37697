"""Regions that cut a genome-wide table into loci."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from registry.arrays import Integers, booleans, integers, joined, rows_in
from registry.errors import bad_input
from registry.model.identity import canonical_chromosomes
from registry.readers.columns.roles import usual_headers
from registry.readers.files.source import Source
from registry.readers.files.tabular import find_any_table, integer, text


def read_regions(source: Source) -> pa.Table:
    """`chrom`, `first` and `last` positions, and `locus`, from the columns of a BED file."""
    table = find_any_table(source)
    if table is None or len(table.headers) < 3:
        raise bad_input(source.path, 1, "expected a BED file: chromosome, start, end and a name.")
    # A header may put the columns in another order, as in GCTB's file of LD blocks.
    chrom, start, end = (
        (named or [table.headers[place]])[0]
        for place, named in enumerate(
            (
                usual_headers("chrom", table.headers),
                [header for header in table.headers if "start" in header.lower()],
                [h for h in table.headers if "end" in h.lower() or "stop" in h.lower()],
            )
        )
    )
    others = [header for header in table.headers if header not in (chrom, start, end)]
    names = {"name": text(others[0], required=False)} if others else {}
    rows = table.read(chrom=text(chrom), start=integer(start), end=integer(end), **names)
    first = pc.add(rows["start"], 1)
    if (row := pc.index(pc.greater(first, rows["end"]), True).as_py()) >= 0:
        raise bad_input(source.path, rows["line"][row].as_py(), "the region ends before it starts.")
    locus = joined(rows["chrom"], joined(first, rows["end"], separator="-"))
    if names and pc.count_distinct(rows["name"]).as_py() == len(rows):
        locus = rows["name"]
    chroms = canonical_chromosomes(rows["chrom"].combine_chunks())
    return pa.table({"chrom": chroms, "first": first, "last": rows["end"], "locus": locus})


def rows_within(regions: pa.Table, chrom: pa.Array, pos: pa.Array) -> tuple[Integers, pa.Array]:
    """The rows in each region in turn, and its locus beside each. Regions may overlap."""
    places = integers(pos)
    rows, loci = [np.zeros(0, np.int64)], [regions["locus"][:0]]
    for name in pc.unique(chrom).drop_null():
        here = np.flatnonzero(booleans(pc.equal(chrom, name)))
        here = here[np.argsort(places[here], kind="stable")]
        own = regions.filter(pc.equal(regions["chrom"], name))
        starts = np.searchsorted(places[here], integers(own["first"]))
        ends = np.searchsorted(places[here], integers(own["last"]), side="right")
        rows.append(here[rows_in(starts, ends)[0]])
        loci.append(own["locus"].take(np.repeat(np.arange(len(own)), ends - starts)))
    return np.concatenate(rows), pa.concat_arrays([part.combine_chunks() for part in loci])
