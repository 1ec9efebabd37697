"""`shifts`."""

from registry.queries.comparing.shifts import shifts as _shifts
from registry.services.answers import reading

shifts = reading(_shifts)
