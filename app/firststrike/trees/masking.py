"""Takes the words out of a tree, and leaves all that a study scores: its shape, and which words and tags are equal."""

import re
from collections.abc import Callable

from firststrike.trees.rules import COLLINS

# A word; or what follows a "(", which is a tag if a word and a ")" come next, and else a bracket's label.
_TOKEN = re.compile(r"(\(\s*+)?([^\s()]++)(?=(\s++[^\s()]*+\s*+\))?)", re.ASCII)
# The labels and tags that scoring knows by name, which `relabel` must keep.
SCORED_BY = {name.decode() for name in (b"ROOT", *COLLINS.deleted, *sum(COLLINS.equal_labels, ()))}


def masked(tree: str, seen: dict[str, str], relabel: Callable[[str], str]) -> str:
    """Words and tags become w1, t2 and so on. Trees that are compared share `seen`. A broken tree stays broken."""

    def replacement(match: re.Match[str]) -> str:
        opening, token, is_tag = match.groups()
        if not opening:
            return seen.setdefault(token, f"w{len(seen) + 1}")
        if is_tag:
            return opening + (
                token if token in SCORED_BY else seen.setdefault(f"({token}", f"t{len(seen) + 1}")
            )
        # Function tags, as in NP-SBJ, aren't scored. An empty label is written so, or the next token would be it.
        label = re.split("[-=]", token, maxsplit=1)[0]
        return opening + (relabel(label) or "-")

    return _TOKEN.sub(replacement, tree)
