"""The command line. It only translates, and imports a service when its command runs."""

import importlib

from registry.cli.commands import SECTIONS, app

for _section in SECTIONS:
    importlib.import_module(f"{__name__}.{_section}")


def main() -> None:
    app(prog_name="registry")
