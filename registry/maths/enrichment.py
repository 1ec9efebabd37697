"""How much more often variants of high PIP are annotated than those of the lowest."""

import numpy as np

from registry.arrays import Floats, Integers

FEWEST_LOCI = 5
RESAMPLES = 2000
_TAIL = 0.025
_RESAMPLES_AT_ONCE = 100


def enrichments(variants: Integers, annotated: Integers, seed: int) -> dict[str, Floats]:
    """By class: `share`, `enrichment` over the first class, and its 95% interval `low` to `high`.

    The counts have a row for each locus and a column for each class. NaN is not defined.
    """
    from scipy.special import betaincinv, ndtr, stdtrit

    total, marked = variants.sum(axis=0), annotated.sum(axis=0)
    low, high = np.full((2, len(total)), np.nan)
    with np.errstate(divide="ignore", invalid="ignore"):
        share = marked / total
        enrichment = share / share[0] if marked[0] else np.full(len(total), np.nan)
        ratios = _resampled(variants, annotated, seed)
    for k in np.flatnonzero(~np.isnan(enrichment))[1:]:
        if (loci := np.count_nonzero(variants[:, k])) < FEWEST_LOCI:
            continue
        # Plain percentiles are too narrow with few loci. These are as wide as Student's t.
        tail = ndtr(np.sqrt(loci / (loci - 1)) * stdtrit(loci - 1, _TAIL))
        ends = np.nanquantile(ratios[:, k], [tail, 1 - tail], method="nearest")
        # Resampling cannot see past the counts: if none is annotated, it gives 0 to 0.
        binomial = betaincinv(marked[k] + 0.5, total[k] - marked[k] + 0.5, [_TAIL, 1 - _TAIL])
        low[k], high[k] = min(ends[0], binomial[0] / share[0]), max(ends[1], binomial[1] / share[0])
    return {"share": share, "enrichment": enrichment, "low": low, "high": high}


def _resampled(variants: Integers, annotated: Integers, seed: int) -> Floats:
    """The enrichments of studies whose loci are drawn from these, with replacement."""
    random, count, shares = np.random.default_rng(seed), len(variants), []
    for _ in range(RESAMPLES // _RESAMPLES_AT_ONCE):
        times = random.multinomial(count, np.full(count, 1 / count), _RESAMPLES_AT_ONCE)
        shares.append((times @ annotated) / (times @ variants))
    share = np.concatenate(shares)
    return np.asarray(share / share[:, :1])
