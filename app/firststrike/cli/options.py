"""The arguments and options that several commands take."""

from collections.abc import Callable
from enum import StrEnum
from functools import wraps
from inspect import Parameter as Argument
from inspect import Signature, signature
from typing import Annotated, Any, Literal

import typer

from firststrike.errors import BadInput, quoted
from firststrike.evaluation.query import PARAMETERS, Parameter, read_query
from firststrike.events.dimensions import dimension
from firststrike.events.fields import DIMENSIONS

Command = Callable[..., None]


class Format(StrEnum):
    """How a result is printed."""

    table = "table"
    json = "json"
    csv = "csv"


StudyName = Annotated[str, typer.Argument(metavar="STUDY", help="The study's slug.")]
FormatOption = Annotated[Format, typer.Option("--format")]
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
_Where = Annotated[
    list[str] | None,
    typer.Option(
        "--where",
        metavar="FIELD=VALUE",
        help="Only this value of any dimension, such as metadata.language=de; repeatable.",
    ),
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


def takes_a_query(*, but: str | None = None) -> Callable[[Command], Command]:
    """Gives a command an option for each filter and override, and hands them to it as its argument `query`."""
    parameters = {f"query_{name}": parameter for name, parameter in PARAMETERS.items() if name != but}

    def add_options(command: Command) -> Command:
        @wraps(command)
        def run(**given: Any) -> None:
            pairs = [_filter(text) for text in given.pop("query_where") or ()]
            for key, parameter in parameters.items():
                chosen = given.pop(key)
                values = chosen if isinstance(chosen, list) else [chosen]
                pairs += [(parameter.name, value) for value in values if value is not None]
            command(query=read_query(pairs), **given)

        # Typer reads a command's options from its signature.
        own = [argument for argument in signature(command).parameters.values() if argument.name != "query"]
        where = Argument("query_where", Argument.KEYWORD_ONLY, default=None, annotation=_Where)
        arguments = [*own, where, *(_option(key, parameter) for key, parameter in parameters.items())]
        run.__signature__ = Signature(arguments)  # type: ignore[attr-defined]
        run.__annotations__ = {argument.name: argument.annotation for argument in arguments}
        return run

    return add_options


def _filter(text: str) -> tuple[str, object]:
    name, _, value = text.partition("=")
    if not value:
        message = (
            f"--where takes FIELD=VALUE, not {quoted(text)}. For the events that lack a value, use --without."
        )
        raise BadInput("bad_option", message)
    return dimension(name).name, value


def _option(key: str, parameter: Parameter) -> Argument:
    flag = f"--{parameter.name.replace('_', '-')}"
    annotation: Any
    if parameter.type is bool:
        annotation = Annotated[bool | None, typer.Option(flag, help=parameter.meaning)]
    elif parameter.is_repeatable:
        meaning = f"{parameter.meaning.removesuffix('.')}; repeatable."
        annotation = Annotated[list[str] | None, typer.Option(flag, metavar="VALUE", help=meaning)]
    else:
        annotation = Annotated[str | None, typer.Option(flag, metavar="VALUE", help=parameter.meaning)]
    return Argument(key, Argument.KEYWORD_ONLY, default=None, annotation=annotation)


def assignments(given: list[str] | None, option: str) -> dict[str, str]:
    """The NAME=VALUE pairs of a repeatable option."""
    for text in given or ():
        if "=" not in text:
            raise BadInput("bad_option", f"{option} takes NAME=VALUE, not {quoted(text)}.")
    # A column's heading may itself hold an equals sign, and so may a setting's value.
    split = str.rpartition if option == "--map" else str.partition
    return {name: value for name, _, value in (split(text, "=") for text in given or ())}
