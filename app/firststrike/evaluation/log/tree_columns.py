"""Scores a study's trees once, as its events are loaded, under the Collins settings."""

from typing import Any

import polars as pl

from firststrike.evaluation.log import schema
from firststrike.evaluation.parseval.rules import COLLINS
from firststrike.evaluation.parseval.sentences import Sentence, has_dummy_root, labels, score_sentence
from firststrike.evaluation.parseval.trees import BadTree, TreeReader

COUNTS = ("length", "gold", "parsed", "test", "matched", "matched_spans", "exact_rank")
_SCHEMA = pl.Schema({column.name: schema.with_coding(column.dtype, pl.String()) for column in schema.TREES})
_TREES = pl.Schema({"oracle_tree": pl.String(), "candidates": pl.List(pl.Struct({"tree": pl.String}))})


def study_reader() -> TreeReader:
    """Reads trees as every study does."""
    return TreeReader(COLLINS, strict=False)


def score_event(reader: TreeReader, event: dict[str, Any]) -> Sentence:
    """Scores the candidates' trees against the gold one. Raises `BadTree` if that can't be read."""
    parses = [(candidate.get("tree") or "").encode() for candidate in event["candidates"]]
    return score_sentence(reader, event["oracle_tree"].encode(), parses)


def tree_columns(lines: pl.Series) -> pl.DataFrame:
    """A row for each event in `lines`; null unless it has a gold tree and candidates."""
    if lines.str.contains('"oracle_tree":', literal=True).any():
        reader = study_reader()
        events = lines.str.json_decode(pl.Struct(_TREES)).struct.unnest().iter_rows(named=True)
        return pl.DataFrame([_row(reader, event) for event in events], _SCHEMA)
    return pl.select(pl.repeat(None, len(lines), dtype=dtype).alias(name) for name, dtype in _SCHEMA.items())


def _row(reader: TreeReader, event: dict[str, Any]) -> dict[str, Any]:
    if event["oracle_tree"] is None or event["candidates"] is None:
        return {}
    try:
        sentence = score_event(reader, event)
    except BadTree:
        return {"tree_unreadable": True}
    found, missing, extra = ([label.decode() for label in kind] for kind in labels(sentence, reader))
    return {
        **{f"tree_{name}": getattr(sentence.counts, name) for name in COUNTS},
        "tree_found": found,
        "tree_missing": missing,
        "tree_extra": extra,
        "tree_rooted": has_dummy_root(sentence.gold),
        "tree_unreadable": False,
    }
