"""The stored columns: name, type and meaning.

The readers' records, the schema, the views, the listings, the workbook and docs/sql.md all take
their columns from here. Migrations do not, since they must stay as they were written.
"""

from dataclasses import dataclass, field, fields
from typing import Any, get_args

import pyarrow as pa

TEXT, REAL, FLAG = pa.string(), pa.float64(), pa.bool_()
SMALL, WHOLE, LARGE = pa.int16(), pa.int32(), pa.int64()


@dataclass(frozen=True)
class Column:
    name: str
    type: pa.DataType
    meaning: str
    required: bool = False


def _required(name: str, kind: pa.DataType, meaning: str) -> Column:
    return Column(name, kind, meaning, required=True)


def _label(meaning: str) -> Any:
    return field(default=None, metadata={"meaning": meaning})


@dataclass(frozen=True)
class Labels:
    """What is known of an analysis. A reader gives only what its files prove."""

    ancestry: str | None = _label("The ancestry; several for a joint fit.")
    method: str | None = _label("The fine-mapping method.")
    model: str | None = _label(
        "single: exactly one causal variant per locus. multi: there may be several."
    )
    study: str | None = _label("The study.")
    trait: str | None = _label("The trait.")
    sample_size: int | None = _label("The number of samples.")
    build: str | None = _label("The genome build.")
    method_version: str | None = _label("The method's version.")
    ld_reference: str | None = _label("The LD reference.")
    includes: str | None = _label("The analyses whose samples it includes.")


_STATED = [
    Column(label.name, LARGE if int in get_args(label.type) else TEXT, label.metadata["meaning"])
    for label in fields(Labels)
]
_PRIOR = Column("prior", TEXT, "The prior on the causal configuration.")
# An analysis's prior is that of its results, so no reader states it. It is shown after the model.
LABELS = (*_STATED[:3], _PRIOR, *_STATED[3:])

EFFECT_ALLELE = Column(
    "effect_allele",
    TEXT,
    "The allele that z, beta and frequency are for. Where it is empty, they are as the file "
    "wrote them, and their sign says nothing about either allele.",
)
_MARGINAL_EFFECT = (
    Column("beta", REAL, "The marginal effect."),
    Column("se", REAL, "Its standard error."),
    Column("neg_log10_p", REAL, "-log10 of the marginal P value."),
    Column("frequency", REAL, "The effect allele's frequency."),
)
_PIP = Column("pip", REAL, "The marginal probability of being causal, as the tool defines it.")

# What a reader can give for each variant. A new one goes here, in a migration and in its reader.
# These describe the data, and so are the same under any prior.
VARIANT_STATISTICS = (
    EFFECT_ALLELE,
    Column("z", REAL, "The marginal z score."),
    *_MARGINAL_EFFECT,
    Column("log_bf", REAL, "The natural log of this variant's Bayes factor against no effect."),
)
VARIANT_VALUES = (
    _PIP,
    Column(
        "pip_kept",
        REAL,
        "The PIP over the kept signals only. Empty where the result has no signals to give it.",
    ),
    *VARIANT_STATISTICS,
    Column("weight", REAL, "The variant's prior weight."),
)
SIGNAL_VALUES = (
    Column("causal_count", WHOLE, "The number of causal variants that a conditional slot assumes."),
    Column("count_probability", REAL, "The posterior probability of that number."),
    Column(
        "discarded",
        TEXT,
        "Why it is not counted: impure, duplicate, null, unreported, or in_other_window.",
    ),
    Column("purity", REAL, "The lowest absolute correlation between members, from the tool."),
    Column("log10_bf", REAL, "log10 of the signal's Bayes factor against no effect."),
    Column("null_mass", REAL, "The probability that the effect is at no variant."),
    Column(
        "active_probability",
        REAL,
        "The probability that the effect exists, if the tool models that. The signal's "
        "probabilities have been multiplied by it.",
    ),
    Column("rests_on", TEXT, "Of a combined signal: the analyses whose signals it multiplies."),
    Column("p_same", REAL, "The probability that those signals have the same causal variant."),
)
ANCESTRY_VALUES = (
    EFFECT_ALLELE,
    *_MARGINAL_EFFECT,
    Column("pip", REAL, "The probability that the variant is causal in exactly these ancestries."),
)

_RESULT_ID = _required("result_id", LARGE, "The result.")
_ORDINAL = _required("ordinal", WHOLE, "The variant's place in its result, by position and ID.")
_KEY = _required("variant_key", LARGE, "Equal for all spellings of a variant on one build.")
_VARIANT = (
    _ORDINAL,
    _KEY,
    _required("orientation", SMALL, "Tells the two orders of an SNV's alleles apart."),
)
_CHROM = Column("chrom", TEXT, "The chromosome.")
_POS = Column("pos", WHOLE, "The position.")
_PRIOR_INCLUSION = Column("prior_inclusion", REAL, "The prior probability of being causal.")
_TARGET = _required(
    "target",
    TEXT,
    "The event that coverage is the probability of: single, signal, conditional, any or all. "
    "For a tool's reported set it is not known.",
)
_IS_DEFAULT = _required(
    "is_default", FLAG, "False for discarded effects, and for FINEMAP's less probable counts."
)
_DERIVED = Column("derived", FLAG, "True if it was derived from configurations, not by the tool.")
_SIGNAL = Column("signal", WHOLE, "The signal's number, which means nothing across analyses.")
_CONFIGURATION = _required("number", WHOLE, "The configuration's rank; 1 is the most probable.")
_ANCESTRY = (
    _required("population", WHOLE, "The ancestry's place in the joint fit, from 1."),
    Column("ancestry", TEXT, "The ancestry, or the combination, where the files name it."),
)

# The tables that hold results. `registry.model.result_tables` says how their rows are numbered.
TABLES: dict[str, tuple[Column, ...]] = {
    # One analysis at one locus, and at one trait if it holds several.
    "result": (
        _required("id", LARGE, "The result."),
        _required("upload_id", LARGE, "The import that added it."),
        _required("locus", TEXT, "The analysis's own name for the locus."),
        Column("trait", TEXT, "The trait."),
        _CHROM,
        Column("start_pos", WHOLE, "The position of the first listed variant."),
        Column("end_pos", WHOLE, "The position of the last listed variant."),
        _required("status", TEXT, "ok, no_signal or not_converged."),
        Column("candidates", WHOLE, "The number of variants analysed."),
        _required("listed", WHOLE, "The number of variants that the files list."),
        _required("members_only", FLAG, "Whether the files list only some candidates."),
        Column("pip_definition", TEXT, "How the tool defines its PIP."),
        _PRIOR,
        Column("within_count", TEXT, "How the prior is shared among configurations of one size."),
        Column("default_target", TEXT, "The target of the sets that are given by default."),
        Column("joint", TEXT, "What gives the joint posterior: single, effects, configurations."),
        Column("pip_sum", REAL, "The sum of the PIPs: an expected count of causal variants."),
        Column("pip_kept_sum", REAL, "The sum of pip_kept; empty where the result has none."),
        Column(
            "pip_counts_discarded",
            FLAG,
            "True if pip counts every effect that was fitted, even those that found nothing.",
        ),
        _PRIOR_INCLUSION,
        Column("configuration_mass", REAL, "The total probability of the listed configurations."),
        Column("exhaustive", FLAG, "Whether every configuration that the prior allows is listed."),
        Column("flags", TEXT, "Doubts from the import, comma-separated."),
        Column("id_prefix", TEXT, "How the files start an ID, such as chr1_."),
        _required("has_weak_ids", FLAG, "Whether some variant can be matched only by an alias."),
        _required("has_both_orders", FLAG, "Whether some SNV is listed in both allele orders."),
        _required("candidate_digest", LARGE, "Equal for results that list the same variants."),
        _required("source_digest", TEXT, "A checksum of its files and options."),
    ),
    # A variant as one result lists it.
    "candidate": (
        _RESULT_ID,
        *_VARIANT,
        _required("kind", SMALL, "What the variant is known by; see `identity.Kind`."),
        _CHROM,
        _POS,
        Column("ref", TEXT, "The reference allele; empty if the files do not say which it is."),
        Column("alt", TEXT, "The alternative allele; likewise."),
        Column("unordered_alleles", FLAG, "True if either allele may be the reference."),
        Column("rs", LARGE, "The number of its rsID."),
        Column("label", TEXT, "The ID as written, where the other columns cannot rebuild it."),
        *VARIANT_VALUES,
        _PRIOR_INCLUSION,
    ),
    "alias": (_RESULT_ID, _ORDINAL, _KEY, _required("rs", LARGE, "A further rsID's number.")),
    "signal": (
        _required("id", LARGE, "The signal."),
        _RESULT_ID,
        _required("number", WHOLE, _SIGNAL.meaning),
        _TARGET,
        _IS_DEFAULT,
        *SIGNAL_VALUES,
        _required("mass", REAL, "The sum of the signal's listed probabilities."),
        _required("listed", WHOLE, "The number of variants that have one."),
        _required("proper_bf", FLAG, "Whether its Bayes factors are whole and against the null."),
        _DERIVED,
    ),
    "signal_probability": (
        _required("signal_id", LARGE, "The signal."),
        *_VARIANT,
        _required("probability", REAL, "The probability that it is this signal's variant."),
        Column("log_bf", REAL, "The natural log of its Bayes factor within this signal."),
    ),
    "configuration": (
        _RESULT_ID,
        _CONFIGURATION,
        _required("size", WHOLE, "The number of causal variants."),
        _required("probability", REAL, "The configuration's posterior probability."),
        Column("log10_bf", REAL, "log10 of its Bayes factor against no causal variant."),
        Column("log_prior", REAL, "The natural log of its prior probability."),
    ),
    "configuration_member": (_RESULT_ID, _CONFIGURATION, _ORDINAL),
    # Each result's default sets at 0.95, and the sets that its tool reported.
    "stored_set": (
        _required("id", LARGE, "The set."),
        _RESULT_ID,
        _SIGNAL,
        Column("causal_count", WHOLE, "The causal count that a conditional set assumes."),
        _TARGET,
        _IS_DEFAULT,
        Column("level", REAL, "The probability that the set had to reach; empty if not known."),
        _required("size", WHOLE, "The number of members."),
        Column("stated_size", WHOLE, "The tool's own count of the members."),
        Column("span_bp", WHOLE, "The distance between the outermost members."),
        Column("ties_left_out", WHOLE, "Variants outside the set that tie with its last member."),
        Column("coverage", REAL, "The probability reached."),
        Column("expected_causal", REAL, "The members' PIP sum: an expected count, not a coverage."),
        Column("p_any", REAL, "The probability that at least one member is causal."),
        Column("purity", REAL, "The lowest absolute correlation between members, from the tool."),
        Column("reached", FLAG, "Whether coverage reaches the level."),
        Column("minimal", FLAG, "Whether no smaller set reaches the level; true only if proven."),
        _required(
            "usable", FLAG, "Fit for summaries: not unreached, impure, discarded or partly listed."
        ),
        Column("discarded", TEXT, "Why it is not counted, as for a signal."),
        Column("lead", TEXT, "The first member."),
        _required("members", TEXT, "The members, in rank order."),
        _DERIVED,
        Column(
            "unlisted_mass",
            REAL,
            "Of a conditional set: the posterior mass that its result's configurations leave out.",
        ),
    ),
    # Members in rank order. A signal's rows run on past its set, up to RANKED_LEVEL.
    "set_member": (
        _required("set_id", LARGE, "The set."),
        _required("rank", WHOLE, "The order of entry into the set."),
        *_VARIANT,
        _required("variant", TEXT, "The variant, in the analysis's own allele order."),
        _POS,
        Column("ties_after", WHOLE, "The later variants that tie with it."),
        Column("probability", REAL, "The probability that it is this signal's variant."),
        _PIP,
        Column("mass_before", REAL, "The sum of the probabilities of the members before it."),
        Column("p_any", REAL, "The probability that it or an earlier member is causal."),
    ),
    # What a joint fit says of each ancestry.
    "ancestry_variant": (_RESULT_ID, _ORDINAL, *_ANCESTRY, *ANCESTRY_VALUES),
    "ancestry_signal": (
        _RESULT_ID,
        _required("entry", WHOLE, "Counts the result's rows."),
        _SIGNAL,
        *_ANCESTRY,
        _required(
            "measure",
            TEXT,
            "post_hoc: the signal is causal in this ancestry. sharing: in exactly these.",
        ),
        _required("probability", REAL, "The probability of what measure names."),
    ),
    # An annotation's upload holds one row of this table, and no results.
    "annotation": (
        _required("id", LARGE, "The id of its first part."),
        _required("upload_id", LARGE, "The import that added it."),
        _required("kind", TEXT, "What it lists: regions, genes, variants or consequences."),
        _required("value_type", TEXT, "What it gives a variant: a flag, a text or a number."),
        _required("complete", FLAG, "Whether a variant that it does not list counts as no."),
        _required("entries", LARGE, "The number of regions, genes or variants that it lists."),
        _required("stored_rows", LARGE, "Its number of rows in annotation_entry."),
        _required("by_position", FLAG, "Whether some entry has a position."),
        _required("by_rsid", FLAG, "Whether some entry has an rsID."),
        _required("source_digest", TEXT, "A checksum of its file and options."),
    ),
    # A variant, or a region once for each tile of the genome that it touches.
    "annotation_entry": (
        _required("part_id", LARGE, "The part of the annotation; parts are numbered as results."),
        _required("entry", WHOLE, "Counts the part's rows."),
        _CHROM,
        Column("tile", WHOLE, "Of a region: a position in it, divided by the width of a tile."),
        Column("start_pos", WHOLE, "The variant's position, or the region's first, from 1."),
        Column("end_pos", WHOLE, "The region's last position."),
        Column("ref", TEXT, "The reference allele, with N for a base that the file leaves out."),
        Column("alt", TEXT, "The alternative allele; likewise."),
        Column("unordered_alleles", FLAG, "True if either allele may be the reference."),
        Column("rs", LARGE, "The number of its rsID."),
        Column(
            "annotated",
            FLAG,
            "Whether the variant is in a region, is marked in a table, or has a consequence that "
            "alters a protein. Empty where that is not known, and for a table of scores.",
        ),
        Column("value", TEXT, "The annotation's text; several are joined by commas."),
        Column("score", REAL, "The annotation's number; the highest, where regions overlap."),
        Column("gene", TEXT, "The gene of the most severe consequence."),
    ),
}

# Columns of the views that come from elsewhere, or are computed.
_OTHER_MEANINGS = {
    "analysis": "The analysis's name in the registry.",
    "annotation": "The annotation's name in the registry.",
    "version": "The version of the analysis or annotation.",
    "parent": "The versions that it was derived from, comma-separated.",
    "action": "What made this version.",
    "reason": "The reason that was given for it.",
    "stored_by": "Who stored it.",
    "stored_at": "When, in UTC.",
    "release": "The release's name.",
    "description": "The release's description.",
    "digest": "A checksum of the release's versions, labels and results.",
    "content_digest": "A checksum of every value that the release's versions were given.",
    "file": "The file's name.",
    "sha256": "The file's SHA-256 checksum.",
    "bytes": "The file's size.",
    "format": "The format that it was read as.",
    "options": "The options of its import, as JSON.",
    "software_version": "The version of the software that imported it.",
    "family": "The family of the prior on the number of causal variants.",
    "min_count": "The fewest causal variants that the prior allows.",
    "max_count": "The most causal variants that the prior allows.",
    "rho": "The prior's probability of inclusion.",
    "rho_per_candidate": "Whether rho is divided by the number of candidates.",
    "a": "The first parameter of a beta-binomial prior.",
    "b": "The second parameter of a beta-binomial prior.",
    "effects": "The number of single effects of a SuSiE prior.",
    "variant": "The variant, in the analysis's own allele order.",
    "rsid": "The variant's rsID.",
    "as_written": "The ID as the file spelled it.",
    "p": "The marginal P value; empty below 1e-300, where neg_log10_p still holds it.",
    "signal": _SIGNAL.meaning,
    "in_ancestry": "The ancestry, or the combination of ancestries, that the row is about.",
    "rank": _CONFIGURATION.meaning,
    "configuration": "The variants that are causal together; NULL is none.",
}


def names_of(columns: tuple[Column, ...]) -> list[str]:
    return [column.name for column in columns]


def types_of(columns: tuple[Column, ...]) -> dict[str, pa.DataType]:
    return {column.name: column.type for column in columns}


def meanings(*tables: str) -> dict[str, str]:
    """The meaning of every column, by name. Where tables differ on one, the first given decides."""
    ordered = [*(TABLES[name] for name in tables), LABELS, *TABLES.values()]
    stored = {column.name: column.meaning for table in ordered[::-1] for column in table}
    own = {column.name for name in tables for column in TABLES[name]}
    return stored | {name: text for name, text in _OTHER_MEANINGS.items() if name not in own}
