"""Objects in R's .rds and .RData files, read without R."""

import re
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from registry.errors import InputError, bad_input, suggestion
from registry.readers.files.source import Source

_WORKSPACE = re.compile(rb"RD[XAB][23]\r?\n")
_SINGLE_OBJECT = re.compile(rb"X\n\0\0\0[\2\3]|B\n[\2\3]\0\0\0|A\r?\n[23]\r?\n\d+\r?\n")


@dataclass(frozen=True)
class Found:
    value: Any
    path: tuple[str, ...]  # list names, or positions from 1
    own_names: tuple[str, ...]  # the steps of the path that tell it from others of its kind

    def __str__(self) -> str:
        return "$".join(self.path)


def is_r_file(source: Source) -> bool:
    return bool(_WORKSPACE.match(source.start) or _SINGLE_OBJECT.match(source.start))


def find_objects(source: Source, wanted: Callable[[Any], bool]) -> list[Found]:
    """The wanted objects, to any depth of lists."""
    import rdata

    if not is_r_file(source):
        raise bad_input(source.path, None, "not a file written by R's saveRDS() or save().")
    content = source.content()
    try:
        with warnings.catch_warnings():
            # It warns of each S3 class that it returns as a plain list.
            warnings.simplefilter("ignore")
            parsed = rdata.parser.parse_data(content)
            top, repeated = rdata.conversion.convert(parsed), _repeats_a_name(parsed.object)
    except Exception as error:  # rdata has no error class of its own
        raise bad_input(
            source.path,
            None,
            f"this R file is cut off or holds an object that cannot be read ({error!r}). "
            "Save the fit alone with saveRDS().",
        ) from None
    if repeated:
        raise bad_input(
            source.path,
            None,
            "a list in it has several elements of one name, or with none. Name each differently.",
        )
    return list(_search(top, wanted, workspace=bool(_WORKSPACE.match(content))))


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
        raise _no_such_object(found, name, source)
    return chosen


def listed(found: list[Found]) -> str:
    return ", ".join(map(str, found[:8])) + (", ..." if len(found) > 8 else "")


def _no_such_object(found: list[Found], name: str, source: Source) -> InputError:
    advice = (
        f"{suggestion(name, map(str, found))} Its fits are {listed(found)}."
        if found[0].path
        else " It is one fit, so leave --object out."
    )
    return bad_input(source.path, None, f"it holds no fit called '{name}'.{advice}")


def _repeats_a_name(node: Any) -> bool:
    """`rdata` makes a named list a dict, which would silently keep one of two namesakes."""
    from rdata.conversion import convert
    from rdata.parser import RObjectType

    if node.info.type not in (RObjectType.VEC, RObjectType.LIST):
        return False
    lists = [i for i, child in enumerate(node.value) if child.info.type == RObjectType.VEC]
    if len(lists) > 1 and node.attributes is not None:
        names = convert(node.attributes).get("names")
        if names is not None and len({names[i] for i in lists}) < len(lists):
            return True
    return any(map(_repeats_a_name, node.value))


def _search(value: Any, wanted: Callable[[Any], bool], workspace: bool = False) -> Iterator[Found]:
    if wanted(value):
        yield Found(value, (), ())
    elif isinstance(value, dict | list):
        children = value.items() if isinstance(value, dict) else enumerate(value, 1)
        inside = {str(name): list(_search(child, wanted)) for name, child in children}
        telling = sum(map(bool, inside.values())) > 1 or (len(value) == 1 and not workspace)
        for name, found in inside.items():
            for one in found:
                own_names = (name, *one.own_names) if telling else one.own_names
                yield Found(one.value, (name, *one.path), own_names)
