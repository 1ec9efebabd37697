"""Setting up, correcting, freezing, moving and checking a registry."""

from registry.api.methods import HasLocation, command, query
from registry.curation.copying import copy
from registry.curation.correcting import relabel, restore, withdraw
from registry.curation.exporting import export
from registry.curation.granting import grant
from registry.curation.purging import purge
from registry.curation.releasing import release
from registry.curation.upgrading import init, upgrade
from registry.queries.check import check
from registry.queries.diff import diff
from registry.queries.history import history


class StewardshipMethods(HasLocation):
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
