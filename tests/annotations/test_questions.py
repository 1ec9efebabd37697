"""`shortlist`, `enrichment` and folds."""

import numpy as np
import pandas as pd
import pytest

from registry import RegistryError, RegistryWarning
from registry.maths.enrichment import enrichments
from tests.helpers import cli, pip_table, records, store


@pytest.fixture
def pair(registry, annotate):
    eur = {"1:100:A:G": 0.5, "1:200:C:T": 0.3, "1:300:G:A": 0.19, "1:400:A:C": 0.01}
    afr = {"1:100:G:A": 0.2, "1:200:C:T": 0.79, "1:400:A:C": 0.01}
    store(registry, "eur", pip_table(eur, beta=[1, 2, 3, 4], effect_allele=list("GTAC")))
    store(
        registry, "afr", pip_table(afr, beta=[-5, 6, 7], effect_allele=list("ACC")), ancestry="AFR"
    )
    annotate("enh", "1 99 100\n1 299 300")
    return registry


def test_a_shortlist_puts_effects_on_one_allele_and_ranks_by_its_rule(pair):
    rows = pair.shortlist("eur", "afr", annotation="enh")
    columns = (
        "variant analyses pip_eur pip_afr status_afr effect_allele beta_eur beta_afr directions"
    )
    assert records(rows, *columns.split(), "enh") == [
        ("1:200:C:T", 2, 0.3, 0.79, "analysed", "T", 2, -6, "disagree", False),
        ("1:100:A:G", 2, 0.5, 0.2, "analysed", "G", 1, 5, "agree", True),
        ("1:300:G:A", 1, 0.19, None, "not_analysed", "A", 3, None, None, True),
    ]
    assert records(rows, "in_set_eur", "in_set_afr")[::2] == [(True, True), (True, None)]
    pd.testing.assert_frame_equal(
        pair.shortlist("afr", "eur", annotation="enh")[rows.columns], rows
    )


def test_a_shortlist_is_filtered(pair, db):
    assert list(pair.shortlist(min_analyses=2, where="enh=yes").variant) == ["1:100:A:G"]
    assert list(pair.shortlist(where="enh=false")["rank"]) == [1]
    assert pair.shortlist(min_pip=0.9, annotation="enh", where="enh").empty
    done = cli("shortlist", "eur", "afr", "--where", "enh", db=db, columns=200)
    assert {"enh", "agree", "1:100:A:G", "1:300:G:A"} <= set(done.stdout.split())


def test_a_shortlist_keeps_traits_apart(registry):
    table = pip_table({"1:1:A:G": 0.95, "1:2:A:G": 0.05})
    genes = [table.assign(trait="G1"), table.assign(trait="G2", pip=[0.02, 0.98])]
    store(registry, "eqtl", pd.concat(genes))
    store(registry, "gwas", table)
    assert records(registry.shortlist(), "variant", "trait", "pip_eqtl", "pip_gwas") == [
        ("1:1:A:G", "G1", 0.95, 0.95),
        ("1:2:A:G", "G2", 0.98, 0.05),
        ("1:1:A:G", "G2", 0.02, 0.95),
    ]


@pytest.mark.filterwarnings("ignore::registry.RegistryWarning")
def test_enrichment_agrees_with_pandas(registry, annotate):
    random = np.random.default_rng(1)
    pos = np.arange(1, 3001)
    table = pd.DataFrame({"locus": (pos - 1) // 100, "chrom": "1", "pos": pos, "ref": "A"})
    table = table.assign(alt="G", pip=random.dirichlet(np.full(100, 0.01), 30).ravel())
    store(registry, "a", table)
    inside = random.random(3000) < 0.1 + 0.6 * table.pip
    annotate("enh", "\n".join(f"1 {p - 1} {p}" for p in pos[inside]))
    classes = pd.cut(table.pip, [-1, 0.01, 0.1, 0.5, 0.9, 1])
    shares = inside.groupby(classes, observed=False).mean()
    rows = registry.enrichment("a", annotation="enh")
    assert list(rows.share) == pytest.approx(list(shares))
    assert list(rows.enrichment) == pytest.approx(list(shares / shares.iloc[0]))
    assert 1 < rows.low[3] < rows.enrichment[3] < rows.high[3]
    pd.testing.assert_frame_equal(registry.enrichment("a", annotation="enh"), rows)

    store(registry, "members", table[table.pip > 0.1].assign(cs=1), model="multi")
    annotate("listed", "1:5:A:G")
    annotate("score", "variant x\n1:5:A:G 2.5")
    for name, spec, problem in (
        ("members", "enh", "has no background"),
        ("a", "listed", "there is no background"),
        ("a", "score", "holds scores"),
    ):
        with pytest.raises(RegistryError, match=problem):
            registry.enrichment(name, annotation=spec)


def simulated_coverage(fold, loci, studies, seed=0):
    """Loci differ in their share annotated, and a locus's variants of high PIP go together."""
    random, covered = np.random.default_rng(seed), []
    for study in range(studies):
        rate = random.beta(4, 36, loci)
        variants = np.column_stack([random.poisson(500, loci), random.poisson(2, loci)])
        together = random.beta(3 * (high := np.minimum(rate * fold, 0.99)), 3 * (1 - high))
        annotated = random.binomial(variants, np.column_stack([rate, together]))
        found = enrichments(variants, annotated, study)
        covered.append(found["low"][1] <= fold <= found["high"][1])
    return np.mean(covered)


@pytest.mark.parametrize("fold", [1, 4])
def test_the_interval_covers_the_true_enrichment(fold):
    assert 0.91 <= simulated_coverage(fold, loci=40, studies=200) < 1


def test_a_fold_multiplies_the_weights_of_annotated_variants(pair, annotate):
    odds = np.array([0.5, 0.3, 0.19, 0.01]) * [10, 1, 10, 1]
    pair.reweight("eur", as_="folded", fold={"enh": 10})
    assert list(pair.pips("folded").pip) == pytest.approx(odds / odds.sum())
    assert list(pair.analyses("folded").parent) == ["eur@1,enh@1"]
    with pytest.warns(RegistryWarning, match="enrichment is no evidence"):
        pair.enrichment("folded", annotation="enh")
    tried = pair.sensitivity("eur", fold="enh=10", min_pip=0)
    assert list(tried.pip) == pytest.approx(odds / odds.sum())

    weights = pd.DataFrame({"variant": ["1:200:C:T"], "weight": [6]})
    pair.reweight("eur", as_="both", fold="enh=10", weights=weights, default_weight=2)
    pair.reweight("folded", as_="twice", fold="enh=no=0.5")
    for name, more in (("both", [2, 6, 2, 2]), ("twice", [1, 0.5, 1, 0.5])):
        assert list(pair.pips(name).pip) == pytest.approx(odds * more / (odds * more).sum())

    annotate("enh", "1 199 200", replace=True)
    assert list(pair.reweight("eur", as_="folded", fold="enh=10", replace=True).version) == [2]
    with pytest.raises(RegistryError, match="was derived from enh@1"):
        pair.purge("enh@1")
    with pytest.raises(RegistryError, match="a number above 0"):
        pair.sensitivity("eur", fold="enh")


@pytest.mark.parametrize("engine", ["duckdb"])
@pytest.mark.filterwarnings("ignore::registry.RegistryWarning")
def test_reports_show_annotations_and_draw_enrichment(pair, annotate, tmp_path):
    annotate("state", "1 99 100 =1+1\n1 399 400 <b>x</b>")
    annotate("gencode", "1 0 50 APOE", as_genes=True)
    book = pair.report("eur", "afr", annotation="state", output=tmp_path / "tables.xlsx")
    sheets = pd.read_excel(book, sheet_name=None, engine="openpyxl")
    assert ("1:100:A:G", "=1+1") in records(sheets["Members"], "variant", "state")
    assert records(sheets["Sets"], "state", "gene") == [(0.51, "APOE"), (0.21, "APOE")]
    asked = pair.enrichment("eur", "afr", annotation="state")
    assert list(sheets["Enrichment"].annotated) == list(asked.annotated)
    text = pair.report("eur", "afr", annotation="state", output=tmp_path / "a.md").read_text()
    assert all(part in text for part in ("--annotation state@1", "| state |", "Distance (bp)"))
    charts = pair.plot("eur", "afr", annotation="state", figure="enrichment", output=tmp_path)
    drawn = {row["enrichment"] for row in charts["enrichment"].datasets["enrichment0"]}
    assert drawn == set(asked.enrichment.dropna())
