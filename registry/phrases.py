"""Parameters and commands inside a message, which each interface spells in its own way.

    f"Add {option('model', 'single')}."

reads "Add --model single." in a terminal and "Add `model='single'`." in Python.
"""

import json
import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

# Unicode keeps these two for a program's own use, so no real text holds them.
_START, _END = "\ufdd0", "\ufdd1"
_MENTION = re.compile(f"{_START}(\\[[ -~]*\\]){_END}")


@dataclass(frozen=True)
class Mention:
    """A parameter alone, or a command with its arguments. Names are those of the services."""

    command: str | None
    arguments: list[Any]
    options: dict[str, Any]  # None where a parameter is only named


Spelling = Callable[[Mention], str]


def option(name: str, value: Any = None) -> str:
    """A parameter, with the value to give it if that is known. A switch has the value True."""
    return _marked(None, (), {name: value})


def command(name: str, /, *arguments: Any, **options: Any) -> str:
    """A command to run, such as `command("history", "eur")`. Options of None are left out."""
    return _marked(name, arguments, {k: v for k, v in options.items() if v is not None})


def spelled(message: str, spelling: Spelling) -> str:
    return _MENTION.sub(lambda found: spelling(Mention(*json.loads(found[1]))), message)


def parameters_in(message: str) -> tuple[str, ...]:
    mentions = (Mention(*json.loads(text)) for text in _MENTION.findall(message))
    return tuple(dict.fromkeys(name for one in mentions if not one.command for name in one.options))


def in_python(mention: Mention) -> str:
    options = dict(mention.options)
    # A method is not given a registry: it is called on one.
    owner = f"Registry({options.pop('db')!r})." if mention.command and "db" in options else ""
    words = [
        *map(repr, mention.arguments),
        *(name if value is None else f"{name}={value!r}" for name, value in options.items()),
    ]
    return f"`{owner}{mention.command}({', '.join(words)})`" if mention.command else f"`{words[0]}`"


def _marked(*mention: Any) -> str:
    return f"{_START}{json.dumps(mention, default=os.fspath)}{_END}"
