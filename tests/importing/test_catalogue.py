"""The catalogue of columns reaches the docs."""

import pytest

from scripts.sql_reference import PAGES, renewed


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_the_documented_views_columns_and_flags_are_current(path):
    page = path.read_text(encoding="utf-8")
    assert page == renewed(page), "run: python -m scripts.sql_reference"
