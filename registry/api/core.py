"""Importing, listing and comparing."""

from registry.api.methods import HasLocation, command, query
from registry.curation.importing import import_results
from registry.queries.compare import compare
from registry.queries.listings import analyses, loci, pips, sql
from registry.queries.sets import sets
from registry.queries.shifts import shifts
from registry.queries.variant import variant


class CoreMethods(HasLocation):
    import_results = command(import_results)
    analyses = query(analyses)
    loci = query(loci)
    pips = query(pips)
    sets = query(sets)
    compare = query(compare)
    shifts = query(shifts)
    variant = query(variant)
    sql = query(sql)
