"""How a function becomes a command: shared options, an example, and its rows on stdout."""

import inspect
import os
import re
import shutil
import sys
import textwrap
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer
from typer.core import TyperGroup

from registry.cli.console import Console
from registry.cli.options import OUTPUT, SELECTION, STORAGE, Annotations, format_option
from registry.errors import some_of, without_passwords
from registry.inputs import check_input
from registry.model.choices import TableFormat
from registry.version import software_version

if TYPE_CHECKING:
    import pyarrow as pa

    from registry.output.tables import FileFormat
    from registry.services.answers import Answer, Selection


# The modules of this package that hold commands, and their headings in the help, in order.
SECTIONS = {
    "importing": "Storing",
    "listing": "Listing",
    "sql": "Listing",
    "comparing": "Comparing",
    "shifts": "Comparing",
    "annotations": "Annotations",
    "reports": "Reports",
    "demo": "Reports",
    "publishing": "Reports",
    "surveys": "Across the registry",
    "posteriors": "Configurations and priors",
    "combining": "Combining and calibrating",
    "stewardship": "Looking after a registry",
}


class _Commands(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for heading in dict.fromkeys(SECTIONS.values()):
            names = [name for name, section in _HEADINGS.items() if section == heading]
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
    rich_markup_mode=None,
    # A traceback's locals could hold a password.
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


def _print_version(asked: bool) -> None:
    if asked:
        typer.echo(f"registry {software_version()}")
        raise typer.Exit


@app.callback()
def _main(
    version: Annotated[
        bool,
        typer.Option("--version", help="Show the version.", callback=_print_version, is_eager=True),
    ] = False,
) -> None:
    pass


_Rows = TypeVar("_Rows")
Handler = Callable[..., Any]
_HEADINGS: dict[str, str] = {}
_PIPED_WIDTH = 100
_MOST_NAMED_COLUMNS = 3


@dataclass
class Call:
    """The shared options of one invocation."""

    console: Console
    db: str | None = None
    format: TableFormat | None = None
    output: Path | None = None
    filters: dict[str, Any] = field(default_factory=dict)
    brief: Sequence[str] = ()  # the columns of a terminal table, as `cli.layouts` reads them
    # `output` and `format` where they name another tool's file, which the service then writes.
    for_tool: dict[str, Any] = field(default_factory=dict)

    @property
    def selection(self) -> "Selection":
        from registry.services.answers import Selection

        return Selection(self.db, **self.filters)

    def show_annotations(self, specs: Sequence[str]) -> None:
        """Put their columns in the terminal table."""
        names = [name for spec in specs for name in (spec, re.split("[=<>]", spec)[0])]
        columns = [
            f"{name}{end}"
            for name in names
            for end in ("", "_mean", "_unknown?", "_gene?", "_by_value?")
        ]
        bar = [*self.brief, "|"].index("|")
        self.brief = [*self.brief[:bar], *columns, *self.brief[bar:]]

    def rows(self, answer: "Answer[_Rows]") -> _Rows:
        """An answer's rows, once its notes are on stderr."""
        for note in answer.notes:
            self.console.say(f"Warning: {note.spelled(self.console.spell)}")
        return answer.rows

    def show(self, table: "pa.Table") -> None:
        from registry.cli.layouts import layout_of
        from registry.output.files import replacing
        from registry.output.tables import write_table

        width = shutil.get_terminal_size((_PIPED_WIDTH, 0)).columns
        layout = layout_of(self.brief, table.column_names)
        self.console.clear()
        sys.stdout.flush()
        with replacing(self.output) if self.output else nullcontext(sys.stdout.buffer) as stream:
            left_out = write_table(table, stream, self._file_format(), width, layout)
            stream.flush()
        if left_out:
            self.console.say(textwrap.fill(_not_shown(left_out), width, break_on_hyphens=False))

    def pass_on_tool_file(self) -> None:
        from registry.output.tool_files import tool_file

        if file := tool_file(self.output, self.format):
            self.for_tool = {"output": file.path, "format": self.format}
            self.output, self.format, self.brief = None, None, ()

    def format_name(self) -> TableFormat:
        return self._file_format().name

    def _file_format(self) -> "FileFormat":
        from registry.output.tables import BINARY_FORMATS, FileFormat, format_for

        if self.output:
            return format_for(self.output, self.format)
        if self.format in BINARY_FORMATS:
            raise typer.BadParameter(
                f"{self.format} needs a file: add -o FILE.", param_hint="--format"
            )
        return FileFormat(self.format or "table")

    @contextmanager
    def guarding_output(self, arguments: Mapping[str, Any]) -> Iterator[None]:
        """Rows that could not be written, or would destroy a file, are refused before the work."""
        from registry.output.files import planned_output

        with planned_output(self.output) if self.output else nullcontext():
            self._file_format()
            for given in (*arguments.values(), *self.filters.values()):
                for value in given if isinstance(given, list) else [given]:
                    if isinstance(value, Path):
                        check_input(value)
            if database := self.db or os.environ.get("REGISTRY_DB"):
                check_input(Path(database))
            yield


def _not_shown(columns: list[str]) -> str:
    return f"Not shown: {some_of(columns, _MOST_NAMED_COLUMNS)}. --format tsv gives every column."


def command(
    example: str,
    *,
    name: str | None = None,
    brief: str = "",
    selection: bool = False,
    annotated: bool = False,
    rows: bool = True,
    tool_formats: Any = None,
    after_refusal: str = "",
) -> Callable[[Handler], Handler]:
    """The handler takes a `Call` and then its own options, and returns an `Answer` or None.

    `brief` gives the columns of its terminal table, as `cli.layouts` describes.
    `selection` adds every query's filters, `annotated` --annotation, and `rows` --format and -o.
    `tool_formats` is a `Literal` of further formats, for which the handler passes on `for_tool`.
    """

    def register(handler: Handler) -> Handler:
        selecting = {**({"annotation": Annotations} if annotated else {}), **SELECTION}
        shared = {**(selecting if selection else {}), **(OUTPUT if rows else {}), **STORAGE}
        if tool_formats:
            shared["format"] = format_option(tool_formats)
        for own_option in inspect.signature(handler).parameters:
            shared.pop(own_option, None)

        def run(**given: Any) -> None:
            common = {option: given.pop(option) for option in shared}
            filters = {option: common.pop(option) for option in selecting if selection}
            call = Call(Console(common.get("db")), **common, filters=filters, brief=brief.split())
            call.show_annotations(filters.get("annotation") or [])
            with call.console.reporting(after_refusal):
                if tool_formats:
                    call.pass_on_tool_file()
                with call.guarding_output(given):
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
        _HEADINGS[name or handler.__name__] = SECTIONS[handler.__module__.rpartition(".")[2]]
        return handler

    return register
