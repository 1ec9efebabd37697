"""The rows of `shifts`."""

from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from registry.arrays import Floats, Integers, booleans, floats, integers, nullable, with_columns
from registry.errors import RegistryError
from registry.joins import first_per, looked_up, ordered
from registry.maths.odds import odds, ratio
from registry.model.choices import Names, PipKind
from registry.phrases import option
from registry.queries.comparing.mismatches import note_strand_flips
from registry.queries.comparing.pairing import Pair, Side
from registry.queries.comparing.pip_shifts import pip_shifts
from registry.queries.comparing.samples import Samples
from registry.queries.comparing.signal_shifts import signal_shifts
from registry.queries.comparing.variant_values import KeyTest, statuses
from registry.queries.finding_sets import SetRequest, common_request
from registry.queries.finding_variants import find_variant
from registry.queries.listings import checked_probability, require_pips
from registry.queries.pip_choice import PipChoice, choose_pips
from registry.queries.scope import Scope, flattened
from registry.store.expressions import among
from registry.store.versions import Version
from registry.thresholds import DEFAULT_LEVEL, DEFAULT_MIN_PIP

# Columns of `shift_rows` that the command leaves out. Reports use them.
PLACE_COLUMNS = ("locus_a", "locus_b", "trait_a", "trait_b", "result_a", "result_b", "pos")


def shift_rows(
    scope: Scope,
    a: Version,
    b: Version,
    *,
    level: float = DEFAULT_LEVEL,
    min_pip: float = DEFAULT_MIN_PIP,
    per_signal: bool = False,
    shared_candidates: bool = False,
    pip: PipKind | None = None,
    variant: Names | None = None,
) -> pa.Table:
    request, pair = SetRequest(level), Pair.of(scope, a, b)
    floor, keys = checked_probability("min_pip", min_pip), None
    if variant is not None:
        found = [find_variant(scope, [a, b], written) for written in flattened([variant])]
        stored = [key for rows in found for key in rows["variant_key"].to_pylist()]
        floor, keys = 0.0, pair.keying.resolved(np.array(stored, np.int64))
    if (
        shared_candidates
        and not per_signal
        and {a.labels["model"], b.labels["model"]} != {"single"}
    ):
        raise RegistryError(
            "Marginal PIPs cannot be conditioned on shared candidates. "
            f"Add {option('per_signal', True)} to condition the signals' probabilities."
        )
    if per_signal and pip:
        raise RegistryError(
            f"{option('pip')} chooses between PIPs, and {option('per_signal', True)} shows none. "
            "Leave one of them out."
        )
    choose = partial(_key_test, floor, keys)
    pips = None if per_signal else choose_pips(pair.a.results, pair.b.results, pip=pip)
    if pips is None or shared_candidates:
        rows = signal_shifts(pair, request, floor, choose, shared_candidates)
    else:
        require_pips(pair.a.results)
        require_pips(pair.b.results)
        results = pa.concat_tables([pair.a.results, pair.b.results])
        request = replace(common_request(request, [a, b], results), target=None)
        high = [pair.keying.candidates(s.ids).where(pips.pip() >= floor) for s in (pair.a, pair.b)]
        rows = pip_shifts(pair, request, pips, choose([rows.subquery() for rows in high]))
    Samples(scope.database, [a, b]).note_dependence([(a, b)])
    quantity = ("signal_probability" if per_signal else "pip") + "_on_shared" * shared_candidates
    return _described(pair, _ranked(pair, rows, floor, shared_candidates), quantity, pips)


def _key_test(floor: float, keys: Integers | None, reaching: list[sa.Subquery]) -> KeyTest:
    """The variants that were named, else those that reach the floor on either side."""
    if keys is not None:
        return lambda key: among(key, keys)
    if floor == 0:
        return lambda _: sa.true()
    reached = sa.union_all(*(sa.select(rows.c.key) for rows in reaching)).cte()
    return lambda key: key.in_(sa.select(reached))


def _ranked(pair: Pair, rows: pa.Table, floor: float, shared_only: bool) -> pa.Table:
    """The rows that are wanted, by locus and pair of signals, the largest shift first."""
    value_a, value_b = floats(rows["value_a"]), floats(rows["value_b"])
    keep = (np.fmax(value_a, value_b) >= floor) & pair.is_wanted(rows)
    if shared_only:
        keep &= booleans(pc.and_(rows["ordinal_a"].is_valid(), rows["ordinal_b"].is_valid()))
    rows = with_columns(
        rows,
        pos=pc.coalesce(rows["pos_a"], rows["pos_b"]),
        result_b_if_alone=pc.if_else(rows["result_a"].is_null(), rows["result_b"], None),
        change=np.abs(np.nan_to_num(value_b) - np.nan_to_num(value_a)).round(12),
    )
    if pair.region:
        found = pair.with_results(rows.select(["result_a", "result_b"]), "locus", "chrom")
        locus, chrom = (pc.coalesce(found[f"{n}_a"], found[f"{n}_b"]) for n in ("locus", "chrom"))
        keep &= pair.region.contains(locus, chrom, integers(rows["pos"]))
    within = ["row"] if "row" in rows.column_names else []
    order = ("result_a", "result_b_if_alone", *within, "-change", "ordinal_a")
    return ordered(rows if keep.all() else rows.filter(keep), *order, "result_b", "ordinal_b")


def _described(pair: Pair, rows: pa.Table, quantity: str, pips: PipChoice | None) -> pa.Table:
    names = pc.coalesce(rows["variant_a"], rows["variant_b"])
    variants = pa.table({"key": rows["key"], "variant": names})
    note_strand_flips(
        pair,
        variants.filter(rows["ordinal_b"].is_null()),
        variants.filter(rows["ordinal_a"].is_null()),
    )
    # What follows from a row's two results is worked out once for each two.
    ends = pa.table({f"end_{side}": rows[f"result_{side}"].fill_null(0) for side in "ab"})
    results = _result_columns(
        pair, first_per(with_columns(ends, **_ids(rows)), ends.column_names), pips
    )
    results = looked_up(ends, results, "end_a", "end_b")

    value_a, value_b = floats(rows["value_a"]), floats(rows["value_b"])
    odds_ratio = ratio(odds(value_b), odds(value_a))
    prior_a, prior_b = (_inclusion_prior(rows, results, side) for side in "ab")
    prior_ratio = np.where(quantity == "pip", ratio(odds(prior_b), odds(prior_a)), np.nan)
    signals = [name for name in ("signal_a", "signal_b") if name in rows.column_names]
    return pa.table(
        {
            "locus": results["locus"],
            "trait": results["trait"],
            "variant": names,
            "rsid": pc.coalesce(rows["rsid_a"], rows["rsid_b"]),
            "analysis_a": results["analysis_a"],
            "analysis_b": results["analysis_b"],
            "quantity": pa.repeat(quantity, len(rows)),
            **{name: rows[name] for name in signals},
            "pip_a": rows["value_a"],
            "pip_b": rows["value_b"],
            "pip_shift": nullable(value_b - value_a),
            "odds_a": nullable(odds(value_a)),
            "odds_b": nullable(odds(value_b)),
            "odds_ratio": nullable(odds_ratio),
            "prior_odds_ratio": nullable(prior_ratio),
            "inclusion_bf_ratio": nullable(ratio(odds_ratio, prior_ratio)),
            "in_set_a": _in_set(pair.a, "a", rows, results),
            "in_set_b": _in_set(pair.b, "b", rows, results),
            "status_a": statuses(pair.a, "a", rows, "value"),
            "status_b": statuses(pair.b, "b", rows, "value"),
            **{name: results[name] for name in ("differs", "pip_kind_a", "pip_kind_b")},
            **{name: (rows if name == "pos" else results)[name] for name in PLACE_COLUMNS},
        }
    )


def _ids(rows: pa.Table) -> dict[str, pa.ChunkedArray]:
    return {name: rows[name] for name in ("result_a", "result_b")}


def _result_columns(pair: Pair, results: pa.Table, pips: PipChoice | None) -> pa.Table:
    for suffix, side in (("a", pair.a), ("b", pair.b)):
        kinds = pips.kinds(side.results) if pips else pa.nulls(len(side.ids), pa.string())
        kinds = pa.table({f"result_{suffix}": side.ids, f"pip_kind_{suffix}": kinds})
        results = looked_up(results, kinds, f"result_{suffix}")
    if pair.keying.links is not None:
        meetings = pair.meetings(*(integers(ids.drop_null()) for ids in _ids(results).values()))
        results = looked_up(results, meetings, "result_a", "result_b")
    kept_a, kept_b = (booleans(pc.equal(results[f"pip_kind_{s}"], "kept")) for s in "ab")
    differs = pair.differs(results, same_pips=kept_a & kept_b)
    results = with_columns(results, **pair.places(results), differs=differs)
    return pair.with_results(results, "prior_inclusion", "default_target")


def _inclusion_prior(rows: pa.Table, results: pa.Table, side: str) -> Floats:
    """The variant's own, else its result's."""
    name, known = f"prior_inclusion_{side}", booleans(rows[f"ordinal_{side}"].is_valid())
    return np.where(known, floats(pc.coalesce(rows[name], results[name])), np.nan)


def _in_set(side: Side, suffix: str, rows: pa.Table, results: pa.Table) -> pa.Array:
    """Null where the side has no sets, or did not analyse the variant."""
    listed = booleans(rows[f"ordinal_{suffix}"].is_valid())
    known = listed | side.may_omit(rows[f"result_{suffix}"])
    known &= booleans(results[f"default_target_{suffix}"].is_valid())
    return pa.array(booleans(rows[f"in_set_{suffix}"]), mask=~known)
