"""Every format that can be imported."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from firststrike.errors import BadInput, quoted
from firststrike.importing.advice import Answer
from firststrike.importing.amendments import amended
from firststrike.importing.options import Options
from firststrike.importing.reader import Reader, Reading
from firststrike.importing.refused import carried_options
from firststrike.importing.sources import json_file, table_file
from firststrike.importing.sources.opening import Source
from firststrike.importing.surveys import responses
from firststrike.importing.tables.headings import recognize
from firststrike.importing.tools import otlp_traces, rasa, trec, trees, ubi

# The first that recognizes a file reads it. Anything at all may be a table, so that comes last.
_OF_OTHER_TOOLS = (otlp_traces.READER, rasa.CONVERSATIONS, rasa.TESTS, ubi.READER)
_JSON = Reader(json_file.is_json, table_file.read)
READERS = (*_OF_OTHER_TOOLS, _JSON, trees.READER, trec.READER, Reader(lambda _: True, table_file.read))
_ONLY_OURS = ("candidates", "oracle", "outcome", "accepted", "tool_calls", "oracle_calls")
_OTHER_ENCODINGS = (
    Answer("it is Western European", "encoding", "windows-1252"),
    Answer("it is UTF-8 with a damaged byte", "encoding", "utf-8"),
    Answer("it is in another encoding", "encoding", "NAME", is_an_example=True),
)


def _reader_of(source: Source, options: Options) -> Reader:
    """By the file's content, unless the options say what it is."""
    if options.questionnaire:
        return responses.READER
    if options.gold:
        return trees.READER
    if options.qrels:
        return trec.READER
    # Whoever maps the columns has their own reading of the file in mind.
    is_plain = bool(options.mapping) or _are_our_own(source.keys)
    readers = (reader for reader in READERS if not (is_plain and reader in _OF_OTHER_TOOLS))
    return next(reader for reader in readers if reader.recognizes(source))


def _are_our_own(keys: Collection[str]) -> bool:
    """No other tool has such keys at the top of its records, though a user may have added a synonym of one."""
    synonyms = [key for key in keys if recognize(key[:200], {}).field in _ONLY_OURS]
    return len(synonyms) > 1 or any(key in _ONLY_OURS for key in synonyms)


def open_files(given: Sequence[Source], options: Options) -> Iterator[Reading]:
    """Each as events. Some may only serve the others, as gold trees do."""
    sources = [replace(source, told_encoding=options.encoding or source.told_encoding) for source in given]
    readers = {source: _reader_of(source, options) for source in sources}
    stems = [source.stem for source in readers]
    if options.condition_per_file and (twin := next((stem for stem in stems if stems.count(stem) > 1), None)):
        raise BadInput("bad_option", f"Two files are named {quoted(twin)}, so they would be one condition.")
    for source in sources:
        reader, its_options = readers[source], options
        alike = [other for other in sources if readers[other] is reader]
        if options.condition_per_file:
            alike = [source] if reader in _OF_OTHER_TOOLS else alike
            fill = {**options.fill, "condition": source.stem}
            its_options = replace(options, condition_per_file=False, fill=fill)
        reading = reader.read(source, alike, its_options)
        if reading and (carried := carried_options(reading, options)):
            its_options = carried
            reading = _reader_of(source, carried).read(source, alike, carried)
        if reading:
            reading.fingerprint, reading.options = source.fingerprint, its_options
            others = (options.gold, options.qrels, *(() if reading.table else alike))
            reading.companions = "".join(other.fingerprint for other in others if other and other != source)
            _warn_of_the_encoding(source, reading)
            yield amended(reading)


def _warn_of_the_encoding(source: Source, reading: Reading) -> None:
    """Only Unicode can be known for sure, so the user is shown what the guess gives."""
    if not source.start or source.told_encoding or source.encoding.startswith(("utf", "ascii")):
        return
    text = source.scan.sample.decode(source.encoding, "replace")
    example = re.search(r"[^\n]{0,20}[^\0-\x7f][^\r\n]{0,20}", text)
    answers = (answer for answer in _OTHER_ENCODINGS if answer.value != source.encoding)
    shown = f", which gives {quoted(example[0])}" if example else ""
    reading.warn(f"The encoding is guessed to be {source.encoding}{shown}.", *answers)
