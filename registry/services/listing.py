"""The services that list what is stored."""

from registry.queries.listings import analyses as _analyses
from registry.queries.listings import loci as _loci
from registry.queries.listings import pips as _pips
from registry.queries.sets import sets as _sets
from registry.queries.variant import variant as _variant
from registry.services.answers import reading

analyses = reading(_analyses)
loci = reading(_loci)
pips = reading(_pips)
sets = reading(_sets)
variant = reading(_variant)
