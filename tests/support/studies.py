"""Small studies whose first strikes are known by hand."""

from tests.support.logs import said


def tries(participant, hits, *, of=10, **fields):
    return [said(participant, outcome="accept" if n < hits else "give_up", **fields) for n in range(of)]


def group(name, hits, *, people=12, field="condition", **fields):
    """Person n succeeds in `hits[n % len(hits)]` of ten tries."""
    return [
        event
        for n in range(people)
        for event in tries(f"{name}-{n}", hits[n % len(hits)], **{field: name}, **fields)
    ]


def release(name, hits, **more):
    return group(name, hits, field="parser_version", **more)
