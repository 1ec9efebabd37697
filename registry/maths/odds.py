"""Odds that reach 0 and infinity without clamping. NaN stands for no value."""

import numpy as np

from registry.arrays import Floats


def odds(probability: Floats) -> Floats:
    return ratio(probability, 1 - probability)


def ratio(numerator: Floats, denominator: Floats) -> Floats:
    """0 over 0 and infinity over infinity have no value."""
    with np.errstate(all="ignore"):
        return np.divide(numerator, denominator)
