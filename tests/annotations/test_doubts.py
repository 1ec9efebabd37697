import pytest

from registry.errors import RegistryError, RegistryWarning
from tests.helpers import records, store

V = [f"1:{100 * place}:A:G" for place in range(1, 5)]
PIPS = dict(zip(V, (0.6, 0.39, 0.005, 0.005), strict=True))


@pytest.mark.parametrize(("known", "spec"), [("enhancer", "x"), ("3.5", "x>=3")])
def test_placeholders_are_unknown(registry, annotate, known, spec):
    store(registry, "a", PIPS)
    annotate("x", f"variant x\n{V[0]} {known}\n{V[1]} -\n{V[2]} -\n{V[3]} .")
    (row,) = records(registry.sets("a", annotation=spec), spec, f"{spec}_unknown")
    assert row == pytest.approx((0.6, 0.4))


def test_regions_count_whatever_their_score_with_a_note(registry, annotate):
    store(registry, "a", PIPS)
    annotate("x", "chr1 99 100 7.5\nchr1 199 200 0.5", "x.bedGraph")
    with pytest.warns(RegistryWarning, match="x>=5"):
        assert registry.sets("a", annotation="x")["x"].item() == pytest.approx(0.99)
    with pytest.warns(RegistryWarning, match="x>=5"):
        registry.reweight("a", fold="x=2", as_="w")
    assert registry.sets("a", annotation="x>=5")["x>=5"].item() == pytest.approx(0.6)


def test_alleles_with_start_and_end(annotate):
    with pytest.raises(RegistryError, match="Give it a column pos"):
        annotate("x", "chrom start end ref alt score\n1 100 100 A G 3")


def test_enrichment_is_circular_at_any_remove(registry, annotate, tmp_path):
    store(registry, "a", PIPS)
    store(registry, "b", PIPS, ancestry="AFR")
    annotate("x", "chr1 99 100\nchr1 299 300", "x.bed")
    registry.reweight("a", fold="x=2", as_="w")
    registry.combine("w", "b", as_="c")
    with pytest.warns(RegistryWarning, match="no evidence"):
        registry.enrichment("c", annotation="x")
    report = registry.report("c", annotation="x", output=tmp_path / "r.md")
    assert "its enrichment is no evidence" in report.read_text()
