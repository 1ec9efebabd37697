import pytest

from registry import Registry


@pytest.fixture
def file_registry(locations):
    """Readers know no database, so one engine will do."""
    return Registry(locations.empty("duckdb"))
