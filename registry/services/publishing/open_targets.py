"""Credible sets as Open Targets' `StudyLocus`, which gentropy reads: a row for each set."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from registry.arrays import column, floats, joined, with_columns
from registry.errors import RegistryError, some_of
from registry.joins import aggregated, first_per, looked_up, numbered
from registry.maths.p_values import mantissas_and_exponents
from registry.maths.ranking import needed_mass
from registry.output.files import replacing
from registry.phrases import option
from registry.queries.bayes_factors import proper_log_bfs, set_signals
from registry.store.database import Database
from registry.store.versions import Version

# gentropy's spellings, by which it chooses the sets that it colocalises from Bayes factors.
_METHODS = {"susie": "SuSie", "susier": "SuSie", "susie-inf": "SuSiE-inf", "pics": "PICS"}
_MANTISSA_DECIMALS = 5
_OF_MEMBER = (
    *("is95CredibleSet", "is99CredibleSet", "logBF", "posteriorProbability", "variantId"),
    *("pValueMantissa", "pValueExponent", "beta", "standardError", "r2Overall"),
)
_OF_LEAD = (
    *("variantId", "beta", "zScore", "pValueMantissa", "pValueExponent", "standardError"),
    "effectAlleleFrequencyFromSource",
)


def check_open_targets(members: pa.Table, build: str | None) -> None:
    if build != "GRCh38":
        raise RegistryError(
            f"Open Targets' variant IDs are on GRCh38, but these results are on "
            f"{build or 'no known build'}. Import them again with {option('chain')} to lift them."
        )
    if len(wide := members.filter(pc.field("target").isin(["any", "all"]))):
        raise RegistryError(
            f"An Open Targets set is that of one signal, but the sets of "
            f"{some_of(wide['analysis'].unique().to_pylist())} are for whole loci. "
            f"Add {option('target', 'signal')}."
        )


def write_open_targets(
    path: Path, database: Database, members: pa.Table, versions: Sequence[Version]
) -> int:
    """`members` are in the order of `set` and rank. Returns the number of sets."""
    import pyarrow.parquet as pq

    members = looked_up(members, proper_log_bfs(database, members), "set_id", "ordinal")
    entries = _entries(members)
    leads = first_per(numbered(members, "row"), ["set"], "set", "-posterior", "rank")
    leads = looked_up(leads, set_signals(database, leads), "set_id")
    sizes = aggregated(members, ["set"], size=("rank", "count")).sort_by("set")["size"]
    offsets = pa.array(np.append(0, np.cumsum(sizes)), pa.int32())
    locus = entries.select(_OF_MEMBER).to_struct_array().combine_chunks()
    labels = {version.name: version.labels for version in versions}
    of_sets = [labels[name] for name in leads["analysis"].to_pylist()]
    methods = [
        own["method"] and _METHODS.get(own["method"].lower(), own["method"]) for own in of_sets
    ]
    study = pc.coalesce(joined(leads["analysis"], leads["trait"], separator="_"), leads["analysis"])
    identities = leads.select(["analysis", "trait", "locus", "signal", "causal_count", "level"])
    ids = [hashlib.md5(repr(row).encode(), usedforsecurity=False) for row in identities.to_pylist()]
    rows = with_columns(
        entries.select(_OF_LEAD).take(leads["row"]),
        studyLocusId=pa.array([digest.hexdigest() for digest in ids], pa.string()),
        studyId=study,
        studyType=pa.repeat("gwas", len(leads)),
        chromosome=leads["chrom"],
        position=leads["pos"].cast(pa.int32()),
        region=leads["locus"],
        finemappingMethod=pa.array([method or "unknown" for method in methods], pa.string()),
        credibleSetIndex=leads["signal"].cast(pa.int32()),
        credibleSetlog10BF=leads["log10_bf"],
        purityMinR2=pc.power(leads["purity"], 2),
        sampleSize=pa.array([own["sample_size"] for own in of_sets], pa.int32()),
        locus=pa.ListArray.from_arrays(offsets, locus),
    )
    with replacing(path) as stream:
        pq.write_table(rows, stream, compression="zstd")
    return len(rows)


def _entries(members: pa.Table) -> pa.Table:
    """Open Targets' effects are for the alternative allele; others are turned or left out."""
    for_alt, for_ref = (pc.equal(members["effect_allele"], members[n]) for n in ("alt", "ref"))

    def of_alt(name: str, whole: float = 0.0) -> pa.Array:
        turned = pc.if_else(for_ref, pc.subtract(whole, members[name]), None)
        return pc.if_else(for_alt, members[name], turned)

    mantissa, exponent = mantissas_and_exponents(floats(members["neg_log10_p"]), _MANTISSA_DECIMALS)
    return pa.table(
        {
            "variantId": joined(*members.select(["chrom", "pos", "ref", "alt"]), separator="_"),
            "posteriorProbability": members["posterior"],
            "logBF": members["log_bf"],
            "is95CredibleSet": _inside(members, 0.95),
            "is99CredibleSet": _inside(members, 0.99),
            "beta": of_alt("beta"),
            "zScore": of_alt("z"),
            "effectAlleleFrequencyFromSource": of_alt("frequency", 1.0).cast(pa.float32(), False),
            "standardError": members["se"],
            "pValueMantissa": mantissa.cast(pa.float32(), False),
            "pValueExponent": exponent,
            "r2Overall": pa.nulls(len(members), pa.float64()),
        }
    )


def _inside(members: pa.Table, level: float) -> pa.Array:
    """Whether each is in the set of this level; null where the members do not settle that set."""
    own, before = floats(members["level"]), floats(column(members, "mass_before"))
    same = np.isclose(own, level)
    known = same | ((own > level) & ~np.isnan(before))
    return pa.array(same | (before < needed_mass(level)), mask=~known)
