"""SuSiE-inf: `.susieinf.bgz`."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from registry.arrays import Floats, Integers, integers
from registry.model.records import Batch, Labels
from registry.readers.columns.carried_columns import carried_variants
from registry.readers.columns.effects import Effects, numbered_columns, reported_sets, status_of
from registry.readers.contract import Format, ReadOptions, Run
from registry.readers.files.companions import table_with
from registry.readers.files.source import Source
from registry.readers.files.tabular import find_table, integer, number
from registry.readers.naming import locus_name

_SIGNATURE = ("prob", "alpha1", "tausq", "sigmasq", "cs")
# A set belongs to the first effect that puts this much of its probability in it.
_OWN_MASS = 0.5


def _recognises(source: Source) -> bool:
    return find_table(source, *_SIGNATURE) is not None


def _read(run: Run, options: ReadOptions) -> Iterable[Batch]:
    table = table_with(run[0], *_SIGNATURE)
    own = {**numbered_columns(table, "alpha"), **numbered_columns(table, "lbf_variable")}
    rows = carried_variants(table, options, **own, pip=number("prob"), set=integer("cs"))
    effects = Effects.of(rows)
    assert effects.alpha is not None
    effect = _effect_of_rows(integers(rows["set"]), effects.alpha)
    sets = reported_sets(
        rows.select(["line"]),
        np.where(effect < 0, -1, effects.numbers[effect]),
        level=None,
        probability=pa.array(effects.alpha[effect, np.arange(len(rows))]),
    )
    kept = effects.reported(sets["reported_sets"])
    yield Batch.of(
        labels=Labels(method="SuSiE-inf", model="multi"),
        results={
            "locus": locus_name(run[0].path, r"\.susieinf(\.tsv)?", options),
            "file": str(run[0]),
            "status": status_of(kept),
            "members_only": ~effects.complete(),
            "pip_definition": "all effects",
            "pip_counts_discarded": True,
            "independent_effects": True,
        },
        variants=rows.drop_columns([*own, "set"]),
        **effects.signals(kept, log10_bf=effects.proven_log10_bf()),
        **sets,
    )


def _effect_of_rows(labels: Integers, alpha: Floats) -> Integers:
    """`cs` counts the sets that passed the purity filter, so set 1 may be effect 2's."""
    effect = np.full(len(labels), -1)
    for label in np.unique(labels[labels > 0]):
        mass = alpha[:, labels == label].sum(axis=1)
        mass[effect[effect >= 0]] = -1
        effect[labels == label] = np.argmax(np.minimum(mass, _OWN_MASS))
    return effect


FORMAT = Format("susie-inf", _recognises, _read, stackable=True)
