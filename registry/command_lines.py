"""The parameters and commands of a message, as they are typed in a shell.

The CLI spells its messages so, and a report gives the command that repeats it.
"""

import re
import shlex
from collections.abc import Iterator, Mapping
from typing import Any

from registry.phrases import Mention

_RENAMED = {
    "analyses": "analysis",
    "as_": "as",
    "columns": "column",
    "from_format": "from",
    "tables": "table",
}
# `copy` names both of its registries, and the demo must not be sent to a real one.
_WITHOUT_DB = ("copy", "demo")
# As labels, these take their several values as one word. As filters, they are repeated.
_JOINED_BY_COMMAS = ("ancestry", "includes")
_LABELLING = (None, "import_results", "relabel")


_SERVER = re.compile(r"://|:.*@|\b(password|host)\s*=")


def in_shell(mention: Mention, db: str | None = None) -> str:
    """A command names the registry that `db` did, so that it can be pasted as it stands."""
    options = dict(mention.options)
    if db and mention.command and mention.command not in _WITHOUT_DB:
        # A server's URL may hold a password or a token.
        options.setdefault("db", "URL" if _SERVER.search(db) else db)
    flags = [
        word for name, value in options.items() for word in _option(mention.command, name, value)
    ]
    if not mention.command:
        return shlex.join(flags)
    arguments = [str(word) for given in mention.arguments for word in _several(given)]
    if any(word.startswith("-") for word in arguments):
        words = [*flags, "--", *arguments]
    else:
        words = [*arguments, *flags]
    name = mention.command.removesuffix("_results").replace("_", "-")
    return f"`{shlex.join(['registry', name, *words])}`"


def _option(command: str | None, name: str, value: Any) -> Iterator[str]:
    flag = f"--{_RENAMED.get(name, name).replace('_', '-')}"
    if isinstance(value, Mapping):
        value = [f"{key}={_joined(given)}" for key, given in value.items()]
    elif name in _JOINED_BY_COMMAS and command in _LABELLING and isinstance(value, list):
        value = _joined(value)
    if value is None or value is True:
        yield flag
    elif value is not False:
        for given in _several(value):
            yield from (flag, str(given))


def _several(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _joined(value: Any) -> str:
    return ",".join(map(str, _several(value)))
