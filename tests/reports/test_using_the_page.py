"""Searching, linking, zooming, saving and printing, in a report of sixty made-up loci."""

import csv
import io

import pandas as pd
import pytest

from registry import Registry
from registry.reports import selections
from tests.helpers import signal_table, store

EUR, AFR = "GLGC2021_LDL_susie_ukbbLD_EUR", "GLGC2021_LDL_susie_ukbbLD_AFR"
LOCI = 60
SPREAD = 20  # members of the first signal at each locus


def locus_table(number, ancestry):
    """Signal A is spread over a narrow peak. B is one variant, which AFR lacks at odd loci and
    misses at every tenth."""
    start = 30_423_331 + (number - 1) * 100_000
    peak = [f"11:{start + offset}:C:T" for offset in range(SPREAD)]
    lone, far = f"11:{start + 40_000}:A:G", f"11:{start + 80_000}:A:G"
    analysed = [*peak, far, *([] if ancestry == "AFR" and number % 2 else [lone])]
    signals = [dict.fromkeys(peak, 1 / SPREAD), {lone: 1.0}]
    if ancestry == "AFR" and (number % 2 or number % 10 == 0):
        signals.pop()
    table = signal_table(*(dict.fromkeys(analysed, 0.0) | own for own in signals))
    rsids = table.variant.map(lambda name: f"rs{name.split(':')[1]}")
    return table.assign(locus=f"locus {number}", rsid=rsids)


@pytest.fixture(scope="module")
def path(locations, tmp_path_factory):
    registry = Registry(locations.empty("duckdb"))
    for name in (EUR, AFR):
        tables = (locus_table(number, name[-3:]) for number in range(1, LOCI + 1))
        store(registry, name, pd.concat(tables), ancestry=name[-3:])
    with pytest.MonkeyPatch.context() as patch:
        # As in a large study, the page lists fewer members than the sets have.
        patch.setattr(selections, "_MAX_MEMBERS", 3000)
        return registry.report(EUR, AFR, output=tmp_path_factory.mktemp("page") / "r.html")


def test_searching_filtering_and_saving(path, visit):
    page = visit(path)
    spellings = (
        "11:30423331:C:T chr11_30423331_T_C chr11:30,423,331 RS30423331 11:30423300-30423335"
    )
    for word in spellings.split():
        assert page.search(word) == ["locus 1"], word
    eighteenth = "11:30423348:C:T"
    assert eighteenth not in page.text("[data-title=Membership]")
    assert page.search(eighteenth) == page.search("rs30423348") == ["locus 1"]
    for word in ("1:30423331:C:T", "rs3042333", "11:3042333", "11:30423331:C:G"):
        assert page.search(word) == [], word
        assert "Only members of credible sets are searched" in page.text("#found")

    assert len(page.search("")) == 50
    assert page.text("#found") == f"Showing 50 of {2 * LOCI} rows."
    assert page.tab.locator(".locus:visible").count() == LOCI
    page.tab.get_by_role("combobox", name=AFR).select_option("no set")
    assert page.search("") == [f"locus {number}" for number in range(10, LOCI + 1, 10)]
    assert page.text("#found") == f"Showing 6 of 6 rows that match {AFR}: no set (120 in all)."
    page.tab.get_by_role("combobox", name=AFR).select_option("has a set")
    assert page.text("#found").startswith("Showing 50 of 84 rows")

    saved = page.saved("#signal-table .save").decode("utf-8-sig")
    rows = list(csv.DictReader(io.StringIO(saved)))
    assert (len(rows), rows[:50]) == (84, page.rows("#signals"))
    svg = page.saved("#figure-sizes .save:has-text('SVG')").decode()
    assert all(f"Set size in …susie_ukbbLD_{label}<" in svg for label in ("EUR", "AFR"))
    assert page.saved("[data-chart=pips] .save:has-text('PNG')").startswith(b"\x89PNG")


def test_addresses_opening_and_printing(path, visit):
    page = visit(path)
    page.tab.click("[data-locus='locus 37'] summary")
    assert page.tab.url.endswith("#locus=locus%2037")
    page.tab.click("#close-all")
    page.open("locus 5")
    page.open("locus 8")
    assert page.tab.locator(".locus[open] summary h3").all_inner_texts() == ["locus 5", "locus 8"]

    page.tab.evaluate("() => { window.print = () => dispatchEvent(new Event('beforeprint')) }")
    page.tab.click("#print-loci")
    page.tab.emulate_media(media="print")
    printed = page.tab.locator("main h2:visible, main h3:visible").all_inner_texts()
    assert [text.split(" chr")[0] for text in printed] == ["Loci", "locus 5", "locus 8"]
    style = "own => getComputedStyle(own)"
    assert page.tab.eval_on_selector(".running", f"{style}.display") == "table-header-group"
    assert (
        page.tab.eval_on_selector(".locus td", f"own => parseFloat(({style})(own).fontSize)") > 10
    )
    page.tab.emulate_media(media="screen")
    page.tab.get_by_role("combobox", name=AFR).select_option("not analysed")
    page.tab.click("text=Print this table")
    page.tab.emulate_media(media="print")
    assert page.tab.locator("main h2:visible").all_inner_texts() == ["Signals"]
    assert f"match {AFR}: not analysed" in page.tab.locator("#found:visible").inner_text()
    page.tab.emulate_media(media="screen")

    page.tab.eval_on_selector("#open-all", "button => { button.click(); button.click() }")
    page.wait()
    assert page.tab.locator(".locus[open]").count() == 3
    assert page.text("#open-all") == "Open all listed loci"


def test_a_peak_can_be_taken_apart(path, visit):
    page = visit(path)
    figure = page.tab.locator("[data-chart=pips]")
    labels = figure.locator(".mark-text.role-mark text").all_text_contents()
    assert sorted(labels) == ["lacks the lead of B", "rs30423331", "rs30423331", "rs30463331"]
    shown_first = page.tab.locator("[data-title=Membership] tbody tr:visible td:first-child")
    assert shown_first.all_inner_texts()[3:] == ["11:30463331:A:G"]

    # Both analyses have the same curve for signal A.
    curves = page.tab.locator("[data-chart=coverage] .mark-line path").all()[:2]
    assert len({curve.get_attribute("d") for curve in curves}) == 1
    assert len({curve.get_attribute("stroke-dasharray") for curve in curves}) == 2

    def places():
        """Of the peak's members in each panel."""
        return figure.locator(".mark-symbol.role-mark path").evaluate_all(
            """marks => marks.filter(mark => mark.__data__.datum.sets === 'A')
                .map(mark => mark.getBoundingClientRect())
                .map(box => [box.x + box.width / 2, box.y + box.height / 2])"""
        )

    assert places()[1][0] - places()[0][0] < 1
    figure.get_by_role("button", name="Signal A").click()
    for _ in range(3):
        figure.get_by_role("button", name="Zoom in").click()
    zoomed, size = places(), len(places()) // 2
    assert zoomed[1][0] - zoomed[0][0] > 10
    assert [x for x, _ in zoomed[:size]] == [x for x, _ in zoomed[size:]]
    figure.get_by_label("Fit the PIP axis").check()
    assert places()[0][1] < zoomed[0][1] - 50

    x, y = places()[7]
    page.tab.mouse.click(x, y)
    assert page.text(".picked").startswith(f"11:30423338:C:T rs30423338: PIP 0.05 in {EUR}")
    page.tab.keyboard.press("ArrowRight")
    assert page.text(".picked").startswith("11:30423339:C:T")
    page.tab.mouse.down()
    page.tab.mouse.move(x - 60, y, steps=2)
    page.tab.mouse.up()
    assert places()[7][0] == pytest.approx(x - 60, abs=2)


def test_a_phone_keeps_names_and_sizes_in_view(path, visit):
    page = visit(path, width=390)
    assert page.tab.evaluate("document.documentElement.scrollWidth") == 390
    last_size = page.tab.locator("#signals tbody tr:first-child .size").last.bounding_box()
    assert last_size["x"] + last_size["width"] <= 390
    for table in ("#signal-table", "[data-title=Membership]"):
        name = page.tab.locator(f"{table} tbody td").first
        before = name.bounding_box()["x"]
        page.tab.eval_on_selector(f"{table} .scroll", "own => own.scrollLeft = 200")
        assert page.tab.eval_on_selector(f"{table} .scroll", "own => own.scrollLeft") > 20
        assert name.bounding_box()["x"] == before
