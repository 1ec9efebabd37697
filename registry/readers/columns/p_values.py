"""P values, which can be far smaller than the smallest float."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from registry.arrays import floats, nullable

_NUMBER = r"^\+?(?P<digits>\d+\.?\d*|\.\d+)(?:[eE]\+?(?P<power>-?\d+))?$"


def neg_log10(written: pa.Array) -> pa.Array:
    """-log10 of P values given as text, so that 1e-400 is 400.

    Null for what is no number, and for 0, which says only that the writer's float underflowed.
    """
    parts = pc.extract_regex(pc.utf8_trim_whitespace(written.cast(pa.string())), _NUMBER)
    digits = floats(pc.struct_field(parts, "digits").cast(pa.float64()))
    power = pc.struct_field(parts, "power")
    power = floats(pc.if_else(pc.equal(power, ""), "0", power).cast(pa.float64()))
    return nullable(0.0 - np.log10(np.where(digits > 0, digits, np.nan)) - power)
