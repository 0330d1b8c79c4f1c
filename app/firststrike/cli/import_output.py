"""Tells the person at the terminal how an import goes, and keeps its refused rows in files."""

import shutil
import tempfile
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from itertools import chain, count
from pathlib import Path
from typing import Any, Self

from firststrike.cli.output import progress, say
from firststrike.importing.preview import Preview, Refused
from firststrike.importing.reader import Reading
from firststrike.importing.refused import RefusedRows
from firststrike.importing.run import Watcher


class PrintedImport(Watcher):
    """Use it in a `with`, which says what is left to do if storing is cut short."""

    def __init__(self, study: str) -> None:
        self._study, self._files = study, ExitStack()
        self._refused: dict[Reading, RefusedRows] = {}
        self._storing: Preview | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: Any, *_: Any) -> None:
        self._files.close()
        if not (failure and (preview := self._storing)):
            return
        if preview.replacement.given_up:
            say("The import stopped. A replace is all or nothing.")
        else:
            undo = f" Or take it back: {self._undo(preview)}" if preview.number else ""
            say(
                f"The import stopped with at least {preview.stored or 0:,} of {preview.new:,} events stored. "
                f"Run the same command again to store the rest; until then they count in no figure.{undo}"
            )

    def progress(self, title: str, total: int) -> AbstractContextManager[Callable[[int], None]]:
        """See `Watcher`."""
        return progress(title, total)

    def refused(self, reading: Reading, refused: Refused) -> None:
        """They wait in a temporary file, and are kept only if the other rows are stored."""
        if reading not in self._refused:
            held = self._files.enter_context(tempfile.TemporaryFile("w+", encoding="utf-8", newline=""))  # noqa: SIM115
            self._refused[reading] = RefusedRows(reading, held)
        self._refused[reading].write(refused)

    def before_storing(self, preview: Preview) -> None:
        """See `Watcher`."""
        _explain(preview)
        _show_the_headline(preview)
        for reading, rows in self._refused.items():
            preview.refused_files.append(_keep(reading, rows))
            say(f"The refused are in {preview.refused_files[-1]}.")
        self._storing = preview

    def finish(self, preview: Preview, *, skip_bad: bool) -> None:
        """Says how it ended. Raises what kept it from being stored."""
        if preview.stored is None:
            _explain(preview)
        if obstacle := preview.obstacle(skip_bad=skip_bad):
            _account(preview, stored="good")
            raise obstacle
        if preview.stored is None:
            _show_the_headline(preview)
        stored, done = (
            (preview.new, "would be stored") if preview.stored is None else (preview.stored, "stored")
        )
        if left_out := preview.new - stored:
            say(f"{left_out:,} were left out: erased, or stored by another process meanwhile.")
        _account(preview, stored=done)
        print(
            f"{self._study}: {stored:,} {done}, {preview.duplicates:,} already there, {preview.refused:,} refused."
        )
        if preview.number and not preview.replacement.given_up:
            say(f"To take it back: {self._undo(preview)}")

    def _undo(self, preview: Preview) -> str:
        return f"firststrike undo-import {self._study} {preview.number}"


def _explain(preview: Preview) -> None:
    for reading in preview.readings:
        say(f"{reading.name}: {reading.description}.")
        for column in reading.columns:
            if column.heading != column.field:
                say(f"  {column.heading} → {column.target} ({column.how})")
        for remark in reading.remarks:
            say(f"  {'Warning: ' if remark.is_warning else ''}{remark.in_words()}")
    for refused in preview.examples:
        say(f"{refused.sent.place}: {refused.explanation}")
    for message, times in preview.warnings.items():
        say(f"Warning ({times:,} ×): {message}")


def _show_the_headline(preview: Preview) -> None:
    if headline := preview.headline():
        say(f"New: {headline.basis}.")
        for label, value in headline.figures.items():
            say(f"  {label}: {value}")


def _account(preview: Preview, *, stored: str) -> None:
    for file in preview.files:
        say(f"{file.reading.name} has {file.in_words(stored=stored)}.")


def _keep(reading: Reading, rows: RefusedRows) -> Path:
    """In the working folder, and never over a file that someone may have been mending."""
    stem = Path(reading.name).name.split(".")[0] or "import"
    names = chain([stem], (f"{stem}-{number}" for number in count(2)))
    paths = (Path(name + rows.suffix) for name in names)
    path = next(path for path in paths if not path.exists())
    rows.file.seek(0)
    path.touch(0o600)
    with path.open("w", encoding="utf-8", newline="") as file:
        shutil.copyfileobj(rows.file, file)
    return path
