"""A real headless Chromium. Any console message or request fails the test that caused it."""

import shutil

import pytest
from playwright.sync_api import sync_playwright

from registry import Registry
from tests.reports.pages import Page
from tests.shared_data import unavailable


@pytest.fixture(scope="package")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        unavailable("Chromium is not installed")
    with sync_playwright() as playwright:
        started = playwright.chromium.launch(executable_path=program)
        yield started
        started.close()


@pytest.fixture
def visit(browser):
    opened = []

    def open_page(path, width=1200):
        opened.append(Page(browser, path, width))
        return opened[-1]

    yield open_page
    for page in opened:
        page.tab.close()
        assert page.complaints == []
        assert [url for url in page.requests if not url.startswith("blob:")] == [page.address]


@pytest.fixture
def local(locations):
    """An empty registry in a file, for what does not hang on the engine."""
    return Registry(locations.empty("duckdb"))


@pytest.fixture
def written(tmp_path):
    """The text of a report as Markdown."""

    def write(registry, *names, **options):
        return registry.report(*names, output=tmp_path / "r.md", **options).read_text("utf-8")

    return write
