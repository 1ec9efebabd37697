"""Store, query and compare statistical fine-mapping results."""

from typing import TYPE_CHECKING, Any

from registry.errors import (
    ConflictError,
    InputError,
    NotFoundError,
    RegistryError,
    RegistryWarning,
    StorageError,
)

if TYPE_CHECKING:
    from registry.api import Registry

__all__ = [
    "ConflictError",
    "InputError",
    "NotFoundError",
    "Registry",
    "RegistryError",
    "RegistryWarning",
    "StorageError",
]


def __getattr__(name: str) -> Any:
    # On first use, so that the CLI starts without pandas and SQLAlchemy.
    if name == "Registry":
        from registry.api import Registry

        return Registry
    raise AttributeError(name)
