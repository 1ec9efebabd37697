"""How a function becomes a command: shared options, an example, and its rows on stdout."""

import inspect
import re
import shutil
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import typer
from typer.core import TyperGroup

from registry.cli.console import Console
from registry.cli.options import OUTPUT, SELECTION, STORAGE, Format
from registry.errors import without_passwords

if TYPE_CHECKING:
    import pyarrow as pa

    from registry.services.answers import Answer, Selection


# The modules of this package that hold commands, and their headings in the help, in order.
SECTIONS = {
    "importing": "Storing",
    "listing": "Listing",
    "sql": "Listing",
    "comparing": "Comparing",
    "shifts": "Comparing",
    "reports": "Reports",
    "surveys": "Across the registry",
    "posteriors": "Configurations and priors",
    "stewardship": "Looking after a registry",
}


class _Commands(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for heading, names in _NAMES.items():
            with formatter.section(heading):
                formatter.write_dl([(n, self.commands[n].short_help) for n in names])

    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except typer.TyperException as error:
            # A usage error repeats the words that it did not expect.
            error.message = without_passwords(error.message)
            raise


app = typer.Typer(
    cls=_Commands,
    help="Store, query and compare fine-mapping results.",
    epilog="Example: registry demo",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    # A traceback's locals could hold a password.
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)

_Rows = TypeVar("_Rows")
Handler = Callable[..., Any]
_NAMES: dict[str, list[str]] = {heading: [] for heading in SECTIONS.values()}
_PIPED_WIDTH = 100


@dataclass
class Call:
    """The shared options of one invocation."""

    console: Console
    db: str | None = None
    format: Format | None = None
    output: Path | None = None
    filters: dict[str, Any] = field(default_factory=dict)
    brief: Sequence[str] = ()  # the columns of a terminal table, the most needed first

    @property
    def selection(self) -> "Selection":
        from registry.services.answers import Selection

        return Selection(self.db, **self.filters)

    def rows(self, answer: "Answer[_Rows]") -> _Rows:
        """An answer's rows, once its notes are on stderr."""
        for note in answer.notes:
            self.console.say(f"Warning: {note.spelled(self.console.spell)}")
        return answer.rows

    def show(self, table: "pa.Table") -> None:
        from registry.output.files import replacing, write_table

        width = shutil.get_terminal_size((_PIPED_WIDTH, 0)).columns
        if self.output:
            with replacing(self.output) as stream:
                write_table(table, stream, self.format_name(), width, self.brief)
        else:
            sys.stdout.flush()
            write_table(table, sys.stdout.buffer, self.format_name(), width, self.brief)
            sys.stdout.buffer.flush()

    def format_name(self) -> str:
        suffix = self.output.suffix.lower().lstrip(".") if self.output else "table"
        chosen = self.format or Format.__members__.get(suffix, Format.tsv)
        if chosen in (Format.parquet, Format.xlsx) and not self.output:
            raise typer.BadParameter(f"{chosen} needs a file: add -o FILE.", param_hint="--format")
        return str(chosen)


def command(
    example: str,
    *,
    name: str | None = None,
    brief: str = "",
    selection: bool = False,
    rows: bool = True,
    after_refusal: str = "",
) -> Callable[[Handler], Handler]:
    """The handler takes a `Call` and then its own options, and returns an `Answer` or None.

    `selection` adds the filters of every query; `rows` adds --format and -o.
    """

    def register(handler: Handler) -> Handler:
        shared = {**(SELECTION if selection else {}), **(OUTPUT if rows else {}), **STORAGE}
        for own_option in inspect.signature(handler).parameters:
            shared.pop(own_option, None)

        def run(**given: Any) -> None:
            common = {option: given.pop(option) for option in shared}
            filters = {option: common.pop(option) for option in SELECTION if selection}
            call = Call(Console(common.get("db")), **common, filters=filters, brief=brief.split())
            call.format_name()
            with call.console.reporting(after_refusal):
                answer = handler(call, **given)
            if answer is not None:
                with call.console.reporting():
                    call.show(call.rows(answer))

        own = list(inspect.signature(handler).parameters.values())[1:]
        added = [
            inspect.Parameter(option, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=kind)
            for option, kind in shared.items()
        ]
        vars(run)["__signature__"] = inspect.Signature([*own, *added])
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in (*own, *added)}
        epilog = f"\b\nExample:\n  {example}"
        text = inspect.getdoc(handler) or ""
        summary = re.split(r"(?<=\.)\s", text)[0]
        app.command(name or handler.__name__, help=text, short_help=summary, epilog=epilog)(run)
        _NAMES[SECTIONS[handler.__module__.rpartition(".")[2]]].append(name or handler.__name__)
        return handler

    return register
