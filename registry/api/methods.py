"""Services as methods that return DataFrames."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, Concatenate, ParamSpec, TypeVar

import pandas as pd
import pyarrow as pa

from registry.queries.asking import ask
from registry.store.database import Database
from registry.store.opening import Location

_P = ParamSpec("_P")
_Answer = TypeVar("_Answer")
_Method = TypeVar("_Method", bound=Callable[..., Any])
# Whole numbers and flags stay what they are where some are missing.
_NULLABLE = {
    **dict.fromkeys([pa.int16(), pa.int32(), pa.int64()], pd.Int64Dtype()),
    pa.bool_(): pd.BooleanDtype(),
}


class HasLocation:
    _location: str


def data_frame(table: pa.Table) -> pd.DataFrame:
    lists = [index for index, field in enumerate(table.schema) if pa.types.is_list(field.type)]
    plain = table.select([index for index in range(table.num_columns) if index not in lists])
    frame: pd.DataFrame = plain.to_pandas(
        types_mapper=_NULLABLE.get, use_threads=len(table) > 100_000
    )
    for index in lists:
        values = pd.Series(table[index].to_pylist(), dtype=object)
        frame.insert(index, table.column_names[index], values, allow_duplicates=True)
    return frame


def query(
    service: Callable[Concatenate[Database, _P], pa.Table],
) -> Callable[Concatenate[HasLocation, _P], pd.DataFrame]:
    """For a service that takes an open registry."""

    def method(self: HasLocation, /, *args: _P.args, **kwargs: _P.kwargs) -> pd.DataFrame:
        return data_frame(ask(self._location, service, *args, **kwargs))

    return _documented(method, service)


def command(
    service: Callable[Concatenate[Location | None, _P], pa.Table],
) -> Callable[Concatenate[HasLocation, _P], pd.DataFrame]:
    """For a service that opens the registry itself."""

    def method(self: HasLocation, /, *args: _P.args, **kwargs: _P.kwargs) -> pd.DataFrame:
        return data_frame(service(self._location, *args, **kwargs))

    return _documented(method, service)


def plain(
    service: Callable[Concatenate[Location | None, _P], _Answer],
) -> Callable[Concatenate[HasLocation, _P], _Answer]:
    """For a service whose answer is not rows."""

    def method(self: HasLocation, /, *args: _P.args, **kwargs: _P.kwargs) -> _Answer:
        return service(self._location, *args, **kwargs)

    return _documented(method, service, rows=False)


def _documented(method: _Method, service: Callable[..., Any], rows: bool = True) -> _Method:
    """So that `help` shows the service's arguments and text."""
    functools.update_wrapper(method, service)
    signature = inspect.signature(service)
    own, *rest = signature.parameters.values()
    first = own.replace(name="self", annotation=inspect.Parameter.empty)
    vars(method)["__signature__"] = inspect.Signature(
        [first, *rest], return_annotation=pd.DataFrame if rows else signature.return_annotation
    )
    return method
