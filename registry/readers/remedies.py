"""Refusals that know which options would get past them."""

from collections.abc import Mapping, Sequence
from typing import Any

from registry.errors import InputError

# Options of an import to change. Its `columns` are added to those given; None removes a value.
Remedy = Mapping[str, Any]


class RemediableError(InputError):
    """Any one of its remedies would do. The importer prints a whole command for each."""

    def __init__(self, message: str, remedies: Sequence[Remedy] = ()) -> None:
        super().__init__(message)
        self.remedies = remedies
