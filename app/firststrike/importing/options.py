"""What the user may say about files that can't be read without guessing."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Literal

from firststrike.errors import BadInput
from firststrike.importing.sources.opening import Source, check_encoding
from firststrike.model.numbers import Decimal
from firststrike.model.settings.design import Questionnaire

DateOrder = Literal["day-first", "month-first"]
# These name other files, settle a doubt, or are not the user's.
_NOT_OF_THE_READING = ("qrels", "gold", "replace", "add", "defined", "known")


@dataclass(frozen=True, kw_only=True)
class Options:
    """docs/files.md describes each as an option of `firststrike import`.

    Attributes:
        mapping: From a column's heading or a dotted path to a field, "metadata" or "ignore".
        fill: From a field to its value in the events that lack it.
        questionnaire: Its key, which makes every row one person's answers.
        qrels: TREC judgments, which make every file a run.
        gold: Gold trees, which make every file one parser's trees.
        defined: Not the user's. They are the study's questionnaires, by which a survey's columns are known.
        known: Nor is this. The study's names for each participant, condition and respondent.
    """

    mapping: Mapping[str, str] = field(default_factory=dict)
    fill: Mapping[str, str] = field(default_factory=dict)
    condition_per_file: bool = False
    encoding: str | None = None
    sheet: str | None = None
    header_row: int | None = None
    dates: DateOrder | None = None
    decimal: Decimal | None = None
    list_separator: str | None = None
    blank: Sequence[str] = ()
    none: Sequence[str] = ()
    empty_is_none: bool = False
    rank_by: Literal["score", "order"] | None = None
    row_per_candidate: bool = False
    questionnaire: str | None = None
    replace: Sequence[int] = ()
    add: bool = False
    qrels: Source | None = None
    gold: Source | None = None
    n_best: bool = False
    defined: Sequence[Questionnaire] = ()
    known: Mapping[str, Sequence[str]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        check_encoding(self.encoding)
        if self.header_row is not None and self.header_row < 1:
            raise BadInput("bad_option", "The header's row is counted from 1.")
        if self.condition_per_file and "condition" in self.fill:
            raise BadInput(
                "bad_option", "The condition can be filled in or be each file's name, but not both."
            )

    def said(self) -> dict[str, Any]:
        """Those that were given, and that say how a file is read."""
        names = (each.name for each in fields(self) if each.name not in _NOT_OF_THE_READING)
        return {name: value for name in names if (value := getattr(self, name))}
