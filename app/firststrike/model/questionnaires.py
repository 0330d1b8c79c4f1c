"""How one answer is read, and how a response's answers make a score."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import polars as pl

from firststrike.errors import quoted
from firststrike.model.dimensions import as_text, in_jsons_spelling
from firststrike.model.numbers import read_number
from firststrike.model.settings.design import Item, Questionnaire, Score

_NUMBER = r"-?\d{1,9}(?:[.,]\d{1,20})?"
# Survey tools write a point as "4", "4 - Agree" or "Agree (4)".
_POINT = re.compile(rf"({_NUMBER})(?:\s*[-–:=.)(]\s*[^\W\d]\D*)?|\D+\(({_NUMBER})\)")
# Anything longer may be a year of birth or a postcode.
_PLAINLY_A_POINT = re.compile(r"true|false|-?[\d.]{1,3}")
_SHORTEST_WORDING = 8
# The steps of a seven-point scale of agreement, from 1.
_AGREEMENT = (
    "(strongly|completely|totally)disagree|disagree(strongly|completely)",
    "disagree",
    "(somewhat|slightly)disagree|disagree(somewhat|slightly)",
    "neutral|undecided|neither(agreen?ordisagree|disagreen?oragree)?",
    "(somewhat|slightly)agree|agree(somewhat|slightly)",
    "agree",
    "(strongly|completely|totally)agree|agree(strongly|completely)",
)
# By a scale's width, how far above its low end each step is. Five points have either "agree" or "somewhat agree".
_PLACES: dict[float, Sequence[int]] = {4: (0, 1, 1, 2, 3, 3, 4), 6: range(7)}


class CountedAnswer(NamedTuple):
    """One answer, as it counts.

    Attributes:
        item: The item's key or, if the questionnaire has no such item, the name under which it was sent.
        points: What it adds to the score, after any reversal. None unless it is on the scale of a scored item.
    """

    item: str
    value: str
    points: float | None
    fails_check: bool
    is_free_text: bool


def _plain(text: str) -> str:
    return re.sub(r"[\W_]+", "", text.casefold())


def _compared(text: str) -> str:
    return in_jsons_spelling(text.strip()).casefold()


def agreement_step(text: str) -> int | None:
    """From 1 for "Strongly disagree" to 7 for "Strongly agree"."""
    return next((step for step, words in enumerate(_AGREEMENT, 1) if re.fullmatch(words, _plain(text))), None)


def _point_in_words(form: Questionnaire, text: str) -> float | None:
    """Agreement rises with the points, unless the ends' labels say otherwise. Under other labels, words have none."""
    scale, step = form.scale, agreement_step(text)
    if not (scale and step and (places := _PLACES.get(scale.high - scale.low))):
        return None
    ends = tuple(agreement_step(label) if label else 0 for label in (form.low_label, form.high_label))
    if ends in ((0, 0), (1, 0), (0, 7), (1, 7)):
        return scale.low + places[step - 1]
    return scale.high - places[step - 1] if ends in ((7, 0), (0, 1), (7, 1)) else None


def _items_by_name(questionnaire: Questionnaire) -> dict[str, Item]:
    """An item may be named by its key, in any case, or as in SUS_3."""
    key, items = questionnaire.key, questionnaire.items
    spellings = (
        *((key + item.key.lstrip("qQ"), item) for item in items),
        *((key + item.key, item) for item in items),
        *((item.key, item) for item in items),
    )
    loosely = {_plain(name): item for name, item in spellings if _plain(name)}
    return loosely | {item.key: item for item in items}


class AnswerRules:
    """Reads answers under a study's questionnaires."""

    def __init__(self, questionnaires: Sequence[Questionnaire]) -> None:
        self._questionnaires = {form.key.lower(): form for form in questionnaires}
        self._items = {form.key: _items_by_name(form) for form in questionnaires}
        self._wordings = {
            form.key: {_plain(item.text): item for item in form.items} for form in questionnaires
        }

    def questionnaire(self, name: str) -> Questionnaire | None:
        """The one with this key, in any case."""
        return self._questionnaires.get(name.lower())

    def key_of(self, name: str) -> str:
        """A questionnaire that is not defined keeps the name that it was sent with."""
        form = self.questionnaire(name)
        return form.key if form else name

    def item_of(self, questionnaire: str, name: str) -> Item | None:
        """The item that an answer of this name is to."""
        items = self._items.get(self.key_of(questionnaire))
        if items is None:
            return None
        return items.get(name) or items.get(_plain(name)) or self.item_worded(questionnaire, name)

    def item_worded(self, questionnaire: str, text: str) -> Item | None:
        """The item whose wording the text ends in. Survey tools put a number or a grid's title before it."""
        items, plain = self._wordings.get(self.key_of(questionnaire), {}), _plain(text)
        ending = (wording for wording in items if wording and plain.endswith(wording))
        fitting = (wording for wording in ending if wording == plain or len(wording) >= _SHORTEST_WORDING)
        return items[longest] if (longest := max(fitting, key=len, default="")) else None

    def point_of(self, form: Questionnaire, text: str) -> float | None:
        """The point on the scale that an answer names, if it names one."""
        point, scale = _POINT.fullmatch(text), form.scale
        if not point:
            return _point_in_words(form, text)
        # A point has no thousands, so either mark is the decimal one.
        read = read_number(point[1] or point[2], lambda digits: "comma" if "," in digits else "point")
        return read[0] if read and scale and scale.low <= read[0] <= scale.high else None

    def read(self, questionnaire: str, name: str, text: str) -> CountedAnswer:
        """`text` is the answer in JSON's spelling."""
        item, form, text = self.item_of(questionnaire, name), self.questionnaire(questionnaire), text.strip()
        point = self.point_of(form, text) if item and form and item.is_on_the_scale else None
        offered = item.choices if item and isinstance(item.choices, list) else ()
        choice = next((choice for choice in offered if _compared(choice) == _compared(text)), None)
        value = choice or (text if point is None else as_text(point))
        is_free_text = point is None and not (choice or _PLAINLY_A_POINT.fullmatch(value))
        fails_check = False
        if item and item.expected is not None:
            fails_check = _compared(as_text(item.expected)) not in (_compared(text), _compared(value))
            point, is_free_text = None, is_free_text and fails_check
        elif point is not None and item and item.reversed and form and form.scale:
            point = form.scale.low + form.scale.high - point
        return CountedAnswer(item.key if item else name, value, point, fails_check, is_free_text)

    def why_unscored(self, response: dict[str, Any]) -> str | None:
        """The first thing that keeps an event of answers from having a score."""
        name = response["questionnaire"]
        form = self.questionnaire(name)
        if form is None:
            return f"The study defines no questionnaire {quoted(name)}, so it has no score until you add it under Design."
        read = (self.read(name, item, as_text(answer)) for item, answer in response["answers"].items())
        answers = {answer.item: answer for answer in read}
        for item in form.scored:
            if item.key not in answers:
                return f"A response has no answer to {quoted(item.key)}, and so no score."
            if answers[item.key].points is None:
                value = quoted(answers[item.key].value)
                return (
                    f"{value} is no number from {form.low:g} to {form.high:g}, so its response has no score."
                )
        return None


def score_of(score: Score) -> pl.Expr:
    """Over the items of one response. It is null unless each of the score's items has points."""
    count, (low, high, kind) = len(score.items), score.scale
    points = pl.col("points").filter(pl.col("item").is_in([item.key for item in score.items]))
    total = pl.when(points.count() == count).then(points.sum())
    if kind == "sum":
        return total
    if kind == "mean":
        return total / count
    return (total - count * low) * 100 / (count * (high - low))
