"""Files that were once stored wrongly or refused, through a whole import and back out."""

import shutil

import pytest
from pytest import approx

from registry import InputError
from registry.errors import RegistryWarning
from tests.helpers import records
from tests.readers.tool_files import simulated, write
from tests.shared_data import data_path


@pytest.fixture
def registry(file_registry):
    return file_registry


def load(registry, *paths, name="a", **options):
    files = [simulated(path) if isinstance(path, str) else path for path in paths]
    usual = {"ancestry": "EUR", "build": "GRCh38"}
    return registry.import_results(files, analysis=name, **usual | options)


def asked(registry, columns, view="pips", order="1"):
    rows = registry.sql(f"select {columns} from {view} order by {order}")
    return records(rows, *rows.columns)


def members(registry, name="a"):
    return {n: sorted(listed) for n, listed in records(registry.sets(name), "signal", "members")}


def test_a_trimmed_fit_has_the_signals_of_the_whole_one(registry):
    load(registry, "cases/susier/pecotmr_gap1.rds")
    load(registry, "cases/susier/pecotmr_gap1_untrimmed.rds", name="whole")
    assert members(registry) == members(registry, "whole")
    assert members(registry)[3] == ["1:33000:A:G", "1:34000:A:G"]


def test_a_trimmed_fit_keeps_its_limit_on_effects(registry):
    load(registry, "cases/susier/pecotmr_L.rds")
    assert list(registry.loci().prior) == ["susie:L=10"]


def test_an_effect_is_active_with_probability_c_hat(registry):
    load(registry, "cases/susier/slot_prior_0.16.5.rds")
    (second,) = registry.sets(target="reported").query("signal == 2").itertuples()
    assert (second.p_any, second.expected_causal) == approx((0.690, 0.798), abs=1e-3)
    assert asked(registry, "active_probability, null_mass", "signals where signal = 2") == [
        approx((0.7251, 0.2749), abs=1e-4)
    ]


def test_a_pip_that_leaves_out_a_signal_is_flagged(registry):
    load(registry, "cases/susier/prior_tol.rds")
    assert "pip" in registry.loci()["flags"].item()


def test_mvsusier_states_convergence_elsewhere(registry):
    load(registry, "cases/susier/mvsusie_style_not_converged.rds")
    assert list(registry.loci().status) == ["not_converged"]


def test_a_workspace_with_a_function(registry):
    load(registry, "cases/susier/workspace_with_function.RData")
    assert list(registry.loci().listed) == [60]
    assert members(registry) == {1: ["1:10000:A:G"], 2: [f"1:{n}000:A:G" for n in (38, 39, 40)]}


def test_a_list_column_of_fits(registry):
    load(registry, "cases/susier/list_column.rds")
    assert list(registry.loci().locus) == ["A", "B"]


def test_the_eqtl_catalogues_alpha_is_not_taken_for_a_pip(registry):
    load(registry, "cases/eqtl")
    pips = dict(asked(registry, "pos, pip"))
    assert (pips[33000], pips[35000]) == approx((0.1505, 0.6050), abs=5e-5)


def test_eqtl_sets_that_could_hold_either_are_flagged(registry, tmp_path):
    alone = shutil.copy(simulated("cases/eqtl/QTD1.credible_sets.tsv"), tmp_path / "sets.tsv")
    with pytest.warns(RegistryWarning, match="does not show which"):
        load(registry, alone)
    assert "pip_may_be_alpha" in registry.loci()["flags"].item()


@pytest.mark.parametrize(
    ("traits", "second", "is_alpha"),
    [
        (1, {2: 0.66, 3: 0.3}, True),  # a variant with two values
        (30, {3: 0.66, 4: 0.3}, True),  # many sets, none with a member to spare
        (30, {3: 0.76, 4: 0.3}, False),  # a sum above 1
    ],
)
def test_eqtl_sets_alone_can_show_what_they_hold(registry, tmp_path, traits, second, is_alpha):
    rows = [
        f"g{trait} chr1:1-9 g_L{number} chr1_{pos}_A_G 2 {value}"
        for trait in range(traits)
        for number, values in enumerate([{1: 0.9, 2: 0.07}, second], 1)
        for pos, value in values.items()
    ]
    header = "molecular_trait_id region cs_id variant cs_size pip"
    load(registry, write(tmp_path / "sets.tsv", "\n".join([header, *rows])))
    assert set(asked(registry, "pip", "pips where pos = 1")) == {(None if is_alpha else 0.9,)}
    assert set(registry.sets().target) == {"signal" if is_alpha else "reported"}


def test_open_targets_gives_marginal_effects_only_for_qtls(registry):
    load(registry, "cases/opentargets")
    assert asked(registry, "beta, se") == [(None, None)] * 2
    load(registry, "open-targets", name="qtl")
    assert asked(registry, "beta, effect_allele", "pips where pos = 2000 and pip > 0") == [
        (0.14, "G")
    ]


def test_polyfuns_a1_need_not_be_the_reference(registry):
    load(registry, "cases/polyfun/locus.txt")
    load(registry, "cases/polyfun/other.tsv", name="b", model="single")
    assert sorted(registry.variant("1:1000:A:AT").analysis) == ["a", "b"]
    assert list(registry.compare("a", "b").match) == ["matched"]
    found = asked(registry, "effect_allele, z, ref", "pips where analysis = 'a' and pos = 1000")
    assert found == [("A", -8, None)]


@pytest.mark.parametrize("folder", ["susiex", "susiex-cs-alone"])
def test_susiex_effects_belong_to_its_ref_allele(registry, folder):
    load(registry, f"cases/{folder}")
    assert asked(registry, "variant, effect_allele, beta, frequency") == [
        ("1:1000:A:G", "G", 0.5, 0.1)
    ]


def test_a_susiex_run_with_no_signal_keeps_its_region(registry):
    load(registry, "cases/susiex-null")
    assert records(registry.loci(), "status", "chrom", "start_pos", "end_pos") == [
        ("no_signal", "3", 5100000, 5300000)
    ]


def test_susiex_keeps_what_it_says_of_each_ancestry(registry, tmp_path):
    for locus in "ab":
        shutil.copytree(simulated("susiex"), tmp_path / "runs", dirs_exist_ok=True)
        for file in (tmp_path / "runs").glob("locus.*"):
            file.rename(file.with_stem(locus))
    with pytest.raises(InputError, match="2 populations, but `ancestry` names 1"):
        load(registry, tmp_path / "runs")
    with pytest.warns(RegistryWarning) as warned:
        load(registry, tmp_path / "runs", ancestry="EUR,AFR")
    (absence,) = (str(one.message) for one in warned if "were not analysed" in str(one.message))
    assert "in AFR" in absence
    effects = asked(
        registry,
        "pos, in_ancestry, effect_allele, beta, frequency",
        "ancestry_variants where locus = 'a'",
        "1, 2",
    )
    # AFR has the alleles of the first variant the other way round, and lacks the second.
    assert effects == [
        (2000, "AFR", "G", 0.1, 0.3),
        (2000, "EUR", "G", 0.14, approx(0.2)),
        (8000, "EUR", "G", -0.12, 0.4),
        (9000, "AFR", "G", -0.02, 0.5),
        (9000, "EUR", "G", -0.11, 0.4),
    ]
    post_hoc = asked(
        registry, "signal, in_ancestry, probability", "ancestry_signals where locus = 'a'", "1, 2"
    )
    assert post_hoc == [(1, "AFR", 0.9), (1, "EUR", 1), (2, "EUR", 1)]


def test_susiex_is_flagged_only_for_a_missing_set_member(registry):
    with pytest.warns(RegistryWarning) as warned:
        load(registry, "cases/susiex-flag-names-set-member", ancestry="EUR,AFR")
    texts = " ".join(str(one.message) for one in warned)
    assert "not analysed in AFR" in texts and "member" not in texts


def test_a_susiex_list_of_sets_that_ends_early_is_flagged(registry, tmp_path):
    run = shutil.copytree(simulated("susiex"), tmp_path / "run")
    (run / "locus.cs").write_text("".join((run / "locus.cs").read_text().splitlines(True)[:2]))
    load(registry, run, ancestry="EUR,AFR")
    assert "list_ends_early" in registry.loci()["flags"].item()


def test_finemap_claims_a_sign_only_if_told_the_effect_allele(registry):
    load(registry, "cases/finemap/bolt.snp")
    load(registry, "cases/finemap/bolt.snp", name="told", columns={"effect_allele": "allele1"})
    assert asked(registry, "analysis, effect_allele, z, frequency", "pips where pos = 1000") == [
        ("a", None, 10, None),
        ("told", "G", 10, None),
    ]


@pytest.mark.parametrize("given", ["run.cred", "run.snp", "run.config", ""])
def test_finemaps_stepwise_search_gives_sets_and_no_pips(registry, given):
    load(registry, f"cases/finemap-14-cond/{given}")
    assert records(registry.sets(), "target", "size", "coverage") == [
        ("conditional", 2, approx(0.99))
    ]
    assert asked(registry, "z, pip") == [(1, None), (5.5, None), (6.1, None)]


def test_finngens_overflowed_bayes_factor_is_rebuilt(registry):
    load(registry, "cases/finngen")
    assert dict(asked(registry, "signal, log10_bf", "signals")) == approx(
        {1: 1502.21, 2: 54.3274}, abs=5e-3
    )


@pytest.mark.parametrize(
    ("given", "traits"),
    [
        (["T1.SUSIE.snp.gz"], ["T1", "T1"]),
        (["T1.SUSIE.snp.gz", "T1.SUSIE.cred.summary.tsv"], ["T1", "T1", "T2"]),
        ([""], ["T1", "T1", "T2"]),
    ],
)
def test_a_companion_adds_only_to_the_traits_of_the_named_files(registry, given, traits):
    load(registry, *(f"finngen/{name}" for name in given))
    assert sorted(registry.loci().trait) == traits


@pytest.mark.parametrize(
    "example",
    [
        "caviar/locus_post",
        "finemap/locus.snp",
        "paintor/locus.results",
        "polyfun/locus.txt",
        "susiex/locus.cs",
    ],
)
def test_joined_runs_are_split_by_an_added_column(registry, tmp_path, example):
    header, *rows = simulated(example).read_text().splitlines()
    lines = [f"locus {header}", *(f"{locus} {row}" for locus in "xy" for row in rows)]
    stored = load(registry, write(tmp_path / "all.tsv", "\n".join(lines)), ancestry="EUR,AFR")
    assert list(stored.format) == [example.partition("/")[0]]
    assert records(registry.loci(), "locus", "listed") == [("x", len(rows)), ("y", len(rows))]


def test_joined_sushie_runs_are_split_by_their_traits(registry, tmp_path):
    first, second = (data_path(f"study/sushie/locus0{n}.sushie.cs.tsv").read_text() for n in (1, 2))
    (tmp_path / "all.tsv").write_text(first + second.partition("\n")[2])
    load(registry, tmp_path / "all.tsv", ancestry="EUR,AFR,EAS")
    assert records(registry.sets(), "trait", "signal") == [
        ("locus01", 1),
        ("locus02", 1),
        ("locus02", 2),
    ]


def test_susiex_runs_with_no_signal_are_not_taken_for_one_another(registry, tmp_path):
    load(registry, "cases/susiex-null", locus="a")
    other = shutil.copytree(simulated("cases/susiex-null"), tmp_path / "other")
    (other / "run.summary").write_text("# chr4:1-9\nNULL\n")
    load(registry, other, locus="b", append=True)
    assert records(registry.loci(), "locus", "chrom") == [("a", "3"), ("b", "4")]


def test_a_joint_credtools_run_keeps_each_ancestrys_effects(registry):
    load(registry, "credtools", ancestry="EUR,AFR")
    found = asked(
        registry, "in_ancestry, effect_allele, beta", "ancestry_variants where pos = 2000"
    )
    assert found == [("AFR", "G", -0.07), ("EUR", "G", -0.14)]
