"""`shifts`."""

import numpy as np
import pyarrow as pa

from registry.arrays import (
    Booleans,
    Floats,
    booleans,
    first_known,
    first_where,
    floats,
    integers,
    nullable,
    only_where,
    order_of,
)
from registry.errors import RegistryError
from registry.maths.odds import odds, ratio
from registry.queries.comparing.pairing import Pair
from registry.queries.comparing.pip_shifts import pip_shifts
from registry.queries.comparing.shift_rows import Shifted
from registry.queries.comparing.signal_shifts import signal_shifts
from registry.queries.finding_sets import SetRequest
from registry.queries.finding_variants import find_variant
from registry.queries.listings import checked_probability, require_pips
from registry.queries.scope import Scope
from registry.thresholds import DEFAULT_LEVEL, DEFAULT_MIN_PIP


def shifts(
    scope: Scope,
    a: str,
    b: str,
    *,
    variant: str | None = None,
    min_pip: float = DEFAULT_MIN_PIP,
    per_signal: bool = False,
    shared_candidates: bool = False,
    level: float = DEFAULT_LEVEL,
) -> pa.Table:
    """How each variant's PIP and odds move from `a` to `b`: by locus, the largest shift first.

    Odds are q / (1 - q): 0 at 0 and infinite at 1. `odds_ratio` is odds_b / odds_a, and is empty
    where both are 0 or both infinite. A variant that one side lacks has no PIP there, not PIP 0.
    """
    _database, request = scope.database, SetRequest(level)
    named = scope.named(a, b)
    versions = [scope.filtered([one])[0] for one in (named[0], named[-1])]
    pair = Pair.of(scope, *versions)
    floor, keys = checked_probability("--min-pip", min_pip), None
    if variant is not None:
        floor, keys = (
            0.0,
            pair.keying.resolved(integers(find_variant(scope, versions, variant)["variant_key"])),
        )
    if shared_candidates and not per_signal and {v.labels["model"] for v in versions} != {"single"}:
        raise RegistryError(
            "Marginal PIPs cannot be conditioned on shared candidates. Add --per-signal to "
            "condition the signals' probabilities."
        )
    if per_signal or shared_candidates:
        rows = signal_shifts(pair, request, floor, keys, shared_candidates)
    else:
        require_pips(pair.a.results)
        require_pips(pair.b.results)
        rows = pip_shifts(pair, request, floor, keys)
    pair.warn_of_shared_samples()
    quantity = "signal_probability" if per_signal else "pip"
    quantity += "_on_shared" * shared_candidates
    return shift_table(pair, *ranked_shifts(pair, rows, quantity, floor), quantity)


def ranked_shifts(
    pair: Pair, rows: tuple[Shifted, Shifted], quantity: str, floor: float
) -> tuple[Shifted, Shifted]:
    """Those that are wanted, by locus, the largest first."""
    a, b = rows
    keep = np.fmax(a.value, b.value) >= floor
    keep &= pair.a.is_wanted(a.result) | pair.b.is_wanted(b.result)
    if quantity.endswith("_on_shared"):
        keep &= (a.row >= 0) & (b.row >= 0)
    if region := pair.region:
        locus, chrom = (
            first_known(pair.a.at(n, a.result), pair.b.at(n, b.result)) for n in ("locus", "chrom")
        )
        keep &= region.contains(locus, chrom, integers(first_known(a.at("pos"), b.at("pos"))))
    change = np.abs(np.nan_to_num(b.value) - np.nan_to_num(a.value)).round(12)
    locus = np.where(a.result >= 0, a.result, len(pair.a.ids) + b.result)
    order = np.flatnonzero(keep)
    size = np.unique(-change[order], return_inverse=True)[1]
    order = order[order_of(locus[order], a.group[order], size, a.row[order], b.row[order])]
    return a.take(order), b.take(order)


def shift_table(pair: Pair, a: Shifted, b: Shifted, quantity: str) -> pa.Table:
    lone_a, lone_b = b.row < 0, a.row < 0
    names = first_known(a.at("variant"), b.at("variant"))
    pair.warn_of_strand_flips(
        integers(a.at("key"))[lone_a], integers(b.at("key"))[lone_b], names.filter(lone_a)
    )

    odds_a, odds_b = odds(a.value), odds(b.value)
    odds_ratio = ratio(odds_b, odds_a)
    prior_ratio = ratio(odds(_inclusion_prior(b)), odds(_inclusion_prior(a)))
    if quantity != "pip":
        prior_ratio[:] = np.nan
    _, first, which = np.unique((a.result + 1) << 32 | (b.result + 1), True, True)
    shared = (
        pair.shared_for(a.result[first], b.result[first]) if pair.keying.links is not None else None
    )
    signals = {"signal_a": a.signal, "signal_b": b.signal} if a.signal is not None else {}
    return pa.table(
        {
            "locus": first_known(a.of_result("locus"), b.of_result("locus")),
            "trait": first_known(a.of_result("own_trait"), b.of_result("own_trait")),
            "variant": names,
            "rsid": first_known(a.at("rsid"), b.at("rsid")),
            "analysis_a": pa.repeat(pair.a.version.name, len(a.row)),
            "analysis_b": pa.repeat(pair.b.version.name, len(a.row)),
            "quantity": pa.repeat(quantity, len(a.row)),
            **signals,
            "pip_a": nullable(a.value),
            "pip_b": nullable(b.value),
            "pip_shift": nullable(b.value - a.value),
            "odds_a": nullable(odds_a),
            "odds_b": nullable(odds_b),
            "odds_ratio": nullable(odds_ratio),
            "prior_odds_ratio": nullable(prior_ratio),
            "inclusion_bf_ratio": nullable(ratio(odds_ratio, prior_ratio)),
            "in_set_a": _in_set(a),
            "in_set_b": _in_set(b),
            "status_a": _status(a),
            "status_b": _status(b),
            "differs": pair.differs(a.result[first], b.result[first], shared).take(which),
        }
    )


def _inclusion_prior(side: Shifted) -> Floats:
    own = floats(first_known(side.at("prior_inclusion"), side.of_result("prior_inclusion")))
    return np.where(side.row >= 0, own, np.nan)


def _in_set(side: Shifted) -> pa.Array:
    has_sets = booleans(side.of_result("default_target").is_valid())
    return only_where(has_sets & ((side.row >= 0) | _may_omit(side)), pa.array(side.in_set))


def _may_omit(side: Shifted) -> Booleans:
    return np.where(
        side.result >= 0, booleans(side.of_result("members_only")), side.side.lists_members_only
    )


def _status(side: Shifted) -> pa.Array:
    listed, valued = side.row >= 0, ~np.isnan(side.value)
    return first_where(
        {
            "analysed": valued,
            "no_pip": listed & booleans(side.at("pip").is_null()),
            "not_listed": listed | _may_omit(side),
            "not_analysed": ~listed,
        }
    )
