"""Finds the column that says who answered, and those that would give a person away."""

import re
from collections.abc import Collection, Mapping, Sequence

from firststrike.errors import quoted
from firststrike.importing.advice import Question, read_as
from firststrike.importing.surveys.survey_tools import bare
from firststrike.importing.tables.headings import IGNORE, Vocabulary, heading_key, recognize

EMAIL = re.compile(r"[\w.+'-]{1,64}@[\w-]+(\.[\w-]+)*\.[^\W\d_]{2,}")
_PERSONAL = Vocabulary(
    ignore="(participants?|respondents?|contact|.*your)?(first|last|full|given|family|middle|sur|firstandlast)?"
    "(name|e?mail(address)?|(tele)?phone(number)?)(optional|please|here|below)?"
)
# As in "Your email (for the voucher)".
_ASIDE = re.compile(r"\([^()]*\)|(?<=[?,]) .*| (for|so|if) .*")
# Best first. A question such as "Did it understand your code?" asks for something else.
_ASKS_WHO = (
    "prolificp?id|participant(code|number)",
    "(?!did|does|was|were|is|how|would|could).*(participant|subject|prolific|worker|yourstudy|user|your)s?(p?id|code|number|no|identifier)"
    "(here|below|please|eg.*|(that)?you.*|given.*|from.*)?",
)
_CODE = re.compile(r"(?=.*\d)(?=.*[^\W\d])[\w-]{2,40}")
# By heading, the texts in a column.
Columns = Mapping[str, Sequence[str]]


def _mostly(facts: Sequence[object]) -> bool:
    return 2 * sum(map(bool, facts)) > len(facts)


def personal_columns(columns: Columns, wordings: Mapping[str, str]) -> list[str]:
    """Those with names, emails or phone numbers. Google Forms heads its emails Username."""
    return [
        heading
        for heading, texts in columns.items()
        if any(
            _PERSONAL.field_of(_ASIDE.sub("", words)) for words in (bare(heading), wordings.get(heading, ""))
        )
        or _mostly(list(map(EMAIL.fullmatch, texts)))
    ]


def participant_column(
    name: str, columns: Columns, wordings: Mapping[str, str], known: Collection[str]
) -> str | None:
    """None if nothing says who answered. Raises `Question` if only a name, an email or an unknown column might."""
    personal = [heading for heading in personal_columns(columns, wordings) if columns[heading]]
    usable = [heading for heading, texts in columns.items() if texts and heading not in personal]
    named = [heading for heading in usable if recognize(bare(heading), {}).field == "participant"]
    for pattern in _ASKS_WHO:
        labels = ((heading, text) for heading in usable for text in (heading, wordings.get(heading, "")))
        named += [heading for heading, text in labels if re.fullmatch(pattern, heading_key(text))]
    ids = [heading for heading in usable if heading_key(heading) == "id"]
    coded = [heading for heading in usable if all(map(_CODE.fullmatch, columns[heading]))]
    met = [heading for heading in usable if _mostly([text in known for text in columns[heading]])]
    # A rating or an age may equal a participant's number by chance.
    logged = [
        each for each in (*named, *met) if each in met and (each in named or not columns[each][0].isdecimal())
    ]
    doubtful = [heading for heading in personal if set(columns[heading]) != {"anonymous"}]
    # In Microsoft Forms, ID only numbers the rows.
    numbers_rows = "completiontime" in map(heading_key, columns) and (doubtful or known)
    if found := next(iter([*logged, *named, *([] if numbers_rows else ids)]), None):
        if not any(map(EMAIL.search, columns[found])):
            return found
        doubtful = [found]
    doubtful += (each for each in (*met, *coded) if 2 * len(set(columns[each])) >= len(columns[each]))
    if not doubtful:
        return None
    holds = (
        "holds emails or names, which are stored only if you say so"
        if doubtful[0] in (*personal, found)
        else "might be it"
    )
    raise Question(
        "no_participant_column",
        f"{name} has no column for the participant that is safe to take. {quoted(doubtful[0])} {holds}.",
        read_as("it names the participants, and may be stored", doubtful[0], "participant"),
        read_as("it should be left out, and each row is another person", doubtful[0], IGNORE),
    )
