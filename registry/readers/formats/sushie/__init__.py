"""SuShiE's alphas, cs, weights and corr tables, joint or for each ancestry. Checked on 0.20."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from registry.arrays import factorise, floats, integers
from registry.errors import bad_input
from registry.model.records import Batch, Labels
from registry.phrases import option
from registry.readers.contract import Format, ReadOptions, Run
from registry.readers.files.companions import companions
from registry.readers.files.source import Source
from registry.readers.formats._populations import given_ancestries
from registry.readers.formats.sushie.files import SushieFiles, kind_of
from registry.readers.naming import locus_name, run_stem
from registry.readers.stacked import read_run

_TABLES = ("alphas", "weights", "cs", "corr")
_TABLE_SUFFIX = r"\.(alphas|weights|cs|corr)\.tsv"
_FIT_SUFFIX = r"(\.(sushie|meta|mega))?"
_DEFAULT_TRAIT = "Trait"


def _runs(source: Source) -> Sequence[Run]:
    stem = run_stem(source.path, _TABLE_SUFFIX)
    # The last three hold nothing to store, but a glob over the run's files includes them.
    prefix = re.sub(f"{_FIT_SUFFIX}$", "", stem)
    suffixes = [f"{stem.removeprefix(prefix)}.{kind}.tsv" for kind in (*_TABLES, "her", "cv")]
    return [tuple(companions(source, prefix, [*suffixes, ".log"]))]


def _read(run: Run, options: ReadOptions) -> Iterator[Batch]:
    """SuShiE's tables have a trait column of their own, so only some of them are joined runs."""
    files = SushieFiles(run)
    if options.column("locus") or files.joins_runs:
        return read_run(replace(FORMAT, read=_read_part, stackable=True), run, options)
    return _batches(files, options)


def _read_part(run: Run, options: ReadOptions) -> Iterator[Batch]:
    return _batches(SushieFiles(run), options)


def _batches(files: SushieFiles, options: ReadOptions) -> Iterator[Batch]:
    labels = given_ancestries(options)
    stated = files.ancestry_count
    wrong_count = len(labels) != stated if files.count_is_exact else len(labels) < max(stated, 1)
    if wrong_count and (files.fit == "meta" or (len(labels) > 1 and files.count_is_exact)):
        raise bad_input(
            files.main.path,
            None,
            f"this run has {'' if files.count_is_exact else 'at least '}{max(stated, 1)} "
            f"ancestries, but {option('ancestry')} names {len(labels)}. List them in SuShiE's "
            f"input order, as in {option('ancestry', 'EUR,AFR')}.",
        )
    locus = locus_name(files.main.path, f"{_FIT_SUFFIX}({_TABLE_SUFFIX}|\\.tsv)", options)
    if files.fit == "meta":
        for index, label in enumerate(labels):
            yield replace(_batch(files, index + 1, locus), part=label, ancestry_index=index)
    else:
        yield replace(_batch(files, None, locus), part="mega" if files.fit == "mega" else None)


def _batch(files: SushieFiles, ancestry: int | None, locus: str) -> Batch:
    alphas, weights, sets = files.alphas(ancestry), files.weights(ancestry), files.sets(ancestry)
    rows = next((table for table in (alphas, weights, sets) if table is not None), None)
    tables: dict[str, Any] = {}
    if alphas is not None:
        tables = _all_effects(alphas, files.effects)
    elif sets is not None:
        tables = _kept_effects(sets, rows, files)
    elif weights is not None:
        tables = _sets_alone(weights)
    if rows is not None:
        tables["variants"] = _variants(rows)
    # People often give SuShiE the name of the region as its trait, as they do the files.
    file_words = re.split(r"[._-]", files.main.path.name)
    names_locus = files.trait in (locus, *file_words) or files.main.path.name.startswith(
        f"{files.trait}."
    )
    return Batch.of(
        labels=Labels(method="SuShiE", model="multi"),
        results={
            "locus": locus,
            "trait": None if names_locus or files.trait == _DEFAULT_TRAIT else files.trait,
            "file": str(files.main),
            "signal_file": str(files.tables["cs"].source) if alphas is None and sets else None,
            "status": "ok"
            if len(tables.get("reported_sets", {}).get("number", ()))
            else "no_signal",
            "candidates": files.candidates,
            "members_only": alphas is None and weights is None,
            "pip_definition": "pip_all: 1 - prod(1 - alpha) over all effects",
            "pip_counts_discarded": True,
            "independent_effects": alphas is not None,
            "prior": f"susie:L={files.effects}" if files.effects else None,
        },
        **tables,
    )


def _variants(rows: pa.Table) -> dict[str, Any]:
    wanted = {"line", "id", "chrom", "pos", "pip", "pip_kept"} & set(rows.column_names)
    # a1 is the counted allele of the user's input, which need not be ALT.
    variants = {"ref": rows["a0"], "alt": rows["a1"], "unordered_alleles": True}
    variants |= {name: rows[name] for name in wanted}
    if "pi" in rows.column_names:
        weights = floats(rows["pi"])
        whole = len(rows) == rows["n_snps"][0].as_py()
        if not np.allclose(weights, weights[0] if whole else 1 / floats(rows["n_snps"]), atol=0):
            variants["weight"] = weights
    return variants


def _all_effects(rows: pa.Table, count: int) -> dict[str, Any]:
    def matrix(name: str) -> Any:
        return np.array([floats(rows[f"{name}_l{n}"]) for n in range(1, count + 1)])

    alpha, kept, purity = matrix("alpha"), matrix("kept")[:, 0] == 1, matrix("purity")[:, 0]
    sets, members = np.nonzero(matrix("in_cs")[kept])
    return {
        "signals": {
            "number": np.arange(1, count + 1),
            "discarded": [None if one else "impure" for one in kept],
            "purity": purity,
            "offset_bf": True,
        },
        "signal_probabilities": {
            "signal": np.repeat(np.arange(count), len(rows)),
            "variant": np.tile(np.arange(len(rows)), count),
            "probability": alpha.ravel(),
            "log_bf": matrix("log_bf").ravel() if "log_bf_l1" in rows.column_names else None,
        },
        "reported_sets": {"number": np.flatnonzero(kept) + 1, "purity": purity[kept]},
        "reported_members": {
            "set": sets,
            "variant": members,
            "probability": alpha[kept][sets, members],
        },
    }


def _kept_effects(sets: pa.Table, variants: pa.Table, files: SushieFiles) -> dict[str, Any]:
    variant = pc.index_in(sets["index"], variants["index"].combine_chunks())
    if variant.null_count or not variants["pip"].take(variant).equals(sets["pip"]):
        raise bad_input(
            files.tables["cs"].source.path,
            None,
            f"its variants or PIPs differ from those in {files.main}. Are they from one run?",
        )
    effect, first = factorise(sets["effect"])
    numbers = {"number": sets["effect"].take(first)}
    members = {"variant": variant, "line": sets["line"], "probability": sets["alpha"]}
    return {
        "signals": numbers,
        "signal_probabilities": {"signal": effect, **members},
        "reported_sets": numbers,
        "reported_members": {"set": effect, **members},
    }


def _sets_alone(rows: pa.Table) -> dict[str, Any]:
    lists = pc.extract_regex(rows["sets"], r"^(?P<numbers>\d{1,4}(?:,\d{1,4})*)$")
    lists = pc.split_pattern(pc.struct_field(lists, "numbers"), ",")
    numbers, sets = np.unique(
        integers(pc.list_flatten(lists).cast(pa.int64())), return_inverse=True
    )
    return {
        "reported_sets": {"number": numbers},
        "reported_members": {"set": sets, "variant": integers(pc.list_parent_indices(lists))},
    }


FORMAT = Format("sushie", lambda source: kind_of(source) is not None, _read, _runs)
