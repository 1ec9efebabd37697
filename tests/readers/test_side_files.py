"""Variant lists, chain files, prior tables and manifests."""

import gzip

import pyarrow as pa
import pytest

from registry.errors import InputError
from registry.readers.files.source import Source
from registry.readers.side_files.chain import lift
from registry.readers.side_files.manifest import ManifestRow, read_manifest
from registry.readers.side_files.prior_tables import read_configuration_prior, read_weights
from registry.readers.side_files.variant_list import read_variant_list
from tests.readers.reading import rows, written

CHAIN = (
    "chain 1 chr1 1000 + 100 300 chr1 2000 + 500 690 1\n100\t10\t0\n90\n\n"
    "chain 1 chr2 1000 + 0 100 chr5 1000 - 0 100 2\n100\n\n"
    "chain 1 chr3 1000 + 0 100 chr3 1000 + 0 100 3\n100\n\n"
    "chain 1 chr3 1000 + 0 100 chr4 1000 + 0 100 4\n100\n\n"
    "chain 1 chr6 1000 + 0 100 chr6_alt 1000 + 0 100 5\n100\n\n"
    "chain 1 chrM 1000 + 0 100 chrM 1000 + 2 102 6\n100\n\n"
)
NOWHERE = (None,) * 4


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("x.bim", "2\trs9\t0\t50\tG\tT\n1\t.\t0\t7\tAC\tA\n"),
        (
            "x.pvar",
            "##contig\n" * 300 + "#CHROM\tPOS\tID\tREF\tALT\n2\t50\trs9\tT\tG\n1\t7\t.\tA\tAC\n",
        ),
        ("x.csv", "SNP,CHR,BP,REF,ALT\nrs9,2,50,T,G\n,1,7,A,AC\n"),
    ],
    ids=["bim", "pvar", "table"],
)
def test_variant_lists_give_coordinates_in_file_order(tmp_path, name, content):
    found = read_variant_list(written(tmp_path, content, name))
    assert rows(found, "id", "chrom", "pos", "ref", "alt") == [
        ("rs9", "2", 50, "T", "G"),
        ("1:7:A:AC", "1", 7, "A", "AC"),
    ]


@pytest.mark.parametrize("start", ["", "\ufeff", "SNP\n", '"x"\n'])
def test_a_plain_list_of_ids(tmp_path, start):
    found = read_variant_list(written(tmp_path, start + "NA\r\n007\r\n\r\n"))
    assert found.to_pydict() == {"id": ["NA", "007"]}


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (("1", 101, "A", "G"), ("1", 501, "A", "G")),
        (("1", 100, "A", "G"), NOWHERE),
        (("1", 205, "A", "G"), NOWHERE),
        (("1", 211, "AT", "A"), ("1", 601, "AT", "A")),
        (("1", 200, "AT", "A"), NOWHERE),
        (("2", 1, "A", "G"), ("5", 1000, "T", "C")),
        (("2", 1, "AC", "GG"), ("5", 999, "GT", "CC")),
        (("2", 10, None, None), ("5", 991, None, None)),
        (("2", 10, "A", "AT"), NOWHERE),
        (("3", 10, "A", "G"), NOWHERE),
        (("6", 10, "A", "G"), NOWHERE),
        (("MT", 10, "A", "G"), ("MT", 12, "A", "G")),
        (NOWHERE, NOWHERE),
    ],
)
def test_lifting(tmp_path, before, after):
    names, other = ("chrom", "pos", "ref", "alt"), ("1", 102, "C", "T")
    given = pa.Table.from_pylist(
        [dict(zip(names, v, strict=True)) for v in (before, other, before)]
    )
    chain = written(tmp_path, gzip.compress(CHAIN.encode()), "a.chain.gz")
    assert rows(lift(chain, given), *names) == [after, ("1", 502, "C", "T"), after]


@pytest.mark.parametrize(
    "content",
    ["variant pip\n", "chain 1 chr1\n", CHAIN[:60], gzip.compress(CHAIN.encode(), mtime=0)[:-20]],
)
def test_a_damaged_chain_is_refused(tmp_path, content):
    with pytest.raises(InputError, match=r"a\.chain"):
        lift(written(tmp_path, content, "a.chain"), pa.table({"chrom": ["1"], "pos": [101]}))


def test_prior_tables(tmp_path):
    weights = read_weights(Source(written(tmp_path, "Locus;SNP;Weight\nx;007;2,5\n")))
    assert weights.to_pylist() == [{"id": "007", "weight": 2.5, "locus": "x", "line": 2}]
    prior = read_configuration_prior(
        Source(written(tmp_path, "configuration prior\nA,B 0.75\nNULL 0.25\n"))
    )
    assert rows(prior, "members", "probability", "line") == [(["A", "B"], 0.75, 2), ([], 0.25, 3)]
    with pytest.raises(InputError, match="line 3: weight is -1"):
        read_weights(Source(written(tmp_path, "variant weight\nA 1\nB -1\n")))


def test_a_manifest_reports_each_rows_problem(tmp_path):
    first, second = (written(tmp_path, "", name) for name in ("a[1].rds", "b.rds"))
    content = (
        "Files\tAnalysis\t--LD-Reference\n*.rds\teur\tUKB\n\n#old\tx\t\n"
        "a[1].rds\tafr\t\nb.rds; c.rds\teas\t\n\tsas\t\n"
    )
    eur, afr, eas, sas = read_manifest(Source(written(tmp_path, content)))
    assert eur == ManifestRow(2, [first, second], {"analysis": "eur", "ld_reference": "UKB"})
    assert afr == ManifestRow(5, [first], {"analysis": "afr"})
    assert eas.problem.startswith("no file matches c.rds.")
    assert sas.problem.startswith("files is empty")
