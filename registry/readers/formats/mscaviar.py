"""MsCAVIAR: `_post.txt` with `_set.txt`.

Its one value is a PIP divided by the sum of the PIPs, from which no PIP can be recovered.
"""

from collections.abc import Iterable

from registry.errors import bad_input
from registry.model.records import Batch
from registry.readers.contract import Format, ReadOptions, Run
from registry.readers.files.source import Source
from registry.readers.formats import _caviar_family as family
from registry.thresholds import SUM_TOLERANCE


def _recognises(source: Source) -> bool:
    table = family.two_column_table(family.post_of(source))
    if table is None or family.named_as_pipsort(source):
        return False
    return family.share_total(table) <= 1 + SUM_TOLERANCE


def _read(run: Run, options: ReadOptions) -> Iterable[Batch]:
    post = run[0]
    table = family.two_column_table(post)
    if table is None:
        raise bad_input(post.path, 1, f"expected the two columns SNP_ID and {family.SHARE}.")
    yield family.set_alone(run, table, "MsCAVIAR", options)


FORMAT = Format("mscaviar", _recognises, _read, family.runs)
