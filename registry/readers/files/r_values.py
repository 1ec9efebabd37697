"""The content of R's .rds and .RData files, as vectors and lists.

`rdata` parses the file. Its own conversion is not used, because that fails on a file with a
function in it, and keeps only one of two elements that share a name.
"""

import math
import re
import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import psutil
from numpy.typing import NDArray

from registry.errors import InputError, bad_input
from registry.readers.files.source import Source

_WORKSPACE = re.compile(rb"RD[XAB][23]\r?\n")
_SINGLE_OBJECT = re.compile(rb"X\n\0\0\0[\2\3]|B\n[\2\3]\0\0\0|A\r?\n[23]\r?\n\d+\r?\n")
_BLOCK_BYTES = 2**24
# Parsing copies the content several times, and makes Python objects of each string and NULL.
_COPIES, _BYTES_PER_OBJECT = 5, 500
_STRING_CODE, _NULL_CODE = 9, 254
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")
# R's codes for environments that rdata has no name for, and a type that is written the same way.
_ALIKE = {248: "NAMESPACE", 250: "BASEENV", 252: "EMPTYENV"}
SAVE_AS_LIST = 'saveRDS(Filter(function(x) !is.function(x), mget(ls(fit), fit)), "fit.rds")'


@dataclass(frozen=True, eq=False)
class RVector:
    """A vector, matrix or factor. NA is masked, except in doubles, where it is NaN."""

    values: NDArray[Any]
    dimension_names: tuple[list[str] | None, ...]

    @property
    def is_text(self) -> bool:
        return self.values.dtype == object

    def reals(self) -> NDArray[np.float64]:
        return np.asarray(np.ma.filled(np.ma.asarray(self.values, np.float64), np.nan))


@dataclass(frozen=True, eq=False)
class RList:
    """A list or data frame; or the slots of an S4 object, or the variables of an environment."""

    values: list["RValue"]
    names: list[str] | None = None
    classes: tuple[str, ...] = ()
    row_names: list[str] | None = None

    def get(self, *path: str) -> "RValue":
        """`x$a$b`, without partial matching. None where a step is missing."""
        if not self.names or path[0] not in self.names:
            return None
        value = self.values[self.names.index(path[0])]
        if len(path) == 1:
            return value
        return value.get(*path[1:]) if isinstance(value, RList) else None

    def vector(self, *path: str) -> RVector | None:
        value = self.get(*path)
        return value if isinstance(value, RVector) and value.values.size else None

    def part(self, *path: str) -> "RList":
        """An empty list where there is none."""
        value = self.get(*path)
        return value if isinstance(value, RList) else RList([])

    def scalar(self, *path: str) -> Any:
        """R has no scalars, only vectors of one."""
        vector = self.vector(*path)
        return None if vector is None else vector.values.ravel()[:1].tolist()[0]

    def items(self) -> Iterator[tuple[str, "RValue"]]:
        """An element with no name goes by its position, from 1."""
        names = self.names or [""] * len(self.values)
        for position, (name, value) in enumerate(zip(names, self.values, strict=True), 1):
            yield name or str(position), value


# None stands for NULL, and for what holds no data, such as a function.
RValue = RVector | RList | None


def is_r_file(source: Source) -> bool:
    return is_workspace(source) or bool(_SINGLE_OBJECT.match(source.start))


def is_workspace(source: Source) -> bool:
    return bool(_WORKSPACE.match(source.start))


def unpacked(source: Source) -> bytes:
    """The decompressed file. A large one is first measured, with none of it kept."""
    try:
        with source.open() as stream:
            if len(block := stream.read(_BLOCK_BYTES)) < _BLOCK_BYTES:
                return block
            room = available_memory()
            while block:
                room -= _COPIES * len(block) + _BYTES_PER_OBJECT * _small_objects(block)
                if room < 0:
                    raise MemoryError
                block = stream.read(_BLOCK_BYTES)
        with source.open() as stream:
            return stream.read()
    except MemoryError:
        raise _too_large(source) from None


def parsed(source: Source, content: bytes) -> RValue:
    """A workspace is a list of its objects."""
    from rdata.parser import DEFAULT_ALTREP_MAP, RObjectType, parse_data

    # With this, functions that were made inside other functions can be passed over.
    RObjectType._missing_ = classmethod(  # type: ignore[method-assign,assignment]
        lambda types, code: types[_ALIKE[code]] if code in _ALIKE else None
    )
    expansions = {**DEFAULT_ALTREP_MAP, b"wrap_list": DEFAULT_ALTREP_MAP[b"wrap_real"]}
    expansions[b"deferred_string"] = _as_r_writes_them(expansions[b"deferred_string"])
    for name in (b"compact_intseq", b"compact_realseq"):
        expansions[name] = _within_memory(expansions[name])
    try:
        with warnings.catch_warnings():
            # It warns that it was not told the file's extension.
            warnings.simplefilter("ignore")
            tree = parse_data(content, altrep_constructor_dict=expansions)
        return _Conversion().value(tree.object)
    except MemoryError:
        raise _too_large(source) from None
    except Exception:  # rdata has no error class of its own
        raise _unreadable(source, content) from None


def available_memory() -> int:
    limits = [int(psutil.virtual_memory().available)]
    for path in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):
            limits.append(int(Path(path).read_text()))
    return min(limits)


def _small_objects(block: bytes) -> int:
    """About how many strings and NULLs: each opens with four bytes, from a zero to its code."""
    octets = np.frombuffer(block, np.uint8)
    has_code = (octets[3:] == _STRING_CODE) | (octets[3:] == _NULL_CODE)
    return int(np.count_nonzero(has_code & (octets[:-3] == 0)))


def _within_memory(expand: Any) -> Any:
    """R writes 1:2e9 in a few bytes."""

    def checked(state: Any) -> Any:
        # rdata makes a Python integer of each element on the way.
        if state.value[0] > _BLOCK_BYTES and state.value[0] * 50 > available_memory():
            raise MemoryError
        return expand(state)

    return checked


def _as_r_writes_them(expand: Any) -> Any:
    """R saves as.character(x) as the numbers. rdata spells NA as nan, and 100000L as 1e+05."""

    def corrected(state: Any) -> Any:
        info, texts = expand(state)
        for text, number in zip(texts, state.value[0].value.tolist(), strict=True):
            if number is None or math.isnan(number):
                text.value = None
            elif isinstance(number, int):
                text.value = str(number).encode()
        return info, texts

    return corrected


def _too_large(source: Source) -> InputError:
    return bad_input(
        source.path,
        None,
        "unpacked, this R file needs more memory than is available. In R, save only the results "
        "with saveRDS(), a few loci to a file.",
    )


def _unreadable(source: Source, content: bytes) -> InputError:
    if b".__enclos_env__" in content:
        problem = (
            "it holds an R6 object that cannot be opened without R. If the object is called fit, "
            f"save its fields as a list, and import that: {SAVE_AS_LIST}"
        )
    else:
        problem = (
            "this R file cannot be read. Either it is cut off or damaged, or it holds something "
            "that only R can open, such as raw bytes, a plot or some compiled functions. Load it "
            'in R and save the results alone, as in saveRDS(fit, "fit.rds").'
        )
    return bad_input(source.path, None, problem)


@dataclass
class _Conversion:
    # Environments can hold themselves. One that is still being converted is None.
    environments: dict[int, RValue] = field(default_factory=dict)

    def value(self, node: Any) -> RValue:
        node = node.referenced_object or node
        match node.info.type.name:
            case "LGL" | "INT" | "REAL":
                return self._vector(node.value, self._pairs(node.attributes))
            case "STR":
                texts = [_text(item) for item in node.value]
                masked = np.ma.masked_array(np.array(texts, object), [t is None for t in texts])
                return self._vector(masked, self._pairs(node.attributes))
            case "VEC":
                attributes = self._pairs(node.attributes)
                return RList(
                    [self.value(child) for child in node.value],
                    _texts(attributes.get("names")),
                    tuple(_texts(attributes.get("class")) or ()),
                    _texts(attributes.get("row.names")),
                )
            case "S4":
                slots = self._pairs(node.attributes)
                return RList(slots.values, slots.names, tuple(_texts(slots.get("class")) or ()))
            case "LIST":
                return self._pairs(node)
            case "ENV":
                if id(node) not in self.environments:
                    self.environments[id(node)] = None
                    self.environments[id(node)] = self._environment(node.value)
                return self.environments[id(node)]
        return None

    def _pairs(self, node: Any) -> RList:
        """A pairlist, in which R keeps attributes and variables."""
        names, values = [], []
        while node is not None and node.info.type.name == "LIST":
            symbol = node.tag and (node.tag.referenced_object or node.tag)
            name = (_text(symbol.value) if symbol else None) or ""
            value, node = node.value
            # R6 keeps its workings here, the object itself among them.
            if name != ".__enclos_env__":
                names.append(name)
                values.append(self.value(value))
        return RList(values, names)

    def _environment(self, environment: Any) -> RList:
        buckets = [environment.frame, *(environment.hash_table.value or ())]
        variables = dict(item for bucket in buckets for item in self._pairs(bucket).items())
        return RList([variables[name] for name in sorted(variables)], sorted(variables))

    @staticmethod
    def _vector(values: NDArray[Any], attributes: RList) -> RVector:
        if (levels := _texts(attributes.get("levels"))) and values.dtype.kind == "i":
            labels = np.array(levels, object)[np.ma.filled(values, 1) - 1]
            values = np.ma.masked_array(labels, np.ma.getmask(values))
        elif attributes.scalar("class") == "integer64":
            # bit64 keeps whole numbers in the bytes of doubles.
            values = np.ma.masked_equal(values.view(np.int64), np.iinfo(np.int64).min)
        shape = attributes.vector("dim")
        if shape is None:
            return RVector(values, (_texts(attributes.get("names")),))
        names = attributes.part("dimnames").values or [None] * len(shape.values)
        return RVector(values.reshape(shape.values.tolist(), order="F"), tuple(map(_texts, names)))


def _text(node: Any) -> str | None:
    if node.value is None:
        return None
    try:
        return str(node.value.decode())
    except UnicodeDecodeError:
        return str(node.value.decode("latin-1"))


def _texts(value: RValue) -> list[str] | None:
    if not isinstance(value, RVector) or not value.is_text:
        return None
    return [text or "" for text in value.values.tolist()]
