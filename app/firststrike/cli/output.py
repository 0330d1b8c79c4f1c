"""Results go to standard output; progress and messages to standard error."""

import json
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from firststrike.reports.document.text_table import TextTable, for_a_terminal


def say(message: str) -> None:
    """A message for the person at the terminal."""
    print(printable(message), file=sys.stderr)


def printable(text: str) -> str:
    """Users' text must not steer the terminal."""
    return "".join(char if char.isprintable() or char == "\n" else "\ufffd" for char in text)


def write_out(chunks: Iterable[bytes]) -> None:
    """Bytes as they are, whatever the terminal's encoding."""
    sys.stdout.flush()
    for chunk in chunks:
        sys.stdout.buffer.write(chunk)
    sys.stdout.buffer.flush()


def print_json(value: Any) -> None:
    """Indented, in UTF-8."""
    write_out([json.dumps(value, ensure_ascii=False, indent=2).encode(), b"\n"])


def print_table(
    title: str, headings: Sequence[str], rows: Iterable[Sequence[str]], *, text_columns: int = 1
) -> None:
    """The columns after the first `text_columns` hold figures, and are set right."""
    print_tables([TextTable("", title, headings, list(rows), text_columns)])


def print_tables(tables: Iterable[TextTable]) -> None:
    """As wide as the terminal."""
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else 200
    for table in tables:
        print(for_a_terminal(table, width=width), end="")


def print_lines(lines: Iterable[object], *, bullet: str = "") -> None:
    """Sentences or notes, which may hold users' text."""
    for line in lines:
        print(printable(f"{bullet}{line}"))


@contextmanager
def progress(title: str, total: int) -> Iterator[Callable[[int], None]]:
    """Gives a function that advances the bar. There is a bar only on a terminal."""
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    hidden = not sys.stderr.isatty()
    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False, disable=hidden) as bar:
        task = bar.add_task(escape(printable(title)), total=total or None)
        yield lambda count: bar.advance(task, count)
