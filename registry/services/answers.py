"""What a service returns, and the two ways in which a function becomes one."""

import inspect
from collections.abc import Callable, Iterator, Sized
from contextlib import contextmanager
from dataclasses import dataclass, fields
from functools import wraps
from pathlib import Path
from typing import Concatenate, Generic, ParamSpec, TypeVar

import pyarrow as pa

from registry.errors import RegistryError
from registry.model.choices import File, Names
from registry.notes import Note, collecting
from registry.phrases import option
from registry.queries.scope import Scope, flattened
from registry.services.arguments import checked_argument, checked_call
from registry.store.opening import Location, open_registry

_P = ParamSpec("_P")
_Rows = TypeVar("_Rows")


@dataclass(frozen=True)
class Answer(Generic[_Rows]):
    rows: _Rows
    notes: tuple[Note, ...]


@dataclass(frozen=True)
class Selection:
    """A registry, and the filters that every query takes. Several values of one mean either."""

    db: Location | None = None
    release: str | None = None
    locus: Names | None = None
    ancestry: Names | None = None
    trait: Names | None = None
    study: Names | None = None
    method: Names | None = None
    genes: File | None = None
    annotation: Names | None = None  # as `genes`, it adds columns and filters nothing

    def __post_init__(self) -> None:
        for field in fields(self):
            value = checked_argument(field.name, getattr(self, field.name), field.type)
            is_empty = isinstance(value, Sized) and not isinstance(value, str) and not len(value)
            if is_empty and field.name != "annotation":
                raise RegistryError(
                    f"{option(field.name)} is an empty list, which nothing can match. "
                    "Leave it out to keep everything."
                )
            object.__setattr__(self, field.name, value)

    @property
    def annotations(self) -> list[str]:
        return [] if self.annotation is None else flattened([self.annotation])

    @contextmanager
    def opened(self) -> Iterator[Scope]:
        """The registry is open, and a file locked, inside the block only."""
        locus, ancestry, trait, study, method = (
            () if given is None else tuple(flattened([given]))
            for given in (self.locus, self.ancestry, self.trait, self.study, self.method)
        )
        with open_registry(self.db) as database:
            scope = Scope(database, self.release, locus, ancestry, trait, study, method, self.genes)
            scope.check_traits()
            yield scope


def service(work: Callable[_P, _Rows]) -> Callable[_P, Answer[_Rows]]:
    """The rows that `work` returns, with the notes that were made meanwhile.

    Its arguments are first checked against its annotations.
    """
    signature = inspect.signature(work)

    @wraps(work)
    def answer(*args: _P.args, **kwargs: _P.kwargs) -> Answer[_Rows]:
        checked = checked_call(signature, args, kwargs)
        with collecting() as notes:
            rows = work(*checked.args, **checked.kwargs)
        return Answer(rows, tuple(notes))

    return answer


def reading(
    query: Callable[Concatenate[Scope, _P], pa.Table],
) -> Callable[Concatenate[Selection, _P], Answer[pa.Table]]:
    """As `service`, for a function of an open `Scope`. Callers give a `Selection` in its place."""

    @wraps(query)
    def rows(selection: Selection, /, *args: _P.args, **kwargs: _P.kwargs) -> pa.Table:
        # Imports are late here, since most calls need none of them and must start quickly.
        genes = None
        if selection.genes is not None:
            from registry.readers.side_files.genes import read_genes

            # First, so that a bad file is refused before a long query and holds no lock.
            genes = read_genes(Path(selection.genes))
        with selection.opened() as scope:
            names_genes = genes is not None or scope.has_stored_genes
            found = query(scope, *args, **kwargs)
            if names_genes:
                from registry.queries.genes import with_genes

                found = with_genes(scope, found, genes)
            if selection.annotations:
                from registry.queries.annotations.attaching import with_annotations

                found = with_annotations(scope, found, selection.annotations)
            return found

    return service(rows)
