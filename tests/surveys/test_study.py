"""Surveys of the simulated reference study, against coloc's and the tools' own output."""

import pandas as pd
import pytest

from tests.helpers import cli, cli_rows, records
from tests.shared_data import data_path
from tests.test_reference_study import NAMES, expected, shown

HYPOTHESES = [f"h{number}" for number in range(5)]
ALL = ("eur", "afr", "eas", "joint")


def coloc_posteriors():
    table = expected("coloc.tsv").set_index(["fit1", "effect1", "fit2", "effect2"])
    return table[[f"PP.H{number}.abf" for number in range(5)]]


def test_posteriors_are_colocs(study):
    found, theirs = study.overlaps(), coloc_posteriors()
    joint = (found.analysis_a == "joint") | (found.analysis_b == "joint")
    assert (~joint).sum() == 28
    assert joint.any() and found.loc[joint, HYPOTHESES].isna().all(axis=None)
    for row in found[~joint].itertuples():
        a, b = f"{row.locus_a}.{row.ancestry_a}", f"{row.locus_b}.{row.ancestry_b}"
        ours = [getattr(row, name) for name in HYPOTHESES]
        assert ours == pytest.approx(list(theirs.loc[a, row.signal_a, b, row.signal_b]), abs=1e-9)
    certain = found[~joint & (found.locus_a == "locus06")]
    assert list(certain.clpp) == pytest.approx([1, 1, 1])


@pytest.mark.parametrize("fit", ["null_weight", "prior_weights"])
def test_a_fits_own_prior_does_not_enter_colocalisation(registry, fit):
    (file,) = data_path("study/susie_special").glob(f"{fit}*.rds")
    for name, path in ((fit, file), ("afr", data_path("study/susie/locus02.AFR.rds"))):
        registry.import_results(path, analysis=name, ancestry=path.suffixes[-2][1:], build="GRCh38")
    found, theirs = registry.overlaps(), coloc_posteriors()
    assert len(found) == 2
    for row in found.itertuples():
        wanted = theirs.loc[f"{fit}.locus02.EUR", row.signal_a, "locus02.AFR", row.signal_b]
        assert [getattr(row, name) for name in HYPOTHESES] == pytest.approx(list(wanted), abs=1e-9)


def test_overlaps_agree_with_compare(study):
    keys = ["analysis_b", "locus_a", "signal_a", "signal_b"]
    compared = study.compare("joint", "eur", "afr", "eas").dropna(subset="similarity")
    compared = compared[compared.shared.map(len) > 0]
    both = compared.merge(study.overlaps("joint"), on=keys, validate="1:1")
    assert len(both) == len(compared) > 25
    for name in (
        "n_shared",
        "similarity",
        "p_same",
        "shared_mass_a",
        "shared_mass_b",
        "size_a",
        "size_b",
    ):
        assert list(both[f"{name}_x"]) == pytest.approx(list(both[f"{name}_y"]), abs=1e-9)


def test_signals_are_found_where_the_simulation_put_them(study):
    found = study.signals(*ALL)
    statuses = [f"status_{name}" for name in ALL]

    def at(locus):
        return records(found[found.locus == locus], *statuses)

    assert at("locus05") == [("found", "not_found", "not_found", "found")]
    assert at("locus09") == [("found",) * 4]
    causal = study.variant("chr9_25875531_A_G")
    assert set(causal[causal.status == "not_analysed"].analysis) == {"afr", "joint"}
    assert ("not_analysed", "found", "not_analysed", "not_analysed") in at("locus10")
    assert at("locus04") == []

    truth = expected("truth_signals.tsv")
    for label, name in NAMES.items():
        ours = records(
            found[found[f"status_{name}"] == "found"], "locus", f"signal_{name}", f"size_{name}"
        )
        assert sorted(ours) == sorted(
            records(truth[truth.analysis == label], "locus", "effect", "set_size")
        )

    turned = study.signals(*reversed(ALL))
    pd.testing.assert_frame_equal(turned[found.columns], found)


def test_summary_counts_what_susier_gives(study):
    found = study.summary(pip="tool").set_index("analysis")
    sets, pips = expected("susie_cs_stored.tsv"), expected("susie_pip.tsv.gz")
    for label in ("EUR", "AFR", "EAS"):
        pattern, row = rf"locus\d+\.{label}", found.loc[NAMES[label]]
        members = sets[sets.fit.str.fullmatch(pattern)].members.str.split(",")
        positions = [[int(shown(v).split(":")[1]) for v in own] for own in members]
        sizes, pip = members.str.len(), pips[pips.fit.str.fullmatch(pattern)].pip
        assert (row.loci, row.signals, row.median_size) == (12, len(sizes), sizes.median())
        assert row.single_variant_sets == (sizes == 1).sum()
        assert row.median_span_bp == pd.Series([max(p) - min(p) for p in positions]).median()
        for percent in (50, 90, 95):
            assert row[f"pip_above_{percent}"] == (pip > percent / 100).sum()


def test_summary_against_counts_the_rows_of_compare(study):
    compared = study.compare("joint", "afr")
    matched = compared[compared.match.isin(["matched", "weak"])]
    baseline, row = study.summary("joint", against="afr").itertuples()
    assert baseline.analysis == row.against == "afr"
    assert (row.smaller, row.equal, row.larger) == tuple(
        test(matched.size_b).sum()
        for test in (matched.size_a.lt, matched.size_a.eq, matched.size_a.gt)
    )
    assert row.median_ratio == pytest.approx((matched.size_a / matched.size_b).median())
    assert row.median_ratio_shared == pytest.approx(matched.size_ratio_shared.median())
    assert row.matched + row.gained == row.signals
    assert row.matched + row.lost == baseline.signals
    assert (row.lost, row.lost_not_analysed) == (1, 1)


@pytest.mark.parametrize("locus", [None, "locus09", "chr2:9950000-10050000"])
def test_bins_are_a_cross_table_of_the_pips(study, locus):
    labels = ["0-0.01", "0.01-0.1", "0.1-0.5", "0.5-0.9", "0.9-1"]
    a, b = (
        pd.cut(
            study.pips(name, locus=locus).set_index("variant").pip,
            [-1, 0.01, 0.1, 0.5, 0.9, 1],
            labels=labels,
        ).astype(str)
        for name in ("eur", "afr")
    )
    wanted = pd.DataFrame({"a": a, "b": b}).fillna("not_analysed").value_counts().to_dict()
    found = study.summary("afr", against="eur", bins=True, locus=locus)
    assert len(found) == 35
    assert {(a, b): n for a, b, n in records(found, "pip_a", "pip_b", "variants") if n} == wanted


@pytest.mark.parametrize(
    ("words", "shows"),
    [
        ("overlaps eur --locus locus02", "h4"),
        ("signals eur afr eas joint --locus locus10", "not_analysed"),
        ("summary --locus locus02", "median_"),
        ("summary joint --against eur --locus locus02", "smaller"),
        ("summary joint --against eur --bins --locus locus02", "not_analysed"),
    ],
)
def test_commands_fit_a_terminal(study_db, words, shows):
    done = cli(*words.split(), db=study_db)
    assert done.exit_code == 0 and shows in done.stdout
    assert max(map(len, done.stdout.splitlines())) <= 100
    assert "causal" not in done.stdout + done.stderr


def test_the_command_passes_on_its_priors(study_db):
    usual, changed = (
        cli_rows("overlaps", "eur", "--locus", "locus01", "--ancestry", "AFR", *extra, db=study_db)[
            0
        ]
        for extra in ([], ["--p1", 2e-4, "--p2", 3e-4, "--p12", 2.5e-5])
    )
    gains = [changed[h] / changed["h0"] / (usual[h] / usual["h0"]) for h in HYPOTHESES]
    assert gains == pytest.approx([1, 2, 3, 6, 5])
