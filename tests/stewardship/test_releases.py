"""What a release freezes, and the digests that prove it."""

import pandas as pd
import pytest

from registry import InputError, NotFoundError, Registry, RegistryError
from registry.model import catalogue
from registry.store import digests
from tests.helpers import cli, cli_rows, pip_table, records, store
from tests.stewardship.test_check import damage

# Each changes a value on which no sum, set or key depends.
TAMPERING = [
    "update candidate set pip = case ordinal when 2 then 5e-324 else 1e-300 end where pip < 1e-9",
    "update candidate set pos = pos + 5000",
    "update candidate set z = -z",
    "update candidate set weight = 1",
    "update candidate set se = 0",
    "update candidate set alt = 'T' where alt = 'G'",
    "update alias set rs = rs + 1",
    "update signal set purity = 0.9",
    "update signal_probability set log_bf = 1",
    "update configuration set log10_bf = log10_bf + 1",
    "update result set candidates = 77",
    "update source_file set name = 'other.tsv'",
]
COMPUTED = {
    "result": "id upload_id listed default_target joint pip_sum pip_kept_sum pip_counts_discarded "
    "prior_inclusion configuration_mass exhaustive flags has_weak_ids has_both_orders "
    "candidate_digest source_digest",
    "candidate": "result_id ordinal variant_key orientation kind pip_kept prior_inclusion",
    "signal": "id result_id target is_default mass listed proper_bf derived rests_on p_same",
}


@pytest.mark.parametrize("statement", TAMPERING)
def test_any_changed_value_fails_the_check(copy_of_simulated, statement):
    damage(db := copy_of_simulated("duckdb"), statement)
    assert ("releases", "the values of freeze1 are not those that it froze") in records(
        Registry(db).check(), "check", "problem"
    )


def test_every_column_is_hashed_or_known_to_be_computed():
    for table, computed in COMPUTED.items():
        hashed = " ".join(digests._SUPPLIED[table]).split()
        assert {*hashed, *computed.split()} == set(catalogue.names_of(catalogue.TABLES[table]))


def test_a_copy_notices_changed_values_on_either_side(full, full_db, copy_of_simulated, tmp_path):
    full.copy(destination=(mirror := tmp_path / "mirror.duckdb"))
    assert list(Registry(mirror).release().content_digest) == list(full.release().content_digest)
    damage(full_db, "update candidate set z = -z")
    with pytest.raises(InputError, match="freeze1 no longer holds what it froze"):
        full.copy(destination=mirror)
    with pytest.raises(RegistryError, match="holds something else as eur"):
        full.copy(mirror)


def test_the_content_digest_ignores_the_engine_and_the_order_of_imports(locations, engine):
    loci = [pip_table([0.7, 0.3], locus="x", z=[1.5, None]), pip_table([1.0], locus="y")]
    found = []
    for db, tables in ((locations.empty(engine), loci), (locations.empty("duckdb"), loci[::-1])):
        store(Registry(db), "unreleased", [1.0] if tables is loci else [0.5, 0.5])
        for table in tables:
            store(Registry(db), "a", table, append=True)
        found.append(Registry(db).release("r", analyses="a").content_digest[0])
    assert found[0] == found[1]


def test_a_release_can_freeze_a_choice(full, full_db):
    words = ["release", "paper", "--analysis", "eur", "--analysis", "afr@1"]
    assert cli_rows(*words, db=full_db)[0]["analyses"] == 2
    assert records(full.analyses(release="paper"), "analysis", "version") == [
        ("eur", 3),
        ("afr", 1),
    ]
    for analyses, message in (
        (["afr", "afr@1"], "one version"),
        (["joint"], "withdrawn"),
        ([], "empty"),
    ):
        with pytest.raises(RegistryError, match=message):
            full.release("other", analyses=analyses)


@pytest.mark.parametrize(
    "query",
    [
        "select analysis, variant, pip from pips order by 1, 2, 3;",
        "-- pips\nSELECT p.analysis, count(*) n FROM PIPS p JOIN loci USING (analysis, locus) "
        "GROUP BY 1 ORDER BY 1 -- the end",
        "/* a */ with s as (select * from credible_sets) select * from s order by analysis, lead",
        "with recursive n (i) as (select 1) select analysis, version from analyses, n order by 1",
        "with loci as (select * from pips) select analysis, pip from loci order by 1, 2",
        '(select analysis from "analyses") union (select analysis from signals) order by 1',
    ],
)
def test_sql_answers_from_a_release(registry, query):
    store(registry, "a", [0.96, 0.04])
    store(registry, "b", [0.5, 0.5])
    registry.release("it's")
    frozen = registry.sql(query)
    store(registry, "a", [0.2, 0.3, 0.5], replace=True)
    store(registry, "c", [1.0])
    registry.withdraw("b", reason="later")
    assert not registry.sql(query).equals(frozen)
    pd.testing.assert_frame_equal(registry.sql(query, release="it's"), frozen)


def test_sql_never_answers_from_the_present_for_a_release(full, full_db):
    with pytest.raises(NotFoundError, match="freeze"):
        full.sql("select * from pips", release="freeze9")
    schema = "public" if "://" in full_db else "main"
    for query in (f"select * from {schema}.pips", f'select * from loci, "{schema}" . "pips"'):
        assert "without a schema" in cli("sql", query, "--release", "freeze1", db=full_db).stderr
