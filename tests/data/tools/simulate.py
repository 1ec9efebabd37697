"""Writes one simulated locus in the layout of each tool that writes text. Run it in this folder.

No tool was run: the posteriors are computed here, for two independent signals among 12 variants.
"""

import gzip
import json
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd

M = 12
POSITIONS = 1000 * np.arange(1, M + 1)
IDS = np.array([f"rs{n}" for n in range(1, M + 1)])
Z = np.array([0.3, 7.0, 0.5, -1.0, 0.2, 0.9, -0.4, -6.0, -5.9, 1.1, 0.1, -0.7])
LOG_BF = np.array([np.where(np.isin(IDS, own), Z**2 / 2, 0) - 2 for own in ("rs2", ["rs8", "rs9"])])
ALPHA = np.exp(LOG_BF) / np.exp(LOG_BF).sum(axis=1, keepdims=True)
PIP = 1 - np.prod(1 - ALPHA, axis=0)
SET = np.select([IDS == "rs2", np.isin(IDS, ["rs8", "rs9"])], [1, 2], 0)
MEMBER = SET > 0
OWN_ALPHA = ALPHA[SET - 1, np.arange(M)]
SIZE = np.bincount(SET)[SET]
PLACE = {"chr": 1, "pos": POSITIONS, "ref": "A", "alt": "G", "rsid": IDS}
EFFECTS = {f"alpha{n}": row for n, row in enumerate(ALPHA, 1)}
FACTORS = {f"lbf_variable{n}": row for n, row in enumerate(LOG_BF, 1)}
MODELS = [members for size in (0, 1, 2) for members in combinations(range(M), size)]
# Two variants of one signal explain no more than the better does.
MODEL_LOG_BF = np.array(
    [LOG_BF[:, m].max(axis=1, initial=0).sum() - 2 * (not SET[list(m)].all()) for m in MODELS]
)
MODEL_ODDS = np.exp(MODEL_LOG_BF) / (M - 1.0) ** np.array(list(map(len, MODELS)))


def put(name, content, separator="\t", rows=slice(None)):
    if isinstance(content, dict):
        content = pd.DataFrame(content)[rows].to_csv(
            sep=separator, index=False, float_format="%.6g"
        )
    path = Path(name)
    path.parent.mkdir(exist_ok=True)
    packed = path.suffix in (".gz", ".bgz")
    path.write_bytes(gzip.compress(content.encode(), mtime=0) if packed else content.encode())


def posterior(with_null):
    """Models and their probabilities, best first, and the PIPs."""
    odds = MODEL_ODDS * [with_null or bool(model) for model in MODELS]
    probability = odds / odds.sum()
    order = [row for row in np.argsort(-probability, kind="stable") if odds[row]]
    pips = np.array(
        [sum(p for m, p in zip(MODELS, probability, strict=True) if v in m) for v in range(M)]
    )
    return order, probability[order], pips


def finemap():
    order, probability, pips = posterior(with_null=False)
    prior_odds = _mean_count() / (M - _mean_count())
    put(
        "finemap/locus.snp",
        {
            "index": range(1, M + 1),
            "rsid": IDS,
            "chromosome": 1,
            "position": POSITIONS,
            "allele1": "A",
            "allele2": "G",
            "maf": 0.2,
            "beta": Z / 50,
            "se": 0.02,
            "z": Z,
            "prob": pips,
            "log10bf": np.log10(pips / (1 - pips) / prior_odds),
        },
        " ",
    )
    put(
        "finemap/locus.config",
        {
            "rank": range(1, len(order) + 1),
            "config": [",".join(IDS[list(MODELS[row])]) for row in order],
            "prob": probability,
            "log10bf": MODEL_LOG_BF[order] / np.log(10),
        },
        " ",
    )
    put(
        "finemap/locus.cred2",
        "# Post-Pr(# of causal SNPs is 2) = 1\n#log10bf 9.8 NA 6.9 NA\n#min(|ld|) 1 NA 0.98 NA\n"
        f"index cred1 prob1 cred2 prob2\n"
        f"1 rs2 1 rs8 {ALPHA[1, 7]:.6g}\n2 NA NA rs9 {ALPHA[1, 8]:.6g}\n",
    )
    put(
        "finemap/locus.master",
        "z;ld;snp;config;cred;log;n_samples\n"
        "locus.z;locus.ld;locus.snp;locus.config;locus.cred;locus.log;2500\n",
    )


def _mean_count():
    odds = np.array([M / (M - 1), M / 2 / (M - 1)])
    return odds @ [1, 2] / odds.sum()


def dap():
    order, probability, pips = posterior(with_null=True)
    log10_null = M * np.log10(1 - 1 / M)
    lines = [
        f"{rank:5} {p:.4e} {len(MODELS[row])} {np.log10(MODEL_ODDS[row]) + log10_null:.3f} "
        + (" ".join(f"[{IDS[v]}]" for v in MODELS[row]) or "[NULL]")
        for rank, (row, p) in enumerate(zip(order, probability, strict=True), 1)
    ]
    lines += [
        "",
        f"Posterior expected model size: {pips.sum():.3f} (sd = 0.01)",
        f"LogNC = {np.log(MODEL_ODDS.sum()) + log10_null * np.log(10):.5f}",
        "",
        "Posterior inclusion probability",
    ]
    lines += [
        f"(({v + 1}))\t{IDS[v]}\t{pips[v]:.5e}\t"
        f"{MODEL_LOG_BF[v + 1] / np.log(10):.3f}\t{SET[v] or -1}\t{Z[v]:.3e}\t1.000e+00"
        for v in range(M)
    ]
    lines += ["", "Independent association signal clusters"]
    lines += [f"\t{{{n}}}\t{(n == SET).sum()}\t{pips[n == SET].sum():.3e}\t0.990" for n in (1, 2)]
    put("dap/locus.dap", "\n".join(lines) + "\n")


def with_configurations():
    order, probability, pips = posterior(with_null=True)
    shares, chosen = {"SNP_ID": IDS, "Prob_in_pCausalSet": pips / pips.sum()}, "rs2\nrs8\nrs9\n"
    put("caviar/locus_post", {**shares, "Causal_Post._Prob.": pips})
    put("caviar/locus_set", chosen)
    put("mscaviar/locus_post.txt", shares)
    put("mscaviar/locus_set.txt", chosen)
    for study in (0, 1):
        put(f"pipsort/locus_study{study}_post.txt", {"SNP_ID": IDS, "Prob_in_pCausalSet": pips})
        put(f"pipsort/locus_study{study}_set.txt", "rs2\nrs8\n")
    put(
        "paintor/locus.results",
        {"CHR": 1, "POS": POSITIONS, "RSID": IDS, "Z": Z, "Posterior_Prob": pips},
        " ",
    )
    moments = dict.fromkeys(("post_mean_cond", "post_sd_cond", "tausq", "sigmasq"), 0.1)
    put("finemap-inf/locus.finemapinf.gz", {**PLACE, "prob": pips, **moments})
    put(
        "finemap-inf/locus.finemapinf.config.gz",
        {"prob": probability, "config": [str(list(MODELS[row])) for row in order]},
    )
    put("beatrice/pip.csv", {"variant_index": range(M), "pip": pips, "variant_names": IDS}, ",")
    put("beatrice/credible_set.txt", "1\n7 8\n1")
    put("beatrice/conditional_credible_variants_probability.txt", "1.0 \n0.645 0.355 \n1.0 ")


def with_single_effects():
    put(
        "susie-inf/locus.susieinf.gz",
        {
            **PLACE,
            "prob": PIP,
            **EFFECTS,
            **FACTORS,
            "tausq": 0,
            "sigmasq": 1,
            "cs": np.where(MEMBER, SET, -1),
        },
    )
    put(
        "polyfun/locus.txt",
        {
            "CHR": 1,
            "SNP": IDS,
            "BP": POSITIONS,
            "A1": "G",
            "A2": "A",
            "Z": Z,
            "PIP": PIP,
            "CREDIBLE_SET": SET,
        },
    )
    region = {"trait": "T1", "region": "chr1:1-13000"}
    put(
        "finngen/T1.SUSIE.snp.gz",
        {
            **region,
            "v": [f"1:{p}:A:G" for p in POSITIONS],
            "beta": Z / 50,
            "se": 0.02,
            "prob": PIP,
            "cs": np.where(MEMBER, SET, -1),
            "cs_specific_prob": np.where(MEMBER, OWN_ALPHA, np.nan),
            **EFFECTS,
            **FACTORS,
        },
    )
    put(
        "finngen/T1.SUSIE.cred.summary.tsv",
        {
            "trait": ["T1", "T1", "T1", "T2"],
            "region": ["chr1:1-13000", "chr1:1-13000", "chr2:1-900", "chr3:1-900"],
            "cs": [1, 2, 1, 1],
            "cs_log10bf": [8.7, 6.1, 3, 3],
            "cs_min_r2": 0.96,
            "cs_size": [1, 2, 1, 1],
            "v": ["1:2000:A:G", "1:8000:A:G", "2:500:A:G", "3:500:A:G"],
            "cs_specific_prob": [1, ALPHA[1, 7], 0.99, 0.99],
        },
    )
    gene = {
        "molecular_trait_id": "G1",
        "region": "chr1:1-13000",
        "variant": [f"chr1_{p}_A_G" for p in POSITIONS],
    }
    put(
        "eqtl-catalogue/QTD1.credible_sets.tsv",
        {
            **gene,
            "cs_id": [f"G1_L{n}" for n in SET],
            "rsid": IDS,
            "cs_size": SIZE,
            "pip": PIP,
            "beta": Z / 50,
            "cs_min_r2": 0.96,
        },
        rows=MEMBER,
    )
    put("eqtl-catalogue/QTD1.lbf_variable.txt", {**gene, "position": POSITIONS, **FACTORS})
    cohorts = {
        f"{a}_c_{name}": value
        for a, scale in (("EUR", 50), ("AFR", 100))
        for name, value in (("EAF", 0.2), ("BETA", Z / scale), ("SE", 0.02))
    }
    put(
        "credtools/pips.txt.gz",
        {
            "SNPID": [f"1-{p}-A-G" for p in POSITIONS],
            "RSID": IDS,
            "EA": "A",
            "NEA": "G",
            **cohorts,
            "CRED": SET,
            "PIP": PIP.round(4),
        },
    )
    put(
        "credtools/parameters.json",
        json.dumps({"tool": "multisusie", "n_loci_processed": 1, "coverage": 0.95}) + "\n",
    )
    sets = [
        {
            "studyLocusId": f"set{n}",
            "studyId": "G1",
            "studyType": "eqtl",
            "variantId": f"1_{POSITIONS[n == SET][0]}_A_G",
            "finemappingMethod": "SuSie",
            "region": "chr1:1-13000",
            "credibleSetIndex": n,
            "locus": [
                {
                    "variantId": f"1_{POSITIONS[v]}_A_G",
                    "posteriorProbability": PIP[v],
                    "beta": Z[v] / 50,
                    "is95CredibleSet": True,
                }
                for v in np.flatnonzero(n == SET)
            ],
        }
        for n in (1, 2)
    ]
    Path("open-targets").mkdir(exist_ok=True)
    pd.DataFrame(sets).to_parquet("open-targets/part-0.parquet")


def susiex():
    """The second population lacks rs8, and has the alleles of rs2 the other way round."""
    absent, columns = IDS == "rs8", {"BP": POSITIONS, "SNP": IDS}
    for n, (alpha, log_bf) in enumerate(zip(ALPHA, LOG_BF, strict=True), 1):
        second = np.where(absent, -1e-8, log_bf / 2)
        columns |= {
            f"PIP(CS{n})": alpha,
            f"LogBF(CS{n},Pop1)": log_bf - second,
            f"LogBF(CS{n},Pop2)": second,
        }
    put("susiex/locus.snp", columns)
    members = {
        "CS_ID": [1, 2, 2],
        "SNP": IDS[MEMBER],
        "BP": POSITIONS[MEMBER],
        "REF_ALLELE": ["A,G", "A,NA", "A,A"],
        "ALT_ALLELE": ["G,A", "G,NA", "G,G"],
        "REF_FRQ": ["0.8,0.3", "0.6,NA", "0.6,0.5"],
        "BETA": ["-0.14,0.1", "0.12,NA", "0.11,0.02"],
        "SE": ["0.02,0.03", "0.02,NA", "0.02,0.03"],
        "-LOG10P": ["11.6,3.1", "8.7,NA", "7.4,0.3"],
        "CS_PIP": OWN_ALPHA[MEMBER],
        "OVRL_PIP": PIP[MEMBER],
    }
    put("susiex/locus.cs", members)
    leads = pd.DataFrame(members)[:2][["CS_ID", "REF_ALLELE"]].assign(
        CS_LENGTH=[1, 2],
        CS_PURITY=[1, 0.98],
        **{"POST-HOC_PROB_POP1": 1, "POST-HOC_PROB_POP2": [0.9, 0.5]},
    )
    put("susiex/locus.summary", "# chr1:1-13000\n" + leads.to_csv(sep="\t", index=False))


if __name__ == "__main__":
    for write in (finemap, dap, with_configurations, with_single_effects, susiex):
        write()
