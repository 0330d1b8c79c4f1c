"""Scores a study's trees once, as its events are loaded, under the Collins settings."""

from typing import Any

import polars as pl

from firststrike.evaluation.parseval.rules import COLLINS
from firststrike.evaluation.parseval.sentences import Sentence, has_dummy_root, labels, score_sentence
from firststrike.evaluation.parseval.trees import BadTree, Reader

COUNTS = ("length", "gold", "parsed", "test", "matched", "matched_spans", "exact_rank")
_LABEL_LISTS = ("tree_found", "tree_missing", "tree_extra")
_SCHEMA = pl.Schema(
    {
        **{f"tree_{name}": pl.Int16() for name in COUNTS},
        **{name: pl.List(pl.String) for name in _LABEL_LISTS},
        "tree_rooted": pl.Boolean(),
        "tree_unreadable": pl.Boolean(),
    }
)
_TREES = pl.Schema({"oracle_tree": pl.String(), "candidates": pl.List(pl.Struct({"tree": pl.String}))})


def study_reader() -> Reader:
    return Reader(COLLINS, strict=False)


def score_event(reader: Reader, event: dict[str, Any]) -> Sentence:
    parses = [(candidate.get("tree") or "").encode() for candidate in event["candidates"]]
    return score_sentence(reader, event["oracle_tree"].encode(), parses)


def tree_columns(lines: pl.Series) -> pl.DataFrame:
    """A row for each event in `lines`; null unless it has a gold tree and candidates."""
    if lines.str.contains('"oracle_tree":', literal=True).any():
        reader = study_reader()
        events = lines.str.json_decode(pl.Struct(_TREES)).struct.unnest().iter_rows(named=True)
        return pl.DataFrame([_row(reader, event) for event in events], _SCHEMA, orient="row")
    return _SCHEMA.to_frame().clear(len(lines))


def _row(reader: Reader, event: dict[str, Any]) -> tuple[Any, ...]:
    blank = (None,) * (len(_SCHEMA) - 1)
    if event["oracle_tree"] is None or event["candidates"] is None:
        return (*blank, None)
    try:
        sentence = score_event(reader, event)
    except BadTree:
        return (*blank, True)
    names = ([label.decode() for label in found] for found in labels(sentence, reader))
    return (
        *(getattr(sentence.counts, name) for name in COUNTS),
        *names,
        has_dummy_root(sentence.gold),
        False,
    )
