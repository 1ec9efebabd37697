"""PAINTOR: the user's input table with `Posterior_Prob` added."""

from collections.abc import Iterable

from registry.model.records import Batch, Labels
from registry.readers.columns.carried_columns import carried_variants
from registry.readers.contract import Format, ReadOptions, Run
from registry.readers.files.companions import table_with
from registry.readers.files.source import Source
from registry.readers.files.tabular import find_table, number
from registry.readers.naming import locus_name

_PIP = "Posterior_Prob"


def _recognises(source: Source) -> bool:
    return find_table(source, _PIP) is not None


def _read(run: Run, options: ReadOptions) -> Iterable[Batch]:
    table = table_with(run[0], _PIP)
    yield Batch.of(
        labels=Labels(method="PAINTOR", model=options.labels.model or "multi"),
        results={
            "locus": locus_name(run[0].path, r"\.results", options),
            "file": str(run[0]),
            "status": "ok",
            "pip_definition": "sum over configurations",
        },
        variants=carried_variants(table, options, pip=number(_PIP)),
    )


FORMAT = Format("paintor", _recognises, _read, stackable=True)
