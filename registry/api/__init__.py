"""The Python interface."""

from pathlib import Path

import pandas as pd

from registry.api.methods import HasLocation, command, data_frame, plain, query
from registry.curation.copying import copy
from registry.curation.correcting import relabel, restore, withdraw
from registry.curation.exporting import export
from registry.curation.granting import grant
from registry.curation.importing import import_results
from registry.curation.purging import purge
from registry.curation.registering import register
from registry.curation.releasing import release
from registry.curation.reweighting import reweight
from registry.curation.upgrading import init, upgrade
from registry.errors import RegistryError
from registry.queries.auditing.check import check
from registry.queries.auditing.diff import diff
from registry.queries.auditing.history import history
from registry.queries.comparing.compare import compare
from registry.queries.comparing.shifts import shifts
from registry.queries.listings import analyses, loci, pips, sql
from registry.queries.posteriors.configurations import configurations
from registry.queries.posteriors.counts import counts, prior
from registry.queries.posteriors.coverage import coverage
from registry.queries.posteriors.odds import odds
from registry.queries.posteriors.sensitivity import sensitivity
from registry.queries.sets import sets
from registry.queries.surveys.overlaps import overlaps
from registry.queries.surveys.signals import signals
from registry.queries.surveys.summary import summary
from registry.queries.variant import variant
from registry.reports.writing import plot, report
from registry.store.opening import Location, resolve_location


class Registry(HasLocation):
    """A registry in a DuckDB file or on a server: by default $REGISTRY_DB, else registry.duckdb.

    Each method is the command of that name, and returns its rows as a DataFrame. Between calls
    nothing is open or locked.
    """

    def __init__(self, db: Location | None = None) -> None:
        self._location = resolve_location(db)

    import_results = command(import_results)
    analyses = query(analyses)
    loci = query(loci)
    pips = query(pips)
    sets = query(sets)
    variant = query(variant)
    sql = query(sql)

    compare = query(compare)
    shifts = query(shifts)
    overlaps = query(overlaps)
    signals = query(signals)
    summary = query(summary)
    report = plain(report)
    plot = plain(plot)

    coverage = query(coverage)
    counts = query(counts)
    configurations = query(configurations)
    odds = query(odds)
    reweight = command(reweight)
    sensitivity = query(sensitivity)

    init = command(init)
    grant = command(grant)
    upgrade = command(upgrade)
    history = query(history)
    withdraw = command(withdraw)
    restore = command(restore)
    relabel = command(relabel)
    purge = command(purge)
    release = command(release)
    diff = query(diff)
    export = command(export)
    copy = command(copy)
    check = command(check)
    register = command(register)

    def prior(self, spec: str, candidates: int) -> pd.DataFrame:
        """What a prior gives to each count, and to one configuration of it. Reads no registry."""
        return data_frame(prior(spec, candidates))

    def demo(self, output: str | Path | None = None) -> pd.DataFrame:
        """Store the simulated study here, and return its joint fit compared with each ancestry.

        Given `output`, also write its report there. The registry must hold nothing else.
        """
        from registry.demo.study import DEMO_LOCATION, run_demo

        if self._location == resolve_location(None) != DEMO_LOCATION:
            raise RegistryError(
                "The default registry is for real results. Give the demo a file of its own: "
                f"Registry('{DEMO_LOCATION}').demo()."
            )
        return data_frame(run_demo(self._location, output))
