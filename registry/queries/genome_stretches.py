"""Splitting results along the genome, so that a join's memory and cache misses stay bounded."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from registry import progress
from registry.arrays import factorise, integers
from registry.model.identity import MAX_POSITION
from registry.queries.variant_matching import Keying


def genome_stretches(keying: Keying, results: pa.Table, size: int) -> Iterator[pa.Table]:
    """The results, in groups of about `size` variants that share none with another group.

    Only positions can show that, so results with other IDs stay together.
    """
    if keying.links is not None or results["start_pos"].null_count:
        yield results
        return
    # With the chromosomes laid end to end, one running maximum finds every gap between windows.
    chromosome_start = factorise(results["chrom"])[0] * (MAX_POSITION + 1)
    start, end = (chromosome_start + integers(results[name]) for name in ("start_pos", "end_pos"))
    order = np.argsort(start)
    gaps = np.flatnonzero(start[order][1:] > np.maximum.accumulate(end[order])[:-1])
    filled = np.cumsum(integers(results["listed"])[order])[gaps] // size
    cuts = gaps[np.diff(filled, prepend=0) > 0] + 1
    for done, rows in enumerate(np.split(order, cuts)):
        progress.report("Joining", done, len(cuts) + 1)
        yield results.take(np.sort(rows))
