"""Odd names, and results that lack what a report usually shows."""

import csv
import io
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from registry import Registry, RegistryError
from registry.services import reports
from tests.helpers import cli, pip_table, signal_table, store
from tests.reports.pages import sheets
from tests.shared_data import data_path

NAMES = ["</script><script>alert(1)</script>", "=1+1", 'a|b "c\\']
LOCUS, VARIANT = "../<img src=x onerror=alert(2)>", "=<b>v|1</b>"


@pytest.fixture(scope="module")
def odd(locations):
    db = locations.empty("duckdb")
    for name, top in zip(NAMES, (0.9, 0.6, 1.0), strict=True):
        loci = [pip_table({VARIANT: top, "V2": 1 - top}, locus=own) for own in (LOCUS, "$axis")]
        store(Registry(db), name, pd.concat(loci), method="<!--<script>")
    return db


def test_names_stay_text_in_the_page(odd, tmp_path, visit):
    page = visit(Registry(odd).report(*NAMES, output=tmp_path / "r.html"))
    assert [row["Analysis"] for row in page.rows("#analyses")] == NAMES
    assert page.rows("#analyses")[0]["Method"] == "<!--<script>"
    assert {(r["Locus"], r["Lead variant"]) for r in page.rows("#signals")} == {
        (LOCUS, VARIANT),
        ("$axis", VARIANT),
    }
    assert all(f"{name} (EUR)" in page.text("[data-chart=pips] svg text") for name in NAMES)
    assert f"Set size in {NAMES[2]}" in page.text("#figure-sizes svg text")
    page.tab.locator("[data-chart=pips] .role-mark path").first.hover(force=True)
    assert VARIANT in page.tab.inner_text("#vg-tooltip-element")
    assert page.tab.locator("img, #vg-tooltip-element b").count() == 0
    assert b"\r\n'=1+1," in page.saved("#analyses .save")
    certain = page.rows("[data-tables=shifts] > :nth-child(2)")
    assert {row[f"Odds in {NAMES[2]}"] for row in certain} == {"unbounded", "0"}


def test_names_stay_text_in_every_other_format(odd, tmp_path):
    text = Registry(odd).report(*NAMES, output=tmp_path / "r.md").read_text("utf-8")
    prose = "\n".join(line for line in text.splitlines() if not line.startswith("    "))
    assert "<" not in prose
    assert '| a\\|b "c\\\\ |' in prose
    for table in (block for block in prose.split("\n\n") if block.startswith("|")):
        assert len({line.count("|") - line.count("\\|") for line in table.splitlines()}) == 1

    workbook = sheets(Registry(odd).report(*NAMES, output=tmp_path / "r.xlsx"))
    assert [row["analysis"] for row in workbook["Analyses"]] == NAMES
    assert workbook["Members"][0]["variant"] == VARIANT

    folder = tmp_path / "figures"
    assert (
        cli(
            "plot", *NAMES, "--locus", LOCUS, "--figure", "locus-pips", "-o", folder, db=odd
        ).exit_code
        == 0
    )
    (file,) = folder.iterdir()
    texts = set(ElementTree.parse(file).getroot().itertext())
    assert {LOCUS, *(f"{name} (EUR)" for name in NAMES)} <= texts

    assert all(name in cli("analyses", db=odd).stdout for name in NAMES)
    rows = csv.DictReader(io.StringIO(cli("analyses", "--format", "csv", db=odd).stdout))
    assert [row["analysis"] for row in rows] == [NAMES[0], "'=1+1", NAMES[2]]


def test_one_analysis_without_positions(local, tmp_path, visit):
    store(local, "a", [0.04, 0.42, 0.31, 0.23])
    page = visit(local.report("a", output=tmp_path / "r.html"))
    assert page.rows("#signals")[0]["a"] == "3 (0.960)"
    assert "Rank by PIP in a" in page.text("[data-chart=pips] svg text")
    ranks = {point["variant"]: point["x"] for point in page.points("[data-chart=pips]")}
    assert ranks == {"V2": 1, "V3": 2, "V4": 3, "V1": 4}
    curve = [point["coverage"] for point in page.points("[data-chart=coverage]")]
    assert curve == [0.42, 0.73, 0.96]
    assert "paired" not in page.text(".methods")


def test_no_signals(local, tmp_path, visit):
    for label in ("EUR", "AFR"):
        fit = data_path(f"study/susie/locus04.{label}.rds")
        local.import_results(fit, analysis=label, ancestry=label, build="GRCh38")
    page = visit(local.report("EUR", "AFR", output=tmp_path / "r.html"))
    assert page.text("#findings li") == "No usable credible set was found at locus04."
    assert page.rows("#signals") == [{"Locus": "locus04", "EUR": "no set", "AFR": "no set"}]
    assert len(page.points("[data-chart=pips]")) == local.loci().listed.sum()


def test_signals_that_the_first_analysis_lacks(local, tmp_path, visit):
    one, other = {"V1": 0.999, "V2": 0.001}, {"V1": 0.001, "V2": 0.999}
    store(local, "a", signal_table(one, locus="x"))
    for name in "bc":
        store(local, name, pd.concat([signal_table(other, locus=locus) for locus in "xy"]))
    page = visit(local.report("a", "b", "c", output=tmp_path / "r.html"))
    assert (
        "No set of a matches one of b. Unmatched sets: 1 only in a and 2 only in b (1 not analysed "
        "in a)."
    ) in page.text("#findings")
    found = "1 (0.999)"
    assert [[row[c] for c in ("Locus", "Signal", *"abc")] for row in page.rows("#signals")] == [
        ["x", "A", found, "no set", "no set"],
        ["x", "B", "no set", found, found],
        ["y", "A", "not analysed", found, found],
    ]


def test_marginal_pips_get_shifts_but_no_sets(local, tmp_path, visit):
    store(local, "a", [0.58, 0.9], model="multi")
    store(local, "b", [0.21, 0.9], model="multi")
    page = visit(local.report("a", "b", output=tmp_path / "r.html"))
    assert "marginal PIPs only" in page.text("#findings")
    assert page.rows("[data-title='Credible sets']") == []
    first = page.rows("[data-title^=Shifts]")[0]
    assert (first["Odds in a"], first["Odds in b"]) == ("1.381", "0.2658")
    with pytest.raises(RegistryError, match="a has no `any` sets"):
        local.report("a", "b", target="any", output=tmp_path / "r.md")


def test_windows_meet_by_their_variants_and_not_their_names(local, tmp_path):
    def window(name, position):
        return pip_table({f"1:{position}:A:G": 0.7, f"1:{position + 1}:A:G": 0.3}, locus=name)

    store(local, "a", pd.concat([window("one", 100), window("two", 900)]))
    store(local, "b", pd.concat([window("two", 100), window("one", 900)]))
    text = local.report("a", "b", output=tmp_path / "r.md").read_text("utf-8")
    places = [line for line in text.splitlines() if line.startswith("### ")]
    assert places == ["### one, chr1:100-101", "### two, chr1:900-901"]


def test_a_large_report_thins_low_points_and_says_so(registry, tmp_path, visit, monkeypatch):
    monkeypatch.setattr(reports, "MAX_POINTS", 400)
    pips = np.r_[0.9, 0.06, np.full(3998, 0.04 / 3998)][::-1]
    store(registry, "a", {f"1:{pos + 1}:A:G": pip for pos, pip in enumerate(pips)})
    page = visit(registry.report("a", output=tmp_path / "r.html"))
    drawn = sorted(point["pip"] for point in page.points("[data-chart=pips]"))
    assert drawn[-2:] == [0.06, 0.9]
    assert 300 < len(drawn) <= 402
    assert "a PIP of at least 0.0001" in page.text(".thinned")
    assert "one in 11 of the rest" in page.text(".thinned")
    assert len(registry.plot("a")["locus.pips"].datasets["pips"]) == 4000


def test_each_row_names_its_trait_where_an_analysis_has_several(registry, tmp_path):
    signals = {"LDL": {"V1": 0.96, "V2": 0.04}, "HDL": {"V1": 0.03, "V2": 0.97}}
    traits = pd.concat(signal_table(own, trait=trait) for trait, own in signals.items())
    store(registry, "one", signal_table({"V1": 0.6, "V2": 0.4}))
    for name in ("two", "again"):
        store(registry, name, traits)
    text = registry.report("one", "two", output=tmp_path / "r.md").read_text()
    assert "| V1 | LDL | 0.6 | 0.96 |" in text
    assert "| V1 | HDL | 0.6 | 0.03 |" in text
    assert "| two | HDL | 1 | 0.97 |" in text
    assert (
        "1 locus for 2 traits"
        in registry.report("two", "again", output=tmp_path / "r.md").read_text()
    )
