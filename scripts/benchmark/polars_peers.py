"""The queries as a good analyst writes them in polars, over Parquet with IDs already unified."""

from pathlib import Path

import polars as pl

P = pl.col("probability")
SIGNAL = ["locus", "signal"]


def to_parquet(table: Path) -> Path:
    """Not timed: the analyst does this once."""
    path = table.with_suffix(".parquet")
    if not path.exists():
        rows = pl.scan_csv(table, separator="\t").rename({"pip": "probability"}, strict=False)
        if "signal" not in rows.collect_schema():
            rows = rows.with_columns(signal=pl.lit(1, pl.Int8))
        unified = pl.col("variant").str.strip_prefix("chr").str.replace_all("_", ":", literal=True)
        rows.with_columns(unified).sink_parquet(path)
    return path


def _members(rows: pl.LazyFrame, keys: list[str], level: float) -> pl.LazyFrame:
    """The quickest of four ways tried: rank within each window, and sort only the members."""
    members = rows.filter(P.cum_sum().over(keys, order_by=-P) - P < level - 1e-9)
    return members.sort(P, descending=True, maintain_order=True)


def sets(path: Path, level: float) -> pl.DataFrame:
    members = _members(pl.scan_parquet(path).drop("signal"), ["locus"], level)
    return (
        members.group_by("locus").agg(size=pl.len(), coverage=P.sum(), members="variant").collect()
    )


def shifts(path_a: Path, path_b: Path) -> pl.DataFrame:
    a, b = (pl.scan_parquet(path).select("locus", "variant", pip=P) for path in (path_a, path_b))
    pip_a, pip_b = pl.col("pip"), pl.col("pip_b")
    return (
        a.join(b, on="variant", how="full", coalesce=True, suffix="_b")
        .filter((pip_a >= 0.01) | (pip_b >= 0.01))
        .with_columns(
            pip_shift=pip_b - pip_a, odds_ratio=pip_b / (1 - pip_b) / (pip_a / (1 - pip_a))
        )
        .collect()
    )


def compare(path_a: Path, path_b: Path) -> pl.DataFrame:
    """Similarity, one-to-one pairs, member lists, shared mass and sizes on shared candidates.

    Pairs are mutual best matches, which is less work than the assignment that we solve.
    """
    a, b = pl.scan_parquet(path_a), pl.scan_parquet(path_b)
    keys, other = [*SIGNAL, "signal_b"], pl.col("probability_b")
    both = a.join(b.drop("locus"), on="variant", suffix="_b").collect().lazy()
    score = pl.col("similarity")
    pairs = (
        both.group_by(keys)
        .agg(
            similarity=(P * other).sqrt().sum(),
            shared_mass_a=P.sum(),
            shared_mass_b=other.sum(),
            candidates_shared=pl.len(),
        )
        .filter(
            score >= 0.1,
            score == score.max().over(SIGNAL),
            score == score.max().over("locus", "signal_b"),
        )
        .collect()
        .lazy()
    )
    matched = both.join(pairs.select(keys), on=keys, how="semi")
    for side, rows, own, own_keys in (("a", a, P, SIGNAL), ("b", b, other, ["locus", "signal_b"])):
        found = (
            _members(rows, SIGNAL, 0.95)
            .group_by(SIGNAL)
            .agg(pl.col("variant").alias(f"members_{side}"), P.sum().alias(f"coverage_{side}"))
        )
        conditioned = matched.select(*SIGNAL, probability=own / own.sum().over(SIGNAL))
        sizes = _members(conditioned, SIGNAL, 0.95).group_by(SIGNAL).len(f"size_shared_{side}")
        pairs = pairs.join(sizes, on=SIGNAL, how="left").join(
            found, left_on=own_keys, right_on=SIGNAL, how="full", coalesce=True
        )
    in_a, in_b = pl.col("members_a").list, pl.col("members_b").list
    return pairs.with_columns(
        shared=in_a.set_intersection("members_b"),
        only_a=in_a.set_difference("members_b"),
        only_b=in_b.set_difference("members_a"),
        size_ratio=in_a.len() / in_b.len(),
        size_ratio_shared=pl.col("size_shared_a") / pl.col("size_shared_b"),
    ).collect()
