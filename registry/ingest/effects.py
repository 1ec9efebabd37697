"""The one place where an effect is turned round, so that it is stored for the `alt` allele."""

import pyarrow as pa
import pyarrow.compute as pc

from registry.arrays import Booleans, booleans, column, only_where, with_columns

# What each value is subtracted from, to give that of the other allele.
_OPPOSITES = {"z": 0.0, "beta": 0.0, "frequency": 1.0}


def has_effect(values: pa.Table) -> Booleans:
    """The rows with a value that depends on which allele it is for."""
    known = booleans(pa.repeat(False, len(values)))
    for name in _OPPOSITES.keys() & values.column_names:
        known = known | booleans(values[name].is_valid())
    return known


def for_alt(values: pa.Table, ref: pa.Array, alt: pa.Array) -> pa.Table:
    """Turn z, beta and frequency together wherever `effect_allele` is `ref`.

    Values of an unknown allele, or of a variant without alleles, stay as they are.
    """
    effect = only_where(has_effect(values), column(values, "effect_allele", pa.string()))
    turn = booleans(pc.equal(effect, ref))
    if not turn.any():
        return with_columns(values, effect_allele=effect)
    turned = {
        name: pc.if_else(turn, pc.subtract(whole, values[name]), values[name])
        for name, whole in _OPPOSITES.items()
        if name in values.column_names
    }
    return with_columns(values, **turned, effect_allele=pc.if_else(turn, alt, effect))
