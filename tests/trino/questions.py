"""Registries and the questions that DuckDB and Trino must answer alike."""

import shlex
from pathlib import Path

import pandas as pd
import pytest

from registry import Registry
from tests.helpers import cli, pip_table, signal_table, store
from tests.shared_data import ROOT

STUDY = [
    "analyses",
    "loci eur --locus locus02",
    "pips eur --min-pip 0.1",
    "sets",
    "sets eur --level 0.5 --members",
    "sets eur afr --level 0.999",
    "sets eur --target any --locus locus02",
    "coverage eur 2:9972821:T:C",
    "compare joint eur",
    "compare eur afr --shared-candidates --locus chr2:9900000-10100000",
    "shifts eur joint",
    "shifts eur afr --per-signal",
    "variant chr2_9972821_T_C",
    "overlaps",
    "overlaps eur --level 0.999",
    "signals eur afr",
    "replication afr joint",
    f"calibrate eur joint --truth {shlex.quote(str(Path(__file__).with_name('causal.tsv')))}",
    "summary eur afr --against joint",
    "summary eur --against joint --bins",
    "sql 'select analysis, count(*) n, avg(size) mean, sum(coverage) total from credible_sets "
    "group by analysis order by analysis;'",
]
SAMPLES = [
    "analyses",
    "history",
    "diff first second",
    "sets --release first",
    "sql --release first 'select analysis, variant, pip from pips order by 1, 2, 3'",
    "sets finemap --target all --level 0.8",
    "configurations finemap --top 20",
    "counts finemap",
    "odds finemap --counts 2 1",
    "sensitivity finemap --prior uniform:min=1,max=2 --prior fixed:k=1",
    "variant rs901",
    "compare by_rsid placed",
    "shifts by_rsid placed",
    "overlaps by_rsid",
    "overlaps listed --level 0.8",
    "annotations",
    "shortlist by_rsid placed --annotation enh --where 'score>1'",
    "sets by_rsid placed --annotation enh --annotation score",
    "enrichment placed --annotation enh",
]


def store_samples(location):
    """Configurations from FINEMAP, and rsIDs that reach coordinates through a third analysis."""
    registry = Registry(location)
    store(registry, "finemap", ROOT / "tests/data/tools/finemap/locus.snp")
    store(registry, "by_rsid", signal_table({"rs901": 0.7, "rs902": 0.2, "rs903": 0.1}))
    store(registry, "placed", {"1:100:G:A": 0.6, "1:200:C:T": 0.3, "1:300:A:C": 0.1})
    listed = {"configuration": ["1:100:G:A", "1:100:G:A,1:200:C:T"], "probability": [0.4, 0.6]}
    store(registry, "listed", pd.DataFrame(listed))
    regions = pd.DataFrame({"chrom": "1", "start": [99, 0], "end": [100, 250], "name": ["b", "a"]})
    registry.annotate(regions, name="enh", build="GRCh38")
    scores = pd.DataFrame({"variant": ["rs901", "1:200:T:C"], "score": [2.5, 0.5]})
    registry.annotate(scores, name="score", build="GRCh38")
    for pip, release in ((0.5, "first"), (0.25, "second")):
        pips = {"1:100:A:G": pip, "1:200:C:T": 1 - pip}
        table = pip_table(pips, rsid=["rs901", "rs909,rs902"], locus="it's 100% :x")
        store(registry, "named", table, replace=True)
        registry.release(release)
    return location


def answer(question, location, folder):
    file = folder / "answer.parquet"
    done = cli(*shlex.split(question), "-o", file, db=location)
    assert done.exit_code == 0, done.stderr
    return pd.read_parquet(file)


def assert_same_answer(question, file, cluster, folder):
    """Returns the number of rows and the largest difference between two numbers."""
    expected, found = (answer(question, location, folder) for location in (file, cluster))
    assert len(expected)
    pd.testing.assert_frame_equal(found, expected, rtol=1e-9, atol=1e-12)
    floats = expected.select_dtypes("float").columns
    gaps = (found[floats] - expected[floats]).abs().fillna(0)
    return len(found), gaps.to_numpy().max(initial=0)


def each_question():
    asked = {"study": STUDY, "samples": SAMPLES}
    cases = [(name, question) for name, questions in asked.items() for question in questions]
    return pytest.mark.parametrize(("name", "question"), cases)
