"""Reads a TREC run beside its judgments: an interaction for each topic and run tag."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from firststrike.errors import BadInput, quoted
from firststrike.importing.options import Options
from firststrike.importing.reader import Reader, Reading, Sent
from firststrike.importing.sources.opening import Source
from firststrike.importing.tools.documents import grouped
from firststrike.model.events.problems import Problem, Unreadable
from firststrike.reports.document.trec_lines import EMPTY_ID, NO_CANDIDATES, REPEATED

_RUN_LINE = re.compile(r"(\S+)\s+(?:Q\d+|\d)\s+(\S+)\s+\S+\s+([-+.,\deE]+)\s+(\S+)(\s.*)?", re.I)
_QRELS_LINE = re.compile(r"(\S+)\s+(?:Q\d+|[\d.]+)\s+(\S+)\s+(-?\d+)(\s+\S+)?", re.I)
_MOST_FAULTS = 1000
_OUT_OF_SCOPE = "They count as out of scope, so recall and MRR leave them out, where trec_eval scores them 0."
# No result has this tag, so judgments can be sorted among the results.
_JUDGMENT = ""


class _Line(NamedTuple):
    """A result with its score, or a judgment with its relevance."""

    topic: str
    tag: str
    document: str
    number: float
    place: str


def _holds_judgments(source: Source) -> bool:
    return bool(source.first_lines and _QRELS_LINE.fullmatch(source.first_lines[0]))


def _recognizes(source: Source) -> bool:
    return _holds_judgments(source) or bool(source.first_lines and _RUN_LINE.fullmatch(source.first_lines[0]))


def _judgments_among(sources: Sequence[Source]) -> Source | None:
    judgments = [source for source in sources if _holds_judgments(source)]
    if len(judgments) > 1 or len(judgments) == len(sources):
        message = f"{judgments[0].name} holds TREC judgments. Give one such file, with its runs."
        raise BadInput("bad_trec", message)
    return judgments[0] if judgments else None


def _read(source: Source, alike: Sequence[Source], options: Options) -> Reading | None:
    qrels = options.qrels or _judgments_among(alike)
    if qrels and source.path == qrels.path:
        return None
    judged = f"judged by {qrels.name}" if qrels else "with no judgments"
    reading = Reading(
        name=source.name, description=f"a TREC run, {judged}", events=lambda: _events(source, qrels, reading)
    )
    return reading


def _lines(source: Source, passed_over: Counter[str]) -> Iterator[tuple[str, str]]:
    with source.open_text() as stream:
        for number, line in enumerate(stream, 1):
            text = line.encode(errors="replace").decode().strip().lstrip("\ufeff")
            if text and not text.startswith("#"):
                yield f"{source.name}, line {number}", text
            else:
                passed_over["comment" if text else "empty"] += 1


def _judgments(qrels: Source) -> Iterator[_Line]:
    for place, line in _lines(qrels, Counter()):
        parts = line.split()
        if len(parts) < 4 or not re.fullmatch(r"-?\d{1,9}(\.0*)?", parts[3]) or _RUN_LINE.fullmatch(line):
            message = f"{place}: {quoted(line)} is not a judgment: topic, iteration, document and relevance."
            raise BadInput("bad_qrels", message)
        yield _Line(parts[0], _JUDGMENT, parts[2], float(parts[3]), place)


def _results(run: Source, faults: list[Sent], passed_over: Counter[str]) -> Iterator[_Line]:
    """Adds the lines that can't be read to `faults`."""
    for place, line in _lines(run, passed_over):
        try:
            # As trec_eval does, this ignores whatever follows the tag.
            topic, _, document, _, score, tag, *_ = line.split()
            if not math.isfinite(float(score)):
                raise ValueError
        except ValueError:
            message = f"{quoted(line)} is not a result: topic, Q0, document, rank, a finite score and a tag."
            faults.append(Sent(place, Unreadable(line, Problem("invalid_value", None, message))))
            if len(faults) > _MOST_FAULTS:
                cause = f"{faults[0].place}: {faults[0].event.problem.message}"
                raise BadInput("bad_run", f"{run.name} is not a TREC run. {cause}") from None
            continue
        yield _Line(topic, tag, document, float(score), place)


def _topics(
    run: Source, qrels: Source | None, faults: list[Sent], passed_over: Counter[str]
) -> Iterator[tuple[str, dict[str, list[_Line]], list[_Line]]]:
    """Each with its results by tag, and its judgments."""
    lines = chain(_results(run, faults, passed_over), _judgments(qrels) if qrels else ())
    for topic, group in grouped(lines, lambda line: line.topic):
        by_tag: dict[str, list[_Line]] = {}
        for line in group:
            by_tag.setdefault(line.tag, []).append(line)
        yield topic, by_tag, by_tag.pop(_JUDGMENT, [])


def _tags_owing_every_topic(run: Source, qrels: Source, reading: Reading) -> set[str]:
    """A judged topic that a run lacks is a miss, as with trec_eval -c. Also checks that the two files go together."""
    tags: set[str] = set()
    examples: dict[str, str] = {}
    counts: Counter[str] = Counter()
    for topic, by_tag, judged in _topics(run, qrels, [], Counter()):
        tags.update(by_tag)
        examples.setdefault("run" if by_tag else "qrels", topic)
        counts["in both"] += bool(by_tag and judged)
        counts["under several tags"] += len(by_tag) > 1
        counts["with nothing relevant"] += bool(judged) and all(line.number < 1 for line in judged)
    if len(examples) == 2 and not counts["in both"]:
        raise BadInput(
            "bad_trec",
            f"{run.name} and {qrels.name} have no topic in common: the run has {quoted(examples['run'])}, and the "
            f"judgments have {quoted(examples['qrels'])}.",
        )
    if empty := counts["with nothing relevant"]:
        reading.warn(f"{empty:,} of the topics have no relevant document. {_OUT_OF_SCOPE}")
    if len(tags) > 1 and not counts["under several tags"]:
        reading.say("Its tags share no topic, so each is judged on its own topics alone.")
        return set()
    return tags


def _events(run: Source, qrels: Source | None, reading: Reading) -> Iterator[Sent]:
    owing = _tags_owing_every_topic(run, qrels, reading) if qrels else set()
    faults: list[Sent] = []
    for topic, by_tag, judged in _topics(run, qrels, faults, reading.passed_over):
        right = sorted({_decoded(line.document) for line in judged if line.number >= 1})
        for tag in sorted(by_tag.keys() | owing if judged else by_tag):
            results = _ranked(by_tag.get(tag, []))
            event = {
                "id": f"{tag}:{topic}",
                "condition": tag,
                "text": topic,
                "candidates": _candidates(results),
                "oracle": right if judged else None,
            }
            yield Sent((results or judged)[0].place, event, len(results))
    yield from faults


def _ranked(results: list[_Line]) -> list[_Line]:
    """As trec_eval 9 orders them: by score in single precision, then by id, both falling. Ranks are ignored."""
    with np.errstate(over="ignore"):
        return sorted(results, key=lambda line: (float(np.float32(line.number)), line.document), reverse=True)


def _candidates(ranked: list[_Line]) -> list[dict[str, Any]]:
    candidates = []
    for line in ranked:
        document = ranked[0].document if line.document.startswith(REPEATED) else line.document
        if line.document != NO_CANDIDATES:
            candidates.append({"id": _decoded(document), "score": line.number})
    return candidates


def _decoded(document: str) -> str:
    return "" if document == EMPTY_ID else document


READER = Reader(_recognizes, _read)
