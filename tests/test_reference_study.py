"""The simulated reference study: our numbers against susieR's and SuShiE's own, and the truth."""

import itertools

import pandas as pd
import pytest

from tests.helpers import cli, cli_rows
from tests.shared_data import data_path

LEVELS = (0.5, 0.9, 0.95, 0.99)
NAMES = {"EUR": "eur", "AFR": "afr", "EAS": "eas", "joint": "joint"}


def expected(name):
    return pd.read_csv(
        data_path(f"study/expected/{name}"), sep="\t", keep_default_na=False, na_values=["", "NA"]
    )


def shown(variant):
    return variant.removeprefix("chr").replace("_", ":")


def member_set(text):
    return set(map(shown, text.split(",")))


def test_every_susier_fit_has_the_pips_and_sets_that_r_gives(registry):
    for fit in expected("susie_fits.tsv").fillna("").itertuples():
        path = data_path(f"study/{fit.file}")
        registry.import_results(
            path,
            analysis=fit.fit,
            ancestry=fit.ancestry,
            build="GRCh38",
            object=fit.object or None,
            variants=None if fit.has_names else path.with_suffix(".variants.txt"),
        )
    ours = registry.sql("select analysis, as_written, pip from pips")
    theirs = expected("susie_pip.tsv.gz")
    assert theirs.fit.nunique() == 49
    assert set(ours.itertuples(index=False, name=None)) == set(
        theirs.itertuples(index=False, name=None)
    )

    theirs, with_null = expected("susie_cs_unfiltered.tsv.gz"), 0
    for level in LEVELS:
        ours = registry.sets(level=level, all_signals=True).set_index(["analysis", "signal"])
        for row in theirs[theirs.requested_coverage == level].itertuples():
            if "null" in row.members.split(","):
                with_null += 1
                continue
            found = ours.loc[row.fit, row.effect]
            assert set(found.members) == member_set(row.members), (row.fit, level, row.effect)
            assert found.coverage == pytest.approx(row.coverage, abs=1e-12)
            assert found.ties_left_out == row.n_tied_left_out
    assert with_null == 4

    stored = expected("susie_cs_stored.tsv")
    for target in ("signal", "reported"):
        ours = registry.sets(target=target)
        assert {(r.analysis, r.signal): set(r.members) for r in ours.itertuples()} == {
            (r.fit, r.effect): member_set(r.members) for r in stored.itertuples()
        }


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize("all_signals", [False, True])
def test_sushie_sets_are_the_tools_own(study, level, all_signals):
    theirs = expected("sushie_cs.tsv.gz").query("requested_coverage == @level")
    kept = expected("sushie_cs.tsv.gz").query("requested_coverage == 0.95 and kept == 1")
    if not all_signals:
        theirs = theirs.merge(kept[["locus", "effect"]])
    ours = study.sets("joint", level=level, all_signals=all_signals)
    assert {(r.locus, r.signal): set(r.members) for r in ours.itertuples()} == {
        (r.locus, r.effect): member_set(r.members) for r in theirs.itertuples()
    }


def test_sushie_pips_are_pip_all(study):
    files = sorted(data_path("study/sushie").glob("*.weights.tsv"))
    theirs = pd.concat(pd.read_csv(file, sep="\t") for file in files)
    ours = study.pips("joint")
    assert len(files) == 12
    assert dict(zip(ours.variant, ours.pip, strict=True)) == dict(
        zip(map(shown, theirs.snp), theirs.sushie_pip_all, strict=True)
    )


def with_truth(study):
    truth = expected("truth_signal_pairs.tsv")
    truth = truth.assign(
        analysis_a=truth.analysis1.map(NAMES), analysis_b=truth.analysis2.map(NAMES)
    )
    truth = truth.rename(columns={"effect1": "signal_a", "effect2": "signal_b"})
    found = pd.concat(study.compare(a, b) for a, b in itertools.combinations(NAMES.values(), 2))
    found = found[found.match.isin(["matched", "weak"])]
    keys = ["locus", "analysis_a", "analysis_b", "signal_a", "signal_b"]
    return truth, found.merge(truth, on=keys, how="left", suffixes=("", "_true"))


def test_compare_finds_the_true_signal_pairs(study):
    truth, found = with_truth(study)
    assert truth.same_causal.sum() == found.same_causal.sum() == 57
    assert len(found) - 57 <= 5
    for ours, theirs in {
        "similarity": "bhattacharyya",
        "shared_mass_a": "shared_mass1",
        "shared_mass_b": "shared_mass2",
        "jaccard": "jaccard_true",
    }.items():
        assert list(found[ours]) == pytest.approx(list(found[theirs]), abs=1e-9)


def test_the_joint_fit_gains_less_on_shared_candidates(study):
    true_pairs = with_truth(study)[1].query("same_causal == 1 and analysis_b == 'joint'")
    true_pairs = true_pairs[["locus", "analysis_a", "signal_b"]].set_axis(
        ["locus", "analysis_b", "signal_a"], axis=1
    )
    found = study.compare("joint", "eur", "afr", "eas").merge(true_pairs)
    assert round(found.size_ratio.median(), 2) == 0.67
    assert round(found.size_ratio_shared.median(), 2) == 0.86
    conditioned = study.compare("joint", "eur", "afr", "eas", shared_candidates=True).merge(
        true_pairs
    )
    assert list(conditioned.size_ratio) == list(found.size_ratio_shared)


def test_the_first_commands_fit_a_terminal(study_db):
    for words in (
        ["compare", "joint", "eur", "afr", "eas"],
        ["shifts", "eur", "joint", "--locus", "locus02"],
        ["shifts", "eur", "afr"],
        ["shifts", "eur", "joint", "--per-signal"],
        ["sets"],
        ["sets", "--members"],
        ["analyses"],
        ["loci"],
        ["pips", "eur", "--min-pip", "0.5"],
        ["variant", "chr9_25875531_A_G"],
        ["sql", "select * from credible_sets"],
    ):
        done = cli(*words, db=study_db)
        assert done.exit_code == 0, done.stderr
        assert 20 < max(map(len, done.stdout.splitlines())) <= 100, words


def test_sql_counts_the_stored_sets(study_db):
    query = "select analysis, count(*) as n, avg(size) as mean from credible_sets group by analysis"
    ours = {row["analysis"]: (row["n"], row["mean"]) for row in cli_rows("sql", query, db=study_db)}
    for label, sizes in expected("truth_signals.tsv").groupby("analysis").set_size:
        assert ours[NAMES[label]] == pytest.approx((len(sizes), sizes.mean()))


def test_a_variant_missing_from_some_analyses_is_not_analysed_there(study):
    found = study.variant("chr9_25875531_A_G").set_index("analysis")
    assert found.status.to_dict() == {
        "eur": "analysed",
        "afr": "not_analysed",
        "eas": "analysed",
        "joint": "not_analysed",
    }
    assert found.pip.isna().tolist() == [False, True, False, True]


@pytest.mark.parametrize("locus", ["locus02", "chr2:9,000,000-11,000,000"])
def test_one_locus_gives_the_rows_that_it_has_among_all(study, locus):
    for ask in (study.compare, study.shifts):
        whole = ask("afr", "joint").query("locus == 'locus02'").reset_index(drop=True)
        pd.testing.assert_frame_equal(ask("afr", "joint", locus=locus), whole)
