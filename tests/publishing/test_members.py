"""The member table, and a deposit of it."""

import hashlib
import json
import math

import pandas as pd
import pytest

from registry import RegistryError, RegistryWarning
from tests.helpers import cli, pip_table, records, store
from tests.reports.pages import sheets
from tests.shared_data import data_path

PIPS = {"1:100:A:G": 0.6, "1:200:C:T": 0.3, "1:300:G:A": 0.096, "1:400:T:C": 0.004}


def test_members_have_their_effects_and_no_p_is_zero(registry):
    effects = {"beta": [0.5, 0.2, -0.1, 0.01], "se": [0.01, 0.1, 0.1, 0.1]}
    table = pip_table(PIPS, rsid=["rs1", "rs2", "rs3", "rs4"], **effects)
    store(registry, "a", table.assign(effect_allele=list("GCAC"), frequency=[0.1, 0.2, 0.3, 0.4]))
    # At this level the last member is in no stored set.
    found = registry.sets("a", members=True, level=0.999)
    assert records(
        found, "rsid", "chrom", "pos", "ref", "alt", "effect_allele", "other_allele"
    ) == [
        ("rs1", "1", 100, "A", "G", "G", "A"),
        ("rs2", "1", 200, "C", "T", "T", "C"),
        ("rs3", "1", 300, "G", "A", "A", "G"),
        ("rs4", "1", 400, "T", "C", "C", "T"),
    ]
    assert list(found.beta) == [0.5, -0.2, -0.1, 0.01]
    assert list(found.frequency) == [0.1, 0.8, 0.3, 0.4]
    assert list(found.p[1:]) == pytest.approx([math.erfc(z / math.sqrt(2)) for z in (2, 1, 0.1)])
    # R: -(pnorm(-50, log.p = TRUE) + log(2)) / log(10)
    assert found.neg_log10_p[0] == pytest.approx(544.6653, abs=1e-4)
    assert math.isnan(found.p[0])
    assert list(found.p_text) == ["2.16e-545", "4.55e-2", "3.17e-1", "9.2e-1"]


def test_a_files_own_p_stands_and_no_allele_is_claimed(registry):
    table = pip_table(PIPS, z=[3.0, 2, 1, 0], p=["9.999e-401", "0.05", "0.3", "1"])
    store(registry, "a", table)
    with pytest.warns(RegistryWarning, match="effect allele is not known"):
        found = registry.sets("a", members=True)
    assert list(found.p_text) == ["1e-400", "5e-2", "3e-1"]
    assert found[["effect_allele", "other_allele"]].isna().all(axis=None)


def test_a_joint_fit_gives_each_ancestrys_effects(registry, tmp_path):
    fit = data_path("tools/susiex")
    registry.import_results(fit, analysis="x", ancestry=["EUR", "AFR"], build="GRCh38")
    found = registry.sets("x", members=True).set_index("pos")
    theirs = pd.read_csv(fit / "locus.cs", sep="\t")
    assert set(found.index) == set(theirs.BP) and found.ref.isna().all()
    for row in theirs.rename(columns={"-LOG10P": "LOGP"}).itertuples():
        ours = found.loc[row.BP]
        for place, name in enumerate(["EUR", "AFR"]):
            allele, beta, power = (
                v.split(",")[place] for v in (row.REF_ALLELE, row.BETA, row.LOGP)
            )
            if beta == "NA":
                assert pd.isna(ours[f"beta_{name}"])
                continue
            sign = 1 if ours[f"effect_allele_{name}"] == allele else -1
            assert ours[f"beta_{name}"] == pytest.approx(sign * float(beta))
            assert ours[f"neg_log10_p_{name}"] == pytest.approx(float(power))

    registry.report("x", output=tmp_path / "x.xlsx")
    sheet = pd.read_excel(
        tmp_path / "x.xlsx", "Members", engine="openpyxl", dtype={"p_text_AFR": str}
    )
    sheet = sheet.set_index("pos").loc[found.index]
    assert list(sheet.beta_AFR) == pytest.approx(list(found.beta_AFR), nan_ok=True)
    assert records(sheet, "p_text_AFR") == records(found, "p_text_AFR")
    assert len(sheets(tmp_path / "x.xlsx")["Signals"]) == 2

    registry.relabel("x", ancestry=["EUR", "EUR"])
    renamed = registry.sets("x", members=True)
    assert list(renamed.beta_EUR_2) == pytest.approx(list(found.beta_AFR), nan_ok=True)


def test_the_workbook_holds_the_calibration(registry, tmp_path):
    store(registry, "a", PIPS)
    truth = pd.DataFrame({"variant": ["1:200:C:T"]})
    book = sheets(registry.report("a", truth=truth, output=tmp_path / "a.xlsx"))
    covered = {row["level"]: row["covered"] for row in book["Set calibration"]}
    assert (covered[0.5], covered[0.95]) == (0, 1)
    assert sum(row["causal"] for row in book["PIP calibration"]) == 1
    found = {row["pip_above"]: row["false_discovery_rate"] for row in book["Discoveries"]}
    assert (found[0.2], found[0.5]) == (0.5, 1)


def test_a_deposit_holds_the_release_and_explains_itself(registry, db, tmp_path):
    fit = data_path("study/susie/locus02.EUR.rds")
    registry.import_results(fit, analysis="eur", ancestry="EUR", build="GRCh38")
    store(registry, "a", pip_table(PIPS, z=[50, 2, 1, 0]), trait='a "tab"\there')
    registry.release("paper", description="<b>Ours</b>")
    store(registry, "a", {"1:5:A:G": 1.0}, replace=True)
    folder = tmp_path / "zenodo"
    assert cli("deposit", folder, "--release", "paper", db=db).exit_code == 0

    sums = dict(line.split()[::-1] for line in (folder / "SHA256SUMS").read_text().splitlines())
    files = {file.name: file.read_bytes() for file in folder.iterdir() if file.name != "SHA256SUMS"}
    assert sums == {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
    package, readme = json.loads(files["datapackage.json"]), files["README.md"].decode()
    tables = {}
    for resource in package["resources"]:
        assert resource["hash"] == f"sha256:{sums[resource['path']]}"
        name = resource["name"]
        rows = tables[name] = pd.read_parquet(folder / f"{name}.parquet")
        fields = resource["schema"]["fields"]
        assert [field["name"] for field in fields] == list(rows.columns)
        assert all(field["description"] and f"`{field['name']}`" in readme for field in fields)
        text = pd.read_csv(folder / resource["path"], sep="\t", dtype=str)
        assert text.shape == rows.shape
        assert records(text, "analysis", "trait") == records(rows, "analysis", "trait")
    assert set(tables) == {"analyses", "loci", "sets", "members", "pips"}
    wanted = pd.concat(registry.pips(name, release="paper") for name in ("eur", "a"))
    assert records(tables["pips"], "variant", "pip") == records(wanted, "variant", "pip")
    members = tables["members"].groupby("set").variant.agg(list)
    assert list(members[tables["sets"].set]) == list(registry.sets(release="paper").members)
    for digest in registry.sql("select digest, content_digest from releases").iloc[0]:
        assert digest in readme and digest in package["release"].values()
    assert "<b>" not in readme

    with pytest.raises(RegistryError, match="not an empty folder"):
        registry.deposit(folder, release="paper")
    with pytest.raises(RegistryError, match="no release"):
        registry.deposit(tmp_path / "other", release="thesis")
    assert [path.name for path in tmp_path.iterdir()] == ["zenodo"]
