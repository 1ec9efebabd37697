"""The values that parameters take. The CLI and Python offer the same."""

from collections.abc import Iterable
from os import PathLike
from typing import Any, Literal, get_args

from registry.errors import RegistryError, suggestion
from registry.phrases import option

File = str | PathLike[str]
# One name, or several.
Names = str | Iterable[str]

Target = Literal["single", "signal", "conditional", "any", "all", "reported"]
JointTarget = Literal["any", "all"]
SensitivityTarget = Literal["signal", "any", "all"]
Model = Literal["single", "multi"]
PipKind = Literal["tool", "kept"]
Shown = Literal["pips", "counts", "sets"]
ImageFormat = Literal["svg", "png", "pdf"]
TableFormat = Literal["table", "tsv", "csv", "json", "md", "parquet", "xlsx"]
Role = Literal["reader", "submitter", "admin", "none"]


def checked_choice(name: str, value: Any, choices: Any) -> None:
    """Refuse a value that is not in `choices`, a `Literal` or `Literal | None`."""
    kinds = get_args(choices)
    words = [word for kind in kinds if kind is not type(None) for word in get_args(kind) or [kind]]
    if value not in words and not (value is None and type(None) in kinds):
        raise RegistryError(
            f"{option(name)} is {value!r}; expected {', '.join(words[:-1])} or {words[-1]}."
            f"{suggestion(str(value), words)}"
        )
