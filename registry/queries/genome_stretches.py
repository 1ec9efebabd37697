"""Splitting results along the genome, so that a join's memory and cache misses stay bounded."""

import numpy as np
import pyarrow as pa

from registry.arrays import Integers, factorise, integers
from registry.queries.variant_matching import Keying


def genome_portions(keying: Keying, results: pa.Table, size: int) -> list[Integers]:
    """Rows of `results`, in groups of about `size` variants that share none with another group.

    Only positions can show that, so results with other IDs stay together.
    """
    if keying.links is not None or results["start_pos"].null_count:
        return [np.arange(len(results))]
    contig = factorise(results["chrom"])[0] << 32
    start, end = (contig | integers(results[name]) for name in ("start_pos", "end_pos"))
    order = np.argsort(start)
    gaps = np.flatnonzero(start[order][1:] > np.maximum.accumulate(end[order])[:-1])
    filled = np.cumsum(integers(results["listed"])[order])[gaps] // size
    cuts = gaps[np.diff(filled, prepend=0) > 0] + 1
    return [np.sort(rows) for rows in np.split(order, cuts)]
