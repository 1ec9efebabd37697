"""Putting a registry on a cluster."""

from registry.api.methods import HasLocation, command
from registry.curation.registering import register


class ClusterMethods(HasLocation):
    register = command(register)
