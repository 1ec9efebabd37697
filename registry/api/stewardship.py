"""Setting up, correcting, freezing, moving and checking a registry."""

from registry.api.methods import HasLocation, command
from registry.curation.exporting import export
from registry.curation.upgrading import upgrade


class StewardshipMethods(HasLocation):
    upgrade = command(upgrade)
    export = command(export)
