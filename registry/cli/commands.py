"""How a function becomes a command: shared options, an example, and its rows on stdout."""

import inspect
import re
import shutil
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer
from typer.core import TyperGroup

from registry.cli.console import reporting
from registry.cli.options import OUTPUT, SELECTION, STORAGE, Format
from registry.errors import without_passwords

if TYPE_CHECKING:
    import pyarrow as pa


# The modules of this package that hold commands, and their headings in the help, in order.
SECTIONS = {
    "importing": "Storing",
    "comparing": "Listing and comparing",
    "reports": "Reports",
    "surveys": "Across the registry",
    "posteriors": "Configurations and priors",
    "stewardship": "Looking after a registry",
}


class _Commands(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for section, names in _NAMES.items():
            with formatter.section(SECTIONS[section]):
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

Handler = Callable[..., Any]
_NAMES: dict[str, list[str]] = {section: [] for section in SECTIONS}
_PIPED_WIDTH = 100


@dataclass
class Call:
    """The shared options of one invocation."""

    db: str | None = None
    format: Format | None = None
    output: Path | None = None
    selection: dict[str, Any] = field(default_factory=dict)
    brief: Sequence[str] = ()  # the columns of a terminal table, the most needed first

    def ask(self, service: Handler, *args: Any, **kwargs: Any) -> "pa.Table":
        from registry.queries.asking import ask

        return ask(self.db, service, *args, **kwargs, **self.selection)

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
    """The handler takes a `Call` and then its own options, and returns a table or None.

    `selection` adds the filters of every query; `rows` adds --format and -o.
    """

    def register(handler: Handler) -> Handler:
        shared = {**(SELECTION if selection else {}), **(OUTPUT if rows else {}), **STORAGE}
        for own_option in inspect.signature(handler).parameters:
            shared.pop(own_option, None)

        def run(**given: Any) -> None:
            common = {option: given.pop(option) for option in shared}
            filters = {option: common.pop(option) for option in SELECTION if selection}
            call = Call(**common, selection=filters, brief=brief.split())
            call.format_name()
            _keep_pandas_out()
            with reporting(after_refusal):
                table = handler(call, **given)
            if table is not None:
                with reporting():
                    call.show(table)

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
        _NAMES[handler.__module__.rpartition(".")[2]].append(name or handler.__name__)
        return handler

    return register


class _NoPandas:
    @staticmethod
    def find_spec(name: str, *_: Any) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name)


def _keep_pandas_out() -> None:
    """PyArrow imports pandas, which takes half a second, just to see whether a value is a Series.
    It looks only once, so let that one look fail."""
    import pyarrow as pa

    sys.meta_path.insert(0, _NoPandas)
    pa.array([0])
    sys.meta_path.remove(_NoPandas)
