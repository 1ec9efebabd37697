"""Each way of pooling separate fits, judged on the signals that two or more of them found."""

from collections import defaultdict
from typing import Any

import pandas as pd

from registry import Registry
from registry.thresholds import DEFAULT_LEVEL, HIGH_PIP

# A set's members, each with its probability if the method gives one.
Members = dict[str, float | None]


def verdicts(registry: Registry, parents: list[str], truth: pd.DataFrame) -> pd.DataFrame:
    """A set is covered if it holds a variant that is causal in any ancestry."""
    sets = {name: _sets(registry, name, DEFAULT_LEVEL) for name in ("combined", "joint", *parents)}
    in_sets = {name: {v for own in sets[name].values() for v in own} for name in parents}
    methods: dict[str, list[Members]] = defaultdict(list)
    for name in ("combined", "joint", parents[0]):
        methods[name] = [
            own
            for own in sets[name].values()
            if sum(not in_sets[parent].isdisjoint(own) for parent in parents) > 1
        ]

    whole = {name: _sets(registry, name, 1) for name in parents}
    for group in registry.signals(parents).query("n_found > 1").to_dict("records"):
        found = [name for name in parents if group[f"status_{name}"] == "found"]
        places = [(name, (group["locus"], group[f"signal_{name}"])) for name in found]
        members = [set(sets[name][place]) for name, place in places]
        methods["union"].append(dict.fromkeys(set.union(*members)))
        methods["intersection"].append(dict.fromkeys(set.intersection(*members)))
        mean = pd.DataFrame(whole[name][place] for name, place in places).fillna(0).mean()
        mean = mean.sort_values(ascending=False)
        inside = mean[mean.cumsum() - mean < DEFAULT_LEVEL]
        methods["mean"].append(dict(zip(inside.index, inside, strict=True)))
    causal = {v.removeprefix("chr").replace("_", ":") for v in truth["variant"].dropna()}
    return pd.DataFrame({"method": name, **_verdict(own, causal)} for name, own in methods.items())


def _sets(registry: Registry, name: str, level: float) -> dict[tuple[str, int], Members]:
    rows = registry.sets(name, level=level, members=True)
    sets: dict[tuple[str, int], Members] = defaultdict(dict)
    for row in rows[["locus", "signal", "variant", "probability"]].itertuples(index=False):
        sets[row[0], row[1]][row[2]] = row[3]
    return sets


def _verdict(sets: list[Members], causal: set[str]) -> dict[str, Any]:
    high = pd.DataFrame(
        [(p, v in causal) for own in sets for v, p in own.items() if p and p > HIGH_PIP],
        columns=["stated", "causal"],
    )
    return {
        "sets": len(sets),
        "coverage": sum(not causal.isdisjoint(own) for own in sets) / len(sets),
        "mean_size": sum(map(len, sets)) / len(sets),
        "above_0.9": len(high),
        **{name: high[name].astype(float).mean() for name in ("stated", "causal")},
    }
