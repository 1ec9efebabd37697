"""Priors on the number of causal variants, and their specifications as text."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from registry.arrays import Floats
from registry.errors import RegistryError, suggestion
from registry.maths.configurations import log_or_minus_infinity, log_sum
from registry.thresholds import SUM_FLAG_TOLERANCE

ONE_CAUSAL = "fixed:k=1"
# Per family: an example, the required keys and the optional ones.
_FAMILIES: dict[str, tuple[str, tuple[str, ...], tuple[str, ...]]] = {
    "fixed": ("fixed:k=2", ("k",), ()),
    "counts": ("counts:0=0.3,1=0.5,2=0.2", (), ()),
    "uniform": ("uniform:min=0,max=3", ("min", "max"), ()),
    "bernoulli": ("bernoulli:rho=0.01", ("rho",), ("min", "max")),
    "beta-binomial": ("beta-binomial:a=1,b=100", ("a", "b"), ("min", "max")),
    "finemap": ("finemap:max=5", ("max",), ()),
    "susie": ("susie:L=10", ("L",), ()),
}
# These state each count's mass, so dropping a count would change what the user said.
_LISTING = {"fixed", "counts", "uniform"}


@dataclass(frozen=True)
class Prior:
    spec: str
    family: str
    min_count: int | None = None
    max_count: int | None = None
    rho: float | None = None
    rho_per_candidate: bool | None = None
    a: float | None = None
    b: float | None = None
    effects: int | None = None
    listed: tuple[tuple[int, float], ...] = ()

    def parameters(self) -> dict[str, Any]:
        names = ("min_count", "max_count", "rho", "rho_per_candidate", "a", "b", "effects")
        return {name: getattr(self, name) for name in names}

    def log_counts(self, m: int) -> Floats | None:
        """ln pi(k) among m candidates, from k = 0 to the largest count with mass."""
        if self.family == "susie":
            return None
        if m < 1:
            raise RegistryError(f"A prior needs at least one candidate variant, not {m}.")
        lowest = self.min_count or 0
        highest = m if self.max_count is None else self.max_count
        needed = highest if self.family in _LISTING else lowest
        if needed > m:
            raise RegistryError(
                f"The prior '{self.spec}' gives mass to {needed} causal variants, but the number "
                f"of candidates is {m}. Keep its counts to {m} or fewer."
            )
        logs = self._log_weights(m, min(highest, m))
        logs[:lowest] = -np.inf
        if logs.max() == -np.inf:
            raise RegistryError(f"The prior '{self.spec}' allows no count with one candidate.")
        return logs - log_sum(logs)

    def _log_weights(self, m: int, highest: int) -> Floats:
        counts = np.arange(highest + 1)
        if self.listed:
            masses = np.zeros(highest + 1)
            masses[[k for k, _ in self.listed]] = [mass for _, mass in self.listed]
            return log_or_minus_infinity(masses)
        if self.family in _LISTING:
            return np.zeros(highest + 1)
        if self.a is not None and self.b is not None:
            steps = np.log(counts[:-1] + self.a) - np.log(m - counts[1:] + self.b)
            ratios: Floats = np.append(0, np.cumsum(steps))
            return log_binomials(m, highest) + ratios
        rho = self.rho or 1 / m
        if rho == 1:
            return np.where(counts == m, 0, -np.inf)
        odds = counts.astype(np.float64) * (math.log(rho) - math.log1p(-rho))
        return log_binomials(m, highest) + odds


def count_spec(result: dict[str, Any]) -> str | None:
    """The prior of a row of `result`. A single-causal model states its count by itself."""
    return result["prior"] or (ONE_CAUSAL if result["default_target"] == "single" else None)


@lru_cache(maxsize=256)
def known_log_counts(spec: str | None, m: int | None) -> Floats | None:
    """None where the prior or the number of candidates is unknown, or no count is implied."""
    return parse_prior(spec).log_counts(m) if spec and m and m > 0 else None


def log_binomials(m: int, highest: int) -> Floats:
    """ln C(m, k) for k = 0..highest, which is at most m."""
    k = np.arange(1, highest + 1)
    return np.append(0, np.cumsum(np.log((m - k + 1) / k)))


def parse_prior(spec: str) -> Prior:
    family, _, arguments = "".join(spec.lower().split()).partition(":")
    if family not in _FAMILIES:
        examples = "; ".join(example for example, _, _ in _FAMILIES.values())
        raise RegistryError(
            f"'{spec}' does not define a prior.{suggestion(family, _FAMILIES)} "
            f"Give a family and its numbers, as in: {examples}."
        )
    try:
        given = _pairs(arguments)
        return _listed(given) if family == "counts" else _parametric(family, given)
    except ValueError as problem:
        raise RegistryError(
            f"The prior '{spec}' is not valid: {problem}. An example is {_FAMILIES[family][0]}."
        ) from None


def _pairs(arguments: str) -> dict[str, str]:
    given: dict[str, str] = {}
    for pair in filter(None, arguments.split(",")):
        key, _, value = pair.partition("=")
        key = "L" if key == "l" else key
        if not key or not value:
            raise ValueError(f"'{pair}' is not of the form name=number")
        if key in given:
            raise ValueError(f"{key} is given twice")
        given[key] = value
    return given


def _listed(given: dict[str, str]) -> Prior:
    masses = {_whole("a count", k, 0): _real(f"count {k}", mass) for k, mass in given.items()}
    if len(masses) < len(given):
        raise ValueError("a count is given twice")
    for k, mass in masses.items():
        if mass < 0:
            raise ValueError(f"count {k} has the negative probability {mass:g}")
    total = sum(masses.values())
    if abs(total - 1) > SUM_FLAG_TOLERANCE:
        raise ValueError(f"its probabilities sum to {total:.6g}, but must sum to 1")
    listed = tuple(sorted((k, mass) for k, mass in masses.items() if mass))
    spec = "counts:" + ",".join(f"{k}={_shown(mass)}" for k, mass in listed)
    return Prior(spec, "counts", listed[0][0], listed[-1][0], listed=listed)


def _parametric(family: str, given: dict[str, str]) -> Prior:
    _, required, optional = _FAMILIES[family]
    keys = (*required, *optional)
    if unknown := [key for key in given if key not in keys]:
        raise ValueError(f"{family} takes {', '.join(keys)}, but not {unknown[0]}")
    if missing := [key for key in required if key not in given]:
        raise ValueError(f"it lacks {' and '.join(missing)}")
    per_candidate = family == "finemap" or given.get("rho") == "1/m"
    least = int(family in ("finemap", "susie"))
    whole = {k: _whole(k, v, least) for k, v in given.items() if k in ("k", "min", "max", "L")}
    real = {
        key: _real(key, value)
        for key, value in given.items()
        if key not in whole and (key, value) != ("rho", "1/m")
    }
    if not 0 < real.get("rho", 0.5) < 1:
        raise ValueError("rho must be above 0 and below 1, or 1/m")
    if min(real.values(), default=1) <= 0:
        raise ValueError("a and b must be above 0")
    lowest, highest = whole.get("min", whole.get("k", least)), whole.get("max", whole.get("k"))
    if highest is not None and lowest > highest:
        raise ValueError("min is above max")
    shown = given | {key: _shown(value) for key, value in (whole | real).items()}
    if "min" in optional and not lowest:
        shown.pop("min", None)
    return Prior(
        spec=f"{family}:" + ",".join(f"{key}={shown[key]}" for key in keys if key in shown),
        family=family,
        min_count=None if family == "susie" else lowest,
        max_count=highest,
        rho=real.get("rho"),
        rho_per_candidate=per_candidate if per_candidate or "rho" in real else None,
        a=real.get("a"),
        b=real.get("b"),
        effects=whole.get("L"),
    )


def _whole(name: str, text: str, least: int) -> int:
    if not text.isdecimal() or not least <= int(text) < 2**31:
        raise ValueError(f"{name} must be a count of {least} or more, not {text}")
    return int(text)


def _real(name: str, text: str) -> float:
    """A decimal number or a fraction such as 1/3."""
    numerator, slash, denominator = text.partition("/")
    try:
        value = float(numerator) / (float(denominator) if slash else 1)
    except (ValueError, ZeroDivisionError):
        value = math.nan
    if not math.isfinite(value):
        raise ValueError(f"{name} needs a number, not '{text}'")
    return value


def _shown(value: float) -> str:
    return repr(value).removesuffix(".0")
