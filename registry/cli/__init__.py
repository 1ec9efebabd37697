"""The command line. It only translates, and imports a service when its command runs."""

import importlib
import signal

from registry.cli.commands import SECTIONS, app

for _section in SECTIONS:
    importlib.import_module(f"{__name__}.{_section}")


def main() -> None:
    # A scheduler stops a job with SIGTERM. Like Ctrl-C, it must cancel the query and tidy up.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    app(prog_name="registry")
