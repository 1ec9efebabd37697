"""`summary`: the figures that a paper prints for each analysis, and for one against another."""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise, starmap
from typing import Any, Literal, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from registry import progress
from registry.arrays import (
    Booleans,
    Floats,
    Integers,
    booleans,
    equal_pairs,
    floats,
    integers,
    offsets_of,
)
from registry.errors import RegistryError, StorageError
from registry.maths.odds import ratio
from registry.model.choices import Names
from registry.notes import note
from registry.queries.comparing.compare import comparison
from registry.queries.comparing.pairing import Pair
from registry.queries.comparing.signal_pairs import pair_signals
from registry.queries.finding_sets import SetRequest, find_sets, supports
from registry.queries.listings import require_pips
from registry.queries.scope import Region, Scope, flattened
from registry.queries.surveys.pip_bins import HIGH_PIPS, high_pip_counts, pip_bins
from registry.store.database import Database
from registry.store.versions import Version
from registry.thresholds import DEFAULT_LEVEL, MIN_SHARED_MASS, MIN_SIMILARITY

Row = dict[str, Any]
_Answer = TypeVar("_Answer")


def _fields(kind: pa.DataType, names: str) -> list[tuple[str, pa.DataType]]:
    return [(name, kind) for name in names.split()]


FIGURES = pa.schema(
    _fields(pa.string(), "analysis ancestry method target")
    + _fields(pa.float64(), "level")
    + _fields(pa.int64(), "loci loci_with_signal signals left_out")
    + _fields(pa.float64(), "median_size median_span_bp")
    + _fields(pa.int64(), " ".join(["single_variant_sets", *HIGH_PIPS]))
)
CHANGES = pa.schema(
    _fields(pa.string(), "against")
    + _fields(pa.int64(), "matched weak smaller equal larger")
    + _fields(pa.float64(), "median_ratio")
    + _fields(pa.int64(), "smaller_shared equal_shared larger_shared")
    + _fields(pa.float64(), "median_ratio_shared")
    + _fields(pa.int64(), "gained gained_not_analysed lost lost_not_analysed discordant")
    + _fields(pa.bool_(), "shared_samples")
)


def summary(
    scope: Scope,
    *analyses: Names,
    against: str | None = None,
    bins: bool = False,
    level: float = DEFAULT_LEVEL,
    min_similarity: float = MIN_SIMILARITY,
) -> pa.Table:
    """A row of figures for each analysis. Unreached and impure sets count only in `left_out`.

    With `against`, also how its matched sets compare: `smaller` and a `median_ratio` under 1 mean
    that its sets are smaller than those of `against`. With `bins` too, the rows are instead the
    numbers of variants by class of PIP in `against` (a) and in the analysis (b).
    """
    request = SetRequest(level)
    versions, named = scope.versions(*analyses), bool(flattened(analyses))
    if against is None:
        if bins:
            raise RegistryError("--bins sets one analysis's PIPs against another's: add --against.")
        return pa.Table.from_pylist(_figures(scope, versions, request), FIGURES)
    (baseline,) = scope.named(against)
    others = [one for one in versions if one.id != baseline.id]

    def binned(pair: Pair) -> pa.Table:
        require_pips(pair.a.results)
        require_pips(pair.b.results)
        return pip_bins(pair)

    def compared(pair: Pair) -> Row:
        pairs = pair_signals(pair, request, min_similarity)
        return changes(comparison(pair, pairs, request, conditioned=False))

    if bins:
        return pa.concat_tables(rows for _, rows in _each(scope, baseline, others, named, binned))
    changed = dict(_each(scope, baseline, others, named, compared))
    rows = _figures(scope, [baseline, *others], request)
    return pa.Table.from_pylist(
        [row | changed.get(row["analysis"], {}) for row in rows], pa.schema([*FIGURES, *CHANGES])
    )


def figures(
    database: Database,
    versions: Sequence[Version],
    results: pa.Table,
    sets: pa.Table,
    level: float,
    region: Region | None,
) -> list[Row]:
    """A row of FIGURES for each version, from results in order of `version_row` and the sets that
    `find_sets` gave for them. Sets of other results are ignored."""
    version, count = integers(results["version_row"]), len(versions)
    owner, rows = equal_pairs(integers(results["id"]), integers(sets["result_id"]))
    usable = booleans(sets["usable"])[rows]
    kept, signals = sets.take(rows[usable]), version[owner[usable]]
    size, span, targets = floats(kept["size"]), floats(kept["span_bp"]), kept["target"].to_pylist()

    def counted(owners: Integers) -> list[int]:
        return list(np.bincount(owners, minlength=count).tolist())

    of_sets = {
        "loci_with_signal": counted(version[np.unique(owner[usable])]),
        "signals": counted(signals),
        "left_out": counted(version[owner[~usable]]),
        "single_variant_sets": counted(signals[size == 1]),
    }
    of_pips = high_pip_counts(database, results, count, region)
    # Marginal PIPs alone cannot say that there is no signal.
    with_sets = counted(version[supports(database, results, None)])
    with_pips = counted(version[booleans(results["pip_definition"].is_valid())])
    spans = starmap(slice, pairwise(offsets_of(signals, count)))
    return [
        {
            "analysis": one.name,
            **{name: one.labels[name] for name in ("ancestry", "method")},
            "target": ",".join(sorted(set(targets[own]))) or None,
            "level": level,
            "loci": loci,
            **{name: n[row] if with_sets[row] else None for name, n in of_sets.items()},
            "median_size": _median(size[own]),
            "median_span_bp": _median(span[own]),
            **{name: n[row] if with_pips[row] else None for name, n in of_pips.items()},
        }
        for row, (one, own, loci) in enumerate(zip(versions, spans, counted(version), strict=True))
    ]


def changes(compared: pa.Table, of: Literal["a", "b"] = "b") -> Row:
    """A row of CHANGES, from the rows of `compare` for one pair: side `of` against the other."""
    base = "a" if of == "b" else "b"
    if not len(compared):
        return {}

    def matching(*words: str) -> Booleans:
        return booleans(pc.is_in(compared["match"], pa.array(words)))

    matched = matching("matched", "weak")
    row: Row = {
        "against": compared[f"analysis_{base}"][0].as_py(),
        "shared_samples": compared["shared_samples"][0].as_py(),
    }
    counted = {"matched": matched, "weak": matching("weak"), "discordant": matching("discordant")}
    for suffix in ("", "_shared"):
        ratios = floats(compared[f"size_ratio{suffix}"])[matched]
        ratios = ratios if of == "a" else ratio(np.ones(len(ratios)), ratios)
        row[f"median_ratio{suffix}"] = _median(ratios)
        counted |= {
            f"smaller{suffix}": ratios < 1,
            f"equal{suffix}": ratios == 1,
            f"larger{suffix}": ratios > 1,
        }
    for name, side in (("gained", of), ("lost", base)):
        unfit = pc.match_substring_regex(
            compared[f"flags_{side}"], "unreached|low_purity|discarded"
        )
        counted[name] = matching(f"only_{side}") & ~booleans(unfit)
        unseen = floats(compared[f"shared_mass_{side}"]) < MIN_SHARED_MASS
        counted[f"{name}_not_analysed"] = counted[name] & unseen
    return row | {name: int(rows.sum()) for name, rows in counted.items()}


def _figures(scope: Scope, versions: Sequence[Version], request: SetRequest) -> list[Row]:
    results, region = scope.results(versions), scope.region(versions)
    sets = find_sets(scope.database, results, request, members=False).sets
    rows = figures(scope.database, versions, results, sets, request.level, region)
    return [row for row in rows if row["loci"]]


def _each(
    scope: Scope,
    baseline: Version,
    others: Sequence[Version],
    named: bool,
    answer: Callable[[Pair], _Answer],
) -> Iterator[tuple[str, _Answer]]:
    """An analysis that cannot be compared is refused if it was named, and else passed over."""
    answered = False
    for done, other in enumerate(others):
        progress.report("Comparing", done, len(others))
        try:
            pair = Pair.of(scope, baseline, other)
            found = answer(pair)
        except RegistryError as error:
            if named or isinstance(error, StorageError):
                raise
            note("doubt", f"{other.name} is not compared. {error.message}")
            continue
        pair.warn_of_shared_samples()
        answered = True
        yield other.name, found
    if not answered:
        raise RegistryError(f"There is no other analysis here to set against {baseline.name}.")


def _median(values: Floats) -> float | None:
    known = values[~np.isnan(values)]
    return float(np.median(known)) if len(known) else None
