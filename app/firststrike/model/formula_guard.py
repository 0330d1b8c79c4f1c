"""Keeps users' text from becoming a spreadsheet formula, reversibly."""

import re

# Such text gets an apostrophe before it. So does text that already looks guarded, or `unguard` would eat its own.
FORMULA = r"'*(?:[\t\r\n]|[ \t\r\n]*[=+\-@＝＋－＠])"
_FORMULA = re.compile(FORMULA)


def guard(text: str) -> str:
    """The text as a cell that no spreadsheet will run."""
    return f"'{text}" if _FORMULA.match(text) else text


def unguard(cell: str) -> str:
    """The text that `guard` was given."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell, 1) else cell
