"""`registry` is an empty registry, on each engine in turn; `study` holds the reference study."""

import itertools
import shutil
import tempfile
from pathlib import Path

import psycopg
import pytest
from hypothesis import HealthCheck, settings

from registry import Registry
from registry.store.opening import open_registry
from scripts.local_postgres import Server, free_port, server_programs
from tests.shared_data import data_path, unavailable

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=60,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("seeded")

ANCESTRIES = ("EUR", "AFR", "EAS")


class Locations:
    """Fresh places for registries. Copying a migrated one is quicker than migrating each."""

    def __init__(self, request, folder):
        self._request, self._folder = request, folder
        self._numbers, self._templates = itertools.count(), {}

    def blank(self, engine, template="template0"):
        """A place with no schema yet."""
        name = f"registry{next(self._numbers)}"
        if engine == "duckdb":
            return str(self._folder / f"{name}.duckdb")
        server = self._request.getfixturevalue("postgres")
        with psycopg.connect(server.url(), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
        return server.url(name)

    def empty(self, engine):
        if engine not in self._templates:
            with open_registry(location := self.blank(engine), "create"):
                self._templates[engine] = location
        if engine == "duckdb":
            return shutil.copy(self._templates[engine], self.blank(engine))
        return self.blank(engine, self._templates[engine].rpartition("/")[2])


@pytest.fixture(scope="session")
def postgres():
    if server_programs() is None:
        unavailable("PostgreSQL's server is not installed")
    # Not under pytest's own folder, which the server's user may not enter.
    with tempfile.TemporaryDirectory() as folder:
        server = Server(Path(folder), free_port())
        server.start("fsync=off")
        yield server
        server.stop("immediate")


@pytest.fixture(scope="session")
def locations(request, tmp_path_factory):
    return Locations(request, tmp_path_factory.mktemp("registries"))


@pytest.fixture(scope="session", params=["duckdb", "postgresql"])
def engine(request):
    return request.param


@pytest.fixture
def db(locations, engine):
    """The location of `registry`."""
    return locations.empty(engine)


@pytest.fixture
def registry(db):
    return Registry(db)


@pytest.fixture(scope="session")
def study_locations():
    return {}


@pytest.fixture
def study_db(locations, engine, study_locations):
    """The location of `study`. Tests must not change it."""
    if engine not in study_locations:
        folder, location = data_path("study"), locations.empty(engine)
        store = Registry(location).import_results
        for label in ANCESTRIES:
            fits = sorted(folder.glob(f"susie/*.{label}.rds"))
            store(fits, analysis=label.lower(), ancestry=label, build="GRCh38")
        store(folder / "sushie", analysis="joint", ancestry=ANCESTRIES, build="GRCh38")
        study_locations[engine] = location
    return study_locations[engine]


@pytest.fixture
def study(study_db):
    return Registry(study_db)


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
