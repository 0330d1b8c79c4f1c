"""Reads the results of `rasa test nlu`: its files of errors and successes, or the folder that holds them."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import PurePath

from firststrike.errors import BadInput
from firststrike.importing.advice import Remark, warning
from firststrike.importing.reader import Head, Sent, head_of
from firststrike.importing.sources.opening import Source
from firststrike.importing.tools.documents import Foreign, ToolLog, documents, tool_reader
from firststrike.importing.tools.rasa_parse import Intent, Parse

_FILES = ("intent_errors.json", "intent_successes.json")
_ONE_SIDED = {
    False: warning(
        "It holds only errors, so accuracy is 0% unless you import the successes too. "
        "Run rasa test nlu with --successes, which writes intent_successes.json."
    ),
    True: warning("It holds only successes, so accuracy is 100% unless you import intent_errors.json too."),
}


class _TestResult(Foreign):
    text: str
    intent: str
    intent_prediction: Intent


def _has_results(head: Head) -> bool:
    is_an_object = re.search(r'"intent_prediction"\s*:\s*\{', head.start) is not None
    return ("intent_prediction" in head.keys and is_an_object) or PurePath(head.name).name in _FILES


def _recognizes(head: Head) -> bool:
    # The folder's other files are known too, so that it can be given as results/*.json.
    has_totals = PurePath(head.name).name.endswith("_report.json") and '"f1-score"' in head.start
    is_another_part = has_totals or head.keys & {"predicted_entities", "intent_response_key_prediction"}
    return _has_results(head) or bool(is_another_part or head.holds & set(_FILES))


def _with_results(source: Source) -> list[Source]:
    head = head_of(source)
    if _has_results(head) and not head.is_folder:
        return [source]
    names = (name for name in _FILES if name in head.holds)
    return [replace(source, path=source.path / name, name=str(PurePath(source.name, name))) for name in names]


def _events(log: ToolLog) -> Iterator[Sent]:
    if not any(map(_with_results, log.sources)):
        message = (
            f"{log.sources[0].name} has no intents of single texts. Import {' and '.join(_FILES)} instead."
        )
        raise BadInput("no_events", message)
    verdicts = set()
    for source in log.sources:
        if not (files := _with_results(source)):
            log.say(Remark(f"{source.name} has no intents of single texts, so it is left out."))
        for place, given in documents(*files):
            if result := log.parsed(_TestResult, given, place, what="The result"):
                verdicts.add(result.intent == result.intent_prediction.name)
                candidates = Parse(intent=result.intent_prediction).candidates()
                yield Sent(place, {"text": result.text, "candidates": candidates, "oracle": [result.intent]})
    if len(verdicts) == 1:
        log.say(_ONE_SIDED[verdicts.pop()])


READER = tool_reader(
    _events,
    recognizes=_recognizes,
    description="results of rasa test nlu",
    unit="result",
    limits="Test results have only the first intent, so recall is the same at every n. Nobody took part, so there is "
    "no first strike or wall time. To compare runs, give each a condition of its own.",
    no_outcome="reject",
)
