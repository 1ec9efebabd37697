"""What the files of a run prove about its prior."""

import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from registry.arrays import Floats, floats, integers
from registry.errors import bad_input
from registry.maths.count_priors import log_binomials, parse_prior
from registry.phrases import option
from registry.readers.files.source import Source

# The log prints the count prior to three significant digits.
_LOG_PRECISION = 0.006
# Larger limits on the count move the default prior's mean by less than the files show.
_LIMITS_TRIED = 12
_NUMBER = r"\d+\.?\d*(?:e[-+]?\d+)?"


@dataclass(frozen=True)
class Log:
    version: str | None = None
    sample_size: int | None = None
    candidates: int | None = None
    level: float | None = None
    count_prior: tuple[float, ...] = ()  # from k = 1
    variant_priors: bool = False


def read_log(source: Source) -> Log:
    content = "\n".join(source.lines())

    def found(pattern: str) -> str:
        match = re.search(pattern, content)
        return match[1] if match else ""

    block = found(r"Prior-Pr\(# of causal SNPs is k\) *:((?:\s*\(?\d+ -> \S+)+)")
    sample_size = found(r"Number of (?:GWAS samples|individuals in GWAS) *: *(\d+)")
    candidates = found(r"Number of SNPs(?: in region)? *: *(\d+)")
    level = found(rf"prob-cred-set *: *({_NUMBER})")
    return Log(
        version=found(r"Welcome to FINEMAP v(\d[\w.]*)") or None,
        sample_size=int(sample_size) if sample_size else None,
        candidates=int(candidates) if candidates else None,
        level=float(level) if level else None,
        count_prior=tuple(map(float, re.findall(rf"\b[1-9]\d* -> ({_NUMBER})", block))),
        variant_priors="prior-snps" in content,
    )


def read_k(source: Source) -> Floats:
    try:
        weights = np.array(source.head[0].split(), np.float64)
    except ValueError:
        weights = np.zeros(1)
    if weights.min() < 0 or not 0 < weights.sum() < np.inf:
        raise bad_input(source.path, 1, "expected a weight of 0 or more for each causal count.")
    return weights


def proven_prior(
    m: int, log: Log, k_file: Floats | None, snp: pa.Table | None, config: pa.Table | None
) -> tuple[str | None, str | None]:
    """The one prior that fits every file, if there is one; and a doubt to tell the user."""
    offsets = _count_offsets(config) if config is not None else np.empty((0, 3))
    if log.variant_priors or (offsets[:, 1] > offsets[:, 2]).any():
        return None, "its variants have unequal priors, so no prior is recorded."
    # A log that is cut off may hold only some of the counts.
    if abs(sum(log.count_prior) - 1) < _LOG_PRECISION:
        return _logged_prior(m, log.count_prior, k_file, offsets)
    if snp is not None:
        defaults = [f"finemap:max={limit}" for limit in range(1, min(m, _LIMITS_TRIED) + 1)]
        from_file = [] if k_file is None else [_counts_spec(k_file[:m])]
        low, high = _log10_prior_odds(snp)
        fitting = [
            spec
            for spec in (*defaults, *from_file)
            if low <= _log10_inclusion_odds(spec, m) <= high and _fits(spec, m, offsets)
        ]
        if len(fitting) == 1:
            return fitting[0], None
    advice = f"Keep the log beside them, or give {option('prior')}."
    return None, f"its files do not prove a prior. {advice}"


def _logged_prior(
    m: int, printed: tuple[float, ...], k_file: Floats | None, offsets: Floats
) -> tuple[str | None, str | None]:
    """The default or the .k file gives more digits, if it agrees with the log."""
    logged = np.array(printed[:m])
    exact = [f"finemap:max={len(printed)}"]
    if k_file is not None:
        exact.append(_counts_spec(k_file[: len(logged)]))
    for spec in exact:
        counts = _counts(spec, m)
        counts = np.pad(counts, (0, len(logged) - len(counts)))
        if np.allclose(logged, counts, _LOG_PRECISION, 0) and _fits(spec, m, offsets):
            return spec, None
    spec = _counts_spec(logged)
    if _fits(spec, m, offsets, _LOG_PRECISION):
        return spec, "its count prior is known only to the three digits of the log."
    return None, "the prior in its log does not fit its .config, so no prior is recorded."


def _counts_spec(weights: Floats) -> str:
    shares = weights / (weights.sum() or 1)
    return "counts:" + ",".join(f"{k}={p:.7g}" for k, p in enumerate(shares, 1) if p)


def _counts(spec: str, m: int) -> Floats:
    """pi(k) from k = 1."""
    logs = parse_prior(spec).log_counts(m)
    assert logs is not None
    return np.exp(logs[1:])


def _log10_inclusion_odds(spec: str, m: int) -> float:
    counts = _counts(spec, m)
    expected = counts @ np.arange(1, len(counts) + 1)
    return float(np.log10(expected / (m - expected))) if expected < m else np.inf


def _fits(spec: str, m: int, offsets: Floats, slack: float = 0) -> bool:
    """Whether one normalising constant turns this prior into every count's offset."""
    sizes = offsets[:, 0].astype(np.int64)
    counts = _counts(spec, m)
    if sizes.max(initial=0) > len(counts) or not counts[sizes - 1].all():
        return False
    priors = np.log10(counts[sizes - 1]) - log_binomials(m, len(counts))[sizes] / np.log(10)
    low, high = offsets[:, 1] - priors, offsets[:, 2] - priors
    return bool(low.max(initial=-np.inf) <= high.min(initial=np.inf) + slack)


def _count_offsets(config: pa.Table) -> Floats:
    """Rows of a count and the range that log10(prob) - log10bf can have throughout it."""
    probability, log10_bf = floats(config["probability"]), floats(config["log10_bf"])
    usable = (probability > 1e-300) & np.isfinite(log10_bf)
    probability, log10_bf = probability[usable], log10_bf[usable]
    sizes = integers(pc.list_value_length(config["ids"]))[usable]
    offsets = np.log10(probability) - log10_bf
    errors = _rounding(probability) / probability + _rounding(log10_bf)
    low, high = offsets - errors, offsets + errors
    rows = [(k, low[sizes == k].max(), high[sizes == k].min()) for k in np.unique(sizes)]
    return np.array(rows).reshape(-1, 3)


def _log10_prior_odds(snp: pa.Table) -> tuple[float, float]:
    """The range of a variant's prior odds: its posterior odds over its `log10bf`."""
    pip, ratio = floats(snp["pip"]), floats(snp["log10_odds_ratio"])
    usable = (pip > 1e-9) & (pip < 0.999) & np.isfinite(ratio)
    pip, ratio = pip[usable], ratio[usable]
    odds = np.log10(pip / (1 - pip)) - ratio
    errors = _rounding(pip) / (pip * (1 - pip)) + _rounding(ratio)
    return (odds - errors).max(initial=-np.inf), (odds + errors).min(initial=np.inf)


def _rounding(values: Floats) -> Floats:
    """A unit of the last printed digit: the sixth significant one, or 1.1's fourth decimal."""
    significant: Floats = 10 ** (np.floor(np.log10(np.maximum(np.abs(values), 1e-300))) - 5)
    fixed = np.allclose(values * 1e4, np.rint(values * 1e4), 1e-12, 0)
    return np.maximum(significant, 1e-4 if fixed else 0)
