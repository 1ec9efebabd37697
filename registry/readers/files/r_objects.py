"""Finding fits and tables in an R file, whatever else it holds."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

import numpy as np
import pyarrow as pa

from registry.errors import InputError, bad_input, suggestion
from registry.phrases import option
from registry.readers.columns.roles import has_role
from registry.readers.files.r_values import (
    SAVE_AS_LIST,
    RList,
    RValue,
    RVector,
    is_r_file,
    is_workspace,
    parsed,
    unpacked,
)
from registry.readers.files.source import Source

__all__ = ["is_r_file"]

_T = TypeVar("_T")
_GROUP_COLUMN = re.compile(r"ancestry|anc|pop|population|cohort|study|method|tissue|context", re.I)


@dataclass(frozen=True)
class Found:
    value: Any
    path: tuple[str, ...] = ()  # list names, or positions from 1
    own_names: tuple[str, ...] = ()  # the steps of the path that tell it from others of its kind
    # What the other columns of a data frame say of a value in a list column.
    is_locus: bool = False
    trait: str | None = None

    def __str__(self) -> str:
        return "$".join(self.path)


class _Opened:
    """Each step is taken once, even if it fails: a huge file takes seconds to refuse."""

    def __init__(self, source: Source) -> None:
        # A copy, as the cache must not keep its own key alive.
        self._source = Source(source.path)
        self._refusals: dict[str, str] = {}

    @cached_property
    def content(self) -> bytes:
        return self._once("content", lambda: unpacked(self._source))

    @cached_property
    def value(self) -> RValue:
        return self._once("value", lambda: parsed(self._source, self.content))

    def _once(self, name: str, step: Callable[[], _T]) -> _T:
        if name not in self._refusals:
            try:
                return step()
            except InputError as error:
                self._refusals[name] = error.message
        raise InputError(self._refusals[name])


# Several formats ask about each file in turn. Only the last is kept, so that memory stays level.
_last_opened: WeakKeyDictionary[Source, _Opened] = WeakKeyDictionary()


def _opened(source: Source) -> _Opened:
    if (opened := _last_opened.get(source)) is None:
        if not is_r_file(source):
            raise bad_input(source.path, None, "not a file written by R's saveRDS() or save().")
        _last_opened.clear()
        opened = _last_opened[source] = _Opened(source)
    return opened


def mentions(source: Source, *words: str) -> bool:
    """Whether it is an R file with all these words in it, which is far quicker than parsing it."""
    return is_r_file(source) and all(word.encode() in _opened(source).content for word in words)


def find_objects(source: Source, wanted: Callable[[RValue], bool]) -> list[Found]:
    """The wanted objects, to any depth of lists, environments and S4 objects."""
    found = list(_search(_opened(source).value, wanted, is_workspace(source)))
    for path, count in Counter(map(str, found)).items():
        if count > 1:
            raise bad_input(
                source.path,
                None,
                f"a list in it has several elements of one name ({path}). Name each differently.",
            )
    return found


def select_objects(found: list[Found], name: str, source: Source) -> list[Found]:
    """Those whose path holds the steps of `name`: `EUR`, `fits$EUR`, `fits[[2]]`, `fits$*`."""
    exact = [one for one in found if name in (str(one), *one.path)]
    steps = tuple(step for step in re.split(r"""[$\[\]"'`]+""", name) if step not in ("", "*"))
    chosen = exact or [
        one
        for one in found
        if any(one.path[at : at + len(steps)] == steps for at in range(len(one.path) + 1))
    ]
    if not chosen:
        advice = (
            f"{suggestion(name, map(str, found))} It holds {listed(found)}."
            if found[0].path
            else f" It is one object, so leave {option('object')} out."
        )
        raise bad_input(source.path, None, f"it holds no results called '{name}'.{advice}")
    return chosen


def listed(found: list[Found]) -> str:
    return ", ".join(map(str, found[:8])) + (", ..." if len(found) > 8 else "")


def r_tables(source: Source, object_name: str | None = None) -> dict[str, pa.Table]:
    """Data frames, lists of sets and named vectors of PIPs, by their paths in the file."""
    top = _opened(source).value
    if is_workspace(source) and isinstance(top, RList):
        # A workspace's own vectors are not the sets of one list.
        found = [
            replace(one, path=(name, *one.path))
            for name, value in top.items()
            for one in _tables_in(value)
        ]
    else:
        found = _tables_in(top)
    if found and object_name:
        found = select_objects(found, object_name, source)
    return {str(one): _table(one.value) for one in found}


def nothing_to_read(source: Source) -> InputError:
    """The refusal of an R file in which no format finds results."""
    top = _opened(source).value
    names = [name for name, _ in top.items()] if isinstance(top, RList) else []
    held = f" It holds {', '.join(names[:12])}{', ...' * (len(names) > 12)}." if names else ""
    if mentions(source, ".__enclos_env__"):
        held += (
            f" To see the fields of an R6 object called fit, save them as a list: {SAVE_AS_LIST}"
        )
    return bad_input(
        source.path,
        None,
        "this R file holds no fit of susieR, pecotmr, MESuSiE, XMAP or CARMA, and no table of "
        f"results. Save a fit, or a data frame of variants and PIPs, with saveRDS().{held}",
    )


def _search(
    value: RValue, wanted: Callable[[RValue], bool], workspace: bool = False
) -> Iterator[Found]:
    if wanted(value):
        yield Found(value)
    elif isinstance(value, RList):
        search = partial(_search_rows, value) if is_frame(value) else _search
        inside = [(name, list(search(child, wanted))) for name, child in value.items()]
        is_only_element = len(inside) == 1 and not workspace and not is_frame(value)
        telling = sum(bool(found) for _, found in inside) > 1 or is_only_element
        for name, found in inside:
            for one in found:
                own_names = (name, *one.own_names) if telling else one.own_names
                yield replace(one, path=(name, *one.path), own_names=own_names)


def _search_rows(frame: RList, column: RValue, wanted: Callable[[RValue], bool]) -> Iterator[Found]:
    """The cells of a list column go by what the other columns call their rows."""
    if not isinstance(column, RList) or is_frame(column):
        return
    cells = [list(_search(cell, wanted)) for cell in column.values]
    if not any(cells):
        return
    labels = _row_labels(frame, len(cells))
    trait_column = next((name for name in labels if has_role([name], "trait")), None)
    locus_columns = [name for name in labels if has_role([name], "locus")]
    telling = [
        name
        for name, values in labels.items()
        if name in locus_columns or (name != trait_column and len(set(values)) > 1)
    ]
    rows_are_loci = bool(locus_columns or trait_column) and telling == locus_columns
    for row, (cell_name, _) in enumerate(column.items()):
        steps = tuple(values[row] for values in labels.values()) or (cell_name,)
        names = tuple(labels[name][row] for name in telling) if labels else steps
        for one in cells[row]:
            yield replace(
                one,
                path=(*steps, *one.path),
                own_names=(*names, *one.own_names),
                is_locus=rows_are_loci and not one.own_names,
                trait=labels[trait_column][row] if trait_column else None,
            )


def _row_labels(frame: RList, count: int) -> dict[str, list[str]]:
    """Columns of loci, traits and groups, then other text until the rows are told apart."""
    columns = {
        name: value
        for name, value in frame.items()
        if isinstance(value, RVector) and value.values.shape == (count,)
    }
    known = [n for n in columns if has_role([n], "locus", "trait") or _GROUP_COLUMN.fullmatch(n)]
    others = [name for name, value in columns.items() if value.is_text and name not in known]
    labels = {name: _as_labels(columns[name]) for name in known}
    while len(set(zip(*labels.values(), strict=True))) < count:
        if not others:
            return {**labels, "row": [str(row) for row in range(1, count + 1)]} if labels else {}
        name = others.pop(0)
        labels[name] = _as_labels(columns[name])
    return labels


def _as_labels(column: RVector) -> list[str]:
    return [f"{v:.15g}" if isinstance(v, float) else str(v) for v in column.values.tolist()]


def is_frame(value: RValue) -> bool:
    return isinstance(value, RList) and "data.frame" in value.classes


def _tables_in(value: RValue) -> list[Found]:
    if _is_named_numbers(value):
        return [Found(value)]
    return list(_search(value, lambda part: is_frame(part) or _is_list_of_sets(part)))


def _is_named_numbers(value: RValue) -> bool:
    return _is_column(value, "f") and isinstance(value, RVector) and bool(value.dimension_names[0])


def _is_column(value: RValue, kinds: str) -> bool:
    return (
        isinstance(value, RVector) and value.values.ndim == 1 and value.values.dtype.kind in kinds
    )


def _is_list_of_sets(value: RValue) -> bool:
    """Each element holds variant IDs, or probabilities that are named by them."""
    if not isinstance(value, RList) or value.classes or not value.values:
        return False
    return all(_is_column(part, "O") for part in value.values) or all(
        map(_is_named_numbers, value.values)
    )


def _table(value: RVector | RList) -> pa.Table:
    if isinstance(value, RVector):
        if value.is_text:
            return pa.table({"variant": as_arrow(value)})
        return pa.table({"variant": value.dimension_names[0], "pip": as_arrow(value)})
    if not is_frame(value):
        sets = [(name, _table(members)) for name, members in value.items() if members]
        return pa.concat_tables(
            members.add_column(0, "set", pa.repeat(name, len(members))) for name, members in sets
        )
    columns = [("row_names", pa.array(value.row_names))] if value.row_names else []
    for name, column in value.items():
        if isinstance(column, RVector) and column.values.shape[1:] in ((), (1,)):
            columns.append((name, as_arrow(column)))
        elif isinstance(column, RList) and (lists := _list_column(column)) is not None:
            columns.append((name, lists))
    return pa.table([values for _, values in columns], names=[name for name, _ in columns])


def _list_column(column: RList) -> pa.Array | None:
    """None unless its cells are plain vectors, all of text or all of numbers."""
    cells = [cell for cell in column.values if cell is not None]
    if is_frame(column) or not any(
        all(_is_column(cell, kinds) for cell in cells) for kinds in ("O", "if")
    ):
        return None
    return pa.array([c.values.tolist() if isinstance(c, RVector) else [] for c in column.values])


def as_arrow(vector: RVector) -> pa.Array:
    values = vector.values.ravel()
    missing = np.isnan(values) if values.dtype.kind == "f" else np.ma.getmaskarray(values)
    return pa.array(np.ma.getdata(values), pa.string() if vector.is_text else None, mask=missing)
