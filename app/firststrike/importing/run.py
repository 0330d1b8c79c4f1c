"""The one way to import, behind the command, the page and the notebook.

Every event is checked and set aside on disk, and only then is any stored.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace

from firststrike.errors import Refusal
from firststrike.importing import again
from firststrike.importing.advice import Remark, warning
from firststrike.importing.checking import FileChecker
from firststrike.importing.destination import Destination
from firststrike.importing.options import Options
from firststrike.importing.preview import Preview, Refused
from firststrike.importing.reader import Reading
from firststrike.importing.sources.opening import Source
from firststrike.importing.study_files.bundle_file import is_bundle, read_bundle
from firststrike.model.settings.study import Settings
from firststrike.store.staging import Staging, open_staging

# A transaction rewrites most of the index of random ids, so it should be large. But live ingest waits for it.
_EVENTS_AT_ONCE, _CHARACTERS_AT_ONCE = 20_000, 16_000_000
# More would make an import's memory grow with its file.
_EVENTS_PREVIEWED, _CHARACTERS_PREVIEWED = 20_000, 64_000_000


class Watcher:
    """Is told how an import goes. This one ignores it."""

    def progress(self, title: str, total: int) -> AbstractContextManager[Callable[[int], None]]:
        """Gives a function that is called as that much more is done."""
        return nullcontext(lambda _: None)

    def refused(self, reading: Reading, refused: Refused) -> None:
        """Called for every one, while the preview keeps only a few."""

    def before_storing(self, preview: Preview) -> None:
        """Called once all is checked and nothing stands in the way. It may still raise."""


def run_import(
    given: Sequence[Source] | Reading,
    options: Options,
    into: Destination,
    watcher: Watcher,
    *,
    skip_bad: bool = False,
    dry_run: bool = False,
    recall: bool = True,
) -> Preview:
    """Stores nothing if the preview has an `obstacle`. Only a failure while storing is raised.

    With `recall`, an option that is not given is as it was when the study last had such a file.
    """
    preview = Preview(into.settings)
    with open_staging() as staging:
        try:
            _check(_readings(given, options, into, preview, recall=recall), into, preview, staging, watcher)
        except Refusal as refusal:
            preview.error = refusal
        if dry_run or preview.obstacle(skip_bad=skip_bad):
            return preview
        watcher.before_storing(preview)
        batches = staging.batches(most_events=_EVENTS_AT_ONCE, most_characters=_CHARACTERS_AT_ONCE)
        with watcher.progress("Storing", preview.new) as advance:
            into.store(preview, batches, advance)
    return preview


def _readings(
    given: Sequence[Source] | Reading, options: Options, into: Destination, preview: Preview, *, recall: bool
) -> Iterator[Reading]:
    if isinstance(given, Reading):
        yield given
    elif len(given) == 1 and is_bundle(given[0]):
        preview.bundle = read_bundle(given[0])
        preview.settings = preview.bundle.settings.changed(into.changes)
        yield preview.bundle.events
    else:
        options = replace(options, defined=into.settings.questionnaires)
        yield from again.open_recalling(given, options, into.earlier, recall=recall)


def _check(
    readings: Iterator[Reading], into: Destination, preview: Preview, staging: Staging, watcher: Watcher
) -> None:
    preview.readings.extend(readings)
    for reading in preview.readings:
        checker = FileChecker(reading, into, preview, staging)
        with watcher.progress("Checking", reading.size) as advance:
            for refused in checker.refusals(advance):
                watcher.refused(reading, refused)
        again.check_against_other_files(checker.file, preview.files, into.earlier)
        _settle_no_outcome(reading, into, preview)
        preview.files.append(checker.file)
    if preview.bundle:
        into.check_room_for_a_bundle(preview)
    first = next(staging.batches(most_events=_EVENTS_PREVIEWED, most_characters=_CHARACTERS_PREVIEWED), None)
    preview.first_events = [event.body for event in first.events.values()] if first else []


def _settle_no_outcome(reading: Reading, into: Destination, preview: Preview) -> None:
    """In an empty study, the first file whose format depends on that setting sets it, unless the user did."""
    needed = reading.no_outcome
    if needed in (None, preview.settings.no_outcome):
        return
    is_undecided = "no_outcome" not in into.changes and preview.settings.no_outcome == Settings().no_outcome
    meaning = f"an interaction with no outcome counts as {needed}ed"
    if into.is_empty and is_undecided and not any(file.reading.no_outcome for file in preview.files):
        preview.settings = preview.settings.changed({"no_outcome": needed})
        reading.say(Remark(f"To suit this format, the study is set so that {meaning}."))
    else:
        text = f"This format needs a study in which {meaning}, and this one is set otherwise."
        reading.say(warning(f"{text} Import it into a study of its own, or first strike will be wrong."))
