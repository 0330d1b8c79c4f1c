"""Reads the results of `rasa test nlu`: its files of errors and successes, or the folder that holds them."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import PurePath

from firststrike.errors import BadInput
from firststrike.importing.reader import Sent
from firststrike.importing.sources.opening import Source
from firststrike.importing.tools.documents import Foreign, ToolLog, documents, tool_reader
from firststrike.importing.tools.rasa_parse import Intent, Parse

_FILES = ("intent_errors.json", "intent_successes.json")


class _TestResult(Foreign):
    text: str
    intent: str
    intent_prediction: Intent


def _recognizes(source: Source) -> bool:
    # The folder's other files are known too, so that it can be given as results/*.json.
    has_totals = source.name.endswith("_report.json") and '"f1-score"' in source.start
    is_another_part = has_totals or source.keys & {"predicted_entities", "intent_response_key_prediction"}
    return bool(is_another_part or _with_results(source))


def _with_results(source: Source) -> list[Source]:
    """The file itself, or those in the folder."""
    if source.path.is_dir():
        names = (name for name in _FILES if (source.path / name).exists())
        return [
            replace(source, path=source.path / name, name=str(PurePath(source.name, name))) for name in names
        ]
    has_results = "intent_prediction" in source.keys and re.search(
        r'"intent_prediction"\s*:\s*\{', source.start
    )
    return [source] if has_results or PurePath(source.name).name in _FILES else []


def _events(log: ToolLog) -> Iterator[Sent]:
    if not any(map(_with_results, log.sources)):
        message = (
            f"{log.sources[0].name} has no intents of single texts. Import {' and '.join(_FILES)} instead."
        )
        raise BadInput("no_events", message)
    verdicts = set()
    for source in log.sources:
        if not (files := _with_results(source)):
            log.say(f"{source.name} has no intents of single texts, so it is left out.")
        for place, given in documents(*files):
            if result := log.parsed(_TestResult, given, place, what="The result"):
                verdicts.add(result.intent == result.intent_prediction.name)
                candidates = Parse(intent=result.intent_prediction).candidates()
                yield Sent(place, {"text": result.text, "candidates": candidates, "oracle": [result.intent]})
    if verdicts == {True}:
        log.warn("It holds only successes, so accuracy is 100% unless you import intent_errors.json too.")
    elif verdicts == {False}:
        text = "It holds only errors, so accuracy is 0% unless you import the successes too."
        log.warn(f"{text} Run rasa test nlu with --successes, which writes intent_successes.json.")


READER = tool_reader(
    _events,
    recognizes=_recognizes,
    description="results of rasa test nlu",
    unit="result",
    limits="Test results have only the first intent, so recall is the same at every n. Nobody took part, so there is "
    "no first strike or wall time. To compare runs, give each a condition of its own.",
    no_outcome="reject",
)
