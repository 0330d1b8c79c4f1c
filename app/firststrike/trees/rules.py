"""What is dropped and what counts as equal: the content of an EVALB parameter file."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

from firststrike.lazy import cached_property

Pairs = tuple[tuple[bytes, bytes], ...]
_NUMBERS = {b"DEBUG": "debug", b"MAX_ERROR": "max_error", b"CUTOFF_LEN": "cutoff", b"LABELED": "labeled"}
_LISTS = {b"DELETE_LABEL": "deleted", b"DELETE_LABEL_FOR_LENGTH": "uncounted", b"QUOTE_LABEL": "quotes"}
_PAIRS = {b"EQ_LABEL": "equal_labels", b"EQ_WORD": "equal_words"}


@dataclass(frozen=True)
class Rules:
    """Each is a key of the parameter file; the defaults are EVALB's own."""

    debug: int = 0
    max_error: int = 10
    cutoff: int = 40
    labeled: int = 1
    deleted: frozenset[bytes] = frozenset()
    uncounted: frozenset[bytes] = frozenset()
    quotes: frozenset[bytes] = frozenset()
    equal_labels: Pairs = ()
    equal_words: Pairs = ()

    def same_label(self, first: bytes, second: bytes) -> bool:
        """Equal, or declared so."""
        return first == second or (first, second) in self.equal_labels or (second, first) in self.equal_labels

    def same_word(self, first: bytes, second: bytes) -> bool:
        """Equal, or declared so."""
        return first == second or (first, second) in self.equal_words or (second, first) in self.equal_words

    @cached_property
    def is_transitive(self) -> bool:
        """If so, equal labels can go by one name and be matched by counting."""
        labels = {label for pair in self.equal_labels for label in pair}
        return all(
            self.same_label(a, other) == self.same_label(b, other)
            for a, b in self.equal_labels
            for other in labels
        )

    def bracket_label(self, written: bytes) -> bytes | None:
        """The label as it is compared, or None if the bracket is discarded."""
        label = re.split(rb"[-=]", written, maxsplit=1)[0]
        if any(self.same_label(label, deleted) for deleted in self.deleted):
            return None
        if not self.is_transitive:
            return label
        return next(
            (name for pair in self.equal_labels for name in pair if self.same_label(name, label)), label
        )

    def with_file(self, content: bytes, warn: Callable[[str], None]) -> "Rules":
        """These rules, with a parameter file applied on top."""
        rules = self
        for number, line in enumerate(content.removeprefix(b"\xef\xbb\xbf").splitlines(), 1):
            line = line.rstrip()
            if line.startswith(b"#") or len(line) < 3:
                continue
            key, value = (*re.split(rb"\s+", line, maxsplit=1), b"")[:2]
            if value and key in _NUMBERS:
                rules = replace(rules, **{_NUMBERS[key]: leading_integer(value)})  # type: ignore[arg-type]
            elif value and key in _LISTS:
                rules = replace(rules, **{_LISTS[key]: getattr(rules, _LISTS[key]) | {value}})
            elif key in _PAIRS and len(pair := tuple(value.split())) == 2:
                rules = replace(rules, **{_PAIRS[key]: (*getattr(rules, _PAIRS[key]), pair)})  # type: ignore[arg-type]
            else:
                warn(
                    f"Line {number} of the parameter file is not understood: {line.decode(errors='replace')}"
                )
        return rules


def leading_integer(text: bytes) -> int:
    """As C's atoi reads it."""
    digits = re.match(rb"\s*[+-]?\d{1,18}", text)
    return int(digits[0]) if digits else 0


COLLINS = Rules(
    deleted=frozenset((b"TOP", b"-NONE-", b",", b":", b"``", b"''", b".")),
    uncounted=frozenset((b"-NONE-",)),
    equal_labels=((b"ADVP", b"PRT"),),
)
