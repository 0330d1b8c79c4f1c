"""TREC run and qrels files."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import Any
from urllib.parse import quote

import numpy as np

from firststrike.errors import BadInput, quoted
from firststrike.events.problems import Problem, Unreadable
from firststrike.formats.sources import Source
from firststrike.store.scratch import open_sorter

RUN_LINE = re.compile(r"(\S+)\s+(?:Q0|0)\s+(\S+)\s+\S+\s+([-+.,\deE]+)\s+(\S+)", re.I)
QRELS_LINE = re.compile(r"(\S+)\s+(?:Q0|[\d.]+)\s+(\S+)\s+(-?\d+)", re.I)
# No encoded id can look like these, since a real % is written %25.
_NOTHING, _REPEAT, _EMPTY = "%none", "%repeat-", "%"


def _lines(source: Source) -> Iterator[tuple[str, str]]:
    with source.open_text(source.survey().encoding) as stream:
        for number, line in enumerate(stream, 1):
            if (
                text := line.encode(errors="replace").decode().strip().lstrip("\ufeff")
            ) and not text.startswith("#"):
                yield f"{source.name}, line {number}", text


def _judgments(qrels: Source) -> Iterator[tuple[str, str, str, float, str]]:
    for place, line in _lines(qrels):
        parts = line.split()
        if len(parts) != 4 or not re.fullmatch(r"-?\d{1,9}(\.0*)?", parts[3]):
            message = f"{place}: {quoted(line)} is not a judgment: topic, iteration, document and relevance."
            raise BadInput("bad_qrels", message)
        yield parts[0], "", parts[2], float(parts[3]), place


def _results(
    run: Source, faults: list[tuple[str, Any]], tags: set[str]
) -> Iterator[tuple[str, str, str, float, str]]:
    for place, line in _lines(run):
        try:
            topic, _, document, _, score, tag = line.split()
            if not abs(float(score)) < math.inf:
                raise ValueError
        except ValueError:
            message = f"{quoted(line)} is not a result: topic, Q0, document, rank, a finite score and a tag."
            faults.append((place, Unreadable(line, Problem("invalid_value", None, message))))
            if len(faults) > 1000:
                raise BadInput(
                    "bad_run", f"{run.name} is not a TREC run. {faults[0][0]}: {faults[0][1].problem.message}"
                ) from None
            continue
        tags.add(tag)
        yield topic, tag, document, float(score), place


def trec_events(run: Source, qrels: Source | None) -> Iterator[tuple[str, Any]]:
    """An interaction for each topic and run tag. A judged topic that the run lacks is a miss, as with trec_eval -c."""
    faults: list[tuple[str, Any]] = []
    tags: set[str] = set()
    with open_sorter() as sorter:
        sorter.add(_results(run, faults, tags))
        sorter.add(_judgments(qrels) if qrels else ())
        yield from faults
        for topic, rows in groupby(sorter.sorted(), lambda row: row[0]):
            by_tag = {tag: list(found) for tag, found in groupby(rows, lambda row: row[1])}
            judged = by_tag.pop("", None)
            oracle = sorted({_decoded(row[2]) for row in judged if row[3] >= 1}) if judged else None
            for tag in sorted(tags) if judged else by_tag:
                results = by_tag.get(tag, [])
                event = {
                    "id": f"{tag}:{topic}",
                    "condition": tag,
                    "text": topic,
                    "candidates": _ranked(results),
                    "oracle": oracle,
                }
                yield (results or judged or [])[0][4], event


def _ranked(results: list[Any]) -> list[dict[str, Any]]:
    """As trec_eval 9 orders them: by score in single precision, then by id, both falling. Ranks are ignored."""
    with np.errstate(over="ignore"):
        results.sort(key=lambda row: (float(np.float32(row[3])), row[2].encode()), reverse=True)
    return [
        {"id": _decoded(results[0][2] if document.startswith(_REPEAT) else document), "score": score}
        for _, _, document, score, _ in results
        if document != _NOTHING
    ]


def _decoded(document: str) -> str:
    return "" if document == _EMPTY else document


def _encoded(name: str) -> str:
    return quote(name, safe="") or _EMPTY


def run_lines(topic: str, tag: str | None, candidates: Sequence[str]) -> Iterable[str]:
    """Scores fall strictly, so no reader reorders ties. A stand-in holds the place of a repeat, or of nothing."""
    seen: set[str | None] = set()
    for rank, candidate in enumerate(candidates or [None], 1):
        document = (
            _NOTHING
            if candidate is None
            else f"{_REPEAT}{rank}"
            if candidate in seen
            else _encoded(candidate)
        )
        seen.add(candidate)
        yield f"{_encoded(topic)} Q0 {document} {rank} {len(candidates) - rank + 1} {_encoded(tag or 'firststrike')}\n"


def qrels_lines(topic: str, right: Sequence[str]) -> Iterable[str]:
    return (f"{_encoded(topic)} 0 {_encoded(document)} 1\n" for document in right)
