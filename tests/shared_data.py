"""Tools' output for tests. Simulated data is in tests/data; public samples are kept beside the
checkout, or where REGISTRY_TEST_DATA says."""

import os
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
COMMITTED = ROOT / "tests" / "data"
DATA = Path(os.environ.get("REGISTRY_TEST_DATA", ROOT.parent / "shared"))


def unavailable(reason):
    """Skip on a developer's machine; in CI nothing may be missing."""
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


def data_path(relative):
    path = COMMITTED / relative if (COMMITTED / relative).exists() else DATA / relative
    if not path.exists():
        unavailable(f"the reference data {relative} is missing: set REGISTRY_TEST_DATA")
    return path
