"""Expected values are by hand."""

import pytest

from firststrike.model.numbers import read_number


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("0,5", (0.5, "")),
        ("1.234,5", (1234.5, "")),
        ("1,234,567", (1_234_567, "")),
        ("1 234,5 ms", (1234.5, "ms")),
        ("−1.5e3", (-1500, "")),
        ("80 %", (80, "%")),
        ("１２", (12, "")),
        ("1,2,3", None),
        ("nan", None),
        ("", None),
    ],
)
def test_a_number_is_read_as_people_write_it(text, expected):
    assert read_number(text) == expected


@pytest.mark.parametrize(("mark", "value"), [("point", 1234), ("comma", 1.234)])
def test_only_what_could_be_decimals_or_thousands_goes_by_the_mark_that_is_given(mark, value):
    assert [read_number(text, lambda _: mark)[0] for text in ("1,234", "0,234")] == [value, 0.234]
