"""A report as a reader sees it."""

import re

import openpyxl
import pytest

on_duckdb = pytest.mark.parametrize("engine", ["duckdb"], indirect=True)

_CELLS = """tables => tables.flatMap(table => [...table.rows].map(
    row => [...row.cells].map(cell => cell.textContent)))"""


class Page:
    def __init__(self, browser, path, width):
        self.complaints, self.requests, self.address = [], [], path.as_uri()
        self.tab = browser.new_page(viewport={"width": width, "height": 900}, offline=True)
        self.tab.set_default_timeout(60_000)
        for event in ("console", "pageerror", "dialog"):
            self.tab.on(event, lambda problem: self.complaints.append(str(problem)))
        self.tab.on("request", lambda request: self.requests.append(request.url))
        self.tab.goto(self.address)
        self.wait()

    def wait(self):
        self.tab.wait_for_function("!document.querySelector('.chart:not(.drawn)')")

    def open(self, name):
        self.tab.evaluate("name => location.hash = `#locus=${encodeURIComponent(name)}`", name)
        self.tab.wait_for_selector(f"[data-locus='{name}'] table")
        self.wait()
        return f"[data-locus='{name}']"

    def search(self, words):
        """The loci of the rows that are found."""
        self.tab.fill("#search", words)
        return [row["Locus"] for row in self.rows("#signals")]

    def saved(self, selector):
        with self.tab.expect_download() as download:
            self.tab.locator(selector).first.click()
        return download.value.path().read_bytes()

    def rows(self, within):
        cells = self.tab.eval_on_selector_all(f"{within} table", _CELLS)
        return [dict(zip(cells[0], row, strict=True)) for row in cells[1:]]

    def text(self, selector):
        return " ".join(self.tab.locator(selector).all_text_contents())

    def points(self, within):
        """The rows behind the drawn point marks."""
        return self.tab.eval_on_selector_all(
            f"{within} .mark-symbol.role-mark path", "marks => marks.map(m => m.__data__.datum)"
        )


def value(text):
    """The number in a cell, or None."""
    words = {"unbounded": float("inf"), ">0.9999": 1.0, "": None, "-": None, "not analysed": None}
    return words[text] if text in words else float(text.replace(",", ""))


def shown(number):
    """What equals a cell that shows this number to four digits."""
    return None if number is None or number != number else pytest.approx(number, rel=6e-4)


def sheets(path):
    found = {}
    for sheet in openpyxl.load_workbook(path):
        assert all(cell.data_type != "f" for row in sheet.iter_rows() for cell in row)
        header, *rows = sheet.iter_rows(values_only=True)
        found[sheet.title] = [dict(zip(header, row, strict=True)) for row in rows]
    return found


def markdown_rows(text, heading):
    """The rows of every table that follows this heading."""
    rows = []
    for block in re.findall(rf"^#+ {re.escape(heading)}\n\n((?:\|.*\n)+)", text, re.MULTILINE):
        header, _, *lines = (
            [cell.strip().replace("\\", "") for cell in line.split("|")[1:-1]]
            for line in block.splitlines()
        )
        rows += [dict(zip(header, line, strict=True)) for line in lines]
    return rows
