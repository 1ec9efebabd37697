"""The page of the reference study, and of real APOE results, in a browser."""

import hashlib
import re

import pytest

from registry import Registry
from tests.helpers import records
from tests.reports.pages import on_duckdb, shown, value
from tests.shared_data import data_path

ANALYSES = ("joint", "eur", "afr", "eas")


@pytest.fixture(scope="module")
def pages():
    return {}


@pytest.fixture
def path(study, engine, pages, tmp_path_factory):
    if engine not in pages:
        pages[engine] = study.report(*ANALYSES, output=tmp_path_factory.mktemp("a") / "r.html")
    return pages[engine]


def test_numbers_equal_those_of_compare_and_shifts(study, path, visit):
    page, compared = visit(path), study.compare(*ANALYSES)
    shifts = {name: study.shifts(name, "joint") for name in ANALYSES[1:]}
    for name in ("locus02", "locus09", "locus10"):
        locus = page.open(name)
        own = compared[(compared.locus == name) & (compared.match != "no_signal")]
        seen = [
            (
                row["Analyses"],
                *map(value, row["Sizes"].split(" / ")),
                *(value(row[c]) for c in ("Similarity", "Size ratio", "Ratio on shared")),
            )
            for row in page.rows(f"{locus} [data-title='Sets compared']")
        ]
        columns = ("analysis_b", "size_a", "size_b", "similarity", "size_ratio")
        assert len(seen) == len(own)
        for other, *numbers in records(own, *columns, "size_ratio_shared"):
            assert (f"joint / {other}", *map(shown, numbers)) in seen
        coverage = {
            (row["Analysis"], int(row["Tool's number"])): value(row["Coverage"])
            for row in page.rows(f"{locus} [data-title='Credible sets']")
        }
        assert coverage == {
            (analysis, signal): shown(reached)
            for side in "ab"
            for analysis, signal, reached in records(
                own, f"analysis_{side}", f"signal_{side}", f"coverage_{side}"
            )
            if signal
        }
        for other, table in shifts.items():
            expected = table[table.locus == name].set_index("variant")
            rows = page.rows(f"{locus} [data-title='Shifts from {other} to joint']")
            largest = expected[expected.pip_shift.abs() >= 0.001].index[:5]
            assert [row["Variant"] for row in rows[: len(largest)]] == list(largest)
            headers = {
                f"PIP in {other}": "pip_a",
                "PIP in joint": "pip_b",
                "Shift": "pip_shift",
                f"Odds in {other}": "odds_a",
                "Odds in joint": "odds_b",
                f"Odds ratio, joint / {other}": "odds_ratio",
            }
            for row in rows:
                for header, column in headers.items():
                    assert value(row[header]) == shown(expected.loc[row["Variant"], column])


@on_duckdb
def test_findings_and_charts_say_what_the_services_do(study, path, visit):
    page, compared = visit(path), study.compare("joint", "eas")
    verdicts = [
        f"smaller in {(ratios < 1).sum()} of {len(ratios)} and larger in "
        f"{(ratios > 1).sum() or 'none'} (median ratio {ratios.median():.2f})"
        for ratios in (compared.size_ratio.dropna(), compared.size_ratio_shared.dropna())
    ]
    sentence = "The set in joint is {}; on shared candidates, it is {}.".format(*verdicts)
    assert sentence in page.text("#findings")
    weak = study.compare("joint", "eur").match.value_counts()
    assert f"have {weak.matched} matched and {weak.weak} weakly matched" in page.text("#findings")
    bars = page.text("#figure-matches .chart:first-child text")
    assert "Matched Weakly matched" in bars
    assert f"{weak.matched} {weak.weak}" in bars
    assert page.tab.locator("#overview figure").count() == 6
    pairs = page.points("#figure-sizes .chart:nth-child(3)")
    assert sorted((p["a"], p["b"]) for p in pairs for _ in range(p["pairs"])) == sorted(
        records(compared.dropna(subset="size_ratio"), "size_a", "size_b")
    )
    locus = page.open("locus03")
    points = [p for p in page.points(f"{locus} [data-chart=pips]") if p["analysis"] == "afr (AFR)"]
    pips = study.pips("afr", locus="locus03")
    assert {p["variant"]: (round(p["x"] * 1e6), p["pip"]) for p in points} == {
        variant: (pos, shown(pip))
        for variant, pos, pip in records(pips, "variant", "pos", "pip_kept")
    }
    coloured = {
        frozenset(p["variant"] for p in points if p["signal"] == f"Signal {s}") for s in "AB"
    }
    assert coloured == set(map(frozenset, study.sets("afr", locus="locus03").members))


@on_duckdb
def test_signals_are_those_of_the_signals_command(study, path, visit):
    def size(text):
        return int(text.split()[0]) if text[0].isdigit() else None

    rows = [row for row in visit(path).rows("#signals") if row["Signal"]]
    seen = [(row["Locus"], *(size(row[name]) for name in ANALYSES)) for row in rows]
    expected = records(study.signals(*ANALYSES), "locus", *(f"size_{name}" for name in ANALYSES))
    assert sorted(map(repr, seen)) == sorted(map(repr, expected))
    (weak,) = (row for row in rows if "weakly" in row["Notes"])
    assert weak["Locus"] == "locus09"
    assert "eur: 2 tied variants left out" in weak["Notes"]


@on_duckdb
def test_search_sort_and_the_way_to_a_locus(study, path, visit):
    page = visit(path)
    assert page.tab.locator("#loci [data-chart=pips] svg").count() == 1
    for descending in (False, True):
        page.tab.click("#signals th:has-text('eas') button")
        cells = [row["eas"].split()[0] for row in page.rows("#signals")]
        sizes = sorted(study.sets("eas")["size"], reverse=descending)
        assert cells[: len(sizes)] == list(map(str, sizes))
    (members,) = study.sets("eas", locus="locus12").members
    page.tab.fill("#search", members[-1].lower())
    assert [row["Locus"] for row in page.rows("#signals")] == ["locus12"]
    page.tab.click("#signals tbody td:nth-child(2)")
    page.wait()
    assert page.text("[data-locus=locus12][open] summary h3") == "locus12"
    assert 0 <= page.tab.locator("[data-locus=locus12]").bounding_box()["y"] < 100
    page.tab.locator("[data-locus=locus12] [data-chart=pips] .role-mark path").last.hover(
        force=True
    )
    assert any(member in page.tab.inner_text("#vg-tooltip-element") for member in members)
    page.tab.fill("#search", "no such thing")
    assert page.text("#found").startswith("Showing 0 of 0 rows that match “no such thing”")


@on_duckdb
def test_equal_input_gives_equal_output(study_db, path, tmp_path):
    def undated(file):
        return re.sub("<time>.*</time>", "", file.read_text("utf-8"))

    again = Registry(study_db).report(*ANALYSES, output=tmp_path / "again.html")
    assert undated(again) == undated(path)


@on_duckdb
def test_options_apply(study, tmp_path, visit):
    options = {"locus": "locus03", "level": 0.9, "shared_candidates": True}
    page = visit(study.report("joint", "eur", output=tmp_path / "r.html", **options))
    expected = records(study.compare("joint", "eur", **options), "size_a", "size_b")
    rows = page.rows("#signals")
    assert [tuple(int(row[n].split()[0]) for n in ("joint", "eur")) for row in rows] == expected
    largest = study.shifts("eur", "joint", per_signal=True, **options).pip_shift
    first = page.rows("[data-title^=Shifts]")[0]
    assert value(first["Shift"]) == shown(largest[largest.abs().idxmax()])
    assert page.text("#command") == (
        "registry report joint@1 eur@1 --locus locus03 --level 0.9 --shared-candidates "
        "--output report.html"
    )
    assert "90% probability" in page.text(".methods")
    assert "conditioned on the candidates" in page.text(".methods")


def test_apoe(local, tmp_path, visit):
    files = {
        "finemap": "finemap/v14-apoe",
        "susie": "fine-mapping-inf/apoe/apoe.susieinf.bgz",
        "inf": "fine-mapping-inf/apoe/apoe.finemapinf.bgz",
    }
    for name, file in files.items():
        path = data_path(f"samples/{file}")
        local.import_results(path, analysis=name, ancestry="EUR", build="GRCh37")
    page = visit(local.report(*files, output=tmp_path / "r.html"))
    sets = page.rows("[data-title='Credible sets']")
    assert [(row["Analysis"], row["Target"], row["Size"]) for row in sets] == [
        ("finemap", "conditional", "7"),
        ("susie", "signal", "8"),
        ("inf", "signal", "9"),
    ]
    assert "unlike targets" in page.text("[data-title='Sets compared']")
    assert "inf: incomplete list, derived from configurations" in page.text("#signals")
    counts = page.rows("[data-title='Number of causal variants']")
    assert [row["Posterior"] for row in counts[1:5:3]] == ["0.8694", "not listed"]
    top = page.rows("[data-title='Most probable configurations']")[0]
    assert (top["Variants"], top["Posterior"]) == ("19:45411941:T:C", "0.4922")
    page.tab.fill("#search", "rs429358")
    assert page.rows("#signals")[0]["Lead variant"] == "19:45411941:T:C"
    snp = data_path("samples/finemap/v14-apoe/apoe.snp").read_bytes()
    assert hashlib.sha256(snp).hexdigest() in page.text("#sources")
