"""`reweight`."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from registry.arrays import floats, integers, with_columns
from registry.errors import RegistryError
from registry.ingest.options import ImportOptions
from registry.ingest.staging import Staged, Staging
from registry.model.choices import GivenFolds
from registry.phrases import option
from registry.queries.annotations.folds import Folds
from registry.queries.posteriors.counts import counts_of_lists
from registry.queries.posteriors.joint_results import some_results
from registry.queries.posteriors.reweighted import NewPrior, load_parent, note_unlisted_mass
from registry.readers.files.source import TableInput
from registry.services.answers import Selection, service
from registry.services.curation.importing import submit
from registry.store.loading import in_portions
from registry.store.opening import require_writable


@service
def reweight(
    selection: Selection,
    /,
    analysis: str,
    prior: str | None = None,
    as_: str | None = None,
    *,
    weights: TableInput | None = None,
    default_weight: float | None = None,
    fold: GivenFolds | None = None,
    configuration_prior: TableInput | None = None,
    keep_weights: bool = False,
    drop_weights: bool = False,
    replace: bool = False,
) -> pa.Table:
    """Store an analysis's results under another prior, as the new analysis `as_`.

    The level of the prior that is not given is kept. `fraction_visited` gives, for each count
    that the prior allows, the least share of its configurations that a locus lists.
    """
    require_writable(selection.db)
    if not as_:
        raise RegistryError(f"Name the new analysis with {option('as_')}.")
    options = ImportOptions(
        as_, prior=prior, weights=weights, configuration_prior=configuration_prior, replace=replace
    )
    options.check()
    with Staging() as staging:
        with selection.opened() as scope:
            parent, results = some_results(scope, analysis)
            if as_ == parent.analysis:
                raise RegistryError(f"{as_} stays as it is. Give {option('as_')} another name.")
            folds = Folds.of(scope, parent, fold)
            new = NewPrior(parent, options, keep_weights, drop_weights, default_weight, folds)
            note_unlisted_mass(parent, results)
            portions = in_portions(results, "Re-weighting")
            staging.add(
                (new.read(load_parent(scope.database, ids)) for ids in portions), new.options, {}
            )
        (staged,) = staging.analyses()
        staged.parent_id, staged.settings = parent.id, {new.recorded(): None}
        staged.other_parents = tuple(folds.version_ids if folds else ())
        stored, checked = submit(selection.db, [staged]), staged.results()
        approximate = pc.any(pc.match_substring(checked["flags"], "approximate"), min_count=0)
        return with_columns(
            stored,
            parent=[f"{parent.analysis}@{parent.number}"],
            prior=["; ".join(sorted(checked["prior"].unique().drop_null().to_pylist()))],
            approximate=[approximate.as_py()],
            fraction_visited=pa.array([_fractions_visited(staged)], pa.string()),
        )


def _fractions_visited(staged: Staged) -> str | None:
    least: dict[int, float] = {}
    for tables in staged.contents():
        if len(tables.configuration):
            rows = counts_of_lists(tables)
            rows = rows.filter(pc.greater(rows["prior"], 0))
            k, visited = integers(rows["k"]), floats(rows["fraction_visited"])
            for count in np.unique(k).tolist():
                least[count] = min(least.get(count, 1), visited[k == count].min())
    return ", ".join(f"{k}={share:.3g}" for k, share in sorted(least.items())) or None
