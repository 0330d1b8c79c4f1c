"""The tutor's repertoire."""

from dataclasses import dataclass
from functools import cache
from itertools import chain
from pathlib import Path


@dataclass(frozen=True)
class Representation:
    """One thing that a trainee can say, and the ways in which simulated people say it."""

    id: str
    label: str
    goal: str
    situation: str
    customer: str
    phrasings: tuple[str, ...]


def data_lines(name: str) -> list[str]:
    """The lines of a file beside this one, less blanks and comments."""
    lines = (Path(__file__).parent / name).read_text(encoding="utf-8").splitlines()
    return [line for line in lines if line and not line.startswith("#")]


@cache
def repertoire() -> tuple[Representation, ...]:
    """In an order that deals the situations in turn, so that any first part of it covers them all."""
    situations: list[list[Representation]] = []
    for line in data_lines("repertoire.txt"):
        if line.startswith("= "):
            situation, customer = line[2:].split(" | ")
            situations.append([])
        else:
            name, label, goal, *phrasings = line.split(" | ")
            situations[-1].append(Representation(name, label, goal, situation, customer, tuple(phrasings)))
    return tuple(chain.from_iterable(zip(*situations, strict=True)))
