"""The services that look across the registry."""

from registry.queries.surveys.overlaps import overlaps as _overlaps
from registry.queries.surveys.signals import signals as _signals
from registry.queries.surveys.summary import summary as _summary
from registry.services.answers import reading

overlaps = reading(_overlaps)
signals = reading(_signals)
summary = reading(_summary)
