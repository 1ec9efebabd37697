"""Write docs/commands.md from the commands' own help: python -m scripts.command_reference"""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import typer

from registry.cli.commands import app
from registry.cli.options import OUTPUT, SELECTION, STORAGE

PAGE = Path(__file__).parent.parent / "docs" / "commands.md"
_OPENING = """# Commands

Generated from `registry COMMAND --help` by `python -m scripts.command_reference`.

Rows go to stdout; progress, warnings and errors go to stderr. The exit code is 1 for a refusal and
2 for a usage error.

| `--format` | Gives |
|---|---|
| `table` | the main columns, to four digits, fitted to the terminal; stderr names the rest |
| `tsv` | every column and digit, with text exactly as stored; lists are joined by commas |
| `csv` | the same, but text that a spreadsheet would run as a formula gets a leading `'` |
| `json` | a list of row objects; lists are arrays, infinity is `"inf"` and empty is `null` |
| `md` | every column, to four digits |
| `parquet`, `xlsx` | every column, in the file that `-o` names |

The suffix of `-o` chooses the format: `.tsv`, `.csv`, `.json` or `.md`, each also as `.gz`, or
`.parquet` or `.xlsx`. A name with `.txt` or no suffix gets TSV. `pips` and `sets` also write
[files for other tools](publishing.md), such as `.vcf` and `.bed`. Any other format's suffix is
refused. `-o` is checked before the work starts. It never replaces one of the
command's inputs, a registry, a file of an export or a read-only file, and a file that it does
replace keeps its permissions.

`registry --version` gives the version. `registry --install-completion` adds completion of commands
and options to bash, zsh, fish or PowerShell.

Shared options:
"""


def _table(command: Any, parameters: Iterable[Any]) -> Iterator[str]:
    yield from ("| Argument or option | Meaning |", "|---|---|")
    context = command.make_context(command.name, [], resilient_parsing=True)
    for parameter in parameters:
        name, meaning = (" ".join(part.split()) for part in parameter.get_help_record(context))
        yield "| `{}` | {} |".format(*(part.replace("|", r"\|") for part in (name, meaning)))


def reference() -> str:
    group: Any = typer.main.get_command(app)
    shared = {**SELECTION, **OUTPUT, **STORAGE}
    loci = group.commands["loci"]
    lines = [_OPENING, *_table(loci, (option for option in loci.params if option.name in shared))]
    for name, command in group.commands.items():
        names = {parameter.name for parameter in command.params}
        common = {**(SELECTION if names >= SELECTION.keys() else {}), **STORAGE}
        common |= OUTPUT if names >= OUTPUT.keys() else {}
        own = [one for one in command.params if one.name not in common and not one.hidden]
        example = command.epilog.partition("Example:")[2].strip()
        lines += ["", f"## {name}", "", command.help, "", f"    {example}", ""]
        lines += [*_table(command, own), ""] if own else []
        lines.append(f"Shared options: {', '.join(f'`--{option}`' for option in common)}.")
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
