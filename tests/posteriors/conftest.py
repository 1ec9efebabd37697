import numpy as np
import pytest

from tests.posteriors.asking import BAYES_FACTORS, User, listing


@pytest.fixture(params=["python", "cli"])
def user(request, db, tmp_path):
    """Each interface on each engine."""
    return User(db, tmp_path, request.param)


@pytest.fixture
def mixed(db, engine, tmp_path):
    """The CLI on one engine and Python on the other."""
    return User(db, tmp_path, "cli" if engine == "duckdb" else "python")


@pytest.fixture
def caller(db, tmp_path):
    """Python on each engine."""
    return User(db, tmp_path, "python")


@pytest.fixture
def local(locations, tmp_path):
    """Python on one engine, for what no SQL has a part in."""
    return User(locations.empty("duckdb"), tmp_path, "python")


@pytest.fixture
def factors():
    return listing({key: np.log10(bf) for key, bf in BAYES_FACTORS.items()}, "log10_bf")
