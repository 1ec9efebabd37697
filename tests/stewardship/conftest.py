import shutil

import psycopg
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


@pytest.fixture(scope="session")
def users(postgres):
    names = ("keeper", "boss", "lab1", "lab2", "viewer", "stranger")
    with psycopg.connect(postgres.url(), autocommit=True) as connection:
        for name in names:
            connection.execute(f"CREATE ROLE {name} LOGIN")


@pytest.fixture
def url_of(postgres, locations, users):
    """By user, the URL of a registry that was set up as docs/server.md says, by no superuser."""
    name = locations.blank("postgresql").rpartition("/")[2]
    with psycopg.connect(postgres.url(), autocommit=True) as connection:
        connection.execute(f"ALTER DATABASE {name} OWNER TO keeper")
        connection.execute(f"REVOKE CONNECT ON DATABASE {name} FROM PUBLIC")
    keeper = Registry(postgres.url(name, "keeper"))
    keeper.init()
    keeper.grant("boss", "admin")
    for user, role in {"lab1": "submitter", "lab2": "submitter", "viewer": "reader"}.items():
        Registry(postgres.url(name, "boss")).grant(user, role)
    return lambda user: postgres.url(name, user)
