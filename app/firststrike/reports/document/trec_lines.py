"""Writes the lines of TREC runs and judgments."""

from collections.abc import Iterator, Sequence
from urllib.parse import quote

# Stand-ins for what TREC files can't say. No encoded id looks like these, since a real % is written %25.
NO_CANDIDATES = "%none"
REPEATED = "%repeat-"
NOT_OFFERED = "%unknown"
EMPTY_ID = "%"


def _encoded(name: str) -> str:
    return quote(name, safe="") or EMPTY_ID


def run_lines(topic: str, tag: str | None, candidates: Sequence[str]) -> Iterator[str]:
    """Scores fall strictly, so that no reader reorders ties."""
    documents = []
    seen = set()
    for rank, candidate in enumerate(candidates, 1):
        documents.append(f"{REPEATED}{rank}" if candidate in seen else _encoded(candidate))
        seen.add(candidate)
    for rank, document in enumerate(documents or [NO_CANDIDATES], 1):
        score = len(candidates) - rank + 1
        yield f"{_encoded(topic)} Q0 {document} {rank} {score} {_encoded(tag or 'firststrike')}\n"


def qrels_lines(topic: str, right: Sequence[str] | None) -> Iterator[str]:
    """A line for each right id. Nobody knows that of a failed negotiation, which must still count as a miss."""
    documents = [NOT_OFFERED] if right is None else map(_encoded, right)
    return (f"{_encoded(topic)} 0 {document} 1\n" for document in documents)
