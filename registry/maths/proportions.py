"""A share, with its confidence interval."""

from math import sqrt
from statistics import NormalDist

_Z = NormalDist().inv_cdf(0.975)


def share_with_interval(name: str, count: int, total: int) -> dict[str, float | None]:
    """The columns `name`, `name_low` and `name_high`: count / total, and Wilson's 95% interval."""
    names = (name, f"{name}_low", f"{name}_high")
    if not total:
        return dict.fromkeys(names)
    centre = (count + _Z**2 / 2) / (total + _Z**2)
    margin = _Z * sqrt(count * (total - count) / total + _Z**2 / 4) / (total + _Z**2)
    low, high = centre - margin if count else 0.0, centre + margin if count < total else 1.0
    return dict(zip(names, (count / total, low, high), strict=True))
