from collections import Counter

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pytest import approx

from registry.errors import InputError
from tests.readers.tool_files import mass, parts, pips, read, result, sample, sets, signals

EXTENDED = "opentargets/credible-sets-extended"


def write_sets(path, *changes):
    member = {"variantId": "1_5_A_G", "posteriorProbability": 0.97, "is95CredibleSet": True}
    row = {
        "studyLocusId": "a",
        "studyId": "S",
        "studyType": "gwas",
        "variantId": "1_5_A_G",
        "region": "1:1-9",
        "finemappingMethod": "SuSiE-inf",
        "credibleSetIndex": 1,
        "locus": [member],
    }
    pq.write_table(pa.Table.from_pylist([row | change for change in changes]), path)
    return path


def test_each_method_and_meaning_is_a_part():
    found = parts(sample(EXTENDED))
    counts = {part: len(batch.results) for part, batch in found.items()}
    assert counts == {"susie": 1, "susie-qtl": 32, "susie-inf": 6, "pics": 9}
    listed = [row for batch in found.values() for row in sets(batch, 0.99)]
    sizes = [len(row["members"]) for row in listed]
    assert (len(listed), sum(sizes), max(sizes)) == (47, 1186, 182)
    assert [mass(row) for row in listed if mass(row) > 1 + 1e-9] == [approx(1.001331, abs=1e-6)]
    for part in ("susie", "susie-inf"):
        assert (pips(found[part]), len(signals(found[part]))) == ({}, counts[part])
    for part in ("susie-qtl", "pics"):
        assert pips(found[part]) and not signals(found[part])
    assert [batch.labels.model for batch in found.values()] == ["multi"] * 3 + ["single"]
    assert {batch.labels.build for batch in found.values()} == {"GRCh38"}


def test_sets_equal_the_file_s():
    found = {row["trait"]: row for b in parts(sample(EXTENDED)).values() for row in sets(b, 0.95)}
    for row in pq.read_table(sample(EXTENDED)).to_pylist():
        if row["locus"]:
            flagged = [entry for entry in row["locus"] if entry["is95CredibleSet"]]
            stored = found.pop(row["studyId"])
            assert stored["members"] == {e["variantId"]: e["posteriorProbability"] for e in flagged}
            assert stored.get("number") == row["credibleSetIndex"]
    assert not found


def test_a_null_locus_keeps_its_lead_without_a_pip():
    batch = parts(sample(EXTENDED))["pics"]
    (bare,) = (row for row in batch.results.to_pylist() if row["flags"])
    assert (bare["trait"], bare["pip_definition"]) == ("GCST90200541", None)
    assert "13_78121874_A_G" in set(batch.variants["id"].to_pylist()) - set(pips(batch))


def test_cut_sets_are_not_renormalised():
    found = parts(sample("opentargets/credible-sets")).values()
    assert sum(len(batch.results) for batch in found) == 24
    assert sum(len(batch.reported_members) for batch in found) == 2 * (48 - 7)
    reached = Counter(mass(row) >= 0.95 for batch in found for row in sets(batch, 0.95))
    assert reached[True] == 24 - 17


def test_a_locus_may_span_the_files_of_a_folder(tmp_path):
    first = write_sets(tmp_path / "part-0.parquet", {})
    write_sets(tmp_path / "part-1.parquet", {"studyLocusId": "b", "credibleSetIndex": 3})
    (tmp_path / "_SUCCESS").touch()
    for given in (first, tmp_path):
        batch = read(given)
        assert (result(batch)["locus"], [s["number"] for s in signals(batch)]) == ("1:1-9", [1, 3])


def test_sets_with_one_number_are_not_merged(tmp_path):
    batch = read(write_sets(tmp_path / "x.parquet", {}, {"studyLocusId": "b"}))
    assert batch.results["locus"].to_pylist() == ["1:1-9/a", "1:1-9/b"]


def test_an_unknown_method_is_refused(tmp_path):
    with pytest.raises(InputError, match="line 2: finemappingMethod is 'CARMA'"):
        read(write_sets(tmp_path / "x.parquet", {}, {"finemappingMethod": "CARMA"}))
