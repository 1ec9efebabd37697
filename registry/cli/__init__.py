"""The command line. It only translates, and imports a service when its command runs."""

import gc
import sys

from registry.cli import clusters, core, importing, posteriors, reports, stewardship, surveys  # noqa: F401
from registry.cli.commands import app


def main() -> None:
    # A command is short and its objects live to its end, so collecting them is wasted time.
    gc.set_threshold(200_000)
    try:
        app(prog_name="registry")
    finally:
        gc.freeze()
        sys.stdout.flush()
