import shutil

import pytest

from registry import Registry
from tests.stewardship.simulated import populate


@pytest.fixture(scope="session")
def populated_once():
    return {}


@pytest.fixture
def copy_of_simulated(locations, populated_once):
    def make(engine):
        if engine not in populated_once:
            populate(Registry(location := locations.empty(engine)))
            populated_once[engine] = location
        original = populated_once[engine]
        if engine == "duckdb":
            return shutil.copy(original, locations.blank(engine))
        return locations.blank(engine, original.rpartition("/")[2])

    return make


@pytest.fixture
def full_db(copy_of_simulated, engine):
    """The location of `full`."""
    return copy_of_simulated(engine)


@pytest.fixture
def full(full_db):
    """The simulated registry, for a test to change as it likes."""
    return Registry(full_db)
