"""Refusals of rows that name no single variant, or whose names cannot all be true."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from registry.arrays import Booleans, Integers, booleans, column, integers
from registry.ingest.refusals import Origin
from registry.model.identity import ID_LIST, MAX_POSITION, Kind
from registry.phrases import option
from registry.readers.remedies import RemediableError


def check_ids_against_columns(
    ids: pa.Array, spelled: pa.Table, variants: pa.Table, origin: Origin
) -> None:
    """`spelled` is what the IDs say, and `variants` what the columns and IDs say together."""
    differs = booleans(pc.not_equal(spelled["pos"], variants["pos"]))
    differs = differs | booleans(pc.not_equal(spelled["chrom"], variants["chrom"]))
    for row in np.flatnonzero(differs)[:1]:
        (place,) = variants.slice(row, 1).to_pylist()
        site = ":".join(str(place[name]) for name in ("chrom", "pos") if place[name])
        raise origin.refusal(
            row,
            f"the ID {ids[row]} spells another position than its columns, which give {site}. "
            "They may hold the lead variant's position, a BED start or another build. In a "
            f"table, name the right column with {option('columns', {'pos': 'HEADER'})}. To use "
            f"only the IDs give {option('columns', {'chrom': '', 'pos': ''})}, and to use only "
            f"the columns {option('columns', {'variant': ''})}.",
        )


def check_one_chromosome(chrom: pa.Array, origin: Origin) -> None:
    """A result's signals and sets then lie on one chromosome too."""
    rows = np.flatnonzero(booleans(chrom.is_valid()))
    chrom, owner = chrom.drop_null(), origin.owners[rows]
    changes = booleans(pc.not_equal(chrom[1:], chrom[:-1])) & (owner[1:] == owner[:-1])
    for before in np.flatnonzero(changes)[:1]:
        (result,) = origin.results.slice(owner[before], 1).to_pylist()
        taken, others = result.get("locus_column"), result.get("likelier_columns")
        likelier = others.split("\t") if others else []
        cause = f"The locus was read from the column {taken}. " if taken else ""
        if likelier:
            cause += f"Likelier columns: {', '.join(likelier)}. "
        refusal = origin.refusal(
            rows[before + 1],
            f"the locus '{result['locus']}' lies on chromosomes {chrom[before]} and "
            f"{chrom[before + 1]}, but a locus lies on one. {cause}Name the column of loci with "
            f"{option('columns', {'locus': [*likelier, 'HEADER'][0]})}, or that of traits with "
            f"{option('columns', {'trait': 'HEADER'})}.",
        )
        raise RemediableError(refusal.message, [{"columns": {"locus": name}} for name in likelier])


def check_effect_alleles(values: pa.Table, ref: pa.Array, alt: pa.Array, origin: Origin) -> None:
    """`values` have been turned by `for_alt`."""
    effect = values["effect_allele"]
    for row in np.flatnonzero(booleans(pc.not_equal(effect, alt)))[:1]:
        raise origin.refusal(
            row,
            f"the effect allele {effect[row]} is neither of the variant's alleles, {ref[row]} and "
            f"{alt[row]}. Check the column, and that both are on the same strand.",
        )
    origin.probabilities(values, "frequency")
    for row in np.flatnonzero(booleans(pc.less(column(values, "neg_log10_p"), 0)))[:1]:
        raise origin.refusal(row, "the P value is above 1. Check that the column holds P values.")


def check_names(variants: pa.Table, ids: pa.Array, origin: Origin, build: str | None) -> None:
    """`variants` has `kind` and `label`."""
    kind, label, pos = integers(variants["kind"]), variants["label"], integers(variants["pos"])
    for row in np.flatnonzero((kind == Kind.TEXT) & booleans(ids.is_null()))[:1]:
        raise origin.refusal(row, "the variant has neither an ID nor coordinates. Fill them in.")
    for row in np.flatnonzero(pos > MAX_POSITION)[:1]:
        raise origin.refusal(row, f"the position {pos[row]} is past any chromosome's end.")
    if build is None:
        for row in np.flatnonzero((pos > 0) & booleans(variants["chrom"].is_valid()))[:1]:
            raise origin.refusal(
                row,
                "the variants have coordinates, which mean nothing without their genome build. "
                f"Add {option('build', 'GRCh38')} or {option('build', 'GRCh37')}.",
            )
    labelled = booleans(label.is_valid())
    for row in _matching(label, labelled, r"[\x00-\x1f]")[:1]:
        raise origin.refusal(row, f"the ID {label[row].as_py()!r} holds a control character.")
    # Beside whole coordinates, a list holds the several names of one variant, as in a VCF.
    for row in _matching(label, labelled & booleans(variants["ref"].is_null()), ID_LIST)[:1]:
        raise origin.refusal(
            row, f"'{label[row]}' is a list of IDs, not one variant. Give each a row of its own."
        )


def _matching(texts: pa.Array, chosen: Booleans, pattern: str) -> Integers:
    """Which of the chosen rows match. Arrow would spend as long on the nulls as on the texts."""
    return np.flatnonzero(chosen)[booleans(pc.match_substring_regex(texts.filter(chosen), pattern))]
