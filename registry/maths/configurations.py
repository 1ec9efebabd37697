"""Sets of variants that are causal together, and sums over them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from registry.arrays import Floats, Integers, group_sums, groups_of, order_of
from registry.errors import RegistryError


@dataclass(frozen=True)
class Configurations:
    """Row i is members[offsets[i]:offsets[i + 1]]. An empty row is the null configuration."""

    offsets: Integers
    members: Integers

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @cached_property
    def sizes(self) -> Integers:
        return np.diff(self.offsets)

    @cached_property
    def rows(self) -> Integers:
        """The row of each entry of `members`."""
        return groups_of(self.offsets)

    def sorted(self) -> "Configurations":
        """The same rows, each with its members in ascending order."""
        return Configurations(self.offsets, self.members[order_of(self.rows, self.members)])

    def repeated_members(self) -> Integers:
        """The entries of `members` that equal the one before them in their row."""
        return np.flatnonzero((np.diff(self.members) == 0) & (np.diff(self.rows) == 0)) + 1

    def pips(self, probability: Floats, m: int) -> Floats:
        return group_sums(self.members, probability[self.rows], m)

    def count_posterior(self, probability: Floats) -> Floats:
        return group_sums(self.sizes, probability, 1)

    def member_sums(self, values: Floats) -> Floats:
        """For each row, the sum of its members' values."""
        return group_sums(self.rows, values[self.members], len(self))


def log_sum(logs: Floats) -> float:
    highest = float(logs.max(initial=-np.inf))
    if highest == -np.inf:
        return highest
    return highest + float(np.log(np.exp(logs - highest).sum()))


def log_or_minus_infinity(values: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        return np.log(values)


def posterior(log10_bf: Floats, log_prior: Floats) -> Floats:
    """Bayes factor times prior (a natural log), normalised over these rows."""
    scores = log10_bf * np.log(10) + log_prior
    if not (scores < np.inf).all():
        raise RegistryError("A Bayes factor is missing or infinite. Give each a finite log10_bf.")
    if not (scores > -np.inf).any():
        raise RegistryError(
            "The prior gives no mass to any configuration that the data support. "
            "Choose a prior that allows their causal counts."
        )
    weights: Floats = np.exp(scores - scores.max())
    return weights / float(weights.sum())
