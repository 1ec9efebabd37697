"""The parameters and commands of a message, as they are typed in a shell."""

import shlex
from collections.abc import Iterator, Mapping
from typing import Any

from registry.phrases import Mention

_RENAMED = {
    "analyses": "analysis",
    "as_": "as",
    "columns": "column",
    "from_format": "from",
    "import_results": "import",
}
# These take their several values as one word. Other options are repeated.
_JOINED_BY_COMMAS = ("ancestry", "includes")


def in_shell(mention: Mention, db: str | None) -> str:
    """A command names the registry that `db` did, so that it can be pasted as it stands."""
    words = [word for name, value in mention.options.items() for word in _option(name, value)]
    if not mention.command:
        return shlex.join(words)
    if db and "db" not in mention.options and mention.command != "copy":
        words += ["--db", db]
    name = _RENAMED.get(mention.command, mention.command)
    return f"`{shlex.join(['registry', name, *map(str, mention.arguments), *words])}`"


def _option(name: str, value: Any) -> Iterator[str]:
    flag = f"--{_RENAMED.get(name, name).replace('_', '-')}"
    if isinstance(value, Mapping):
        value = [f"{key}={own}" for key, own in value.items()]
    elif isinstance(value, list) and name in _JOINED_BY_COMMAS:
        value = ",".join(value)
    if value is None or value is True:
        yield flag
    elif value is not False:
        for one in value if isinstance(value, list) else [value]:
            yield from (flag, str(one))
