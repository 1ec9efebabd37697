"""`compare`."""

from registry.queries.comparing.compare import compare as _compare
from registry.services.answers import reading

compare = reading(_compare)
