"""`analyses`, `loci` and `pips`."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from registry.arrays import equal_pairs, integers, sorted_by, with_columns
from registry.errors import RegistryError
from registry.model.choices import Names
from registry.queries.scope import Scope
from registry.store.expressions import among, of_results, rsid, variant_name
from registry.store.schema import candidate, stored_set, version
from registry.store.views import analyses_view, labelled

_LOCUS_COLUMNS = (
    *("analysis", "locus", "trait", "chrom", "start_pos", "end_pos", "status", "candidates"),
    *("listed", "members_only", "sets", "default_target", "pip_sum", "pip_definition", "prior"),
    "flags",
)


def analyses(scope: Scope, *names: Names) -> pa.Table:
    """The analyses with their labels, and their numbers of loci and of listed variants."""
    database = scope.database
    versions = scope.versions(*names)
    results = scope.results(versions)
    query = labelled(analyses_view, every_version=True).add_columns(version.c.id)
    rows = database.table(query.where(among(version.c.id, (one.id for one in versions))))
    _, order = equal_pairs(np.array([one.id for one in versions], np.int64), integers(rows["id"]))
    owner = integers(results["version_row"])
    loci = np.bincount(owner, minlength=len(versions))
    variants = np.bincount(owner, integers(results["listed"]), len(versions)).astype(np.int64)
    rows = with_columns(rows.take(order).drop_columns("id"), loci=loci, variants=variants)
    return rows.filter(loci > 0)


def loci(scope: Scope, *analyses: Names) -> pa.Table:
    """A row for each analysis at each locus. `sets` counts its usable default 95% sets."""
    database = scope.database
    results = scope.results(scope.versions(*analyses))
    ids = integers(results["id"])
    usable = sa.select(stored_set.c.result_id).where(
        of_results(stored_set, ids), stored_set.c.is_default, stored_set.c.usable
    )
    owners, _ = equal_pairs(ids, integers(database.table(usable)["result_id"]))
    return with_columns(results, sets=np.bincount(owners, minlength=len(ids))).select(
        _LOCUS_COLUMNS
    )


def pips(scope: Scope, analysis: str, *, min_pip: float = 0.0) -> pa.Table:
    """Each variant's PIP as its tool gave it, in order of locus and position."""
    database = scope.database
    versions = scope.versions(analysis)
    results = scope.results(versions)
    require_pips(results)
    ids, region = integers(results["id"]), scope.region(versions)
    values = ("pip", "chrom", "pos", "z", "beta", "se", "frequency")
    query = sa.select(
        candidate.c.result_id,
        candidate.c.ordinal,
        variant_name().label("variant"),
        rsid().label("rsid"),
        *(candidate.c[name] for name in values),
    ).where(
        of_results(candidate, ids), candidate.c.pip >= checked_probability("--min-pip", min_pip)
    )
    rows = database.table(query.where(region.holds(candidate)) if region else query)
    rows = sorted_by(rows, "result_id", "ordinal")
    place = results.select(["analysis", "locus", "trait"]).take(
        np.searchsorted(ids, integers(rows["result_id"]))
    )
    return with_columns(place, **{name: rows[name] for name in ("variant", "rsid", *values)})


def require_pips(results: pa.Table) -> None:
    if len(results) and not pc.any(results["pip_definition"].is_valid()).as_py():
        if pc.all(pc.not_equal(results["status"], "ok")).as_py():
            return
        raise RegistryError(
            f"{results['analysis'][0]} has no PIPs: its files hold none. "
            "`registry sets` and `registry compare` work from its sets."
        )


def checked_probability(option: str, value: float) -> float:
    if not 0 <= value <= 1:
        raise RegistryError(f"{option} is {value:g}; expected 0 to 1.")
    return float(value)
