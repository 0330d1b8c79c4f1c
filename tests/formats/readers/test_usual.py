"""Reading a column at once must give just what the full rules give cell by cell."""

import random

import pytest

from firststrike.formats.readers.advice import Question
from firststrike.formats.readers.options import Options
from firststrike.formats.readers.records.rows import BadRow, RowRules
from firststrike.formats.readers.records.survey import Survey
from firststrike.formats.readers.records.table import Faulty, Milliseconds, Record, Table

USUAL = {
    "participant": ["p1", "007", "Zoë"],
    "text": ["hello there", "what?"],
    "type": ["interaction"],
    "time": ["1772357400", "2026-03-01 09:30"],
    "candidates": ["a|b", "c|d|e"],
    "scores": ["0.5|0.25", "1|0"],
    "oracle": ["a", "a|b"],
    "accepted": ["a", "b_2"],
    "outcome": ["accept", "reject"],
    "latency_ms": ["12", "0.125", "1234.567"],
    "speed_rating": ["3", "4.0"],
    "device": ["phone"],
    "language": ["en"],
}
USUAL_IN_JSON = {
    "time": [1772357400, 1772357400.5],
    "candidates": [[{"id": "a", "score": 1}], []],
    "oracle": [["a"], []],
    "latency_ms": [12, 0.5],
    "metadata": [{"a": 1}],
    "oracle_slots": [{}],
}
ODD = [
    *(
        "",
        " ",
        " a",
        "a ",
        "a\u00a0",
        "a\r\nb",
        "1\n2",
        "NA",
        "none",
        "#REF!",
        "'=1",
        "Accept",
        "a||b",
        "a | b",
        "[a]",
    ),
    *(
        "3.0",
        "1.234",
        "1,5",
        "0.5|1.234",
        "1e3",
        "12 ms",
        "-1",
        "٣",
        "1234567890123456",
        3.0,
        Faulty("", "unsaved"),
    ),
]
ODD_IN_JSON = [
    None,
    True,
    float("nan"),
    7,
    Milliseconds(5),
    ["3.0"],
    [3.0],
    [["a", 1]],
    [{"name": "a"}],
    {"a": 1},
]
OPTIONS = [Options(), Options(blank=["NA", "phone"]), Options(none=["a"]), Options(list_separator=";")]


def random_table(rng, *, is_typed):
    choices = USUAL | (USUAL_IN_JSON if is_typed and rng.random() < 0.7 else {})
    headings = (*rng.sample(list(choices), 6), rng.choice(["notes", "oracle_used"]))
    rows = [[rng.choice(choices.get(heading, ["x"])) for heading in headings] for _ in range(8)]
    for _ in range(3):
        rng.choice(rows)[rng.randrange(len(headings))] = rng.choice(ODD + ODD_IN_JSON * is_typed)
    records = [Record("a row", headings, row) for row in rows]
    return Table(name="t", description="", records=lambda: iter(records), is_typed=is_typed), records


def reading_of(rules, record, draft):
    """With each value's type, since 1 and 1.0 give different ids."""
    try:
        return repr(sorted(rules.event(record, draft).items()))
    except BadRow as bad:
        return bad.problem
    except Question as question:
        return question.message


@pytest.mark.parametrize("is_typed", [False, True])
def test_a_draft_never_changes_the_event(is_typed):
    rng, columns_read_at_once = random.Random(1), 0
    for _ in range(1000):
        table, records = random_table(rng, is_typed=is_typed)
        rules = RowRules(Survey(table, rng.choice(OPTIONS)))
        try:
            drafts = rules.drafts(records)
        except Question:
            continue
        columns_read_at_once += len(drafts[0].event)
        for record, draft in zip(records, drafts, strict=True):
            assert reading_of(rules, record, draft) == reading_of(rules, record, None), record
    assert columns_read_at_once > 2000
