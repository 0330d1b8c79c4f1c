"""Two parsers for the tutor: plain keywords, and weighted concepts with spelling tolerance."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from functools import cache, lru_cache
from itertools import groupby
from typing import Any

from firststrike.demo.tutor import Representation, data_lines, repertoire

SHOWN = 7
_FILLER = frozenset(
    "a an and any are as ask at be can do does for has have i in is it let me of on or please s shall that the "  # noqa: SIM905
    "their them there they this to us was we were whether will with would you your".split()
)
# For each of the tutor's slots and values, the words for it.
_SLOT_WORDS = {
    ("equipment", "router"): "router box modem",
    ("equipment", "cable"): "cable lead wire ethernet",
    ("equipment", "line"): "line circuit landline",
    ("equipment", "booster"): "booster extender repeaters",
    ("contact", "email"): "email inbox mail",
    ("contact", "text"): "text sms",
    ("contact", "phone"): "phone call calls ring phoned",
    ("time", "month"): "month months weeks",
    ("time", "day"): "day days date",
}
_PAIRS = {word: pair for pair, synonyms in _SLOT_WORDS.items() for word in synonyms.split()}


def words(text: str) -> list[str]:
    """In lower case, without punctuation."""
    return re.findall(r"[a-z]+", text.lower())


def meant_slots(spelled_right: Iterable[str]) -> dict[str, str]:
    """The slots that some words mention."""
    return dict(_PAIRS[word] for word in spelled_right if word in _PAIRS)


class KeywordParser:
    """Ranks by how many words the text shares with each label."""

    def __init__(self, representations: Sequence[Representation]) -> None:
        self.terms = {item: self.terms_of(item.label) for item in representations}

    def term(self, word: str) -> str | None:
        """What the parser takes a word for, or None if it is unknown."""
        return word if word in _label_words() else None

    def terms_of(self, text: str) -> set[str]:
        """What the parser hears in a text."""
        return {term for word in words(text) if word not in _FILLER and (term := self.term(word))}

    def score(self, heard: set[str], item: Representation, situation: str | None) -> float:
        """The share of a label's terms that were heard."""
        return len(heard & self.terms[item]) / len(self.terms[item])

    def parse(self, text: str, situation: str | None) -> list[dict[str, Any]]:
        """The best candidates, as an event lists them."""
        heard = self.terms_of(text)
        scores = {item: self.score(heard, item, situation) for item in self.terms}
        best = sorted((item for item in scores if scores[item]), key=lambda item: -scores[item])[:SHOWN]
        slots = self.slots(text)
        return [
            {"id": item.id, "label": item.label, "score": round(scores[item], 3), "slots": slots}
            for item in best
        ]

    def slots(self, text: str) -> dict[str, str]:
        """Takes each word that it knows for the value itself, so a box is not a router."""
        return {_PAIRS[word][0]: word for word in words(text) if word in _PAIRS}

    def tree(self, text: str) -> str:
        """A shallow tree: runs of known words are topics, and the words between them are filler."""
        runs = groupby(words(text), lambda word: word not in _FILLER and self.term(word) is not None)
        phrases = (
            f"({'TOPIC' if known else 'FILL'} {' '.join(f'(W {word})' for word in run)})"
            for known, run in runs
        )
        return f"(TOP (S {' '.join(phrases)}))"


class ConceptParser(KeywordParser):
    """Maps words to concepts, forgives misspellings, weighs rare concepts up and prefers the situation at hand."""

    def __init__(self, representations: Sequence[Representation]) -> None:
        super().__init__(representations)
        uses = Counter(term for terms in self.terms.values() for term in terms)
        self.weights = {term: math.log(1 + len(representations) / count) for term, count in uses.items()}

    def term(self, word: str) -> str | None:
        """The concept that the word, or one spelled nearly like it, stands for."""
        return _concept(word)

    def slots(self, text: str) -> dict[str, str]:
        """Knows the synonyms and forgives misspellings, so it now and then hears a slot that isn't there."""
        return meant_slots(
            near for word in words(text) for near in get_close_matches(word[:30], _PAIRS, 1, 0.8)
        )

    def score(self, heard: set[str], item: Representation, situation: str | None) -> float:
        """As for keywords, but by weight, and lower outside the situation at hand."""
        shared = math.fsum(self.weights[term] for term in heard & self.terms[item])
        whole = math.fsum(self.weights[term] for term in self.terms[item])
        return math.sqrt(shared / whole) * (1 if item.situation == situation else 0.6)


@cache
def _label_words() -> frozenset[str]:
    return frozenset(word for item in repertoire() for word in words(item.label))


@cache
def _lexicon() -> dict[str, str]:
    synonyms = {word: line.split()[0] for line in data_lines("concepts.txt") for word in line.split()}
    return {word: word for word in sorted(_label_words() - _FILLER)} | synonyms


@lru_cache(maxsize=10_000)
def _concept(word: str) -> str | None:
    nearest = [word] if word in _lexicon() else get_close_matches(word[:30], _lexicon(), 1, 0.8)
    return _lexicon()[nearest[0]] if nearest else None


PARSERS: dict[str, type[KeywordParser]] = {"concepts": ConceptParser, "keywords": KeywordParser}


@cache
def parser(name: str, size: int | None = None) -> KeywordParser:
    """The named parser, over the first `size` representations."""
    return PARSERS[name](repertoire()[:size])


def concepts(text: str, situation: str | None) -> list[dict[str, Any]]:
    """As a hosted study calls it."""
    return parser("concepts").parse(text, situation)


def keywords(text: str, situation: str | None) -> list[dict[str, Any]]:
    """As a hosted study calls it."""
    return parser("keywords").parse(text, situation)
