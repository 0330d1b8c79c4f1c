"""Scores a study's trees once, as its events are decoded, under the Collins settings."""

from typing import Any

from firststrike.trees.brackets import BadTree, TreeReader
from firststrike.trees.rules import COLLINS
from firststrike.trees.sentences import Sentence, has_dummy_root, labels, score_sentence

COUNTS = ("length", "gold", "parsed", "test", "matched", "matched_spans", "exact_rank")


def study_reader() -> TreeReader:
    """Reads trees as every study does."""
    return TreeReader(COLLINS, strict=False)


def score_event(reader: TreeReader, event: dict[str, Any]) -> Sentence:
    """Scores the candidates' trees against the gold one. Raises `BadTree` if that can't be read."""
    parses = [(candidate.get("tree") or "").encode() for candidate in event["candidates"]]
    return score_sentence(reader, event["oracle_tree"].encode(), parses)


def tree_counts(reader: TreeReader, event: dict[str, Any]) -> dict[str, Any]:
    """The values of `schema.TREES`, for an event with a gold tree and candidates."""
    try:
        sentence = score_event(reader, event)
    except BadTree:
        return {"tree_unreadable": True}
    matched, missing, extra = ([label.decode() for label in kind] for kind in labels(sentence, reader))
    return {
        **{f"tree_{name}": getattr(sentence.counts, name) for name in COUNTS},
        "tree_found": matched,
        "tree_missing": missing,
        "tree_extra": extra,
        "tree_rooted": has_dummy_root(sentence.gold),
        "tree_unreadable": False,
    }
