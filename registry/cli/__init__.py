"""The command line. It only translates, and imports a service when its command runs."""

import gc
import importlib
import sys

from registry.cli.commands import SECTIONS, app

for _section in SECTIONS:
    importlib.import_module(f"{__name__}.{_section}")


def main() -> None:
    # A command is short and its objects live to its end, so collecting them is wasted time.
    gc.set_threshold(200_000)
    try:
        app(prog_name="registry")
    finally:
        gc.freeze()
        sys.stdout.flush()
