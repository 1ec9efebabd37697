"""P values as logarithms, since that of a z score above 38 is smaller than any float."""

import math

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from registry.arrays import Floats, joined, nullable

# As in the views: below this, only the logarithm is given.
_SMALLEST_POWER = 300


def neg_log10_p_of_z(z: Floats) -> Floats:
    """Two-sided, under the normal distribution. NaN where z is not a finite number."""
    if not np.isfinite(z).any():
        return np.full(len(z), np.nan)
    from scipy.special import log_ndtr

    power = -(log_ndtr(-np.abs(z)) + math.log(2)) / math.log(10)
    return np.where(np.isfinite(power), np.abs(power), np.nan)


def p_numbers(neg_log10_p: Floats) -> pa.Array:
    """Null where a float would round to 0."""
    return nullable(10.0 ** -np.where(neg_log10_p <= _SMALLEST_POWER, neg_log10_p, np.nan))


def mantissas_and_exponents(neg_log10_p: Floats, decimals: int) -> tuple[pa.Array, pa.Array]:
    """P = mantissa x 10^exponent, with a rounded mantissa from 1 to below 10."""
    power = np.where(neg_log10_p < 2**31 - 1, neg_log10_p, np.nan)
    exponent = np.floor(-power)
    mantissa = np.round(10.0 ** (-power - exponent), decimals)
    carried = mantissa >= 10
    return nullable(np.where(carried, 1, mantissa)), nullable(exponent + carried, pa.int32())


def p_texts(neg_log10_p: Floats) -> pa.Array:
    """To three digits, however small: 2.16e-545."""
    mantissa, exponent = mantissas_and_exponents(neg_log10_p, 2)
    return pc.if_else(mantissa.is_valid(), joined(mantissa, exponent, separator="e"), None)
