"""Each query of docs/cookbook.md, read from the page and checked by another route."""

import re
import shutil
from pathlib import Path

import pytest

from tests.helpers import pip_table, records, store

PAGE = (Path(__file__).parents[2] / "docs/cookbook.md").read_text()
RECIPES = dict(re.findall(r"^### ([^\n]+\?)\n.*?```sql\n(.*?)```", PAGE, re.MULTILINE | re.DOTALL))
CHECKS = {}


def checks(words):
    def register(test):
        (question,) = (question for question in RECIPES if words in question)
        CHECKS[question] = test
        return test

    return register


def same(found, wanted, *columns):
    assert len(found) and sorted(records(found, *columns)) == sorted(records(wanted, *columns))


@checks("another level")
def another_level(found, study):
    same(found, study.sets(level=0.8), "analysis", "locus", "signal", "size")


@checks("a low one")
def high_and_low(found, study):
    same(found, study.shifts("afr", "eas").query("pip_a > 0.5 and pip_b < 0.1"), "variant")


@checks("never analyse")
def never_analysed(found, study):
    high = [study.pips(name, min_pip=0.5) for name in ("eur", "afr", "eas")]
    joint = set(study.pips("joint").variant)
    wanted = [
        row for pips in high for row in records(pips, "analysis", "variant") if row[1] not in joint
    ]
    assert wanted and sorted(records(found, "analysis", "variant")) == sorted(wanted)


@checks("given prior")
def under_a_prior(found, study):
    same(found, study.analyses("eur", "afr", "eas"), "analysis", "prior", "loci")


@checks("one variant")
def resolved(found, study):
    wanted = study.sets().query("size == 1").rename(columns={"lead": "variant"})
    same(found, wanted, "analysis", "variant", "coverage")


@checks("all three")
def in_all_three(found, study):
    own = (set(study.sets(name, members=True).variant) for name in ("eur", "afr", "eas"))
    assert len(found) and sorted(found.variant) == sorted(set.intersection(*own))


@checks("distributed")
def sizes(found, study):
    found = found.assign(single_variant_sets=found.one, signals=found.iloc[:, 1:].sum(axis=1))
    same(found, study.summary(), "analysis", "single_variant_sets", "signals")


@checks("or none")
def several_or_none(found, study):
    wanted = study.loci().query("sets != 1").rename(columns={"sets": "signals"})
    same(found, wanted, "analysis", "locus", "signals")


@checks("a region")
def in_a_region(found, study):
    wanted = study.sets(members=True, locus="locus02").query("9900000 <= pos <= 10000000")
    same(found, wanted, "analysis", "signal", "variant", "probability")


@checks("share variants")
def sharing(found, study):
    names = {"locus_a": "locus", "signal_a": "signal", "signal_b": "other_signal"}
    wanted = study.overlaps("eur", ancestry="AFR").rename(columns=names)
    same(found, wanted, *names.values(), "n_shared")


@checks("discard")
def discarded(found, study):
    assert found.effects.sum() == len(study.sets(all_signals=True)) - len(study.sets()) > 0


@pytest.mark.parametrize("question", CHECKS)
def test_on_the_reference_study(study, question):
    CHECKS[question](study.sql(RECIPES[question]), study)


def test_rsids_and_versions(registry):
    by_rsid, by_version = (query for question, query in RECIPES.items() if question not in CHECKS)
    store(registry, "bare", {"rs1": 0.7, "rs2": 0.3}, build=None)
    store(registry, "placed", pip_table({"1:5:A:G": 0.9, "1:6:A:G": 0.1}, rsid=["rs1", "rs2"]))
    store(registry, "rival", pip_table({"1:6:A:T": 1.0}, rsid="rs2"))
    columns = ("rsid", "pip", "variant", "other_pip")
    assert records(registry.sql(by_rsid), *columns) == [("rs1", 0.7, "1:5:A:G", 0.9)]
    store(registry, "bare", {"rs1": 0.4, "rs2": 0.35, "rs3": 0.25}, build=None, replace=True)
    columns = ("variant", "pip_before", "pip_after")
    assert records(registry.sql(by_version), *columns) == [("rs1", 0.7, 0.4)]


@pytest.mark.parametrize("engine", ["duckdb"])
def test_the_python_examples(study, study_db, tmp_path, monkeypatch):
    shutil.copy(study_db, tmp_path / "registry.duckdb")
    monkeypatch.chdir(tmp_path)
    with_package, without = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)
    for example in (with_package, without):
        exec(example, names := {})
        same(names["sets"], study.sets(), "analysis", "locus", "size")
