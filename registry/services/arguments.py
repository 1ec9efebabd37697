"""Checking a service's arguments against its annotations, so that a mistake gets a clear error."""

import inspect
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from numbers import Integral, Real
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

import numpy as np

from registry.errors import RegistryError, suggestion
from registry.phrases import option

# For an annotation: the types that a user may give for it, and what to call them.
_PLAIN: dict[Any, tuple[Any, str]] = {
    NoneType: (NoneType, ""),
    bool: (bool | np.bool_, "True or False"),
    int: (Integral, "a whole number"),
    float: (Real, "a number"),
    str: (str, "text"),
    os.PathLike: (os.PathLike, "a path"),
}
_LISTS = (Iterable, Sequence, list)
# Python puts these in place of the bytes of an argument that are not UTF-8.
_UNDECODED = re.compile("[\ud800-\udfff]")


def checked_call(
    signature: inspect.Signature, args: Sequence[Any], kwargs: Mapping[str, Any]
) -> inspect.BoundArguments:
    call = signature.bind(*args, **kwargs)
    for name, given in call.arguments.items():
        parameter = signature.parameters[name]
        kind = parameter.annotation
        if parameter.kind is parameter.VAR_POSITIONAL:
            given = tuple(checked_argument(name, value, kind) for value in given)
        elif parameter.kind is parameter.VAR_KEYWORD:
            given = {key: checked_argument(key, value, kind) for key, value in given.items()}
        else:
            given = checked_argument(name, given, kind)
        call.arguments[name] = given
    return call


def checked_argument(name: str, value: Any, annotation: Any) -> Any:
    """The value, with an iterator as a list and NumPy's numbers as Python's."""
    if isinstance(value, Iterator):
        value = list(value)
    elif isinstance(value, np.generic):
        value = value.item()
    kinds = _alternatives(annotation)
    # A count from a table with gaps is a float.
    if int in kinds and float not in kinds and isinstance(value, float) and value.is_integer():
        value = int(value)
    if not _fits(value, annotation):
        words = [word for kind in kinds if get_origin(kind) is Literal for word in get_args(kind)]
        *others, last = filter(None, [*words, *map(_described, kinds)])
        expected = f"{', '.join(others)} or {last}" if others else last
        nearest = suggestion(value, words) if isinstance(value, str) else ""
        raise RegistryError(f"{option(name)} is {_shown(value)}; expected {expected}.{nearest}")
    for text in _texts(value):
        if _UNDECODED.search(text):
            raise RegistryError(
                f"'{_UNDECODED.sub('?', text)}' is not UTF-8 where the ? stands. Set the terminal "
                "or script to UTF-8; if it is a file's name, rename the file."
            )
    return value


def _alternatives(annotation: Any) -> tuple[Any, ...]:
    return get_args(annotation) if get_origin(annotation) in (Union, UnionType) else (annotation,)


def _fits(value: Any, annotation: Any) -> bool:
    """An annotation of a kind that is not known here lets anything pass."""
    if len(kinds := _alternatives(annotation)) > 1:
        return any(_fits(value, kind) for kind in kinds)
    origin = get_origin(annotation) or annotation
    if origin is Literal:
        return isinstance(value, str) and value in get_args(annotation)
    if origin in _LISTS:
        (item,) = get_args(annotation) or (Any,)
        return _is_list(value) and all(_fits(each, item) for each in value)
    if origin is Mapping:
        return isinstance(value, Mapping)
    if origin in (int, float) and isinstance(value, bool):
        return False
    return origin not in _PLAIN or isinstance(value, _PLAIN[origin][0])


def _is_list(value: Any) -> bool:
    """A DataFrame is not one: it would pass for a list of its columns' names."""
    return isinstance(value, Iterable) and getattr(value, "ndim", 1) == 1


def _described(kind: Any) -> str:
    origin = get_origin(kind) or kind
    if origin in _LISTS:
        return "a list of texts" if get_args(kind) == (str,) else "a list"
    return "a dict" if origin is Mapping else _PLAIN.get(origin, (None, ""))[1]


def _shown(value: Any) -> str:
    if isinstance(value, str):
        return repr(value)
    return repr(value) if isinstance(value, Real | None) else f"a {_type_of(value)}"


def _type_of(value: Any) -> str:
    name = type(value).__name__
    if not _is_list(value) or isinstance(value, bytes | Mapping):
        return name
    return f"{name} of {', '.join(sorted({type(item).__name__ for item in value})) or 'nothing'}"


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str | os.PathLike):
        yield os.fsdecode(value)
    elif isinstance(value, Mapping):
        yield from _texts(list(value.items()))
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _texts(item)
