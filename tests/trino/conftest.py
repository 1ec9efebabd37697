import os
from importlib.util import find_spec

import pytest

from registry import Registry
from tests.trino.questions import store_samples

if not find_spec("trino") and not os.environ.get("CI"):
    pytest.skip("Trino's client is not installed", allow_module_level=True)


@pytest.fixture(scope="session")
def engine():
    """Trino's answers are held against those of a file."""
    return "duckdb"


@pytest.fixture(scope="session")
def exported(tmp_path_factory):
    """Gives the export of a registry, made once."""
    folders = {}

    def export(location):
        if location not in folders:
            folders[location] = tmp_path_factory.mktemp("export")
            Registry(location).export(folders[location])
        return folders[location]

    return export


@pytest.fixture(scope="session")
def samples_db(locations):
    return store_samples(locations.empty("duckdb"))
