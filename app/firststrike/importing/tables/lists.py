"""Reads a list in one cell: a|b|c, or as JSON, Python, NumPy and R print one."""

import ast
import json
import re
import warnings
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from firststrike.errors import quoted
from firststrike.importing.tables.table import BadValue, as_text
from firststrike.model.calls import answers
from firststrike.model.calls.replies import call_of, is_a_reply

NO_SEPARATOR, OR_BAR = "none", " or |"
_NAMED_SEPARATORS = {"\\n": "\n", "\\t": "\t", "newline": "\n", "tab": "\t", "space": " "}
# One that is never closed runs to the end, so that no text is scanned twice.
_STRING = r"""'(?:[^'\\]|\\.)*+'?|"(?:[^"\\]|\\.)*+"?"""
_TOKEN = re.compile(
    rf"""{_STRING}|(?:np\.\w+|array|tensor)\(|,\s*dtype=[^)]*|[^\s'"\[\](){{}},:]+|\S""", re.S
)
_AS_PYTHON = {"nan": "None", "NA": "None", "NULL": "None", "null": "None", "true": "True", "false": "False"}
# What stands around the items when R or NumPy prints a list.
_R_ITEMS = rf"(?:{_STRING}|[-\d.,\s]|NA)*+"
_PRINTED = re.compile(
    rf"(?:c|list)\(({_R_ITEMS})\)|(?:character|integer|numeric)\(0\)|set\(\)|\[''\]"
    rf"|\[1\] ({_R_ITEMS})|array\(\[(.*)\][^\]]*\)",
    re.S,
)
_LONGEST = 200_000


@dataclass(frozen=True, kw_only=True)
class ListStyle:
    """How one file writes its lists of ids.

    Attributes:
        separator: None for the usual bar.
        ids_look_like_lists: Only square brackets make a list: a tuple, a set, an object or a call is one id.
        drops_decimals: 3.0 is the id 3, as pandas writes it in a column that has a gap.
    """

    separator: str | None = None
    ids_look_like_lists: bool = False
    drops_decimals: bool = False

    def items(self, cell: Any) -> list[Any]:
        """The ids in a cell, each as text, a whole number, or an object with an id."""
        value = self._parsed(cell.strip()) if isinstance(cell, str) else cell
        if isinstance(value, dict):
            value = _items_of_object(value)
        items = value if isinstance(value, list) else [value]
        is_plain = not self.drops_decimals
        return [
            item
            if (type(item) is str and is_plain) or (type(item) is dict and "id" in item)
            else self._item(item)
            for item in items
        ]

    def one(self, item: Any) -> Any:
        """One id."""
        if isinstance(item, float) and item.is_integer():
            return int(item)
        if self.drops_decimals and isinstance(item, str):
            return re.sub(r"^(-?\d+)\.0$", r"\1", item)
        return item

    def _item(self, item: Any) -> Any:
        if isinstance(item, dict):
            return _named_candidate(item)
        if isinstance(item, list) and len(item) == 2:
            return {"id": self.one(item[0]), "score": item[1]}
        return self.one(item)

    def _parsed(self, text: str) -> Any:
        is_whole = self.ids_look_like_lists or self.separator == NO_SEPARATOR
        if not is_whole and (printed := _PRINTED.fullmatch(text)):
            text = f"[{next(filter(None, printed.groups()), '')}]"
        ends = text[:1] + text[-1:]
        if ends == "[]":
            return _bracketed(text)
        if ends in ("()", "{}") and not is_whole:
            try:
                value = structured(text)
            except BadValue:
                value = None
            if isinstance(value, dict):
                return value if _items_of_object(value) is not None else [text]
            if isinstance(value, list):
                is_a_scored_id = ends == "()" and len(value) == 2 and isinstance(value[1], float)
                return [value] if is_a_scored_id else value
        return self._split(text)

    def _split(self, text: str) -> list[str]:
        told, or_bar, _ = (self.separator or "").partition(OR_BAR)
        separator = _NAMED_SEPARATORS.get(told, told) or None
        # Two bars between spaces are SQL's, and part of one id.
        is_one_id = separator == NO_SEPARATOR or (separator is None and " || " in text)
        text = text.replace("|", separator) if separator and or_bar else text
        parts = [text] if is_one_id else text.split(separator or "|")
        return list(filter(None, map(str.strip, parts)))


def _bracketed(text: str) -> Any:
    inner = text[1:-1]
    if re.search(r"(^|[\s,])\.\.\.($|[\s,])", re.sub(_STRING, "", inner)):
        raise BadValue(f"{quoted(text)} was shortened when it was printed. Save the whole list")
    try:
        return structured(text)
    except BadValue:
        if re.search(r"""['"\[\](){}]""", inner):
            raise BadValue(f"{quoted(text)} is not a list") from None
        return [part.strip() for part in inner.split(",") if part.strip()]


def _items_of_object(value: dict[str, Any]) -> Any:
    """An object may be one candidate, hold the list, or give each id's score. None if it is none of these."""
    if (
        answers.is_several(value)
        or is_a_reply(value)
        or "id" in answers.as_candidate(_named_candidate(value))
    ):
        return [value]
    # LUIS has its scores under intents, each in an object of its own.
    if isinstance(intents := value.get("intents"), dict | list):
        return intents if isinstance(intents, list) else _items_of_object(intents)
    value = {
        name: part.get("score", part) if isinstance(part, dict) else part for name, part in value.items()
    }
    parts = list(value.values())
    if len(parts) == 1 and isinstance(parts[0], list):
        return parts[0]
    if all(type(part) in (int, float) for part in parts):
        return sorted(map(list, value.items()), key=lambda pair: -pair[1])
    return None


def _named_candidate(item: dict[str, Any]) -> dict[str, Any]:
    """As Rasa and Hugging Face's classifiers give one."""
    if item.keys() - {"name", "confidence"} and "intent" not in item and (call_of(item) or is_a_reply(item)):
        # A call is left for validation to read, as when it is posted.
        return item
    name = next((key for key in ("id", "name", "intent", "label") if key in item), None)
    renamed = {name: "id", "confidence": "score"}
    return {renamed.get(key, key): value for key, value in item.items()} if name else item


def id_of(item: Any) -> str:
    """The id of one of a list's items."""
    return as_text(answers.as_candidate(item).get("id") if isinstance(item, dict) else item)


def as_objects(cell: Any) -> list[dict[str, Any] | None] | None:
    """A list of objects that are each written as text, as in our own frames. None if the cell is anything else.

    A list of plain objects won't do: corpora give entities so, with one object for each.
    """
    if not isinstance(cell, list) or not all(item is None or isinstance(item, str) for item in cell):
        return None
    objects = [as_object(item) for item in cell]
    return objects if objects.count(None) == cell.count(None) else None


def as_written(cell: Any) -> Any:
    """The list or object that a cell spells out, or else the cell."""
    if isinstance(cell, str) and cell.lstrip().startswith(("[", "{")):
        with suppress(BadValue):
            return structured(cell.strip())
    return cell


def as_object(cell: Any) -> dict[str, Any] | None:
    """The object that a cell holds, as it is or written out. None if it holds anything else."""
    return value if isinstance(value := as_written(cell), dict) else None


def structured(text: str) -> Any:
    """A value written as JSON, or as Python or NumPy prints it."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        pass
    try:
        with warnings.catch_warnings(action="ignore"):
            value = ast.literal_eval(_as_python(text[:_LONGEST]))
        # A set's own order differs from run to run.
        return json.loads(json.dumps(value, default=sorted))
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        raise BadValue(f"{quoted(text)} is not valid JSON") from None


def _as_python(text: str) -> str:
    """NumPy prints no commas, so Python would join ['on' 'off'] into one string."""
    tokens: list[str] = []
    for token in _TOKEN.findall(text):
        if token.startswith(",") and "dtype" in token:
            continue
        follows_a_value = tokens and tokens[-1] not in ("[", "(", "{", ",", ":", "u")
        if follows_a_value and token not in ("]", ")", "}", ",", ":"):
            tokens.append(",")
        is_a_wrapper = token.endswith("(")
        tokens.append("(" if is_a_wrapper else _AS_PYTHON.get(token, token))
    return "".join(tokens)
