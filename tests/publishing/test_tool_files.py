"""Files for other tools, read by those tools."""

import gzip
import shutil
import subprocess
from urllib.parse import unquote

import numpy as np
import pandas as pd
import pytest
from scipy.special import logsumexp

from registry import RegistryError, RegistryWarning
from tests.helpers import cli, pip_table, records, signal_table, store
from tests.shared_data import unavailable
from tests.test_reference_study import expected

# Position 1 is A, 2 is C, 3 is G, 4 is T, 5 is A and so on.
GENOME = "ACGT" * 50


def run(program, *arguments):
    if not shutil.which(program):
        unavailable(f"{program} is not installed")
    done = subprocess.run([program, *map(str, arguments)], capture_output=True, text=True)
    assert done.returncode == 0 and "[W::" not in done.stderr, done.stderr
    return [tuple(line.split("\t")) for line in done.stdout.splitlines()]


@pytest.fixture
def fasta(tmp_path):
    lines = [GENOME[start : start + 60] for start in range(0, len(GENOME), 60)]
    sequence = "\n".join([lines[0].lower(), *lines[1:]])
    path = tmp_path / "genome.fa"
    path.write_text("".join(f">chr{name} a > b\n{sequence}\n" for name in (1, 10, 2)))
    return path


def unordered(*variants):
    """Rows of position, effect allele, other allele, PIP and beta."""
    columns = ["pos", "effect_allele", "other_allele", "pip", "beta"]
    return pd.DataFrame(variants, columns=columns).assign(chrom="2")


def test_a_vcf_is_sorted_and_keeps_text_and_sets(registry, db, tmp_path, fasta):
    odd = "a; b=c,\t%"
    pips = {"10:5:A:G": 1.0, "2:102:C:T": 0.96, "2:9:ACG:A": 0.04}
    store(
        registry, "a", pip_table(pips, locus=["x", "y", "y"], rsid=["rs1", None, None]), trait=odd
    )
    store(registry, "b", {"2:102:C:T": 0.5, "2:102:C:A": 0.5})
    assert cli("pips", "a", "-o", vcf := tmp_path / "a.vcf", db=db).exit_code == 0
    fields = r"%CHROM\t%POS\t%ID\t%REF\t%ALT\t%PIP\t%SET_SIZE\n"
    assert run("bcftools", "query", "-f", fields, vcf) == [
        ("2", "9", ".", "ACG", "A", "0.04", "."),
        ("2", "102", ".", "C", "T", "0.96", "1"),
        ("10", "5", "rs1", "A", "G", "1", "1"),
    ]
    assert {unquote(t) for (t,) in run("bcftools", "query", "-f", r"%TRAIT\n", vcf)} == {odd}

    written = registry.sets(output=(packed := tmp_path / "sets.vcf.gz"), fasta=fasta)
    assert records(written, "format", "records") == [("vcf", 3)]
    run("bcftools", "index", "--tbi", packed)
    run("bcftools", "norm", "--check-ref", "e", "-f", fasta, packed)
    assert run("bcftools", "query", "-r", "chr2:102", "-f", r"%ALT\t%ANALYSIS\t%PIP\n", packed) == [
        ("A", "b", "0.5"),
        ("T", "a,b", "0.96,0.5"),
    ]


def test_a_vcf_of_many_blocks_can_be_indexed(study, tmp_path):
    study.pips("eur", output=(vcf := tmp_path / "eur.vcf.gz"))
    run("bcftools", "index", vcf)
    rows = run("bcftools", "query", "-f", r"%CHROM:%POS:%REF:%ALT\t%PIP{0}\n", vcf)
    pips = study.pips("eur")
    wanted = dict(zip(pips.variant, pips.pip, strict=True))
    assert {variant: float(pip) for variant, pip in rows} == pytest.approx(wanted, rel=1e-5)
    assert len(gzip.decompress(vcf.read_bytes())) > 2**17


@pytest.mark.parametrize("form", ["plain", "indexed", "packed"])
def test_the_reference_allele_is_looked_up_and_never_guessed(registry, tmp_path, fasta, form):
    variants = [
        (1, "A", "G", 0.4),
        (62, "T", "C", 0.3),
        (65, "A", "AC", 0.2),
        (199, "GA", "G", 0.1),
    ]
    store(registry, "a", unordered(*((*variant, 1.0) for variant in variants)))
    vcf = tmp_path / "a.vcf"
    with pytest.raises(RegistryError, match=r"needs the reference allele.*fasta"):
        registry.pips("a", output=vcf)
    assert not vcf.exists()
    if form == "indexed":
        run("bedtools", "getfasta", "-fi", fasta, "-bed", "/dev/null")
        assert fasta.with_suffix(".fa.fai").exists()
    elif form == "packed":
        (packed := fasta.with_suffix(".fa.gz")).write_bytes(gzip.compress(fasta.read_bytes()))
        fasta = packed
    with pytest.warns(RegistryWarning, match="insertion cannot be told from a deletion"):
        registry.pips("a", output=vcf, fasta=fasta)
    assert run("bcftools", "query", "-f", r"%POS\t%REF\t%ALT\n", vcf) == [
        ("1", "A", "G"),
        ("62", "C", "T"),
        ("199", "G", "GA"),
    ]


def test_what_cannot_be_right_is_refused(registry, db, tmp_path, fasta, monkeypatch):
    monkeypatch.chdir(tmp_path)
    store(registry, "a", {"1:1:A:G": 1.0})
    store(registry, "turned", {"1:1:G:A": 1.0})
    store(registry, "shifted", {"1:2:A:G": 1.0})
    store(registry, "elsewhere", {"3:1:A:G": 1.0})
    store(registry, "old", {"1:1:A:G": 1.0}, build="GRCh37")
    store(registry, "unplaced", {"rs1": 1.0})
    (tmp_path / "genes.bed").write_text("chr1\t0\t9\tGENE\n")
    for words, problem in {
        "sets a --genes genes.bed -o genes.bed": "would be overwritten",
        "pips a --genes genes.bed -o genes.bed": "would be overwritten",
        "sets a turned -o x.vcf": "different reference alleles",
        "sets shifted -o x.vcf --fasta genome.fa": "has neither allele of 1:2:A:G",
        "sets elsewhere -o x.vcf --fasta genome.fa": "has no chromosome 3",
        "sets a old -o x.bed": "on one build",
        "sets a turned -o x.bedGraph": "2 analyses",
        "pips unplaced -o x.bed": "No position is known for rs1",
        "sets unplaced --format flames -o x": "nothing to write",
        "sets old --format open-targets -o x.parquet": "on GRCh38",
        "sets a --format open-targets -o x.tsv": "which is .parquet",
        "sets a --format flames -o x.tsv": "which is a folder",
        "sets a --format flames": "needs --output",
        "sets a --format bed -o x.vcf": "named as .vcf",
        "sets a --fasta genome.fa": "Leave it out",
        "sets a --format vcf --fasta genome.fa -o genome.fa": "named as .fa",
        "loci -o x.vcf": "`registry pips",
    }.items():
        done = cli(*words.split(), db=db)
        assert done.exit_code == 1 and problem in done.stderr, (words, done.stderr)
    assert {path.name for path in tmp_path.iterdir()} == {"genome.fa", "genes.bed"}
    with pytest.warns(RegistryWarning, match="second allele of 1:1:G:A"):
        assert registry.sets("a", "turned", output="x.vcf", fasta=fasta).records[0] == 1


def test_bed_and_bedgraph_cover_the_variants_bases(registry, tmp_path, fasta):
    store(
        registry, "a", pip_table({"2:9:ACG:A": 0.25, "2:4:T:C": 0.7, "2:4:T:G": 0.05}, locus="l 1")
    )
    registry.sets("a", output=(bed := tmp_path / "a.bed"))
    assert run("bedtools", "getfasta", "-fi", fasta, "-bed", bed, "-bedOut") == [
        ("chr2", "3", "4", "2:4:T:C|a|l%201|.|1", "700", "t"),
        ("chr2", "8", "11", "2:9:ACG:A|a|l%201|.|1", "250", "acg"),
    ]
    with pytest.warns(RegistryWarning, match="highest"):
        registry.pips("a", output=(graph := tmp_path / "a.bedGraph"))
    assert run("bedtools", "merge", "-i", graph, "-c", "4", "-o", "collapse") == [
        ("chr2", "3", "4", "0.7"),
        ("chr2", "8", "9", "0.25"),
    ]


def test_flames_gets_a_file_for_each_set(study, study_db, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert cli("sets", "eur", "--format", "flames", "-o", "sets", db=study_db).exit_code == 0
    monkeypatch.chdir("/")
    index = pd.read_csv(tmp_path / "sets/indexfile.txt", sep="\t")
    assert records(index, "locus", "signal") == records(study.sets("eur"), "locus", "signal")
    files = pd.concat(pd.read_csv(name, sep="\t") for name in index.Filename)
    members = study.sets("eur", members=True)
    assert list(files.cred1) == list(members.variant)
    assert list(files.prob1) == pytest.approx(list(members.pip))


@pytest.mark.parametrize("level", [0.95, 0.99])
def test_open_targets_sets_come_back_through_our_reader(study, registry, tmp_path, level):
    file = tmp_path / "sets.parquet"
    study.sets("eur", level=level, format="open-targets", output=file)
    registry.import_results(file, analysis="back", ancestry="EUR")
    columns = ("locus", "signal", "variant", "probability")
    for asked in {0.95, level}:
        ours, back = (
            sorted(records(held.sets(name, members=True, level=asked), *columns))
            for held, name in ((study, "eur"), (registry, "back.susie"))
        )
        assert back == ours
    reported = registry.sets("back.susie", target="reported")
    assert sorted(map(sorted, reported.members)) == sorted(map(sorted, study.sets("eur").members))


def test_open_targets_effects_are_for_the_alternative_allele(registry, tmp_path, fasta):
    table = unordered((1, "A", "G", 0.6, 0.5), (2, "T", "C", 0.4, 0.25)).assign(se=0.01, eaf=0.25)
    store(registry, "a", table)
    registry.sets("a", format="open-targets", output=(file := tmp_path / "a.parquet"), fasta=fasta)
    (row,) = pd.read_parquet(file).itertuples()
    assert [(one["variantId"], one["beta"]) for one in row.locus] == [
        ("2_1_A_G", -0.5),
        ("2_2_C_T", 0.25),
    ]
    assert (row.variantId, row.effectAlleleFrequencyFromSource) == ("2_1_A_G", 0.75)
    assert (row.pValueMantissa, row.pValueExponent) == (pytest.approx(2.161, abs=1e-3), -545)


def test_bayes_factors_give_colocs_posteriors(study):
    a, b = (study.bayes_factors(n, locus="locus02").set_index("signal") for n in ("eur", "afr"))
    shared = a.columns.intersection(b.columns)
    theirs = expected("coloc.tsv").set_index(["fit1", "fit2", "effect1", "effect2"])
    assert len(a) == 2
    for i in a.index:
        for j in b.index:
            x, y = a.loc[i, shared], b.loc[j, shared]
            one, two, both = logsumexp(x), logsumexp(y), logsumexp(x + y)
            distinct = one + two + np.log(-np.expm1(both - one - two))
            logs = np.log([1, 1e-4, 1e-4, 1e-8, 5e-6]) + np.array([0, one, two, distinct, both])
            wanted = theirs.loc["locus02.EUR", "locus02.AFR", i, j].filter(like="PP.H")
            assert list(np.exp(logs - logsumexp(logs))) == pytest.approx(list(wanted), abs=1e-8)
    assert [
        len(study.bayes_factors("eur", locus="locus01", all_signals=x)) for x in (False, True)
    ] == [1, 10]
    with pytest.raises(RegistryError, match="12 loci"):
        study.bayes_factors("eur")


def test_bayes_factors_are_never_made_up_from_probabilities(registry):
    pips = {"1:1:A:G": 0.75, "1:2:C:T": 0.25}
    store(registry, "shares", signal_table(pips))
    with pytest.raises(RegistryError, match="did not hold that"):
        registry.bayes_factors("shares")
    store(registry, "single", pip_table(pips, log_bf=np.log([300, 100])))
    assert list(registry.bayes_factors("single").iloc[0]) == pytest.approx([1, *np.log([300, 100])])
