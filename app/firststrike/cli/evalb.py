"""A drop-in for the EVALB program. It reads its own options, since their order and errors must match."""

import getopt
import os
import sys
from dataclasses import replace
from pathlib import Path

from firststrike.trees.evalb import Evalb, TooManyErrors
from firststrike.trees.rules import Rules, leading_integer

USAGE = """Usage: firststrike evalb [-dDh] [-p PRM] [-c N] [-e N] GOLD TEST

Scores the trees in TEST against those in GOLD, one a line, exactly as EVALB does.

  -p PRM  the parameter file
  -c N    the cut-off length of the second summary (40)
  -e N    how many errors to allow (10)
  -d, -D  list each sentence's words and brackets
  -h      this help
"""


def _warn(message: str) -> None:
    print(message, file=sys.stderr)


def run(arguments: list[str]) -> int:
    """Returns the exit status."""
    try:
        options, files = getopt.gnu_getopt(arguments, "dDhc:e:p:", ["help"])
    except getopt.GetoptError as error:
        _warn(f"evalb: {error}\n{USAGE}")
        return 0
    rules = Rules()
    for option, value in options:
        if option == "--help":
            print(USAGE)
            return 0
        if option == "-h":
            _warn(USAGE)
            return 1
        if option == "-p":
            rules = rules.with_file(Path(value).read_bytes(), _warn)
        elif option == "-c":
            rules = replace(rules, cutoff=leading_integer(os.fsencode(value)))
        elif option == "-e":
            rules = replace(rules, max_error=leading_integer(os.fsencode(value)))
        else:
            rules = replace(rules, debug=1)
    if len(files) < 2:
        _warn(USAGE)
        return 1
    with Path(files[0]).open("rb") as gold, Path(files[1]).open("rb") as test:
        try:
            sys.stdout.writelines(Evalb(rules, sys.stderr.buffer.write).report(gold, test))
        except TooManyErrors:
            return 1
    return 0
