"""Dates and times that SQL has and Python lacks, such as 'infinity' and the year 20000."""

from datetime import date

import pyarrow as pa
import pyarrow.compute as pc

_EPOCH = date(1970, 1, 1)
_PER_DAY = {"s": 86_400, "ms": 86_400 * 10**3, "us": 86_400 * 10**6, "ns": 86_400 * 10**9}


def with_odd_times_as_text(table: pa.Table) -> pa.Table:
    """A column that holds such a value becomes text. All others stay as they are."""
    for index, field in enumerate(table.schema):
        if _may_hold_times(field.type):
            values = _as_text_if_odd(pa.concat_arrays([table[index].combine_chunks()]))
            table = table.set_column(index, field.name, values)
    return table


def _may_hold_times(kind: pa.DataType) -> bool:
    inner = (kind.field(index).type for index in range(kind.num_fields))
    return pa.types.is_temporal(kind) or any(map(_may_hold_times, inner))


def _as_text_if_odd(values: pa.Array) -> pa.Array:
    kind = values.type
    if pa.types.is_timestamp(kind) or pa.types.is_date32(kind):
        return _dates(values)
    if pa.types.is_time(kind):
        # SQL's day ends with 24:00:00.
        numbers = values.view(pa.int64() if kind.bit_width == 64 else pa.int32())
        ends_day = pc.equal(numbers, _PER_DAY[kind.unit])
        return pc.if_else(ends_day, "24:00:00", _text(values)) if _any(ends_day) else values
    if pa.types.is_struct(kind):
        fields = list(map(_as_text_if_odd, values.flatten()))
        return pa.StructArray.from_arrays(fields, kind.names, mask=values.is_null())
    if pa.types.is_map(kind):
        keys, items = _as_text_if_odd(values.keys), _as_text_if_odd(values.items)
        return pa.MapArray.from_arrays(values.offsets, keys, items, mask=values.is_null())
    if pa.types.is_fixed_size_list(kind):
        return _as_text_if_odd(values.cast(pa.list_(kind.value_type)))
    if pa.types.is_list(kind) or pa.types.is_large_list(kind):
        items = _as_text_if_odd(values.values)
        return type(values).from_arrays(values.offsets, items, mask=values.is_null())
    return values


def _dates(values: pa.Array) -> pa.Array:
    is_date = pa.types.is_date32(values.type)
    numbers = values.view(pa.int32() if is_date else pa.int64()).cast(pa.int64())
    # Engines store infinity as the largest number that fits.
    largest = 2 ** (values.type.bit_width - 1) - 1
    per_day = 1 if is_date else _PER_DAY[values.type.unit]
    first = max((date.min - _EPOCH).days * per_day, -largest + 1)
    last = min(((date.max - _EPOCH).days + 1) * per_day - 1, largest - 1)
    if not _any(pc.or_(pc.less(numbers, first), pc.greater(numbers, last))):
        return values
    infinite = pc.or_(pc.less_equal(numbers, -largest), pc.equal(numbers, largest))
    finite = _text(pc.if_else(infinite, None, values))
    return pc.if_else(infinite, pc.if_else(pc.less(numbers, 0), "-infinity", "infinity"), finite)


def _text(values: pa.Array) -> pa.Array:
    return values.cast(pa.string())


def _any(flags: pa.Array) -> bool:
    return bool(pc.any(flags).as_py())
