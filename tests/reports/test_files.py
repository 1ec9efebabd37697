"""Markdown, the workbook, the figures and the demo."""

import math
import shlex

import altair as alt
import pytest

from registry import Registry, RegistryError
from registry.demo.simulation import simulate
from tests.helpers import cli, records, store
from tests.reports.pages import on_duckdb, sheets, value


def test_workbook_holds_the_services_rows_and_explains_every_column(study, tmp_path):
    options = {"locus": "locus09", "level": 0.99}
    book = sheets(study.report("eur", "afr", output=tmp_path / "r.xlsx", **options))
    expected = {
        "Compare": (study.compare("eur", "afr", **options), "match size_a size_b coverage_b"),
        "Shifts": (study.shifts("eur", "afr", **options), "variant pip_a odds_ratio in_set_b"),
        "Members": (study.sets("eur", "afr", members=True, **options), "variant rank probability"),
    }
    for sheet, (frame, names) in expected.items():
        rows = [tuple(row[name] for name in names.split()) for row in book[sheet]]
        rows = [tuple(math.inf if cell == "inf" else cell for cell in row) for row in rows]
        assert rows == list(map(pytest.approx, records(frame, *names.split())))
    explained = {(row["sheet"], row["column"]) for row in book.pop("Columns") if row["meaning"]}
    del book["About"]
    assert explained == {(sheet, column) for sheet, rows in book.items() for column in rows[0]}


@on_duckdb
def test_the_stated_command_repeats_the_report(study, study_db, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    options = {"target": "any", "level": 0.8, "locus": "locus02"}
    text = study.report("eur", "afr", output="first.md", **options).read_text("utf-8")
    ((size_a, size_b),) = records(study.compare("eur", "afr", **options), "size_a", "size_b")
    assert f"locus-wide sets have sizes {size_a} in eur and {size_b} in afr" in text
    (command,) = (line for line in text.splitlines() if line.startswith("    registry report"))
    assert command.split()[2:4] == ["eur@1", "afr@1"]
    assert cli(*shlex.split(command)[1:], db=study_db).exit_code == 0
    assert (tmp_path / "report.md").read_text("utf-8") == text


@on_duckdb
def test_genes_are_named(study, tmp_path):
    (genes := tmp_path / "genes.bed").write_text("chr6\t20217000\t20218000\tNEAR1\n")
    path = study.report("eur", locus="locus06", genes=genes, output=tmp_path / "r.md")
    assert "| 6:20217360:T:C | NEAR1 |" in path.read_text("utf-8")


@on_duckdb
def test_figures(study, study_db, tmp_path):
    charts = study.plot("joint", "eur", "afr", locus="locus03")
    assert list(charts) == [
        *("sizes", "sizes-shared", "size-distribution", "matches", "pips", "pip-classes"),
        *("locus03.pips", "locus03.coverage"),
    ]
    for chart in charts.values():
        assert isinstance(chart, alt.TopLevelMixin)
        assert all(chart.to_dict(validate=True)["datasets"].values())
    starts = {"svg": b"<svg", "png": b"\x89PNG", "pdf": b"%PDF"}
    for suffix, start in starts.items():
        file = tmp_path / f"sizes.{suffix}"
        cli("plot", "joint", "eur", "--figure", "sizes", "-o", file, db=study_db)
        assert file.read_bytes().startswith(start)
    assert "Set size in eur" in (tmp_path / "sizes.svg").read_text("utf-8")
    study.plot("joint", "eur", figure="sizes", output=tmp_path / "own", format="png")
    assert (tmp_path / "own/sizes.png").read_bytes() == (tmp_path / "sizes.png").read_bytes()


@on_duckdb
@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("report eur -o r.pdf", ".html, .md or .xlsx"),
        ("report eur jont -o r.md", "Did you mean 'joint'?"),
        ("report eur --locus chr20:1-2 -o r.md", "None of these analyses has a result"),
        ("report eur --shared-candidates -o r.md", "needs a second analysis"),
        ("report eur -o missing/r.md", "Cannot write"),
        ("report nobody -o missing/r.md", "Cannot write"),
        ("plot nobody -o missing/sizes.svg", "Cannot write"),
        ("plot nobody -o sizes.svg --format png", "contradicts --format png"),
        ("plot eur --figure size", "Did you mean 'sizes'?"),
        ("plot eur --figure sizes", "nothing that such a figure could show"),
    ],
)
def test_refusals_leave_no_file(study_db, tmp_path, monkeypatch, words, message):
    monkeypatch.chdir(tmp_path)
    done = cli(*words.split(), db=study_db)
    assert (done.exit_code, list(tmp_path.iterdir())) == (1, [])
    assert message in done.stderr


def test_demo(tmp_path, monkeypatch, visit):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("REGISTRY_DB", str(tmp_path / "real.duckdb"))
    done = cli("demo")
    assert (done.exit_code, "Warning" in done.stderr) == (0, False)
    assert sorted(f.name for f in tmp_path.iterdir()) == [
        "registry-demo.duckdb",
        "registry-demo.html",
    ]
    for line in done.stdout.split("Then try:")[1].strip().splitlines():
        assert cli(*shlex.split(line)[1:]).exit_code == 0

    demo = Registry("registry-demo.duckdb")
    assert set(demo.demo().analysis_b) == {"eur", "afr", "eas"}
    assert set(demo.analyses().version) == {1}
    # The simulation's truth: about 95% of the causal variants belong in the joint fit's sets.
    members, analysed = (
        set(demo.sets("joint", members=True).variant),
        set(demo.pips("joint").variant),
    )
    causal = {locus.variants[index] for locus in simulate() for index in locus.causal} & analysed
    assert len(causal & members) >= 0.8 * len(causal) > 8

    page = visit(tmp_path / "registry-demo.html")
    assert "simulated" in page.text(".context")
    assert "eur_sparse is eur_exact under the prior bernoulli" in page.text("#findings")
    rows = page.rows(f"{page.open('locus3')} [data-title='Shifts from eur_exact to eur_sparse']")
    split = value(rows[0]["Prior odds ratio"]) * value(rows[0]["Inclusion BF ratio"])
    assert value(rows[0]["Odds ratio, eur_sparse / eur_exact"]) == pytest.approx(split, rel=2e-3)


def test_demo_keeps_out_of_real_registries(db, registry, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("REGISTRY_DB", db)
    with pytest.raises(RegistryError, match="a file of its own"):
        Registry().demo()
    store(registry, "eur", [0.6, 0.4])
    done = cli("demo", db=db)
    assert done.exit_code == 1
    assert "holds eur, which is not the demo's" in done.stderr
    assert records(registry.analyses(), "analysis", "version") == [("eur", 1)]
