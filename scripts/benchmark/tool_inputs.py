"""Simulated results in the layouts that tools and catalogues write."""

import math
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl

from scripts.simulate import Shape, simulate

_EFFECTS = range(1, 11)
_REAL_EFFECTS = 2
P = pl.col("probability")
IN_SET = P.cum_sum().over("locus", "signal", order_by=-P) - P < 0.95


def catalogue(path: Path, sets: int) -> Path:
    """Open Targets' layout: about 50 members a set, and 3 pairs of overlapping sets per set."""
    random = np.random.default_rng(1)
    site = random.integers(0, max(1, sets * 7 // 40), sets)
    sizes = np.minimum(random.geometric(1 / 50, sets), 900)
    owner = np.repeat(np.arange(sets), sizes)
    place = np.arange(len(owner)) - np.repeat(sizes.cumsum() - sizes, sizes)
    members = pl.DataFrame(
        {
            "set": owner,
            "site": site[owner],
            "step": place + random.integers(0, 4, sets)[owner],
            "logBF": random.normal(20, 1, len(owner)),
        }
    ).with_columns(
        chromosome=(pl.col("site") % 22 + 1).cast(pl.String),
        start=pl.col("site") // 22 * 100_000 + 1000,
        odds=pl.col("logBF").exp(),
    )
    members.with_columns(
        variantId=pl.format("{}_{}_A_G", "chromosome", pl.col("start") + 20 * pl.col("step")),
        posteriorProbability=0.95 * pl.col("odds") / pl.col("odds").sum().over("set"),
        beta=0.1,
        is95CredibleSet=True,
        is99CredibleSet=True,
    ).group_by("set", "site", "chromosome", "start", maintain_order=True).agg(
        pl.col("variantId").first(),
        locus=pl.struct("variantId", "posteriorProbability", "logBF", "beta", "^is9.*$"),
    ).select(
        "variantId",
        "chromosome",
        "locus",
        studyLocusId=pl.format("set{}", "set"),
        studyId=pl.format(
            "study{}", pl.int_range(pl.len()).over("site") * 40 + pl.col("site") % 40
        ),
        studyType=pl.lit("gwas"),
        finemappingMethod=pl.lit("SuSie"),
        credibleSetIndex=1,
        region=pl.format("{}:{}-{}", "chromosome", "start", pl.col("start") + 50_000),
    ).write_parquet(path)
    return path


def finemap_run(stem: Path, seed: int, configurations: int = 50_000, m: int = 2000) -> Path:
    """A .snp and a .config file: the best configurations of two signals and a weak third."""
    random = np.random.default_rng(seed)
    log10_bf = next(simulate(Shape(1, m, 2), seed=seed))["log_bf"].to_numpy().reshape(
        2, m
    ) / math.log(10)
    best = np.argsort(-log10_bf, axis=1)[:, :150]
    pairs = np.stack(np.meshgrid(*best), -1).reshape(-1, 2)
    score = log10_bf[0, pairs[:, 0]] + log10_bf[1, pairs[:, 1]]
    extended = np.argsort(-score)[random.integers(0, 200, configurations)]
    listed = {frozenset(pair): bf for pair, bf in zip(pairs.tolist(), score, strict=True)}
    for row, third in zip(extended, random.integers(0, m, configurations).tolist(), strict=True):
        if len(listed) < configurations:
            listed.setdefault(
                frozenset([*pairs[row].tolist(), third]), score[row] + random.normal()
            )
    sizes, bfs = np.array(list(map(len, listed))), np.array(list(listed.values()))
    odds = 10 ** (bfs - bfs.max()) / (m - 1.0) ** sizes
    probability, pips = odds / odds.sum(), np.zeros(m)
    np.add.at(
        pips, [member for members in listed for member in members], np.repeat(probability, sizes)
    )
    names = [f"rs{seed * m + n + 1}" for n in range(m)]
    pl.DataFrame(
        {
            "config": [",".join(names[n] for n in members) for members in listed],
            "prob": probability,
            "log10bf": bfs,
            "k": sizes,
        }
    ).sort("prob", descending=True).with_columns(
        odds=pl.col("prob").max() / pl.col("prob"),
        prob_norm_k=pl.col("prob") / pl.col("prob").sum().over("k"),
        h2=0.001,
        **{"h2_0.95CI": pl.lit("0.000531746,0.00153826")},
        mean=pl.col("config").str.replace_all(r"rs\d+", "0.0185186"),
        sd=pl.col("config").str.replace_all(r"rs\d+", "0.00304769"),
    ).with_row_index("rank", 1).write_csv(
        stem.with_suffix(".config"), separator=" ", float_scientific=True, float_precision=5
    )
    pl.DataFrame({"rsid": names}).with_row_index("index", 1).with_columns(
        chromosome=1,
        position=pl.col("index") * 100 + seed * 10**6,
        allele1=pl.lit("A"),
        allele2=pl.lit("G"),
        maf=0.2,
        beta=0.1,
        se=0.1,
        z=1.0,
        prob=pl.Series(np.minimum(pips, 1)),
        log10bf=0.0,
    ).write_csv(stem.with_suffix(".snp"), separator=" ")
    return stem.with_suffix(".config")


def _wide(rows: pl.DataFrame) -> pl.DataFrame:
    """A row per variant, with two real effects and eight nearly flat ones, as SuSiE gives."""
    rows = rows.with_columns(in_set=IN_SET)
    first, second = (rows.filter(signal=n) for n in (1, 2))
    wide = first.with_columns(
        alpha1=P,
        alpha2=second["probability"],
        lbf_variable1="log_bf",
        lbf_variable2=second["log_bf"],
        cs=pl.when("in_set").then(1).when(second["in_set"]).then(2).otherwise(-1),
        region=pl.format(
            "chr{}:{}-{}",
            "chrom",
            pl.col("pos").min().over("locus"),
            pl.col("pos").max().over("locus"),
        ),
        **{f"lbf_variable{n}": (pl.col("z") * n).sin() / 5 for n in _EFFECTS[_REAL_EFFECTS:]},
    )
    flat = {f"alpha{n}": pl.col(f"lbf_variable{n}").exp() for n in _EFFECTS[_REAL_EFFECTS:]}
    return wide.with_columns(
        **{name: odds / odds.sum().over("locus") for name, odds in flat.items()},
        pip=1 - (1 - pl.col("alpha1")) * (1 - pl.col("alpha2")),
    )


def _finngen(rows: pl.DataFrame) -> pl.DataFrame:
    share = pl.when(cs=1).then("alpha1").when(cs=2).then("alpha2")
    filler = {f"{name}{n}": pl.col("z") / (n + 2) for name in ("mean", "sd") for n in _EFFECTS}
    return _wide(rows).select(
        "region",
        "cs",
        r"^(alpha|lbf_variable)\d+$",
        trait=pl.lit("TRAIT"),
        v=pl.format("{}:{}:{}:{}", "chrom", "pos", "ref", "alt"),
        rsid="variant",
        chromosome="chrom",
        position="pos",
        allele1="ref",
        allele2="alt",
        maf=0.2,
        beta=pl.col("z") / 50,
        se=0.02,
        prob="pip",
        cs_specific_prob=share,
        low_purity=0,
        cs_99="cs",
        cs_specific_prob_99=share,
        **filler,
    )


def _eqtl_lbf(rows: pl.DataFrame) -> pl.DataFrame:
    return _wide(rows).select(
        pl.col("locus").alias("molecular_trait_id"),
        "region",
        "variant",
        pl.col("chrom").alias("chromosome"),
        pl.col("pos").alias("position"),
        *(f"lbf_variable{n}" for n in _EFFECTS),
    )


def _eqtl_sets(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.select(
        molecular_trait_id="locus",
        gene_id="locus",
        cs_id=pl.format("{}_L1", "locus"),
        variant="variant",
        rsid=pl.format("rs{}", pl.col("pos") * 23 + pl.col("chrom")),
        cs_size=pl.len().over("locus"),
        pip=P,
        pvalue=(-pl.col("log_bf")).exp(),
        beta=pl.col("z") / 50,
        se=0.02,
        z="z",
        cs_min_r2=0.8,
        region=pl.format("chr{}:1-{}", "chrom", pl.col("pos").max().over("locus")),
    )


def _polyfun(rows: pl.DataFrame) -> pl.DataFrame:
    window = pl.format(
        "chr{}:{}-{}", "chrom", pl.col("pos").min().over("locus"), pl.col("pos").max().over("locus")
    )
    return rows.select(
        CHR="chrom",
        SNP=pl.format("rs{}", pl.col("pos") * 23 + pl.col("chrom")),
        BP="pos",
        A1="ref",
        A2="alt",
        SNPVAR=1e-6,
        Z="z",
        N=100_000,
        P=(-pl.col("log_bf")).exp(),
        PIP=P,
        BETA_MEAN=P / 50,
        BETA_SD=P / 500,
        CREDIBLE_SET=pl.format("{}:{}", window, IN_SET.cast(pl.Int8)),
    )


# File name, variants per locus, signals to simulate, and the layout.
LAYOUTS: dict[str, tuple[str, int, int, Callable[[pl.DataFrame], pl.DataFrame]]] = {
    "FinnGen": ("TRAIT.SUSIE.snp.tsv", 5000, 2, _finngen),
    "eQTL Catalogue sets": ("QTD1.credible_sets.tsv", 50, 0, _eqtl_sets),
    "eQTL Catalogue lbf": ("QTD2.lbf_variable.txt", 5000, 2, _eqtl_lbf),
    "PolyFun aggregated": ("polyfun_agg.txt", 5000, 0, _polyfun),
}


def many_locus_file(folder: Path, layout: str, rows: int) -> Path:
    name, variants, signals, arranged = LAYOUTS[layout]
    if not (folder / name).exists():
        with (folder / name).open("wb") as file:
            for index, part in enumerate(
                simulate(Shape(max(2, rows // variants), variants, signals))
            ):
                arranged(part).write_csv(
                    file, separator="\t", include_header=index == 0, null_value="NA"
                )
    return folder / name
