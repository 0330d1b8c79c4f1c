"""The arguments and options that several commands take."""

from collections.abc import Callable
from functools import wraps
from inspect import Parameter as Argument
from inspect import Signature, getdoc, signature
from textwrap import fill
from typing import Annotated, Any, Literal

import typer

from firststrike.analysis.query.query import PARAMETERS, Parameter, read_query
from firststrike.errors import BadInput, quoted
from firststrike.model.dimensions import dimension
from firststrike.model.events.fields import DIMENSIONS

Command = Callable[..., None]
_WHERE = Parameter("where", str, "Any dimension as FIELD=VALUE, such as metadata.language=de.", True)
_FILTERS = {"where": _WHERE, **PARAMETERS}

StudyName = Annotated[str, typer.Argument(metavar="STUDY", help="The study's slug.")]
Format = Annotated[Literal["table", "json", "csv"], typer.Option("--format")]
By = Annotated[
    list[str] | None,
    typer.Option(
        metavar="FIELD", help=f"Group by this; repeatable. One of {', '.join(DIMENSIONS)}, or metadata.KEY."
    ),
]
Factor = Annotated[str, typer.Option(metavar="FIELD", help="The dimension whose values are compared.")]
Slices = Annotated[
    list[str] | None,
    typer.Option("--by", metavar="FIELD", help="Compare within each slice of this dimension."),
]
Baseline = Annotated[
    str | None,
    typer.Option(help="The value to compare against; by default, the design's first, or the first seen."),
]
Mappings = Annotated[
    list[str] | None,
    typer.Option(
        "--map", metavar="COLUMN=FIELD", help="Or =metadata, or =ignore. Dots in COLUMN reach into JSON."
    ),
]
Dates = Annotated[Literal["day-first", "month-first"] | None, typer.Option(help="How to read 03/04/2026.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Check and explain, but store nothing.")]
Encoding = Annotated[str | None, typer.Option(metavar="NAME", help="Such as utf-8 or windows-1252.")]
HeaderRow = Annotated[int | None, typer.Option(metavar="N", help="The row with the headings, from 1.")]
ListSeparator = Annotated[
    str | None, typer.Option(metavar="TEXT", help="Between the ids in a cell, or none.")
]
NoneWords = Annotated[
    list[str] | None, typer.Option(metavar="WORD", help="As a candidate or an oracle, it means [].")
]
Sheet = Annotated[str | None, typer.Option(help="The workbook's sheet.")]


def _flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def filters_help() -> str:
    """The one list of the options that `takes_a_query` gives."""
    # Typer rewraps a paragraph unless it begins with this mark.
    lines = ["\b", "Filters, for the commands that read results (* may be repeated):"]
    for name, parameter in _FILTERS.items():
        usage = _flag(name) + ("" if parameter.type is bool else " VALUE") + " *" * parameter.is_repeatable
        lines.append(fill(f"  {usage:27}{parameter.meaning}", 76, subsequent_indent=" " * 29))
    return "\n".join(lines)


def takes_a_query(*, but: str | None = None) -> Callable[[Command], Command]:
    """Gives a command an unlisted option for each filter, and hands them to it as its argument `query`."""
    names = [name for name in _FILTERS if name != but]

    def add_options(command: Command) -> Command:
        @wraps(command)
        def run(**given: Any) -> None:
            pairs: list[tuple[str, object]] = []
            for name in names:
                chosen = given.pop(f"query_{name}")
                values = ["true"] if chosen is True else chosen or []
                pairs += [_filter(value) if name == "where" else (name, value) for value in values]
            command(query=read_query(pairs), **given)

        # Typer reads a command's options from its signature.
        declared = [each for each in signature(command).parameters.values() if each.name != "query"]
        arguments = [*declared, *map(_unlisted_option, names)]
        run.__signature__ = Signature(arguments)  # type: ignore[attr-defined]
        run.__annotations__ = {argument.name: argument.annotation for argument in arguments}
        exception = f", except {but}" if but else ""
        run.__doc__ = f"{getdoc(command)}\n\nIt also takes the filters in `firststrike --help`{exception}."
        return run

    return add_options


def _unlisted_option(name: str) -> Argument:
    kind = bool if _FILTERS[name].type is bool else list[str]
    annotation = Annotated[kind | None, typer.Option(_flag(name), hidden=True)]  # type: ignore[valid-type]
    return Argument(f"query_{name}", Argument.KEYWORD_ONLY, default=None, annotation=annotation)


def _filter(text: str) -> tuple[str, object]:
    name, _, value = text.partition("=")
    if not value:
        message = (
            f"--where takes FIELD=VALUE, not {quoted(text)}. For the events that lack a value, use --without."
        )
        raise BadInput("bad_option", message)
    return dimension(name).name, value


def assignments(given: list[str] | None, option: str) -> dict[str, str]:
    """The NAME=VALUE pairs of a repeatable option."""
    for text in given or ():
        if "=" not in text:
            raise BadInput("bad_option", f"{option} takes NAME=VALUE, not {quoted(text)}.")
    # A column's heading may itself hold an equals sign, and so may a setting's value.
    split = str.rpartition if option == "--map" else str.partition
    return {name: value for name, _, value in (split(text, "=") for text in given or ())}
