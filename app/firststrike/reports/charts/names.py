"""Shortens users' names to fit a chart, so that they can still be told apart."""

from collections import Counter
from collections.abc import Sequence

from firststrike.reports import wording


def told_apart(values: Sequence[object], *, limit: int) -> list[str]:
    """Each on one line of at most `limit` characters. Names that differ give labels that differ."""
    names = [" ".join(wording.name(value).split()) for value in values]
    labels = [wording.shortened(name, limit) for name in names]
    for label, count in Counter(labels).items():
        if count > 1:
            places = [place for place, own in enumerate(labels) if own == label]
            # They share both ends, so the part where they first differ is shown.
            start = max(_first_difference([names[place] for place in places]) - limit // 3, 0)
            for place in places:
                part = names[place][start:]
                labels[place] = ("…" if start else "") + (
                    part if len(part) < limit else f"{part[: limit - 2]}…"
                )
    counts = Counter(labels)
    return [f"{label} ({place})" if counts[label] > 1 else label for place, label in enumerate(labels, 1)]


def _first_difference(names: Sequence[str]) -> int:
    letters = enumerate(zip(*names, strict=False))
    return next((place for place, own in letters if len(set(own)) > 1), min(map(len, names)))
