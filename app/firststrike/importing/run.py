"""The one way to import, behind the command, the page and the notebook.

Every event is checked and set aside on disk, and only then is any stored.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace

from pyroaring import BitMap

from firststrike.errors import BadInput, NotFound, Refusal
from firststrike.importing import corrections
from firststrike.importing.again import Recognizer
from firststrike.importing.catalog import open_files
from firststrike.importing.checking import FileChecker
from firststrike.importing.destination import Destination
from firststrike.importing.options import Options
from firststrike.importing.preview import Preview, Refused
from firststrike.importing.reader import Reading
from firststrike.importing.sources.opening import Source
from firststrike.importing.study_files.bundle_file import is_bundle, read_bundle
from firststrike.model.events.batch import Batch
from firststrike.store.staging import Staging, open_staging

# A transaction rewrites most of the index of random ids, so it should be large. But live ingest waits for it.
_EVENTS_AT_ONCE, _CHARACTERS_AT_ONCE = 20_000, 16_000_000
# More would make an import's memory grow with its file.
_CHARACTERS_PREVIEWED = 64_000_000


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
) -> Preview:
    """Stores nothing if the preview has an `obstacle`. Only a failure while storing is raised."""
    preview = Preview(into.settings)
    with open_staging(after=into.revision) as staging:
        try:
            preview.readings.extend(_readings(given, options, into, preview))
            _check(options, into, preview, staging, watcher)
        except Refusal as refusal:
            preview.error = refusal
        if dry_run or preview.obstacle(skip_bad=skip_bad):
            return preview
        watcher.before_storing(preview)
        with watcher.progress("Storing", preview.new) as advance:
            into.store(preview, _batches(preview, staging, _CHARACTERS_AT_ONCE), advance)
    return preview


def _readings(
    given: Sequence[Source] | Reading, options: Options, into: Destination, preview: Preview
) -> Iterable[Reading]:
    if isinstance(given, Reading):
        return [given]
    if len(given) > 1 or not is_bundle(given[0]):
        known = into.names() if options.questionnaire else {}
        return open_files(given, replace(options, defined=into.settings.questionnaires, known=known))
    if options.replace:
        raise BadInput(
            "bad_option", "A bundle is a whole study, and replaces no import. Give it a new study."
        )
    preview.bundle = read_bundle(given[0])
    preview.settings = preview.bundle.settings.changed(into.changes)
    return [preview.bundle.events]


def _check(options: Options, into: Destination, preview: Preview, staging: Staging, watcher: Watcher) -> None:
    if unknown := set(options.replace) - {file.number for file in into.earlier}:
        raise NotFound("no_such_import", f"This study has no import number {min(unknown)}.")
    checkers = [FileChecker(reading, into, preview, staging) for reading in preview.readings]
    for checker in checkers:
        with watcher.progress("Checking", checker.file.reading.size) as advance:
            for refused in checker.refusals(advance):
                watcher.refused(checker.file.reading, refused)
    preview.files += (checker.file for checker in checkers)
    # A study's first file has nothing to be recognized among.
    all_are_new = not into.revision and len(checkers) == 1
    doubts = [] if all_are_new else Recognizer(preview, into, staging, options.replace).run()
    for checker in checkers:
        checker.count()
    if preview.bundle:
        into.check_room_for_a_bundle(preview)
    if doubts:
        preview.files.clear()
        succeeded = BitMap(preview.replacement.predecessors.values())
        corrected = {file.number for file in into.earlier if file.events & succeeded}
        raise corrections.question(doubts, corrected.intersection(options.replace))
    first = next(_batches(preview, staging, _CHARACTERS_PREVIEWED), Batch([]))
    preview.first_events = [event.body for event in first.events.values()]


def _batches(preview: Preview, staging: Staging, most_characters: int) -> Iterator[Batch]:
    """The events that are to be stored. A batch's `sent` has their places."""
    places: list[int] = []
    batch, size = Batch(places), 0
    for file in preview.files:
        for place, (event, warnings, _) in staging.read(file.places):
            if warnings and place not in file.reordered:
                batch.warnings[len(places)] = warnings
            batch.events[len(places)] = file.as_stored(event)
            places.append(place)
            size += len(event.body)
            if len(places) == _EVENTS_AT_ONCE or size >= most_characters:
                yield batch
                places = []
                batch, size = Batch(places), 0
    if places:
        yield batch
