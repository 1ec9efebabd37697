"""Reports, figures and the demo."""

from collections.abc import Callable
from pathlib import Path
from typing import Concatenate, ParamSpec, TypeVar

import pandas as pd

from registry.api.methods import HasLocation, data_frame, documented
from registry.errors import RegistryError
from registry.reports.writing import plot, report
from registry.store.opening import Location, resolve_location

_P = ParamSpec("_P")
_Answer = TypeVar("_Answer")


def _method(
    service: Callable[Concatenate[Location | None, _P], _Answer],
) -> Callable[Concatenate[HasLocation, _P], _Answer]:
    """For a service whose answer is not rows."""

    def method(self: HasLocation, /, *args: _P.args, **kwargs: _P.kwargs) -> _Answer:
        return service(self._location, *args, **kwargs)

    return documented(method, service, rows=False)


class ReportMethods(HasLocation):
    report = _method(report)
    plot = _method(plot)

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
